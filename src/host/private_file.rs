//! A file that only its owner may read, and that several tasks may rewrite at once.

use std::fs::{self, DirBuilder, File, Metadata, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, lchown};
use std::path::{self, Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::geteuid;

use super::atomic::{Access, swap};
use super::user::User;
use crate::base::failure::{Cause, Failure};
use crate::base::retry::POLL;
use crate::pki::Material;

const MODE: u32 = 0o600;
/// As many as Linux follows.
const MOST_LINKS: usize = 40;
/// A lock that lasts longer is no writer's: programs hold one to keep systemd-tmpfiles away.
const LONGEST_WAIT: Duration = Duration::from_secs(15);

/// The file, which need not exist.
pub struct PrivateFile {
    /// Where it is, past any symbolic links.
    pub path: PathBuf,
    /// Whose it is to be. Without one, a file that exists keeps its owner.
    owner: Option<User>,
}

/// What is there now.
pub struct Found {
    /// Its content, which may be secret.
    pub bytes: Vec<u8>,
    /// Its owner, mode and identity.
    pub status: Metadata,
}

impl PrivateFile {
    /// The file that `path` leads to. A link to it stays a link.
    pub fn new(path: &Path, owner: Option<User>) -> Result<Self, Failure> {
        let mut path = path::absolute(path).map_err(|error| failure(path, "found", &error))?;
        for _ in 0..MOST_LINKS {
            let Ok(link) = fs::read_link(&path) else { break };
            path.pop();
            path.push(link);
        }
        Ok(Self { path, owner })
    }

    /// `None` if there is no such file yet.
    pub fn read(&self) -> Result<Option<Found>, Failure> {
        let status = match self.path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            status => Some(status.map_err(|error| failure(&self.path, "read", &error))?),
        };
        let names_a_directory = self.path.as_os_str().as_encoded_bytes().ends_with(b"/");
        if names_a_directory || status.as_ref().is_some_and(|status| !status.is_file()) {
            let msg = format!("{} is not a regular file.", self.path.display());
            return Err(Failure::new(Cause::InvalidArguments, msg, "Give the path of a file."));
        }
        let read = |status| Ok(Found { bytes: Material::read(&self.path)?.bytes, status });
        status.map(read).transpose()
    }

    /// Makes its directory, and keeps other tasks from writing there until the result is dropped.
    pub fn lock(&self) -> Result<Option<File>, Failure> {
        let directory = self.path.parent().unwrap_or(&self.path);
        let missing = Vec::from_iter(directory.ancestors().take_while(|above| !above.exists()));
        for new in missing.into_iter().rev() {
            let (uid, gid) = self.owner.as_ref().map(|user| (user.uid, user.gid)).unzip();
            match DirBuilder::new().mode(0o700).create(new).and_then(|()| lchown(new, uid, gid)) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                    return Err(failure(new, "made", &error));
                }
                _ => {}
            }
        }
        // Not the file, which each write replaces. Some network file systems lock no directory.
        let (lock, started) = (File::open(directory).ok(), Instant::now());
        let is_held = |lock: &File| matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
        while lock.as_ref().is_some_and(is_held) && started.elapsed() < LONGEST_WAIT {
            thread::sleep(POLL);
        }
        Ok(lock)
    }

    /// Its owner and mode as they are and as they will be, if a write would change them.
    pub fn access_change(&self, found: &Found) -> Option<[String; 2]> {
        let (now, wanted) = (Access::of(&found.status), self.access(Some(found)));
        let describe = |access: Access| {
            format!("mode {:04o}, uid {}\n", access.mode, access.uid.unwrap_or(found.status.uid()))
        };
        Some([describe(now), describe(wanted)]).filter(|[now, wanted]| now != wanted)
    }

    /// Whether a new file would be root's, in a directory of a user who then cannot read it.
    pub fn shuts_out_its_user(&self) -> bool {
        let nearest = self.path.ancestors().find_map(|above| above.metadata().ok());
        let is_a_users = nearest.is_some_and(|status| status.is_dir() && status.uid() != 0);
        self.owner.is_none() && geteuid().is_root() && is_a_users
    }

    /// Replaces `found` in one step.
    pub fn write(&self, content: &[u8], found: Option<&Found>) -> Result<(), Failure> {
        let written = swap(&self.path, content, self.access(found));
        written.map_err(|error| failure(&self.path, "written", &error))
    }

    fn access(&self, found: Option<&Found>) -> Access {
        // A user may be outside the group of their own file, which this mode gives nothing anyway.
        let is_own = |found: &&Found| found.status.uid() == geteuid().as_raw();
        match (&self.owner, found.filter(|found| geteuid().is_root() || !is_own(found))) {
            (Some(user), _) => Access { uid: Some(user.uid), gid: Some(user.gid), mode: MODE },
            (None, Some(found)) => Access { mode: MODE, ..Access::of(&found.status) },
            (None, None) => Access { uid: None, gid: None, mode: MODE },
        }
    }
}

fn failure(path: &Path, verb: &str, error: &io::Error) -> Failure {
    let fix = match error.kind() {
        ErrorKind::PermissionDenied => {
            "Choose a place that the task's user may write to. On a host, become: true also helps."
        }
        _ => "Remove the cause or choose another place, and run the task again.",
    };
    let msg = format!("{} cannot be {verb}: {error}.", path.display());
    Failure::new(Cause::HostChangeFailed, msg, fix)
}
