//! The adapter and signal-bridge, and the support crates: MQTT, reports and simulated devices.

mod commands;
mod devices;
mod files;
mod mqtt;
mod reports;
mod simulators;

use std::time::Duration;

use anyhow::Result;
use fieldtest_benches::Peers;
use fieldtest_benches::actuator::python_times;
use fieldtest_benches::survey::Case;
use fieldtest_sim::actuator::{Actuator, Server};
use tokio::runtime::Runtime;

pub(crate) fn cases() -> Vec<Case> {
    [files::cases, devices::cases, commands::cases, mqtt::cases, reports::cases, simulators::cases]
        .into_iter()
        .flat_map(|cases| cases())
        .collect()
}

#[derive(Clone, Copy)]
enum Protocol {
    Modbus,
    OpcUa,
}

impl Protocol {
    const BOTH: [Self; 2] = [Self::Modbus, Self::OpcUa];

    fn name(self) -> &'static str {
        ["Modbus", "OPC UA"][self as usize]
    }

    fn peer(self) -> &'static str {
        ["pymodbus", "asyncua"][self as usize]
    }

    fn serve(self) -> Result<Server> {
        Ok([Actuator::serve_modbus, Actuator::serve_opcua][self as usize](&Actuator::sound())?)
    }
}

fn runtime() -> Result<Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?)
}

/// The Python client's median time for a batch of `size` operations, once it is connected.
fn python_batch(url: &str, operation: &str, size: usize) -> Result<Duration> {
    const BATCHES: usize = 7;
    let times = python_times(&Peers::install("adapter")?, url, operation, BATCHES * size)?;
    let mut batches: Vec<_> = times.chunks(size).map(|batch| Duration::from_secs_f64(batch.iter().sum())).collect();
    batches.sort();
    Ok(batches[BATCHES / 2])
}
