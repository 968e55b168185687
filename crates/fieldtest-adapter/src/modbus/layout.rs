//! Where a value lies in a device's tables, and how it is laid out in registers.

use std::fmt;

use serde::Deserialize;

use crate::value::join;
use crate::{NumberType, Value};

/// One of a Modbus device's four address spaces.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Table {
    /// Bits that can be written.
    Coil,
    /// Bits that can only be read.
    Discrete,
    /// Registers that can only be read.
    Input,
    /// Registers that can be written.
    Holding,
}

impl Table {
    pub(super) fn holds_bits(self) -> bool {
        matches!(self, Self::Coil | Self::Discrete)
    }

    /// The table and wire address of a manual's reference, such as `40001` or `400001`.
    pub(super) fn of_reference(reference: &str) -> Result<(Self, u16), String> {
        let parse = || {
            let (digit, number) = reference.split_at_checked(1).filter(|_| matches!(reference.len(), 5 | 6))?;
            let table = match digit {
                "0" => Self::Coil,
                "1" => Self::Discrete,
                "3" => Self::Input,
                "4" => Self::Holding,
                _ => return None,
            };
            Some((table, u16::try_from(number.parse::<u32>().ok()?.checked_sub(1)?).ok()?))
        };
        parse().ok_or_else(|| {
            format!(
                "`{reference}` is not a reference: one has 5 or 6 digits, the first being 0 (coil), 1 (discrete), \
                 3 (input) or 4 (holding), and counts from 1, as \"00001\" and 40001 do"
            )
        })
    }
}

/// The table's key in a map.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Coil => "coil",
            Self::Discrete => "discrete",
            Self::Input => "input",
            Self::Holding => "holding",
        })
    }
}

/// Consecutive addresses in one table of one unit. The order is the one in which reads are merged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Block {
    pub(super) unit: u8,
    pub(super) table: Table,
    pub(super) address: u16,
    pub(super) count: u16,
}

impl Block {
    pub(super) fn end(&self) -> u32 {
        u32::from(self.address) + u32::from(self.count)
    }

    /// How many bytes of data a reply to a read of this block has.
    pub(super) fn reply_bytes(&self) -> usize {
        if self.table.holds_bits() { usize::from(self.count).div_ceil(8) } else { usize::from(self.count) * 2 }
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "unit {} {} {}", self.unit, self.table, self.address)?;
        if self.count > 1 { write!(f, "-{}", self.end() - 1) } else { Ok(()) }
    }
}

/// What a map's `type` names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(super) enum Type {
    Bool,
    Number(NumberType),
    Text { is_wide: bool },
}

impl TryFrom<String> for Type {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let numbers = NumberType::ALL.into_iter().filter(|number| number.registers() > 0).map(Self::Number);
        let all = [Self::Bool].into_iter().chain(numbers).chain([false, true].map(|is_wide| Self::Text { is_wide }));
        let found = all.clone().find(|known| known.name().eq_ignore_ascii_case(&name));
        found.ok_or_else(|| format!("`{name}` is not a type: {}", join(all.map(Self::name), ", ")))
    }
}

impl Type {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Number(number) => number.name(),
            Self::Text { is_wide: false } => "string",
            Self::Text { is_wide: true } => "wide-string",
        }
    }
}

impl NumberType {
    /// A type of 8 bits fills none, and Modbus has no such type.
    pub(super) fn registers(self) -> u16 {
        (self.bits() / 16) as u16
    }
}

/// The order of a value's bytes on the wire, where `ABCD` is most significant first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum Order {
    #[default]
    #[serde(alias = "abcd")]
    Abcd,
    #[serde(alias = "cdab")]
    Cdab,
    #[serde(alias = "badc")]
    Badc,
    #[serde(alias = "dcba")]
    Dcba,
}

impl Order {
    /// Converts between this order and `ABCD`, in either direction.
    fn arrange(self, words: &mut [u16]) {
        if matches!(self, Self::Cdab | Self::Dcba) {
            words.reverse();
        }
        if matches!(self, Self::Badc | Self::Dcba) {
            words.iter_mut().for_each(|word| *word = word.swap_bytes());
        }
    }
}

/// How a stored value becomes words. A coil or discrete input counts as one word, 0 or 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Bool,
    Bit(u8),
    Number(NumberType, Order),
    Text { order: Order, is_wide: bool, padding: u8 },
}

impl Layout {
    pub(super) fn decode(self, words: &[u16]) -> Result<Value, String> {
        match self {
            Self::Bool => Ok(Value::Bool(words[0] != 0)),
            Self::Bit(bit) => Ok(Value::Bool(words[0] >> bit & 1 == 1)),
            Self::Number(stored, order) => {
                let mut buffer = [0; 4];
                let arranged = &mut buffer[..words.len()];
                arranged.copy_from_slice(words);
                order.arrange(arranged);
                let bits = arranged.iter().fold(0, |bits, word| bits << 16 | u64::from(*word));
                Ok(match stored {
                    NumberType::I16 => (bits as i16).into(),
                    NumberType::I32 => (bits as i32).into(),
                    NumberType::I64 => (bits as i64).into(),
                    NumberType::F32 => f32::from_bits(bits as u32).into(),
                    NumberType::F64 => f64::from_bits(bits).into(),
                    _ => bits.into(),
                })
            }
            Self::Text { order, is_wide, .. } => {
                let mut words = words.to_vec();
                order.arrange(&mut words);
                let mut used = words.iter().take_while(|word| **word != 0);
                if is_wide && let Some(word) = used.find(|word| **word > 0xFF) {
                    return Err(format!("a wide string has one byte in each register, but one holds {word:#06X}"));
                }
                let bytes = words.iter().flat_map(|word| word.to_be_bytes().into_iter().skip(is_wide.into()));
                let bytes: Vec<u8> = bytes.take_while(|byte| *byte != 0).collect();
                let text = str::from_utf8(&bytes).map_err(|_| format!("the bytes {bytes:02X?} are not UTF-8 text"))?;
                Ok(text.trim_end_matches(' ').into())
            }
        }
    }

    /// The `count` words of a value that has passed its signal's checks.
    pub(super) fn encode(self, stored: &Value, count: u16) -> Vec<u16> {
        let (mut words, order): (Vec<u16>, _) = match self {
            Self::Bool | Self::Bit(_) => return vec![u16::from(stored.as_bool() == Some(true))],
            Self::Number(number, order) => {
                let bits = match (number, stored) {
                    (NumberType::F32, Value::Float(float)) => (*float as f32).to_bits().into(),
                    (NumberType::F64, Value::Float(float)) => float.to_bits(),
                    _ => stored.as_i128().unwrap_or_default() as u64,
                };
                ((0..count).rev().map(|word| (bits >> (16 * word)) as u16).collect(), order)
            }
            Self::Text { order, is_wide, padding } => {
                let mut bytes = stored.as_str().unwrap_or_default().bytes();
                let mut next = || bytes.next().unwrap_or(padding);
                ((0..count).map(|_| u16::from_be_bytes([if is_wide { 0 } else { next() }, next()])).collect(), order)
            }
        };
        order.arrange(&mut words);
        words
    }
}
