//! When an object is ready: one small rule for each kind, and each gives its reason.

use serde_json::Value;

use super::condition::{describe, find, is_true};
use crate::base::object::{Fields, group_of};

/// How far an object is from what is wanted of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    Ready,
    Waiting(String),
    /// No amount of waiting will do.
    Failed(String),
}

use Progress::{Failed, Ready, Waiting};

/// Judges `object` by the rule of its kind.
pub fn ready(object: &Value) -> Progress {
    match (group_of(object.text("/apiVersion")), object.text("/kind")) {
        ("apps" | "extensions", "Deployment") => observed(object, deployment),
        ("apps" | "extensions", "DaemonSet") => observed(object, daemon_set),
        ("apps", "StatefulSet") => observed(object, stateful_set),
        ("apps" | "extensions", "ReplicaSet") | ("", "ReplicationController") => {
            observed(object, replica_set)
        }
        ("apps.openshift.io", "DeploymentConfig") => observed(object, deployment),
        ("batch", "Job") => job(object),
        ("", "Pod") => pod(object),
        ("", "Node") => holds(object, "Ready"),
        ("", "PersistentVolumeClaim") => claim(object),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => definition(object),
        ("apiregistration.k8s.io", "APIService") => holds(object, "Available"),
        _ => any_other(object),
    }
}

/// Whether `part`, a status or a condition, says that it describes an earlier spec.
pub fn is_stale(object: &Value, part: &Value) -> bool {
    let observed = part["observedGeneration"].as_i64();
    observed.is_some_and(|observed| observed < object.count("/metadata/generation"))
}

/// Why a stale status does not count.
pub fn unobserved() -> Progress {
    Waiting("its controller has not yet seen its latest change".into())
}

/// Just after a change, the status still shows the old spec as complete, or as failed.
fn observed(object: &Value, rule: fn(&Value) -> Progress) -> Progress {
    if object.count("/status/observedGeneration") < object.count("/metadata/generation") {
        return unobserved();
    }
    rule(object)
}

fn deployment(object: &Value) -> Progress {
    let wanted = object.count("/spec/replicas");
    let progressing = find(object, "Progressing");
    if let Some(missed) = progressing.filter(|it| it["reason"] == "ProgressDeadlineExceeded") {
        return Failed(format!("it missed its progress deadline: {}", missed.text("/message")));
    }
    let lack = short(object, "updatedReplicas", wanted, "updated")
        .or_else(|| surplus(object, wanted))
        .or_else(|| short(object, "availableReplicas", wanted, "available"));
    let paused = if object["spec"]["paused"] == true { ", and it is paused" } else { "" };
    lack.map_or(Ready, |lack| Waiting(lack + paused + &replica_failure(object)))
}

fn daemon_set(object: &Value) -> Progress {
    let wanted = object.count("/status/desiredNumberScheduled");
    short(object, "updatedNumberScheduled", wanted, "updated")
        .filter(|_| rolls(object))
        .or_else(|| short(object, "numberAvailable", wanted, "available"))
        .map_or(Ready, Waiting)
}

fn stateful_set(object: &Value) -> Progress {
    let wanted = object.count("/spec/replicas");
    // Pods below the partition keep the old template on purpose.
    let to_update = wanted - object.count("/spec/updateStrategy/rollingUpdate/partition");
    // Servers that know minReadySeconds are the ones that count available pods.
    let must_last = object.count("/spec/minReadySeconds") > 0;
    short(object, "readyReplicas", wanted, "ready")
        .or_else(|| {
            short(object, "updatedReplicas", to_update, "updated").filter(|_| rolls(object))
        })
        .or_else(|| surplus(object, wanted))
        .or_else(|| short(object, "availableReplicas", wanted, "available").filter(|_| must_last))
        .map_or(Ready, Waiting)
}

fn replica_set(object: &Value) -> Progress {
    let lack = short(object, "availableReplicas", object.count("/spec/replicas"), "available");
    lack.map_or(Ready, |lack| Waiting(lack + &replica_failure(object)))
}

