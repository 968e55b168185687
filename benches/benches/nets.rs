//! Exploring Petri nets beside stateright, and covering graphs beside GraphWalker's Rust port.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use fieldtest_benches::{corpus, median_time, print_table};
use fieldtest_mbt::coverage::{Cover, Planner};
use fieldtest_mbt::graphwalker::GraphWalker;
use fieldtest_mbt::petri::{Net, Transition};
use fieldtest_mbt::{Lts, Rng};
use graphwalker_core::machine::{ExecutionContext, Machine};
use graphwalker_core::model::ElementIndex;
use stateright::{Checker, Model, Property};

/// How long one of the peer's generators may take.
const PATIENCE: Duration = Duration::from_secs(5);
const PEER_GENERATORS: [&str; 3] =
    ["random(edge_coverage(100))", "quick_random(edge_coverage(100))", "new_york_street_sweeper()"];

fn main() -> anyhow::Result<()> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [flag, file, generator] if flag == "--peer" => peer_walk(file, generator),
        _ => nets().and_then(|()| graphs()).and_then(|()| scale()),
    }
}

fn milliseconds(time: Duration) -> String {
    format!("{:.2} ms", time.as_secs_f64() * 1e3)
}

/// The net as one would write it for stateright: a byte for each place.
#[derive(Clone)]
struct PeerNet {
    initial: Vec<u8>,
    transitions: Vec<[Vec<(usize, u8)>; 2]>,
}

impl PeerNet {
    fn new(net: &Net) -> Self {
        let start = net.initial();
        let narrow =
            |weights: &[(u32, u32)]| weights.iter().map(|&(place, weight)| (place as usize, weight as u8)).collect();
        Self {
            initial: net.places().map(|place| net.tokens(&start, place).unwrap_or(0) as u8).collect(),
            transitions: net.weights().map(|sides| sides.map(narrow)).collect(),
        }
    }
}

impl Model for PeerNet {
    type State = Vec<u8>;
    type Action = usize;

    fn init_states(&self) -> Vec<Vec<u8>> {
        vec![self.initial.clone()]
    }

    fn actions(&self, marking: &Vec<u8>, actions: &mut Vec<usize>) {
        let is_enabled =
            |&index: &usize| self.transitions[index][0].iter().all(|&(place, weight)| marking[place] >= weight);
        actions.extend((0..self.transitions.len()).filter(is_enabled));
    }

    fn next_state(&self, marking: &Vec<u8>, index: usize) -> Option<Vec<u8>> {
        let (mut next, [takes, gives]) = (marking.clone(), &self.transitions[index]);
        takes.iter().for_each(|&(place, weight)| next[place] -= weight);
        gives.iter().for_each(|&(place, weight)| next[place] += weight);
        Some(next)
    }

    // With no property left to check, it would stop at once.
    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always("explored", |_, _| true)]
    }
}

/// Stations in a ring that pass parts on: far more markings than the corpus has, with many tokens in a place.
fn ring(stations: usize, parts: u32) -> anyhow::Result<Net> {
    let station = |builder: fieldtest_mbt::petri::NetBuilder, index: usize| {
        let pass = Transition::new(format!("pass {index}")).takes(index.to_string(), 1);
        let builder = builder.place(index.to_string(), if index == 0 { parts } else { 0 });
        builder.transition(pass.gives(((index + 1) % stations).to_string(), 1))
    };
    Ok((0..stations).fold(Net::builder(format!("ring of {stations}, {parts} parts")), station).build()?)
}

fn nets() -> anyhow::Result<()> {
    let folder = corpus()?.join("mbt/pnml");
    let read = |name| Ok(Net::load(folder.join(format!("{name}.pnml")))?);
    let mut rows = Vec::new();
    for net in [read("FMS-PT-00002"), read("GPPP-PT-C0001N0000000001"), read("SmartHome-PT-01"), ring(10, 14)] {
        let net = net?;
        let (ours, analysis) = median_time(5, || net.analyse());
        let (size, peer) = (analysis?.size()?, PeerNet::new(&net));
        // Its depth-first search keeps a path for each pending state, and runs out of memory here.
        let (theirs, found) =
            median_time(3, || peer.clone().checker().threads(1).spawn_bfs().join().unique_state_count());
        ensure!(found == size.states, "stateright found {found} markings in {}, not {}", net.name(), size.states);
        let counts = [size.states, size.transitions].map(|count| count.to_string());
        let ratio = format!("{:.1}x", theirs.div_duration_f64(ours));
        rows.push([&[net.name().into()], &counts[..], &[milliseconds(ours), milliseconds(theirs), ratio]].concat());
    }
    print_table(&["Net", "Markings", "Edges", "fieldtest", "stateright", "Ratio"], &rows);
    Ok(())
}

