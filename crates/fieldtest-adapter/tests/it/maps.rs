use fieldtest_adapter::{Kind, Number, NumberType, Signal, SignalMap};

use crate::assert_error;

#[test]
fn a_map_that_cannot_be_honoured_names_its_line_and_cause() {
    let modbus = [
        ("holding = 1\ntype = 'u16'\nwriteable = true", "line 6:1: unknown field `writeable`"),
        ("holding = 1", "line 3:10: `x`: a register needs a `type`"),
        ("holding = 400001\ntype = 'u16'", "line 4:11"),
        ("reference = 40000\ntype = 'u16'", "is not a reference"),
        ("reference = 1", "is not a reference"),
        ("reference = 30001\ntype = 'u16'\nwritable = true", "cannot write the input table"),
        ("holding = 1\ninput = 1\ntype = 'u16'", "exactly one of"),
        ("holding = 65535\ntype = 'u32'", "past address 65535"),
        ("holding = 1\ntype = 'string'\nregisters = 126", "the limit is 125"),
        ("holding = 1\ntype = 'string'\nregisters = 124\nwritable = true", "at most 123"),
        ("holding = 1\ntype = 'f32'\nwrite = 'single'\nwritable = true", "half a value"),
        ("holding = 1\nbit = 16", "0 (the lowest) to 15"),
        ("holding = 1\ntype = 'u16'\nscale = 0.0", "`scale` not 0"),
        ("holding = 1\ntype = 'u16'\nrange = [5, 1]", "the least first"),
        ("holding = 1\ntype = 'U16'\nrange = [0,5, 90]", "must be two numbers"),
        ("holding = 1\ntype = 'u8'", "line 5:8: `u8` is not a type: bool, i16, u16,"),
        ("holding = 1\ntype = 'u16'\nrange = [0, nan]", "NaN"),
        ("holding = 1\ntype = 'u16'\nvalues = { low = -1 }", "the value `low`"),
        ("coil = 1\nunit = 0", "a broadcast is never confirmed"),
    ];
    let opcua = [
        ("node = 'Speed'", "is not a node id"),
        ("node = 'nsu=urn:a;ns=2;i=1'", "is not a node id"),
        ("path = 'A//B'", "is not a browse path"),
        ("node = 'i=1'\nfield = 'a[x]'", "is not a field"),
        ("node = 'i=1'\nholding = 1", "unknown field `holding`"),
    ];
    for (url, cases) in [("modbus-rtu-tcp://127.0.0.1", &modbus[..]), ("opc.tcp://127.0.0.1", &opcua[..])] {
        for (keys, words) in cases {
            assert_error(SignalMap::from_toml(&format!("[device]\nurl = '{url}'\n[signals.x]\n{keys}")), "File", words);
        }
    }
}

#[test]
fn a_device_table_is_checked_too() {
    let cases = [
        ("url = 'modbus://127.0.0.1'", "must start with modbus-tcp://"),
        ("url = 'modbus-tcp://127.0.0.1'\nbaud = 9600", "`baud` does not apply"),
        ("url = 'modbus-tcp://127.0.0.1'\ntimeout = '5'", "is not a duration"),
        ("url = 'modbus-tcp://127.0.0.1'\nmax_registers = 126", "1 to 125"),
        ("url = 'opc.tcp://127.0.0.1'\nuser = 'a'", "log in with"),
    ];
    for (keys, words) in cases {
        assert_error(SignalMap::from_toml(&format!("[device]\n{keys}")), "File", words);
    }
    assert_error(SignalMap::from_toml("version = 2\ndevice.url = 'opc.tcp://127.0.0.1'"), "File", "version 1");
}

#[test]
fn a_password_reaches_no_message_and_no_debug_text() {
    let maps = [
        "url = 'opc.tcp://127.0.0.1'\nuser = 'a'\npassword = '987654'",
        "url = 'opc.tcp://127.0.0.1'\nuser = 'a'\npassword = 987654",
        "url = 'opc.tcp://127.0.0.1'\npassword = '987654",
        "url = 'opc.tcp://a:987654@127.0.0.1'",
        "url = 'mqtt://a:987654@127.0.0.1'",
        "url = 'modbus-tcp://:987654@127.0.0.1'",
        "url = 'ftp://a:987654@127.0.0.1'",
    ];
    for keys in maps {
        let loaded = format!("{:?}", SignalMap::from_toml(&format!("[device]\n{keys}")));
        assert!(!loaded.contains("987654"), "{loaded}");
    }
}

#[test]
fn a_scaled_float_is_the_decimal_that_its_scale_means() {
    let tenths = Signal::new("x", Kind::Number(Number { stored: NumberType::F32, scale: 0.1, offset: 0.0 }));
    assert_eq!(tenths.reading(3.0.into()), Ok(0.3.into()));
}

#[test]
fn rounding_carries_no_item_of_an_array_out_of_its_range() {
    let tens = Kind::Number(Number { stored: NumberType::U16, scale: 10.0, offset: 0.0 });
    let signal = Signal::new("x", Kind::Array(tens.into())).writable().range(0, 96);
    assert_eq!(signal.check_write(&vec![10, 94].into()), Ok(vec![1, 9].into()));
    assert_error(signal.check_write(&vec![10, 96].into()), "Refused", "would be stored as [10, 100]");
}
