//! What the driver asks of a tester's logic.

use std::time::Duration;

use crate::{Action, Event, Report, Result, Rng};

/// An event and when it happened, counted from the last reset. Both times are zero for an untimed oracle.
///
/// In simulated time the two are equal. In real time an input was sent, or an output arrived, between them;
/// and silence is known to have lasted until `from`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stamped {
    /// What happened. [`Event::Quiescence`] is a wait that ran out.
    pub event: Event,
    /// The earliest that it can have been.
    pub from: Duration,
    /// The latest.
    pub to: Duration,
}

impl From<Event> for Stamped {
    fn from(event: Event) -> Self {
        Self { event, from: Duration::ZERO, to: Duration::ZERO }
    }
}

/// What an oracle wants done next.
#[derive(Debug, Clone)]
pub enum Next {
    /// Send this input. If an output has already arrived, the driver has that judged instead, and asks again.
    Send(Action),
    /// Wait this long at most for one output.
    Observe(Duration),
    /// Reset the system and start a new trace.
    Reset,
    /// End the run with this verdict.
    Stop(Box<Report>),
}

/// One line of the script that repeats a run.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Move {
    /// Send this input.
    Send(Action),
    /// Wait this long at most for one output.
    Observe(Duration),
    /// Let this much time pass, with every output judged.
    Wait(Duration),
}

/// Whether a move of a script suits the state that the model is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// Make the move.
    Play,
    /// Leave it out: the model does not allow it here.
    Skip,
    /// Wait this long at most for one output, then ask again.
    ObserveFirst(Duration),
    /// The script cannot be carried on with.
    Stop,
}

/// The logic of an online tester: it chooses what to do and judges what happens, but reads no clock and owns no socket.
pub trait Oracle {
    /// Whether events need their times.
    const TIMED: bool = false;

    /// The unit in which a timed trace is listed.
    fn time_unit(&self) -> Option<Duration> {
        None
    }

    /// In real time, how often to look for an output. Its time is known to within this.
    fn poll_interval(&self) -> Duration {
        Duration::from_millis(1)
    }

    /// In real time, is told ahead of each restart how long the reset took: the system started somewhere in that time.
    fn reset_took(&mut self, _time: Duration) {}

    /// Returns to the start, as the system just has. `synchronous` and `simulated` are what the system says of itself
    /// in [`Sut::is_synchronous`](crate::Sut::is_synchronous) and by having a [`Sut::clock`](crate::Sut::clock).
    fn restart(&mut self, synchronous: bool, simulated: bool) -> Result<()>;

    /// Chooses the next step. `steps_left` includes this one.
    fn choose(&mut self, now: Duration, steps_left: usize, rng: &mut Rng) -> Result<Next>;

    /// Takes an event. A report ends the run with that report's verdict.
    fn judge(&mut self, event: &Stamped) -> Result<Option<Report>>;

    /// The verdict of a run that ended with no other.
    fn conclude(&mut self) -> Result<Report>;

    /// The model's drawn edges that all runs so far may have taken, in order.
    fn covered_edges(&self) -> Vec<usize> {
        Vec::new()
    }

    /// The moves that would bring a trace about again. By default, its inputs and the time between them.
    fn script(&mut self, trace: &[Stamped]) -> Result<Vec<Move>> {
        let (mut moves, mut then) = (Vec::new(), Duration::ZERO);
        for (index, Stamped { event, from, to }) in trace.iter().enumerate() {
            let (now, input) = match event {
                Event::Input(input) => (*from, Some(Move::Send(input.clone()))),
                _ if index + 1 == trace.len() => (*to, None),
                _ => continue,
            };
            if now > then || input.is_none() {
                moves.push(Move::Wait(now.saturating_sub(then)));
            }
            moves.extend(input);
            then = now;
        }
        Ok(moves)
    }

    /// Says whether a script's next move may be made now. After the last move it is asked with `None`,
    /// for as long as it answers [`Fit::ObserveFirst`].
    fn fit(&mut self, wanted: Option<&Move>, now: Duration) -> Result<Fit>;

    /// Scripts that might fail as this trace did, but sooner; the best guess first.
    /// The driver tries these, and also leaves moves out.
    fn shortcuts(&mut self, _failing: &[Stamped]) -> Result<Vec<Vec<Move>>> {
        Ok(Vec::new())
    }
}
