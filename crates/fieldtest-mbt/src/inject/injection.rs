//! Sets up a run, and carries it out.

use std::path::PathBuf;
use std::time::Duration;

use proptest::strategy::{BoxedStrategy, Strategy};

use super::check::{Check, Subject};
use super::coverage::{Rule, rules};
use super::regression::Regressions;
use super::{Cases, Class, Failure, Frame, Inputs, Judgement, Run, Session, Tally, sequences, shrink};
use crate::{Error, Location, Result, Sut};

/// A device that has let this many frames pass, while publishing its status, is one that does not answer.
const UNANSWERED_LIMIT: usize = 3;

type Reader<'a, T> = Box<dyn Fn(&str) -> T + 'a>;

/// A test by value injection: the inputs, the checks, and how the device talks.
///
/// The device answers each frame with one message. A check is a closure, which may keep what it needs to remember in
/// variables that it has taken with `move`: it is cloned anew whenever the device is reset.
#[must_use]
pub struct Injection<'a> {
    pub(super) inputs: Inputs,
    pub(super) checks: Vec<Check<'a>>,
    pub(super) regions: Vec<Rule<'a>>,
    pub(super) is_status: Reader<'a, bool>,
    pub(super) number: Reader<'a, Option<u64>>,
    pub(super) timeout: Duration,
    pub(super) settle: Duration,
    pub(super) resets: bool,
    pub(super) title: String,
    by_hand: Vec<Vec<Frame>>,
    strategy: BoxedStrategy<Vec<Frame>>,
    injections: usize,
    shrink_attempts: usize,
    regressions: Option<PathBuf>,
    seed: u64,
}

impl<'a> Injection<'a> {
    /// 2,000 frames of every kind, from seed 0, each to be answered within a second.
    pub fn new(inputs: Inputs) -> Self {
        Self {
            checks: Vec::new(),
            regions: rules(&inputs),
            is_status: Box::new(|_| false),
            number: Box::new(|_| None),
            timeout: Duration::from_secs(1),
            settle: Duration::ZERO,
            resets: true,
            title: "value injection".into(),
            by_hand: Vec::new(),
            strategy: sequences(&inputs, inputs.any()),
            injections: 2000,
            shrink_attempts: 1000,
            regressions: None,
            seed: 0,
            inputs,
        }
    }

    /// Checks each answer against its frame. Checks run in the order in which they were added.
    #[track_caller]
    pub fn check<J: Into<Judgement>>(
        self,
        class: Class,
        name: &str,
        mut check: impl FnMut(&Frame, &str) -> J + Clone + 'a,
    ) -> Self {
        self.with(class, name, Subject::Answer, move |frame, answer| frame.map(|frame| check(frame, answer)).into())
    }

    /// Checks that each answer is the text that `expected` works out from its frame.
    #[track_caller]
    pub fn oracle<T: AsRef<str>>(
        self,
        class: Class,
        name: &str,
        mut expected: impl FnMut(&Frame) -> T + Clone + 'a,
    ) -> Self {
        self.check(class, name, move |frame, answer| Judgement::equal(expected(frame).as_ref(), answer))
    }

    /// Checks, once, the greeting: the message with which the device then must follow every reset.
    #[track_caller]
    pub fn check_at_start<J: Into<Judgement>>(
        self,
        class: Class,
        name: &str,
        check: impl Fn(&str) -> J + Clone + 'a,
    ) -> Self {
        self.with(class, name, Subject::Greeting, move |_, greeting| check(greeting).into())
    }

    /// Checks each message that [`status`](Self::status) picks out.
    #[track_caller]
    pub fn check_status<J: Into<Judgement>>(
        self,
        class: Class,
        name: &str,
        mut check: impl FnMut(&str) -> J + Clone + 'a,
    ) -> Self {
        self.with(class, name, Subject::Status, move |_, status| check(status).into())
    }

    #[track_caller]
    fn with(
        mut self,
        class: Class,
        name: &str,
        subject: Subject,
        judge: impl FnMut(Option<&Frame>, &str) -> Judgement + Clone + 'a,
    ) -> Self {
        let caller = std::panic::Location::caller();
        let location = Location::line(caller.line() as usize).in_file(caller.file());
        let tally = Tally::new(class, name, subject, Some(location));
        self.checks.push(Check { tally, fresh: Box::new(move || Box::new(judge.clone())) });
        self
    }

    /// Picks out the messages that the device publishes by itself, which answer nothing.
    ///
    /// A device that sends only these is alive, but leaves the checks of its answers inconclusive.
    pub fn status(self, is_status: impl Fn(&str) -> bool + 'a) -> Self {
        Self { is_status: Box::new(is_status), ..self }
    }

    /// Reads an answer's serial number, so that a repeated answer is known for what it is however late it comes.
    pub fn numbered(self, number: impl Fn(&str) -> Option<u64> + 'a) -> Self {
        Self { number: Box::new(number), ..self }
    }

