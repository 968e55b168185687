//! Driving a device through an MQTT broker. docs/reference/bridge.md defines the messages.

mod ledger;
mod remote;
mod serve;
mod wire;

pub use fieldtest_mqtt::Options;
pub(crate) use remote::Endpoint;
pub use remote::Remote;
pub use serve::Bridge;

/// Requests go to `TOPIC/request` and replies to `TOPIC/reply`.
pub const DEFAULT_TOPIC: &str = "fieldtest/adapter";

fn broker_error(options: &Options, error: fieldtest_mqtt::Error) -> crate::Error {
    let broker = format!("the broker at {}", options.address());
    match error {
        fieldtest_mqtt::Error::Unreachable { reason, .. } => crate::Error::connect(&broker, reason),
        other => crate::Error::connect(&broker, other),
    }
}
