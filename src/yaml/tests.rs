//! The right values here were taken from kubectl 1.34.

use serde_json::{Value, json};

use super::*;

fn values(text: impl AsRef<[u8]>) -> Value {
    documents(text.as_ref()).unwrap().into_iter().map(|document| document.value).collect()
}

fn fault(text: impl AsRef<[u8]>) -> Error {
    documents(text.as_ref()).unwrap_err()
}

#[test]
fn scalars_mean_what_they_mean_to_kubectl() {
    let read = values("[0644, 0o644, 089, 1e3, 0x1F, 1_000, -0b11, 1.0, 1.5, y, Off, ~, '0644']");
    assert_eq!(
        read[0],
        json!([420, 420, 89, 1000, 31, 1000, -3, 1, 1.5, true, false, null, "0644"])
    );
    let texts = ["2001-12-14", "1:30", "=", "1e999", "0x", "yEs", "-inf", "1.2.3", "<<"];
    assert_eq!(values(format!("[{}]", texts.join(", ")))[0], json!(texts));
    let tagged = values("[!!str 1, !!int '2', !!float 3, !!binary aGk=, !mine 4]");
    assert_eq!(tagged[0], json!(["1", 2, 3, "hi", "4"]));
    assert_eq!(values("a: 18446744073709551615")[0]["a"], json!(1.8446744073709552e19));
}

#[test]
fn keys_become_text_and_the_last_one_wins() {
    let read = values("{on: a, 010: b, 1.50: c, 1e6: d, .inf: e, k: 1, k: 2}");
    assert_eq!(
        read[0],
        json!({"true": "a", "8": "b", "1.5": "c", "1e+06": "d", ".inf": "e", "k": 2})
    );
}

#[test]
fn as_text_keeps_every_spelling_but_null() {
    let read = documents_as_text(b"on: [yes, 1.10, 007, .inf, ~]\n<<: {a: 1}").unwrap();
    assert_eq!(read[0].value, json!({"on": ["yes", "1.10", "007", ".inf", null], "a": "1"}));
}

#[test]
fn a_merge_replaces_the_keys_above_it_and_its_first_source_wins() {
    let read = values("a: &a {p: 1, q: 1}\nb: &b {q: 2, r: 2}\nc: {p: 0, <<: [*a, *b], r: 3}");
    assert_eq!(read[0]["c"], json!({"p": 1, "q": 1, "r": 3}));
}

