//! The trait that every untimed model implements.

use std::fmt::Debug;
use std::hash::Hash;

use fieldtest_core::figure::Graph;

use crate::compose::{Parallel, Relabelled};
use crate::{Action, Label, Location, Result};

/// A labelled transition system, given by its initial states and the steps from any state.
///
/// States are only visited on demand, so a model may be infinite. It may be nondeterministic.
///
/// ```
/// use fieldtest_mbt::{Action, Explorable, Model, Result, Steps};
///
/// /// Counts up to three presses, and says how many when asked.
/// struct Counter;
///
/// impl Model for Counter {
///     type State = (u8, bool);
///
///     fn initial_states(&self) -> Vec<Self::State> {
///         vec![(0, false)]
///     }
///
///     fn steps(&self, &(count, asked): &Self::State, steps: &mut Steps<Self::State>) -> Result<()> {
///         if asked {
///             steps.output(Action::with_data("count", [count]), (count, false));
///         } else {
///             steps.input("press", (3.min(count + 1), false));
///             steps.input("ask", (count, true));
///         }
///         Ok(())
///     }
/// }
///
/// assert_eq!(Counter.state_space().explore()?.states, 8);
/// # Ok::<(), fieldtest_mbt::Error>(())
/// ```
pub trait Model {
    /// Everything that decides what can happen next.
    type State: Clone + Eq + Hash + Debug;

    /// The states that the system may start in: at least one.
    fn initial_states(&self) -> Vec<Self::State>;

    /// Adds every step that `state` can take, always in the same order.
    /// An error means that the model is broken, as when a guard divides by zero.
    fn steps(&self, state: &Self::State, steps: &mut Steps<Self::State>) -> Result<()>;

    /// A small number that no other state has, if the states are numbered. Large models are then explored faster.
    fn state_number(&self, _state: &Self::State) -> Option<usize> {
        None
    }

    /// What messages and drawings call the state.
    fn state_name(&self, state: &Self::State) -> String {
        format!("{state:?}")
    }

    /// The line of the model's file that says what the state can do.
    fn location(&self, _state: &Self::State) -> Option<Location> {
        None
    }

    /// The model as a figure, if it has one. A step's [`edge`](Step::edge) is an index into its edges.
    fn drawing(&self) -> Option<Graph> {
        None
    }

    /// This model and another side by side. Actions with a name in `shared` are taken by both at once,
    /// with the same data: an output of one and an input of the other make an output, and two inputs an input.
    fn parallel<M: Model>(self, other: M, shared: impl IntoIterator<Item: Into<Action>>) -> Parallel<Self, M>
    where
        Self: Sized,
    {
        Parallel::new(self, other, shared.into_iter().map(Into::into).collect())
    }

    /// This model with each label replaced by what `change` returns for it.
    fn relabel<F: Fn(Label) -> Label>(self, change: F) -> Relabelled<Self, F>
    where
        Self: Sized,
    {
        Relabelled::new(self, change)
    }

    /// This model with the actions of these names made internal, whatever their data.
    fn hide(
        self,
        names: impl IntoIterator<Item: Into<Action>>,
    ) -> Relabelled<Self, Box<dyn Fn(Label) -> Label + Send + Sync>>
    where
        Self: Sized,
    {
        let names: Vec<Action> = names.into_iter().map(Into::into).collect();
        self.relabel(Box::new(move |label| if label.is_named_in(&names) { Label::Internal } else { label }))
    }
}

impl<M: Model> Model for &M {
    type State = M::State;

    fn initial_states(&self) -> Vec<Self::State> {
        M::initial_states(self)
    }

    fn steps(&self, state: &Self::State, steps: &mut Steps<Self::State>) -> Result<()> {
        M::steps(self, state, steps)
    }

    fn state_number(&self, state: &Self::State) -> Option<usize> {
        M::state_number(self, state)
    }

    fn state_name(&self, state: &Self::State) -> String {
        M::state_name(self, state)
    }

    fn location(&self, state: &Self::State) -> Option<Location> {
        M::location(self, state)
    }

    fn drawing(&self) -> Option<Graph> {
        M::drawing(self)
    }
}

/// One step from a state.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step<S> {
    /// What happens.
    pub label: Label,
    /// The state afterwards.
    pub target: S,
    /// Which of the edges that the model draws this step takes, if it draws any.
    /// In a model with data, many steps take the same edge.
    pub edge: Option<usize>,
}

/// The list that [`Model::steps`] fills. Read it as a slice, or [`drain`](Self::drain) it to use it again.
#[derive(Debug, Clone)]
pub struct Steps<S>(Vec<Step<S>>);

impl<S> Steps<S> {
    /// Adds a step on which the system takes an input.
    pub fn input(&mut self, action: impl Into<Action>, target: S) {
        self.add(Label::Input(action.into()), target);
    }

    /// Adds a step on which the system gives an output.
    pub fn output(&mut self, action: impl Into<Action>, target: S) {
        self.add(Label::Output(action.into()), target);
    }

    /// Adds a step that nobody sees.
    pub fn internal(&mut self, target: S) {
        self.add(Label::Internal, target);
    }

    /// Adds a step with any label.
    pub fn add(&mut self, label: Label, target: S) {
        self.push(Step { label, target, edge: None });
    }

    /// Adds a whole step.
    pub fn push(&mut self, step: Step<S>) {
        self.0.push(step);
    }

    /// Takes the steps out, and keeps the allocation.
    pub fn drain(&mut self) -> std::vec::Drain<'_, Step<S>> {
        self.0.drain(..)
    }

    /// The steps of one state of a model.
    pub fn of<M: Model<State = S>>(model: &M, state: &S) -> Result<Self> {
        let mut steps = Self::default();
        model.steps(state, &mut steps)?;
        Ok(steps)
    }
}

impl<S> Default for Steps<S> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<S> std::ops::Deref for Steps<S> {
    type Target = [Step<S>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<S> std::ops::DerefMut for Steps<S> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
