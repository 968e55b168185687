//! Readings as other tools save them.

use std::process::Command;

use fieldtest_status::{Decoder, Dialect, Schema, Table};
use serde_json::json;

use crate::support::*;

const STATE: &str = r#"{"Time":"2024-03-01T00:00:00","Uptime":"0T00:01:10","UptimeSec":70,"Heap":26,"Sleep":50,"Wifi":{"Channel":6,"RSSI":76,"Signal":-62}}"#;

fn read(text: &str) -> Table {
    Table::parse("file", text, &Schema::default()).unwrap()
}

fn firsts<const N: usize>(table: &Table, names: [&str; N]) -> [f64; N] {
    names.map(|name| table.column(name).unwrap_or_else(|| panic!("no {name} in {:?}", table.metrics()))[0])
}

#[test]
fn logged_tasmota_payloads_are_read_by_their_dialect() {
    let table = read(&format!("{STATE}\n{STATE}\n"));
    assert_eq!(firsts(&table, ["free_heap", "uptime", "rssi", "wifi_quality"]), [26_624.0, 70.0, -62.0, 76.0]);
    assert_eq!((table.len(), table.metrics().len(), table.device_ids().get(0)), (2, 4, ""));
    assert_eq!(table.times().unwrap()[0], 1_709_251_200.0);
}

#[test]
fn a_log_of_topics_and_payloads_keeps_its_devices_apart() {
    let line = |topic: &str, payload: &str, retain: u8| json!({ "tst": "2024-03-01T01:00:05.000000+0100", "topic": topic, "retain": retain, "payload": payload });
    let lines = [
        line("tele/old/STATE", STATE, 1),
        line("tele/plug/STATE", STATE, 0),
        line("tele/plug/STATE", "{cut", 0),
        line("porch/sensor/heap_free/state", "180000", 0),
        line("porch/sensor/wifi_signal/state", "-70", 0),
    ];
    let table = read(&lines.map(|line| line.to_string()).join("\n"));
    assert_eq!(table.device_ids().iter().collect::<Vec<_>>(), ["plug", "porch"]);
    assert_eq!(table.column("rssi").unwrap().to_vec(), [-62.0, -70.0]);
    assert_eq!(table.times().unwrap()[0], 1_709_251_205.0);
    assert!(table.notes()[1].starts_with("1 could not be decoded"), "{:?}", table.notes());
}

#[test]
fn a_name_or_a_topic_is_the_device_if_nothing_else_is() {
    for text in [
        "Name,free_heap_kb\na,2\nb,2\na,2\n",
        "topic,name,device,free_heap\nt,n,a,2048\nt,n,b,2048\n",
        r#"{"topic":"a","payload":{"free_heap":2048}} {"topic":"b","payload":{"free_heap":2048}}"#,
    ] {
        let table = read(text);
        assert_eq!(table.device_ids().names(), ["a", "b"], "{text}");
        assert_eq!(firsts(&table, ["free_heap"]), [2_048.0]);
    }
}

#[test]
fn cells_may_have_units_and_an_uptime_may_be_a_clock() {
    let table = read(
        "Free heap,CPU,Temp,RSSI,Uptime,Floor\n39 KiB,12%,212 °F,76%,1:02:03,3F\n40 KiB,,50 °F,80%,1T00:00:00,4F\n",
    );
    let names = ["free_heap", "cpu", "temperature", "rssi_percent", "uptime"];
    assert_eq!(firsts(&table, names), [39_936.0, 12.0, 100.0, 76.0, 3_723.0]);
    assert_eq!(table.text("floor").unwrap().get(0), "3F");
    assert_eq!(read("free_heap\n39 kB\n900 B\n").values().as_slice().unwrap(), [39_000.0, 900.0]);
    assert!(Table::parse("file", "free_heap\n39 kB\n900 V\n", &Schema::default()).is_err());
}

