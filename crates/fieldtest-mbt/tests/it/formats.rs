//! Reading and writing .aut and DOT.

use fieldtest_mbt::coverage::{Cover, Planner};
use fieldtest_mbt::proptest::prelude::*;
use fieldtest_mbt::timed::Interface;
use fieldtest_mbt::{AnyModel, Format, Loader, Lts, Mealy, Relation, Verdict, arbitrary, conforms};

use crate::support::seeded;

fn lts(text: &str, format: Format) -> Lts {
    let AnyModel::Lts(lts) = Loader::new().parse(text, format).unwrap() else { panic!("{text} is no LTS") };
    lts
}

fn mealy(text: &str) -> Mealy {
    Loader::new().parse(text, Format::Dot).unwrap().mealy().unwrap().clone()
}

fn error(text: &str, format: Format) -> String {
    Loader::new().parse(text, format).unwrap_err().to_string()
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_system_survives_both_formats(model in arbitrary::lts(5, 9, &["?a(1, \"b\")", "?pub(a/b)", "!x\\n", "tau", "plain", "!x / y", "a/b"])) {
        prop_assert_eq!(lts(&model.to_dot(), Format::Dot).figure(), model.figure());
        prop_assert_eq!(lts(&model.to_aut()?, Format::Aut).figure().edges, model.figure().edges);
    }

    #[test]
    fn a_machine_survives_dot(machine in arbitrary::mealy(6, 3, 3)) {
        let read = mealy(&machine.to_dot());
        prop_assert_eq!((read.difference(&machine), read.size()), (None, machine.size()));
    }

    #[test]
    fn no_text_panics(text in r#"(digraph|des|subgraph|label|__start0|s0|->|[{}\[\]()<>",=;:/\\+?! 01é\n-]){0,30}"#) {
        for (head, format) in [("digraph {", Format::Dot), ("des (0,1,2)\n", Format::Aut), ("", Format::Aut)] {
            if let Err(error) = Loader::new().parse(&format!("{head}{text}"), format) {
                prop_assert!(!error.to_string().is_empty());
            }
        }
    }
}

#[test]
fn dot_is_read_as_tools_and_people_write_it() {
    let expected = Mealy::new(0, [(0, "a", "x", 1), (0, "b", "x", 1), (1, "a", "y/z", 0), (1, "b", "x", 1)]).unwrap();
    for text in [
        r#"digraph{s0->s1[label="a/x"]s0->s1[label="b/ x"]s1->s0[label="a /y/z"]s1->s1[label="b/x"]}"#,
        "/* a */ strict DiGraph \"g\" {\r\n rankdir=LR; node [shape=circle] // b\r\n {rank=same; été, 2}\r\n 2 -> été [color=red label=\"a / y/z\"];\r\n\
         edge [label=\"b / x\"]; 2:n -> 2; été -> 2 [label=\"a / x\\nb / x\"]; go [shape=point]; go -> été [label=\"\"] }",
        "digraph { p -> q [label=<a | b<br />x>]; q -> p [label=<a<br/>y/z>]; subgraph s { q -> q [label=\"?b / \" + \"!x\"] } __start0 -> p }",
    ] {
        let read = mealy(text);
        assert_eq!((read.difference(&expected), expected.difference(&read)), (None, None), "{text}");
    }
}

fn dot(body: &str) -> AnyModel {
    Loader::new().silence(["TIMEOUT"]).parse(&format!("digraph {{ {body} }}"), Format::Dot).unwrap()
}

#[test]
fn an_arrow_means_all_that_it_is_drawn_for() {
    let forms = [
        ("s0 -> s0 [label=<a/x<br/>b/y>]", "s0 -> s0 [label='a/x']; s0 -> s0 [label='b/y']"),
        ("s0 -> s1 [label='a/x', dir=both]", "s0 -> s1 [label='a/x']; s1 -> s0 [label='a/x']"),
        ("s0 -> s0 [label=<sub(a/b)<br/>ack(a/b)>]", "s0 -> s0 [label='sub(a/b) / ack(a/b)']"),
        ("s0 -> s1 [label='?a', dir=both, arrowtail=odot]", "s0 -> s1 [label='?a']"),
        ("s0; s1 -> s0 [label='?a', dir=back]", "s0 -> s1 [label='?a']"),
        ("s0 -> s1 [label='?a, ?b']", "s0 -> s1 [label='?a']; s0 -> s1 [label='?b']"),
        (
            "s0 -> s1 [label='a,b / x']; s1 -> s1 [label='a / y, b / y']",
            "s0 -> s1 [label='a / x, b / x']; s1 -> s1 [label='a / y, b / y']",
        ),
    ];
    let written = |body: &str| Lts::from_model(dot(&body.replace('\'', "\"")).untimed().unwrap()).unwrap().to_dot();
    forms.iter().for_each(|(short, full)| assert_eq!(written(short), written(full), "{short}"));
}

