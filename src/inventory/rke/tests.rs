use super::*;

fn read(text: &str) -> Result<Inventory, Failure> {
    let file = &yaml::documents_as_text(text.as_bytes()).unwrap()[0].value;
    let request = Request { path: "/site/prod.yml".into(), require_control_plane: true };
    describe(file, file["nodes"].as_array().unwrap(), &request)
}

const NODE: &str = "address: a, user: u, role: [controlplane]";

#[test]
fn scalars_keep_their_spelling_as_they_do_for_rke() {
    let node = format!("{NODE}, hostname_override: 007, labels: {{gpu: yes, v: 1.10, on: }}");
    let host = &read(&format!("nodes: [{{{node}}}]")).unwrap().hosts[0];
    assert_eq!(host.name, "007");
    assert_eq!(host.vars["node_labels"], json!({"gpu": "yes", "v": "1.10", "on": ""}));
    assert_eq!(host.vars["muster_kubeconfig"], "/site/kube_config_prod.yml");
}

#[test]
fn the_key_is_the_nodes_then_the_clusters_and_none_with_an_agent() {
    for (top, node, key) in [
        ("", "", json!("~/.ssh/id_rsa")),
        ("ssh_key_path: ./all", "ssh_key_path: ''", json!("/site/all")),
        ("ssh_key_path: all", "ssh_key_path: /own", json!("/own")),
        ("ssh_agent_auth: yes", "ssh_key_path: /own", Value::Null),
        ("", "ssh_agent_auth: true", json!("~/.ssh/id_rsa")),
    ] {
        let hosts = read(&format!("{top}\nnodes: [{{{NODE}, {node}}}]")).unwrap().hosts;
        assert_eq!(json!(hosts[0].vars.get("ansible_ssh_private_key_file")), key, "{top} {node}");
    }
}

#[test]
fn a_key_in_the_wrong_field_is_not_repeated_in_the_error() {
    for field in ["address", "user", "port", "ssh_key_path", "hostname_override"] {
        let key = "-----BEGIN KEY-----\\nSECRET".to_owned() + &"A".repeat(70);
        let failure = read(&format!("nodes: [{{{NODE}, {field}: \"{key}\"}}]")).unwrap_err();
        assert!(!json!(failure).to_string().to_uppercase().contains("SECRET"), "{field}");
    }
}

#[test]
fn whatever_a_field_holds_the_file_is_refused_or_safe_for_ssh() {
    let fields = "address user port role labels taints ssh_key_path hostname_override";
    let values = ["''", "~", "[]", "[[x]]", "{a: [b]}", "-oX=y", "'a b'", "'{{ 1 }}'", "0", "b"];
    let mut random = fastrand::Rng::with_seed(6);
    let mut accepted = 0;
    for _ in 0..1000 {
        let mut field = || {
            let name = random.choice(fields.split(' ').collect::<Vec<_>>()).unwrap();
            format!("{name}: {} ", random.choice(values).unwrap())
        };
        let text = format!("bastion_host: {{{}}}\nnodes: [{{{NODE}, {}}}]", field(), field());
        match read(&text) {
            Ok(inventory) => {
                let host = &inventory.hosts[0];
                assert!(crate::host::names::check(&host.name).is_ok(), "{text}");
                for variable in ["ansible_host", "ansible_user"] {
                    assert!(
                        host.vars[variable].as_str().unwrap().chars().all(char::is_alphanumeric)
                    );
                }
                assert_eq!(
                    host.has_braces,
                    json!(host.vars).to_string().contains("{{ 1"),
                    "{text}"
                );
                accepted += 1;
            }
            Err(failure) => assert!(failure.msg.contains("/site/prod.yml: "), "{text}"),
        }
    }
    assert!((100..900).contains(&accepted), "{accepted}");
}
