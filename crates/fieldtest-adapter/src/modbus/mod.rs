//! Modbus TCP, RTU and RTU over TCP. docs/reference/signal-maps.md describes the map.

mod frame;
mod import;
mod layout;
mod line;
mod link;
mod map;
mod plan;
mod unanswered;

use std::sync::Arc;

use async_trait::async_trait;
use tokio_modbus::{ExceptionCode, Request};

pub use import::{Counting, Imported, RegisterList};
pub use layout::Table;
pub(crate) use map::Map;

use crate::map::Protocol;
use crate::{Device, Error, Signal, SignalMap, Value};
use frame::{Fault, write_request};
use layout::{Block, Layout};
use link::{Link, Operation};
use map::{Place, WriteMode};

/// A Modbus device, or several units on one link. Clones share the link.
#[derive(Debug, Clone)]
pub struct Modbus {
    map: Arc<Map>,
    link: Arc<Link>,
}

/// A signal's value beside what was on the wire, for finding the right type, order and scale.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Inspection {
    /// The signal.
    pub signal: String,
    /// Its unit, table and addresses.
    pub place: String,
    /// Its registers, or 0 or 1 for a bit; none if the read failed.
    pub words: Vec<u16>,
    /// What the map makes of them.
    pub value: Result<Value, Error>,
}

/// The links that are open, one for each socket or port.
#[derive(Default)]
pub(crate) struct Links(Vec<Arc<Link>>);

impl Links {
    pub(crate) fn open(&mut self, map: &Arc<Map>) -> Result<Modbus, Error> {
        let link = match self.0.iter().find(|link| link.settings.url == map.link.url) {
            Some(link) if link.settings == map.link => link.clone(),
            Some(link) if link.settings.route.is_rtu() => {
                let why = "two maps share this line, so they must agree on its speed, `echo`, `quiet` and pauses";
                return Err(Error::connect(&map.link.url, why));
            }
            _ => Arc::new(Link::new(map.link.clone())),
        };
        self.0.push(link.clone());
        Ok(Modbus { map: map.clone(), link })
    }
}

impl Modbus {
    /// The device of a Modbus map; `None` if the map is for another protocol.
    pub fn of(map: &SignalMap) -> Option<Self> {
        #[allow(irrefutable_let_patterns, reason = "other protocols are other features")]
        let Protocol::Modbus(map) = &map.protocol else { return None };
        Some(Self { map: map.clone(), link: Arc::new(Link::new(map.link.clone())) })
    }

    /// Reads every signal of the map, and keeps its raw words.
    pub async fn inspect(&self) -> Vec<Inspection> {
        let entries: Vec<_> =
            self.map.catalog.entries.iter().filter(|(signal, _)| signal.check_read().is_ok()).collect();
        let blocks = entries.iter().enumerate().map(|(at, (_, place))| (place.block, at));
        let mut raw = vec![Ok(Vec::new()); entries.len()];
        self.read_blocks(blocks.collect(), |at, words| raw[at] = words.map(<[u16]>::to_vec)).await;
        let inspect = |(entry, words): (&(Signal, Place), Result<Vec<u16>, Fault>)| Inspection {
            signal: entry.0.name.clone(),
            place: entry.1.block.to_string(),
            value: decode(entry, words.as_deref().map_err(Fault::clone)),
            words: words.unwrap_or_default(),
        };
        entries.into_iter().zip(raw).map(inspect).collect()
    }

    fn readable(&self, name: &str) -> Result<&(Signal, Place), Error> {
        self.map.catalog.find(name).and_then(|entry| entry.0.check_read().map(|()| entry))
    }

    async fn submit(&self, operation: Operation, block: Block) -> Result<Vec<u16>, Fault> {
        self.link.submit(operation, block, self.map.timeout).await
    }

