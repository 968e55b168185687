//! Labels in DOT that list several transitions: `0/0, 1/1`, or inputs or outputs on lines of their own.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::dot_syntax::Drawing;

pub(super) struct Alternatives<'d> {
    drawing: &'d Drawing,
    inputs: OnceCell<FxHashSet<&'d str>>,
}

impl<'d> Alternatives<'d> {
    pub(super) fn new(drawing: &'d Drawing) -> Self {
        Self { drawing, inputs: OnceCell::new() }
    }

    /// The transitions that an arrow with this label is drawn for, or why that cannot be told.
    pub(super) fn of(&self, label: &'d str) -> Result<Vec<&'d str>, String> {
        // In `get/200,text/html`, only the rest of the machine shows whether `text` is an input.
        let is_input = |pair: &&str| self.inputs.get_or_init(|| inputs(self.drawing)).contains(input_of(pair));
        let lines = || label.lines().map(str::trim);
        let listed = || label.split(',').map(str::trim);
        let is_marked = |line: &str| (line.starts_with(['?', '!']) || line.ends_with(['?', '!'])) && is_closed(line);
        // An input above an output is a wrapped pair if a slash is between them.
        let is_list =
            || lines().all(is_marked) && (!label.contains('/') || lines().all(|line| label.get(..1) == line.get(..1)));
        Ok(match pairs(label) {
            Some(pairs) if label.contains(" / ") || pairs.iter().all(is_input) => pairs,
            Some(_) if label.contains(", ") => {
                return Err(format!(
                    "`{label}` may be one transition or several: put spaces around the slash after each input"
                ));
            }
            _ if label.contains('\n') && is_list() => lines().collect(),
            _ if label.starts_with(['?', '!'])
                && !label.contains('/')
                && listed().all(|own| is_closed(own) && own.get(..1) == label.get(..1)) =>
            {
                listed().collect()
            }
            _ => vec![label],
        })
    }
}

fn is_closed(text: &str) -> bool {
    text.matches('(').count() == text.matches(')').count() && text.matches('"').count().is_multiple_of(2)
}

fn input_of(pair: &str) -> &str {
    pair.split('/').next().unwrap_or(pair).trim()
}

/// The parts of a label with commas, if each could be `input/output`.
fn pairs(label: &str) -> Option<Vec<&str>> {
    let is_pair = |part: &&str| {
        let is_alike = part.contains(" / ") == label.contains(" / ");
        let is_marked = part.starts_with('!') || part.starts_with('?') && !part.contains('!');
        part.matches('/').count() == 1
            && !part.starts_with('/')
            && !is_marked
            && is_closed(part)
            && is_closed(input_of(part))
            && is_alike
    };
    let parts = label.contains(',').then(|| label.split([',', '\n']).map(str::trim).filter(|part| !part.is_empty()))?;
    Some(Vec::from_iter(parts)).filter(|parts| parts.len() > 1 && parts.iter().all(is_pair))
}

/// What starts a label or a line of one, is marked, a number or one character, or is listed in every state.
fn inputs(drawing: &Drawing) -> FxHashSet<&str> {
    let (mut inputs, mut states, mut listed) =
        (FxHashSet::default(), FxHashSet::default(), FxHashMap::<_, FxHashSet<_>>::default());
    for (arrow, label) in drawing.arrows.iter().filter_map(|arrow| Some((arrow, arrow.attributes.label.as_deref()?))) {
        inputs.extend(label.lines().map(input_of));
        states.extend(label.contains('/').then_some(arrow.from));
        for input in pairs(label).into_iter().flatten().map(input_of) {
            if input.len() == 1 || input.starts_with('?') || input.bytes().all(|byte| byte.is_ascii_digit()) {
                inputs.insert(input);
            } else {
                listed.entry(input).or_default().insert(arrow.from);
            }
        }
    }
    inputs.extend(
        listed.into_iter().filter(|(_, own)| own.len() == states.len() && own.len() > 1).map(|(input, _)| input),
    );
    inputs
}
