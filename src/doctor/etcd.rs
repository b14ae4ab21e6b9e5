//! The etcd that this host uses or runs, asked with the certificates that the host itself uses.

use std::path::Path;

use futures_util::future::join_all;
use url::Url;

use super::finding::{Area, Section, Severity};
use super::flags::Flags;
use super::{TIMEOUT, layout};
use crate::base::failure::{Failure, Stage};
use crate::base::object::Fields;
use crate::base::retry::Deadline;
use crate::cluster::etcd::Options;
use crate::cluster::{Peer, Session};
use crate::yaml;

/// The members to ask, and how.
pub struct Members {
    options: Options,
    urls: Vec<Url>,
    were_given: bool,
}

impl Members {
    /// Those `given`, or else those that the host's files name, if any do.
    pub fn of(given: Option<&Options>) -> Result<Option<Self>, Failure> {
        if let Some(options) = given {
            let urls = options.members()?;
            return Ok(Some(Self { options: options.clone(), urls, were_given: true }));
        }
        let usable = |options: Options| {
            Some(Self { urls: options.members().ok()?, options, were_given: false })
        };
        let ways: [fn() -> Option<Options>; 3] = [of_api_server, of_openshift, of_member];
        Ok(ways.into_iter().find_map(|way| usable(way()?)))
    }
}

fn of_api_server() -> Option<Options> {
    let names = ["etcd-servers", "etcd-cafile", "etcd-certfile", "etcd-keyfile"];
    Some(from_flags(&Flags::of("kube-apiserver")?, names))
}

/// A member's peer certificate is a client's too, which its serving certificate need not be. But
/// k3s and RKE2 give peers a CA of their own.
fn of_member() -> Option<Options> {
    let flags = Flags::of("etcd")?;
    let shares_ca = ["", flags.get("trusted-ca-file")].contains(&flags.get("peer-trusted-ca-file"));
    let names = if shares_ca && !flags.get("peer-cert-file").is_empty() {
        ["advertise-client-urls", "trusted-ca-file", "peer-cert-file", "peer-key-file"]
    } else {
        ["advertise-client-urls", "trusted-ca-file", "cert-file", "key-file"]
    };
    Some(from_flags(&flags, names))
}

fn from_flags(flags: &Flags, names: [&str; 4]) -> Options {
    let [endpoints, ca_cert, client_cert, key] = names.map(|name| flags.get(name).to_owned());
    Options { endpoints: vec![endpoints], ca_cert, client_cert, client_key: key.into() }
}

fn of_openshift() -> Option<Options> {
    let config = yaml::documents(&layout::read(layout::MASTER_CONFIG)?).ok()?.into_iter().next()?;
    let client = config.value.get("etcdClientInfo")?;
    let file = |pointer| match client.text(pointer) {
        "" => String::new(),
        name => {
            Path::new(layout::MASTER_CONFIG).with_file_name("").join(name).display().to_string()
        }
    };
    Some(Options {
        endpoints: client.texts("/urls").into_iter().map(String::from).collect(),
        ca_cert: file("/ca"),
        client_cert: file("/certFile"),
        client_key: file("/keyFile").into(),
    })
}

pub async fn examine(members: Option<Members>) -> Section {
    let Some(Members { options, urls, were_given }) = members else {
        return Section::skipped(Area::Etcd, "no file that this user can read names one");
    };
    if !were_given && layout::is_closed(options.client_key.expose()) {
        return Section::skipped(
            Area::Etcd,
            "its client key is closed to this user (use --become)",
        );
    }
    let deadline = Deadline::start(TIMEOUT, None);
    let ask = async |url: &Url| {
        let mut session = Session::with(Peer::Etcd(&options), &deadline);
        session.server = Some(url.clone());
        let failure = session.reach(Stage::Ready).await.err();
        (failure, session.warnings().await)
    };
    let seen = format!("{0} of {0} members are healthy", urls.len());
    let answers = join_all(urls.iter().map(ask)).await.into_iter();
    answers.fold(Section::new(Area::Etcd, seen), |section, (failure, warnings)| {
        section.with(Severity::Error, failure).with(Severity::Warning, warnings)
    })
}
