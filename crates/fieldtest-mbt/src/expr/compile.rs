//! Compiles expressions.

use super::ast::{Ast, Binary, Fold, Kind, Unary};
use super::code::{Base, Code, Domain, Node, Place, Space, Store, Subscript};
use super::eval::{Machine, position};
use super::scope::{Element, Scope, Symbol, Type};
use super::{Error, Result, Scalar};

/// How deep compiled code may be, through all the functions that it calls.
const DEEPEST: usize = 300;
const MOST_NODES: usize = 4_000_000;

type Typed<V> = (Node<V>, Type);

fn data() -> Type {
    Type::scalar(Element::Data(Domain::Any))
}

/// The constants that UPPAAL declares for every model.
fn type_limit(name: &str) -> Option<i32> {
    Some(match name {
        "INT8_MIN" => i8::MIN.into(),
        "INT8_MAX" => i8::MAX.into(),
        "UINT8_MAX" => u8::MAX.into(),
        "INT16_MIN" => i16::MIN.into(),
        "INT16_MAX" => i16::MAX.into(),
        "UINT16_MAX" => u16::MAX.into(),
        "INT32_MIN" => i32::MIN,
        "INT32_MAX" => i32::MAX,
        _ => return None,
    })
}

/// `node`, or its value if all of its operands are constant and computing it succeeds.
fn folded<V: Scalar>(node: Node<V>) -> Node<V> {
    let operands = match &node {
        Node::Unary(_, _, operand) => std::slice::from_ref(&**operand),
        Node::Binary(_, _, operands) => &operands[..],
        Node::Fold(_, _, operands) => operands,
        Node::Choice(operands) => &operands[..],
        _ => return node,
    };
    if operands.iter().all(|operand| operand.constant().is_some())
        && let Ok(value) = Machine::reading(&[], 0).value(&node)
    {
        return Node::Constant(value);
    }
    node
}

impl<V: Scalar> Scope<V> {
    /// Compiles an expression that must change nothing.
    pub(crate) fn pure(&mut self, ast: &Ast) -> Result<Code<V>> {
        let code = self.code(|scope| scope.scalar(ast))?;
        self.unchanging(code, ast.line)
    }

    fn unchanging(&self, code: Code<V>, line: usize) -> Result<Code<V>> {
        let name = match code.footprint.written.first() {
            None => return Ok(code),
            Some(&(Space::Clock, slot)) => &self.clocks[slot],
            Some(&(_, slot)) => &self.variables[slot].name,
        };
        Err(Error::new(line, format!("this changes `{name}`, which only an update may do (`==` compares)")))
    }

    /// Compiles code that gives the number of a clock or a channel, if `ast` names one in `space`.
    pub(crate) fn numbered(&mut self, ast: &Ast, space: Space) -> Result<Option<Code<V>>> {
        let mut array = ast;
        while let Kind::Index(parts) = &array.kind {
            array = &parts[0];
        }
        let symbol = self.path(array).ok().and_then(|name| self.lookup(&name));
        if !matches!(symbol, Some(Symbol::Place(Base::Global(found), ..)) if *found == space) {
            return Ok(None);
        }
        let code = self.code(|scope| {
            let (place, of) = scope.place(ast)?;
            if !of.dimensions.is_empty() {
                return Err(Error::new(ast.line, format!("`{}` is an array: it needs an index", place.name)));
            }
            scope.touch(&place, false);
            Ok(match place.subscripts.is_empty() {
                true => Node::Constant(V::whole(place.offset as i32)),
                false => Node::Address(Box::new(place)),
            })
        })?;
        self.unchanging(code, ast.line).map(Some)
    }

    /// The value of an expression that reads no variable.
    pub(crate) fn constant(&mut self, ast: &Ast) -> Result<i32> {
        let code = self.pure(ast)?;
        let fixed = code.footprint.read.is_empty() && (code.constant().is_some() || self.unit.locals == 0);
        let value = fixed.then(|| code.value(&[])).transpose()?.and_then(|value| value.as_whole());
        value.ok_or_else(|| Error::new(ast.line, "this must be a constant whole number"))
    }

    pub(crate) fn scalar(&mut self, ast: &Ast) -> Result<Node<V>> {
        self.of_type(ast, &data())
    }

