//! A module's options, with Ansible's conversions between types.

use serde_json::{Map, Value};

use crate::base::failure::Failure;

/// Options that have yet to be read. No message quotes a value, which may be secret.
pub struct Args {
    module: String,
    given: Map<String, Value>,
    known: Vec<&'static str>,
}

/// A value as the text that Python makes of it, with JSON for lists and maps.
pub fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

impl Args {
    pub fn new(module: &str, args: Value) -> Self {
        let given = if let Value::Object(given) = args { given } else { Map::new() };
        Self { module: module.to_owned(), given, known: Vec::new() }
    }

    fn take<T>(
        &mut self,
        name: &'static str,
        expected: &str,
        convert: impl FnOnce(Value) -> Option<T>,
    ) -> Result<Option<T>, Failure> {
        self.known.push(name);
        let given = self.given.remove(name).filter(|value| !value.is_null());
        given
            .map(|value| {
                convert(value).ok_or_else(|| self.wrong(&format!("{name} must be {expected}")))
            })
            .transpose()
    }

    /// Whether the option is given, and not yet read.
    pub fn has(&self, name: &str) -> bool {
        self.given.get(name).is_some_and(|value| !value.is_null())
    }

    /// A failure about this module's options.
    pub fn wrong(&self, what: &str) -> Failure {
        let fix = "Correct the task's options, which are those of openshift-ansible's own module.";
        Failure { fix: fix.to_owned(), ..Failure::arguments(format!("{}: {what}.", self.module)) }
    }

    pub fn text(&mut self, name: &'static str) -> Result<Option<String>, Failure> {
        self.take(name, "text", |value| {
            (!value.is_array() && !value.is_object()).then(|| as_text(&value))
        })
    }

    /// As [`Self::text`], where empty text counts as not given.
    pub fn word(&mut self, name: &'static str) -> Result<Option<String>, Failure> {
        Ok(self.text(name)?.filter(|text| !text.is_empty()))
    }

    pub fn required(&mut self, name: &'static str) -> Result<String, Failure> {
        self.word(name)?.ok_or_else(|| self.wrong(&format!("{name} is required")))
    }

    pub fn choice(
        &mut self,
        name: &'static str,
        choices: &[&'static str],
    ) -> Result<Option<&'static str>, Failure> {
        let expected = format!("one of {}", choices.join(", "));
        self.take(name, &expected, |value| choices.iter().copied().find(|choice| value == *choice))
    }

    pub fn flag(&mut self, name: &'static str) -> Result<bool, Failure> {
        Ok(self.switch(name)?.unwrap_or(false))
    }

    /// As [`Self::flag`], where false is not the same as not given.
    pub fn switch(&mut self, name: &'static str) -> Result<Option<bool>, Failure> {
        self.take(name, "true or false", |value| {
            match as_text(&value).trim().to_lowercase().as_str() {
                "true" | "t" | "yes" | "y" | "on" | "1" | "1.0" => Some(true),
                "false" | "f" | "no" | "n" | "off" | "0" | "0.0" => Some(false),
                _ => None,
            }
        })
    }

    pub fn count(&mut self, name: &'static str) -> Result<Option<u32>, Failure> {
        self.take(name, "a whole number, 0 or more", |value| as_text(&value).trim().parse().ok())
    }

    pub fn seconds(&mut self, name: &'static str) -> Result<Option<f64>, Failure> {
        self.take(name, "a number of seconds", |value| {
            as_text(&value).parse().ok().filter(|count: &f64| count.is_finite() && *count >= 0.0)
        })
    }

    /// A list, which may be given as text with commas.
    pub fn list(&mut self, name: &'static str) -> Result<Option<Vec<Value>>, Failure> {
        self.take(name, "a list", |value| match value {
            Value::Array(items) => Some(items),
            Value::Object(_) => None,
            text => Some(as_text(&text).split(',').map(Value::from).collect()),
        })
    }

    /// A list of texts, without the empty ones that an unset variable leaves.
    pub fn words(&mut self, name: &'static str) -> Result<Vec<String>, Failure> {
        let items = self.list(name)?.unwrap_or_default();
        if items.iter().any(|item| item.is_array() || item.is_object()) {
            return Err(self.wrong(&format!("{name} must be a list of texts")));
        }
        Ok(items.iter().map(as_text).filter(|word| !word.is_empty()).collect())
    }

    /// A list of maps, each of which has `keys`.
    pub fn maps(
        &mut self,
        name: &'static str,
        keys: &[&str],
    ) -> Result<Option<Vec<Value>>, Failure> {
        let items = self.list(name)?.filter(|items| *items != [""]);
        let is_whole =
            |item: &Value| item.is_object() && keys.iter().all(|key| item.get(key).is_some());
        match items.iter().flatten().position(|item| !is_whole(item)) {
            Some(index) => {
                Err(self
                    .wrong(&format!("{name}[{index}] must be a map with {}", keys.join(" and "))))
            }
            None => Ok(items),
        }
    }

    /// A map, which may be given as JSON or as `a=1, b=2`.
    pub fn map(&mut self, name: &'static str) -> Result<Option<Map<String, Value>>, Failure> {
        self.take(name, "a map", |value| match value {
            Value::Object(map) => Some(map),
            Value::String(text) if text.starts_with('{') => {
                crate::yaml::documents(text.as_bytes()).ok()?.pop()?.value.as_object().cloned()
            }
            Value::String(text) => {
                let pairs = text.split([',', ' ']).filter(|pair| !pair.is_empty());
                pairs
                    .map(|pair| {
                        pair.split_once('=').map(|(key, value)| (key.to_owned(), value.into()))
                    })
                    .collect()
            }
            _ => None,
        })
    }

    /// The namespace. `none` leaves it to the kubeconfig's context.
    pub fn namespace(&mut self) -> Result<Option<String>, Failure> {
        let given = self.text("namespace")?.unwrap_or_else(|| "default".to_owned());
        Ok(Some(given).filter(|name| !name.is_empty() && !name.eq_ignore_ascii_case("none")))
    }

    /// Refuses the options that have not been read.
    pub fn finish(&self) -> Result<(), Failure> {
        if self.given.is_empty() {
            return Ok(());
        }
        let unknown: Vec<&str> = self.given.keys().map(String::as_str).collect();
        let mut known = self.known.clone();
        known.sort_unstable();
        Err(self.wrong(&format!(
            "there is no option {}. The options are {}",
            unknown.join(" or "),
            known.join(", ")
        )))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn templated_text_becomes_the_options_type() {
        let given = json!({"force": "Yes", "name": 7, "secrets": "a,b", "labels": "a=1, b=2", "content": "{'a': 1}"});
        let mut args = Args::new("oc_obj", given);
        assert!(args.flag("force").unwrap());
        assert_eq!(args.required("name").unwrap(), "7");
        assert_eq!(args.words("secrets").unwrap(), ["a", "b"]);
        assert_eq!(json!(args.map("labels").unwrap()), json!({"a": "1", "b": "2"}));
        assert_eq!(json!(args.map("content").unwrap()), json!({"a": 1}));
        assert_eq!(args.finish(), Ok(()));
    }

    #[test]
    fn a_fault_names_the_option_and_not_its_value() {
        let mut args = Args::new("oc_secret", json!({"contents": ["hunter2"], "nmae": "x"}));
        let fault = args.maps("contents", &["path", "data"]).unwrap_err();
        assert_eq!(fault.msg, "oc_secret: contents[0] must be a map with path and data.");
        assert!(args.finish().unwrap_err().msg.contains("no option nmae"));
    }
}
