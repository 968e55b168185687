use rusqlite::{Connection, OpenFlags, OptionalExtension, TransactionBehavior, params, params_from_iter};
use std::collections::BTreeMap;
use std::time::Duration;

use super::backend::{Backend, Names, Outcome, VERSION};
use super::{Batch, Key, Query, Record, Rejected, sql};

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS fieldtest_readings (
        stamp INTEGER, writer INTEGER, delivery INTEGER NOT NULL, partial INTEGER NOT NULL,
        device TEXT NOT NULL, firmware TEXT, time INTEGER, metrics TEXT NOT NULL,
        PRIMARY KEY (stamp, writer)) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS fieldtest_readings_by_device ON fieldtest_readings (device);
    CREATE TABLE IF NOT EXISTS fieldtest_rejected (
        stamp INTEGER, writer INTEGER, topic TEXT NOT NULL, payload BLOB NOT NULL, reason TEXT NOT NULL,
        PRIMARY KEY (stamp, writer));
    CREATE TABLE IF NOT EXISTS fieldtest_firmwares (device TEXT PRIMARY KEY, firmware TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS fieldtest_store (one INTEGER PRIMARY KEY, version INTEGER NOT NULL, id INTEGER NOT NULL);";

pub(super) struct Sqlite(Connection);

impl Sqlite {
    fn records(&self, statement: &str, parameters: Vec<&str>) -> Outcome<Vec<Record>> {
        let (mut statement, mut names) = (self.0.prepare(statement)?, Names::default());
        let rows = statement.query_map(params_from_iter(parameters), |row| row.try_into())?;
        rows.map(|row| sql::record(row?, &mut names)).collect()
    }
}

impl Backend for Sqlite {
    fn connect(path: &str, create: bool) -> Outcome<Self> {
        if path.is_empty() {
            // SQLite would make a temporary database, and all that is collected would be lost.
            return Err("it names no file".into());
        }
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        flags.set(OpenFlags::SQLITE_OPEN_CREATE, create);
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(Duration::from_secs(5))?;
        // An acknowledged message must outlive a power cut.
        connection.pragma_update(None, "synchronous", "FULL")?;
        // In KiB. A large batch touches a page of the index for each device.
        connection.pragma_update(None, "cache_size", -32_768)?;
        Ok(Self(connection))
    }

    fn identity(&mut self) -> Outcome<Option<(i64, i64)>> {
        if !self.0.table_exists(None, "fieldtest_store")? {
            return Ok(None);
        }
        Ok(self.0.query_row(sql::IDENTITY, [], |row| row.try_into()).optional()?)
    }

    fn make(&mut self, id: i64) -> Outcome<()> {
        // With a write-ahead log, an export does not hold up the collector.
        self.0.pragma_update(None, "journal_mode", "WAL")?;
        let transaction = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute_batch(TABLES)?;
        transaction.execute("INSERT OR IGNORE INTO fieldtest_store VALUES (1, ?, ?)", [VERSION, id])?;
        Ok(transaction.commit()?)
    }

    fn write(&mut self, batch: &Batch) -> Outcome<()> {
        let transaction = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        {
            let mut insert =
                transaction.prepare_cached("INSERT OR IGNORE INTO fieldtest_readings VALUES (?,?,?,?,?,?,?,?)")?;
            for Record { key, delivery, partial, reading } in &batch.records {
                let (time, metrics) = (reading.time.map(|time| time.as_microsecond()), sql::metrics_json(reading)?);
                insert.execute(params![
                    key.stamp,
                    key.writer,
                    delivery,
                    partial,
                    reading.device,
                    reading.firmware,
                    time,
                    metrics
                ])?;
            }
            let mut insert =
                transaction.prepare_cached("INSERT OR IGNORE INTO fieldtest_rejected VALUES (?,?,?,?,?)")?;
            for Rejected { key, topic, payload, reason } in &batch.rejected {
                insert.execute(params![key.stamp, key.writer, topic, payload, reason])?;
            }
            let mut replace = transaction.prepare_cached("REPLACE INTO fieldtest_firmwares VALUES (?,?)")?;
            for device_and_firmware in &batch.firmwares {
                replace.execute(device_and_firmware)?;
            }
        }
        Ok(transaction.commit()?)
    }

    fn read(&mut self, query: &Query, after: Key, limit: usize) -> Outcome<Vec<Record>> {
        let (statement, parameters) = sql::read(query, after, limit);
        self.records(&statement, parameters)
    }

    fn latest(&mut self, writer: i64, limit: usize) -> Outcome<Vec<Record>> {
        self.records(&sql::latest(writer, limit), Vec::new())
    }

    fn rejected(&mut self, after: Key, limit: usize) -> Outcome<Vec<Rejected>> {
        let mut statement = self.0.prepare(&sql::rejected(after, limit))?;
        let rows = statement.query_map([], |row| row.try_into().map(sql::rejected_message))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    fn firmwares(&mut self) -> Outcome<BTreeMap<String, String>> {
        Ok(self.0.prepare(sql::FIRMWARES)?.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }
}
