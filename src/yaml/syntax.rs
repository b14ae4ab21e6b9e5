//! From libyaml's events to a tree, with the limits checked before any alias is copied.
//!
//! kubectl's parser is a port of libyaml too, so the two agree on indentation, tabs and folding.

use std::collections::HashMap;
use std::io::BufReader;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use libyaml_safer::{Event, EventData, Parser, ScalarStyle};

use super::limits::{Budget, MAP_WEIGHT, check_alias_share, check_depth};
use super::scalar::Resolve;
use super::text::Part;
use super::tree::{Content, Node};
use super::{Document, Error, dialect};

/// What a copied value is charged besides its text, and what a copied map is charged on top.
const VALUE_COST: usize = 16;
const MAP_COST: usize = 48;

/// Reads a part as YAML.
pub(super) fn documents(
    part: Part<'_>,
    budget: &mut Budget,
    resolve: Resolve,
) -> Result<Vec<Document>, Error> {
    // libyaml refuses these too, but without a line.
    let unprintable = |character: char| {
        matches!(character, '\u{fffe}' | '\u{ffff}')
            || character.is_control() && !matches!(character, '\t' | '\n' | '\u{85}')
    };
    if let Some(offset) = part.text.find(unprintable) {
        return Err(Error::malformed(part.line_at(offset), "control characters are not allowed"));
    }
    let before = budget.clone();
    Composer::new(part, budget, resolve, false).documents().or_else(|error| {
        let text = dialect::disguise(part.text, &error.reason).ok_or(error)?;
        *budget = before;
        Composer::new(Part { text: &text, ..part }, budget, resolve, true).documents()
    })
}

/// How large a node is once its aliases are copied.
#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    weight: usize,
    bytes: usize,
    height: usize,
}

impl Size {
    fn hold(&mut self, child: Self) {
        self.values += child.values;
        self.weight += child.weight;
        self.bytes += child.bytes;
        self.height = self.height.max(child.height + 1);
    }
}

struct Composer<'a> {
    parser: Parser<BufReader<&'a [u8]>>,
    part: Part<'a>,
    budget: &'a mut Budget,
    resolve: Resolve,
    disguised: bool,
    /// The line of the latest event.
    line: usize,
    /// `None` while the anchor's node is still open.
    anchors: HashMap<String, Option<(Rc<Node>, Size)>>,
    written: usize,
    copied: usize,
}

impl<'a> Composer<'a> {
    fn new(part: Part<'a>, budget: &'a mut Budget, resolve: Resolve, disguised: bool) -> Self {
        let mut parser = Parser::new();
        parser.set_encoding(libyaml_safer::Encoding::Utf8);
        // The parser widens all that it is handed to four bytes a character, so hand it little.
        parser.set_input(BufReader::with_capacity(1024, part.text.as_bytes()));
        let anchors = HashMap::new();
        Self {
            parser,
            part,
            budget,
            resolve,
            disguised,
            line: part.line,
            anchors,
            written: 0,
            copied: 0,
        }
    }

    fn documents(mut self) -> Result<Vec<Document>, Error> {
        let mut documents = Vec::new();
        loop {
            match self.next()? {
                EventData::StreamEnd => return Ok(documents),
                EventData::DocumentStart { .. } => {
                    let first = self.next()?;
                    let (root, _) = self.node(first, 0)?;
                    let (line, items) = (root.line, root.places());
                    documents.push(Document { line, items, value: root.value()? });
                }
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Result<EventData, Error> {
        // libyaml-safer 0.3 panics at a tag that a comma follows, as in `[!a, b]`.
        match catch_unwind(AssertUnwindSafe(|| self.parser.parse())) {
            Ok(Ok(Event { data, start_mark, .. })) => {
                self.line = self.part.line + start_mark.line as usize;
                Ok(data)
            }
            Ok(Err(error)) => Err(dialect::explain(&error, self.part)),
            Err(_) => Err(self.fault("a tag has no value")),
        }
    }

    /// Reads the node that `event` opens, inside `depth` maps and lists.
    fn node(&mut self, event: EventData, depth: usize) -> Result<(Node, Size), Error> {
        let line = self.line;
        self.written += 1;
        let weight = match event {
            EventData::Alias { .. } => 0,
            EventData::MappingStart { .. } => MAP_WEIGHT,
            _ => 1,
        };
        self.budget.take_values(weight, line)?;
        let mut size = Size { values: 1, weight, bytes: VALUE_COST, height: 0 };
        let (anchor, content) = match event {
            EventData::Alias { anchor } => return self.alias(&anchor, depth),
            EventData::Scalar { anchor, tag, mut value, style, .. } => {
                if self.disguised {
                    value = dialect::reveal(&value, style);
                }
                size.bytes += value.len();
                let scalar = (self.resolve)(value, style == ScalarStyle::Plain, tag.as_deref());
                (anchor, Content::Scalar(scalar.map_err(|reason| self.fault(reason))?))
            }
            EventData::SequenceStart { anchor, .. } => {
                let mut items = self.children(anchor.as_deref(), depth + 1, &mut size)?;
                items.shrink_to_fit();
                (anchor, Content::List(items))
            }
            EventData::MappingStart { anchor, .. } => {
                size.bytes += MAP_COST;
                let mut nodes = self.children(anchor.as_deref(), depth + 1, &mut size)?.into_iter();
                let mut pairs = Vec::with_capacity(nodes.len() / 2);
                pairs.extend(std::iter::from_fn(|| nodes.next().zip(nodes.next())));
                pairs.iter().try_for_each(|(key, value)| Node::check_pair(key, value))?;
                (anchor, Content::Map(pairs))
            }
            _ => return Err(self.fault("a value is missing")),
        };
        let Some(anchor) = anchor else { return Ok((Node { line, content }, size)) };
        let is_scalar = matches!(content, Content::Scalar(_));
        let node = Rc::new(Node { line, content });
        // An anchor of the same name inside this node came later, and so it stands.
        let slot = self.anchors.entry(anchor).or_default();
        if is_scalar || slot.is_none() {
            *slot = Some((Rc::clone(&node), size));
        }
        Ok((Node { line, content: Content::Shared(node) }, size))
    }

    fn children(
        &mut self,
        anchor: Option<&str>,
        depth: usize,
        size: &mut Size,
    ) -> Result<Vec<Node>, Error> {
        check_depth(depth, self.line)?;
        self.anchors.extend(anchor.map(|anchor| (anchor.to_owned(), None)));
        size.height = 1;
        let mut nodes = Vec::new();
        loop {
            let (node, child) = match self.next()? {
                EventData::SequenceEnd | EventData::MappingEnd => return Ok(nodes),
                event => self.node(event, depth)?,
            };
            size.hold(child);
            nodes.push(node);
        }
    }

    fn alias(&mut self, anchor: &str, depth: usize) -> Result<(Node, Size), Error> {
        let (node, size) = match self.anchors.get(anchor) {
            Some(Some(found)) => found.clone(),
            Some(None) => return Err(self.fault("an alias lies inside its own anchor")),
            None => {
                let reason = "an alias has no anchor above it in this document; \
                              quote the value if it is text that starts with *";
                return Err(self.fault(reason));
            }
        };
        self.copied += size.values;
        check_depth(depth + size.height, self.line)?;
        check_alias_share(self.written, self.copied, self.line)?;
        self.budget.take_alias(size.bytes, self.line)?;
        self.budget.take_values(size.weight, self.line)?;
        Ok((Node { line: self.line, content: Content::Shared(node) }, size))
    }

    fn fault(&self, reason: &str) -> Error {
        Error::malformed(self.line, reason)
    }
}
