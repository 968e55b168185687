//! Place/transition nets in PNML, with our extension for data.

use std::path::Path;

use fieldtest_core::text::{MAX_FILE_BYTES, number, suggest};
use indexmap::IndexMap;
use roxmltree::Node;
use rustc_hash::FxHashMap;

use super::net::MOST_TOKENS;
use super::{Net, NetBuilder, Transition};
use crate::data::Lines;
use crate::expr::Scope;
use crate::formats::xml;
use crate::{Action, Error, Label, Located, Result};

/// What the type of a coloured net holds, in lower case.
const COLOURED_TYPES: [&str; 5] = ["symmetric", "highlevel", "hlpn", "hlcore", "colo"];
const COLOURED_TAGS: [&str; 5] = ["hlinscription", "hlinitialMarking", "declaration", "condition", "hlmarking"];

/// Other tools' ways of saying when a transition may fire, which would change the net's meaning if skipped.
const REFUSED_TAGS: [&str; 4] = ["guard", "readVariable", "writeVariable", "delay"];

impl Net {
    /// Reads a PNML file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse_pnml(&fieldtest_core::xml::read(&path, MAX_FILE_BYTES)?, Some(path.as_ref()))
    }

    /// Reads PNML text. Places and transitions go by their ids.
    pub fn from_pnml(text: &str) -> Result<Self> {
        Self::parse_pnml(text, None)
    }

    pub(crate) fn parse_pnml(text: &str, path: Option<&Path>) -> Result<Self> {
        let reader = Reader { lines: Lines::new(text, path), skipped: text.len() - text.trim_start().len() };
        let document = xml::parse(text.trim_start()).map_err(|(line, message)| {
            Located::at(reader.lines.line(reader.lines.at(reader.skipped).line.unwrap_or(1) + line - 1), message)
        })?;
        let root = document.root_element();
        match children(root, "net").chain(Some(root).filter(|root| tag(*root) == "net")).collect::<Vec<_>>()[..] {
            [net] => reader.net(net),
            [] => Err(reader.error(root, "there is no `net` here: this is not PNML")),
            [_, second, ..] => Err(reader.error(second, "this is a second `net`: keep one in each file")),
        }
    }
}

fn tag<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

fn children<'a, 'i>(node: Node<'a, 'i>, name: &'static str) -> impl Iterator<Item = Node<'a, 'i>> {
    node.children().filter(move |child| tag(*child) == name)
}

/// The text directly inside an element, comments aside.
fn own_text(node: Node) -> String {
    node.children().filter(Node::is_text).filter_map(|text| text.text()).collect::<String>().trim().into()
}

/// What an annotation says: the standard puts it in `text`, and older editors in `value` or in an attribute.
fn annotation(node: Node, name: &'static str) -> Option<String> {
    let Some(label) = children(node, name).next() else {
        return node.attribute(name).map(str::trim).filter(|text| !text.is_empty()).map(String::from);
    };
    let holder = children(label, "token").next().unwrap_or(label);
    let inner = children(label, "text").chain(children(holder, "value")).next();
    let said = inner.map(own_text).or_else(|| label.attribute("value").map(String::from));
    Some(said.unwrap_or_else(|| own_text(label))).filter(|text| !text.is_empty())
}

/// The first element in a label that is neither a holder of its text nor decoration.
fn term<'a, 'i>(label: Node<'a, 'i>) -> Option<Node<'a, 'i>> {
    label.children().filter(Node::is_element).find_map(|child| match tag(child) {
        "graphics" | "toolspecific" | "offset" | "position" => None,
        "text" | "value" => term(child),
        "token" if child.has_children() => term(child),
        _ => Some(child),
    })
}

/// TAPAAL names an arc by its kind.
fn is_arc(tag: &str) -> bool {
    matches!(tag, "arc" | "inputArc" | "outputArc" | "inhibitorArc")
}

/// The elements inside `<toolspecific tool="fieldtest">`.
fn extensions<'a, 'i>(node: Node<'a, 'i>) -> impl Iterator<Item = Node<'a, 'i>> {
    let ours = children(node, "toolspecific").filter(|part| part.attribute("tool") == Some("fieldtest"));
    ours.flat_map(|part| part.children()).filter(Node::is_element)
}

struct Reader {
    lines: Lines,
    /// White space before the XML declaration.
    skipped: usize,
}

impl Reader {
    fn location(&self, node: Node) -> crate::Location {
        self.lines.at(self.skipped + node.range().start)
    }

    fn error(&self, node: Node, message: impl std::fmt::Display) -> Error {
        Located::at(self.location(node), message).into()
    }

    fn attribute<'a>(&self, node: Node<'a, '_>, name: &str) -> Result<&'a str> {
        node.attribute(name).ok_or_else(|| self.error(node, format_args!("this `{}` has no `{name}`", tag(node))))
    }

