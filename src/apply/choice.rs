//! What to write to an object that exists, from the manifest, the object and what the server can do.
//!
//! The three-way merge says what the object should become. Server-side apply is used when its dry
//! run comes to the same, because it records who owns each field. It often does not: it knows only
//! of its own earlier applies, and replaces some maps and lists whole.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::compare::{agrees, content, covers, keeps_order};
use super::field_set::FieldSet;
use super::manager::{KUBECTL_RECORD, Manager};
use super::merge::{self, Leftovers, Place, Versions};
use super::order::is_built_in;
use super::ownership::{Ownership, Previous, is_bare};
use super::refusal::Refusal;
use super::spelling::respelt;
use super::{last_applied, removal};
use crate::base::object::{Id, remove};

/// For how many blocks a dry run asks whether it is enough to remove that one.
const MOST_BLOCKS: usize = 8;

/// A way to write an object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Write {
    /// Server-side apply.
    Apply,
    /// A plain create.
    Post,
    /// A JSON merge patch.
    Merge(Value),
    /// A patch of the user's.
    Patch(super::patch::Type, Value),
}

impl Write {
    /// The patch that turns `live` into `merged`.
    pub fn merge(live: &Value, merged: &Value) -> Self {
        Self::Merge(merge::patch(live, merged))
    }
}

/// What the server can do with one kind.
#[derive(Clone, Copy)]
pub struct Server {
    /// Whether it has server-side apply.
    pub applies: bool,
    /// Whether every write can refuse unknown fields, and not only an apply.
    pub is_strict: bool,
    /// Whether `status` is written apart from the rest.
    pub has_status: bool,
}

/// One manifest against one live object.
pub struct Choice<'a> {
    ownership: Ownership<'a>,
    /// The manifest, with its record if that fits.
    wanted: &'a Value,
    server: Server,
    previous: Previous,
    /// Whether the data of a Secret from 0.1.0 is kept from a manifest that would strip it.
    spares_data: bool,
}

impl<'a> Choice<'a> {
    pub fn new(wanted: &'a Value, live: &'a Value, manager: &'a Manager, server: Server) -> Self {
        let ownership = Ownership { live, manager };
        let mut previous = ownership.previous();
        if server.has_status {
            remove(&mut previous.manifest, "/status");
        }
        let spares_data = wanted.get("data").is_none() && ownership.may_be_of_old_line();
        if let Some(fields) = previous.manifest.as_object_mut().filter(|_| spares_data) {
            fields.retain(|field, _| field == "metadata");
        }
        Self { ownership, wanted, server, previous, spares_data }
    }

    /// What the object should become, before the server's defaults.
    pub fn merged(&self) -> Value {
        self.merge(&self.previous.manifest, Leftovers::Stay)
    }

    fn merge(&self, previous: &Value, leftovers: Leftovers) -> Value {
        let Ownership { live, manager } = self.ownership;
        let claims = self.ownership.claims(&self.previous);
        let [foreign, not_applied, all] =
            [self.ownership.foreign(), self.ownership.not_applied(), self.ownership.all()];
        let versions = Versions {
            live,
            wanted: self.wanted,
            previous,
            claims: claims.iter().collect(),
            foreign: FieldSet(&foreign),
            not_applied: FieldSet(&not_applied),
            all: FieldSet(&all),
            leftovers,
        };
        let mut merged = versions.merge(self.is_built_in());
        // A record that no longer fits must not leave an older one standing.
        let key = manager.record_key();
        if last_applied::text(self.wanted, &key).is_none() {
            last_applied::erase(&mut merged, &key);
        }
        if self.previous.takes_over {
            last_applied::erase(&mut merged, KUBECTL_RECORD);
        }
        merged
    }

    /// The writes to try in a dry run, in order. There is none if nothing would change.
    pub fn writes(&self) -> Vec<Write> {
        let Ownership { live, manager } = self.ownership;
        let merged = self.merged();
        let with_status = !self.server.has_status && self.wanted.get("status").is_some();
        let is_valid = is_recorded(self.wanted, live, manager);
        if same(live, &respelt(&merged, live, is_valid), manager, with_status) {
            return Vec::new();
        }
        let mut writes = Vec::from_iter(self.server.applies.then_some(Write::Apply));
        writes.push(Write::merge(live, &merged));
        // What others have left of a block may not be valid alone. kubectl removes all such blocks.
        let as_kubectl = self.merge(&self.previous.manifest, Leftovers::Go);
        let mut others = merge::single_steps(&merged, &as_kubectl, 0);
        others.truncate(MOST_BLOCKS);
        others.push(as_kubectl);
        if self.is_new_to_kubectl() {
            others.push(self.merge(&json!({}), Leftovers::Stay));
        }
        others.retain(|other| *other != merged);
        others.dedup();
        writes.extend(others.iter().map(|other| Write::merge(live, other)));
        writes
    }

