//! Models in DOT: a Mealy machine if the labels are `input / output`, and otherwise a labelled transition system.

use std::borrow::Cow;
use std::fmt::Write;

use fieldtest_core::figure::Graph;
use petgraph::graph::{DiGraph, NodeIndex};
use roxmltree::Node;
use rustc_hash::{FxHashMap, FxHashSet};

use super::dot_lists::Alternatives;
use super::dot_syntax::{self, Arrow, Attributes, Drawing};
use super::{AnyModel, NondeterministicMealy, nondeterministic, xml};
use crate::lts::Origin;
use crate::{Action, Error, Label, Located, Location, Lts, Mealy, Result};

/// An arrow with one of its label's meanings.
struct Transition<'d, T> {
    arrow: &'d Arrow,
    label: T,
}

/// Transitions by their inputs and outputs.
type Pairs<'d> = Vec<Transition<'d, (Action, Action)>>;

/// `silence` has the outputs that stand for none.
pub(super) fn parse(text: &str, silence: &[String]) -> Result<AnyModel> {
    let drawing = dot_syntax::parse(text)?;
    let markers = start_markers(&drawing);
    let initial = initial_state(&drawing, &markers)?;
    let (mut labelled, alternatives) = (Vec::new(), Alternatives::new(&drawing));
    for arrow in drawing.arrows.iter().filter(|arrow| !markers[arrow.from]) {
        match arrow.attributes.label.as_deref().map(str::trim).filter(|label| !label.is_empty()) {
            Some(label) if drawing.is_lts || arrow.attributes.html => labelled.push(Transition { arrow, label }),
            Some(label) => labelled.extend(
                alternatives
                    .of(label)
                    .map_err(|why| at(arrow, why))?
                    .into_iter()
                    .map(|label| Transition { arrow, label }),
            ),
            None if arrow.attributes.invisible => {}
            None => {
                return Err(at(
                    arrow,
                    "this edge has no label: write `input / output`, or `?input`, `!output` or `tau`",
                ));
            }
        }
    }
    let starts = drawing.arrows.iter().filter(|arrow| markers[arrow.from]);
    if let Some(stray) = starts.chain(labelled.iter().map(|each| each.arrow)).find(|arrow| markers[arrow.to]) {
        return Err(at(stray, format_args!("`{}` marks the start, and is no state", drawing.ids[stray.to])));
    }
    let mut pairs = match moore_pairs(&drawing, &labelled).or_else(|| markov_pairs(&drawing, &labelled)) {
        _ if drawing.is_lts => return lts(&drawing, &markers, initial, &labelled),
        Some(_) if labelled.iter().all(|own| own.label.contains('/') && !own.label.starts_with('?')) => {
            let Transition { arrow, label } = labelled[0];
            let ways = "write `input / output` for a Mealy machine, or put `?` before a Moore machine's inputs";
            return Err(at(arrow, format_args!("`{label}` may be an input and an output, or one input: {ways}")));
        }
        Some(pairs) => pairs,
        None if labelled.iter().any(is_pair) => with_listed_inputs(without_odds(pairs(&labelled)?)),
        None => return lts(&drawing, &markers, initial, &labelled),
    };
    for Transition { arrow, label: (input, output) } in &mut pairs {
        if input.as_str().trim().is_empty() {
            return Err(at(arrow, "this edge names no input"));
        }
        if silence.iter().any(|silent| silent == output.as_str()) {
            *output = answer("");
        }
    }
    let mut answers = FxHashMap::default();
    let deterministic = pairs.iter().all(|Transition { arrow, label: (input, output) }| {
        *answers.entry((arrow.from, input)).or_insert((output, arrow.to)) == (output, arrow.to)
    });
    if deterministic {
        mealy(&drawing, initial, &pairs)
    } else {
        Ok(nondeterministic(&drawing, &markers, initial, pairs))
    }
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

fn is_bare(label: &str) -> bool {
    !label.contains('/') && !label.starts_with(['?', '!']) && !label.ends_with(['?', '!'])
}

/// In a Moore machine an input is answered by the state that it leads to.
/// AALpy writes a state as the record `name|output`, and LearnLib as `name / output`.
fn moore_pairs<'d>(drawing: &Drawing, labelled: &[Transition<'d, &str>]) -> Option<Pairs<'d>> {
    let output = |Attributes { label, record, .. }: &Attributes| {
        let state = label.as_deref()?;
        let parts = if *record { state.trim_matches(['{', '}', ' ']).split_once('|') } else { split_spaced(state) };
        Some(answer(parts?.1.trim()))
    };
    let outputs: Vec<_> = drawing.nodes.iter().map(output).collect();
    let pair = |&Transition { arrow, label }: &Transition<'d, &str>| {
        // Between records or after a mark, a slash without spaces may be that of a topic.
        let input = label.strip_prefix('?').unwrap_or(label);
        let is_topic = (drawing.nodes[arrow.to].record || input != label)
            && split_spaced(input).is_none()
            && is_bare(&input.replace('/', ""));
        Some(Transition {
            arrow,
            label: (input.into(), outputs[arrow.to].clone().filter(|_| is_bare(label) || is_topic)?),
        })
    };
    labelled.iter().map(pair).collect::<Option<Vec<_>>>().filter(|pairs| !pairs.is_empty())
}

