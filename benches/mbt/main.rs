//! Untimed model-based testing beside AALpy. Name parts to run only those: walk, race, suites, learn, untuned,
//! blind, ioco. Any other word keeps only the machines that have it in their names.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use fieldtest_benches::mbt::{self as jobs, aalpy, random_aut, random_mealy};
use fieldtest_benches::{Peers, corpus, geometric_mean, median_time, print_table};
use fieldtest_mbt::mealy::{CompleteSuite, Learner};
use fieldtest_mbt::mutate::{ClonedState, WrongOutput, WrongTarget};
use fieldtest_mbt::online::{Guided, Random, Strategy};
use fieldtest_mbt::race::Race;
use fieldtest_mbt::{AnyModel, Format, Loader, Mealy, Relation, Simulator, conforms};

struct Machine {
    name: String,
    path: PathBuf,
    mealy: Mealy,
}

fn main() -> Result<()> {
    let mut machines = Vec::new();
    for entry in std::fs::read_dir(corpus()?.join("mbt/mealy"))? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "dot") {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().replace("__two_client_will_retain", "");
            machines.push(Machine { name, mealy: AnyModel::load(&path)?.mealy()?.clone(), path });
        }
    }
    machines.sort_by_key(|machine| (machine.mealy.size().transitions, machine.name.clone()));

    let parts = [
        ("walk", walk as fn(&_) -> _),
        ("race", race),
        ("suites", suites),
        ("learn", learn),
        ("untuned", untuned),
        ("blind", blind),
        ("ioco", ioco),
    ];
    let words = std::env::args().skip(1).filter(|argument| !argument.starts_with('-'));
    let (asked, names): (Vec<_>, Vec<_>) = words.partition(|word| parts.iter().any(|(name, _)| name == word));
    machines.retain(|machine| names.is_empty() || names.iter().any(|name| machine.name.contains(name)));
    parts
        .iter()
        .filter(|(name, _)| asked.is_empty() || asked.iter().any(|asked| asked == name))
        .try_for_each(|(_, part)| part(&machines[..]))
}

fn some<'m>(machines: &'m [Machine], names: &'m [&str]) -> impl Iterator<Item = &'m Machine> {
    machines.iter().filter(|machine| names.contains(&machine.name.as_str()))
}

/// The time for an input: choosing it, sending it, and checking its answer. A tester's start and report count too.
fn walk(machines: &[Machine]) -> Result<()> {
    const LENGTHS: [usize; 3] = [500, 10_000, 200_000];
    fn ours<S: Strategy + Default>(machine: &Mealy, inputs: usize) -> Result<f64> {
        let copy = jobs::copy(machine)?;
        let mut system = Simulator::new(&copy);
        let (time, inputs) = median_time(9, || jobs::walk::<S>(machine, &mut system, inputs));
        Ok(time.as_secs_f64() * 1e9 / inputs? as f64)
    }
    let (peers, mut rows) = (Peers::install("mbt")?, Vec::new());
    for Machine { name, path, mealy } in machines {
        for peer in
            aalpy(&peers, "walk", path, &LENGTHS.map(|length| length.to_string()).each_ref().map(String::as_str))?
        {
            let theirs = peer.seconds * 1e9 / peer.inputs as f64;
            let cell = |ours: f64| format!("{ours:.0} ns ({:.1}x)", theirs / ours);
            let (random, guided) = (ours::<Random>(mealy, peer.inputs)?, ours::<Guided>(mealy, peer.inputs)?);
            rows.push(vec![
                name.clone(),
                peer.inputs.to_string(),
                format!("{theirs:.0} ns"),
                cell(random),
                cell(guided),
            ]);
        }
    }
    print_table(&["Machine", "Inputs", "AALpy's random walk, an input", "Random", "Guided"], &rows);
    Ok(())
}

/// The mean inputs that it takes to kill a mutant.
fn race(machines: &[Machine]) -> Result<()> {
    let mut rows = Vec::new();
    for Machine { name, mealy, .. } in some(machines, &["mosquitto", "hbmqtt", "TCP_Linux_Client"]) {
        // A random walk that never resets is soon trapped in the other two, and then takes all its steps.
        let sample = if name == "mosquitto" { 3000 } else { 200 };
        let race =
            Race::new(mealy).faults(WrongOutput).faults(WrongTarget).faults(ClonedState).sample(sample).steps(200_000);
        let race = race.strategy("guided", Guided::default).strategy("random", Random::default);
        let race = race.strategy("resetting", || Random::default().reset_chance(0.03));
        for scores in race.run()?.scores().chunks(3) {
            let cells =
                scores.iter().map(|score| format!("{:.0} ({} of {})", score.inputs, score.kills, score.mutants));
            let ratio = format!("{:.2}", scores[0].inputs / scores[1].inputs.min(scores[2].inputs));
            rows.push([name.clone(), scores[0].kind.clone()].into_iter().chain(cells).chain([ratio]).collect());
        }
    }
    print_table(&["Machine", "Fault", "Guided", "Random", "Random with resets", "Guided / better random"], &rows);
    Ok(())
}

