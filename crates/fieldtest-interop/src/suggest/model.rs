//! A first model of a recorded run.

use std::collections::HashMap;
use std::time::Duration;

use indexmap::IndexMap;

use super::{Part, Section, parts};
use crate::definition::{Component, Definition, Transition, Trigger};
use crate::mask::MASK;
use crate::{ANYONE, Error, Event, Kind, TESTER, Trace};

/// The most messages that become a model. A longer recording is of more than one exchange.
const MAX_MESSAGES: usize = 1000;

/// The most rules on one message's content.
const MAX_BODY_RULES: usize = 8;

/// The parts that say what a message is, in the order of their rules.
const DEFINING: &[&str] = &["sender", "receiver", "method", "path", "topic", "status", "code"];

/// The headers that belong to one hop, and that whoever sends a trigger writes anew.
const OF_THE_HOP: &[&str] = &["host", "content-length", "content-encoding", "transfer-encoding", "connection"];

/// A chain of states that the trace passes: a transition for each message, in order.
///
/// Each tests the parties, the method, path, topic or status, the media type, and that the content's first few fields
/// are there with their types. A reply gets a generous deadline. Components keep what `known` says of them, and what a
/// trigger sent to one with a URL becomes a trigger again.
pub fn model(trace: &Trace, known: &IndexMap<String, Component>) -> Result<Definition, Error> {
    let masked = trace.masked();
    let is_awaitable = |event: &&Event| event.kind != Kind::Control && event.error.is_none();
    let events: Vec<_> = masked.events.iter().filter(is_awaitable).collect();
    if !(1..=MAX_MESSAGES).contains(&events.len()) {
        let cause = format!("it has {} delivered messages, and a model follows 1 to {MAX_MESSAGES}", events.len());
        return Err(Error::io("make a model of the trace", cause));
    }
    let mut definition = Definition { components: known.clone(), ..Definition::new("a recorded exchange", "start") };
    let (mut states, mut before) = (HashMap::<String, usize>::new(), events[0].at);
    let mut from = "start".to_owned();
    for (index, event) in events.iter().enumerate() {
        for party in
            [&event.sender, &event.receiver].into_iter().filter(|party| ![TESTER, ANYONE].contains(&party.as_str()))
        {
            definition.components.entry(party.clone()).or_default();
        }
        let stem = if event.kind == Kind::Reply {
            format!("{} replied", event.sender)
        } else {
            format!("at {}", event.receiver)
        };
        let to = match states.entry(stem.clone()).and_modify(|uses| *uses += 1).or_insert(1) {
            _ if index + 1 == events.len() => "done".to_owned(),
            1 => stem,
            uses => format!("{stem} ({uses})"),
        };
        let mut transition = Transition::new(&from, &to);
        match trigger_for(event, known) {
            Some(trigger) => transition.send = Some(trigger),
            None => transition.when = rules_for(event),
        }
        if event.kind == Kind::Reply && index > 0 {
            transition.within = Some(Duration::from_secs(2 + (event.at.saturating_sub(before) * 3).as_secs()));
        }
        definition.transitions.push(transition);
        (from, before) = (to, event.at);
    }
    Ok(definition.pass("done"))
}

fn rules_for(event: &Event) -> Vec<String> {
    let parts = parts(event);
    let own = |name: &&str| parts.iter().find(|part| part.section == Section::Protocol && part.name == *name);
    let mut rules: Vec<_> = DEFINING.iter().filter_map(own).map(|part| part.rule.clone()).collect();
    let media_types: Vec<_> = event.headers_named("content-type").filter_map(|text| text.split(';').next()).collect();
    if let [media_type] = media_types[..] {
        rules.push(format!("header \"Content-Type\" startsWith {}", super::quote(media_type.trim())));
    }
    let is_field = |part: &&Part| part.section == Section::Body && part.name != part.selector;
    rules.extend(parts.iter().filter(is_field).take(MAX_BODY_RULES).map(|part| part.loose_rule.clone()));
    rules
}

fn trigger_for(event: &Event, known: &IndexMap<String, Component>) -> Option<Trigger> {
    let callee = known.get(&event.receiver).filter(|callee| event.triggered && callee.interfaces.is_empty())?;
    let url = url::Url::parse(callee.url.as_ref()?).ok()?;
    let mut trigger = match (event.text("method"), event.text("topic")) {
        (Some(method), _) => Trigger::request(
            &event.receiver,
            method,
            event.text("path")?.strip_prefix(url.path().trim_end_matches('/'))?,
        ),
        (None, topic) => Trigger::publish(&event.receiver, topic?),
    };
    trigger.from = Some(event.sender.clone()).filter(|sender| sender != TESTER);
    let is_kept =
        |(name, value): &&(String, String)| !OF_THE_HOP.contains(&&*name.to_lowercase()) && !value.contains(MASK);
    trigger.headers = event.headers.iter().filter(is_kept).cloned().collect();
    match str::from_utf8(&event.body) {
        Ok("") => {}
        Ok(text) => trigger.body = Some(text.to_owned()),
        Err(_) => trigger.hex = Some(hex::encode(&event.body)),
    }
    Some(trigger)
}
