//! Puts a verdict into words and figures.

use std::cmp::Reverse;
use std::time::Duration;

use fieldtest_core::figure::{Span, Timeline, Tone};
use fieldtest_core::text::{number, printable};

use super::closure::EdgeSet;
use super::monitor::Monitor;
use super::specification::Signal;
use super::tracker::Tracker;
use super::window::{Window, duration, nanoseconds};
use crate::online::Stamped;
use crate::timed::zone::Bound;
use crate::{Action, Error, Event, Finding, Report, Result, Verdict};

pub(crate) const CHECK: &str = "rtioco";
/// How many windows a message lists.
const LISTED: usize = 8;
/// How many processes a report draws.
const DRAWN: usize = 24;

/// Why a run cannot go on.
pub(super) enum Breach {
    Overdue,
    NotAllowed,
    /// An output that the interface does not have, and what is wrong with it.
    Unknown(String),
    OutputRefused,
    InputOverdue,
    InputNotOffered,
    InputNotAccepted,
    TesterLate,
}

/// An output that may come next, and when.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allowed {
    /// The output, with its data.
    pub output: Action,
    /// The earliest time, from the start of the run.
    pub earliest: Duration,
    /// The latest time, if there is one in sight.
    pub latest: Option<Duration>,
}

/// What a side could have sent since the last event.
struct Prospect {
    /// Each signal with a window and the sender's edge, earliest first.
    windows: Vec<(Signal, Window, usize)>,
    horizon: i64,
    deadline: Option<Window>,
    /// What sets the deadline, and its line.
    blocker: Option<(String, usize)>,
}

impl Prospect {
    /// Looks from the last event to beyond `time` or, if that is too far to see, from the present.
    fn of(side: &Tracker, time: i64) -> Result<Self> {
        let (mut since_event, mut present) = (side.rewound(), side.clone());

        let horizon = time + 2 * side.longest_timer(true) + side.view().scale;
        let (side, outlook) = match since_event.outlook(horizon)? {
            outlook if outlook.horizon() > time => (&mut since_event, outlook),
            _ => present.outlook(horizon).map(|outlook| (&mut present, outlook))?,
        };
        let offers = side.offers(&outlook)?.into_iter();
        let mut windows: Vec<_> = offers.map(|(signal, opening)| (signal, opening.window, opening.edges[0])).collect();
        windows.sort_by(|a, b| (&a.0, Reverse(a.1.start)).cmp(&(&b.0, Reverse(b.1.start))));
        windows.dedup_by(|later, earlier| later.0 == earlier.0 && earlier.1.absorb(later.1));
        windows.sort_by_key(|(_, window, _)| Reverse(window.start));
        let blocker = side.blocker(&outlook).map(|(process, location)| {
            let why =
                if location.invariant_text.is_empty() { "no time passes there" } else { &location.invariant_text };
            (format!("`{}.{}` ({why})", process.name, location.name), location.line)
        });
        Ok(Self { windows, horizon: outlook.horizon(), deadline: outlook.deadline, blocker })
    }

    fn end_of(&self, window: Window) -> Option<i64> {
        (window.end < Bound::at_most(self.horizon)).then_some(window.to())
    }
}

impl Monitor {
    /// The outputs that the implementation may give next if no input comes, earliest first.
    pub fn allowed(&self) -> Result<Vec<Allowed>> {
        let prospect = Prospect::of(&self.implementation, self.implementation.now)?;
        let allowed = prospect.windows.iter().map(|(signal, window, _)| Allowed {
            output: self.specification.0.action(signal),
            earliest: duration(window.first() - self.offset),
            latest: prospect.end_of(*window).map(|_| duration(window.last() - self.offset)),
        });
        Ok(allowed.collect())
    }

    /// The verdict on a run in which nothing went wrong.
    pub fn conclude(&self) -> Report {
        self.summary(self.events, self.elapsed, &self.coverage())
    }