fn graphs() -> anyhow::Result<()> {
    let mut rows = Vec::new();
    for name in ["Login", "ShoppingCart", "UC01", "PetClinic", "SuperLarge"] {
        let path = corpus()?.join(format!("mbt/graphwalker/{name}.json"));
        let (time, suite) = median_time(9, || Planner::new(Cover::Edges).suite(&GraphWalker::load(&path)?));
        let (quick, walk) = median_time(9, || GraphWalker::load(&path)?.walk_with(PEER_GENERATORS[1])?.suite());
        let cell = |steps: usize, time| format!("{steps} in {}", milliseconds(time));
        let mut row = vec![name.into(), cell(suite?.steps(), time), cell(walk?.steps(), quick)];
        for generator in PEER_GENERATORS {
            row.push(ask_peer(&path, generator)?);
        }
        rows.push(row);
    }
    let header = ["Model", "Edge suite", "Our quick_random", "Its random", "Its quick_random", "Its street sweeper"];
    print_table(&header, &rows);
    Ok(())
}

/// Runs the peer in a process of its own, since it may not end.
fn ask_peer(path: &Path, generator: &str) -> anyhow::Result<String> {
    let mut command = Command::new(std::env::current_exe()?);
    let mut child =
        command.arg("--peer").arg(path).arg(generator).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let started = Instant::now();
    while child.try_wait()?.is_none() && started.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(20));
    }
    let has_ended = child.try_wait()?.is_some();
    child.kill()?;
    let output = child.wait_with_output()?;
    Ok(match (has_ended, output.status.success()) {
        (true, true) => String::from_utf8(output.stdout)?,
        (true, false) => "error".into(),
        (false, _) => format!("over {PATIENCE:?}"),
    })
}

/// Prints the median steps and time of a few seeds, or of one if it is slow.
fn peer_walk(file: &str, generator: &str) -> anyhow::Result<()> {
    let walk = |seed: u64| {
        let mut entries = Vec::new();
        for model in graphwalker_io::read_model(Path::new(file))? {
            let mut context = ExecutionContext::new_with_seed(model.model, seed);
            context.set_next_element(model.start_element_id.and_then(|id| context.model().element_by_id(&id)));
            entries.push((context, graphwalker_dsl::generator::parse_generator(generator)?));
        }
        let (mut machine, mut steps) = (Machine::new_with_seed(entries, seed)?, 0);
        machine.set_record_path(false);
        while machine.has_next_step() {
            machine.get_next_step()?;
            let element = machine.context(machine.current_context_index()).current_element();
            steps += usize::from(matches!(element, Some(ElementIndex::Edge(_))));
        }
        Ok::<_, Box<dyn std::error::Error>>(steps)
    };
    let (started, mut steps, mut times) = (Instant::now(), Vec::new(), Vec::new());
    for seed in (1..=9).take_while(|_| started.elapsed() < PATIENCE / 10) {
        let (time, count) = median_time(1, || walk(seed));
        steps.push(count.map_err(|error| anyhow!("{error}"))?);
        times.push(time);
    }
    steps.sort();
    times.sort();
    print!("{} in {}", steps.get(steps.len() / 2).context("no run")?, milliseconds(times[times.len() / 2]));
    Ok(())
}

/// Suites of random graphs, each ten times the last.
fn scale() -> anyhow::Result<()> {
    let mut rows = Vec::new();
    for states in [1_000, 10_000, 100_000] {
        let mut rng = Rng::new(1);
        let ring = (0..states).map(|state| (state, "?next", (state + 1) % states));
        let lts = Lts::new(0, ring.chain((0..3 * states).map(|_| (rng.below(states), "?jump", rng.below(states)))));
        let mut row = vec![(4 * states).to_string()];
        for cover in [Cover::Edges, Cover::Nodes] {
            let (time, suite) = median_time(1, || Planner::new(cover).suite(&lts));
            row.push(format!("{} in {}", suite?.steps(), milliseconds(time)));
        }
        rows.push(row);
    }
    print_table(&["Edges", "Edge suite", "Node suite"], &rows);
    Ok(())
}
