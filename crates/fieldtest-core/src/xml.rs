//! Reading XML within limits, behind the feature `xml`.

use std::borrow::Cow;
use std::path::Path;

use encoding_rs::Encoding;
use roxmltree::{Document, ParsingOptions};

use crate::{Located, Location, text};

const MAX_DEPTH: usize = 128;
const MAX_ATTRIBUTES: usize = 256;
const MAX_NAMESPACES: usize = 128;

/// Reads an XML file in the encoding that it declares. The default is UTF-8, and a byte order mark overrides both.
pub fn read(path: impl AsRef<Path>, max_bytes: u64) -> Result<String, Located> {
    let bytes = text::read_bytes(&path, max_bytes)?;
    let encoding = declared_encoding(&bytes).unwrap_or(encoding_rs::UTF_8);
    text::decode_as(encoding, &bytes).map(Cow::into_owned).map_err(|error| error.in_file(path))
}

/// Parses a document of at most `max_nodes`. An error's message lacks its subject, as in "is not well-formed XML: …".
///
/// A DOCTYPE is allowed. Its address is never fetched, and entities are never expanded.
pub fn parse(text: &str, max_nodes: u32) -> Result<Document<'_>, Located> {
    check_limits(text)?;
    let options = ParsingOptions { allow_dtd: true, nodes_limit: max_nodes, ..ParsingOptions::default() };
    Document::parse_with_options(text, options).map_err(|cause| match cause {
        roxmltree::Error::NodesLimitReached => Located::new(format_args!("has more than {max_nodes} nodes")),
        _ => Located::at(Location::line(cause.pos().row as usize), format_args!("is not well-formed XML: {cause}")),
    })
}

/// The encoding named after `key` in a Content-Type or an XML declaration.
pub fn encoding_after(key: &str, text: &[u8]) -> Option<&'static Encoding> {
    let text = String::from_utf8_lossy(text).to_ascii_lowercase();
    let label = text.split_once(key)?.1.split(['"', '\'', ';']).find(|part| !part.is_empty())?;
    Encoding::for_label(label.as_bytes())
}

/// The encoding that a document's declaration names. One that is legible as ASCII cannot really be UTF-16.
pub fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    encoding_after("encoding=", bytes.strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?)
        .map(Encoding::output_encoding)
}

/// A flat scan for what would overflow a parser's stack or take it more than linear time.
pub fn check_limits(text: &str) -> Result<(), Located> {
    // For each open element, the namespace declarations in scope.
    let (mut open, mut at) = (Vec::new(), 0);
    while let Some(found) = text[at..].find('<') {
        let start = at + found;
        let tag = &text[start..];
        let refuse = |what: String| Err(Located::at(Location::offset(text, start), what));
        let verbatim = [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?", "?>")];
        if let Some((opening, close)) = verbatim.iter().find(|(opening, _)| tag.starts_with(opening)) {
            at = start + tag[opening.len()..].find(close).map_or(tag.len(), |end| opening.len() + end + close.len());
            continue;
        }
        let (tag, attributes) = up_to_close(tag);
        at = start + tag.len();
        let namespaces = open.last().unwrap_or(&0) + tag.matches("xmlns").count();
        if tag.starts_with("<!") {
            if tag.contains('[') {
                return refuse("has a DOCTYPE with declarations of its own; entities are never loaded".to_owned());
            }
        } else if tag.starts_with("</") {
            open.pop();
        } else if !tag.ends_with("/>") {
            open.push(namespaces);
        }
        if namespaces > MAX_NAMESPACES {
            return refuse(format!("has more than {MAX_NAMESPACES} namespace declarations in scope"));
        }
        if open.len() > MAX_DEPTH {
            return refuse(format!("is nested more than {MAX_DEPTH} elements deep"));
        }
        if attributes > MAX_ATTRIBUTES {
            return refuse(format!("has an element with more than {MAX_ATTRIBUTES} attributes"));
        }
    }
    Ok(())
}

/// A tag up to its `>`, and how many quoted values it has.
fn up_to_close(text: &str) -> (&str, usize) {
    let (mut quote, mut values) = (None, 0);
    for (index, byte) in text.bytes().enumerate() {
        match (quote, byte) {
            (None, b'>') => return (&text[..=index], values),
            (None, b'"' | b'\'') => (quote, values) = (Some(byte), values + 1),
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
    }
    (text, values)
}
