//! In whose name fields are written. Each manager removes only what it named itself.

use ring::digest::{SHA256, digest};
use serde::Deserialize;

use super::Verb;

/// These names are stored in users' clusters, so they never change.
pub const DEFAULT: &str = "muster";
pub const CREATE: &str = "muster-create";
const PATCH: &str = "muster-patch";
/// The annotation in which `kubectl apply` records a manifest.
pub const KUBECTL_RECORD: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// How the annotation of any other manager starts.
pub const RECORD_PREFIX: &str = "last-applied.muster.cluster/";

/// The server's limits on a manager's name, and on the part of a key after its prefix.
const LONGEST_NAME: usize = 128;
const LONGEST_KEY: usize = 63;

/// A field manager.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Manager {
    /// It shares one record with `kubectl apply`, so that each carries on from the other.
    #[default]
    Default,
    /// That of `kube_create` and of `state: created`, which are not applies.
    Create,
    /// One that a task names, to own a part of an object.
    Named(String),
}

impl TryFrom<String> for Manager {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_unprintable = |c: char| c.is_control() || (c.is_whitespace() && c != ' ');
        match name.as_str() {
            DEFAULT => Ok(Self::Default),
            // The server copies what it applies into kubectl's record, a Secret's values included.
            "kubectl" => Err("it cannot be kubectl. Leave it out to carry on from kubectl apply"),
            CREATE => Err("it cannot be the name under which kube_create writes"),
            PATCH => Err("it cannot be the name under which kube_patch writes"),
            _ if name.trim().is_empty() => Err("it cannot be empty"),
            _ if name.len() > LONGEST_NAME => Err("it can be at most 128 bytes long"),
            _ if name.contains(is_unprintable) => Err("it can have only printable characters"),
            _ => Ok(Self::Named(name)),
        }
    }
}

impl Manager {
    /// That of `kube_patch` and `kube_node`, whose fields no apply takes for its own.
    pub fn patching() -> Self {
        Self::Named(PATCH.to_owned())
    }

    /// The manager that does `verb` for a task that has this one.
    pub(super) fn for_verb(&self, verb: Verb) -> Self {
        match (self, verb) {
            (Self::Default, Verb::Create) => Self::Create,
            _ => self.clone(),
        }
    }

    /// Its name in `managedFields`.
    pub(super) fn name(&self) -> &str {
        match self {
            Self::Default => DEFAULT,
            Self::Create => CREATE,
            Self::Named(name) => name,
        }
    }

    /// The annotation that holds its last manifest.
    pub(super) fn record_key(&self) -> String {
        if *self == Self::Default {
            return KUBECTL_RECORD.to_owned();
        }
        let name = self.name();
        let is_plain = |c: char| c.is_ascii_alphanumeric();
        let fits = name.len() <= LONGEST_KEY
            && name.starts_with(is_plain)
            && name.ends_with(is_plain)
            && name.chars().all(|c| is_plain(c) || "-_.".contains(c));
        if fits {
            return format!("{RECORD_PREFIX}{name}");
        }
        let hash = digest(&SHA256, name.as_bytes());
        let hex: String = hash.as_ref()[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        format!("{RECORD_PREFIX}{hex}")
    }
}

/// Whether the annotation `key` holds some manager's last manifest.
pub fn is_record(key: &str) -> bool {
    key == KUBECTL_RECORD || key.starts_with(RECORD_PREFIX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_the_server_would_refuse_or_misread_is_refused() {
        for name in ["", " ", "a\nb", "kubectl", CREATE, &"x".repeat(129)] {
            assert!(Manager::try_from(name.to_owned()).is_err(), "{name:?}");
        }
        assert_eq!(Manager::try_from("muster".to_owned()), Ok(Manager::Default));
    }

    #[test]
    fn a_name_that_cannot_be_in_a_key_is_hashed() {
        let key = |name: &str| Manager::Named(name.to_owned()).record_key();
        assert_eq!(key("team-a"), "last-applied.muster.cluster/team-a");
        assert_eq!(key("team a").len(), RECORD_PREFIX.len() + 32);
        assert_ne!(key("team a"), key("team/a"));
    }
}
