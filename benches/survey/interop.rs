//! fieldtest-interop, interop-check and model-studio, on a pump station's traffic.

#[path = "../interop/requests.rs"]
mod requests;

use std::io::{Read, Write};
use std::net::{TcpStream, UdpSocket};
use std::time::Duration;

use anyhow::{Result, ensure};
use fieldtest_benches::survey::{Case, Input, Invocation, Page, typical_time};
use fieldtest_interop::definition::{Component, Definition, Transition, Trigger};
use fieldtest_interop::edit::{self, Edit, Outline};
use fieldtest_interop::live::Live;
use fieldtest_interop::{Event, Model, Rule, Trace, Verdict, suggest};
use fieldtest_mqtt::Broker;
use fieldtest_sim::services::Services;
use serde_json::json;

use self::requests::{hurl, scripts, store_of};

const ORDERS: &str = r#"
    start = "idle"
    pass = "done"
    key = 'jsonpath "$.order"'
    components = { panel = {}, pump = { url = "http://127.0.0.1:1" } }
    [[transitions]]
    from = "idle"
    to = "asked"
    when = ['sender == "panel"', 'method == "PUT"', 'header "Authorization" exists']
    capture = { flow = 'jsonpath "$.flow"' }
    [[transitions]]
    from = "asked"
    to = "done"
    within = "2s"
    when = ["status == 200", 'xpath "/pump/flow" == {{flow}}']
"#;

/// Orders and their replies. If `is_faulty`, every hundredth goes unanswered.
fn orders(messages: usize, is_faulty: bool) -> Trace {
    let exchange = |n: usize| {
        let (at, flow) = (Duration::from_millis(7 * n as u64), n * 37 % 500);
        let asked = Event::request("panel", "pump", "PUT", &format!("/pumps/{}?unit=l", n % 12))
            .header("Authorization", format!("Bearer {:032x}", (n / 50 + 1) * 0x9e37_79b9))
            .body(json!({ "order": format!("order-{n}"), "flow": flow, "ramp": [1, 5, 9] }).to_string());
        let reply = Event::reply("pump", "panel", 200).body(format!("<pump><flow>{flow}</flow><bar>3.1</bar></pump>"));
        let both = [asked.at(at), reply.at(at + Duration::from_millis(3))];
        both.into_iter().take(if is_faulty && n.is_multiple_of(100) { 1 } else { 2 }).map(move |e| e.exchange(n as u64))
    };
    Trace::new((0..messages / 2).flat_map(exchange)).until(Duration::from_secs(10 + messages as u64))
}

fn har(entries: usize) -> String {
    let entry = |n: usize| {
        let headers =
            json!([{ "name": "Authorization", "value": "Bearer 0123456789" }, { "name": "Accept", "value": "*/*" }]);
        let sent = json!({ "text": json!({ "order": n, "flow": 4 }).to_string() });
        json!({
            "startedDateTime": format!("2025-03-01T{:02}:{:02}:{:02}Z", n / 3600, n / 60 % 60, n % 60),
            "time": 12.5,
            "request": { "method": "PUT", "url": "http://127.0.0.1:1/pumps/1", "headers": headers, "postData": sent },
            "response": { "status": 200, "headers": [], "content": { "text": "<pump><flow>4</flow></pump>" } },
        })
    };
    format!("{:#}", json!({ "log": { "entries": Vec::from_iter((0..entries).map(entry)) } }))
}

/// A chain in which each step has rules of its own, and uses what the one before captured.
fn chain(transitions: usize) -> Definition {
    let step = |n: usize| {
        let awaited = Transition::new(&format!("s{n}"), &format!("s{}", n + 1)).when(format!("path == \"/step/{n}\""));
        let awaited = awaited.when(format!("jsonpath \"$.from\" == {{{{v{n}}}}}"));
        awaited.capture(&format!("v{}", n + 1), "jsonpath \"$.to\"")
    };
    let start = Definition::new("chain", "s0").variable("v0", 0);
    (0..transitions).map(step).fold(start, Definition::transition).pass(&format!("s{transitions}"))
}

