//! A whole walk: offline into a suite, or online against a system.

use std::time::{Duration, Instant};

use fieldtest_core::text::number;

use super::graph::Arrow;
use super::walk::Walk;
use crate::coverage::{Drawn, Pick, Replayer, Suite};
use crate::{Action, Error, Event, Finding, Report, Result, Run, Sut};

const MOST_OFFLINE_STEPS: usize = 1_000_000;

/// How many events of an online walk are kept, at least.
const KEPT_EVENTS: usize = 100_000;

impl Walk<'_> {
    /// Walks to the end, and gives the path as a suite. Its coverage counts edges.
    pub fn suite(mut self) -> Result<Suite> {
        if self.position.vertex.is_some() {
            return Err(Error::Invalid("this walk has begun, and a suite must open with the start".into()));
        }
        if !self.tasks.iter().all(|task| task.can_end_offline()) {
            return Err(Error::Invalid(
                "`never` and `time_duration` only end a walk online: add `or length(1000)`".into(),
            ));
        }
        let graph = self.graph;
        let mut cases: Vec<Vec<Pick>> = Vec::new();
        for steps in 0.. {
            let Some(edge) = self.advance(Duration::ZERO)? else { break };
            if steps == MOST_OFFLINE_STEPS {
                let lacks =
                    crate::action::join(self.tasks.iter().flat_map(|task| task.lacks(graph, Duration::ZERO)), "; ");
                let lacks = if lacks.is_empty() { "its length".to_owned() } else { lacks };
                let limit = number(MOST_OFFLINE_STEPS as f64);
                return Err(Error::Invalid(format!(
                    "after {limit} steps, which is the limit, the walk still lacks {lacks}; `quick_random` needs far fewer than `random`"
                )));
            }
            cases.extend(self.has_opened.then(Vec::new));
            let choice = self.enabled.iter().position(|&enabled| enabled == edge);
            cases.last_mut().into_iter().for_each(|case| case.extend(choice.map(|index| (Some(edge), index))));
        }
        let diagram = graph.diagram();
        let mut replayer = Replayer::new(graph, &diagram, graph.before_start());
        let case = |(route, number): (Vec<Pick>, usize)| {
            replayer.case(format!("walk {number} with seed {}", self.seed), &route)
        };
        let cases = cases.into_iter().zip(1..).map(case).collect::<Result<_>>()?;
        Suite::of_cases(diagram, cases)
    }

    /// Sends the system each edge's name, and expects the name of the vertex in answer within `timeout`.
    /// An edge with no name is sent as its id; a vertex with no name is not answered.
    pub async fn test(mut self, sut: &mut impl Sut, timeout: Duration) -> Result<Run> {
        let (graph, started) = (self.graph, Instant::now());
        let (mut trace, mut steps, mut inputs, mut resets) = (Vec::new(), 0, 0, 0);
        let mut finding = None;
        while let Some(edge) = self.advance(sut.clock().unwrap_or_else(|| started.elapsed()))? {
            if self.has_opened {
                sut.reset().await.map_err(|cause| Error::sut("on reset", cause))?;
                resets += 1;
                trace.clear();
            }
            let Some(arrow) = graph.arrows.get(edge) else { continue };
            let (command, vertex) = (&arrow.element.action, &graph.vertices[arrow.target].element);
            sut.send(command).await.map_err(|cause| Error::sut(format!("on `{command}`"), cause))?;
            if trace.len() > 2 * KEPT_EVENTS {
                trace.drain(..KEPT_EVENTS);
            }
            trace.push(Event::Input(command.clone()).into());
            (steps, inputs) = (steps + 1, inputs + 1);
            if !vertex.is_named {
                continue;
            }
            let answer = sut.observe(timeout).await.map_err(|cause| Error::sut(format!("after `{command}`"), cause))?;
            trace.push(Event::observed(answer.clone()).into());
            steps += 1;
            if answer.as_ref() != Some(&vertex.action) {
                finding = Some(self.astray(arrow, answer, timeout));
                break;
            }
        }
        let covered = self.taken[..graph.arrows.len()].iter().filter(|&&taken| taken).count();
        let finding = finding.unwrap_or_else(|| match steps - inputs {
            0 => Finding::inconclusive("walk", "the walk stopped before it had checked any vertex"),
            _ => Finding::pass(
                "walk",
                format!("the system followed the walk, over {covered} of {} edges", graph.arrows.len()),
            ),
        });
        let outcome = Report::new(format!("a walk of {}", graph.name)).with(finding);
        Ok(Run {
            steps,
            inputs,
            resets,
            seed: Some(self.seed),
            trace: trace.into(),
            unit: None,
            covered: Vec::new(),
            outcome,
        })
    }

    /// A wrong answer fails, unless another edge of the same name could have been taken and leads there.
    fn astray(&self, arrow: &Arrow, answer: Option<Action>, timeout: Duration) -> Finding {
        let entered = |arrow: &Arrow| &self.graph.vertices[arrow.target].element;
        let (command, vertex) = (&arrow.element.action, entered(arrow));
        let mut others = self.enabled.iter().filter_map(|&edge| self.graph.arrows.get(edge));
        let is_allowed =
            others.any(|other| other.element.action == *command && Some(&entered(other).action) == answer.as_ref());
        let came = answer.map_or(format!("was silent for {timeout:?}"), |answer| format!("answered `{answer}`"));
        let message = format!("after `{command}` the system should be in `{}`, but it {came}", vertex.action);
        let finding = match is_allowed {
            true => Finding::inconclusive("walk", message + ", which another edge of that name allows"),
            false => Finding::fail("walk", message),
        };
        finding.requirements(arrow.element.requirements.iter().chain(&vertex.requirements)).at(arrow
            .element
            .owner
            .location
            .clone())
    }
}
