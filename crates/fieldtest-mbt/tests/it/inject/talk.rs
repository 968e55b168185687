//! Devices that are silent, slow, talkative or dead, in simulated time.

use std::collections::BTreeMap;
use std::time::Duration;

use fieldtest_mbt::inject::{Class, Injection, Inputs, LinkLost, Run};
use fieldtest_mbt::{Action, Error, Sut, SutResult, Verdict, block_on};

/// What a device says to a frame, each message after so many milliseconds.
type Script = fn(u32) -> SutResult<Vec<(u64, String)>>;

/// Its reset does not stop messages that are on their way.
struct Device {
    script: Script,
    greeting: Option<&'static str>,
    now: Duration,
    coming: BTreeMap<Duration, String>,
}

fn device(script: Script) -> Device {
    Device { script, greeting: None, now: Duration::ZERO, coming: BTreeMap::new() }
}

impl Sut for Device {
    async fn reset(&mut self) -> SutResult {
        self.coming.extend(self.greeting.map(|greeting| (self.now + Duration::from_millis(5), greeting.into())));
        Ok(())
    }

    async fn send(&mut self, frame: &Action) -> SutResult {
        let messages = (self.script)(frame.as_str().parse()?)?;
        self.coming.extend(messages.into_iter().map(|(after, text)| (self.now + Duration::from_millis(after), text)));
        Ok(())
    }

    async fn observe(&mut self, timeout: Duration) -> SutResult<Option<Action>> {
        let due =
            self.coming.first_entry().filter(|next| *next.key() <= self.now + timeout).map(|next| next.remove_entry());
        self.now = due.as_ref().map_or(self.now + timeout, |due| due.0);
        Ok(due.map(|due| Action::new(due.1)))
    }

    fn clock(&self) -> Option<Duration> {
        Some(self.now)
    }
}

fn inputs() -> Inputs {
    Inputs::new().channel("level", 0..=1000)
}

fn echo() -> Injection<'static> {
    let injection = Injection::new(inputs()).valid_only().status(|message| message.starts_with("status"));
    injection.oracle(Class::CALCULATION, "echoes", |frame| frame.to_string())
}

fn run(injection: Injection, script: Script) -> Run {
    block_on(injection.run(device(script))).unwrap()
}

#[track_caller]
fn assert_communication_failure(run: Run, input: &str, words: &str) {
    let failure = run.failure.unwrap();
    assert_eq!((&failure.class, failure.input().as_str()), (&Class::COMMUNICATION, input));
    assert!(failure.reason.contains(words), "{failure}");
}

#[test]
fn silence_is_a_failure_with_the_input_that_caused_it() {
    let run = run(echo(), |level| Ok(if level >= 900 { vec![] } else { vec![(10, level.to_string())] }));
    assert!(run.injections < 200);
    assert_communication_failure(run, "900", "no answer came within 1s");
}

#[test]
fn a_crash_is_a_failure_and_a_broken_link_an_error() {
    let crash =
        run(echo(), |level| if level >= 900 { Err("it exited".into()) } else { Ok(vec![(10, level.to_string())]) });
    assert_communication_failure(crash, "900", "it exited");
    let error = block_on(echo().run(device(|_| Err(LinkLost("the broker is gone".into()).into())))).unwrap_err();
    assert!(matches!(error, Error::Sut { .. }) && error.to_string().contains("the broker is gone"));
}

#[test]
fn a_late_answer_is_never_taken_for_the_next() {
    let slow: Script = |level| Ok(vec![(if level >= 900 { 1500 } else { 10 }, level.to_string())]);
    assert_communication_failure(run(echo(), slow), "900", "`900` came later");

    let very_slow: Script = |level| Ok(vec![(if level >= 900 { 2005 } else { 10 }, level.to_string())]);
    assert_eq!(run(echo(), very_slow).failure.unwrap().check, "answers in time");
    let mut session = echo().session(device(very_slow)).unwrap();
    block_on(session.reset()).unwrap();
    assert!(block_on(session.inject(inputs().frame([900]))).unwrap().is_some());
    assert!(block_on(session.inject(inputs().frame([1]))).unwrap_err().to_string().contains("must be reset"));
}

#[test]
fn a_second_answer_is_known_by_waiting_or_by_its_number() {
    let twice: Script = |level| Ok(vec![(10, level.to_string()), (15, level.to_string())]);
    assert_communication_failure(run(echo().settle(Duration::from_millis(20)), twice), "0", "answered before");
    let numbered = echo().numbered(|answer| answer.parse().ok()).case([1, 2].map(|level| inputs().frame([level])));
    assert_eq!(run(numbered.shrink_attempts(0), twice).failure.unwrap().check, "answers once");
}

#[test]
fn status_messages_are_checked_but_neither_answer_nor_extend_the_wait() {
    let chatty: Script = |level| Ok(vec![(5, format!("status {level}")), (10, level.to_string())]);
    run(echo(), chatty).assert_pass();
    let short = echo().check_status(Class::COMMUNICATION, "fits", |status| status.len() < 11);
    assert_communication_failure(run(short, chatty), "1000", "`status 1000`");

    let stalling: Script =
        |level| Ok(vec![(600, "status".into()), (if level == 0 { 700 } else { 1200 }, level.to_string())]);
    assert_communication_failure(
        run(echo().case([0, 1].map(|level| inputs().frame([level]))), stalling),
        "1",
        "within 1s",
    );
}

#[test]
fn a_device_that_only_publishes_is_inconclusive() {
    let run = run(echo().without_reset(), |_| Ok(vec![(500, "status".into())]));
    assert_eq!((run.verdict(), run.injections), (Verdict::Inconclusive, 3));
    assert!(run.to_string().contains("echoes (calculation): the device publishes, but does not answer"));
}

#[test]
fn the_greeting_is_checked_once_and_is_never_an_answer() {
    let run = |greeting| {
        let injection = echo().check_at_start(Class::COMMUNICATION, "version", |greeting| greeting == "v2");
        block_on(injection.run(Device { greeting, ..device(|level| Ok(vec![(10, level.to_string())])) })).unwrap()
    };
    let sound = run(Some("v2"));
    assert_eq!((sound.verdict(), sound.checks[3].held), (Verdict::Pass, 1));
    assert_communication_failure(run(Some("v1")), "", "`v1`");
    assert_communication_failure(run(None), "", "no greeting");
}
