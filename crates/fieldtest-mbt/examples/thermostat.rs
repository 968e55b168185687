//! A first lesson in value injection: `cargo run -p fieldtest-mbt --example thermostat`.

use fieldtest_mbt::inject::{Class, Injection, Inputs};
use fieldtest_mbt::{Action, Reactive, Result, Verdict, block_on};

/// The device: it heats below 19.5 °C, stops above `stop_above`, and in between carries on as it was.
fn thermostat(heating: &mut bool, frame: &Action, stop_above: f64) -> Option<Action> {
    let celsius = frame.as_str().parse().ok().filter(|celsius| (-10.0..=40.0).contains(celsius));
    let Some(celsius) = celsius else { return Some("error".into()) };
    *heating = celsius < 19.5 || (*heating && celsius <= stop_above);
    Some(if *heating { "on" } else { "off" }.into())
}

fn main() -> Result<()> {
    for (stop_above, verdict) in [(20.5, Verdict::Pass), (20.4, Verdict::Fail)] {
        let inputs = Inputs::new().decimal("celsius", -10.0..=40.0, 1).thresholds("celsius", [19.5, 20.5]);
        let mut expected = "off"; // The oracle's memory, which starts anew with each reset.
        let injection = Injection::new(inputs).oracle(Class::CONTROL_FLOW, "hysteresis", move |frame| {
            match frame.values() {
                None => return "error",
                Some(&[celsius]) if celsius < 19.5 => expected = "on",
                Some(&[celsius]) if celsius > 20.5 => expected = "off",
                Some(_) => {}
            }
            expected
        });

        let device = Reactive::new(|| false, |heating, frame: &Action| thermostat(heating, frame, stop_above));
        let run = block_on(injection.title(format!("a thermostat that stops above {stop_above}")).run(device))?;
        println!("{run}");
        assert_eq!(run.verdict(), verdict);
    }
    Ok(())
}
