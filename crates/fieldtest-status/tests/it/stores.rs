//! One suite for every store.

use fieldtest_status::store::{self, Batch, Key, Query, Record, Rejected, Store};
use fieldtest_status::{Reading, Schema, Table, Timestamp};

pub(crate) fn all(store: &mut (dyn Store + 'static), query: &Query) -> Vec<Reading> {
    store.chunks(query).flat_map(Result::unwrap).collect()
}

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(1_700_000_000 + second).unwrap()
}

fn suite(url: &str) {
    assert!(store::open(url).is_err(), "a mistyped store is not made by reading it");
    let mut store = store::create(url).unwrap();
    let names = ["=1+1", "plug", "Plug", "'; DROP TABLE x; -- \"é🙂"];
    let reading = |n: i64| {
        Reading::new(names[n as usize % 4]).firmware(format!("1.{}0", n % 3)).at(at(n)).metric("n", n as f64 / 7.0)
    };
    let mut readings: Vec<_> = (0..9000).map(reading).collect();
    readings.push(Reading::new("late").metric("brand_new", 1e-300));
    store.append(readings.clone()).unwrap();

    let mut reopened = store::open(url).unwrap();
    assert_eq!((reopened.id(), reopened.chunks(&Query::default()).count()), (store.id(), 2));
    assert!(all(&mut *reopened, &Query::default()) == readings);
    let query =
        Query { device: Some("plug".into()), firmware: Some("1.10".into()), since: Some(at(13)), until: Some(at(49)) };
    assert_eq!(all(&mut *store, &query), [13, 25, 37].map(reading));
    assert_eq!(all(&mut *store, &Query { device: Some(names[3].into()), ..Query::default() }).len(), 2250);

    let (mut csv, schema) = (Vec::new(), Schema::default());
    assert_eq!(store.export(&Query::default(), &mut csv, |_, _| {}).unwrap(), readings.len());
    assert!(Table::parse("export", csv, &schema).unwrap() == store.table(&Query::default(), &schema).unwrap());
    a_batch_is_safe_to_repeat(&mut *store);
}

fn a_batch_is_safe_to_repeat(store: &mut (dyn Store + 'static)) {
    let part = |stamp, writer, name| Record {
        key: Key { stamp, writer },
        delivery: -stamp,
        partial: true,
        reading: Reading::new("node").metric(name, 1.0),
    };
    let rejected =
        Rejected { key: Key { stamp: 3, writer: 1 }, topic: "t".into(), payload: vec![0xff, 0], reason: "why".into() };
    let mut batch = Batch {
        records: vec![part(1, -5, "a"), part(1, 5, "b"), part(2, -5, "c")],
        rejected: vec![rejected],
        firmwares: [("node".into(), "1".into())].into(),
    };
    store.write(&batch).unwrap();
    batch.firmwares.insert("node".into(), "2".into());
    store.write(&batch).unwrap();

    let node = Query { device: Some("node".into()), ..Query::default() };
    assert_eq!(store.read(&node, Key::START, 10).unwrap(), batch.records);
    assert_eq!(store.read(&node, batch.records[0].key, 1).unwrap(), batch.records[1..2]);
    assert_eq!(all(store, &node), [Reading::new("node").metric("a", 1.0).metric("b", 1.0).metric("c", 1.0)]);
    assert_eq!(store.latest(-5, 1).unwrap(), batch.records[2..]);
    assert_eq!(store.rejected(Key::START, 10).unwrap(), batch.rejected);
    assert_eq!(store.firmwares().unwrap(), batch.firmwares);
}

#[test]
fn sqlite_passes_the_suite_and_refuses_a_newer_layout() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("fleet.db");
    let url = format!("sqlite://{}", path.display());
    suite(&url);
    rusqlite::Connection::open(path).unwrap().execute("UPDATE fieldtest_store SET version = 2", []).unwrap();
    assert!(store::create(&url).err().unwrap().to_string().contains("version 2"));
}

#[cfg(feature = "mysql")]
#[test]
#[ignore = "needs MariaDB"]
fn mariadb_passes_the_suite() {
    let server = crate::servers::Server::mariadb();
    suite(&server.url);
    let error = store::open(&server.url.replace("root@", "ann:hunter2@").replace("/fleet", "/none")).err().unwrap();
    assert!(!error.to_string().contains("hunter2"), "{error}");
}

#[cfg(feature = "mongodb")]
#[tokio::test]
#[ignore = "needs MongoDB"]
async fn mongodb_passes_the_suite_even_inside_a_runtime() {
    suite(&crate::servers::Server::mongodb().url);
}
