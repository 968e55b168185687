use std::fmt;
use std::sync::Arc;

use crate::Rule;
use crate::rule::selector::Source;

/// A rule, which patterns with the same text share, and its place in one of them.
pub(crate) type Placed = (Arc<Rule>, Part);

/// Where in its pattern a rule was written. It displays as the end of a path.
#[derive(Debug, Clone)]
pub(crate) enum Part {
    When(usize),
    Capture(Arc<str>),
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::When(index) => write!(f, "when/{index}"),
            Self::Capture(name) => write!(f, "capture/{name}"),
        }
    }
}

/// The rules for one message.
#[derive(Debug, Clone, Default)]
pub(crate) struct Pattern {
    /// Where it was written, such as `transitions/2`.
    pub(super) path: String,
    /// The protocol rules, then the data rules, then the captures.
    pub(crate) rules: Vec<Placed>,
    pub(crate) protocol_rules: usize,
    /// The variable that each of the last rules sets.
    pub(crate) captures: Vec<Arc<str>>,
    pub(crate) sender: Option<String>,
    pub(crate) receiver: Option<String>,
    pub(crate) interface: Option<String>,
    pub(crate) awaits_reply: bool,
    pub(crate) sees_control: bool,
    pub(crate) sees_errors: bool,
}

impl Pattern {
    pub(super) fn new(path: String, mut rules: Vec<Placed>, captures: Vec<(Arc<str>, Placed)>) -> Self {
        rules.sort_by_key(|(rule, _)| rule.selector.is_on_data());
        let mut pattern = Self::default();
        for (rule, _) in &rules {
            let stated = rule.equal_to().and_then(|operand| operand.literal_text());
            pattern.protocol_rules += usize::from(!rule.selector.is_on_data());
            match &rule.selector.source {
                Source::Sender if stated.is_some() => pattern.sender = stated.map(str::to_owned),
                Source::Receiver if stated.is_some() => pattern.receiver = stated.map(str::to_owned),
                Source::Interface(_) if stated.is_some() => pattern.interface = stated.map(str::to_owned),
                Source::Error => pattern.sees_errors = true,
                Source::Duration => pattern.awaits_reply = true,
                Source::Kind => {
                    pattern.awaits_reply |= stated == Some("reply");
                    pattern.sees_control |= stated == Some("control");
                }
                Source::Field(field) => {
                    pattern.awaits_reply |= field.of_replies;
                    pattern.sees_control |= field.of_control;
                }
                _ => {}
            }
        }
        let (names, captures): (_, Vec<_>) = captures.into_iter().unzip();
        rules.extend(captures);
        Self { path, rules, captures: names, ..pattern }
    }

    pub(crate) fn tests(&self) -> &[Placed] {
        &self.rules[..self.rules.len() - self.captures.len()]
    }

    /// The rules that say between whom the message goes.
    pub(crate) fn route(&self) -> impl Iterator<Item = &Rule> {
        let is_route =
            |rule: &&Rule| matches!(rule.selector.source, Source::Sender | Source::Receiver | Source::Protocol);
        self.tests().iter().map(|(rule, _)| &**rule).filter(is_route)
    }
}
