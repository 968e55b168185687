use std::time::Duration;

use fieldtest_adapter::modbus::Modbus;
use fieldtest_adapter::{Assert, Case, Devices, Step, Suite, Value, Verdict};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::registers::{Mischief, Registers};
use crate::{assert_error, map, open, value};

pub(crate) const SIGNALS: &str = r#"
timeout = "400ms"
[signals]
a = { holding = 10, type = "u16", writable = true }
b = { holding = 11, type = "u16" }
other = { holding = 11, type = "u16", unit = 2 }
level = { holding = 20, type = "u16", scale = 0.1, range = [0, 89.98], writable = true }
flow = { holding = 22, type = "f32", writable = true }
total = { holding = 24, type = "u64", writable = true }
mode = { holding = 28, type = "u16", values = { closed = 0, open = 1 }, writable = true }
tag = { holding = 30, type = "string", registers = 2, writable = true }
flag = { holding = 32, bit = 3, writable = true }
run = { coil = 40, writable = true }
[methods]
reset = { holding = 50, type = "u16", value = 7 }
jog = { holding = 51, type = "i16", range = [-5, 5] }
"#;

#[tokio::test]
async fn each_byte_order_gives_the_words_of_the_manuals() {
    let registers = Registers::start(false).await;
    for (order, words) in
        [("ABCD", [0x42F6, 0xE979]), ("CDAB", [0xE979, 0x42F6]), ("BADC", [0xF642, 0x79E9]), ("DCBA", [0x79E9, 0xF642])]
    {
        let signals = r#"x = { holding = 0, type = "f32", writable = true }
                         n = { reference = 40003, type = "u16" }"#;
        let device = open(&registers.url, &format!("order = {order:?}\n[signals]\n{signals}"));
        device.write("x", 123.456.into()).await.unwrap();
        assert_eq!([0, 1].map(|at| registers.state().words[&at]), words);
        assert_eq!(device.read("x").await, Ok(123.456.into()));
        assert_eq!(device.read("n").await, Ok(1002.into()), "the device's order leaves one register alone");
    }
}

