//! Model files, coverage suites, nets, timed automata and value injection, and the programs that use them.

mod inputs;

use std::time::Duration;

use anyhow::{Result, ensure};
use fieldtest_benches::Peers;
use fieldtest_benches::nets::{graphwalker_steps, ring, stateright_markings};
use fieldtest_benches::survey::{Case, Input, Invocation, Page, typical_time};
use fieldtest_mbt::coverage::{Cover, Planner};
use fieldtest_mbt::graphwalker::GraphWalker;
use fieldtest_mbt::inject::{Class, Injection, Inputs};
use fieldtest_mbt::petri::Net;
use fieldtest_mbt::timed::{self, Interface, Network, Simulation, Specification};
use fieldtest_mbt::{Action, AnyModel, Reactive, Simulator, TestOptions, Verdict, block_on};
use serde_json::json;

/// A file's name, and what writes one of a given size.
type Writer = (&'static str, fn(usize) -> String);

const AUT: Writer = ("m.aut", inputs::aut);
const DOT: Writer = ("m.dot", inputs::dot);
const GRAPH: Writer = ("m.json", inputs::graphwalker);
const PNML: Writer = ("m.pnml", inputs::pnml);
const REQUIREMENTS: Writer = ("m.toml", inputs::requirements);
const UPPAAL: Writer = ("m.xml", inputs::uppaal);
const PUMP: Writer = ("m.xta", inputs::pump);

const EDGES: [usize; 2] = [40, 4_000];

pub(crate) fn cases() -> Vec<Case> {
    [files(), suites(), timed_automata(), commands()].into_iter().flatten().collect()
}

fn written(input: &Input, (name, text): Writer) -> Result<std::path::PathBuf> {
    input.file(name, text(input.size))
}

/// An operation on a model that is open already.
fn on_model<T: 'static>(name: &str, writer: Writer, job: impl Fn(&AnyModel) -> Result<T> + Copy + 'static) -> Case {
    Case::call(name, "edges", EDGES, move |input| {
        let model = AnyModel::load(written(input, writer)?)?;
        Ok(move || job(&model))
    })
}

fn files() -> Vec<Case> {
    let load = |kind: &str, writer| {
        Case::call(format!("AnyModel::load, {kind}"), "edges", EDGES, move |input| {
            let path = written(input, writer)?;
            Ok(move || Ok(AnyModel::load(&path)?))
        })
    };
    let aalpy =
        |input: &Input| Ok(Duration::from_secs_f64(Peers::install("mbt")?.run("formats.py", [input.path(DOT.0)])?));
    vec![
        load("aut", AUT),
        load("DOT", DOT).peer("AALpy", aalpy),
        load("GraphWalker", GRAPH),
        load("PNML", PNML),
        load("requirements", REQUIREMENTS),
        load("UPPAAL", UPPAAL),
        on_model("AnyModel::info, GraphWalker", GRAPH, |model| Ok(model.info()?)),
        on_model("AnyModel::info, a wide net", PNML, |model| Ok(model.info()?)),
        on_model("AnyModel::figures, UPPAAL", UPPAAL, |model| Ok(model.figures())),
        on_model("AnyModel::step_through", AUT, |model| Ok(model.step_through(&[0; 100])?)),
        Case::call("AnyModel::retrace, timed", "events", [20, 2_000], |input| {
            input.file("m.trn", inputs::PUMP_INTERFACE)?;
            let (model, trace) =
                (AnyModel::load(input.file(PUMP.0, inputs::pump(4))?)?, inputs::pump_trace(input.size));
            Ok(move || Ok(model.retrace(&trace)?))
        }),
        Case::call("Net::analyse", "markings", [100, 50_000], |input| {
            let net = stations(input.size)?;
            Ok(move || Ok(net.analyse()?))
        })
        .peer("stateright", |input| {
            let count = stateright_markings(&stations(input.size)?);
            typical_time(|| Ok(count()))
        }),
    ]
}

/// Five stations, and parts enough for about this many markings.
fn stations(markings: usize) -> Result<Net> {
    ring(5, ((24.0 * markings as f64).powf(0.25) - 2.5).round() as u32)
}