    /// A pass, for so many events in so much time, perhaps over several resets.
    pub(crate) fn summary(&self, events: usize, time: Duration, covered: &EdgeSet) -> Report {
        let model = &self.specification.network().0;
        let edges = self.implementation.view().members().flat_map(|process| process.edges.clone());
        let (taken, missed): (Vec<_>, Vec<_>) = edges.partition(|edge| covered.contains(*edge));
        let time = fieldtest_core::duration::format(if time.as_millis() > 0 {
            Duration::from_millis(time.as_millis() as u64)
        } else {
            time
        });
        let events = format!("{} event{}", number(events as f64), if events == 1 { "" } else { "s" });
        let total = taken.len() + missed.len();
        let message = format!(
            "{events} in {time}, all as the model allows, on up to {} of the implementation's {total} edges",
            taken.len()
        );
        let missed = missed
            .iter()
            .map(|edge| format!("not covered: {} (line {})", model.edge_name(*edge), model.edges[*edge].line));
        self.report(Finding::pass(CHECK, message).details(missed.take(LISTED)), covered)
    }

    fn report(&self, finding: Finding, covered: &EdgeSet) -> Report {
        let (split, model) = (&self.specification.0, &self.specification.network().0);
        let mut report = Report::new(format!("timed test against {}", model.file)).with(finding);
        if !self.latency.total().is_zero() {
            let (input, output) = (self.latency.input, self.latency.output);
            report = report.note(format!("latency allowed: {input:?} to the device, {output:?} from it"));
        }
        let processes = split.implementation.members().chain(split.environment.members()).take(DRAWN);
        processes.fold(report, |report, process| {
            let mut graph = model.graph(process, |edge| if covered.contains(edge) { Tone::Good } else { Tone::Muted });
            graph.title = format!("What was covered in {}", process.name);
            report.figure(graph)
        })
    }

    /// A report that ends the run with no verdict on the device.
    pub(crate) fn inconclusive(&self, message: String) -> Report {
        self.report(Finding::inconclusive(CHECK, message), &self.coverage())
    }

    pub(super) fn explain(&self, breach: Breach, stamped: &Stamped) -> Result<Report> {
        let (split, model) = (&self.specification.0, &self.specification.network().0);
        let time = nanoseconds(stamped.to)?;
        let about_inputs = matches!(breach, Breach::InputOverdue | Breach::InputNotOffered);
        let prospect =
            Prospect::of(if about_inputs { &self.environment } else { &self.implementation }, time + self.offset)?;
        let (blocker, blocker_line) = prospect.blocker.clone().unzip();
        let (blocker, deadline) = (blocker.unwrap_or("an urgent channel".into()), self.deadline_text(&prospect));
        let (at, allowed) = (split.show(time), self.windows_text(&prospect));
        let (name, what) = match &stamped.event {
            Event::Input(action) | Event::Output(action) => {
                (action.name(), format!("`{}` came at {at}", printable(action.as_str())))
            }
            Event::Quiescence => ("", format!("nothing had come at {at}")),
        };
        let message = match &breach {
            Breach::Overdue if prospect.windows.is_empty() && !self.implementation.doubted => {
                let message = format!(
                    "time stops {deadline} in {blocker}, and no output can follow: the model loops in zero time or is stuck"
                );
                return Err(
                    blocker_line.map_or_else(|| Error::Model(message.clone()), |line| model.error(line, &message))
                );
            }
            Breach::Overdue if blocker_line.is_none() && self.environment_refuses(&prospect)? => {
                return Ok(self.inconclusive(format!(
                    "the environment refuses a legal output: {what}, when it does not take the urgent {allowed}"
                )));
            }
            Breach::Overdue => {
                format!("output overdue: {what}, but {blocker} needs one {deadline}; allowed: {allowed}")
            }
            Breach::NotAllowed => format!("output not allowed: {what}; allowed: {allowed}"),
            Breach::Unknown(cause) => {
                format!("output not allowed: {what}, but {}; allowed: {allowed}", printable(cause))
            }
            Breach::OutputRefused => {
                format!("the environment refuses a legal output: {what}, when the model's environment does not take it")
            }
            Breach::InputOverdue => format!(
                "an input is overdue, by no fault of the device: {what}, but the environment's {blocker} needs an event {deadline}"
            ),
            Breach::InputNotOffered => format!("the environment does not allow this input: {what}; allowed: {allowed}"),
            Breach::InputNotAccepted => {
                format!("the model does not say what this input does: {what}, when no edge takes it")
            }
            Breach::TesterLate => {
                let gap = stamped.to - stamped.from;
                format!(
                    "the tester was late: {what} or up to {gap:?} before, and only some of those times are allowed: {allowed}"
                )
            }
        };
        let finding = match breach {
            Breach::Overdue | Breach::NotAllowed | Breach::Unknown(_) if self.implementation.doubted => {
                let doubt = "given the latency, an input may have arrived where the model does not say what it does";
                Finding::inconclusive(CHECK, format!("{doubt}; after that, {message}"))
            }
            Breach::Overdue | Breach::NotAllowed | Breach::Unknown(_) => Finding::fail(CHECK, message),
            _ => Finding::inconclusive(CHECK, message),
        };
        let namesake = prospect.windows.iter().find(|(signal, ..)| split.ports[signal.port].name == name);
        let edge_line = namesake.or(prospect.windows.first()).map(|(.., edge)| model.edges[*edge].line);
        let line = if matches!(breach, Breach::Overdue | Breach::InputOverdue) {
            blocker_line.or(edge_line)
        } else {
            edge_line
        };
        let timeline = self.timeline(&prospect, stamped, finding.verdict);
        let finding = finding.at(line.map(|line| model.place(line)));
        let mut report = self
            .report(finding, &self.coverage())
            .note(format!("times without a unit are the model's: 1 is {:?}", split.unit));
        report.figures.insert(0, timeline.into());
        Ok(report)
    }

