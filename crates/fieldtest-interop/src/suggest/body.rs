//! The parts of a JSON, XML, form or plain body.

use std::collections::HashMap;

use roxmltree::{ExpandedName, Node};
use url::form_urlencoded;

use super::{MAX_BODY_PARTS, Part, Section, named, quote};
use crate::Event;
use crate::rule::message::{Message, parse_xml};
use crate::rule::value::Value;

pub(super) fn parts(event: &Event) -> Vec<Part> {
    let (message, mut parts) = (Message::new(event), Vec::new());
    let whole = |name: &str, value: serde_json::Value| Part::new(Section::Body, name, name.to_owned(), &value);
    let bytes = message.bytes().unwrap_or_default();
    let is_form = event.headers_named("content-type").any(|media| media.to_lowercase().contains("form-urlencoded"));
    match (message.json(), message.text()) {
        _ if bytes.is_empty() => {}
        (Ok(json), _) => json_parts(json, "$", &mut parts),
        (_, Err(_)) => parts.extend([whole("hex", hex::encode(bytes).into()), whole("size", bytes.len().into())]),
        _ if is_form => parts = named(Section::Body, "form", form_urlencoded::parse(bytes).into_owned()),
        (_, Ok(text)) => match parse_xml(&text) {
            Ok(document) => xml_parts(document.root(), "", "", &mut parts),
            Err(_) => parts.push(whole("body", text.as_ref().into())),
        },
    }
    parts.truncate(MAX_BODY_PARTS);
    parts
}

fn json_parts(value: &Value<'_>, path: &str, parts: &mut Vec<Part>) {
    let selector = || format!("jsonpath {}", quote(path));
    match value {
        _ if parts.len() >= MAX_BODY_PARTS => {}
        Value::Object(members) if !members.is_empty() => {
            members.iter().for_each(|(key, member)| json_parts(member, &format!("{path}{}", member_step(key)), parts));
        }
        Value::List(items) => {
            let count = Part::new(Section::Body, &format!("{path} count"), selector() + " count", &items.len().into());
            parts.push(Part { loose_rule: selector() + " isList", ..count });
            items.iter().enumerate().for_each(|(index, item)| json_parts(item, &format!("{path}[{index}]"), parts));
        }
        _ => parts.push(Part::new(Section::Body, path, selector(), &value.to_json())),
    }
}

fn member_step(key: &str) -> String {
    let is_word = key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match () {
        () if is_word => format!(".{key}"),
        () if key.contains(|c: char| c.is_control() || c == '\'' || c == '\\') => format!("[{}]", quote(key)),
        () => format!("['{key}']"),
    }
}

/// `path` selects `parent`; `shown` is the same without the clutter that namespaces need.
fn xml_parts(parent: Node<'_, '_>, path: &str, shown: &str, parts: &mut Vec<Part>) {
    let part = |path: &str, shown: &str, text: &str| {
        Part::new(Section::Body, shown, format!("xpath {}", quote(path)), &text.into())
    };
    for attribute in parent.attributes() {
        let step = name_test(attribute.name(), attribute.namespace());
        parts.push(part(&format!("{path}/@{step}"), &format!("{shown}/@{}", attribute.name()), attribute.value()));
    }
    let children = || parent.children().filter(Node::is_element);
    if children().next().is_none() {
        let text: String = parent.children().filter(Node::is_text).filter_map(|text| text.text()).collect();
        parts.push(part(path, shown, &text));
    }
    // For each name: how many children have it, how many have been seen, and whether any is in a namespace.
    let mut counts = HashMap::<&str, (usize, usize, bool)>::new();
    for name in children().map(|child| child.tag_name()) {
        let (total, _, in_namespace) = counts.entry(local(name)).or_default();
        (*total, *in_namespace) = (*total + 1, *in_namespace || name.namespace().is_some_and(|uri| !uri.is_empty()));
    }
    for child in children() {
        let name = local(child.tag_name());
        let Some((total, seen, in_namespace)) = counts.get_mut(name).filter(|_| parts.len() < MAX_BODY_PARTS) else {
            return;
        };
        *seen += 1;
        let index = if *total > 1 { format!("[{seen}]") } else { String::new() };
        let step = name_test(name, in_namespace.then_some(""));
        xml_parts(child, &format!("{path}/{step}{index}"), &format!("{shown}/{name}{index}"), parts);
    }
}

fn local<'a>(name: ExpandedName<'_, 'a>) -> &'a str {
    name.name()
}

/// A test of a name that needs no prefix to be bound.
fn name_test(name: &str, namespace: Option<&str>) -> String {
    namespace.map_or_else(|| name.to_owned(), |_| format!("*[local-name()='{name}']"))
}
