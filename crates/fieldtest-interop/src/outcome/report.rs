//! An outcome as findings and figures.

use std::collections::HashSet;

use fieldtest_core::figure::{Edge, Graph, Node, Sequence, Table, Tone};
use fieldtest_core::{Finding, Report, Verdict, duration};
use indexmap::IndexSet;

use super::Outcome;
use crate::mask::Masker;
use crate::model::{Action, Edge as Transition};
use crate::rule::shorten;
use crate::{Event, Kind, Model, Role, Tally};

const MOST_DRAWN: usize = 120;
const MOST_LISTED: usize = 5;
const MOST_BODY_SHOWN: usize = 2000;

impl Outcome {
    /// The findings, with a sequence diagram and the path through the machine.
    pub fn report(&self) -> Report {
        let shown = self.evaluator.worst_first().next().map(|conversation| conversation.id);
        let report = self.findings().figure(self.sequence(&self.drawn(shown))).figure(self.path(shown));
        match self.diagnoses.first().and_then(|diagnosis| diagnosis.event) {
            Some(event) => report.figure(message_table(&self.masker().event(&self.trace.events[event]))),
            None => report,
        }
    }

    /// The report without its figures, which only HTML shows and which take most of the time for a long run.
    pub fn findings(&self) -> Report {
        let machine = &*self.model().0;
        let is_skipped = |&event: &usize| {
            self.evaluator.fates[event].role == Role::Unrelated && self.trace.events[event].kind != Kind::Control
        };
        let skipped: Vec<_> = (0..self.evaluator.judged).filter(is_skipped).collect();
        let listed = &skipped[..skipped.len().min(MOST_LISTED)];

        let mut report =
            Report::new(if self.model().name().is_empty() { "interoperability model" } else { self.model().name() });
        report.findings.extend(self.diagnoses.iter().map(|diagnosis| diagnosis.to_finding(machine)));
        report.findings.extend(self.overall());
        if !skipped.is_empty() {
            let lines = listed
                .iter()
                .map(|&event| format!("\n{}", shorten(self.masker().text(&self.trace.events[event].to_string()))));
            let more = if skipped.len() > MOST_LISTED { "\n..." } else { "" };
            report.notes.push(format!(
                "unrelated messages skipped: {}{}{more}",
                skipped.len(),
                lines.collect::<String>()
            ));
        }
        let unjudged = self.trace.events[self.evaluator.judged..].iter().filter(|event| event.kind != Kind::Control);
        if let (count @ 1.., Verdict::Pass) = (unjudged.count(), self.verdict()) {
            let hint = if machine.key.is_empty() { "; a `key` makes it judge every conversation" } else { "" };
            report
                .notes
                .push(format!("messages that came after the model had ended, and were not judged: {count}{hint}"));
        }
        report
    }

    /// The finding for what no diagnosis covers.
    fn overall(&self) -> Option<Finding> {
        let (definition, state) = (self.model().definition(), self.state());
        let Tally { passed, failed, inconclusive, open } = self.tally();
        let message = match self.verdict() {
            _ if self.trace.events.is_empty() && open == 0 => "no message was seen".to_owned(),
            _ if !definition.key.is_empty() => {
                let wanted =
                    definition.conversations.map(|wanted| format!(", of {wanted} expected")).unwrap_or_default();
                format!("conversations: {passed} passed, {failed} failed, {} undecided{wanted}", inconclusive + open)
            }
            Verdict::Pass => {
                let report = definition.reports.get(state).map(|report| format!(": {report}")).unwrap_or_default();
                let at = self.steps().last().map_or(0.0, |step| step.at.as_secs_f64());
                format!("reached `{state}` at {at:.3} s{report}")
            }
            _ => return None,
        };
        let taken: HashSet<_> = self.steps().iter().map(|step| step.transition).collect();
        let tested = definition.transitions.iter().enumerate().filter(|(index, _)| taken.contains(index));
        let met: IndexSet<_> =
            tested.filter(|_| self.verdict() == Verdict::Pass).flat_map(|(_, t)| &t.requirements).collect();
        Some(Finding::new(self.verdict(), "model", message).requirements(met))
    }

    /// The messages of one conversation and those around them. If there are too many, unrelated ones go first.
    fn drawn(&self, conversation: Option<usize>) -> Vec<usize> {
        let fates = &self.evaluator.fates;
        let cited = self.diagnoses.first().map(|d| [&d.evidence[..], d.event.as_slice()].concat()).unwrap_or_default();
        let is_own = |&event: &usize| {
            cited.contains(&event) || conversation.is_none_or(|own| fates[event].conversation == Some(own))
        };
        let mut events: Vec<_> = (0..fates.len()).filter(is_own).collect();
        if events.len() > MOST_DRAWN {
            events.retain(|event| fates[*event].role != Role::Unrelated || cited.contains(event));
        }
        events.split_off(events.len().saturating_sub(MOST_DRAWN))
    }

