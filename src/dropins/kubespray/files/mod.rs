//! Which files `filename` stands for.

mod pattern;

use std::path::{Path, PathBuf};
use std::{env, fs};

use regex_lite::{Captures, Regex};

use crate::base::paths;

/// Puts in the values of `$NAME` and `${NAME}`, as Ansible does to a command's arguments.
pub fn substitute(text: &str) -> String {
    let Ok(variable) = Regex::new(r"\$(\w+|\{[^}]*\})") else { return text.to_owned() };
    let value = |found: &Captures| {
        env::var(found[1].trim_matches(['{', '}'])).unwrap_or_else(|_| found[0].to_owned())
    };
    variable.replace_all(text, value).into_owned()
}

/// Replaces each pattern by its matches and, if `recursive`, each directory by its manifests.
///
/// What stands for no file stays as it is, for the reader to report.
pub fn expand(given: &[String], recursive: bool) -> Vec<String> {
    let one = |place: &String| {
        let path = paths::expand(place);
        let mut found =
            if is_missing(place) { pattern::matches(&path.to_string_lossy()) } else { vec![path] };
        if recursive {
            found = found.iter().flat_map(|path| or_itself(walk(path), path)).collect();
        }
        if is_url(place) || found.is_empty() {
            return vec![place.clone()];
        }
        found.iter().map(|path| path.to_string_lossy().into_owned()).collect()
    };
    given.iter().flat_map(one).collect()
}

/// Whether `place` is a path at which there is nothing.
pub fn is_missing(place: &str) -> bool {
    !is_url(place) && matches!(paths::expand(place).try_exists(), Ok(false))
}

fn is_url(place: &str) -> bool {
    place.starts_with("http://") || place.starts_with("https://")
}

fn or_itself(found: Vec<PathBuf>, path: &Path) -> Vec<PathBuf> {
    if found.is_empty() { vec![path.to_owned()] } else { found }
}

fn entries(directory: &Path) -> Option<Vec<PathBuf>> {
    let listing = fs::read_dir(directory).ok()?;
    let paths = listing.map(|entry| Some(entry.ok()?.path()));
    let mut paths: Vec<PathBuf> = paths.collect::<Option<_>>()?;
    paths.sort();
    Some(paths)
}

/// The manifests at any depth, in order of name. As in kubectl, no link to a directory is followed.
fn walk(directory: &Path) -> Vec<PathBuf> {
    // The reader reports a directory that cannot be listed.
    let Some(entries) = entries(directory) else { return vec![directory.to_owned()] };
    let inside = |path: PathBuf| match path.extension().and_then(|ending| ending.to_str()) {
        _ if path.is_dir() && !path.is_symlink() => walk(&path),
        Some("json" | "yaml" | "yml") if !path.is_dir() => vec![path],
        _ => Vec::new(),
    };
    entries.into_iter().flat_map(inside).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_and_trees_give_their_files_in_order_of_name() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir_all(root.path().join("b/empty")).unwrap();
        for file in ["a.yml", "a-yml", "b/1.json", "b/notes.txt", "c.yaml"] {
            fs::write(root.path().join(file), "").unwrap();
        }
        std::os::unix::fs::symlink(root.path(), root.path().join("b/loop")).unwrap();
        let root = format!("{}/", root.path().display());
        let found = |place: &str, recursive| {
            expand(&[format!("{root}{place}")], recursive).join(" ").replace(&root, "")
        };
        assert_eq!(found("", true), "a.yml b/1.json c.yaml");
        assert_eq!(found("*.yml", false), "a.yml");
        assert_eq!(found("[^a]/?.json", true), "b/1.json");
        assert_eq!(found("b/empty", true), "b/empty");
        assert_eq!(found("*.toml", true), "*.toml");
    }

    #[test]
    fn only_a_variable_that_is_set_is_put_in() {
        let text = substitute("$CARGO_PKG_NAME/${CARGO_PKG_NAME}x/$NEVER_SET/${}");
        assert_eq!(text, "muster/musterx/$NEVER_SET/${}");
    }
}
