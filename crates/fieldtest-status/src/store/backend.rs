//! What the built-in stores share: the version check, reconnecting, and errors that name the store.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use super::{Batch, Key, Query, Record, Rejected, Store};
use crate::Error;

/// The version of the tables' layout.
pub(super) const VERSION: i64 = 1;

pub(super) type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// One connection to a database. The methods that [`Store`] has too mean the same.
pub(super) trait Backend: Send + Sized + 'static {
    fn connect(address: &str, create: bool) -> Outcome<Self>;
    /// The store's version and id, if it has been made.
    fn identity(&mut self) -> Outcome<Option<(i64, i64)>>;
    /// Makes the store. Others may be doing so too: the first id stands.
    fn make(&mut self, id: i64) -> Outcome<()>;
    fn write(&mut self, batch: &Batch) -> Outcome<()>;
    fn read(&mut self, query: &Query, after: Key, limit: usize) -> Outcome<Vec<Record>>;
    fn latest(&mut self, writer: i64, limit: usize) -> Outcome<Vec<Record>>;
    fn rejected(&mut self, after: Key, limit: usize) -> Outcome<Vec<Rejected>>;
    fn firmwares(&mut self) -> Outcome<BTreeMap<String, String>>;
}

pub(super) struct Checked<B> {
    shown: String,
    address: String,
    id: i64,
    connection: Option<B>,
}

impl<B: Backend> Checked<B> {
    pub(super) fn open(url: &str, address: &str, create: bool) -> Result<Box<dyn Store>, Error> {
        let mut store = Self { shown: super::shown(url), address: address.to_owned(), id: 0, connection: None };
        let (connection, id) = Self::connect(address, create).map_err(|error| store.failed(&*error))?;
        (store.connection, store.id) = (Some(connection), id);
        Ok(Box::new(store))
    }

    fn connect(address: &str, create: bool) -> Outcome<(B, i64)> {
        let mut connection = B::connect(address, create)?;
        if create && connection.identity()?.is_none() {
            connection.make(RandomState::new().hash_one(address) as i64)?;
        }
        match connection.identity()? {
            Some((VERSION, id)) => Ok((connection, id)),
            Some((version, _)) => {
                Err(format!("its layout has version {version}, and this build knows {VERSION}").into())
            }
            None => Err("nothing has been collected into it".into()),
        }
    }

    fn call<T>(&mut self, job: impl FnOnce(&mut B) -> Outcome<T>) -> Result<T, Error> {
        let attempt = || {
            let mut connection = match self.connection.take() {
                Some(connection) => connection,
                None => Self::connect(&self.address, false)?.0,
            };
            let result = job(&mut connection)?;
            self.connection = Some(connection);
            Outcome::Ok(result)
        };
        attempt().map_err(|error| self.failed(&*error))
    }

    fn failed(&self, error: &dyn std::error::Error) -> Error {
        Error::Store { store: self.shown.clone(), reason: error.to_string() }
    }
}

impl<B: Backend> Store for Checked<B> {
    fn id(&self) -> i64 {
        self.id
    }

    fn write(&mut self, batch: &Batch) -> Result<(), Error> {
        self.call(|connection| connection.write(batch))
    }

    fn read(&mut self, query: &Query, after: Key, limit: usize) -> Result<Vec<Record>, Error> {
        self.call(|connection| connection.read(query, after, limit))
    }

    fn latest(&mut self, writer: i64, limit: usize) -> Result<Vec<Record>, Error> {
        self.call(|connection| connection.latest(writer, limit))
    }

    fn rejected(&mut self, after: Key, limit: usize) -> Result<Vec<Rejected>, Error> {
        self.call(|connection| connection.rejected(after, limit))
    }

    fn firmwares(&mut self) -> Result<BTreeMap<String, String>, Error> {
        self.call(B::firmwares)
    }
}

/// Shares one copy of each metric's name among the records of a chunk.
#[derive(Default)]
pub(super) struct Names(rustc_hash::FxHashSet<Arc<str>>);

impl Names {
    pub(super) fn get(&mut self, name: &str) -> Arc<str> {
        self.0.get(name).cloned().unwrap_or_else(|| {
            let name = Arc::<str>::from(name);
            self.0.insert(Arc::clone(&name));
            name
        })
    }
}
