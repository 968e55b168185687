//! Making a map from a vendor's register list.

mod cell;

use std::collections::HashSet;
use std::path::Path;

use fieldtest_core::{Located, Location, text};

use super::Table;
use crate::map::catalog::{fresh_name, toml_key, toml_string};
use crate::value::join;
use crate::{Error, SignalMap};

/// How many lines of titles and notes may stand above the header.
const MAX_TITLE_ROWS: usize = 100;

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
    keys: Vec<String>,
}

impl RegisterList {
    /// A list with these two columns.
    pub fn new(name_column: &str, address_column: &str, counting: Counting) -> Self {
        let list = Self { columns: Vec::new(), counting, table: None, is_hexadecimal: false };
        list.column(Role::Name, name_column).column(Role::Address, address_column)
    }

    /// The table of every row.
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
        let csv = text::read(&path, text::MAX_FILE_BYTES)?;
        let mut imported = self.convert(&csv, url).map_err(|error| error.in_file(&path))?;
        imported.skipped = imported.skipped.into_iter().map(|row| row.in_file(&path)).collect();
        SignalMap::from_toml(&imported.toml)?;
        Ok(imported)
    }

    fn convert(&self, csv: &str, url: &str) -> Result<Imported, Located> {
        let Header { rows, positions, separator } = self.find_header(csv)?;
        let (mut entries, mut skipped, mut names) = (Vec::new(), Vec::new(), HashSet::new());
        for row in rows {
            let row = row.map_err(Located::new)?;
            let location = Location::line(row.position().map_or(0, |position| position.line() as usize));
            let cell = |role| {
                let (_, at) = positions.iter().find(|(column, _)| *column == role)?;
                Some(row.get(*at).unwrap_or_default().trim())
            };
            let (name, address) = (cell(Role::Name).unwrap_or_default(), cell(Role::Address).unwrap_or_default());
            let is_reserved = cell::fold(name).starts_with("reserve") && cell(Role::Type).is_some_and(cell::is_blank);
            if row.iter().all(|cell| cell.trim().is_empty()) || self.positions(&row).is_some() {
                continue;
            } else if cell::is_blank(address) || is_reserved {
                let text = join(row.iter().filter(|cell| !cell.is_empty()), " ");
                skipped.push(Located::at(location, format_args!("not a signal: {text}")));
            } else {
                let label = if name.is_empty() { format!("register {address}") } else { name.to_owned() };
                entries.push(
                    self.entry(fresh_name(&label, &mut names), separator, cell)
                        .map_err(|why| Located::at(location, why))?,
                );
            }
        }
        if entries.is_empty() {
            return Err(Located::new("there is no register under the header"));
        }
        let tables =
            entries.iter().map(|entry| format!("\n[signals.{}]\n{}\n", toml_key(&entry.name), entry.keys.join("\n")));
        let head = format!("version = 1\n\n[device]\nurl = {}\nunit = 1\norder = \"ABCD\"\n", toml_string(url));
        Ok(Imported { toml: head + &tables.collect::<String>(), overlaps: overlaps(entries), skipped })
    }

    /// The first row that has all the named columns, under whichever separator gives one.
    fn find_header<'a>(&self, csv: &'a str) -> Result<Header<'a>, Located> {
        let mut widest = csv::StringRecord::new();
        for separator in *b",;\t|" {
            let mut builder = csv::ReaderBuilder::new();
            let mut rows = builder
                .delimiter(separator)
                .has_headers(false)
                .flexible(true)
                .from_reader(csv.as_bytes())
                .into_records();
            for row in rows.by_ref().take(MAX_TITLE_ROWS).flatten() {
                if let Some(positions) = self.positions(&row) {
                    return Ok(Header { rows, positions, separator });
                }
                let filled = |row: &csv::StringRecord| row.iter().filter(|cell| !cell.is_empty()).count();
                widest = if filled(&row) > filled(&widest) { row } else { widest };
            }
        }
        let missing =
            self.columns.iter().filter(|(_, name)| widest.iter().all(|cell| cell::fold(cell) != cell::fold(name)));
        let missing = join(missing.map(|(_, name)| format!("`{name}`")), ", ");
        Err(Located::new(format_args!("there is no column {missing}; the header seems to be: {}", join(&widest, ", "))))
    }

    fn positions(&self, row: &csv::StringRecord) -> Option<Vec<(Role, usize)>> {
        // An exact match comes first: folding makes `Address` of `Address #` too.
        let find = |name: &str| {
            let folded = || row.iter().position(|cell| cell::fold(cell) == cell::fold(name));
            row.iter().position(|cell| cell.trim() == name).or_else(folded)
        };
        self.columns.iter().map(|(role, name)| Some((*role, find(name)?))).collect()
    }

    fn entry<'a>(&self, name: String, separator: u8, cell: impl Fn(Role) -> Option<&'a str>) -> Result<Entry, String> {
        let filled = |role| cell(role).filter(|text| !cell::is_blank(text));
        let (address, bit) = cell::address_and_bit(cell(Role::Address).unwrap_or_default())?;
        let (table, address) = self.place(address, filled(Role::Table))?;
        let registers = filled(Role::Registers).map(|text| cell::integer(text, false)).transpose()?;
        let (stored, size) = match cell(Role::Type) {
            _ if table.holds_bits() || bit.is_some() => ("bool", Some(1)),
            Some(text) => cell::data_type(text)?,
            None => ("u16", Some(1)),
        };
        let count = match (size, registers) {
            (Some(size), Some(given)) if size != given => {
                return Err(format!("a {stored} has {size} register(s), not {given}"));
            }
            _ => size.or(registers).ok_or("a string needs a column that gives its length in registers")?,
        };
        let mut keys = vec![format!("{table} = {address}"), format!("type = \"{stored}\"")];
        keys.extend(bit.map(|bit| format!("bit = {bit}")));
        keys.extend(size.is_none().then(|| format!("registers = {count}")));
        if !matches!(stored, "bool" | "string") {
            let number = |role, default| filled(role).map_or(Ok(default), |text| cell::number(text, separator));
            let (scale, offset) = (number(Role::Scale, 1.0)? / number(Role::Divisor, 1.0)?, number(Role::Offset, 0.0)?);
            if !scale.is_normal() {
                return Err("a scale or divisor cannot be 0".to_owned());
            }
            keys.extend((scale != 1.0).then(|| format!("scale = {scale:?}")));
            keys.extend((offset != 0.0).then(|| format!("offset = {offset:?}")));
        }
        Ok(Entry { name, table, start: address.into(), end: count.saturating_add(address.into()), bit, keys })
    }

    fn place(&self, address: &str, table: Option<&str>) -> Result<(Table, u16), String> {
        if self.counting == Counting::References {
            // A spreadsheet drops the leading zeros of a coil's reference.
            let is_coil = table.map(cell::table).and_then(Result::ok).or(self.table) == Some(Table::Coil);
            return Table::of_reference(&if is_coil { format!("{address:0>6}") } else { address.to_owned() });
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
}

struct Header<'a> {
    /// The rows below it.
    rows: csv::StringRecordsIntoIter<&'a [u8]>,
    positions: Vec<(Role, usize)>,
    separator: u8,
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
