//! The simulated devices that need no socket. The actuator's servers are timed with the adapter.

use fieldtest_benches::survey::Case;
use fieldtest_sim::fleet::{Board, Firmware, Fleet, Profile, smart_home};
use fieldtest_sim::gmac::Node;
use fieldtest_sim::tracker::Tracker;

pub(super) fn cases() -> Vec<Case> {
    vec![
        Case::call("sim Fleet::generate", "readings", [100, 100_000], |input| {
            let profiles = [Profile { readings: input.size, ..smart_home()[0].clone() }];
            Ok(move || Ok(Fleet::generate(&profiles, 1)))
        }),
        Case::call("sim Board::run", "readings", [60, 20_000], |input| {
            let (board, readings) = (Board::new("survey", Firmware::from(&smart_home()[0]), 1), input.size);
            Ok(move || Ok(board.run(1).take(readings).map(|status| status.free_heap).sum::<f64>()))
        }),
        Case::call("sim gmac::Node::run_until", "ticks", [1000, 1_000_000], |input| {
            let end = input.size as u64;
            Ok(move || {
                let mut node = Node::new(None);
                Ok(std::iter::from_fn(|| node.run_until(end)).count())
            })
        }),
        Case::call("sim Tracker::receive", "frames", [10, 10_000], |input| {
            let frames: Vec<_> = (0..input.size).map(|n| format!("{}.903.{}.790", n % 1024, n * 7 % 1024)).collect();
            let mut tracker = Tracker::new(None);
            Ok(move || Ok(frames.iter().map(|frame| tracker.receive(frame).len()).sum::<usize>()))
        }),
    ]
}
