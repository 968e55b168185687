use jiff::Timestamp;
use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{Binary, Bson, Document, doc};
use mongodb::error::ErrorKind;
use mongodb::options::{ClientOptions, WriteConcern};
use mongodb::{Client, Collection, Database, IndexModel};
use std::collections::BTreeMap;
use std::sync::{LazyLock, mpsc};
use std::time::Duration;
use tokio::runtime::{Builder, Runtime};

use super::backend::{Backend, Names, Outcome, VERSION};
use super::{Batch, Key, Query, Record, Rejected};
use crate::Reading;

const DUPLICATE_KEY: i32 = 11_000;
const TIMEOUT: Duration = Duration::from_secs(60);

/// The driver's own blocking interface panics inside an async test, and has no deadline for a call.
static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build());

pub(super) struct Mongo(Database);

impl Mongo {
    fn collection(&self, name: &str) -> Collection<Document> {
        self.0.collection(&format!("fieldtest_{name}"))
    }

    fn find(&self, name: &str, filter: Document, order: i32, limit: usize) -> Outcome<Vec<Document>> {
        let collection = self.collection(name);
        run(async move {
            let at_most = i64::try_from(limit).unwrap_or(i64::MAX).min(i32::MAX.into());
            let mut cursor = collection.find(filter).sort(doc! { "_id": order }).limit(at_most).await?;
            let mut documents = Vec::new();
            while documents.len() < limit && cursor.advance().await? {
                documents.push(cursor.deserialize_current()?);
            }
            Ok(documents)
        })
    }

    fn records(&self, filter: Document, order: i32, limit: usize) -> Outcome<Vec<Record>> {
        let mut names = Names::default();
        self.find("readings", filter, order, limit)?.iter().map(|document| record(document, &mut names)).collect()
    }

    /// Inserts the documents that are not there yet.
    fn insert(&self, name: &str, documents: Vec<Document>) -> Outcome<()> {
        let collection = self.collection(name);
        let is_repeat = |kind: &ErrorKind| {
            matches!(kind, ErrorKind::InsertMany(failure) if failure.write_concern_error.is_none()
                && failure.write_errors.iter().flatten().all(|error| error.code == DUPLICATE_KEY))
        };
        if documents.is_empty() {
            return Ok(());
        }
        run(async move {
            match collection.insert_many(documents).ordered(false).await {
                Err(error) if !is_repeat(&error.kind) => Err(error),
                _ => Ok(()),
            }
        })
    }
}

impl Backend for Mongo {
    fn connect(url: &str, _create: bool) -> Outcome<Self> {
        let url = url.to_owned();
        let client = run(async move {
            let mut options = ClientOptions::parse(url).await?;
            options.server_selection_timeout.get_or_insert(Duration::from_secs(5));
            // Unless told otherwise, a lone server acknowledges a write before it is on disk.
            options.write_concern.get_or_insert_with(WriteConcern::majority).journal.get_or_insert(true);
            Client::with_options(options)
        });
        // The driver's messages may quote the URL.
        let client = client.map_err(|_| "it is not a URL such as mongodb://USER:PASSWORD@HOST/DATABASE")?;
        Ok(Self(client.default_database().ok_or("it names no database")?))
    }

    fn identity(&mut self) -> Outcome<Option<(i64, i64)>> {
        let Some(store) = self.find("store", doc! {}, 1, 1)?.pop() else { return Ok(None) };
        Ok(Some((store.get_i64("version")?, store.get_i64("id")?)))
    }

    fn make(&mut self, id: i64) -> Outcome<()> {
        let readings = self.collection("readings");
        run(
            async move { readings.create_index(IndexModel::builder().keys(doc! { "device": 1, "_id": 1 }).build()).await },
        )?;
        self.insert("store", vec![doc! { "_id": 1, "version": VERSION, "id": id }])
    }

    fn write(&mut self, batch: &Batch) -> Outcome<()> {
        for (device, firmware) in &batch.firmwares {
            let (firmwares, filter) = (self.collection("firmwares"), doc! { "_id": device });
            let document = doc! { "firmware": firmware };
            run(async move { firmwares.replace_one(filter, document).upsert(true).await })?;
        }
        let rejected = batch.rejected.iter().map(|Rejected { key, topic, payload, reason }| {
            doc! { "_id": id(*key), "topic": topic, "payload": binary(payload.clone()), "reason": reason }
        });
        self.insert("rejected", rejected.collect())?;
        self.insert("readings", batch.records.iter().map(document).collect())
    }

