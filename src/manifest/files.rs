//! The bytes of files.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;

use super::shape;
use crate::yaml;

/// How much is read of a file in order to tell what it is.
const GLANCE: usize = 1 << 20;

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

/// The start of a file, or nothing if it cannot be read.
pub(super) fn glance(path: &Path) -> Vec<u8> {
    read(path, GLANCE).unwrap_or_default()
}

/// Whether there is a file at `path` that holds a tool's settings rather than a cluster's objects.
///
/// The name cannot tell: Flux has a kind Kustomization, which people keep in `kustomization.yaml`.
pub(super) fn holds_settings(path: &Path) -> bool {
    let is_object = |value: &Value| {
        let version = shape::text(&value["apiVersion"]);
        let is_kustomize = version.is_none_or(|it| it.starts_with("kustomize.config.k8s.io/"));
        let has_content = value["metadata"].is_object() || value.get("items").is_some();
        value.is_array() || (value["kind"].is_string() && has_content && !is_kustomize)
    };
    let Ok(bytes) = read(path, GLANCE) else { return path.is_file() };
    let stream = yaml::stream(&bytes, &mut yaml::Budget::default());
    stream.documents.first().map_or(!stream.errors.is_empty(), |first| !is_object(&first.value))
}
