//! What a value looks like, when it does not look like a path or a name.

use std::fmt;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex_lite::Regex;

use crate::base::paths;

/// A form in which secrets travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A key or certificate, whole or damaged.
    Pem,
    /// As `slurp` and a Secret's `data` give.
    Base64,
    /// YAML or JSON, or a map or list that Ansible has made into text.
    Document,
    /// Any other text of several lines.
    Lines,
    /// A bearer token or a password.
    Token,
    /// A URL with a user and password.
    Login,
}

/// What no name and no path looks like.
const UNMISTAKABLE: [(Form, &str); 5] = [
    (Form::Document, r#"^[\[{]\s*["'\[{]|^\{\s*[\w-]+\s*:|(?m)^\s*[\w-]+:( .*)?\r?\n"#),
    (Form::Pem, r"--(BEGIN|END)|BEGIN [A-Z0-9 ]*(KEY|CERTIFICATE)|PRIVATE KEY"),
    (Form::Lines, r"[\n\r]"),
    (Form::Token, r"eyJ[\w-]{8,}\.[\w-]{2,}"),
    (Form::Login, r"://[^/#:@\s]*:[^/#\s]*@"),
];

/// What a name may look like, such as a user's, but hardly a path.
const UNLIKE_A_PATH: [(Form, &str); 4] = [
    (Form::Document, r#": |["']:"#),
    (Form::Login, r"://.*@|^[^/]+:[^/]+@"),
    // OpenShift's and kubeadm's tokens.
    (Form::Token, r"sha256~|(^|/)[a-z0-9]{6}\.[a-z0-9]{16}$"),
    (Form::Token, r"(?i)^bearer "),
];

type Rules = LazyLock<Vec<(Form, Regex)>>;

fn compile(rules: &[(Form, &str)]) -> Vec<(Form, Regex)> {
    rules.iter().filter_map(|(form, pattern)| Some((*form, Regex::new(pattern).ok()?))).collect()
}

fn first_match(rules: &Rules, value: &str) -> Option<Form> {
    // The start tells enough, and a misplaced manifest may be huge.
    let start = &value[..value.floor_char_boundary(8192)];
    rules.iter().find(|(_, pattern)| pattern.is_match(start)).map(|(form, _)| *form)
}

impl Form {
    /// Why `value` may not be shown as a path, or nothing if it may. A file that exists always may.
    pub fn in_path(value: &str) -> Option<Self> {
        static RULES: Rules = LazyLock::new(|| compile(&UNLIKE_A_PATH));
        if paths::expand(value).symlink_metadata().is_ok() {
            return None;
        }
        let value = value.trim();
        let is_base64 = |sign: char| sign.is_ascii_alphanumeric() || "+/".contains(sign);
        let mut runs = value.split(|sign| !is_base64(sign));
        let mut words = value.split(|sign: char| !sign.is_ascii_alphanumeric());
        let is_bare = !value.contains(['/', '.']);
        Self::in_name(value)
            .or_else(|| first_match(&RULES, value))
            .or_else(|| runs.any(is_long_base64).then_some(Self::Base64))
            .or_else(|| (is_bare && words.any(is_password)).then_some(Self::Token))
    }

    /// Why `value` may not be shown as a name, or nothing if it may.
    pub fn in_name(value: &str) -> Option<Self> {
        static RULES: Rules = LazyLock::new(|| compile(&UNMISTAKABLE));
        if is_encoded(value) { Some(Self::Base64) } else { first_match(&RULES, value.trim()) }
    }

    /// The message for a value of this form that `source` gave in place of `wanted`.
    pub fn instead_of(self, wanted: &str, source: &str) -> String {
        format!(
            "The value of {source} looks like {self}, not {wanted}. It is not shown, since it may \
             be secret."
        )
    }
}

impl fmt::Display for Form {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Pem => "a PEM key or certificate",
            Self::Base64 => "base64",
            Self::Document => "YAML or JSON text",
            Self::Lines => "several lines of text",
            Self::Token => "a token or password",
            Self::Login => "a URL with a password",
        })
    }
}

/// Whether all of `value` is base64, and not by chance as any name of letters and digits may be.
fn is_encoded(value: &str) -> bool {
    let packed = String::from_iter(value.split_ascii_whitespace());
    let Ok(bytes) = BASE64_STANDARD.decode(&packed) else { return false };
    let is_text = str::from_utf8(&bytes)
        .is_ok_and(|text| text.chars().all(|sign| !sign.is_control() || sign.is_whitespace()));
    let is_der = bytes.len() >= 48 && bytes[0] == 0x30;
    bytes.len() >= 10 && is_random(&packed) && (is_text || is_der || packed.ends_with('='))
}

