//! Putting a context into a kubeconfig, so that nothing which was there is lost.

use std::fs::Metadata;

use serde_json::{Map, Value, json};

use super::document::{CREDENTIALS, Document, Kind, TRUST};
use super::succession::Difference;
use super::{Export, Subject, file_id};
use crate::base::failure::{Cause, Failure};
use crate::base::object::Fields;
use crate::kubeconfig::parse_server;

/// The ending of the name under which a displaced context is kept.
const OLD: &str = "-old";

impl Export {
    /// Writes the context into `file`, which has `status`, and gives the name that it got.
    pub fn merge(
        &mut self,
        file: &mut Document,
        status: Option<&Metadata>,
    ) -> Result<String, Failure> {
        let is_source = |name: &str| {
            self.source.context.as_deref() == Some(name)
                && status.is_some_and(|status| self.source.files.contains(&file_id(status)))
                && file.get(Kind::Context, name).is_some()
        };
        let keeps_source = is_source(&self.name) && self.source.is_same_user;
        let name = if keeps_source { self.name.clone() } else { self.name_in(file) };
        if is_source(&name) && !keeps_source {
            return Err(Failure::new(
                Cause::InvalidArguments,
                format!(
                    "The context {name:?} in dest is the one that this task connects by, and would \
                     lose its credentials."
                ),
                "Give the new context another name, or name another file in dest or in kubeconfig.",
            ));
        }
        match self.differs_from(file, &self.name).filter(|_| !keeps_source) {
            Some(difference) if name == self.name => self.set_aside(file, difference),
            Some(difference) if file.get(Kind::Context, &name).is_none() => {
                self.warnings.push(format!(
                    "The context {usual:?} in dest {difference}, so the new one is called \
                     {name:?}. Set current: true to use it, or name: {usual:?} to give it that \
                     name and keep the other as \"{usual}{OLD}\".",
                    usual = self.name
                ));
            }
            _ => {}
        }
        self.write(file, &name, keeps_source);
        Ok(name)
    }

    /// Whether this context may have been written as `name` before.
    pub fn may_be_called(&self, name: &str) -> bool {
        let old = format!("{}{OLD}", self.name);
        name == self.name
            || (self.fallback.as_ref())
                .is_some_and(|it| is_numbered(name, it) || is_numbered(name, &old))
    }

    /// A default name is taken from another context only for a cluster that was built again.
    fn name_in(&self, file: &Document) -> String {
        let (Some(fallback), Some(difference)) =
            (&self.fallback, self.differs_from(file, &self.name))
        else {
            return self.name.clone();
        };
        let is_earlier =
            |name: &&str| self.may_be_called(name) && self.differs_from(file, name).is_none();
        let is_rebuilt = difference == Difference::Ca
            && file.subject(&self.name).is_some_and(|it| it.user == self.subject.user);
        match file.contexts().find(is_earlier) {
            Some(earlier) => earlier.to_owned(),
            None if is_rebuilt => self.name.clone(),
            None => vacant(file, fallback),
        }
    }

    /// Keeps what [`Self::name`] stands for under another name: one that has it already, or has
    /// an earlier state of it, or else a new one.
    fn set_aside(&mut self, file: &mut Document, difference: Difference) {
        let name = &self.name;
        let meaning = |context| [Kind::Cluster, Kind::User].map(|it| file.used_by(context, it));
        let twin = file.contexts().find(|other| other != name && meaning(other) == meaning(name));
        let (old, subject) = (format!("{name}{OLD}"), file.subject(name));
        let is_earlier = |other: &&str| {
            is_numbered(other, &old)
                && subject.is_some()
                && file.subject(other) == subject
                && file.used_by(other, Kind::Cluster) == file.used_by(name, Kind::Cluster)
        };
        let earlier = file.contexts().find(is_earlier).filter(|_| twin.is_none());
        let kept = twin.or(earlier).map_or_else(|| vacant(file, &old), String::from);
        if let Some(subject) = subject.filter(|_| earlier.is_some()) {
            renew(file, &kept, name, &subject);
        }
        let mut context = file.get(Kind::Context, name).cloned().unwrap_or_default();
        if file.get(Kind::Context, &kept).is_none() {
            file.set(Kind::Context, &kept, context.clone());
        }
        // Such settings as a proxy were for the old address.
        if difference == Difference::Address {
            if file.is_others(name, Kind::Cluster, context.text("/cluster")) {
                context["cluster"] = Value::Null;
                file.set(Kind::Context, name, context);
            } else {
                file.set(Kind::Cluster, context.text("/cluster"), json!({}));
            }
        }
        self.warnings.push(format!(
            "The context that was called {name:?} in dest {difference}. It is kept as {kept:?}."
        ));
    }

