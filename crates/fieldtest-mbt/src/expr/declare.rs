//! Compiles types, declarations and statements.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::ast::{Ast, BaseType, Declaration, Declarator, Dimension, Kind, Statement, TypeName};
use super::code::{Base, Domain, Function, Node, Place, Space, Store};
use super::scope::{Channel, Element, MOST_SLOTS, Scope, Signature, Symbol, Type, Variable};
use super::{Error, Result, Scalar};

/// What a plain `int` holds.
const INT: Domain = Domain::Between(-32768, 32767);

impl<V: Scalar> Scope<V> {
    fn named_type(&mut self, name: &TypeName) -> Result<Type> {
        let element = match &name.base {
            BaseType::Int(None) if name.constant => Element::Data(Domain::Between(i32::MIN, i32::MAX)),
            BaseType::Int(None) => Element::Data(INT),
            BaseType::Int(Some(range)) => {
                let (least, most) = (self.constant(&range[0])?, self.constant(&range[1])?);
                if least > most {
                    return Err(Error::new(name.line, format!("the range {least} to {most} is empty")));
                }
                Element::Data(Domain::Between(least, most))
            }
            BaseType::Bool => Element::Data(Domain::Boolean),
            BaseType::Clock => Element::Clock,
            &BaseType::Channel { urgent, broadcast } => Element::Channel { urgent, broadcast },
            BaseType::Void => Element::Void,
            BaseType::Named(alias) => match (self.lookup(alias), alias.as_str()) {
                (Some(Symbol::Type(of)), _) => {
                    return Ok(Type { constant: name.constant || of.constant, ..of.clone() });
                }
                (None, "int8_t") => Element::Data(Domain::Between(-128, 127)),
                (None, "uint8_t") => Element::Data(Domain::Between(0, 255)),
                (None, "int16_t") => Element::Data(INT),
                (None, "uint16_t") => Element::Data(Domain::Between(0, 65535)),
                (None, "int32_t") => Element::Data(Domain::Between(i32::MIN, i32::MAX)),
                _ => return Err(Error::new(name.line, format!("`{alias}` is not a type"))),
            },
        };
        Ok(Type { constant: name.constant, ..Type::scalar(element) })
    }

    /// The values of a bounded type, for a select, a quantifier or a free parameter.
    pub(crate) fn values(&mut self, name: &TypeName) -> Result<RangeInclusive<i32>> {
        let of = self.named_type(name)?;
        let (least, most) = of.domain().limits();
        if !of.dimensions.is_empty() || most.abs_diff(least) as usize >= MOST_SLOTS - 1 {
            let message = format!("this needs a range such as `int[0,9]`, of fewer than {MOST_SLOTS} values");
            return Err(Error::new(name.line, message));
        }
        Ok(least..=most)
    }

    fn dimension(&mut self, dimension: &Dimension) -> Result<(i32, usize)> {
        let range = match dimension {
            Dimension::Range(name) => self.values(name)?,
            Dimension::Size(Ast { line, kind: Kind::Name(name) })
                if matches!(self.lookup(name), Some(Symbol::Type(_))) =>
            {
                self.values(&TypeName { line: *line, constant: false, base: BaseType::Named(name.clone()) })?
            }
            Dimension::Size(ast) => match self.constant(ast)? {
                size @ 1.. => 0..=size - 1,
                size => return Err(Error::new(ast.line, format!("an array cannot have {size} elements"))),
            },
        };
        Ok((*range.start(), range.end().abs_diff(*range.start()) as usize + 1))
    }

    pub(crate) fn declared_type(&mut self, declarator: &Declarator) -> Result<Type> {
        let mut of = self.named_type(&declarator.of)?;
        let outer = declarator.dimensions.iter().map(|dimension| self.dimension(dimension));
        of.dimensions.splice(0..0, outer.collect::<Result<Vec<_>>>()?);
        if of.size() > MOST_SLOTS {
            return Err(Error::new(
                declarator.line,
                format!("`{}` has more than {MOST_SLOTS} elements", declarator.name),
            ));
        }
        Ok(of)
    }

