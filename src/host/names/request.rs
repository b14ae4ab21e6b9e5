//! The name that a host is meant to have, from a task's options or else from its variables.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Invalid, RENDER_IT, check, is_address, is_localhost, is_placeholder, respell, short};
use crate::base::failure::{Cause, Failure};

/// What kubespray and openshift-ansible read for a Node's name.
pub const INSTALLER_VARIABLES: [&str; 2] =
    ["kube_override_hostname", "openshift_kubelet_name_override"];

/// How much of a name to keep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// All of it.
    #[default]
    AsGiven,
    /// Its first label.
    Short,
    /// A name with a domain.
    Fqdn,
}

/// Those of a host's variables that can name it.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Variables(pub BTreeMap<String, String>);

impl Variables {
    /// The first of `names` that is set, and its value. As for kubespray, empty means unset.
    fn first(&self, names: &[&'static str]) -> Option<(&'static str, &str)> {
        let set = |name| self.0.get(name).filter(|value| !value.is_empty());
        names.iter().find_map(|&name| Some((name, set(name)?.as_str())))
    }

    /// The variable that names the host, and its value.
    pub fn source(&self) -> Option<(&'static str, &str)> {
        self.first(&INSTALLER_VARIABLES)
            .or_else(|| self.first(&["kube_node_name", "inventory_hostname"]))
    }

    /// What the inventory calls the host, unless a variable gives its Node another name.
    pub fn unless_renamed(&self) -> Option<&str> {
        let (_, host) = self.first(&["inventory_hostname"])?;
        let (source, name) = self.source()?;
        (!INSTALLER_VARIABLES.contains(&source) && name == host).then_some(host)
    }

    /// The variables that must be set before an installer calls this host `name`.
    pub fn lacking(&self, name: &str) -> Vec<&'static str> {
        match self.first(&INSTALLER_VARIABLES).or_else(|| self.first(&["inventory_hostname"])) {
            Some(("inventory_hostname", used)) if used != name => INSTALLER_VARIABLES.to_vec(),
            Some((variable, used)) if used != name => vec![variable],
            _ => Vec::new(),
        }
    }
}

/// Everything that decides one host's name.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct NameRequest {
    /// The name asked for. Without it, `variables` decide.
    pub name: Option<String>,
    /// How much of the name to keep.
    pub form: Form,
    /// The domain to put the name in.
    pub domain: Option<String>,
    /// The host's variables.
    pub variables: Variables,
}

impl NameRequest {
    /// The valid name that meets the request.
    pub fn node_name(&self) -> Result<String, Failure> {
        let (source, given) = match &self.name {
            Some(name) => ("name", name.as_str()),
            None => self.variables.source().ok_or(Failure::arguments("name is required here."))?,
        };
        if self.name.is_none() && is_placeholder(given) {
            let msg = format!("{source} is {given:?}, which is an unrendered template.");
            return Err(Failure::new(Cause::HostnameInvalid, msg, RENDER_IT));
        }
        let refuse = |why: Invalid| {
            let cut = matches!(why, Invalid::TooLong(_)) && given.contains('.');
            let hint = if cut || self.domain.is_some() { ", or use form: short" } else { "" };
            let msg = format!("{source} {given:?} cannot be made a Node name, because {why}.");
            Failure::new(Cause::HostnameInvalid, msg, format!("Choose another name{hint}."))
        };
        let name = self.shape(respell(given).map_err(refuse)?)?;
        check(&name).map_err(refuse)?;
        if self.name.is_none() && is_localhost(&name) {
            return Err(Failure::new(
                Cause::HostnameInvalid,
                format!("{source} is {given:?}, which names every machine and so no Node."),
                "Give the task a name, or set kube_override_hostname for this host.",
            ));
        }
        Ok(name)
    }

    fn shape(&self, name: String) -> Result<String, Failure> {
        let domain = self.domain.as_deref().filter(|domain| !domain.trim().is_empty());
        let domain = domain.map(respell).transpose().map_err(|why| {
            Failure::arguments(format!("domain cannot be part of a Node name, because {why}."))
        })?;
        let dotted = name.contains('.');
        match (self.form, domain) {
            _ if is_address(&name) => Ok(name),
            (Form::Short, _) => Ok(short(&name).to_owned()),
            (Form::Fqdn, None) if !dotted => {
                Err(Failure::arguments(format!("form: fqdn needs a domain, and {name} has none.")))
            }
            (_, None) => Ok(name),
            (Form::AsGiven, _) if dotted => Ok(name),
            (_, Some(domain)) if name.ends_with(&format!(".{domain}")) => Ok(name),
            (_, Some(domain)) => Ok(format!("{}.{domain}", short(&name))),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn named(request: Value) -> Result<String, Failure> {
        serde_json::from_value::<NameRequest>(request).unwrap().node_name()
    }

    #[test]
    fn the_form_is_applied_before_the_length_is_judged() {
        let long = format!("n_1.{}.com", "d".repeat(60));
        assert!(named(json!({"name": long})).unwrap_err().fix.contains("form: short"));
        for (name, form, domain, expected) in [
            (long.as_str(), "short", "", "n-1"),
            ("192.0.2.15", "short", "", "192.0.2.15"),
            ("N1", "fqdn", ".Example.com.", "n1.example.com"),
            ("n1.old.org", "fqdn", "example.com", "n1.example.com"),
            ("n1.rack.example.com", "fqdn", "example.com", "n1.rack.example.com"),
            ("n1.old.org", "as_given", "example.com", "n1.old.org"),
            ("n1", "as_given", "example.com", "n1.example.com"),
        ] {
            let request = json!({"name": name, "form": form, "domain": domain});
            assert_eq!(named(request).unwrap(), expected);
        }
        let bare = named(json!({"name": "n1", "form": "fqdn"})).unwrap_err();
        assert_eq!(bare.cause, Cause::InvalidArguments);
    }

    #[test]
    fn the_installers_variable_comes_first_and_is_the_one_to_correct() {
        let variables = json!({
            "kube_override_hostname": "", "openshift_kubelet_name_override": "App_1",
            "kube_node_name": "other", "inventory_hostname": "app-1",
        });
        assert_eq!(named(json!({"variables": variables})).unwrap(), "app-1");
        let variables: Variables = serde_json::from_value(variables).unwrap();
        assert_eq!(variables.lacking("app-1"), ["openshift_kubelet_name_override"]);
    }

    #[test]
    fn localhost_must_be_asked_for() {
        for host in ["localhost", "LocalHost.localdomain", "127.0.0.1", "::1"] {
            let refused = named(json!({"variables": {"inventory_hostname": host}}));
            assert_eq!(refused.unwrap_err().cause, Cause::HostnameInvalid);
        }
        assert_eq!(named(json!({"name": "localhost"})).unwrap(), "localhost");
    }
}
