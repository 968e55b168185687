use crate::Options;
use std::net::SocketAddr;

/// Where a broker that this crate started listens. Each such broker derefs to one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Loopback(pub(crate) SocketAddr);

impl Loopback {
    /// Its address and port.
    pub fn addr(&self) -> SocketAddr {
        self.0
    }

    /// `mqtt://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("mqtt://{}", self.0)
    }

    /// Default options for connecting to it.
    pub fn options(&self) -> Options {
        Options::at(&self.0.ip().to_string(), self.0.port())
    }
}
