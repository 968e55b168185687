//! CoAP over UDP (RFC 7252), with blocks (RFC 7959) and observation (RFC 7641).

mod client;
mod options;
mod transfers;

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use indexmap::IndexMap;
use tokio::net::{UdpSocket, lookup_host};
use tokio::sync::mpsc;

use self::transfers::Transfers;
use super::{Protocol, Recorded, Tap, Task};
use crate::{Error, Event, Interface, Link};

const MAX_DATAGRAM: usize = 65_535;

/// Each peer has a socket towards the service. Past this many, the one that has been quiet longest is dropped.
const MAX_PEERS: usize = 256;
const QUEUED_DATAGRAMS: usize = 256;

pub(super) struct Coap;

impl Protocol for Coap {
    fn name(&self) -> &str {
        "coap"
    }

    fn proxy(&self, link: Arc<Link>, tap: Tap) -> Task<'_, io::Result<SocketAddr>> {
        Box::pin(async move {
            let socket = UdpSocket::bind(link.listen).await?;
            let address = socket.local_addr()?;
            super::net::refuse_loop(&link, address)?;
            tokio::spawn(listen(Arc::new(socket), link, tap));
            Ok(address)
        })
    }

    fn send(&self, link: Arc<Link>, event: Event, sent: Recorded, tap: Tap) -> Task<'_, io::Result<()>> {
        Box::pin(client::send(link, event, sent, tap))
    }
}

async fn socket_to(interface: &Interface) -> io::Result<UdpSocket> {
    // UDP cannot try one address after another, and small servers mostly listen on IPv4.
    let found = lookup_host(interface.address()).await?.min_by_key(SocketAddr::is_ipv6);
    let service = found.ok_or_else(|| io::Error::other("the host has no address"))?;
    let own: SocketAddr = match service {
        _ if service.ip().is_loopback() => (service.ip(), 0).into(),
        SocketAddr::V4(_) => (Ipv4Addr::UNSPECIFIED, 0).into(),
        SocketAddr::V6(_) => (Ipv6Addr::UNSPECIFIED, 0).into(),
    };
    let socket = UdpSocket::bind(own).await?;
    socket.connect(service).await.map(|()| socket)
}

async fn listen(socket: Arc<UdpSocket>, link: Arc<Link>, tap: Tap) {
    let (mut peers, mut buffer) = (IndexMap::<_, mpsc::Sender<Vec<u8>>>::new(), vec![0; MAX_DATAGRAM]);
    loop {
        let (length, peer) = match socket.recv_from(&mut buffer).await {
            Ok(received) => received,
            // Windows reports here that an earlier reply found its caller gone.
            Err(error) if error.kind() == io::ErrorKind::ConnectionReset => continue,
            Err(error) => return tap.fail(Error::io(format_args!("receive from {}", link.caller), error)),
        };
        let queue = peers.shift_remove(&peer).unwrap_or_else(|| {
            let (queue, datagrams) = mpsc::channel(QUEUED_DATAGRAMS);
            tokio::spawn(relay(datagrams, socket.clone(), peer, link.clone(), tap.clone()));
            queue
        });
        let _ = queue.send(buffer[..length].to_vec()).await;
        peers.insert(peer, queue);
        if peers.len() > MAX_PEERS {
            peers.shift_remove_index(0);
        }
    }
}

async fn relay(
    mut datagrams: mpsc::Receiver<Vec<u8>>,
    caller: Arc<UdpSocket>,
    peer: SocketAddr,
    link: Arc<Link>,
    tap: Tap,
) {
    let service = match socket_to(&link.callee).await {
        Ok(service) => service,
        Err(error) => return tap.fail(Error::io(format_args!("reach {}", link.callee.component), error)),
    };
    let (mut transfers, mut buffer) = (Transfers::new(link, tap), vec![0; MAX_DATAGRAM]);
    loop {
        tokio::select! {
            datagram = datagrams.recv() => {
                let Some(datagram) = datagram else { return };
                transfers.onward(&datagram);
                if let Err(error) = service.send(&datagram).await {
                    transfers.give_up(&error);
                }
            }
            received = receive(&service, &mut buffer) => match received {
                Ok(length) => {
                    transfers.back(&buffer[..length]);
                    let _ = caller.send_to(&buffer[..length], peer).await;
                }
                Err(error) => transfers.give_up(&error),
            },
        }
    }
}

/// Receives a datagram, or the news that nothing listens at the other end.
async fn receive(socket: &UdpSocket, buffer: &mut [u8]) -> io::Result<usize> {
    let refused =
        socket.async_io(tokio::io::Interest::ERROR, || socket.take_error()?.ok_or(io::ErrorKind::WouldBlock.into()));
    tokio::select! {
        received = socket.recv(buffer) => received,
        error = refused => Err(error?),
    }
}

/// Reads datagrams as the proxy does, each after a byte that gives its direction and length, for a fuzzer.
#[cfg(fuzzing)]
pub fn read_coap(link: &Link, mut datagrams: &[u8]) {
    let mut transfers = Transfers::new(Arc::new(link.clone()), Tap::new());
    while let Some((&lead, rest)) = datagrams.split_first() {
        let datagram;
        (datagram, datagrams) = rest.split_at(rest.len().min(usize::from(lead / 2)));
        if lead % 2 == 0 { transfers.onward(datagram) } else { transfers.back(datagram) }
    }
}
