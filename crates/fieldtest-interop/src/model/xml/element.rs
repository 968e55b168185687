use std::fmt::Display;

use fieldtest_core::text::suggest;
use fieldtest_core::{Located, Location};
use roxmltree::Node;

use crate::model::draft::Lines;

/// An element of a model file, which knows its line.
#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    node: Node<'a, 'a>,
    lines: &'a Lines<'a>,
}

impl<'a> Element<'a> {
    pub(super) fn new(node: Node<'a, 'a>, lines: &'a Lines<'a>) -> Self {
        Self { node, lines }
    }

    pub(super) fn name(self) -> &'a str {
        self.node.tag_name().name()
    }

    pub(super) fn location(self) -> Location {
        self.lines.at(self.node.range().start)
    }

    pub(super) fn problem(self, message: impl Display) -> Located {
        Located::at(self.location(), message)
    }

    pub(super) fn all_children(self) -> impl Iterator<Item = Self> {
        self.node.children().filter(Node::is_element).map(move |node| Self { node, ..self })
    }

    pub(super) fn children(self, name: &'a str) -> impl Iterator<Item = Self> {
        self.all_children().filter(move |child| child.name() == name)
    }

    /// Refuses children other than these, since to pass over one would change what the model means.
    pub(super) fn holding(self, known: &[&str]) -> Result<Self, Located> {
        self.all_children().find(|child| !known.contains(&child.name())).map_or(Ok(self), |child| {
            let (outer, name) = (self.name(), child.name());
            Err(child.problem(format!("<{name}> inside <{outer}> is not supported{}", suggest(name, known))))
        })
    }

    /// The `item`s inside any child called `list`.
    pub(super) fn list(self, list: &'a str, item: &'a str) -> Result<Vec<Self>, Located> {
        let lists: Result<Vec<_>, _> = self.children(list).map(|list| list.holding(&[item])).collect();
        Ok(lists?.into_iter().flat_map(Self::all_children).collect())
    }

    pub(super) fn optional_text(self, child: &'a str) -> Option<String> {
        let child = self.children(child).next()?.node;
        // A body may be written as XML in place, with no CDATA around it.
        let inline = child.first_element_child().map(|inner| &child.document().input_text()[inner.range()]);
        let text = || child.children().filter(Node::is_text).filter_map(|node| node.text()).collect::<String>();
        Some(inline.map_or_else(text, str::to_owned).trim().to_owned())
    }

    pub(super) fn text_of(self, child: &'a str) -> Result<String, Located> {
        self.optional_text(child).ok_or_else(|| self.problem(format!("<{}> needs a <{child}>", self.name())))
    }
}
