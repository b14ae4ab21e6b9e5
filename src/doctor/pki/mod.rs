//! The certificates and keys on this host.

mod files;
mod issuer;
mod rules;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use time::OffsetDateTime;

use super::finding::{Area, Section, Severity};
use super::layout;
use crate::base::failure::{Cause, Failure};
use crate::base::paths;
use crate::client::diagnosis::credentials::own_certificate;
use crate::kubeconfig::Target;
use crate::pki::Certificate;
use files::File;
use rules::Fault;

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
    let paths: Vec<PathBuf> = directories.iter().flat_map(layout::entries).collect();
    let files: Vec<File> = paths.iter().filter_map(|path| File::read(path)).collect();
    let section = on_disk(directories, &paths, &files);
    // The certificate in use may be kept anywhere. If it has expired, the API has said so.
    let is_new = |own: &File| files.iter().all(|file| !same_start(&file.chain, &own.chain));
    let in_use = target.and_then(in_use).filter(is_new);
    let faults = dates(in_use.as_slice()).into_iter().map(|(_, failure)| failure);
    section.with(Severity::Warning, faults.filter(|failure| failure.cause == Cause::CertExpiring))
}

fn in_use(target: &Target) -> Option<File> {
    let source = &target.credentials.identity.as_ref()?.certificate.source;
    let path = if Path::new(source).is_file() { source.into() } else { target.source().into() };
    Some(File { path, chain: vec![own_certificate(target)?], ..File::default() })
}

fn same_start(one: &[Certificate], other: &[Certificate]) -> bool {
    one.first().map(|first| &first.der) == other.first().map(|first| &first.der)
}

/// One fault for each certificate that is outside its dates or nearly, however many files hold it.
fn dates(files: &[File]) -> Vec<Fault> {
    let now = OffsetDateTime::now_utc();
    let in_file = |file| rules::dates(file, now).into_iter().map(move |found| (file, found));
    let mut all = Vec::from_iter(files.iter().flat_map(in_file));
    // The gravest speaks for the others, and a CA's own file for the chains that include it.
    all.sort_by_key(|(file, (_, (severity, _)))| (*severity, !file.is_authority()));
    let mut distinct: IndexMap<&[u8], Fault> = IndexMap::new();
    for (file, (certificate, (severity, failure))) in all {
        distinct
            .entry(&certificate.der)
            .and_modify(|(_, first)| {
                first.msg += &format!(" It is in {} too.", file.path.display())
            })
            .or_insert((severity, failure.with("file", &file.path)));
    }
    distinct.into_values().collect()
}

fn on_disk(directories: &[PathBuf], paths: &[PathBuf], files: &[File]) -> Section {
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
    let mut section = Section::new(Area::Pki, seen);
    for (severity, failure) in dates(files) {
        section = section.with(severity, [failure]);
    }
    for file in files {
        let faults = issuer::fault(file, files).into_iter();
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