    fn net(&self, net: Node) -> Result<Net> {
        let kind = net.attribute("type").unwrap_or_default();
        if COLOURED_TYPES.iter().any(|sign| kind.to_lowercase().contains(sign)) {
            return Err(self.coloured(net, kind.rsplit('/').next().unwrap_or(kind)));
        }
        let mut builder =
            Net::builder(annotation(net, "name").or(net.attribute("id").map(String::from)).unwrap_or_default());
        builder.location = self.location(net);
        let (mut nodes, mut transitions, mut arcs) = (FxHashMap::default(), IndexMap::new(), Vec::new());
        let mut pending = vec![net];
        while let Some(node) = pending.pop() {
            match tag(node) {
                "net" | "page" => {
                    builder = extensions(node).try_fold(builder, |builder, part| self.extend_net(builder, part))?;
                    pending.extend(node.children().rev());
                }
                "place" => builder = self.place(builder, node)?,
                "transition" => drop(transitions.insert(self.attribute(node, "id")?, Some(self.transition(node)?))),
                "transportArc" => return Err(self.error(node, "a transport arc is not supported")),
                kind if is_arc(kind) => arcs.push(node),
                "referencePlace" | "referenceTransition" => {}
                _ => continue,
            }
            self.refuse_unsupported(node)?;
            if (tag(node) == "place" || is_arc(tag(node))) && extensions(node).next().is_some() {
                return Err(
                    self.error(node, "only a net, a page or a transition takes `toolspecific` data of fieldtest")
                );
            }
            if !matches!(tag(node), "net" | "page")
                && !is_arc(tag(node))
                && nodes.insert(self.attribute(node, "id")?, node).is_some()
            {
                return Err(self.error(node, format_args!("the id `{}` is used twice", self.attribute(node, "id")?)));
            }
        }
        if nodes.is_empty() {
            return Err(self.error(net, "the net has no places and no transitions"));
        }
        self.refuse_priorities(net)?;
        for arc in arcs {
            let (source, target) = (self.end(arc, "source", &nodes)?, self.end(arc, "target", &nodes)?);
            if tag(source) == tag(target) {
                return Err(self.error(arc, format_args!("this arc joins two {}s", tag(source))));
            }
            let is_input = tag(source) == "place";
            let (place, transition) = if is_input { (source, target) } else { (target, source) };
            let slot = &mut transitions[self.attribute(transition, "id")?];
            let place = self.attribute(place, "id")?;
            *slot = slot.take().map(|transition| self.connect(transition, arc, place, is_input)).transpose()?;
        }
        transitions.into_values().flatten().fold(builder, NetBuilder::transition).build()
    }

    fn coloured(&self, node: Node, sign: &str) -> Error {
        self.error(
            node,
            format_args!(
                "this is a coloured net (`{sign}`), which is not supported: unfold it to a place/transition net"
            ),
        )
    }

    fn refuse_unsupported(&self, node: Node) -> Result<()> {
        if let Some(child) = node.children().find(|child| COLOURED_TAGS.contains(&tag(*child))) {
            return Err(self.coloured(child, tag(child)));
        }
        let version =
            extensions(node).find_map(|part| part.parent()?.attribute("version").filter(|known| *known != "1"));
        if let Some(version) = version {
            return Err(self.error(node, format_args!("only version 1 of fieldtest's data is known, not `{version}`")));
        }
        let guard = node.attribute("guard").filter(|guard| !matches!(guard.trim(), "" | "true")).map(|_| "guard");
        let refused = node.children().map(tag).find(|name| REFUSED_TAGS.contains(name));
        let invariant = node.attribute("invariant").filter(|age| age.replace(' ', "") != "<inf").map(|_| "invariant");
        match refused.or(guard).or(invariant) {
            Some(name) => Err(self.error(node, format_args!("the `{name}` of this {} is not supported", tag(node)))),
            None => Ok(()),
        }
    }

    /// PIPE gives every transition a priority, which means nothing while all are the same.
    fn refuse_priorities(&self, net: Node) -> Result<()> {
        let transitions = net.descendants().filter(|node| tag(*node) == "transition");
        let mut ranked = transitions.filter_map(|node| Some((node, annotation(node, "priority")?)));
        let Some((_, first)) = ranked.next() else { return Ok(()) };
        match ranked.find(|(_, priority)| *priority != first) {
            Some((node, _)) => Err(self.error(node, "transitions that differ in `priority` are not supported")),
            None => Ok(()),
        }
    }

    fn place(&self, builder: NetBuilder, node: Node) -> Result<NetBuilder> {
        // Before the standard, it was called `marking`.
        let name = if annotation(node, "marking").is_some() && annotation(node, "initialMarking").is_none() {
            "marking"
        } else {
            "initialMarking"
        };
        let (id, tokens) = (self.attribute(node, "id")?, self.count(node, name, 0)?);
        // Editors write 0 for no capacity.
        match self.count(node, "capacity", 0)? {
            0 => Ok(builder.place(id, tokens)),
            most if most < tokens => {
                Err(self.error(node, format_args!("`{id}` starts with {tokens} tokens, over its capacity of {most}")))
            }
            most => Ok(builder.place(id, tokens).capacity(id, most)),
        }
    }

