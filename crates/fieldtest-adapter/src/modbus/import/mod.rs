//! Making a map from a vendor's register list.

mod cell;
mod sheet;

use std::collections::HashSet;
use std::path::Path;

use fieldtest_core::{Located, text};

use super::layout::{Table, Type};
use super::map::MAX_READ_REGISTERS;
use crate::map::catalog::{fresh_name, toml_key, toml_string};
use crate::value::join;
use crate::{Error, NumberType, SignalMap};
use sheet::Sheet;

const MAX_BYTES: u64 = 16 << 20;
const MAX_ROWS: usize = 1 << 16;

/// How a list's addresses count. It is never guessed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Counting {
    /// They are the addresses on the wire.
    FromZero,
    /// They are one more than on the wire.
    FromOne,
    /// They are references such as 40001, which name the table too.
    References,
}

/// Says which columns of a CSV register list hold what. Columns are matched without regard to case or spaces.
#[derive(Debug, Clone)]
#[must_use]
pub struct RegisterList {
    columns: Vec<(Role, String)>,
    counting: Counting,
    table: Option<Table>,
    is_hexadecimal: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    Name,
    Address,
    Table,
    Type,
    Registers,
    Scale,
    Divisor,
    Offset,
}

/// The result of an import.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Imported {
    /// The map, in which nothing is writable.
    pub toml: String,
    /// Pairs of signals that share an address, which often means a wrong type or counting.
    pub overlaps: Vec<(String, String)>,
    /// Rows that are not signals, such as headings and reserved registers.
    pub skipped: Vec<Located>,
}

/// One signal of the list.
struct Entry {
    name: String,
    table: Table,
    start: u32,
    end: u32,
    bit: Option<u8>,
}

impl RegisterList {
    /// A list with these two columns.
    pub fn new(name_column: &str, address_column: &str, counting: Counting) -> Self {
        let list = Self { columns: Vec::new(), counting, table: None, is_hexadecimal: false };
        list.column(Role::Name, name_column).column(Role::Address, address_column)
    }

    /// The table of every row. Among references, [`Table::Coil`] says only that one of under five digits is a coil's.
    pub fn table(self, table: Table) -> Self {
        Self { table: Some(table), ..self }
    }

    /// Reads addresses as hexadecimal even without `0x` or `h`.
    pub fn hexadecimal(self) -> Self {
        Self { is_hexadecimal: true, ..self }
    }

    /// The column that names each row's table, in words or by its read function.
    pub fn table_column(self, column: &str) -> Self {
        self.column(Role::Table, column)
    }

    /// The column of data types, such as `UINT16`, `float` or `STRING`. Without one, a register is a `u16`.
    pub fn type_column(self, column: &str) -> Self {
        self.column(Role::Type, column)
    }

    /// The column of lengths in registers, which strings need.
    pub fn registers_column(self, column: &str) -> Self {
        self.column(Role::Registers, column)
    }

    /// The column of factors that a stored number is multiplied by.
    pub fn scale_column(self, column: &str) -> Self {
        self.column(Role::Scale, column)
    }

    /// The column of numbers that a stored number is divided by, often called gain.
    pub fn divisor_column(self, column: &str) -> Self {
        self.column(Role::Divisor, column)
    }

    /// The column of offsets, which are added after scaling.
    pub fn offset_column(self, column: &str) -> Self {
        self.column(Role::Offset, column)
    }

    fn column(mut self, role: Role, column: &str) -> Self {
        self.columns.push((role, column.to_owned()));
        self
    }

    /// Reads a list, and writes a map for the device at `url`.
    pub fn import(&self, path: impl AsRef<Path>, url: &str) -> Result<Imported, Error> {
        let head = format!("version = 1\n\n[device]\nurl = {}\nunit = 1\norder = \"ABCD\"\n", toml_string(url));
        SignalMap::from_toml(&head).map_err(|error| match error {
            Error::File(located) => Located::new(located.message).into(),
            other => other,
        })?;
        let mut imported = self
            .convert(&text::decode_lossy(&text::read_bytes(&path, MAX_BYTES)?), head)
            .map_err(|error| error.in_file(&path))?;
        imported.skipped = imported.skipped.into_iter().map(|row| row.in_file(&path)).collect();
        Ok(imported)
    }

