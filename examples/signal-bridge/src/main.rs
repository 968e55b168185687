//! Reads, writes and tests a device by signal name, and offers it over MQTT.

mod demo;
mod import;
mod show;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use clap::{Parser, Subcommand};
use fieldtest_adapter::bridge::{Bridge, DEFAULT_TOPIC, Options};
use fieldtest_adapter::opcua::OpcUa;
use fieldtest_adapter::{Device, Devices, Error, Finding, Kind, SignalMap, Suite, Value};
use fieldtest_example_common::{Outcome, Output};
use serde_json::to_value;

/// Reads, writes and tests a Modbus or OPC UA device by signal name, and offers it over MQTT.
///
/// With no command, it runs one suite on simulated actuators over Modbus, over OPC UA and through the bridge.
/// A MAP is a TOML file; for several devices write NAME=FILE,NAME=FILE and call their signals NAME.SIGNAL.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    output: Output,
}

#[derive(Subcommand)]
enum Command {
    /// Read a signal; with none, show every value, on Modbus beside its raw words
    Read {
        /// A signal map, or several as NAME=FILE,NAME=FILE
        map: PathBuf,
        /// A signal of the map
        signal: Option<String>,
    },
    /// Write a signal
    Write {
        /// A signal map, or several as NAME=FILE,NAME=FILE
        map: PathBuf,
        /// A signal of the map
        signal: String,
        /// JSON or plain text; after `--` if it starts with a dash and is no plain number
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Call a method
    Call {
        /// A signal map, or several as NAME=FILE,NAME=FILE
        map: PathBuf,
        /// A method of the map
        method: String,
        /// JSON or plain text; after `--` if it starts with a dash and is no plain number
        #[arg(allow_negative_numbers = true)]
        arguments: Vec<Value>,
    },
    /// Run a suite
    Run {
        /// A signal map, or several as NAME=FILE,NAME=FILE
        map: PathBuf,
        /// The suite, in JSON
        suite: PathBuf,
    },
    /// Check a suite against a map, and change nothing
    Check {
        /// A signal map, or several as NAME=FILE,NAME=FILE
        map: PathBuf,
        /// The suite, in JSON
        suite: PathBuf,
    },
    /// Serve requests from an MQTT broker, until Ctrl-C
    Serve {
        /// A signal map, or several as NAME=FILE,NAME=FILE
        map: PathBuf,
        /// Such as mqtt://localhost:1883
        #[arg(long, value_name = "URL")]
        broker: String,
        /// Requests go to TOPIC/request, and replies to TOPIC/reply
        #[arg(long, default_value = DEFAULT_TOPIC)]
        topic: String,
    },
    /// Print a first map of an OPC UA server
    Browse {
        /// A map with the server's `[device]` table
        map: PathBuf,
        /// Start at this browse path, not at the Objects folder
        path: Option<String>,
    },
    /// Print a first Modbus map made from a vendor's register list
    Import(import::Import),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Arguments { command, output } = fieldtest_example_common::arguments();
    output.finish(match command {
        Some(command) => command.run().await,
        None => demo::run().await,
    })
}

impl Command {
    async fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Read { map, signal: None } => show::every_signal(&map).await,
            Self::Read { map, signal: Some(signal) } => {
                Maps::load(&map)?.using(async |device| value(device.read(&signal).await?)).await
            }
            Self::Write { map, signal, value } => {
                Maps::load(&map)?.using(async |device| write(device, &signal, &value).await).await
            }
            Self::Call { map, method, arguments } => {
                Maps::load(&map)?.using(async |device| value(device.call(&method, arguments).await?.into())).await
            }
            Self::Run { map, suite } => {
                Maps::load(&map)?.using(async |device| run(device, &Suite::load(suite)?).await).await
            }
            Self::Check { map, suite } => {
                Maps::load(&map)?.using(async |device| Ok(Suite::load(suite)?.check(device).await?)).await?;
                Ok(Outcome::done("the suite fits the map"))
            }
            Self::Serve { map, broker, topic } => {
                Maps::load(&map)?.using(async |device| serve(device, &broker, &topic).await).await
            }
            Self::Browse { map, path } => {
                let server = OpcUa::of(&SignalMap::load(map)?).context("only an OPC UA server can be browsed")?;
                let map = server.browse(path.as_deref()).await;
                server.close().await;
                Ok(map.map(|map| Outcome::done(&map).key("map", map))?)
            }
            Self::Import(import) => import.run(),
        }
    }
}

enum Maps {
    One(SignalMap),
    Named(Vec<(String, SignalMap)>),
}

impl Maps {
    /// Reads one map, or several as `NAME=FILE,NAME=FILE`.
    fn load(argument: &Path) -> Result<Self, Error> {
        match argument.to_string_lossy().split(',').map(|map| map.split_once('=')).collect::<Option<Vec<_>>>() {
            Some(named) if !argument.exists() => {
                let maps = named.into_iter().map(|(name, file)| Ok((name.to_owned(), SignalMap::load(file)?)));
                maps.collect::<Result<_, _>>().map(Self::Named)
            }
            _ => SignalMap::load(argument).map(Self::One),
        }
    }

    /// Opens the device, and closes it after `job`.
    async fn using<T>(self, job: impl AsyncFnOnce(&dyn Device) -> anyhow::Result<T>) -> anyhow::Result<T> {
        let device: Arc<dyn Device> = match self {
            Self::One(map) => map.open()?,
            Self::Named(maps) => Arc::new(Devices::open(maps)?),
        };
        let result = job(&*device).await;
        device.close().await;
        result
    }
}

fn value(value: Value) -> anyhow::Result<Outcome> {
    Ok(Outcome::done(value.to_string()).key("value", to_value(value)?))
}

async fn write(device: &dyn Device, signal: &str, text: &str) -> anyhow::Result<Outcome> {
    // `1234` is text to a string, and `10` may be the name of a value.
    let described = device.describe(signal).await?;
    let written = match (&described.kind, text.parse()?) {
        (Kind::Text { .. }, Value::Text(unquoted)) => unquoted.into(),
        (Kind::Text { .. }, _) => text.into(),
        (Kind::Named { names, .. }, _) if names.contains_key(text) => text.into(),
        (_, parsed) => parsed,
    };
    device.write(signal, written.clone()).await?;
    value(match described.check_write(&written)? {
        // A scale may have rounded it.
        count @ Value::Int(_) if matches!(described.kind, Kind::Number(_)) => described.reading(count)?,
        _ => written,
    })
}

async fn run(device: &dyn Device, suite: &Suite) -> anyhow::Result<Outcome> {
    match suite.run(device).await {
        Ok(report) => Ok(Outcome::judged(report)),
        Err(Error::Interrupted(report)) => {
            eprintln!("error: interrupted, and the teardown has run");
            let report = report.with(Finding::inconclusive("run", "the run was interrupted"));
            Ok(Outcome::judged(report).key("error", "interrupted, and the teardown has run").incomplete())
        }
        Err(error) => Err(error.into()),
    }
}

async fn serve(device: &dyn Device, broker: &str, topic: &str) -> anyhow::Result<Outcome> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_close()?;
    let bridge = Bridge::connect(&Options::new(broker)?, topic).await?;
    if std::io::IsTerminal::is_terminal(&std::io::stderr()) {
        eprintln!("serving {topic}/request");
    }
    tokio::select! {
        Err(error) = bridge.serve(device) => return Err(error.into()),
        _ = tokio::signal::ctrl_c() => {}
        _ = terminate.recv() => {}
    }
    Ok(Outcome::done(""))
}
