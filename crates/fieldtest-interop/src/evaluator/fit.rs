//! How well one message fits one pattern.

use std::sync::Arc;

use crate::mask::MASK;
use crate::model::pattern::Pattern;
use crate::rule::message::{Message, Truth};
use crate::rule::predicate::Predicate;
use crate::rule::selector::Source;
use crate::rule::template::{Captured, Scope};
use crate::rule::value::Value;
use crate::{Event, Kind, Rule};

/// A rule's result on one event: by itself, and as it counted.
#[derive(Clone)]
pub(crate) struct Evaluation {
    pub(crate) event: usize,
    pub(crate) rule: Arc<str>,
    pub(crate) unaided: Truth,
    pub(crate) counted: Truth,
}

pub(crate) enum Fit {
    Whole(Captured),
    /// It would fit if what was masked is as expected.
    ButForMasks(Captured),
    /// It would fit if what the capture lacks is as expected.
    Unseen,
    /// It fails only rules that leave open whether it is the message described.
    Unclear {
        meets_protocol: bool,
    },
    BreaksData,
    BreaksProtocol,
}

/// Evaluates rules on one event.
pub(crate) struct Judge<'a> {
    pub(crate) index: usize,
    pub(crate) message: Message<'a>,
    pub(crate) log: Option<Vec<Evaluation>>,
}

impl<'a> Judge<'a> {
    pub(crate) fn new(index: usize, event: &'a Event) -> Self {
        Self { index, message: Message::new(event), log: None }
    }

    pub(crate) fn truth(&mut self, rule: &Rule, scope: Scope<'_>) -> Truth {
        let is_masked = self.message.event.masked.is_some();
        let unaided = match rule.holds(&self.message, scope) {
            Ok(true) if !is_masked || !may_hold_by_masking(rule, scope) => Truth::Holds,
            Err(obstacle) if obstacle.truth != Truth::Broken => obstacle.truth,
            _ if is_masked && self.selects_mask(rule, scope) => Truth::Masked,
            Ok(true) => Truth::Holds,
            _ => Truth::Broken,
        };
        self.counted(rule, unaided)
    }

    fn counted(&mut self, rule: &Rule, unaided: Truth) -> Truth {
        let counted =
            rule.noted(self.message.event).map_or(unaided, |held| if held { Truth::Holds } else { Truth::Broken });
        if let Some(log) = &mut self.log {
            log.push(Evaluation { event: self.index, rule: rule.key.clone(), unaided, counted });
        }
        counted
    }

    fn selects_mask(&self, rule: &Rule, scope: Scope<'_>) -> bool {
        let is_body_masked = || self.message.event.body.windows(MASK.len()).any(|bytes| bytes == MASK.as_bytes());
        match (rule.selector.select(&self.message, scope), &rule.selector.source) {
            // A mask changes a body's length, and inside a number its syntax.
            (_, Source::Size | Source::Hex) | (Err(_), Source::JsonPath(_)) => is_body_masked(),
            (values, _) => values.unwrap_or_default().iter().any(|value| value.to_text().contains(MASK)),
        }
    }

    pub(crate) fn is_on_route(&mut self, pattern: &Pattern, scope: Scope<'_>) -> bool {
        pattern.route().all(|rule| self.truth(rule, scope) == Truth::Holds)
    }

    pub(crate) fn fit(&mut self, pattern: &Pattern, scope: Scope<'_>) -> Fit {
        let (mut first_unclear, mut is_unseen, mut is_masked) = (None, false, false);
        for (index, (rule, _)) in pattern.tests().iter().enumerate() {
            match self.truth(rule, scope) {
                Truth::Holds => {}
                Truth::Masked => is_masked = true,
                Truth::Unseen => is_unseen = true,
                Truth::Unclear | Truth::PastLimit => _ = first_unclear.get_or_insert(index),
                Truth::Broken if index < pattern.protocol_rules => return Fit::BreaksProtocol,
                Truth::Broken => return Fit::BreaksData,
            }
        }
        match first_unclear {
            Some(index) => return Fit::Unclear { meets_protocol: index >= pattern.protocol_rules },
            None if is_unseen => return Fit::Unseen,
            None => {}
        }
        let mut captured = Captured::new();
        for (name, (rule, _)) in pattern.captures.iter().zip(&pattern.rules[pattern.tests().len()..]) {
            let only = match rule.selector.select(&self.message, scope) {
                Err(obstacle) if obstacle.truth == Truth::Unseen => return Fit::Unseen,
                selected => selected.ok().filter(|values| values.len() == 1),
            };
            let value = only.and_then(|mut values| values.pop()).map(|value| value.into_owned().into_owned());
            if self.counted(rule, if value.is_some() { Truth::Holds } else { Truth::Broken }) != Truth::Holds {
                return Fit::BreaksData;
            }
            captured.push((name.clone(), value.unwrap_or(Value::untyped(MASK))));
        }
        if is_masked { Fit::ButForMasks(captured) } else { Fit::Whole(captured) }
    }
}

/// Whether a stand-in could meet a rule that the credential itself breaks. Stand-ins compare truly with one another.
fn may_hold_by_masking(rule: &Rule, scope: Scope<'_>) -> bool {
    let is_stand_in = |name: &&str| scope.get(name).is_ok_and(|value| value.to_text().contains(MASK));
    match rule.predicate {
        Predicate::Exists => false,
        _ if matches!(rule.selector.source, Source::Size) => true,
        _ => rule.negated && !rule.variables().iter().any(is_stand_in),
    }
}

impl Pattern {
    /// Housekeeping and messages that did not get through count only where a rule asks for them.
    pub(crate) fn sees(&self, event: &Event) -> bool {
        (event.kind != Kind::Control || self.sees_control) && (event.error.is_none() || self.sees_errors)
    }

    /// A forbidden message has been sent, whether or not its receiver was there to take it.
    pub(crate) fn sees_forbidden(&self, event: &Event) -> bool {
        self.sees(event) || (event.error.is_some() && matches!(event.kind, Kind::Request | Kind::Message))
    }
}