    fn convert(&self, csv: &str, mut toml: String) -> Result<Imported, Located> {
        let mut sheet = Sheet::open(csv, &self.columns.iter().map(|(_, name)| name.as_str()).collect::<Vec<_>>())?;
        let (mut entries, mut skipped, mut names) = (Vec::new(), Vec::new(), HashSet::new());
        while sheet.next_row()? {
            if entries.len() + skipped.len() == MAX_ROWS {
                return Err(
                    sheet.error(format_args!("the list is past the limit of {} rows", text::number(MAX_ROWS as f64)))
                );
            }
            let cell = |role| Some(sheet.cell(sheet.columns[self.columns.iter().position(|(own, _)| *own == role)?]));
            let (name, address) = (cell(Role::Name).unwrap_or_default(), cell(Role::Address).unwrap_or_default());
            let is_reserved = match (cell(Role::Type), cell::fold(name)) {
                (Some(kind), name) => cell::is_blank(kind) && name.starts_with("reserve"),
                (None, name) => name.trim_end_matches(char::is_numeric) == "reserved",
            };
            let is_heading = !address.starts_with(|c: char| c.is_ascii_digit()) && sheet.filled().count() == 1;
            if cell::is_blank(address) || is_reserved || is_heading {
                skipped.push(sheet.error(format_args!("not a signal: {}", join(sheet.filled(), " "))));
                continue;
            }
            let label = if name.is_empty() { &format!("register {address}") } else { name };
            let entry = self.entry(fresh_name(label, &mut names), sheet.separator, cell, &mut toml);
            entries.push(entry.map_err(|why| sheet.error(why))?);
        }
        if entries.is_empty() {
            return Err(Located::new("there is no register under the header"));
        }
        Ok(Imported { toml, overlaps: overlaps(entries), skipped })
    }

    /// Reads a row, and adds its table to `toml`.
    fn entry<'a>(
        &self,
        name: String,
        separator: u8,
        cell: impl Fn(Role) -> Option<&'a str>,
        toml: &mut String,
    ) -> Result<Entry, String> {
        let filled = |role| cell(role).filter(|text| !cell::is_blank(text));
        let (written, declared) = (cell(Role::Address).unwrap_or_default(), filled(Role::Type).map(cell::data_type));
        let (addresses, bit) = cell::address_and_bit(written, matches!(declared, Some(Ok(Type::Bool))))?;
        if bit.is_some()
            && matches!(declared, Some(Ok(Type::Text { .. } | Type::Number(NumberType::F32 | NumberType::F64))))
        {
            return Err(format!(
                "`{written}` names a bit, which a float or a string has none of; give its first register"
            ));
        }
        let (table, address, span) = self.span(addresses, filled(Role::Table))?;
        let bit = bit.filter(|_| !(table.holds_bits() && written.ends_with(".0")));
        let stored = match cell(Role::Type) {
            _ if table.holds_bits() && bit.is_some() => return Err(format!("a {table} is one bit, and has no others")),
            _ if table.holds_bits() || bit.is_some() => Type::Bool,
            Some(text) => cell::data_type(text)?,
            None => Type::Number(NumberType::U16),
        };
        let registers = filled(Role::Registers).map(|text| cell::integer(text, false)).transpose()?;
        let count = length(stored, [registers, span])?;
        let (start, end) = (u32::from(address), u32::from(address) + count);
        if end > 1 << 16 {
            return Err(format!("its {count} registers run past address 65535"));
        }

        *toml += &format!("\n[signals.{}]\n{table} = {address}\ntype = \"{}\"\n", toml_key(&name), stored.name());
        match stored {
            Type::Bool => toml.extend(bit.map(|bit| format!("bit = {bit}\n"))),
            Type::Text { .. } => *toml += &format!("registers = {count}\n"),
            Type::Number(_) => {
                let number = |role, default| filled(role).map_or(Ok(default), |text| cell::number(text, separator));
                if let Some(power @ -9..=-1) = filled(Role::Scale).and_then(|text| text.parse::<i8>().ok()) {
                    return Err(format!(
                        "the scale {power} may be a power of ten; write the factor, as 1e{power} or {power}.0"
                    ));
                }
                let scale = number(Role::Scale, 1.0)? / number(Role::Divisor, 1.0)?;
                let offset = number(Role::Offset, 0.0)?;
                if !scale.is_normal() {
                    return Err("a scale or divisor cannot be 0".to_owned());
                }
                toml.extend((scale != 1.0).then(|| format!("scale = {scale:?}\n")));
                toml.extend((offset != 0.0).then(|| format!("offset = {offset:?}\n")));
            }
        }
        Ok(Entry { name, table, start, end, bit })
    }

    /// The table and first address, and the length of a range such as `40001-40002`.
    fn span(&self, addresses: &str, table: Option<&str>) -> Result<(Table, u16, Option<u32>), String> {
        let Some((first, last)) = addresses.split_once(['-', '–', '~']).filter(|(first, _)| !first.is_empty()) else {
            return self.place(addresses, table).map(|(table, address)| (table, address, None));
        };
        match (self.place(first.trim(), table)?, self.place(last.trim(), table)?) {
            ((table, first), (same, last)) if table == same && first <= last => {
                Ok((table, first, Some(u32::from(last - first) + 1)))
            }
            _ => Err(format!("`{addresses}` is not a range of addresses in one table")),
        }
    }

    fn place(&self, address: &str, table: Option<&str>) -> Result<(Table, u16), String> {
        let address = &cell::ungrouped(address);
        if self.counting == Counting::References {
            return self.place_of_reference(address, table.and_then(|text| cell::table(text).ok()));
        }
        let table =
            table.map(cell::table).transpose()?.or(self.table).ok_or("name the table, or a column that gives it")?;
        let wire =
            cell::integer(address, self.is_hexadecimal)?.checked_sub((self.counting == Counting::FromOne).into());
        let wire = wire.ok_or("there is an address 0, so this list does not count from 1")?;
        Ok((
            table,
            u16::try_from(wire).map_err(|_| format!("`{address}` is past the last address; is it a reference?"))?,
        ))
    }

    fn place_of_reference(&self, reference: &str, listed: Option<Table>) -> Result<(Table, u16), String> {
        // `4x0001` is 40001. `0x0001` could be hexadecimal, and is refused.
        let digits = match reference.split_once(['x', 'X']) {
            Some((table @ ("1" | "3" | "4"), number)) => format!("{table}{number:0>5}"),
            // A spreadsheet drops the leading zeros of a coil's reference.
            _ if listed.or(self.table) == Some(Table::Coil) => format!("{reference:0>5}"),
            _ => reference.to_owned(),
        };
        let (table, address) = Table::of_reference(&digits)?;
        match listed.or(self.table.filter(|table| *table != Table::Coil)) {
            Some(stated) if stated != table => Err(format!(
                "as a reference, `{reference}` is in the {table} table and not the {stated} table; is it a plain address?"
            )),
            _ => Ok((table, address)),
        }
    }
}

