use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use fieldtest_core::text::suggest;
use futures_util::future::join_all;

use crate::value::join;
use crate::{Changes, Device, Error, Signal, SignalMap, Value};

/// Several devices as one, whose signals are called `DEVICE.SIGNAL`, so that one suite can span them.
#[derive(Clone, Default)]
pub struct Devices {
    members: BTreeMap<String, Arc<dyn Device>>,
}

impl Devices {
    /// No devices yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Opens a device for each map. Modbus maps with the same URL share one link, as units on a bus must.
    pub fn open(maps: impl IntoIterator<Item = (impl Into<String>, SignalMap)>) -> Result<Self, Error> {
        let mut opener = crate::map::Opener::default();
        maps.into_iter().try_fold(Self::new(), |devices, (name, map)| devices.device(name, opener.open(&map)?))
    }

    /// Adds a device under a name that is new and has no dot in it.
    pub fn device(mut self, name: impl Into<String>, device: Arc<dyn Device>) -> Result<Self, Error> {
        let name = name.into();
        if name.contains('.') || self.members.insert(name.clone(), device).is_some() {
            return Err(Error::refused(&name, "each device needs a name of its own, with no dot in it"));
        }
        Ok(self)
    }

    fn route<'a>(&self, name: &'a str) -> Result<(&dyn Device, &'a str), Error> {
        let (device, signal) = name.split_once('.').unwrap_or((name, ""));
        self.members.get(device).map(|member| (member.as_ref(), signal)).ok_or_else(|| {
            let (known, closest) = (join(self.members.keys(), ", "), suggest(device, self.members.keys()));
            Error::refused(name, format_args!("write it as DEVICE.SIGNAL, where the devices are {known}{closest}"))
        })
    }
}

#[async_trait]
impl Device for Devices {
    async fn signals(&self) -> Result<Vec<Signal>, Error> {
        let mut all = Vec::new();
        for (device, member) in &self.members {
            let prefixed = |signal: Signal| Signal { name: format!("{device}.{}", signal.name), ..signal };
            all.extend(member.signals().await?.into_iter().map(prefixed));
        }
        Ok(all)
    }

    async fn read(&self, name: &str) -> Result<Value, Error> {
        let (device, signal) = self.route(name)?;
        device.read(signal).await.map_err(|error| error.about(name))
    }

    async fn write(&self, name: &str, value: Value) -> Result<(), Error> {
        let (device, signal) = self.route(name)?;
        device.write(signal, value).await.map_err(|error| error.about(name))
    }

    async fn call(&self, name: &str, arguments: Vec<Value>) -> Result<Vec<Value>, Error> {
        let (device, method) = self.route(name)?;
        device.call(method, arguments).await.map_err(|error| error.about(name))
    }

    async fn describe(&self, name: &str) -> Result<Signal, Error> {
        let (device, signal) = self.route(name)?;
        let signal = device.describe(signal).await.map_err(|error| error.about(name))?;
        Ok(Signal { name: name.to_owned(), ..signal })
    }

    async fn read_many(&self, names: &[&str]) -> Vec<Result<Value, Error>> {
        let mut values = Vec::with_capacity(names.len());
        let mut wanted: BTreeMap<&str, (&dyn Device, Vec<usize>, Vec<&str>)> = BTreeMap::new();
        for (at, name) in names.iter().enumerate() {
            values.push(self.route(name).map(|(member, signal)| {
                let device = name.split('.').next().unwrap_or(name);
                let (_, places, signals) = wanted.entry(device).or_insert((member, Vec::new(), Vec::new()));
                places.push(at);
                signals.push(signal);
                None
            }));
        }
        let mut batches = Vec::new();
        for (member, places, signals) in wanted.into_values() {
            batches.push(async move { places.into_iter().zip(member.read_many(&signals).await) });
        }
        for (at, value) in join_all(batches).await.into_iter().flatten() {
            values[at] = value.map(Some).map_err(|error| error.about(names[at]));
        }
        let answered = |(value, name): (Result<Option<Value>, Error>, &&str)| {
            value?.ok_or_else(|| Error::no_reply(name, "it was not read"))
        };
        values.into_iter().zip(names).map(answered).collect()
    }

    async fn watch(&self, name: &str, interval: Duration) -> Option<Changes> {
        let (device, signal) = self.route(name).ok()?;
        device.watch(signal, interval).await
    }

    async fn connect(&self) -> Result<(), Error> {
        for member in self.members.values() {
            member.connect().await?;
        }
        Ok(())
    }

    async fn close(&self) {
        let closing: Vec<_> = self.members.values().map(|member| member.close()).collect();
        join_all(closing).await;
    }
}
