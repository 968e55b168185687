//! The conversation with the device, a frame at a time.

use std::time::{Duration, Instant};

use super::check::{Judge, Subject};
use super::run::judge;
use super::{Class, Exchange, Failure, Frame, Injection, Inputs, Judgement, Region, Tally};
use crate::{Action, Error, Report, Result, Sut, SutError};

/// The built-in checks, which come first in the tallies.
const IN_TIME: usize = 0;
const ONCE: usize = 1;
const BUILT_IN: usize = 2;
/// Status messages in one wait beyond which the device is flooding.
const FLOOD: usize = 100_000;

/// Says that the way to the device broke, such as a broker, and not the device itself.
///
/// Any other error of a [`Sut`], once it has been reset, counts as a crash: a failure with the input that caused it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LinkLost(pub SutError);

/// Why an exchange stopped.
enum Stop {
    /// The check with this index is broken, for a reason.
    Broken(usize, String),
    Error(Error),
}

impl Stop {
    fn lost(cause: SutError) -> Self {
        match cause.downcast::<LinkLost>() {
            Ok(link) => Self::Error(Error::sut("during an injection", link.0)),
            Err(cause) => Self::Broken(IN_TIME, format!("the device was lost: {cause}")),
        }
    }
}

/// A device under injection, for a caller who picks each frame. Begin with [`reset`](Self::reset).
pub struct Session<'a, S> {
    plan: Injection<'a>,
    device: S,
    judges: Vec<Judge<'a>>,
    tallies: Vec<Tally>,
    exchanges: Vec<Exchange>,
    last_number: Option<u64>,
    injections: usize,
    unanswered: usize,
    statuses: usize,
    has_started: bool,
    /// Whether the next answer is sure to be that of the next frame.
    in_step: bool,
}

impl<'a, S: Sut> Session<'a, S> {
    pub(super) fn new(plan: Injection<'a>, device: S) -> Self {
        let built_in = ["answers in time", "answers once"]
            .map(|name| Tally::new(Class::COMMUNICATION, name, Subject::Answer, None));
        Self {
            judges: plan.checks.iter().map(|check| (check.fresh)()).collect(),
            tallies: built_in.into_iter().chain(plan.checks.iter().map(|check| check.tally.clone())).collect(),
            plan,
            device,
            exchanges: Vec::new(),
            last_number: None,
            injections: 0,
            unanswered: 0,
            statuses: 0,
            has_started: false,
            in_step: false,
        }
    }

    /// Resets the device and the checks' memory; the first time, runs the start-up checks.
    /// If the device cannot be reset, this does nothing but begin the session.
    pub async fn reset(&mut self) -> Result<Option<Failure>> {
        let is_first = !std::mem::replace(&mut self.has_started, true);
        if !self.plan.resets {
            self.in_step |= is_first;
            return Ok(None);
        }
        let outcome = match self.device.reset().await {
            Err(cause) if is_first => return Err(Error::sut("on reset", cause)),
            // It may have died just after its last answer, so the exchanges before the reset are the evidence.
            Err(cause) => Err(Stop::lost(cause)),
            Ok(()) => {
                self.judges = self.plan.checks.iter().map(|check| (check.fresh)()).collect();
                self.exchanges.clear();
                (self.last_number, self.in_step) = (None, true);
                self.greet(is_first).await
            }
        };
        self.conclude(outcome)
    }

    /// Sends a frame, waits for its answer and runs the checks. Returns the first that is broken.
    ///
    /// After a missing or a second answer, it is an error to go on without a reset: the next answer might not be the
    /// next frame's.
    pub async fn inject(&mut self, frame: Frame) -> Result<Option<Failure>> {
        if !self.in_step {
            return Err(Error::Invalid(
                "the device must be reset first, so that no late answer is taken for a new one".into(),
            ));
        }
        let outcome = self.exchange(frame).await;
        self.conclude(outcome)
    }

    /// The frames since the last reset, with their answers.
    pub fn exchanges(&self) -> &[Exchange] {
        &self.exchanges
    }

    /// How each check has fared.
    pub fn checks(&self) -> &[Tally] {
        &self.tallies
    }

    /// How often each region of the inputs has been tried.
    pub fn regions(&self) -> Vec<Region> {
        self.plan.regions.iter().map(|rule| rule.region.clone()).collect()
    }

    /// How many frames have been sent.
    pub fn injections(&self) -> usize {
        self.injections
    }

    /// How many frames went by on a device that publishes its status but has never answered.
    pub fn unanswered(&self) -> usize {
        self.unanswered
    }

    /// The inputs, which make frames.
    pub fn inputs(&self) -> &Inputs {
        &self.plan.inputs
    }

    /// A finding for each check so far, with the failure that the caller has kept. Since the caller picked the frames,
    /// a check that applied to none is listed as not run.
    pub fn report(&self, failure: Option<&Failure>) -> Report {
        judge(&self.plan.title, &self.tallies, failure, self.unanswered, self.injections == 0)
    }

