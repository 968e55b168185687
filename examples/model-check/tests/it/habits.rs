//! Files as other tools and people write them.

use serde_json::{Value, json};

use crate::{LOCK, folder, run};

fn run_among(files: &[(&str, &str)], arguments: &str) -> (i32, Value) {
    let folder = folder();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    run(&folder, arguments, None)
}

#[test]
fn a_suite_sees_an_output_after_its_last_step() {
    let machine = |output| format!("digraph {{ s0 -> s1 [label=\"press / {output}\"] }}");
    let files = [("spec.dot", &*machine("on")), ("talker.dot", &*machine("on ; again"))];
    for cover in ["edges", "paths"] {
        let test = |system| run_among(&files, &format!("test spec.dot --simulate {system} --cover {cover}")).0;
        assert_eq!((test("spec.dot"), test("talker.dot")), (0, 1), "{cover}");
    }
    let noisy = LOCK.replace("/ opened", "/ opened ; alarm");
    assert_eq!(run_among(&[("noisy.dot", &noisy)], "test lock.dot --simulate noisy.dot --cover edges").0, 1);
}

#[test]
fn a_gate_names_its_labels_and_a_misspelt_one_is_refused() {
    let buffer = |value| format!("des (0, 2, 2)\n(0, \"PUT !1\", 1)\n(1, \"GET !{value}\", 0)\n");
    let files = [("spec.aut", &*buffer(1)), ("wrong.aut", &*buffer(2)), ("trace.json", r#"["?PUT !1", "!GET !2"]"#)];
    let status = |command: &str, outputs| run_among(&files, &format!("{command} --inputs PUT --outputs {outputs}")).0;
    assert_eq!(["GET", "GTE*"].map(|outputs| status("conforms wrong.aut spec.aut", outputs)), [1, 2]);
    assert_eq!(status("replay spec.aut trace.json", "GET"), 1);
}

#[test]
fn tapaals_arcs_and_weights_are_read() {
    let net = |arcs: &str| {
        format!(
            "<pnml><net id='n'><place id='p' initialMarking='4' invariant='&lt; inf'/><place id='q'/><transition id='t'/>{arcs}</net></pnml>"
        )
    };
    for arcs in [
        "<inputArc inscription='[0,inf)' source='p' target='t' weight='2'/><outputArc inscription='1' source='t' target='q'/>",
        "<arc type='timed' inscription='[0,inf)' source='p' target='t' weight='2'/>",
    ] {
        assert_eq!(run_among(&[("n.pnml", &net(arcs))], "info n.pnml").1["states"], json!(3), "{arcs}");
    }
    let timed = net("<arc type='timed' inscription='[1,5]' source='p' target='t'/>");
    assert_eq!(run_among(&[("n.pnml", &timed)], "info n.pnml").0, 2);
}

#[test]
fn an_arrow_is_read_as_it_was_meant() {
    for (graph, trace) in [
        (r#"s0 -> s0 [label="0/0, 1/1"]"#, "?1 !1 ?0 !0"),
        (r#"s0 -> s1 [label="?x\n?y"]; s1 -> s0 [label="!z"]"#, "?y !z ?x !z"),
        (r#"s0 -> s1 [label="a/on:1.0"]; s1 -> s0 [label="a/off:1.0"]"#, "?a !on ?a !off"),
        (r#"s0 [label="s0|on", shape=record]; s0 -> s0 [label="?home/set"]"#, "?home/set !on"),
        (r#"s0 -> s0 [label="get / 200, text/html"]"#, "?get !200, text/html"),
    ] {
        let (status, report) =
            run_among(&[("m.dot", &format!("digraph {{ {graph} }}")), ("t.txt", trace)], "replay m.dot t.txt");
        assert_eq!(status, 0, "{graph}: {report}");
    }
    let either = r#"digraph { s0 [label="s0|on", shape=record]; s0 -> s0 [label="home/set"] }"#;
    assert_eq!(run_among(&[("m.dot", either)], "info m.dot").0, 2);
}
