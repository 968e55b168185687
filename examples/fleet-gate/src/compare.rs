//! `compare`.

use fieldtest_example_common::Outcome;
use fieldtest_status::Comparison;

use crate::gate::Allowances;
use crate::source::{Place, Source};

#[derive(clap::Args)]
pub(crate) struct Compare {
    /// The readings of the last release
    baseline: Place,
    /// The readings of the firmware under test
    candidate: Place,
    #[command(flatten)]
    allowances: Allowances,
    /// Accept this many more reboots of a device than the baseline has
    #[arg(long, default_value_t = 0, value_name = "N")]
    allow_reboots: usize,
}

impl Compare {
    pub(crate) fn run(self, source: &Source) -> anyhow::Result<Outcome> {
        let (baseline, candidate) = (source.load(&self.baseline)?, source.load(&self.candidate)?);
        let allowances = self.allowances.read(baseline.schema())?.into_iter();
        let comparison = allowances
            .fold(Comparison::default().allow_reboots(self.allow_reboots), |comparison, (name, amount)| {
                comparison.allow(name, amount)
            });
        let mut report = comparison.judge(&baseline, &candidate)?;
        report.title = format!("{} against {}", self.candidate, self.baseline);
        for (place, table) in [(&self.baseline, &baseline), (&self.candidate, &candidate)] {
            report.notes.extend(table.notes().iter().map(|note| format!("{place}: {note}")));
        }
        Ok(Outcome::judged(report))
    }
}
