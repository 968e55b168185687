//! `watch`, against the embedded broker and against Mosquitto.

use std::time::Duration;

use fieldtest_mqtt::{Broker, Connection, Mosquitto, Options};
use fieldtest_sim::fleet::{Board, Fault, Wire};

use crate::support::*;

/// Runs `check` while the board publishes, so that it does not matter when `watch` subscribes.
fn while_publishing(url: &str, board: &Board, check: impl FnOnce()) {
    let (options, (stop, stopped)) = (Options::new(url).unwrap(), tokio::sync::oneshot::channel::<()>());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            block_on(async {
                tokio::select! {
                    ended = board.publish(&options, Wire::Esp8266, board.run(0), Duration::from_millis(2)) => ended.unwrap(),
                    _ = stopped => {}
                }
            });
        });
        let _stop_on_drop = stop;
        check();
    });
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

fn watch(url: &str, options: &str) -> String {
    format!("watch model.json --broker {url} --device 000064 {options}")
}

fn gives_the_verdicts_of_judge(url: &str) {
    let desk = Desk::trained_on(&fleet());
    while_publishing(url, &board("plug", 100), || {
        desk.expect(&watch(url, "--timeout 60s --save run.csv"), PASS);
    });
    assert_eq!(desk.read("run.csv").lines().count(), 61);
    desk.expect("judge model.json run.csv", PASS);

    while_publishing(url, &board("plug", 100).fault(Fault::ShortOfMemory { bytes: 10_000.0 }), || {
        desk.expect_saying(&watch(url, "--timeout 60s"), FAIL, "free_heap");
    });
    desk.expect_saying(&watch(url, "--timeout 200ms"), INCONCLUSIVE, "silent");

    // Enough sound readings for a verdict, each retained on a topic of its own.
    block_on(async {
        let connection = Connection::open(&Options::new(url).unwrap()).await.unwrap();
        for (line, status) in board("plug", 100).run(0).take(12).enumerate() {
            let message = board(&format!("plug{line}"), 100).message(Wire::Esp8266, &status);
            connection.send(message.retained()).await.unwrap();
        }
    });
    desk.expect_saying(&watch(url, "--readings 10 --timeout 500ms"), INCONCLUSIVE, "silent");
}

#[test]
fn on_the_embedded_broker() {
    gives_the_verdicts_of_judge(&Broker::start().unwrap().url());
}

#[test]
#[ignore = "needs Mosquitto"]
fn on_mosquitto() {
    gives_the_verdicts_of_judge(&Mosquitto::start().unwrap().url());
}

#[test]
fn a_failed_flash_is_inconclusive() {
    let (desk, broker) = (Desk::trained_on(&fleet()), Broker::start().unwrap());
    let url = broker.url();
    while_publishing(&url, &board("plug-1.0", 100).fault(Fault::ShortOfMemory { bytes: 20_000.0 }), || {
        desk.expect_saying(&watch(&url, "--firmware plug-1.1 --timeout 60s"), INCONCLUSIVE, "runs firmware plug-1.0");
    });
    while_publishing(&url, &board("plug-1.1", 100), || {
        desk.expect(&watch(&url, "--firmware plug-1.1 --like plug --settle 100ms --timeout 60s"), PASS);
    });
}

#[test]
fn fewer_readings_than_asked_for_are_no_pass() {
    let (desk, broker) = (Desk::trained_on(&fleet()), Broker::start().unwrap());
    while_publishing(&broker.url(), &board("plug", 100), || {
        desk.expect(&watch(&broker.url(), "--readings 100000 --timeout 300ms"), INCONCLUSIVE);
    });
}

#[test]
fn an_unreachable_broker_is_an_error_that_names_it() {
    let address = Broker::start().unwrap().addr();
    Desk::trained_on(&fleet()).expect_saying(
        &watch(&format!("mqtt://{address}"), "--timeout 1s"),
        ERROR,
        &address.to_string(),
    );
}
