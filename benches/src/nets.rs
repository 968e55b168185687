//! The peers and generated inputs of nets and graphs.

use std::path::Path;

use anyhow::anyhow;
use fieldtest_mbt::Rng;
use fieldtest_mbt::petri::{Net, NetBuilder, Transition};
use graphwalker_core::machine::{ExecutionContext, Machine};
use graphwalker_core::model::ElementIndex;
use stateright::{Checker, Model, Property};

/// The net as one would write it for stateright: a byte for each place.
#[derive(Clone)]
struct PeerNet {
    initial: Vec<u8>,
    transitions: Vec<[Vec<(usize, u8)>; 2]>,
}

impl PeerNet {
    fn new(net: &Net) -> Self {
        let start = net.initial();
        let narrow =
            |weights: &[(u32, u32)]| weights.iter().map(|&(place, weight)| (place as usize, weight as u8)).collect();
        Self {
            initial: net.places().map(|place| net.tokens(&start, place).unwrap_or(0) as u8).collect(),
            transitions: net.weights().map(|sides| sides.map(narrow)).collect(),
        }
    }
}

impl Model for PeerNet {
    type State = Vec<u8>;
    type Action = usize;

    fn init_states(&self) -> Vec<Vec<u8>> {
        vec![self.initial.clone()]
    }

    fn actions(&self, marking: &Vec<u8>, actions: &mut Vec<usize>) {
        let is_enabled =
            |&index: &usize| self.transitions[index][0].iter().all(|&(place, weight)| marking[place] >= weight);
        actions.extend((0..self.transitions.len()).filter(is_enabled));
    }

    fn next_state(&self, marking: &Vec<u8>, index: usize) -> Option<Vec<u8>> {
        let (mut next, [takes, gives]) = (marking.clone(), &self.transitions[index]);
        takes.iter().for_each(|&(place, weight)| next[place] -= weight);
        gives.iter().for_each(|&(place, weight)| next[place] += weight);
        Some(next)
    }

    // With no property left to check, it would stop at once.
    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always("explored", |_, _| true)]
    }
}

/// Stations in a ring that pass parts on: far more markings than the corpus has, with many tokens in a place.
pub fn ring(stations: usize, parts: u32) -> anyhow::Result<Net> {
    let station = |builder: NetBuilder, index: usize| {
        let pass = Transition::new(format!("pass {index}")).takes(index.to_string(), 1);
        let builder = builder.place(index.to_string(), if index == 0 { parts } else { 0 });
        builder.transition(pass.gives(((index + 1) % stations).to_string(), 1))
    };
    Ok((0..stations).fold(Net::builder(format!("ring of {stations}, {parts} parts")), station).build()?)
}

/// A job that counts the net's markings with stateright, on one thread.
pub fn stateright_markings(net: &Net) -> impl Fn() -> usize + use<> {
    let peer = PeerNet::new(net);
    // Its depth-first search keeps a path for each pending state, and runs out of memory here.
    move || peer.clone().checker().threads(1).spawn_bfs().join().unique_state_count()
}

/// Opens a file and walks it with GraphWalker's Rust port. Returns how many edges that takes.
pub fn graphwalker_steps(file: &Path, generator: &str, seed: u64) -> anyhow::Result<usize> {
    let walk = || {
        let mut entries = Vec::new();
        for model in graphwalker_io::read_model(file)? {
            let mut context = ExecutionContext::new_with_seed(model.model, seed);
            context.set_next_element(model.start_element_id.and_then(|id| context.model().element_by_id(&id)));
            entries.push((context, graphwalker_dsl::generator::parse_generator(generator)?));
        }
        let (mut machine, mut steps) = (Machine::new_with_seed(entries, seed)?, 0);
        machine.set_record_path(false);
        while machine.has_next_step() {
            machine.get_next_step()?;
            let element = machine.context(machine.current_context_index()).current_element();
            steps += usize::from(matches!(element, Some(ElementIndex::Edge(_))));
        }
        Ok::<_, Box<dyn std::error::Error>>(steps)
    };
    walk().map_err(|error| anyhow!("{error}"))
}

/// A strongly connected graph with four edges for each node: a ring, and random ones.
pub fn random_edges(count: usize) -> Vec<(usize, usize)> {
    let (nodes, mut rng) = (count / 4, Rng::new(1));
    let ring = (0..nodes).map(|node| (node, (node + 1) % nodes));
    ring.chain((0..3 * nodes).map(|_| (rng.below(nodes), rng.below(nodes)))).collect()
}
