//! Gathers the objects of a task's sources, and every problem that they have.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::helm::{self, Part};
use super::load::{Form, Loaded, Loader};
use super::{Coverage, Manifest, Origin, kustomize, shape, vault};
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
    /// What became of subdirectories and links.
    pub coverage: Coverage,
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
    coverage: Coverage,
}

impl Reader {
    /// Reads a file, or the `.json`, `.yaml` and `.yml` files directly in a directory.
    pub fn path(&mut self, path: &Path) {
        let mut loader = Loader::on_host(self.budget.clone());
        loader.plain(path);
        self.loaded(loader.finish());
    }

    /// Reads a path of `src`. Kustomize may take `limit` for each kustomization.
    pub async fn source(&mut self, path: &Path, recursive: bool, limit: Duration) {
        if !self.stopped {
            let mut loader = Loader::on_host(self.budget.clone());
            loader.source(path, recursive, limit).await;
            self.loaded(loader.finish());
        }
    }

    /// Reads what was loaded here or on the controller.
    pub fn loaded(&mut self, Loaded { texts, warnings, coverage, problems }: Loaded) {
        self.coverage.add(coverage);
        self.warnings.extend(warnings);
        problems.into_iter().for_each(|problem| self.add(None, problem));
        for text in texts {
            self.parse(&text.name, &text.content, text.form != Form::Rendered);
        }
    }

    /// Reads YAML or JSON text, which problems will call `name`.
    pub fn text(&mut self, name: &str, bytes: &[u8]) {
        self.parse(name, bytes, true);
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
        Read {
            manifests: self.manifests,
            problems,
            warnings: self.warnings,
            coverage: self.coverage,
        }
    }

    fn parse(&mut self, name: &str, bytes: &[u8], has_lines: bool) {
        let whole = Origin { file: name.to_owned(), line: None };
        if self.stopped {
            return;
        } else if helm::is_package(bytes) {
            return self.add(None, Part::Package.problem(&whole));
        } else if vault::is_encrypted(bytes) {
            return self.add(None, vault::still_encrypted(&whole));
        }
        let before = self.counts();
        let at = |line| Origin { line: has_lines.then_some(line), ..whole.clone() };
        let stream = yaml::stream(bytes, &mut self.budget);
        if let Some(first) = stream.errors.first()
            && !first.too_large
            && helm::breaks_at(bytes, first.line)
        {
            return self.add(Some(first.line), Part::Template.problem(&at(first.line)));
        }
        for document in stream.documents {
            let (origin, value) = (at(document.line), document.value);
            let problem = vault::inline_value(&origin, &value, bytes)
                .or_else(|| kustomize::stray_line(&origin, &value).filter(|_| !has_lines));
            match problem {
                Some(problem) => self.add(origin.line, problem),
                None => self.value(&origin, value, &document.items),
            }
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
            Value::Object(_) if helm::is_metadata(&value) => {
                self.add(origin.line, Part::Metadata.problem(origin));
            }
            Value::Object(_) if helm::is_values(origin, &value) => {
                self.add(origin.line, Part::Values.problem(origin));
            }
            Value::Object(_)
                if shape::text(&value["metadata"]["name"]).is_some_and(helm::has_directive) =>
            {
                self.add(origin.line, Part::Template.problem(origin));
            }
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
        self.add(origin.line, origin.problem(Cause::InvalidManifest, what, fix));
    }

    fn refuse(&mut self, origin: &Origin, error: &yaml::Error) {
        if error.too_large {
            self.add(origin.line, origin.too_large(&error.reason));
        } else {
            self.invalid(origin, &error.reason, "Correct the YAML or JSON at that line.");
        }
    }

    fn add(&mut self, line: Option<usize>, mut problem: Failure) {
        if self.stopped {
            return;
        }
        let is_last = self.problems.len() >= MAX_FAULTS;
        if is_last {
            problem.msg +=
                &format!(". Nothing after this is read, with {MAX_FAULTS} problems found");
        }
        self.stopped = is_last || problem.cause == Cause::TooLarge;
        self.problems.push((line, problem));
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
