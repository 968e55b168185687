use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use crate::trace::MAX_TRACE_BYTES;
use crate::{Error, Event};

/// A run that has recorded this much ends there. It leaves room for the trace to grow when written as text.
const MAX_RECORDED: usize = MAX_TRACE_BYTES / 2;

/// The one point at which a run's messages get their order and their times.
#[derive(Clone)]
pub struct Tap(Arc<Shared>);

struct Shared {
    start: Instant,
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    events: Vec<Event>,
    /// The latest time given out. Each message is later, so none falls into a span already judged silent.
    last: Duration,
    exchanges: u64,
    bytes: usize,
    busy: usize,
    was_busy: bool,
    is_stopped: bool,
    failure: Option<Error>,
}

/// What has happened since the runner last asked.
pub(super) struct News {
    pub(super) events: Vec<Event>,
    pub(super) now: Duration,
    pub(super) is_busy: bool,
    pub(super) was_busy: bool,
    pub(super) is_stopped: bool,
    pub(super) failure: Option<Error>,
}

/// A recorded message, to which a reply can be tied.
#[derive(Debug, Clone, Copy)]
pub struct Recorded {
    exchange: u64,
    pub(super) at: Duration,
}

/// While one is held, a run that has its verdict waits a little before closing its proxies.
#[derive(Debug)]
pub struct Busy(Tap);

impl Tap {
    pub(super) fn new() -> Self {
        Self(Arc::new(Shared { start: Instant::now(), state: Mutex::default(), changed: Notify::new() }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state());
        self.0.changed.notify_one();
        result
    }

    pub(super) fn now(&self) -> Duration {
        Duration::from_micros(self.0.start.elapsed().as_micros() as u64)
    }

    /// Gives a message its time and an exchange number of its own.
    pub fn record(&self, event: Event) -> Recorded {
        self.stamp(event, None)
    }

    /// Gives a reply its time, its request's exchange number and its `duration`.
    pub fn record_reply(&self, request: Recorded, reply: Event) -> Recorded {
        self.stamp(reply, Some(request))
    }

    fn stamp(&self, mut event: Event, request: Option<Recorded>) -> Recorded {
        self.change(|state| {
            let at = self.now().max(state.last + Duration::from_micros(1));
            state.exchanges += u64::from(request.is_none());
            let exchange = request.map_or(state.exchanges, |request| request.exchange);
            if let Some(request) = request {
                event.fields.insert("duration", at.saturating_sub(request.at).as_micros() as f64 / 1e3);
            }
            state.bytes = state.bytes.saturating_add(event.weight());
            if state.bytes <= MAX_RECORDED {
                state.last = at;
                state.events.push(event.at(at).exchange(exchange));
            }
            Recorded { exchange, at }
        })
    }

    /// Says that an exchange is under way through a proxy.
    pub fn busy(&self) -> Busy {
        let mut state = self.state();
        (state.busy, state.was_busy) = (state.busy + 1, true);
        Busy(self.clone())
    }

    /// Ends the run with an error, since messages may be being missed.
    pub fn fail(&self, error: Error) {
        self.change(|state| _ = state.failure.get_or_insert(error));
    }

    pub(super) fn stop(&self) {
        self.change(|state| state.is_stopped = true);
    }

    pub(super) fn news(&self) -> News {
        let mut state = self.state();
        let is_full = state.bytes > MAX_RECORDED;
        if !is_full {
            state.last = state.last.max(self.now());
        }
        News {
            events: std::mem::take(&mut state.events),
            now: state.last,
            is_busy: state.busy > 0,
            was_busy: state.was_busy,
            is_stopped: state.is_stopped || is_full,
            failure: state.failure.take(),
        }
    }

    /// Waits for news.
    pub(super) async fn changed(&self) {
        self.0.changed.notified().await;
    }

    pub(super) fn instant_of(&self, time: Duration) -> Instant {
        self.0.start + time
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.change(|state| state.busy -= 1);
    }
}

impl std::fmt::Debug for Tap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tap").finish_non_exhaustive()
    }
}
