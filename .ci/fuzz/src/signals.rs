//! The parsers of fieldtest-adapter. No device is opened.

use std::sync::LazyLock;

use fieldtest_adapter::modbus::{Counting, RegisterList};
use fieldtest_adapter::{SignalMap, Suite, Value};
use tempfile::NamedTempFile;

static LIST: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());

pub(crate) fn files(text: &str) {
    let _ = (SignalMap::from_toml(text), Suite::from_json(text), text.parse::<Value>());
    if text.contains("address") {
        std::fs::write(LIST.path(), text).unwrap();
        let plain = RegisterList::new("name", "address", Counting::References);
        let full = RegisterList::new("name", "address", Counting::FromOne).table_column("table").type_column("type");
        let full = full.registers_column("registers").scale_column("scale").offset_column("offset");
        let _ = [plain, full].map(|list| list.import(LIST.path(), "modbus-tcp://127.0.0.1:502"));
    }
}
