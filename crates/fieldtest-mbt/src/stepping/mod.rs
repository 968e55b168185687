//! Steps through a model of any kind, by hand or along a recorded run, and says what to mark on its
//! [figures](AnyModel::figures).
//!
//! ```
//! use fieldtest_mbt::{Format, Loader};
//!
//! let model = Loader::new().parse("des (0, 2, 2)\n(0, \"?coin\", 1)\n(1, \"!tea\", 0)", Format::Aut)?;
//! let stops = model.step_through(&[0])?;
//! assert_eq!((stops[1].label.as_str(), stops[1].moves[0].label.as_str()), ("?coin", "!tea"));
//! # Ok::<(), fieldtest_mbt::Error>(())
//! ```

mod untimed;

use std::collections::BTreeSet;

use serde::Serialize;

use self::untimed::Stepper;
use crate::formats::trace::is_saved_run;
use crate::online::SavedRun;
use crate::{AnyModel, Error, Result, Run, timed};

/// The most moves that a stop lists.
pub(crate) const MOST_MOVES: usize = 200;

/// How many of a long trace's last events get a stop.
pub(crate) const MOST_STOPS: usize = 2000;

/// A node or an edge: the index of its figure, and its own index there.
pub type Spot = (usize, usize);

/// Parts of a model's figures. A net's transition is a node and its arcs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Marks {
    /// The nodes.
    pub nodes: BTreeSet<Spot>,
    /// The edges.
    pub edges: BTreeSet<Spot>,
}

/// Something that can happen next.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Move {
    /// Its label.
    pub label: String,
    /// Where it leads, or when it may be taken.
    pub note: String,
    /// How it is drawn.
    pub marks: Marks,
}

/// Where a model is, at the start or after a step.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stop {
    /// The step that led here.
    pub label: String,
    /// How that step is drawn.
    pub taken: Marks,
    /// The state in words, a line at a time. A recorded run may leave several possible.
    pub state: Vec<String>,
    /// The nodes that the model is in.
    pub nodes: BTreeSet<Spot>,
    /// What can happen next.
    pub moves: Vec<Move>,
    /// How many further moves there are.
    pub left_out: usize,
}

/// A recorded run, followed through the model.
#[derive(Debug)]
#[non_exhaustive]
pub struct Retraced {
    /// The model's verdict on it.
    pub run: Run,
    /// The start and a stop for each event, up to the one that decides. After one that is not allowed, the model stays put.
    pub stops: Vec<Stop>,
    /// What the run took: for a saved run, in all its tries, and otherwise in this trace.
    pub covered: Marks,
}

impl AnyModel {
    /// The start, and the stop after each choice. A choice is an index into the moves of the stop before it.
    pub fn step_through(&self, choices: &[usize]) -> Result<Vec<Stop>> {
        match self {
            Self::Timed(model) => timed::stepping::step_through(model, choices),
            _ => Stepper::new(self)?.step_through(choices),
        }
    }

    /// Follows a recorded trace, given as to [`monitor`](Self::monitor).
    pub fn retrace(&self, trace: &str) -> Result<Retraced> {
        let run = self.monitor(trace)?;
        let mut edges = run.covered.clone();
        if is_saved_run(trace) {
            edges.extend(SavedRun::from_json(trace)?.covered);
        }
        let (stops, mut covered) = match self {
            Self::Timed(model) => (timed::stepping::retrace(model, &run)?, timed::stepping::marks(model, edges)),
            _ => {
                let mut stepper = Stepper::new(self)?;
                (stepper.retrace(&run.events())?, stepper.marks(edges))
            }
        };
        let figures = self.figures();
        for &(figure, edge) in &covered.edges {
            let ends = figures.get(figure).and_then(|graph| graph.edges.get(edge));
            covered.nodes.extend(ends.into_iter().flat_map(|edge| [(figure, edge.from), (figure, edge.to)]));
        }
        Ok(Retraced { run, stops, covered })
    }
}

impl Stop {
    pub(crate) fn offering(self, moves: impl ExactSizeIterator<Item = Move>) -> Self {
        Self { left_out: moves.len().saturating_sub(MOST_MOVES), moves: moves.take(MOST_MOVES).collect(), ..self }
    }
}

pub(crate) fn no_such_move(choice: usize, after: usize) -> Error {
    Error::Invalid(format!("there is no move {choice} after {after} steps"))
}
