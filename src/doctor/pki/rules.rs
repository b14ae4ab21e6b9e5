//! What can be wrong with a file by itself.

use time::{Duration, OffsetDateTime};

use super::files::{File, name};
use crate::base::failure::{Cause, Failure};
use crate::client::diagnosis::dates::{not_yet_valid, span};
use crate::doctor::Severity;
use crate::pki::{Certificate, date};

const NOTICE: Duration = Duration::days(30);

pub type Fault = (Severity, Failure);

/// Certificates that have expired, soon will, or are not valid yet, each with its fault.
pub fn dates(file: &File, now: OffsetDateTime) -> Vec<(&Certificate, Fault)> {
    let is_superseded = |old: &Certificate| {
        file.chain.iter().any(|new| new.subject == old.subject && new.not_after > old.not_after)
    };
    let judge = |position: usize, certificate: &Certificate| {
        // A bundle may keep CAs that nothing depends on any more.
        let matters = position == 0 && !file.is_unchecked();
        let severity = if matters { Severity::Error } else { Severity::Warning };
        let subject = format!("{} ({:?})", file.path.display(), certificate.subject);
        let left = certificate.not_after - now;
        let (when, fix) = (date(certificate.not_after), renewal(file, certificate));
        if now < certificate.not_before {
            Some((severity, not_yet_valid(&subject, certificate, now)))
        } else if left.is_negative() {
            let msg = format!("{subject} expired on {when}, {} ago.", span(left));
            let is_clients = !certificate.for_servers && !certificate.is_ca;
            let cause = if is_clients { Cause::ClientCertExpired } else { Cause::TlsExpired };
            Some((severity, Failure::new(cause, msg, fix)))
        } else {
            let msg = format!("{subject} expires in {}, on {when}.", span(left));
            let failure = Failure::new(Cause::CertExpiring, msg, fix);
            (left <= notice(file, certificate)).then_some((Severity::Warning, failure))
        }
    };
    // A certificate and its chain are renewed together, so one finding is enough for them.
    let most = match name(&file.path) {
        // OpenShift 4 replaces the signers in this bundle itself, some of them every few weeks.
        "kubelet-ca.crt" => 0,
        _ if file.is_authority() => usize::MAX,
        _ => 1,
    };
    let current = file.chain.iter().filter(|certificate| !is_superseded(certificate)).enumerate();
    current.filter_map(|(position, it)| Some((it, judge(position, it)?))).take(most).collect()
}

/// How long before its end a certificate is worth a warning.
fn notice(file: &File, certificate: &Certificate) -> Duration {
    // The kubelet renews by nine tenths of the lifetime, all of which is 30 days on OpenShift 4.
    let tenth = (certificate.not_after - certificate.not_before) / 10_i32;
    if file.is_rotated() { NOTICE.min(tenth) } else { NOTICE }
}

/// How this certificate is renewed, under the installer that put it where it is.
fn renewal(file: &File, certificate: &Certificate) -> &'static str {
    let is_in = |directories: &[&str]| directories.iter().any(|it| file.path.starts_with(it));
    let name = name(&file.path);
    if name == "kubelet.crt" {
        "Delete it and its key, and restart the kubelet, which makes new ones."
    } else if file.is_rotated() {
        "The kubelet renews it while it can reach the API server, so read its log. Once it has expired, join the node again."
    } else if certificate.is_ca {
        "Renew the CA with its present key, and give it to every host and kubeconfig."
    } else if is_in(&["/var/lib/rancher", "/etc/rancher"]) {
        "Restart k3s or RKE2, which renews at its start the certificates that are near their end."
    } else if is_in(&["/etc/origin"]) {
        "Run openshift-ansible's redeploy-certificates.yml."
    } else if is_in(&["/etc/kubernetes/ssl"]) && name.starts_with("kube") {
        "Run `rke cert rotate`."
    } else if is_in(&["/etc/kubernetes"]) && name != "kubelet.conf" {
        "Run `kubeadm certs renew all` on this host, and restart the control plane's pods."
    } else {
        "Have its CA issue it again, and give the new one to whatever uses it."
    }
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
