//! The certificates and keys on this host.

mod files;
mod issuer;
mod rules;

use std::path::PathBuf;

use time::OffsetDateTime;

use super::finding::{Area, Section, Severity};
use super::layout;
use crate::base::failure::{Cause, Failure};
use crate::base::paths;
use crate::client::diagnosis::credentials::own_certificate;
use crate::kubeconfig::Target;

/// The directories `given`, or else those of the installers' that the host has, each once.
pub fn directories(given: &[String]) -> Result<Vec<PathBuf>, Failure> {
    let mut wanted: Vec<PathBuf> = given.iter().map(|path| paths::expand(path)).collect();
    if let Some(absent) = wanted.iter().find(|path| !path.is_dir()) {
        let msg = format!("{} in pki_dirs is not a directory.", absent.display());
        return Err(Failure::arguments(msg));
    }
    if wanted.is_empty() {
        wanted.extend(layout::PKI.map(PathBuf::from));
    }
    let mut found = Vec::new();
    for directory in wanted.into_iter().flat_map(|path| [path.clone(), path.join("etcd")]) {
        // kubespray makes pki a link to ssl.
        let real = directory.canonicalize().ok();
        let is_new =
            real.is_some() && found.iter().all(|old: &PathBuf| old.canonicalize().ok() != real);
        if is_new && directory.is_dir() {
            found.push(directory);
        }
    }
    Ok(found)
}

pub fn examine(directories: &[PathBuf], target: Option<&Target>) -> Section {
    let section = on_disk(directories);
    // The certificate in use may be kept anywhere. If it has expired, the API has said so.
    let in_use = target.and_then(|target| {
        let chain = own_certificate(target).into_iter().collect();
        let file = files::File { path: target.source().into(), chain, ..Default::default() };
        rules::dates(&file, OffsetDateTime::now_utc()).pop()
    });
    let expiring = in_use.filter(|(severity, _)| *severity == Severity::Warning);
    section.with(Severity::Warning, expiring.map(|(_, failure)| failure))
}

fn on_disk(directories: &[PathBuf]) -> Section {
    let paths: Vec<PathBuf> = directories.iter().flat_map(layout::entries).collect();
    let files: Vec<files::File> = paths.iter().filter_map(|path| files::File::read(path)).collect();
    let of_interest = paths.iter().filter(|path| files::is_of_interest(path));
    let closed: Vec<_> =
        directories.iter().chain(of_interest).filter(|p| layout::is_closed(p)).collect();
    if files.is_empty() && closed.is_empty() {
        return Section::skipped(
            Area::Pki,
            "this host has no certificates where installers put them",
        );
    }
    let seen = format!("each file ({}) is in date, from its CA, and matches its key", files.len());
    let (mut section, now) = (Section::new(Area::Pki, seen), OffsetDateTime::now_utc());
    for file in &files {
        let faults = rules::dates(file, now).into_iter().chain(issuer::fault(file, &files));
        for (severity, failure) in faults.chain(rules::content(file)).chain(rules::key(file)) {
            section = section.with(severity, [failure.with("file", &file.path)]);
        }
    }
    section.with(
        Severity::Warning,
        closed.first().map(|first| {
            let msg = format!(
                "{} and {} more were not checked: this user may not read them.",
                first.display(),
                closed.len() - 1
            );
            Failure::new(
                Cause::Forbidden,
                msg,
                "Run the task with become: true (ad hoc: --become).",
            )
        }),
    )
}
