//! The known answers for real .aut files and Mealy machines.

use std::collections::HashMap;

use fieldtest_mbt::mealy::{CompleteSuite, Learner};
use fieldtest_mbt::mutate::{ClonedState, Mutator, WrongOutput, WrongTarget};
use fieldtest_mbt::online::{Guided, Random};
use fieldtest_mbt::race::Race;
use fieldtest_mbt::{Action, AnyModel, Event, Loader, Lts, Mealy, Relation, Simulator, Size, Suspension, conforms};

use crate::support::corpus;

/// Each machine's states, inputs and outputs.
const MACHINES: [(&str, [usize; 3]); 13] = [
    ("coffee_mealy", [2, 2, 3]),
    ("Angluin_Mealy", [4, 2, 2]),
    ("mosquitto", [18, 9, 21]),
    ("emqtt", [18, 9, 21]),
    ("ActiveMQ", [18, 9, 21]),
    ("VerneMQ", [17, 9, 18]),
    ("hbmqtt", [17, 9, 22]),
    ("CYBLE-416045-02", [3, 9, 8]),
    ("cc2652r1", [4, 7, 8]),
    ("CC2650", [5, 9, 9]),
    ("nRF52832", [5, 9, 11]),
    ("TCP_Linux_Client", [15, 10, 11]),
    ("tcp_server_ubuntu_trans", [57, 12, 9]),
];

fn machine(name: &str) -> Mealy {
    let suffix =
        if name.to_lowercase().contains("mq") || name == "mosquitto" { "__two_client_will_retain" } else { "" };
    AnyModel::load(corpus(&format!("mealy/{name}{suffix}.dot"))).unwrap().mealy().unwrap().clone()
}

fn aut(name: &str) -> AnyModel {
    AnyModel::load(corpus(&format!("aut/{name}.aut"))).unwrap()
}

fn suspension_size(model: &AnyModel) -> (usize, usize) {
    let size = Suspension::new(model.untimed().unwrap(), Relation::Ioco).unwrap().explore().unwrap();
    (size.states, size.transitions)
}

