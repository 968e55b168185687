//! Aldebaran files: `des (initial, transitions, states)`, then `(from, "label", to)` on each line.

use std::fmt::Write;

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use crate::{Error, Label, Located, Location, Lts, Result};

/// The most states that a header may announce.
const MAX_STATES: usize = 20_000_000;

/// A header may announce this many states beyond one for each byte of the file, which is more than it can name.
const MAX_UNNAMED_STATES: usize = 1_000_000;

pub(super) fn parse(text: &str) -> Result<Lts> {
    let mut lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty());
    let at = |line: u32, message: String| Error::from(Located::at(Location::line(line as usize), message));

    let (header_line, header) = lines.next().unwrap_or((1, ""));
    let numbers = header.get(..3).filter(|word| word.eq_ignore_ascii_case("des")).and_then(|_| {
        let (initial, transitions, states) = triple(header[3..].trim())?;
        Some((initial.parse::<usize>().ok()?, transitions.parse::<usize>().ok()?, states.parse::<usize>().ok()?))
    });
    let Some((initial, transitions, states)) = numbers else {
        return Err(at(header_line, "an .aut file begins with `des (initial state, transitions, states)`".into()));
    };
    if states > MAX_STATES {
        return Err(at(header_line, format!("{states} states are over the limit of {MAX_STATES}")));
    }
    if states > text.len() + MAX_UNNAMED_STATES {
        return Err(at(header_line, format!("the header announces {states} states, far more than the file can name")));
    }
    let state = |line: u32, text: &str| match text.parse::<usize>() {
        Ok(state) if state < states => Ok(NodeIndex::new(state)),
        Ok(_) => Err(at(line, format!("there is no state {text}: the header announces {states}, counted from 0"))),
        Err(_) => Err(at(line, format!("`{text}` is not a state's number"))),
    };
    let initial = state(header_line, &initial.to_string())?;

    let mut graph = DiGraph::with_capacity(states, transitions.min(text.len() / 8));
    (0..states).for_each(|_| _ = graph.add_node(String::new()));
    let (mut labels, mut line_numbers) = (FxHashMap::default(), Vec::new());
    for (number, line) in lines {
        let Some((from, label, to)) = triple(line) else {
            return Err(at(number, "a transition is written `(from, \"label\", to)`".into()));
        };
        let label = match label.strip_prefix('"') {
            Some(rest) => rest.strip_suffix('"').ok_or_else(|| at(number, "the label's quote is not closed".into()))?,
            None => label,
        };
        if label.trim().is_empty() {
            return Err(at(number, "the label is empty; an internal step is written `tau`".into()));
        }
        graph.add_edge(
            state(number, from)?,
            state(number, to)?,
            labels.entry(label).or_insert_with(|| Label::parse(label)).clone(),
        );
        line_numbers.push(number);
    }
    if graph.edge_count() != transitions {
        return Err(at(
            header_line,
            format!("the header announces {transitions} transitions, but the file has {}", graph.edge_count()),
        ));
    }
    let mut lts = Lts::from_graph(graph, initial)?;
    lts.origin.lines = line_numbers;
    Ok(lts)
}

/// The three parts of `(a, b, c)`. The middle one may hold commas and brackets.
fn triple(text: &str) -> Option<(&str, &str, &str)> {
    let (first, rest) = text.strip_prefix('(')?.strip_suffix(')')?.split_once(',')?;
    let (middle, last) = rest.rsplit_once(',')?;
    Some((first.trim(), middle.trim(), last.trim()))
}

impl Lts {
    /// The system as an Aldebaran file. That format numbers its states, so their names are lost.
    pub fn to_aut(&self) -> Result<String> {
        let graph = self.graph();
        let mut text = format!("des ({}, {}, {})\n", self.initial().index(), graph.edge_count(), graph.node_count());
        for edge in graph.raw_edges() {
            if edge.weight.action().is_some_and(|action| action.as_str().contains(['\n', '\r'])) {
                return Err(Error::Model(format!(
                    "an .aut file cannot hold the line break in {:?}",
                    edge.weight.to_string()
                )));
            }
            let _ = writeln!(text, "({}, \"{}\", {})", edge.source().index(), edge.weight, edge.target().index());
        }
        Ok(text)
    }
}
