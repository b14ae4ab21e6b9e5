//! A map in a file that processes share, and whose use costs little however much else it holds.
//!
//! A line is a key and its value, both in JSON, with a tab between them. Lines are only appended,
//! and the last one for a key counts. Only the values that are asked for are parsed.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The value of a key that has been removed.
const NONE: &str = "null";

/// Lets `change` see, set and remove the values of `keys`, while no other process does.
pub fn revise<K: Serialize + Ord + Clone, V: Serialize + DeserializeOwned, R>(
    path: &Path,
    keys: impl IntoIterator<Item = K>,
    change: impl FnOnce(&mut BTreeMap<K, V>) -> R,
) -> io::Result<R> {
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    file.lock()?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    // A process that was killed may have left half a line.
    let whole = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
    if whole < bytes.len() {
        file.set_len(whole as u64)?;
    }
    let lines = str::from_utf8(&bytes[..whole]).map_err(io::Error::other)?.lines();

    let unset = |key| Ok((serde_json::to_string(&key)?, (key, NONE)));
    let mut stored: HashMap<_, _> = keys.into_iter().map(unset).collect::<io::Result<_>>()?;
    for (name, text) in lines.filter_map(|line| line.split_once('\t')) {
        if let Some((_, latest)) = stored.get_mut(name) {
            *latest = text;
        }
    }
    let mut values = BTreeMap::new();
    for (key, text) in stored.values().filter(|(_, text)| *text != NONE) {
        values.insert(key.clone(), serde_json::from_str(text)?);
    }

    let outcome = change(&mut values);
    let mut added = Vec::new();
    for (name, (key, before)) in &stored {
        let now = serde_json::to_string(&values.get(key))?;
        if now != *before {
            writeln!(added, "{name}\t{now}")?;
        }
    }
    file.write_all(&added)?;
    Ok(outcome)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    type Map = BTreeMap<&'static str, String>;

    fn put(path: &Path, key: &'static str, value: &str) -> Option<String> {
        revise(path, [key], |map: &mut Map| map.insert(key, value.into())).unwrap()
    }

    #[test]
    fn it_behaves_as_a_map_and_shows_only_what_is_asked_for() {
        let texts = ["a", "", "null", "a\tb", "a\nb", "a\r", "\"a\"", "名前"];
        let (file, mut model) = (tempfile::NamedTempFile::new().unwrap(), Map::new());
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let [key, other, value] = [(); 3].map(|()| random.choice(texts).unwrap());
            let mut expected = model.clone();
            expected.retain(|own, _| [key, other].contains(own));
            let removes = random.bool();
            let change = |map: &mut Map| {
                if removes { map.remove(key) } else { map.insert(key, value.into()) }
            };
            change(&mut model);
            let look_and_change = |map: &mut Map| (map.clone(), change(map)).0;
            assert_eq!(revise(file.path(), [key, other], look_and_change).unwrap(), expected);
        }
    }

    #[test]
    fn only_what_has_changed_is_written_and_the_rest_is_not_parsed() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "\"other\"\tno JSON\n").unwrap();
        assert_eq!(
            [put(file.path(), "a", "1"), put(file.path(), "a", "1")],
            [None, Some("1".into())]
        );
        assert_eq!(fs::read_to_string(&file).unwrap(), "\"other\"\tno JSON\n\"a\"\t\"1\"\n");
    }

    #[test]
    fn half_a_line_counts_for_nothing() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let (first, second) = ("\"a\"\t\"1\"\n", "\"a\"\t\"名前\"\n");
        for length in 0..second.len() {
            fs::write(&file, [first.as_bytes(), &second.as_bytes()[..length]].concat()).unwrap();
            assert_eq!(put(file.path(), "a", "2").as_deref(), Some("1"));
            assert_eq!(put(file.path(), "a", "3").as_deref(), Some("2"));
        }
    }

    #[test]
    fn writers_take_turns() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let count = |map: &mut BTreeMap<u8, u32>| {
            *map.entry(0).and_modify(|count| *count += 1).or_default()
        };
        let often = || (0..50).for_each(|_| drop(revise(file.path(), [0], count)));
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(often))));
        assert_eq!(revise(file.path(), [0], count).unwrap(), 200);
    }
}