fn suites() -> Vec<Case> {
    let plan = |name, writer, cover| on_model(name, writer, move |model| Ok(model.suite(&Planner::new(cover))?));
    let port = |generator| move |input: &Input| typical_time(|| graphwalker_steps(&input.path(GRAPH.0), generator, 1));
    let walk = |generator: &'static str| {
        let case =
            Case::call(format!("GraphWalker::load and walk_with {generator}"), "edges", [40, 400], move |input| {
                let path = written(input, GRAPH)?;
                Ok(move || {
                    Ok(GraphWalker::load(&path)?
                        .walk_with(generator)?
                        .try_fold(0, |visits, visit| visit.map(|_| visits + 1))?)
                })
            });
        case.peer("graphwalker-rs", port(generator))
    };
    vec![
        Case::call("GraphWalker::load and Planner::suite", "edges", [40, 2_000], |input| {
            let path = written(input, GRAPH)?;
            Ok(move || Ok(Planner::new(Cover::Edges).suite(&GraphWalker::load(&path)?)?))
        })
        .peer("graphwalker-rs", port("new_york_street_sweeper()")),
        walk("quick_random(edge_coverage(100))"),
        walk("random(edge_coverage(100))"),
        plan("Planner::suite, edges", AUT, Cover::Edges),
        plan("Planner::suite, nodes", AUT, Cover::Nodes),
        plan("Planner::suite, requirements", REQUIREMENTS, Cover::Requirements),
        on_model("Planner::suite, separately", DOT, |model| Ok(model.suite(&Planner::new(Cover::Nodes).separately())?)),
        Case::call("Planner::suite, paths", "paths", [10, 1_000], |input| {
            let fan = (0..input.size).flat_map(|way| [(0, "?in", way + 1), (way + 1, "!out", 0)]);
            let lts = fieldtest_mbt::Lts::new(0, fan);
            Ok(move || Ok(Planner::new(Cover::Paths).suite(&lts)?))
        }),
        Case::call("coverage::Suite::to_json and report", "edges", EDGES, |input| {
            let suite = AnyModel::load(written(input, REQUIREMENTS)?)?.suite(&Planner::new(Cover::Edges))?;
            Ok(move || Ok((suite.to_json(), suite.report())))
        }),
        Case::call("coverage::Suite::run", "edges", EDGES, |input| {
            let model = AnyModel::load(written(input, DOT)?)?;
            let (suite, options) = (model.suite(&Planner::new(Cover::Edges))?, TestOptions::default());
            Ok(move || {
                passed(block_on(model.test_suite(&suite, &mut Simulator::new(model.untimed()?), &options))?.verdict())
            })
        }),
        Case::call("Injection::run", "frames", [100, 10_000], |input| {
            let frames = input.size;
            Ok(move || inject(frames))
        }),
    ]
}

fn passed(verdict: Verdict) -> Result<()> {
    ensure!(verdict == Verdict::Pass, "the verdict is {verdict}");
    Ok(())
}

fn inject(frames: usize) -> Result<()> {
    let inputs = Inputs::new().channel("a", 0..=1023).channel("b", 0..=1023).difference(&["a"], &["b"], [-50, 50]);
    let injection = Injection::new(inputs).oracle(Class::COMMUNICATION, "echoes", |frame| frame.text().to_owned());
    let echo = Reactive::new(|| (), |(), frame: &Action| Some(frame.clone()));
    passed(block_on(injection.injections(frames).run(echo))?.verdict())
}

fn specification(model: &str) -> Result<Specification> {
    let network = Network::from_uppaal("pump", model)?;
    Ok(Specification::new(&network, &Interface::from_trn("pump", inputs::PUMP_INTERFACE)?)?)
}

