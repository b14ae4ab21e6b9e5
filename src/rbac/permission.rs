//! A right as a playbook asks for it.

use serde::Deserialize;
use serde_json::Value;

use super::{Reviewer, Right, describe};
use crate::base::failure::{Cause, Failure};
use crate::client::Client;
use crate::client::diagnosis::answer;
use crate::cluster::discovery;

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
            let subject = self.subject(client, resource, namespace).await?;
            for verb in &self.verbs {
                let right = Right { verb: verb.clone(), ..subject.clone() };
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
    async fn subject(
        &self,
        client: &Client,
        resource: &str,
        namespace: &str,
    ) -> Result<Right, Failure> {
        if resource.starts_with('/') {
            return Ok(Right { resource: resource.to_owned(), ..Right::default() });
        }
        let (kind, part) = resource.find('/').map_or((resource, ""), |at| resource.split_at(at));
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
        let (plural, group, namespaced) = match &served {
            Some(served) => (served.plural.as_str(), served.group(), served.namespaced),
            None => kind
                .split_once('.')
                .map_or((kind.as_str(), "", true), |(plural, group)| (plural, group, true)),
        };
        let namespace = self.namespace.as_deref().unwrap_or(namespace);
        Ok(Right {
            namespace: (namespaced && !matches!(namespace, "" | "*")).then(|| namespace.to_owned()),
            group: group.to_owned(),
            resource: format!("{plural}{part}"),
            name: self.name.clone(),
            verb: String::new(),
        })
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
