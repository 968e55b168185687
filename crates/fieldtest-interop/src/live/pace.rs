//! Keeps the thread awake for a reply that is about to come.
//!
//! A service on the same machine answers in less time than it takes to put a thread to sleep and wake it again.

use std::time::Duration;

use super::Tap;

/// The longest that a reply is awaited without sleeping.
const AWAKE: Duration = Duration::from_micros(200);
const MOST_RESTS: u32 = 1024;

#[derive(Default)]
pub(super) struct Pace {
    /// The end of the present wait without sleep.
    until: Option<Duration>,
    /// How many more triggers are awaited asleep.
    rests: u32,
    /// It doubles with each reply that is not that quick, so a distant service or a busy machine costs next to nothing.
    back_off: u32,
}

impl Pace {
    pub(super) fn note_sent(&mut self, at: Duration) {
        self.until = (self.rests == 0).then_some(at + AWAKE);
        self.rests = self.rests.saturating_sub(1);
    }

    pub(super) fn note_done(&mut self, now: Duration) {
        match self.until.take() {
            Some(until) if now > until => {
                (self.rests, self.back_off) = (self.back_off, (2 * self.back_off + 1).min(MOST_RESTS))
            }
            Some(_) => self.back_off -= self.back_off.div_ceil(16),
            None => {}
        }
    }

    /// Has the runtime poll its sockets rather than sleep on them. It never ends.
    pub(super) async fn stay_awake(&self, tap: &Tap) {
        while self.until.is_some_and(|until| tap.now() < until) {
            tokio::task::yield_now().await;
        }
        std::future::pending().await
    }
}
