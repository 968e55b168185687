//! The machine itself.

use fieldtest_core::figure::{Edge, Graph, Node};

use super::table::Table;
use crate::action::DELTA;
use crate::lts::Origin;
use crate::slots::Pairs;
use crate::space::IndexSet;
use crate::{Action, Error, Event, Label, Location, Model, Result, Size, Step, Steps};

/// What stands between the outputs of one transition.
pub(crate) const THEN: &str = " ; ";

/// The most pairs of a state and an input that a machine may have.
const MAX_CELLS: usize = 50_000_000;

/// A transition: its output's and its target's numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Cell {
    pub(crate) output: u32,
    pub(crate) target: u32,
}

/// A deterministic machine that answers each input with an output. It starts in state 0.
///
/// As a [`Model`], a transition is its input followed by its output. The output `delta` stands for silence,
/// and `x ; y` for two outputs in a row.
///
/// ```
/// use fieldtest_mbt::Mealy;
///
/// let machine = Mealy::new("idle", [
///     ("idle", "coin", "beep", "paid"),
///     ("idle", "button", "delta", "idle"),
///     ("paid", "coin", "refund", "paid"),
///     ("paid", "button", "cup ; coffee", "idle"),
/// ])?;
/// assert_eq!(machine.run(["coin", "coin"])?, ["beep", "refund"]);
/// # Ok::<(), fieldtest_mbt::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Mealy {
    pub(crate) names: Vec<String>,
    pub(crate) inputs: Vec<Action>,
    pub(crate) outputs: Vec<Action>,
    /// A row for each state, a column for each input.
    pub(crate) table: Vec<Option<Cell>>,
    /// How many transitions come before each state's.
    row_starts: Vec<usize>,
    pub(crate) origin: Origin,
}

impl Mealy {
    /// Builds a machine from `(source, input, output, target)`. A state may lack an input, but not have it twice.
    pub fn new<S: ToString>(
        initial: S,
        transitions: impl IntoIterator<Item = (S, impl Into<Action>, impl Into<Action>, S)>,
    ) -> Result<Self> {
        let mut names: IndexSet<String> = [initial.to_string()].into_iter().collect();
        let (mut inputs, mut outputs) = (IndexSet::<Action>::default(), IndexSet::<Action>::default());
        let mut cells = Vec::new();
        for (source, input, output, target) in transitions {
            let source = names.insert_full(source.to_string()).0;
            let target = names.insert_full(target.to_string()).0 as u32;
            let output = outputs.insert_full(output.into()).0 as u32;
            cells.push((source, inputs.insert_full(input.into()).0, Cell { output, target }));
        }
        if names.len() * inputs.len() > MAX_CELLS {
            return Err(Error::Limit { what: "pairs of a state and an input", limit: MAX_CELLS });
        }
        let mut table = vec![None; names.len() * inputs.len()];
        for (source, input, cell) in cells {
            if table[source * inputs.len() + input].replace(cell).is_some_and(|other| other != cell) {
                return Err(Error::Model(format!(
                    "state `{}` has two transitions for `{}`",
                    names[source], inputs[input]
                )));
            }
        }
        let (inputs, outputs) = (inputs.into_iter().collect(), outputs.into_iter().collect());
        Ok(Self::from_table(names.into_iter().collect(), inputs, outputs, table))
    }

    pub(crate) fn from_table(
        names: Vec<String>,
        inputs: Vec<Action>,
        outputs: Vec<Action>,
        table: Vec<Option<Cell>>,
    ) -> Self {
        let mut row_starts = vec![0];
        for row in table.chunks(inputs.len().max(1)) {
            row_starts.push(row_starts[row_starts.len() - 1] + row.iter().flatten().count());
        }
        Self { names, inputs, outputs, table, row_starts, origin: Origin::default() }
    }

    /// Makes this a learner's next hypothesis, which has all the states and outputs of the one before.
    pub(super) fn revise(&mut self, table: &Table, outputs: &IndexSet<Action>) {
        self.names.extend((self.names.len()..table.states).map(|state| format!("s{state}")));
        self.outputs.extend(outputs[self.outputs.len()..].iter().cloned());
        self.table.clear();
        self.table.extend(table.cells.iter().copied().map(Some));
        self.row_starts.extend((self.row_starts.len()..=table.states).map(|state| state * table.inputs));
    }

