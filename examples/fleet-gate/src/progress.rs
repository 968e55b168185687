//! Progress on standard error, on a terminal only.

use std::io::{IsTerminal, Write, stderr};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use fieldtest_core::text::printable;

/// Does work of unknown length, and shows what it is and how long it has taken.
pub(crate) fn during<T>(doing: &str, work: impl FnOnce() -> T) -> T {
    let (mut line, start) = (StatusLine::new(), Instant::now());
    line.show(|| doing.to_owned());
    std::thread::scope(|scope| {
        let (_working, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            while done.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                line.show(|| format!("{doing}, {} s so far", start.elapsed().as_secs()));
            }
        });
        work()
    })
}

/// One line that is written over, and wiped when dropped.
pub(crate) struct StatusLine {
    is_terminal: bool,
    shown: Option<Instant>,
}

impl StatusLine {
    pub(crate) fn new() -> Self {
        Self { is_terminal: stderr().is_terminal(), shown: None }
    }

    /// Shows the text, unless the last was shown a moment ago.
    pub(crate) fn show(&mut self, text: impl FnOnce() -> String) {
        if self.is_terminal && self.shown.is_none_or(|shown| shown.elapsed() > Duration::from_millis(50)) {
            let _ = write!(stderr(), "\r\x1b[K{}", printable(&text()));
            self.shown = Some(Instant::now());
        }
    }

    pub(crate) fn wipe(&mut self) {
        if self.shown.take().is_some() {
            let _ = write!(stderr(), "\r\x1b[K");
        }
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        self.wipe();
    }
}
