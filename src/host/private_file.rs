//! A file that only its owner may read, and that tasks and kubectl may rewrite at once.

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
/// A lock that lasts longer is no writer's: programs hold a directory's to keep systemd-tmpfiles
/// away, and a kubectl that is killed leaves its own.
const LONGEST_WAIT: Duration = Duration::from_secs(15);

/// The file, which need not exist.
pub struct PrivateFile {
    /// Where it is, past any symbolic links.
    pub path: PathBuf,
    /// The path by which it was named.
    named: PathBuf,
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

/// Keeps other writers out until it is dropped.
pub struct Lock {
    _directory: Option<File>,
    made: Vec<PathBuf>,
    /// The lock files that another program has left behind. They stay.
    pub stale: Vec<PathBuf>,
}

impl Lock {
    /// Takes `FILE.lock` as client-go does, by being the one to create it.
    fn take(&mut self, file: &Path) {
        let (path, started) = (file.with_added_extension("lock"), Instant::now());
        loop {
            match File::create_new(&path) {
                Ok(_) => return self.made.push(path),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                // A link may be in a directory that is read-only.
                Err(_) => return,
            }
            let made = path.symlink_metadata().and_then(|status| status.modified());
            let age = made.ok().and_then(|made| made.elapsed().ok()).unwrap_or_default();
            if age.max(started.elapsed()) >= LONGEST_WAIT {
                return self.stale.push(path);
            }
            thread::sleep(POLL);
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        for path in &self.made {
            fs::remove_file(path).ok();
        }
    }
}

impl PrivateFile {
    /// The file that `path` leads to. A link to it stays a link.
    pub fn new(path: &Path, owner: Option<User>) -> Result<Self, Failure> {
        let named = path::absolute(path).map_err(|error| failure(path, "found", &error))?;
        let mut path = named.clone();
        for _ in 0..MOST_LINKS {
            let Ok(link) = fs::read_link(&path) else { break };
            path.pop();
            path.push(link);
        }
        Ok(Self { path, named, owner })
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

    /// Makes its directory, and waits for its turn among other tasks and kubectl.
    pub fn lock(&self) -> Result<Lock, Failure> {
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
        let mut lock = Lock { _directory: lock, made: Vec::new(), stale: Vec::new() };
        lock.take(&self.path);
        // kubectl locks the path that it was given, even if that is a link.
        if self.named != self.path {
            lock.take(&self.named);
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