    /// Treats these outputs, such as `TIMEOUT`, as silence.
    pub fn silence(self, outputs: impl IntoIterator<Item: Into<Action>>) -> Self {
        let silent: Vec<Action> = outputs.into_iter().map(Into::into).collect();
        let mut kept = IndexSet::default();
        let renumber =
            |output: &Action| kept.insert_full(if silent.contains(output) { DELTA.into() } else { output.clone() }).0;
        let numbers: Vec<usize> = self.outputs.iter().map(renumber).collect();
        let renumbered = |cell: Cell| Cell { output: numbers[cell.output as usize] as u32, ..cell };
        let table = self.table.iter().map(|cell| cell.map(renumbered)).collect();
        Self { outputs: kept.into_iter().collect(), table, ..self }
    }

    /// The states' names, by number.
    pub fn states(&self) -> &[String] {
        &self.names
    }

    /// The inputs, in the order first met.
    pub fn inputs(&self) -> &[Action] {
        &self.inputs
    }

    /// The outputs, in the order first met.
    pub fn outputs(&self) -> &[Action] {
        &self.outputs
    }

    /// Every transition as `(source, input, output, target)`.
    pub fn transitions(&self) -> impl Iterator<Item = (usize, &Action, &Action, usize)> {
        self.table.iter().enumerate().filter_map(|(index, cell)| {
            let (width, cell) = (self.inputs.len(), cell.as_ref()?);
            Some((
                index / width,
                &self.inputs[index % width],
                &self.outputs[cell.output as usize],
                cell.target as usize,
            ))
        })
    }

    /// The reachable states, and the transitions from them.
    pub fn size(&self) -> Size {
        let reachable = self.reachable();
        let transitions = reachable.iter().map(|&state| self.row(state).iter().flatten().count()).sum();
        Size { states: reachable.len(), transitions }
    }

    /// The outputs that a sequence of inputs gives from the initial state.
    pub fn run(&self, inputs: impl IntoIterator<Item: Into<Action>>) -> Result<Vec<Action>> {
        let mut state = 0;
        let step = |input: Action| {
            let cell = self.inputs.iter().position(|known| *known == input).and_then(|input| self.row(state)[input]);
            let cell = cell.ok_or_else(|| self.lacks(state, &input))?;
            state = cell.target as usize;
            Ok(self.outputs[cell.output as usize].clone())
        };
        inputs.into_iter().map(Into::into).map(step).collect()
    }

    /// A shortest sequence of inputs whose last another machine answers differently or lacks, if there is one.
    pub fn difference(&self, other: &Self) -> Option<Vec<Action>> {
        let columns = (self.inputs != other.inputs).then(|| places(&self.inputs, &other.inputs));
        // Each pair of states, with the pair and the input that led to it.
        let (mut queue, mut seen, mut next) = (Vec::with_capacity(self.names.len()), Pairs::default(), 0);
        queue.push(((0, 0), None));
        seen.insert((0, 0));
        while let Some(&((ours, theirs), _)) = queue.get(next) {
            let twins = other.row(theirs as usize);
            for (input, cell) in self.row(ours as usize).iter().enumerate() {
                let Some(cell) = cell else { continue };
                let twin =
                    columns.as_ref().map_or(Some(input), |columns| columns[input]).and_then(|input| twins[input]);
                let Some(twin) =
                    twin.filter(|twin| self.outputs[cell.output as usize] == other.outputs[twin.output as usize])
                else {
                    let path = std::iter::successors(Some((next, input)), |&(pair, _)| queue[pair].1);
                    let mut inputs: Vec<_> = path.map(|(_, input)| self.inputs[input].clone()).collect();
                    inputs.reverse();
                    return Some(inputs);
                };
                if seen.insert((cell.target, twin.target)) {
                    queue.push(((cell.target, twin.target), Some((next, input))));
                }
            }
            next += 1;
        }
        None
    }

    /// The machine as a figure for a report. Its edges are in the order of [`transitions`](Self::transitions).
    pub fn figure(&self) -> Graph {
        let node =
            |(state, name): (usize, &String)| Node { label: name.clone(), initial: state == 0, ..Node::default() };
        let edge = |(from, input, output, to)| Edge {
            from,
            to,
            label: [Action::as_str(input), " / ", Action::as_str(output)].concat(),
            ..Edge::default()
        };
        let (nodes, edges) =
            (self.names.iter().enumerate().map(node).collect(), self.transitions().map(edge).collect());
        Graph { title: "The model".into(), nodes, edges }
    }

