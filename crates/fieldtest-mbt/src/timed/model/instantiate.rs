//! Turns templates into processes.

use std::collections::HashMap;

use fieldtest_core::text::suggest;

use super::formula::Formula;
use super::network::{Compiled, DrawnEdge, Location, Move, Process, Synchronisation};
use super::syntax::{EdgeSyntax, Item, LocationSyntax, Template};
use crate::expr::ast::{Ast, Binder, Declarator};
use crate::expr::code::{Base, Domain, Node, Space};
use crate::expr::scope::{Element, Symbol, Type, Variable};
use crate::expr::{Binary, Error, Result, Scope};

const MOST_PROCESSES: usize = 1_000;
/// A zone takes the square of this in memory.
const MOST_CLOCKS: usize = 500;
const MOST_MOVES: usize = 500_000;

/// What is passed for a parameter. The parameter decides whether it is the place or the values that count.
struct Argument {
    of: Type,
    place: Option<(Base<i32>, usize)>,
    values: Vec<i32>,
    line: usize,
}

/// Compiles the declarations, and the processes of the `system` line.
pub(super) fn system(model: &mut Compiled, items: &[Item]) -> Result<()> {
    let mut listed = None;
    for item in items {
        match item {
            Item::Declaration(declaration) => model.scope.add(declaration)?,
            Item::System(names) if listed.replace(names).is_some() => {
                return Err(Error::new(names.first().map_or(1, |name| name.1), "there is a second `system` line"));
            }
            _ => {}
        }
    }
    let listed = listed.filter(|names| !names.is_empty());
    for (name, line) in
        listed.ok_or_else(|| Error::new(1, "the model has no `system` line that names its processes"))?
    {
        let (parameters, _) = find(items, name, *line)?;
        for values in free_values(&mut model.scope, parameters, name, *line)? {
            let shown: Vec<_> = values.iter().map(i32::to_string).collect();
            let process = if values.is_empty() { name.clone() } else { format!("{name}({})", shown.join(",")) };
            if model.processes.iter().any(|other| other.name == process) {
                return Err(Error::new(*line, format!("`{process}` is in the `system` line twice")));
            }
            let of = Type::scalar(Element::Data(Domain::Any));
            let arguments =
                values.iter().map(|v| Argument { of: of.clone(), place: None, values: vec![*v], line: *line });
            instantiate(model, items, name, process, arguments.collect(), *line)?;
            if model.processes.len() > MOST_PROCESSES || model.scope.clocks.len() > MOST_CLOCKS {
                return Err(Error::new(
                    *line,
                    format!("there are over {MOST_PROCESSES} processes or {MOST_CLOCKS} clocks"),
                ));
            }
        }
    }
    Ok(())
}

/// The parameters of the template or instance called `name`, and its position among `items`.
fn find<'a>(items: &'a [Item], name: &str, line: usize) -> Result<(&'a [Declarator], usize)> {
    let defined = items.iter().enumerate().filter_map(|(position, item)| match item {
        Item::Template(template) => Some((template.name.as_str(), (&template.parameters[..], position))),
        Item::Instance(instance) => Some((instance.name.as_str(), (&instance.parameters[..], position))),
        _ => None,
    });
    let mut matching = defined.clone().filter(|found| found.0 == name);
    match (matching.next(), matching.next()) {
        (Some((_, found)), None) => Ok(found),
        (Some(_), Some(_)) => Err(Error::new(line, format!("`{name}` is defined twice"))),
        _ => Err(Error::new(line, format!("there is no template `{name}`{}", suggest(name, defined.map(|d| d.0))))),
    }
}

/// Every combination of values for the parameters that the `system` line leaves free.
fn free_values(scope: &mut Scope<i32>, parameters: &[Declarator], name: &str, line: usize) -> Result<Vec<Vec<i32>>> {
    let mut combinations = vec![Vec::new()];
    for parameter in parameters {
        let plain = !parameter.by_reference && parameter.dimensions.is_empty();
        let values = scope.values(&parameter.of).ok().filter(|_| plain);
        let values = values.filter(|values| values.clone().count() * combinations.len() <= MOST_PROCESSES);
        let values = values.ok_or_else(|| {
            Error::new(line, format!("`{name}` needs an argument for `{}`, which is no small range", parameter.name))
        })?;
        let extended = |start: Vec<i32>| values.clone().map(move |value| [&start[..], &[value]].concat());
        combinations = combinations.into_iter().flat_map(extended).collect();
    }
    Ok(combinations)
}

