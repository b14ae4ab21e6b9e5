//! What can be wrong with a file by itself.

use time::{Duration, OffsetDateTime};

use super::files::{File, name};
use crate::base::failure::{Cause, Failure};
use crate::client::diagnosis::dates::{not_yet_valid, span};
use crate::doctor::Severity;
use crate::pki::{Certificate, date};

const NOTICE: Duration = Duration::days(30);

pub type Fault = (Severity, Failure);

/// Certificates that have expired, soon will, or are not valid yet.
pub fn dates(file: &File, now: OffsetDateTime) -> Vec<Fault> {
    let is_superseded = |old: &Certificate| {
        file.chain.iter().any(|new| new.subject == old.subject && new.not_after > old.not_after)
    };
    let judge = |(position, certificate): (usize, &Certificate)| {
        // A bundle may keep CAs that nothing depends on any more.
        let matters = position == 0 && !file.is_unchecked();
        let severity = if matters { Severity::Error } else { Severity::Warning };
        let subject = format!("{} ({:?})", file.path.display(), certificate.subject);
        let left = certificate.not_after - now;
        let when = date(certificate.not_after);
        if now < certificate.not_before {
            Some((severity, not_yet_valid(&subject, certificate, now)))
        } else if left.is_negative() {
            let msg = format!("{subject} expired on {when}, {} ago.", span(left));
            Some((severity, expiry(file, certificate, msg)))
        } else {
            let msg = format!("{subject} expires in {}, on {when}.", span(left));
            (left < NOTICE).then(|| (Severity::Warning, expiry(file, certificate, msg)))
        }
    };
    let current = file.chain.iter().filter(|certificate| !is_superseded(certificate));
    // A certificate and its chain are renewed together, so one finding is enough for them.
    let most = if file.is_authority() { usize::MAX } else { 1 };
    current.enumerate().filter_map(judge).take(most).collect()
}

fn expiry(file: &File, certificate: &Certificate, msg: String) -> Failure {
    let fix = match name(&file.path) {
        "kubelet.crt" => "Delete it and its key, and restart the kubelet, which makes new ones.",
        "kubelet-client-current.pem" | "kubelet-server-current.pem" => {
            "The kubelet renews it while it can reach the API server, so read its log. Once it has expired, join the node again."
        }
        _ if certificate.is_ca => {
            "Renew the CA with its present key, and give it to every host and kubeconfig."
        }
        _ => {
            "Renew it (kubeadm certs renew all, rke cert rotate, or OpenShift's redeploy-certificates.yml), and restart what uses it."
        }
    };
    let is_clients = !certificate.for_servers && !certificate.is_ca;
    Failure::new(if is_clients { Cause::ClientCertExpired } else { Cause::TlsExpired }, msg, fix)
}

/// A file that is named as a certificate and holds none, as a full disk leaves it.
pub fn content(file: &File) -> Option<Fault> {
    (name(&file.path).ends_with(".crt") && file.chain.is_empty()).then(|| {
        let msg = format!("{} holds no PEM certificate.", file.path.display());
        let fix = "Copy it again from another master, or have the installer issue it again.";
        let is_needed = super::issuer::is_well_known(&file.path);
        let severity = if is_needed { Severity::Error } else { Severity::Warning };
        (severity, Failure::new(Cause::TlsUnknownCa, msg, fix))
    })
}

/// A private key that is not the certificate's.
pub fn key(file: &File) -> Option<Fault> {
    let (path, key) = file.key.as_ref()?;
    (!file.public_keys.is_empty() && !file.public_keys.contains(key)).then(|| {
        let msg = match *path == file.path {
            true => {
                format!("The key in {} does not belong to the certificate there.", path.display())
            }
            false => {
                format!("The key {} does not belong to {}.", path.display(), file.path.display())
            }
        };
        let fix = "Take both from the same issue: one of them was replaced alone.";
        let severity = if name(&file.path).contains("service-account-token") {
            Severity::Warning
        } else {
            Severity::Error
        };
        (severity, Failure::new(Cause::ClientKeyMismatch, msg, fix))
    })
}
