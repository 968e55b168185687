//! A run as the page steps through it: its messages, and the model's state after each.

use std::collections::HashMap;
use std::ops::Range;

use fieldtest_interop::{Event, Model, Role, Step};
use indexmap::IndexSet;
use serde_json::{Value, json};

use crate::labels::elide;

/// The most messages that the page gets of one run.
const MOST_MESSAGES: usize = 3000;

pub(crate) struct Story<'a> {
    /// None if the model cannot be loaded.
    pub(crate) model: Option<&'a Model>,
    pub(crate) events: &'a [Event],
    pub(crate) roles: &'a [Role],
    pub(crate) steps: &'a [Step],
    /// The conversation whose state is followed.
    pub(crate) conversation: usize,
    /// A message that must be among those told.
    pub(crate) focus: usize,
}

impl Story<'_> {
    fn window(&self) -> Range<usize> {
        let end = self.events.len().min(MOST_MESSAGES.max(self.focus + MOST_MESSAGES / 10));
        end.saturating_sub(MOST_MESSAGES)..end
    }

    pub(crate) fn tell(&self, id: u64, mut summary: String) -> Value {
        let window = self.window();
        if window.len() < self.events.len() {
            summary += &format!(" Messages {} to {} of {} are shown.", window.start + 1, window.end, self.events.len());
        }
        let events = &self.events[window.clone()];
        let seen: IndexSet<&String> = events.iter().flat_map(|event| [&event.sender, &event.receiver]).collect();
        let declared = self.model.iter().flat_map(|model| model.architecture().components());
        let (declared, undeclared) = (IndexSet::<&String>::from_iter(declared), seen.iter().copied());
        let undeclared = undeclared.filter(|party| !declared.contains(party));
        let parties: IndexSet<&String> =
            undeclared.chain(declared.iter().copied().filter(|p| seen.contains(p))).collect();
        let messages = window.clone().zip(events).map(|(index, event)| {
            json!({
                "index": index,
                "at": event.at.as_secs_f64(),
                "from": parties.get_index_of(&event.sender),
                "to": parties.get_index_of(&event.receiver),
                "summary": elide(&event.summary(), 120),
                "kind": event.kind,
                "role": self.roles.get(index),
            })
        });
        json!({
            "id": id,
            "running": false,
            "verdict": null,
            "failure": null,
            "proxies": [],
            "summary": summary,
            "messages": messages.collect::<Value>(),
            "parties": Vec::from_iter(&parties),
            "moments": self.moments(window),
        })
    }

    /// The start, then each message and each transition that took none, in order.
    fn moments(&self, window: Range<usize>) -> Vec<Value> {
        let definition = self.model.map(Model::definition);
        let mut state = definition.map_or("", |definition| &definition.start);
        let mut steps = self.steps.iter().filter(|step| step.conversation == self.conversation).peekable();
        let taken: HashMap<usize, &Step> = steps.clone().filter_map(|step| Some((step.event?, step))).collect();
        let mut moments = vec![(None, None, state)];
        for index in 0..=window.end {
            let event = self.events.get(index).filter(|_| index < window.end);
            let is_due = |step: &&Step| match (step.event, event) {
                (Some(own), _) => own <= index,
                (None, Some(event)) => step.at < event.at || taken.contains_key(&index),
                (None, None) => window.end == self.events.len(),
            };
            let mut is_told = event.is_none();
            while let Some(step) = steps.next_if(|step| (event.is_none() || !is_told) && is_due(step)) {
                state = definition.map_or("", |definition| &definition.transitions[step.transition].to);
                is_told |= step.event == Some(index);
                moments.push((step.event, Some(step.transition), state));
            }
            moments.extend((!is_told).then_some((Some(index), None, state)));
            if index < window.start {
                moments = vec![(None, None, state)];
            }
        }
        let moment =
            |(message, transition, state)| json!({ "message": message, "transition": transition, "state": state });
        moments.into_iter().map(moment).collect()
    }
}