    /// How long the device has to answer.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How long to listen for a second answer before the next frame, which also paces a slow device.
    pub fn settle(self, settle: Duration) -> Self {
        Self { settle, ..self }
    }

    /// For a device that cannot be reset: the run is one long case, and nothing is shrunk.
    pub fn without_reset(self) -> Self {
        Self { resets: false, ..self }
    }

    /// Adds a case to run before the random ones. [`Inputs::frame`] and [`Inputs::parse`] make its frames.
    pub fn case(mut self, frames: impl IntoIterator<Item = Frame>) -> Self {
        self.by_hand.push(frames.into_iter().collect());
        self
    }

    /// Draws the random cases from a strategy of your own. A failure still shrinks over all that the inputs allow.
    pub fn cases(self, strategy: impl Strategy<Value = Vec<Frame>> + 'static) -> Self {
        Self { strategy: strategy.boxed(), ..self }
    }

    /// Draws no frame that is damaged or out of range.
    pub fn valid_only(self) -> Self {
        let strategy = sequences(&self.inputs, self.inputs.valid());
        self.cases(strategy)
    }

    /// Adds a region of the inputs, which coverage counts as tried once a frame lies in it.
    pub fn region(mut self, class: Class, name: &str, holds: impl Fn(&Frame) -> bool + 'a) -> Self {
        self.regions.push(Rule::new(class, name.to_owned(), holds));
        self
    }

    /// How many frames to send. Cases given by hand and regressions count, but always run whole.
    pub fn injections(self, injections: usize) -> Self {
        Self { injections, ..self }
    }

    /// How many smaller cases to try, each after a reset. The default is 1,000.
    pub fn shrink_attempts(self, shrink_attempts: usize) -> Self {
        Self { shrink_attempts, ..self }
    }

    /// Saves each failure in this file, and runs the cases in it before any other.
    pub fn regressions(self, path: impl Into<PathBuf>) -> Self {
        Self { regressions: Some(path.into()), ..self }
    }

    /// Sets the seed of the random cases.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Names the device in the report.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Takes the device, to send it one frame at a time.
    pub fn session<S: Sut>(self, device: S) -> Result<Session<'a, S>> {
        self.inputs.check()?;
        Ok(Session::new(self, device))
    }

    /// Injects until a check is broken or the frames are used up. A failure is shrunk and saved.
    ///
    /// It is an error if the first reset fails, or if the device reports a [`LinkLost`](super::LinkLost).
    pub async fn run(mut self, device: impl Sut) -> Result<Run> {
        self.inputs.check()?;
        let regressions = self.regressions.take().map(|path| Regressions::open(path, &self.inputs)).transpose()?;
        let mut given = regressions.as_ref().map_or_else(Vec::new, |saved| saved.cases(&self.inputs));
        given.append(&mut self.by_hand);
        let mut random = Cases::new(self.strategy.clone(), self.seed);
        let (title, seed, budget, tries) = (self.title.clone(), self.seed, self.injections, self.shrink_attempts);
        let resets = self.resets;
        let mut session = Session::new(self, device);

        let failure = search(&mut session, given, &mut random, budget).await?;
        let (checks, regions) = (session.checks().to_vec(), session.regions());
        let (injections, unanswered) = (session.injections(), session.unanswered());
        let mut run = Run { title, seed, injections, unanswered, checks, regions, failure, notes: Vec::new() };
        let Some(failure) = run.failure.as_mut().filter(|failure| !failure.exchanges.is_empty()) else {
            return Ok(run);
        };
        if !resets {
            run.notes.push("the device cannot be reset, so nothing was shrunk".into());
        } else if tries > 0 {
            run.notes.push(shrink::shrink(&mut session, failure, tries).await);
        }
        if let Some(regressions) = regressions {
            // A file that cannot be written must not cost the failure that it was to hold.
            run.notes.push(match regressions.add(failure) {
                Ok(path) => format!("the case is saved in {}, and runs first from now on", path.display()),
                Err(error) => format!("the case could not be saved: {error}"),
            });
        }
        Ok(run)
    }
}

async fn search(
    session: &mut Session<'_, impl Sut>,
    given: Vec<Vec<Frame>>,
    random: &mut Cases<BoxedStrategy<Vec<Frame>>>,
    budget: usize,
) -> Result<Option<Failure>> {
    let (mut given, mut empty_draws) = (given.into_iter(), 0);
    loop {
        let case = match given.next() {
            Some(case) => case,
            None if session.injections() >= budget => return Ok(None),
            None => random.draw()?.into_iter().take(budget - session.injections()).collect(),
        };
        empty_draws = if case.is_empty() { empty_draws + 1 } else { 0 };
        if empty_draws == 1000 {
            return Err(Error::Invalid("the strategy gives only empty cases".into()));
        }
        if let Some(failure) = session.reset().await? {
            return Ok(Some(failure));
        }
        for frame in case {
            let failure = session.inject(frame).await?;
            if failure.is_some() || session.unanswered() >= UNANSWERED_LIMIT {
                return Ok(failure);
            }
        }
    }
}
