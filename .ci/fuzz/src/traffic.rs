//! The parsers of fieldtest-interop.

use std::sync::LazyLock;

use fieldtest_interop::definition::Definition;
use fieldtest_interop::{Event, Loader, Model, Rule, Trace};
use tempfile::TempDir;

static CASE_ONE: LazyLock<Model> =
    LazyLock::new(|| include_str!("../../../examples/interop-check/models/case-one.toml").parse().unwrap());
/// A model that names other files finds none.
static EMPTY: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

/// A rule on the first line, and the body that it judges after it.
pub(crate) fn rules(text: &str) {
    let (rule, body) = text.split_once('\n').unwrap_or((text, ""));
    if let Ok(rule) = rule.parse::<Rule>() {
        let event = Event::request("a", "b", "POST", "/things/1?unit=C").header("Accept", "*/*").body(body);
        let _ = rule.check(&event).to_string();
    }
}

/// Models in TOML or XML, traces and HAR files.
pub(crate) fn files(text: &str) {
    if text.parse::<Definition>().is_ok() {
        let _ = Loader::default().confine(EMPTY.path()).parse(text);
    } else if let Ok(trace) = text.parse::<Trace>() {
        let saved = trace.to_jsonl();
        assert!(saved.parse::<Trace>().is_ok(), "what was saved does not open:\n{saved}");
        let _ = CASE_ONE.replay(trace);
    }
}

/// A body, which is also sent as a cookie.
pub(crate) fn masks(body: &[u8]) {
    let event = Event::request("a", "b", "POST", "/").body(body);
    let _ = Trace::new([event.clone()]).masked();
    let _ = Trace::new([event.header("Cookie", String::from_utf8_lossy(&body[..body.len().min(100)]))]).masked();
}

/// MQTT as a proxy and as a client read it.
#[cfg_attr(not(fuzzing), expect(unused_variables))]
pub(crate) fn mqtt(bytes: &[u8]) {
    let options = fieldtest_mqtt::Options::new("mqtt://127.0.0.1").unwrap().max_packet(256);
    #[cfg(fuzzing)]
    {
        fieldtest_interop::live::read_mqtt(&CASE_ONE.architecture().links()[0], bytes);
        fieldtest_mqtt::read_stream(&options, bytes);
    }
}

/// CoAP's blocks and options, and HTTP's request line.
#[cfg_attr(not(fuzzing), expect(unused_variables))]
pub(crate) fn requests(bytes: &[u8]) {
    #[cfg(fuzzing)]
    {
        fieldtest_interop::live::read_coap(&CASE_ONE.architecture().links()[0], bytes);
        fieldtest_interop::live::read_http(bytes);
    }
}
