//! Drives an evaluator by the clock.

use std::collections::VecDeque;
use std::net::Ipv4Addr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::Sleep;

use super::pace::Pace;
use super::tap::News;
use super::{Protocols, Tap, Task};
use crate::evaluator::conversation::Ending;
use crate::{Error, Evaluator, Event, Interface, Link, Model, Outcome, Outgoing, Trace};

/// After a pass, the longest wait for exchanges that are still under way.
const LONGEST_DRAIN: Duration = Duration::from_secs(5);

/// Time for last bytes and acknowledgements to get through, before the proxies close.
const FLUSH: Duration = Duration::from_millis(100);

pub(super) type Watcher = Box<dyn FnMut(Option<&Event>, &Evaluator) + Send>;

pub(super) struct Runner {
    evaluator: Evaluator,
    trace: Trace,
    tap: Tap,
    watcher: Option<Watcher>,
    grace: Duration,
    waiting: VecDeque<Outgoing>,
    /// They run within the runner's own task, which spares each a hand-over there and back.
    sending: FuturesUnordered<Task<'static, Result<(), Error>>>,
    protocols: Protocols,
    timer: Pin<Box<Sleep>>,
    pace: Pace,
}

impl Runner {
    pub(super) fn new(
        model: &Model,
        protocols: Protocols,
        tap: Tap,
        watcher: Option<Watcher>,
        grace: Duration,
    ) -> Self {
        let (evaluator, timer) =
            (Evaluator::new(model), Box::pin(tokio::time::sleep(fieldtest_core::duration::LONGEST)));
        let (trace, waiting, sending, pace) = Default::default();
        Self { evaluator, trace, tap, watcher, grace, waiting, sending, protocols, timer, pace }
    }

    pub(super) async fn run(mut self, timeout: Duration) -> Result<Outcome, Error> {
        let limit = self.tap.now() + timeout;
        let mut news = self.catch_up()?;
        while !self.evaluator.is_finished() && !news.is_stopped && news.now < limit {
            self.send_and_wait(self.evaluator.next_deadline().map_or(limit, |next| next.min(limit))).await?;
            news = self.catch_up()?;
        }

        // The verdict is in, but a caller may still be waiting for its reply, and a late message explains a silence.
        let has_passed = self.evaluator.tally().failed + self.evaluator.tally().inconclusive == 0;
        let awaits_late =
            self.evaluator.ended.iter().any(|ended| matches!(ended.extras().ending, Some(Ending::Silence { .. })));
        let limit = if has_passed { limit.max(news.now + LONGEST_DRAIN) } else { news.now + self.grace };
        let drained = limit.min(news.now + LONGEST_DRAIN.max(self.grace));
        while self.evaluator.is_finished() && !news.is_stopped {
            if !has_passed {
                self.waiting.clear();
            }
            let until = if self.waiting.is_empty() { drained } else { limit };
            let is_idle = !news.is_busy && self.waiting.is_empty() && (self.sending.is_empty() || !has_passed);
            if news.now >= until || (is_idle && !awaits_late) {
                break;
            }
            self.send_and_wait(until).await?;
            news = self.catch_up()?;
        }
        if let Some(unsent) = self.waiting.front().filter(|_| has_passed) {
            let action = format_args!("send the last triggers to {}", unsent.to.component);
            return Err(Error::io(action, "the run ended before their turn"));
        }
        if news.was_busy && !news.is_stopped {
            tokio::time::sleep(FLUSH.min(self.grace)).await;
        }
        Ok(self.evaluator.conclude(self.trace.until(news.now)))
    }

    fn catch_up(&mut self) -> Result<News, Error> {
        let mut news = self.tap.news();
        for event in news.events.drain(..) {
            self.evaluator.observe(&event);
            self.watcher.iter_mut().for_each(|watcher| watcher(Some(&event), &self.evaluator));
            self.trace.events.push(event);
        }
        let is_due = self.evaluator.next_deadline().is_some_and(|deadline| deadline <= news.now);
        self.evaluator.advance(news.now);
        self.watcher.iter_mut().filter(|_| is_due).for_each(|watcher| watcher(None, &self.evaluator));
        self.waiting.extend(std::iter::from_fn(|| self.evaluator.next_trigger()));
        news.failure.take().map_or(Ok(news), Err)
    }

    /// Sends the triggers whose turn has come, and waits for news, for one of them to finish, or until a time.
    async fn send_and_wait(&mut self, until: Duration) -> Result<(), Error> {
        while let Some(Outgoing { to, event, .. }) =
            self.waiting.pop_front_if(|next| !next.waits || self.sending.is_empty())
        {
            let (protocol, tap) = (self.protocols.of(&to)?, self.tap.clone());
            let listen = (Ipv4Addr::LOCALHOST, 0).into();
            let link = Arc::new(Link { caller: event.sender.clone(), callee: to, listen });
            let sent = tap.record(event.clone());
            self.pace.note_sent(sent.at);
            self.sending.push(Box::pin(async move {
                let result = protocol.send(link.clone(), event, sent, tap).await;
                let Interface { component, .. } = &link.callee;
                result.map_err(|e| Error::io(format_args!("send to {component} at {}", link.callee.address()), e))
            }));
        }
        // Setting a timer costs more than a needless wake-up now and then, so it is never put back before it rings.
        let until = self.tap.instant_of(until).into();
        if until < self.timer.deadline() || self.timer.is_elapsed() {
            self.timer.as_mut().reset(until);
        }
        tokio::select! {
            biased;
            Some(sent) = self.sending.next() => {
                self.pace.note_done(self.tap.now());
                sent
            }
            () = self.tap.changed() => Ok(()),
            () = &mut self.timer => Ok(()),
            () = self.pace.stay_awake(&self.tap) => Ok(()),
        }
    }
}

pub(super) async fn record(tap: Tap, timeout: Duration) -> Trace {
    let (mut trace, limit) = (Trace::default(), tap.now() + timeout);
    loop {
        let news = tap.news();
        trace.events.extend(news.events);
        if news.is_stopped || news.now >= limit {
            return trace.until(news.now);
        }
        let _ = tokio::time::timeout_at(tap.instant_of(limit).into(), tap.changed()).await;
    }
}
