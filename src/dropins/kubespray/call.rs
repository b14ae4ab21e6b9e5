//! A task's options, and the kubectl command that they stand for.

use serde::Deserialize;
use serde_json::Value;

use super::files::substitute;
use crate::base::failure::{Cause, Failure};
use crate::base::object::Id;
use crate::dropins::timeout::Repetition;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Present,
    Latest,
    Reloaded,
    Absent,
    Stopped,
    Exists,
}

/// What kubectl would be told to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Apply,
    Delete,
    Get,
}

/// The options that make a difference. `wait` and `log_level` make none.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Call {
    pub state: State,
    pub filename: Vec<String>,
    pub recursive: bool,
    pub resource: String,
    pub name: String,
    pub label: String,
    pub all: bool,
    pub force: bool,
    pub namespace: Option<String>,
    #[serde(skip)]
    pub has_empty_namespace: bool,
    pub kubectl: String,
    pub kubeconfig: String,
    pub server: String,
    pub timeout: Option<f64>,
    pub repetition: Repetition,
}

/// What a call without files is about.
#[derive(Debug, PartialEq, Eq)]
pub struct Selection<'a> {
    pub kinds: Vec<&'a str>,
    pub name: Option<&'a str>,
}

impl Call {
    /// Brings the options into one form, and refuses a call that is about nothing.
    pub fn tidy(mut self) -> Result<Self, Failure> {
        let has_files = !self.filename.is_empty();
        let listed = self.filename.iter().flat_map(|list| list.split(',')).map(str::trim);
        self.filename = listed.map(substitute).filter(|file| !file.is_empty()).collect();
        self = self.substituted();
        self.has_empty_namespace = self.namespace.take_if(|given| given.is_empty()).is_some();
        // A variable that came out empty must not turn a file's objects into a whole selection.
        let msg = match self.verb() {
            _ if !self.filename.is_empty() => return Ok(self),
            _ if has_files => "filename is empty.",
            Verb::Apply => "filename is needed to create or update objects.",
            _ if self.resource.is_empty() => "resource is needed when there is no filename.",
            _ => return Ok(self),
        };
        Err(Failure::arguments(msg))
    }

    /// With the variables in the paths of kubectl and its kubeconfig replaced, as a shell would.
    pub fn substituted(self) -> Self {
        Self {
            kubectl: substitute(&self.kubectl),
            kubeconfig: substitute(&self.kubeconfig),
            ..self
        }
    }

    pub fn verb(&self) -> Verb {
        match self.state {
            State::Present | State::Latest | State::Reloaded => Verb::Apply,
            State::Absent | State::Stopped => Verb::Delete,
            State::Exists => Verb::Get,
        }
    }

    /// The kinds and the name in `resource` and `name`, if kubectl would take them.
    pub fn selection(&self) -> Result<Selection<'_>, Failure> {
        let (kinds, name) = self.resource.split_once('/').unwrap_or((&self.resource, &self.name));
        let (named, labelled) = (!name.is_empty(), !self.label.is_empty());
        let is_pair = self.resource.contains('/');
        let fault = match self.verb() {
            _ if is_pair && (!named || !self.name.is_empty() || kinds.contains(',')) => {
                "resource must be a kind, or KIND/NAME without the option name."
            }
            _ if named && labelled => "name and label do not go together.",
            Verb::Delete if self.all && (named || labelled) => {
                "all does not go with name or label in a deletion."
            }
            Verb::Delete if !(self.all || named || labelled) => {
                "A deletion needs name, label or all: true."
            }
            _ => {
                let kinds = kinds.split(',').map(str::trim).filter(|kind| !kind.is_empty());
                return Ok(Selection { kinds: kinds.collect(), name: named.then_some(name) });
            }
        };
        Err(Failure::arguments(fault))
    }

    /// Whether a manifest names another namespace than the call does.
    pub fn is_elsewhere(&self, object: &Value) -> bool {
        matches!((&self.namespace, Id::of(object).namespace), (Some(given), Some(own)) if *given != own)
    }

    /// Whether `refusal` only means that there is no such object.
    ///
    /// The original asks `kubectl get` first, unless forced, and takes any error for a no. Roles
    /// rely on that for kinds and files that only old clusters have. A server that is down or
    /// forbids the question is different: it has not said no.
    pub fn means_absent(&self, refusal: &Failure) -> bool {
        let would_pass_get = self.verb() == Verb::Delete
            && self.filename.is_empty()
            && self.name.is_empty()
            && !self.resource.contains('/');
        let is_about_the_question = match refusal.cause {
            Cause::InvalidManifest | Cause::ApiMissing => true,
            Cause::InvalidArguments => !would_pass_get,
            _ => false,
        };
        is_about_the_question
            && match self.verb() {
                Verb::Apply => false,
                Verb::Delete => !self.force,
                Verb::Get => true,
            }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn call(options: Value) -> Result<Call, Failure> {
        serde_json::from_value::<Call>(options).unwrap().tidy()
    }

    #[test]
    fn files_are_split_at_commas_inside_a_list_too() {
        let call = call(json!({"filename": ["a.yml, b.yml", " c.yml ", ""]})).unwrap();
        assert_eq!(call.filename, ["a.yml", "b.yml", "c.yml"]);
    }

    #[test]
    fn an_empty_variable_never_widens_a_deletion() {
        for filename in [json!([""]), json!([" "]), json!(["", ""]), json!([","])] {
            let all =
                json!({"state": "absent", "filename": filename, "resource": "cm", "all": true});
            assert!(call(all).is_err(), "{filename}");
        }
        for resource in ["cm", "cm/"] {
            let unnamed = json!({"state": "absent", "resource": resource, "name": "", "label": ""});
            assert!(call(unnamed).unwrap().selection().is_err());
        }
    }

    #[test]
    fn a_name_can_follow_its_kind() {
        let call = call(json!({"state": "exists", "resource": "deploy.apps/web"})).unwrap();
        assert_eq!(
            call.selection(),
            Ok(Selection { kinds: vec!["deploy.apps"], name: Some("web") })
        );
    }
}
