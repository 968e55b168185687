//! What runs with no arguments: a door lock's model against a sound lock and a faulty one.

use fieldtest_example_common::Outcome;
use fieldtest_mbt::{Action, Finding, Format, Loader, Reactive, Report, Run, TestOptions, Verdict, block_on};

const MODEL: &str = include_str!("../models/lock.dot");

/// A lock that sounds its alarm at the third wrong code in a row.
#[derive(Default)]
struct Lock {
    open: bool,
    wrong_codes: u8,
    /// The fault: the right code does not clear the count.
    bears_a_grudge: bool,
}

impl Lock {
    fn react(&mut self, input: &Action) -> Option<Action> {
        let output = match input.as_str() {
            "close" if self.open => {
                self.open = false;
                "locked"
            }
            "right_code" if !self.open => {
                self.open = true;
                self.wrong_codes *= u8::from(self.bears_a_grudge);
                "opened"
            }
            "wrong_code" if !self.open => {
                self.wrong_codes = (self.wrong_codes + 1) % 3;
                if self.wrong_codes == 0 { "alarm" } else { "refused" }
            }
            _ => return None,
        };
        Some(output.into())
    }
}

pub(crate) fn run() -> anyhow::Result<Outcome> {
    let model = Loader::new().parse(MODEL, Format::Dot)?;
    let test = |bears_a_grudge| {
        let mut lock = Reactive::new(|| Lock { bears_a_grudge, ..Lock::default() }, Lock::react);
        block_on(model.test(&mut lock, &TestOptions::default()))
    };
    let (sound, faulty) = (test(false)?, test(true)?);
    let expect = |name: &str, run: &Run, expected: Verdict| {
        let verdict = if run.verdict() == expected { Verdict::Pass } else { Verdict::Fail };
        Finding::new(verdict, name, format!("{name}, expected to {expected}:")).details([run.to_string()])
    };
    let mut report = Report::new("a door lock against its model")
        .with(expect("the sound lock", &sound, Verdict::Pass))
        .with(expect("a lock that never forgets a wrong code", &faulty, Verdict::Fail));
    report.figures = [sound.report().figures, faulty.report().figures].concat();
    Ok(Outcome::judged(report))
}