    /// Without its record, kubectl removes nothing, not even what a server-side apply named.
    fn is_new_to_kubectl(&self) -> bool {
        let Ownership { live, manager } = self.ownership;
        *manager == Manager::Default && last_applied::text(live, KUBECTL_RECORD).is_none()
    }

    /// For an object that has all of the manifest and was never applied, the write of its record.
    ///
    /// Without that, a field that later leaves the manifest would stay for good.
    pub fn adoption(&self) -> Option<Write> {
        let Ownership { live, manager } = self.ownership;
        let key = manager.record_key();
        let record = last_applied::text(self.wanted, &key)?;
        let metadata = &content(self.wanted, false)["metadata"];
        let names_a_field = !is_bare(self.wanted)
            || ["labels", "annotations"].iter().any(|map| metadata.get(map).is_some());
        let was_applied =
            last_applied::text(live, &key).is_some() || self.previous.manifest != json!({});
        (*manager == Manager::Default && names_a_field && !was_applied)
            .then(|| Write::Merge(json!({"metadata": {"annotations": {key: record}}})))
    }

    /// Whether the `answer` to a dry run of `write` stands, so that no later write is tried.
    pub fn settles(&self, write: &Write, answer: Result<&Value, &Refusal>) -> bool {
        match (write, answer) {
            (Write::Apply, Ok(after)) => self.is_as_merged(after),
            (_, Ok(_)) => true,
            // Any other write to this server would drop the field without a word.
            (Write::Apply, Err(refusal)) if refusal.finds_unknown_field() => !self.server.is_strict,
            // A write that removes less would hide that the object needs replacing.
            (Write::Merge(_), Err(refusal)) if refusal.is_immutable() => !self.is_new_to_kubectl(),
            (_, Err(refusal)) => refusal.is_regardless_of_content(),
        }
    }

    fn is_as_merged(&self, after: &Value) -> bool {
        let (merged, all) = (self.merged(), self.ownership.all());
        let [live, expected, given] =
            [self.ownership.live, &merged, after].map(|object| content(object, false));
        let has_same_record =
            |key| last_applied::text(after, key) == last_applied::text(&merged, key);
        agrees([&live, &expected, &given], Place::root(self.is_built_in()), FieldSet(&all))
            && last_applied::keys(self.ownership.live).all(has_same_record)
            // An apply has its own idea of order, which matters to env and init containers.
            && keeps_order(after, &merged)
    }

    /// What the user should know about an update that gives `after`.
    pub fn warnings(&self, after: &Value) -> Vec<String> {
        let Ownership { live, manager } = self.ownership;
        // A line is always the whole object.
        if *manager == Manager::Create {
            return Vec::new();
        }
        let mut warnings = removal::warnings(live, after, &self.previous.manifest);
        if self.spares_data && is_bare(self.wanted) && live.get("data").is_some() {
            warnings.push(
                "its data stays although the manifest has none, because Muster 0.1.0 did not \
                 record whether kube_create or kube_apply wrote it."
                    .to_owned(),
            );
        }
        warnings
    }

    fn is_built_in(&self) -> bool {
        is_built_in(Id::of(self.ownership.live).group_kind().0)
    }
}

/// Whether `live` is as `manager`'s last apply left it, and that was of `wanted`.
///
/// This is the usual case, and much quicker to see than what a [`Choice`] comes to.
pub fn is_as_applied(wanted: &Value, live: &Value, manager: &Manager) -> bool {
    is_recorded(wanted, live, manager)
        && Ownership { live, manager }.is_undisturbed()
        && (covers(live, wanted) || covers(live, &respelt(wanted, live, true)))
}

/// Whether `wanted` is the last manifest, so that the server has taken it and no field has left it.
fn is_recorded(wanted: &Value, live: &Value, manager: &Manager) -> bool {
    let key = manager.record_key();
    last_applied::text(wanted, &key).is_some_and(|own| last_applied::text(live, &key) == Some(own))
}