    /// Whether the environment takes none of the outputs in prospect. An urgent one is then not due yet.
    fn environment_refuses(&self, prospect: &Prospect) -> Result<bool> {
        let mut environment = self.environment.rewound();
        let outlook = environment.outlook(prospect.horizon)?;
        for (signal, window, _) in &prospect.windows {
            if environment
                .reception(&outlook, signal)?
                .openings
                .iter()
                .any(|opening| opening.window.and(*window).is_some())
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn deadline_text(&self, prospect: &Prospect) -> String {
        prospect.deadline.map_or("by then".into(), |last| {
            format!(
                "{} {}",
                if last.end.is_strict() { "before" } else { "by" },
                self.specification.0.show(last.to() - self.offset)
            )
        })
    }

    fn windows_text(&self, prospect: &Prospect) -> String {
        let split = &self.specification.0;
        let listed = prospect.windows.iter().take(LISTED).map(|(signal, window, _)| {
            let (action, from) = (split.action(signal), split.show(window.from() - self.offset));
            let (open, close) =
                (if window.start.is_strict() { '(' } else { '[' }, if window.end.is_strict() { ')' } else { ']' });
            match prospect.end_of(*window) {
                Some(to) if to == window.from() => format!("`{action}` at {from}"),
                Some(to) => format!("`{action}` in {open}{from}, {}{close}", split.show(to - self.offset)),
                None => format!("`{action}` in {open}{from}, ...)"),
            }
        });
        let more = prospect.windows.len().checked_sub(LISTED + 1).map(|extra| format!("{} more", extra + 1));
        let listed: Vec<_> = listed.chain(more).collect();
        if listed.is_empty() { "nothing".into() } else { listed.join(", ") }
    }

    fn timeline(&self, prospect: &Prospect, last: &Stamped, verdict: Verdict) -> Timeline {
        let split = &self.specification.0;
        let units = |time: Duration| time.div_duration_f64(split.unit);
        let tracked = |time: i64| units(duration(time - self.offset));
        let mut lanes = vec![("inputs".to_owned(), Vec::new()), ("outputs".to_owned(), Vec::new())];
        for stamped in &self.recent {
            let (Event::Input(action) | Event::Output(action)) = &stamped.event else { continue };
            let tone = if stamped == last { verdict.into() } else { Tone::Plain };
            let span = Span { label: action.to_string(), from: units(stamped.from), to: units(stamped.to), tone };
            lanes[usize::from(matches!(stamped.event, Event::Output(_)))].1.push(span);
        }
        if let (Event::Quiescence, Some(deadline)) = (&last.event, prospect.deadline) {
            let (from, to) = (tracked(deadline.to()), units(last.to));
            lanes[1].1.push(Span { label: "overdue".into(), from, to, tone: verdict.into() });
        }
        let allowed = prospect.windows.iter().take(LISTED).map(|(signal, window, _)| Span {
            label: split.action(signal).to_string(),
            from: tracked(window.from()),
            to: prospect.end_of(*window).map_or(f64::INFINITY, tracked),
            tone: Tone::Good,
        });
        lanes.push(("allowed".into(), allowed.collect()));
        Timeline {
            title: "The last events, and what was allowed".into(),
            unit: format!("units of {:?}", split.unit),
            lanes,
        }
    }
}
