//! `E<> p` and `A[] p`.

use super::explore::Search;
use crate::expr::parser::Parser;
use crate::timed::model::Network;
use crate::timed::model::formula::Formula;
use crate::timed::model::limits::Ranges;
use crate::timed::model::semantics::{Scratch, State, Step, View};
use crate::timed::zone::Zone;
use crate::{Error, Finding, Report, Result, Verdict, expr};

/// The answer to a query.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Answer {
    query: String,
    /// Whether the query is true.
    pub holds: bool,
    /// The steps to a state that proves an `E<>` or breaks an `A[]`, each as the edges that it takes.
    pub witness: Option<Vec<String>>,
}

impl Answer {
    /// A pass if the query holds, and otherwise a fail.
    pub fn verdict(&self) -> Verdict {
        if self.holds { Verdict::Pass } else { Verdict::Fail }
    }

    /// The verdict, with the witness.
    pub fn report(&self) -> Report {
        let finding = Finding::new(self.verdict(), "query", self.to_string());
        Report::new(&self.query).with(finding.details(self.witness.iter().flatten()))
    }

    /// Panics with the witness unless the query holds.
    #[track_caller]
    pub fn assert_pass(&self) {
        self.report().assert_pass();
    }
}

impl std::fmt::Display for Answer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", if self.holds { "holds" } else { "does not hold" }, self.query)
    }
}

impl From<Answer> for Report {
    fn from(answer: Answer) -> Self {
        answer.report()
    }
}

impl Network {
    /// Answers `E<> p` (some reachable state satisfies `p`) or `A[] p` (every one does).
    ///
    /// `p` may name variables, clocks, locations (`Train(1).Cross`) and `deadlock`.
    pub fn check(&self, query: &str) -> Result<Answer> {
        let invalid = |error: expr::Error| Error::Invalid(format!("in the query `{}`: {error}", query.trim()));
        let (exists, ast) = Parser::whole(query, 1, |parser| {
            let exists = match [0, 1, 2].map(|ahead| parser.peek(ahead)) {
                ["E", "<", ">"] => true,
                ["A", "[", "]"] => false,
                _ => return Err(expr::Error::unsupported(1, "a query other than `E<> p` and `A[] p`")),
            };
            parser.skip_past(if exists { ">" } else { "]" });
            Ok((exists, parser.expression()?))
        })
        .map_err(invalid)?;
        let goal = Formula::compile(&mut self.0.scope.clone(), &ast, exists).map_err(invalid)?;

        let (mut view, mut scratch) = (View::whole(self), Scratch::default());
        Ranges::new(&self.0, &[]).raise(&mut view.watched, &goal, true);
        let asks_deadlock = goal.parts().iter().any(|part| matches!(part, Formula::Deadlock(_)));
        let witness = Search::new(&view, asks_deadlock).run(|state, steps| {
            let stuck = if asks_deadlock { deadlocked(&view, state, steps, &mut scratch)? } else { Vec::new() };
            let probe = Probe { view: &view, values: &state.values, stuck };
            Ok(!probe.satisfying(&goal, vec![state.zone.clone()]).map_err(invalid)?.is_empty())
        })?;
        Ok(Answer { query: query.trim().to_owned(), holds: witness.is_some() == exists, witness })
    }
}

/// The parts of a state from which no step can be taken, now or after a wait.
fn deadlocked(view: &View, state: &State, steps: &[Step], scratch: &mut Scratch) -> Result<Vec<Zone>> {
    let mut live: Vec<_> = steps.iter().map(|step| step.from.clone()).collect();
    if !view.is_urgent(state, scratch)? {
        live.iter_mut().for_each(Zone::rewind);
    }
    Ok(state.zone.minus_all(live.iter()))
}

struct Probe<'a> {
    view: &'a View,
    values: &'a [i32],
    stuck: Vec<Zone>,
}

impl Probe<'_> {
    /// The parts of `zones` in which `formula` holds.
    fn satisfying(&self, formula: &Formula, mut zones: Vec<Zone>) -> expr::Result<Vec<Zone>> {
        if zones.is_empty() {
            return Ok(zones);
        }
        match formula {
            Formula::Data(code, wanted) => Ok(if code.holds(self.values)? == *wanted { zones } else { Vec::new() }),
            Formula::Clock(constraint) => {
                let (x, y, bound) = self.view.atom(constraint, self.values)?;
                zones.retain_mut(|zone| zone.constrain(x, y, bound));
                Ok(zones)
            }
            Formula::Deadlock(wanted) => {
                let live = without(&zones, &self.stuck);
                Ok(if *wanted { without(&zones, &live) } else { live })
            }
            Formula::All(parts) => parts.iter().try_fold(zones, |zones, part| self.satisfying(part, zones)),
            Formula::Any(parts) => {
                let mut found = Vec::new();
                for part in parts {
                    let holding = self.satisfying(part, zones.clone())?;
                    zones = without(&zones, &holding);
                    found.extend(holding);
                }
                Ok(found)
            }
        }
    }
}

fn without(zones: &[Zone], others: &[Zone]) -> Vec<Zone> {
    zones.iter().flat_map(|zone| zone.minus_all(others.iter())).collect()
}
