//! Writes a network in Rust. Labels are in UPPAAL's language, and errors name the Rust line that gave them.

use std::panic::Location;

use super::network::Network;
use super::syntax::{self, EdgeSyntax, Item, LocationSyntax, Template, Urgency};
use crate::expr::{self, parser::Parser};

#[track_caller]
fn caller_line() -> usize {
    Location::caller().line() as usize
}

/// A part of a model under construction, or the first mistake in it.
type Draft<T> = expr::Result<T>;

/// Reads `text` into a draft by `rule`.
#[track_caller]
fn amend<T>(draft: Draft<T>, text: &str, rule: impl FnOnce(&mut T, &mut Parser) -> Draft<()>) -> Draft<T> {
    let mut part = draft?;
    Parser::whole(text, caller_line(), |parser| rule(&mut part, parser))?;
    Ok(part)
}

/// An edge of an [`Automaton`].
#[derive(Debug, Clone)]
#[must_use]
pub struct Edge(Draft<EdgeSyntax>);

impl Edge {
    /// An edge between two named locations.
    #[track_caller]
    pub fn new(source: &str, target: &str) -> Self {
        Self(Ok(EdgeSyntax { source: source.into(), target: target.into(), line: caller_line(), ..Default::default() }))
    }

    /// Makes one edge for each value, as in `level : int[0,9]`.
    #[track_caller]
    pub fn select(self, text: &str) -> Self {
        Self(amend(self.0, text, |edge, parser| edge.label("select", parser)))
    }

    /// When the edge may be taken, as in `x >= 5 && ready`.
    #[track_caller]
    pub fn guard(self, text: &str) -> Self {
        Self(amend(self.0, text, |edge, parser| edge.label("guard", parser)))
    }

    /// Sends (`coffee!`) or receives (`button?`).
    #[track_caller]
    pub fn sync(self, text: &str) -> Self {
        Self(amend(self.0, text, |edge, parser| edge.label("sync", parser)))
    }

    /// What changes, as in `x = 0, cups++`.
    #[track_caller]
    pub fn update(self, text: &str) -> Self {
        Self(amend(self.0, text, |edge, parser| edge.label("assign", parser)))
    }
}

/// A timed automaton, which UPPAAL calls a template. Its first location is the initial one.
#[derive(Debug, Clone)]
#[must_use]
pub struct Automaton(Draft<Template>);

impl Automaton {
    /// An automaton with no locations yet.
    #[track_caller]
    pub fn new(name: &str) -> Self {
        Self(Ok(Template { name: name.into(), line: caller_line(), ..Default::default() }))
    }

    /// Its parameters, as in `const int delay, chan &done`.
    #[track_caller]
    pub fn parameters(self, text: &str) -> Self {
        Self(amend(self.0, text, |template, parser| parser.parameters().map(|found| template.parameters = found)))
    }

    /// Adds clocks, variables and functions of its own.
    #[track_caller]
    pub fn declare(self, text: &str) -> Self {
        Self(amend(self.0, text, |own, parser| {
            syntax::declarations(parser).map(|found| own.declarations.extend(found))
        }))
    }

    /// Adds a location in which any amount of time may pass.
    #[track_caller]
    pub fn location(self, name: &str) -> Self {
        self.add_location(name, Urgency::Normal, "")
    }

    /// Adds a location that must be left before its invariant, such as `x <= 10`, ends. That is a deadline.
    #[track_caller]
    pub fn bounded(self, name: &str, invariant: &str) -> Self {
        self.add_location(name, Urgency::Normal, invariant)
    }

    /// Adds a location in which no time passes.
    #[track_caller]
    pub fn urgent(self, name: &str) -> Self {
        self.add_location(name, Urgency::Urgent, "")
    }

    /// Adds a location that must be left before anything else happens.
    #[track_caller]
    pub fn committed(self, name: &str) -> Self {
        self.add_location(name, Urgency::Committed, "")
    }

    #[track_caller]
    fn add_location(self, name: &str, urgency: Urgency, invariant: &str) -> Self {
        let line = caller_line();
        Self(amend(self.0, invariant, |template, parser| {
            let invariant = syntax::invariant(parser)?;
            template.locations.push(LocationSyntax { id: name.into(), name: name.into(), line, urgency, invariant });
            template.initial = template.locations[0].id.clone();
            Ok(())
        }))
    }

    /// Adds an edge.
    pub fn edge(self, edge: Edge) -> Self {
        Self(self.0.and_then(|mut template| {
            template.edges.push(edge.0?);
            Ok(template)
        }))
    }
}

/// A network under construction: see [`Network::builder`].
#[derive(Debug, Clone)]
#[must_use]
pub struct NetworkBuilder {
    file: &'static str,
    items: Draft<Vec<Item>>,
}

impl Network {
    /// Starts a network written in Rust. The [module's example](crate::timed) shows one.
    #[track_caller]
    pub fn builder() -> NetworkBuilder {
        NetworkBuilder { file: Location::caller().file(), items: Ok(Vec::new()) }
    }
}

impl NetworkBuilder {
    /// Adds global declarations, instances such as `fast = Timer(5);`, or a `system` line.
    #[track_caller]
    pub fn declare(self, text: &str) -> Self {
        let items = amend(self.items, text, |items, parser| syntax::items(parser).map(|found| items.extend(found)));
        Self { items, ..self }
    }

    /// Adds an automaton.
    pub fn automaton(self, automaton: Automaton) -> Self {
        let items = self.items.and_then(|mut items| {
            items.push(Item::Template(automaton.0?));
            Ok(items)
        });
        Self { items, ..self }
    }

    /// Compiles the network. Without a `system` line, it has a process for each automaton.
    pub fn build(self) -> crate::Result<Network> {
        let items = self.items.map(|mut items| {
            if !items.iter().any(|item| matches!(item, Item::System(_))) {
                let templates = items.iter().filter_map(|item| match item {
                    Item::Template(template) => Some((template.name.clone(), template.line)),
                    _ => None,
                });
                items.push(Item::System(templates.collect()));
            }
            (items, Vec::new())
        });
        Network::compile(self.file, items)
    }
}
