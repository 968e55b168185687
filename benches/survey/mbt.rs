//! Untimed models: testing, deciding conformance, suites and learning.

use std::io::BufReader;
use std::net::TcpListener;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fieldtest_benches::Peers;
use fieldtest_benches::mbt::{aalpy, copy, learn, random_aut, random_mealy, walk};
use fieldtest_benches::survey::{Case, Input, Invocation};
use fieldtest_mbt::mealy::{CompleteSuite, Learner};
use fieldtest_mbt::mutate::WrongTarget;
use fieldtest_mbt::online::{Guided, Random, SavedRun, Strategy};
use fieldtest_mbt::race::Race;
use fieldtest_mbt::{
    Action, AnyModel, Event, Format, LineSut, Loader, Lts, Mealy, Model, Reactive, Relation, Run, Simulator,
    Suspension, TestTree, Tester, Verdict, block_on, conforms, line,
};

/// The size of the machine where something else is what grows.
const STATES: usize = 30;

pub(crate) fn cases() -> Vec<Case> {
    [online(), runs(), models(), machines()].into_iter().flatten().collect()
}

/// AALpy's time for a job on the random machine of this size.
fn peer(input: &Input, states: usize, job: &str, arguments: &[&str]) -> Result<Duration> {
    let machine = input.file("machine.dot", random_mealy(states)?.to_dot())?;
    let runs = aalpy(&Peers::install("mbt")?, job, &machine, arguments)?;
    Ok(Duration::from_secs_f64(runs.first().context("AALpy ran nothing")?.seconds))
}

/// A case whose job is given the random machine with as many states as its size.
fn on_machine<T>(name: &str, sizes: [usize; 2], job: impl Fn(&Mealy) -> Result<T> + Copy + 'static) -> Case {
    Case::call(name, "states", sizes, move |input| {
        let machine = random_mealy(input.size)?;
        Ok(move || job(&machine))
    })
}

/// The same for a nondeterministic system with internal steps.
fn on_system<T>(name: &str, job: impl Fn(&AnyModel) -> Result<T> + Copy + 'static) -> Case {
    Case::call(name, "transitions", [100, 100_000], move |input| {
        let system = Loader::new().parse(&random_aut(input.size, true), Format::Aut)?;
        Ok(move || job(&system))
    })
}

fn walking<S: Strategy + Default + 'static>(name: &str) -> Case {
    let case = Case::call(name, "inputs", [500, 100_000], |input| {
        let (model, inputs) = (random_mealy(STATES)?, input.size);
        let system = copy(&model)?;
        Ok(move || walk::<S>(&model, &mut Simulator::new(&system), inputs))
    });
    case.peer("AALpy", |input| peer(input, STATES, "walk", &[&input.size.to_string()]))
}

fn online() -> Vec<Case> {
    vec![
        walking::<Guided>("Tester::run, guided"),
        walking::<Random>("Tester::run, random"),
        on_machine("Tester::run, 100 inputs a state", [10, 2000], |model| {
            walk::<Guided>(model, &mut Simulator::new(model), 100 * model.states().len())
        })
        .peer("AALpy", |input| peer(input, input.size, "walk", &[&(100 * input.size).to_string()])),
        Case::call("Tester::run, nondeterministic", "steps", [1000, 100_000], |input| {
            let (model, steps) = (Loader::new().parse(&random_aut(5000, true), Format::Aut)?, input.size);
            Ok(move || {
                Ok(Tester::new(model.untimed()?).steps(steps).run_blocking(&mut Simulator::new(model.untimed()?))?)
            })
        }),
        on_machine("Tester::purpose", [10, 2000], |model| {
            let purpose = Event::parse_trace(&"?in1 !out4 ".repeat(10))?;
            Ok(Tester::new(model).purpose(purpose).run_blocking(&mut Simulator::new(model))?)
        }),
        Case::call("Tester::run, failing and shrunk", "inputs to the fault", [3, 100], |input| {
            let (model, cups) = (Lts::new(0, [(0, "?coin", 1), (0, "?kick", 0), (1, "!tea", 0)]), input.size);
            let serve = |left: &mut usize, input: &Action| {
                let rest = left.checked_sub(1).filter(|_| *input == "coin")?;
                *left = rest;
                Some(Action::new("tea"))
            };
            Ok(move || {
                let run = Tester::new(&model).steps(100 * cups).run_blocking(&mut Reactive::new(|| cups, serve))?;
                ensure!(run.verdict() == Verdict::Fail, "{run}");
                Ok(())
            })
        }),
        Case::call("LineSut and line::serve over TCP", "inputs", [50, 2000], |input| {
            let (model, listener, inputs) = (random_mealy(STATES)?, TcpListener::bind("127.0.0.1:0")?, input.size);
            let (mut sut, system) = (LineSut::connect(listener.local_addr()?)?, copy(&model)?);
            let (stream, _) = listener.accept()?;
            std::thread::spawn(move || line::serve(&mut Simulator::new(&system), BufReader::new(&stream), &stream));
            Ok(move || walk::<Guided>(&model, &mut sut, inputs))
        }),
        Case::call("Race::run", "mutants", [5, 100], |input| {
            let (model, sample) = (random_mealy(STATES)?, input.size);
            Ok(move || {
                Ok(Race::new(&model).faults(WrongTarget).strategy("guided", Guided::default).sample(sample).run()?)
            })
        }),
        Case::command("broker-conformance", "steps", [400, 2000], |input| {
            Ok(Invocation::new(&[&"--timeout", &"100ms", &"--steps", &input.size.to_string()]))
        }),
    ]
}

