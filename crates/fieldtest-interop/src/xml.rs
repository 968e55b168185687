//! Reads XML within limits. roxmltree does the parsing, since sxd-document's parser splits text at entities and
//! refuses a DOCTYPE; the tree is then copied for sxd-xpath.

use encoding_rs::Encoding;
use fieldtest_core::{Located, Location};
use roxmltree::{Document, Node, NodeType, ParsingOptions};
use sxd_document::{Package, QName, dom};

const MAX_DEPTH: usize = 128;
const MAX_ATTRIBUTES: usize = 256;
const MAX_NAMESPACES: usize = 128;
const MAX_NODES: u32 = 250_000;

/// The encoding named after `key` in a Content-Type or an XML declaration.
pub(crate) fn encoding_after(key: &str, text: &[u8]) -> Option<&'static Encoding> {
    let text = String::from_utf8_lossy(text).to_ascii_lowercase();
    let label = text.split_once(key)?.1.split(['"', '\'', ';']).find(|part| !part.is_empty())?;
    Encoding::for_label(label.as_bytes())
}

pub(crate) fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    encoding_after("encoding=", bytes.strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?)
}

/// A flat scan for what would overflow a parser's stack or take it more than linear time.
pub(crate) fn check_limits(text: &str) -> Result<(), Located> {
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

/// Parses text that has passed [`check_limits`].
pub(crate) fn parse(text: &str) -> Result<Document<'_>, roxmltree::Error> {
    let options = ParsingOptions { allow_dtd: true, nodes_limit: MAX_NODES, ..ParsingOptions::default() };
    Document::parse_with_options(text, options)
}

pub(crate) fn for_xpath(source: &Document<'_>) -> Package {
    let package = Package::new();
    let document = package.as_document();
    document.root().append_child(copy(source.root_element(), document));
    package
}

fn copy<'d>(source: Node<'_, '_>, document: dom::Document<'d>) -> dom::Element<'d> {
    let name = source.tag_name();
    let namespace = name.namespace().filter(|uri| !uri.is_empty());
    let element = document.create_element(QName::with_namespace_uri(namespace, name.name()));
    // XPath's `name()` gives the prefix as it was written.
    let prefix_at = |offset: usize, uri: Option<&str>| {
        let written = source.document().input_text()[offset..].split(['>', '/', '=', ' ', '\t', '\r', '\n']).next()?;
        let (prefix, _) = written.split_once(':')?;
        element.register_prefix(prefix, uri?);
        Some(prefix)
    };
    element.set_preferred_prefix(prefix_at(source.range().start + 1, namespace));
    for attribute in source.attributes() {
        let name = QName::with_namespace_uri(attribute.namespace(), attribute.name());
        let prefix = prefix_at(attribute.range().start, attribute.namespace());
        element.set_attribute_value(name, attribute.value()).set_preferred_prefix(prefix);
    }
    for child in source.children() {
        match (child.node_type(), child.text(), child.pi()) {
            (NodeType::Element, ..) => element.append_child(copy(child, document)),
            (NodeType::Text, Some(text), _) => element.append_child(document.create_text(text)),
            (NodeType::Comment, Some(text), _) => element.append_child(document.create_comment(text)),
            (.., Some(pi)) => element.append_child(document.create_processing_instruction(pi.target, pi.value)),
            _ => {}
        }
    }
    element
}
