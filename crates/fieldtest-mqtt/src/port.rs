//! A loopback port for a program that is yet to start. Other crates' tests include this file.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use tokio::net::TcpSocket;

/// A free port, and a socket that keeps others off it where the system lets the program bind beside it.
///
/// The socket never listens: a process that another thread is starting holds a copy for a moment, and a copy that
/// listened would answer in the program's place.
pub(crate) fn reserve() -> io::Result<(SocketAddr, Option<TcpSocket>)> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    Ok((socket.local_addr()?, cfg!(target_os = "linux").then_some(socket)))
}
