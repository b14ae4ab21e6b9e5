//! Taints as `kubectl taint` spells them.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::object::Fields;

const EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

/// One taint to set or to remove. A Node has at most one for each key and effect.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Taint {
    /// `key=value:Effect` or `key:Effect`.
    Set { key: String, value: String, effect: String },
    /// `key:Effect-`, or `key-` for every effect.
    Remove { key: String, effect: Option<String> },
}

impl TryFrom<String> for Taint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let removal = text.trim().strip_suffix('-');
        let text = removal.unwrap_or(text.trim());
        let (pair, effect) = text.split_once(':').map_or((text, None), |(a, b)| (a, Some(b)));
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        let (key, effect) = (key.to_owned(), effect.map(String::from));
        match (removal, effect) {
            (_, Some(effect)) if !EFFECTS.contains(&effect.as_str()) => {
                Err("a taint's effect is NoSchedule, PreferNoSchedule or NoExecute")
            }
            (Some(_), effect) if !key.is_empty() => Ok(Self::Remove { key, effect }),
            (None, Some(effect)) if !key.is_empty() => {
                Ok(Self::Set { key, value: value.to_owned(), effect })
            }
            _ => Err("a taint is like key=value:NoSchedule, or key:NoSchedule- to remove it"),
        }
    }
}

impl Taint {
    fn place(&self) -> (&str, Option<&str>) {
        match self {
            Self::Set { key, effect, .. } => (key, Some(effect)),
            Self::Remove { key, effect } => (key, effect.as_deref()),
        }
    }

    fn covers(&self, key: &str, effect: &str) -> bool {
        let (own_key, own_effect) = self.place();
        own_key == key && own_effect.is_none_or(|own| own == effect)
    }
}

/// The key of a taint that one of `taints` sets, and another removes or sets to something else.
pub fn contradiction(taints: &[Taint]) -> Option<&str> {
    taints.iter().find_map(|taint| {
        let Taint::Set { key, effect, .. } = taint else { return None };
        let differs = |other: &Taint| other != taint && other.covers(key, effect);
        taints.iter().any(differs).then_some(key.as_str())
    })
}

/// A Node's `live` taints after `taints`. The others keep their place and their `timeAdded`.
pub fn revise(live: &[Value], taints: &[Taint]) -> Vec<Value> {
    let mut revised = live.to_vec();
    for taint in taints {
        let is_it = |own: &Value| taint.covers(own.text("/key"), own.text("/effect"));
        let Taint::Set { key, value, effect } = taint else {
            revised.retain(|own| !is_it(own));
            continue;
        };
        let wanted = json!({"key": key, "value": value, "effect": effect});
        match revised.iter_mut().find(|own| is_it(own)) {
            Some(own) if own.text("/value") == value => {}
            Some(own) => *own = wanted,
            None => revised.push(wanted),
        }
    }
    revised
}

#[cfg(test)]
mod tests {
    use super::*;

    fn taints(texts: &[&str]) -> Vec<Taint> {
        Vec::deserialize(json!(texts)).unwrap()
    }

    #[test]
    fn only_the_named_key_and_effect_change() {
        let taint = |key, value, effect| json!({"key": key, "value": value, "effect": effect});
        let live = [taint("a", "1", "NoSchedule"), taint("a", "1", "NoExecute")];
        assert_eq!(revise(&live, &taints(&["a:NoSchedule-", "b-"])), live[1..]);
        assert!(revise(&live, &taints(&["a-"])).is_empty());
        assert_eq!(
            revise(&live, &taints(&["a=2:NoSchedule", "b:NoExecute"])),
            [taint("a", "2", "NoSchedule"), live[1].clone(), taint("b", "", "NoExecute")]
        );
    }

    #[test]
    fn what_kubectl_refuses_is_refused() {
        for text in ["", "-", "a", "a=b", ":NoSchedule", "a:noschedule", "a:b:NoSchedule"] {
            assert!(Taint::try_from(text.to_owned()).is_err(), "{text}");
        }
        assert_eq!(contradiction(&taints(&["a:NoExecute", "a-"])), Some("a"));
        assert_eq!(contradiction(&taints(&["a=1:NoExecute", "a=2:NoExecute"])), Some("a"));
        assert_eq!(contradiction(&taints(&["a:NoExecute", "a:NoSchedule-"])), None);
    }
}
