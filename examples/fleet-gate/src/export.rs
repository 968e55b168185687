//! `export`.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, bail};
use fieldtest_core::text::number;
use fieldtest_example_common::{Outcome, Output};
use fieldtest_status::store::{self, Query};
use fieldtest_status::{Error, Timestamp, parse_time};

use crate::progress::StatusLine;
use crate::source::{Place, Source};

#[derive(clap::Args)]
pub(crate) struct Export {
    /// sqlite://PATH, mysql://HOST/DATABASE or mongodb://HOST/DATABASE
    #[arg(long, value_name = "URL")]
    store: Option<String>,
    /// Write the CSV here, in place of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Only this device
    #[arg(long, value_name = "ID")]
    device: Option<String>,
    /// Only this firmware
    #[arg(long, value_name = "VERSION")]
    firmware: Option<String>,
    /// Only from this time on, such as 2024-01-31 or 2024-01-31T14:00; UTC unless it has an offset
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Only before this time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Timestamp>,
    /// List the messages that could not be decoded, with the reasons
    #[arg(long, conflicts_with_all = ["device", "firmware", "since", "until"])]
    rejected: bool,
}

impl Export {
    pub(crate) fn run(self, source: &Source, output: &Output) -> anyhow::Result<Outcome> {
        let url = source.store_url(self.store.as_deref())?;
        let mut store = store::open(&url)?;
        let mut for_json = Vec::new();
        let out: Box<dyn Write> = match &self.out {
            Some(path) if Place::from(OsString::from(&url)).is_kept_in(path) => {
                bail!("--out is the store's own file")
            }
            Some(path) => Box::new(File::create(path).with_context(|| format!("cannot write {}", path.display()))?),
            None if output.json => Box::new(&mut for_json),
            None => Box::new(io::stdout().lock()),
        };
        let mut line = (self.out.is_some() || !io::stdout().is_terminal()).then(StatusLine::new);
        let progress = |done: usize, total: usize| {
            line.iter_mut()
                .for_each(|line| line.show(|| format!("{} of {} readings", number(done as f64), number(total as f64))));
        };
        let query = Query { device: self.device, firmware: self.firmware, since: self.since, until: self.until };
        let rows = match if self.rejected { store.export_rejected(out) } else { store.export(&query, out, progress) } {
            // A reader that has seen enough, such as `head`, is no error.
            Err(Error::Write(error)) if error.kind() == io::ErrorKind::BrokenPipe => return Ok(Outcome::done("")),
            rows => rows?,
        };
        Ok(match &self.out {
            Some(path) => Outcome::done(format!("wrote {} rows to {}", number(rows as f64), path.display())),
            None => Outcome::done("").key("csv", String::from_utf8(for_json)?),
        }
        .key("rows", rows))
    }
}
