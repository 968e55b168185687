//! A first lesson for researchers: add a test strategy, and race it against the built-in ones.
//!
//! `cargo run --release -p fieldtest-mbt --example strategy [MEALY.dot] > trials.csv`

use std::collections::HashMap;

use fieldtest_mbt::mutate::{ClonedState, WrongOutput, WrongTarget};
use fieldtest_mbt::online::{Choice, Guided, Random, Strategy};
use fieldtest_mbt::race::Race;
use fieldtest_mbt::{AnyModel, EdgeId, Mealy, NodeId, Result, Rng, Suspension};

/// Sends the input that has been sent least often at the node that it is at.
#[derive(Default)]
struct LeastUsed(HashMap<EdgeId, usize>);

impl Strategy for LeastUsed {
    fn choose(&mut self, model: &mut Suspension<'_>, node: NodeId, rng: &mut Rng) -> Result<Choice> {
        let least = model.inputs(node).min_by_key(|edge| (self.0.get(edge), rng.next_u64()));
        Ok(least.map_or(Choice::Observe, Choice::Input))
    }

    fn record(&mut self, _model: &Suspension<'_>, edge: EdgeId) {
        *self.0.entry(edge).or_default() += 1;
    }
}

/// A lift that says which floor it is at only when asked.
fn lift() -> Result<Mealy> {
    let floor = |floor: usize| {
        let moves = [("up", 7.min(floor + 1)), ("down", floor.saturating_sub(1)), ("lobby", 0)];
        let moves = moves.map(|(input, target)| (floor, input, "moving".to_owned(), target));
        moves.into_iter().chain([(floor, "where", format!("floor({floor})"), floor)])
    };
    Mealy::new(0, (0..8).flat_map(floor))
}

fn main() -> Result<()> {
    let machine = match std::env::args().nth(1) {
        Some(path) => AnyModel::load(path)?.mealy()?.clone(),
        None => lift()?,
    };
    let results = Race::new(&machine)
        .faults(WrongOutput)
        .faults(WrongTarget)
        .faults(ClonedState)
        .strategy("least used", LeastUsed::default)
        .strategy("guided", Guided::default)
        .strategy("random", Random::default)
        .sample(100)
        .steps(20_000)
        .run()?;
    eprintln!("{results}");
    print!("{}", results.to_csv()?);
    Ok(())
}