    /// Adds a declaration that stands outside any function.
    pub(crate) fn add(&mut self, declaration: &Declaration) -> Result<()> {
        match declaration {
            Declaration::Variables(declarators) => declarators.iter().try_for_each(|declarator| {
                let of = self.declared_type(declarator)?;
                let initial = declarator.initial.as_ref().map(|ast| self.initial_values(ast, &of)).transpose()?;
                self.allocate(&declarator.name, of, initial, declarator.line)
            }),
            Declaration::Types(declarators) => declarators.iter().try_for_each(|declarator| {
                let of = self.declared_type(declarator)?;
                self.define(&declarator.name, Symbol::Type(of), declarator.line)
            }),
            Declaration::Function { signature, parameters, body } => self.function(signature, parameters, body),
        }
    }

    /// The value of `ast`, or of each of its elements, before anything has run.
    pub(crate) fn initial_values(&mut self, ast: &Ast, of: &Type) -> Result<Vec<V>> {
        if !matches!(of.element, Element::Data(_)) {
            return Err(Error::new(ast.line, "a clock or a channel takes no value here"));
        }
        // The values are stored behind the variables so far, and cut off from them.
        let (offset, size) = (self.variables.len(), of.size());
        let code = self.code(|scope| {
            let (base, name) = (Base::Global(Space::State), "the initial value".into());
            let place = Place { base, offset, subscripts: Vec::new(), size, domain: Domain::Any, name, line: ast.line };
            Ok(Node::Store(Box::new(Store { place, operator: None, value: scope.of_type(ast, of)?, postfix: false })))
        })?;
        let mut state = self.initial();
        state.resize(offset + size, V::whole(0));
        code.run(&mut state)?;
        Ok(state.split_off(offset))
    }

    /// Declares a constant, or gives a variable, clock or channel its slots.
    pub(crate) fn allocate(&mut self, name: &str, of: Type, initial: Option<Vec<V>>, line: usize) -> Result<()> {
        let initial = initial.unwrap_or_else(|| vec![V::whole(0); of.size()]).into_iter();
        let initial = initial.map(|value| of.domain().fit(value, name, line)).collect::<Result<Vec<_>>>()?;
        let mut names = vec![self.qualified(name)];
        for &(first, count) in &of.dimensions {
            let indexed = |name| (0..count as i32).map(move |index| format!("{name}[{}]", first + index));
            names = names.into_iter().flat_map(indexed).collect();
        }
        let (space, offset) = match of.element {
            Element::Data(_) if of.constant => {
                let symbol = match of.dimensions.is_empty() {
                    true => Symbol::Formula(Node::Constant(initial[0].clone())),
                    false => Symbol::Place(Base::Table(initial.into()), 0, of),
                };
                return self.define(name, symbol, line);
            }
            Element::Data(domain) => {
                let variables =
                    names.into_iter().zip(initial).map(|(name, initial)| Variable { name, initial, domain });
                (Space::State, append(&mut self.variables, variables))
            }
            Element::Clock => (Space::Clock, append(&mut self.clocks, names)),
            Element::Channel { urgent, broadcast } => {
                let channels = names.into_iter().map(|name| Channel { name, urgent, broadcast });
                (Space::Channel, append(&mut self.channels, channels))
            }
            Element::Void => return Err(Error::new(line, format!("`{name}` cannot be `void`"))),
        };
        if offset + of.size() > MOST_SLOTS {
            return Err(Error::new(line, format!("the model has more than {MOST_SLOTS} variables or channels")));
        }
        self.define(name, Symbol::Place(Base::Global(space), offset, of), line)
    }

    /// Makes room in the frame for a value of type `of`.
    pub(super) fn local(&mut self, name: &str, of: &Type, line: usize) -> Result<Place<V>> {
        let (offset, size) = (self.unit.locals, of.size());
        self.unit.locals += size;
        if !matches!(of.element, Element::Data(_)) {
            return Err(Error::new(line, format!("`{name}` must be a reference, or be declared outside the function")));
        } else if self.unit.locals > MOST_SLOTS {
            return Err(Error::new(line, format!("a function has more than {MOST_SLOTS} variables")));
        }
        Ok(Place {
            base: Base::Local,
            offset,
            subscripts: Vec::new(),
            size,
            domain: of.domain(),
            name: name.into(),
            line,
        })
    }

