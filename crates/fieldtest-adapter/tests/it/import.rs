use fieldtest_adapter::modbus::{Counting, Imported, RegisterList, Table};
use fieldtest_adapter::{Error, SignalMap};

use crate::assert_error;
use crate::registers::Registers;

const LIST: &str = "Name,Register,Type,Size,Factor,Access
Flow (l/s),40011,UINT16,1,0.1,RW
Total,40012,uint32_t,2,,R
Total low,40013,WORD,1,1,R
Alarms,,,,,
Overheated,40021:2,BIT,,,R
Jammed,40021:3,BIT,,,R
Serial,30031,STRING,4,N/A,R
";

fn import(list: &RegisterList, csv: &(impl AsRef<[u8]> + ?Sized)) -> Result<Imported, Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("list.csv"), csv).unwrap();
    list.import(folder.path().join("list.csv"), "modbus-tcp://127.0.0.1")
}

fn columns() -> RegisterList {
    RegisterList::new("Name", "Register", Counting::References)
        .type_column("Type")
        .registers_column("Size")
        .scale_column("Factor")
}

#[tokio::test]
async fn an_imported_map_reads_the_right_registers_and_writes_none() {
    let imported = import(&columns(), LIST).unwrap();
    assert_eq!(imported.overlaps, [("total".to_owned(), "total_low".to_owned())]);
    assert_eq!(imported.skipped.iter().map(|row| row.location.line).collect::<Vec<_>>(), [Some(5)]);

    let registers = Registers::start(false).await;
    let device = SignalMap::from_toml(&imported.toml).unwrap().at(&registers.url).unwrap().open().unwrap();
    let values = device.read_many(&["flow_l_s", "total", "overheated"]).await;
    assert_eq!(values, [Ok(101.0.into()), Ok((1011 * 65536 + 1012).into()), Ok(true.into())]);
    assert!(device.signals().await.unwrap().iter().all(|signal| !signal.writable));
}

#[test]
fn a_list_as_a_spreadsheet_saves_it_gives_the_same_map() {
    let european =
        LIST.replace(',', ";").replace("0.1", "0,1").replace("400", "40.0").replace("Name;Register", " NAME ;register");
    let messy = format!("\u{feff}Pump, model 7\n\n{european};;;;;\n").replace('\n', "\r\n");
    assert_eq!(import(&columns(), &messy).unwrap().toml, import(&columns(), LIST).unwrap().toml);
}

#[test]
fn the_user_says_how_addresses_count() {
    for (counting, line) in [(Counting::FromZero, "input = 16"), (Counting::FromOne, "input = 15")] {
        let list = RegisterList::new("n", "a", counting).table(Table::Input).divisor_column("gain");
        let toml = import(&list, "n,a,gain\nx,0x10,100\n").unwrap().toml;
        assert!(toml.contains(line) && toml.contains("scale = 0.01"), "{toml}");
    }
}

#[test]
fn what_is_unclear_is_refused_at_its_line() {
    assert_error(import(&columns(), &LIST.replace("WORD", "BCD")), "File", "list.csv:4: `BCD` is not a type");
    assert_error(import(&columns(), &LIST.replace("0.1", "-2")), "File", "may be a power of ten");
    assert_error(import(&columns(), &LIST.replace("0.1", "\"1,000\"")), "File", "thousands or decimals");
    assert_error(import(&columns(), &LIST.replace("uint32_t,2", "uint32_t,4")), "File", "has 2 register(s), not 4");
    assert_error(import(&columns(), &LIST.replace("Factor", "Gain")), "File", "no column `Factor`");
    assert_error(import(&columns(), &LIST.replace(',', ";").replace("0.1", "1.000")), "File", "thousands or decimals");
    assert_error(import(&columns(), &LIST.replace(',', "\t").replace("0.1", "1.000")), "File", "thousands or decimals");
    let from_one = RegisterList::new("n", "a", Counting::FromOne).table_column("t");
    assert_error(import(&from_one, "n,a,t\nx,0,holding\n"), "File", "does not count from 1");
    assert_error(import(&from_one, "n,a,t\nx,1,3\n"), "File", "could be a function");
}

