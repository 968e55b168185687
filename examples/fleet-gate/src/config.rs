//! The `--config` file. It names the variables that hold passwords, never the passwords.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use fieldtest_core::{Located, Location, duration, text};
use fieldtest_mqtt::{Options, Tls, Version};
use fieldtest_status::{Decoder, Dialect, Poll, Schema, Sources};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use crate::label::Labels;

/// Parsed TOML takes many times its size. This holds some 50,000 polls.
const MAX_BYTES: u64 = 4 << 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// The built-in dialects to use, if not all.
    builtin: Option<Vec<String>>,
    dialects: Vec<Dialect>,
    topics: Vec<String>,
    poll: Vec<Poll>,
    intervals: BTreeMap<String, Interval>,
    broker: Broker,
    store: Store,
    limits: Limits,
    pub(crate) schema: Schema,
    pub(crate) labels: Labels,
    pub(crate) collect: Collect,
    /// Where the file is, which its paths are relative to.
    #[serde(skip)]
    folder: PathBuf,
}

#[derive(Deserialize)]
struct Interval(#[serde(with = "duration")] Duration);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Broker {
    url: Option<String>,
    user: Option<String>,
    password_env: Option<String>,
    version: Option<String>,
    ca_file: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Store {
    url: Option<String>,
    password_env: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Limits {
    devices: Option<usize>,
    metrics: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Collect {
    pub(crate) name: Option<String>,
    pub(crate) group: Option<String>,
    #[serde(with = "duration::optional")]
    pub(crate) session_expiry: Option<Duration>,
}

impl Config {
    pub(crate) fn load(path: &Path) -> Result<Self, Located> {
        let text = text::read(path, MAX_BYTES)?;
        let config: Self = toml::from_str(&text).map_err(|error| {
            let location = error.span().map(|span| Location::offset(&text, span.start));
            Located::at(location.unwrap_or_default(), error.message()).in_file(path)
        })?;
        Ok(Self { folder: path.parent().map(Path::to_owned).unwrap_or_default(), ..config })
    }

    pub(crate) fn dialect(&self) -> anyhow::Result<Dialect> {
        let builtin = match &self.builtin {
            Some(names) => names.iter().map(|name| Dialect::named(name)).collect::<Result<_, _>>()?,
            None => vec![Dialect::builtin()],
        };
        Ok(self.dialects.iter().cloned().chain(builtin).fold(Dialect::default(), Dialect::and))
    }

    pub(crate) fn decoder(&self) -> anyhow::Result<Decoder> {
        let decoder = Decoder::new(self.dialect()?, self.schema.clone())?;
        let decoder = self.limits.devices.into_iter().fold(decoder, Decoder::max_devices);
        Ok(self.limits.metrics.into_iter().fold(decoder, Decoder::max_metrics))
    }

    /// What to subscribe to and poll, at the broker of the command line or else of the file.
    pub(crate) fn sources(&self, broker: Option<&str>) -> anyhow::Result<Sources> {
        let sources = match broker.or(self.broker.url.as_deref()) {
            Some(url) => self.options(url)?.into(),
            None if self.poll.is_empty() => bail!("give --broker URL, or `url` under [broker] in --config"),
            None => Sources::default(),
        };
        let sources = self.topics.iter().fold(sources, Sources::topic);
        let sources = self.poll.iter().cloned().fold(sources, Sources::poll);
        Ok(self.intervals.iter().fold(sources, |sources, (name, every)| sources.interval(name, every.0)))
    }

    /// The URL of the command line or else of the file, with the password put in.
    pub(crate) fn store_url(&self, given: Option<&str>) -> anyhow::Result<String> {
        let url =
            given.or(self.store.url.as_deref()).context("give --store URL, or `url` under [store] in --config")?;
        Ok(match (&self.store.password_env, url.rsplit_once('@'), url.strip_prefix("sqlite://")) {
            (.., Some(path)) if given.is_none() => format!("sqlite://{}", self.folder.join(path).display()),
            (Some(variable), Some((user, host)), None) => {
                format!("{user}:{}@{host}", utf8_percent_encode(&secret(variable)?, NON_ALPHANUMERIC))
            }
            (Some(_), None, None) => bail!("the store has a `password_env`, so its URL needs a user: USER@HOST"),
            _ => url.to_owned(),
        })
    }

    fn options(&self, url: &str) -> anyhow::Result<Options> {
        let Broker { user, password_env, version, ca_file, certificate, key, .. } = &self.broker;
        let options = Options::new(url)?;
        let options = match (user, password_env) {
            (Some(user), Some(variable)) => options.credentials(user, secret(variable)?),
            (Some(user), None) => options.credentials(user, ""),
            (None, Some(_)) => bail!("[broker] has `password_env` but no `user`"),
            (None, None) => options,
        };
        let options = match version.as_deref() {
            None => options,
            Some("3.1.1") => options.version(Version::V3_1_1),
            Some("5" | "5.0") => options.version(Version::V5),
            Some(other) => bail!("the MQTT version is \"3.1.1\" or \"5\", not {other:?}"),
        };
        let tls = ca_file.iter().map(|file| self.folder.join(file)).fold(Tls::default(), Tls::ca_file);
        Ok(match (certificate, key) {
            (Some(certificate), Some(key)) => {
                options.tls(tls.identity(self.folder.join(certificate), self.folder.join(key)))
            }
            (None, None) if ca_file.is_some() => options.tls(tls),
            (None, None) => options,
            _ => bail!("[broker] needs both `certificate` and `key`, or neither"),
        })
    }
}

fn secret(variable: &str) -> anyhow::Result<String> {
    // `VarError` would show a value that is not Unicode.
    std::env::var(variable).ok().with_context(|| format!("the environment variable {variable} is not set"))
}
