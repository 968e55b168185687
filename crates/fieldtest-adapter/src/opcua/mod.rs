//! OPC UA over `opc.tcp`. docs/reference/signal-maps.md describes the map.

mod browse;
mod clock;
mod connect;
mod key_pair;
mod map;
mod node;
mod resolve;
mod security;
mod services;
mod shape;
mod types;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use opcua::types::{
    AttributeId, CallMethodRequest, DataValue, NumericRange, ObjectId, StatusCode, Variant, VariantScalarTypeId,
    WriteValue,
};
use tokio::sync::Mutex;

pub(crate) use map::Map;

use crate::map::Protocol;
use crate::{Changes, Device, Error, Kind, Signal, SignalMap, Value};
use resolve::{Node, Resolver};
use services::{Fault, Services, miscounted};
use shape::Shape;

/// An OPC UA server.
pub struct OpcUa {
    map: Arc<Map>,
    resolver: Mutex<Option<Arc<Resolver>>>,
    /// Keeps our other writes from coming between the read of a whole value and the write of its changed copy.
    writing: Mutex<()>,
}

impl OpcUa {
    pub(crate) fn new(map: Arc<Map>) -> Self {
        Self { map, resolver: Mutex::default(), writing: Mutex::default() }
    }

    /// The device of an OPC UA map; `None` if the map is for another protocol.
    pub fn of(map: &SignalMap) -> Option<Self> {
        #[allow(irrefutable_let_patterns, reason = "other protocols are other features")]
        let Protocol::OpcUa(map) = &map.protocol else { return None };
        Some(Self::new(map.clone()))
    }

    /// Writes a map of every variable under a browse path, or under the Objects folder. Nothing in it is writable.
    ///
    /// Its `[device]` table is this device's, without a password.
    pub async fn browse(&self, path: Option<&str>) -> Result<String, Error> {
        let resolver = self.connected().await?;
        let tables = async {
            let root = match path {
                Some(path) => resolver.locate(&node::Address::path(path)?).await?,
                None => ObjectId::ObjectsFolder.into(),
            };
            browse::tables(&resolver.services, root).await
        };
        let tables = tables.await.map_err(|fault| fault.into_error(path.unwrap_or("Objects")))?;
        Ok(format!("version = 1\n\n{}{tables}", self.map.device_table))
    }

    async fn connected(&self) -> Result<Arc<Resolver>, Error> {
        let mut current = self.resolver.lock().await;
        current.take_if(|resolver| !resolver.services.is_usable());
        if let Some(resolver) = &*current {
            return Ok(resolver.clone());
        }
        let services = Box::pin(Services::open(&self.map.server))
            .await
            .map_err(|why| Error::connect(&self.map.server.url, why))?;
        Ok(current.insert(Resolver::new(services, self.map.clone()).into()).clone())
    }

    /// The entry of a name, if it passes those checks that need no server.
    fn entry<T>(&self, name: &str, check: impl FnOnce(&Signal) -> Result<T, Error>) -> Result<usize, Error> {
        let entry = self.map.catalog.position(name)?;
        check(&self.map.catalog.entries[entry].0).map(|_| entry)
    }
}

fn good_value(signal: &str, read: DataValue) -> Result<Variant, Error> {
    match read.status() {
        status if status.is_good() => Ok(read.value.unwrap_or_default()),
        status => Err(Error::device(signal, format_args!("its status is {status}"))),
    }
}

fn decode(node: &Node, read: DataValue) -> Result<Value, Error> {
    let name = &node.signal.name;
    node.signal
        .reading(node.shape.decode(good_value(name, read)?, &node.parts).map_err(|why| Error::device(name, why))?)
}

async fn fetch(services: &Services, node: &Node) -> Result<DataValue, Error> {
    let read = services.read(&[node.id.clone().into()]).await;
    read.and_then(|mut read| read.pop().ok_or_else(miscounted)).map_err(|fault| fault.into_error(&node.signal.name))
}

/// The result of a write or call, if its status shows that it was carried out.
fn confirmed<T>(name: &str, results: Result<Vec<T>, Fault>, status_of: impl Fn(&T) -> StatusCode) -> Result<T, Error> {
    const IN_DOUBT: [StatusCode; 5] = [
        StatusCode::GoodCompletesAsynchronously,
        StatusCode::BadTimeout,
        StatusCode::BadRequestTimeout,
        StatusCode::BadCommunicationError,
        StatusCode::BadConnectionClosed,
    ];
    let result = results.and_then(|mut results| results.pop().filter(|_| results.is_empty()).ok_or_else(miscounted));
    let result = result.map_err(|fault| match fault {
        Fault::Service(status @ StatusCode::BadUserAccessDenied, _) => {
            Error::device(name, format_args!("the server refused it: {status}"))
        }
        Fault::Service(_, why) | Fault::Misfit(why) => Error::unknown_outcome(name, why),
    })?;
    match status_of(&result) {
        status if status.is_uncertain() || IN_DOUBT.contains(&status) => {
            Err(Error::unknown_outcome(name, format_args!("the server answered {status}")))
        }
        status @ StatusCode::GoodClamped => {
            Err(Error::device(name, format_args!("the server stored another value: {status}")))
        }
        status if status.is_good() => Ok(result),
        status => Err(Error::device(name, format_args!("the server refused it: {status}"))),
    }
}

#[async_trait]
impl Device for OpcUa {
    async fn signals(&self) -> Result<Vec<Signal>, Error> {
        Ok(self.map.catalog.signals())
    }

