//! Whether a certificate comes from the CA that it should. A master has several CAs.

use std::path::Path;

use super::files::{File, name};
use super::rules::Fault;
use crate::base::failure::{Cause, Failure};
use crate::doctor::Severity;
use crate::pki::Certificate;

/// The files, relative to a well-known certificate, in which its installer keeps its CA.
fn expected(certificate: &Path) -> &'static [&'static str] {
    match name(certificate) {
        // kubeadm
        "apiserver.crt" | "apiserver-kubelet-client.crt" => &["ca.crt"],
        "server.crt" | "peer.crt" | "healthcheck-client.crt" => &["ca.crt"],
        "front-proxy-client.crt" => &["front-proxy-ca.crt"],
        "apiserver-etcd-client.crt" => &["etcd/ca.crt"],
        // OpenShift 3
        "master.server.crt"
        | "master.kubelet-client.crt"
        | "admin.crt"
        | "openshift-master.crt" => &["ca.crt", "ca-bundle.crt"],
        "master.etcd-client.crt" => &["master.etcd-ca.crt"],
        // RKE
        "kube-apiserver-proxy-client.pem" => &["kube-apiserver-requestheader-ca.pem"],
        "kube-etcd-client.pem" => &["kube-etcd-client-ca.pem"],
        other if other.starts_with("kube-") && other.ends_with(".pem") => &["kube-ca.pem"],
        _ => &[],
    }
}

/// Whether a control plane needs this file.
pub fn is_well_known(path: &Path) -> bool {
    !expected(path).is_empty() || matches!(name(path), "ca.crt" | "front-proxy-ca.crt")
}

/// What is wrong with the origin of `file`, among `all` of the host's.
pub fn fault(file: &File, all: &[File]) -> Option<Fault> {
    let authorities: Vec<&File> = all.iter().filter(|other| other.is_authority()).collect();
    signer(file, &authorities).or_else(|| outdated_trust(file, &authorities))
}

fn signer(file: &File, authorities: &[&File]) -> Option<Fault> {
    let own = file.chain.first().filter(|_| !file.is_authority() && !file.is_unchecked())?;
    let signs = |authority: &&File| authority.chain.iter().any(|ca| leads_to(&file.chain, ca));
    let directory = file.path.parent()?;
    let is_expected =
        |ca: &&File| expected(&file.path).iter().any(|at| ca.path == directory.join(at));
    let meant: Vec<&File> = authorities.iter().copied().filter(is_expected).collect();
    let judges = if meant.is_empty() { authorities } else { &meant };
    if judges.iter().any(signs) {
        return None;
    }
    let issued =
        format!("{} ({:?}) was issued by {:?}", file.path.display(), own.subject, own.issuer);
    if let Some((holder, ca)) =
        find(judges, |ca| file.chain.iter().any(|link| link.names_as_issuer(ca)))
    {
        return Some(stale(&issued, holder, ca));
    }
    let is_self_made = file.chain.iter().any(|link| link.is_signed_by(link));
    let (severity, msg) = match meant.first() {
        // The API server's flags may pair them otherwise than the installer does.
        Some(meant) => (
            if authorities.iter().any(signs) { Severity::Warning } else { Severity::Error },
            format!("{issued}, and not by the CA in {}.", meant.path.display()),
        ),
        None if is_self_made
            || authorities.iter().all(|ca| ca.path.parent() != Some(directory)) =>
        {
            return None;
        }
        None => (Severity::Warning, format!("{issued}, which is not among this host's CAs.")),
    };
    let fix = "Issue it again from this cluster's CA. If it is meant to have another, give that CA to whatever must trust it.";
    Some((severity, Failure::new(Cause::TlsUnknownCa, msg, fix)))
}

/// A kubeconfig that trusts only a namesake of this host's CA.
fn outdated_trust(file: &File, authorities: &[&File]) -> Option<Fault> {
    let is_trusted =
        |ca: &Certificate| file.trusts.iter().any(|own| own.public_key() == ca.public_key());
    if find(authorities, is_trusted).is_some() {
        return None;
    }
    let (holder, ca) =
        find(authorities, |ca| file.trusts.iter().any(|own| own.subject == ca.subject))?;
    Some(stale(&format!("{} trusts a CA called {:?}", file.path.display(), ca.subject), holder, ca))
}

fn find<'a>(
    authorities: &[&'a File],
    test: impl Fn(&Certificate) -> bool,
) -> Option<(&'a File, &'a Certificate)> {
    authorities.iter().find_map(|&file| Some((file, file.chain.iter().find(|ca| test(ca))?)))
}

/// Whether `ca` signed the first of `chain`, directly or through the links that follow it.
fn leads_to(chain: &[Certificate], ca: &Certificate) -> bool {
    match chain {
        [first, ..] if first.is_signed_by(ca) => true,
        [first, rest @ ..] => {
            rest.first().is_some_and(|next| first.is_signed_by(next)) && leads_to(rest, ca)
        }
        [] => false,
    }
}

fn stale(subject: &str, holder: &File, ca: &Certificate) -> Fault {
    let msg = format!(
        "{subject}, and the CA of that name in {} has a different key (made {}). The CA was made again, and one of these files is from before.",
        holder.path.display(),
        ca.not_before.date()
    );
    let fix = "Clear the old certificates from this host and deploy again, or issue this one again from the current CA.";
    (Severity::Error, Failure::new(Cause::TlsStaleCa, msg, fix))
}