fn job(object: &Value) -> Progress {
    // FailureTarget is set as soon as the outcome is certain, and Failed once the pods are gone.
    let mut ends = ["Failed", "FailureTarget"].into_iter().filter(|end| is_true(object, end));
    if let Some(end) = ends.next() {
        return Failed(describe(object, end));
    }
    if is_true(object, "Complete") {
        return Ready;
    }
    if object["spec"]["suspend"] == true {
        return Waiting("it is suspended".into());
    }
    let [active, done, failed] =
        ["active", "succeeded", "failed"].map(|field| object.count(&format!("/status/{field}")));
    Waiting(format!(
        "not complete, with {active} pods active, {done} succeeded and {failed} failed"
    ))
}

fn pod(object: &Value) -> Progress {
    match object.text("/status/phase") {
        "Succeeded" => Ready,
        "Failed" => Failed(super::pods::state(object)),
        _ if is_true(object, "Ready") => Ready,
        _ => Waiting(super::pods::state(object)),
    }
}

fn claim(object: &Value) -> Progress {
    match object.text("/status/phase") {
        "Bound" => Ready,
        "Lost" => Failed("its volume is lost".into()),
        _ => Waiting("it is Pending, not bound to a volume".into()),
    }
}

fn definition(object: &Value) -> Progress {
    match find(object, "NamesAccepted") {
        Some(names) if names["status"] == "False" => Failed(describe(object, "NamesAccepted")),
        _ => holds(object, "Established"),
    }
}

/// Most kinds are ready by existing. Operators, by convention, report a Ready condition, or
/// kstatus's Reconciling and Stalled.
fn any_other(object: &Value) -> Progress {
    let is_current =
        |name| is_true(object, name) && find(object, name).is_some_and(|it| !is_stale(object, it));
    match find(object, "Ready") {
        _ if is_stale(object, &object["status"]) => unobserved(),
        _ if is_current("Stalled") => Failed(describe(object, "Stalled")),
        _ if is_current("Reconciling") => Waiting(describe(object, "Reconciling")),
        _ if is_true(object, "Stalled") => unobserved(),
        Some(condition) if is_stale(object, condition) => unobserved(),
        Some(_) => holds(object, "Ready"),
        None => Ready,
    }
}

fn holds(object: &Value, condition: &str) -> Progress {
    if is_true(object, condition) { Ready } else { Waiting(describe(object, condition)) }
}

/// Under OnDelete nothing replaces old pods, so waiting for that would never end.
fn rolls(object: &Value) -> bool {
    object.text("/spec/updateStrategy/type") != "OnDelete"
}

fn short(object: &Value, field: &str, wanted: i64, state: &str) -> Option<String> {
    let count = object.count(&format!("/status/{field}"));
    (count < wanted).then(|| format!("{count} of {wanted} pods {state}"))
}

fn surplus(object: &Value, wanted: i64) -> Option<String> {
    let extra = object.count("/status/replicas") - wanted;
    (extra > 0).then(|| format!("{extra} old pods still to go"))
}

