//! Content, perhaps secret, that was given where a path or a name belongs.
//!
//! Messages quote paths and names, and requests carry them. So such a value is refused first, with
//! what it looks like in place of what it is.

mod form;

use serde_json::Value;

use super::failure::{Cause, Failure};
pub use form::Form;

/// What an option is meant to hold.
#[derive(Clone, Copy, PartialEq)]
enum Meant {
    /// Anything. Whoever reads it quotes none of it.
    Content,
    /// Paths and URLs of manifests.
    Manifests,
    /// Other paths.
    Path,
    /// A server's URL, which is shown without its login.
    Url,
    /// A name, a selector or some other short text.
    Name,
}

impl Meant {
    /// An option that takes free text must be listed as content here.
    fn by(option: &str) -> Self {
        match option {
            "kubeconfig" | "ca_cert" | "client_cert" | "client_key" | "token" => Self::Content,
            "definition" | "rendered" | "cmd" | "argv" | "stdin" | "variables" => Self::Content,
            "loaded" => Self::Content,
            "content" | "contents" | "from_literal" | "labels" | "ports" | "rules" => Self::Content,
            "annotations" | "patch" | "edits" | "description" | "display_name" => Self::Content,
            "held" => Self::Content,
            "src" | "template" | "filename" => Self::Manifests,
            "chdir" | "dest" | "resolv_conf" | "pki_dirs" | "from_file" | "path" => Self::Path,
            "files" | "file_name" | "oc_bin" | "oc_conf" | "rke" | "inventory" => Self::Path,
            "server" | "endpoint" | "servers" | "endpoints" => Self::Url,
            _ => Self::Name,
        }
    }

    fn misfit(self, value: &str) -> Option<Form> {
        let is_url = value.starts_with("https://") || value.starts_with("http://");
        match self {
            Self::Content => None,
            Self::Manifests if is_url => value.trim().contains('\n').then_some(Form::Lines),
            Self::Manifests | Self::Path => Form::in_path(value),
            Self::Url => Form::in_name(value).filter(|form| *form != Form::Login),
            Self::Name => Form::in_name(value),
        }
    }
}

/// Fails if one of a task's `options` holds content where a path or a name belongs.
pub fn refuse(options: &Value) -> Result<(), Failure> {
    let mut options = options.as_object().into_iter().flatten();
    options.try_for_each(|(option, value)| check(option, option, value))
}

/// Fails if `value`, which `source` gave as a path, may not be shown as one.
pub fn refuse_as_path(source: &str, value: &str) -> Result<(), Failure> {
    Form::in_path(value).map_or(Ok(()), |form| {
        let fix = "Write that to a file on the host that runs the task, and give the file's path.";
        Err(Failure::new(Cause::InvalidArguments, form.instead_of("a path", source), fix))
    })
}

/// Fails if `value`, which `source` gave as a name, may not be shown as one.
pub fn refuse_as_name(source: &str, value: &str) -> Result<(), Failure> {
    Form::in_name(value)
        .map_or(Ok(()), |form| Err(Failure::arguments(form.instead_of("a name", source))))
}

/// `place` is where in the options `value` stands, and `option` says what it is meant to be.
fn check(place: &str, option: &str, value: &Value) -> Result<(), Failure> {
    // The keys of these maps are the user's, and the drop-ins also take the maps as text.
    let is_map = matches!(option, "from_file" | "selector");
    let meant = Meant::by(option);
    match value {
        _ if meant == Meant::Content => Ok(()),
        Value::Array(items) => (items.iter().enumerate())
            .try_for_each(|(index, item)| check(&format!("{place}[{index}]"), option, item)),
        Value::Object(map) if is_map => map.values().try_for_each(|it| check(place, option, it)),
        Value::Object(map) => map.iter().try_for_each(|(key, item)| {
            let is_suboption = matches!((option, key.as_str()), ("etcd", _) | ("files", "path"));
            let option = if is_suboption { key } else { "" };
            let key = if Form::in_path(key).is_none() { key } else { "*" };
            check(&format!("{place}.{key}"), option, item)
        }),
        Value::String(text) if is_map && text.starts_with('{') => {
            let mut quoted = text.split(['"', '\'']).skip(1).step_by(2);
            quoted.try_for_each(|item| check(place, option, &item.into()))
        }
        Value::String(text) => {
            let form = match meant.misfit(text) {
                // A list with commas may run over several lines, and `filename` may list paths.
                Some(Form::Lines) | None if !is_one_path(option) => {
                    text.split(',').find_map(|item| meant.misfit(item.trim()))
                }
                form => form,
            };
            form.map_or(Ok(()), |form| Err(failure(place, option, form)))
        }
        _ => Ok(()),
    }
}

/// Whether a comma in the option is part of a file's name.
fn is_one_path(option: &str) -> bool {
    option != "filename" && matches!(Meant::by(option), Meant::Manifests | Meant::Path)
}

fn failure(place: &str, option: &str, form: Form) -> Failure {
    let (cause, wanted) = match Meant::by(option) {
        Meant::Manifests => (Cause::InvalidManifest, "a path"),
        Meant::Path => (Cause::InvalidArguments, "a path"),
        Meant::Url => (Cause::InvalidArguments, "a URL"),
        Meant::Name | Meant::Content => (Cause::InvalidArguments, "what the option takes"),
    };
    let fix = match (option, form) {
        ("src" | "template", Form::Base64) => {
            "Give a manifest from slurp as definition: \"{{ result.content | b64decode }}\"."
        }
        ("src" | "template", Form::Document | Form::Lines) => {
            "Give a manifest's text in definition, and several paths as a list."
        }
        ("filename", Form::Base64 | Form::Document | Form::Lines) => {
            "Give the path of a file on the host. For a manifest's text, use kube_apply's definition."
        }
        (_, Form::Login) => "Leave the user and password out.",
        _ => "Check which variable the option is given. ansible-doc says what it takes.",
    };
    Failure::new(cause, form.instead_of(wanted, &format!("the {place} option")), fix)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_misplaced_value_is_located_and_described() {
        let options = json!({"objects": [{"kind": "Pod"}, {"name": "a: b\nc: s3cret"}]});
        assert_eq!(
            refuse(&options).unwrap_err().msg,
            "The value of the objects[1].name option looks like YAML or JSON text, not what the \
             option takes. It is not shown, since it may be secret."
        );
        assert!(refuse(&json!({"src": "a: b\nc: d"})).unwrap_err().fix.contains("definition"));
        assert!(refuse(&json!({"from_file": {"token": "a\nb"}})).is_err());
        assert!(refuse(&json!({"from_file": r#"{"token": "-----BEGIN"}"#})).is_err());
    }

    #[test]
    fn what_an_option_is_for_passes() {
        let options = json!({
            "definition": "a: b\nc: d", "etcd": {"client_key": "-----BEGIN"},
            "src": ["https://ann:pw@example.org/a.yml?sig=AbCdEfGh1234567890AbCdEf", "a,b.yml"],
            "filename": ["/a.yml,\n /b.yml\n"], "server": "https://ann:pw@example.org",
            "selector": "{'app': 'web'}", "from_file": r#"{"a": "/b"}"#,
            "label_selectors": ["a in (b, c),\n!d"],
        });
        assert_eq!(refuse(&options), Ok(()));
    }
}
