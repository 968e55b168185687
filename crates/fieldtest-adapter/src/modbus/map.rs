//! The keys of a Modbus map.

use std::collections::BTreeMap;
use std::time::Duration;

use fieldtest_core::{Located, duration};
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::layout::{Block, Layout, Order, Table, Type};
use super::line::{Parity, Route};
use super::link::Settings;
use super::plan::Caps;
use crate::map::Document;
use crate::map::catalog::{Catalog, FileKeys, Rules, refuse_keys};
use crate::{Kind, Signal, Value};

// Modbus Application Protocol 1.1b3, sections 6.1, 6.3 and 6.12.
const MAX_READ_BITS: u16 = 2000;
pub(super) const MAX_READ_REGISTERS: u16 = 125;
const MAX_WRITE_REGISTERS: u16 = 123;
const LONGEST_DEFAULT_QUIET: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub(crate) struct Map {
    pub(super) link: Settings,
    pub(super) timeout: Duration,
    pub(super) caps: Caps,
    pub(super) catalog: Catalog<Place>,
}

#[derive(Debug)]
pub(super) struct Place {
    pub(super) block: Block,
    pub(super) layout: Layout,
    pub(super) write: WriteMode,
    /// What a method that takes no argument writes, as stored.
    pub(super) command: Option<Value>,
}

