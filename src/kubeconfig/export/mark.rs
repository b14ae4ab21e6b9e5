//! The extension by which a context that Muster wrote is told from one that the user made or edited.

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::document::{CREDENTIALS, Document, Kind, TRUST};
use crate::base::object::Fields;

/// The extension's name. Users' files store it.
const NAME: &str = "muster.cluster";

/// What a context was written for, which neither an address nor an opaque token can tell.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    /// The uid of `kube-system`, if the task may read it.
    #[serde(rename = "cluster-uid", skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// The name by which the cluster knows the user.
    pub user: String,
}

impl Document {
    /// What Muster wrote `context` for, unless its server or credentials have been changed since.
    pub(super) fn subject(&self, context: &str) -> Option<Subject> {
        let mut extensions = self.get(Kind::Context, context)?.list("/extensions").iter();
        let mark = &extensions.find(|entry| entry["name"] == NAME)?["extension"];
        Subject::deserialize(mark).ok().filter(|_| mark["digest"] == self.digest(context))
    }

    /// Records that `context`, as it is now, was written for `subject`.
    pub(super) fn mark(&mut self, context: &str, subject: &Subject) {
        let mut mark = json!(subject);
        mark["digest"] = self.digest(context).into();
        let mut content = self.get(Kind::Context, context).cloned().unwrap_or_default();
        let others = content.list("/extensions").iter().filter(|entry| entry["name"] != NAME);
        content["extensions"] =
            others.cloned().chain([json!({"name": NAME, "extension": mark})]).collect();
        self.set(Kind::Context, context, content);
    }

    fn digest(&self, context: &str) -> String {
        let fields = |kind, names: &[&str]| {
            let entry = self.used_by(context, kind).unwrap_or(&Value::Null);
            Value::from_iter(names.iter().map(|name| entry[name].clone()))
        };
        let written = json!([fields(Kind::Cluster, &TRUST), fields(Kind::User, &CREDENTIALS)]);
        BASE64_STANDARD.encode(digest(&SHA256, written.to_string().as_bytes()))
    }
}
