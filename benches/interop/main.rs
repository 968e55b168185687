//! Interoperability models: evaluation, the HTTP proxy, and triggers beside Hurl.
//!
//! An argument picks one part: `events`, `proxy` or `triggers`. The last needs `hurl` on the `PATH`, and a release build
//! of `interop-check`.

mod requests;

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use fieldtest_benches::{print_table, survey};
use fieldtest_interop::definition::{Component, Definition, Transition};
use fieldtest_interop::live::Live;
use fieldtest_interop::{Evaluator, Event, Model, Trace, Verdict};
use fieldtest_sim::services::Services;

use crate::requests::{VERSION, hurl, scripts, store_of};

const CONVERSATIONS: usize = 100_000;
const BODY_BYTES: usize = 300;

/// A reading and its echo. Each message meets three JSONPath rules, and has its key taken by a fourth path.
fn relay(third_rule: &str) -> anyhow::Result<Model> {
    let awaiting = |from, to, topic| {
        Transition::new(from, to)
            .when(format!("topic == \"{topic}\""))
            .when(r#"jsonpath "$.type" == "Room""#)
            .when(r#"jsonpath "$.battery.percent" > 10"#)
            .when(third_rule)
    };
    let definition = Definition::new("relay", "idle")
        .key(r#"jsonpath "$.id""#)
        .transition(awaiting("idle", "seen", "in").capture("sent", r#"jsonpath "$.time""#))
        .transition(awaiting("seen", "done", "out").within(Duration::from_secs(5)));
    Ok(definition.pass("done").build()?)
}

fn reading(topic: &str, id: usize) -> Event {
    let start = format!(
        r#"{{"id":"room-{id:06}","type":"Room","time":{},"battery":{{"percent":87,"volts":3.02}},"attributes":[{{"name":"temperature","unit":"C","value":21.5}},{{"name":"humidity","unit":"%","value":48}}],"tags":["floor-2","east"],"online":true,"firmware":"2.4.1","note":""#,
        1_700_000_000_000 + id
    );
    Event::publish("sensor", "broker", topic).body(format!("{start:x<width$}\"}}", width = BODY_BYTES - 2))
}

/// `open` conversations at a time, which end in another order than they start in.
fn traffic(open: usize) -> Trace {
    let batch = |first: usize| {
        let ends = (0..open).map(move |n| reading("out", first + n * 7919 % open));
        (first..first + open).map(|id| reading("in", id)).chain(ends)
    };
    let events = (0..CONVERSATIONS).step_by(open).flat_map(batch);
    Trace::new(events.zip(0..).map(|(event, n)| event.at(Duration::from_micros(10 * n))))
}

fn events() -> anyhow::Result<()> {
    let plain = relay(r#"jsonpath "$.attributes[0].value" == 21.5"#)?;
    let filtered = relay(r#"jsonpath "$.attributes[?@.name == 'temperature'].value" == 21.5"#)?;
    let traces = [traffic(1), traffic(10_000)];
    let texts = traces.each_ref().map(Trace::to_jsonl);
    let evaluate = |model: &Model, trace: &Trace| {
        let mut evaluator = Evaluator::new(model);
        evaluator.follow(trace);
        evaluator.tally().passed
    };
    let jobs: [(&str, &dyn Fn(usize) -> usize); 3] = [
        ("three plain paths", &|n| evaluate(&plain, &traces[n])),
        ("one of them a filter", &|n| evaluate(&filtered, &traces[n])),
        ("plain paths, reading the trace's text too", &|n| {
            texts[n].parse().map_or(0, |t| plain.replay(t).tally().passed)
        }),
    ];
    let mut rows = Vec::new();
    for (name, job) in jobs {
        let [few, many] = in_turns(9, |side| {
            ensure!(job(side) == CONVERSATIONS, "every conversation should pass");
            Ok(())
        })?;
        let rate = |time: Duration| format!("{:.0}", 2.0 * CONVERSATIONS as f64 / time.as_secs_f64());
        rows.push(vec![name.to_owned(), rate(few), rate(many), format!("{:.2}", few.div_duration_f64(many))]);
    }
    print_table(&["Rules", "Events/s, 1 open", "Events/s, 10,000 open", "Ratio"], &rows);
    Ok(())
}

fn proxy(store: &str) -> anyhow::Result<()> {
    let awaiting = Transition::new("a", "a").when("status == 200").when(r#"jsonpath "$.parentURI" == "/""#);
    let model =
        (Definition::new("proxy", "a").component("app", Component::client()).component("store", Component::at(store)))
            .transition(awaiting)
            .transition(Transition::new("a", "b").when("status == 204"))
            .pass("b")
            .build()?;
    let live = Live::open(model.architecture())?;
    let addresses: [SocketAddr; 2] =
        [store.trim_start_matches("http://").parse()?, live.proxy("app", "store")?.address];
    let judging = std::thread::spawn(move || live.run(&model));

    let mut streams = [TcpStream::connect(addresses[0])?, TcpStream::connect(addresses[1])?];
    let request = format!("GET /cdmi_capabilities/ HTTP/1.1\r\nHost: store\r\n{VERSION}: 1.1\r\n\r\n");
    let (mut times, mut buffer) = ([Vec::new(), Vec::new()], [0; 4096]);
    for way in [0, 1].into_iter().cycle().take(20_000) {
        let (start, mut length) = (Instant::now(), 0);
        streams[way].write_all(request.as_bytes())?;
        while !buffer[..length].ends_with(b"}") {
            let read = streams[way].read(&mut buffer[length..])?;
            ensure!(read > 0, "the connection closed");
            length += read;
        }
        times[way].push(start.elapsed());
    }
    streams[1].write_all(b"GET /health HTTP/1.1\r\nHost: store\r\n\r\n")?;
    ensure!(
        judging.join().is_ok_and(|outcome| outcome.is_ok_and(|o| o.verdict() == Verdict::Pass)),
        "the run should pass"
    );

    times.iter_mut().for_each(|times| times.sort());
    let row = |(name, share): (&str, usize)| {
        let [direct, proxied] = times.each_ref().map(|times| times[times.len() * share / 100].as_secs_f64() * 1e3);
        [name.to_owned()].into_iter().chain([direct, proxied, proxied - direct].map(|ms| format!("{ms:.3}"))).collect()
    };
    print_table(
        &["Round trip", "Direct, ms", "Proxied and judged, ms", "Added, ms"],
        &[("median", 50), ("99th percentile", 99)].map(row),
    );
    Ok(())
}

/// Both sides are whole processes. Each reads a file that repeats one request, or that has every request written out.
fn triggers(store: &str) -> anyhow::Result<()> {
    let (folder, mut rows) = (tempfile::tempdir()?, Vec::new());
    let files = ["model.toml", "requests.hurl"].map(|name| folder.path().join(name));
    for (requests, repeats) in [(10, 1), (1000, 1), (1, 1000), (10_000, 1), (1, 10_000)] {
        files.iter().zip(scripts(store, requests, repeats)?).try_for_each(|(file, text)| std::fs::write(file, text))?;
        let mut commands = [Command::new(survey::program("interop-check")), hurl(&files[1])];
        commands[0].arg("run").arg(&files[0]);
        let [ours, theirs] = in_turns(if requests * repeats > 1000 { 3 } else { 21 }, |side| {
            let command = commands[side].stdout(Stdio::null()).stderr(Stdio::null());
            ensure!(
                command.status().with_context(|| format!("cannot start {command:?}"))?.success(),
                "{command:?} failed"
            );
            Ok(())
        })?;
        rows.push(vec![
            format!("{}, {}", requests * repeats, if repeats > 1 { "in a loop" } else { "written out" }),
            format!("{:.1}", ours.as_secs_f64() * 1e3),
            format!("{:.1}", theirs.as_secs_f64() * 1e3),
            format!("{:.1}x", theirs.div_duration_f64(ours)),
        ]);
    }
    print_table(&["Requests", "fieldtest, ms", "Hurl, ms", "Speed-up"], &rows);
    Ok(())
}

/// The median times of two sides that take turns, so that a change in the machine's speed falls on both.
fn in_turns(runs: usize, mut job: impl FnMut(usize) -> anyhow::Result<()>) -> anyhow::Result<[Duration; 2]> {
    let mut times = [Vec::new(), Vec::new()];
    for side in [0, 1].into_iter().cycle().take(2 * runs) {
        let start = Instant::now();
        job(side)?;
        times[side].push(start.elapsed());
    }
    Ok(times.map(|mut times| *times.select_nth_unstable(runs / 2).1))
}

fn main() -> anyhow::Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|argument| !argument.starts_with('-')));
    let services = Services::start(None)?;
    let store = store_of(&services)?;
    let parts: [(&str, &dyn Fn() -> anyhow::Result<()>); 3] =
        [("events", &events), ("proxy", &|| proxy(&store)), ("triggers", &|| triggers(&store))];
    parts.iter().filter(|(name, _)| arguments.iter().all(|wanted| wanted == name)).try_for_each(|(_, part)| part())
}