#[test]
fn influxdb_and_home_assistant_exports_get_a_column_for_each_metric() {
    for text in [
        ",result,table,_time,_value,_field,_measurement,host\n\
         ,,0,2024-03-01T00:00:00Z,40000,free_heap,esp,back_door\n,,1,2024-03-01T00:00:00Z,-60,rssi,esp,back_door\n",
        "entity_id,state,last_changed\n\
         sensor.back_door_heap_free,40000,2024-03-01T00:00:00Z\nsensor.back_door_wifi_signal,-60,2024-03-01T00:00:02Z\n",
    ] {
        let table = read(text);
        assert_eq!((table.len(), table.metrics().len(), table.device_ids().get(0)), (1, 2, "back_door"), "{text}");
        assert_eq!(firsts(&table, ["free_heap", "rssi"]), [40_000.0, -60.0]);
    }
}

#[test]
fn tasmotas_whole_status_has_a_reading_and_the_firmware() {
    let payload = format!(r#"{{"StatusFWR":{{"Version":"13.1.0"}},"StatusSTS":{STATE}}}"#);
    let mut decoder = Decoder::new(Dialect::builtin(), Schema::default()).unwrap();
    let reading = decoder.decode("stat/plug/STATUS0", payload.as_bytes()).unwrap().unwrap().reading;
    assert_eq!((reading.firmware.as_deref(), reading.get("free_heap")), (Some("13.1.0"), Some(26_624.0)));
}

#[test]
fn train_does_not_write_over_its_readings() {
    let desk = Desk::new();
    desk.write("fleet.csv", &fleet());
    for outputs in ["--out ./fleet.csv", "--out m.json --html fleet.csv", "--out m.json --junit m.json"] {
        desk.expect_saying(&format!("train fleet.csv {outputs}"), ERROR, "would be written over it");
    }
    assert_eq!(desk.read("fleet.csv"), fleet());
}

#[test]
fn compare_says_what_was_missing() {
    let desk = Desk::new();
    desk.write("a.csv", &csv("free_heap", ["40000", "39800"].repeat(30)))
        .write("b.csv", &(desk.read("a.csv") + "n/a\n"));
    assert_eq!(
        desk.expect("compare a.csv b.csv", PASS)["notes"],
        json!(["b.csv: free_heap is missing in 1 of 61 rows"])
    );
}

#[test]
#[ignore = "needs script, from util-linux"]
fn train_shows_progress_on_a_terminal_only() {
    let desk = Desk::new();
    let mut train = desk.write("fleet.csv", &fleet()).command("train fleet.csv --out m.json --k 2");
    assert!(train.output().unwrap().stderr.is_empty());

    let mut terminal = Command::new("script");
    terminal.args(["-qec", r#""$GATE" train fleet.csv --out m.json --k 2"#, "typescript"]);
    terminal.env("GATE", train.get_program()).current_dir(train.get_current_dir().unwrap());
    let shown = String::from_utf8(terminal.output().unwrap().stdout).unwrap();
    assert!(shown.contains("reading fleet.csv") && shown.contains("training on 2,400 readings"), "{shown}");
}

#[test]
fn a_metric_of_ones_own_is_found_however_its_words_are_split() {
    let readings = |header| csv(header, (0..90).map(|n| (50 + n % 3).to_string()));
    let desk = Desk::trained_on(&readings("Flow RateRMS"));
    desk.write("later.csv", &readings("flow rate rms")).expect("judge model.json later.csv", PASS);
    desk.expect("compare fleet.csv later.csv", PASS);
}

#[test]
fn a_mistaken_argument_is_named_without_its_password() {
    let desk = Desk::new();
    desk.write("a.csv", &csv("free_heap", ["40000", "39800"].repeat(30)));
    desk.expect_saying("compare a.csv a.csv --device-column room", ERROR, "no devices in a column `room`");
    desk.expect_saying("compare a.csv a.csv mysql://ann:s3cret@localhost/db", ERROR, "'mysql://***@localhost/db'");
}
