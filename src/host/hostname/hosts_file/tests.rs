use super::*;

fn is_local(address: IpAddr) -> bool {
    address.is_loopback() || matches!(&*address.to_string(), "192.0.2.1" | "2001:db8::1")
}

/// The file after a rename, on a host that has 192.0.2.1 and 2001:db8::1 and searches `corp`.
fn renamed(text: &[u8], old: &str, new: &str) -> Vec<u8> {
    let mut file = HostsFile::parse(text);
    file.rename(old, new, &Facts { is_local, search: &["corp".to_owned()] });
    if !file.has(new) {
        file.add(new);
    }
    file.bytes()
}

#[track_caller]
fn assert_renamed(old: &str, new: &str, before: &str, after: &str) {
    assert_eq!(String::from_utf8(renamed(before.as_bytes(), old, new)).unwrap(), after);
    assert_eq!(renamed(after.as_bytes(), new, new), after.as_bytes());
}

#[test]
fn spacing_comments_and_line_ends_survive() {
    let before = "\u{feff}127.0.0.1\tlocalhost  A_1 # a_1\r\n#192.0.2.1 a_1\r\n ::1 a_1 a_10";
    let after = "\u{feff}127.0.0.1\tlocalhost  b # a_1\r\n#192.0.2.1 a_1\r\n ::1 b a_10";
    assert_renamed("a_1", "b", before, after);
}

#[test]
fn the_short_and_the_dotted_name_change_together() {
    assert_renamed("a", "b", "192.0.2.1 a.lab a db\n", "192.0.2.1 b.lab b db\n");
    assert_renamed("a", "b.org", "127.0.1.1\ta\n", "127.0.1.1\tb.org b\n");
    assert_renamed("a.lab", "b.org", "192.0.2.1 a.lab a\n", "192.0.2.1 b.org b\n");
    assert_renamed("a.lab", "a", "192.0.2.1 a.lab\n", "192.0.2.1 a.lab a\n");
    assert_renamed("a_1", "a-1", "127.0.1.1 a_1 a-1\n", "127.0.1.1 a-1\n");
}

fn doubts(text: &str, old: &str, new: &str) -> Vec<String> {
    let after = HostsFile::parse(&renamed(text.as_bytes(), old, new));
    after.doubts(old, new, &Facts { is_local, search: &[] })
}

#[test]
fn a_name_that_only_begins_with_the_old_one_stays_and_is_pointed_out() {
    for (before, after) in [
        ("127.0.1.1 registry registry.k8s.io\n", "127.0.1.1 b registry.k8s.io\n"),
        ("127.0.1.1 registry.k8s.io registry\n", "127.0.1.1 registry.k8s.io b\n"),
        ("127.0.1.1 registry.example.org\n", "127.0.1.1 b registry.example.org\n"),
        ("::1 localhost registry.example.org registry\n", "::1 localhost registry.example.org b\n"),
        ("192.0.2.1 registry.lab registry registry.org\n", "192.0.2.1 b.lab b registry.org\n"),
    ] {
        assert_renamed("registry", "b", before, after);
        assert_eq!(doubts(before, "registry", "b").len(), 1, "{before}");
    }
    assert_renamed("a.lab", "b.lab", "192.0.2.1 a.other a.lab\n", "192.0.2.1 a.other b.lab\n");
}

#[test]
fn a_name_in_one_of_the_hosts_domains_is_the_hosts_wherever_it_stands() {
    let before = "2001:db8::1 a.lab\n192.0.2.1 a.lab a a.corp a.cluster.local\n0.0.0.0 a\n";
    let after = "2001:db8::1 b.lab b\n192.0.2.1 b.lab b b.corp b.cluster.local\n0.0.0.0 a\n";
    assert_renamed("a", "b", before, after);
    assert_eq!(doubts(before, "a", "b"), [""; 0]);
}

#[test]
fn a_line_with_an_address_that_the_host_lacks_stays_and_is_pointed_out() {
    let others = "203.0.113.1 a\n2001:db8::9 a.lab a\n203.0.113.2 a.other\n";
    assert_renamed("a", "b", others, &format!("{others}127.0.1.1 b\n"));
    let doubts = doubts(others, "a", "b");
    assert_eq!(doubts.len(), 2);
    assert!(doubts[1].starts_with("Line 2 of /etc/hosts keeps a.lab"), "{doubts:?}");
    let cluster = "192.0.2.9 a\n192.0.2.1 b\n192.0.2.7 a.other\n";
    assert_renamed(
        "a",
        "b",
        &format!("127.0.1.1 a\n{cluster}"),
        &format!("127.0.1.1 b\n{cluster}"),
    );
}

#[test]
fn a_host_without_a_line_gets_one_and_localhost_keeps_its_names() {
    let stock = "127.0.0.1 localhost localhost.localdomain";
    assert_renamed("localhost.localdomain", "b", stock, &format!("{stock}\n127.0.1.1 b\n"));
    assert_renamed("a", "b.org", "# none\r\n", "# none\r\n127.0.1.1 b.org b\r\n");
    assert_renamed("a", "b", "127.0.1.1\timage\n", "127.0.1.1\tb image\n");
    assert_renamed("b", "b", "127.0.1.1 b.lab\n", "127.0.1.1 b.lab b\n");
}

#[test]
fn whatever_the_file_holds_only_lines_with_the_hosts_name_change() {
    let starts = ["127.0.0.1 ", "127.0.1.1\t", "192.0.2.1 ", "192.0.2.9  ", "::1 ", "#", "", " x "];
    let words: [&[u8]; 10] =
        [b"old ", b"OLD.lab ", b"new", b"localhost ", b"db ", b"#", b"\xff", b"\t", b"\r", b"."];
    let mut random = fastrand::Rng::with_seed(53);
    for _ in 0..3000 {
        let mut text = Vec::new();
        for _ in 0..random.usize(..6) {
            text.extend(random.choice(starts).unwrap().bytes());
            text.extend((0..random.usize(..5)).flat_map(|_| random.choice(words).unwrap()));
            text.push(b'\n');
        }
        assert_eq!(HostsFile::parse(&text).bytes(), text);
        let new = random.choice(["new", "new.org", "old.org"]).unwrap();
        let after = renamed(&text, random.choice(["old", "old.lab"]).unwrap(), new);
        let (was, is) = (HostsFile::parse(&text), HostsFile::parse(&after));
        assert!(is.has(new) && is.0.len() <= was.0.len() + 1, "{}", text.escape_ascii());
        assert_eq!(renamed(&after, new, new), after);
        for (was, is) in was.0.iter().zip(&is.0) {
            assert_eq!((&was.head, &was.tail), (&is.head, &is.tail));
            let others = was.names.iter().filter(|(_, name)| !same(short(name), "old"));
            assert!(others.clone().all(|(_, name)| is.names.iter().any(|(_, k)| same(k, name))));
            let is_foreign = !was.address.is_some_and(is_local);
            if is_foreign || (others.count() == was.names.len() && was.address != Some(OWN)) {
                assert_eq!(was.names, is.names);
            }
        }
    }
}
