use fieldtest_interop::{Event, Trace};
use proptest::prelude::*;

use crate::ms;

#[test]
fn a_trace_as_people_type_it_is_read_or_refused_with_its_line() {
    let typed = "\u{feff}\r\n{\"at\":1700000000.5,\"protocol\":\"HTTP\",\"status\":200,\"headers\":{\"A\":\"b\"},\"body\":{\"v\":1}}\r\n\r\n\
        {\"at\":1700000002,\"end\":true}";
    let expected = Event::reply("unknown", "unknown", 200).header("A", "b").body(r#"{"v":1}"#);
    assert_eq!(typed.parse::<Trace>().unwrap(), Trace::new([expected]).until(ms(1500)));
    let line = r#"{"at":1,"protocol":"http"}"#;
    for (second, message) in [
        (r#"{"at":2,"protocol":"http","staus":200}"#, "the closest is `status`"),
        (r#"{"at":0,"protocol":"http"}"#, "the time goes back"),
        (r#"{"at":-1,"protocol":"http"}"#, "out of range"),
        (r#"{"protocol":"http"}"#, "needs `at`"),
        (r#"{"version":2}"#, "version 2"),
        (r#"{"at":2,"protocol":"ht"#, "EOF"),
    ] {
        let error = format!("{line}\n{second}").parse::<Trace>().unwrap_err().to_string();
        assert!(error.starts_with("line 2") && error.contains(message), "{error}");
    }
}

#[test]
fn messages_may_be_indented_or_in_an_array() {
    let objects = ["1", "2.5"].map(|at| format!("{{\n  \"at\": \"{at}\",\n  \"protocol\": \"mqtt\"\n}}"));
    for text in [objects.join("\n"), objects.join("\r"), format!("[{}]", objects.join(","))] {
        assert_eq!(Vec::from_iter(text.parse::<Trace>().unwrap().events.iter().map(|e| e.at)), [ms(1000), ms(2500)]);
    }
}

#[test]
fn times_may_be_dates() {
    let line = |at: &str| format!(r#"{{"at":"{at}","protocol":"mqtt","topic":"t"}}"#);
    let trace: Trace = ["2024-05-01T12:00:00Z", "2024-05-01T14:00:01.5+02:00"].map(line).join("\n").parse().unwrap();
    assert_eq!((trace.events[0].at, trace.events[1].at), (ms(0), ms(1500)));
}

proptest! {
    #![proptest_config(crate::evaluator::seeded())]

    #[test]
    fn a_saved_trace_reads_back_the_same(micros in 0..1_u64 << 40, body in any::<Vec<u8>>(), value in "[^=:]*") {
        let at = std::time::Duration::from_micros(micros);
        let trace = Trace::new([Event::publish("a", "b", &value).at(at).field("own", 1).header("A", value.as_str()).body(body)]);
        prop_assert_eq!(trace.to_jsonl().parse::<Trace>().unwrap(), trace);
    }
}
