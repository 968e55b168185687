//! One suite on a sound actuator and on each faulty one, over both protocols.

use std::collections::BTreeSet;

use fieldtest_adapter::SignalMap;
use fieldtest_example_common::Outcome;
use fieldtest_mbt::coverage::Suite;
use fieldtest_mbt::{Figure, Finding, Report, Verdict};
use fieldtest_sim::actuator::{Actuator, Fault, MODBUS_MAP, OPCUA_MAP, Server};
use futures_util::future::try_join_all;

/// A protocol's name, its signal map, and how to serve an actuator on it.
type Protocol = (&'static str, &'static str, fn(&Actuator) -> std::io::Result<Server>);

const PROTOCOLS: [Protocol; 2] =
    [("Modbus", MODBUS_MAP, Actuator::serve_modbus), ("OPC UA", OPCUA_MAP, Actuator::serve_opcua)];

pub(crate) async fn run(suite: &Suite) -> anyhow::Result<Outcome> {
    let faults = std::iter::once(None).chain(Fault::ALL.map(Some));
    let runs = faults.flat_map(|fault| PROTOCOLS.map(|protocol| test(suite, fault, protocol)));
    let (mut summary, mut text) = (Report::new("the generated suite on simulated actuators"), format!("{suite}\n\n"));
    for (expected, report) in try_join_all(runs).await? {
        let (title, verdict) = (&report.title, report.verdict());
        let failures = || report.findings.iter().filter(|finding| finding.verdict == Verdict::Fail);
        let broken =
            Vec::from_iter(failures().flat_map(|finding| finding.requirements.clone()).collect::<BTreeSet<_>>());
        let said = match failures().min_by_key(|finding| &finding.check) {
            Some(first) => format!("breaks {}\n      {}", broken.join(", "), first.message),
            None => "breaks no requirement".into(),
        };
        text += &format!("{verdict:<4}  {title}: {said}\n");
        let as_expected = if verdict == expected { Verdict::Pass } else { Verdict::Fail };
        let message = format!("{title}: {verdict}, and {expected} was expected: it {said}");
        summary = summary.with(Finding::new(as_expected, title, message).requirements(broken));
        for mut figure in report.figures {
            let caption = match &mut figure {
                Figure::Table(table) => &mut table.title,
                Figure::Graph(graph) => &mut graph.title,
                _ => continue,
            };
            *caption = format!("{caption}: {title}");
            summary.figures.push(figure);
        }
    }
    text += match summary.verdict() {
        Verdict::Pass => "\nThe sound actuator passed and each faulty one failed, on both protocols.",
        _ => "\nNot every actuator got the verdict that it should.",
    };
    Ok(Outcome::judged(summary).text(text))
}

/// The verdict that the actuator deserves, and the report that it got.
async fn test(
    suite: &Suite,
    fault: Option<Fault>,
    (protocol, map, serve): Protocol,
) -> anyhow::Result<(Verdict, Report)> {
    let server = serve(&Actuator::new(fault))?;
    let mut report = crate::run_on(suite, SignalMap::from_toml(map)?.at(server.url())?).await?;
    let actuator = Fault::describe(fault);
    report.title = format!("{actuator}, over {protocol}");
    Ok((if fault.is_some() { Verdict::Fail } else { Verdict::Pass }, report))
}
