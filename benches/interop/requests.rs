//! The same requests and asserts as a model and as a Hurl file.

use std::path::Path;
use std::process::Command;

use anyhow::Context;
use fieldtest_interop::definition::{Component, Definition, Transition, Trigger};
use fieldtest_sim::services::Services;

pub(crate) const VERSION: &str = "X-CDMI-Specification-Version";

const ASSERTS: [&str; 4] = [
    r#"header "Content-Type" == "application/cdmi-capability""#,
    r#"jsonpath "$.parentURI" == "/""#,
    r#"jsonpath "$.capabilities.cdmi_dataobjects" == "true""#,
    r#"jsonpath "$.children" count == 2"#,
];

pub(crate) fn store_of(services: &Services) -> anyhow::Result<String> {
    Ok(services.urls().find(|(name, _)| *name == "store").context("there is no store")?.1)
}

/// The two files' texts, for so many requests written out, or for one that `repeats`.
pub(crate) fn scripts(store: &str, requests: u64, repeats: u64) -> anyhow::Result<[String; 2]> {
    let mut definition = Definition::new("triggers", "ask 0").component("store", Component::at(store));
    let options = if repeats > 1 { format!("[Options]\nrepeat: {repeats}\n") } else { String::new() };
    let mut script = String::new();
    for n in 0..requests {
        let (path, asked) = (format!("/cdmi_capabilities/?n={n}"), format!("asked {n}"));
        let trigger = Trigger::request("store", "GET", &path).header(VERSION, "1.1");
        let judged = Transition::new(&asked, &format!("ask {}", n + 1)).when("status == 200");
        definition = definition
            .transition(Transition::new(&format!("ask {n}"), &asked).send(trigger))
            .transition(ASSERTS.into_iter().fold(judged, Transition::when));
        script +=
            &format!("GET {store}{path}\n{VERSION}: 1.1\n{options}HTTP 200\n[Asserts]\n{}\n\n", ASSERTS.join("\n"));
    }
    if repeats > 1 {
        (definition.transitions[0].times, definition.transitions[1].to) = (Some(repeats), "ask 0".into());
        definition = definition.transition(Transition::new("ask 0", "ask 1").exit());
    }
    Ok([definition.pass(&format!("ask {requests}")).to_toml()?, script])
}

pub(crate) fn hurl(file: &Path) -> Command {
    let mut command = Command::new("hurl");
    command.args(["--no-output", "--noproxy", "*"]).arg(file);
    command
}
