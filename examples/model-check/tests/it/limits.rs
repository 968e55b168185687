//! Files past a limit, and small ones that would expand hugely, under a cap on memory.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::PROGRAM;

#[track_caller]
fn assert_file_is_refused(command: &str, path: &Path, cause: &str) {
    let mut capped = Command::new("prlimit");
    let output = capped.args(["--data=1073741824", PROGRAM]).args(command.split(' ')).arg(path).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && message.contains(cause), "{}: {message:.500}", output.status);
}

#[track_caller]
fn assert_refused(command: &str, name: &str, text: &str, cause: &str) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    assert_file_is_refused(command, &folder.path().join(name), cause);
}

fn numbered(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

#[test]
#[ignore = "needs prlimit"]
fn machines() {
    let folder = tempfile::tempdir().unwrap();
    File::create(folder.path().join("huge.aut")).unwrap().set_len(4 << 30).unwrap();
    assert_file_is_refused("info", &folder.path().join("huge.aut"), "over the limit");
    assert_refused("info", "m.aut", "des (0, 0, 19999999)", "far more than the file can name");
    assert_refused("info", "m.aut", "des (0, 0, 20000001)", "over the limit of 20000000");

    let group = numbered(10_000, |node| format!("s{node} "));
    for (body, cause) in [
        (format!("{{{group}}} -> {{{group}}} [label=a]"), "far larger than its file"),
        (format!("node [label={}] {group}", "x".repeat(200_000)), "far larger than its file"),
        ("{".repeat(100_000), "nested more than 64 deep"),
        (numbered(10_000, |node| format!("s{node} -> s0 [label=\"a{node} / x\"]")), "which is the limit"),
    ] {
        assert_refused("info", "m.dot", &format!("digraph {{ {body} }}"), cause);
    }
    let dense = numbered(144, |pair| format!("s{} -> s{} [label=\"?a\"]", pair / 12, pair % 12));
    assert_refused("suite --cover paths", "m.dot", &format!("digraph {{ {dense} }}"), "too many paths");
    let broom = numbered(7_000, |n| format!("s{n} -> s{} [label=\"?a\"] s7000 -> t{n} [label=\"?b{n}\"]", n + 1));
    assert_refused("suite --cover edges", "m.dot", &format!("digraph {{ {broom} }}"), "20,000,000 steps");
    let ring = numbered(10_001, |n| format!("s{n} -> s{} [label=\"a / x{n}\"]", (n + 1) % 10_001));
    assert_refused("suite --cover complete", "m.dot", &format!("digraph {{ {ring} }}"), "10,000 states");
}

#[test]
#[ignore = "needs prlimit"]
fn systems_that_never_stop() {
    let chatty = "des (0, 2, 2)\n(0, ?a, 1)\n(1, !x, 1)";
    assert_refused("test --spawn cat</dev/zero", "m.aut", chatty, "a line of more than 65536 bytes");
    assert_refused("learn a --simulate", "m.aut", chatty, "more than 1000 outputs");
    // The output takes 40 lucky choices in a row.
    let ladder = numbered(40, |n| format!("({n}, tau, {})\n({n}, tau, 0)\n", n + 1));
    let busy = format!("des (0, 81, 41)\n{ladder}(40, !x, 0)");
    assert_refused("learn a --simulate", "m.aut", &busy, "10,000,000 internal steps");
}

#[test]
#[ignore = "needs prlimit"]
fn xml_and_nets() {
    let entities = format!("<!DOCTYPE nta [<!ENTITY a '{}'>]><nta>{}</nta>", "x".repeat(100_000), "&a;".repeat(50_000));
    assert_refused("info", "m.xml", &entities, "entities are never loaded");
    assert_refused("info", "m.pnml", &format!("<pnml>{}", "<page>".repeat(100_000)), "nested more than 128");
    for (count, prefix, cause) in [(257, "", "more than 256 attributes"), (129, "xmlns:", "more than 128 namespace")] {
        let attributes = numbered(count, |n| format!("{prefix}a{n}='u' "));
        assert_refused("info", "m.pnml", &format!("<pnml {attributes}/>"), cause);
    }

    let net = |body: &str| format!("<pnml><net id='n'>{body}</net></pnml>");
    assert_refused("info", "m.pnml", &net("<place id='p' initialMarking='2147483648'/>"), "not a whole number from");
    let variables = numbered(2_000, |index| format!("<variable name='v{index}'>0</variable>"));
    let ours = |inside: &str| format!("<toolspecific tool='fieldtest'>{inside}</toolspecific>");
    let counter = format!("{}<transition id='t'>{}</transition>", ours(&variables), ours("<update>v0++</update>"));
    assert_refused("info", "m.pnml", &net(&counter), "`v0` has taken");
}

#[test]
#[ignore = "needs prlimit"]
fn timed_automata() {
    let (brackets, endless) = ("(".repeat(100_000), "void spin() { while (true) { } }");
    let calls = numbered(400, |n| format!("int f{}() {{ return f{n}(); }}", n + 1));
    for (declarations, parameter, labels, cause) in [
        ("int grid[30000][30000];", "", "", "65"),
        ("clock x[60000];", "", "", "clocks"),
        ("", "const int[0,30000] id", "", "no small range"),
        ("", "", "select a : int[0,9999], b : int[0,9999], c : int[0,9999];", "select"),
        (&format!("int x = {brackets}1;"), "", "", "150"),
        (endless, "", "assign spin();", "does not end"),
        (&format!("int f0() {{ return 0; }} {calls}"), "", "guard f400() == 0;", "more than 300 levels"),
        ("int a[40000]; int b[40000];", "", "", "more than 65536 variables"),
    ] {
        let process = format!("process P({parameter}) {{ state s; init s; trans s -> s {{ {labels} }}; }}");
        assert_refused("info", "m.xta", &format!("{declarations} {process} system P;"), cause);
    }
    let idle = |name: &str| format!("process {name}(const int[0,599] id) {{ state s; init s; }}");
    assert_refused("info", "m.xta", &format!("{} {} system P, Q;", idle("P"), idle("Q")), "over 1000 processes");
    let broadcast = "broadcast chan c; process P() { state s; init s; trans s -> s { sync c!; }; } \
        process Q(const int[0,1] id) { state s; init s; trans s -> s { select a : int[0,1000]; sync c?; }; } \
        system P, Q;";
    assert_refused("info", "m.xta", broadcast, "1,000,000 ways to receive");
}

#[test]
#[ignore = "needs prlimit"]
fn timed_traces() {
    let folder = tempfile::tempdir().unwrap();
    let counting = "chan o; int n; process P() { state s; init s; \
        trans s -> s { guard n < 30000; assign n++; }, s -> s { sync o!; }; } system P;";
    fs::write(folder.path().join("m.xta"), counting).unwrap();
    fs::write(folder.path().join("m.trn"), "input ; output o(); precision 1000; timeout 1000;").unwrap();
    let replay = format!("replay {}", folder.path().join("m.xta").display());
    assert_refused(&replay, "trace", "1:o", "over 20000 states at once");
    assert_refused(&replay, "trace", "999999999999:o", "within nine years");
}

#[test]
#[ignore = "needs prlimit"]
fn graphs_and_requirements() {
    let looping = |setup: &str, action: &str| {
        let edge = json!({ "sourceVertexId": "v", "targetVertexId": "v", "actions": [action] });
        json!({ "startElementId": "v", "actions": [setup], "vertices": [{ "id": "v" }], "edges": [edge] })
    };
    let vertices = |count| Vec::from_iter((0..count).map(|id| json!({ "id": id, "sharedState": "hub" })));
    let file = |model: Value| json!({ "models": [model] }).to_string();
    for (model, cause) in [
        (looping("log = ''", "log += 'x'"), "the joined text is over the limit"),
        (looping(&numbered(2_000, |index| format!("v{index} = 0;")), "v0++"), "`v0` has taken"),
        (json!({ "vertices": vertices(5_000) }), "jumps between shared states"),
        (json!({ "vertices": vertices(10_000), "requirements": vec!["R"; 10_000] }), "once for each vertex"),
    ] {
        assert_refused("info", "m.json", &file(model), cause);
    }
    let nested = format!("suite --generator=random({}", "(".repeat(10_000));
    assert_refused(&nested, "m.json", &file(looping("n = 0", "n = 1")), "nest more than 32 deep");
    let long = "suite --generator=random(length(2000000))";
    assert_refused(long, "m.json", &file(looping("n = 0", "n = 1")), "after 1,000,000 steps");

    let clashing =
        |id| format!("[[requirement]]\nid = 'R{id}'\nfrom = 'a'\nto = 'b{id}'\nsteps = [{{ write = 'x' }}]\n");
    assert_refused("info", "m.toml", &format!("start = 'a'\n{}", numbered(3_000, clashing)), "contradict each other");
}
