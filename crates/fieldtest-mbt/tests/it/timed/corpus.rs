//! Known answers for other people's files.

use std::path::PathBuf;

use fieldtest_mbt::Verdict;
use fieldtest_mbt::timed::{Network, Simulation, Specification, Tester};

fn path(file: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("FIELDTEST_CORPUS").expect("FIELDTEST_CORPUS")).join("mbt/uppaal").join(file)
}

fn edited(file: &str, edits: &[(&str, &str)]) -> Network {
    let text = edits.iter().fold(std::fs::read_to_string(path(file)).unwrap(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    });
    Network::from_uppaal(file, &text).unwrap()
}

fn holds(network: &Network, query: &str) -> bool {
    network.check(query).unwrap().holds
}

fn states(network: &Network) -> usize {
    network.explore().unwrap().states
}

const ONE_IN_CS: &str = "A[] forall (i : id_t) forall (j : id_t) P(i).cs && P(j).cs imply i == j";

#[test]
#[ignore = "needs FIELDTEST_CORPUS"]
fn each_file_has_its_processes_clocks_and_states() {
    for (file, expected) in [
        ("updown.xml", (2, 0, 11)),
        ("coffee.xml", (2, 1, 2)),
        ("mouse.xml", (2, 2, 3)),
        ("sensor.xml", (2, 2, 6)),
        ("latency.xml", (5, 5, 12)),
        ("semantics.xml", (6, 2, 6)),
        ("bridge.xml", (5, 5, 206)),
        ("2doors.xml", (4, 4, 43)),
        ("fischer.xml", (6, 6, 2378)),
        ("csma_input_05.ta", (6, 6, 429)),
        ("train-gate.xml", (7, 6, 12955)),
        ("LightContr.xml", (7, 6, 2598)),
        ("gmac_sync.xml", (6, 2, 252)),
    ] {
        let network = Network::load(path(file)).unwrap();
        assert_eq!((network.processes().count(), network.clocks().len(), states(&network)), expected, "{file}");
    }
}

#[test]
#[ignore = "needs FIELDTEST_CORPUS"]
fn lmac_is_refused_for_its_branchpoint_alone() {
    let error = Network::load(path("lmac6.xml")).unwrap_err().to_string();
    assert!(error.contains("lmac6.xml:") && error.contains("`branchpoint` is not supported"), "{error}");
    let edits =
        [("<branchpoint ", "<location "), ("</branchpoint>", "<committed/></location>"), ("probability", "comments")];
    let network = edited("lmac6.xml", &edits);
    assert_eq!((network.processes().count(), network.clocks().len()), (4, 5));
    assert!(holds(&network, "E<> Node(1).waiting && Node(1).counter == 15"));
}

#[test]
#[ignore = "needs FIELDTEST_CORPUS"]
fn queries_get_their_known_answers() {
    let semantics = edited("semantics.xml", &[]);
    let answers: Vec<_> = semantics.queries().iter().map(|query| holds(&semantics, query)).collect();
    assert_eq!(answers, [true, false, true, false, false, true, true, false]);

    let all_safe = "E<> Viking1.safe and Viking2.safe and Viking3.safe and Viking4.safe and time";
    for (file, query, expected) in [
        ("updown.xml", "E<> System.Max", true),
        ("bridge.xml", &format!("{all_safe} <= 60"), true),
        ("bridge.xml", &format!("{all_safe} < 60"), false),
        ("2doors.xml", "A[] not (Door1.open and Door2.open)", true),
        ("2doors.xml", "A[] Door1.opening imply User1.w <= 31", true),
        ("2doors.xml", "E<> Door1.opening and User1.w == 31", true),
        ("2doors.xml", "A[] not deadlock", true),
        ("fischer.xml", ONE_IN_CS, true),
        ("train-gate.xml", "A[] (sum (i : id_t) Train(i).Cross) <= 1", true),
    ] {
        assert_eq!(holds(&edited(file, &[]), query), expected, "{file}: {query}");
    }
    assert_eq!(edited("csma_input_05.ta", &[]).explore().unwrap().unreachable, [""; 0]);
    assert_eq!(edited("LightContr.xml", &[]).explore().unwrap().unreachable, ["switch.goingOn"]);
}

#[test]
#[ignore = "needs FIELDTEST_CORPUS"]
fn other_constants_give_their_known_answers() {
    for (size, fischer, trains) in [(2, 18, 21), (3, 65, 91), (4, 220, 413), (5, 727, 2141)] {
        assert_eq!(states(&edited("fischer.xml", &[("int[1,6]", &format!("int[1,{size}]"))])), fischer);
        assert_eq!(states(&edited("train-gate.xml", &[("N = 6", &format!("N = {size}"))])), trains);
    }
    let hasty = edited("fischer.xml", &[("int[1,6]", "int[1,2]"), ("x&gt;k", "x&gt;=k")]);
    assert_eq!((states(&hasty), holds(&hasty, ONE_IN_CS)), (28, false));

    for (change, least, most, expected) in [
        (("C = 6", "C = 6"), 49, 50, Some(252)),
        (("C = 6", "C = 6"), 48, 49, None),
        (("C = 6", "C = 8"), 69, 70, Some(332)),
        (("C = 6", "C = 8"), 68, 69, None),
        (("N = 2", "N = 3"), 39, 40, Some(966)),
        (("N = 2", "N = 3"), 38, 39, None),
        (("g = 2", "g = 1"), 50, 50, None),
    ] {
        let (least, most) = (format!("MIN = {least}"), format!("MAX = {most}"));
        let network = edited("gmac_sync.xml", &[change, ("MIN = 49", &least), ("MAX = 50", &most)]);
        let synchronised = holds(&network, &network.queries()[0]);
        assert_eq!(synchronised.then(|| states(&network)), expected, "{change:?} {least} {most}");
    }
}

#[test]
#[ignore = "needs FIELDTEST_CORPUS"]
fn every_trace_gets_its_verdict_at_its_event() {
    let table = std::fs::read_to_string(path("traces.tsv")).unwrap();
    assert_eq!(table.lines().skip(1).count(), 47);
    for row in table.lines().skip(1) {
        let [model, trace, verdict, at_event, why] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let run = super::judged(&Specification::load(path(&format!("{model}.xml"))).unwrap(), trace);
        assert_eq!(run.verdict().to_string().to_lowercase(), verdict, "{row}\n{run}");
        if run.verdict() != Verdict::Pass {
            assert_eq!(run.steps.to_string(), at_event, "{row}\n{run}");
            assert!(run.to_string().contains(why), "{row}\n{run}");
        }
    }
}

#[test]
#[ignore = "needs FIELDTEST_CORPUS"]
fn each_model_with_an_interface_passes_a_simulation_of_itself() {
    for (model, environment) in
        [("coffee", "User"), ("mouse", "User"), ("sensor", "Gateway"), ("latency", "User"), ("LightContr", "user")]
    {
        let specification = Specification::load(path(&format!("{model}.xml"))).unwrap();
        assert_eq!(specification.environment().collect::<Vec<_>>(), [environment]);
        let run = Tester::new(&specification).steps(10_000).run_blocking(&mut Simulation::new(&specification)).unwrap();
        run.assert_pass();
        assert_eq!(run.steps, 10_000);
    }
}
