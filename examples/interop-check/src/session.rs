//! What `run` and `record` share: the time limit, the signals, and saying that the proxies are ready.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use fieldtest_core::{duration, text};
use fieldtest_interop::live::{Live, Stopper};
use serde_json::json;

#[derive(clap::Args)]
pub(crate) struct Session {
    /// Stop after this long, such as 10s [default: for `run`, the model's timeout; for `record`, never]
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    timeout: Option<Duration>,
    /// Once the proxies listen, write their URLs to this file as JSON
    #[arg(long, value_name = "FILE")]
    ready: Option<PathBuf>,
}

impl Session {
    pub(crate) fn prepare(&self, live: Live) -> anyhow::Result<Live> {
        stop_on_signal(live.stopper())?;
        let mut proxies = Vec::new();
        for proxy in live.proxies() {
            let (caller, callee, url) = (&proxy.link.caller, &proxy.link.callee, proxy.url());
            eprintln!("{caller} -> {}: {url}", callee.component);
            proxies.push(
                json!({ "caller": caller, "callee": callee.component, "interface": callee.name, "url": url.as_str() }),
            );
        }
        if let Some(path) = &self.ready {
            text::write(path, json!({ "proxies": proxies }).to_string())?;
        }
        // Scripts wait for this line, so it is written whether or not there is a terminal.
        eprintln!("ready");
        Ok(self.timeout.into_iter().fold(live, Live::timeout))
    }
}

/// Ctrl-C, or a container's stop, ends the run with the verdict and the trace that it has so far.
fn stop_on_signal(stopper: Stopper) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let _inside = runtime.enter();
    #[cfg(unix)]
    let signalled = {
        use tokio::signal::unix::{SignalKind, signal};
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        async move { tokio::select!(_ = interrupt.recv() => {}, _ = terminate.recv() => {}) }
    };
    #[cfg(not(unix))]
    let signalled = async { _ = tokio::signal::ctrl_c().await };
    std::thread::spawn(move || {
        runtime.block_on(signalled);
        stopper.stop();
    });
    Ok(())
}