/// Whether two versions of an object differ in nothing that `manager` has to write.
///
/// Its record counts only where named managers share the object: without it, one of them would
/// remove a field that another still names.
pub fn same(one: &Value, other: &Value, manager: &Manager, with_status: bool) -> bool {
    let create = Manager::Create.record_key();
    let is_named = |key: &str| key != KUBECTL_RECORD && key != create;
    let is_shared = *manager != Manager::Create
        && [one, other].into_iter().flat_map(last_applied::keys).any(is_named);
    let key = manager.record_key();
    (!is_shared || last_applied::text(one, &key) == last_applied::text(other, &key))
        && content(one, with_status) == content(other, with_status)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TODAY: Server = Server { applies: true, is_strict: true, has_status: true };

    fn secret(fields: Value) -> Value {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}});
        crate::apply::overlay(&secret, &fields)
    }

    fn recorded(manager: &Manager, mut manifest: Value) -> Value {
        last_applied::record(&mut manifest, &manager.record_key(), None);
        manifest
    }

    /// `object`, with its keys `a` and `b` set by `manager`.
    fn written(mut object: Value, manager: &str, operation: &str) -> Value {
        let fields = json!({"f:data": {"f:a": {}, "f:b": {}}});
        object["metadata"]["managedFields"] =
            json!([{"manager": manager, "operation": operation, "fieldsV1": fields}]);
        object
    }

    fn both() -> Value {
        secret(json!({"data": {"a": "MQ==", "b": "Mg=="}}))
    }

    fn data_after(manager: &Manager, fields: Value, live: &Value) -> Value {
        let wanted = recorded(manager, secret(fields));
        Choice::new(&wanted, live, manager, TODAY).merged()["data"].take()
    }

    fn label() -> Value {
        json!({"metadata": {"labels": {"team": "shop"}}})
    }

    fn only_a() -> Value {
        json!({"data": {"a": "MQ=="}})
    }

    #[test]
    fn an_object_that_is_as_wanted_needs_no_request_whoever_made_it() {
        let wanted = recorded(&Manager::Default, both());
        for live in [written(wanted.clone(), "muster", "Apply"), written(both(), "helm", "Update")]
        {
            assert_eq!(Choice::new(&wanted, &live, &Manager::Default, TODAY).writes(), []);
        }
    }

    #[test]
    fn what_no_apply_named_stays() {
        let makers =
            [("kubectl-create", "Update"), ("muster", "Update"), ("muster-create", "Apply")];
        for (manager, operation) in makers {
            let live = written(both(), manager, operation);
            for fields in [label(), only_a()] {
                assert_eq!(data_after(&Manager::Default, fields, &live), both()["data"]);
            }
        }
    }

    #[test]
    fn a_server_without_apply_gets_a_merge_patch() {
        let live = recorded(&Manager::Default, both());
        let wanted = recorded(&Manager::Default, secret(only_a()));
        let old = Server { applies: false, ..TODAY };
        let writes = Choice::new(&wanted, &live, &Manager::Default, old).writes();
        let [Write::Merge(patch)] = writes.as_slice() else { panic!("{writes:?}") };
        assert_eq!(patch["data"], json!({"b": null}));
    }

    #[test]
    fn an_apply_stands_only_if_it_removes_what_the_merge_removes() {
        let live = written(recorded(&Manager::Default, both()), "muster", "Apply");
        let wanted = recorded(&Manager::Default, secret(only_a()));
        let choice = Choice::new(&wanted, &live, &Manager::Default, TODAY);
        assert_eq!(choice.writes()[0], Write::Apply);
        let stands = |data: Value| {
            let mut after = wanted.clone();
            after["data"] = data;
            choice.settles(&Write::Apply, Ok(&after))
        };
        assert!(stands(only_a()["data"].take()));
        assert!(!stands(both()["data"].take()));
        assert!(!stands(Value::Null));
    }

    #[test]
    fn a_secret_from_the_first_release_is_pruned_by_key_and_never_emptied() {
        let mut live = written(both(), "muster", "Apply");
        let record = secret(json!({"data": {"a": "", "b": ""}}));
        live["metadata"]["annotations"][KUBECTL_RECORD] = format!("{record}\n").into();
        assert_eq!(data_after(&Manager::Default, label(), &live), both()["data"]);
        for manager in [Manager::Default, Manager::Create] {
            assert_eq!(data_after(&manager, only_a(), &live), only_a()["data"]);
        }
    }

    #[test]
    fn a_manager_leaves_what_another_names_and_writes_to_say_what_it_names() {
        let (one, other) = (Manager::Named("one".into()), Manager::Named("other".into()));
        let live = recorded(&one, both());
        assert_eq!(data_after(&one, label(), &live), Value::Null);
        assert_eq!(data_after(&other, label(), &live), both()["data"]);

        let wanted = recorded(&other, secret(only_a()));
        let choice = Choice::new(&wanted, &live, &other, TODAY);
        assert!(!choice.writes().is_empty());
        assert_eq!(data_after(&one, label(), &choice.merged()), only_a()["data"]);
    }
}
