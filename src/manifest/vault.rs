//! Notices Ansible Vault's ciphertext, so that it is not applied in place of the secret.

use std::path::Path;

use serde_json::Value;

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

/// The problem of a `document` of the text `bytes` that has a value from `encrypt_string`.
///
/// Without the tag, ciphertext may be meant: a ConfigMap can carry a file for another Ansible.
pub(super) fn inline_value(origin: &Origin, document: &Value, bytes: &[u8]) -> Option<Failure> {
    let path = ciphertext_in(document)?;
    // UTF-16 has a zero beside each letter.
    String::from_utf8_lossy(bytes).replace('\0', "").find("!vault")?;
    let what = format!("{path} is a !vault value, which is not decrypted inside a manifest");
    let fix = "Encrypt the whole file and give it in kube_apply's `files`, or make the value a \
               variable and use it in a template.";
    Some(origin.problem(Cause::InvalidManifest, what, fix))
}

/// The path of the first value that is encrypted.
fn ciphertext_in(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => text.trim_start().starts_with(HEADER).then(String::new),
        Value::Object(map) => {
            map.iter().find_map(|(key, it)| ciphertext_in(it).map(|rest| format!(".{key}{rest}")))
        }
        Value::Array(items) => (items.iter().enumerate())
            .find_map(|(index, it)| ciphertext_in(it).map(|rest| format!("[{index}]{rest}"))),
        _ => None,
    }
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