#[test]
#[ignore = "needs the corpus"]
fn every_file_has_its_counts() {
    for (name, [states, inputs, outputs]) in MACHINES {
        let machine = machine(name);
        assert_eq!(
            (machine.size(), machine.inputs().len(), machine.outputs().len()),
            (Size { states, transitions: states * inputs }, inputs, outputs)
        );
        assert_eq!(machine.minimised().unwrap().size(), machine.size(), "{name}");
    }
    let candy = [
        ("p", 3, 4),
        ("q", 4, 6),
        ("r", 6, 10),
        ("u", 2, 5),
        ("v", 2, 5),
        ("k1", 3, 6),
        ("k2", 4, 9),
        ("k3", 7, 16),
        ("k4", 9, 21),
    ];
    let ab = [
        ("s1", 3, 4),
        ("s2", 4, 6),
        ("s3", 5, 7),
        ("s4", 4, 6),
        ("i1", 3, 9),
        ("i2", 4, 13),
        ("i3", 5, 15),
        ("i4", 4, 13),
    ];
    for (family, sizes) in [("candy", &candy[..]), ("ab", &ab[..])] {
        for &(name, states, edges) in sizes {
            assert_eq!(suspension_size(&aut(&format!("{family}_{name}"))), (states, edges), "{name}");
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_alternating_bit_protocol_is_a_buffer() {
    let info = aut("abp").info().unwrap();
    assert_eq!((info.states, info.transitions), (74, Some(92)));
    let protocol = Loader::new().inputs(["r1"]).outputs(["s4(*)"]).load(corpus("aut/abp.aut")).unwrap();
    assert_eq!(suspension_size(&protocol), (10, 22));
    let buffer = Lts::new(0, [(0, "?r1(d1)", 1), (1, "!s4(d1)", 0), (0, "?r1(d2)", 2), (2, "!s4(d2)", 0)]);
    conforms(protocol.untimed().unwrap(), &buffer, Relation::Ioco).unwrap().assert_pass();
    conforms(&buffer, protocol.untimed().unwrap(), Relation::Ioco).unwrap().assert_pass();
}

#[test]
#[ignore = "needs the corpus"]
fn all_verdicts_are_right() {
    let table = std::fs::read_to_string(corpus("aut/verdicts.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = table.lines().skip(1).map(|row| row.split('\t').collect()).collect();
    assert_eq!(rows.len(), 56);
    for row in rows {
        for (relation, verdict, expected) in [(Relation::Ioco, row[2], row[3]), (Relation::Uioco, row[4], row[5])] {
            let found = conforms(aut(row[0]).untimed().unwrap(), aut(row[1]).untimed().unwrap(), relation)
                .unwrap()
                .counterexample;
            assert_eq!(
                found.map(|found| found.trace.len()),
                (verdict == "no").then(|| expected.split(' ').count()),
                "{row:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn real_machines_differ_where_stated() {
    let mut pairs = vec![("ActiveMQ", "emqtt", None), ("CC2650", "CYBLE-416045-02", Some(2))];
    pairs.extend(["mosquitto", "emqtt", "ActiveMQ", "VerneMQ"].map(|other| ("hbmqtt", other, Some(2))));
    pairs.extend(["mosquitto", "emqtt", "ActiveMQ"].map(|other| ("VerneMQ", other, Some(3))));
    pairs.extend(["emqtt", "ActiveMQ"].map(|other| ("mosquitto", other, Some(5))));
    pairs.extend(["CC2650", "CYBLE-416045-02"].map(|other| ("nRF52832", other, Some(1))));
    for (one, other, length) in
        pairs.iter().flat_map(|&(one, other, length)| [(one, other, length), (other, one, length)])
    {
        let found = conforms(&machine(one), &machine(other), Relation::Ioco).unwrap().counterexample;
        let inputs = found.map(|found| found.trace.iter().filter(|event| matches!(event, Event::Input(_))).count());
        assert_eq!(inputs, length, "{one} against {other}");
    }
}

/// A machine and its suite as plain numbers, so that a million mutants can be run in place.
struct Bench {
    width: usize,
    table: Vec<(usize, usize)>,
    /// For each transition, the cases that take it.
    cases_through: Vec<Vec<Vec<usize>>>,
}

impl Bench {
    fn new(machine: &Mealy, extra_states: usize) -> Self {
        let numbers = |actions: &[Action]| actions.iter().cloned().zip(0..).collect::<HashMap<Action, usize>>();
        let (inputs, outputs, width) = (numbers(machine.inputs()), numbers(machine.outputs()), machine.inputs().len());
        let table: Vec<_> = machine.transitions().map(|(_, _, output, target)| (outputs[output], target)).collect();
        let mut cases_through = vec![Vec::new(); table.len()];
        for case in CompleteSuite::new(machine, extra_states).unwrap().cases() {
            let case: Vec<usize> = case.iter().map(|input| inputs[input]).collect();
            case.iter().fold(0, |state, input| {
                cases_through[state * width + input].push(case.clone());
                table[state * width + input].1
            });
        }
        Self { width, table, cases_through }
    }

    /// The cases that take `entry`, and straight after it the input `then` if one is given.
    fn cases(&self, entry: usize, then: Option<usize>) -> Vec<&[usize]> {
        let follows = |case: &&Vec<usize>| {
            let mut state = 0;
            case.windows(2).any(|pair| {
                let transition = state * self.width + pair[0];
                state = self.table[transition].1;
                transition == entry && Some(pair[1]) == then
            })
        };
        self.cases_through[entry].iter().filter(|case| then.is_none() || follows(case)).map(Vec::as_slice).collect()
    }

    fn kills(&self, mutant: &[(usize, usize)], cases: &[&[usize]]) -> bool {
        cases.iter().any(|case| {
            let (mut ours, mut theirs) = (0, 0);
            case.iter().any(|input| {
                let (expected, given) = (self.table[ours * self.width + input], mutant[theirs * self.width + input]);
                (ours, theirs) = (expected.1, given.1);
                expected.0 != given.0
            })
        })
    }

    /// Every way to get a transition wrong. One wrong output stands for all, since any is seen at once.
    fn wrong(&self, (output, target): (usize, usize)) -> impl Iterator<Item = (usize, usize)> {
        (0..self.table.len() / self.width)
            .map(move |other| if other == target { (usize::MAX, target) } else { (output, other) })
    }
}

/// The machines are minimal, so each of these mutants is inequivalent.
#[test]
#[ignore = "needs the corpus"]
fn complete_suites_kill_every_mutant() {
    for (name, [states, width, _]) in MACHINES {
        let (plain, longer) = (Bench::new(&machine(name), 0), Bench::new(&machine(name), 1));
        for (entry, &(output, target)) in plain.table.iter().enumerate() {
            let (mut mutant, cases) = (plain.table.clone(), plain.cases(entry, None));
            for wrong in plain.wrong((output, target)) {
                mutant[entry] = wrong;
                assert!(plain.kills(&mutant, &cases), "{name}: {entry} to {wrong:?}");
            }
            mutant[entry] = (output, states);
            mutant.extend_from_slice(&plain.table[target * width..][..width]);
            for input in 0..width {
                let (right, cases) = (mutant[states * width + input], longer.cases(entry, Some(input)));
                for wrong in plain.wrong(right) {
                    mutant[states * width + input] = wrong;
                    assert!(longer.kills(&mutant, &cases), "{name}: {entry} to a clone, {input} to {wrong:?}");
                }
                mutant[states * width + input] = right;
            }
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn mosquitto_is_cheap_to_test() {
    let machine = machine("mosquitto");
    assert!(CompleteSuite::new(&machine, 0).unwrap().inputs() <= 1200);
    assert!(CompleteSuite::new(&machine, 1).unwrap().inputs() <= 12_000);
    assert_eq!(WrongTarget.mutants(&machine).count(), 162 * 17);

    let race = Race::new(&machine).faults(WrongOutput).faults(WrongTarget).faults(ClonedState).sample(400);
    let scores = race.strategy("guided", Guided::default).strategy("random", Random::default).run().unwrap().scores();
    let total =
        |strategy| scores.iter().filter(|score| score.strategy == strategy).map(|score| score.inputs).sum::<f64>();
    assert!(total("guided") <= 0.4 * total("random"), "{scores:#?}");
}

/// The figures are the fewest inputs of AALpy 2.0's learners, with the same teacher.
#[test]
#[ignore = "needs the corpus"]
fn learning_takes_no_more_inputs_than_it_does_with_aalpy() {
    let fewest = [12, 47, 1833, 1826, 1826, 1746, 1921, 114, 173, 317, 297, 1573, 21_217];
    for ((name, _), fewest) in MACHINES.into_iter().zip(fewest) {
        let machine = machine(name);
        let learner = Learner::new(machine.inputs()).teacher(|guess| machine.difference(guess));
        let inputs = learner.learn_blocking(&mut Simulator::new(&machine)).unwrap().inputs;
        assert!(inputs <= fewest, "{name}: {inputs}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_machine_is_learned_exactly_with_no_teacher() {
    for (name, [states, ..]) in MACHINES {
        let machine = machine(name);
        let learned = Learner::new(machine.inputs()).learn_blocking(&mut Simulator::new(&machine)).unwrap().machine;
        assert_eq!((machine.difference(&learned), learned.states().len()), (None, states), "{name}");
    }
}