    fn sequence(&self, drawn: &[usize]) -> Sequence {
        let events = drawn.iter().map(|&event| &self.trace.events[event]);
        let takes_part =
            |name: &&String| events.clone().any(|event| event.sender == **name || event.receiver == **name);
        let mut parties: IndexSet<&String> =
            self.model().architecture().components().iter().filter(takes_part).collect();
        let diagnosis = self.diagnoses.first();
        let messages = drawn.iter().zip(events.clone()).map(|(&index, event)| Edge {
            from: parties.insert_full(&event.sender).0,
            to: parties.insert_full(&event.receiver).0,
            label: format!("{:.3} s  {}", event.at.as_secs_f64(), shorten(self.masker().text(&event.summary()))),
            tone: match (diagnosis.filter(|diagnosis| diagnosis.event == Some(index)), self.evaluator.fates[index].role)
            {
                (Some(diagnosis), _) => diagnosis.verdict.into(),
                (None, Role::Unrelated) => Tone::Muted,
                (None, Role::Taken) => Tone::Good,
                (None, Role::Sent) => Tone::Plain,
                (None, Role::Offending) => Tone::Bad,
            },
        });
        let messages = messages.collect();
        Sequence { title: "Messages".to_owned(), parties: parties.into_iter().cloned().collect(), messages }
    }

    fn path(&self, conversation: Option<usize>) -> Graph {
        let mut graph = Graph { title: "Path through the model".to_owned(), ..self.model().graph() };
        graph.nodes.iter_mut().skip(1).for_each(|node| node.tone = Tone::Muted);
        graph.edges.iter_mut().for_each(|edge| edge.tone = Tone::Muted);
        for step in self.steps().iter().filter(|step| Some(step.conversation) == conversation) {
            let edge = &mut graph.edges[step.transition];
            (edge.tone, graph.nodes[edge.from].tone, graph.nodes[edge.to].tone) = (Tone::Good, Tone::Good, Tone::Good);
        }
        if let Some(nearest) = self.diagnoses.first().and_then(|diagnosis| diagnosis.transition) {
            graph.edges[nearest].tone = self.verdict().into();
        }
        graph
            .nodes
            .iter_mut()
            .filter(|node| node.label == self.state())
            .for_each(|node| node.tone = self.verdict().into());
        graph
    }
}

fn message_table(event: &Event) -> Table {
    let fields = event
        .fields
        .iter()
        .map(|(name, value)| (name.to_owned(), value.as_str().map_or(value.to_string(), String::from)));
    let start = &event.body[..event.body.len().min(MOST_BODY_SHOWN)];
    let body = match (&event.unread, str::from_utf8(&event.body)) {
        (Some(why), _) => format!("({why})"),
        (None, Ok(_)) => String::from_utf8_lossy(start).into_owned(),
        (None, Err(_)) => hex::encode(start),
    };
    let rows = fields.chain(event.headers.iter().cloned()).map(|(name, value)| vec![shorten(name), shorten(value)]);
    Table {
        title: format!("The message from {} to {}", event.sender, event.receiver),
        header: vec!["Part".to_owned(), "Value".to_owned()],
        rows: rows.chain([vec!["body".to_owned(), body]]).collect(),
    }
}

impl Model {
    /// The state machine as a figure: a node for each of [`states`](Self::states), an edge for each transition.
    pub fn graph(&self) -> Graph {
        let node = |(index, state): (usize, &crate::State)| Node {
            label: state.name.clone(),
            initial: index == 0,
            boxed: state.end.is_some(),
            tone: state.end.map(Tone::from).unwrap_or_default(),
        };
        let masker = Masker::new(&self.architecture().secrets, []);
        let edge = |edge: &Transition| Edge {
            from: edge.from,
            to: edge.to,
            label: masker.text(&label(edge)),
            tone: Tone::Plain,
        };
        let nodes = self.states().iter().enumerate().map(node).collect();
        Graph { title: self.name().to_owned(), nodes, edges: self.0.edges.iter().map(edge).collect() }
    }
}

fn label(edge: &Transition) -> String {
    let lines = match &edge.action {
        Action::Send(sending) => vec![format!("send {}", sending.constant.summary())],
        Action::After(delay) => vec![format!("after {}", duration::format(*delay))],
        Action::Exit => vec!["exit".to_owned()],
        Action::Observe(patterns) => {
            Vec::from_iter(patterns.iter().map(|pattern| match (&pattern.sender, &pattern.receiver) {
                (Some(sender), Some(receiver)) => format!("{sender} \u{2192} {receiver}"),
                (Some(sender), None) => format!("from {sender}"),
                (None, Some(receiver)) => format!("to {receiver}"),
                (None, None) => pattern.rules[0].0.to_string(),
            }))
        }
    };
    let limits = [
        edge.within.map(|within| format!("within {}", duration::format(within))),
        edge.times.map(|n| format!("{n} times")),
    ];
    lines.into_iter().chain(limits.into_iter().flatten()).collect::<Vec<_>>().join("\n")
}
