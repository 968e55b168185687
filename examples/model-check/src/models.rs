//! The commands that need no running system.

use std::path::{Path, PathBuf};

use fieldtest_core::text::number;
use fieldtest_example_common::Outcome;
use fieldtest_mbt::{AnyModel, Relation, Report, conforms};

use crate::Files;

pub(crate) fn info(path: &Path, files: &Files) -> anyhow::Result<Outcome> {
    let model = files.load(path)?;
    let info = model.info()?;
    let transitions =
        info.transitions.map(|count| format!(", {} transitions", number(count as f64))).unwrap_or_default();
    let mut report = Report::new(path.display().to_string());
    report.notes.push(format!("{}: {} states{transitions}", info.kind, number(info.states as f64)));
    report.notes.extend(info.notes.clone());
    report.figures.extend(model.figures().into_iter().map(Into::into));
    let outcome = Outcome::done(report.notes.join("\n"))
        .key("kind", info.kind)
        .key("states", info.states)
        .key("notes", info.notes);
    let outcome = info.counts.into_iter().fold(outcome, |outcome, (name, count)| outcome.key(name, count));
    Ok(info.transitions.into_iter().fold(outcome, |outcome, count| outcome.key("transitions", count)).showing(report))
}

pub(crate) fn query(path: &Path, query: &str, files: &Files) -> anyhow::Result<Outcome> {
    let AnyModel::Timed(model) = files.load(path)? else { anyhow::bail!("queries are for timed automata") };
    let answer = model.network.check(query)?;
    let mut report = answer.report();
    report.title = model.network.name().to_owned();
    Ok(Outcome::judged(report).key("trace", answer.witness.unwrap_or_default()))
}

pub(crate) fn convert(model: &Path, out: &Path, files: &Files) -> anyhow::Result<Outcome> {
    files.load(model)?.save(out)?;
    Ok(Outcome::done(format!("wrote {}", out.display())))
}

#[derive(clap::Args)]
pub(crate) struct Conforms {
    /// The model to judge
    implementation: PathBuf,
    /// The model that it must conform to
    specification: PathBuf,
    #[command(flatten)]
    relation: RelationFlag,
}

impl Conforms {
    pub(crate) fn run(self, files: &Files) -> anyhow::Result<Outcome> {
        let (implementation, specification) = (files.load(&self.implementation)?, files.load(&self.specification)?);
        let conformance = conforms(implementation.untimed()?, specification.untimed()?, self.relation.get())?;
        let trace: Vec<String> =
            conformance.counterexample.iter().flat_map(|found| &found.trace).map(ToString::to_string).collect();
        Ok(Outcome::judged(conformance).key("trace", trace))
    }
}

#[derive(clap::Args)]
pub(crate) struct RelationFlag {
    /// Try an input only if every state that the specification may be in takes it
    #[arg(long)]
    uioco: bool,
}

impl RelationFlag {
    pub(crate) fn get(&self) -> Relation {
        if self.uioco { Relation::Uioco } else { Relation::Ioco }
    }
}