#[tokio::test]
async fn values_are_stored_exactly() {
    let registers = Registers::start(false).await;
    let device = open(&registers.url, SIGNALS);
    let cases = [
        ("level", "0.3", 20, 3),
        ("level", "36.4", 20, 364),
        ("total", "18446744073709551613", 27, 0xFFFD),
        ("mode", r#""open""#, 28, 1),
        ("tag", r#""ABC""#, 31, 0x4300),
        ("flag", "false", 32, 1024),
        ("run", "true", 40, 1),
    ];
    for (signal, json, address, word) in cases {
        device.write(signal, value(json)).await.unwrap();
        assert_eq!(registers.state().words[&address], word, "{signal}");
        assert_eq!(device.read(signal).await, Ok(value(json)));
    }
    device.call("reset", vec![]).await.unwrap();
    device.call("jog", vec![(-2).into()]).await.unwrap();
    assert_eq!([50, 51].map(|at| registers.state().words[&at]), [7, 0xFFFE]);
}

#[tokio::test]
async fn unsafe_writes_are_refused_before_anything_is_sent() {
    let registers = Registers::start(false).await;
    let device = open(&registers.url, SIGNALS);
    let cases = [
        ("b", 1.into(), "not writable"),
        ("levl", 1.into(), "the closest is `level`"),
        ("level", 90.into(), "out of its range"),
        ("level", (-0.01).into(), "out of its range"),
        ("level", 89.97.into(), "would be stored as 90"),
        ("level", f64::NAN.into(), "not a finite number"),
        ("a", 65536.into(), "holds 0 to 65535"),
        ("a", (-1).into(), "does not fit"),
        ("a", 1.5.into(), "whole numbers"),
        ("a", true.into(), "not a number"),
        ("flow", 1e39.into(), "does not fit"),
        ("flow", 1e-50.into(), "does not fit"),
        ("flow", 16_777_217.into(), "exactly"),
        ("total", value("18446744073709551616"), "written as an integer"),
        ("mode", "ajar".into(), "one of"),
        ("mode", 2.into(), "one of"),
        ("tag", "ABCDE".into(), "room for 4"),
        ("run", 2.into(), "true or false"),
        ("reset", 1.into(), "it is a method"),
    ];
    for (signal, value, words) in cases {
        assert_error(device.write(signal, value).await, "Refused", words);
    }
    assert_error(device.call("jog", vec![6.into()]).await, "Refused", "out of its range");
    assert_error(device.call("reset", vec![6.into()]).await, "Refused", "0 argument(s)");
    assert!(registers.functions().is_empty());
}

#[tokio::test]
async fn the_map_chooses_the_write_function() {
    for (choice, functions) in [("", vec![6, 5, 22, 16]), ("write = 'multiple'", vec![16, 15, 3, 16, 16])] {
        let registers = Registers::start(false).await;
        let device = open(&registers.url, &format!("{choice}{SIGNALS}"));
        for signal in ["a", "run", "flag", "flow"] {
            device.write(signal, 0.into()).await.unwrap();
        }
        assert_eq!((registers.functions(), registers.state().words[&32]), (functions, 1024));
    }
}

#[tokio::test]
async fn a_bad_reply_gives_no_value_and_the_next_read_is_right() {
    for is_rtu in [false, true] {
        let registers = Registers::start(is_rtu).await;
        let device = open(&registers.url, &format!("{}{SIGNALS}", if is_rtu { "quiet = '10ms'" } else { "" }));
        let cases = [
            (Mischief::Pdu(vec![3, 2, 0, 1]), "Device", "1 registers, not 2"),
            (Mischief::Pdu(vec![4, 4, 0, 1, 0, 1]), "Device", "malformed"),
            (Mischief::Pdu(vec![0x83, 6]), "Device", "exception 6"),
            (Mischief::Pdu(vec![0x83, 11]), "NoReply", "exception 11"),
            (Mischief::Pdu(vec![3, 4, 0x7F, 0xC0, 0, 0]), "Device", "NaN"),
            (Mischief::Truncated, "Device", "cut short"),
            (Mischief::Hangup, "NoReply", "closed"),
            (Mischief::Silence, "NoReply", "no reply within 400ms"),
        ];
        for (mischief, kind, words) in cases {
            registers.next(mischief);
            assert_error(device.read("flow").await, kind, words);
            assert_eq!(device.read("b").await, Ok(1011.into()));
        }
    }
}

#[tokio::test]
async fn an_unconfirmed_write_is_reported_and_not_repeated() {
    for mischief in
        [Mischief::Silence, Mischief::Hangup, Mischief::Pdu(vec![6, 0, 10, 0, 9]), Mischief::Pdu(vec![0x86, 11])]
    {
        let registers = Registers::start(false).await;
        let device = open(&registers.url, SIGNALS);
        registers.next(mischief);
        assert_error(device.write("a", 5.into()).await, "UnknownOutcome", "not repeated");
        assert_eq!(device.read("a").await, Ok(5.into()));
        assert_eq!(registers.functions(), [6, 3]);
    }
}

#[tokio::test]
async fn a_connection_closed_while_idle_costs_no_write() {
    let registers = Registers::start(false).await;
    let device = open(&registers.url, SIGNALS);
    registers.next(Mischief::HangupAfterReply);
    device.read("a").await.unwrap();
    tokio::time::sleep(Duration::from_millis(20)).await;
    assert_eq!(device.write("a", 5.into()).await, Ok(()));
}

#[tokio::test]
async fn a_caller_that_gives_up_leaves_the_link_in_step() {
    let registers = Registers::start(false).await;
    let device = open(&registers.url, SIGNALS);
    registers.next(Mischief::Silence);
    assert!(tokio::time::timeout(Duration::from_millis(50), device.read("a")).await.is_err());
    assert!(tokio::time::timeout(Duration::from_millis(1), device.write("a", 1.into())).await.is_err());
    assert_eq!(device.read("b").await, Ok(1011.into()));
    assert!(!registers.functions().contains(&6), "a write that was given up while queued is not sent");
}

#[tokio::test]
async fn a_lost_link_is_inconclusive_and_the_next_case_reconnects() {
    let registers = Registers::start(false).await;
    let case = |name| Case::new(name).step(Assert::that("b").equals(1011));
    registers.next(Mischief::Hangup);
    registers.next(Mischief::Pdu(vec![0x83, 4]));
    let suite = Suite::new("link").case(case("dropped")).case(case("refused")).case(case("sound"));
    let report = suite.run(&*open(&registers.url, SIGNALS)).await.unwrap();
    let verdicts: Vec<_> = report.findings.iter().map(|finding| finding.verdict).collect();
    assert_eq!(verdicts, [Verdict::Inconclusive, Verdict::Fail, Verdict::Pass]);
}

#[tokio::test]
async fn a_device_that_is_not_there_is_an_error() {
    let closed = fieldtest_sim::actuator::Actuator::sound().serve_modbus().unwrap().url().to_owned();
    let present = Registers::start(false).await;
    let devices = Devices::open([("here", map(&present.url, SIGNALS)), ("gone", map(&closed, SIGNALS))]).unwrap();
    let suite = Suite::new("s").case(Case::new("c").step(Step::write("here.a", 1)).step(Step::read("gone.a")));
    let result = tokio::spawn(async move { suite.run(&devices).await }).await.unwrap();
    assert_error(result, "Connect", "cannot connect to modbus-tcp://127.0.0.1");
    assert!(present.functions().is_empty());
}

#[tokio::test]
async fn an_address_that_the_device_lacks_spoils_only_its_own_signal() {
    let registers = Registers::start(false).await;
    registers.state().words.remove(&11);
    let modbus = Modbus::of(&map(&registers.url, SIGNALS)).unwrap();
    let seen = modbus.inspect().await;
    assert_eq!(
        (&seen[0].value, &seen[0].words, seen[0].place.as_str()),
        (&Ok(1010.into()), &vec![1010], "unit 1 holding 10")
    );
    assert_error(seen[1].value.clone(), "Device", "exception 2");
}

#[tokio::test]
async fn one_suite_spans_several_devices() {
    let (left, right) = (Registers::start(false).await, Registers::start(true).await);
    let devices = Devices::open([("left", map(&left.url, SIGNALS)), ("right", map(&right.url, SIGNALS))]).unwrap();
    let case = Case::new("apart").step(Step::write("left.a", 1)).step(Assert::that("right.a").equals(1010));
    Suite::new("two").case(case).run(&devices).await.unwrap().assert_pass();
    let mut values = fieldtest_adapter::Device::read_many(&devices, &["right.a", "left.a", "a"]).await;
    assert_error(values.remove(2), "Refused", "DEVICE.SIGNAL");
    assert_eq!(values, [Ok(1010.into()), Ok(1.into())]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn merged_reads_equal_single_ones_and_stay_on_the_map(
        places in prop::collection::vec((0..200u16, 0..3usize), 1..120),
        cap in 4..=125u16,
    ) {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let registers = Registers::start(false).await;
            let line = |(n, (at, size)): (usize, &(u16, usize))| format!("s{n} = {{ input = {at}, type = '{}' }}\n", ["i16", "u32", "u64"][*size]);
            let signals: String = places.iter().enumerate().map(line).collect();
            let device = open(&registers.url, &format!("max_registers = {cap}\n[signals]\n{signals}"));
            let names: Vec<_> = (0..places.len()).map(|n| format!("s{n}")).collect();
            let merged = device.read_many(&names.iter().map(String::as_str).collect::<Vec<_>>()).await;
            for (address, count) in registers.reads() {
                let is_mapped = |address| places.iter().any(|(at, size)| (*at..at + (1 << size)).contains(&address));
                assert!(count <= cap && (address..address + count).all(is_mapped));
            }
            for ((at, size), merged) in places.iter().zip(merged) {
                let plain = (*at..at + (1 << size)).fold(0, |number, at| number << 16 | i128::from(1000 + at));
                assert_eq!(merged, Ok(Value::Int(plain)));
            }
        });
    }
}

#[tokio::test]
async fn neighbours_take_the_fewest_requests() {
    let registers = Registers::start(false).await;
    let names: Vec<_> = (0..130).chain([132]).map(|at| format!("s{at}")).collect();
    let signals: String =
        names.iter().map(|name| format!("{name} = {{ holding = {}, type = 'u16' }}\n", &name[1..])).collect();
    for gap in [0, 2] {
        let device = open(&registers.url, &format!("max_gap = {gap}\n[signals]\n{signals}"));
        device.read_many(&names.iter().map(String::as_str).collect::<Vec<_>>()).await;
    }
    assert_eq!(registers.reads(), [(0, 125), (125, 5), (132, 1), (0, 125), (125, 8)]);
}

#[tokio::test]
async fn a_slow_device_gets_its_pauses() {
    let registers = Registers::start(false).await;
    let device = open(&registers.url, &format!("pause = '40ms'\nconnect_pause = '60ms'{SIGNALS}"));
    let start = std::time::Instant::now();
    assert!(device.read_many(&["a", "level", "mode"]).await.iter().all(Result::is_ok));
    assert!(start.elapsed() >= Duration::from_millis(140));
}

#[tokio::test]
async fn a_wide_string_never_loses_a_high_byte() {
    let server = fieldtest_sim::actuator::Actuator::sound().serve_modbus().unwrap();
    let signals = "[signals]\nraw = { holding = 100, type = 'u32', writable = true }\n\
                   text = { holding = 100, type = 'wide-string', registers = 2 }";
    let device = open(server.url(), signals);
    for (words, text) in [(0x0041_0042_u32, "AB"), (0x0000_FFFF, "")] {
        device.write("raw", words.into()).await.unwrap();
        assert_eq!(device.read("text").await, Ok(text.into()));
    }
    for words in [0x0141_0042, 0x4100_4200] {
        device.write("raw", words.into()).await.unwrap();
        assert_error(device.read("text").await, "Device", "one byte in each register");
    }
}