#[test]
fn spellings_that_only_kubectls_parser_takes_are_read() {
    let read = values(r#"{a: "it\'s \\'", b: 'c:\', c: [host:, x\'], "d":[1]}"#);
    assert_eq!(read[0], json!({"a": "it's \\'", "b": "c:\\", "c": ["host:", "x\\'"], "d": [1]}));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "a: é\n---\nb: |\n  x\n  y\n";
    let utf16 = |order: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{clean}").encode_utf16().flat_map(order).collect()
    };
    let saved = [
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.trim_end().into(),
        format!("\u{feff}---\n---\n{clean}--- # end\nnull\n").into(),
        clean.replace("---\n", "\u{feff}---\n\u{feff}").into(),
        clean.replace("---", "...").into(),
        [b"# caf\xe9\n", clean.as_bytes()].concat(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for bytes in saved {
        assert_eq!(values(&bytes), json!([{"a": "é"}, {"b": "x\ny\n"}]), "{bytes:?}");
    }
}

#[test]
fn json_values_may_follow_one_another_and_know_their_lines() {
    let read = documents(b"\n{\"a\": 1.0}{\"b\": \"\\ud83d\\ude00\"}\n{\"items\": [\n{},\n\t{}]}")
        .unwrap();
    assert_eq!(Vec::from_iter(read.iter().map(|document| document.line)), [2, 2, 3]);
    assert_eq!((&read[0].value, &read[1].value), (&json!({"a": 1}), &json!({"b": "😀"})));
    assert_eq!(Vec::from_iter(read[2].items.iter().map(|item| item.line)), [4, 5]);
}

#[test]
fn a_fault_has_its_line_and_none_of_the_text() {
    let cases: [(&[u8], usize, &str); 14] = [
        (b"a:\xc2\xa0hunter2\nb: 1", 2, "no-break space"),
        (b"a:\n\thunter2: 1", 2, "a tab"),
        (b"a: 1\n---\nb: *hunter2", 3, "no anchor"),
        (b"a: &hunter2 [*hunter2]", 1, "its own anchor"),
        (b"a: 1\nhunter2\n\nb: 1", 2, "expected ':'"),
        (b"a: 1\nb: !!int hunter2", 2, "tag"),
        (b"a: 1\nb: [!hunter2, c]", 2, "tag"),
        (b"a: 1\nb: .inf", 2, ".inf"),
        (b"a: 1\nb: {{ hunter2 }}", 2, "unrendered"),
        (b"a: 1\n--- hunter2", 2, "---"),
        (b"a: 1\nb: hunter2\x00", 2, "control"),
        (b"a: 1\nb: hunter2\xe9", 2, "UTF-8"),
        (b"  a: 1\nb: hunter2", 2, "follows the end"),
        (b"{\"a\": 1}\n{\"b\":\n\"hunter2\" 1}", 3, "JSON"),
    ];
    for (text, line, words) in cases {
        let error = fault(text);
        assert_eq!((error.line, error.too_large), (line, false), "{error}");
        assert!(error.reason.contains(words) && !error.reason.contains("hunter2"), "{error}");
    }
}

#[test]
fn nesting_stops_at_200_in_every_style() {
    let styles: [fn(usize) -> String; 4] = [
        |depth| "[".repeat(depth) + &"]".repeat(depth),
        |depth| "{a: ".repeat(depth) + &"}".repeat(depth),
        |depth| "- ".repeat(depth) + "x",
        |depth| {
            format!(
                "- &a {}x\n- {}*a",
                "\n  ".to_owned() + &"- ".repeat(99),
                "- ".repeat(depth - 100)
            )
        },
    ];
    for style in styles {
        assert_eq!(documents(style(200).as_bytes()).unwrap().len(), 1);
        assert!(fault(style(201)).too_large && fault(style(100_000)).too_large);
    }
    let message = |depth| json::from_slice::<Value>(styles[0](depth).as_bytes());
    assert!(message(210).is_ok() && message(100_000).is_err());
}

#[test]
fn alias_bombs_are_refused_whether_deep_wide_or_spread_over_documents() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    assert!(fault("a0: &a0 x\n".to_owned() + &String::from_iter((1..10).map(level))).too_large);
    let wide =
        |copies| format!("a: &a {}\nb: [{}]\n---\n", "x".repeat(10_000), "*a,".repeat(copies));
    assert_eq!(documents(wide(1000).as_bytes()).unwrap().len(), 1);
    assert!(fault(wide(10_000)).too_large && fault(wide(1000).repeat(10)).too_large);
}

#[test]
fn values_count_alike_in_every_style_and_over_all_files() {
    // A list, two maps, two keys and two scalars.
    let weight = 1 + 2 * limits::MAP_WEIGHT + 4;
    let styles = [
        r#"[{"a{\"[": -1.5e+3}, {"b": null}]"#,
        "[{a: 1}, {b: null}]",
        "- a: 1\n- b:",
        "- &x {a: 1}\n- *x",
        "{\"a\": 1} {\"b\": true} []",
        "a: 1\n---\nb: 2\n---\n[]",
    ];
    for text in styles {
        let fits = |room| {
            let mut budget = Budget::default();
            budget.take_values(limits::MAX_VALUES - room, 1).unwrap();
            let errors = [(); 2].map(|()| stream(text.as_bytes(), &mut budget).errors);
            assert!(errors[0].is_empty() && errors[1].iter().all(|error| error.too_large));
            errors[1].is_empty()
        };
        assert!(fits(2 * weight) && !fits(2 * weight - 1), "{text}");
    }
}

#[test]
fn a_file_of_nothing_but_faults_is_not_read_to_its_end() {
    let errors = stream("--- x\n---\n".repeat(5000).as_bytes(), &mut Budget::default()).errors;
    assert_eq!(errors.len(), MAX_FAULTS + 1);
}

#[test]
fn mangled_files_never_panic_and_faults_stay_within_the_file() {
    let seeds = [
        "a: &a {b: [1, 'x', \"y\\n\"], ? c : !!str d}\ne:\n  <<: *a\n  f: |+2\n    g\n---\n- >-\n  h\n",
        "{\"items\": [{\"a\": [1.5e3, null, \"\\u00e9\"]}, {\"items\": [[]]}]} {\"b\": {}}",
    ];
    let pieces: Vec<&str> = "\n|\t|\r| |- |: |? |,|[|]|{|}|&a |*a|<<: |!|!!binary |'|\"|\\|\\'|#|%|>|---|...|é|\u{85}|\u{feff}|\u{2028}|0x|.|_"
        .split('|')
        .collect();
    let mut random = fastrand::Rng::with_seed(3);
    let (mut read, mut refused) = (0, 0);
    for round in 0..10_000 {
        let mut bytes = seeds[round % 2].as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..=bytes.len());
            let end = (start + random.usize(..3)).min(bytes.len());
            bytes.splice(start..end, pieces[random.usize(..pieces.len())].bytes());
        }
        let found = stream(&bytes, &mut Budget::default());
        let lines = 1 + bytes.iter().filter(|byte| b"\r\n".contains(byte)).count();
        assert!(found.errors.iter().all(|error| (1..=lines).contains(&error.line)), "{bytes:?}");
        let size: usize = found.documents.iter().map(|found| found.value.to_string().len()).sum();
        assert!(size < 10 * bytes.len(), "{bytes:?}");
        *if found.errors.is_empty() { &mut read } else { &mut refused } += 1;
    }
    assert!(read > 1000 && refused > 1000, "{read} read, {refused} refused");
}
