//! Verdicts on logs as dashboards, spreadsheets and serial monitors keep them.

use fieldtest_status::{Checks, Comparison, Dialect, Schema, Table, Timestamp, Verdict};

use crate::boards::checks_with;

/// 2025-03-03T12:00:00Z.
const NOON: i64 = 1_741_003_200;

/// A file whose rows for the readings at 0, 10, 20... seconds are what `rows` writes.
fn log(header: &str, readings: impl IntoIterator<Item = i64>, rows: impl Fn(i64) -> String) -> Table {
    let rows: String = readings.into_iter().map(|reading| rows(10 * reading) + "\n").collect();
    Table::parse("log.csv", format!("{header}\n{rows}"), &Schema::default()).unwrap()
}

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_second(NOON + seconds).unwrap()
}

fn failed(table: &Table) -> Vec<String> {
    checks_with(&Checks::default().judge(table), Verdict::Fail).into_iter().map(str::to_owned).collect()
}

fn compared(baseline: &Table, candidate: &Table) -> Verdict {
    Comparison::default().judge(baseline, candidate).unwrap().verdict()
}

/// Four boards for an hour, whose temperature is what `cell` gives for a board and a time. `None` is no reading.
fn fleet(cell: impl Fn(i64, i64) -> Option<i64>) -> Table {
    let row = |board, time| Some(format!("b{board},{},{},40000\n", at(time), cell(board, time)? + time % 20 / 10));
    log("device,time,temperature,free_heap", 0..360, |time| (0..4).filter_map(|board| row(board, time)).collect())
}

#[test]
fn a_board_that_stops_while_others_go_on_is_no_pass() {
    let (sound, dying) = (fleet(|_, _| Some(40)), fleet(|board, time| (board > 0 || time < 600).then_some(40)));
    assert_eq!(
        [&sound, &dying].map(|table| Checks::default().judge(table).verdict()),
        [Verdict::Pass, Verdict::Inconclusive]
    );
    assert_eq!([compared(&sound, &dying), compared(&dying, &dying)], [Verdict::Inconclusive, Verdict::Pass]);
    let in_turn = fleet(|board, time| (board == [0, 0, 1, 2, 2, 3][time as usize / 600]).then_some(40));
    Checks::default().judge(&in_turn).assert_pass();
}

#[test]
fn a_comparison_sees_one_boards_dead_sensor_and_new_breaches() {
    let dead =
        log("device,time,temperature,free_heap", 0..360, |time| format!("b0,{0},,40000\nb1,{0},40.5,40000", at(time)));
    assert_eq!(compared(&fleet(|_, _| Some(40)), &dead), Verdict::Inconclusive);
    let spiking = |which| fleet(move |board, time| Some(if board == which && time == 100 { 110 } else { 40 }));
    assert_eq!([0, 1].map(|board| compared(&spiking(0), &spiking(board))), [Verdict::Pass, Verdict::Fail]);
}

#[test]
fn a_short_baseline_does_not_excuse_a_boot_loop() {
    let run = |readings, life| {
        log("time,uptime,free_heap", 0..readings, |time| format!("{},{},40000", at(time), time % life))
    };
    assert_eq!(
        [360, 9999].map(|life| compared(&run(60, 9999), &run(360, life))),
        [Verdict::Inconclusive, Verdict::Pass]
    );
}

#[test]
fn devices_are_found_under_any_heading_and_modes_are_not_devices() {
    let devices = |table: Table| table.device_ids().names().to_vec();
    let rooms = |time| format!("{},pi,hall,{}\n{},pi,attic,{}", at(time), time + 50, at(time + 1), time + 9000);
    assert_eq!(devices(log("time,host,location,uptime", 0..60, rooms)), ["hall", "attic"]);
    let values = |time| format!("{0},porch,free_heap,40000,B\n{0},porch,rssi,-60,dBm", at(time));
    assert_eq!(devices(log("time,device,metric,value,unit", 0..60, values)), ["porch"]);
    let events = |time| format!("{},40000,{}", at(time), if time % 60 == 0 { "ping" } else { "" });
    assert_eq!(devices(log("time,free_heap,event", 0..360, events)), [""]);
    for turn in [10, 70, 300] {
        let modes = |time| format!("{},{},{time}", at(time), ["idle", "busy"][(time / turn % 2) as usize]);
        assert_eq!(devices(log("time,mode,uptime", 0..60, modes)), [""]);
    }
}

