//! The test adapter: it puts the node's upper and lower interfaces, and its clock, on a socket.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Fault, Node, Signal, TICK};

const LONGEST_LINE: u64 = 256;
const TICK_NANOS: u64 = TICK.as_nanos() as u64;

/// Gives each connection a node of its own, on a loopback port, and takes no more once dropped.
///
/// It speaks fieldtest's line protocol in simulated time. The inputs are `submit(payload)` and `hear(payload)`; the
/// outputs are `wake`, `transmit(slot,payload)`, `deliver(payload)` and `sleep`.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

impl Server {
    /// Starts serving sound nodes, or nodes with a fault.
    pub fn start(fault: Option<Fault>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (address, stopped) = (listener.local_addr()?, Arc::new(AtomicBool::new(false)));
        let stop = Arc::clone(&stopped);
        std::thread::spawn(move || {
            for stream in listener.incoming().map_while(Result::ok).take_while(|_| !stop.load(Ordering::Acquire)) {
                std::thread::spawn(move || serve(&stream, fault));
            }
        });
        Ok(Self { address, stopped })
    }

    /// Where it listens.
    pub fn addr(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Release);
        // A last connection wakes the listener, which then sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(mut stream: &TcpStream, fault: Option<Fault>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (mut reader, mut line) = (BufReader::new(stream), String::new());
    let (mut node, mut nanos) = (Node::new(fault), 0);
    while reader.by_ref().take(LONGEST_LINE).read_line(&mut line)? > 0 {
        let words: Vec<_> = line.split([' ', '(', ')', '\r', '\n']).filter(|word| !word.is_empty()).collect();
        match words[..] {
            [] => {}
            ["reset"] => {
                (node, nanos) = (Node::new(fault), 0);
                stream.write_all(b"ready simulated\n")?;
            }
            ["input", "submit", payload] if let Ok(payload) = payload.parse() => node.submit(payload),
            ["input", "hear", payload] if let Ok(payload) = payload.parse() => node.hear(payload),
            ["wait", time] if let Ok(time) = time.parse() => {
                stream.write_all(wait(&mut node, &mut nanos, time).as_bytes())?
            }
            _ => return writeln!(stream, "error the node does not understand {:?}", line.trim()),
        }
        line.clear();
    }
    Ok(())
}

/// Moves the clock on by `time` at most, and says what happened.
fn wait(node: &mut Node, nanos: &mut u64, time: u64) -> String {
    let (start, end) = (*nanos, nanos.saturating_add(time));
    let Some(signal) = node.run_until(end / TICK_NANOS) else {
        *nanos = end;
        return "quiet\n".into();
    };
    *nanos = start.max(node.ticks() * TICK_NANOS);
    let after = *nanos - start;
    match signal {
        Signal::Wake => format!("after {after} output wake\n"),
        Signal::Transmit { slot, payload } => format!("after {after} output transmit({slot},{payload})\n"),
        Signal::Deliver(payload) => format!("after {after} output deliver({payload})\n"),
        Signal::Sleep => format!("after {after} output sleep\n"),
    }
}
