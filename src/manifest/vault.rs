//! Notices Ansible Vault's ciphertext, so that it is not applied in place of the secret.

use std::path::Path;

use super::Origin;
use crate::base::failure::{Cause, Failure};

const HEADER: &str = "$ANSIBLE_VAULT;";
/// The header as it opens a value of a Secret.
const HEADER_IN_BASE64: &str = "JEFOU0lCTEVfVkFVTFQ7";

pub(super) fn is_encrypted(bytes: &[u8]) -> bool {
    bytes.starts_with(HEADER.as_bytes())
}

/// Whether a generator has put an encrypted file into the `rendered` objects.
pub(super) fn is_inside(rendered: &[u8]) -> bool {
    let text = String::from_utf8_lossy(rendered);
    text.contains(HEADER) || text.contains(HEADER_IN_BASE64)
}

/// A warning, if a manifest has a value from `ansible-vault encrypt_string`.
pub(super) fn inline_value(path: &Path, bytes: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(bytes);
    let (before, _) = text.split_once(HEADER).filter(|(before, _)| before.contains("!vault"))?;
    Some(format!(
        "{}:{}: a !vault value is applied as it is, not decrypted. Encrypt the whole file, or \
         give the value to a template as a variable.",
        path.display(),
        before.matches('\n').count(),
    ))
}

pub(super) fn still_encrypted(origin: &Origin) -> Failure {
    let fix =
        "Keep the file on the controller and give it in kube_apply's `files`, which decrypts.";
    origin.problem(Cause::InvalidManifest, "this is encrypted with Ansible Vault", fix)
}

pub(super) fn in_kustomization(directory: &Path) -> Failure {
    let what =
        "it uses a file that is encrypted with Ansible Vault, which kustomize cannot decrypt";
    let fix = "Give that object as a manifest of its own in `files`, or copy the directory to the \
               host with ansible.builtin.copy, which decrypts, and name it in `src`.";
    Origin::whole(directory).problem(Cause::InvalidManifest, what, fix)
}
