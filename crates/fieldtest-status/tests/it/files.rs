use fieldtest_status::{Reading, Schema, Table, Timestamp};
use proptest::prelude::*;

const CLEAN: &str = "device,time,free_heap,temperature,rssi
007,2024-01-31T14:05:00,222168,34.5,-60
12e3,2024-02-01T14:05:00,1000,35.25,-63
";

fn read(text: &str) -> Table {
    Table::parse("t.csv", text, &Schema::default()).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn refusal(text: &str) -> String {
    Table::parse("t.csv", text, &Schema::default()).unwrap_err().to_string()
}

fn names(table: &Table) -> Vec<&str> {
    table.metrics().iter().map(|metric| metric.name.as_str()).collect()
}

#[test]
fn a_clean_file_gives_ids_as_text_and_times_as_seconds() {
    let table = read(CLEAN);
    assert_eq!(table.device_ids().names(), ["007", "12e3"]);
    assert_eq!(table.times().unwrap(), [1_706_709_900.0, 1_706_796_300.0]);
    assert_eq!(table.values().as_slice().unwrap(), [222_168.0, 34.5, -60.0, 1000.0, 35.25, -63.0]);
}

#[test]
fn files_as_people_save_them_read_like_the_clean_one() {
    let dates = |a, b| CLEAN.replace("2024-01-31T14:05:00", a).replace("2024-02-01T14:05:00", b);
    let european = CLEAN.replace(',', ";").replace('.', ",");
    for text in [
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\r\n , ,\r\n"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace("222168", "\"222,168\"").replace("-6", "−6"),
        CLEAN.replace("device,time,free_heap,temperature,rssi", "Chip ID,Timestamp,FreeHeap,Temp [°C],WiFi level"),
        CLEAN.replace("temperature", "temperature (°F)").replace("34.5", "94.1").replace("35.25", "95.45"),
        CLEAN.replace("rssi\n", "rssi\n,,B,°C,dBm\n"),
        CLEAN.replace("12e3", "device,time,free_heap,temperature,rssi\n12e3"),
        european.replace("222168", "222.168").replace("1000", "1.000"),
        format!("sep=;\n{}", european.replace("222168", "222\u{a0}168")),
        format!("\u{feff}Fleet export, week 5\nRows,2\n\n{CLEAN}Total,,223168,69.75,-123\n,,,,\n"),
        format!("```csv\n{CLEAN}```\n"),
        dates("31/01/2024 14:05", "01/02/2024 14:05"),
        dates("1/31/24 2:05:00 PM", "2/1/24 2:05:00 PM"),
        dates("31.01.2024 14:05:00", "01.02.2024 14:05:00"),
        dates("31 Jan 2024 14:05:00 UTC", "1 Feb 2024 14:05:00 UTC"),
        dates("2024-01-31 15:05:00+01:00", "2024-02-01T14:05:00Z"),
        dates("20240131140500", "20240201140500"),
        CLEAN.replace("rssi\n", "rssi\n,,-,-,-\n"),
        "time,device,metric,value\n1706709900,007,freeheap,222168\n1706796300,12e3,freeheap,1000\n1706709900,007,temp,34.5\n\
         1706796300,12e3,temp,35.25\n1706709901,007,rssi,-60\n1706796301,12e3,rssi,-63\n".to_owned(),
        dates("1706709900000", "1706796300000"),
        dates("45322.5868055556", "45323.5868055556"),
        r#"{"device":"007","time":1706709900,"metrics":{"freeheap":"222168","temp":34.5},"wifi":{"rssi":-60}}
           {"wifi":{"rssi":-63},"Device":"12e3","time":1706796300,"metrics":{"freeheap":1e3,"temp":35.25}}"#
            .to_owned(),
    ] {
        let (table, clean) = (read(&text), read(CLEAN));
        assert_eq!((table.metrics(), table.device_ids()), (clean.metrics(), clean.device_ids()), "{text}");
        assert_eq!(table.times(), clean.times(), "{text}");
        assert!(table.values().iter().zip(clean.values()).all(|(a, b)| (a - b).abs() < 1e-9), "{text}");
    }
}

#[test]
fn a_date_and_a_time_of_day_are_put_together() {
    assert_eq!(read("Date,Time,x\n31.01.2024,14:05:00,1\n").times().unwrap(), [1_706_709_900.0]);
    assert_eq!(read("time,x\n23:59:59,1\n0:00:01,2\n").times().unwrap(), [86_399.0, 86_401.0]);
}