    fn conclude(&mut self, outcome: Result<(), Stop>) -> Result<Option<Failure>> {
        match outcome {
            Ok(()) => Ok(None),
            Err(Stop::Error(error)) => {
                self.in_step = false;
                Err(error)
            }
            Err(Stop::Broken(check, reason)) => {
                if check < BUILT_IN {
                    self.in_step = false;
                    self.tallies[check].broken += 1;
                }
                let Tally { class, name, location, .. } = self.tallies[check].clone();
                Ok(Some(Failure { class, check: name, reason, location, exchanges: self.exchanges.clone() }))
            }
        }
    }

    async fn greet(&mut self, is_first: bool) -> Result<(), Stop> {
        if self.tallies.iter().all(|tally| tally.subject != Subject::Greeting) {
            return Ok(());
        }
        let timeout = self.plan.timeout;
        match self.listen(timeout).await? {
            Some(greeting) if is_first => self.judge(Subject::Greeting, None, &greeting),
            Some(_) => Ok(()),
            None => Err(Stop::Broken(IN_TIME, format!("no greeting came within {timeout:?} of the reset"))),
        }
    }

    async fn exchange(&mut self, frame: Frame) -> Result<(), Stop> {
        self.expect_no_answer(Duration::ZERO).await?;
        self.injections += 1;
        self.plan.regions.iter_mut().for_each(|rule| rule.count(&frame));
        self.exchanges.push(Exchange { frame: frame.clone(), answer: None });
        self.device.send(&Action::new(frame.text())).await.map_err(Stop::lost)?;

        let (timeout, statuses) = (self.plan.timeout, self.statuses);
        let Some(answer) = self.listen(timeout).await? else {
            if self.statuses > statuses && self.tallies[IN_TIME].held == 0 {
                self.unanswered += 1;
                return Ok(());
            }
            // Waiting once more tells a slow device from a dead one, and keeps its answer from the next try.
            let late = self.listen(timeout).await?.map_or(String::new(), |late| format!("; `{late}` came later"));
            return Err(Stop::Broken(IN_TIME, format!("no answer came within {timeout:?}{late}")));
        };
        let number = (self.plan.number)(answer.as_str());
        let is_repeat = number.is_some() && number == std::mem::replace(&mut self.last_number, number);
        if is_repeat || self.unanswered > 0 {
            return Err(self.unexpected(&answer));
        }
        if let Some(exchange) = self.exchanges.last_mut() {
            exchange.answer = Some(answer.to_string());
        }
        self.tallies[IN_TIME].held += 1;
        self.judge(Subject::Answer, Some(&frame), &answer)?;
        self.expect_no_answer(self.plan.settle).await?;
        self.tallies[ONCE].held += 1;
        Ok(())
    }

    async fn expect_no_answer(&mut self, wait: Duration) -> Result<(), Stop> {
        self.listen(wait).await?.map_or(Ok(()), |message| Err(self.unexpected(&message)))
    }

    fn unexpected(&self, message: &Action) -> Stop {
        if self.unanswered > 0 {
            let timeout = self.plan.timeout;
            Stop::Broken(IN_TIME, format!("a frame had no answer within {timeout:?}, yet `{message}` came later"))
        } else {
            Stop::Broken(ONCE, format!("`{message}` came, which answers no frame or one that was answered before"))
        }
    }

    /// The next message that is not a status. Status messages are checked, and do not extend the wait.
    async fn listen(&mut self, wait: Duration) -> Result<Option<Action>, Stop> {
        let started = Instant::now();
        let now = |device: &S| device.clock().unwrap_or_else(|| started.elapsed());
        let (deadline, mut left) = (now(&self.device).saturating_add(wait), wait);
        for _ in 0..FLOOD {
            match self.device.observe(left).await.map_err(Stop::lost)? {
                Some(status) if (self.plan.is_status)(status.as_str()) => {
                    self.statuses += 1;
                    // The answer may still be on its way when a status breaks a check.
                    self.judge(Subject::Status, None, &status).inspect_err(|_| self.in_step = false)?;
                }
                other => return Ok(other),
            }
            left = deadline.saturating_sub(now(&self.device));
        }
        Err(Stop::Broken(IN_TIME, format!("the device sent {FLOOD} status messages without a pause")))
    }

    /// Runs every check of a subject, so that each keeps its memory, and stops on the first that was broken.
    fn judge(&mut self, subject: Subject, frame: Option<&Frame>, message: &Action) -> Result<(), Stop> {
        let mut first = Ok(());
        for (at, judge) in (BUILT_IN..).zip(&mut self.judges) {
            let tally = &mut self.tallies[at];
            if tally.subject != subject {
                continue;
            }
            match judge(frame, message.as_str()) {
                Judgement::Holds => tally.held += 1,
                Judgement::NotApplicable => {}
                Judgement::Broken(reason) => {
                    tally.broken += 1;
                    let reason = if frame.is_some() { reason } else { format!("{reason}, in `{message}`") };
                    first = first.and(Err(Stop::Broken(at, reason)));
                }
            }
        }
        first
    }
}