    async fn describe(&self, name: &str) -> Result<Signal, Error> {
        let (entry, resolver) = (self.map.catalog.position(name)?, self.connected().await?);
        resolver.node(entry).await.map(|node| node.signal.clone()).map_err(|fault| fault.into_error(name))
    }

    async fn read(&self, name: &str) -> Result<Value, Error> {
        let (entry, resolver) = (self.entry(name, Signal::check_read)?, self.connected().await?);
        let node = resolver.node(entry).await.map_err(|fault| fault.into_error(name))?;
        decode(node, fetch(&resolver.services, node).await?)
    }

    async fn read_many(&self, names: &[&str]) -> Vec<Result<Value, Error>> {
        let entries: Vec<_> = names.iter().map(|name| self.entry(name, Signal::check_read)).collect();
        let known: Vec<_> = entries.iter().flatten().copied().collect();
        let resolver =
            if known.is_empty() { Err(Error::refused("", "there is nothing to read")) } else { self.connected().await };
        let resolver = match resolver {
            Ok(resolver) => resolver,
            Err(error) => return entries.into_iter().map(|entry| entry.and(Err(error.clone()))).collect(),
        };
        let nodes = resolver.nodes(&known).await;
        let wanted: Vec<_> = nodes.iter().flatten().map(|node| node.id.clone().into()).collect();
        let (mut values, mut nodes) = (resolver.services.read(&wanted).await.map(Vec::into_iter), nodes.into_iter());
        let mut next = || {
            let node = nodes.next().ok_or_else(miscounted)??;
            Ok::<_, Fault>((node, values.as_mut().map_err(|fault| fault.clone())?.next().ok_or_else(miscounted)?))
        };
        let value = |(entry, name): (Result<usize, Error>, &&str)| {
            let (node, read) = entry.and_then(|_| next().map_err(|fault| fault.into_error(name)))?;
            decode(node, read)
        };
        entries.into_iter().zip(names).map(value).collect()
    }

    async fn write(&self, name: &str, value: Value) -> Result<(), Error> {
        // Text may be the name of an enum's value, which only the server knows.
        let must_ask = |mapped: &Signal| {
            mapped.kind == Kind::Any && mapped.writable && !value.all(&|leaf| leaf.as_str().is_none())
        };
        let entry =
            self.entry(name, |mapped| if must_ask(mapped) { Ok(()) } else { mapped.check_write(&value).map(drop) })?;
        let resolver = self.connected().await?;
        let (node, services) =
            (resolver.node(entry).await.map_err(|fault| fault.into_error(name))?, &resolver.services);
        let stored = node.signal.check_write(&value)?;
        let mut variant =
            node.shape.at(&node.parts).and_then(|own| own.encode(&stored)).map_err(|why| Error::refused(name, why))?;
        let _writing = self.writing.lock().await;
        if !node.parts.is_empty() {
            let whole = good_value(name, fetch(services, node).await?)?;
            variant = node.shape.replace(whole, &node.parts, variant).map_err(|why| Error::refused(name, why))?;
        }
        // Siemens and Kepware servers refuse a write that has timestamps.
        let write =
            [WriteValue::new(node.id.clone(), AttributeId::Value, NumericRange::None, DataValue::value_only(variant))];
        confirmed(name, services.ask(services.session().write(&write)).await, |status| *status).map(drop)
    }

    async fn call(&self, name: &str, arguments: Vec<Value>) -> Result<Vec<Value>, Error> {
        let (entry, resolver) = (self.entry(name, |mapped| mapped.check_call(&arguments))?, self.connected().await?);
        let node = resolver.node(entry).await.map_err(|fault| fault.into_error(name))?;
        let (stored, services) = (node.signal.check_call(&arguments)?, &resolver.services);
        let method = node.method.as_ref().ok_or_else(|| Error::refused(name, "it is not a method"))?;
        let inputs =
            method.inputs.iter().zip(&stored).map(|(shape, value)| shape.encode(value)).collect::<Result<_, _>>();
        let input_arguments = Some(inputs.map_err(|why| Error::refused(name, why))?);
        let request =
            CallMethodRequest { object_id: method.object.clone(), method_id: node.id.clone(), input_arguments };
        let result =
            confirmed(name, services.ask(services.session().call(vec![request])).await, |result| result.status_code)?;
        let undeclared = Shape::Scalar(VariantScalarTypeId::Variant);
        let outputs = result
            .output_arguments
            .into_iter()
            .flatten()
            .zip(method.outputs.iter().chain(std::iter::repeat(&undeclared)));
        let outputs = outputs.map(|(mut output, shape)| {
            services.skew.restore(&mut output);
            shape.kind().show(shape.decode(output, &[])?).finite()
        });
        outputs
            .collect::<Result<_, _>>()
            .map_err(|why| Error::device(name, format_args!("it ran, but in its outputs {why}")))
    }

    async fn watch(&self, name: &str, interval: Duration) -> Option<Changes> {
        let entry = self.entry(name, Signal::check_read).ok()?;
        watch::subscribe(self.connected().await.ok()?, entry, interval).await
    }

    async fn connect(&self) -> Result<(), Error> {
        self.connected().await.map(drop)
    }

    async fn close(&self) {
        if let Some(resolver) = self.resolver.lock().await.take() {
            resolver.services.connection.close(self.map.server.timeout).await;
        }
    }
}