fn paper_xml(states: usize) -> String {
    let state = |n: usize| {
        format!(
            "<state><label>S{n}</label><type>{}</type><transition><to>S{}</to><guards><equal><param>content[$.step]\
            </param><value>{n}</value></equal></guards></transition></state>\n",
            if n == 0 { "start" } else { "normal" },
            n + 1
        )
    };
    let chain: String = (0..states).map(state).collect();
    format!("<pattern><behaviour>{chain}<state><label>S{states}</label><type>end</type></state></behaviour></pattern>")
}

fn expect(is_right: bool) -> Result<()> {
    ensure!(is_right, "the result is wrong");
    Ok(())
}

fn rule_case(name: &str, rule: &'static str, body: fn(usize) -> String) -> Case {
    Case::call(format!("interop Rule::check, {name}"), "items", [10, 3000], move |input| {
        let (rule, event) = (rule.parse::<Rule>()?, Event::reply("pump", "panel", 200).body(body(input.size)));
        Ok(move || expect(rule.check(&event).holds))
    })
}

fn json_items(items: usize) -> String {
    json!({ "pumps": Vec::from_iter((0..items).map(|n| json!({ "id": n, "bar": n % 7 }))) }).to_string()
}

fn xml_items(items: usize) -> String {
    format!(
        "<pumps>{}</pumps>",
        String::from_iter((0..items).map(|n| format!("<pump id='{n}'><bar>{}</bar></pump>", n % 7)))
    )
}

fn proxies_to(service: &str) -> Result<Live> {
    let parties = chain(1).component("panel", Component::client()).component("service", Component::at(service));
    Ok(Live::open(parties.build()?.architecture())?)
}

/// The URL of a CoAP server that answers each request with 2.05 and what the request held.
fn coap_echo() -> Result<String> {
    let (socket, mut buffer) = (UdpSocket::bind("127.0.0.1:0")?, [0; 2048]);
    let url = format!("coap://{}", socket.local_addr()?);
    std::thread::spawn(move || {
        while let Ok((length, caller)) = socket.recv_from(&mut buffer) {
            (buffer[0], buffer[1]) = (buffer[0] | 0x20, 0x45);
            let _ = socket.send_to(&buffer[..length], caller);
        }
    });
    Ok(url)
}

/// Proxies and records so many exchanges on one connection.
fn record(service: &str, exchanges: usize, opening: &[u8], request: &[u8], reply_end: &[u8]) -> Result<Trace> {
    let live = proxies_to(service)?;
    let (mut stream, mut buffer) = (TcpStream::connect(live.proxy("panel", "service")?.address)?, [0; 4096]);
    stream.write_all(opening)?;
    for _ in 0..exchanges {
        let mut length = stream.write_all(request).map(|()| 0)?;
        while !buffer[..length].ends_with(reply_end) {
            let read = stream.read(&mut buffer[length..])?;
            ensure!(read > 0, "the connection closed");
            length += read;
        }
    }
    Ok(live.timeout(Duration::ZERO).record()?)
}

