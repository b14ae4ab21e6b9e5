use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::*;
use crate::failure::Outlook;

fn config(server: &str, user: Value) -> Value {
    json!({
        "clusters": [{"name": "c", "cluster": {"server": server}}],
        "users": [{"name": "u", "user": user}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "x",
    })
}

fn resolve(options: Value) -> Result<Target, Failure> {
    let later = SystemTime::now() + Duration::from_secs(60);
    serde_json::from_value::<Options>(options).unwrap().resolve(later)
}

#[test]
fn the_first_definition_wins_and_paths_follow_its_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = |name: &str| directory.path().join(name);
    fs::write(path("token"), "from-file\n").unwrap();
    let first = config("https://first:6443", json!({"token": "inline", "tokenFile": "token"}));
    fs::write(path("a"), first.to_string()).unwrap();
    fs::write(path("b"), config("https://second:6443", json!({})).to_string()).unwrap();
    let target = resolve(json!({"kubeconfig": [path("missing"), path("a"), path("b")]})).unwrap();
    assert_eq!(target.address(), "https://first:6443");
    assert_eq!(target.credentials.token.unwrap().expose(), "from-file");
}

#[test]
fn a_kubeconfig_that_is_missing_or_being_written_is_waited_for() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let options: Options = serde_json::from_value(json!({"kubeconfig": file.path()})).unwrap();
    let outlook = |since| options.resolve(since).unwrap_err().outlook;
    let later = SystemTime::now() + Duration::from_secs(60);
    assert_eq!(outlook(later), Outlook::Passing);
    fs::write(file.path(), r#"{"clusters": []}"#).unwrap();
    assert_eq!(outlook(SystemTime::UNIX_EPOCH), Outlook::Passing);
    assert_eq!(outlook(later), Outlook::Doubtful);
}

#[test]
fn a_value_of_the_wrong_type_is_located_but_not_quoted() {
    let content = config("https://a", json!({"as-groups": "s3cret"}));
    let failure = resolve(json!({"kubeconfig": content})).unwrap_err();
    assert!(failure.msg.contains("users[0].user.as-groups"), "{failure}");
    assert!(!failure.msg.contains("s3cret"));
}

#[test]
fn stored_credentials_are_not_sent_over_plain_http() {
    let content = config("http://127.0.0.1:8080", json!({"token": "t"}));
    assert_eq!(resolve(json!({"kubeconfig": content})).unwrap().credentials.token, None);
}
