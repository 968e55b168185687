//! Suites and analyses of random models, against plain twins.

use std::collections::{BTreeSet, HashSet, VecDeque};

use fieldtest_mbt::coverage::{Cover, Planner, Suite};
use fieldtest_mbt::petri::{Net, Transition};
use fieldtest_mbt::{Explorable, Label, Lts};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::json;

use super::{load, seeded, sheet, suite};

/// Fewest resets and then fewest steps that take every reachable edge, by trying everything.
fn best_tour(edges: &[(usize, usize)], all: u32) -> (usize, usize) {
    let mut queue = BTreeSet::from([(1, 0, 0, 0_u32)]);
    let mut done = HashSet::new();
    loop {
        let (cases, steps, at, taken) = queue.pop_first().unwrap();
        if taken == all {
            return (cases, steps);
        }
        if done.insert((at, taken)) {
            queue.insert((cases + 1, steps, 0, taken));
            for (index, &(_, to)) in edges.iter().enumerate().filter(|(_, edge)| edge.0 == at) {
                queue.insert((cases, steps + 1, to, taken | 1 << index));
            }
        }
    }
}

/// Whether a cycle or a way from the tour's end drops more repeated edges than it adds, by Bellman and Ford's method.
fn can_be_shortened(states: usize, edges: &[(usize, usize)], tour: &[usize]) -> bool {
    let repeated = (0..edges.len()).filter(|edge| tour.iter().filter(|&taken| taken == edge).count() > 1);
    let dropped = repeated.map(|edge| (edges[edge].1, edges[edge].0, -1));
    let changes: Vec<_> = edges.iter().map(|&(from, to)| (from, to, 1)).chain(dropped).collect();
    let mut costs = vec![i64::MAX / 2; states];
    costs[edges[tour[tour.len() - 1]].1] = 0;
    let mut has_fallen = false;
    for _ in 0..=states {
        has_fallen = false;
        for &(from, to, cost) in &changes {
            has_fallen |= costs[from] + cost < costs[to];
            costs[to] = costs[to].min(costs[from] + cost);
        }
    }
    has_fallen || costs.iter().any(|&cost| cost < 0)
}

/// An edge that needs the counter to be at least some value, and then may add to it modulo 4.
type Guarded = (usize, usize, i64, i64);

/// Follows the suite's JSON through the edges, and gives the edges and the vertices that it meets.
fn replay_graph(edges: &[Guarded], suite: &Suite) -> (BTreeSet<usize>, BTreeSet<usize>) {
    let (mut taken, mut visited) = (BTreeSet::new(), BTreeSet::from([edges[0].0]));
    for case in suite.cases() {
        let (mut at, mut counter) = (edges[0].0, 0);
        for step in &case.steps {
            let index: usize = step["id"].as_str().unwrap()[1..].parse().unwrap();
            let (from, to, least, added) = edges[index];
            assert!(from == at && counter >= least, "{step} is not enabled");
            (at, counter) = (to, (counter + added) % 4);
            taken.insert(index);
            visited.insert(to);
        }
    }
    (taken, visited)
}

fn reachable_edges(edges: &[Guarded]) -> BTreeSet<usize> {
    let (mut pending, mut seen, mut taken) = (vec![(edges[0].0, 0)], HashSet::new(), BTreeSet::new());
    while let Some((at, counter)) = pending.pop() {
        for (index, &(from, to, least, added)) in edges.iter().enumerate() {
            if from == at && counter >= least && seen.insert((index, counter)) {
                taken.insert(index);
                pending.push((to, (counter + added) % 4));
            }
        }
    }
    taken
}

const PLACES: usize = 4;
type Tokens = Vec<u32>;

fn net(initial: &Tokens, transitions: &[(Tokens, Tokens)]) -> Net {
    let mut builder = Net::builder("random");
    for (place, &tokens) in initial.iter().enumerate() {
        // Idle places between them spread the net over several words.
        builder = (0..9).fold(builder, |builder, idle| builder.place(format!("idle {place} {idle}"), 0));
        builder = builder.place(place.to_string(), tokens);
    }
    for (index, (takes, gives)) in transitions.iter().enumerate() {
        let mut transition = Transition::new(index.to_string());
        for place in 0..PLACES {
            transition = (0..takes[place]).fold(transition, |transition, _| transition.takes(place.to_string(), 1));
            transition = (0..gives[place]).fold(transition, |transition, _| transition.gives(place.to_string(), 1));
        }
        builder = builder.transition(transition);
    }
    builder.build().unwrap()
}

