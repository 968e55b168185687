use std::time::Duration;

use async_trait::async_trait;
use futures_util::stream::BoxStream;

use crate::{Error, Signal, Value};

/// A signal's values as the device reports them: first the current one, then each change.
pub type Changes = BoxStream<'static, Result<Value, Error>>;

/// Something with named signals. Implement it to reach another protocol.
///
/// ```
/// use std::sync::Mutex;
///
/// use fieldtest_adapter::{Device, Error, Kind, Signal, Value, async_trait};
///
/// struct Lamp(Mutex<Value>);
///
/// #[async_trait]
/// impl Device for Lamp {
///     async fn signals(&self) -> Result<Vec<Signal>, Error> {
///         Ok(vec![Signal::new("on", Kind::Bool).writable()])
///     }
///
///     async fn read(&self, _signal: &str) -> Result<Value, Error> {
///         Ok(self.0.lock().unwrap().clone())
///     }
///
///     async fn write(&self, signal: &str, value: Value) -> Result<(), Error> {
///         let stored = self.describe(signal).await?.check_write(&value)?;
///         *self.0.lock().unwrap() = stored;
///         Ok(())
///     }
/// }
/// ```
#[async_trait]
pub trait Device: Send + Sync {
    /// Every signal and method. A kind that only the device knows may be [`Kind::Any`](crate::Kind::Any) here.
    async fn signals(&self) -> Result<Vec<Signal>, Error>;

    /// Reads a signal now.
    async fn read(&self, signal: &str) -> Result<Value, Error>;

    /// Writes a signal, once. `Ok` means that the device confirmed it.
    async fn write(&self, signal: &str, value: Value) -> Result<(), Error>;

    /// Calls a method, once, and returns its outputs.
    async fn call(&self, method: &str, _arguments: Vec<Value>) -> Result<Vec<Value>, Error> {
        Err(Error::refused(method, "the device has no methods"))
    }

    /// One signal or method, with all that is known of its kind. This may ask the device, and changes nothing on it.
    async fn describe(&self, name: &str) -> Result<Signal, Error> {
        let signals = self.signals().await?;
        let found = signals.iter().find(|signal| signal.name == name).cloned();
        found.ok_or_else(|| Error::no_such_signal(name, signals.iter().map(|signal| signal.name.as_str())))
    }

    /// Reads several signals in as few requests as the protocol allows. Each has its own result, in the order given.
    async fn read_many(&self, signals: &[&str]) -> Vec<Result<Value, Error>> {
        let mut values = Vec::with_capacity(signals.len());
        for signal in signals {
            values.push(self.read(signal).await);
        }
        values
    }

    /// Subscribes to a signal, to be sampled about every `interval`. With `None`, the caller has to poll.
    async fn watch(&self, _signal: &str, _interval: Duration) -> Option<Changes> {
        None
    }

    /// Connects now, not at the first operation, so that a suite finds a device missing before it moves another.
    async fn connect(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Ends the session politely: a PLC has few, and keeps an abandoned one until it times out.
    async fn close(&self) {}
}
