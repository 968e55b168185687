//! Models in DOT: a Mealy machine if the labels are `input / output`, and otherwise a labelled transition system.

use std::fmt::Write;

use fieldtest_core::figure::Graph;
use petgraph::graph::{DiGraph, NodeIndex};
use roxmltree::Node;
use rustc_hash::FxHashMap;

use super::dot_syntax::{self, Arrow, Attributes, Drawing};
use super::{AnyModel, xml};
use crate::mealy::events_of;
use crate::{Action, Error, Event, Label, Located, Location, Lts, Mealy, Result};

/// An arrow with one of its label's meanings.
struct Transition<'d, T> {
    arrow: &'d Arrow,
    label: T,
}

pub(super) fn parse(text: &str) -> Result<AnyModel> {
    let drawing = dot_syntax::parse(text)?;
    let markers = start_markers(&drawing);
    let initial = initial_state(&drawing, &markers)?;
    let mut labelled = Vec::new();
    for arrow in drawing.arrows.iter().filter(|arrow| !markers[arrow.from]) {
        match arrow.attributes.label.as_deref().map(str::trim).filter(|label| !label.is_empty()) {
            Some(label) => labelled.push(Transition { arrow, label }),
            None if arrow.attributes.invisible => {}
            None => {
                return Err(at(
                    arrow,
                    "this edge has no label: write `input / output`, or `?input`, `!output` or `tau`",
                ));
            }
        }
    }
    let pairs = if let Some(pairs) = moore_pairs(&drawing, &labelled) {
        pairs
    } else if labelled.iter().any(is_pair) {
        pairs(&labelled)?
    } else {
        let steps =
            labelled.iter().map(|&Transition { arrow, label }| Transition { arrow, label: vec![Label::parse(label)] });
        return lts(&drawing, &markers, initial, steps);
    };
    let mut answers = FxHashMap::default();
    let deterministic = pairs.iter().all(|Transition { arrow, label: (input, output) }| {
        *answers.entry((arrow.from, input)).or_insert((output, arrow.to)) == (output, arrow.to)
    });
    if deterministic {
        return mealy(&drawing, initial, &pairs);
    }
    let steps = pairs.iter().map(|Transition { arrow, label: (input, output) }| {
        let outputs = events_of(output)
            .filter_map(|event| if let Event::Output(output) = event { Some(Label::Output(output)) } else { None });
        Transition { arrow, label: [Label::Input(input.clone())].into_iter().chain(outputs).collect() }
    });
    lts(&drawing, &markers, initial, steps)
}

fn at(arrow: &Arrow, message: impl std::fmt::Display) -> Error {
    Located::at(Location::line(arrow.line as usize), message).into()
}

/// For each node, whether it is only the tail of a start arrow.
fn start_markers(drawing: &Drawing) -> Vec<bool> {
    let is_blank = |(node, id): (&Attributes, &String)| {
        node.invisible || id.is_empty() || node.label.as_ref().is_some_and(|label| label.trim().is_empty())
    };
    let mut markers: Vec<bool> = drawing.nodes.iter().zip(&drawing.ids).map(is_blank).collect();
    for arrow in &drawing.arrows {
        markers[arrow.to] = false;
        markers[arrow.from] &= arrow.attributes.label.as_deref().is_none_or(|label| label.trim().is_empty());
    }
    markers.into_iter().zip(&drawing.ids).map(|(marker, id)| marker || id.starts_with("__start")).collect()
}

fn initial_state(drawing: &Drawing, markers: &[bool]) -> Result<usize> {
    let mut starts = drawing.arrows.iter().filter(|arrow| markers[arrow.from]);
    let Some(first) = starts.next() else {
        let state = |id: &str| drawing.ids.get_index_of(id).filter(|&node| !markers[node]);
        let conventional = ["s0", "q0", "0"].into_iter().find_map(state);
        return conventional
            .ok_or_else(|| Located::new("no state is marked as the initial one: add `__start0 -> STATE;`").into());
    };
    match starts.find(|other| other.to != first.to) {
        Some(second) => Err(at(second, format_args!("`{}` is the initial state already", drawing.ids[first.to]))),
        None => Ok(first.to),
    }
}