fn suites(machines: &[Machine]) -> Result<()> {
    let mut rows = Vec::new();
    for Machine { name, mealy, .. } in machines {
        let mut row = vec![name.clone()];
        for extra_states in 0..3 {
            let (time, suite) = median_time(1, || CompleteSuite::new(mealy, extra_states));
            let suite = suite?;
            row.push(format!("{} / {} in {time:.1?}", suite.cases().len(), suite.inputs()));
        }
        rows.push(row);
    }
    print_table(&["Machine", "Cases / inputs", "With 1 extra state", "With 2"], &rows);
    Ok(())
}

/// Both sides have a teacher that gives a shortest counterexample, so only the learners are compared.
fn learn(machines: &[Machine]) -> Result<()> {
    let (peers, mut rows, mut speeds) = (Peers::install("mbt")?, Vec::new(), Vec::new());
    for Machine { name, path, mealy } in machines {
        let theirs = aalpy(&peers, "learn", path, &[])?;
        let (time, learned) = median_time(9, || jobs::learn(mealy));
        let learned = learned?;
        ensure!(mealy.difference(&learned.machine).is_none(), "{name} was learned wrongly");
        let (Some(frugal), Some(fast)) =
            (theirs.iter().min_by_key(|run| run.inputs), theirs.iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)))
        else {
            anyhow::bail!("AALpy ran no learner");
        };
        let speed = |peer: &jobs::PeerRun| peer.seconds / time.as_secs_f64();
        speeds.push(speed(fast));
        rows.push(vec![
            name.clone(),
            learned.inputs.to_string(),
            format!("{} ({})", frugal.inputs, frugal.name),
            format!("{time:.2?}"),
            format!("{:.0}x", speed(frugal)),
            format!("{:.1}x ({})", speed(fast), fast.name),
        ]);
    }
    print_table(
        &["Machine", "Inputs", "AALpy's fewest", "Time", "Faster than that learner", "Than AALpy's fastest"],
        &rows,
    );
    println!("Geometric mean against the fastest: {:.1}x\n", geometric_mean(&speeds));
    Ok(())
}

/// The same on random machines, one of each size, that the learner was not tuned on.
fn untuned(_: &[Machine]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let machine = |states: usize| {
        let (mealy, path) = (random_mealy(states)?, folder.path().join(format!("{states}.dot")));
        std::fs::write(&path, mealy.to_dot())?;
        Ok(Machine { name: format!("{states} states"), path, mealy })
    };
    learn(&(6..=30).map(machine).collect::<Result<Vec<_>>>()?)
}

/// Learning with default settings and no teacher.
fn blind(machines: &[Machine]) -> Result<()> {
    const SEEDS: u64 = 10;
    let mut rows = Vec::new();
    for Machine { name, mealy, .. } in machines {
        let (mut exact, mut inputs, mut total) = (0, 0, Duration::ZERO);
        for seed in 0..SEEDS {
            let (time, learned) =
                median_time(1, || Learner::new(mealy.inputs()).seed(seed).learn_blocking(&mut Simulator::new(mealy)));
            let learned = learned?;
            exact += usize::from(mealy.difference(&learned.machine).is_none());
            (inputs, total) = (inputs + learned.inputs as u64, total + time);
        }
        rows.push(vec![
            name.clone(),
            format!("{exact} of {SEEDS}"),
            (inputs / SEEDS).to_string(),
            format!("{:.1?}", total / SEEDS as u32),
        ]);
    }
    print_table(&["Machine", "Exact", "Mean inputs, tests included", "Mean time"], &rows);
    Ok(())
}

/// A model against itself, which conforms, so that all of it is searched.
fn ioco(_: &[Machine]) -> Result<()> {
    let mut rows = Vec::new();
    for (transitions, hiding) in [(100_000, false), (1_000_000, false), (1_000_000, true), (10_000_000, false)] {
        let text = random_aut(transitions, hiding);
        let (reading, model) = median_time(1, || Loader::new().parse(&text, Format::Aut));
        let model = model?;
        let model = model.untimed()?;
        let (deciding, conformance) =
            median_time(if transitions > 1_000_000 { 1 } else { 3 }, || conforms(model, model, Relation::Ioco));
        ensure!(conformance?.holds(), "a model does not conform to itself");
        let kind = if hiding { "with internal steps" } else { "deterministic" };
        rows.push(vec![format!("{transitions}, {kind}"), format!("{reading:.2?}"), format!("{deciding:.2?}")]);
    }
    print_table(&["Transitions", "Reading one .aut", "Deciding ioco"], &rows);
    Ok(())
}
