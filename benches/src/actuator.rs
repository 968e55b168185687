//! The simulated actuator as the adapter's benches reach it.

use std::sync::{Arc, mpsc};

use anyhow::Result;
use fieldtest_adapter::bridge::{Bridge, DEFAULT_TOPIC, Options, Remote};
use fieldtest_adapter::{Device, SignalMap};
use fieldtest_sim::actuator::Server;
use tokio::sync::oneshot;

use crate::Peers;

/// How many neighbouring settings it has.
pub const SETTINGS: usize = 100;

/// A map of `position`, `stop` and some settings. Past [`SETTINGS`], they are the same ones under new names.
pub fn map(url: &str, settings: usize) -> String {
    let (head, setting): (_, fn(usize) -> String) = match url.starts_with("opc") {
        true => (
            "security = 'none'\n[methods]\nstop.node = 'ns=2;s=Stop'\n[signals]\nposition.node = 'ns=2;s=Position'",
            |n| format!("node = 'nsu=urn:example:actuator;s=Setting{n}'"),
        ),
        false => (
            "[methods]\nstop = { coil = 1, value = true }\n[signals]\nposition = { input = 0, type = 'u16', scale = 0.1 }",
            |n| format!("holding = {}\ntype = 'u16'", 100 + n),
        ),
    };
    let table = |(n, name)| format!("[signals.{name}]\n{}\nwritable = true\n", setting(n % SETTINGS));
    let tables: String = setting_names(settings).iter().enumerate().map(table).collect();
    format!("[device]\nurl = '{url}'\n{head}\n{tables}")
}

/// The names that [`map`] gives its settings.
pub fn setting_names(settings: usize) -> Vec<String> {
    (0..settings).map(|n| format!("s{n}")).collect()
}

/// The device on a server, with all its settings.
pub fn open(server: &Server) -> Result<Arc<dyn Device>> {
    Ok(SignalMap::from_toml(&map(server.url(), SETTINGS))?.open()?)
}

/// The seconds that each of `runs` operations takes pymodbus, asyncua or paho-mqtt, whichever speaks to `url`.
pub fn python_times(peers: &Peers, url: &str, operation: &str, runs: usize) -> Result<Vec<f64>> {
    peers.run("adapter.py", [url, operation, &runs.to_string()])
}

/// A bridge on a thread of its own, as it would have a process, and the device at its near end.
pub struct Bridged {
    /// What goes through the bridge.
    pub remote: Arc<Remote>,
    _stop: oneshot::Sender<()>,
}

impl Bridged {
    /// Serves the device on `server` until dropped.
    pub fn start(options: &Options, server: &Server) -> Result<Self> {
        let (device, broker) = (open(server)?, options.clone());
        let ((ready, connected), (_stop, stopped)) = (mpsc::channel(), oneshot::channel());
        let serve = async move {
            let bridge = Bridge::connect(&broker, DEFAULT_TOPIC).await;
            ready.send(bridge.as_ref().map(drop).map_err(Clone::clone))?;
            tokio::select! {
                Err(error) = bridge?.serve(&*device) => Err(error.into()),
                _ = stopped => anyhow::Ok(()),
            }
        };
        std::thread::spawn(|| tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(serve));
        connected.recv()??;
        Ok(Self { remote: Remote::new(options, DEFAULT_TOPIC).into(), _stop })
    }
}