/// AALpy's Markov decision process has `input:probability` on each edge, and its output as each state's label.
fn markov_pairs<'d>(drawing: &Drawing, labelled: &[Transition<'d, &str>]) -> Option<Pairs<'d>> {
    let mut outputs = FxHashMap::default();
    let pair = |&Transition { arrow, label }: &Transition<'d, &str>| {
        let (input, odds) = split_odds(label).filter(|_| is_bare(label))?;
        let state = drawing.nodes[arrow.to].label.as_deref()?;
        let output = outputs.entry(arrow.to).or_insert_with(|| answer(state.trim())).clone();
        Some((Transition { arrow, label: (input.into(), output) }, odds))
    };
    stochastic(labelled.iter().map(pair).collect::<Option<_>>()?)
}

/// AALpy's stochastic Mealy machine has `input/output:probability`. A test only needs what is possible.
fn without_odds(pairs: Pairs<'_>) -> Pairs<'_> {
    let stripped = pairs.iter().map(|Transition { arrow, label: (input, output) }| {
        let (output, odds) = split_odds(output.as_str())?;
        Some((Transition { arrow, label: (input.clone(), answer(output)) }, odds))
    });
    stripped.collect::<Option<_>>().and_then(stochastic).unwrap_or(pairs)
}

fn split_odds(label: &str) -> Option<(&str, f64)> {
    let (action, odds) = label.rsplit_once(':')?;
    Some((action.trim(), odds.parse().ok().filter(|odds| (0.0..=1.0).contains(odds))?))
}

/// The transitions, if their numbers are probabilities: for each state and input they make 1, and some are
/// fractions or all are written `1.0`.
fn stochastic<'d>(weighted: Vec<(Transition<'d, (Action, Action)>, f64)>) -> Option<Pairs<'d>> {
    // AALpy rounds them to two places.
    const ROUNDING: f64 = 0.0051;
    let mut sums = FxHashMap::<_, (f64, f64)>::default();
    for (Transition { arrow, label: (input, _) }, odds) in &weighted {
        let (sum, slack) = sums.entry((arrow.from, input)).or_default();
        (*sum, *slack) = (*sum + odds, *slack + ROUNDING);
    }
    let adds_up = sums.values().all(|(sum, slack)| (sum - 1.0).abs() <= *slack);
    let is_certain = |arrow: &Arrow| arrow.attributes.label.as_ref().is_some_and(|label| label.ends_with(":1.0"));
    let are_odds =
        sums.len() < weighted.len() || !weighted.is_empty() && weighted.iter().all(|(own, _)| is_certain(own.arrow));
    (adds_up && are_odds).then(|| weighted.into_iter().map(|(transition, _)| transition).collect())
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

/// A label that is wrapped over several lines means what it would on one.
fn unwrapped(text: &str) -> Cow<'_, str> {
    if text.contains('\n') { Vec::from_iter(text.lines().map(str::trim)).join(" ").into() } else { text.into() }
}

fn line_break(arrow: &Arrow, label: &str) -> Option<&'static str> {
    ["<br />", "<br/>", "<BR/>"].into_iter().find(|tag| arrow.attributes.html && label.contains(tag))
}

/// The input and output on each line of an HTML label, unless a slash could be that of a path or a topic.
fn html_lines<'d>(label: &'d str, line_break: &str) -> Option<Vec<(&'d str, &'d str)>> {
    let is_plain = |line: &str| !line.trim().contains([' ', '(']) && line.matches('/').count() == 1;
    label.split(line_break).map(|line| split_spaced(line).or(line.split_once('/').filter(|_| is_plain(line)))).collect()
}

