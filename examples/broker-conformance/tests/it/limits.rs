//! The limits of the program and of the untimed tester, under a cap on memory.

use std::process::{Command, Output};

use fieldtest_mbt::mealy::{CompleteSuite, Learner};
use fieldtest_mbt::online::{Choice, Strategy};
use fieldtest_mbt::{
    Action, Lts, Mealy, Model, NodeId, Reactive, Relation, Result, Rng, Simulator, Steps, Suspension, TestTree, Tester,
};
use fieldtest_mqtt::Broker;

fn capped(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new("prlimit");
    command.arg(format!("--data={}", 1_u64 << 30)).arg(program);
    command
}

fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr[..]].concat()).into_owned()
}

#[test]
#[ignore = "needs prlimit"]
fn a_saved_run_past_a_limit_is_refused() {
    let (broker, folder) = (Broker::start().unwrap(), tempfile::tempdir().unwrap());
    let (huge, deep) = (folder.path().join("huge.json"), folder.path().join("deep.json"));
    std::fs::File::create(&huge).unwrap().set_len(1 << 32).unwrap();
    std::fs::write(&deep, format!(r#"{{"version": 1, "trace": {}"#, "[".repeat(1_000_000))).unwrap();
    for (path, cause) in [(huge, "limit"), (deep, "not a saved run")] {
        let mut command = capped(env!("CARGO_BIN_EXE_broker-conformance"));
        let output = command.args(["--broker", &broker.url(), "--replay"]).arg(path).output().unwrap();
        assert!(output.status.code() == Some(2) && printed(&output).contains(cause), "{}", printed(&output));
    }
}

/// Counts for ever, on steps with this label.
struct Endless(&'static str);

impl Model for Endless {
    type State = u64;

    fn initial_states(&self) -> Vec<u64> {
        vec![0]
    }

    fn steps(&self, count: &u64, steps: &mut Steps<u64>) -> Result<()> {
        steps.add(self.0.into(), count + 1);
        Ok(())
    }
}

/// Only ever resets.
struct Restless;

impl Strategy for Restless {
    fn choose(&mut self, _: &mut Suspension<'_>, _: NodeId, _: &mut Rng) -> Result<Choice> {
        Ok(Choice::Reset)
    }
}

#[test]
#[ignore = "needs prlimit"]
fn small_models_that_expand_hugely_are_refused() {
    if std::env::var_os("CAPPED").is_none() {
        let mut command = capped(std::env::current_exe().unwrap());
        let output = command.args(["--ignored", "expand_hugely"]).env("CAPPED", "1").output().unwrap();
        return assert!(output.status.success() && printed(&output).contains("1 passed"), "{}", printed(&output));
    }
    let refused = |result: Result<()>, cause: &str| {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains("limit"), "{message}");
    };
    let idle = Lts::new(0, [(0, "?a", 0)]);
    refused(Tester::new(&Endless("tau")).run_blocking(&mut Simulator::new(&idle)).map(drop), "3,000,000 states");

    let one_each = (0..10_000).map(|state| (state, state.to_string(), "x", state));
    refused(Mealy::new(0, one_each).map(drop), "pairs of a state and an input");
    let toggle = Mealy::new(0, [(0, "a", "x", 1), (1, "a", "y", 0), (0, "b", "x", 0), (1, "b", "x", 1)]).unwrap();
    refused(CompleteSuite::new(&toggle, 30).map(drop), "sequences");

    let mut looping = Suspension::new(&idle, Relation::Ioco).unwrap();
    refused(TestTree::generate(&mut looping, 2_000_000, 0).map(drop), "points in the test tree");
    let restless = Tester::new(&idle).strategy(Restless).run_blocking(&mut Simulator::new(&idle));
    assert!(restless.unwrap_err().to_string().contains("reset"));

    let count = |count: &mut u32, _: &Action| {
        *count += 1;
        [Action::with_data("count", [*count])]
    };
    refused(
        Learner::new(["a", "b"]).state_limit(300).learn_blocking(&mut Reactive::new(|| 0, count)).map(drop),
        "states",
    );
}