#[test]
fn a_comment_may_follow_the_events_of_a_trace() {
    let model = dot(r#"s0 -> s1 [label="?take #"]; s1 -> s0 [label="!ok"]"#);
    model.monitor("?take # !ok // fine\n?take #\n!ok # also fine").unwrap().assert_pass();
}

#[test]
fn a_lone_question_mark_is_an_inputs_name() {
    let written = dot(r#"s0 -> s0 [label="?/help!"]"#).mealy().unwrap().to_dot();
    assert_eq!(mealy(&written).inputs(), ["?"]);
}

#[test]
fn an_edge_to_a_state_with_an_output_needs_an_input() {
    for (state, edge) in [("x", ":1.0"), ("s / x", "?")] {
        let text = format!(r#"digraph {{ s0 [label="{state}"]; s0 -> s0 [label="{edge}"] }}"#);
        assert!(error(&text, Format::Dot).contains("names no input"), "{text}");
    }
}

#[test]
fn a_label_wrapped_over_lines_is_read_and_written_as_one() {
    let wrapped = dot("s0 -> s0 [label=<a<br/>x\n   / y>]");
    let written = wrapped.mealy().unwrap().to_dot();
    assert!(written.contains(r#"[label="a / x / y"]"#), "{written}");
    assert_eq!(mealy(&written).difference(wrapped.mealy().unwrap()), None);
}

fn same_behaviour(one: &AnyModel, other: &AnyModel) -> [bool; 2] {
    let (one, other) = (one.untimed().unwrap(), other.untimed().unwrap());
    [(one, other), (other, one)].map(|(this, that)| conforms(this, that, Relation::Ioco).unwrap().holds())
}

const EITHER: &str = r#"s0 -> s1 [label="a/x"]; s0 -> s0 [label="a/y"]; s1 -> s0 [label="a/y"];"#;

#[test]
fn a_nondeterministic_machine_has_the_states_and_transitions_that_it_draws() {
    let either = dot(&format!(r#"{EITHER} s0 -> s0 [label="a/y"]; lost -> s0 [label="a/x"]"#));
    let info = either.info().unwrap();
    assert_eq!((info.states, info.transitions), (2, Some(3)));
    let suite = either.suite(&Planner::new(Cover::Edges)).unwrap();
    assert_eq!((suite.covered(), suite.total(), suite.cases()[0].steps[0].as_str()), (3, 4, Some("a")));
    assert_eq!(same_behaviour(&dot(r#"s0 -> s0 [label="a/y"]"#), &either), [true, false]);

    let folder = tempfile::tempdir().unwrap();
    either.save(folder.path().join("again.dot")).unwrap();
    assert_eq!(AnyModel::load(folder.path().join("again.dot")).unwrap().info().unwrap(), info);
}

#[test]
fn a_nondeterministic_machine_may_be_silent_or_say_two_things() {
    let model = dot(r#"s0 -> s0 [label="a/TIMEOUT"]; s0 -> s0 [label="a/x ; y"]"#);
    model.monitor("?a delta ?a !x !y").unwrap().assert_pass();
    assert_eq!(model.monitor("?a !x delta").unwrap().verdict(), Verdict::Fail);
}

#[test]
fn probabilities_are_no_part_of_an_action() {
    for stochastic in [
        r#"s0 -> s1 [label="a/x:0.33"]; s0 -> s0 [label="a/y:0.67"]; s1 -> s0 [label="a/y:1.0"]"#,
        r#"s0 [label=y]; s1 [label=x]; s0 -> s1 [label="a:0.5"]; s0 -> s0 [label="a:0.5"]; s1 -> s0 [label="a:1"]"#,
    ] {
        assert_eq!(same_behaviour(&dot(stochastic), &dot(EITHER)), [true, true], "{stochastic}");
    }
    dot(r#"s0 -> s0 [label="a/level:1"]"#).monitor("?a !level:1").unwrap().assert_pass();
}

#[test]
fn a_trace_is_read_as_people_type_it() {
    let model = dot(r#"s0 -> s0 [label="a(1, !2) / x"]"#);
    for trace in [
        "?a(1, !2), !x, delta,",
        "# a note\r\n?a(1, !2);!x\r\n\r\n// another\r\ndelta",
        r#"["?a(1, !2)", "!x", "delta"]"#,
    ] {
        let run = model.monitor(trace).unwrap();
        assert_eq!((run.verdict(), run.steps), (Verdict::Pass, 3), "{trace}");
    }
}

#[test]
fn a_mistake_in_a_trace_names_its_file_and_line() {
    let beacon = "chan beat; process P() { state on; init on; trans on -> on { sync beat!; }; } system P;";
    let interface = Interface::from_trn("beacon.trn", "output beat(); precision 1;").unwrap();
    let timed = Loader::new().interface(interface).parse(beacon, Format::Uppaal).unwrap();
    let (untimed, folder) = (dot(EITHER), tempfile::tempdir().unwrap());
    let path = folder.path().join("trace.txt");
    for (model, trace) in [(&untimed, "?a\nx"), (&untimed, "{\n,}"), (&untimed, "[\n1]"), (&timed, "1:beat\n2:bet")] {
        std::fs::write(&path, trace).unwrap();
        let error = model.monitor_file(&path).unwrap_err().to_string();
        assert!(error.starts_with(&format!("{}:2", path.display())), "{error}");
    }
}

#[test]
fn xml_is_read_in_the_encoding_that_it_declares() {
    let folder = tempfile::tempdir().unwrap();
    let load = |name: &str, body: &str| {
        let text = format!("<?xml version='1.0' encoding='ISO-8859-1'?>{body}");
        std::fs::write(folder.path().join(name), text.chars().map(|c| c as u8).collect::<Vec<_>>()).unwrap();
        AnyModel::load(folder.path().join(name)).unwrap().figures().remove(0).nodes.remove(0).label
    };
    assert_eq!(load("net.pnml", "<pnml><net id='n'><place id='Tür'/></net></pnml>"), "Tür");
    let template = "<template><name>P</name><location id='a'><name>fermé</name></location><init ref='a'/></template>";
    assert_eq!(load("door.xml", &format!("<nta>{template}<system>system P;</system></nta>")), "fermé");
}

#[test]
fn aut_is_read_as_tools_and_people_write_it() {
    let clean = lts("des (1, 3, 3)\n(1, \"?a(1, 2)\", 0)\n(0, \"tau\", 2)\n(2, \"!x\", 1)\n", Format::Aut);
    for text in [
        "\r\nDES(1,3,3)   \r\n\r\n( 1 ,a(1, 2)?, 0 )\r\n(0,i,2)\r\n\t(2,x!,1)",
        "des (1,3,3)\r(1,?a(1, 2),0)\r(0,TAU,2)\r(2,!x,1)\r",
    ] {
        assert_eq!(lts(text, Format::Aut).figure(), clean.figure());
    }
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let deep = format!("digraph {}", "{".repeat(100_000));
    for (text, format, expected) in [
        ("des (0, 2, 2)\n(0, ?a, 1)", Format::Aut, "line 1: the header announces 2 transitions, but the file has 1"),
        ("des (0, 1, 2)\n\n(0, ?a, 2)", Format::Aut, "line 3: there is no state 2"),
        ("des (0, 1, 2)\n(0, \"?a, 1)", Format::Aut, "line 2: the label's quote is not closed"),
        ("des (0, 0, 19000000)", Format::Aut, "line 1: the header announces 19000000 states, far more"),
        ("des (0, 0, 4000000000)", Format::Aut, "line 1: 4000000000 states are over the limit"),
        (
            "digraph {\ns0 -> s1 [label=\"a/x\"]\ns1 -> s0 [label=b]}",
            Format::Dot,
            "line 3: `b` is not `input / output`",
        ),
        ("digraph {\ns0 -> s1 [lable=\"a/x\"]}", Format::Dot, "line 2: this edge has no label"),
        ("digraph {\np -> q [label=\"a/x\"]}", Format::Dot, "no state is marked as the initial one"),
        ("digraph {\n__start0 -> p\n__start1 -> q}", Format::Dot, "line 3: `p` is the initial state already"),
        (
            "digraph {\ns0 -> s1 [label=\"a/x\"]\n",
            Format::Dot,
            "line 3: expected a name, but found the end of the file",
        ),
        ("graph { a -- b }", Format::Dot, "line 1: a model in DOT begins with `digraph`"),
        (&deep, Format::Dot, "line 1: subgraphs are nested more than 64 deep"),
    ] {
        assert!(error(text, format).starts_with(expected), "{}", error(text, format));
    }
}

#[test]
fn a_failure_names_the_line_of_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.txt");
    std::fs::write(&path, "\u{feff}digraph {\ns0 -> s1 [label=\"a/x\"]\ns1 -> s0 [label=\"a/TIMEOUT\"]\n}").unwrap();
    let run = AnyModel::load(&path).unwrap().monitor("?a !x ?a delta").unwrap();
    assert_eq!(run.report().findings[0].location.as_ref().unwrap().to_string(), format!("{}:3", path.display()));
    Loader::new().silence(["TIMEOUT"]).load(&path).unwrap().monitor("?a !x ?a delta").unwrap().assert_pass();
}

#[test]
fn marks_tables_records_and_empty_outputs_give_the_same_machine() {
    let expected = Mealy::new(0, [(0, "a", "x&y", 1), (1, "a", "z", 0)]).unwrap();
    let edges = |there: &str, back: &str| format!("s0 -> s1 [label={there}]; s1 -> s0 [label={back}];");
    let table = |output: &str| format!(r#"<<table border="0"><tr><td>a</td><td>/</td><td>{output}</td></tr></table>>"#);
    for body in [
        edges(r#""?a / x&y""#, r#""?a / !z""#),
        edges(r#""?a / x&y""#, r#""?a / z""#),
        edges(r#""a?/x&y!""#, r#""a?/z!""#),
        edges(&table("x&amp;y"), &table("<b>z</b>")),
        edges("a", "a") + r#"s0 [label="s0|z", shape=record]; s1 [shape=record label="{ s1 | x&y }"]"#,
        edges("a", "a") + r#"s0 [shape="circle" label="0 / z"]; s1 [shape="circle" label="1 / x&y"]"#,
        edges(r#""a/z""#, r#""a/x&y""#) + r#"start [label=""]; start -> s1"#,
    ] {
        let read = mealy(&format!("digraph {{ {body} }}"));
        assert_eq!((read.difference(&expected), expected.difference(&read)), (None, None), "{body}");
    }
    let topics = mealy(&format!("digraph {{ {} }}", edges(r#""a/b / x""#, r#""a/b / ""#)));
    assert_eq!(topics.run(["a/b", "a/b"]).unwrap(), ["x", "delta"]);
    lts(&format!("digraph {{ {} }}", edges(r#""?half(a / 2)""#, r#""!home/light""#)), Format::Dot);
    let styled = format!("digraph {{ {} }}", edges("<<b>a</b>>", r#""a/z""#));
    assert!(error(&styled, Format::Dot).contains("is not `input / output`"));
}

#[test]
fn a_delta_step_is_refused_with_what_to_do() {
    let model = lts("des (0, 1, 1)\n(0, delta, 0)", Format::Aut);
    let error = conforms(&model, &model, Relation::Ioco).unwrap_err().to_string();
    assert!(error.contains("leave out the `delta` steps"), "{error}");
}

#[test]
fn patterns_that_match_no_label_are_refused() {
    let read = |pattern| Loader::new().inputs([pattern]).parse("des (0, 1, 1)\n(0, coin, 0)", Format::Aut);
    assert!(read("co*").is_ok());
    assert!(read("cion").unwrap_err().to_string().contains("matches none of the labels; the closest is `coin`"));
}

#[test]
fn a_comma_lists_transitions_only_where_an_input_follows_it() {
    let inputs = |edges: &str| {
        let Ok(AnyModel::Mealy(machine)) = Loader::new().parse(&format!("digraph {{ {edges} }}"), Format::Dot) else {
            panic!("{edges}")
        };
        Vec::from_iter(machine.inputs().iter().map(|input| input.as_str().to_owned())).join(" ")
    };
    for (label, expected) in [
        ("get/200,text/html", "get"),
        ("sub/suback,pub(home/light)", "sub"),
        ("0/0,1/1", "0 1"),
        (r"0/0, 1/1\n2/0, 3/1", "0 1 2 3"),
        ("?on / !x, ?up / !y", "on up"),
        ("on / x, up / y", "on up"),
        ("00/0,01/1", "00 01"),
        ("get / 200, text/html", "get"),
    ] {
        assert_eq!(inputs(&format!("s0 -> s0 [label=\"{label}\"]")), expected);
    }
    assert_eq!(inputs(r#"s0 -> s1 [label="on/x,up/y"]; s1 -> s0 [label="on/y,up/x"]"#), "on up");
    let unclear = Loader::new().parse(r#"digraph { s0 -> s0 [label="get/200, text/html"] }"#, Format::Dot);
    assert!(unclear.unwrap_err().to_string().contains("may be one transition or several"));
    assert_eq!(inputs(r#"s0 [label="s0 / on"]; s0 -> s0 [label="?home/set"]"#), "home/set");
}

#[test]
fn a_nets_patterns_are_checked_too() {
    let net = "<pnml><net id='n'><page id='g'><place id='p'/><transition id='tea'/><arc source='p' target='tea'/></page></net></pnml>";
    let read = |pattern| Loader::new().outputs([pattern]).parse(net, Format::Pnml);
    assert!(read("tea").is_ok());
    assert!(read("tee").unwrap_err().to_string().contains("matches none of the labels"));
}
