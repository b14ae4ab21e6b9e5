//! RBAC's rules as sets of rights.

use std::collections::BTreeMap;

use regex_lite::Regex;
use serde_json::{Map, Value};

use crate::base::object::Fields;
pub use crate::base::right::Right;

/// The API group of roles and bindings.
pub const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

impl Right {
    /// Every right that an RBAC `rule` grants in `namespace`.
    pub fn all_in(rule: &Value, namespace: Option<&str>) -> Vec<Self> {
        let mut names: Vec<Option<&str>> =
            rule.texts("/resourceNames").into_iter().map(Some).collect();
        if names.is_empty() {
            names.push(None);
        }
        let mut rights = Vec::new();
        for verb in rule.texts("/verbs") {
            let right =
                |group: &str, resource: &str, name: Option<&str>, namespace: Option<&str>| Self {
                    namespace: namespace.map(String::from),
                    group: group.to_owned(),
                    resource: resource.to_owned(),
                    name: name.map(String::from),
                    verb: verb.to_owned(),
                };
            rights.extend(
                rule.texts("/nonResourceURLs").into_iter().map(|url| right("", url, None, None)),
            );
            for group in rule.texts("/apiGroups") {
                for resource in rule.texts("/resources") {
                    rights
                        .extend(names.iter().map(|&name| right(group, resource, name, namespace)));
                }
            }
        }
        rights
    }

    /// The rights that a server's refusal of an escalation lists, in Go's notation.
    pub fn all_listed(message: &str, namespace: Option<&str>) -> Vec<Self> {
        let (Ok(rule), Ok(list), Ok(word)) = (
            Regex::new(r"\{(\w+:\[.*?\])\}"),
            Regex::new(r"(\w+):\[(.*?)\]"),
            Regex::new(r#""([^"]*)""#),
        ) else {
            return Vec::new();
        };
        // Old servers go on to list what the user does hold.
        let lacking = message.split(" user=").next().unwrap_or_default();
        let as_rule = |text: &str| {
            let field = |found: regex_lite::Captures| {
                let key = match &found[1] {
                    "APIGroups" => "apiGroups".to_owned(),
                    other => other[..1].to_lowercase() + &other[1..],
                };
                (key, word.captures_iter(&found[2]).map(|word| word[1].to_owned()).collect())
            };
            Value::Object(list.captures_iter(text).map(field).collect::<Map<_, _>>())
        };
        rule.captures_iter(lacking)
            .flat_map(|found| Self::all_in(&as_rule(&found[1]), namespace))
            .collect()
    }

    /// Whether it is about a URL and not a resource.
    pub fn is_url(&self) -> bool {
        self.resource.starts_with('/')
    }

    /// Whether an RBAC `rule` grants it.
    pub fn is_granted_by(&self, rule: &Value) -> bool {
        let lists = |field: &str, wanted: &str| {
            rule.texts(field).into_iter().any(|item| item == "*" || item == wanted)
        };
        if !lists("/verbs", &self.verb) {
            return false;
        }
        if self.is_url() {
            let covers = |url: &str| {
                url.strip_suffix('*')
                    .map_or(url == self.resource, |start| self.resource.starts_with(start))
            };
            return rule.texts("/nonResourceURLs").into_iter().any(covers);
        }
        let part_of_any = self.resource.split_once('/').map(|(_, part)| format!("*/{part}"));
        let names = rule.texts("/resourceNames");
        lists("/apiGroups", &self.group)
            && (lists("/resources", &self.resource)
                || part_of_any.is_some_and(|part| lists("/resources", &part)))
            && (names.is_empty() || self.name.as_deref().is_some_and(|name| names.contains(&name)))
    }
}

/// The verbs of `rights`, under a right without a verb for what they apply to.
pub(super) fn by_subject(rights: &[Right]) -> BTreeMap<Right, Vec<&str>> {
    let mut grouped: BTreeMap<Right, Vec<&str>> = BTreeMap::new();
    for right in rights {
        let verbs = grouped.entry(Right { verb: String::new(), ..right.clone() }).or_default();
        if !verbs.contains(&right.verb.as_str()) {
            verbs.push(&right.verb);
        }
    }
    grouped
}

/// Such as `get, list secrets in namespace a; create nodes`.
pub fn describe(rights: &[Right]) -> String {
    let phrase = |(on, verbs): (Right, Vec<&str>)| {
        let group = if on.group.is_empty() { String::new() } else { format!(".{}", on.group) };
        let name = on.name.map(|name| format!(" named {name}")).unwrap_or_default();
        let place = on.namespace.map(|name| format!(" in namespace {name}")).unwrap_or_default();
        format!("{} {}{group}{name}{place}", verbs.join(", "), on.resource)
    };
    by_subject(rights).into_iter().map(phrase).collect::<Vec<_>>().join("; ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_wildcard_is_covered_only_by_a_wildcard() {
        let wanted =
            json!({"apiGroups": [""], "resources": ["pods", "pods/log", "*"], "verbs": ["get"]});
        let held = json!({"apiGroups": ["*"], "resources": ["pods", "*/log"], "verbs": ["*"]});
        let mut lacking = Right::all_in(&wanted, Some("a"));
        lacking.retain(|right| !right.is_granted_by(&held));
        assert_eq!(describe(&lacking), "get * in namespace a");
    }

    #[test]
    fn a_right_to_named_objects_does_not_cover_all() {
        let all = json!({"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]});
        let one = json!({"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"], "resourceNames": ["x"]});
        assert!(Right::all_in(&one, None)[0].is_granted_by(&all));
        assert!(!Right::all_in(&all, None)[0].is_granted_by(&one));
    }

    #[test]
    fn rights_are_read_from_old_and_new_refusals() {
        let new = "user \"u\" (groups=[\"g\"]) is attempting to grant RBAC permissions not currently held:\n\
            {APIGroups:[\"\"], Resources:[\"secrets\"], Verbs:[\"get\" \"list\"]}\n{NonResourceURLs:[\"/x\"], Verbs:[\"get\"]}";
        assert_eq!(
            describe(&Right::all_listed(new, Some("a"))),
            "get /x; get, list secrets in namespace a"
        );
        let old = r#"attempt to grant extra privileges: [PolicyRule{Resources:["secrets"], APIGroups:[""], Verbs:["get"]}] user=&{u} ownerrules=[PolicyRule{Resources:["pods"], APIGroups:[""], Verbs:["get"]}]"#;
        assert_eq!(describe(&Right::all_listed(old, None)), "get secrets");
    }
}
