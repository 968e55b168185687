//! The crate's behaviour, through its public interface.

mod blame;
mod bodies;
mod corpus;
mod editing;
mod evaluator;
mod har;
mod import;
mod live;
mod loading;
mod masking;
mod rules;
mod suggesting;
mod traces;
mod untidy;

use std::time::Duration;

use fieldtest_interop::{Event, Model, Outcome, Trace};

fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

fn model(text: &str) -> Model {
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}

fn refusal(text: &str) -> String {
    text.parse::<Model>().expect_err("the model should be refused").to_string()
}

/// Replays messages that come 10 ms apart unless they have a time, and then ten seconds of silence.
fn replay(model: &Model, events: impl IntoIterator<Item = Event>) -> Outcome {
    let mut now = Duration::ZERO;
    let timed = events.into_iter().map(|event| {
        now = event.at.max(now + ms(10));
        event.at(now)
    });
    let trace = Trace::new(timed);
    model.replay(trace.until(now + ms(10_000)))
}

fn with_body(body: impl Into<Vec<u8>>) -> Event {
    Event::reply("store", "app", 200).body(body)
}

#[track_caller]
fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
