//! The TCP ends of a proxy.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};

use super::Tap;
use crate::{Error, Interface, Link};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub(super) const NO_TLS: &str = "turn on fieldtest-interop's feature `tls`";

/// A connection to a service, encrypted or not.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

/// Listens at a link's address, and spawns `serve` for each connection.
pub async fn accept<F: Future<Output: Send> + Send + 'static>(
    link: Arc<Link>,
    tap: Tap,
    serve: fn(TcpStream, Arc<Link>, Tap) -> F,
) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind(link.listen).await?;
    let address = listener.local_addr()?;
    refuse_loop(&link, address)?;
    tokio::spawn(async move {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let _ = stream.set_nodelay(true);
                    tokio::spawn(serve(stream, link.clone(), tap.clone()));
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    return tap.fail(Error::io(format_args!("accept a connection from {}", link.caller), error));
                }
            }
        }
    });
    Ok(address)
}

/// A proxy on the service's own address would call itself without end.
pub(super) fn refuse_loop(link: &Link, address: SocketAddr) -> io::Result<()> {
    let target = link.callee.address().replace("localhost", "127.0.0.1").parse::<SocketAddr>();
    let is_here = |target: SocketAddr| {
        target == address
            || (address.ip().is_unspecified() && target.ip().is_loopback() && target.port() == address.port())
    };
    if target.is_ok_and(is_here) { Err(io::Error::other("that is the address of the service itself")) } else { Ok(()) }
}

/// Connects to an interface, checking its certificate if its URL asks for TLS.
pub async fn connect(interface: &Interface) -> io::Result<Box<dyn Stream>> {
    let connecting = async {
        let stream = TcpStream::connect(interface.address()).await?;
        stream.set_nodelay(true)?;
        if interface.is_tls() { encrypt(stream, interface).await } else { Ok(Box::new(stream) as Box<dyn Stream>) }
    };
    tokio::time::timeout(CONNECT_TIMEOUT, connecting).await?
}

#[cfg(not(feature = "tls"))]
async fn encrypt(_: TcpStream, _: &Interface) -> io::Result<Box<dyn Stream>> {
    Err(io::Error::other(NO_TLS))
}

#[cfg(feature = "tls")]
async fn encrypt(stream: TcpStream, interface: &Interface) -> io::Result<Box<dyn Stream>> {
    let tls = interface.ca.iter().fold(fieldtest_mqtt::Tls::default(), fieldtest_mqtt::Tls::ca_file);
    let (connector, name) = tls.connector(interface.url.host_str().unwrap_or_default()).map_err(io::Error::other)?;
    Ok(Box::new(connector.connect(name, stream).await?))
}
