//! Putting a context into a kubeconfig, so that no other context comes to mean something else.

use std::fs::Metadata;

use serde_json::{Map, Value, json};

use super::document::{Document, Kind};
use super::{Export, certificate, file_id};
use crate::base::failure::{Cause, Failure};
use crate::base::object::Fields;
use crate::kubeconfig::parse_server;

/// The fields that say where a cluster is and how to know it. Any others are the file's own.
const TRUST: [&str; 5] = [
    "server",
    "certificate-authority",
    "certificate-authority-data",
    "insecure-skip-tls-verify",
    "tls-server-name",
];
/// Likewise for who a user is. One left over could outrank those that are written.
const CREDENTIALS: [&str; 14] = [
    "client-certificate",
    "client-certificate-data",
    "client-key",
    "client-key-data",
    "token",
    "tokenFile",
    "username",
    "password",
    "exec",
    "auth-provider",
    "as",
    "as-uid",
    "as-groups",
    "as-user-extra",
];

impl Export {
    /// The name that the context gets in `document`.
    pub fn name_in(&self, document: &Document) -> String {
        let free = self.names.iter().find(|name| !self.is_elsewhere(document, name));
        free.or(self.names.last()).cloned().unwrap_or_default()
    }

    /// Whether `context` leads to another cluster, and not to this one moved or built again.
    fn is_elsewhere(&self, document: &Document, context: &str) -> bool {
        let Some(stored) = document.used_by(context, Kind::Cluster) else { return false };
        let (theirs, ours) = (parse_server(stored.text("/server")), parse_server(&self.endpoint));
        let ca = "certificate-authority-data";
        let shares_ca = self.cluster.get(ca).is_some_and(|own| stored[ca] == *own);
        // A gateway has one CA for all its clusters, and tells them apart by their paths.
        let is_moved =
            shares_ca && theirs.as_ref().map(|it| it.path()) == ours.as_ref().map(|it| it.path());
        theirs != ours && !is_moved
    }

    /// What `context` stands for, if that is something else than this one, and is thus lost.
    pub fn displaces(&self, document: &Document, context: &str) -> Option<String> {
        let (cluster, ca) =
            (document.used_by(context, Kind::Cluster)?, "certificate-authority-data");
        let has_another_ca = cluster.get(ca).zip(self.cluster.get(ca)).is_some_and(|(a, b)| a != b);
        let earlier = document.used_by(context, Kind::User).and_then(certificate);
        let earlier = earlier.map(|it| it.subject);
        if self.is_elsewhere(document, context) {
            Some("led to another cluster".to_owned())
        } else if has_another_ca {
            Some("had another CA, as an earlier cluster at this address would".to_owned())
        } else if parse_server(cluster.text("/server")) != parse_server(&self.endpoint) {
            Some("led to another address with the same CA".to_owned())
        } else {
            let subject = certificate(&self.user).map(|it| it.subject);
            earlier.filter(|it| Some(it) != subject.as_ref()).map(|it| format!("was for {it}"))
        }
    }

    /// Writes the context `name` into `document`, which is the content of the file with `status`.
    pub fn merge(
        &self,
        document: &mut Document,
        name: &str,
        status: Option<&Metadata>,
    ) -> Result<(), Failure> {
        let stored = document.get(Kind::Context, name).cloned();
        let is_source = stored.is_some() && self.is_source(name, status);
        if is_source && !self.source.is_same_user {
            return Err(Failure::new(
                Cause::InvalidArguments,
                format!(
                    "The context {name:?} in dest is the one that this task connects by, and would \
                     lose its credentials."
                ),
                "Give the new context another name, or name another file in dest or in kubeconfig.",
            ));
        }
        let server =
            document.used_by(name, Kind::Cluster).map(|it| parse_server(it.text("/server")));
        let keeps_cluster = is_source && server == Some(parse_server(&self.endpoint));
        let namespace = self.default_namespace.as_ref().filter(|_| stored.is_none());
        let mut context = stored.filter(Value::is_object).unwrap_or_else(|| json!({}));
        if let Some(namespace) = self.namespace.as_ref().or(namespace) {
            context["namespace"] = namespace.as_str().into();
        }
        if !keeps_cluster {
            context["cluster"] = put(document, name, Kind::Cluster, &self.cluster, &TRUST).into();
        }
        if let Some(user) = self.user.as_object().filter(|_| !is_source) {
            context["user"] = put(document, name, Kind::User, user, &CREDENTIALS).into();
        }
        document.set(Kind::Context, name, context);
        for (key, value) in [("apiVersion", "v1"), ("kind", "Config")] {
            if document.0[key].is_null() {
                document.0[key] = value.into();
            }
        }
        Ok(())
    }

    /// Whether the context `name` of the file with `status` is the one that the task connects by.
    pub fn is_source(&self, name: &str, status: Option<&Metadata>) -> bool {
        self.source.context.as_deref() == Some(name)
            && status.is_some_and(|status| self.source.files.contains(&file_id(status)))
    }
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

    let is_others = |name: &str| {
        let mut contexts = document.list(Kind::Context).iter();
        contexts.any(|other| other["name"] != context && other["context"][kind.key()] == name)
    };
    let own = document.get(Kind::Context, context).and_then(|own| own[kind.key()].as_str());
    let own = own.filter(|own| !own.is_empty() && (stored == Some(&content) || !is_others(own)));
    let name = own.map(String::from).unwrap_or_else(|| {
        let numbered = (2u32..).map(|number| format!("{context}-{number}"));
        let mut names = [context.to_owned()].into_iter().chain(numbered);
        names
            .find(|name| document.get(kind, name).is_none() && !is_others(name))
            .unwrap_or_default()
    });
    document.set(kind, &name, content);
    name
}