/// A case whose job is given a machine, a run of it, and a scratch file.
fn on_run<T>(name: &str, job: impl Fn(&Mealy, &Run, &std::path::Path) -> Result<T> + Copy + 'static) -> Case {
    Case::call(name, "events", [100, 50_000], move |input| {
        let (model, path) = (random_mealy(STATES)?, input.path("run.json"));
        let run = Tester::new(&model)
            .strategy(Random::default())
            .steps(input.size)
            .run_blocking(&mut Simulator::new(&model))?;
        Ok(move || job(&model, &run, &path))
    })
}

fn runs() -> Vec<Case> {
    vec![
        on_run("Tester::monitor", |model, run, _| Ok(Tester::new(model).monitor(run.events())?)),
        on_run("Tester::replay", |model, run, _| {
            Ok(block_on(Tester::new(model).replay(&mut Simulator::new(model), &run.saved()))?)
        }),
        on_run("Run::save and SavedRun::load", |_, run, path| {
            Ok(run.save(path).and_then(|()| SavedRun::load(path))?)
        }),
        Case::call("TestTree: generate, save, load and run", "depth", [6, 200], |input| {
            let (model, depth, path) = (random_mealy(STATES)?, input.size, input.path("tree.json"));
            Ok(move || {
                TestTree::generate(&mut Suspension::new(&model, Relation::Ioco)?, depth, 1)?.save(&path)?;
                Ok(block_on(TestTree::load(&path)?.run(&mut Simulator::new(&model), Duration::from_secs(1)))?)
            })
        }),
    ]
}

fn models() -> Vec<Case> {
    vec![
        on_system("conforms, ioco", |system| Ok(conforms(system.untimed()?, system.untimed()?, Relation::Ioco)?)),
        on_system("conforms, uioco", |system| Ok(conforms(system.untimed()?, system.untimed()?, Relation::Uioco)?)),
        on_system("Suspension::explore", |system| Ok(Suspension::new(system.untimed()?, Relation::Ioco)?.explore()?)),
        on_system("Lts::from_model", |system| Ok(Lts::from_model(system.untimed()?)?)),
        on_machine("Model::parallel and hide, written out", [10, 2000], |machine| {
            let gate = Lts::new(0, [(0, "!in0", 1), (1, "?open", 0)]);
            Ok(Lts::from_model(&machine.parallel(gate, ["in0"]).hide(["in0"]))?)
        }),
    ]
}

fn machines() -> Vec<Case> {
    vec![
        on_machine("Mealy::new", [10, 10_000], copy),
        on_machine("Mealy::difference", [10, 1000], |machine| Ok(machine.difference(machine)))
            .peer("AALpy", |input| peer(input, input.size, "compare", &[])),
        on_machine("Mealy::minimised", [10, 200], |machine| Ok(machine.minimised()?))
            .peer("AALpy", |input| peer(input, input.size, "minimise", &[])),
        on_machine("CompleteSuite::new", [10, 50], |machine| Ok(CompleteSuite::new(machine, 1)?.inputs())),
        Case::call("Tester::run_traces", "states", [10, 100], |input| {
            let model = random_mealy(input.size)?;
            let traces: Vec<_> = CompleteSuite::new(&model, 0)?.traces().collect();
            Ok(move || Ok(block_on(Tester::new(&model).run_traces(&mut Simulator::new(&model), traces.clone()))?))
        }),
        on_machine("Learner, with a teacher", [10, 100], learn)
            .peer("AALpy KV", |input| peer(input, input.size, "learn", &["KV"])),
        on_machine("Learner, blind", [10, 50], |machine| {
            Ok(Learner::new(machine.inputs()).learn_blocking(&mut Simulator::new(machine))?)
        }),
    ]
}
