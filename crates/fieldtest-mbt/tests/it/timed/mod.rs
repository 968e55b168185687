mod concrete;
mod corpus;
mod language;
mod monitoring;
mod properties;
mod real_time;
mod testing;

use fieldtest_mbt::Run;
use fieldtest_mbt::timed::{Interface, Network, Specification, Tester};
use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() }
}

fn specification(model: &str, interface: &str) -> Specification {
    try_specification(model, interface).unwrap()
}

fn try_specification(model: &str, interface: &str) -> fieldtest_mbt::Result<Specification> {
    Specification::new(&Network::from_uppaal("model.xta", model)?, &Interface::from_trn("model.trn", interface)?)
}

fn judged(specification: &Specification, trace: &str) -> Run {
    Tester::new(specification).monitor(specification.parse_trace(trace).unwrap()).unwrap()
}

/// A kettle that whistles `earliest` to `latest` milliseconds after it is switched on.
fn kettle(earliest: &str, latest: &str) -> Specification {
    let model = format!(
        "chan on, whistle;
        process Kettle() {{
            clock x;
            state cold, heating {{ x {latest} }};
            init cold;
            trans cold -> heating {{ sync on?; assign x = 0; }},
                heating -> heating {{ sync on?; }},
                heating -> cold {{ guard x {earliest}; sync whistle!; }};
        }}
        system Kettle;"
    );
    specification(&model, "input on(); output whistle(); precision 1000;")
}
