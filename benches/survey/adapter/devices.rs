//! Operations on the simulated actuator, by each route.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fieldtest_adapter::modbus::Modbus;
use fieldtest_adapter::opcua::OpcUa;
use fieldtest_adapter::{Assert, Device, Devices, SignalMap, Suite, Verdict};
use fieldtest_benches::actuator::{Bridged, SETTINGS, map, open, setting_names};
use fieldtest_benches::survey::Case;
use fieldtest_mqtt::Mosquitto;

use super::{Protocol, files, python_batch, runtime};

/// A protocol, or with `None` the bridge to Modbus.
type Route = Option<Protocol>;

pub(super) fn cases() -> Vec<Case> {
    let operations = [("read", 300), ("write", 300), ("call", 300), ("read_many", 30)];
    let on_route =
        |route| operations.map(|(name, usual)| operation(route, name, usual)).into_iter().chain([run(route)]);
    let mut cases: Vec<_> =
        [Some(Protocol::Modbus), Some(Protocol::OpcUa), None].into_iter().flat_map(on_route).collect();
    cases.extend(Protocol::BOTH.map(first_read));
    cases.extend([several_devices(), inspect(), browse(), watch(), around()]);
    cases
}

/// The device, and what serves it.
fn reach(route: Route) -> Result<(Arc<dyn Device>, Box<dyn Any>)> {
    let server = route.unwrap_or(Protocol::Modbus).serve()?;
    if route.is_some() {
        return Ok((open(&server)?, Box::new(server)));
    }
    let broker = Mosquitto::start()?;
    let bridged = Bridged::start(&broker.options(), &server)?;
    Ok((bridged.remote.clone(), Box::new((bridged, broker, server))))
}

/// A job that is done `size` times on a device that is connected.
fn repeated(
    name: String,
    route: Route,
    usual: usize,
    job: impl AsyncFn(&dyn Device) -> Result<()> + Clone + 'static,
) -> Case {
    Case::call(name, "times", [1, usual], move |input| {
        let (runtime, reached, job, times) = (runtime()?, reach(route)?, job.clone(), input.size);
        runtime.block_on(job(&*reached.0))?;
        Ok(move || {
            let (device, _serving) = &reached;
            runtime.block_on(async {
                for _ in 0..times {
                    job(&**device).await?;
                }
                Ok(())
            })
        })
    })
}

fn operation(route: Route, operation: &'static str, usual: usize) -> Case {
    let (name, settings) =
        (format!("Device::{operation}, {}", route.map_or("bridge", Protocol::name)), setting_names(SETTINGS));
    let case = repeated(name, route, usual, async move |device| match operation {
        "read" => Ok(device.read("position").await.map(drop)?),
        "write" => Ok(device.write("s0", 7.into()).await?),
        "call" => Ok(device.call("stop", Vec::new()).await.map(drop)?),
        _ => read_all(device, &settings).await,
    });
    let Some(protocol) = route else { return case };
    case.peer(protocol.peer(), move |input| python_batch(protocol.serve()?.url(), operation, input.size))
}

async fn read_all(device: &dyn Device, names: &[String]) -> Result<()> {
    let values = device.read_many(&names.iter().map(String::as_str).collect::<Vec<_>>()).await;
    Ok(values.into_iter().try_for_each(|value| value.map(drop))?)
}

fn run(route: Route) -> Case {
    Case::call(format!("Suite::run, {}", route.map_or("bridge", Protocol::name)), "steps", [8, 400], move |input| {
        let (runtime, reached, suite) = (runtime()?, reach(route)?, Suite::from_json(&files::suite(input.size))?);
        Ok(move || {
            let (device, _serving) = &reached;
            let report = runtime.block_on(suite.run(&**device))?;
            ensure!(report.verdict() == Verdict::Pass, "{report}");
            Ok(())
        })
    })
}

/// Connecting, finding each signal, reading them all and closing.
fn first_read(protocol: Protocol) -> Case {
    Case::call(format!("SignalMap::open and read all, {}", protocol.name()), "signals", [10, 2000], move |input| {
        let (runtime, server, names) = (runtime()?, protocol.serve()?, setting_names(input.size));
        let map = SignalMap::from_toml(&map(server.url(), input.size))?;
        Ok(move || {
            let (device, _serving) = (map.open()?, &server);
            runtime.block_on(read_all(&*device, &names)).inspect(|()| runtime.block_on(device.close()))
        })
    })
}

fn several_devices() -> Case {
    Case::call("Devices::read_many", "devices of 100 signals", [2, 25], |input| {
        let (runtime, server) = (runtime()?, Protocol::Modbus.serve()?);
        let map = SignalMap::from_toml(&map(server.url(), SETTINGS))?;
        let devices = Devices::open((0..input.size).map(|n| (format!("valve{n}"), map.clone())))?;
        let own = |n| setting_names(SETTINGS).into_iter().map(move |name| format!("valve{n}.{name}"));
        let names: Vec<_> = (0..input.size).flat_map(own).collect();
        Ok(move || runtime.block_on(read_all(&devices, &names)).map(|()| server.addr()))
    })
}

fn inspect() -> Case {
    Case::call("Modbus::inspect", "signals", [10, 2000], |input| {
        let (runtime, server) = (runtime()?, Protocol::Modbus.serve()?);
        let device = Modbus::of(&SignalMap::from_toml(&map(server.url(), input.size))?).context("not Modbus")?;
        Ok(move || {
            ensure!(runtime.block_on(device.inspect()).iter().all(|seen| seen.value.is_ok()), "{}", server.url());
            Ok(())
        })
    })
}

fn browse() -> Case {
    Case::call("OpcUa::browse, 107 nodes", "times", [1, 5], |input| {
        let (runtime, server, times) = (runtime()?, Protocol::OpcUa.serve()?, input.size);
        let device = OpcUa::of(&SignalMap::from_toml(&map(server.url(), 0))?).context("not OPC UA")?;
        runtime.block_on(device.connect())?;
        Ok(move || (0..times).try_for_each(|_| runtime.block_on(device.browse(None)).map(drop)).context(server.addr()))
    })
}

fn watch() -> Case {
    repeated("Device::watch, OPC UA".to_owned(), Some(Protocol::OpcUa), 30, async |device| {
        device.watch("position", Duration::from_millis(50)).await.map(drop).context("no subscription")
    })
}

fn around() -> Case {
    repeated("Suite::around and Assert::wait".to_owned(), Some(Protocol::Modbus), 100, async |device| {
        let (suite, rests) = (
            Suite::new("guard").teardown(fieldtest_adapter::Step::call("stop", [])),
            Assert::that("position").equals(0),
        );
        Ok(suite.around(device, rests.wait(device)).await?.map(drop)?)
    })
}
