use crate::{Error, Loopback, port};
use std::fs::{self, File};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{io, thread};
use tempfile::TempDir;
use tokio::net::TcpSocket;

/// An installed Mosquitto, run on a free loopback port until dropped.
///
/// It allows anonymous clients, has no queue limit, and keeps sessions across [`restart`](Self::restart).
#[derive(Debug)]
pub struct Mosquitto {
    place: Loopback,
    directory: TempDir,
    process: Child,
    _reservation: Option<TcpSocket>,
}

impl Mosquitto {
    /// Starts it, and waits until it listens.
    pub fn start() -> Result<Self, Error> {
        Self::start_configured("")
    }

    /// Starts it with more lines of configuration, which follow the `listener` line and override ours.
    pub fn start_configured(extra: &str) -> Result<Self, Error> {
        let start = || {
            let (addr, _reservation) = port::reserve()?;
            let directory = tempfile::tempdir()?;
            // `user` matters only to root, who would otherwise lose access to the directory.
            let config = format!(
                "listener {} 127.0.0.1\nuser root\nallow_anonymous true\nset_tcp_nodelay true\n\
                 max_queued_messages 0\npersistence true\npersistence_location {}/\n{extra}\n",
                addr.port(),
                directory.path().display(),
            );
            fs::write(directory.path().join("mosquitto.conf"), config)?;
            let process = launch(directory.path(), addr)?;
            Ok(Self { place: Loopback(addr), directory, process, _reservation })
        };
        start().map_err(failed)
    }

    /// Stops it as a service manager would, so that it saves its sessions, and starts it again.
    pub fn restart(&mut self) -> Result<(), Error> {
        let terminate = format!("kill -TERM {}", self.process.id());
        Command::new("sh").args(["-c", &terminate]).status().map_err(failed)?;
        self.process.wait().map_err(failed)?;
        self.process = launch(self.directory.path(), self.addr()).map_err(failed)?;
        Ok(())
    }
}

impl std::ops::Deref for Mosquitto {
    type Target = Loopback;

    fn deref(&self) -> &Loopback {
        &self.place
    }
}

impl Drop for Mosquitto {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn launch(directory: &Path, addr: SocketAddr) -> io::Result<Child> {
    let log = directory.join("log");
    let mut process = Command::new("mosquitto")
        .arg("-c")
        .arg(directory.join("mosquitto.conf"))
        .stderr(File::create(&log)?)
        .spawn()?;
    let deadline = Instant::now() + Duration::from_secs(30);
    while TcpStream::connect(addr).is_err() {
        if process.try_wait()?.is_some() || Instant::now() > deadline {
            let _ = process.kill();
            process.wait()?;
            return Err(io::Error::other(fs::read_to_string(log)?));
        }
        thread::sleep(Duration::from_millis(10));
    }
    Ok(process)
}

fn failed(error: io::Error) -> Error {
    Error::Start(format!("mosquitto: {error}"))
}
