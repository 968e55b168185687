//! A compiled network.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use fieldtest_core::figure::{self, Graph, Tone};
use fieldtest_core::text::MAX_FILE_BYTES;

use super::formula::Formula;
use super::limits::{self, Limit};
use super::syntax::{self, Item};
use super::{instantiate, xml};
use crate::expr::code::{Space, slots};
use crate::expr::{self, Code, Scope, parser::Parser};
use crate::{Error, Located, Result};

pub(crate) use super::syntax::Urgency;

/// A network of timed automata, compiled once. Cloning one is cheap.
#[derive(Clone)]
pub struct Network(pub(crate) Arc<Compiled>);

pub(crate) struct Compiled {
    pub file: String,
    /// Each process's location is a variable of this scope too.
    pub scope: Scope<i32>,
    pub processes: Vec<Process>,
    /// The edges as they are drawn, a process at a time.
    pub edges: Vec<DrawnEdge>,
    /// The edges as they are taken: one for each value of a select.
    pub moves: Vec<Move>,
    pub queries: Vec<String>,
}

pub(crate) struct Process {
    pub name: String,
    pub line: usize,
    /// The variable that holds its location.
    pub slot: usize,
    pub locations: Vec<Location>,
    pub edges: Range<usize>,
    pub moves: Range<usize>,
    /// The limits on its clocks that may be any `int`.
    pub open_timers: Vec<Code<i32>>,
}

pub(crate) struct Location {
    pub name: String,
    pub line: usize,
    pub urgency: Urgency,
    pub invariant: Formula,
    pub invariant_text: String,
    pub outgoing: Vec<usize>,
    /// The clocks whose values still matter here.
    pub limits: Vec<Limit>,
}

pub(crate) struct DrawnEdge {
    pub process: usize,
    pub source: usize,
    pub target: usize,
    pub line: usize,
    pub caption: Vec<String>,
}

pub(crate) struct Move {
    pub edge: usize,
    pub guard: Formula,
    pub sync: Option<Synchronisation>,
    pub update: Option<Code<i32>>,
}

pub(crate) struct Synchronisation {
    pub channel: Code<i32>,
    pub sends: bool,
    pub urgent: bool,
}

impl Synchronisation {
    /// The channels that it may use.
    pub(crate) fn channels(&self) -> impl Iterator<Item = usize> {
        slots(&self.channel.footprint.read, Space::Channel)
    }
}

impl Move {
    pub(crate) fn codes(&self) -> impl Iterator<Item = &Code<i32>> {
        self.guard.codes().chain(self.sync.as_ref().map(|sync| &sync.channel)).chain(&self.update)
    }
}

impl Network {
    /// Reads a file in UPPAAL's XML or text format.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_uppaal(&path.as_ref().display().to_string(), &fieldtest_core::xml::read(&path, MAX_FILE_BYTES)?)
    }

    /// Reads UPPAAL's XML or text format. Messages call it `name`.
    pub fn from_uppaal(name: &str, text: &str) -> Result<Self> {
        let written = match text.trim_start().starts_with('<') {
            true => xml::read(text),
            false => Parser::whole(text, 1, syntax::items).map(|items| (items, Vec::new())),
        };
        Self::compile(name, written)
    }

    pub(super) fn compile(file: &str, written: expr::Result<(Vec<Item>, Vec<String>)>) -> Result<Self> {
        let (scope, file) = (Scope::empty(), file.to_owned());
        let mut model = Compiled { file, scope, processes: vec![], edges: vec![], moves: vec![], queries: vec![] };
        let (items, queries) = written.map_err(|error| model.error(error.line(), error))?;
        model.queries = queries;
        instantiate::system(&mut model, &items).map_err(|error| model.error(error.line(), error))?;
        limits::assign(&mut model);
        Ok(Self(Arc::new(model)))
    }

    /// The file that it came from.
    pub fn name(&self) -> &str {
        &self.0.file
    }

    /// The names of the processes, in the order of the `system` line.
    pub fn processes(&self) -> impl Iterator<Item = &str> {
        self.0.processes.iter().map(|process| process.name.as_str())
    }

    /// The names of the clocks.
    pub fn clocks(&self) -> &[String] {
        &self.0.scope.clocks
    }

    /// The queries that were saved with the model, for [`check`](Self::check).
    pub fn queries(&self) -> &[String] {
        &self.0.queries
    }

    /// A drawing of each process.
    pub fn figures(&self) -> Vec<Graph> {
        self.0.processes.iter().map(|process| self.0.graph(process, |_| Tone::Plain)).collect()
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Network({})", self.name())
    }
}

impl Compiled {
    pub(crate) fn place(&self, line: usize) -> crate::Location {
        crate::Location::line(line).in_file(&self.file)
    }

    pub(crate) fn error(&self, line: usize, message: impl fmt::Display) -> Error {
        Located::at(self.place(line), message).into()
    }

    /// An error that came up as an edge was tried.
    #[cold]
    pub(crate) fn error_on(&self, edge: usize, error: expr::Error) -> Error {
        self.error(error.line(), format_args!("{error}, on the edge {}", self.edge_name(edge)))
    }

    pub(crate) fn edge_name(&self, edge: usize) -> String {
        let DrawnEdge { process, source, target, .. } = self.edges[edge];
        let Process { name, locations, .. } = &self.processes[process];
        format!("{name}.{} -> {}", locations[source].name, locations[target].name)
    }

    /// Draws a process, with each edge in the tone given for it. A location is good if a good edge touches it.
    pub(crate) fn graph(&self, process: &Process, tone: impl Fn(usize) -> Tone) -> Graph {
        let edges = process.edges.clone().map(|index| {
            let DrawnEdge { source, target, caption, .. } = &self.edges[index];
            figure::Edge { from: *source, to: *target, label: caption.join("\n"), tone: tone(index) }
        });
        let edges: Vec<_> = edges.collect();
        let mut tones = vec![None; process.locations.len()];
        for (end, tone) in edges.iter().flat_map(|edge| [(edge.from, edge.tone), (edge.to, edge.tone)]) {
            tones[end] = tones[end].filter(|_| tone != Tone::Good).or(Some(tone));
        }
        let start = self.scope.variables[process.slot].initial as usize;
        let nodes = process.locations.iter().enumerate().map(|(index, location)| {
            let urgency = ["", " (urgent)", " (committed)"][location.urgency as usize];
            let label = format!("{}{urgency}\n{}", location.name, location.invariant_text).trim_end().to_owned();
            figure::Node { label, initial: index == start, boxed: false, tone: tones[index].unwrap_or_default() }
        });
        Graph { title: process.name.clone(), nodes: nodes.collect(), edges }
    }
}

impl Process {
    /// Its invariants and guards.
    pub(crate) fn conditions<'a>(&'a self, moves: &'a [Move]) -> impl Iterator<Item = &'a Formula> {
        let invariants = self.locations.iter().map(|location| &location.invariant);
        invariants.chain(moves[self.moves.clone()].iter().map(|step| &step.guard))
    }

    #[inline]
    pub(crate) fn location(&self, values: &[i32]) -> &Location {
        &self.locations[values[self.slot] as usize]
    }
}