    /// Reads the blocks in merged requests, and hands each one's words to `deliver` with its tag.
    async fn read_blocks(
        &self,
        mut wanted: Vec<(Block, usize)>,
        mut deliver: impl FnMut(usize, Result<&[u16], Fault>),
    ) {
        wanted.sort_unstable();
        let mut reads = plan::plan(wanted.iter().map(|(block, _)| *block), self.map.caps);
        reads.reverse();
        let mut rest = wanted.as_slice();
        // A dead unit or link would cost a timeout for each of its requests.
        let mut dead: Option<(u8, Fault)> = None;
        while let Some((read, covered)) = reads.pop() {
            let result = match &dead {
                Some((unit, fault)) if *unit == read.unit || matches!(fault, Fault::Connect(_)) => Err(fault.clone()),
                _ => self.submit(Operation::Read, read).await,
            };
            let (members, others) = rest.split_at(covered);
            match &result {
                // One address that the device lacks must not cost its neighbours their values.
                Err(Fault::Exception(ExceptionCode::IllegalDataAddress | ExceptionCode::IllegalDataValue))
                    if members.iter().any(|(block, _)| *block != members[0].0) =>
                {
                    reads.extend(members.iter().rev().map(|(block, _)| (*block, 1)));
                    continue;
                }
                Err(fault) if fault.is_out_of_reach() => dead = Some((read.unit, fault.clone())),
                _ => {}
            }
            for (block, tag) in members {
                let own = usize::from(block.address - read.address)..(block.end() - u32::from(read.address)) as usize;
                deliver(*tag, result.as_ref().map(|words| &words[own]).map_err(Fault::clone));
            }
            rest = others;
        }
    }

    async fn store(&self, name: &str, place: &Place, stored: &Value) -> Result<(), Error> {
        let Place { block, layout, write, .. } = *place;
        let words = layout.encode(stored, block.count);
        let (on, is_multiple) = (words[0] != 0, write == WriteMode::Multiple);
        let operation = match (layout, write) {
            (Layout::Bit(bit), WriteMode::Mask) => {
                Operation::Write(Request::MaskWriteRegister(block.address, !(1 << bit), u16::from(on) << bit))
            }
            (Layout::Bit(bit), _) => Operation::ChangeBit { mask: 1 << bit, on, is_multiple },
            _ => Operation::Write(write_request(block, words, is_multiple)),
        };
        self.submit(operation, block).await.map(drop).map_err(|fault| match (fault, write) {
            (Fault::Exception(ExceptionCode::IllegalFunction), WriteMode::Mask | WriteMode::Single) => {
                let hint =
                    "the device may need `write = \"multiple\"`, with which a bit's whole register is written back";
                Error::device(name, format_args!("Modbus exception 1, illegal function ({block}); {hint}"))
            }
            (fault, _) => fault.into_error(name, block),
        })
    }
}

fn decode((signal, place): &(Signal, Place), words: Result<&[u16], Fault>) -> Result<Value, Error> {
    let words = words.map_err(|fault| fault.into_error(&signal.name, place.block))?;
    signal.reading(place.layout.decode(words).map_err(|why| Error::device(&signal.name, why))?)
}

#[async_trait]
impl Device for Modbus {
    async fn signals(&self) -> Result<Vec<Signal>, Error> {
        Ok(self.map.catalog.signals())
    }

    async fn describe(&self, name: &str) -> Result<Signal, Error> {
        self.map.catalog.find(name).map(|(signal, _)| signal.clone())
    }

    async fn connect(&self) -> Result<(), Error> {
        let Some((signal, Place { block, .. })) = self.map.catalog.entries.first() else { return Ok(()) };
        self.submit(Operation::Connect, *block).await.map(drop).map_err(|fault| fault.into_error(&signal.name, *block))
    }

    async fn read(&self, name: &str) -> Result<Value, Error> {
        let entry = self.readable(name)?;
        decode(entry, self.submit(Operation::Read, entry.1.block).await.as_deref().map_err(Fault::clone))
    }

    async fn read_many(&self, names: &[&str]) -> Vec<Result<Value, Error>> {
        let entries: Vec<_> = names.iter().map(|name| self.readable(name)).collect();
        let blocks = entries.iter().enumerate().filter_map(|(at, entry)| Some((entry.as_ref().ok()?.1.block, at)));
        // Each placeholder is replaced: every block is delivered once.
        let mut values: Vec<_> = entries.iter().map(|entry| entry.clone().map(|_| Value::Bool(false))).collect();
        let deliver = |at: usize, words: Result<&[u16], Fault>| {
            values[at] = entries[at].clone().and_then(|entry| decode(entry, words));
        };
        self.read_blocks(blocks.collect(), deliver).await;
        values
    }

    async fn write(&self, name: &str, value: Value) -> Result<(), Error> {
        let (signal, place) = self.map.catalog.find(name)?;
        self.store(name, place, &signal.check_write(&value)?).await
    }

    async fn call(&self, name: &str, arguments: Vec<Value>) -> Result<Vec<Value>, Error> {
        let (method, place) = self.map.catalog.find(name)?;
        // A method has either a fixed value or one argument.
        if let Some(stored) = method.check_call(&arguments)?.first().or(place.command.as_ref()) {
            self.store(name, place, stored).await?;
        }
        Ok(Vec::new())
    }
}
