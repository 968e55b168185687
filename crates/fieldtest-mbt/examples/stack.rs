//! A first lesson: a model with data, a Rust value under test, and a failure shrunk to what it needs.

use fieldtest_mbt::{Action, Model, Reactive, Result, Steps, Tester, Verdict};

const CAPACITY: usize = 3;

/// What a bounded stack must do.
struct Specification;

impl Model for Specification {
    /// The items, and the answer that is owed.
    type State = (Vec<u8>, Option<Action>);

    fn initial_states(&self) -> Vec<Self::State> {
        vec![(Vec::new(), None)]
    }

    fn steps(&self, (items, owed): &Self::State, steps: &mut Steps<Self::State>) -> Result<()> {
        if let Some(answer) = owed {
            steps.output(answer, (items.clone(), None));
            return Ok(());
        }
        for value in 0..3 {
            let pushed = ([&items[..], &[value]].concat(), None);
            let refused = (items.clone(), Some("full".into()));
            steps.input(Action::with_data("push", [value]), if items.len() < CAPACITY { pushed } else { refused });
        }
        // The model has no `pop` for an empty stack, so that is never tried.
        if let Some((top, rest)) = items.split_last() {
            steps.input("pop", (rest.to_vec(), Some(Action::with_data("item", [top]))));
        }
        Ok(())
    }
}

/// The code under test. Its fault: a push that it refuses still overwrites the top.
#[derive(Default)]
struct Stack {
    slots: [u8; CAPACITY],
    used: usize,
}

impl Stack {
    fn react(&mut self, input: &Action) -> Option<Action> {
        if input.name() == "pop" {
            self.used -= 1;
            return Some(Action::with_data("item", [self.slots[self.used]]));
        }
        let full = self.used == CAPACITY;
        self.used += usize::from(!full);
        self.slots[self.used - 1] = input.data().ok()?[0];
        full.then(|| "full".into())
    }
}

fn main() -> Result<()> {
    let run = Tester::new(&Specification).run_blocking(&mut Reactive::new(Stack::default, Stack::react))?;
    println!("{run}");
    assert_eq!(run.verdict(), Verdict::Fail);
    Ok(())
}
