//! Runs compiled code.

use super::ast::{Binary, Fold};
use super::code::{Base, Function, Node, Place, Store};
use super::{Error, Result, Scalar};

/// Addresses from here on are on the stack; those below are in the state.
const STACK: usize = 1 << 28;
/// How many loop rounds and calls one guard or update may take.
const MOST_ROUNDS: u32 = 1_000_000;

enum Memory<'a, V> {
    Reading(&'a [V]),
    Writing(&'a mut [V], &'a mut Vec<(usize, i32)>),
}

pub(super) struct Machine<'a, V> {
    memory: Memory<'a, V>,
    stack: Vec<V>,
    frame: usize,
    rounds: u32,
    returning: bool,
}

/// How far `index` is from the start of an array that has `count` elements from `first`.
pub(super) fn position<V: Scalar>(index: &V, first: i32, count: usize, array: &Place<V>) -> Result<usize> {
    let position = index.as_whole().and_then(|index| usize::try_from(index.checked_sub(first)?).ok());
    position.filter(|position| *position < count).ok_or_else(|| {
        let (name, last) = (&array.name, i64::from(first) + count as i64 - 1);
        Error::new(array.line, format!("index {index} is out of range for `{name}`, which has {first} to {last}"))
    })
}

fn apply<V: Scalar>(left: V, operator: Binary, right: V, line: usize) -> Result<V> {
    left.binary(operator, right).map_err(|cause| Error::new(line, cause))
}

impl<'a, V: Scalar> Machine<'a, V> {
    #[inline]
    pub(crate) fn reading(state: &'a [V], locals: usize) -> Self {
        Self::new(Memory::Reading(state), locals)
    }

    #[inline]
    pub(crate) fn writing(state: &'a mut [V], resets: &'a mut Vec<(usize, i32)>, locals: usize) -> Self {
        Self::new(Memory::Writing(state, resets), locals)
    }

    #[inline]
    fn new(memory: Memory<'a, V>, locals: usize) -> Self {
        let stack = if locals == 0 { Vec::new() } else { vec![V::whole(0); locals] };
        Self { memory, stack, frame: 0, rounds: 0, returning: false }
    }

    pub(crate) fn value(&mut self, node: &Node<V>) -> Result<V> {
        match node {
            Node::Constant(value) => Ok(value.clone()),
            Node::Slot(slot) => self.read(*slot),
            Node::Load(place) => {
                let address = self.address(place)?;
                self.load(place, address)
            }
            Node::Address(place) => Ok(V::whole(self.address(place)? as i32)),
            Node::Unary(operator, line, operand) => {
                self.value(operand)?.unary(*operator).map_err(|cause| Error::new(*line, cause))
            }
            Node::Binary(operator, line, operands) => {
                let left = self.value(&operands[0])?;
                apply(left, *operator, self.value(&operands[1])?, *line)
            }
            Node::Fold(fold, line, operands) => self.fold(*fold, *line, operands),
            Node::Choice(parts) => {
                let chosen = self.chosen(parts)?;
                self.value(chosen)
            }
            Node::Store(store) => self.store(store),
            Node::Reset(store) => self.reset(store),
            Node::Same(arrays) => self.same(arrays),
            Node::Call(function, line, arguments) => self.call(function, *line, arguments),
            Node::Sequence(nodes) | Node::List(nodes) => self.sequence(nodes),
            Node::Loop(tests_first, line, parts) => self.repeat(*tests_first, *line, parts),
            Node::Each(local, range, line, body) => self.each(*local, *range, *line, body),
            Node::Return(result) => {
                let result = self.value(result);
                self.returning = true;
                result
            }
        }
    }

