//! This host's clock, against the others that are within reach.

use time::{Duration, OffsetDateTime};

use super::finding::{Area, Section, Severity};
use crate::base::failure::{Cause, Failure};
use crate::client::diagnosis::dates::span;
use crate::kubeconfig::Target;

/// A `Date` header counts whole seconds, and may have waited for a slow answer.
const NOTICEABLE: Duration = Duration::seconds(10);
/// Kubernetes dates a new certificate back by this much, to allow for clocks.
const HARMFUL: Duration = Duration::minutes(5);
/// The longest that a task is taken to need on its way from the controller.
const DELIVERY: Duration = Duration::minutes(2);

/// How far the controller's clock is ahead of ours, if that is more than delivery explains.
pub fn against_controller(sent: Option<f64>) -> Option<Duration> {
    let sent = OffsetDateTime::from_unix_timestamp(sent? as i64).ok()?;
    let lead = sent - OffsetDateTime::now_utc();
    (lead > NOTICEABLE || lead < -DELIVERY).then_some(lead)
}

pub fn examine(controller_lead: Option<Duration>, target: Option<&Target>) -> Section {
    let now = OffsetDateTime::now_utc();
    let mut section =
        Section::new(Area::Clock, "no gap to the controller or the API server was seen");
    if let Some(target) = target {
        let lead = target.observed.server_time(now) - now;
        let severity = if lead.abs() > HARMFUL { Severity::Error } else { Severity::Warning };
        section =
            section.with(severity, (lead.abs() > NOTICEABLE).then(|| skew(target.address(), lead)));
    }
    // The controller's may be the wrong one, and the cluster does not depend on it.
    section
        .with(Severity::Warning, controller_lead.map(|lead| skew("the Ansible controller", lead)))
}

fn skew(other: &str, lead: Duration) -> Failure {
    let side = if lead.is_positive() { "behind" } else { "ahead of" };
    let msg = format!(
        "This host's clock is {} {side} that of {other}. A certificate or token made on one may not be valid yet on the other.",
        span(lead)
    );
    let fix = "Have both keep time from the same source (chronyd or systemd-timesyncd).";
    Failure::new(Cause::ClockSkew, msg, fix)
}
