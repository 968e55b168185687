//! Makes a model with the page's own edits, and runs it against a sound store and a faulty one.

use fieldtest_core::{Finding, Report, Verdict};
use fieldtest_example_common::Outcome;
use fieldtest_interop::Loader;
use fieldtest_interop::edit::{self, Edit};
use fieldtest_sim::services::Fault;
use serde_json::json;

use crate::live::{LiveRun, Target};

const VERSION_RULE: &str = r#"header "X-CDMI-Specification-Version" exists"#;

fn draw() -> anyhow::Result<String> {
    let request =
        json!({ "to": "store", "path": "/cdmi_capabilities/", "headers": { "X-CDMI-Specification-Version": "1.1" } });
    let edits: Vec<Edit> = serde_json::from_value(json!([
        { "do": "set", "path": ["start"], "value": "idle" },
        { "do": "set", "path": ["components", "store", "url"], "value": "http://127.0.0.1:8084" },
        { "do": "add-transition", "from": "idle", "to": "asked" },
        { "do": "set", "path": ["transitions", "0", "send"], "value": request },
        { "do": "add-transition", "from": "asked", "to": "answered" },
        { "do": "set", "path": ["transitions", "1", "when"], "value": ["status == 200", VERSION_RULE] },
        { "do": "set-end", "name": "answered", "end": "pass" },
    ]))?;
    Ok(edit::apply("version = 1\n", &edits)?)
}

pub(crate) fn run() -> anyhow::Result<Outcome> {
    let text = draw()?;
    let mut report = Report::new("a drawn model passes a sound store, and marks the rule that a faulty one breaks");
    for (fault, wanted) in [(None, None), (Some(Fault::StoreOmitsVersion), Some(VERSION_RULE))] {
        let outcome =
            LiveRun::start(Target::Simulated(fault), Loader::new(), |loader| Ok(loader.parse(&text)?))?.outcome()?;
        let broken = outcome.diagnoses().first().and_then(|diagnosis| diagnosis.broken_rule());
        let is_right = broken.map(|check| check.rule.as_str()) == wanted
            && (outcome.verdict() == Verdict::Pass) == fault.is_none();
        let name = fault.map_or("sound", Fault::name);
        let result = broken.map_or_else(|| outcome.verdict().to_string(), |check| format!("breaks `{}`", check.rule));
        let verdict = if is_right { Verdict::Pass } else { Verdict::Fail };
        report.findings.push(Finding::new(verdict, name, format!("{name}: {result}")));
        report.figures = outcome.report().figures;
    }
    let shown = format!("{text}\n{report}\n\nTo draw your own: model-studio FILE.toml");
    Ok(Outcome::judged(report).text(shown))
}
