//! Each store of readings. The peak of memory is the client's alone.

#[cfg(any(feature = "mysql", feature = "mongodb"))]
#[path = "../../crates/fieldtest-status/tests/it/servers.rs"]
mod servers;

use std::any::Any;
use std::io::sink;
use std::time::Instant;

use anyhow::Result;
use fieldtest_benches::survey::{Case, Input};
use fieldtest_status::Schema;
use fieldtest_status::store::{self, Query, Store};

use crate::status::fleet;

const READINGS: [usize; 2] = [1_000, 10_000];

/// Gives the URL of an empty database, and what keeps it running.
type Start = fn(&Input) -> (String, Box<dyn Any>);

pub(crate) fn cases() -> Vec<Case> {
    let databases: &[(&str, Start)] = &[
        ("SQLite", |input| (sqlite_url(input), Box::new(()))),
        #[cfg(feature = "mysql")]
        ("MariaDB", |_| running(servers::Server::mariadb())),
        #[cfg(feature = "mongodb")]
        ("MongoDB", |_| running(servers::Server::mongodb())),
    ];
    databases.iter().flat_map(|&(name, start)| cases_of(name, start)).collect()
}

#[cfg(any(feature = "mysql", feature = "mongodb"))]
fn running(server: servers::Server) -> (String, Box<dyn Any>) {
    (server.url.clone(), Box::new(server))
}

pub(crate) fn sqlite_url(input: &Input) -> String {
    format!("sqlite://{}", input.path("fleet.db").display())
}

pub(crate) fn filled(url: &str, readings: usize) -> Result<Box<dyn Store>> {
    let mut store = store::create(url)?;
    store.append(fleet(readings)?.readings())?;
    Ok(store)
}

fn cases_of(database: &str, start: Start) -> [Case; 3] {
    let reading = |operation: &str, job: fn(&mut Box<dyn Store>) -> Result<()>| {
        Case::call(format!("status Store::{operation}, {database}"), "readings", READINGS, move |input| {
            let (url, server) = start(input);
            let mut store = filled(&url, input.size)?;
            Ok(move || {
                let _running = &server;
                job(&mut store)
            })
        })
    };
    [
        Case::timed(format!("status Store::append, {database}"), "readings", READINGS, move |input| {
            let ((url, _running), fleet) = (start(input), fleet(input.size)?);
            let (mut store, began) = (store::create(&url)?, Instant::now());
            store.append(fleet.readings())?;
            Ok(began.elapsed())
        }),
        reading("table", |store| Ok(store.table(&Query::default(), &Schema::default()).map(drop)?)),
        reading("export", |store| Ok(store.export(&Query::default(), sink(), |_, _| {}).map(drop)?)),
    ]
}