fn library() -> Vec<Case> {
    let (steps, messages) = ([10, 1000], [20, 10_000]);
    vec![
        Case::call("interop Model::load, TOML", "transitions", steps, |input| {
            let file = input.file("model.toml", chain(input.size).to_toml()?)?;
            Ok(move || Ok(Model::load(&file)?))
        }),
        Case::call("interop Model::load, XML", "states", steps, |input| {
            let file = input.file("model.xml", paper_xml(input.size))?;
            Ok(move || Ok(Model::load(&file)?))
        }),
        Case::call("interop Definition::build", "transitions", steps, |input| {
            let definition = chain(input.size);
            Ok(move || Ok(definition.clone().build()?))
        }),
        Case::call("interop edit::apply and Outline", "transitions", [10, 300], |input| {
            let (text, edits) =
                (chain(input.size).to_toml()?, [Edit::RenameState { name: "s5".into(), to: "t".into() }]);
            Ok(move || Ok(Outline::new(&edit::apply(&text, &edits)?)?))
        }),
        rule_case("jsonpath filter", r#"jsonpath "$.pumps[?@.id == 5].bar" == 5"#, json_items),
        rule_case("jsonpath descendants", r#"jsonpath "$..bar" all < 7"#, json_items),
        rule_case("xpath predicate", r#"xpath "/pumps/pump[@id = 5]/bar" == 5"#, xml_items),
        rule_case("xpath descendants", r#"xpath "//*[local-name() = 'bar']" all < 7"#, xml_items),
        rule_case("regex", r#"regex /"bar":(\d+)/ all < 7"#, json_items),
        Case::call("interop Trace::load, lines", "messages", messages, |input| {
            let file = input.file("trace.jsonl", orders(input.size, false).to_jsonl())?;
            Ok(move || Ok(Trace::load(&file)?))
        }),
        Case::call("interop Trace::load, HAR", "entries", [10, 2000], |input| {
            let file = input.file("trace.har", har(input.size))?;
            Ok(move || Ok(Trace::load(&file)?))
        }),
        Case::call("interop Trace::save", "messages", messages, |input| {
            let (trace, file) = (orders(input.size, false), input.path("trace.jsonl"));
            Ok(move || Ok(trace.save(&file)?))
        }),
        Case::call("interop Model::replay, a pass", "messages", messages, |input| {
            let (model, trace) = (ORDERS.parse::<Model>()?, orders(input.size, false));
            Ok(move || expect(model.replay(trace.clone()).verdict() == Verdict::Pass))
        }),
        Case::call("interop Model::replay, a long chain", "transitions", steps, |input| {
            let step = |n: usize| {
                Event::request("a", "b", "PUT", &format!("/step/{n}"))
                    .body(json!({ "from": n, "to": n + 1 }).to_string())
            };
            let (model, trace) = (chain(input.size).build()?, Trace::new((0..input.size).map(step)));
            Ok(move || expect(model.replay(trace.clone()).verdict() == Verdict::Pass))
        }),
        Case::call("interop Model::replay, diagnosed", "messages", messages, |input| {
            let (model, trace) = (ORDERS.parse::<Model>()?, orders(input.size, true));
            Ok(move || expect(model.replay(trace.clone()).culprit() == Some("pump")))
        }),
        Case::call("interop Outcome::report, trace and extract", "messages", [20, 4000], |input| {
            let outcome = ORDERS.parse::<Model>()?.replay(orders(input.size, true));
            Ok(move || Ok((outcome.report(), outcome.trace(), outcome.extract(&outcome.diagnoses()[0]))))
        }),
        Case::call("interop suggest::model", "messages", [10, 100], |input| {
            let trace = orders(input.size, false);
            Ok(move || Ok(suggest::model(&trace, &Default::default())?))
        }),
    ]
}

fn live() -> Vec<Case> {
    vec![
        Case::call("interop Live::record, HTTP", "exchanges", [10, 1000], |input| {
            let (services, size) = (Services::start(None)?, input.size);
            Ok(move || {
                record(&store_of(&services)?, size, b"", b"GET /health HTTP/1.1\r\nHost: a\r\n\r\n", b"\r\n\r\n")
            })
        }),
        Case::call("interop Live::record, MQTT", "publishes", [10, 1000], |input| {
            let (broker, size) = (Broker::start()?, input.size);
            let (connect, publish) = (b"\x10\x0e\0\x04MQTT\x04\x02\0\x3c\0\x02id", b"\x32\x08\0\x03a/b\0\x017");
            Ok(move || record(&broker.url(), size, connect, publish, b"\x40\x02\0\x01"))
        }),
        Case::call("interop Live::record, CoAP", "exchanges", [10, 1000], |input| {
            let (service, size) = (coap_echo()?, input.size as u16);
            Ok(move || {
                let (live, caller) = (proxies_to(&service)?, UdpSocket::bind("127.0.0.1:0")?);
                caller.connect(live.proxy("panel", "service")?.address)?;
                for id in (0..size).map(u16::to_be_bytes) {
                    caller.send(&[b"\x42\x03", &id[..], &id, b"\xb4pump\xff{\"flow\":4}"].concat())?;
                    caller.recv(&mut [0; 64])?;
                }
                expect(live.timeout(Duration::ZERO).record()?.events.len() == 2 * usize::from(size))
            })
        }),
        Case::call("interop Live::run, CoAP triggers", "exchanges", [10, 1000], |input| {
            let request = Trigger::request("pump", "GET", "/pumps/{{counter}}");
            let model = (Definition::new("", "a").component("pump", Component::at(coap_echo()?)))
                .transition(Transition::new("a", "asked").send(request).times(input.size as u64))
                .transition(Transition::new("asked", "a").when("code == 2.05"))
                .transition(Transition::new("a", "b").exit())
                .pass("b")
                .build()?;
            Ok(move || expect(Live::open(model.architecture())?.run(&model)?.verdict() == Verdict::Pass))
        }),
        Case::call("interop Live::run, MQTT triggers", "publishes", [10, 1000], |input| {
            let broker = Broker::start()?;
            let publish = Trigger::publish("broker", "pumps/{{counter}}");
            let model = (Definition::new("", "a").component("broker", Component::at(broker.url())))
                .transition(Transition::new("a", "a").send(publish).times(input.size as u64))
                .transition(Transition::new("a", "b").exit())
                .pass("b")
                .build()?;
            Ok(move || Ok((broker.url(), Live::open(model.architecture())?.run(&model)?)))
        }),
    ]
}

fn commands() -> Vec<Case> {
    let replay = |input: &Input, trace: String, more: &str| {
        let (model, trace) = (input.file("model.toml", ORDERS)?, input.file("trace", trace)?);
        Ok(Invocation::new(&[&"replay", &model, &trace, &more]))
    };
    vec![
        Case::fixed("interop-check"),
        Case::command("interop-check info", "transitions", [10, 1000], |input| {
            Ok(Invocation::new(&[&"info", &input.file("model.toml", chain(input.size).to_toml()?)?]))
        }),
        Case::command("interop-check convert", "states", [10, 1000], |input| {
            Ok(Invocation::new(&[&"convert", &input.file("model.xml", paper_xml(input.size))?]))
        }),
        Case::command("interop-check replay --html", "messages", [20, 10_000], move |input| {
            replay(input, orders(input.size, true).to_jsonl(), "--html=report.html").map(|run| run.exits(1))
        }),
        Case::command("interop-check replay, HAR", "entries", [10, 2000], move |input| {
            replay(input, har(input.size), "--json")
        }),
        Case::command("interop-check record", "components", [2, 10], |input| {
            let parties = (0..input.size)
                .map(|n| format!("components.c{n} = {{ url = 'http://127.0.0.1:1', calls = ['c0'] }}\n"));
            let model = input.file("model.toml", String::from_iter(parties))?;
            Ok(Invocation::new(&[&"record", &model, &"--timeout=0s", &"--out=trace.jsonl"]))
        }),
        Case::command("interop-check run", "requests", [10, 1000], |input| {
            let services = Services::start(None)?;
            let [model, _] = scripts(&store_of(&services)?, input.size as u64, 1)?;
            Ok(Invocation::new(&[&"run", &input.file("model.toml", model)?]).keeping(services))
        })
        .peer("Hurl", |input| {
            let services = Services::start(None)?;
            let [_, script] = scripts(&store_of(&services)?, input.size as u64, 1)?;
            let file = input.file("requests.hurl", script)?;
            typical_time(|| expect(hurl(&file).status()?.success()))
        }),
    ]
}

fn studio() -> Vec<Case> {
    let on_chain = |name, route: &'static str, request: fn(String) -> serde_json::Value| {
        Case::served(name, "transitions", [10, 200], move |input| {
            let text = chain(input.size).to_toml()?;
            let (invocation, request) = (Invocation::new(&[&input.file("m.toml", &text)?]), request(text));
            Ok((invocation, move |page: &Page| page.post(route, &request)))
        })
    };
    vec![
        Case::fixed("model-studio"),
        on_chain("model-studio open", "open", |_| json!({ "file": "m.toml" })),
        on_chain("model-studio edit", "edit", |text| {
            let edit = json!({ "do": "rename-state", "name": "s5", "to": "t" });
            json!({ "file": "m.toml", "text": text, "loose": [], "edits": [edit] })
        }),
        Case::served("model-studio judge a trace", "messages", [20, 4000], |input| {
            input.file("trace.jsonl", orders(input.size, true).to_jsonl())?;
            let request = json!({ "file": "m.toml", "text": ORDERS, "trace": "trace.jsonl" });
            Ok((Invocation::new(&[&input.file("m.toml", ORDERS)?]), move |page: &Page| page.post("run/open", &request)))
        }),
    ]
}

pub(crate) fn cases() -> Vec<Case> {
    [library(), live(), commands(), studio()].into_iter().flatten().collect()
}