#[test]
fn what_is_ambiguous_or_broken_is_refused_with_its_place() {
    for (text, expected) in [
        (CLEAN.replace("1000", "about 1000"), "t.csv:3: column `free_heap`: `about 1000` is not a number"),
        (CLEAN.replace(",-63", ""), "t.csv:3: this row has 4 cells, but the header has 5"),
        ("load\n1\n2\noops\n".into(), "t.csv:4: column `load`: `oops` is not a number"),
        ("a;load\nx;1,234\n".into(), "could have a decimal mark or a thousands separator"),
        ("time,load\n01/02/2024,1\n".into(), "`01/02/2024` could have its day or its month first"),
        ("load,note\n1,ok\n2,\"oops\n3,ok\n".into(), "t.csv:3: a quote opens in this row and never closes"),
        ("1,2\n3,4\n".into(), "t.csv:1: the file has no header"),
        ("load,Load\n1,2\n".into(), "two columns are called"),
        ("{\"a\":1}\n{\"a\":\n".into(), "t.csv:2: not a JSON record"),
        (format!("{{\"a\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000)), "nested more than 32"),
        (" \n".into(), "the file is empty"),
    ] {
        assert!(refusal(&text).contains(expected), "{} lacks {expected}", refusal(&text));
    }
    let schema = Schema::from_toml("columns.day_first = true").unwrap();
    assert_eq!(Table::parse("t", "time,x\n01/02/1970,1\n", &schema).unwrap().times().unwrap(), [31.0 * 86_400.0]);
}

#[test]
fn ids_labels_and_text_are_not_metrics() {
    let table = read(
        ",id,mote_id,site,hex,load,anomaly,paper_cluster,spare\n0,1,7,a,12e3,0.5,0,1,\n1,2,7,b,a1,1,1,0,\n2,3,7,b,b1,1,1,0,\n",
    );
    assert_eq!(names(&table), ["load"]);
    assert_eq!(names(&read("No,reading\n1,7.5\n2,7.1\n")), ["reading"]);
    assert_eq!(table.device_ids().names(), ["7"]);
    assert!(table.text("Anomaly").unwrap().iter().eq(["0", "1", "1"]));
}

#[test]
fn missing_values_and_sentinels_stay_missing_and_are_counted() {
    let table = read("freeheap,minfreeheap,rssi,millis\n0,0,31,1500\n9,330000,-70,n/a\ninf,5,-71,#N/A\n8,7,-72,2000\n");
    assert_eq!(table.incomplete_rows(), 3);
    assert_eq!(table.values().row(0).map(|value| value.to_string()).to_vec(), ["0", "0", "NaN", "1.5"]);
    assert!(table.notes().contains(&"min_free_heap is missing in 1 of 4 rows (1 held a sentinel)".to_owned()));
    assert_eq!(read("{\"a\":NaN,\"fw\":1.10}\n{\"a\":2,\"fw\":\"nan\"}").firmwares().names(), ["1.10", "nan"]);
}

#[test]
fn a_file_of_many_parts_keeps_its_order_and_its_line_numbers() {
    let padding = "x".repeat(200);
    let rows: String = (0..12_000).map(|n| format!("d{},{n},\"{padding}\n{padding}\"\n", n % 7)).collect();
    let table = read(&format!("device,n,note\n{rows}"));
    assert!(table.values().iter().enumerate().all(|(row, &n)| n == row as f64) && table.len() == 12_000);
    assert!(table.device_ids().iter().enumerate().all(|(row, device)| device == format!("d{}", row % 7)));
    assert!(refusal(&format!("device,n,note\n{rows}d,x,y\n")).starts_with("t.csv:24002:"));
}

#[test]
fn a_large_file_may_have_stray_quotes_and_totals_or_be_json_with_a_late_key() {
    let rows: String =
        (0..60_000).map(|n| format!("{n},{}\r\n", if n == 9 { "5\" screen" } else { "a cheap plug" })).collect();
    let table = read(&format!("n,note\r\n{rows}Total,\r\n{}", ",\r\n".repeat(5_000)));
    assert!(table.values().iter().enumerate().all(|(row, &n)| n == row as f64) && table.len() == 60_000);

    let records: String =
        (0..30_000).map(|n| format!("{{\"device\":\"a cheap plug\",\"metrics\":\n {{\"n\":{n}}}}}\n")).collect();
    let table = read(&format!("{records}{{\"rssi\":-60}}"));
    assert_eq!(
        (names(&table), table.values()[[29_999, 0]], table.values()[[30_000, 1]]),
        (vec!["n", "rssi"], 29_999.0, -60.0)
    );
}

#[test]
fn json_records_read_the_same_whether_or_not_they_share_a_shape() {
    let records = [
        r#"{"device":"a","x":1,"on":true,"w":{"y":-2.5e1}}"#,
        r#"{"device":"b","x":22,"on":false,"w":{"y":3}}"#,
        r#"{"device":"b\"c","x":3,"on":true,"w":{"y":4}}"#,
        r#"{"device":"b\"c","x":4,"on":true,"w":{"y":5}}"#,
        r#"{"device":"","x":null,"on":true,"w":{"y":6}}"#,
        r#"{"device":"","x":null,"on":true,"w":{"y":7}}"#,
        r#"{"w":{"y":"8"},"x":1E2,"device":"a"}"#,
    ];
    let table = read(&records.join("\n"));
    let as_csv =
        "device,x,on,w_y\na,1,true,-25\nb,22,false,3\nb\"c,3,true,4\nb\"c,4,true,5\n,,true,6\n,,true,7\na,100,,8\n";
    assert_eq!(table, read(as_csv));
    assert!(refusal(&format!("{}\n{}x", records[0], records[1])).contains("t.csv:2: not a JSON record"));
}

#[test]
fn what_excel_saves_on_windows_loses_no_reading() {
    let parse = |bytes: &[u8]| Table::parse("t.csv", bytes, &Schema::default());
    let table = parse(b"Device;Temp (\xb0F);Free heap\nK\xfcche;212,0;222\xa0168\n").unwrap();
    assert_eq!(
        (names(&table), table.values().row(0).to_vec()),
        (vec!["temperature", "free_heap"], vec![100.0, 222_168.0])
    );
    assert!(table.notes()[0].contains("not UTF-8"));
    let merged = parse(b"device,rssi\nK\xfcche,-60\nK\xf6che,-61\n").unwrap_err();
    assert!(merged.to_string().contains("two different names"), "{merged}");

    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(parse(&utf16).unwrap(), read(CLEAN));
}

#[test]
fn a_count_since_the_boot_is_read_in_its_own_unit_or_refused() {
    for text in [
        "time (ms),x\n5000,1\n15000,1\n25000,1\n",
        "Time_ms,x\n5000,1\n15000,1\n25000,1\n",
        "time,uptime\n5000,4\n15000,14\n25000,25\n",
        "time,x\n5,1\n15,1\n25,1\n",
    ] {
        assert_eq!(read(text).times().unwrap(), [5.0, 15.0, 25.0], "{text}");
    }
    assert!(refusal("time,x\n5000,1\n15000,1\n").ends_with("call it `time (s)` or `time (ms)`"));
    assert_eq!(read("time,x\n10,1\n20,1\n30,1\n5,1\n15,1\n").times().unwrap(), [10.0, 20.0, 30.0, 35.0, 45.0]);
}

#[test]
fn a_bare_heap_is_in_bytes_or_in_tasmotas_kibibytes() {
    let table = read("device,Heap\nplug,25\nboard,40000\nboard,300\n");
    assert_eq!(table.column("free_heap").unwrap().to_vec(), [25_600.0, 40_000.0, 300.0]);
    assert_eq!(read("Heap (B)\n25\n").values()[[0, 0]], 25.0);
}

#[test]
fn a_bare_uptime_is_in_seconds_or_milliseconds() {
    let rows = |row: u32| format!("2024-01-31T14:0{row},a,{}\n2024-01-31T14:0{row},b,{}\n", 60 * row, 60_000 * row);
    let rows: String = (1..4).map(rows).collect();
    let uptime = |heading| read(&format!("time,device,{heading}\n{rows}")).column("uptime").unwrap().to_vec();
    assert_eq!(uptime("uptime"), [60.0, 60.0, 120.0, 120.0, 180.0, 180.0]);
    assert_eq!(uptime("uptime_s")[1], 60_000.0);
}

#[test]
fn a_formula_is_written_as_text() {
    let table = Table::from_readings(&Schema::default(), &[Reading::new("=1+1").metric("rssi", -60.0)]).unwrap();
    let mut csv = Vec::new();
    table.write_csv(&mut csv).unwrap();
    assert_eq!(String::from_utf8(csv).unwrap(), "device,rssi\n'=1+1,-60\n");
}

proptest! {
    #![proptest_config(crate::seeded(128))]

    #[test]
    fn what_is_written_reads_back_the_same(
        rows in prop::collection::vec(
            ("[-=+@'\",;|\n a-z0-9é]{0,6}[a-z0-9]", "[0-9.]{0,4}", 0..4_000_000_000_000_000i64, any::<f64>(), prop::option::of(0..300_000)),
            1..20,
        )
    ) {
        let readings: Vec<_> = rows.into_iter().map(|(device, firmware, micros, load, heap)| {
            let reading = Reading::new(device).firmware(firmware).at(Timestamp::from_microsecond(micros).unwrap());
            reading.metric("load", load).metric("free_heap", heap.map_or(f64::NAN, f64::from))
        }).collect();
        let table = Table::from_readings(&Schema::default(), &readings).unwrap();
        let mut csv = Vec::new();
        table.write_csv(&mut csv).unwrap();
        prop_assert_eq!(read(str::from_utf8(&csv).unwrap()), table);
    }

    #[test]
    fn numbers_and_times_agree_with_the_plain_parsers(
        rows in prop::collection::vec(
            ("-?[0-9]{1,9}(\\.[0-9]{1,9})?", "2024-02-2[89][T ][01][0-9]:[0-5][0-9]:[0-5][0-9](\\.[0-9]{1,9})?(Z|\\+01:00)"),
            1..40,
        )
    ) {
        let table = read(&rows.iter().fold("x,time\n".to_owned(), |text, (x, time)| format!("{text}{x},{time}\n")));
        for (reading, (x, time)) in table.readings().zip(rows) {
            prop_assert_eq!(reading.get("x"), x.parse().ok());
            prop_assert_eq!(reading.time.unwrap().as_microsecond(), time.parse::<Timestamp>().unwrap().as_microsecond());
        }
    }

    #[test]
    fn no_text_makes_the_reader_panic(text in "(time|rssi|id|total|[-0-9.,;\"\n\r {}\\[\\]:é#`]){0,40}") {
        if let Ok(table) = Table::parse("t", text, &Schema::default()) {
            prop_assert_eq!(table.device_ids().iter().len(), table.len());
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_reads_with_the_right_metrics() {
    let esp32 = ["free_heap", "min_free_heap", "temperature", "rssi"];
    let home = ["uptime", "free_heap", "min_free_heap", "rssi", "fs_used", "max_loop_wdt_cnt"];
    for (file, rows, devices, metrics) in [
        ("esp32-all.csv", 7114, 3, &esp32[..]),
        ("esp32-paper.csv", 1178, 2, &["free_heap", "temperature", "rssi"]),
        ("smarthome-readings.csv", 23, 15, &home),
        ("wsn-single-hop.csv", 18_914, 4, &["indoor", "humidity", "temperature"]),
        ("nab/realKnownCause/machine_temperature_system_failure.csv", 22_695, 1, &["value"]),
    ] {
        let table = Table::read_csv(crate::corpus(file)).unwrap();
        assert_eq!((table.len(), table.device_ids().names().len(), &names(&table)[..]), (rows, devices, metrics));
    }
    assert_eq!(Table::read_csv(crate::corpus("esp32-all.csv")).unwrap().incomplete_rows(), 4741);
    let skab = Table::read_csv(crate::corpus("skab/valve1/0.csv")).unwrap();
    assert_eq!((skab.values().dim(), skab.incomplete_rows(), skab.times().is_some()), ((1147, 8), 0, true));
}

#[test]
fn a_clock_that_is_set_or_shifted_follows_the_uptime() {
    let times = |dates: [&str; 3]| {
        let rows: String = (0..3).map(|row| format!("{},{}\n", dates[row], 500 + 10 * row)).collect();
        let times = read(&format!("time,uptime\n{rows}")).times().unwrap().to_vec();
        (times[1] - times[0], times[2] - times[1], times[0] > 1.7e9)
    };
    for dates in [
        ["2024-10-27 02:59:45", "2024-10-27 02:59:55", "2024-10-27 02:00:05"],
        ["2024-03-31 01:59:55", "2024-03-31 03:00:05", "2024-03-31 03:00:15"],
        ["1970-01-01 00:08:20", "1970-01-01 00:08:30", "2024-03-31 03:00:15"],
    ] {
        assert_eq!(times(dates), (10.0, 10.0, true), "{dates:?}");
    }
    assert_eq!(times(["2024-03-31 01:00:00", "2024-03-31 01:00:10", "2024-03-31 01:40:10"]).1, 2400.0);
    let hourly = read("time,uptime\n2024-03-31 01:00:00,3\n2024-03-31 02:00:00,4\n2024-03-31 03:00:00,5\n");
    assert_eq!(hourly.times().map(|times| times[2] - times[0]), Some(7200.0));
}

#[test]
fn a_rounded_uptime_is_left_out_unless_it_shows_a_reboot() {
    assert_eq!(names(&read("uptime,rssi\n2.31 days,-60\n2.31 days,-61\n2.31 days,-60\n")), ["rssi"]);
    assert_eq!(names(&read("uptime (h),rssi\n55,-60\n55,-61\n55,-60\n0,-60\n")), ["uptime", "rssi"]);
    assert_eq!(read("uptime\n1.5 mins\n2 mins\n").values().as_slice().unwrap(), [90.0, 120.0]);
}

#[test]
fn influxdbs_tags_tell_devices_apart() {
    let table = read("name,tags,free_heap\nesp,host=a,9000\nesp,host=b,9000\n");
    assert_eq!(table.device_ids().names(), ["host=a", "host=b"]);
}
