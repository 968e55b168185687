//! Generated models and AALpy's timings, for the benches of untimed model-based testing.

use std::ffi::OsStr;
use std::fmt::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use fieldtest_mbt::mealy::{Learned, Learner};
use fieldtest_mbt::online::Strategy;
use fieldtest_mbt::{Mealy, Rng, Simulator, Sut, Tester, Verdict};
use serde::Deserialize;

use crate::Peers;

/// One timing of AALpy.
#[derive(Debug, Deserialize)]
pub struct PeerRun {
    /// The algorithm.
    pub name: String,
    /// The median time.
    pub seconds: f64,
    /// How many inputs it sent.
    pub inputs: usize,
}

/// Runs a job of `peers/mbt.py` on a machine in DOT.
pub fn aalpy(peers: &Peers, job: &str, machine: &Path, arguments: &[&str]) -> Result<Vec<PeerRun>> {
    peers.run("mbt.py", [job.as_ref(), machine.as_os_str()].into_iter().chain(arguments.iter().map(OsStr::new)))
}

/// The same machine with texts of its own, so that no answer is the model's own copy.
pub fn copy(machine: &Mealy) -> Result<Mealy> {
    Ok(Mealy::new(
        0,
        machine.transitions().map(|(from, input, output, to)| (from, input.as_str(), output.as_str(), to)),
    )?)
}

/// Tests a sound system with about this many inputs, and returns how many they were.
pub fn walk<S: Strategy + Default>(model: &Mealy, system: &mut impl Sut, inputs: usize) -> Result<usize> {
    let run = Tester::new(model).strategy(S::default()).steps(2 * inputs).run_blocking(system)?;
    ensure!(run.verdict() == Verdict::Pass, "{run}");
    Ok(run.inputs)
}

/// Learns with a teacher that gives a shortest counterexample, as AALpy's does.
pub fn learn(machine: &Mealy) -> Result<Learned> {
    let learner = Learner::new(machine.inputs()).single_output(true).teacher(|guess| machine.difference(guess));
    Ok(learner.learn_blocking(&mut Simulator::new(machine))?)
}

/// A random machine with eight inputs and five outputs, in which every state can be reached.
pub fn random_mealy(states: usize) -> Result<Mealy> {
    let mut rng = Rng::new(2);
    let transition = |(state, input): (usize, usize)| {
        let target = if input == state % 8 { (state + 1) % states } else { rng.below(states) };
        (state, format!("in{input}"), format!("out{}", rng.below(5)), target)
    };
    Ok(Mealy::new(0, (0..states).flat_map(|state| (0..8).map(move |input| (state, input))).map(transition))?)
}

/// A random system with five transitions a state. If `hiding`, every tenth state is reached through an internal step.
pub fn random_aut(transitions: usize, hiding: bool) -> String {
    let (states, mut rng, mut lines) = (transitions / 5, Rng::new(1), String::new());
    let hidden = if hiding { states / 10 } else { 0 };
    for state in 0..states {
        for label in ["?a", "?b", "?c", "!x", "!y"] {
            let target = if label == "?a" { (state + 1) % states } else { rng.below(states + hidden) };
            let _ = writeln!(lines, "({state}, \"{label}\", {target})");
        }
    }
    (0..hidden).for_each(|state| _ = writeln!(lines, "({}, tau, {})", states + state, rng.below(states)));
    format!("des (0, {}, {})\n{lines}", transitions + hidden, states + hidden)
}
