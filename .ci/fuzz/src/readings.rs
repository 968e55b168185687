//! The parsers of fieldtest-status.

use std::sync::LazyLock;

use fieldtest_status::{Decoder, Dialect, Schema, Table, parse_time};

static SCHEMA: LazyLock<Schema> = LazyLock::new(Schema::default);
static BUILTIN: LazyLock<Dialect> = LazyLock::new(Dialect::builtin);

pub(crate) fn tables(bytes: &[u8]) {
    let _ = Table::parse("input", bytes, &SCHEMA);
    let _ = str::from_utf8(bytes).map(parse_time);
}

/// A topic and a payload on each line, after a dialect and a line of dashes if there is one.
pub(crate) fn payloads(text: &str) {
    let (dialect, messages) = match text.split_once("\n---\n") {
        Some((dialect, messages)) => (Dialect::from_toml(dialect), messages),
        None => (Ok(BUILTIN.clone()), text),
    };
    if let Ok(mut decoder) = dialect.and_then(|dialect| Decoder::new(dialect, SCHEMA.clone())) {
        for (topic, payload) in messages.lines().filter_map(|line| line.split_once(' ')) {
            let _ = decoder.decode(topic, payload.as_bytes());
        }
    }
}