    /// Compiles a value for a variable or parameter of type `wanted`.
    pub(super) fn of_type(&mut self, ast: &Ast, wanted: &Type) -> Result<Node<V>> {
        if let (Kind::List(elements), Some((_, count))) = (&ast.kind, wanted.dimensions.first()) {
            if elements.len() != *count {
                return Err(Error::new(ast.line, format!("expected {count} values, found {}", elements.len())));
            }
            let inner = Type { dimensions: wanted.dimensions[1..].to_vec(), ..*wanted };
            let elements = elements.iter().map(|element| self.of_type(element, &inner));
            return Ok(Node::List(elements.collect::<Result<_>>()?));
        }
        let (node, found) = self.typed(ast)?;
        let cause = match found.element {
            _ if wanted.takes(&found) => return Ok(node),
            Element::Void => "this gives no value",
            _ if wanted.dimensions.is_empty() => "an array needs an index here",
            _ => "this is not an array of the same size",
        };
        Err(Error::new(ast.line, cause))
    }

    /// Runs `compile` one level deeper in the code.
    pub(crate) fn deeper<T>(&mut self, line: usize, compile: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.nodes += 1;
        self.unit.deepest = self.unit.deepest.max(self.unit.depth + 1);
        if self.nodes > MOST_NODES {
            return Err(Error::new(line, format!("the model expands to more than {MOST_NODES} operations")));
        } else if self.unit.deepest > DEEPEST {
            return Err(Error::new(line, format!("code and calls nest more than {DEEPEST} levels deep")));
        }
        self.unit.depth += 1;
        let compiled = compile(self);
        self.unit.depth -= 1;
        compiled
    }

    pub(crate) fn typed(&mut self, ast: &Ast) -> Result<Typed<V>> {
        let line = ast.line;
        self.deeper(line, |scope| match &ast.kind {
            Kind::Member(_, member) if member == "length" && !scope.is_declared(ast) => scope.operation(ast),
            Kind::Name(_) | Kind::Member(..) | Kind::Index(_) => scope.load(ast),
            Kind::Call(callee, arguments) => scope.call(callee, arguments),
            Kind::Binary(operator, operands) => scope.binary(*operator, operands, line),
            Kind::Choice(parts) => scope.choice(parts),
            Kind::Assign { operator, target_and_value, postfix } => scope.assign(*operator, target_and_value, *postfix),
            _ => scope.operation(ast),
        })
    }

    fn operation(&mut self, ast: &Ast) -> Result<Typed<V>> {
        let line = ast.line;
        let node = match &ast.kind {
            Kind::Literal(value) => Node::Constant(V::literal(value.clone()).map_err(|cause| Error::new(line, cause))?),
            Kind::Member(text, _) => Node::Unary(Unary::Length, line, Box::new(self.scalar(text)?)),
            Kind::Unary(operator, operand) => Node::Unary(*operator, line, Box::new(self.scalar(operand)?)),
            Kind::Chain(fold, operands) => {
                Node::Fold(*fold, line, operands.iter().map(|ast| self.scalar(ast)).collect::<Result<_>>()?)
            }
            Kind::Quantified(fold, binder, body) => {
                let values = self.values(&binder.over)?;
                let cases = values.map(|value| self.binding(&binder.name, value, |scope| scope.scalar(body)));
                Node::Fold(*fold, line, cases.collect::<Result<_>>()?)
            }
            Kind::Sequence(parts) => {
                Node::Sequence(parts.iter().map(|ast| Ok(self.typed(ast)?.0)).collect::<Result<_>>()?)
            }
            _ => return Err(Error::new(line, "a list in braces only initialises an array")),
        };
        Ok((folded(node), data()))
    }

    fn binary(&mut self, operator: Binary, [left, right]: &[Ast; 2], line: usize) -> Result<Typed<V>> {
        let (first, of) = self.typed(left)?;
        let node = if of.dimensions.is_empty() && of.element != Element::Void {
            folded(Node::Binary(operator, line, Box::new([first, self.scalar(right)?])))
        } else if of.element != Element::Void && matches!(operator, Binary::Equal | Binary::Unequal) {
            let same = Node::Same(Box::new([first, self.of_type(right, &of)?]));
            if operator == Binary::Equal { same } else { Node::Unary(Unary::Not, line, Box::new(same)) }
        } else {
            return Err(Error::new(line, "this operator needs a single value on each side"));
        };
        Ok((node, data()))
    }

