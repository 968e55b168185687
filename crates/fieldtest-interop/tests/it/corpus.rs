//! Other people's files, with their known answers.

use std::path::PathBuf;

use fieldtest_interop::{Event, Kind, Model, Selector, Trace, Verdict};
use serde_json::Value;

use crate::rules::assert_rules;
use crate::{assert_has, replay, with_body};

fn file(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("FIELDTEST_CORPUS").expect("set FIELDTEST_CORPUS")).join("interop").join(name)
}

fn imported(name: &str) -> Model {
    Model::load(file(&format!("models/{name}.xml"))).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
#[ignore = "needs the corpus"]
fn the_xml_models_load_with_their_counts() {
    for (name, counts) in [
        ("NGSI10JSON", [1, 1, 1, 17, 16, 8]),
        ("NGSI10XML", [1, 1, 1, 17, 16, 8]),
        ("NGSI9XML", [1, 1, 1, 9, 8, 4]),
        ("PublishSubscribe", [0, 2, 1, 4, 4, 0]),
        ("oneM2M-Test1", [1, 2, 1, 3, 2, 1]),
        ("timeout", [1, 1, 0, 5, 5, 0]),
        ("COAP", [0, 1, 1, 3, 2, 1]),
        ("geocode_api_loop", [1, 1, 2, 6, 6, 3]),
    ] {
        let imported = imported(name);
        for model in [&imported, &crate::model(&imported.definition().to_toml().unwrap())] {
            let (written, parties) = (model.definition(), model.architecture());
            let sends = written.transitions.iter().filter(|transition| transition.send.is_some()).count();
            let (states, transitions) = (model.states().len(), written.transitions.len());
            let found = [
                written.variables.len(),
                parties.components().len(),
                parties.interfaces().len(),
                states,
                transitions,
                sends,
            ];
            assert_eq!(found, counts, "{name}");
        }
    }
    let refusal = Model::load(file("models/IDM_Google.xml")).unwrap_err().to_string();
    for part in ["IDM_Google.xml:37:", "IDM_Google.xml:41:", "no component is called `idmGE`"] {
        assert_has(&refusal, part);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_xml_models_give_their_known_answers() {
    let timeout = imported("timeout");
    for (codes, state) in [(&[200, 200][..], "end"), (&[408], "timeout"), (&[408, 200, 200], "end"), (&[500], "start")]
    {
        let outcome = replay(&timeout, codes.iter().map(|&code| Event::reply("server", "client", code)));
        assert_eq!((outcome.verdict(), outcome.state()), (Verdict::Fail, state));
    }

    let coap = |code: &str| Event::new("coap", Kind::Reply, "f_coap_comp", "tester").field("code", code);
    replay(&imported("COAP"), [coap("2.05")]).assert_pass();
    assert_eq!(replay(&imported("COAP"), [coap("4.04")]).verdict(), Verdict::Fail);

    let entity = Event::reply("CSE", "AE", 200)
        .header("X-M2M-RI", "CAE107523917")
        .header("X-M2M-RSC", "2000")
        .header("Content-Type", "application/xml;charset=ISO-8859-1")
        .body("<m2m:ae xmlns:m2m='urn:m'><ty>2</ty><ri>/in-cse/CAE107523917</ri><pi>/in-cse</pi><api>app-sensor</api></m2m:ae>");
    replay(&imported("oneM2M-Test1"), [entity]).assert_pass();
}

/// The cases of the compliance suite on which rules depart from RFC 9535.
const MISSES: &[&str] = &[
    "basic, descendant segment, multiple selectors",
    "basic, descendant segment, object traversal, multiple selectors",
    "filter, nested",
];

#[test]
#[ignore = "needs the corpus"]
fn jsonpath_passes_the_compliance_suite_but_for_the_known_misses() {
    let suite: Value = serde_json::from_slice(&std::fs::read(file("cts.json")).unwrap()).unwrap();
    let cases = suite["tests"].as_array().unwrap();
    let is_missed = |case: &&Value| {
        let path = case["selector"].as_str().unwrap().replace('\\', "\\\\").replace('"', "\\\"");
        let Ok(selector) = format!("jsonpath \"{path}\"").parse::<Selector>() else {
            return case["invalid_selector"] != true;
        };
        let found = Value::from(selector.values(&with_body(case["document"].to_string())).unwrap());
        found != case["result"] && !case["results"].as_array().is_some_and(|results| results.contains(&found))
    };
    let missed: Vec<_> = cases.iter().filter(is_missed).map(|case| case["name"].as_str().unwrap()).collect();
    assert_eq!((cases.len(), &missed[..]), (703, MISSES));
}

#[test]
#[ignore = "needs the corpus"]
fn the_har_files_give_their_known_answers() {
    let events = |name: &str| Trace::load(file(&format!("har/{name}.har"))).unwrap().events;
    let [unanswered, form, refused] = &events("error_log")[..] else { panic!("three messages are expected") };
    assert_rules(unanswered, "+ method == \"GET\"\n+ reason exists");
    assert_rules(form, "+ body == \"key1=value1&key2=value2\"\n+ form \"key2\" == \"value2\"");
    assert_rules(refused, "+ status == 405\n+ header \"Allow\" == \"GET, HEAD, OPTIONS\"");
    assert_eq!((refused.at - form.at).as_micros(), 3_712_938);

    let corrupted = &events("corrupted_gzip_body")[1];
    assert_rules(corrupted, "+ status == 200\n+ header \"Content-Encoding\" == \"gzip\"\n- body exists");

    let [post, reply] = &events("with-bom")[..] else { panic!("two messages are expected") };
    assert_eq!(post.headers.len(), 20);
    assert_rules(post, "+ size == 1310\n+ jsonpath \"$.payloads\" count == 4\n+ header \"Host\" not exists");
    assert_rules(reply, "+ status == 200\n+ body isEmpty");
}