#[test]
fn a_clock_that_starts_again_shows_reboots() {
    let table = log("time_ms,free_heap", 0..60, |time| format!("{},40000", 4000 + time % 100 * 1000));
    assert_eq!(failed(&table), ["reboots"]);
}

#[test]
fn a_rounded_uptime_hides_no_fault_and_makes_none() {
    let minutes =
        |uptime: fn(i64) -> i64| log("time,uptime (min)", 0..360, |time| format!("{},{}", at(time), uptime(time) / 60));
    Checks::default().judge(&minutes(|time| time + 4)).assert_pass();
    Checks::default().allow_reboots(1).judge(&minutes(|time| (time + 8000) % 9000)).assert_pass();
    assert_eq!(failed(&minutes(|time| (time + 8000) % 9000)), ["reboots"]);
    assert_eq!(failed(&minutes(|time| time % 50)), ["stuck"]);
    assert_ne!(Checks::default().sleeping().judge(&minutes(|_| 2)).verdict(), Verdict::Fail);
    let dashboard = |time: i64| match time as f64 + 4.0 {
        age @ ..60.0 => format!("{},{age} s", at(time)),
        age @ ..3600.0 => format!("{},{:.1} mins", at(time), age / 60.0),
        age => format!("{},{:.*} hours", at(time), if age < 36e3 { 2 } else { 1 }, age / 3600.0),
    };
    Checks::default().judge(&log("time,uptime", 0..8600, dashboard)).assert_pass();
}

#[test]
fn clocks_are_mended_in_either_order_and_without_their_seconds() {
    let clocks: [fn(i64) -> i64; 4] = [
        |time| time,
        |time| if time < 1800 { time } else { time - 3600 },
        |time| if time < 1800 { time } else { time + 3600 },
        |time| if time < 100 { time - NOON } else { time },
    ];
    for (clock, grain) in clocks.into_iter().flat_map(|clock| [(clock, 1), (clock, 60)]) {
        let row = |time| format!("{},{}", at(clock(time).div_euclid(grain) * grain), time + 4);
        Checks::default().judge(&log("time,uptime", 0..360, row)).assert_pass();
        if grain == 1 {
            Checks::default().judge(&log("time,uptime", (0..360).rev(), row)).assert_pass();
        }
    }
    let lost = |time| {
        if time < 500 {
            format!("{},{}", at(time), time + 900)
        } else {
            format!("{},{}", at(time - 496 - NOON), time - 496)
        }
    };
    assert_eq!(log("time,uptime", 0..60, lost).times().unwrap()[59], (NOON + 584) as f64);
}

#[test]
fn home_assistants_history_may_have_other_entities_and_only_changes() {
    let rows = |time| {
        let others = ["switch.plug,on", "sensor.plug_reset_reason,Power On", "sensor.plug_power,3.5", "sensor.sun,7"];
        let states = others
            .into_iter()
            .filter(|_| time == 0)
            .map(str::to_owned)
            .chain([format!("sensor.plug_heap_free,{}", 40_000 + time % 20)]);
        states.map(|state| format!("{state},{}\n", at(time))).collect()
    };
    let table = log("entity_id,state,last_changed", (0..30).chain(90..120), rows);
    assert_eq!((table.device_ids().names(), table.column("power").unwrap()[0]), (&["plug".to_owned()][..], 3.5));
    Checks::default().judge(&table).assert_pass();
}

#[test]
fn a_fraction_of_a_byte_in_a_history_is_refused() {
    let text = "entity_id;state;last_changed\nsensor.plug_heap_free;40.040;2025-03-03T12:00:00Z\n";
    assert!(Table::parse("log.csv", text, &Schema::default()).unwrap_err().to_string().contains("no number of bytes"));
}

#[test]
fn a_zone_may_be_abbreviated() {
    let table = log("created_at,rssi", [0], |_| "2025-03-03 13:00:00 CET,-60".to_owned());
    assert_eq!(table.times().unwrap(), [NOON as f64]);
}

#[test]
fn an_uptime_in_whole_minutes_hides_no_boot_loop() {
    let run = |life: i64| {
        log("time,uptime (min),free_heap", 0..120, |time| {
            format!("{},{},{}", at(time), time % life / 60, 40_000 + time % 30)
        })
    };
    assert_eq!([86_400, 50].map(|life| compared(&run(86_400), &run(life))), [Verdict::Pass, Verdict::Fail]);
}

