//! Actions, and the labels and events made of them.

use std::fmt::{self, Display, Write};
use std::hash::{BuildHasher, Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use fieldtest_core::figure::{Edge, Sequence, Tone};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Something sent to or received from a system: a name, maybe with data, such as `level(4,"up, slowly")`.
///
/// An action is its text, so it means the same in a model file, on a socket and in a saved run.
/// Cloning one does not allocate.
///
/// ```
/// use fieldtest_mbt::Action;
///
/// let action = Action::with_data("level", [4, 7]);
/// assert_eq!(action, Action::new("level(4,7)"));
/// assert_eq!(action.name(), "level");
/// assert_eq!(action.data::<i64>()?, [4, 7]);
/// # Ok::<(), fieldtest_mbt::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Action(Arc<Text>);

/// Behind a thin pointer, so that an event fits in two registers; and hashed once.
#[derive(Eq, PartialOrd, Ord)]
struct Text {
    text: Box<str>,
    hash: u64,
    has_semicolon: bool,
}

impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && self.text == other.text
    }
}

impl Hash for Text {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl Action {
    /// The action with exactly this text.
    pub fn new(text: impl AsRef<str>) -> Self {
        text.as_ref().to_owned().into()
    }

    /// `name(a,b)`, or the bare name if there is no data.
    /// A value that could be mistaken for several is written as a JSON string.
    pub fn with_data<T: Display>(name: &str, data: impl IntoIterator<Item = T>) -> Self {
        let mut text = name.to_owned();
        for value in data {
            text.push(if text.len() == name.len() { '(' } else { ',' });
            let value = value.to_string();
            let special = |c: char| matches!(c, ',' | '(' | ')' | '"') || c.is_control();
            if value.is_empty() || value.trim() != value || value.contains(special) {
                let _ = write!(text, "{}", serde_json::Value::String(value));
            } else {
                text.push_str(&value);
            }
        }
        if text.len() > name.len() {
            text.push(')');
        }
        text.into()
    }

    /// The whole text, data included.
    #[inline]
    pub fn as_str(&self) -> &str {
        &self.0.text
    }

    /// What this action shares with its clones alone.
    #[inline]
    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// Whether it might be several outputs of a Mealy machine.
    #[inline]
    pub(crate) fn has_semicolon(&self) -> bool {
        self.0.has_semicolon
    }

    /// The text before the data.
    pub fn name(&self) -> &str {
        self.split().0
    }

    /// The values in the brackets, each parsed as a `T`. Use `String` for mixed data.
    pub fn data<T: FromStr>(&self) -> Result<Vec<T>> {
        let parse = |field: &str| {
            let field = field.trim();
            let value = match field.starts_with('"') {
                true => serde_json::from_str::<String>(field).ok().and_then(|text| text.parse().ok()),
                false => field.parse().ok(),
            };
            value.ok_or_else(|| {
                let wanted = std::any::type_name::<T>();
                Error::Invalid(format!("in `{self}`, `{field}` is not a valid {wanted}"))
            })
        };
        fields(self.split().1).into_iter().map(parse).collect()
    }

