//! Whole runs of signal-bridge. Its demonstration waits on the actuators' travel, and so is not timed.

use std::process::{Child, Command, Stdio};

use anyhow::{Result, ensure};
use fieldtest_benches::Peers;
use fieldtest_benches::actuator::{SETTINGS, map, python_times};
use fieldtest_benches::survey::{Case, Input, Invocation, program, typical_time};
use fieldtest_mqtt::Mosquitto;

use super::Protocol::{self, Modbus, OpcUa};
use super::files::{register_list, suite};

pub(super) fn cases() -> Vec<Case> {
    let script = |case: Case, protocol: Protocol, operation| {
        case.peer(protocol.peer(), move |_| {
            let (peers, server) = (Peers::install("adapter")?, protocol.serve()?);
            typical_time(|| python_times(&peers, server.url(), operation, 1))
        })
    };
    vec![
        script(on_map("signal-bridge read, Modbus", Modbus, "read", &["position"]), Modbus, "read"),
        script(on_map("signal-bridge read, OPC UA", OpcUa, "read", &["position"]), OpcUa, "read"),
        on_map("signal-bridge read, every signal, Modbus", Modbus, "read", &[]),
        on_map("signal-bridge read, every signal, OPC UA", OpcUa, "read", &["--json"]),
        script(on_map("signal-bridge write", Modbus, "write", &["s0", "7"]), Modbus, "write"),
        script(on_map("signal-bridge call", Modbus, "call", &["stop"]), Modbus, "call"),
        on_map("signal-bridge browse", OpcUa, "browse", &[]),
        on_suite("signal-bridge check", OpcUa, "check", 10_000),
        on_suite("signal-bridge run", Modbus, "run", 1000),
        Case::command("signal-bridge run, through serve", "steps", [8, 400], through_serve),
        Case::fixed("signal-bridge"),
        Case::command("signal-bridge import", "rows", [10, 2000], |input| {
            input.file("list.csv", register_list(input.size))?;
            Ok(words("import list.csv --name Name --address Register --type Type --scale Factor --counting references"))
        }),
    ]
}

fn words(line: &str) -> Invocation {
    let words: Vec<_> = line.split_whitespace().collect();
    Invocation::new(&words.iter().map(|word| word as _).collect::<Vec<_>>())
}

fn on_map(name: &'static str, protocol: Protocol, command: &'static str, rest: &'static [&str]) -> Case {
    Case::command(name, "signals", [10, 2000], move |input| {
        let server = protocol.serve()?;
        input.file("map.toml", map(server.url(), input.size))?;
        Ok(words(&format!("{command} map.toml {}", rest.join(" "))).keeping(server))
    })
}

fn on_suite(name: &'static str, protocol: Protocol, command: &'static str, usual: usize) -> Case {
    Case::command(name, "steps", [8, usual], move |input| {
        let server = protocol.serve()?;
        input.file("map.toml", map(server.url(), SETTINGS))?;
        input.file("suite.json", suite(input.size))?;
        Ok(words(&format!("{command} map.toml suite.json")).keeping(server))
    })
}

struct Serving(Child);

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn through_serve(input: &Input) -> Result<Invocation> {
    let (server, broker) = (Modbus.serve()?, Mosquitto::start()?);
    let remote = |name, timeout| input.file(name, format!("[device]\nurl = '{}'\ntimeout = '{timeout}'", broker.url()));
    let (served, probe) = (input.file("map.toml", map(server.url(), SETTINGS))?, remote("probe.toml", "20ms")?);
    let start = || Command::new(program("signal-bridge"));
    let serving =
        Serving(start().arg("serve").arg(served).args(["--broker", &broker.url()]).stderr(Stdio::null()).spawn()?);
    let answers = |_| start().arg("read").arg(&probe).output().is_ok_and(|ended| ended.status.success());
    ensure!((0..200).any(answers), "the bridge does not answer");
    remote("remote.toml", "10s")?;
    input.file("suite.json", suite(input.size))?;
    Ok(words("run remote.toml suite.json").keeping((serving, broker, server)))
}
