//! An MQTT 3.1.1 broker with a fault: a proxy that alters what clients send to a sound broker.

use std::io::{self, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

const CONNECT: u8 = 1;
const PUBLISH: u8 = 3;
const DISCONNECT: u8 = 14;

/// Where the flags stand in the body of a CONNECT, after the protocol's name and level.
const CONNECT_FLAGS: usize = 7;
const CLEAN_SESSION: u8 = 0x02;
const WILL_RETAIN: u8 = 0x20;
const RETAIN: u8 = 0x01;

/// How the broker seems to misbehave.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// It passes retained messages on, but does not keep them.
    DropsRetained,
    /// It treats every session as a clean one.
    ForgetsSessions,
    /// It does not publish the will of a client whose connection is cut.
    DropsWills,
    /// It publishes the will even after a goodbye.
    IgnoresGoodbye,
}

impl Fault {
    /// Every fault.
    pub const ALL: [Self; 4] = [Self::DropsRetained, Self::ForgetsSessions, Self::DropsWills, Self::IgnoresGoodbye];
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::DropsRetained => "drops retained messages",
            Self::ForgetsSessions => "forgets sessions",
            Self::DropsWills => "drops wills",
            Self::IgnoresGoodbye => "publishes wills after a goodbye",
        })
    }
}

/// The proxy. It takes no new client once it is dropped, and each connection ends with either of its ends.
#[derive(Debug)]
pub struct FaultyBroker {
    addr: SocketAddr,
    stopped: Arc<AtomicBool>,
    listening: Option<JoinHandle<()>>,
}

impl FaultyBroker {
    /// Starts on a free loopback port, in front of the broker at `sound`.
    pub fn start(sound: SocketAddr, fault: Fault) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (addr, stopped) = (listener.local_addr()?, Arc::new(AtomicBool::new(false)));
        let stop = stopped.clone();
        let listening = thread::spawn(move || {
            for client in listener.incoming().take_while(|_| !stop.load(Ordering::SeqCst)).flatten() {
                thread::spawn(move || relay(&client, sound, fault));
            }
        });
        Ok(Self { addr, stopped, listening: Some(listening) })
    }

    /// `mqtt://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("mqtt://{}", self.addr)
    }
}

impl Drop for FaultyBroker {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // A last connection wakes the listener.
        if let (Ok(_), Some(listening)) = (TcpStream::connect(self.addr), self.listening.take()) {
            let _ = listening.join();
        }
    }
}

fn relay(client: &TcpStream, sound: SocketAddr, fault: Fault) -> io::Result<()> {
    let broker = &TcpStream::connect(sound)?;
    client.set_nodelay(true)?;
    broker.set_nodelay(true)?;
    thread::scope(|scope| {
        scope.spawn(|| {
            let _ = io::copy(&mut &*broker, &mut &*client);
            client.shutdown(Shutdown::Both)
        });
        let _ = alter(BufReader::new(client), broker, fault);
        if fault == Fault::DropsWills {
            let _ = (&mut &*broker).write_all(&[DISCONNECT << 4, 0]);
        }
        broker.shutdown(Shutdown::Both)
    })
}

/// Passes packets on until the client has gone.
fn alter(mut client: impl Read, mut broker: impl Write, fault: Fault) -> io::Result<()> {
    loop {
        let (mut header, mut body) = read_packet(&mut client)?;
        match (fault, header[0] >> 4, body.get_mut(CONNECT_FLAGS)) {
            (Fault::DropsRetained, PUBLISH, _) => header[0] &= !RETAIN,
            (Fault::DropsRetained, CONNECT, Some(flags)) => *flags &= !WILL_RETAIN,
            (Fault::ForgetsSessions, CONNECT, Some(flags)) => *flags |= CLEAN_SESSION,
            (Fault::IgnoresGoodbye, DISCONNECT, _) => return Ok(()),
            _ => {}
        }
        broker.write_all(&[header, body].concat())?;
    }
}

/// A packet's fixed header, and the rest of it.
fn read_packet(client: &mut impl Read) -> io::Result<(Vec<u8>, Vec<u8>)> {
    let (mut header, mut length) = (vec![0], 0);
    client.read_exact(&mut header)?;
    for shift in [0, 7, 14, 21] {
        let mut byte = [0];
        client.read_exact(&mut byte)?;
        header.push(byte[0]);
        length |= usize::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 {
            break;
        }
    }
    let mut body = vec![0; length];
    client.read_exact(&mut body).map(|()| (header, body))
}
