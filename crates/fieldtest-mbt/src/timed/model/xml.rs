//! Reads UPPAAL's XML format.

use roxmltree::Node;

use super::syntax::{self, EdgeSyntax, Item, LocationSyntax, Template, Urgency};
use crate::expr::parser::Parser;
use crate::expr::{Error, Result};

/// The items of a model, and its queries.
pub(super) fn read(text: &str) -> Result<(Vec<Item>, Vec<String>)> {
    let document = crate::formats::xml::parse(text).map_err(|(line, message)| Error::new(line, message))?;
    let reader = Reader { line_ends: text.match_indices('\n').map(|(at, _)| at).collect() };
    let root = document.root_element();
    if tag(root) != "nta" {
        return Err(Error::new(reader.line(root), format!("an UPPAAL model is an `<nta>`, not a `<{}>`", tag(root))));
    }
    let (mut items, mut queries) = (Vec::new(), Vec::new());
    for element in elements(root) {
        match tag(element) {
            "declaration" | "instantiation" | "system" => items.extend(reader.parse(element, syntax::items)?),
            "template" => items.push(Item::Template(reader.template(element)?)),
            "queries" => queries.extend(element.descendants().filter(|node| tag(*node) == "formula").map(content)),
            _ => reader.refuse(element)?,
        }
    }
    // An editor saves headings too, which hold nothing but a comment.
    queries.retain(|query| Parser::whole(query, 1, |_| Ok(())).is_err());
    Ok((items, queries))
}

fn tag<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

fn elements<'a, 'input>(parent: Node<'a, 'input>) -> impl Iterator<Item = Node<'a, 'input>> {
    parent.children().filter(Node::is_element)
}

fn raw_content(element: Node) -> String {
    element.children().filter(Node::is_text).filter_map(|node| node.text()).collect()
}

fn content(element: Node) -> String {
    raw_content(element).trim().to_owned()
}

/// An element's tag or, for a label, its kind.
fn kind<'a>(element: Node<'a, '_>) -> &'a str {
    element.attribute("kind").filter(|_| tag(element) == "label").unwrap_or(tag(element))
}

struct Reader {
    line_ends: Vec<usize>,
}

impl Reader {
    fn line(&self, node: Node) -> usize {
        self.line_ends.partition_point(|end| *end < node.range().start) + 1
    }

    fn parse<T>(&self, element: Node, rule: impl FnOnce(&mut Parser) -> Result<T>) -> Result<T> {
        Parser::whole(&raw_content(element), self.line(element.first_child().unwrap_or(element)), rule)
    }

    fn attribute(&self, element: Node, name: &str) -> Result<String> {
        let missing = || Error::new(self.line(element), format!("this `<{}>` has no `{name}`", tag(element)));
        element.attribute(name).map(str::to_owned).ok_or_else(missing)
    }

    /// Refuses an element, unless it is empty or only concerns the drawing or UPPAAL's code generator.
    fn refuse(&self, element: Node) -> Result<()> {
        let construct = match kind(element) {
            "nail" | "comments" | "testcode" | "testcodeEnter" | "testcodeExit" => return Ok(()),
            _ if matches!(tag(element), "label" | "imports") && content(element).is_empty() => return Ok(()),
            "branchpoint" => "a probabilistic `branchpoint`".to_owned(),
            other => format!("`{other}`"),
        };
        Err(Error::unsupported(self.line(element), &construct))
    }

    fn template(&self, element: Node) -> Result<Template> {
        let mut template = Template { line: self.line(element), ..Default::default() };
        for child in elements(element) {
            match tag(child) {
                "name" => template.name = content(child),
                "parameter" => template.parameters = self.parse(child, |parser| parser.parameters())?,
                "declaration" => template.declarations.extend(self.parse(child, syntax::declarations)?),
                "location" => template.locations.push(self.location(child)?),
                "init" => template.initial = self.attribute(child, "ref")?,
                "transition" => template.edges.push(self.edge(child)?),
                _ => self.refuse(child)?,
            }
        }
        Ok(template)
    }

    fn location(&self, element: Node) -> Result<LocationSyntax> {
        let id = self.attribute(element, "id")?;
        let mut location = LocationSyntax { name: id.clone(), id, line: self.line(element), ..Default::default() };
        for child in elements(element) {
            match kind(child) {
                "name" if !content(child).is_empty() => location.name = content(child),
                "name" => {}
                "invariant" => location.invariant = self.parse(child, syntax::invariant)?,
                "urgent" => location.urgency = location.urgency.max(Urgency::Urgent),
                "committed" => location.urgency = Urgency::Committed,
                _ => self.refuse(child)?,
            }
        }
        Ok(location)
    }

    fn edge(&self, element: Node) -> Result<EdgeSyntax> {
        let mut edge = EdgeSyntax { line: self.line(element), ..Default::default() };
        for child in elements(element) {
            match kind(child) {
                "source" => edge.source = self.attribute(child, "ref")?,
                "target" => edge.target = self.attribute(child, "ref")?,
                label @ ("select" | "guard") => self.parse(child, |parser| edge.label(label, parser))?,
                "synchronisation" => self.parse(child, |parser| edge.label("sync", parser))?,
                "assignment" => self.parse(child, |parser| edge.label("assign", parser))?,
                _ => self.refuse(child)?,
            }
        }
        Ok(edge)
    }
}
