//! What only RTU framing gets wrong: replies that name no request, and echoes.

use std::sync::Arc;

use fieldtest_adapter::Device;

use crate::modbus::SIGNALS;
use crate::registers::{Mischief, Registers};
use crate::{assert_error, open};

async fn start(keys: &str) -> (Registers, Arc<dyn Device>) {
    let registers = Registers::start(true).await;
    let device = open(&registers.url, &format!("quiet = '10ms'\n{keys}{SIGNALS}"));
    (registers, device)
}

#[tokio::test]
async fn a_reply_that_outlasts_the_quiet_period_is_not_taken_for_the_next() {
    for late_replies in 1..=3 {
        let (registers, device) = start("").await;
        for _ in 0..late_replies {
            registers.next(Mischief::Late);
            assert_error(device.read("a").await, "NoReply", "no reply");
        }
        assert_eq!(device.read("b").await, Ok(1011.into()));
        assert_eq!(device.read("a").await, Ok(1010.into()));
    }
}

#[tokio::test]
async fn a_late_confirmation_does_not_confirm_the_next_write() {
    let (registers, device) = start("").await;
    device.read("a").await.unwrap();
    registers.next(Mischief::Late);
    assert_error(device.write("a", 5.into()).await, "UnknownOutcome", "no reply");
    registers.next(Mischief::Late);
    registers.next(Mischief::Pdu(vec![0x86, 3]));
    assert_error(device.write("a", 5.into()).await, "UnknownOutcome", "late one");
}

#[tokio::test]
async fn another_units_late_reply_does_not_fail_a_read() {
    let (registers, device) = start("").await;
    registers.next(Mischief::Late);
    assert!(device.read("a").await.is_err());
    assert_eq!(device.read("other").await, Ok(1011.into()));
}

#[tokio::test]
async fn a_dead_unit_costs_one_timeout_and_stops_no_other() {
    let (registers, device) = start("").await;
    registers.state().dead_unit = Some(1);
    let values = device.read_many(&["a", "level", "other", "mode"]).await;
    assert_eq!(values.iter().map(Result::is_ok).collect::<Vec<_>>(), [false, false, true, false]);
    assert_eq!(registers.functions().len(), 2);
    registers.state().dead_unit = None;
    assert_eq!(device.read("b").await, Ok(1011.into()));
}

#[tokio::test]
async fn an_echo_never_confirms_a_write() {
    for (keys, noise) in [("", vec![]), ("echo = false", vec![]), ("echo = true", vec![]), ("", vec![0])] {
        let (registers, device) = start(keys).await;
        (registers.state().echoes, registers.state().noise) = (true, noise);
        registers.state().dead_unit = Some(1);
        assert_error(device.write("a", 5.into()).await, "UnknownOutcome", "no reply");
        registers.state().dead_unit = None;
        assert_eq!(device.write("a", 6.into()).await, Ok(()));
        assert_eq!(device.read("a").await, Ok(6.into()));
    }
}

#[tokio::test]
async fn a_line_that_should_echo_and_does_not_is_named() {
    let (_registers, device) = start("echo = true").await;
    assert_error(device.read("a").await, "Device", "should echo");
}

#[tokio::test]
async fn a_babbling_line_fails_one_read_and_not_the_next() {
    let (registers, device) = start("").await;
    registers.state().noise = vec![0; 100_000];
    assert!(device.read("a").await.is_err());
    registers.state().noise.clear();
    assert_eq!(device.read("b").await, Ok(1011.into()));
}