fn fire(marking: &Tokens, (takes, gives): &(Tokens, Tokens)) -> Option<Tokens> {
    (0..PLACES).map(|place| Some(marking[place].checked_sub(takes[place])? + gives[place])).collect()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn without_guards_no_suite_is_shorter(ring in 1..5_usize, more in vec((0..6_usize, 0..6_usize), 0..7)) {
        let edges: Vec<_> = (0..ring).map(|node| (node, (node + 1) % ring)).chain(more).collect();
        let lts = Lts::new(0, edges.iter().enumerate().map(|(index, &(from, to))| (from, Label::parse(&format!("?{index}")), to)));
        let suite = suite(&lts, Cover::Edges);
        let plain: Vec<Guarded> = edges.iter().map(|&(from, to)| (from, to, 0, 0)).collect();
        let all = reachable_edges(&plain).iter().fold(0, |all, index| all | 1 << index);
        prop_assert_eq!((suite.cases().len(), suite.steps()), best_tour(&edges, all));
    }

    #[test]
    fn on_larger_graphs_no_step_can_be_saved(states in 2..40_usize, more in vec((0..40_usize, 0..40_usize), 0..90)) {
        let ring = (0..states).map(|node| (node, (node + 1) % states));
        let edges: Vec<_> = ring.chain(more.iter().map(|(from, to)| (from % states, to % states))).collect();
        let suite = suite(&Lts::new(0, edges.iter().map(|&(from, to)| (from, "?go", to))), Cover::Edges);
        prop_assert_eq!((suite.cases().len(), suite.covered()), (1, edges.len()));
        prop_assert!(!can_be_shortened(states, &edges, &suite.cases()[0].edges));
    }

    #[test]
    fn cases_are_runs_and_cover_what_they_claim(edges in vec((0..5_usize, 0..5_usize, -3..4_i64, 0..3_i64), 1..9)) {
        let line = |(index, (from, to, least, added)): (usize, &Guarded)| {
            format!("v{from} e{index} v{to} | n >= {least} | n = (n + {added}) % 4")
        };
        let lines: Vec<String> = edges.iter().enumerate().map(line).collect();
        let mut model = sheet(&lines.iter().map(String::as_str).collect::<Vec<_>>());
        (0..edges.len()).for_each(|index| model["edges"][index]["requirements"] = json!([format!("R{}", index % 3)]));
        let (graph, reachable) = (load(&[model]).unwrap(), reachable_edges(&edges));

        let by_edges = suite(&graph, Cover::Edges);
        prop_assert_eq!(&replay_graph(&edges, &by_edges).0, &reachable);
        prop_assert_eq!((by_edges.covered(), by_edges.total()), (reachable.len(), edges.len()));

        let by_nodes = suite(&graph, Cover::Nodes);
        let vertices: BTreeSet<_> = reachable.iter().map(|&index| edges[index].1).chain([edges[0].0]).collect();
        prop_assert_eq!(&replay_graph(&edges, &by_nodes).1, &vertices);
        prop_assert_eq!(by_nodes.covered(), vertices.len());

        let by_requirements = suite(&graph, Cover::Requirements);
        let requirements = |taken: &BTreeSet<usize>| taken.iter().map(|index| index % 3).collect::<BTreeSet<_>>();
        prop_assert_eq!(requirements(&replay_graph(&edges, &by_requirements).0), requirements(&reachable));
        prop_assert_eq!(by_requirements.covered(), requirements(&reachable).len());

        if edges.len() < 6 {
            prop_assert_eq!(&replay_graph(&edges, &suite(&graph, Cover::Paths)).0, &reachable);
        }
    }

    #[test]
    fn nets_agree_with_a_plain_search(
        initial in vec(0..4_u32, PLACES),
        transitions in vec((vec(0..3_u32, PLACES), vec(0..2_u32, PLACES)), 1..6),
    ) {
        let (mut seen, mut pending) = (HashSet::from([initial.clone()]), VecDeque::from([initial.clone()]));
        let (mut steps, mut dead, mut fired) = (0, 0, BTreeSet::new());
        while seen.len() < 2000 && let Some(marking) = pending.pop_front() {
            let before = steps;
            for (index, next) in transitions.iter().enumerate().filter_map(|(index, rule)| Some((index, fire(&marking, rule)?))) {
                steps += 1;
                fired.insert(index);
                pending.extend(seen.insert(next.clone()).then_some(next));
            }
            dead += usize::from(steps == before);
        }
        let net = net(&initial, &transitions);
        let analysis = net.analyse().unwrap();
        prop_assert_eq!(analysis.unbounded_places.is_empty(), pending.is_empty());
        prop_assert_eq!(analysis.dead_transitions.len(), transitions.len() - fired.len());
        if pending.is_empty() {
            let size = analysis.size().unwrap();
            prop_assert_eq!((size.states, size.transitions, analysis.dead_markings), (seen.len(), steps, dead));
            prop_assert_eq!(net.state_space().explore().unwrap(), size);
        }

        let suite = Planner::new(Cover::Edges).state_limit(2000).suite(&net).unwrap();
        let mut replayed = BTreeSet::new();
        for case in suite.cases() {
            let indices = case.steps.iter().map(|step| step.as_str().unwrap().parse::<usize>().unwrap());
            let end = indices.inspect(|&index| replayed.extend([index])).try_fold(initial.clone(), |marking, index| fire(&marking, &transitions[index]));
            prop_assert!(end.is_some());
        }
        prop_assert_eq!(suite.covered(), replayed.len());
        prop_assert_eq!(replayed, fired);
    }
}
