//! Suites on a device of the test's own, in simulated time.

use std::panic::AssertUnwindSafe;
use std::sync::Mutex;
use std::time::Duration;

use fieldtest_adapter::{
    Case, Device, Error, Kind, Number, NumberType, Report, Signal, Step, Suite, Value, Verdict, async_trait,
};
use fieldtest_core::Figure;
use futures_util::FutureExt;
use tokio::time::{Instant, sleep};

use crate::{assert_error, value};

struct Rig {
    kind: Kind,
    start: Instant,
    level: Box<dyn Fn(f64) -> Value + Send + Sync>,
    latency: Duration,
    writes: Mutex<Vec<String>>,
}

impl Rig {
    /// `level` is a function of the seconds since now.
    fn new<V: Into<Value>>(level: impl Fn(f64) -> V + Send + Sync + 'static) -> Self {
        let level = Box::new(move |time| level(time).into());
        Self { kind: Kind::Any, start: Instant::now(), level, latency: Duration::ZERO, writes: Mutex::default() }
    }

    fn writes(&self) -> String {
        self.writes.lock().unwrap().join(" ")
    }

    async fn judge(&self, keys: &str) -> Report {
        let json = format!(r#"{{"cases": [{{"name": "c", "steps": [{{"assert": "level", {keys}}}]}}]}}"#);
        Suite::from_json(&json).unwrap().run_until(self, std::future::pending()).await.unwrap()
    }
}

#[async_trait]
impl Device for Rig {
    async fn signals(&self) -> Result<Vec<Signal>, Error> {
        let speed = Signal::new("speed", NumberType::U8).writable().range(0, 10);
        let command = Signal::new("command", Kind::Text { max_bytes: None }).writable();
        Ok(vec![Signal::new("level", self.kind.clone()), speed, command, Signal::new("echo", Kind::Method(None))])
    }

    async fn read(&self, _: &str) -> Result<Value, Error> {
        if !self.latency.is_zero() {
            sleep(self.latency).await;
        }
        Ok((self.level)(self.start.elapsed().as_secs_f64()))
    }

    async fn write(&self, signal: &str, value: Value) -> Result<(), Error> {
        self.writes.lock().unwrap().push(value.as_str().unwrap_or("number").to_owned());
        match value.as_str() {
            Some("panic") => panic!("the driver broke"),
            Some("lost") => Err(Error::unknown_outcome(signal, "no reply")),
            _ => Ok(()),
        }
    }

