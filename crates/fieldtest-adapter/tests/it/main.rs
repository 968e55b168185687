//! The adapter, through its public interface.

mod asyncua;
mod bridge;
mod capped;
mod import;
mod maps;
mod modbus;
mod opcua;
mod peer;
mod pymodbus;
mod registers;
mod rtu;
mod suites;

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use fieldtest_adapter::{Device, Error, SignalMap};

/// Far longer than any step takes, on any machine.
const PATIENCE: Duration = Duration::from_secs(20);

fn map(url: &str, rest: &str) -> SignalMap {
    SignalMap::from_toml(&format!("[device]\nurl = {url:?}\n{rest}")).unwrap()
}

fn open(url: &str, rest: &str) -> Arc<dyn Device> {
    map(url, rest).open().unwrap()
}

fn value(json: &str) -> fieldtest_adapter::Value {
    serde_json::from_str(json).unwrap()
}

/// Asserts that a result is the named kind of error, and that its message has these words.
#[track_caller]
fn assert_error<T: Debug>(result: Result<T, Error>, kind: &str, words: &str) {
    let error = result.unwrap_err();
    assert!(format!("{error:?}").starts_with(kind), "not {kind}: {error:?}");
    assert!(error.to_string().contains(words), "no `{words}` in: {error}");
}
