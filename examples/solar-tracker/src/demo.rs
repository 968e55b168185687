//! The demonstration: the sound tracker and every seeded fault, over MQTT, beside uniform random values.

use std::fmt::Write;
use std::io::IsTerminal;
use std::ops::Range;
use std::time::Duration;

use fieldtest_core::figure::Table;
use fieldtest_core::{Finding, Report, Verdict};
use fieldtest_example_common::Outcome;
use fieldtest_mbt::inject::{Class, Coverage, Injection, Run};
use fieldtest_mbt::proptest::collection::vec;
use fieldtest_mqtt::{Broker, Options};
use fieldtest_sim::tracker::Fault;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use crate::link::{Link, in_process};
use crate::spec::{self, Answer};

/// Runs at once. A silent board costs two timeouts, which the others fill.
const AT_ONCE: usize = 16;

/// The paper's two cases: a frame, and its steps across and up.
const PAPER: [(&str, (i32, i32)); 2] = [("783.903.800.790", (20, 0)), ("800.790.900.903", (0, 5))];

const BASELINE: &str = "uniform values are valid frames, as many, given to the same firmware without the broker";

/// The sound tracker, then each faulty one.
fn trackers() -> impl Iterator<Item = Option<Fault>> + Clone {
    [None].into_iter().chain(Fault::ALL.iter().copied().map(Some))
}

/// Regions count from the sound tracker alone, whose runs go their full length.
fn count(coverage: &mut Coverage, fault: Option<Fault>, run: &Run) {
    match fault {
        Some(fault) => coverage.seeded(Class::new(fault.class()), fault.name(), run.failure.is_some()),
        None => coverage.tried(&run.regions),
    }
}

/// The coverage of a way to draw values, on the simulated firmware itself.
pub(crate) async fn coverage_of(
    injection: impl Fn() -> Injection<'static>,
    seeds: Range<u64>,
) -> anyhow::Result<Coverage> {
    let mut coverage = Coverage::default();
    for (fault, seed) in trackers().flat_map(|fault| seeds.clone().map(move |seed| (fault, seed))) {
        count(&mut coverage, fault, &injection().seed(seed).shrink_attempts(0).run(in_process(fault)).await?);
    }
    Ok(coverage)
}

pub(crate) async fn run(seeds: Range<u64>, injections: usize, timeout: Duration) -> anyhow::Result<Outcome> {
    let broker = Broker::start()?;
    let options = &broker.options();
    let mut report =
        Report::new("solar tracker: the sound one passes, and every seeded fault is caught").seed(seeds.start);
    report.notes.push(BASELINE.into());
    report.findings.extend(paper_cases(options, timeout).await?);

    let first_seed = seeds.start;
    let jobs = seeds.clone().flat_map(|seed| trackers().map(move |fault| (fault, seed))).enumerate();
    let all = jobs.clone().count();
    let runs = stream::iter(jobs).map(|(job, (fault, seed))| async move {
        if std::io::stderr().is_terminal() {
            eprint!("run {} of {all}\r", job + 1);
        }
        let link = Link::simulate(options, &job.to_string(), fault, timeout).await?;
        let injection = link.injection().seed(seed).injections(injections);
        // One smallest input a fault is enough.
        let injection = if seed == first_seed { injection } else { injection.shrink_attempts(0) };
        anyhow::Ok((fault, injection.run(link).await?))
    });
    let mut runs: Vec<(Option<Fault>, Run)> = runs.buffer_unordered(AT_ONCE).try_collect().await?;
    runs.sort_by_key(|(_, run)| run.seed);

    // As in the paper: one long stream of valid values, with no reset.
    let at_random = || spec::injection().injections(injections).cases(vec(spec::inputs().uniform(), injections));
    let (mut guided, uniform) = (Coverage::default(), coverage_of(at_random, seeds).await?);
    runs.iter().for_each(|(fault, run)| count(&mut guided, *fault, run));

    let mut faults = table("Seeded faults", ["class", "fault", "most injections", "smallest input"]);
    let mut objects = Vec::new();
    for fault in trackers() {
        let runs: Vec<&Run> = runs.iter().filter(|run| run.0 == fault).map(|run| &run.1).collect();
        report.findings.push(judge(fault, &runs));
        let Some(fault) = fault else { continue };
        let (most, caught) =
            (runs.iter().map(|run| run.injections).max().unwrap_or(0), runs.iter().all(|run| run.failure.is_some()));
        let failure = runs.iter().find_map(|run| run.failure.as_ref());
        let input =
            failure.map(|failure| if failure.exchanges.is_empty() { "(at start-up)".into() } else { failure.input() });
        objects.push(json!({
            "name": fault.name(), "class": fault.class(), "caught": caught, "injections": most, "smallest_input": input,
        }));
        let most = if caught { most.to_string() } else { "missed".into() };
        faults.rows.push(vec![fault.class().into(), fault.name().into(), most, input.unwrap_or_default()]);
    }

    let coverage = compare(&guided, &uniform);
    let mut text = format!("{}\n{}\n{}  {}\n", columns(&faults), columns(&coverage), report.verdict(), report.title);
    for (at, finding) in report.findings.iter().enumerate() {
        if at <= PAPER.len() || finding.verdict != Verdict::Pass {
            writeln!(
                text,
                "  {:<4}  {}",
                if finding.verdict == Verdict::Pass { "ok" } else { "FAIL" },
                finding.message
            )?;
        }
    }
    writeln!(text, "  note  {BASELINE}")?;
    Ok(Outcome::judged(report.figure(coverage).figure(faults))
        .text(text)
        .key("faults", objects)
        .key("coverage", json!(guided.classes()))
        .key("uniform_coverage", json!(uniform.classes())))
}