fn name(drawing: &Drawing, node: usize) -> String {
    let attributes = &drawing.nodes[node];
    let label = attributes.label.as_ref().filter(|label| !attributes.html && !label.is_empty() && *label != "\\N");
    label.unwrap_or(&drawing.ids[node]).clone()
}

/// A slash in a marked label, as in `?publish(a/b)` or `!home/light`, is part of the action.
fn is_pair(&Transition { arrow, label }: &Transition<&str>) -> bool {
    let Some((input, output)) = label.split_once('/') else { return false };
    let is_outside_data = input.matches('(').count() == input.matches(')').count();
    matches!(Label::parse(label), Label::Unmarked(_))
        || arrow.attributes.html
        || is_outside_data && (input.ends_with([' ', '?']) || output.trim_start().starts_with('!'))
}

/// In a Moore machine each state is a record, `name|output`, and an input is answered by the state that it leads to.
fn moore_pairs<'d>(
    drawing: &Drawing,
    labelled: &[Transition<'d, &str>],
) -> Option<Vec<Transition<'d, (Action, Action)>>> {
    let pair = |&Transition { arrow, label }: &Transition<'d, &str>| {
        let target = Some(&drawing.nodes[arrow.to]).filter(|target| target.record)?;
        let (_, output) = target.label.as_ref()?.trim_matches(['{', '}', ' ']).split_once('|')?;
        let is_bare = !label.contains('/') && !label.starts_with(['?', '!']) && !label.ends_with(['?', '!']);
        is_bare.then(|| Transition { arrow, label: (label.into(), answer(output.trim())) })
    };
    labelled.iter().map(pair).collect::<Option<Vec<_>>>().filter(|pairs| !pairs.is_empty())
}

fn split_spaced(label: &str) -> Option<(&str, &str)> {
    label.split_once(" / ").or_else(|| Some((label.strip_suffix(" /")?, "")))
}

fn answer(output: &str) -> Action {
    if output.is_empty() { crate::action::DELTA } else { output }.into()
}

/// The input and output in each row of an HTML table, with or without a cell for the slash.
fn table_rows(label: &str) -> Option<Vec<(String, String)>> {
    let document = xml::parse(label).ok()?;
    let is = |node: &Node, tag: &str| node.tag_name().name().eq_ignore_ascii_case(tag);
    let text = |cell: Node| cell.descendants().filter(Node::is_text).filter_map(|part| part.text()).collect::<String>();
    let row = |row: Node| match &row.children().filter(|cell| is(cell, "td")).map(text).collect::<Vec<_>>()[..] {
        [input, output] => Some((input.clone(), output.clone())),
        [input, slash, output] if slash.trim() == "/" => Some((input.clone(), output.clone())),
        _ => None,
    };
    document.descendants().filter(|node| is(node, "tr")).map(row).collect()
}

/// Splits each label into inputs and outputs.
fn pairs<'d>(labelled: &[Transition<'d, &str>]) -> Result<Vec<Transition<'d, (Action, Action)>>> {
    // Where every label has a slash between spaces, other slashes belong to the actions.
    let all_spaced = labelled.iter().all(|transition| split_spaced(transition.label).is_some());
    let split: fn(&str) -> Option<(&str, &str)> = if all_spaced { split_spaced } else { |label| label.split_once('/') };
    let mut pairs = Vec::new();
    for &Transition { arrow, label } in labelled {
        let mut found: Vec<(&str, &str)> = Vec::new();
        let line_break = ["<br />", "<br/>", "<BR/>"].into_iter().find_map(|tag| label.split_once(tag));
        let table = (arrow.attributes.html && label.contains("</")).then(|| table_rows(label).unwrap_or_default());
        if let Some(rows) = &table {
            found.extend(rows.iter().map(|(input, output)| (input.as_str(), output.as_str())));
        } else if let Some((inputs, output)) = line_break.filter(|_| arrow.attributes.html) {
            found.extend(inputs.split(" | ").map(|input| (input, output)));
        } else if label.lines().all(|line| split(line).is_some()) {
            found.extend(label.lines().filter_map(split));
        } else {
            found.extend(split(label));
        }
        if found.is_empty() || found.iter().any(|(input, _)| input.trim().is_empty()) {
            return Err(at(arrow, format_args!("`{label}` is not `input / output`, as other labels here are")));
        }
        for (input, output) in found {
            let (input, output) = (input.trim(), output.trim());
            let (input, output) = match input.strip_prefix('?').filter(|input| !input.is_empty()) {
                Some(input) => (input, output.strip_prefix('!').unwrap_or(output)),
                None => input.strip_suffix('?').zip(output.strip_suffix('!')).unwrap_or((input, output)),
            };
            pairs.push(Transition { arrow, label: (input.into(), answer(output)) });
        }
    }
    Ok(pairs)
}