/// Which function writes a signal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum WriteMode {
    /// 5 or 6.
    Single,
    /// 15 or 16.
    Multiple,
    /// 22, for a bit in a register.
    Mask,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct DeviceKeys {
    #[serde(rename = "url")]
    _url: IgnoredAny,
    unit: Option<u8>,
    #[serde(with = "duration::optional")]
    timeout: Option<Duration>,
    order: Order,
    write: Option<WriteMode>,
    #[serde(with = "duration")]
    pause: Duration,
    #[serde(with = "duration")]
    connect_pause: Duration,
    #[serde(with = "duration::optional")]
    quiet: Option<Duration>,
    max_registers: Option<u16>,
    max_bits: Option<u16>,
    max_gap: u16,
    echo: bool,
    baud: Option<u32>,
    parity: Option<Parity>,
    stop_bits: Option<u8>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SignalKeys {
    coil: Option<u16>,
    discrete: Option<u16>,
    input: Option<u16>,
    holding: Option<u16>,
    reference: Option<Value>,
    unit: Option<u8>,
    #[serde(rename = "type")]
    stored: Option<Type>,
    order: Option<Order>,
    bit: Option<u8>,
    registers: Option<u16>,
    padding: Option<Padding>,
    write: Option<WriteMode>,
    value: Option<Value>,
    writable: Option<bool>,
    range: Option<Vec<Value>>,
    scale: Option<f64>,
    offset: Option<f64>,
    values: Option<BTreeMap<String, Value>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Padding {
    Nul,
    Space,
}

impl Map {
    pub(crate) fn parse(document: Document<'_>, url: &Spanned<&str>) -> Result<Self, Located> {
        let source = document.source;
        let FileKeys::<DeviceKeys, SignalKeys> { device, signals, methods, .. } = document.keys()?;
        let located = |why: String| source.error(url.span(), format_args!("[device]: {why}"));
        let timeout = crate::map::timeout(device.timeout).map_err(|why| located(why.to_owned()))?;
        let link = device.link(url.get_ref(), timeout).map_err(located)?;
        let caps = device.caps().map_err(located)?;
        let catalog = Catalog::parse(source, signals, methods, |name, keys, is_method| {
            let (signal, place) = keys.entry(name, &device, is_method)?;
            let Block { unit, count, .. } = place.block;
            if link.route.is_rtu() && !(1..=247).contains(&unit) {
                return Err(format!("`unit` must be 1 to 247 with RTU, not {unit}; a broadcast is never confirmed"));
            }
            if count > caps.registers {
                return Err(format!("its {count} registers must be read at once, but the limit is {}", caps.registers));
            }
            Ok((signal, place))
        })?;
        Ok(Self { link, timeout, caps, catalog })
    }
}

impl DeviceKeys {
    fn link(&self, url: &str, timeout: Duration) -> Result<Settings, String> {
        let route = Route::parse(url, self.baud, self.parity, self.stop_bits)?;
        if !route.is_rtu() {
            refuse_keys(&[("echo", self.echo), ("quiet", self.quiet.is_some())], "Modbus TCP")?;
        }
        let quiet = self.quiet.unwrap_or(timeout.min(LONGEST_DEFAULT_QUIET));
        let Self { pause, connect_pause, echo, .. } = *self;
        Ok(Settings { url: route.to_string(), route, pause, connect_pause, quiet, echo })
    }

    fn caps(&self) -> Result<Caps, String> {
        let cap = |key, given: Option<u16>, limit| match given.unwrap_or(limit) {
            cap if (1..=limit).contains(&cap) => Ok(cap),
            cap => Err(format!("`{key}` must be 1 to {limit}, not {cap}")),
        };
        let registers = cap("max_registers", self.max_registers, MAX_READ_REGISTERS)?;
        Ok(Caps { registers, bits: cap("max_bits", self.max_bits, MAX_READ_BITS)?, gap: self.max_gap })
    }
}

impl SignalKeys {
    fn entry(self, name: &str, device: &DeviceKeys, is_method: bool) -> Result<(Signal, Place), String> {
        let (table, address) = self.address()?;
        let (layout, count, stored) = self.layout(table, device.order)?;
        let block = Block { unit: self.unit.or(device.unit).unwrap_or(1), table, address, count };
        if block.end() > 1 << 16 {
            return Err(format!("its {count} registers run past address 65535"));
        }
        let is_written = is_method || self.writable == Some(true);
        let write = if is_written { self.write_mode(block, device.write)? } else { WriteMode::Single };
        let Self { writable, range, scale, offset, values, value, .. } = self;
        let signal = Rules { writable, range, scale, offset, values }.signal(name, stored)?;
        if !is_method {
            refuse_keys(&[("value", value.is_some())], "a signal")?;
            return Ok((signal, Place { block, layout, write, command: None }));
        }
        refuse_keys(&[("writable", writable.is_some())], "a method")?;
        let command = value.map(|value| signal.admit(&value)).transpose()?;
        let inputs = if command.is_some() { vec![] } else { vec![Signal { name: "value".to_owned(), ..signal }] };
        Ok((
            Signal { outputs: Some(Vec::new()), ..Signal::new(name, Kind::Method(Some(inputs))) },
            Place { block, layout, write, command },
        ))
    }

    fn address(&self) -> Result<(Table, u16), String> {
        let tables = [
            (Table::Coil, self.coil),
            (Table::Discrete, self.discrete),
            (Table::Input, self.input),
            (Table::Holding, self.holding),
        ];
        let addresses: Vec<_> = tables.into_iter().filter_map(|(table, address)| Some((table, address?))).collect();
        match (addresses.as_slice(), &self.reference) {
            ([address], None) => Ok(*address),
            ([], Some(Value::Text(reference))) => Table::of_reference(reference),
            ([], Some(reference)) => Table::of_reference(&reference.to_string()),
            _ => Err("give exactly one of `coil`, `discrete`, `input`, `holding` and `reference`".to_owned()),
        }
    }

    /// The layout, its length in words, and the kind of value that it stores.
    fn layout(&self, table: Table, device_order: Order) -> Result<(Layout, u16, Kind), String> {
        let stored = match self.stored {
            None if table.holds_bits() || self.bit.is_some() => Type::Bool,
            None => return Err("a register needs a `type`, such as \"u16\" or \"f32\", or a `bit`".to_owned()),
            Some(Type::Bool) => Type::Bool,
            Some(_) if table.holds_bits() || self.bit.is_some() => return Err("a bit's `type` is \"bool\"".to_owned()),
            Some(stored) => stored,
        };
        if !matches!(stored, Type::Text { .. }) {
            refuse_keys(&[("registers", self.registers.is_some()), ("padding", self.padding.is_some())], "this type")?;
        }
        let number = match stored {
            Type::Bool => return self.bool_layout(table).map(|layout| (layout, 1, Kind::Bool)),
            Type::Text { is_wide } => return self.text_layout(is_wide),
            Type::Number(number) => number,
        };
        // The protocol fixes the order within one register, so the device's own order is for longer numbers only.
        let count = number.registers();
        let order = self.order.unwrap_or(if count > 1 { device_order } else { Order::Abcd });
        Ok((Layout::Number(number, order), count, number.into()))
    }

    fn bool_layout(&self, table: Table) -> Result<Layout, String> {
        refuse_keys(&[("order", self.order.is_some())], "a bool")?;
        match self.bit {
            None => Ok(Layout::Bool),
            Some(_) if table.holds_bits() => Err(format!("`bit` does not apply to a {table}")),
            Some(bit @ 0..16) => Ok(Layout::Bit(bit)),
            Some(bit) => Err(format!("`bit` must be 0 (the lowest) to 15, not {bit}")),
        }
    }

    fn text_layout(&self, is_wide: bool) -> Result<(Layout, u16, Kind), String> {
        let count = self.registers.filter(|count| *count > 0).ok_or("a string needs its length in `registers`")?;
        let padding = if self.padding == Some(Padding::Space) { b' ' } else { 0 };
        let max_bytes = Some(usize::from(count) * if is_wide { 1 } else { 2 });
        Ok((Layout::Text { order: self.order.unwrap_or_default(), is_wide, padding }, count, Kind::Text { max_bytes }))
    }

    fn write_mode(&self, block: Block, device_mode: Option<WriteMode>) -> Result<WriteMode, String> {
        match (self.write.or(device_mode), block.count, self.bit) {
            _ if matches!(block.table, Table::Discrete | Table::Input) => {
                Err(format!("Modbus cannot write the {} table", block.table))
            }
            (_, count, _) if count > MAX_WRITE_REGISTERS => {
                Err(format!("a write has at most {MAX_WRITE_REGISTERS} registers"))
            }
            (Some(WriteMode::Single), 2.., _) => {
                Err("written one register at a time, it would hold half a value; set `write = \"multiple\"`".to_owned())
            }
            (Some(WriteMode::Mask), _, None) => Err("`write = \"mask\"` is for a `bit` in a register".to_owned()),
            (Some(mode), ..) => Ok(mode),
            (None, _, Some(_)) => Ok(WriteMode::Mask),
            (None, 1, None) => Ok(WriteMode::Single),
            (None, ..) => Ok(WriteMode::Multiple),
        }
    }
}