    fn chosen<'n>(&mut self, [condition, then, otherwise]: &'n [Node<V>; 3]) -> Result<&'n Node<V>> {
        Ok(if self.value(condition)?.is_true() { then } else { otherwise })
    }

    fn fold(&mut self, fold: Fold, line: usize, operands: &[Node<V>]) -> Result<V> {
        let mut result = V::whole((fold == Fold::All).into());
        for operand in operands {
            let value = self.value(operand)?;
            if fold == Fold::Sum {
                result = apply(result, Binary::Add, value, line)?;
                continue;
            }
            result = value.deciding();
            if result.is_true() == (fold == Fold::Any) {
                break;
            }
        }
        Ok(result)
    }

    fn sequence(&mut self, nodes: &[Node<V>]) -> Result<V> {
        let mut last = V::whole(0);
        for node in nodes {
            last = self.value(node)?;
            if self.returning {
                break;
            }
        }
        Ok(last)
    }

    fn count_round(&mut self, line: usize) -> Result<()> {
        self.rounds += 1;
        if self.rounds > MOST_ROUNDS {
            let message = format!("this loop or function does not end: stopped after {MOST_ROUNDS} rounds");
            return Err(Error::new(line, message));
        }
        Ok(())
    }

    fn repeat(&mut self, tests_first: bool, line: usize, [condition, body]: &[Node<V>; 2]) -> Result<V> {
        let mut last = V::whole(0);
        let mut untested = !tests_first;
        while !self.returning && (std::mem::take(&mut untested) || self.value(condition)?.is_true()) {
            self.count_round(line)?;
            last = self.value(body)?;
        }
        Ok(last)
    }

    fn each(&mut self, local: usize, (least, most): (i32, i32), line: usize, body: &Node<V>) -> Result<V> {
        for value in least..=most {
            self.count_round(line)?;
            self.stack[self.frame + local] = V::whole(value);
            let last = self.value(body)?;
            if self.returning {
                return Ok(last);
            }
        }
        Ok(V::whole(0))
    }

    fn call(&mut self, function: &Function<V>, line: usize, arguments: &[Node<V>]) -> Result<V> {
        self.count_round(line)?;
        let frame = self.stack.len();
        self.stack.reserve(function.locals);
        for (argument, (name, size, domain)) in arguments.iter().zip(&function.parameters) {
            self.push(argument)?;
            let start = self.stack.len() - size;
            for value in &mut self.stack[start..] {
                *value = domain.fit(value.clone(), name, line)?;
            }
        }
        self.stack.resize(frame + function.locals, V::whole(0));
        let caller = std::mem::replace(&mut self.frame, frame);
        let result = self.value(&function.body)?;
        self.frame = caller;
        self.stack.truncate(frame);
        match (function.result, std::mem::take(&mut self.returning)) {
            (None, _) => Ok(result),
            (Some(domain), true) => domain.fit(result, &function.name, function.line),
            (Some(_), false) => Err(Error::new(function.line, format!("`{}` ended without `return`", function.name))),
        }
    }

    /// Puts a value, or every element of an array, on the stack.
    fn push(&mut self, node: &Node<V>) -> Result<()> {
        match node {
            Node::Load(place) => {
                let first = self.address(place)?;
                for address in first..first + place.size {
                    let value = self.load(place, address)?;
                    self.stack.push(value);
                }
            }
            Node::List(elements) => elements.iter().try_for_each(|element| self.push(element))?,
            Node::Choice(parts) => {
                let chosen = self.chosen(parts)?;
                self.push(chosen)?;
            }
            _ => {
                let value = self.value(node)?;
                self.stack.push(value);
            }
        }
        Ok(())
    }

    fn same(&mut self, [left, right]: &[Node<V>; 2]) -> Result<V> {
        let start = self.stack.len();
        self.push(left)?;
        let middle = self.stack.len();
        self.push(right)?;
        let same = self.stack[start..middle] == self.stack[middle..];
        self.stack.truncate(start);
        Ok(V::whole(same.into()))
    }

    fn address(&mut self, place: &Place<V>) -> Result<usize> {
        let mut address = place.offset;
        for subscript in &place.subscripts {
            let index = self.value(&subscript.index)?;
            address += position(&index, subscript.first, subscript.count, place)? * subscript.stride;
        }
        Ok(match place.base {
            Base::Global(_) | Base::Table(_) => address,
            Base::Local => STACK + self.frame + address,
            Base::Reference(local) => self.stack[self.frame + local].as_whole().unwrap_or(0) as usize + address,
        })
    }

    #[inline]
    fn read(&self, address: usize) -> Result<V> {
        match &self.memory {
            _ if address >= STACK => self.stack.get(address - STACK),
            Memory::Reading(state) => state.get(address),
            Memory::Writing(state, _) => state.get(address),
        }
        .cloned()
        .ok_or_else(wrong_state)
    }

    fn load(&self, place: &Place<V>, address: usize) -> Result<V> {
        let value = match &place.base {
            Base::Table(table) => table[address].clone(),
            _ => self.read(address)?,
        };
        if !value.is_defined() {
            return Err(Error::new(place.line, format!("`{}` is read before it has a value", place.name)));
        }
        Ok(value)
    }

    fn write(&mut self, place: &Place<V>, address: usize, value: V) -> Result<V> {
        let value = place.domain.fit(value, &place.name, place.line)?;
        let target = match &mut self.memory {
            _ if address >= STACK => self.stack.get_mut(address - STACK),
            Memory::Reading(_) => return Err(Error::new(place.line, format!("`{}` cannot change here", place.name))),
            Memory::Writing(state, _) => state.get_mut(address),
        };
        *target.ok_or_else(wrong_state)? = value.clone();
        Ok(value)
    }

    fn store(&mut self, Store { place, operator, value, postfix }: &Store<V>) -> Result<V> {
        let address = self.address(place)?;
        if place.size > 1 {
            self.push(value)?;
            for address in (address..address + place.size).rev() {
                let element = self.stack.pop().ok_or_else(wrong_state)?;
                self.write(place, address, element)?;
            }
            return Ok(V::whole(0));
        }
        let Some(operator) = operator else {
            let value = self.value(value)?;
            return self.write(place, address, value);
        };
        let before = self.load(place, address)?;
        let after = apply(before.clone(), *operator, self.value(value)?, place.line)?;
        let after = self.write(place, address, after)?;
        Ok(if *postfix { before } else { after })
    }

    fn reset(&mut self, Store { place, value, .. }: &Store<V>) -> Result<V> {
        let (clock, value) = (self.address(place)?, self.value(value)?);
        match (&mut self.memory, value.as_whole()) {
            (Memory::Writing(_, resets), Some(time @ 0..)) => resets.push((clock, time)),
            _ => return Err(Error::new(place.line, format!("the clock `{}` cannot be set to {value}", place.name))),
        }
        Ok(value)
    }
}

fn wrong_state() -> Error {
    Error::new(1, "the state has fewer variables than the scope that compiled this code")
}
