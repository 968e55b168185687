//! Live runs: proxies between the parties, and triggers sent to them.
//!
//! ```no_run
//! use fieldtest_interop::Model;
//! use fieldtest_interop::live::Live;
//!
//! let model = Model::load("reading-reaches-dashboard.toml")?;
//! let live = Live::open(model.architecture())?;
//! println!("start the gateway with DASHBOARD={}", live.url("gateway", "dashboard")?);
//! live.run(&model)?.assert_pass();
//! # Ok::<(), fieldtest_interop::Error>(())
//! ```

#[cfg(feature = "coap")]
mod coap;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "mqtt")]
mod mqtt;
mod net;
mod pace;
mod protocol;
mod runner;
mod tap;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::sync::oneshot;
use url::{Position, Url};

#[cfg(all(fuzzing, feature = "coap"))]
pub use self::coap::read_coap;
#[cfg(all(fuzzing, feature = "http"))]
pub use self::http::read_http;
#[cfg(all(fuzzing, feature = "mqtt"))]
pub use self::mqtt::read_mqtt;
pub use self::net::{Stream, accept, connect};
pub use self::protocol::{Protocol, Protocols, Task};
use self::runner::{Runner, Watcher};
pub use self::tap::{Busy, Recorded, Tap};
use crate::{Architecture, Error, Evaluator, Event, Link, Model, Outcome, Trace};

const GRACE: Duration = Duration::from_secs(1);

type Job = Box<dyn FnOnce(Protocols) -> Task<'static, ()> + Send>;

/// A link's proxy, listening.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Proxy {
    /// Whose it is, and where it leads.
    pub link: Link,
    /// Where it listens.
    pub address: SocketAddr,
}

impl Proxy {
    /// What the caller should use in place of the interface's URL. It is never encrypted.
    pub fn url(&self) -> Url {
        let (callee, mut address) = (&self.link.callee, self.address);
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let url =
            format!("{}://{address}{}", callee.protocol(), &callee.url[Position::BeforePath..Position::AfterPath]);
        Url::parse(&url).unwrap_or_else(|_| callee.url.clone())
    }
}

/// Ends a run early from another thread, with the verdict that it has so far.
#[derive(Debug, Clone)]
pub struct Stopper(Tap);

impl Stopper {
    /// Ends the run.
    pub fn stop(&self) {
        self.0.stop();
    }
}

/// Open proxies. They forward and note every message from the start, on a thread of their own, until dropped.
pub struct Live {
    architecture: Architecture,
    proxies: Vec<Proxy>,
    tap: Tap,
    timeout: Option<Duration>,
    grace: Duration,
    watcher: Option<Watcher>,
    job: Option<oneshot::Sender<Job>>,
    thread: Option<JoinHandle<()>>,
}

impl Live {
    /// Opens a proxy for each link. All are listening when this returns.
    pub fn open(architecture: &Architecture) -> Result<Self, Error> {
        Self::open_with(architecture, Protocols::built_in())
    }

