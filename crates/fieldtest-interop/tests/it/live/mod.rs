//! Runs over real sockets, all on loopback.

mod capped;
mod coap;
mod http;
mod mqtt;

use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Command};
use std::time::Instant;

use fieldtest_interop::definition::{Component, Definition, Transition};
use fieldtest_interop::live::Live;
use fieldtest_interop::{Event, Model, Outcome, Verdict};

use crate::ms;

/// A model in which `app` calls `service`, and which takes these transitions one after another.
fn chain(service: Component, steps: impl IntoIterator<Item = Transition>) -> Model {
    let parties = Definition::new("", "0").component("app", Component::client()).component("service", service);
    let linked = steps.into_iter().enumerate().map(|(n, step)| Transition {
        from: n.to_string(),
        to: (n + 1).to_string(),
        ..step
    });
    let definition = linked.fold(parties, Definition::transition);
    let last = definition.transitions.len().to_string();
    definition.pass(&last).build().unwrap_or_else(|error| panic!("{error}"))
}

fn step() -> Transition {
    Transition::new("", "")
}

fn when(rules: &[&str]) -> Transition {
    rules.iter().fold(step(), |transition, rule| transition.when(*rule))
}

/// What the proxy from `app` to `service` sees while `talk` uses it.
fn recorded(service: Component, talk: impl FnOnce(SocketAddr)) -> Vec<Event> {
    let live = Live::open(chain(service, [when(&["kind exists"])]).architecture()).unwrap();
    talk(live.proxy("app", "service").unwrap().address);
    live.timeout(ms(0)).record().unwrap().events
}

/// Runs a model while `talk` uses the proxy, and checks that the saved run replays to the same end.
fn run(model: &Model, talk: impl FnOnce(SocketAddr)) -> Outcome {
    let live = Live::open(model.architecture()).unwrap().grace(ms(50));
    talk(live.proxy("app", "service").unwrap().address);
    let outcome = live.run(model).unwrap();
    let again = model.replay(outcome.trace().to_jsonl().parse().unwrap());
    assert_eq!((again.verdict(), again.state(), again.steps()), (outcome.verdict(), outcome.state(), outcome.steps()));
    outcome
}

#[track_caller]
fn assert_blames(outcome: &Outcome, culprit: &str) {
    assert_eq!((outcome.verdict(), outcome.culprit()), (Verdict::Fail, Some(culprit)), "{outcome}");
}

/// What a program prints. It must succeed.
#[track_caller]
fn output(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn wait_until_listening(address: SocketAddr) {
    let started = Instant::now();
    while TcpStream::connect(address).is_err() {
        assert!(started.elapsed() < ms(60_000), "nothing listens at {address}");
        std::thread::sleep(ms(20));
    }
}
