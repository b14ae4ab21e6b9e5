//! Text on its way to ssh, which must never read it as an option, a token or a command.

use std::net::IpAddr;

/// Whether `text` is an IP address or a host's name.
pub fn is_address(text: &str) -> bool {
    text.parse::<IpAddr>().is_ok() || is_word(text, "._-")
}

/// Whether `text` is an account's name, perhaps with a directory's domain.
pub fn is_user(text: &str) -> bool {
    is_word(text, "._-@\\") && !text.ends_with('\\')
}

fn is_word(text: &str, marks: &str) -> bool {
    let allowed = |c: char| c.is_alphanumeric() || marks.contains(c);
    !text.is_empty() && !text.starts_with('-') && text.chars().all(allowed)
}

/// Whether ssh takes `text` for a path, between the double quotes that Ansible gives it.
pub fn is_path(text: &str) -> bool {
    !text.contains(|c: char| c.is_control() || "\"%$".contains(c)) && !text.ends_with('\\')
}

/// How to log in to a machine. Every part has passed the checks above.
#[derive(Debug, Default)]
pub struct Login {
    pub address: String,
    pub port: u16,
    pub user: Option<String>,
    pub key: Option<String>,
    pub certificate: Option<String>,
}

impl Login {
    /// The `ansible_ssh_common_args` for this login, if it needs any.
    pub fn arguments(&self, bastion: Option<&Self>) -> Option<String> {
        let proxy = bastion.map(|bastion| format!("ProxyCommand={}", bastion.as_proxy()));
        let options = self.certificate_option().into_iter().chain(proxy);
        let options: Vec<_> = options.map(|option| format!("-o {}", quote(&option))).collect();
        (!options.is_empty()).then(|| options.join(" "))
    }

    /// A command, since ProxyJump cannot be given the bastion's own key.
    fn as_proxy(&self) -> String {
        let mut command = format!("ssh -W \"[%h]:%p\" -p {}", self.port);
        let certificate = self.certificate_option();
        for (flag, value) in [("-l", &self.user), ("-i", &self.key), ("-o", &certificate)] {
            command.extend(value.iter().map(|value| format!(" {flag} {}", quote(value))));
        }
        format!("{command} -- {}", self.address)
    }

    fn certificate_option(&self) -> Option<String> {
        self.certificate.as_ref().map(|path| format!("CertificateFile=\"{path}\""))
    }
}

/// Only single quotes mean the same to a shell and to Python's shlex, which Ansible splits with.
fn quote(word: &str) -> String {
    if word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-@~".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_templates_and_commands_are_not_addresses_or_users() {
        for text in ["-oProxyCommand=id", "-F", "a b", "a;id", "$(id)", "{{ x }}", "a\"", "%h", ""]
        {
            assert!(!is_address(text) && !is_user(text), "{text}");
        }
        assert!(is_address("2001:db8::1") && is_address("vm_1.lab") && is_user("ops@corp.lab"));
    }

    #[test]
    fn any_key_path_reaches_the_bastions_ssh_as_one_word() {
        let mut random = fastrand::Rng::with_seed(22);
        for _ in 0..2000 {
            let mark = |_| random.choice("a '`;\\#*\n\"%$é{".chars().collect::<Vec<_>>()).unwrap();
            let key = format!("/{}", (0..5).map(mark).collect::<String>());
            if is_path(&key) {
                let bastion =
                    Login { address: "b".into(), key: Some(key.clone()), ..Login::default() };
                let outer = shlex::split(&Login::default().arguments(Some(&bastion)).unwrap());
                let [_, option] = &outer.unwrap()[..] else { panic!("{key:?} split the option") };
                let inner = shlex::split(option.strip_prefix("ProxyCommand=").unwrap()).unwrap();
                assert_eq!(inner[5..], ["-i", &key, "--", "b"]);
            }
        }
    }
}
