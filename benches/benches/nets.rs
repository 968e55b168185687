//! Exploring Petri nets beside stateright, and covering graphs beside GraphWalker's Rust port.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use fieldtest_benches::nets::{graphwalker_steps, random_edges, ring, stateright_markings};
use fieldtest_benches::{corpus, median_time, print_table};
use fieldtest_mbt::Lts;
use fieldtest_mbt::coverage::{Cover, Planner};
use fieldtest_mbt::graphwalker::GraphWalker;
use fieldtest_mbt::petri::Net;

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

fn nets() -> anyhow::Result<()> {
    let folder = corpus()?.join("mbt/pnml");
    let read = |name| Ok(Net::load(folder.join(format!("{name}.pnml")))?);
    let mut rows = Vec::new();
    for net in [read("FMS-PT-00002"), read("GPPP-PT-C0001N0000000001"), read("SmartHome-PT-01"), ring(10, 14)] {
        let net = net?;
        let (ours, analysis) = median_time(5, || net.analyse());
        let (size, (theirs, found)) = (analysis?.size()?, median_time(3, stateright_markings(&net)));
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
    let (started, mut steps, mut times) = (Instant::now(), Vec::new(), Vec::new());
    for seed in (1..=9).take_while(|_| started.elapsed() < PATIENCE / 10) {
        let (time, count) = median_time(1, || graphwalker_steps(file.as_ref(), generator, seed));
        steps.push(count?);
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
    for edges in [4_000, 40_000, 400_000] {
        let lts = Lts::new(0, random_edges(edges).into_iter().map(|(from, to)| (from, "?go", to)));
        let mut row = vec![edges.to_string()];
        for cover in [Cover::Edges, Cover::Nodes] {
            let (time, suite) = median_time(3, || Planner::new(cover).suite(&lts));
            row.push(format!("{} in {}", suite?.steps(), milliseconds(time)));
        }
        rows.push(row);
    }
    print_table(&["Edges", "Edge suite", "Node suite"], &rows);
    Ok(())
}