    /// A marking, a capacity or a weight.
    fn count(&self, node: Node, name: &'static str, default: u32) -> Result<u32> {
        let Some(text) = annotation(node, name) else {
            return children(node, name).find_map(term).map_or(Ok(default), |term| Err(self.coloured(term, tag(term))));
        };
        // PIPE writes the colour of its one kind of token before the number.
        let count = text.strip_prefix("Default,").unwrap_or(&text).trim().parse().ok();
        count.filter(|count| (default..=MOST_TOKENS).contains(count)).ok_or_else(|| {
            let most = number(MOST_TOKENS.into());
            self.error(node, format_args!("the `{name}` is `{text}`, not a whole number from {default} to {most}"))
        })
    }

    /// The place or transition at one end of an arc, behind any references.
    fn end<'a, 'i>(
        &self,
        arc: Node<'a, 'i>,
        end: &'static str,
        nodes: &FxHashMap<&str, Node<'a, 'i>>,
    ) -> Result<Node<'a, 'i>> {
        let (mut node, mut attribute) = (arc, end);
        for _ in 0..=nodes.len() {
            let id = self.attribute(node, attribute)?;
            node = *nodes.get(id).ok_or_else(|| {
                let hint = suggest(id, nodes.keys());
                self.error(node, format_args!("the {attribute} `{id}` is no place or transition{hint}"))
            })?;
            if !tag(node).starts_with("reference") {
                return Ok(node);
            }
            attribute = "ref";
        }
        Err(self.error(node, "these references go round in a circle"))
    }

    fn connect(&self, transition: Transition, arc: Node, place: &str, is_input: bool) -> Result<Transition> {
        // TAPAAL's inscription is the ages that tokens may have, and its weight stands apart.
        let is_any_age = annotation(arc, "inscription").is_some_and(|ages| ages.replace(' ', "") == "[0,inf)");
        let inscribed = if is_any_age { 1 } else { self.count(arc, "inscription", 1)? };
        let weight = inscribed.max(self.count(arc, "weight", 1)?);
        let kind = annotation(arc, "type").or_else(|| annotation(arc, "arctype"));
        let kind = kind
            .filter(|kind| !(is_any_age && kind == "timed"))
            .or((tag(arc) == "inhibitorArc").then(|| "inhibitor".into()));
        Ok(match (kind.unwrap_or_default().to_lowercase().as_str(), is_input) {
            ("" | "normal" | "regular", true) => transition.takes(place, weight),
            ("" | "normal" | "regular", false) => transition.gives(place, weight),
            ("inhibitor" | "tapninhibitor", true) => transition.inhibited_by(place, weight),
            ("read" | "test", _) => transition.reads(place, weight),
            (kind, _) => return Err(self.error(arc, format_args!("an arc of type `{kind}` is not supported here"))),
        })
    }

    fn transition(&self, node: Node) -> Result<Transition> {
        let mut transition = Transition::new(self.attribute(node, "id")?).at(self.location(node));
        if let Some(name) = annotation(node, "name") {
            // `i` is hidden in .aut files, but an ordinary name here.
            transition =
                transition.label(if name == "i" { Label::Unmarked(Action::new(name)) } else { Label::parse(&name) });
        }
        // ProM and PM4Py mark an internal step so.
        if children(node, "toolspecific").any(|part| part.attribute("activity") == Some("$invisible$")) {
            transition = transition.label(Label::Internal);
        }
        extensions(node).try_fold(transition, |transition, part| match tag(part) {
            "guard" => Ok(transition.guard(own_text(part))),
            "update" => Ok(transition.update(own_text(part))),
            "requirement" => Ok(transition.requirement(own_text(part))),
            "step" => Ok(transition.step(self.json(part)?)),
            _ => Err(self.unknown(part, "`guard`, `update`, `requirement` or `step`")),
        })
    }

    fn extend_net(&self, builder: NetBuilder, part: Node) -> Result<NetBuilder> {
        match tag(part) {
            "variable" => {
                let name = self.attribute(part, "name")?;
                let initial = Scope::new().expression(&own_text(part)).and_then(|code| code.value(&[]));
                let initial =
                    initial.map_err(|cause| self.error(part, format_args!("the first value of `{name}`: {cause}")))?;
                Ok(builder.variable(name, initial))
            }
            "reset" => Ok(builder.reset(self.json(part)?)),
            "teardown" => Ok(builder.teardown(self.json(part)?)),
            _ => Err(self.unknown(part, "`variable`, `reset` or `teardown`")),
        }
    }

    fn json(&self, part: Node) -> Result<serde_json::Value> {
        serde_json::from_str(&own_text(part))
            .map_err(|cause| self.error(part, format_args!("this step is not JSON: {cause}")))
    }

    fn unknown(&self, part: Node, known: &str) -> Error {
        self.error(part, format_args!("`{}` is unknown here: write {known}", tag(part)))
    }
}
