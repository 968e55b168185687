use mysql::prelude::{FromRow, Queryable};
use mysql::{Conn, Opts, OptsBuilder, Transaction, TxOpts, Value};
use std::collections::BTreeMap;
use std::time::Duration;

use super::backend::{Backend, Names, Outcome, VERSION};
use super::{Batch, Key, Query, Record, Rejected, sql};

const TIMEOUT: Option<Duration> = Some(Duration::from_secs(60));
/// Rows in one statement: even of the largest, this many fit the 16 MiB packet that servers allow.
const ROWS: usize = 200;

const TABLES: [&str; 4] = [
    "fieldtest_readings (
        stamp BIGINT, writer BIGINT, delivery BIGINT NOT NULL, partial BOOLEAN NOT NULL,
        device VARCHAR(255) NOT NULL, firmware VARCHAR(255), time BIGINT, metrics MEDIUMTEXT NOT NULL,
        PRIMARY KEY (stamp, writer), INDEX (device, stamp))",
    "fieldtest_rejected (
        stamp BIGINT, writer BIGINT, topic TEXT NOT NULL, payload BLOB NOT NULL, reason TEXT NOT NULL,
        PRIMARY KEY (stamp, writer))",
    "fieldtest_firmwares (device VARCHAR(255) PRIMARY KEY, firmware VARCHAR(255) NOT NULL)",
    "fieldtest_store (one INT PRIMARY KEY, version BIGINT NOT NULL, id BIGINT NOT NULL)",
];

pub(super) struct Mysql(Conn);

impl Mysql {
    fn rows<T: FromRow>(&mut self, statement: &str, parameters: Vec<&str>) -> Outcome<Vec<T>> {
        let rows: Vec<Result<T, _>> = self.0.exec_opt(statement, parameters)?;
        Ok(rows.into_iter().collect::<Result<_, _>>()?)
    }

    fn records(&mut self, statement: &str, parameters: Vec<&str>) -> Outcome<Vec<Record>> {
        let mut names = Names::default();
        self.rows(statement, parameters)?.into_iter().map(|row| sql::record(row, &mut names)).collect()
    }
}

impl Backend for Mysql {
    fn connect(url: &str, _create: bool) -> Outcome<Self> {
        let options = Opts::from_url(url).map_err(|_| "it is not a URL such as mysql://USER:PASSWORD@HOST/DATABASE")?;
        options.get_db_name().ok_or("it names no database")?;
        let builder = OptsBuilder::from_opts(options).tcp_connect_timeout(Some(Duration::from_secs(10)));
        Ok(Self(Conn::new(builder.read_timeout(TIMEOUT).write_timeout(TIMEOUT).prefer_socket(false))?))
    }

    fn identity(&mut self) -> Outcome<Option<(i64, i64)>> {
        if self.0.query_first::<String, _>(r"SHOW TABLES LIKE 'fieldtest\_store'")?.is_none() {
            return Ok(None);
        }
        Ok(self.rows(sql::IDENTITY, Vec::new())?.pop())
    }

    fn make(&mut self, id: i64) -> Outcome<()> {
        for table in TABLES {
            // A binary collation keeps `Plug` and `plug` apart.
            self.0.query_drop(format!("CREATE TABLE IF NOT EXISTS {table} ENGINE InnoDB COLLATE utf8mb4_bin"))?;
        }
        Ok(self.0.exec_drop("INSERT IGNORE INTO fieldtest_store VALUES (1, ?, ?)", (VERSION, id))?)
    }

    fn write(&mut self, batch: &Batch) -> Outcome<()> {
        let record = |Record { key, delivery, partial, reading }: &Record| -> Outcome<[Value; 8]> {
            let (time, metrics) = (reading.time.map(|time| time.as_microsecond()), sql::metrics_json(reading)?);
            let (device, firmware) = (reading.device.as_str().into(), reading.firmware.as_deref().into());
            Ok([
                key.stamp.into(),
                key.writer.into(),
                delivery.into(),
                partial.into(),
                device,
                firmware,
                time.into(),
                metrics.into(),
            ])
        };
        let rejected = |Rejected { key, topic, payload, reason }: &Rejected| {
            [key.stamp.into(), key.writer.into(), topic.into(), payload.into(), reason.into()]
        };
        let records: Vec<_> = batch.records.iter().map(record).collect::<Outcome<_>>()?;
        let rejected: Vec<_> = batch.rejected.iter().map(rejected).collect();
        let firmwares: Vec<_> =
            batch.firmwares.iter().map(|(device, firmware)| [device.into(), firmware.into()]).collect();

        let mut transaction = self.0.start_transaction(TxOpts::default())?;
        insert(&mut transaction, "fieldtest_readings", &records, "stamp = stamp")?;
        insert(&mut transaction, "fieldtest_rejected", &rejected, "stamp = stamp")?;
        insert(&mut transaction, "fieldtest_firmwares", &firmwares, "firmware = VALUES(firmware)")?;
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
        Ok(self.rows(&sql::rejected(after, limit), Vec::new())?.into_iter().map(sql::rejected_message).collect())
    }

    fn firmwares(&mut self) -> Outcome<BTreeMap<String, String>> {
        Ok(self.rows(sql::FIRMWARES, Vec::new())?.into_iter().collect())
    }
}

/// `INSERT IGNORE` would hide more than a repeated key.
fn insert<const N: usize>(
    transaction: &mut Transaction<'_>,
    table: &str,
    rows: &[[Value; N]],
    repeated: &str,
) -> Outcome<()> {
    let row = format!("({})", ["?"; N].join(","));
    for rows in rows.chunks(ROWS) {
        let values = vec![row.as_str(); rows.len()].join(",");
        let statement = format!("INSERT INTO {table} VALUES {values} ON DUPLICATE KEY UPDATE {repeated}");
        transaction.exec_drop(statement, rows.as_flattened().to_vec())?;
    }
    Ok(())
}
