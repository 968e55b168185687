//! Reading maps, suites and register lists.

use fieldtest_adapter::modbus::{Counting, RegisterList};
use fieldtest_adapter::{SignalMap, Suite};
use fieldtest_benches::actuator::{SETTINGS, map};
use fieldtest_benches::survey::Case;
use serde_json::json;

use super::runtime;

const NOWHERE: [(&str, &str); 2] = [("Modbus", "modbus-tcp://127.0.0.1"), ("OPC UA", "opc.tcp://127.0.0.1")];

pub(super) fn cases() -> Vec<Case> {
    let maps = NOWHERE.map(|(protocol, url)| {
        Case::call(format!("SignalMap::load, {protocol}"), "signals", [10, 2000], move |input| {
            let path = input.file("map.toml", map(url, input.size))?;
            Ok(move || Ok(SignalMap::load(&path)?))
        })
    });
    let others = [
        Case::call("Suite::load, adapter", "steps", [8, 10_000], |input| {
            let path = input.file("suite.json", suite(input.size))?;
            Ok(move || Ok(Suite::load(&path)?))
        }),
        Case::call("Suite::check", "steps", [8, 10_000], |input| {
            let (suite, runtime) = (Suite::from_json(&suite(input.size))?, runtime()?);
            let device = SignalMap::from_toml(&map(NOWHERE[0].1, SETTINGS))?.open()?;
            Ok(move || Ok(runtime.block_on(suite.check(&*device))?))
        }),
        Case::call("RegisterList::import", "rows", [10, 2000], |input| {
            let path = input.file("list.csv", register_list(input.size))?;
            let list = RegisterList::new("Name", "Register", Counting::References).type_column("Type");
            let list = list.scale_column("Factor");
            Ok(move || Ok(list.import(&path, NOWHERE[0].1)?))
        }),
    ];
    maps.into_iter().chain(others).collect()
}

/// Cases of four steps, each on one of the actuator's settings.
pub(super) fn suite(steps: usize) -> String {
    let case = |n: usize| {
        let (signal, value) = (format!("s{}", n % SETTINGS), n % 60_000);
        let steps = json!([
            { "write": signal, "value": value },
            { "assert": signal, "equals": value, "within": "1s" },
            { "assert": "position", "between": [0, 90.5] },
            { "read": signal },
        ]);
        json!({ "name": format!("stores {value}"), "requirements": [format!("REQ-{}", n % 37)], "steps": steps })
    };
    format!("{:#}", json!({ "cases": (0..steps / 4).map(case).collect::<Vec<_>>() }))
}

pub(super) fn register_list(rows: usize) -> String {
    let row = |n: usize| {
        let (stored, factor) = [("UINT16", "0,1"), ("FLOAT32", ""), ("DINT", "0,001")][n % 3];
        let name = if n % 9 == 8 { "Spare".to_owned() } else { format!("Phase {} current (A)", n + 1) };
        format!("{name};{};{stored};{factor};R;\"Averaged; see the manual\"\r\n", 400_001 + 2 * n)
    };
    format!("Meter\r\nName;Register;Type;Factor;Access;Notes\r\n{}", (0..rows).map(row).collect::<String>())
}
