//! A network as it is written, and the grammar of UPPAAL's text format.

use crate::expr::ast::{Ast, Binder, Declaration, Declarator};
use crate::expr::parser::Parser;
use crate::expr::{Error, Result};

/// Something at the top level of a model.
#[derive(Debug, Clone)]
pub(super) enum Item {
    Declaration(Declaration),
    Template(Template),
    /// `Name(parameters) = Template(arguments);`
    Instance(Instance),
    /// The processes, each with its line.
    System(Vec<(String, usize)>),
}

#[derive(Debug, Clone)]
pub(super) struct Instance {
    pub name: String,
    pub line: usize,
    pub parameters: Vec<Declarator>,
    pub template: String,
    pub arguments: Vec<Ast>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Template {
    pub name: String,
    pub line: usize,
    pub parameters: Vec<Declarator>,
    pub declarations: Vec<Declaration>,
    pub locations: Vec<LocationSyntax>,
    /// The `id` of the initial location.
    pub initial: String,
    pub edges: Vec<EdgeSyntax>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Urgency {
    #[default]
    Normal,
    Urgent,
    Committed,
}

#[derive(Debug, Clone, Default)]
pub(super) struct LocationSyntax {
    /// What edges call it.
    pub id: String,
    pub name: String,
    pub line: usize,
    pub urgency: Urgency,
    pub invariant: Option<(Ast, String)>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct EdgeSyntax {
    pub source: String,
    pub target: String,
    pub line: usize,
    pub select: Vec<Binder>,
    pub guard: Option<Ast>,
    /// The channel, and whether the edge sends.
    pub sync: Option<(Ast, bool)>,
    pub update: Option<Ast>,
    /// The labels as they are drawn.
    pub caption: Vec<String>,
}

/// The kinds of label on an edge, as the text format calls them.
pub(super) const EDGE_LABELS: [&str; 4] = ["select", "guard", "sync", "assign"];

impl EdgeSyntax {
    /// Reads a label of one of the [`EDGE_LABELS`] kinds.
    pub(crate) fn label(&mut self, kind: &str, parser: &mut Parser) -> Result<()> {
        if parser.at_end() {
            return Ok(());
        }
        let line = parser.line();
        let (repeated, text) = parser.spelled(|parser| {
            Ok(match kind {
                "select" => !std::mem::replace(&mut self.select, parser.separated(Parser::binder)?).is_empty(),
                "guard" => self.guard.replace(parser.sequence()?).is_some(),
                "sync" => {
                    let (channel, sends) = (parser.postfixed()?, parser.eat("!"));
                    if !sends && !parser.eat("?") {
                        return Err(parser.expected("`!` or `?` after the channel"));
                    }
                    self.sync.replace((channel, sends)).is_some()
                }
                _ => self.update.replace(parser.sequence()?).is_some(),
            })
        })?;
        self.caption.push(text);
        if repeated { Err(Error::new(line, format!("this edge has a second `{kind}`"))) } else { Ok(()) }
    }
}

pub(super) fn invariant(parser: &mut Parser) -> Result<Option<(Ast, String)>> {
    let absent = parser.at_end() || parser.peek(0) == "}";
    (!absent).then(|| parser.spelled(Parser::sequence)).transpose()
}

/// The declarations of a template.
pub(super) fn declarations(parser: &mut Parser) -> Result<Vec<Declaration>> {
    let mut found = Vec::new();
    while !parser.at_end() && parser.peek(0) != "state" {
        if !parser.eat(";") {
            found.push(parser.declaration()?);
        }
    }
    Ok(found)
}

/// A whole file in the text format, or the global or system declarations of an XML one.
pub(super) fn items(parser: &mut Parser) -> Result<Vec<Item>> {
    let mut found = Vec::new();
    while !parser.at_end() {
        let line = parser.line();
        match (parser.peek(0), parser.peek(1)) {
            (";", _) => parser.expect(";")?,
            // A Gantt chart and a progress measure steer UPPAAL's display and search, not the behaviour.
            ("gantt" | "progress", "{") => parser.skip_past("}"),
            (word @ ("before_update" | "after_update" | "IO"), next) if next != "=" => {
                return Err(Error::unsupported(line, &format!("`{word}`")));
            }
            ("process", _) => found.push(Item::Template(template(parser)?)),
            ("system", _) => found.push(system(parser)?),
            (_, "=" | ":=" | "(") => found.push(Item::Instance(instance(parser)?)),
            _ => found.push(Item::Declaration(parser.declaration()?)),
        }
    }
    Ok(found)
}

fn system(parser: &mut Parser) -> Result<Item> {
    parser.expect("system")?;
    let processes = parser.separated(named)?;
    if parser.peek(0) == "<" {
        return Err(Error::unsupported(parser.line(), "a process priority (`<` in the `system` line)"));
    }
    parser.expect(";")?;
    Ok(Item::System(processes))
}

fn named(parser: &mut Parser) -> Result<(String, usize)> {
    let line = parser.line();
    Ok((parser.name()?, line))
}

fn bracketed_parameters(parser: &mut Parser) -> Result<Vec<Declarator>> {
    if !parser.eat("(") {
        return Ok(Vec::new());
    }
    let parameters = parser.parameters()?;
    parser.expect(")")?;
    Ok(parameters)
}

fn instance(parser: &mut Parser) -> Result<Instance> {
    let ((name, line), parameters) = (named(parser)?, bracketed_parameters(parser)?);
    if !parser.eat(":=") {
        parser.expect("=")?;
    }
    let template = parser.name()?;
    parser.expect("(")?;
    let arguments = parser.until(")", Parser::expression)?;
    parser.expect(";")?;
    Ok(Instance { name, line, parameters, template, arguments })
}

fn template(parser: &mut Parser) -> Result<Template> {
    parser.expect("process")?;
    let ((name, line), parameters) = (named(parser)?, bracketed_parameters(parser)?);
    parser.expect("{")?;
    let declarations = declarations(parser)?;
    parser.expect("state")?;
    let mut locations = parser.until(";", location)?;
    while !parser.eat("init") {
        let urgency = match parser.peek(0) {
            "commit" => Urgency::Committed,
            "urgent" => Urgency::Urgent,
            "branchpoint" => return Err(Error::unsupported(parser.line(), "a probabilistic `branchpoint`")),
            _ => return Err(parser.expected("`init`")),
        };
        parser.name()?;
        for (name, line) in parser.until(";", named)? {
            let location = locations.iter_mut().find(|location| location.id == name);
            location.ok_or_else(|| Error::new(line, format!("there is no location `{name}`")))?.urgency = urgency;
        }
    }
    let initial = parser.name()?;
    parser.expect(";")?;
    let mut source = String::new();
    let edges = if parser.eat("trans") { parser.until(";", |parser| edge(parser, &mut source))? } else { Vec::new() };
    parser.expect("}")?;
    Ok(Template { name, line, parameters, declarations, locations, initial, edges })
}

fn location(parser: &mut Parser) -> Result<LocationSyntax> {
    let (name, line) = named(parser)?;
    let mut location = LocationSyntax { id: name.clone(), name, line, ..Default::default() };
    if parser.eat("{") {
        location.invariant = invariant(parser)?;
        if parser.peek(0) == ";" {
            return Err(Error::unsupported(line, "an exponential rate"));
        }
        parser.expect("}")?;
    }
    Ok(location)
}

/// An edge that names no source has that of the edge before.
fn edge(parser: &mut Parser, source: &mut String) -> Result<EdgeSyntax> {
    let line = parser.line();
    if parser.peek(0) != "->" {
        *source = parser.name()?;
    }
    parser.expect("->")?;
    let mut edge = EdgeSyntax { source: source.clone(), target: parser.name()?, line, ..Default::default() };
    parser.expect("{")?;
    while !parser.eat("}") {
        let (kind, line) = named(parser)?;
        if !EDGE_LABELS.contains(&kind.as_str()) {
            return Err(Error::unsupported(line, &format!("the label `{kind}` on an edge")));
        }
        edge.label(&kind, parser)?;
        parser.expect(";")?;
    }
    Ok(edge)
}