/// A signal's registers, on which its type and each of the `stated` lengths must agree.
fn length(stored: Type, stated: [Option<u32>; 2]) -> Result<u32, String> {
    let mut stated = stated.into_iter().flatten();
    let count = match stored {
        Type::Bool => 1,
        Type::Number(number) => number.registers().into(),
        Type::Text { .. } => stated.next().ok_or("a string needs a column that gives its length in registers")?,
    };
    match stated.find(|other| *other != count) {
        Some(other) => Err(format!("this {} has {count} register(s), not {other}", stored.name())),
        None if (1..=MAX_READ_REGISTERS.into()).contains(&count) => Ok(count),
        None => Err(format!("a string has 1 to {MAX_READ_REGISTERS} registers, not {count}")),
    }
}

/// Each signal that begins inside an earlier one, with that one. Different bits of a register do not overlap.
fn overlaps(mut entries: Vec<Entry>) -> Vec<(String, String)> {
    let bits = |entry: &Entry| match entry.bit {
        Some(bit) => (u64::from(entry.start) * 16 + u64::from(bit), u64::from(entry.start) * 16 + u64::from(bit) + 1),
        None => (u64::from(entry.start) * 16, u64::from(entry.end) * 16),
    };
    entries.sort_by_key(|entry| (entry.table, bits(entry).0));
    let mut furthest: Option<&Entry> = None;
    let mut pairs = Vec::new();
    for entry in &entries {
        let open = furthest.filter(|earlier| earlier.table == entry.table && bits(earlier).1 > bits(entry).0);
        pairs.extend(open.map(|earlier| (earlier.name.clone(), entry.name.clone())));
        furthest = open.filter(|earlier| bits(earlier).1 >= bits(entry).1).or(Some(entry));
    }
    pairs
}