    fn choice(&mut self, [condition, then, otherwise]: &[Ast; 3]) -> Result<Typed<V>> {
        let (condition, (then, of)) = (self.scalar(condition)?, self.typed(then)?);
        let otherwise = self.of_type(otherwise, &of)?;
        Ok((folded(Node::Choice(Box::new([condition, then, otherwise]))), of))
    }

    fn is_declared(&mut self, ast: &Ast) -> bool {
        self.path(ast).is_ok_and(|name| self.lookup(&name).is_some())
    }

    /// The flat name of `a`, `a.b` or `P(1).b`.
    pub(crate) fn path(&mut self, ast: &Ast) -> Result<String> {
        match &ast.kind {
            Kind::Name(name) => Ok(name.clone()),
            Kind::Member(owner, member) => {
                let Kind::Call(template, arguments) = &owner.kind else {
                    return Ok(format!("{}.{member}", self.path(owner)?));
                };
                let arguments = arguments.iter().map(|ast| Ok(self.constant(ast)?.to_string()));
                let arguments = arguments.collect::<Result<Vec<_>>>()?.join(",");
                Ok(format!("{}({arguments}).{member}", self.path(template)?))
            }
            _ => Err(Error::new(ast.line, "expected the name of a variable")),
        }
    }

    pub(crate) fn place(&mut self, ast: &Ast) -> Result<(Place<V>, Type)> {
        let line = ast.line;
        let Kind::Index(parts) = &ast.kind else {
            let name = self.path(ast)?;
            let Symbol::Place(base, offset, of) = self.resolve(&name, line)? else {
                return Err(Error::new(line, format!("`{name}` is not a variable")));
            };
            let (size, domain, name) = (of.size(), of.domain(), name.into());
            return Ok((Place { base, offset, subscripts: Vec::new(), size, domain, name, line }, of));
        };
        let (mut place, mut of) = self.place(&parts[0])?;
        if of.dimensions.is_empty() {
            return Err(Error::new(line, format!("`{}` is not an array, or has too many indices", place.name)));
        }
        let (first, count) = of.dimensions.remove(0);
        place.size = of.size();
        let index = self.scalar(&parts[1])?;
        // A constant index out of range is an error only if it is ever reached.
        match index.constant().map(|index| position(index, first, count, &place)) {
            Some(Ok(position)) => place.offset += position * place.size,
            _ => place.subscripts.push(Subscript { index, first, count, stride: place.size }),
        }
        Ok((place, of))
    }

    fn load(&mut self, ast: &Ast) -> Result<Typed<V>> {
        if let Ok(name) = self.path(ast)
            && let Some(Symbol::Formula(node)) = self.lookup(&name)
        {
            return Ok((node.clone(), data()));
        }
        if let Kind::Name(name) = &ast.kind
            && let Some(limit) = type_limit(name)
            && self.lookup(name).is_none()
        {
            return Ok((Node::Constant(V::whole(limit)), data()));
        }
        let (place, of) = self.place(ast)?;
        let name = &place.name;
        match of.element {
            Element::Data(_) => self.touch(&place, false),
            Element::Clock => {
                let message = format!("the clock `{name}` can only be set, or bounded as in `{name} <= 5 && ...`");
                return Err(Error::new(ast.line, message));
            }
            _ => return Err(Error::new(ast.line, format!("`{name}` is a channel, not a value"))),
        }
        let fixed = place.subscripts.is_empty() && of.dimensions.is_empty();
        let node = match &place.base {
            Base::Table(table) if fixed => Node::Constant(table[place.offset].clone()),
            Base::Global(_) if fixed && place.domain != Domain::Any => Node::Slot(place.offset),
            _ => Node::Load(Box::new(place)),
        };
        Ok((node, of))
    }