    fn split(&self) -> (&str, &str) {
        self.as_str().strip_suffix(')').and_then(|text| text.split_once('(')).unwrap_or((self.as_str(), ""))
    }
}

/// Splits at the commas that are outside brackets and quotes.
fn fields(data: &str) -> Vec<&str> {
    let mut fields = Vec::new();
    let (mut start, mut depth, mut quoted, mut escaped) = (0, 0_usize, false, false);
    for (at, character) in data.char_indices() {
        match character {
            _ if escaped => escaped = false,
            '\\' if quoted => escaped = true,
            '"' => quoted = !quoted,
            _ if quoted => {}
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            ',' if depth == 0 => {
                fields.push(&data[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    if !data.trim().is_empty() {
        fields.push(&data[start..]);
    }
    fields
}

impl Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl From<&str> for Action {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for Action {
    fn from(text: String) -> Self {
        let (hash, has_semicolon) = (rustc_hash::FxBuildHasher.hash_one(&text), text.contains(';'));
        Self(Arc::new(Text { text: text.into(), hash, has_semicolon }))
    }
}

impl From<&Action> for Action {
    fn from(action: &Action) -> Self {
        action.clone()
    }
}

impl From<Action> for String {
    fn from(action: Action) -> Self {
        action.as_str().to_owned()
    }
}

impl PartialEq<&str> for Action {
    fn eq(&self, text: &&str) -> bool {
        self.as_str() == *text
    }
}

/// What a step of a model does.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Label {
    /// `?a`: the tester sends it.
    Input(Action),
    /// `!x`: the system sends it.
    Output(Action),
    /// `tau`: nobody sees it.
    Internal,
    /// A file did not say which of the three this is. Such a model can be explored and drawn,
    /// but not tested with until it is [relabelled](crate::Model::relabel).
    Unmarked(Action),
}

impl Label {
    /// Reads `?a` or `a?`, `!x` or `x!`, and `tau`, `τ` or `i`. Anything else is unmarked.
    pub fn parse(text: &str) -> Self {
        let text = text.trim();
        let action = |name: Option<&str>| name.map(str::trim).filter(|name| !name.is_empty()).map(Action::new);
        (action(text.strip_prefix('?')).map(Self::Input))
            .or_else(|| action(text.strip_prefix('!')).map(Self::Output))
            .or_else(|| action(text.strip_suffix('?')).map(Self::Input))
            .or_else(|| action(text.strip_suffix('!')).map(Self::Output))
            .unwrap_or_else(|| match text {
                "i" | "τ" => Self::Internal,
                _ if text.eq_ignore_ascii_case("tau") => Self::Internal,
                _ => Self::Unmarked(Action::new(text)),
            })
    }

    /// The action, unless the step is internal.
    #[inline]
    pub fn action(&self) -> Option<&Action> {
        match self {
            Self::Input(action) | Self::Output(action) | Self::Unmarked(action) => Some(action),
            Self::Internal => None,
        }
    }

    pub(crate) fn is_named_in(&self, names: &[Action]) -> bool {
        self.action().is_some_and(|action| names.iter().any(|name| name == action || *name == action.name()))
    }
}

impl Hash for Label {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.action().hash(state);
    }
}

impl From<&str> for Label {
    fn from(text: &str) -> Self {
        Self::parse(text)
    }
}

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(action) => write!(f, "?{action}"),
            Self::Output(action) => write!(f, "!{action}"),
            Self::Internal => f.write_str("tau"),
            Self::Unmarked(action) => write!(f, "{action}"),
        }
    }
}

/// One item of a trace: what a tester did or saw. Written, and serialised, as `?a`, `!x` or `delta`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Event {
    /// The tester sent this.
    Input(Action),
    /// The system sent this.
    Output(Action),
    /// The tester waited and nothing came.
    Quiescence,
}

/// How quiescence is written.
pub(crate) const DELTA: &str = "delta";

impl Event {
    /// A case that stopped at its last output would pass a system that then says more.
    pub(crate) fn ending_in_a_wait(mut trace: Vec<Self>) -> Vec<Self> {
        trace.extend((trace.last() != Some(&Self::Quiescence)).then_some(Self::Quiescence));
        trace
    }

    /// The event for what [`Sut::observe`](crate::Sut::observe) returned.
    #[inline]
    pub fn observed(output: Option<Action>) -> Self {
        output.map_or(Self::Quiescence, Self::Output)
    }

    /// Reads events separated by white space, such as `?coin delta ?pick(tea, large) !tea`.
    pub fn parse_trace(text: &str) -> Result<Vec<Self>> {
        let (mut items, mut open_brackets) = (Vec::<String>::new(), 0);
        for word in text.split_whitespace() {
            let starts_event = word.starts_with(['?', '!']) || word.ends_with(['?', '!']) || word == DELTA;
            match items.last_mut() {
                Some(last) if open_brackets > 0 || !starts_event && last.starts_with(['?', '!']) => {
                    let _ = write!(last, " {word}");
                }
                _ => {
                    items.push(word.to_owned());
                    open_brackets = 0;
                }
            }
            open_brackets += word.matches('(').count() as isize - word.matches(')').count() as isize;
        }
        items.iter().map(|item| item.parse()).collect()
    }
}

impl FromStr for Event {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match Label::parse(text) {
            Label::Input(action) => Ok(Self::Input(action)),
            Label::Output(action) => Ok(Self::Output(action)),
            Label::Unmarked(action) if action == DELTA || action == "δ" => Ok(Self::Quiescence),
            _ => Err(Error::Invalid(format!("`{text}` is not an event: write `?input`, `!output` or `delta`"))),
        }
    }
}

impl TryFrom<String> for Event {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Event> for String {
    fn from(event: Event) -> Self {
        event.to_string()
    }
}

impl Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(action) => write!(f, "?{action}"),
            Self::Output(action) => write!(f, "!{action}"),
            Self::Quiescence => f.write_str(DELTA),
        }
    }
}

/// The items' texts, with a separator between them.
pub(crate) fn join<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// A trace as a sequence diagram; of a long one, only its end.
pub(crate) fn sequence(trace: &[Event], last_is_wrong: bool) -> Sequence {
    const SHOWN: usize = 60;
    let message = |(index, event): (usize, &Event)| {
        let (from, to, label, tone) = match event {
            Event::Input(action) => (0, 1, action.to_string(), Tone::Plain),
            Event::Output(action) => (1, 0, action.to_string(), Tone::Plain),
            Event::Quiescence => (1, 0, "(silence)".into(), Tone::Muted),
        };
        Edge { from, to, label, tone: if last_is_wrong && index + 1 == trace.len() { Tone::Bad } else { tone } }
    };
    let skipped = trace.len().saturating_sub(SHOWN);
    Sequence {
        title: if skipped == 0 { "The trace".into() } else { format!("The last {SHOWN} events of the trace") },
        parties: vec!["tester".into(), "system".into()],
        messages: trace.iter().enumerate().skip(skipped).map(message).collect(),
    }
}
