//! Drives an evaluator by the clock.

use std::collections::VecDeque;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::tap::News;
use super::{Protocols, Tap};
use crate::evaluator::conversation::Ending;
use crate::{Error, Evaluator, Event, Link, Model, Outcome, Outgoing, Trace};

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
    sending: JoinSet<Result<(), Error>>,
}

impl Runner {
    pub(super) fn new(model: &Model, tap: Tap, watcher: Option<Watcher>, grace: Duration) -> Self {
        let (evaluator, trace) = (Evaluator::new(model), Trace::default());
        Self { evaluator, trace, tap, watcher, grace, waiting: VecDeque::new(), sending: JoinSet::new() }
    }

    pub(super) async fn run(mut self, protocols: Protocols, timeout: Duration) -> Result<Outcome, Error> {
        let limit = self.tap.now() + timeout;
        let mut news = self.catch_up()?;
        while !self.evaluator.is_finished() && !news.is_stopped && news.now < limit {
            self.send_and_wait(&protocols, self.evaluator.next_deadline().map_or(limit, |next| next.min(limit)))
                .await?;
            news = self.catch_up()?;
        }

        // The verdict is in, but a caller may still be waiting for its reply, and a late message explains a silence.
        let has_passed = self.evaluator.tally().failed + self.evaluator.tally().inconclusive == 0;
        let awaits_late = self.evaluator.ended.iter().any(|ended| matches!(ended.ending, Some(Ending::Silence { .. })));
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
            self.send_and_wait(&protocols, until).await?;
            news = self.catch_up()?;
        }
        if let Some(unsent) = self.waiting.front().filter(|_| has_passed) {
            return Err(Error::io(format_args!("send `{}`", unsent.event.summary()), "the run ended before its turn"));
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

    async fn send_and_wait(&mut self, protocols: &Protocols, until: Duration) -> Result<(), Error> {
        while let Some(Outgoing { to, event, .. }) =
            self.waiting.pop_front_if(|next| !next.waits || self.sending.is_empty())
        {
            let (protocol, tap) = (protocols.of(&to)?, self.tap.clone());
            let link =
                Arc::new(Link { caller: event.sender.clone(), callee: to, listen: (Ipv4Addr::LOCALHOST, 0).into() });
            let sent = tap.record(event.clone());
            self.sending.spawn(async move {
                let result = protocol.send(link.clone(), event, sent, tap).await;
                result.map_err(|e| {
                    Error::io(format_args!("send to {} at {}", link.callee.component, link.callee.address()), e)
                })
            });
        }
        tokio::select! {
            biased;
            Some(sent) = self.sending.join_next() => sent.map_err(|error| Error::io("send a trigger", error))?,
            () = self.tap.wait(until) => Ok(()),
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
        tap.wait(limit).await;
    }
}
