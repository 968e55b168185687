//! The tester and the monitor against the concrete simulator.

use std::collections::BTreeSet;
use std::time::Duration;

use fieldtest_mbt::online::Stamped;
use fieldtest_mbt::timed::{Latency, Monitor, Tester};
use fieldtest_mbt::{Event, Rng, Sut, Verdict, block_on};
use proptest::prelude::*;

use super::concrete::{Device, INPUTS, Machine, OUTPUTS, TICK};

fn exact(event: Event, at: Duration) -> Stamped {
    Stamped { event, from: at, to: at }
}

/// A run of the device under random inputs, as the device itself would log it.
fn drawn_run(machine: &Machine, rng: &mut Rng) -> Vec<Stamped> {
    let (mut device, mut trace) = (Device::new(machine, rng.next_u64()), Vec::new());
    while trace.len() < 30 {
        let event = match block_on(device.observe(TICK * rng.below(16) as u32)).unwrap() {
            Some(output) => Event::Output(output),
            None => {
                let input = INPUTS[rng.below(2)].into();
                block_on(device.send(&input)).unwrap();
                Event::Input(input)
            }
        };
        trace.push(exact(event, device.clock().unwrap()));
    }
    trace
}

proptest! {
    #![proptest_config(super::seeded(64))]

    #[test]
    fn a_run_drawn_from_a_model_passes_against_it(seed: u64) {
        let rng = &mut Rng::new(seed);
        let machine = Machine::random(rng, true);
        let run = Tester::new(&machine.specification()).monitor(drawn_run(&machine, rng)).unwrap();
        prop_assert_eq!(run.verdict(), Verdict::Pass, "{}", run);
    }

    /// Each input is logged up to the latency before it arrives, each output up to the latency after it is sent.
    #[test]
    fn a_run_seen_through_a_slow_link_passes_too(seed: u64) {
        let rng = &mut Rng::new(seed);
        let machine = Machine::random(rng, true);
        let (mut trace, mut last) = (drawn_run(&machine, rng), [Duration::ZERO; 2]);
        for stamped in &mut trace {
            let (delay, is_input) = (TICK * rng.below(3) as u32, matches!(stamped.event, Event::Input(_)));
            let seen = if is_input { stamped.to.saturating_sub(delay) } else { stamped.to + delay };
            let last = &mut last[usize::from(is_input)];
            *last = seen.max(*last);
            (stamped.from, stamped.to) = (*last, *last);
        }
        let end = last[0].min(last[1]);
        trace.retain(|stamped| stamped.to <= end);
        trace.sort_by_key(|stamped| stamped.to);
        let tester = Tester::new(&machine.specification()).latency(Latency::round_trip(4 * TICK));
        let run = tester.monitor(trace.into_iter().chain([exact(Event::Quiescence, end + Duration::from_nanos(1))])).unwrap();
        prop_assert_eq!(run.verdict(), Verdict::Pass, "{}", run);
    }

    #[test]
    fn the_online_tester_passes_a_concrete_device(seed: u64) {
        let machine = Machine::random(&mut Rng::new(seed), true);
        let tester = Tester::new(&machine.specification()).resolution(TICK).steps(60).seed(seed);
        let run = tester.run_blocking(&mut Device::new(&machine, seed)).unwrap();
        prop_assert_ne!(run.verdict(), Verdict::Fail, "{}", run);
    }

    /// With weak bounds only, whatever dense time allows at whole ticks is allowed by steps at whole ticks.
    #[test]
    fn the_monitor_accepts_exactly_what_stepping_the_clocks_does(seed: u64) {
        let rng = &mut Rng::new(seed);
        let machine = Machine::random(rng, false);
        let mut monitor = Monitor::new(&machine.specification()).unwrap();
        let (mut states, mut now) = (BTreeSet::from([(0, [0, 0])]), Duration::ZERO);
        for _ in 0..60 {
            let (label, event) = match rng.below(8) {
                index @ 0..2 => (Some(OUTPUTS[index]), Event::Output(OUTPUTS[index].into())),
                2 => (Some(INPUTS[0]), Event::Input(INPUTS[0].into())),
                _ => (None, Event::Quiescence),
            };
            let (mut trial, then) = (monitor.clone(), if label.is_none() { now + TICK } else { now });
            let after = machine.all_after(states.clone(), label);
            let refusal = trial.judge(&exact(event, then)).unwrap();
            prop_assert_eq!(refusal.is_some(), after.is_empty(), "{:?} at {:?}: {:?}", label, then, refusal.map(|r| r.to_string()));
            if !after.is_empty() {
                (monitor, states, now) = (trial, after, then);
            }
        }
    }
}
