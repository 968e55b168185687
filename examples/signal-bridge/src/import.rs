//! `import`: a vendor's register list to a map.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use fieldtest_adapter::modbus::{Counting, RegisterList, Table};
use fieldtest_core::text::printable;
use fieldtest_example_common::Outcome;
use serde_json::json;

#[derive(Args)]
pub(crate) struct Import {
    /// The vendor's register list
    csv: PathBuf,
    /// The column of names
    #[arg(long, value_name = "COLUMN")]
    name: String,
    /// The column of addresses
    #[arg(long, value_name = "COLUMN")]
    address: String,
    /// How the addresses count
    #[arg(long)]
    counting: CountingName,
    /// Addresses are hexadecimal, even without 0x
    #[arg(long)]
    hex: bool,
    /// The table of every row
    #[arg(long)]
    table: Option<TableName>,
    /// The column that gives each row's table
    #[arg(long, value_name = "COLUMN")]
    table_column: Option<String>,
    /// The column of data types; without it every register is a u16
    #[arg(long = "type", value_name = "COLUMN")]
    data_type: Option<String>,
    /// The column of lengths in registers
    #[arg(long, value_name = "COLUMN")]
    registers: Option<String>,
    /// The column of factors to multiply by
    #[arg(long, value_name = "COLUMN")]
    scale: Option<String>,
    /// The column of gains to divide by
    #[arg(long, value_name = "COLUMN")]
    divisor: Option<String>,
    /// The column of offsets
    #[arg(long, value_name = "COLUMN")]
    offset: Option<String>,
    /// The device's URL, for the map
    #[arg(long, default_value = "modbus-tcp://127.0.0.1:502")]
    url: String,
}

#[derive(Clone, Copy, ValueEnum)]
enum CountingName {
    /// As on the wire
    FromZero,
    /// One more than on the wire
    FromOne,
    /// 40001 is holding register 0
    References,
}

#[derive(Clone, Copy, ValueEnum)]
enum TableName {
    Coil,
    Discrete,
    Input,
    Holding,
}

type AddColumn = fn(RegisterList, &str) -> RegisterList;

impl Import {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let imported = self.list().import(&self.csv, &self.url)?;
        let overlaps = imported.overlaps.iter().map(|(first, second)| format!("overlap: {first} and {second}"));
        let skipped: Vec<_> = imported.skipped.iter().map(ToString::to_string).collect();
        let comments: String =
            overlaps.chain(skipped.clone()).map(|note| format!("# {}\n", printable(&note))).collect();
        let outcome = Outcome::done(comments + &imported.toml).key("map", imported.toml);
        Ok(outcome.key("overlaps", json!(imported.overlaps)).key("skipped", skipped))
    }

    fn list(&self) -> RegisterList {
        let counting = match self.counting {
            CountingName::FromZero => Counting::FromZero,
            CountingName::FromOne => Counting::FromOne,
            CountingName::References => Counting::References,
        };
        let table = self.table.map(|table| match table {
            TableName::Coil => Table::Coil,
            TableName::Discrete => Table::Discrete,
            TableName::Input => Table::Input,
            TableName::Holding => Table::Holding,
        });
        let columns: [(_, AddColumn); 6] = [
            (&self.table_column, RegisterList::table_column),
            (&self.data_type, RegisterList::type_column),
            (&self.registers, RegisterList::registers_column),
            (&self.scale, RegisterList::scale_column),
            (&self.divisor, RegisterList::divisor_column),
            (&self.offset, RegisterList::offset_column),
        ];
        let list = table.into_iter().fold(RegisterList::new(&self.name, &self.address, counting), RegisterList::table);
        let list = columns.into_iter().fold(list, |list, (column, add)| column.as_deref().into_iter().fold(list, add));
        if self.hex { list.hexadecimal() } else { list }
    }
}
