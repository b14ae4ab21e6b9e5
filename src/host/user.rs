//! The host's users, as its name service knows them.

use std::path::PathBuf;
use std::time::Duration;

use crate::base::failure::Failure;
use crate::base::paths;
use crate::base::process::{self, Error, Limits};

/// An entry of `passwd`.
pub struct User {
    /// The user's id.
    pub uid: u32,
    /// That of the primary group.
    pub gid: u32,
    home: PathBuf,
}

impl User {
    /// The user with the name or uid `key`, which `option` gave.
    pub async fn find(option: &str, key: &str) -> Result<Self, Failure> {
        let mut getent = process::command("getent");
        let limits = Limits { time: Duration::from_secs(15), output_mib: 1 };
        let output = process::run(getent.args(["passwd", "--", key]), limits).await;
        let found = Self::parse(&String::from_utf8_lossy(&output.stdout));
        found.ok_or_else(|| {
            Failure::arguments(match output.outcome {
                Ok(()) | Err(Error::Failed(_)) => format!("{option}: there is no user {key:?}."),
                Err(error) => format!("{option}: {key:?} cannot be looked up: getent {error}."),
            })
        })
    }

    fn parse(line: &str) -> Option<Self> {
        let [_, _, uid, gid, _, home, ..] = Vec::from_iter(line.split(':'))[..] else {
            return None;
        };
        Some(Self { uid: uid.parse().ok()?, gid: gid.parse().ok()?, home: home.into() })
    }
}

/// The path that `option` gave, with a leading `~`, `~NAME` or `$HOME` expanded.
pub async fn expand(option: &str, path: &str) -> Result<PathBuf, Failure> {
    let (first, rest) = path.split_once('/').unwrap_or((path, ""));
    let home = match first.strip_prefix('~') {
        Some("") => paths::expand("~"),
        Some(name) => User::find(option, name).await?.home,
        None if matches!(first, "$HOME" | "${HOME}") => paths::expand("~"),
        None => return Ok(path.into()),
    };
    Ok(home.join(rest.trim_start_matches('/')))
}
