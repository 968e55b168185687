//! Names, and the slots that they stand for.

use std::collections::HashMap;
use std::sync::Arc;

use super::code::{Base, Code, Domain, Footprint, Function, Node, Place, Space};
use super::parser::Parser;
use super::{Error, Result, Scalar, Value};

/// How many variables, clocks or channels there may be, counting each element of an array.
pub(super) const MOST_SLOTS: usize = 1 << 16;

/// The variables of one model, and the compiler of code over them.
#[derive(Clone, Debug)]
pub struct Scope<V = Value> {
    pub(crate) variables: Vec<Variable<V>>,
    pub(crate) clocks: Vec<String>,
    pub(crate) channels: Vec<Channel>,
    /// The global names first, the innermost block's last.
    pub(super) layers: Vec<HashMap<String, Symbol<V>>>,
    /// What the names of new slots begin with.
    pub(crate) prefix: String,
    /// The value of a variable that comes into being by its mention, if any may.
    undeclared: Option<V>,
    pub(super) unit: Unit,
    /// How many nodes have been compiled. Quantifiers and templates multiply them.
    pub(super) nodes: usize,
}

/// What is known of the function, guard or update being compiled.
#[derive(Clone, Debug, Default)]
pub(super) struct Unit {
    pub locals: usize,
    pub footprint: Footprint,
    pub depth: usize,
    pub deepest: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Variable<V> {
    pub name: String,
    pub initial: V,
    pub domain: Domain,
}

#[derive(Clone, Debug)]
pub(crate) struct Channel {
    pub name: String,
    pub urgent: bool,
    pub broadcast: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    Data(Domain),
    Clock,
    Channel { urgent: bool, broadcast: bool },
    Void,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub element: Element,
    /// The first index and the length of each dimension, outermost first.
    pub dimensions: Vec<(i32, usize)>,
    pub constant: bool,
}

impl Type {
    pub(crate) fn scalar(element: Element) -> Self {
        Self { element, dimensions: Vec::new(), constant: false }
    }

    pub(crate) fn size(&self) -> usize {
        self.dimensions.iter().fold(1, |size, (_, count)| size.saturating_mul(*count))
    }

    pub(crate) fn domain(&self) -> Domain {
        if let Element::Data(domain) = self.element { domain } else { Domain::Any }
    }

    /// Whether a value of type `other` can stand for one of this type.
    pub(crate) fn takes(&self, other: &Self) -> bool {
        let lengths = |of: &Self| of.dimensions.iter().map(|d| d.1).collect::<Vec<_>>();
        let kind = |of: &Self| std::mem::discriminant(&of.element);
        kind(self) == kind(other) && lengths(self) == lengths(other)
    }
}

#[derive(Debug)]
pub(crate) struct Signature<V> {
    pub function: Arc<Function<V>>,
    /// Each parameter's type, and whether it is a reference.
    pub parameters: Vec<(Type, bool)>,
    pub footprint: Footprint,
    pub depth: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Symbol<V> {
    /// A constant, or a test such as "this process is in that location".
    Formula(Node<V>),
    Place(Base<V>, usize, Type),
    Type(Type),
    Function(Arc<Signature<V>>),
}

impl Default for Scope {
    fn default() -> Self {
        Self::new()
    }
}

impl Scope {
    /// A scope in which a name that was not declared is an error.
    pub fn new() -> Self {
        Self::empty()
    }

    /// A scope in which any name is a variable, as in a script. Reading it before it is
    /// assigned is an error.
    pub fn open() -> Self {
        Self { undeclared: Some(Value::Undefined), ..Self::empty() }
    }

    /// Gives the code compiled from now on variables of its own, listed as `namespace.name`.
    /// Those written `global.name` stay shared.
    pub fn enter(&mut self, namespace: &str) {
        self.prefix = format!("{namespace}.");
    }

    /// Adds a variable, and returns its slot in a state.
    pub fn declare(&mut self, name: &str, initial: impl Into<Value>) -> Result<usize> {
        self.add_untyped(name, initial.into(), 1)
    }

    /// Compiles an expression that changes nothing, such as a guard.
    pub fn expression(&mut self, text: &str) -> Result<Code> {
        let ast = Parser::whole(text, 1, |parser| {
            parser.script = true;
            let ast = parser.expression();
            parser.eat(";");
            ast
        })?;
        self.pure(&ast)
    }

    /// Compiles statements, such as an update. Semicolons or line ends separate them.
    pub fn statements(&mut self, text: &str) -> Result<Code> {
        let block = Parser::whole(text, 1, |parser| {
            parser.script = true;
            parser.statements()
        })?;
        self.code(|scope| scope.statement(&block))
    }

