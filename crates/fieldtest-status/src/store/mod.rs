//! Databases of readings, chosen by URL: `sqlite://PATH`, `mysql://…/DATABASE` or `mongodb://…/DATABASE`.
//!
//! Each is behind the feature of its name. Their calls block.

#[cfg(any(feature = "sqlite", feature = "mysql", feature = "mongodb"))]
mod backend;
#[cfg(feature = "mongodb")]
mod mongodb;
#[cfg(feature = "mysql")]
mod mysql;
mod reading;
#[cfg(any(feature = "sqlite", feature = "mysql"))]
mod sql;
#[cfg(feature = "sqlite")]
mod sqlite;

pub use reading::Chunks;

use jiff::Timestamp;
use std::collections::BTreeMap;

use crate::{Error, Reading};

/// What a database must do to hold readings. [`append`](#method.append), [`chunks`](#method.chunks),
/// [`table`](#method.table) and [`export`](#method.export) are built on it.
///
/// After an error, the next call connects again.
pub trait Store: Send {
    /// A random number that the store got when it was made.
    fn id(&self) -> i64;

    /// Writes a batch durably. Writing it again, as after an error, adds nothing twice.
    fn write(&mut self, batch: &Batch) -> Result<(), Error>;

    /// The first `limit` records after a key that fit the query, in order of key.
    fn read(&mut self, query: &Query, after: Key, limit: usize) -> Result<Vec<Record>, Error>;

    /// One writer's last records, the newest first.
    fn latest(&mut self, writer: i64, limit: usize) -> Result<Vec<Record>, Error>;

    /// The first `limit` messages after a key that were kept aside, in order of key.
    fn rejected(&mut self, after: Key, limit: usize) -> Result<Vec<Rejected>, Error>;

    /// The firmware that each device last announced.
    fn firmwares(&mut self) -> Result<BTreeMap<String, String>, Error>;
}

/// The place of a record in a store. Its writer chooses it, which is what makes a write safe to repeat.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// The time of arrival in microseconds since 1970, moved on where needed to differ from the writer's last.
    pub stamp: i64,
    /// Who wrote it.
    pub writer: i64,
}

impl Key {
    /// The place before all records.
    pub const START: Self = Self { stamp: 0, writer: i64::MIN };
}

/// One message's metrics, as stored.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    /// Its place.
    pub key: Key,
    /// What a collector knows a redelivery by, or 0.
    pub delivery: i64,
    /// Whether it is only part of a reading. Parts are joined when they are read, as they may reach several collectors.
    pub partial: bool,
    /// The device, firmware, time and metrics.
    pub reading: Reading,
}

/// A message that could not be decoded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejected {
    /// Its place, which tells when it came.
    pub key: Key,
    /// Its topic.
    pub topic: String,
    /// The start of its payload.
    pub payload: Vec<u8>,
    /// What is wrong with it.
    pub reason: String,
}

/// What is written at once.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Batch {
    /// Readings and their parts.
    pub records: Vec<Record>,
    /// Messages to keep aside.
    pub rejected: Vec<Rejected>,
    /// The devices that announced a new firmware.
    pub firmwares: BTreeMap<String, String>,
}

/// Which readings to read. The default is all.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Query {
    /// Only those of this device.
    pub device: Option<String>,
    /// Only those of this firmware.
    pub firmware: Option<String>,
    /// Only those at this time or later.
    pub since: Option<Timestamp>,
    /// Only those before this time.
    pub until: Option<Timestamp>,
}

/// Opens a store that exists.
pub fn open(url: &str) -> Result<Box<dyn Store>, Error> {
    connect(url, false)
}

/// Opens a store, and makes its file or tables if they are not there yet.
pub fn create(url: &str) -> Result<Box<dyn Store>, Error> {
    connect(url, true)
}

/// Whether the text is meant as a store's URL, and not as the name of a file.
pub fn is_url(text: &str) -> bool {
    text.contains("://")
}

/// A store's URL without its credentials and options, which may hold passwords.
pub fn shown(url: &str) -> String {
    if url.starts_with("sqlite:") {
        return url.to_owned();
    }
    fieldtest_core::mask_url(url).split('?').next().unwrap_or_default().to_owned()
}

#[cfg_attr(not(any(feature = "sqlite", feature = "mysql", feature = "mongodb")), expect(unused_variables))]
fn connect(url: &str, create: bool) -> Result<Box<dyn Store>, Error> {
    match url.split_once("://") {
        #[cfg(feature = "sqlite")]
        Some(("sqlite", path)) => backend::Checked::<sqlite::Sqlite>::open(url, path, create),
        #[cfg(feature = "mysql")]
        Some(("mysql" | "mariadb", rest)) => {
            backend::Checked::<mysql::Mysql>::open(url, &format!("mysql://{rest}"), create)
        }
        #[cfg(feature = "mongodb")]
        Some(("mongodb", _)) => backend::Checked::<mongodb::Mongo>::open(url, url, create),
        Some((scheme, _)) if ["sqlite", "mysql", "mongodb"].contains(&scheme) => {
            Err(Error::Invalid(format!("a {scheme}:// store needs a build with `--features {scheme}`")))
        }
        _ => Err(Error::Invalid("a store is sqlite://PATH, mysql://HOST/DATABASE or mongodb://HOST/DATABASE".into())),
    }
}
