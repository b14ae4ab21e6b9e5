//! Gathers the objects of a task's sources, and every problem that they have.

use std::io;
use std::path::Path;

use serde_json::Value;

use super::{Manifest, Origin, files, shape};
use crate::base::failure::{Cause, Failure};
use crate::yaml::{self, Budget, MAX_FAULTS, Place};

/// All that a task's sources hold.
#[derive(Debug, Default)]
pub struct Read {
    /// The sound objects, in the order given.
    pub manifests: Vec<Manifest>,
    /// Every reason not to go on.
    pub problems: Vec<Failure>,
    /// What the user may not have meant.
    pub warnings: Vec<String>,
}

/// Reads source after source, under one set of limits. Past a limit it reads no more.
#[derive(Debug, Default)]
pub struct Reader {
    manifests: Vec<Manifest>,
    /// Each with its line, if it has one.
    problems: Vec<(Option<usize>, Failure)>,
    warnings: Vec<String>,
    budget: Budget,
    stopped: bool,
}

impl Reader {
    /// Reads a file, or the `.json`, `.yaml` and `.yml` files directly in a directory.
    pub fn path(&mut self, path: &Path) {
        let paths = if path.is_dir() { self.directory(path) } else { vec![path.to_owned()] };
        // Sizes first, so that too much is refused before any of it is parsed.
        let mut trial = self.budget.clone();
        for path in &paths {
            if let Err(error) = trial.take_input(files::size(path).unwrap_or(0)) {
                return self.refuse(&whole(path), &error);
            }
        }
        for path in &paths {
            match files::read(path, self.room()) {
                Ok(bytes) => self.text(&path.to_string_lossy(), &bytes),
                Err(error) => self.unreadable(path, &error),
            }
        }
    }

    /// Reads YAML or JSON text, which problems will call `name`.
    pub fn text(&mut self, name: &str, bytes: &[u8]) {
        if self.stopped {
            return;
        }
        let before = self.counts();
        let at = |line| Origin { file: name.to_owned(), line: Some(line) };
        let stream = yaml::stream(bytes, &mut self.budget);
        for document in stream.documents {
            self.value(&at(document.line), document.value, &document.items);
        }
        for error in &stream.errors {
            self.refuse(&at(error.line), error);
        }
        self.problems[before.1..].sort_by_key(|(line, _)| *line);
        if let Some(line) = stream.undecodable {
            let what = "the text is not UTF-8. As in kubectl, the bad bytes are read as U+FFFD";
            self.warnings.push(format!("{}: {what}.", at(line)));
        }
        self.warn_if_empty(name, before);
    }

    /// Reads the `definition` option: an object, YAML text, or a list of either.
    pub fn definition(&mut self, definition: Value) {
        let before = self.counts();
        match definition {
            Value::String(text) => return self.text("definition", text.as_bytes()),
            Value::Array(items) => {
                for (index, item) in items.into_iter().enumerate() {
                    self.inline(format!("definition[{index}]"), item);
                }
            }
            object => self.inline("definition".into(), object),
        }
        self.warn_if_empty("definition", before);
    }

    /// How many more bytes may be read.
    pub fn room(&self) -> usize {
        if self.stopped { 0 } else { self.budget.room() }
    }

    /// All that was read.
    pub fn finish(self) -> Read {
        let problems = self.problems.into_iter().map(|(_, problem)| problem).collect();
        Read { manifests: self.manifests, problems, warnings: self.warnings }
    }

    fn directory(&mut self, path: &Path) -> Vec<std::path::PathBuf> {
        let listing = match files::list(path) {
            Ok(listing) => listing,
            Err(error) => {
                self.unreadable(path, &error);
                return Vec::new();
            }
        };
        for missed in &listing.near_misses {
            let why = "as in kubectl, only lower-case .json, .yaml and .yml count in a directory";
            self.warnings.push(format!("{} is not read: {why}.", missed.display()));
        }
        if listing.manifests.is_empty() {
            let fix = "Name the directory that holds the manifests. Subdirectories are not read.";
            self.invalid(&whole(path), "the directory has no .json, .yaml or .yml file", fix);
        }
        listing.manifests
    }

    fn inline(&mut self, name: String, mut value: Value) {
        match value {
            _ if self.stopped => {}
            Value::Null => {}
            Value::String(text) => self.text(&name, text.as_bytes()),
            _ => {
                let origin = Origin { file: name, line: None };
                let admitted = yaml::json::admit(&mut value)
                    .and_then(|()| self.budget.take_json(&value.to_string()));
                match admitted {
                    Ok(()) => self.value(&origin, value, &[]),
                    Err(error) => self.refuse(&origin, &error),
                }
            }
        }
    }

