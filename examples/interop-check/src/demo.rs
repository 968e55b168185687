//! Runs two models against simulated services: sound, and with each seeded fault.

use std::thread;
use std::time::Duration;

use fieldtest_core::{Finding, Report, Verdict};
use fieldtest_example_common::Outcome;
use fieldtest_interop::live::Live;
use fieldtest_interop::{Error, Fault as Found, Loader, Model};
use fieldtest_sim::services::{Fault, Services};

const CASE_ONE: (&str, &str) = ("case-one.toml", include_str!("../models/case-one.toml"));
const CDMI: (&str, &str) = ("cdmi.toml", include_str!("../models/cdmi.toml"));

/// Long enough for the slow services' messages to be seen as late, and not as missing.
const GRACE: Duration = Duration::from_secs(2);

/// What the diagnosis should come to: the kind of fault, and a part of the rule that it names.
type Expected = (Found, &'static str);

enum Scenario {
    Sound,
    Faulty(Fault, Expected),
    /// Sound services, of which one calls another directly.
    Bypassed(&'static str, &'static str),
}

fn scenarios() -> Vec<((&'static str, &'static str), Scenario)> {
    let broken = |fault, rule| Scenario::Faulty(fault, (Found::BrokenRule, rule));
    let case_one = [
        Scenario::Sound,
        broken(Fault::BrokerRejectsUpdate, "status == 200"),
        broken(Fault::BrokerQuotesNumber, "'temperature'].value"),
        broken(Fault::BrokerChangesCase, "$.subscriptionId"),
        broken(Fault::BrokerMixesUpIds, "$.subscriptionId"),
        broken(Fault::CepOmitsToken, "X-Auth-Token"),
        broken(Fault::CepSendsJson, "/cep:event/@name"),
        broken(Fault::CepUsesPut, "method == \"POST\""),
        broken(Fault::CepOldNamespace, "/cep:event/@name"),
        broken(Fault::CepFahrenheit, "/cep:event/cep:celsius"),
        broken(Fault::AdaptorLittleEndian, "hex startsWith"),
        broken(Fault::BigdataRenamesField, "$.mimetype"),
        broken(Fault::BigdataWrongPath, "path == \"/alarms/{{room}}\""),
        Scenario::Faulty(Fault::BigdataDeletes, (Found::Forbidden, "method == \"DELETE\"")),
        Scenario::Faulty(Fault::AdaptorCommitsFirst, (Found::OutOfOrder, "path == \"/commit\"")),
        Scenario::Faulty(Fault::BigdataObjectFirst, (Found::OutOfOrder, "path == \"/alarms/{{room}}\"")),
        Scenario::Faulty(Fault::BrokerSilent, (Found::Silence, "path == \"/notify\"")),
        Scenario::Faulty(Fault::AdaptorSilent, (Found::Silence, "path == \"/append\"")),
        Scenario::Faulty(Fault::CepSlow, (Found::Late, "receiver == \"adaptor\"")),
        Scenario::Faulty(Fault::StoreSlow, (Found::Late, "status == 201")),
        Scenario::Faulty(Fault::StoreDown, (Found::Undelivered, "PUT /alarms/")),
        Scenario::Bypassed("adaptor", "bigdata"),
        Scenario::Bypassed("broker", "cep"),
    ];
    let cdmi = [
        Scenario::Sound,
        broken(Fault::StoreWrongType, "Content-Type"),
        broken(Fault::StoreOmitsVersion, "X-CDMI-Specification-Version"),
        broken(Fault::StoreWrongStatus, "status == 201"),
        broken(Fault::StoreTruncates, "$.value"),
        broken(Fault::StoreKeepsDeleted, "status == 404"),
    ];
    case_one.into_iter().map(|scenario| (CASE_ONE, scenario)).chain(cdmi.map(|scenario| (CDMI, scenario))).collect()
}

/// Points a model at the services, and the services at its proxies.
pub(crate) fn wire(
    services: &Services,
    loader: Loader,
    load: impl Fn(&Loader) -> Result<Model, Error>,
    bypassed: Option<(&str, &str)>,
) -> anyhow::Result<(Model, Live)> {
    let written = load(&loader)?;
    let named = services.urls().filter(|(name, _)| written.architecture().components().iter().any(|own| own == name));
    let model = load(&named.fold(loader, |loader, (name, url)| loader.url(name, url)))?;
    let live = Live::open(model.architecture())?;
    services.connect(|caller, callee| {
        live.proxy(caller, callee).ok().filter(|_| bypassed != Some((caller, callee))).map(|proxy| proxy.address)
    })?;
    Ok((model, live))
}

fn play((file, text): (&str, &str), scenario: &Scenario) -> anyhow::Result<(Finding, Report)> {
    let (fault, bypassed, name) = match *scenario {
        Scenario::Sound => (None, None, format!("sound, {file}")),
        Scenario::Faulty(fault, _) => (Some(fault), None, fault.name().to_owned()),
        Scenario::Bypassed(from, to) => (None, Some((from, to)), format!("proxy from {from} to {to} bypassed")),
    };
    let services = Services::start(fault)?;
    let (model, live) = wire(&services, Loader::new(), |loader| loader.parse_as(text, file), bypassed)?;
    let outcome = live.grace(GRACE).run(&model)?;
    let Some(found) = outcome.diagnoses().first() else {
        let is_right = matches!(scenario, Scenario::Sound) && outcome.verdict() == Verdict::Pass;
        return Ok((finding(is_right, &name, "passes".to_owned()), outcome.report()));
    };
    let is_right = match *scenario {
        Scenario::Sound => false,
        Scenario::Faulty(fault, (kind, rule)) => {
            let names_rule = match found.broken_rule() {
                Some(broken) => broken.rule.contains(rule),
                None => found.message.contains(rule) || found.checks.iter().any(|check| check.rule.contains(rule)),
            };
            found.culprit.as_deref() == Some(fault.service()) && found.fault == kind && names_rule
        }
        Scenario::Bypassed(from, to) => found.culprit.is_none() && found.unwatched == [(from.into(), to.into())],
    };
    let blame =
        found.culprit.as_ref().map_or("nobody is blamed".to_owned(), |culprit| format!("{culprit} is at fault"));
    let details = [found.message.clone()].into_iter().chain(found.causes.iter().cloned());
    Ok((finding(is_right, &name, blame).details(details), outcome.report()))
}

fn finding(is_right: bool, name: &str, result: String) -> Finding {
    Finding::new(if is_right { Verdict::Pass } else { Verdict::Fail }, name, format!("{name}: {result}"))
}

pub(crate) fn run() -> anyhow::Result<Outcome> {
    let (scenarios, mut report) =
        (scenarios(), Report::new("sound services pass, and each seeded fault is pinned on its service"));
    // Each run mostly waits for a deadline. A few at a time stay well within a process's limit of open files.
    for batch in scenarios.chunks(10) {
        let results = thread::scope(|scope| {
            let runs = Vec::from_iter(batch.iter().map(|(model, scenario)| scope.spawn(|| play(*model, scenario))));
            Vec::from_iter(runs.into_iter().map(|run| run.join().expect("a scenario does not panic")))
        });
        for ((_, scenario), result) in batch.iter().zip(results) {
            let (finding, own) = result?;
            report.findings.push(finding);
            if matches!(scenario, Scenario::Faulty(Fault::CepSendsJson, _)) {
                report.figures = own.figures;
            }
        }
    }
    Ok(Outcome::judged(report))
}
