//! A `kubectl create` line, sorted into what renders the object and what says where it goes.

use std::path::{Path, PathBuf};

use crate::base::failure::Failure;
use crate::base::misplaced::{self, Form};
use crate::base::secret::Secret;
use crate::kubeconfig::Options;

/// The flags of `create` and its subcommands that take no value. Any other takes the next word.
#[rustfmt::skip]
const SWITCHES: [&str; 23] = [
    "allow-missing-template-keys", "append-hash", "disable-compression", "dry-run", "edit",
    "global-default", "h", "help", "insecure", "insecure-skip-tls-verify", "lookup-local",
    "match-server-version", "R", "record", "recursive", "reference", "save-config", "scheduled",
    "show-all", "show-managed-fields", "validate", "warnings-as-errors", "windows-line-endings",
];

/// One flag. `name` is as written, without its dashes.
#[derive(Clone)]
pub(super) struct Flag {
    pub name: String,
    pub value: Option<Secret>,
}

impl Flag {
    pub fn text(&self) -> &str {
        self.value.as_ref().map_or("", Secret::expose)
    }

    /// As one word, so that the program cannot pair names and values in another way.
    pub fn word(&self) -> String {
        let dashes = if self.name.chars().count() == 1 { "-" } else { "--" };
        match &self.value {
            Some(value) => format!("{dashes}{}={}", self.name, value.expose()),
            None => format!("{dashes}{}", self.name),
        }
    }
}

/// A parsed line. It has no `Debug`, since any word of it may be secret.
pub struct Line {
    /// Such as `oc`, or `k3s kubectl`.
    pub(super) program: Vec<String>,
    /// The subcommand and the name: what follows `create`.
    pub(super) operands: Vec<String>,
    pub(super) flags: Vec<Flag>,
    /// `--` and the container's command after it.
    pub(super) tail: Vec<String>,
    /// The directory that the line's paths start from.
    pub(super) chdir: Option<PathBuf>,
    /// The namespace that the line names.
    pub namespace: Option<String>,
}

impl Line {
    /// Reads `words`, and moves their connection flags into `options`, over what is there.
    pub fn parse(
        words: Vec<String>,
        chdir: Option<PathBuf>,
        options: &mut Options,
    ) -> Result<Self, Failure> {
        let mut words = words.into_iter().peekable();
        let setting = words.next_if(|word| word.starts_with("KUBECONFIG="));
        let kubeconfig =
            setting.and_then(|word| flag(&word.replacen("KUBECONFIG", "--kubeconfig", 1)));
        let mut program = Vec::from_iter(words.next());
        program.extend(words.next_if(|word| word == "kubectl" && is_launcher(&program[0])));
        // The line runs in check mode too, so it must be a program whose dry run we know.
        if !program.last().is_some_and(|last| is_client(last)) {
            return Err(Failure::arguments("cmd must start with kubectl or oc, or a path to one."));
        }
        let (mut operands, mut flags, mut tail) =
            (Vec::new(), Vec::from_iter(kubeconfig), Vec::new());
        while let Some(word) = words.next() {
            match flag(&word) {
                _ if word == "--" => tail.extend([word].into_iter().chain(words.by_ref())),
                // The one switch that is written together with another flag.
                _ if word == "-Rf" => flags.extend([
                    Flag { name: "R".into(), value: None },
                    Flag { name: "f".into(), value: words.next().map(Secret::from) },
                ]),
                None => operands.push(word),
                Some(found) if found.value.is_some() || SWITCHES.contains(&found.name.as_str()) => {
                    flags.push(found)
                }
                Some(found) => {
                    let lacking = || Failure::arguments("The last flag in cmd has no value.");
                    flags.push(Flag {
                        value: Some(words.next().ok_or_else(lacking)?.into()),
                        ..found
                    });
                }
            }
        }
        if operands.first().is_none_or(|verb| verb != "create") {
            return Err(Failure::arguments("cmd must be a `kubectl create` or `oc create` line."));
        }
        let mut line = Self {
            program,
            operands: operands.split_off(1),
            flags: Vec::new(),
            tail,
            chdir,
            namespace: None,
        };
        if line.subcommand() == "token" {
            return Err(Failure::arguments(
                "`create token` makes no object. Run it with the command module.",
            ));
        }
        let prints = flags.iter().any(|flag| matches!(flag.name.as_str(), "o" | "output"));
        flags.into_iter().try_for_each(|flag| line.take(flag, prints, options))?;
        Ok(line)
    }

    /// Such as `secret`. It is empty for `create -f`.
    pub(super) fn subcommand(&self) -> &str {
        self.operands.first().map_or("", String::as_str)
    }