    fn function(&mut self, signature: &Declarator, declarators: &[Declarator], body: &Statement) -> Result<()> {
        let (name, line) = (&signature.name, signature.line);
        let result = match self.declared_type(signature)? {
            Type { element: Element::Void, .. } => None,
            Type { element: Element::Data(domain), dimensions, .. } if dimensions.is_empty() => Some(domain),
            _ => return Err(Error::unsupported(line, "a function that returns an array, a clock or a channel")),
        };
        let (mut types, mut parameters) = (Vec::new(), Vec::new());
        let (body, unit) = self.in_unit(|scope| {
            scope.block(|scope| {
                for declarator @ Declarator { name, line, by_reference, .. } in declarators {
                    let of = scope.declared_type(declarator)?;
                    let address = Type::scalar(Element::Data(Domain::Any));
                    let place = scope.local(name, if *by_reference { &address } else { &of }, *line)?;
                    let (base, offset) =
                        if *by_reference { (Base::Reference(place.offset), 0) } else { (Base::Local, place.offset) };
                    scope.define(name, Symbol::Place(base, offset, of.clone()), *line)?;
                    parameters.push((place.name, place.size, place.domain));
                    types.push((of, *by_reference));
                }
                scope.statement(body)
            })
        })?;
        let function = Arc::new(Function { name: name.clone(), line, parameters, result, locals: unit.locals, body });
        let signature = Signature { function, parameters: types, footprint: unit.footprint, depth: unit.deepest };
        self.define(name, Symbol::Function(Arc::new(signature)), line)
    }

    pub(super) fn statement(&mut self, statement: &Statement) -> Result<Node<V>> {
        Ok(match statement {
            Statement::Evaluate(ast) => self.typed(ast)?.0,
            Statement::Declare(Declaration::Variables(declarators)) => Node::Sequence(
                declarators.iter().map(|declarator| self.local_variable(declarator)).collect::<Result<_>>()?,
            ),
            Statement::Declare(Declaration::Function { signature, .. }) => {
                return Err(Error::unsupported(signature.line, "a function inside a function"));
            }
            Statement::Declare(types) => self.add(types).map(|()| Node::Sequence(Vec::new()))?,
            Statement::Block(statements) => Node::Sequence(
                self.block(|scope| statements.iter().map(|statement| scope.inner(statement, 1)).collect())?,
            ),
            Statement::If(condition, branches) => {
                let line = condition.line;
                Node::Choice(Box::new([
                    self.scalar(condition)?,
                    self.inner(&branches[0], line)?,
                    self.inner(&branches[1], line)?,
                ]))
            }
            Statement::Loop { condition, body, tests_first } => {
                let line = condition.line;
                Node::Loop(*tests_first, line, Box::new([self.scalar(condition)?, self.inner(body, line)?]))
            }
            Statement::Each(binder, body) => self.block(|scope| {
                let (line, range) = (binder.over.line, scope.values(&binder.over)?.into_inner());
                let of = Type::scalar(Element::Data(Domain::Between(range.0, range.1)));
                let slot = scope.local(&binder.name, &of, line)?.offset;
                scope.define(&binder.name, Symbol::Place(Base::Local, slot, of), line)?;
                Ok(Node::Each(slot, range, line, Box::new(scope.inner(body, line)?)))
            })?,
            Statement::Return(Some(result)) => Node::Return(Box::new(self.scalar(result)?)),
            Statement::Return(None) => Node::Return(Box::new(Node::Sequence(Vec::new()))),
        })
    }

    fn inner(&mut self, statement: &Statement, line: usize) -> Result<Node<V>> {
        self.deeper(line, |scope| scope.statement(statement))
    }

    fn local_variable(&mut self, declarator: &Declarator) -> Result<Node<V>> {
        let (name, line) = (&declarator.name, declarator.line);
        let of = self.declared_type(declarator)?;
        let mut place = self.local(name, &of, line)?;
        let value = match &declarator.initial {
            Some(ast) => self.of_type(ast, &of)?,
            None => {
                place.domain = Domain::Any;
                Node::List(vec![Node::Constant(V::whole(0)); of.size()])
            }
        };
        let symbol = match value.constant() {
            Some(fixed) if of.constant => {
                Symbol::Formula(Node::Constant(of.domain().fit(fixed.clone(), name, line)?))
            }
            _ => Symbol::Place(Base::Local, place.offset, of),
        };
        self.define(name, symbol, line)?;
        Ok(Node::Store(Box::new(Store { place, operator: None, value, postfix: false })))
    }
}

/// Adds `items` to `list`, and returns the position of the first.
fn append<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> usize {
    let first = list.len();
    list.extend(items);
    first
}
