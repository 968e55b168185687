//! Cloud and IoT services that pass a reading along, after case one of the interoperability paper.
//!
//! An NGSI-10 context `broker` notifies an event processor (`cep`), which raises an XML event above 40 °C. An `adaptor`
//! turns that into a binary frame for the `bigdata` service, which files it in a CDMI object `store`. A `monitor` also
//! calls the store. The paper names the services and their formats; the messages are a reconstruction.
//!
//! ```
//! use fieldtest_sim::services::{Fault, Services};
//!
//! let services = Services::start(Fault::named("cep-sends-json"))?;
//! services.connect(|_caller, _callee| None)?;
//! assert!(services.urls().any(|(name, url)| name == "broker" && url.starts_with("http://127.0.0.1:")));
//! # Ok::<(), std::io::Error>(())
//! ```

mod broker;
mod fault;
mod pipeline;
mod store;
mod web;

use std::collections::HashMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

pub use self::fault::Fault;
use self::web::Message;

const SERVERS: [&str; 5] = ["broker", "cep", "adaptor", "bigdata", "store"];

/// Who calls whom.
pub const LINKS: [(&str, &str); 6] = [
    ("cep", "broker"),
    ("broker", "cep"),
    ("cep", "adaptor"),
    ("adaptor", "bigdata"),
    ("bigdata", "store"),
    ("monitor", "store"),
];

/// How long a slow service takes.
const SLOWNESS: Duration = Duration::from_millis(2500);

/// The running services. They stop when dropped.
#[derive(Debug)]
pub struct Services {
    addresses: Vec<SocketAddr>,
    system: Arc<System>,
    runtime: Handle,
    stop: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

#[derive(Debug, Default)]
struct System {
    fault: Option<Fault>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    routes: HashMap<(&'static str, &'static str), SocketAddr>,
    context: broker::Context,
    uncommitted: Option<(String, f64)>,
    objects: HashMap<String, serde_json::Value>,
}

impl System {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn has(&self, fault: Fault) -> bool {
        self.fault == Some(fault)
    }

    /// The sound choice, unless `fault` is on.
    fn unless<T>(&self, fault: Fault, sound: T, faulty: T) -> T {
        if self.has(fault) { faulty } else { sound }
    }

    async fn dawdle_if(&self, fault: Fault) {
        if self.has(fault) {
            tokio::time::sleep(SLOWNESS).await;
        }
    }

    /// Like many real services, these carry on whatever the answer.
    async fn call(&self, caller: &'static str, callee: &'static str, request: Message) {
        let address = self.state().routes.get(&(caller, callee)).copied();
        if let Some(address) = address {
            let _ = web::call(address, request).await;
        }
    }

    async fn answer(self: Arc<Self>, server: &str, request: Message) -> Message {
        match (server, request.line.as_str()) {
            (_, "GET /health") => Message::reply(204),
            ("broker", _) => broker::answer(&self, &request),
            ("store", _) => store::answer(&self, &request).await,
            _ => pipeline::answer(self, server, request),
        }
    }
}

impl Services {
    /// Starts the five servers. They answer at once, and call each other after [`connect`](Self::connect).
    pub fn start(fault: Option<Fault>) -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let system = Arc::new(System { fault, ..System::default() });
        let mut addresses = Vec::new();
        for server in SERVERS {
            let _inside = runtime.enter();
            let system = system.clone();
            if server == "store" && system.has(Fault::StoreDown) {
                // A socket that is bound and does not listen refuses callers, and keeps its port from other tests.
                let socket = tokio::net::TcpSocket::new_v4()?;
                socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
                addresses.push(socket.local_addr()?);
                runtime.spawn(async move { (std::future::pending::<()>().await, socket) });
                continue;
            }
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            listener.set_nonblocking(true)?;
            addresses.push(listener.local_addr()?);
            runtime.spawn(web::serve(listener.try_into()?, move |request| system.clone().answer(server, request)));
        }
        let (handle, (stop, stopped)) = (runtime.handle().clone(), oneshot::channel());
        let thread = thread::Builder::new().name("services".into()).spawn(move || _ = runtime.block_on(stopped))?;
        Ok(Self { addresses, system, runtime: handle, stop: Some((stop, thread)) })
    }

    /// Each server's name, and its URL with no path.
    pub fn urls(&self) -> impl Iterator<Item = (&'static str, String)> {
        SERVERS.into_iter().zip(&self.addresses).map(|(name, address)| (name, format!("http://{address}")))
    }

    /// Tells each caller of [`LINKS`] the address for its callee; with `None` it calls directly. Each then checks its
    /// callee's health, and the event processor subscribes, before this returns.
    pub fn connect(&self, mut address_for: impl FnMut(&str, &str) -> Option<SocketAddr>) -> io::Result<()> {
        for (caller, callee) in LINKS {
            let direct = SERVERS.into_iter().zip(&self.addresses).find(|(name, _)| *name == callee).map(|(_, at)| *at);
            self.system.state().routes.extend(address_for(caller, callee).or(direct).map(|at| ((caller, callee), at)));
        }
        let (system, (done, finished)) = (self.system.clone(), mpsc::channel());
        self.runtime.spawn(async move {
            for (caller, callee) in LINKS {
                system.call(caller, callee, Message::request("GET /health")).await;
            }
            pipeline::subscribe(&system).await;
            let _ = done.send(());
        });
        finished.recv_timeout(Duration::from_secs(60)).map_err(io::Error::other)
    }
}

impl Drop for Services {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.stop.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
