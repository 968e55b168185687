use crate::{Error, Loopback};
use mqtt5::broker::config::{StorageBackend, StorageConfig};
use mqtt5::broker::{BrokerConfig, MqttBroker};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::mpsc;
use std::thread::JoinHandle;
use tokio::sync::oneshot;

/// A broker for MQTT 3.1.1 and 5 on loopback. It runs on its own thread, keeps everything in
/// memory, and stops when dropped.
#[derive(Debug)]
pub struct Broker {
    place: Loopback,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Broker {
    /// Starts on a free port. It accepts connections once this returns.
    pub fn start() -> Result<Self, Error> {
        Self::start_on(0)
    }

    /// Starts on `port`, such as that of a broker that was just dropped.
    pub fn start_on(port: u16) -> Result<Self, Error> {
        let (ready, bound) = mpsc::channel();
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new().name("mqtt-broker".into()).spawn(move || {
            if let Err(error) = serve(port, &ready, stopped) {
                let _ = ready.send(Err(Error::Start(error.to_string())));
            }
        });
        let thread = thread.map_err(|error| Error::Start(error.to_string()))?;
        let addr = bound.recv().map_err(|error| Error::Start(error.to_string()))??;
        Ok(Self { place: Loopback(addr), running: Some((stop, thread)) })
    }
}

impl std::ops::Deref for Broker {
    type Target = Loopback;

    fn deref(&self) -> &Loopback {
        &self.place
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

fn serve(
    port: u16,
    ready: &mpsc::Sender<Result<SocketAddr, Error>>,
    stopped: oneshot::Receiver<()>,
) -> Result<(), Box<dyn std::error::Error>> {
    // The defaults listen everywhere, write to the working directory and drop a slow client's messages.
    let storage = StorageConfig::new()
        .with_backend(StorageBackend::Memory)
        .with_max_queued_messages_per_client(1_000_000)
        .with_max_queued_bytes_per_client(1 << 30);
    let config = BrokerConfig::new().with_bind_address((Ipv4Addr::LOCALHOST, port)).with_storage(storage);
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut broker = MqttBroker::with_config(config).await?;
        let _ = ready.send(Ok(broker.local_addr().ok_or("it has no listener")?));
        tokio::select! {
            outcome = broker.run() => outcome?,
            _ = stopped => {}
        }
        Ok(())
    })
}
