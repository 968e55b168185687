//! Times cases at three sizes, each in a process of its own so that its peak of memory is its own.

mod case;
mod page;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use self::case::Measurement;
pub use self::case::{Case, Input, Invocation, typical_time};
pub use self::page::Page;
use crate::output;

const MEASURE: &str = "--measure";
const HEADER: &str =
    "| Operation | Small, usual input | Small | Usual | Tenfold | Growth | Peak MB | Speed over the peer |";
/// Ten times the input may cost this much more, since sorting and leaving the cache do.
const FAIR_GROWTH: f64 = 15.0;
const LEAST_LEAD: f64 = 2.0;

/// Prints a table of the cases whose names hold any of the program's arguments, and then the gaps among them.
pub fn run(cases: &[Case]) -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [flag, index, size] = &arguments[..]
        && flag == MEASURE
    {
        let case = cases.get(index.parse::<usize>()?).context("no such case")?;
        println!("{}", serde_json::to_string(&case.measure(size.parse()?)?)?);
        return Ok(());
    }
    let is_wanted = |case: &Case| arguments.is_empty() || arguments.iter().any(|word| case.name.contains(word));
    let wanted: Vec<_> = cases.iter().enumerate().filter(|(_, case)| is_wanted(case)).collect();
    build(&wanted.iter().filter_map(|(_, case)| case.program).collect())?;

    println!("{HEADER}\n|{}", "---|".repeat(HEADER.matches('|').count() - 1));
    let (mut gaps, mut broken) = (Vec::new(), Vec::new());
    for (index, case) in wanted {
        match case.sizes.iter().map(|&size| measure_apart(index, size)).collect::<Result<Vec<_>>>() {
            Ok(measured) => gaps.extend(print_row(case, &measured)),
            Err(_) => broken.push(case.name.as_str()),
        }
    }
    gaps.iter().for_each(|gap| print!("\n- {gap}"));
    println!();
    ensure!(broken.is_empty(), "these cases did not run: {}", broken.join("; "));
    Ok(())
}

/// Where a release build of an example program is: in `FIELDTEST_BIN`, or else where the survey builds it.
pub fn program(name: &str) -> PathBuf {
    let built = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/release");
    std::env::var_os("FIELDTEST_BIN").map_or_else(built, PathBuf::from).join(name)
}

fn build(programs: &BTreeSet<&str>) -> Result<()> {
    if !programs.is_empty() && std::env::var_os("FIELDTEST_BIN").is_none() {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(env!("CARGO_MANIFEST_DIR")).args(["build", "--release", "--target-dir", "../target"]);
        output(cargo.args(programs.iter().flat_map(|program| ["-p", program])))?;
    }
    Ok(())
}

fn measure_apart(index: usize, size: usize) -> Result<Measurement> {
    let printed =
        output(Command::new(std::env::current_exe()?).args([MEASURE, &index.to_string(), &size.to_string()]))?;
    Ok(serde_json::from_slice(&printed)?)
}

fn print_row(case: &Case, measured: &[Measurement]) -> Vec<String> {
    let Case { name, unit, sizes, .. } = case;
    let [small, usual, _] = sizes[..] else {
        println!("| `{name}` | | | {:.1?} | | | {} | |", measured[0].time, measured[0].peak_kilobytes.div_ceil(1024));
        return Vec::new();
    };
    let times: Vec<_> = measured.iter().map(|one| format!("{:.1?}", one.time)).collect();
    let peaks: Vec<_> = measured.iter().map(|one| one.peak_kilobytes.div_ceil(1024).to_string()).collect();
    let growth = measured[2].time.div_duration_f64(measured[1].time);
    let leads: Vec<_> = measured.iter().filter_map(|one| Some(one.peer?.div_duration_f64(one.time))).collect();
    let against = case.peer.as_ref().map_or_else(String::new, |(peer, _)| {
        format!("{} {peer}", leads.iter().map(|lead| format!("{lead:.1}x")).collect::<Vec<_>>().join(", "))
    });
    let (times, peaks) = (times.join(" | "), peaks.join(", "));
    println!("| `{name}` | {small}, {usual} {unit} | {times} | {growth:.1}x | {peaks} | {against} |");

    let steep =
        (growth > FAIR_GROWTH).then(|| format!("`{name}` takes {growth:.0} times as long on ten times the input"));
    let slow = leads.iter().any(|&lead| lead < LEAST_LEAD).then(|| format!("`{name}` is only {against}"));
    steep.into_iter().chain(slow).collect()
}