    /// The slot of the variable that code compiled now would call `name`.
    pub fn slot(&self, name: &str) -> Option<usize> {
        match self.lookup(name)? {
            Symbol::Place(Base::Global(Space::State), slot, _) => Some(*slot),
            _ => None,
        }
    }
}

impl<V: Scalar> Scope<V> {
    pub(crate) fn empty() -> Self {
        Self {
            variables: Vec::new(),
            clocks: Vec::new(),
            channels: Vec::new(),
            layers: vec![HashMap::new()],
            prefix: String::new(),
            undeclared: None,
            unit: Unit::default(),
            nodes: 0,
        }
    }

    /// The state in which every variable has its first value.
    pub fn initial(&self) -> Vec<V> {
        self.variables.iter().map(|variable| variable.initial.clone()).collect()
    }

    /// The name of the variable in each slot.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().map(|variable| variable.name.as_str())
    }

    pub(crate) fn lookup(&self, name: &str) -> Option<&Symbol<V>> {
        let inner = self.layers[1..].iter().rev().find_map(|layer| layer.get(name));
        inner.or_else(|| self.layers[0].get(&self.qualified(name))).or_else(|| self.layers[0].get(name))
    }

    pub(super) fn qualified(&self, name: &str) -> String {
        if name.starts_with("global.") { name.to_owned() } else { format!("{}{name}", self.prefix) }
    }

    pub(super) fn resolve(&mut self, name: &str, line: usize) -> Result<Symbol<V>> {
        if let Some(undefined) = self.undeclared.clone()
            && self.lookup(name).is_none()
        {
            self.add_untyped(name, undefined, line)?;
        }
        self.lookup(name).cloned().ok_or_else(|| Error::new(line, format!("`{name}` is not declared")))
    }

    fn add_untyped(&mut self, name: &str, initial: V, line: usize) -> Result<usize> {
        let slot = self.variables.len();
        let of = Type::scalar(Element::Data(Domain::Any));
        self.define_in(0, name, Symbol::Place(Base::Global(Space::State), slot, of), line)?;
        self.variables.push(Variable { name: self.qualified(name), initial, domain: Domain::Any });
        Ok(slot)
    }

    /// Gives `name` a meaning in the innermost block or, outside any, under the current prefix.
    pub(crate) fn define(&mut self, name: &str, symbol: Symbol<V>, line: usize) -> Result<()> {
        self.define_in(self.layers.len() - 1, name, symbol, line)
    }

    fn define_in(&mut self, layer: usize, name: &str, symbol: Symbol<V>, line: usize) -> Result<()> {
        let key = if layer == 0 { self.qualified(name) } else { name.to_owned() };
        match self.layers[layer].insert(key, symbol) {
            Some(_) => Err(Error::new(line, format!("`{name}` is declared twice"))),
            None => Ok(()),
        }
    }

    /// Runs `compile` in a block of its own.
    pub(crate) fn block<T>(&mut self, compile: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.layers.push(HashMap::new());
        let compiled = compile(self);
        self.layers.pop();
        compiled
    }

    /// Runs `compile` in a block in which `name` is the constant `value`.
    pub(crate) fn binding<T>(
        &mut self,
        name: &str,
        value: i32,
        compile: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.block(|scope| {
            scope.define(name, Symbol::Formula(Node::Constant(V::whole(value))), 0)?;
            compile(scope)
        })
    }

    /// Runs `compile` for a piece of code with a frame and a footprint of its own.
    pub(super) fn in_unit<T>(&mut self, compile: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Unit)> {
        let fresh = Unit { depth: self.unit.depth, ..Unit::default() };
        let outer = std::mem::replace(&mut self.unit, fresh);
        let compiled = compile(self);
        let unit = std::mem::replace(&mut self.unit, outer);
        Ok((compiled?, unit))
    }

    pub(crate) fn code(&mut self, compile: impl FnOnce(&mut Self) -> Result<Node<V>>) -> Result<Code<V>> {
        let (root, Unit { locals, footprint, .. }) = self.in_unit(compile)?;
        Ok(Code { root, locals, footprint })
    }

    /// Notes that the code being compiled reads or writes `place`.
    pub(super) fn touch(&mut self, place: &Place<V>, writes: bool) {
        let footprint = &mut self.unit.footprint;
        match place.base {
            Base::Global(space) => {
                let set = if writes { &mut footprint.written } else { &mut footprint.read };
                set.extend(place.reach().map(|slot| (space, slot)));
                self.nodes += place.reach().len() / 16;
            }
            Base::Reference(_) => footprint.writes_references |= writes,
            Base::Local | Base::Table(_) => {}
        }
    }
}