async fn paper_cases(options: &Options, timeout: Duration) -> anyhow::Result<Vec<Finding>> {
    let link = Link::simulate(options, "paper", None, timeout).await?;
    let mut session = link.injection().session(link)?;
    let mut findings = Vec::new();
    for (frame, (across, up)) in PAPER {
        session.reset().await?;
        let failure = session.inject(spec::inputs().parse(frame)).await?;
        let answer = session.exchanges().last().and_then(|exchange| exchange.answer.as_deref()).unwrap_or("nothing");
        let name = format!("the paper's case {frame}");
        findings.push(match Answer::parse(answer).filter(|_| failure.is_none()) {
            Some(got) if (got.across, got.up) == (across, up) => {
                Finding::pass(&name, format!("{name} gives {across} across and {up} up"))
            }
            _ => Finding::fail(&name, format!("{name} should give {across} across and {up} up, but gives {answer}")),
        });
    }
    Ok(findings)
}

/// Whether a tracker got the verdict that it deserves on every seed.
fn judge(fault: Option<Fault>, runs: &[&Run]) -> Finding {
    let (name, due) = fault.map_or(("the sound tracker", Verdict::Pass), |fault| (fault.name(), Verdict::Fail));
    if let Some(run) = runs.iter().find(|run| run.verdict() != due) {
        let message = format!("{name} should get {due}, but gets {} on seed {}", run.verdict(), run.seed);
        return Finding::fail(name, message).details(run.to_string().lines());
    }
    let most = runs.iter().map(|run| run.injections).max().unwrap_or(0);
    let seeds = if runs.len() == 1 { "one seed".into() } else { format!("each of {} seeds", runs.len()) };
    match fault.zip(runs.iter().find_map(|run| run.failure.as_ref())) {
        Some((fault, failure)) => Finding::pass(name, format!("{name} is caught within {most} injections on {seeds}"))
            .details([fault.about().to_owned(), failure.to_string()]),
        None => Finding::pass(name, format!("{name} passes {most} injections over MQTT on {seeds}")),
    }
}

fn table<const N: usize>(title: &str, header: [&str; N]) -> Table {
    Table { title: title.into(), header: header.map(String::from).into(), rows: Vec::new() }
}

fn compare(guided: &Coverage, uniform: &Coverage) -> Table {
    let header = ["class", "faults caught", "by uniform values", "regions tried", "by uniform values"];
    let row = |(ours, theirs): (Vec<String>, Vec<String>)| {
        [&ours[0], &ours[2], &theirs[2], &ours[1], &theirs[1]].map(String::clone).into()
    };
    let rows = guided.table().rows.into_iter().zip(uniform.table().rows).map(row).collect();
    Table { rows, ..table("Coverage per fault class", header) }
}

/// A table for the terminal.
fn columns(table: &Table) -> String {
    let rows = || [&table.header].into_iter().chain(&table.rows);
    let width = |column: usize| rows().map(|row| row[column].chars().count()).max().unwrap_or(0) + 3;
    let line = |row: &Vec<String>| {
        let cells: String = row.iter().enumerate().map(|(column, cell)| format!("{cell:<0$}", width(column))).collect();
        format!("{}\n", cells.trim_end())
    };
    rows().map(line).collect()
}