    /// The same with plug-ins.
    pub fn open_with(architecture: &Architecture, protocols: Protocols) -> Result<Self, Error> {
        let (tap, links) = (Tap::new(), architecture.links().to_vec());
        let (ready, listening) = mpsc::channel();
        let (job, awaited) = oneshot::channel::<Job>();
        let own_tap = tap.clone();
        let serve = move || match tokio::runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => {
                runtime.block_on(async {
                    let _ = ready.send(listen(links, &protocols, &own_tap).await);
                    if let Ok(job) = awaited.await {
                        // Tokio asks the system for events each time that it wakes this future, but not a task.
                        let _ = tokio::spawn(job(protocols)).await;
                    }
                });
                runtime.shutdown_background();
            }
            Err(error) => _ = ready.send(Err(Error::io("start the proxies", error))),
        };
        let thread = thread::Builder::new().name("fieldtest-interop".into()).spawn(serve);
        let thread = Some(thread.map_err(|error| Error::io("start the proxies", error))?);
        let proxies = listening.recv().map_err(|_| stopped())??;
        let architecture = architecture.clone();
        Ok(Self { architecture, proxies, tap, timeout: None, grace: GRACE, watcher: None, job: Some(job), thread })
    }

    /// The proxies.
    pub fn proxies(&self) -> &[Proxy] {
        &self.proxies
    }

    /// The proxy through which `caller` reaches a component or `component.interface`.
    pub fn proxy(&self, caller: &str, callee: &str) -> Result<&Proxy, Error> {
        let refuse = |cause| Error::io(format_args!("find the proxy from {caller} to {callee}"), cause);
        let interface = self.architecture.only(callee).map_err(refuse)?;
        let found = self.proxies.iter().find(|proxy| proxy.link.caller == caller && proxy.link.callee == *interface);
        found.ok_or_else(|| refuse(format!("no component called `{caller}` calls it")))
    }

    /// The URL that `caller` should use for a component or `component.interface`.
    pub fn url(&self, caller: &str, callee: &str) -> Result<Url, Error> {
        self.proxy(caller, callee).map(Proxy::url)
    }

    /// A way to end the run early.
    pub fn stopper(&self) -> Stopper {
        Stopper(self.tap.clone())
    }

    /// Limits the run's length, in place of [`Model::timeout`].
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout.min(fieldtest_core::duration::LONGEST));
        self
    }

    /// How long to go on watching after a missed deadline, to tell a late message from none. A second by default.
    #[must_use]
    pub fn grace(mut self, grace: Duration) -> Self {
        self.grace = grace.min(fieldtest_core::duration::LONGEST);
        self
    }

    /// Calls `watcher` after each message, and with `None` when only time has moved the run on.
    /// The message is as it was seen, credentials included.
    #[must_use]
    pub fn watch(mut self, watcher: impl FnMut(Option<&Event>, &Evaluator) + Send + 'static) -> Self {
        self.watcher = Some(Box::new(watcher));
        self
    }

    /// Sends the model's triggers, judges the messages from the opening on, and waits for the verdict.
    pub fn run(mut self, model: &Model) -> Result<Outcome, Error> {
        let (done, result) = mpsc::channel();
        self.start(model, move |outcome| _ = done.send(outcome));
        result.recv().map_err(|_| stopped())?
    }

    /// The same without blocking, under any async runtime.
    pub async fn run_async(mut self, model: &Model) -> Result<Outcome, Error> {
        let (done, result) = oneshot::channel();
        self.start(model, move |outcome| _ = done.send(outcome));
        result.await.map_err(|_| stopped())?
    }

    fn start(&mut self, model: &Model, done: impl FnOnce(Result<Outcome, Error>) + Send + 'static) {
        let timeout = self.timeout.unwrap_or_else(|| model.timeout());
        let (model, tap, watcher, grace) = (model.clone(), self.tap.clone(), self.watcher.take(), self.grace);
        self.hand_over(Box::new(move |protocols| {
            Box::pin(async move { done(Runner::new(&model, protocols, tap, watcher, grace).run(timeout).await) })
        }));
    }

    fn hand_over(&mut self, job: Job) {
        // If the thread has gone, the job's channel closes and its caller learns of it there.
        let _ = self.job.take().map(|sender| sender.send(job));
    }

    /// Judges nothing: waits for the [`timeout`](Self::timeout) or a [`Stopper`], and returns what was seen.
    pub fn record(mut self) -> Result<Trace, Error> {
        let (done, result) = mpsc::channel();
        let (tap, timeout) = (self.tap.clone(), self.timeout.unwrap_or(fieldtest_core::duration::LONGEST));
        self.hand_over(Box::new(move |_| Box::pin(async move { _ = done.send(runner::record(tap, timeout).await) })));
        Ok(Trace { secrets: self.architecture.secrets.clone(), ..result.recv().map_err(|_| stopped())? })
    }
}

async fn listen(links: Vec<Link>, protocols: &Protocols, tap: &Tap) -> Result<Vec<Proxy>, Error> {
    let mut proxies = Vec::new();
    for link in links {
        let listening = protocols.of(&link.callee)?.proxy(Arc::new(link.clone()), tap.clone()).await;
        let action = format!("listen on {} for {} calling {}", link.listen, link.caller, link.callee.component);
        proxies.push(Proxy { address: listening.map_err(|error| Error::io(action, error))?, link });
    }
    Ok(proxies)
}

fn stopped() -> Error {
    Error::io("go on with the run", "the thread of the proxies has stopped")
}

impl Drop for Live {
    fn drop(&mut self) {
        self.tap.stop();
        self.job = None;
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl std::fmt::Debug for Live {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Live").field("proxies", &self.proxies).finish_non_exhaustive()
    }
}
