//! What is written beside a transition.

use std::sync::LazyLock;

use fieldtest_core::duration;
use fieldtest_core::text::printable;
use fieldtest_interop::definition::{Transition, Trigger};
use regex::Regex;
use serde::Serialize;

/// A label's most rules, and a line's most characters.
const MOST_RULES: usize = 10;
const WIDEST: usize = 62;

/// What imported rules say over and over: a name in any namespace, and that case is ignored.
static CLUTTER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\*\[local-name\(\)\s*=\s*\\?['"]([^'"\\]+)\\?['"]\]| loosely$"#).expect("the pattern is valid")
});

#[derive(Serialize)]
pub(crate) struct Line {
    pub(crate) text: String,
    style: &'static str,
    /// The parts of the transition that the line stands for, such as `when/0`.
    parts: Vec<String>,
}

impl Line {
    pub(crate) fn new(style: &'static str, text: &str, parts: impl IntoIterator<Item = String>) -> Self {
        Self { text: elide(text, WIDEST), style, parts: parts.into_iter().collect() }
    }
}

/// Leaves out the middle of a long text: the start of a rule says what it looks at, and the end what it expects.
pub(crate) fn elide(text: &str, widest: usize) -> String {
    let characters: Vec<char> = printable(text).chars().collect();
    if characters.len() <= widest {
        return characters.into_iter().collect();
    }
    let (head, tail) = (widest / 4, widest - widest / 4 - 1);
    characters[..head].iter().chain(&['…']).chain(&characters[characters.len() - tail..]).collect()
}

pub(crate) fn of(transition: &Transition) -> Vec<Line> {
    let Transition { when, capture, any_order, send, within, after, times, exit, .. } = transition;
    let rule = |text: &str, part: String| Line::new("", &CLUTTER.replace_all(text, "$1"), [part]);
    let mut lines: Vec<_> = when.iter().enumerate().map(|(index, text)| rule(text, format!("when/{index}"))).collect();
    fold_parties(&mut lines);
    for (message, expected) in any_order.iter().enumerate() {
        let numbered = expected.when.iter().enumerate().map(|(index, text)| {
            let number = if index == 0 { format!("{}.", message + 1) } else { "  ".to_owned() };
            rule(&format!("{number} {text}"), format!("any_order/{message}/when/{index}"))
        });
        lines.extend(numbered);
    }
    if lines.len() > MOST_RULES {
        let hidden = lines.split_off(MOST_RULES - 1);
        lines.push(Line::new(
            "note",
            &format!("and {} more rules", hidden.len()),
            hidden.into_iter().flat_map(|l| l.parts),
        ));
    }
    lines.extend(send.iter().map(|trigger| Line::new("send", &sending(trigger), ["send".to_owned()])));
    let notes = [
        ("any_order/-", (!any_order.is_empty()).then(|| "in any order".to_owned())),
        (
            "capture",
            (!capture.is_empty()).then(|| format!("keep {}", Vec::from_iter(capture.keys().cloned()).join(", "))),
        ),
        ("within", within.map(|deadline| format!("within {}", duration::format(deadline)))),
        ("after", after.map(|delay| format!("after {}", duration::format(delay)))),
        ("times", times.map(|times| format!("{times} times"))),
        ("exit", exit.then(|| "loop used up".to_owned())),
    ];
    let (parts, notes): (Vec<_>, Vec<_>) =
        notes.into_iter().filter_map(|(part, note)| Some((part.to_owned(), note?))).unzip();
    match (notes.is_empty(), lines.is_empty()) {
        (false, _) => lines.push(Line::new("note", &notes.join(", "), parts)),
        (true, true) => lines.push(Line::new("note", "no rule yet", [])),
        (true, false) => {}
    }
    lines
}

/// Makes one line of the rules that name the sender and the receiver, which most transitions have.
fn fold_parties(lines: &mut Vec<Line>) {
    let party = |role: &str| {
        let named =
            |line: &Line| line.text.strip_prefix(role)?.strip_prefix(" == \"")?.strip_suffix('"').map(String::from);
        lines.iter().find_map(|line| Some((line.text.clone(), named(line)?)))
    };
    if let Some(((sent, sender), (received, receiver))) = party("sender").zip(party("receiver")) {
        let folded = lines.extract_if(.., |line| line.text == sent || line.text == received);
        let line = Line::new("parties", &format!("{sender} → {receiver}"), folded.flat_map(|line| line.parts));
        lines.insert(0, line);
    }
}

fn sending(trigger: &Trigger) -> String {
    let fields = ["packet", "method", "path", "topic", "filter"].into_iter();
    let words: Vec<_> = fields.filter_map(|field| trigger.fields.get(field)?.as_str()).collect();
    format!("send {} to {}", elide(&words.join(" "), WIDEST - 24), trigger.to).replace("  ", " ")
}