    async fn call(&self, _: &str, arguments: Vec<Value>) -> Result<Vec<Value>, Error> {
        Ok(arguments)
    }
}

fn command(word: &str) -> Step {
    Step::write("command", word)
}

fn guarded(steps: impl IntoIterator<Item = Step>) -> Suite {
    let suite = Suite::new("s").setup(command("on")).teardown(command("off"));
    steps.into_iter().fold(suite, |suite, step| suite.case(Case::new("c").step(step)))
}

#[tokio::test(start_paused = true)]
async fn each_comparison_passes_and_fails_where_it_should() {
    let cases = [
        ("45.7", r#""equals": 45.5, "accuracy": 0.2"#, true),
        ("45.71", r#""equals": 45.5, "accuracy": 0.2"#, false),
        ("3", r#""equals": 3.0"#, true),
        ("9007199254740993", r#""equals": 9007199254740992"#, false),
        ("18446744073709551615", r#""equals": 18446744073709551613, "accuracy": 1"#, false),
        ("9007199254740993", r#""above": 9007199254740992"#, true),
        ("5", r#""above": 5"#, false),
        ("5", r#""at_least": 5, "below": 6"#, true),
        ("5", r#""between": [1, 4.9]"#, false),
        ("5", r#""at_most": 4.9, "accuracy": 0.1"#, true),
        ("5", r#""not_equals": 5"#, false),
        (r#""a""#, r#""not_equals": "b""#, true),
        (r#"{"x": [1, 2.05], "y": 0}"#, r#""equals": {"x": [1, 2]}, "accuracy": 0.1"#, true),
        ("[1, 2]", r#""equals": [1]"#, false),
    ];
    for (reading, keys, passes) in cases {
        let report = Rig::new(move |_| value(reading)).judge(keys).await;
        assert_eq!(report.verdict(), if passes { Verdict::Pass } else { Verdict::Fail }, "{reading} {keys}");
    }
    assert_eq!(Rig::new(|_| f64::NAN).judge(r#""not_equals": 1"#).await.verdict(), Verdict::Fail);
}

#[tokio::test(start_paused = true)]
async fn equality_allows_for_storage_and_no_more() {
    let tenths = Kind::Number(Number { stored: NumberType::U16, scale: 0.1, offset: 0.0 });
    let cases = [
        (tenths, Value::from(36.4), "36.44", "36.46"),
        (NumberType::F32.into(), 0.123_456_79_f32.into(), "0.123456789", "0.1234569"),
        (NumberType::F32.into(), 10_000_001_f32.into(), "10000001.2", "10000000"),
    ];
    for (kind, reading, near, far) in cases {
        let rig = Rig { kind, ..Rig::new(move |_| reading.clone()) };
        rig.judge(&format!(r#""equals": {near}"#)).await.assert_pass();
        assert_eq!(rig.judge(&format!(r#""equals": {far}"#)).await.verdict(), Verdict::Fail);
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_wait_plots_fewer_readings_than_it_judges() {
    let rig = Rig::new(|t| if (3000.04..3000.06).contains(&t) { 0.0 } else { 10.0 });
    let report = rig.judge(r#""equals": 10, "accuracy": 0.1, "hold": "1h""#).await;
    let [Figure::Chart(chart)] = report.figures.as_slice() else { panic!("no plot") };
    assert!(report.verdict() == Verdict::Fail && (1000..=2000).contains(&chart.series[0].points.len()), "{report}");
}

#[tokio::test(start_paused = true)]
async fn a_wait_says_how_the_value_went_wrong() {
    type Course = fn(f64) -> f64;
    let cases: [(Course, Verdict, &str); 7] = [
        (|t| (t * 10.0).min(10.0), Verdict::Pass, "reached after 1.00 s"),
        (|t| (t * 5.0).min(10.0), Verdict::Pass, "reached after 2.00 s"),
        (|t| if (0.2..=1.0).contains(&t) { 0.0 } else { 10.0 }, Verdict::Pass, "reached after 1.05 s"),
        (|t| (t * 4.5).min(10.0), Verdict::Fail, "still on its way"),
        (|t| (t * 10.0).min(4.0), Verdict::Fail, "has not moved since 0.40 s"),
        (|t| (t * 10.0).min(12.0), Verdict::Fail, "passed through the target"),
        (|t| if (1.8..2.1).contains(&t) { 10.0 } else { 0.0 }, Verdict::Fail, "had left by 2.10 s"),
    ];
    for (course, verdict, words) in cases {
        let report = Rig::new(course).judge(r#""equals": 10, "accuracy": 0.1, "within": "2s", "hold": "500ms""#).await;
        assert!(report.verdict() == verdict && report.to_string().contains(words), "{words}: {report}");
        let [Figure::Chart(chart)] = report.figures.as_slice() else { panic!("no plot") };
        assert!(chart.series[0].points.len() > 20 && (chart.bands[0].from, chart.bands[0].to) == (9.9, 10.1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_long_after_the_deadline_proves_nothing() {
    let rig = Rig { latency: Duration::from_secs(3), ..Rig::new(|t| t > 2.0) };
    assert_eq!(rig.judge(r#""equals": true, "within": "1s""#).await.verdict(), Verdict::Inconclusive);
}

#[tokio::test]
async fn the_whole_suite_is_checked_before_its_first_step() {
    let cases = [
        (r#"{"write": "speed", "value": 11}"#, "line 2: `speed`: 11 is out of its range"),
        (r#"{"write": "level", "value": 1}"#, "not writable"),
        (r#"{"read": "sped"}"#, "the closest is `speed`"),
        (r#"{"assert": "speed", "equals": "fast"}"#, "takes a number"),
        (r#"{"assert": "command", "above": "a"}"#, "only numbers have an order"),
        (r#"{"assert": "level", "equals": {}}"#, "names no field"),
        (r#"{"call": "speed"}"#, "not a method"),
    ];
    let rig = Rig::new(|_| 0);
    for (step, words) in cases {
        let json = format!(
            "{{\"cases\": [{{\"name\": \"c\", \"steps\": [{{\"write\": \"speed\", \"value\": 1}}]}}],\n\"teardown\": [{step}]}}"
        );
        assert_error(Suite::from_json(&json).unwrap().run(&rig).await, "File", words);
    }
    assert_eq!(rig.writes(), "");
}

#[test]
fn a_step_that_makes_no_sense_is_refused_at_its_line() {
    let cases = [
        (r#"{"assert": "x", "equals": 1, "witin": "1s"}"#, "line 3: unknown field `witin`"),
        (r#"{"assert": "x"}"#, "line 3: an assert needs"),
        (r#"{"assert": "x", "value": 1}"#, "an assert has `equals`"),
        (r#"{"assert": "x", "equals": null, "above": 1}"#, "null"),
        (r#"{"assert": "x", "equals": 1, "hold": null}"#, "null"),
        (r#"{"call": "x", "returns": null}"#, "null"),
        (r#"{"assert": "x", "between": [2, 1]}"#, "no value meets"),
        (r#"{"assert": "x", "equals": 1, "within": "5"}"#, "not a duration"),
        (r#"{"read": "x", "equals": 1}"#, "only an assert"),
        (r#"{"read": "x", "write": "x"}"#, "exactly one of"),
        (r#"{"write": "x"}"#, "needs a `value`"),
    ];
    for (step, words) in cases {
        assert_error(
            Suite::from_json(&format!("{{\"cases\": [\n{{\"name\": \"c\", \"steps\": [\n{step}]}}]}}")),
            "File",
            words,
        );
    }
}

#[tokio::test]
async fn findings_repeat_the_requirements_of_their_case_or_failed_step() {
    let json = r#"{"cases": [
        {"name": "a", "requirements": ["R1", "R2"], "steps": [{"call": "echo", "arguments": [1], "returns": [1]}]},
        {"name": "b", "requirements": ["R1", "R2"], "steps": [{"call": "echo", "returns": [1], "requirements": ["R2"]}]},
        {"name": "empty", "steps": []}]}"#;
    let report = Suite::from_json(json).unwrap().run(&Rig::new(|_| 0)).await.unwrap();
    let found: Vec<_> =
        report.findings.iter().map(|finding| (finding.verdict, finding.requirements.join(" "))).collect();
    assert_eq!(found, [(Verdict::Pass, "R1 R2".to_owned()), (Verdict::Fail, "R2".to_owned())]);
    assert_eq!((report.findings[1].location.as_ref().unwrap().line, report.not_run.len()), (Some(3), 1));
}

#[tokio::test]
async fn the_teardown_follows_a_pass_a_failure_and_an_error() {
    let rig = Rig::new(|_| 0);
    let fails = fieldtest_adapter::Assert::that("level").equals(1);
    let report = guarded([command("go"), fails.into(), command("lost")]).run(&rig).await.unwrap();
    assert_eq!((rig.writes().as_str(), report.verdict()), ("on go off on off on lost off", Verdict::Fail));
}

#[tokio::test]
async fn the_teardown_follows_a_panic() {
    let rig = Rig::new(|_| 0);
    assert!(AssertUnwindSafe(guarded([command("panic"), command("go")]).run(&rig)).catch_unwind().await.is_err());
    assert!(
        AssertUnwindSafe(guarded([]).around(&rig, async { panic!("the test failed") })).catch_unwind().await.is_err()
    );
    assert_eq!(guarded([]).around(&rig, async { 7 }).await, Ok(7));
    assert_eq!(rig.writes(), "on panic off on off on off");
}

#[tokio::test(start_paused = true)]
async fn the_teardown_follows_an_interruption() {
    let rig = Rig::new(|_| 0);
    let waits = fieldtest_adapter::Assert::that("level").equals(1).within(Duration::from_secs(60));
    let result = guarded([waits.into(), command("go")]).run_until(&rig, sleep(Duration::from_secs(1))).await;
    assert_error(result, "Interrupted", "interrupted during `assert level");
    assert_eq!(rig.writes(), "on off");
}

#[tokio::test]
async fn a_teardown_tries_every_step_and_an_unknown_write_in_it_is_not_repeated() {
    let rig = Rig::new(|_| 0);
    let report = guarded([command("a"), command("b")])
        .teardown(command("lost"))
        .teardown(command("vent"))
        .run(&rig)
        .await
        .unwrap();
    assert_eq!(
        (rig.writes().as_str(), report.verdict(), report.not_run.len()),
        ("on a off lost vent", Verdict::Inconclusive, 1)
    );
}
