//! Reports that trace requirements to cases, and draw coverage on the model.

use fieldtest_core::figure::{Graph, Table, Tone};
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Case, Cover, Missed, Suite};
use crate::{Finding, Report, Verdict};

impl Suite {
    /// The plan, before any run: what is covered, what is missed, and which cases test each requirement.
    /// It is inconclusive if a goal is missed.
    pub fn report(&self) -> Report {
        let title = format!(
            "the {} of {}",
            self.cover,
            if self.diagram.name.is_empty() { "the model" } else { &self.diagram.name }
        );
        let report = Report::new(title).with(Finding::pass("coverage", self.summary()));
        let rows = self.cases_by_requirement().into_iter().map(|(id, cases)| vec![id.into(), case_names(&cases)]);
        self.illustrate(report, &["Requirement", "Cases"], rows.collect(), self.figure(|_| true, &FxHashSet::default()))
    }

    /// Adds to the report of a run each requirement's verdict, and the model with what passed and what failed.
    ///
    /// A finding belongs to the case that its `check` names. A requirement fails if a failed finding lists it, and
    /// passes if a case that tests it passed. A case with no finding, or a missed goal, makes the run inconclusive.
    pub fn trace(&self, mut run: Report) -> Report {
        let mut verdicts = FxHashMap::<String, Verdict>::default();
        for finding in &run.findings {
            let verdict = verdicts.entry(finding.check.clone()).or_insert(finding.verdict);
            *verdict = finding.verdict.max(*verdict);
        }
        let passed = |case: &Case| verdicts.get(&case.name) == Some(&Verdict::Pass);
        let failures = run.findings.iter().filter(|finding| finding.verdict == Verdict::Fail);
        let broken: FxHashSet<&str> = failures.flat_map(|finding| &finding.requirements).map(String::as_str).collect();
        let row = |(id, cases): (&str, Vec<&Case>)| {
            let verdict = match cases.iter().any(|case| passed(case)) {
                _ if broken.contains(id) => Verdict::Fail,
                true => Verdict::Pass,
                false => Verdict::Inconclusive,
            };
            vec![id.into(), verdict.to_string(), case_names(&cases)]
        };
        let rows = self.cases_by_requirement().into_iter().map(row).collect();
        let figure = self.figure(passed, &broken);
        for case in self.cases.iter().filter(|case| !verdicts.contains_key(&case.name)) {
            run = run.with(Finding::inconclusive(&case.name, format!("the case `{}` did not run", case.name)));
        }
        self.illustrate(run.note(self.summary()), &["Requirement", "Verdict", "Cases"], rows, figure)
    }

    fn illustrate(&self, mut report: Report, header: &[&str], rows: Vec<Vec<String>>, figure: Graph) -> Report {
        for Missed { name, reason } in &self.missed {
            let finding = Finding::inconclusive(format!("cover {name}"), format!("`{name}` is not covered: {reason}"));
            report = report.with(finding.requirements((self.cover == Cover::Requirements).then_some(name)));
        }
        let mut figures = vec![figure.into()];
        if !rows.is_empty() {
            let header = header.iter().map(|&name| name.into()).collect();
            figures.insert(0, Table { title: "Requirements and their cases".into(), header, rows }.into());
        }
        report.figures.splice(0..0, figures);
        report
    }

    fn cases_by_requirement(&self) -> IndexMap<&str, Vec<&Case>> {
        let of_nodes = self.diagram.nodes.iter().flat_map(|node| &node.requirements);
        let all = of_nodes.chain(self.diagram.edges.iter().flat_map(|edge| &edge.requirements));
        let mut cases: IndexMap<_, _> = all.map(|id| (id.as_str(), Vec::new())).collect();
        for case in &self.cases {
            case.requirements.iter().for_each(|id| cases.entry(id).or_default().push(case));
        }
        cases
    }

    /// Good where a case that `counts` goes, doubtful where only others do, bad where a requirement is `broken`.
    fn figure(&self, counts: impl Fn(&Case) -> bool, broken: &FxHashSet<&str>) -> Graph {
        let diagram = &self.diagram;
        let (mut nodes, mut edges) = (vec![Tone::Muted; diagram.nodes.len()], vec![Tone::Muted; diagram.edges.len()]);
        for (wanted, tone) in [(false, Tone::Doubtful), (true, Tone::Good)] {
            let mut cases = self.cases.iter().filter(|case| counts(case) == wanted).peekable();
            if cases.peek().is_some() {
                diagram.initial_nodes().for_each(|node| nodes[node] = tone);
            }
            for &edge in cases.flat_map(|case| &case.edges) {
                edges[edge] = tone;
                diagram.edges[edge].to.iter().for_each(|&node| nodes[node] = tone);
            }
        }
        let unless_broken =
            |ids: &[String], tone| if ids.iter().any(|id| broken.contains(id.as_str())) { Tone::Bad } else { tone };
        diagram.toned(
            "Coverage of the model",
            |node| unless_broken(&diagram.nodes[node].requirements, nodes[node]),
            |edge| unless_broken(&diagram.edges[edge].requirements, edges[edge]),
        )
    }
}

fn case_names(cases: &[&Case]) -> String {
    const SHOWN: usize = 30;
    let shown = crate::action::join(cases.iter().take(SHOWN).map(|case| &case.name), ", ");
    match cases.len() {
        0 => "none".into(),
        1..=SHOWN => shown,
        count => format!("{shown} and {} more", count - SHOWN),
    }
}