    fn read(&mut self, query: &Query, after: Key, limit: usize) -> Outcome<Vec<Record>> {
        let mut conditions = vec![doc! { "_id": { "$gt": id(after) } }];
        conditions.extend(query.device.iter().map(|device| doc! { "device": device }));
        conditions.extend(query.firmware.iter().map(|firmware| doc! { "firmware": firmware }));
        conditions.extend(query.since.map(|since| doc! { "time": { "$gte": since.as_microsecond() } }));
        conditions.extend(query.until.map(|until| doc! { "time": { "$lt": until.as_microsecond() } }));
        self.records(doc! { "$and": conditions }, 1, limit)
    }

    fn latest(&mut self, writer: i64, limit: usize) -> Outcome<Vec<Record>> {
        self.records(doc! { "_id.writer": writer }, -1, limit)
    }

    fn rejected(&mut self, after: Key, limit: usize) -> Outcome<Vec<Rejected>> {
        let rejected = |document: &Document| {
            let (topic, reason) = (document.get_str("topic")?.to_owned(), document.get_str("reason")?.to_owned());
            Ok(Rejected {
                key: key(document)?,
                topic,
                payload: document.get_binary_generic("payload")?.clone(),
                reason,
            })
        };
        self.find("rejected", doc! { "_id": { "$gt": id(after) } }, 1, limit)?.iter().map(rejected).collect()
    }

    fn firmwares(&mut self) -> Outcome<BTreeMap<String, String>> {
        let pair = |document: &Document| Ok((document.get_str("_id")?.into(), document.get_str("firmware")?.into()));
        self.find("firmwares", doc! {}, 1, usize::MAX)?.iter().map(pair).collect()
    }
}

fn run<T: Send + 'static>(work: impl Future<Output = mongodb::error::Result<T>> + Send + 'static) -> Outcome<T> {
    let (sender, receiver) = mpsc::channel();
    let task = RUNTIME.as_ref().map_err(ToString::to_string)?.spawn(async move { sender.send(work.await).is_ok() });
    let outcome = receiver.recv_timeout(TIMEOUT).inspect_err(|_| task.abort())?;
    Ok(outcome.map_err(|error| error.kind.to_string())?)
}

/// MongoDB orders documents field by field, so these sort as keys do.
fn id(key: Key) -> Document {
    doc! { "stamp": key.stamp, "writer": key.writer }
}

fn key(document: &Document) -> Outcome<Key> {
    let id = document.get_document("_id")?;
    Ok(Key { stamp: id.get_i64("stamp")?, writer: id.get_i64("writer")? })
}

fn binary(bytes: Vec<u8>) -> Binary {
    Binary { subtype: BinarySubtype::Generic, bytes }
}

fn document(Record { key, delivery, partial, reading }: &Record) -> Document {
    let metrics: Document =
        reading.metrics.iter().map(|(name, value)| (name.to_string(), Bson::Double(*value))).collect();
    doc! {
        "_id": id(*key),
        "delivery": delivery,
        "partial": partial,
        "device": &reading.device,
        "firmware": reading.firmware.as_deref(),
        "time": reading.time.map(|time| time.as_microsecond()),
        "metrics": metrics,
    }
}

fn record(document: &Document, names: &mut Names) -> Outcome<Record> {
    let metrics = document.get_document("metrics")?.iter();
    let reading = Reading {
        device: document.get_str("device")?.to_owned(),
        firmware: document.get_str("firmware").ok().map(str::to_owned),
        time: document.get_i64("time").ok().map(Timestamp::from_microsecond).transpose()?,
        metrics: metrics.filter_map(|(name, value)| Some((names.get(name), value.as_f64()?))).collect(),
    };
    Ok(Record {
        key: key(document)?,
        delivery: document.get_i64("delivery")?,
        partial: document.get_bool("partial")?,
        reading,
    })
}
