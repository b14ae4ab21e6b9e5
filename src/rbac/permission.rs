//! A right as a playbook asks for it.

use serde::Deserialize;
use serde_json::Value;

use super::{RBAC_GROUP, Reviewer, Right, describe};
use crate::base::failure::{Cause, Failure};
use crate::client::Client;
use crate::client::diagnosis::answer;
use crate::cluster::discovery;

/// The verbs of requests. The others are ones that the server checks while it admits a request.
const REQUEST_VERBS: [&str; 9] =
    ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "*"];
/// The verbs that apply to no subresource, so that a name follows the slash: `use scc/anyuid`.
const NAMING_VERBS: [&str; 7] =
    ["bind", "escalate", "use", "impersonate", "approve", "sign", "attest"];

/// What a permission is about.
enum Subject<'a> {
    Url(&'a str),
    /// `part` is what followed a slash: a subresource or a name.
    Resource {
        group: String,
        plural: String,
        part: &'a str,
        namespaced: bool,
    },
}

/// `create deployments.apps`, or the same as a dictionary.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Permission {
    verbs: Vec<String>,
    resources: Vec<String>,
    group: Option<String>,
    namespace: Option<String>,
    name: Option<String>,
}

impl TryFrom<Value> for Permission {
    type Error = String;

    fn try_from(given: Value) -> Result<Self, String> {
        let words =
            |text: &str| text.split(',').map(|word| word.trim().to_owned()).collect::<Vec<_>>();
        let mut permission = Self {
            verbs: Vec::new(),
            resources: Vec::new(),
            group: None,
            namespace: None,
            name: None,
        };
        if let Some((verbs, resources)) =
            given.as_str().and_then(|text| text.trim().rsplit_once(' '))
        {
            (permission.verbs, permission.resources) = (words(verbs), words(resources));
        }
        for (key, value) in given.as_object().into_iter().flatten() {
            let list = || {
                value
                    .as_str()
                    .map(words)
                    .or_else(|| Vec::deserialize(value).ok())
                    .unwrap_or_default()
            };
            let text = value.as_str().map(String::from);
            match key.as_str() {
                "verb" | "verbs" => permission.verbs = list(),
                "resource" | "resources" => permission.resources = list(),
                "group" | "api_group" => permission.group = text,
                "namespace" => permission.namespace = text,
                "name" => permission.name = text,
                "subresource" => {}
                _ => {
                    return Err(format!(
                        "a permission has verbs, resource, subresource, group, namespace and name, but no {key}"
                    ));
                }
            }
        }
        if let Some(part) = given["subresource"].as_str() {
            permission.resources.iter_mut().for_each(|resource| *resource += &format!("/{part}"));
        }
        if permission.verbs.is_empty() || permission.resources.is_empty() {
            return Err(
                "a permission needs a verb and a resource, as in \"create deployments.apps\""
                    .to_owned(),
            );
        }
        Ok(permission)
    }
}

impl Permission {
    /// Checks that the user has it, by default in `namespace`.
    pub async fn check(&self, client: &Client, namespace: &str) -> Result<String, Failure> {
        let reviewer = Reviewer::new(client);
        let mut held = Vec::new();
        let mut missing = Vec::new();
        for resource in &self.resources {
            let subject = self.subject(client, resource).await?;
            for verb in &self.verbs {
                let right = self.right(verb, &subject, namespace);
                if reviewer.allows(&right).await? { held.push(right) } else { missing.push(right) }
            }
        }
        if missing.is_empty() {
            return Ok(format!("may {}", describe(&held)));
        }
        let msg = format!("User {:?} may not {}.", reviewer.user().await, describe(&missing));
        Err(answer::forbidden(client.target(), msg).with("missing", missing))
    }

    /// What `resource` means on this server. RBAC can also name resources that are not served.
    async fn subject<'a>(
        &self,
        client: &Client,
        resource: &'a str,
    ) -> Result<Subject<'a>, Failure> {
        if resource.starts_with('/') {
            return Ok(Subject::Url(resource));
        }
        let (kind, part) = resource.split_once('/').unwrap_or((resource, ""));
        let kind = match self.group.as_deref() {
            None | Some("") => kind.to_owned(),
            Some(group) => format!("{kind}.{group}"),
        };
        let served = match kind.starts_with('*') {
            true => None,
            false => match discovery::find(client, &kind, None).await {
                Err(failure) if failure.cause == Cause::ApiMissing => None,
                found => Some(found?),
            },
        };
        let (plural, group) = match &served {
            Some(served) => (served.plural.as_str(), served.group()),
            None => kind.split_once('.').unwrap_or((&kind, "")),
        };
        let (plural, group) = (plural.to_owned(), group.to_owned());
        let namespaced = served.is_none_or(|served| served.namespaced);
        Ok(Subject::Resource { group, plural, part, namespaced })
    }

    /// The question that the server asks its authorizer when the user does `verb` to `subject`.
    fn right(&self, verb: &str, subject: &Subject<'_>, task_namespace: &str) -> Right {
        let (group, plural, part, namespaced) = match subject {
            Subject::Url(path) => {
                return Right { verb: verb.into(), resource: (*path).into(), ..Right::default() };
            }
            Subject::Resource { group, plural, part, namespaced } => {
                (group, plural, *part, *namespaced)
            }
        };
        let is_name = self.name.is_none()
            && (group == RBAC_GROUP || (NAMING_VERBS.contains(&verb) && plural != "userextras"));
        let (resource, name) = match part {
            "" => (plural.clone(), self.name.clone()),
            name if is_name => (plural.clone(), Some(name.to_owned())),
            part => (format!("{plural}/{part}"), self.name.clone()),
        };
        let given = self.namespace.as_deref();
        let namespace = match verb {
            _ if namespaced => given.or(Some(task_namespace)),
            // A RoleBinding binds a ClusterRole, and a pod uses a policy, in one namespace.
            "bind" | "use" => given.or(Some(task_namespace)),
            // A Namespace counts as being inside itself.
            "get" | "update" | "patch" | "delete" if group.is_empty() && plural == "namespaces" => {
                name.as_deref().or(given)
            }
            // Asked in a namespace, the server would count a RoleBinding that grants no such request.
            _ if REQUEST_VERBS.contains(&verb) => None,
            _ => given,
        };
        let namespace = namespace.filter(|it| !matches!(*it, "" | "*")).map(String::from);
        Right { namespace, group: group.clone(), resource, name, verb: verb.to_owned() }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_and_dictionary_say_the_same() {
        let text = Permission::try_from(json!("get, list pods/log"));
        let dictionary =
            json!({"verbs": ["get", "list"], "resource": "pods", "subresource": "log"});
        assert_eq!(text.unwrap(), Permission::try_from(dictionary).unwrap());
        assert!(Permission::try_from(json!("pods")).is_err());
    }
}