/// Follows instances to their template, and compiles that as `process`.
fn instantiate<'a>(
    model: &mut Compiled,
    mut items: &'a [Item],
    mut name: &'a str,
    process: String,
    mut arguments: Vec<Argument>,
    mut line: usize,
) -> Result<()> {
    loop {
        let (parameters, position) = find(items, name, line)?;
        if parameters.len() != arguments.len() {
            let (wanted, given) = (parameters.len(), arguments.len());
            return Err(Error::new(line, format!("`{name}` takes {wanted} arguments, not {given}")));
        }
        match &items[position] {
            Item::Instance(instance) => {
                arguments = model.scope.block(|scope| {
                    bind(scope, parameters, arguments)?;
                    instance.arguments.iter().map(|ast| argument(scope, ast)).collect()
                })?;
                (items, name, line) = (&items[..position], &instance.template, instance.line);
            }
            Item::Template(template) => {
                model.scope.prefix = format!("{process}.");
                bind(&mut model.scope, parameters, arguments)?;
                add_process(model, process, template)?;
                model.scope.prefix.clear();
                return Ok(());
            }
            _ => return Ok(()),
        }
    }
}

fn argument(scope: &mut Scope<i32>, ast: &Ast) -> Result<Argument> {
    let (place, of) = match scope.place(ast) {
        Ok((place, of)) => (place.subscripts.is_empty().then_some((place.base, place.offset)), of),
        Err(_) => (None, Type::scalar(Element::Data(Domain::Any))),
    };
    let values = match of.element {
        Element::Data(_) => scope.initial_values(ast, &of)?,
        _ => Vec::new(),
    };
    Ok(Argument { of, place, values, line: ast.line })
}

fn bind(scope: &mut Scope<i32>, parameters: &[Declarator], arguments: Vec<Argument>) -> Result<()> {
    for (parameter, Argument { of, place, values, line }) in parameters.iter().zip(arguments) {
        let (name, wanted) = (&parameter.name, scope.declared_type(parameter)?);
        let is_data = matches!(wanted.element, Element::Data(_));
        let unfit = || Error::new(line, format!("this argument does not fit the parameter `{name}`"));
        match place {
            _ if !wanted.takes(&of) => return Err(unfit()),
            Some((base, offset)) if parameter.by_reference || !is_data => {
                let of = Type { element: of.element, constant: wanted.constant || of.constant, ..wanted };
                scope.define(name, Symbol::Place(base, offset, of), line)?;
            }
            _ if is_data && (wanted.constant || !parameter.by_reference) => {
                scope.allocate(name, wanted, Some(values), line)?
            }
            _ => return Err(unfit()),
        }
    }
    Ok(())
}

