//! A Python server of tests/peers, which answers a line of JSON with another.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value as Json;

/// A child process that ends when dropped.
pub(crate) struct Running(pub(crate) Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub(crate) struct Peer {
    process: Running,
    lines: BufReader<ChildStdout>,
    pub(crate) port: Json,
}

impl Peer {
    pub(crate) fn start(script: &str, arguments: &[&str]) -> Self {
        let mut python = Command::new("python3");
        python.arg(format!("{}/tests/peers/{script}", env!("CARGO_MANIFEST_DIR"))).args(arguments);
        let mut process = Running(python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("python3"));
        let mut peer = Self { lines: BufReader::new(process.0.stdout.take().unwrap()), process, port: Json::Null };
        peer.port = peer.line();
        peer
    }

    pub(crate) fn ask(&mut self, question: Json) -> Json {
        writeln!(self.process.0.stdin.as_ref().unwrap(), "{question}").unwrap();
        self.line()
    }

    fn line(&mut self) -> Json {
        let mut line = String::new();
        self.lines.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("the peer ended; are the packages of .ci/needs/adapter.pip installed?")
    }
}
