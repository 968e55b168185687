//! Models made of other models.

use crate::{Action, Error, Label, Location, Model, Result, Step, Steps};

/// Two models side by side. See [`Model::parallel`].
#[derive(Debug, Clone)]
pub struct Parallel<A, B> {
    left: A,
    right: B,
    shared: Vec<Action>,
}

impl<A, B> Parallel<A, B> {
    pub(crate) fn new(left: A, right: B, shared: Vec<Action>) -> Self {
        Self { left, right, shared }
    }
}

impl<A: Model, B: Model> Model for Parallel<A, B> {
    type State = (A::State, B::State);

    fn initial_states(&self) -> Vec<Self::State> {
        let rights = self.right.initial_states();
        let with_each = |left: A::State| rights.iter().map(move |right| (left.clone(), right.clone()));
        self.left.initial_states().into_iter().flat_map(with_each).collect()
    }

    fn steps(&self, (left, right): &Self::State, steps: &mut Steps<Self::State>) -> Result<()> {
        let mut rights = Steps::of(&self.right, right)?;
        for step in Steps::of(&self.left, left)?.drain() {
            if !step.label.is_named_in(&self.shared) {
                steps.add(step.label, (step.target, right.clone()));
                continue;
            }
            for partner in rights.iter().filter(|partner| partner.label.action() == step.label.action()) {
                steps.add(together(&step.label, &partner.label)?, (step.target.clone(), partner.target.clone()));
            }
        }
        for step in rights.drain().filter(|step| !step.label.is_named_in(&self.shared)) {
            steps.add(step.label, (left.clone(), step.target));
        }
        Ok(())
    }

    fn state_name(&self, (left, right): &Self::State) -> String {
        format!("{} | {}", self.left.state_name(left), self.right.state_name(right))
    }
}

fn together(left: &Label, right: &Label) -> Result<Label> {
    match (left, right) {
        (Label::Output(action), Label::Output(_)) => {
            Err(Error::Model(format!("`{action}` is shared, but it is an output of both models")))
        }
        (_, Label::Output(_)) | (Label::Unmarked(_), _) => Ok(right.clone()),
        _ => Ok(left.clone()),
    }
}

/// A model with other labels. See [`Model::relabel`] and [`Model::hide`].
#[derive(Clone)]
pub struct Relabelled<M, F> {
    model: M,
    change: F,
}

impl<M, F> Relabelled<M, F> {
    pub(crate) fn new(model: M, change: F) -> Self {
        Self { model, change }
    }
}

impl<M: Model, F: Fn(Label) -> Label> Model for Relabelled<M, F> {
    type State = M::State;

    fn initial_states(&self) -> Vec<Self::State> {
        self.model.initial_states()
    }

    fn steps(&self, state: &Self::State, steps: &mut Steps<Self::State>) -> Result<()> {
        for step in Steps::of(&self.model, state)?.drain() {
            steps.push(Step { label: (self.change)(step.label), ..step });
        }
        Ok(())
    }

    fn state_name(&self, state: &Self::State) -> String {
        self.model.state_name(state)
    }

    fn location(&self, state: &Self::State) -> Option<Location> {
        self.model.location(state)
    }
}