#[test]
fn headings_ranges_and_repeated_headers_are_read_as_a_manual_prints_them() {
    let list = RegisterList::new("Name", "Register", Counting::References).type_column("Type").table_column("FC");
    let head = "Register,Name,Type,FC\n";
    let plain = format!("{head}40001,a,f32,holding\n30003,b,i16,input\n00007,c,bool,coil\n");
    let printed = format!(
        "{head}Measurements,,,\n40001-40002,a,REAL,03/16\n{head}3x0003,b,signed int,Input Register (3x)\n7,c,bit,Coil Status\n"
    );
    assert_eq!(import(&list, &printed).unwrap().toml, import(&list, &plain).unwrap().toml);
}

#[test]
fn a_reference_is_never_moved_to_another_table() {
    let list = RegisterList::new("n", "a", Counting::References);
    let toml = import(&list.clone().table(Table::Coil), "n,a\nx,7\ny,40001\n").unwrap().toml;
    assert!(toml.contains("[signals.x]\ncoil = 6") && toml.contains("[signals.y]\nholding = 0"), "{toml}");
    assert_error(import(&list.clone().table(Table::Holding), "n,a\nx,32064\n"), "File", "is it a plain address?");
    assert_error(import(&list.table_column("t"), "n,a,t\nx,32064,FC03\n"), "File", "is it a plain address?");
}

#[test]
fn no_row_is_lost_or_shifted_in_silence() {
    let refused = |list: &str, words| assert_error(import(&columns(), list), "File", words);
    refused(&LIST.replace(",RW", ",\"RW"), "list.csv:2: a quote opens");
    refused(&LIST.replace(",RW", ",\"RW").replace("Serial", "\"Serial\""), "list.csv:2: a quote opens");
    refused(&LIST.replace("0.1", "2,5"), "list.csv:2: `RW` is past the header's 6 columns");
    refused(&LIST.replace("Access", "Factor"), "several columns are called `Factor`");
    refused(&LIST.replace("WORD", "BCD").replace('\n', "\r\n\r\n"), "list.csv:7: `BCD`");
    refused(&LIST.replace("STRING,4", "STRING,200"), "list.csv:8: a string has 1 to 125 registers");
    let wrapped = LIST.replace(",RW", ",\"read,\nwrite, or, if, need, be, both\"");
    assert_eq!(import(&columns(), &wrapped).unwrap().toml, import(&columns(), LIST).unwrap().toml);
}

#[test]
fn widths_bits_and_reserved_rows_are_not_guessed_at() {
    let typed = RegisterList::new("Name", "Register", Counting::References).type_column("Type");
    let toml = |row: &str| import(&typed, &format!("Name,Register,Type\n{row}\n")).map(|imported| imported.toml);
    for (row, why) in
        [("a,40001,16 bits", "signed"), ("a,40001,(16 bits)", "signed"), ("a,40001:2,FLOAT", "names a bit")]
    {
        assert!(toml(row).unwrap_err().to_string().contains(why), "{row}");
    }
    for (row, part) in [
        ("a,40001,Unsigned 16 bit", "\"u16\""),
        ("a,40001,16BitSigned", "\"i16\""),
        ("a,40001,Unsigned 16-bit integer", "\"u16\""),
        ("a,40001.0,BOOL", "bit = 0"),
        ("a,40001.0,BIT", "bit = 0"),
        ("a,40001.12,BIT", "bit = 12"),
        ("a,00001.0,BIT", "coil = 0"),
    ] {
        assert!(toml(row).unwrap().contains(part), "{row}");
    }
    let untyped = RegisterList::new("Name", "Register", Counting::References);
    let imported = import(&untyped, "Name,Register\nReserve power,40001\nReserved,40003-40010\n").unwrap();
    assert!(imported.toml.contains("reserve_power") && imported.skipped.len() == 1);
}

#[test]
fn a_degree_sign_in_windows_1252_costs_no_register() {
    let list = RegisterList::new("Name", "Register", Counting::References);
    let imported = import(&list, b"Name,Register,Unit\nTemperature,40002,\xb0C\n").unwrap();
    assert!(imported.toml.contains("holding = 1"));
}
