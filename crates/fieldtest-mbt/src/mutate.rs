//! Mutants: models with one seeded fault each, for measuring how well a test finds faults.

use petgraph::graph::{EdgeIndex, NodeIndex};

use crate::mealy::Cell;
use crate::space::IndexSet;
use crate::{Label, Lts, Mealy, Model};

/// A model with a fault. It may still conform to the original.
#[derive(Debug, Clone)]
pub struct Mutant<M> {
    /// The faulty model.
    pub model: M,
    /// What was changed.
    pub fault: String,
}

/// A kind of fault. Its mutants are numbered, so that a sample can be drawn without building them all.
pub trait Mutator<M> {
    /// What results call this kind.
    fn name(&self) -> &str;

    /// One more than the highest number.
    fn count(&self, model: &M) -> usize;

    /// The mutant with a number below [`count`](Self::count), or `None` if that change would change nothing.
    fn mutant(&self, model: &M, number: usize) -> Option<Mutant<M>>;

    /// Every mutant.
    fn mutants(&self, model: &M) -> impl Iterator<Item = Mutant<M>>
    where
        Self: Sized,
    {
        (0..self.count(model)).filter_map(move |number| self.mutant(model, number))
    }
}

/// One transition gives another of the model's outputs.
#[derive(Debug, Clone, Copy)]
pub struct WrongOutput;

/// One transition leads to another state.
#[derive(Debug, Clone, Copy)]
pub struct WrongTarget;

/// One transition leads to a copy of its target, in which one transition has a wrong output or target.
#[derive(Debug, Clone, Copy)]
pub struct ClonedState;

/// One transition is gone: an input is ignored, or an output never comes.
#[derive(Debug, Clone, Copy)]
pub struct MissingTransition;

impl Mealy {
    fn describe(&self, transition: usize) -> String {
        format!("{} on {}", self.names[transition / self.inputs.len()], self.inputs[transition % self.inputs.len()])
    }

    /// Changes below the number of outputs give that output; those above lead to a state.
    fn changed(mut self, transition: usize, change: usize) -> Option<Mutant<Self>> {
        let cell = (*self.table.get(transition)?)?;
        let (changed, effect) = match change.checked_sub(self.outputs.len()) {
            None => (Cell { output: change as u32, ..cell }, format!("gives {}", self.outputs[change])),
            Some(target) => (Cell { target: target as u32, ..cell }, format!("leads to {}", self.names[target])),
        };
        self.table[transition] = Some(changed);
        (changed != cell).then(|| Mutant { fault: format!("{} {effect}", self.describe(transition)), model: self })
    }
}

impl Mutator<Mealy> for WrongOutput {
    fn name(&self) -> &str {
        "wrong output"
    }

    fn count(&self, model: &Mealy) -> usize {
        model.table.len() * model.outputs.len()
    }

    fn mutant(&self, model: &Mealy, number: usize) -> Option<Mutant<Mealy>> {
        model.clone().changed(number.checked_div(model.outputs.len())?, number % model.outputs.len())
    }
}

impl Mutator<Mealy> for WrongTarget {
    fn name(&self) -> &str {
        "wrong target"
    }

    fn count(&self, model: &Mealy) -> usize {
        model.table.len() * model.names.len()
    }

    fn mutant(&self, model: &Mealy, number: usize) -> Option<Mutant<Mealy>> {
        model.clone().changed(number / model.names.len(), model.outputs.len() + number % model.names.len())
    }
}

impl Mutator<Mealy> for ClonedState {
    fn name(&self) -> &str {
        "cloned state"
    }

    fn count(&self, model: &Mealy) -> usize {
        model.table.len() * model.inputs.len() * (model.outputs.len() + model.names.len() + 1)
    }

    fn mutant(&self, model: &Mealy, number: usize) -> Option<Mutant<Mealy>> {
        let (width, changes) = (model.inputs.len(), model.outputs.len() + model.names.len() + 1);
        let (entry, input, change) =
            ((number / changes).checked_div(width)?, number / changes % width, number % changes);
        let cell = (*model.table.get(entry)?)?;
        let (original, copy) = (cell.target as usize, model.names.len());
        let mut table = [&model.table, model.row(original)].concat();
        table[entry] = Some(Cell { target: copy as u32, ..cell });
        let names = model.names.iter().cloned().chain([format!("a copy of {}", model.names[original])]).collect();
        let mutant = Mealy::from_table(names, model.inputs.clone(), model.outputs.clone(), table)
            .changed(copy * width + input, change)?;
        Some(Mutant { fault: format!("after {}, {}", model.describe(entry), mutant.fault), ..mutant })
    }
}

impl Lts {
    fn output_labels(&self) -> IndexSet<&Label> {
        self.graph().edge_weights().filter(|label| matches!(label, Label::Output(_))).collect()
    }

    /// Replaces an edge by what `change` makes of its label and target, or by nothing.
    fn changed(
        &self,
        edge: usize,
        change: impl FnOnce(&Label, NodeIndex) -> Option<(Label, NodeIndex)>,
    ) -> Option<Mutant<Self>> {
        let mut graph = self.graph().clone();
        let (source, target) = graph.edge_endpoints(EdgeIndex::new(edge))?;
        let label = graph.remove_edge(EdgeIndex::new(edge))?;
        let effect = match change(&label, target) {
            Some((new_label, new_target)) if new_label == label && new_target == target => return None,
            Some((new_label, new_target)) => {
                let effect = format!("becomes {new_label} to {}", self.state_name(&new_target));
                graph.add_edge(source, new_target, new_label);
                effect
            }
            None => "is gone".into(),
        };
        let fault = format!("from {}, {label} to {} {effect}", self.state_name(&source), self.state_name(&target));
        Some(Mutant { model: Self::from_graph(graph, self.initial()).ok()?, fault })
    }
}

impl Mutator<Lts> for WrongOutput {
    fn name(&self) -> &str {
        "wrong output"
    }

    fn count(&self, model: &Lts) -> usize {
        model.graph().edge_count() * model.output_labels().len()
    }

    fn mutant(&self, model: &Lts, number: usize) -> Option<Mutant<Lts>> {
        let outputs = model.output_labels();
        model.changed(number.checked_div(outputs.len())?, |label, target| {
            Some((if outputs.contains(label) { outputs[number % outputs.len()] } else { label }.clone(), target))
        })
    }
}

impl Mutator<Lts> for WrongTarget {
    fn name(&self) -> &str {
        "wrong target"
    }

    fn count(&self, model: &Lts) -> usize {
        model.graph().edge_count() * model.graph().node_count()
    }

    fn mutant(&self, model: &Lts, number: usize) -> Option<Mutant<Lts>> {
        let states = model.graph().node_count();
        model.changed(number / states, |label, _| Some((label.clone(), NodeIndex::new(number % states))))
    }
}

impl Mutator<Lts> for MissingTransition {
    fn name(&self) -> &str {
        "missing transition"
    }

    fn count(&self, model: &Lts) -> usize {
        model.graph().edge_count()
    }

    fn mutant(&self, model: &Lts, number: usize) -> Option<Mutant<Lts>> {
        model.changed(number, |_, _| None)
    }
}
