//! Hands each of libFuzzer's inputs to the target that `FUZZ_TARGET` names. An error is fine; a panic or a hang is not.
#![no_main]

mod models;
mod readings;
mod signals;
mod traffic;

use std::sync::LazyLock;

enum Target {
    Text(fn(&str)),
    Bytes(fn(&[u8])),
}

static TARGET: LazyLock<Target> = LazyLock::new(|| match std::env::var("FUZZ_TARGET").unwrap_or_default().as_str() {
    "dot" => Target::Text(models::dot),
    "lines" => Target::Text(models::lines),
    "expressions" => Target::Text(models::expressions),
    "uppaal" => Target::Text(models::uppaal),
    "nets" => Target::Text(models::nets),
    "rules" => Target::Text(traffic::rules),
    "interop" => Target::Text(traffic::files),
    "masks" => Target::Bytes(traffic::masks),
    "mqtt" => Target::Bytes(traffic::mqtt),
    "requests" => Target::Bytes(traffic::requests),
    "tables" => Target::Bytes(readings::tables),
    "payloads" => Target::Text(readings::payloads),
    "signals" => Target::Text(signals::files),
    other => panic!("FUZZ_TARGET is `{other}`, which is no target"),
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| match *TARGET {
    Target::Text(target) => target(&String::from_utf8_lossy(input)),
    Target::Bytes(target) => target(input),
});
