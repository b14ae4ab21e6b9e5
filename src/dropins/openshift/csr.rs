//! `oc_csr_approve`: 3.11's, which takes `node_list`, and that of 4.x, which takes `nodename`.

use serde_json::{Map, Value, json};

use super::Call;
use super::args::Args;
use crate::apply::Settings;
use crate::base::failure::Failure;
use crate::base::retry::Stop;
use crate::node::csr::{Allowed, Approval, Policy, Purpose};
use crate::tasks::extend;

/// 3.11 gives a master's kubelet the administrator's kubeconfig to bootstrap with.
const ADMINISTRATOR: &str = "system:admin";

pub async fn run(mut args: Args, call: &Call<'_>) -> Result<Value, Stop> {
    let is_4 = !args.has("node_list");
    let (mut nodes, single) = (args.words("node_list")?, args.word("nodename")?);
    let addresses = args.words("addresses")?.into_iter().map(Allowed::try_from);
    let addresses = Result::from_iter(addresses);
    let addresses = addresses.map_err(|why| args.wrong(&format!("addresses: {why}")))?;
    // No oc is run, and `timeout` takes the place of a count of tries.
    args.text("oc_bin")?;
    args.count("run_attempts")?;
    args.finish()?;
    if is_4 != single.is_some() {
        return Err(args.wrong("give one of node_list and nodename").into());
    }
    nodes.extend(single);
    nodes.sort();
    nodes.dedup();
    let policy = &Policy {
        addresses,
        // 3.11's upgrade has the kubelet of a Node that exists bootstrap anew.
        rejoin: !is_4,
        administrator: (!is_4).then_some(ADMINISTRATOR),
        // Its roles cannot name them, and the kubelet could as well report them.
        all_interfaces: !is_4,
        ..Policy::default()
    };

    let settings = &call.context.settings(Settings { wait: true, ..Settings::default() });
    let (verdicts, changes) = (&call.checkpoint.verdicts, &call.checkpoint.changes);
    let peers = &call.context.peers;
    let approval = Approval { nodes: &nodes, policy, settings, peers, verdicts, changes };
    let outcome = call.perform_bare(async |cluster| {
        approval.attempt(cluster.client, cluster.deadline).await.map(|()| json!({"rc": 0}))
    });
    let outcome = outcome.await.map_err(|stop| stop.map(as_the_original_fails));

    let lines = |purpose, closing: Option<String>| {
        let approved = verdicts.approved(changes, purpose).into_iter().map(|(name, node)| {
            let line = format!("certificatesigningrequest.certificates.k8s.io/{name} approved\n");
            if is_4 { format!("{node}: {line}") } else { line }
        });
        Value::from_iter(approved.chain(closing))
    };
    let own = nodes.first().filter(|_| is_4 && outcome.is_ok() && !settings.check_mode);
    let present = own.map(|node| format!("Node {node} is present in node list"));
    let ready =
        own.filter(|it| verdicts.serves(it)).map(|node| format!("Node {node} API is ready"));
    let results = [
        ("client_approve_results".to_owned(), lines(Purpose::Client, present)),
        ("server_approve_results".to_owned(), lines(Purpose::Serving, ready)),
        ("refused".to_owned(), json!(verdicts.refused())),
    ];
    extend(outcome, Map::from_iter(results))
}

fn as_the_original_fails(failure: Failure) -> Failure {
    failure.with("rc", 1).with("state", "unknown")
}
