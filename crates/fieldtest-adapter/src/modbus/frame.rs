//! Building requests and checking replies, which tokio-modbus does only in debug assertions.

use tokio_modbus::{ExceptionCode, Request, Response};

use super::layout::{Block, Table};
use crate::Error;

/// Why an exchange gave nothing.
#[derive(Debug, Clone)]
pub(super) enum Fault {
    Connect(Error),
    /// A timeout or a closed connection.
    Silence(String),
    /// Bytes came that are not the reply to this request.
    Malformed(String),
    Exception(ExceptionCode),
    /// A write went out and was not confirmed.
    Unconfirmed(String),
}

impl Fault {
    /// What the same fault means once a write is on the wire.
    pub(super) fn of_write(self) -> Self {
        use ExceptionCode::{Acknowledge, GatewayTargetDevice, ServerDeviceFailure};
        match self {
            Self::Silence(why) | Self::Malformed(why) => Self::Unconfirmed(why),
            // Accepted but not finished, failed part-way, or lost behind a gateway.
            Self::Exception(code @ (Acknowledge | ServerDeviceFailure | GatewayTargetDevice)) => {
                Self::Unconfirmed(exception(code))
            }
            refusal => refusal,
        }
    }

    /// Whether the unit was never heard from. A gateway says so with an exception of its own, 10 or 11 (Modbus
    /// Application Protocol 1.1b3, section 7).
    pub(super) fn is_out_of_reach(&self) -> bool {
        use ExceptionCode::{GatewayPathUnavailable, GatewayTargetDevice};
        matches!(
            self,
            Self::Connect(_) | Self::Silence(_) | Self::Exception(GatewayPathUnavailable | GatewayTargetDevice)
        )
    }

    pub(super) fn into_error(self, signal: &str, block: Block) -> Error {
        match self {
            Self::Connect(error) => error,
            Self::Silence(why) => Error::no_reply(signal, format_args!("{why} ({block})")),
            Self::Malformed(why) => Error::device(signal, format_args!("{why} ({block})")),
            Self::Exception(code) if self.is_out_of_reach() => {
                Error::no_reply(signal, format_args!("{} ({block})", exception(code)))
            }
            Self::Exception(code) => Error::device(signal, format_args!("{} ({block})", exception(code))),
            Self::Unconfirmed(why) => Error::unknown_outcome(signal, format_args!("{why} ({block})")),
        }
    }
}

fn exception(code: ExceptionCode) -> String {
    format!("Modbus exception {}, {}", u8::from(code), code.to_string().to_lowercase())
}

pub(super) fn read_request(Block { table, address, count, .. }: Block) -> Request<'static> {
    match table {
        Table::Coil => Request::ReadCoils(address, count),
        Table::Discrete => Request::ReadDiscreteInputs(address, count),
        Table::Input => Request::ReadInputRegisters(address, count),
        Table::Holding => Request::ReadHoldingRegisters(address, count),
    }
}

pub(super) fn write_request(
    Block { table, address, .. }: Block,
    words: Vec<u16>,
    is_multiple: bool,
) -> Request<'static> {
    match (table, is_multiple) {
        (Table::Coil, false) => Request::WriteSingleCoil(address, words[0] != 0),
        (Table::Coil, true) => Request::WriteMultipleCoils(address, vec![words[0] != 0].into()),
        (_, false) => Request::WriteSingleRegister(address, words[0]),
        (_, true) => Request::WriteMultipleRegisters(address, words.into()),
    }
}

/// The words that a read asked for, or none for a write, if `response` is the reply to `request`.
pub(super) fn accept(request: &Request<'_>, response: Response) -> Result<Vec<u16>, Fault> {
    let confirmation = match *request {
        Request::WriteSingleCoil(address, on) => Response::WriteSingleCoil(address, on),
        Request::WriteSingleRegister(address, word) => Response::WriteSingleRegister(address, word),
        Request::WriteMultipleCoils(address, ref bits) => Response::WriteMultipleCoils(address, bits.len() as u16),
        Request::WriteMultipleRegisters(address, ref words) => {
            Response::WriteMultipleRegisters(address, words.len() as u16)
        }
        Request::MaskWriteRegister(address, and, or) => Response::MaskWriteRegister(address, and, or),
        _ => return words(request, response),
    };
    match response == confirmation {
        true => Ok(Vec::new()),
        false => Err(Fault::Malformed(format!("the reply was {response:?}, not {confirmation:?}"))),
    }
}

fn words(request: &Request<'_>, response: Response) -> Result<Vec<u16>, Fault> {
    let miscounted =
        |got: usize, what, asked| Err(Fault::Malformed(format!("the reply has {got} {what}, not {asked}")));
    match (request, response) {
        (&Request::ReadCoils(_, count), Response::ReadCoils(bits))
        | (&Request::ReadDiscreteInputs(_, count), Response::ReadDiscreteInputs(bits)) => {
            match bits.len() == usize::from(count).next_multiple_of(8) {
                true => Ok(bits.into_iter().take(count.into()).map(u16::from).collect()),
                false => miscounted(bits.len(), "bits", count),
            }
        }
        (&Request::ReadInputRegisters(_, count), Response::ReadInputRegisters(words))
        | (&Request::ReadHoldingRegisters(_, count), Response::ReadHoldingRegisters(words)) => {
            if words.len() == usize::from(count) { Ok(words) } else { miscounted(words.len(), "registers", count) }
        }
        (_, other) => Err(Fault::Malformed(format!("the reply is to function {}", other.function_code()))),
    }
}
