//! Giving a file new content in one step.

use std::fs::{Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{XattrFlags, fsetxattr, getxattr, listxattr};

/// Who may use a file. With no `uid` or `gid`, it is the writer's.
#[derive(Clone, Copy)]
pub struct Access {
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub mode: u32,
}

impl Access {
    pub fn of(status: &Metadata) -> Self {
        Self { uid: Some(status.uid()), gid: Some(status.gid()), mode: status.mode() & 0o7777 }
    }
}

/// Renames a new file over `path`. It takes the SELinux label and the ACL of any old one.
pub fn swap(path: &Path, content: &[u8], access: Access) -> io::Result<()> {
    let copy = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    fchown(&copy, access.uid, access.gid)?;
    let (mut names, mut value) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let listed = listxattr(path, &mut names[..]).unwrap_or(0);
    for name in names[..listed].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        let length = getxattr(path, name, &mut value[..])?;
        fsetxattr(&copy, name, &value[..length], XattrFlags::empty())?;
    }
    // After the ACL, which sets a mode of its own.
    copy.as_file().set_permissions(Permissions::from_mode(access.mode))?;
    copy.as_file().write_all(content)?;
    copy.as_file().sync_all()?;
    copy.persist(path)?;
    Ok(())
}
