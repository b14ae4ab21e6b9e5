//! One thing that is wrong, and the part of the examination that found it.

use std::fmt;

use serde::Serialize;

use crate::base::failure::{Cause, Failure};

/// How much a finding matters, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Something does not work.
    Error,
    /// It works for now, or could not be looked at.
    Warning,
}

/// What is examined. Each may be the reason for a fault in those that follow it.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Area {
    Hostname,
    Kubelet,
    Clock,
    Pki,
    Dns,
    Proxy,
    Etcd,
    Api,
    Node,
}

impl fmt::Display for Area {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// Something that is wrong.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// Where it was found.
    pub area: Area,
    /// Its cause, evidence and fix.
    #[serde(flatten)]
    pub failure: Failure,
}

/// What came of examining one area.
#[derive(Clone)]
pub struct Section {
    pub area: Area,
    pub findings: Vec<Finding>,
    /// What to say if there are no findings.
    pub seen: String,
    pub was_skipped: bool,
}

impl Section {
    pub fn new(area: Area, seen: impl Into<String>) -> Self {
        Self { area, findings: Vec::new(), seen: seen.into(), was_skipped: false }
    }

    pub fn skipped(area: Area, why: &str) -> Self {
        Self { was_skipped: true, ..Self::new(area, why) }
    }

    /// Says that the doctor gave up on `what`, which proves nothing against it.
    #[must_use]
    pub fn unfinished(self, what: &str) -> Self {
        let msg =
            format!("Not finished: the doctor's own time ran out while it waited for {what}.");
        let fix = "Run it again when the host is less busy. For the API and etcd, kube_wait allows more time.";
        self.with(Severity::Warning, [Failure::new(Cause::NotFinished, msg, fix)])
    }

    #[must_use]
    pub fn with(mut self, severity: Severity, failures: impl IntoIterator<Item = Failure>) -> Self {
        let area = self.area;
        self.findings.extend(failures.into_iter().map(|failure| Finding {
            severity,
            area,
            failure,
        }));
        self
    }
}
