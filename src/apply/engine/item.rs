//! One object of a job, and where on the server it lives.

use std::cell::Cell;
use std::rc::Rc;

use http::Method;
use serde_json::Value;

use crate::apply::choice::same;
use crate::apply::desired::{Desired, about, asks_for_status, keep_injected_bundles};
use crate::apply::order::Tier;
use crate::apply::prune::set_of;
use crate::apply::warnings::Warning;
use crate::apply::{Edit, Eviction, Manager, Patch, Verb, last_applied};
use crate::base::failure::Failure;
use crate::base::object::{Id, Key, remove};
use crate::base::packed::Packed;
use crate::client::Request;
use crate::cluster::discovery::Resource;
use crate::rbac::Right;

#[derive(Clone)]
pub struct Item<'a> {
    pub key: Key,
    pub verb: Verb,
    pub manager: Manager,
    pub desired: &'a Desired,
    pub patch: Option<&'a Patch>,
    pub id: Id,
    /// That of the object that was selected, if it was.
    pub uid: Option<&'a str>,
    /// The object, if the task has read it and no plan has been made from that yet.
    pub listed: &'a Cell<Option<Packed>>,
    pub tier: Tier,
    pub resource: Rc<Resource>,
    /// Whether the server has its kind yet.
    pub served: bool,
}

impl Item<'_> {
    pub fn edit(&self) -> Option<Edit> {
        match self.verb {
            Verb::Edit(edit) => Some(edit),
            Verb::Record(recording) => Some(recording.edit()),
            _ => None,
        }
    }

    /// The object to send, given what is there now.
    pub fn body(&self, live: Option<&Value>) -> Value {
        let mut body = self.desired.value.clone();
        match &self.id.namespace {
            Some(namespace) => body["metadata"]["namespace"] = namespace.as_str().into(),
            None => drop(remove(&mut body, "/metadata/namespace")),
        }
        if !self.sends_status(live) {
            remove(&mut body, "/status");
        }
        if self.edit().is_none() {
            last_applied::record(&mut body, &self.manager.record_key(), live);
        }
        if let Some(live) = live {
            keep_injected_bundles(&mut body, live);
        }
        body
    }

    /// What its edit makes of `live`, if it has one.
    pub fn edited(&self, live: &Value) -> Option<Value> {
        self.edit().map(|edit| (edit.revise)(live, &self.body(Some(live))))
    }

    /// Whether `status` is an ordinary field of this kind, and the manifest has one.
    fn sets_status(&self) -> bool {
        !self.resource.has_status && self.desired.value.get("status").is_some()
    }

    /// A Node registers with its `status`.
    fn sends_status(&self, live: Option<&Value>) -> bool {
        self.sets_status() || (live.is_none() && self.id.group_kind() == ("", "Node"))
    }

    /// A warning, if the manifest has a `status` that means something and is not written.
    pub fn dropped_status(&self, live: Option<&Value>) -> Option<Warning> {
        let advice = match self.id.group_kind() {
            ("certificates.k8s.io", _) => {
                "Approve a request with kube_csr or kubectl certificate approve."
            }
            _ => "Take it out of the manifest.",
        };
        let warning = || {
            self.warning(&format!(
                "its status is not written, because only its controller sets that. {advice}"
            ))
        };
        (!self.sends_status(live) && asks_for_status(&self.desired.value, live)).then(warning)
    }

    /// `text` as a warning about this object.
    pub fn warning(&self, text: &str) -> Warning {
        Warning::about(&self.id, text)
    }

    /// Whether two versions of it differ in nothing that a manifest can say.
    pub fn same(&self, one: &Value, other: &Value) -> bool {
        match self.patch {
            Some(patch) => patch.same(one, other, self.resource.has_status),
            None => same(one, other, &self.manager, self.sets_status()),
        }
    }

    /// Whether `live` only has the name of the object that was selected.
    pub fn is_namesake(&self, live: &Value) -> bool {
        self.uid.is_some_and(|uid| live["metadata"]["uid"] != uid)
    }

    /// Whether it is to go because it is in a set, and not because a manifest names it.
    pub fn is_pruned(&self) -> bool {
        self.uid.is_some() && set_of(&self.desired.value).is_some()
    }

    /// Whether it is to go with a set, but `live` is another's or has left since it was found.
    pub fn has_left_its_set(&self, live: &Value) -> bool {
        let (own, now) = (set_of(&self.desired.value), set_of(live));
        own.is_some() && now != own && (now.is_some() || self.is_pruned())
    }

    pub fn subresource(&self) -> Option<&str> {
        match self.verb {
            Verb::Evict(Eviction { by_deletion: false, .. }) => Some("eviction"),
            Verb::Approve => Some("approval"),
            _ => self.patch?.subresource.as_deref(),
        }
    }

    pub fn request(&self, method: Method) -> Request {
        let is_creation = method == Method::POST && self.subresource().is_none();
        let name = (!is_creation).then_some(self.id.name.as_str());
        let request = self.resource.request(method, self.id.namespace.as_deref(), name);
        self.subresource().into_iter().fold(request, Request::below)
    }

    /// A GET of the object itself, even if the operation is on a subresource.
    pub fn whole(&self) -> Request {
        self.resource.request(Method::GET, self.id.namespace.as_deref(), Some(&self.id.name))
    }

    /// The right to do `verb` to it.
    pub fn right(&self, verb: &str) -> Right {
        let parts = [self.resource.plural.as_str()].into_iter().chain(self.subresource());
        Right {
            namespace: self.id.namespace.clone(),
            group: self.resource.group().to_owned(),
            resource: Vec::from_iter(parts).join("/"),
            name: Some(self.id.name.clone()),
            verb: verb.to_owned(),
        }
    }

    /// Makes `failure` open with this object and its place.
    pub fn blame(&self, failure: Failure) -> Failure {
        about(&self.desired.origin, &self.id, failure)
    }
}
