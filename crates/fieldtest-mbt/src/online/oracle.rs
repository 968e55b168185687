//! What the driver asks of a tester's logic.

use std::time::Duration;

use super::{Stamped, Trace};
use crate::{Action, Error, Event, Report, Result, Rng};

/// What an oracle wants done next.
#[derive(Debug, Clone)]
pub(crate) enum Next<Mark = Stamped> {
    /// Send this input. If an output has already arrived, the driver has that judged instead, and asks again.
    Send(Mark),
    /// Wait this long at most for one output.
    Observe(Duration),
    /// Reset the system and start a new trace.
    Reset,
    /// End the run with this verdict.
    Stop(Box<Report>),
}

impl Next {
    pub(crate) fn send(input: Action) -> Self {
        Self::Send(Event::Input(input).into())
    }
}

/// One line of the script that repeats a run.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Move {
    /// Send this input.
    Send(Action),
    /// Wait this long at most for one output.
    Observe(Duration),
    /// Let this much time pass, with every output judged.
    Wait(Duration),
}

/// Whether a move of a script suits the state that the model is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fit {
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
pub(crate) trait Oracle {
    /// An event, in the form that is cheapest to judge and to keep.
    type Mark: Clone;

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

    /// Chooses the next step. `steps_left` includes this one. The error is boxed so that a choice stays in registers.
    fn choose(&mut self, now: Duration, steps_left: usize, rng: &mut Rng) -> Result<Next<Self::Mark>, Box<Error>>;

    /// The mark of an event that is about to be judged.
    fn mark(&mut self, event: Event) -> Self::Mark;

    /// The same for an output that is only lent.
    fn mark_output(&mut self, output: &Action) -> Self::Mark {
        self.mark(Event::Output(output.clone()))
    }

    /// Adds the earliest and the latest time at which an event can have happened.
    fn stamp(_mark: &mut Self::Mark, _from: Duration, _to: Duration) {}

    /// The action to send for an input.
    fn action<'a>(&'a self, input: &'a Self::Mark) -> Option<&'a Action>;

    /// The events that marks stand for.
    fn trace(&self, marks: Vec<Self::Mark>) -> Trace;

    /// Takes an event. A report ends the run with that report's verdict.
    fn judge(&mut self, event: &Self::Mark) -> Result<Option<Box<Report>>>;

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

    /// Sets whether scripts wait only briefly where the model expects nothing, as a test does.
    fn hurry(&mut self, _hurried: bool) {}

    /// Says whether a script's next move may be made now. After the last move it is asked with `None`,
    /// for as long as it answers [`Fit::ObserveFirst`].
    fn fit(&mut self, wanted: Option<&Move>, now: Duration) -> Result<Fit>;

    /// Scripts that might fail as this trace did, but sooner; the best guess first.
    /// The driver tries these, and also leaves moves out.
    fn shortcuts(&mut self, _failing: &[Stamped]) -> Result<Vec<Vec<Move>>> {
        Ok(Vec::new())
    }
}
