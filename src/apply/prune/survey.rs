//! Finds the members of a set that a task no longer names. Nothing here writes.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use futures_util::{StreamExt, stream};
use http::Method;
use serde_json::Value;

use super::member::{is_derived, is_only_partly_applied, taken_over_by, was_enrolled};
use super::neighbours;
use super::set::{PART_OF, Scope, Set, is_parent};
use crate::apply::engine::{is_about_the_server, storage_owners};
use crate::apply::order::is_built_in;
use crate::apply::protected::Protected;
use crate::apply::{Manager, Operation};
use crate::base::failure::{Cause, Evidence, Failure};
use crate::base::object::{Fields, Id, Key, is_terminating, remove};
use crate::base::packed::Packed;
use crate::client::{CONCURRENCY, Client, Request};
use crate::cluster::batch::Head;
use crate::cluster::discovery::{self, Catalog, Query, Resource};

/// By the uid of an owner, an object that would be deleted with it.
type Owners = HashMap<String, Id>;

/// What is to become of the members that the task does not name.
#[derive(Default)]
pub struct Findings {
    /// Those that are to be deleted, as they are now.
    pub going: Vec<Value>,
    /// Where members stay, or may.
    pub left: Scope,
    pub warnings: Vec<String>,
}

pub struct Survey<'a> {
    pub client: &'a Client,
    pub set: &'a Set,
    pub manager: &'a Manager,
    pub allowed: &'a [Protected],
    /// The task's own. Each is given its object if that is listed, so that it is not read again.
    pub operations: &'a [Operation],
    /// The objects that they name. Each has a namespace, which its kind may not use.
    pub named: &'a [Id],
    /// Whether the named objects are to go too.
    pub is_removal: bool,
}

