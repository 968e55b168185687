//! Timed automata: state-set updates, exploration, simulated time and memory. With the argument `real-time`, verdicts
//! in real time on a busy machine.

mod real_time;

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, ensure};
use fieldtest_benches::{corpus, median_time, print_table};
use fieldtest_mbt::timed::{Monitor, Network, Simulation, Specification, Tester};
use fieldtest_mbt::{Event, LineSut, Run, Verdict};
use fieldtest_sim::gmac::{FRAME, Server};

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match &arguments[..] {
        [] => [updates, exploration, simulated_time, memory].iter().try_for_each(|part| part()),
        [part] if part == "real-time" => real_time::verdicts(),
        [part, steps] if part == "memory" => print_peak_memory(steps.parse()?),
        _ => anyhow::bail!("give no argument, or `real-time`"),
    }
}

fn specification(name: &str) -> anyhow::Result<Specification> {
    Ok(Specification::load(corpus()?.join(format!("mbt/uppaal/{name}.xml")))?)
}

fn passed(run: Run) -> anyhow::Result<Run> {
    ensure!(run.verdict() == Verdict::Pass, "{run}");
    Ok(run)
}

/// One update takes both sides' state sets from one event, through the delay, to after the next event.
fn updates() -> anyhow::Result<()> {
    let mut rows = Vec::new();
    for name in ["LightContr", "latency", "sensor", "mouse"] {
        let model = specification(name)?;
        let tester = Tester::new(&model).steps(20_000).without_reset();
        let started = Instant::now();
        let run = passed(tester.run_blocking(&mut Simulation::new(&model))?)?;
        let step = started.elapsed() / run.steps as u32;
        let (mut monitor, mut times) = (Monitor::new(&model)?, Vec::new());
        for stamped in run.trace.iter().filter(|stamped| stamped.event != Event::Quiescence) {
            let started = Instant::now();
            ensure!(monitor.judge(stamped)?.is_none(), "{name} refuses its own trace");
            times.push(started.elapsed());
        }
        times.sort();
        let [median, tail] = [50, 99].map(|percent| times[times.len() * percent / 100]);
        rows.push(vec![name.into(), format!("{median:.1?}"), format!("{tail:.1?}"), format!("{step:.1?}")]);
    }
    print_table(&["Model", "Update, median", "99th percentile", "A step of tester and simulation"], &rows);
    Ok(())
}

fn exploration() -> anyhow::Result<()> {
    let mut rows = Vec::new();
    for (name, file, edit) in [
        ("train-gate", "train-gate", ("", "")),
        ("train-gate, 7 trains", "train-gate", ("N = 6", "N = 7")),
        ("fischer", "fischer", ("", "")),
        ("fischer, 8 processes", "fischer", ("int[1,6]", "int[1,8]")),
        ("LightContr", "LightContr", ("", "")),
    ] {
        let text = std::fs::read_to_string(corpus()?.join(format!("mbt/uppaal/{file}.xml")))?.replace(edit.0, edit.1);
        let (time, found) = median_time(5, || Network::from_uppaal(file, &text)?.explore());
        let found = found?;
        rows.push(vec![name.into(), found.states.to_string(), found.zones.to_string(), format!("{time:.1?}")]);
    }
    print_table(&["Model", "Discrete states", "Zones", "Parsing and exploring"], &rows);
    Ok(())
}

fn simulated_time() -> anyhow::Result<()> {
    let model = Specification::load(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/gmac-node/models/gmac.xta"))?;
    let (node, simulated) = (Server::start(None)?, FRAME * 2_000);
    let tester = Tester::new(&model).duration(simulated).resolution(model.unit()).without_reset();
    let (time, run) = median_time(3, || tester.clone().run_blocking(&mut LineSut::connect(node.addr())?));
    let speed = simulated.div_duration_f64(time);
    let row = vec!["2,000".into(), passed(run?)?.steps.to_string(), format!("{time:.2?}"), format!("{speed:.0}x")];
    print_table(&["Frames of the node, over TCP", "Steps", "Time", "Against real time"], &[row]);
    Ok(())
}

/// Each run has a process of its own, since a peak never falls.
fn memory() -> anyhow::Result<()> {
    let mut rows = Vec::new();
    for steps in ["10000", "1000000"] {
        let output = Command::new(std::env::current_exe()?).args(["memory", steps]).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        rows.push(vec![steps.into(), String::from_utf8(output.stdout)?.trim().into()]);
    }
    print_table(&["Steps on LightContr", "Peak resident memory"], &rows);
    Ok(())
}

fn print_peak_memory(steps: usize) -> anyhow::Result<()> {
    let model = specification("LightContr")?;
    let tester = Tester::new(&model).steps(steps).without_reset().trace_limit(1000);
    passed(tester.run_blocking(&mut Simulation::new(&model))?)?.assert_pass();
    let status = std::fs::read_to_string("/proc/self/status").context("peak memory is read from Linux's /proc")?;
    println!("{}", status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?);
    Ok(())
}
