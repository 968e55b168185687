//! Running a suite on a system, and counting what that really covered.

use std::fmt;
use std::time::Duration;

use fieldtest_core::text::number;

use super::suite::list_missed;
use super::{Cover, Drawn, Missed, Reason, Suite, evidence};
use crate::{Action, Event, Report, Result, Run, Sut, SutResult, Tester, Verdict};

/// What running a [`Suite`] found and covered.
///
/// A nondeterministic system need not go where a case leads, and one that fails leaves cases unrun. So a goal counts
/// only if every run of the model that explains what was seen meets it.
#[derive(Debug, Clone)]
#[must_use = "a run fails nothing until its verdict is read: call `assert_pass`"]
#[non_exhaustive]
pub struct SuiteRun {
    /// The test itself.
    pub run: Run,
    /// How many goals the system was shown to meet.
    pub covered: usize,
    /// How many the suite set out to meet.
    pub planned: usize,
    /// How many there are.
    pub total: usize,
    /// The others. For paths, the cases that were not followed.
    pub missed: Vec<Missed>,
    cover: Cover,
}

impl Suite {
    /// Runs each case from a reset, until one fails; that one is shrunk.
    ///
    /// `model` is the one that the suite was made from. The tester has the same or, for a net or a graph, its
    /// [`Dialogue`](super::Dialogue).
    pub async fn run(&self, model: &impl Drawn, tester: Tester<'_>, sut: &mut impl Sut) -> Result<SuiteRun> {
        let mut recorder = Recorder { sut, traces: Vec::new() };
        let run = tester.run_traces(&mut recorder, self.traces()).await?;
        let (goals, mut traces) = (&self.goals, recorder.traces.iter().take(run.resets));
        let (mut met, mut unfollowed) = (vec![false; goals.len()], Vec::new());
        for case in &self.cases {
            let proved = traces.next().map(|trace| evidence::proved(model, goals, trace)).transpose()?;
            proved.iter().flatten().for_each(|&goal| met[goal as usize] = true);
            let mut planned = case.edges.iter().flat_map(|&edge| goals.of(edge));
            if !proved.is_some_and(|proved| planned.all(|goal| proved.contains(goal))) {
                unfollowed.push(case.name.clone());
            }
        }
        let (covered, unshown, unplanned) = if self.cover == Cover::Paths {
            (self.total - unfollowed.len(), unfollowed, Vec::new())
        } else {
            let planned = goals.met_by(self.cases.iter().flat_map(|case| &case.edges).copied());
            let unshown = (0..goals.len()).filter(|&goal| planned[goal] && !met[goal]);
            // The system may have gone where no case does.
            let unplanned = (0..goals.len()).filter(|&goal| !planned[goal]).zip(&self.missed);
            (
                met.iter().filter(|&&met| met).count(),
                unshown.map(|goal| goals.name(&self.diagram, goal)).collect(),
                unplanned.filter(|&(goal, _)| !met[goal]).map(|(_, missed)| missed.clone()).collect(),
            )
        };
        let unshown = unshown.into_iter().map(|name| Missed { name, reason: Reason::NotShown });
        let missed = unshown.chain(unplanned).collect();
        Ok(SuiteRun { run, covered, planned: self.covered, total: self.total, missed, cover: self.cover })
    }
}

impl SuiteRun {
    /// The run's verdict. A goal that the system legally avoided does not change it.
    pub fn verdict(&self) -> Verdict {
        self.run.verdict()
    }

    /// The run's report, with the coverage.
    pub fn report(&self) -> Report {
        let [covered, planned, total] = [self.covered, self.planned, self.total].map(|count| number(count as f64));
        let cover = self.cover;
        self.run.report().note(format!("{covered} of {total} {cover} covered by this run; {planned} were planned"))
    }

    /// Panics with the reason and the trace unless the verdict is a pass.
    #[track_caller]
    pub fn assert_pass(&self) {
        self.report().assert_pass();
    }
}

impl From<SuiteRun> for Report {
    fn from(run: SuiteRun) -> Self {
        run.report()
    }
}

impl fmt::Display for SuiteRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.report().to_string().trim_end())?;
        list_missed(&self.missed, f)
    }
}

/// A system, with what it did after each reset.
struct Recorder<'s, S> {
    sut: &'s mut S,
    traces: Vec<Vec<Event>>,
}

impl<S> Recorder<'_, S> {
    fn record(&mut self, event: Event) {
        self.traces.last_mut().into_iter().for_each(|trace| trace.push(event.clone()));
    }
}

impl<S: Sut> Sut for Recorder<'_, S> {
    async fn reset(&mut self) -> SutResult {
        self.traces.push(Vec::new());
        self.sut.reset().await
    }

    async fn send(&mut self, input: &Action) -> SutResult {
        self.record(Event::Input(input.clone()));
        self.sut.send(input).await
    }

    async fn observe(&mut self, timeout: Duration) -> SutResult<Option<Action>> {
        let output = self.sut.observe(timeout).await?;
        // A look without waiting is no silence.
        if output.is_some() || !timeout.is_zero() {
            self.record(Event::observed(output.clone()));
        }
        Ok(output)
    }

    fn clock(&self) -> Option<Duration> {
        self.sut.clock()
    }

    fn is_synchronous(&self) -> bool {
        self.sut.is_synchronous()
    }
}
