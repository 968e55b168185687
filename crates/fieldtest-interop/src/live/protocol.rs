use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;

use super::{Recorded, Tap};
use crate::{Error, Event, Interface, Kind, Link};

/// A plug-in's work in progress. It runs on Tokio.
pub type Task<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Turns one protocol's traffic into [`Event`]s, and sends its triggers. `examples/line_protocol.rs` writes one.
///
/// Its own rule fields are declared to the [`Loader`](crate::Loader::fields), so that replaying needs no plug-in.
pub trait Protocol: Send + Sync + 'static {
    /// The scheme of the URLs that it serves.
    fn name(&self) -> &str;

    /// Listens at the link's address, spawns what forwards and records, and returns the address that it got.
    ///
    /// Record each message before forwarding its last byte, so that causes come before their effects.
    fn proxy(&self, link: Arc<Link>, tap: Tap) -> Task<'_, io::Result<SocketAddr>>;

    /// Sends a trigger, which is already recorded as `sent`, and records any reply before returning.
    fn send(&self, link: Arc<Link>, event: Event, sent: Recorded, tap: Tap) -> Task<'_, io::Result<()>> {
        let _ = (link, event, sent, tap);
        Box::pin(async { Err(io::Error::other("its plug-in only watches")) })
    }
}

/// The plug-ins of one run.
#[derive(Clone, Default)]
#[must_use]
pub struct Protocols(Vec<Arc<dyn Protocol>>);

impl Protocols {
    /// Those that this crate's features turn on.
    pub fn built_in() -> Self {
        Self(vec![
            #[cfg(feature = "http")]
            Arc::new(super::http::Http::default()),
            #[cfg(feature = "mqtt")]
            Arc::new(super::mqtt::Mqtt::default()),
            #[cfg(feature = "coap")]
            Arc::new(super::coap::Coap),
        ])
    }

    /// Adds a plug-in, in place of any of the same name.
    pub fn protocol(mut self, protocol: impl Protocol) -> Self {
        self.0.push(Arc::new(protocol));
        self
    }

    pub(super) fn of(&self, interface: &Interface) -> Result<Arc<dyn Protocol>, Error> {
        let name = interface.protocol();
        let refuse = |cause: String| Error::io(format_args!("reach {}", interface.component), cause);
        match self.0.iter().rfind(|protocol| protocol.name() == name) {
            Some(_) if interface.is_tls() && cfg!(not(feature = "tls")) => Err(refuse(super::net::NO_TLS.to_owned())),
            Some(protocol) => Ok(protocol.clone()),
            None if ["http", "mqtt", "coap"].contains(&name) => {
                Err(refuse(format!("turn on fieldtest-interop's feature `{name}`")))
            }
            None => Err(refuse(format!("no plug-in speaks `{name}`"))),
        }
    }
}

impl Link {
    /// A message from the caller to the callee.
    pub fn onward(&self, kind: Kind) -> Event {
        Event::new(self.callee.protocol(), kind, &self.caller, &self.callee.component)
            .field("interface", &*self.callee.name)
    }

    /// A message from the callee to the caller.
    pub fn back(&self, kind: Kind) -> Event {
        Event::new(self.callee.protocol(), kind, &self.callee.component, &self.caller)
            .field("interface", &*self.callee.name)
    }
}
