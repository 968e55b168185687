//! Real nets and graphs, with the answers that their sources give.

use std::path::PathBuf;

use fieldtest_mbt::coverage::{Cover, Planner};
use fieldtest_mbt::graphwalker::{ElementKind, GraphWalker};
use fieldtest_mbt::petri::Net;
use fieldtest_mbt::{AnyModel, Simulator, Size, TestOptions, block_on};

use super::{assert_error, counts, suite};

fn folder(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("FIELDTEST_CORPUS").expect("FIELDTEST_CORPUS is set")).join("mbt").join(name)
}

fn graph(name: &str) -> GraphWalker {
    GraphWalker::load(folder("graphwalker").join(format!("{name}.json"))).unwrap()
}

#[test]
#[ignore = "needs FIELDTEST_CORPUS"]
fn nets_give_their_stated_counts() {
    for (name, stated) in [
        ("ERK-PT-000001", [11, 11, 34, 13, 30, 0, 0]),
        ("Eratosthenes-PT-010", [9, 8, 24, 32, 120, 1, 0]),
        ("RobotManipulation-PT-00001", [15, 11, 34, 110, 274, 0, 0]),
        ("Philosophers-PT-000005", [25, 25, 80, 243, 945, 2, 0]),
        ("DrinkVendingMachine-PT-02", [24, 72, 440, 1024, 7680, 0, 42]),
        ("FMS-PT-00002", [22, 20, 50, 3444, 16311, 0, 0]),
        ("GPPP-PT-C0001N0000000001", [33, 22, 83, 10380, 42408, 0, 0]),
        ("SmartHome-PT-01", [38, 113, 321, 43201, 2_410_657, 0, 0]),
    ] {
        let net = Net::load(folder("pnml").join(format!("{name}.pnml"))).unwrap();
        let analysis = net.analyse().unwrap();
        let (size, dead) = (analysis.size().unwrap(), analysis.dead_transitions.len());
        let drawn = [net.places().len(), net.transitions().len(), net.arc_count()];
        assert_eq!(
            [&drawn[..], &[size.states, size.transitions, analysis.dead_markings, dead]].concat(),
            stated,
            "{name}"
        );

        let suite = suite(&net, Cover::Edges);
        assert_eq!((suite.covered(), suite.total()), (stated[1] - dead, stated[1]), "{name}");
        assert!(suite.missed().iter().map(|missed| &missed.name).eq(&analysis.dead_transitions), "{name}");
    }
}

#[test]
#[ignore = "needs FIELDTEST_CORPUS"]
fn graphs_give_their_stated_counts() {
    for (name, stated) in [
        ("SmallModel", [2, 4, 2, 3]),
        ("ModelWithPredefinedPath", [2, 4, 2, 4]),
        ("graphWithBlockedElements", [4, 7, 4, 6]),
        ("Login", [4, 9, 10, 24]),
        ("ShoppingCart", [5, 10, 20, 39]),
        ("UC01", [7, 12, 30, 56]),
        ("SuperLarge", [787, 1550, 787, 1549]),
    ] {
        let graph = graph(name);
        let Size { states, transitions } = graph.size().unwrap();
        assert_eq!([graph.vertex_count(), graph.edge_count(), states, transitions], stated, "{name}");
        assert_eq!(suite(&graph, Cover::Edges).covered(), stated[1], "{name}");
        let walked = graph.walk().unwrap().suite().unwrap();
        assert_eq!(walked.covered(), stated[1], "{name}");
    }
    assert_eq!(suite(&graph("Login"), Cover::Nodes).missed()[0].name, "Start");
    assert_eq!(counts(&suite(&graph("UC01"), Cover::Requirements))[2..], [4, 4]);

    let predefined = graph("ModelWithPredefinedPath");
    let edges = predefined.walk().unwrap().map(Result::unwrap).filter(|visit| visit.kind == ElementKind::Edge);
    assert_eq!(edges.map(|visit| visit.id).collect::<Vec<_>>(), ["e0", "e3", "e1", "e3", "e2"]);
}

#[test]
#[ignore = "needs FIELDTEST_CORPUS"]
fn the_tour_of_super_large_is_the_postmans() {
    assert_eq!(counts(&suite(&graph("SuperLarge"), Cover::Edges)), [1, 1820, 1550, 1550]);
}

#[test]
#[ignore = "needs FIELDTEST_CORPUS"]
fn pet_clinic_is_unbounded_and_still_covered() {
    let clinic = graph("PetClinic");
    assert_error(clinic.size(), "`OwnerInformation.numOfPets`");
    let edges = suite(&clinic, Cover::Edges);
    assert_eq!((edges.cases().len(), edges.covered(), edges.total()), (1, 25, 25));
    assert_eq!(counts(&suite(&clinic, Cover::Nodes))[2..], [16, 16]);
    assert_eq!(clinic.walk().unwrap().suite().unwrap().covered(), 25);
}

#[test]
#[ignore = "needs FIELDTEST_CORPUS"]
fn every_model_passes_its_own_edge_suite() {
    for file in ["mealy", "graphwalker", "pnml"].into_iter().flat_map(|name| folder(name).read_dir().unwrap()) {
        let path = file.unwrap().path();
        if path.extension().is_some_and(|extension| extension != "txt") {
            let model = AnyModel::load(&path).unwrap();
            let suite = model.suite(&Planner::new(Cover::Edges)).unwrap();
            assert!(model.mealy().is_err() || suite.missed().is_empty(), "{path:?}");
            let mut system = Simulator::new(model.untimed().unwrap());
            let ran = block_on(model.test_suite(&suite, &mut system, &TestOptions::default())).unwrap();
            ran.assert_pass();
            assert!(ran.covered == ran.planned || path.extension().unwrap() == "pnml", "{path:?}: {ran}");
        }
    }
}
