//! Each generated case as a test of its own, one at a time on one actuator.

use std::process::ExitCode;

use fieldtest_adapter::SignalMap;
use fieldtest_mbt::coverage::{Cover, Harness, Planner};
use fieldtest_mbt::requirements::Requirements;
use fieldtest_sim::actuator::{Actuator, MODBUS_MAP};

fn main() -> anyhow::Result<ExitCode> {
    let requirements = Requirements::load("model/actuator.toml")?;
    let suite = Planner::new(Cover::Requirements).separately().suite(requirements.net()?)?;

    let server = Actuator::sound().serve_modbus()?;
    let (url, runtime) = (server.url().to_owned(), tokio::runtime::Runtime::new()?);
    Ok(Harness::new(suite).main(move |suite, case| {
        runtime.block_on(async {
            let device = SignalMap::from_toml(MODBUS_MAP)?.at(&url)?.open()?;
            fieldtest_adapter::Suite::from_json(&suite.case_to_json(case))?.run(&*device).await
        })
    }))
}