    fn take(&mut self, flag: Flag, prints: bool, options: &mut Options) -> Result<(), Failure> {
        let text = flag.text().to_owned();
        let path = match &self.chdir {
            // With a directory before it, a secret would pass for a path.
            Some(chdir) if Form::in_path(&text).is_none() || chdir.join(&text).exists() => {
                chdir.join(crate::base::paths::expand(&text)).to_string_lossy().into_owned()
            }
            _ => text.clone(),
        };
        if matches!(
            &*flag.name,
            "n" | "namespace" | "tls-server-name" | "as" | "as-uid" | "as-group"
        ) {
            misplaced::refuse_as_name(&format!("--{} in cmd", flag.name), &text)?;
        }
        let refuse = |why: &str| Err(Failure::arguments(format!("--{} in cmd {why}.", flag.name)));
        match flag.name.as_str() {
            "kubeconfig" | "config" => options.kubeconfig = Some(path.into()),
            "context" => options.context = text,
            "server" | "s" => options.server = text,
            "token" => options.token = text.into(),
            "certificate-authority" => options.ca_cert = path,
            "client-certificate" => options.client_cert = path,
            "client-key" => options.client_key = path.into(),
            "tls-server-name" => options.tls_server_name = text,
            "insecure-skip-tls-verify" => options.validate_certs = Some(is_off(&text)),
            "as" => options.impersonation.user = text,
            "as-uid" => options.impersonation.uid = text,
            "as-group" => options.impersonation.groups.push(text),
            "n" | "namespace" => self.namespace = Some(text).filter(|text| !text.is_empty()),
            // In a binding, --user is a subject.
            "user" if self.subcommand().ends_with("rolebinding") => self.flags.push(flag),
            "user" | "cluster" | "username" | "password" => {
                return refuse("is not supported; name a context that has it");
            }
            "edit" | "raw" | "h" | "help" => return refuse("renders no object"),
            // With an output format, it is how roles render an object in order to apply it.
            "dry-run" if text == "none" || is_off(&text) || (prints && text != "server") => {}
            "dry-run" => return refuse("asks for no write; use check mode for that"),
            // Verbose logs hold the object, and the engine keeps last-applied-configuration itself.
            "o" | "output" | "template" | "v" | "loglevel" | "save-config" | "record" => {}
            _ => self.flags.push(flag),
        }
        Ok(())
    }
}

/// `--name`, `--name=value`, `-n`, `-nvalue` or `-n=value`.
fn flag(word: &str) -> Option<Flag> {
    let (name, value) = match word.strip_prefix("--") {
        Some(long) => {
            long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)))
        }
        None => {
            let (name, value) = word.strip_prefix('-')?.split_at_checked(1)?;
            (name, (!value.is_empty()).then(|| value.strip_prefix('=').unwrap_or(value)))
        }
    };
    // The programs take `_` for `-` in a flag's name.
    Some(Flag { name: name.replace('_', "-"), value: value.map(|value| value.to_owned().into()) })
}

fn is_off(value: &str) -> bool {
    matches!(value, "false" | "False" | "FALSE" | "f" | "F" | "0")
}

fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// `kubectl` and `oc`, also as in `kubectl.sh`, `microk8s.kubectl` and `oc-4.20`.
fn is_client(path: &str) -> bool {
    !path.contains('=')
        && file_name(path).split(['.', '-', '_']).any(|part| matches!(part, "kubectl" | "oc"))
}

fn is_launcher(path: &str) -> bool {
    matches!(file_name(path), "k3s" | "k0s" | "microk8s" | "hyperkube")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<(Line, Options), Failure> {
        let mut options = Options::default();
        Line::parse(crate::manifest::render::split(text)?, None, &mut options)
            .map(|line| (line, options))
    }

    #[test]
    fn connection_flags_leave_the_line_wherever_they_stand() {
        let text = "/bin/oc --config /a -nx create rolebinding b --user bob --as=ann -o name --role r -Rf d -- -n y";
        let (line, options) = parse(text).unwrap();
        assert_eq!(
            (options.kubeconfig, options.impersonation.user),
            (Some("/a".into()), "ann".into())
        );
        assert_eq!(
            Vec::from_iter(line.flags.iter().map(Flag::word)),
            ["--user=bob", "--role=r", "-R", "-f=d"]
        );
        assert_eq!(
            (line.operands.join(" "), line.tail.join(" ")),
            ("rolebinding b".into(), "-- -n y".into())
        );
        assert_eq!(line.namespace.as_deref(), Some("x"));
    }

    #[test]
    fn only_a_line_that_renders_an_object_is_taken() {
        for text in
            ["k3s kubectl create ns a", "KUBECONFIG=/a kubectl.sh create ns a --dry-run -oyaml"]
        {
            assert!(parse(text).is_ok(), "{text}");
        }
        for text in [
            "",
            "rm create",
            "rm kubectl create",
            "kubectl delete ns create",
            "kubectl -n create delete ns a",
            "oc adm create-bootstrap-project-template",
            "kubectl create token a",
            "kubectl create --raw /api -f a",
            "kubectl create ns a --dry_run=client",
            "kubectl create ns a --dry-run=server -o yaml",
            "kubectl create ns a --user=b",
            "kubectl create ns a -n",
        ] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
