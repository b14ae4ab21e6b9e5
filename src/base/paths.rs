//! Paths as users write them in options.

use std::path::PathBuf;

/// Expands a leading `~` to the home of the user that the task runs as.
pub fn expand(path: &str) -> PathBuf {
    let rest = if path == "~" { Some("") } else { path.strip_prefix("~/") };
    match (rest, std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
