//! How well one message fits one pattern.

use std::sync::Arc;

use crate::mask::MASK;
use crate::model::pattern::Pattern;
use crate::rule::message::Message;
use crate::rule::template::{Captured, Scope};
use crate::rule::value::Value;
use crate::{Event, Kind, Rule};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Truth {
    Holds,
    Broken,
    /// The body could not be inspected.
    Hidden,
    /// The rule needs a credential that the trace has masked, and no result was kept for it.
    Masked,
}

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
    /// It would fit if the body that could not be inspected is as expected.
    ButForBody,
    BreaksData,
    BreaksProtocol,
}

/// Evaluates rules on one event.
pub(crate) struct Judge<'a> {
    pub(crate) index: usize,
    pub(crate) message: Message<'a>,
    pub(crate) log: Option<&'a mut Vec<Evaluation>>,
}

impl<'a> Judge<'a> {
    pub(crate) fn new(index: usize, event: &'a Event) -> Self {
        Self { index, message: Message::new(event), log: None }
    }

    pub(crate) fn truth(&mut self, rule: &Rule, scope: Scope<'_>) -> Truth {
        let unaided = match rule.holds(&self.message, scope) {
            Ok(true) => Truth::Holds,
            Err(obstacle) if obstacle.hides_evidence => Truth::Hidden,
            _ if self.message.event.masked.is_some() && self.selects_mask(rule, scope) => Truth::Masked,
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
        let values = rule.selector.select(&self.message, scope).unwrap_or_default();
        values.iter().any(|value| value.to_text().contains(MASK))
    }

    pub(crate) fn is_on_route(&mut self, pattern: &Pattern, scope: Scope<'_>) -> bool {
        pattern.route().all(|rule| self.truth(rule, scope) == Truth::Holds)
    }

    pub(crate) fn fit(&mut self, pattern: &Pattern, scope: Scope<'_>) -> Fit {
        let (mut is_hidden, mut is_masked) = (false, false);
        for (index, (rule, _)) in pattern.tests().iter().enumerate() {
            match self.truth(rule, scope) {
                Truth::Holds => {}
                Truth::Masked => is_masked = true,
                Truth::Hidden => is_hidden = true,
                Truth::Broken if index < pattern.protocol_rules => return Fit::BreaksProtocol,
                Truth::Broken => return Fit::BreaksData,
            }
        }
        if is_hidden {
            return Fit::ButForBody;
        }
        let mut captured = Captured::new();
        for (name, (rule, _)) in pattern.captures.iter().zip(&pattern.rules[pattern.tests().len()..]) {
            let only = rule.selector.select(&self.message, scope).ok().filter(|values| values.len() == 1);
            let value = only.and_then(|mut values| values.pop()).map(|value| value.into_owned().into_owned());
            if self.counted(rule, if value.is_some() { Truth::Holds } else { Truth::Broken }) != Truth::Holds {
                return Fit::BreaksData;
            }
            captured.push((name.clone(), value.unwrap_or(Value::untyped(MASK))));
        }
        if is_masked { Fit::ButForMasks(captured) } else { Fit::Whole(captured) }
    }
}

impl Pattern {
    /// Housekeeping and messages that did not get through count only where a rule asks for them.
    pub(crate) fn sees(&self, event: &Event) -> bool {
        (event.kind != Kind::Control || self.sees_control) && (event.error.is_none() || self.sees_errors)
    }
}
