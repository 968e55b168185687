//! Real time. The device here works out when its answer is due, so it is sound however slowly this machine runs.

use std::time::{Duration, Instant};

use fieldtest_mbt::online::Stamped;
use fieldtest_mbt::timed::{Latency, Monitor, Tester};
use fieldtest_mbt::{Action, Event, Sut, SutResult, Verdict};

use super::kettle;

const MS: Duration = Duration::from_millis(1);

struct Kettle {
    boils_in: Duration,
    /// How much longer than asked each wait takes, as when the tester is not given the processor.
    oversleep: Duration,
    due: std::collections::VecDeque<Instant>,
}

impl Kettle {
    fn new(boils_in: Duration, oversleep: Duration) -> Self {
        Self { boils_in, oversleep, due: Default::default() }
    }
}

impl Sut for Kettle {
    async fn reset(&mut self) -> SutResult {
        self.due.clear();
        Ok(())
    }

    async fn send(&mut self, _on: &Action) -> SutResult {
        let now = Instant::now();
        if self.due.back().is_none_or(|due| *due <= now) {
            self.due.push_back(now + self.boils_in);
        }
        Ok(())
    }

    async fn observe(&mut self, timeout: Duration) -> SutResult<Option<Action>> {
        let until_due = self.due.front().map(|due| due.saturating_duration_since(Instant::now()));
        std::thread::sleep(until_due.unwrap_or(timeout).min(timeout) + self.oversleep);
        Ok(self.due.pop_front_if(|due| *due <= Instant::now()).map(|_| "whistle".into()))
    }
}

#[test]
fn a_sound_device_never_fails_however_late_the_tester_is() {
    let model = kettle(">= 5", "<= 10");
    for (seed, (boils_in, oversleep)) in [(5, 0), (10, 0), (5, 3), (10, 12)].into_iter().enumerate() {
        let tester = Tester::new(&model).latency(Latency::round_trip(2 * MS)).seed(seed as u64).steps(20);
        let run = tester.run_blocking(&mut Kettle::new(boils_in * MS, oversleep * MS)).unwrap();
        assert_ne!(run.verdict(), Verdict::Fail, "{run}");
    }
}

#[test]
fn a_silent_device_fails() {
    let tester = Tester::new(&kettle(">= 5", "<= 10")).latency(Latency::round_trip(2 * MS)).shrink_attempts(3);
    let run = tester.run_blocking(&mut Kettle::new(Duration::from_secs(3600), Duration::ZERO)).unwrap();
    assert!(run.verdict() == Verdict::Fail && run.to_string().contains("overdue"), "{run}");
}

/// The verdict on a whistle that arrived between two times, for a kettle switched on at 10 ms.
fn verdict(from: u32, to: u32) -> Option<(Verdict, String)> {
    let mut monitor = Monitor::over_link(&kettle(">= 50", "<= 100"), Latency::round_trip(10 * MS), MS).unwrap();
    assert!(
        monitor.judge(&Stamped { event: Event::Input("on".into()), from: 10 * MS, to: 10 * MS }).unwrap().is_none()
    );
    let whistle = Stamped { event: Event::Output("whistle".into()), from: from * MS, to: to * MS };
    monitor.judge(&whistle).unwrap().map(|report| (report.verdict(), report.findings[0].message.clone()))
}

#[test]
fn an_output_may_be_late_by_the_latency_but_not_by_twice_that() {
    assert_eq!((verdict(59, 60), verdict(120, 121)), (None, None));
    assert_eq!(verdict(58, 59).unwrap().0, Verdict::Fail);
    assert_eq!(verdict(129, 130).unwrap().0, Verdict::Fail);
}

#[test]
fn a_late_tester_makes_the_verdict_inconclusive() {
    assert_eq!(verdict(65, 100), None, "any time in the gap would do");
    let (verdict, message) = verdict(100, 300).unwrap();
    assert!(verdict == Verdict::Inconclusive && message.starts_with("the tester was late"), "{message}");
}