fn add_process(model: &mut Compiled, name: String, template: &Template) -> Result<()> {
    template.declarations.iter().try_for_each(|declaration| model.scope.add(declaration))?;
    let mut numbers = HashMap::new();
    for (number, LocationSyntax { id, line, .. }) in template.locations.iter().enumerate() {
        if numbers.insert(id.as_str(), number).is_some() {
            return Err(Error::new(*line, format!("there are two locations `{id}`")));
        }
    }
    let number = |id: &str, line| {
        let closest = || suggest(id, template.locations.iter().map(|location| &location.id));
        numbers.get(id).copied().ok_or_else(|| match id {
            "" => Error::new(line, format!("`{}` lacks an initial location, or an edge lacks an end", template.name)),
            _ => Error::new(line, format!("`{}` has no location `{id}`{}", template.name, closest())),
        })
    };
    let slot = model.scope.variables.len();
    let initial = number(&template.initial, template.line)? as i32;
    model.scope.variables.push(Variable { name: name.clone(), initial, domain: Domain::Any });

    let locations = template.locations.iter().map(|written| location(&mut model.scope, written));
    let mut locations = locations.collect::<Result<Vec<_>>>()?;
    let (first_edge, first_move) = (model.edges.len(), model.moves.len());
    for edge @ EdgeSyntax { line, .. } in &template.edges {
        let (source, target, before) = (number(&edge.source, *line)?, number(&edge.target, *line)?, model.moves.len());
        add_moves(&mut model.scope, edge, &edge.select, model.edges.len(), &mut model.moves)?;
        locations[source].outgoing.extend(before..model.moves.len());
        let (process, caption) = (model.processes.len(), edge.caption.clone());
        model.edges.push(DrawnEdge { process, source, target, line: *line, caption });
    }
    // Named last, so that a location does not hide a global variable or channel from the process's own edges.
    for (number, Location { name: location, line, .. }) in locations.iter().enumerate() {
        let is_here = Node::Binary(Binary::Equal, *line, Box::new([Node::Slot(slot), Node::Constant(number as i32)]));
        if model.scope.lookup(&format!("{name}.{location}")).is_none() {
            model.scope.define(location, Symbol::Formula(is_here), *line)?;
        }
    }
    let (edges, moves) = (first_edge..model.edges.len(), first_move..model.moves.len());
    model.processes.push(Process { name, line: template.line, slot, locations, edges, moves, open_timers: Vec::new() });
    Ok(())
}

fn location(scope: &mut Scope<i32>, written: &LocationSyntax) -> Result<Location> {
    let (ast, text) = written.invariant.as_ref().map(|(ast, text)| (ast, text.clone())).unzip();
    let (invariant, line) = (Formula::convex(scope, ast)?, ast.map_or(written.line, |ast| ast.line));
    if invariant.constraints().any(|constraint| !constraint.upper) {
        return Err(Error::unsupported(line, "a lower bound on a clock in an invariant"));
    }
    let (name, urgency, invariant_text) = (written.name.clone(), written.urgency, text.unwrap_or_default());
    Ok(Location { name, line, urgency, invariant, invariant_text, outgoing: Vec::new(), limits: Vec::new() })
}

/// Adds a move for each combination of the values in `select`.
fn add_moves(
    scope: &mut Scope<i32>,
    written: &EdgeSyntax,
    select: &[Binder],
    edge: usize,
    moves: &mut Vec<Move>,
) -> Result<()> {
    if let Some((Binder { name, over }, rest)) = select.split_first() {
        return scope.values(over)?.try_for_each(|value| {
            scope.deeper(over.line, |scope| {
                scope.binding(name, value, |scope| add_moves(scope, written, rest, edge, moves))
            })
        });
    }
    let guard = Formula::convex(scope, written.guard.as_ref())?;
    let sync = written.sync.as_ref().map(|(ast, sends)| synchronisation(scope, ast, *sends)).transpose()?;
    let update = written.update.as_ref().map(|ast| scope.code(|scope| scope.scalar(ast))).transpose()?;
    if sync.as_ref().is_some_and(|sync| sync.urgent) && guard.has_clocks() {
        return Err(Error::new(written.line, "an edge on an urgent channel cannot have a clock in its guard"));
    } else if moves.len() >= MOST_MOVES {
        return Err(Error::new(written.line, format!("`select` makes more than {MOST_MOVES} edges")));
    } else if guard.constant() != Some(false) {
        moves.push(Move { edge, guard, sync, update });
    }
    Ok(())
}

fn synchronisation(scope: &mut Scope<i32>, ast: &Ast, sends: bool) -> Result<Synchronisation> {
    let Some(channel) = scope.numbered(ast, Space::Channel)? else {
        return Err(Error::new(ast.line, format!("`{}` is not a channel", scope.place(ast)?.0.name)));
    };
    let mut sync = Synchronisation { channel, sends, urgent: false };
    let urgent = sync.channels().any(|channel| scope.channels[channel].urgent);
    sync.urgent = urgent;
    Ok(sync)
}
