use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::mpsc;
use std::thread::JoinHandle;

use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::oneshot;

/// A server on loopback, with a thread of its own. Dropping it closes its port and its connections.
#[derive(Debug)]
pub struct Server {
    url: String,
    addr: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    pub(super) fn start<F: Future>(
        scheme: &str,
        serve: impl FnOnce(TcpListener) -> io::Result<F> + Send + 'static,
    ) -> io::Result<Self> {
        let ((ready, started), (stop, stopped)) = (mpsc::channel(), oneshot::channel::<()>());
        let thread = std::thread::Builder::new().name("actuator".into()).spawn(move || {
            let run = async {
                let listener = listen()?;
                let (addr, serving) = (listener.local_addr()?, serve(listener)?);
                let _ = ready.send(Ok(addr));
                tokio::select! {
                    _ = serving => Ok(()),
                    _ = stopped => Ok(()),
                }
            };
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            if let Err(error) = runtime.and_then(|runtime| runtime.block_on(run)) {
                let _ = ready.send(Err(error));
            }
        })?;
        let addr = started.recv().map_err(io::Error::other)??;
        Ok(Self { url: format!("{scheme}://{addr}"), addr, running: Some((stop, thread)) })
    }

    /// `modbus-tcp://127.0.0.1:PORT` or `opc.tcp://127.0.0.1:PORT`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Where it listens.
    pub fn addr(&self) -> SocketAddr {
        self.addr
    }
}

/// Connections inherit the listener's options. With Nagle's delay, a reply that follows another closely waits 40 ms.
fn listen() -> io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    socket.set_nodelay(true)?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    socket.listen(1024)
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