    pub(crate) fn row(&self, state: usize) -> &[Option<Cell>] {
        &self.table[state * self.inputs.len()..][..self.inputs.len()]
    }

    pub(crate) fn lacks(&self, state: usize, input: &Action) -> Error {
        Error::Model(format!("state `{}` has no transition for `{input}`", self.names[state]))
    }

    /// The reachable states, nearest first.
    pub(crate) fn reachable(&self) -> IndexSet<usize> {
        let mut found: IndexSet<usize> = [0].into_iter().collect();
        let mut next = 0;
        while let Some(&state) = found.get_index(next) {
            found.extend(self.row(state).iter().flatten().map(|cell| cell.target as usize));
            next += 1;
        }
        found
    }

    /// The state after `given` of a transition's outputs.
    fn during(&self, transition: usize, cell: Cell, given: usize) -> MealyState {
        match part(&self.outputs[cell.output as usize], given) {
            Some(_) => MealyState::Answering { transition, given },
            None => MealyState::Waiting(cell.target as usize),
        }
    }
}

/// Where each action stands in another list.
fn places(actions: &[Action], among: &[Action]) -> Vec<Option<usize>> {
    let among: IndexSet<&Action> = among.iter().collect();
    actions.iter().map(|action| among.get_index_of(action)).collect()
}

/// One of the outputs in a row that an output of a machine stands for.
#[inline]
fn part(output: &Action, index: usize) -> Option<&str> {
    match output.as_str() {
        DELTA => None,
        text if output.has_semicolon() => text.split(THEN).nth(index),
        text => (index == 0).then_some(text),
    }
}

/// What a tester observes for one output of a machine.
pub(crate) fn events_of(output: &Action) -> impl Iterator<Item = Event> {
    output.as_str().split(THEN).map(move |part| match part {
        _ if *output == DELTA => Event::Quiescence,
        _ if *output == part => Event::Output(output.clone()),
        _ => Event::Output(part.into()),
    })
}

/// Where a [`Mealy`] machine is, seen as a [`Model`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum MealyState {
    /// In the state with this number, ready for an input.
    Waiting(usize),
    /// Part of the way through a transition.
    Answering {
        /// The source's number times the number of inputs, plus the input's number.
        transition: usize,
        /// How many of its outputs have been given.
        given: usize,
    },
}

impl Model for Mealy {
    type State = MealyState;

    fn initial_states(&self) -> Vec<MealyState> {
        vec![MealyState::Waiting(0)]
    }

    fn steps(&self, state: &MealyState, steps: &mut Steps<MealyState>) -> Result<()> {
        match *state {
            MealyState::Waiting(state) => {
                let cells = self.row(state).iter().enumerate().filter_map(|(input, cell)| Some((input, (*cell)?)));
                for (edge, (input, cell)) in (self.row_starts[state]..).zip(cells) {
                    let transition = state * self.inputs.len() + input;
                    let label = Label::Input(self.inputs[input].clone());
                    steps.push(Step { label, target: self.during(transition, cell, 0), edge: Some(edge) });
                }
            }
            MealyState::Answering { transition, given } => {
                if let Some(cell) = self.table[transition]
                    && let whole = &self.outputs[cell.output as usize]
                    && let Some(text) = part(whole, given)
                {
                    let output = if text.len() == whole.as_str().len() { whole.clone() } else { text.into() };
                    steps.output(output, self.during(transition, cell, given + 1));
                }
            }
        }
        Ok(())
    }

    fn state_number(&self, state: &MealyState) -> Option<usize> {
        match *state {
            MealyState::Waiting(state) => Some(state * (self.inputs.len() + 1)),
            MealyState::Answering { transition, given: 0 } => Some(transition + transition / self.inputs.len() + 1),
            MealyState::Answering { .. } => None,
        }
    }

    fn state_name(&self, state: &MealyState) -> String {
        match *state {
            MealyState::Waiting(state) => self.names[state].clone(),
            MealyState::Answering { transition, .. } => {
                let width = self.inputs.len();
                format!("{} after {}", self.names[transition / width], self.inputs[transition % width])
            }
        }
    }

    fn drawing(&self) -> Option<Graph> {
        Some(self.figure())
    }

    fn location(&self, state: &MealyState) -> Option<Location> {
        match *state {
            MealyState::Waiting(_) => None,
            MealyState::Answering { transition, .. } => self.origin.of(transition),
        }
    }
}