    fn value(&mut self, origin: &Origin, value: Value, places: &[Place]) {
        match value {
            _ if self.stopped => {}
            Value::Array(items) => self.items(origin, items, places),
            // kubectl goes by `items` alone: a custom kind may well end in `List`.
            Value::Object(ref map) if map.contains_key("items") => self.list(origin, value, places),
            Value::Object(_) => {
                if self.is_sound(origin, &value, shape::faults(&value)) {
                    self.manifests.push(Manifest { origin: origin.clone(), value });
                }
            }
            other => {
                let what = format!("{} stands where an object should", shape::type_of(&other));
                let fix = "Write each object as a map with apiVersion, kind and metadata. \
                           Paths and URLs go in `src`.";
                self.invalid(origin, &what, fix);
            }
        }
    }

    fn list(&mut self, origin: &Origin, mut list: Value, places: &[Place]) {
        let mut faults = shape::type_faults(&list);
        let mut items = match list["items"].take() {
            Value::Array(items) => items,
            Value::Null => Vec::new(),
            other => {
                let what = format!("items is {}, not a list", shape::type_of(&other));
                faults.push((what, "Start each item with a dash."));
                Vec::new()
            }
        };
        self.is_sound(origin, &list, faults);
        // A server leaves the type out of the items of a ConfigMapList.
        let kind = shape::text(&list["kind"]).and_then(|kind| kind.strip_suffix("List"));
        if let Some(kind) = kind.filter(|kind| !kind.is_empty()) {
            let version = Value::from(shape::text(&list["apiVersion"]));
            let copied = version.as_str().map_or(0, str::len) + kind.len();
            let untyped = |item: &Value| {
                ["apiVersion", "kind"].map(|key| shape::text(&item[key])) == [None; 2]
            };
            for item in items.iter_mut().filter(|item| item.is_object() && untyped(item)) {
                if let Err(error) = self.budget.take_input(copied) {
                    return self.refuse(origin, &error);
                }
                item["apiVersion"] = version.clone();
                item["kind"] = kind.into();
            }
        } else if kind.is_none() && shape::text(&list["kind"]).is_some() {
            let what =
                "has `items`, so as in kubectl it is read as a list and is not itself applied";
            self.warnings.push(format!("{origin}: {} {what}.", shape::title(&list)));
        }
        self.items(origin, items, places);
    }

    fn items(&mut self, list: &Origin, items: Vec<Value>, places: &[Place]) {
        for (index, item) in items.into_iter().enumerate() {
            let place = places.get(index);
            let origin = match list.line {
                Some(line) => {
                    Origin { line: Some(place.map_or(line, |at| at.line)), ..list.clone() }
                }
                None => Origin { file: format!("{}[{index}]", list.file), line: None },
            };
            self.value(&origin, item, place.map_or(&[], |place| &place.items));
        }
    }

    fn is_sound(&mut self, origin: &Origin, object: &Value, faults: Vec<shape::Fault>) -> bool {
        for (what, fix) in &faults {
            self.invalid(origin, &format!("{}: {what}", shape::title(object)), fix);
        }
        faults.is_empty()
    }

    fn invalid(&mut self, origin: &Origin, what: &str, fix: &str) {
        if self.stopped {
            return;
        }
        self.stopped = self.problems.len() >= MAX_FAULTS;
        let last = format!("{what}. Nothing after this is read, with {MAX_FAULTS} problems found");
        let what = if self.stopped { &last } else { what };
        self.problems.push((origin.line, origin.problem(Cause::InvalidManifest, what, fix)));
    }

    fn unreadable(&mut self, path: &Path, error: &io::Error) {
        let fix = "Check the path and its permissions on the host that the task runs on. For a \
                   file on the controller, use `template`, or `definition` with a file lookup.";
        self.invalid(&whole(path), &format!("cannot be read: {error}"), fix);
    }

    fn refuse(&mut self, origin: &Origin, error: &yaml::Error) {
        if !error.too_large {
            self.invalid(origin, &error.reason, "Correct the YAML or JSON at that line.");
        } else if !std::mem::replace(&mut self.stopped, true) {
            let fix = "Split the input over several tasks, or write it with less nesting and \
                       fewer aliases.";
            self.problems.push((origin.line, origin.problem(Cause::TooLarge, &error.reason, fix)));
        }
    }

    fn counts(&self) -> (usize, usize) {
        (self.manifests.len(), self.problems.len())
    }

    fn warn_if_empty(&mut self, name: &str, before: (usize, usize)) {
        if self.counts() == before && !self.stopped {
            self.warnings.push(format!("{name} holds no objects."));
        }
    }
}

fn whole(path: &Path) -> Origin {
    Origin { file: path.to_string_lossy().into_owned(), line: None }
}