    fn write(&self, file: &mut Document, name: &str, is_source: bool) {
        let (before, stored) = (file.clone(), file.get(Kind::Context, name).cloned());
        let server = file.used_by(name, Kind::Cluster).map(|it| parse_server(it.text("/server")));
        let keeps_cluster = is_source && server == Some(parse_server(&self.endpoint));
        let namespace = self.default_namespace.as_ref().filter(|_| stored.is_none());
        let mut context = stored.filter(Value::is_object).unwrap_or_else(|| json!({}));
        if let Some(namespace) = self.namespace.as_ref().or(namespace) {
            context["namespace"] = namespace.as_str().into();
        }
        if !keeps_cluster {
            context["cluster"] = put(file, name, Kind::Cluster, &self.cluster, &TRUST).into();
        }
        if let Some(user) = self.user.as_object().filter(|_| !is_source) {
            context["user"] = put(file, name, Kind::User, user, &CREDENTIALS).into();
        }
        file.set(Kind::Context, name, context);
        let is_new = |kind| file.used_by(name, kind) != before.used_by(name, kind);
        let is_ours = !is_source || before.subject(name).is_some();
        if is_ours && (is_new(Kind::Cluster) || is_new(Kind::User)) {
            file.mark(name, &self.subject);
        }
        for (key, value) in [("apiVersion", "v1"), ("kind", "Config")] {
            if file.content[key].is_null() {
                file.content[key] = value.into();
            }
        }
    }
}

/// `name`, `name-2`, `name-3` and so on.
fn numbered(name: &str) -> impl Iterator<Item = String> {
    [name.to_owned()].into_iter().chain((2u32..).map(move |number| format!("{name}-{number}")))
}

/// Whether `name` is among the [`numbered`] forms of `stem`.
fn is_numbered(name: &str, stem: &str) -> bool {
    let number = name.strip_prefix(stem).map(|rest| rest.strip_prefix('-').unwrap_or(rest));
    number.is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Gives the context `earlier` the credentials of `later`. Muster wrote both for `subject`.
fn renew(file: &mut Document, earlier: &str, later: &str, subject: &Subject) {
    let user = file.used_by(later, Kind::User).and_then(Value::as_object).cloned();
    let mut context = file.get(Kind::Context, earlier).cloned().unwrap_or_default();
    context["user"] =
        put(file, earlier, Kind::User, &user.unwrap_or_default(), &CREDENTIALS).into();
    file.set(Kind::Context, earlier, context);
    file.mark(earlier, subject);
}

fn vacant(file: &Document, name: &str) -> String {
    numbered(name).find(|name| file.get(Kind::Context, name).is_none()).unwrap_or_default()
}

/// Gives `context` an entry that has `wanted` and no other of the `managed` fields, and names it.
fn put(
    document: &mut Document,
    context: &str,
    kind: Kind,
    wanted: &Map<String, Value>,
    managed: &[&str],
) -> String {
    let stored = document.used_by(context, kind);
    let mut content = stored.and_then(Value::as_object).cloned().unwrap_or_default();
    content.retain(|key, _| !managed.contains(&key.as_str()));
    for (key, value) in wanted {
        content.entry(key).or_insert_with(|| value.clone());
    }
    let content = Value::from(content);

    let is_others = |name: &str| document.is_others(context, kind, name);
    let own = document.get(Kind::Context, context).and_then(|own| own[kind.key()].as_str());
    let own = own.filter(|own| !own.is_empty() && (stored == Some(&content) || !is_others(own)));
    let name = own.map(String::from).unwrap_or_else(|| {
        numbered(context)
            .find(|name| document.get(kind, name).is_none() && !is_others(name))
            .unwrap_or_default()
    });
    document.set(kind, &name, content);
    name
}
