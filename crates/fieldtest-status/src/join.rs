use std::collections::HashMap;
use std::sync::Arc;

use crate::Reading;

/// Parts further apart than this, in seconds, belong to different readings. Devices spread theirs over their period.
const LONGEST_SPAN: i64 = 60;

/// Puts together the metrics that a device sends in separate messages. It reads no clock.
///
/// A reading ends when a metric comes again, when a minute has passed, or when it has all that the last one had.
#[derive(Debug, Default)]
pub struct Joiner {
    devices: HashMap<String, Open>,
}

#[derive(Debug, Default)]
struct Open {
    reading: Option<Reading>,
    usual: Vec<Arc<str>>,
}

impl Joiner {
    /// Takes a whole reading or a part of one, and adds to `done` those that are now complete.
    pub fn push(&mut self, reading: Reading, partial: bool, done: &mut impl Extend<Reading>) {
        if !partial {
            let open = self.devices.get_mut(&reading.device).and_then(Open::close);
            return done.extend(open.into_iter().chain([reading]));
        }
        let open = self.devices.entry(reading.device.clone()).or_default();
        if open.reading.as_ref().is_some_and(|first| !belongs(&reading, first)) {
            done.extend(open.close());
        }
        let joined = match open.reading.take() {
            Some(mut first) => {
                first.metrics.extend(reading.metrics);
                Reading { firmware: reading.firmware.or(first.firmware), ..first }
            }
            None => reading,
        };
        let is_complete = open.usual.len() > 1 && open.usual.iter().all(|name| joined.get(name).is_some());
        open.reading = Some(joined);
        if is_complete {
            done.extend(open.close());
        }
    }

    /// Ends the readings that are still open, the oldest first.
    pub fn finish(&mut self) -> Vec<Reading> {
        let mut open: Vec<_> = self.devices.values_mut().filter_map(Open::close).collect();
        open.sort_by(|a, b| (a.time, &a.device).cmp(&(b.time, &b.device)));
        open
    }
}

impl Open {
    fn close(&mut self) -> Option<Reading> {
        let reading = self.reading.take()?;
        self.usual = reading.metrics.iter().map(|(name, _)| Arc::clone(name)).collect();
        Some(reading)
    }
}

fn belongs(part: &Reading, first: &Reading) -> bool {
    let is_late =
        part.time.zip(first.time).is_some_and(|(now, then)| now.as_second() - then.as_second() > LONGEST_SPAN);
    let is_reflashed = first.firmware.is_some() && part.firmware != first.firmware;
    !is_late && !is_reflashed && part.metrics.iter().all(|(name, _)| first.get(name).is_none())
}
