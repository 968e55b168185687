//! Guesses at shorter failing runs that keep the timing of what remains.

use crate::Event;
use crate::online::Stamped;

/// How many of a trace's first and last events are tried as the ends of a cut.
const ENDS: usize = 12;

/// Traces with a loop cut out, from one event to a later one of the same name, and traces with only the last inputs.
///
/// A periodic device is in the same phase at both ends of such a loop, which it is not if a wait is merely left out.
pub(super) fn shorter_traces(failing: &[Stamped]) -> Vec<Vec<Stamped>> {
    let Some((last, before)) = failing.split_last() else { return Vec::new() };
    let events: Vec<_> = before.iter().filter(|stamped| stamped.event != Event::Quiescence).chain([last]).collect();
    let mut traces = Vec::new();
    for end in (1..events.len() - 1).rev().take(ENDS) {
        for start in (0..end.min(ENDS)).filter(|start| are_alike(&events[*start].event, &events[end].event)).take(2) {
            let cut = events[end].to.saturating_sub(events[start].to);
            let earlier = |stamped: &&Stamped| Stamped {
                event: stamped.event.clone(),
                from: stamped.from.saturating_sub(cut),
                to: stamped.to.saturating_sub(cut),
            };
            traces
                .push(events[..=start].iter().copied().cloned().chain(events[end + 1..].iter().map(earlier)).collect());
        }
    }
    let inputs: Vec<_> = before.iter().filter(|stamped| matches!(stamped.event, Event::Input(_))).collect();
    for kept in 0..inputs.len().min(4) {
        traces.push(inputs[inputs.len() - kept..].iter().copied().chain([last]).cloned().collect());
    }
    traces
}

fn are_alike(a: &Event, b: &Event) -> bool {
    match (a, b) {
        (Event::Input(a), Event::Input(b)) | (Event::Output(a), Event::Output(b)) => a.name() == b.name(),
        _ => false,
    }
}