impl Survey<'_> {
    /// The set's parent, if it exists.
    pub async fn parent(&self) -> Result<Option<Value>, Failure> {
        let Id { kind, name, .. } = &self.set.parent;
        let plural = self.set.plural();
        let path = ["api", "v1", "namespaces", self.set.namespace(), &plural, name];
        self.client.find(&Request::new(Method::GET, path)).await.map_err(|mut failure| {
            if failure.cause == Cause::Forbidden && kind == "Secret" {
                failure.fix += &format!(" With prune: configmap/{name} the set needs no Secret.");
            }
            failure
        })
    }

    /// Looks through `scope`.
    pub async fn run(&self, scope: &Scope) -> Result<Findings, Failure> {
        let mut findings = Findings::default();
        let (strays, needed) = self.strays(scope, &mut findings).await?;
        // Each look for claims covers a namespace, or for `None` the cluster.
        let mut owners = HashMap::new();
        for mut live in strays.into_iter().map(|it| it.unpack()) {
            let id = Id::of(&live);
            if !was_enrolled(&live, self.manager) {
                let why = "it has the set's label, but not from Muster. Delete it or the label";
                findings.warnings.extend((!is_derived(&live)).then(|| not_pruned(&id, why)));
                continue;
            }
            match self.objection(&live, &needed, &mut owners).await? {
                Some(_) if is_terminating(&live) => {}
                Some(why) => {
                    findings.left.cover(&id, self.set);
                    findings.warnings.push(not_pruned(&id, &why));
                }
                None => {
                    // Most of an object's size, and there may be thousands.
                    remove(&mut live, "/metadata/managedFields");
                    findings.going.push(live);
                }
            }
        }
        Ok(findings)
    }

    /// The objects with the set's label that the task does not name, each once, and the owners of
    /// those that it does.
    async fn strays(
        &self,
        scope: &Scope,
        findings: &mut Findings,
    ) -> Result<(Vec<Packed>, Owners), Failure> {
        let (catalog, mut queries) = (Catalog::new(self.client, None), Vec::new());
        let mut unreadable = |kind: &String, failure: Failure| {
            if is_about_the_server(&failure) || failure.cause == Cause::Forbidden {
                return Err(failure);
            }
            // The task may be about to repair that API.
            findings.warnings.push(format!("No {kind} is pruned this time. {}", failure.msg));
            findings.left.kinds.insert(kind.clone());
            findings.left.namespaces.clone_from(&scope.namespaces);
            Ok(())
        };
        for kind in &scope.kinds {
            match resource(&catalog, kind).await {
                Ok(Some(found)) => {
                    queries.extend(self.queries(&found, scope).into_iter().map(|it| (kind, it)));
                }
                Ok(None) => {
                    self.check_gone(&catalog, kind).await.or_else(|it| unreadable(kind, it))?
                }
                Err(failure) => unreadable(kind, failure)?,
            }
        }
        let mut by_name = HashMap::<&str, Vec<&Id>>::new();
        self.named.iter().for_each(|id| by_name.entry(&id.name).or_default().push(id));
        let namesakes = |id: &Id| {
            let mut all = by_name.get(id.name.as_str()).cloned().unwrap_or_default();
            all.retain(|it| it.kind == id.kind);
            all.retain(|it| id.namespace.is_none() || it.namespace == id.namespace);
            all
        };
        let operations: HashMap<Key, _> =
            self.named.iter().map(Id::key).zip(self.operations).collect();
        let needed = RefCell::new(Owners::new());
        let unnamed = |resource: &Resource, listed: Packed| {
            let Head { id, owners } = Head::of(&listed, resource)?;
            let Some(named) =
                namesakes(&id).into_iter().find(|it| it.group_kind().0 == resource.group())
            else {
                return Some(Packed::new(&resource.complete(listed.unpack())));
            };
            needed.borrow_mut().extend(owners.into_iter().map(|uid| (uid, id.clone())));
            if named.api_version == id.api_version {
                operations[&named.key()].listed.set(Some(listed));
            }
            None
        };
        let mut lists = stream::iter(&queries)
            .map(async |(kind, query)| {
                (kind, query.list_as(self.client, |it| unnamed(&query.resource, it)).await)
            })
            .buffered(CONCURRENCY);
        let mut found = Vec::new();
        while let Some((kind, listed)) = lists.next().await {
            match listed {
                Ok((objects, _)) => found.extend(objects),
                Err(failure) => unreadable(kind, failure)?,
            }
        }
        let (mut strays, mut seen) = (Vec::new(), HashSet::new());
        for packed in found {
            let live = packed.unpack();
            let is_new = seen.insert(live["metadata"]["uid"].clone());
            if is_new && !self.is_one_of(&namesakes(&Id::of(&live)), &live).await? {
                strays.push(packed);
            }
        }
        Ok((strays, needed.take()))
    }

    /// Fails if a kind that the server does not offer still has its CRD, and so its objects.
    async fn check_gone(&self, catalog: &Catalog<'_>, recorded: &str) -> Result<(), Failure> {
        let definitions = catalog.kind("CustomResourceDefinition.apiextensions.k8s.io").await?;
        let defines = |it: Value| {
            let kind = format!("{}.{}", it.text("/spec/names/kind"), it.text("/spec/group"));
            (kind == recorded && !is_terminating(&it)).then(|| Id::of(&it))
        };
        let found = match Query::new(definitions, None).list(self.client, defines).await {
            Err(failure) if failure.cause == Cause::Forbidden => None,
            listed => listed?.0.pop(),
        };
        let Some(definition) = found else { return Ok(()) };
        Err(Failure {
            msg: format!("{definition} serves no version."),
            ..discovery::missing(recorded)
        })
    }

    fn queries(&self, resource: &Resource, scope: &Scope) -> Vec<Query> {
        let others = scope.namespaces.iter().map(String::as_str).filter(|_| resource.namespaced);
        let query = |namespace| Query {
            labels: vec![format!("{PART_OF}={}", self.set.id)],
            ..Query::new(resource.clone(), Some(namespace))
        };
        [self.set.namespace()].into_iter().chain(others).map(query).collect()
    }

    /// Whether one of `namesakes`, which are of other groups, is `live` as that group serves it.
    async fn is_one_of(&self, namesakes: &[&Id], live: &Value) -> Result<bool, Failure> {
        for id in namesakes {
            let served = discovery::resources(self.client, &id.api_version).await?;
            if let Some(resource) = served.into_iter().flatten().find(|it| it.kind == id.kind)
                && let Some(twin) =
                    Query::new(resource, id.namespace.as_deref()).get(self.client, &id.name).await?
                && twin["metadata"]["uid"] == live["metadata"]["uid"]
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Why the member `live` has to stay, if it has.
    async fn objection(
        &self,
        live: &Value,
        needed: &Owners,
        owners: &mut HashMap<Option<String>, Owners>,
    ) -> Result<Option<String>, Failure> {
        let unless_allowed = |kind: Protected, casualties: &str| {
            let why =
                format!("{casualties} would go with it. To let it go, add {kind:?} to prune_allow");
            (!self.allowed.contains(&kind)).then_some(why)
        };
        let owned = needed.get(live.text("/metadata/uid"));
        if self.is_removal && self.goes_anyway(&Id::of(live)) {
            return Ok(None);
        }
        if let Some(needy) = self.dependent(live).or(owned).filter(|_| !self.is_removal) {
            return Ok(Some(format!("{needy} would go with it")));
        }
        if is_parent(live) {
            return Ok(Some("it is the record of a set".to_owned()));
        }
        if is_only_partly_applied(live) {
            return Ok(Some("the set applied only a part of it".to_owned()));
        }
        if let Some(tool) = taken_over_by(live, self.manager) {
            return Ok(Some(format!("{tool} has applied it since. Delete it or the set's label")));
        }
        if let Some(why) = Protected::of(live).and_then(|it| unless_allowed(it, it.casualties())) {
            return Ok(Some(why));
        }
        if let Some(parent) = neighbours::reaching_into(self.client, self.set, live).await? {
            return Ok(Some(format!("the set that {parent} records would lose objects with it")));
        }
        let home = Id::of(live).namespace;
        if !owners.contains_key(&home) {
            let found = match storage_owners(self.client, home.as_deref()).await {
                // Otherwise a user who has nothing to do with claims could prune nothing.
                Err(failure) if failure.cause == Cause::Forbidden => HashMap::new(),
                found => found?,
            };
            owners.insert(home.clone(), found);
        }
        Ok(owners[&home].get(live.text("/metadata/uid")).and_then(|storage| {
            let kind = match storage.namespace {
                Some(_) => Protected::PersistentVolumeClaim,
                None => Protected::PersistentVolume,
            };
            unless_allowed(kind, &storage.to_string())
        }))
    }

    /// Whether a removal names the Namespace that `id` is in.
    fn goes_anyway(&self, id: &Id) -> bool {
        self.named.iter().any(|named| is_home_of(named, id))
    }

    /// An object that is to stay, and that needs `live` as its namespace or definition.
    fn dependent(&self, live: &Value) -> Option<&Id> {
        let mut staying = self.named.iter().chain([&self.set.parent]);
        let defined = (live.text("/spec/group"), live.text("/spec/names/kind"));
        let (kind, name) = (Protected::of(live)?, live.text("/metadata/name"));
        staying.find(|id| match kind {
            Protected::Namespace => id.namespace.as_deref() == Some(name),
            Protected::CustomResourceDefinition => id.group_kind() == defined,
            _ => false,
        })
    }
}

/// Whether `namespace` is the Namespace that `id` is in.
pub fn is_home_of(namespace: &Id, id: &Id) -> bool {
    namespace.group_kind() == ("", "Namespace") && id.namespace.as_ref() == Some(&namespace.name)
}

/// The resource of a kind such as `Deployment.apps`, unless the server no longer has it.
pub async fn resource(catalog: &Catalog<'_>, recorded: &str) -> Result<Option<Resource>, Failure> {
    let (kind, group) = recorded.split_once('.').unwrap_or((recorded, ""));
    let find = async |word: &str| match catalog.kind(word).await {
        Err(failure) if failure.evidence == Evidence::UnknownKind => Ok(None),
        found => found.map(|resource| Some(resource).filter(|it| it.kind == kind)),
    };
    Ok(match find(recorded).await?.filter(|it| it.group() == group) {
        // The kinds of `extensions` moved to other groups, and took their objects with them.
        None if group == "extensions" => find(kind).await?.filter(|it| is_built_in(it.group())),
        found => found,
    })
}

/// The warning that the stray `id` stays.
pub fn not_pruned(id: &Id, why: &str) -> String {
    format!("{id} is not pruned: {why}.")
}
