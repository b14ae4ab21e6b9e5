//! Which files a path stands for, and their bytes.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// The endings that kubectl reads in a directory. It matches their case.
const ENDINGS: [&str; 3] = [".json", ".yaml", ".yml"];

/// What lies directly in a directory, in order of name.
#[derive(Default)]
pub(super) struct Listing {
    pub manifests: Vec<PathBuf>,
    /// Files that only the case of their ending keeps out.
    pub near_misses: Vec<PathBuf>,
}

pub(super) fn list(directory: &Path) -> io::Result<Listing> {
    let entries = fs::read_dir(directory)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    let is_manifest = |name: &str| ENDINGS.iter().any(|ending| name.ends_with(ending));
    let mut listing = Listing::default();
    for path in paths.into_iter().filter(|path| !path.is_dir()) {
        let name = path.to_string_lossy();
        if is_manifest(&name) {
            listing.manifests.push(path);
        } else if is_manifest(&name.to_ascii_lowercase()) {
            listing.near_misses.push(path);
        }
    }
    Ok(listing)
}

/// The size of a file. A pipe or a device is refused, since reading one may never end.
pub(super) fn size(path: &Path) -> io::Result<usize> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok(usize::try_from(metadata.len()).unwrap_or(usize::MAX))
}

/// Reads at most one byte more than `room`, in case the file has grown since it was measured.
pub(super) fn read(path: &Path, room: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(size(path)?.min(room));
    File::open(path)?.take(room as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
