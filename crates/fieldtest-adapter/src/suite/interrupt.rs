//! Ctrl-C and SIGTERM: held back while a suite has a teardown to run, and fatal as usual at any other time.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

const CHECK_EVERY: Duration = Duration::from_millis(20);

/// Never cleared: after a Ctrl-C, no later test in the process may start the machinery again.
static RECEIVED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static IS_IDLE: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// How many suites are running; `None` until the handlers are installed.
static RUNNING: Mutex<Option<usize>> = Mutex::new(None);

/// Holds the signals back while it lives.
pub(super) struct Interrupts(());

impl Interrupts {
    pub(super) fn catch() -> io::Result<Self> {
        let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
        if running.is_none() {
            for signal in [SIGINT, SIGTERM] {
                flag::register_conditional_default(signal, Arc::clone(&IS_IDLE))?;
                flag::register(signal, Arc::clone(&RECEIVED))?;
            }
        }
        *running.get_or_insert(0) += 1;
        IS_IDLE.store(false, SeqCst);
        Ok(Self(()))
    }

    pub(super) async fn received(&self) {
        while !RECEIVED.load(SeqCst) {
            tokio::time::sleep(CHECK_EVERY).await;
        }
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        if let Some(running) = RUNNING.lock().unwrap_or_else(PoisonError::into_inner).as_mut() {
            *running -= 1;
            IS_IDLE.store(*running == 0, SeqCst);
        }
    }
}
