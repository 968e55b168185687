//! JSON objects as flat lists of paths and texts, for payloads and for JSON Lines.

use serde::Deserializer as _;
use serde::de::{Error as _, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;

/// The deepest nesting that is read.
const MAX_DEPTH: usize = 32;

#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Calls `visit` with the dotted path and the text of each value in an object, other than objects.
///
/// A number keeps its spelling, so that version 1.10 stays apart from 1.1, and null is empty.
pub(crate) fn flatten<'a>(text: &'a str, visit: &mut impl FnMut(&str, Cow<'a, str>)) -> serde_json::Result<()> {
    if text.len() > 2 * MAX_DEPTH && memchr::memchr2_iter(b'[', b'{', text.as_bytes()).nth(MAX_DEPTH).is_some() {
        check_depth(text)?;
    }
    walk(text, &mut String::new(), visit)
}

/// The text with `null` for each bare `nan` or `Infinity`, which firmware and Python write, if it has any.
pub(crate) fn without_bare_nan(text: &str) -> Option<String> {
    let (mut mended, mut copied, mut previous) = (String::new(), 0, b' ');
    for (at, byte) in outside_strings(text).filter(|(_, byte)| !byte.is_ascii_whitespace()) {
        if b":[,".contains(&std::mem::replace(&mut previous, byte)) && b"-nNiI".contains(&byte) {
            let length = text[at + 1..].bytes().take_while(u8::is_ascii_alphabetic).count() + 1;
            if crate::number::plain(&text[at..at + length]).is_some() {
                mended.extend([&text[copied..at], "null"]);
                copied = at + length;
            }
        }
    }
    (copied > 0).then(|| mended + &text[copied..])
}

fn check_depth(text: &str) -> serde_json::Result<()> {
    let mut depth = 0;
    for (_, byte) in outside_strings(text) {
        match byte {
            b'[' | b'{' if depth == MAX_DEPTH => {
                return Err(serde_json::Error::custom(format_args!("nested more than {MAX_DEPTH} levels deep")));
            }
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

fn outside_strings(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let (mut inside, mut escaped) = (false, false);
    text.bytes().enumerate().filter(move |&(_, byte)| {
        let outside = !inside;
        inside ^= byte == b'"' && !escaped;
        escaped = inside && byte == b'\\' && !escaped;
        outside
    })
}

fn walk<'a>(text: &'a str, path: &mut String, visit: &mut impl FnMut(&str, Cow<'a, str>)) -> serde_json::Result<()> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    deserializer.deserialize_map(Members { path, visit })?;
    deserializer.end()
}

struct Members<'v, F> {
    path: &'v mut String,
    visit: &'v mut F,
}

impl<'a, F: FnMut(&str, Cow<'a, str>)> Visitor<'a> for Members<'_, F> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        let parent = self.path.len();
        while let Some((Text(key), value)) = map.next_entry::<Text, &RawValue>()? {
            let raw = value.get();
            let text = match raw.as_bytes()[0] {
                b'{' => {
                    self.path.extend([&key, "."]);
                    walk(raw, self.path, self.visit).map_err(M::Error::custom)?;
                    self.path.truncate(parent);
                    continue;
                }
                b'"' if raw.bytes().any(|byte| byte == b'\\') => serde_json::from_str(raw).map_err(M::Error::custom)?,
                b'"' => Cow::Borrowed(&raw[1..raw.len() - 1]),
                b'n' => Cow::Borrowed(""),
                _ => Cow::Borrowed(raw),
            };
            if parent == 0 {
                (self.visit)(&key, text);
            } else {
                self.path.push_str(&key);
                (self.visit)(self.path, text);
                self.path.truncate(parent);
            }
        }
        Ok(())
    }
}
