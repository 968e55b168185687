//! A Modbus device written from the specification, whose replies a test can spoil.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

#[derive(Debug, Clone)]
pub(crate) enum Mischief {
    Silence,
    Hangup,
    HangupAfterReply,
    /// The reply is held back until just before the next one, on whatever connection that is.
    Late,
    Pdu(Vec<u8>),
    Truncated,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) words: BTreeMap<u16, u16>,
    /// Each request's unit and PDU.
    pub(crate) requests: Vec<(u8, Vec<u8>)>,
    pub(crate) script: VecDeque<Mischief>,
    pub(crate) dead_unit: Option<u8>,
    pub(crate) echoes: bool,
    pub(crate) noise: Vec<u8>,
    held: Vec<u8>,
}

pub(crate) struct Registers {
    pub(crate) url: String,
    state: Arc<Mutex<State>>,
}

impl Registers {
    /// Registers 0 to 299 exist, and each holds 1000 plus its address.
    pub(crate) async fn start(is_rtu: bool) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("modbus-{}tcp://{}", if is_rtu { "rtu-" } else { "" }, listener.local_addr().unwrap());
        let state =
            Arc::new(Mutex::new(State { words: (0..300).map(|at| (at, 1000 + at)).collect(), ..State::default() }));
        let shared = state.clone();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(serve(socket, shared.clone(), is_rtu));
            }
        });
        Self { url, state }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(crate) fn next(&self, mischief: Mischief) {
        self.state().script.push_back(mischief);
    }

    pub(crate) fn functions(&self) -> Vec<u8> {
        self.state().requests.iter().map(|(_, pdu)| pdu[0]).collect()
    }

    pub(crate) fn reads(&self) -> Vec<(u16, u16)> {
        self.state()
            .requests
            .iter()
            .filter(|(_, pdu)| pdu[0] <= 4)
            .map(|(_, pdu)| (word(pdu, 1), word(pdu, 3)))
            .collect()
    }
}

async fn serve(mut socket: TcpStream, state: Arc<Mutex<State>>, is_rtu: bool) {
    let mut buffer = [0; 300];
    while let Ok(length @ 1..) = socket.read(&mut buffer).await {
        let (bytes, stays_open) = state.lock().unwrap().exchange(&buffer[..length], is_rtu);
        if socket.write_all(&bytes).await.is_err() || !stays_open {
            return;
        }
    }
}

impl State {
    fn exchange(&mut self, frame: &[u8], is_rtu: bool) -> (Vec<u8>, bool) {
        let (unit, pdu) = if is_rtu { (frame[0], &frame[1..frame.len() - 2]) } else { (frame[6], &frame[7..]) };
        self.requests.push((unit, pdu.to_vec()));
        let mut out = [self.noise.as_slice(), if self.echoes { frame } else { &[] }].concat();
        if self.dead_unit == Some(unit) {
            return (out, true);
        }
        let (mischief, honest) = (self.script.pop_front(), self.answer(pdu).unwrap_or_else(|| vec![pdu[0] | 0x80, 2]));
        let body =
            [&[unit][..], if let Some(Mischief::Pdu(pdu)) = &mischief { pdu.as_slice() } else { &honest }].concat();
        let reply = match is_rtu {
            true => [&body[..], &crc(&body).to_le_bytes()].concat(),
            false => [&frame[..4], &(body.len() as u16).to_be_bytes(), &body].concat(),
        };
        match mischief {
            Some(Mischief::Silence | Mischief::Hangup) => {}
            Some(Mischief::Late) => self.held.extend(reply),
            Some(Mischief::Truncated) => out.extend(&reply[..reply.len() - 1]),
            _ => out.extend([std::mem::take(&mut self.held), reply].concat()),
        }
        (out, !matches!(mischief, Some(Mischief::Hangup | Mischief::HangupAfterReply)))
    }

    fn answer(&mut self, pdu: &[u8]) -> Option<Vec<u8>> {
        let (address, second) = (word(pdu, 1), word(pdu, 3));
        let range = || (address..).take(second.into());
        let data: Vec<u8> = match pdu[0] {
            1 | 2 => {
                let bits: Vec<_> =
                    range().map(|at| self.words.get(&at).map(|word| *word as u8 & 1)).collect::<Option<_>>()?;
                bits.chunks(8).map(|bits| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit)).collect()
            }
            3 | 4 => range()
                .map(|at| self.words.get(&at).map(|word| word.to_be_bytes()))
                .collect::<Option<Vec<_>>>()?
                .concat(),
            function => {
                let old = *self.words.get(&address)?;
                match function {
                    5 => self.words.extend([(address, second >> 15)]),
                    6 => self.words.extend([(address, second)]),
                    15 => self.words.extend([(address, pdu[6].into())]),
                    16 => self.words.extend(range().zip(pdu[6..].chunks(2).map(|bytes| word(bytes, 0)))),
                    _ => self.words.extend([(address, old & second | word(pdu, 5) & !second)]),
                }
                return Some(pdu[..if function == 22 { 7 } else { 5 }].to_vec());
            }
        };
        Some([&[pdu[0], data.len() as u8], data.as_slice()].concat())
    }
}

fn word(bytes: &[u8], at: usize) -> u16 {
    u16::from_be_bytes([bytes[at], bytes[at + 1]])
}

fn crc(bytes: &[u8]) -> u16 {
    let shift = |crc: u16, _| if crc & 1 == 1 { crc >> 1 ^ 0xA001 } else { crc >> 1 };
    bytes.iter().fold(0xFFFF, |crc, byte| (0..8).fold(crc ^ u16::from(*byte), shift))
}
