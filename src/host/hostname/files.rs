//! Edits to system files that keep each file's identity, and can be taken back.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::base::failure::{Cause, Failure};
use crate::host::atomic::{Access, swap};

/// The failure of something that was tried on the host.
pub fn failure(what: &str, error: &io::Error) -> Failure {
    let fix = match error.kind() {
        ErrorKind::PermissionDenied => {
            "Run the task with become: true. If it has that, look for an immutable file (lsattr), \
             or a container without CAP_SYS_ADMIN."
        }
        _ => "Remove the cause, and run the task again.",
    };
    Failure::new(Cause::HostChangeFailed, format!("{what}: {error}."), fix)
}

/// A file's content, or nothing if there is no such file.
pub fn read(path: &str) -> Result<Option<Vec<u8>>, Failure> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(|error| failure(&format!("{path} cannot be read"), &error)),
    }
}

/// One file's content before and after.
#[derive(Debug)]
pub struct Edit {
    /// The file, by its usual name.
    pub path: &'static str,
    before: Option<Vec<u8>>,
    after: Vec<u8>,
    /// The nearest directory above it that was there before.
    existing: PathBuf,
}

impl Edit {
    /// The edit from `before` to `after`, unless they are the same.
    pub fn new(path: &'static str, before: Option<Vec<u8>>, after: Vec<u8>) -> Option<Self> {
        let existing = Path::new(path).ancestors().skip(1).find(|above| above.exists())?.into();
        (before.as_ref() != Some(&after)).then_some(Self { path, before, after, existing })
    }

    /// The edit as `--diff` shows it.
    pub fn diff(&self) -> Value {
        json!({
            "before_header": self.path,
            "before": String::from_utf8_lossy(self.before.as_deref().unwrap_or_default()),
            "after_header": self.path,
            "after": String::from_utf8_lossy(&self.after),
        })
    }

    pub(super) fn apply(&self) -> io::Result<()> {
        if self.before.is_some() {
            return replace(Path::new(self.path), &self.after);
        }
        self.new_directories().try_for_each(fs::create_dir_all)?;
        // Made under its own name, by which SELinux chooses the label.
        let mut file = File::create(self.path)?;
        file.set_permissions(Permissions::from_mode(0o644))?;
        file.write_all(&self.after)?;
        file.sync_all()
    }

    /// Takes back as much of the edit as was made.
    pub(super) fn undo(&self) -> io::Result<()> {
        match (&self.before, fs::read(self.path).ok()) {
            (Some(before), now) if now.as_ref() != Some(before) => {
                return replace(Path::new(self.path), before);
            }
            (None, Some(_)) => fs::remove_file(fs::canonicalize(self.path)?)?,
            _ => {}
        }
        self.new_directories().filter(|made| made.exists()).try_for_each(fs::remove_dir)
    }

    fn new_directories(&self) -> impl Iterator<Item = &Path> {
        Path::new(self.path).ancestors().skip(1).take_while(|above| *above != self.existing)
    }
}

/// Gives a file new content: in one step where that is possible, and otherwise in place.
fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    // Opened first, so that a file which may not be written is not swapped out either.
    let mut file = File::options().write(true).open(&path)?;
    let status = file.metadata()?;
    // A bind mount cannot be renamed over, and a hard link would be left behind.
    if status.nlink() == 1 && swap(&path, content, Access::of(&status)).is_ok() {
        return Ok(());
    }
    // Cut last, so that a full disk cannot take the blocks that the old content needs.
    file.write_all(content)?;
    file.set_len(content.len() as u64)?;
    file.sync_all()
}
