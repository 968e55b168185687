use fieldtest_status::{Absence, Decoded, Decoder, Dialect, Joiner, Reading, Rejection, Schema, Timestamp};
use proptest::prelude::*;

pub(crate) fn builtin() -> Decoder {
    Decoder::new(Dialect::builtin(), Schema::default()).unwrap()
}

pub(crate) fn esp32(device: &str, heap: usize) -> String {
    format!(r#"{{"chipid": "{device}","freeheap": "{heap}","internal_temperature": "48.89","wifi_level": "-67"}}"#)
}

fn decode(decoder: &mut Decoder, topic: &str, payload: &str) -> Decoded {
    decoder.decode(topic, payload.as_bytes()).unwrap().unwrap_or_else(|| panic!("{topic} was ignored"))
}

#[test]
fn each_family_gives_the_schemas_names_and_units() {
    for (topic, payload, device, metric, value) in [
        ("7/status", "{\"chipid\":12,\"freeheap\":\" 0 \"}\0", "12", "free_heap", 0.0),
        ("RM/0e1/pub", r#"&fields=a,b {"millis":2500,"FreeHeap":nan}"#, "0e1", "uptime", 2.5),
        ("tele/p/STATE", r#"{"Heap":2,"Wifi":{"RSSI":80}}"#, "p", "free_heap", 2048.0),
        ("p/tele/STATE", r#"{"Uptime":"1T01:01:01"}"#, "p", "uptime", 90_061.0),
        ("my-node/sensor/my_node_wifi_signal/state", "-50", "my-node", "rssi", -50.0),
        ("n/sensor/Tank-Level/state", "1.5", "n", "tank_level", 1.5),
        ("shellies/s/temperature_f", "212", "s", "temperature", 100.0),
        ("s/status/wifi", r#"{"sta_ip":null,"rssi":-40}"#, "s", "rssi", -40.0),
        ("/rpc/Shelly.GetStatus", r#"{"sys":{"mac":"AB","ram_free":9}}"#, "AB", "free_heap", 9.0),
        ("home/g/SYStoMQTT", r#"{"freeMem":7}"#, "g", "free_heap", 7.0),
        ("homie/h/$stats/supply", "3.3", "h", "supply_voltage", 3.3),
        ("/json/info", r#"{"mac":"m","fs":{"u":3}}"#, "m", "fs_used", 3000.0),
        ("zigbee2mqtt/a/b c", r#"{"voltage":3005}"#, "a/b c", "supply_voltage", 3.005),
        ("zigbee2mqtt/plug", r#"{"voltage":231}"#, "plug", "supply_voltage", 231.0),
    ] {
        let reading = decode(&mut builtin(), topic, payload).reading;
        assert_eq!((reading.device.as_str(), reading.get(metric)), (device, Some(value)), "{topic}");
    }
}

#[test]
fn a_sentinel_is_missing_and_other_traffic_is_ignored() {
    let decoded =
        decode(&mut builtin(), "1/status", r#"{"chipid":"1","freeheap":5,"minfreeheap":9,"wifi_level":0,"fan":null}"#);
    assert_eq!(decoded.reading.metrics.len(), 1);
    let missing: Vec<_> = decoded.missing.iter().map(|(name, why)| (&**name, *why)).collect();
    assert_eq!(
        missing,
        [("rssi", Absence::Sentinel), ("fan", Absence::Unavailable), ("min_free_heap", Absence::Sentinel)]
    );
    for (topic, payload) in [
        ("camera/frame", "?"),
        ("1/status", ""),
        ("n/sensor/ip_address/state", "10.0.0.1"),
        ("zigbee2mqtt/bridge/devices", "[]"),
        ("zigbee2mqtt/lamp/set", "ON"),
        ("homie/h/$state", "sleeping"),
    ] {
        assert_eq!(builtin().decode(topic, payload.as_bytes()), Ok(None), "{topic}");
    }
}

#[test]
fn the_firmware_is_remembered_from_its_announcement() {
    let mut decoder = builtin();
    assert!(decode(&mut decoder, "homie/h/$fw/version", "1.10").new_firmware);
    assert_eq!(decode(&mut decoder, "homie/h/$stats/uptime", "1").reading.firmware.as_deref(), Some("1.10"));
    assert_eq!(decode(&mut decoder, "homie/other/$stats/uptime", "1").reading.firmware, None);
    assert_eq!(decode(&mut decoder, "homie/h/$state", "lost").online, Some(false));
}

#[test]
fn what_is_past_a_limit_is_refused_and_decoding_goes_on() {
    let mut decoder = builtin().max_devices(2).max_metrics(2);
    let mut refused = |topic: &str, payload: &[u8]| {
        decoder.decode(topic, payload).err().map(|why| why.to_string()).unwrap_or_default()
    };
    assert!(refused("1/status", &vec![b' '; 20 << 20]).contains("over 262144 bytes"));
    assert!(
        refused("1/status", format!("{{\"a\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000)).as_bytes())
            .contains("nested")
    );
    assert!(refused("1/status", b"{\"chipid\":\"\xff\"}").contains("UTF-8"));
    assert!(refused("1/status", esp32(&"x".repeat(300), 1).as_bytes()).contains("255 bytes"));
    assert_eq!(
        ["a", "b", "c", "a"].map(|device| refused("1/status", esp32(device, 1).as_bytes()).is_empty()),
        [true, true, false, true]
    );
    let names = ["x", "y", "z", "x", "heap_free"];
    assert_eq!(
        names.map(|name| refused(&format!("a/sensor/{name}/state"), b"1").is_empty()),
        [true, true, false, true, true]
    );
    assert_eq!(decoder.decode("1/status", br#"{"freeheap":1}"#), Err(Rejection::NoDevice));
    decoder.make_room();
    assert_eq!(
        ["c", "d", "a"].map(|device| decoder.decode("1/status", esp32(device, 1).as_bytes()).is_ok()),
        [true, false, true]
    );
}

#[test]
fn a_users_dialect_needs_no_rust() {
    let own = "name = 'pump'\n[[messages]]\ntopics = 'plant/+/{device}'\ntime = 'at'\n\
               metrics.temperature = { path = 'core.t', unit = 'degF', scale = 0.1 }";
    let moved = "name = 'site'\nlike = 'tasmota'\nprefix = 'site/'\nrename.tele = 'a/b'";
    let dialect = Dialect::from_toml(own).unwrap().and(Dialect::from_toml(moved).unwrap());
    assert_eq!(dialect.filters()[..2], ["plant/+/+", "site/a/b/+/STATE"]);
    let mut decoder = Decoder::new(dialect, Schema::default()).unwrap();
    let expected = Reading::new("p1").at(Timestamp::from_second(1_700_000_000).unwrap()).metric("temperature", 100.0);
    assert_eq!(decode(&mut decoder, "plant/x/p1", r#"{"core":{"t":2120},"at":1700000000000}"#).reading, expected);
    assert_eq!(decode(&mut decoder, "site/a/b/p2/STATE", r#"{"Heap":1}"#).reading.device, "p2");

    for (from, to, message) in
        [("scale", "scael", "line 5:"), ("{device}", "{id}", "`{id}`"), ("/{device}", "", "needs `{device}`")]
    {
        let error = Dialect::from_toml(&own.replace(from, to)).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    assert!(Decoder::new(Dialect::from_toml(&own.replace("degF", "kB")).unwrap(), Schema::default()).is_err());
}

#[test]
fn parts_are_joined_until_one_repeats_or_comes_late() {
    let (mut joiner, mut done) = (Joiner::default(), Vec::new());
    for (second, name) in [(0, "a"), (1, "b"), (10, "a"), (11, "b"), (20, "b"), (200, "a")] {
        joiner.push(Reading::new("d").at(Timestamp::from_second(second).unwrap()).metric(name, 1.0), true, &mut done);
    }
    done.extend(joiner.finish());
    let shapes: Vec<_> =
        done.iter().map(|reading| (reading.time.unwrap().as_second(), reading.metrics.len())).collect();
    assert_eq!(shapes, [(0, 2), (10, 2), (20, 1), (200, 1)]);
}

proptest! {
    #![proptest_config(crate::seeded(64))]

    #[test]
    fn decoding_agrees_with_serde_json_and_a_cut_payload_is_refused(
        device in "\\PC{0,8}x", heap in 0.0..1e9, noise in "\\PC{0,20}", cut in any::<prop::sample::Index>(),
    ) {
        let payload = serde_json::json!({ "chipid": device, "freeheap": heap, "deep": { "noise": [noise] } }).to_string();
        let mut decoder = builtin();
        prop_assert_eq!(decode(&mut decoder, "1/status", &payload).reading, Reading::new(device.trim()).metric("free_heap", heap));
        prop_assert!(decoder.decode("1/status", &payload.as_bytes()[..1 + cut.index(payload.len() - 1)]).is_err());
    }
}
