//! One suite on a sound actuator and four faulty ones, each reached in three ways.

use fieldtest_adapter::bridge::{Bridge, Remote};
use fieldtest_adapter::{Finding, Report, SignalMap, Suite, Verdict};
use fieldtest_core::Figure;
use fieldtest_example_common::Outcome;
use fieldtest_mqtt::Broker;
use fieldtest_sim::actuator::{Actuator, Fault, MODBUS_MAP, OPCUA_MAP};
use futures_util::future::join_all;

const SUITE: &str = include_str!("../samples/actuator.suite.json");

#[derive(Clone, Copy, PartialEq)]
enum Route {
    Modbus,
    OpcUa,
    Bridge,
}

pub(crate) async fn run() -> anyhow::Result<Outcome> {
    let broker = Broker::start()?;
    let faults = std::iter::once(None).chain(Fault::ALL.map(Some));
    let runs: Vec<_> =
        faults.flat_map(|fault| [Route::Modbus, Route::OpcUa, Route::Bridge].map(|route| (fault, route))).collect();
    let reports = join_all(runs.iter().map(|(fault, route)| test(*fault, *route, &broker))).await;
    let (mut summary, mut text) = (Report::new("actuator.suite.json on simulated actuators"), String::new());
    for ((fault, _), report) in runs.into_iter().zip(reports) {
        let report = report?;
        let expected = if fault.is_some() { Verdict::Fail } else { Verdict::Pass };
        let said = report.worst_first().first().map(|finding| finding.message.clone()).unwrap_or_default();
        text += &format!("{:<4}  {}\n      {said}\n", report.verdict(), report.title);
        let verdict = if report.verdict() == expected { Verdict::Pass } else { Verdict::Fail };
        let message = format!("{}: {}, and {expected} was expected: {said}", report.title, report.verdict());
        summary = summary.with(Finding::new(verdict, &report.title, message));
        for mut figure in report.figures {
            if let Figure::Chart(chart) = &mut figure {
                chart.title.clone_from(&report.title);
            }
            summary.figures.push(figure);
        }
    }
    text += match summary.verdict() {
        Verdict::Pass => "\nThe sound actuator passed and each faulty one failed, on every route.",
        _ => "\nNot every actuator got the verdict that it should.",
    };
    Ok(Outcome::judged(summary).text(text))
}

async fn test(fault: Option<Fault>, route: Route, broker: &Broker) -> anyhow::Result<Report> {
    let actuator = Actuator::new(fault);
    let (server, map) = match route {
        Route::Modbus | Route::Bridge => (actuator.serve_modbus()?, MODBUS_MAP),
        Route::OpcUa => (actuator.serve_opcua()?, OPCUA_MAP),
    };
    let device = SignalMap::from_toml(map)?.at(server.url())?.open()?;
    let suite = Suite::from_json(SUITE)?.name(name(fault, route));
    if route != Route::Bridge {
        return Ok(suite.run(&*device).await?);
    }
    let topic = format!("actuator/{}", server.addr().port());
    let (bridge, remote) = (Bridge::connect(&broker.options(), &topic).await?, Remote::new(&broker.options(), &topic));
    tokio::select! {
        report = suite.run(&remote) => Ok(report?),
        Err(error) = bridge.serve(&*device) => Err(error.into()),
    }
}

fn name(fault: Option<Fault>, route: Route) -> String {
    let actuator = Fault::describe(fault);
    let route = match route {
        Route::Modbus => "over Modbus",
        Route::OpcUa => "over OPC UA",
        Route::Bridge => "through the MQTT bridge",
    };
    format!("{actuator}, {route}")
}
