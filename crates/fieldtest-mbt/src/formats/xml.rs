//! XML, with a limit on its nesting.

use roxmltree::{Document, ParsingOptions};

/// The parser recurses, and no model comes near this.
const DEEPEST: usize = 200;

/// Parses a document. An error is a line and a message. A DOCTYPE is allowed, and its address is never fetched.
pub(crate) fn parse(text: &str) -> Result<Document<'_>, (usize, String)> {
    if let Some(offset) = too_deep(text) {
        return Err((text[..offset].matches('\n').count() + 1, format!("elements nest more than {DEEPEST} deep")));
    }
    Document::parse_with_options(text, ParsingOptions { allow_dtd: true, ..ParsingOptions::default() })
        .map_err(|cause| (cause.pos().row as usize, format!("this is not well-formed XML: {cause}")))
}

/// Where the first tag that is too deep begins.
fn too_deep(text: &str) -> Option<usize> {
    let (mut depth, mut rest) = (0_usize, text);
    while let Some((_, tag)) = rest.split_once('<') {
        let mut quote = None;
        let ends_tag = |character: char| {
            let is_free = quote.is_none();
            if matches!(character, '"' | '\'') && quote.is_none_or(|open| open == character) {
                quote = is_free.then_some(character);
            }
            is_free && character == '>'
        };
        let (inside, after) = match tag.as_bytes() {
            [b'!', b'-', b'-', ..] => tag.split_once("-->")?,
            [b'!', b'[', ..] => tag.split_once("]]>")?,
            [b'?', ..] => tag.split_once("?>")?,
            // A declaration may hold further tags.
            [b'!', ..] => tag.split_at(1),
            _ => tag.split_once(ends_tag)?,
        };
        if inside.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !inside.starts_with(['!', '?']) && !inside.ends_with('/') {
            depth += 1;
        }
        if depth > DEEPEST {
            return Some(text.len() - tag.len());
        }
        rest = after;
    }
    None
}
