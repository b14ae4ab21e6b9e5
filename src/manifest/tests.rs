use std::fs;

use serde_json::json;

use super::*;

fn config_map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}})
}

fn read(fill: impl FnOnce(&mut Reader)) -> Read {
    let mut reader = Reader::default();
    fill(&mut reader);
    reader.finish()
}

fn found(read: &Read) -> Vec<String> {
    let line = |found: &Manifest| format!("{} {}", found.origin, shape::title(&found.value));
    read.manifests.iter().map(line).collect()
}

fn messages(read: &Read) -> Vec<&str> {
    read.problems.iter().map(|problem| problem.msg.as_str()).collect()
}

#[test]
fn lists_go_by_items_and_each_item_has_its_own_line() {
    let text = "apiVersion: v1\nkind: List\nitems:\n\
                - {apiVersion: a.io/v1, kind: AllowList, metadata: {name: a}}\n\
                - apiVersion: v1\n  kind: SecretList\n  items:\n  - metadata: {name: b}\n\
                ---\n- {apiVersion: v1, kind: Pod, metadata: {name: c}}\n\
                ---\n{apiVersion: v1, kind: List, items: null}";
    let read = read(|reader| reader.text("f", text.as_bytes()));
    assert_eq!(found(&read), ["f:4 AllowList a", "f:8 Secret b", "f:10 Pod c"]);
    assert_eq!(read.manifests[1].value["apiVersion"], "v1");
    assert_eq!((read.problems, read.warnings), (vec![], vec![]));
}

#[test]
fn every_problem_of_every_source_is_reported_in_order() {
    let text = "kind: Pod\nmetadata: {generateName: p-, labels: {v: 1.0}}\n---\na: [\n---\nhunter2\n\
                ---\n{apiVersion: v1, kind: Pod, metadata: {name: a/b, namespace: 7}}";
    let read = read(|reader| {
        reader.text("f", text.as_bytes());
        reader.definition(json!([config_map("ok"), {"apiVersion": "a/b/c", "metadata": []}]));
    });
    let expected = [
        "f:1: Pod: apiVersion is missing",
        "f:1: Pod: generateName would make a new object on every run",
        "f:1: Pod: metadata.labels.v is a number, not text",
        "f:4: did not find expected node content while parsing a flow node",
        "f:6: text stands where an object should",
        "f:8: Pod a/b: metadata.namespace is a number, not text",
        "f:8: Pod a/b: metadata.name may not be . or .., nor contain / or %",
        "definition[1]: object: kind is missing",
        "definition[1]: object: apiVersion is neither a version nor a group/version",
        "definition[1]: object: metadata is a list, not a map",
    ];
    assert_eq!(messages(&read), expected);
    assert_eq!(json!(read.problems[4].details), json!({"file": "f", "line": 6}));
    assert_eq!(found(&read), ["definition[0] ConfigMap ok"]);
}

#[test]
fn a_definition_is_a_map_a_list_or_text() {
    let text = config_map("a").to_string();
    let read = read(|reader| {
        reader.definition(config_map("a"));
        reader.definition(json!(text));
        reader.definition(json!([null, text, [config_map("a")]]));
        reader.definition(json!("# nothing"));
    });
    let origins = ["definition", "definition:1", "definition[1]:1", "definition[2][0]"];
    assert_eq!(found(&read), origins.map(|origin| format!("{origin} ConfigMap a")));
    assert_eq!(read.warnings, ["definition holds no objects."]);
}

#[test]
fn a_directory_gives_its_own_manifests_in_order_of_name() {
    let directory = tempfile::tempdir().unwrap();
    let at = |name: &str| directory.path().join(name);
    fs::create_dir_all(at("sub.yaml/empty")).unwrap();
    for name in ["b.yml", "a.json", "c.yaml", "d.txt", "e.YAML", "sub.yaml/f.yaml"] {
        fs::write(at(name), config_map(&name[..1]).to_string()).unwrap();
    }
    let all = read(|reader| reader.path(directory.path()));
    let names = Vec::from_iter(all.manifests.iter().map(|found| &found.value["metadata"]["name"]));
    assert_eq!(names, ["a", "b", "c"]);
    assert!(matches!(&all.warnings[..], [warning] if warning.contains("e.YAML is not read")));

    for (path, words) in [
        (at("sub.yaml/empty"), "has no .json"),
        (at("missing.yaml"), "No such file"),
        ("/dev/zero".into(), "not a regular file"),
    ] {
        let refused = read(|reader| reader.path(&path));
        assert!(matches!(messages(&refused)[..], [message] if message.contains(words)), "{path:?}");
    }
}

#[test]
fn the_size_limit_spans_the_task_and_is_checked_before_reading() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(crate::yaml::MAX_INPUT as u64 - 1).unwrap();
    let read = read(|reader| {
        reader.text("first", b"{}");
        assert_eq!(reader.room(), crate::yaml::MAX_INPUT - 2);
        reader.path(file.path());
        reader.text("last", b"[");
        assert_eq!(reader.room(), 0);
    });
    let last = read.problems.last().unwrap();
    assert_eq!((last.cause, &last.details["file"]), (Cause::TooLarge, &json!(file.path())));
}

#[test]
fn little_text_cannot_make_problems_or_copies_without_end() {
    let scalars = read(|reader| reader.text("a", format!("[{}1]", "1,".repeat(5000)).as_bytes()));
    assert_eq!(scalars.problems.len(), crate::yaml::MAX_FAULTS + 1);
    assert!(scalars.problems.last().unwrap().msg.contains("Nothing after this is read"));

    let items = vec![json!({"metadata": {"name": "a"}}); 300];
    let list = json!({"apiVersion": "v".repeat(1 << 20), "kind": "ThingList", "items": items});
    assert_eq!(read(|reader| reader.definition(list)).problems[0].cause, Cause::TooLarge);
}

#[test]
fn an_inline_definition_has_the_same_nesting_limit() {
    let nested = |depth| {
        let mut object = config_map("a");
        object["spec"] = (1..depth).fold(json!(1), |inner, _| Value::Array(vec![inner]));
        read(|reader| reader.definition(object))
    };
    assert_eq!(nested(200).manifests.len(), 1);
    assert_eq!(nested(201).problems[0].cause, Cause::TooLarge);
}

#[test]
fn whatever_shape_comes_in_only_whole_objects_come_out() {
    fn any(random: &mut fastrand::Rng, depth: usize) -> Value {
        let keys = ["apiVersion", "kind", "metadata", "name", "items", "labels", "generateName"];
        match random.usize(..if depth == 0 { 2 } else { 5 }) {
            0 => json!(["v1", "PodList", "List", "", null, 1, true])[random.usize(..7)].clone(),
            1 => config_map("a"),
            2 => (0..random.usize(..3)).map(|_| any(random, depth - 1)).collect(),
            _ => {
                let mut object = config_map("a");
                object[keys[random.usize(..keys.len())]] = any(random, depth - 1);
                object
            }
        }
    }
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..3000 {
        let value = any(&mut random, 4);
        let read = read(|reader| reader.text("f", format!("{value:#}").as_bytes()));
        for Manifest { value, .. } in &read.manifests {
            let named = [&value["apiVersion"], &value["kind"], &value["metadata"]["name"]];
            assert!(named.into_iter().all(|field| shape::text(field).is_some()), "{value}");
        }
        assert_ne!(read.manifests.len() + read.problems.len() + read.warnings.len(), 0, "{value}");
    }
}