fn mealy(drawing: &Drawing, initial: usize, pairs: &[Transition<(Action, Action)>]) -> Result<AnyModel> {
    let mut machine = Mealy::new(
        initial,
        pairs.iter().map(|Transition { arrow, label: (input, output) }| (arrow.from, input, output, arrow.to)),
    )?;
    let nodes: Vec<usize> = machine.names.iter().filter_map(|number| number.parse().ok()).collect();
    let rows: FxHashMap<usize, usize> = nodes.iter().copied().zip(0..).collect();
    let columns: FxHashMap<&Action, usize> = machine.inputs.iter().zip(0..).collect();
    let mut lines = vec![0; machine.table.len()];
    for Transition { arrow, label: (input, _) } in pairs {
        lines[rows[&arrow.from] * columns.len() + columns[input]] = arrow.line;
    }
    machine.origin.lines = lines;
    machine.names = nodes.into_iter().map(|node| name(drawing, node)).collect();
    Ok(AnyModel::Mealy(machine))
}

/// Each arrow becomes a path with the given labels.
fn lts<'d>(
    drawing: &Drawing,
    markers: &[bool],
    initial: usize,
    paths: impl Iterator<Item = Transition<'d, Vec<Label>>>,
) -> Result<AnyModel> {
    let (mut graph, mut lines) = (DiGraph::new(), Vec::new());
    let add =
        |(node, &marker): (usize, &bool)| if marker { NodeIndex::end() } else { graph.add_node(name(drawing, node)) };
    let states: Vec<NodeIndex> = markers.iter().enumerate().map(add).collect();
    for Transition { arrow, label: labels } in paths {
        if markers[arrow.to] {
            return Err(at(arrow, format_args!("`{}` marks the start, and is no state", drawing.ids[arrow.to])));
        }
        let (mut from, count) = (states[arrow.from], labels.len());
        for (number, label) in (1..).zip(labels) {
            let to = if number == count {
                states[arrow.to]
            } else {
                graph.add_node(format!("{} after {label}", graph[from]))
            };
            graph.add_edge(from, to, label);
            lines.push(arrow.line);
            from = to;
        }
    }
    let mut lts = Lts::from_graph(graph, states[initial])?;
    lts.origin.lines = lines;
    Ok(AnyModel::Lts(lts))
}

/// A figure in DOT, with the start marked as LearnLib and AALpy mark it.
pub(crate) fn write(figure: &Graph) -> String {
    let quote = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
    let mut text = String::from("digraph model {\n");
    for (index, node) in figure.nodes.iter().enumerate() {
        let _ = writeln!(text, "s{index} [label={}];", quote(&node.label));
    }
    for edge in &figure.edges {
        let _ = writeln!(text, "s{} -> s{} [label={}];", edge.from, edge.to, quote(&edge.label));
    }
    if let Some(initial) = figure.nodes.iter().position(|node| node.initial) {
        let _ = writeln!(text, "__start0 [label=\"\", shape=none];\n__start0 -> s{initial} [label=\"\"];");
    }
    text + "}\n"
}

impl Lts {
    /// The system in DOT.
    pub fn to_dot(&self) -> String {
        write(&self.figure())
    }
}

impl Mealy {
    /// The machine in DOT, as LearnLib and AALpy read it.
    pub fn to_dot(&self) -> String {
        write(&self.figure())
    }
}