/// Whether a `run` of letters, digits and slashes is base64, which has fewer slashes than a path.
fn is_long_base64(run: &str) -> bool {
    run.len() >= 40 && run.matches('/').count() * 8 < run.len() && is_random(run)
}

/// About half the letters of base64 are capitals. Few of a path's are.
fn is_random(text: &str) -> bool {
    let capitals = text.bytes().filter(u8::is_ascii_uppercase).count();
    let small = text.bytes().filter(u8::is_ascii_lowercase).count();
    capitals * 3 >= small && small * 6 >= capitals && capitals > 0
}

fn is_password(word: &str) -> bool {
    let has = |is: fn(&u8) -> bool| word.as_bytes().iter().any(is);
    let is_mixed = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
    has(u8::is_ascii_digit) && word.len() >= if is_mixed { 10 } else { 16 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_recognised() {
        for (value, form) in [
            ("apiVersion: v1\nkind: Secret", Form::Document),
            ("---\n# a comment\ndata:\n  a: b", Form::Document),
            ("{'password': 'x'}", Form::Document),
            ("['x']", Form::Document),
            ("password: x", Form::Document),
            ("one\ntwo", Form::Lines),
            ("--BEGIN EC PRIVATE KEY-- MHcC --END EC PRIVATE KEY--", Form::Pem),
            ("YXBpVmVyc2lvbjogdjEK", Form::Base64),
            ("YXBpVmVy\nc2lvbjogdjEK\n", Form::Base64),
            ("/home/ann/YXBpVmVyc2lvbjogdjEKa2luZDogQ29uZmlnCnVzZXJzOgo", Form::Base64),
            ("eyJhbGciOiJub25lIn0.e30.", Form::Token),
            ("abcdef.0123456789abcdef", Form::Token),
            ("sha256~abc", Form::Token),
            ("31ada4fd1d1b4c0a9e2f5a6b7c8d9e0f", Form::Token),
            ("kubeconfig-user-x:k2j4h5g6f7d8s9a0q1w2", Form::Token),
            ("git+ssh://ann:pw@example.org/a", Form::Login),
            ("ftp://t0ken@example.org", Form::Login),
        ] {
            assert_eq!(Form::in_path(value), Some(form), "{value}");
        }
    }

    #[test]
    fn random_keys_are_never_paths_even_when_they_start_with_a_slash() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..500 {
            let mut key = Vec::from_iter((0..random.usize(48..200)).map(|_| random.u8(..)));
            key[0] = 0xff;
            let encoded = BASE64_STANDARD.encode(key);
            assert_eq!(Form::in_path(&encoded), Some(Form::Base64), "{encoded}");
        }
    }

    #[test]
    fn real_paths_and_names_are_shown() {
        for path in [
            "manifests",
            "cluster1-kubeconfig",
            "~/.kube/config:/etc/kubernetes/admin.conf",
            "/Users/AnnLee/Projects/MyCluster/Kubernetes/Manifests/CoreDNS",
            "/var/lib/containers/31ada4fd1d1b4c0a9e2f5a6b7c8d9e0f31ada4fd1d1b4c0a9e2f5a6b7c8d9e0f/a",
            "/tmp/ansible.Xy3kQ9zLm2/my file (1).yml",
            "/etc/kubernetes/ann@example.org.conf",
            "[ab]*.yml",
            "/opt/ACME/K8S/PROD/manifests/CNI/CALICO/base",
            "token=/etc/a, secret=b.txt",
        ] {
            assert_eq!(Form::in_path(path), None, "{path}");
        }
        for name in [
            "customresourcedefinitions",
            "system:serviceaccount:a:b",
            "default/api-example-org:6443/ann@example.org",
            "https://idp.example.org:5556/dex#ann@example.org",
            // A user as Dex names one.
            "CiQwOGE4Njg0Yi1kYjg4LTRiNzMtOTBhOS0zY2QxNjYxZjU0NjYSBWxvY2Fs",
            "[::1]:6443",
            "Ready=",
        ] {
            assert_eq!(Form::in_name(name), None, "{name}");
        }
    }

    #[test]
    fn a_file_that_exists_is_a_path_whatever_its_name() {
        let file = tempfile::Builder::new().prefix("password: ").tempfile().unwrap();
        assert_eq!(Form::in_path(file.path().to_str().unwrap()), None);
    }
}