fn timed_automata() -> Vec<Case> {
    vec![
        Case::call("Network::explore and check", "states", [20, 20_000], |input| {
            let network = Network::from_uppaal("pump", &inputs::pump(input.size / 2))?;
            Ok(move || Ok((network.explore()?, network.check("A[] not deadlock")?)))
        }),
        Case::call("timed::Tester::run", "steps", [100, 10_000], |input| {
            let (model, steps) = (specification(&inputs::pump(4))?, input.size);
            Ok(move || {
                passed(timed::Tester::new(&model).steps(steps).run_blocking(&mut Simulation::new(&model))?.verdict())
            })
        }),
        Case::call("timed::Tester::monitor", "events", [20, 20_000], |input| {
            let (model, trace) = (specification(&inputs::pump(4))?, inputs::pump_trace(input.size));
            Ok(move || passed(timed::Tester::new(&model).monitor(model.parse_trace(&trace)?)?.verdict()))
        }),
        Case::call("timed::Tester::suite and run_suite", "edges", [4, 30], |input| {
            let model = specification(&inputs::stages(input.size))?;
            let tester = timed::Tester::new(&model);
            Ok(move || passed(block_on(tester.run_suite(&tester.suite()?, &mut Simulation::new(&model)))?.verdict()))
        }),
    ]
}

/// A command whose arguments are `words`, in which `N` stands for the size and `~` for a space.
fn command(
    name: &'static str,
    unit: &'static str,
    sizes: [usize; 2],
    writer: Option<Writer>,
    words: &'static str,
) -> Case {
    Case::command(name, unit, sizes, move |input| {
        writer.map(|writer| written(input, writer)).transpose()?;
        input.file("pump.xta", inputs::pump(4))?;
        input.file("pump.trn", inputs::PUMP_INTERFACE)?;
        let words: Vec<_> = words
            .split(' ')
            .map(|word| if word == "N" { input.size.to_string() } else { word.replace('~', " ") })
            .collect();
        Ok(Invocation::new(&words.iter().map(|word| word as _).collect::<Vec<_>>()))
    })
}

fn commands() -> Vec<Case> {
    let on_file = |name, writer, words| command(name, "edges", EDGES, Some(writer), words);
    let trace: Writer = ("trace.txt", inputs::pump_trace);
    vec![
        Case::fixed("model-check"),
        on_file("model-check info", DOT, "info m.dot"),
        on_file("model-check info, UPPAAL", UPPAAL, "info m.xml"),
        on_file("model-check convert", DOT, "convert m.dot out.aut"),
        on_file("model-check conforms", DOT, "conforms m.dot m.dot"),
        on_file("model-check suite", GRAPH, "suite m.json --cover edges --out out.json"),
        on_file("model-check test --cover", GRAPH, "test m.json --cover edges --simulate m.json"),
        on_file("model-check test", PNML, "test m.pnml --steps N --simulate m.pnml"),
        command("model-check learn", "edges", [40, 200], Some(DOT), "learn i0 i1 i2 i3 --simulate m.dot"),
        command("model-check query", "rounds", [10, 10_000], Some(PUMP), "query m.xta A[]~not~deadlock"),
        command("model-check replay", "events", [20, 20_000], Some(trace), "replay pump.xta trace.txt"),
        command("model-check serve", "inputs", [10, 10_000], Some(("stdin", requests)), "serve pump.xta"),
        command("gmac-node", "frames", [10, 200], None, "--frames N"),
        command("solar-tracker", "frames", [700, 1_000], None, "--seeds 1 --injections N"),
        Case::fixed("solar-tracker day"),
        Case::command("solar-tracker send", "frames", [1, 100], |input| {
            let frames = Vec::from_iter((0..input.size).map(|n| format!("{}.903.800.790", n * 37 % 1024)));
            Ok(Invocation::new(&Vec::from_iter(
                [&"send" as _].into_iter().chain(frames.iter().map(|frame| frame as _)),
            )))
        }),
        Case::served("solar-tracker serve", "frames", [1, 20], |input| {
            let (frames, order) = (input.size, json!({ "do": "random" }));
            Ok((Invocation::new(&[&"serve"]), move |page: &Page| {
                (0..frames).try_for_each(|_| page.post("command", &order))
            }))
        }),
        Case::fixed("actuator-suite"),
        command("actuator-suite with a model", "requirements", [40, 400], Some(REQUIREMENTS), "m.toml --out out.json"),
    ]
}

fn requests(count: usize) -> String {
    format!("reset\n{}", "input start\nwait 1000000000\n".repeat(count))
}