/// Where a quota or a missing account shows, since there is then no pod to ask.
fn replica_failure(object: &Value) -> String {
    let failing = is_true(object, "ReplicaFailure");
    if failing { format!("; {}", describe(object, "ReplicaFailure")) } else { String::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One case a line: the kind, the rest of the object, and how the verdict starts.
    const CASES: &str = r#"
apps/v1 Deployment | spec: {replicas: 0} | Waiting("its controller
apps/v1 Deployment | spec: {replicas: 0}, status: {observedGeneration: 2} | Ready
apps/v1 Deployment | spec: {replicas: 2}, status: {observedGeneration: 2, replicas: 2, availableReplicas: 2} | Waiting("0 of 2 pods updated
apps/v1 Deployment | spec: {replicas: 1}, status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1, availableReplicas: 1} | Waiting("1 old
apps/v1 Deployment | spec: {replicas: 1, paused: true}, status: {observedGeneration: 2, updatedReplicas: 1} | Waiting("0 of 1 pods available, and it is paused
apps/v1 Deployment | status: {observedGeneration: 2, conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]} | Failed
apps/v1 Deployment | status: {observedGeneration: 1, conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]} | Waiting
apps/v1 DaemonSet | status: {observedGeneration: 2} | Ready
apps/v1 DaemonSet | status: {observedGeneration: 2, desiredNumberScheduled: 3, numberAvailable: 3} | Waiting("0 of 3 pods updated
apps/v1 DaemonSet | status: {observedGeneration: 2, desiredNumberScheduled: 3, updatedNumberScheduled: 3} | Waiting("0 of 3 pods available
apps/v1 DaemonSet | spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2, desiredNumberScheduled: 3, numberAvailable: 3} | Ready
apps/v1 StatefulSet | spec: {replicas: 3}, status: {observedGeneration: 2, readyReplicas: 3, updatedReplicas: 1} | Waiting("1 of 3 pods updated
apps/v1 StatefulSet | spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {observedGeneration: 2, readyReplicas: 3, updatedReplicas: 1} | Ready
apps/v1 StatefulSet | spec: {replicas: 1, minReadySeconds: 9}, status: {observedGeneration: 2, readyReplicas: 1, updatedReplicas: 1} | Waiting("0 of 1 pods available
apps/v1 ReplicaSet | spec: {replicas: 1}, status: {observedGeneration: 2, conditions: [{type: ReplicaFailure, status: "True", message: quota}]} | Waiting("0 of 1 pods available; ReplicaFailure is True: quota
batch/v1 Job | status: {failed: 2, active: 1} | Waiting("not complete
batch/v1 Job | status: {conditions: [{type: FailureTarget, status: "True", reason: DeadlineExceeded}]} | Failed("FailureTarget is True (DeadlineExceeded)
batch/v1 Job | status: {conditions: [{type: Failed, status: "False"}, {type: Complete, status: "True"}]} | Ready
v1 Pod | status: {phase: Succeeded} | Ready
v1 Pod | status: {phase: Running} | Waiting
v1 Pod | status: {phase: Failed, reason: Evicted} | Failed("Failed (Evicted)
v1 Node | status: {conditions: [{type: Ready, status: Unknown}]} | Waiting("Ready is Unknown
v1 PersistentVolumeClaim | status: {phase: Pending} | Waiting
v1 PersistentVolumeClaim | status: {phase: Lost} | Failed
apiextensions.k8s.io/v1 CustomResourceDefinition | status: {} | Waiting("it has no Established
apiextensions.k8s.io/v1 CustomResourceDefinition | status: {conditions: [{type: NamesAccepted, status: "False"}]} | Failed
apiregistration.k8s.io/v1 APIService | status: {conditions: [{type: Available, status: "True"}]} | Ready
ex.test/v1 Job | spec: {} | Ready
ex.test/v1 Foo | status: {conditions: [{type: Stalled, status: "True"}, {type: Ready, status: "True"}]} | Failed("Stalled is True
ex.test/v1 Foo | status: {conditions: [{type: Stalled, status: "True", observedGeneration: 1}]} | Waiting("its controller
ex.test/v1 Foo | status: {conditions: [{type: Stalled, status: "False"}]} | Ready
ex.test/v1 Foo | status: {conditions: [{type: Reconciling, status: "True"}]} | Waiting("Reconciling
ex.test/v1 Foo | status: {conditions: [{type: Ready, status: "False"}]} | Waiting
ex.test/v1 Foo | status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]} | Waiting"#;

    #[test]
    fn each_kind_is_judged_by_its_own_rule() {
        for case in CASES.trim().lines() {
            let [kind, rest, verdict] = Vec::from_iter(case.split(" | "))[..] else {
                panic!("{case}")
            };
            let kind = kind.replace(' ', ", kind: ");
            let text = format!("{{apiVersion: {kind}, metadata: {{generation: 2}}, {rest}}}");
            let found = ready(&crate::yaml::documents(text.as_bytes()).unwrap()[0].value);
            assert!(format!("{found:?}").starts_with(verdict), "{case}: {found:?}");
        }
    }
}
