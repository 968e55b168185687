//! Copies roxmltree's tree for sxd-xpath, whose own parser splits text at entities and refuses a DOCTYPE.

use roxmltree::{Document, Node, NodeType};
use sxd_document::{Package, QName, dom};

pub(super) fn for_xpath(source: &Document<'_>) -> Package {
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
