//! Real databases on free loopback ports.

#[path = "../../../fieldtest-mqtt/src/port.rs"]
mod port;

use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;
use tokio::net::TcpSocket;

pub(crate) struct Server {
    pub(crate) url: String,
    port: u16,
    command: Command,
    process: Option<Child>,
    _directory: TempDir,
    /// Bound but not listening, so no other test is given the port while the database is down.
    _reservation: Option<TcpSocket>,
}

impl Server {
    #[cfg(feature = "mysql")]
    pub(crate) fn mariadb() -> Self {
        Self::new("mysql://root@", "mariadbd", |data, port| {
            std::fs::create_dir(format!("{data}/fleet")).unwrap();
            let files = format!("--no-defaults --user=root --datadir={data} --innodb-log-file-size=16M");
            // InnoDB cannot recover from a kill until it has been shut down cleanly once.
            let mut bootstrap = Command::new("mariadbd");
            bootstrap.args(files.split(' ')).arg("--bootstrap").stdin(Stdio::null());
            assert!(bootstrap.output().expect("MariaDB is installed").status.success());
            format!("{files} --socket={data}/socket --bind-address=127.0.0.1 --port={port} --skip-grant-tables")
        })
    }

    #[cfg(feature = "mongodb")]
    pub(crate) fn mongodb() -> Self {
        Self::new("mongodb://", "mongod", |data, port| {
            format!("--dbpath {data} --bind_ip 127.0.0.1 --port {port} --nounixsocket")
        })
    }

    fn new(scheme: &str, program: &str, arguments: impl FnOnce(&str, u16) -> String) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let (address, _reservation) = port::reserve().unwrap();
        let port = address.port();
        let mut command = Command::new(program);
        command
            .args(arguments(directory.path().to_str().unwrap(), port).split(' '))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let url = format!("{scheme}127.0.0.1:{port}/fleet");
        let mut server = Self { url, port, command, process: None, _directory: directory, _reservation };
        server.start();
        server
    }

    pub(crate) fn start(&mut self) {
        let process = self.process.insert(self.command.spawn().expect("the database is installed"));
        let deadline = Instant::now() + Duration::from_secs(120);
        while TcpStream::connect(("127.0.0.1", self.port)).is_err() {
            assert!(
                process.try_wait().unwrap().is_none() && Instant::now() < deadline,
                "{:?} did not start",
                self.command
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    pub(crate) fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