    fn assign(&mut self, operator: Option<Binary>, [target, value]: &[Ast; 2], postfix: bool) -> Result<Typed<V>> {
        let (place, of) = self.place(target)?;
        let (plain, single) = (operator.is_none(), of.dimensions.is_empty());
        self.touch(&place, true);
        if !plain {
            self.touch(&place, false);
        }
        match of.element {
            Element::Data(_) if !of.constant && (plain || single) => {
                let value = self.of_type(value, &of)?;
                let gives = if single { data() } else { Type::scalar(Element::Void) };
                Ok((Node::Store(Box::new(Store { place, operator, value, postfix })), gives))
            }
            Element::Clock if plain && single => {
                let value = self.scalar(value)?;
                Ok((Node::Reset(Box::new(Store { place, operator, value, postfix })), data()))
            }
            _ => Err(Error::new(target.line, format!("`{}` cannot be changed like this", place.name))),
        }
    }

    fn call(&mut self, callee: &Ast, arguments: &[Ast]) -> Result<Typed<V>> {
        let (line, name) = (callee.line, self.path(callee)?);
        let Some(Symbol::Function(signature)) = self.lookup(&name).cloned() else {
            return Ok((self.built_in(&name, arguments, line)?, data()));
        };
        if arguments.len() != signature.parameters.len() {
            let (wanted, given) = (signature.parameters.len(), arguments.len());
            return Err(Error::new(line, format!("`{name}` takes {wanted} arguments, not {given}")));
        }
        let mut compiled = Vec::new();
        for (argument, (of, by_reference)) in arguments.iter().zip(&signature.parameters) {
            compiled.push(match by_reference {
                true => self.reference(argument, of, signature.footprint.writes_references && !of.constant)?,
                false => self.of_type(argument, of)?,
            });
        }
        self.unit.footprint.read.extend(&signature.footprint.read);
        self.unit.footprint.written.extend(&signature.footprint.written);
        self.unit.deepest = self.unit.deepest.max(self.unit.depth + signature.depth);
        let gives = signature.function.result.map_or(Element::Void, Element::Data);
        Ok((Node::Call(signature.function.clone(), line, compiled), Type::scalar(gives)))
    }

    /// The address to pass for a parameter of type `wanted`.
    fn reference(&mut self, argument: &Ast, wanted: &Type, written: bool) -> Result<Node<V>> {
        match self.place(argument) {
            Ok((place, of)) if wanted.takes(&of) && !of.constant => {
                self.touch(&place, false);
                self.touch(&place, written);
                Ok(Node::Address(Box::new(place)))
            }
            _ if wanted.constant => {
                let value = self.of_type(argument, wanted)?;
                let place = self.local("a constant reference", wanted, argument.line)?;
                let address = Node::Address(Box::new(place.clone()));
                let store = Store { place, operator: None, value, postfix: false };
                Ok(Node::Sequence(vec![Node::Store(Box::new(store)), address]))
            }
            Ok((place, _)) => Err(Error::new(argument.line, format!("`{}` does not fit this reference", place.name))),
            Err(error) => Err(error),
        }
    }

    fn built_in(&mut self, name: &str, arguments: &[Ast], line: usize) -> Result<Node<V>> {
        let unary =
            |scope: &mut Self, operator| Ok(Node::Unary(operator, line, Box::new(scope.scalar(&arguments[0])?)));
        let binary = |scope: &mut Self, operator| {
            let operands = [scope.scalar(&arguments[0])?, scope.scalar(&arguments[1])?];
            Ok(Node::Binary(operator, line, Box::new(operands)))
        };
        match (name.strip_prefix("Math.").unwrap_or(name), arguments.len()) {
            ("abs", 1) => unary(self, Unary::Abs),
            ("floor", 1) => unary(self, Unary::Floor),
            ("ceil", 1) => unary(self, Unary::Ceil),
            ("round", 1) => unary(self, Unary::Round),
            ("min", 2) => binary(self, Binary::Min),
            ("max", 2) => binary(self, Binary::Max),
            ("pow", 2) => binary(self, Binary::Power),
            _ => Err(Error::new(line, format!("there is no function `{name}` (none may call itself or a later one)"))),
        }
        .map(folded)
    }
}

impl Fold {
    /// The operator that stands between the negated operands when the whole is negated.
    pub(crate) fn dual(self) -> Self {
        match self {
            Self::All => Self::Any,
            Self::Any => Self::All,
            Self::Sum => Self::Sum,
        }
    }
}