#[test]
fn the_times_of_a_serial_monitor_cost_no_column() {
    for arrow in ["->", ">"] {
        let stamp = |time| format!("12:00:{time:02}.125 {arrow}");
        let separated =
            log(&format!("{} free_heap,rssi", stamp(0)), 0..3, |time| format!("{} {},-60", stamp(time), 9000 + time));
        let records = log("", 0..3, |time| format!(r#"{} {{"free_heap": {}, "rssi": -60}}"#, stamp(time), 9000 + time));
        for table in [separated, records] {
            assert_eq!(table.column("free_heap").unwrap().to_vec(), [9000.0, 9010.0, 9020.0]);
        }
    }
}

#[test]
fn a_row_for_each_value_is_read_whatever_names_its_metric_and_unit() {
    let forms = [
        ("time,device,metric,value,unit", "T,porch,free_heap,39,KiB\nT,porch,temperature,113,°F"),
        ("time,device,metric,value,unit", "T,porch,free_heap,39936,pump-a\nT,porch,temperature,45,degrees"),
        ("time,device,sensor,value", "T,porch,free_heap,39936\nT,porch,temperature,45"),
        ("time,device,name,value", "T,porch,free_heap,39936\nT,porch,temperature,45"),
        (
            "last_changed,entity_id,state,unit_of_measurement",
            "T,sensor.porch_heap_free,39,KiB\nT,sensor.porch_temperature,45,°C",
        ),
        (
            "_time,_value,_field,_measurement,domain,entity_id",
            "T,39,value,KiB,sensor,porch_heap_free\nT,113,value,°F,sensor,porch_temperature",
        ),
    ];
    for (header, rows) in forms {
        let table = log(header, 0..30, |time| rows.replace("T,", &format!("{},", at(time))));
        let first = ["free_heap", "temperature"].map(|name| table.column(name).map(|values| values[0]));
        assert_eq!(
            (table.len(), table.device_ids().get(0), first),
            (30, "porch", [Some(39_936.0), Some(45.0)]),
            "{header}"
        );
    }
}

#[test]
fn messages_and_records_are_read_as_tools_save_them() {
    let forms = [
        "tele/a/STATE {\"Heap\":39}\ntele/a/STATE {\"Heap\":38}\n",
        "2025-03-14T09:00:00+0100 tele/a/STATE {\"Heap\":39}\n1741939260.5 tele/a/STATE {\"Heap\":38}\n",
        "00:00:05 WIF: Connected\n09:00:00.123 MQT: tele/a/STATE = {\"Heap\":39}\n09:01:00.123 MQT: tele/a/STATE = {\"Heap\":38} (retained)\n",
        "Topic,Payload\ntele/a/STATE,\"{\"\"Heap\"\":39}\"\ntele/a/STATE,\"{\"\"Heap\"\":38}\"\n",
        r#"{"count": 2, "data": [{"free_heap": 39936}, {"free_heap": 38912}]}"#,
        "time;topic;payload\n14.03.2025 09:00:00;a/sensor/heap_free/state;39936\n14.03.2025 09:01:00;a/sensor/heap_free/state;38912\n",
        "topic,payload,free_heap\na/b,{},39936\na/b,{},38912\n",
        r#"[[{"free_heap": 39936}], [{"free_heap": 38912}]]"#,
        "uptime,free_heap\n0 days 14:17:10,39936\n0 days 14:17:20,38912\n",
    ];
    for form in forms {
        let table = Table::parse("log", form, &Schema::default()).unwrap();
        assert_eq!(table.column("free_heap").unwrap().to_vec(), [39_936.0, 38_912.0], "{form}");
    }
    let by_columns = Table::parse("log", r#"{"free_heap": {"0": 1, "1": 2}}"#, &Schema::default());
    assert!(by_columns.unwrap_err().to_string().contains("by columns"));
}

#[test]
fn a_log_in_ones_own_dialect_takes_that_dialect() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    std::fs::write(&path, r#"{"topic": "plant/p/health", "qos": 0, "payload": "{\"ram\": 40120}"}"#).unwrap();
    assert!(Table::read_csv(&path).unwrap_err().to_string().contains("no dialect finds a reading"));
    let own = "name = 'pump'\n[[messages]]\ntopics = 'plant/{device}/health'\nmetrics.free_heap = 'ram'";
    let table = Table::load_with_dialect(&path, &Schema::default(), &Dialect::from_toml(own).unwrap()).unwrap();
    assert_eq!(table.column("free_heap").unwrap().to_vec(), [40_120.0]);
}