/// Splits each label into inputs and outputs.
fn pairs<'d>(labelled: &[Transition<'d, &str>]) -> Result<Pairs<'d>> {
    // Where every label has a slash between spaces, other slashes belong to the actions.
    let all_spaced = labelled.iter().all(|transition| split_spaced(transition.label).is_some());
    let split: fn(&str) -> Option<(&str, &str)> = if all_spaced { split_spaced } else { |label| label.split_once('/') };
    // Otherwise a break stands between an input and its output.
    let lines_are_pairs = labelled.iter().all(|&Transition { arrow, label }| {
        line_break(arrow, label).is_none_or(|tag| html_lines(label, tag).is_some())
    });
    let mut pairs = Vec::new();
    for &Transition { arrow, label } in labelled {
        let mut found: Vec<(&str, &str)> = Vec::new();
        let line_break = line_break(arrow, label);
        let table = (arrow.attributes.html && label.contains("</")).then(|| table_rows(label).unwrap_or_default());
        if let Some(rows) = &table {
            found.extend(rows.iter().map(|(input, output)| (input.as_str(), output.as_str())));
        } else if let Some(lines) = line_break.filter(|_| lines_are_pairs).and_then(|tag| html_lines(label, tag)) {
            found = lines;
        } else if let Some((inputs, output)) = line_break.and_then(|tag| label.split_once(tag)) {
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
            let [input, output] = [input, output].map(|text| unwrapped(text.trim()));
            let (input, output) = (&*input, &*output);
            let (input, output) = match input.strip_prefix('?').filter(|input| !input.is_empty()) {
                Some(input) => (input, output.strip_prefix('!').unwrap_or(output)),
                None if input == "?" => (input, output),
                None => input.strip_suffix('?').zip(output.strip_suffix('!')).unwrap_or((input, output)),
            };
            pairs.push(Transition { arrow, label: (input.into(), answer(output)) });
        }
    }
    Ok(pairs)
}

/// `a,b / x` is two transitions if `a` and `b` are inputs elsewhere, and its state has no others for them.
fn with_listed_inputs(pairs: Pairs<'_>) -> Pairs<'_> {
    if !pairs.iter().any(|pair| pair.label.0.as_str().contains(',')) {
        return pairs;
    }
    let drawn: FxHashSet<_> = pairs.iter().map(|pair| (pair.arrow.from, pair.label.0.as_str())).collect();
    let inputs: FxHashSet<_> = drawn.iter().map(|&(_, input)| input).collect();
    let mut all = Vec::new();
    for &Transition { arrow, label: (ref input, ref output) } in &pairs {
        let parts = Vec::from_iter(input.as_str().split(',').map(str::trim));
        let is_list = parts.iter().all(|&part| inputs.contains(part) && !drawn.contains(&(arrow.from, part)));
        let meant = if is_list { parts } else { vec![input.as_str()] };
        all.extend(meant.into_iter().map(|input| Transition { arrow, label: (input.into(), output.clone()) }));
    }
    all
}

fn mealy(drawing: &Drawing, initial: usize, pairs: &Pairs) -> Result<AnyModel> {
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

/// The names of the nodes that are states, and each node's number among those.
fn states(drawing: &Drawing, markers: &[bool]) -> (Vec<String>, Vec<usize>) {
    let mut names = Vec::new();
    let number = |node: usize| {
        names.extend((!markers[node]).then(|| name(drawing, node)));
        names.len().saturating_sub(1)
    };
    let numbers = (0..markers.len()).map(number).collect();
    (names, numbers)
}

fn nondeterministic(drawing: &Drawing, markers: &[bool], initial: usize, mut pairs: Pairs) -> AnyModel {
    let ((names, numbers), mut seen) = (states(drawing, markers), FxHashSet::default());
    pairs.sort_by_key(|pair| pair.arrow.from);
    let numbered = pairs.into_iter().map(|Transition { arrow, label: (input, output) }| {
        (nondeterministic::Arrow { from: numbers[arrow.from], input, output, to: numbers[arrow.to] }, arrow.line)
    });
    let (arrows, lines) = numbered.filter(|(arrow, _)| seen.insert(arrow.clone())).unzip();
    let origin = Origin { file: None, lines };
    AnyModel::NondeterministicMealy(NondeterministicMealy { names, initial: numbers[initial], arrows, origin })
}

fn lts(drawing: &Drawing, markers: &[bool], initial: usize, labelled: &[Transition<&str>]) -> Result<AnyModel> {
    let ((names, numbers), mut graph) = (states(drawing, markers), DiGraph::new());
    names.into_iter().for_each(|name| _ = graph.add_node(name));
    let (state, mut labels) = (|node: usize| NodeIndex::new(numbers[node]), FxHashMap::default());
    for &Transition { arrow, label } in labelled {
        let label = labels.entry(label).or_insert_with(|| Label::parse(label));
        graph.add_edge(state(arrow.from), state(arrow.to), label.clone());
    }
    let mut lts = Lts::from_graph(graph, state(initial))?;
    lts.origin.lines = labelled.iter().map(|transition| transition.arrow.line).collect();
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
    /// The system in DOT. It says `kind=lts`, so that no label is read back as `input / output`.
    pub fn to_dot(&self) -> String {
        write(&self.figure()).replacen('\n', "\nkind=lts;\n", 1)
    }
}

impl Mealy {
    /// The machine in DOT, as LearnLib and AALpy read it.
    pub fn to_dot(&self) -> String {
        write(&self.figure())
    }
}
