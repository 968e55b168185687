//! An example program that serves a page, and the requests that the page would make.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// A running program, which is ended when this is dropped.
#[derive(Debug)]
pub struct Page {
    process: Child,
    address: String,
}

impl Page {
    pub(super) fn start(command: &mut Command) -> Result<Self> {
        let (mut page, mut line) =
            (Self { process: command.stdout(Stdio::piped()).spawn()?, address: String::new() }, String::new());
        BufReader::new(page.process.stdout.as_mut().context("no output")?).read_line(&mut line)?;
        page.address = line.split('/').nth(2).with_context(|| format!("no address in `{line}`"))?.to_owned();
        Ok(page)
    }

    pub(super) fn process_id(&self) -> u32 {
        self.process.id()
    }

    /// Posts to a route, and reads the whole answer.
    pub fn post(&self, route: &str, body: &Value) -> Result<()> {
        let (mut stream, body, mut answer) = (TcpStream::connect(&self.address)?, body.to_string(), String::new());
        let head = format!("POST /{route} HTTP/1.0\r\nHost: {}\r\nContent-Length: {}", self.address, body.len());
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
        stream.read_to_string(&mut answer)?;
        ensure!(answer.split(' ').nth(1) == Some("200"), "{route}: {answer:.500}");
        Ok(())
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
