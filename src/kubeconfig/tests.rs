use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::*;
use crate::base::failure::Retry;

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
    serde_json::from_value::<Options>(options).unwrap().resolve_stored(later)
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
    let retry = |since| options.resolve_stored(since).unwrap_err().retry;
    let later = SystemTime::now() + Duration::from_secs(60);
    assert_eq!(retry(later), Retry::UntilDeadline);
    fs::write(file.path(), r#"{"clusters": []}"#).unwrap();
    assert_eq!(retry(SystemTime::UNIX_EPOCH), Retry::UntilDeadline);
    assert_eq!(retry(later), Retry::Briefly);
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

#[test]
fn text_is_a_kubeconfig_whatever_ends_its_lines() {
    for end in ["\n", "\r\n", "\r"] {
        let text = format!("# lab{end}{}{end}", config("https://a", json!({})));
        assert_eq!(resolve(json!({"kubeconfig": text})).unwrap().address(), "https://a");
    }
}

const SECRET: &str = "s3cret";

/// A kubeconfig with every field that is read, and [`SECRET`] in each that may hold one.
fn full() -> Value {
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1", "command": "login", "args": [SECRET],
        "env": [{"name": "A", "value": SECRET}], "provideClusterInfo": true,
    });
    let user = json!({
        "token": SECRET, "username": "u", "password": SECRET, "exec": exec,
        "client-certificate-data": "AAAA", "client-key-data": "s3cretAA",
        "auth-provider": {"name": "oidc", "config": {"id-token": SECRET}},
        "as": "a", "as-uid": "1", "as-groups": ["g"], "as-user-extra": {"k": ["v"]},
    });
    let mut whole = config(&format!("https://u:{SECRET}@[::1]:6443/path"), user);
    let cluster = &mut whole["clusters"][0]["cluster"];
    cluster["proxy-url"] = format!("socks5://u:{SECRET}@proxy").into();
    cluster["certificate-authority-data"] = "AAAA".into();
    cluster["extensions"] = json!([{"name": "client.authentication.k8s.io/exec"}]);
    whole
}

fn read(kubeconfig: Value) -> Result<Target, Failure> {
    Options { kubeconfig: Some(kubeconfig), ..Options::default() }.resolve_stored(SystemTime::now())
}

/// Replaces or removes one value, at a random depth.
fn damage(value: &mut Value, random: &mut fastrand::Rng) {
    let children: Vec<&mut Value> = match value {
        Value::Object(map) => map.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    if let Some(child) = random.choice(children).filter(|_| random.u8(..8) > 0) {
        return damage(child, random);
    }
    let old = value.take();
    let others = [
        json!(null),
        json!(""),
        json!(7),
        json!(true),
        json!("\0\n%"),
        json!([old]),
        json!({"x": old}),
    ];
    *value = random.choice(others).unwrap();
}

#[test]
fn a_damaged_structure_is_read_or_refused_and_its_secrets_never_shown() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..1000 {
        let mut content = full();
        (0..random.u8(1..4)).for_each(|_| damage(&mut content, &mut random));
        let outcome = read(format!("{content}\n#").into());
        assert!(!format!("{outcome:?}").contains(SECRET), "{outcome:?}");
        if let Err(failure) = outcome {
            assert_eq!(failure.cause, Cause::InvalidKubeconfig, "{failure}");
            refused += 1;
        }
    }
    assert!((100..950).contains(&refused), "{refused}");
}

#[test]
fn damaged_text_is_read_or_refused_and_its_token_never_shown() {
    let clean = format!(
        "current-context: x\nclusters:\n- name: c\n  cluster: {{server: 'https://m:6443'}}\n\
         contexts:\n- name: x\n  context: {{cluster: c, user: u}}\n\
         users:\n- name: u\n  user:\n    token: {SECRET}\n"
    );
    assert!(read(clean.clone().into()).is_ok());
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..1000 {
        let mut text = clean.clone();
        for _ in 0..random.u8(1..4) {
            let (at, sign) =
                (random.usize(17..text.len()), random.choice(b"\t\n :-'\"[{&*!%#|\\").unwrap());
            text.replace_range(at..at + random.usize(..2), &char::from(*sign).to_string());
        }
        if let Err(failure) = read(text.clone().into()) {
            assert_eq!(failure.cause, Cause::InvalidKubeconfig, "{text}");
            assert!(!failure.msg.contains(SECRET), "{failure}");
        }
    }
}
