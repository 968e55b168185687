//! Compiled code: names are slots, constants are folded, and what it touches is known.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use super::ast::{Binary, Fold, Unary};
use super::eval::Machine;
use super::{Error, Scalar, Value};

/// An expression or a list of statements, compiled by a [`Scope`](super::Scope).
///
/// It runs on a state from that scope's `initial`, taken after all compiling is done.
#[derive(Clone, Debug)]
pub struct Code<V = Value> {
    pub(crate) root: Node<V>,
    pub(crate) locals: usize,
    pub(crate) footprint: Footprint,
}

impl<V: Scalar> Code<V> {
    /// The value of an expression in `state`.
    #[inline]
    pub fn value(&self, state: &[V]) -> Result<V, Error> {
        match &self.root {
            Node::Constant(value) => Ok(value.clone()),
            root => Machine::reading(state, self.locals).value(root),
        }
    }

    /// Whether a guard holds in `state`.
    #[inline]
    pub fn holds(&self, state: &[V]) -> Result<bool, Error> {
        Ok(self.value(state)?.is_true())
    }

    /// Runs statements on `state`. After an error the state is partly changed.
    pub fn run(&self, state: &mut [V]) -> Result<(), Error> {
        self.run_timed(state, &mut Vec::new())
    }

    /// Runs statements, and adds each clock that they set, with its value, to `resets`.
    pub(crate) fn run_timed(&self, state: &mut [V], resets: &mut Vec<(usize, i32)>) -> Result<(), Error> {
        Machine::writing(state, resets, self.locals).value(&self.root).map(drop)
    }

    /// The value, if it depends on no variable.
    pub(crate) fn constant(&self) -> Option<&V> {
        self.root.constant()
    }

    /// The slots that this code may read, in order.
    pub fn reads(&self) -> impl Iterator<Item = usize> + '_ {
        slots(&self.footprint.read, Space::State)
    }

    /// The slots that this code may change, in order.
    pub fn writes(&self) -> impl Iterator<Item = usize> + '_ {
        slots(&self.footprint.written, Space::State)
    }
}

pub(crate) fn slots(set: &BTreeSet<(Space, usize)>, space: Space) -> impl Iterator<Item = usize> + '_ {
    set.iter().filter(move |slot| slot.0 == space).map(|slot| slot.1)
}

/// Variables, clocks and channels are each numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Space {
    State,
    Clock,
    Channel,
}

/// What code may read and change.
#[derive(Clone, Debug, Default)]
pub(crate) struct Footprint {
    pub read: BTreeSet<(Space, usize)>,
    pub written: BTreeSet<(Space, usize)>,
    pub writes_references: bool,
}

/// The values that a variable may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Domain {
    Any,
    Boolean,
    Between(i32, i32),
}

impl Domain {
    pub(crate) fn limits(self) -> (i32, i32) {
        match self {
            Self::Any => (i32::MIN, i32::MAX),
            Self::Boolean => (0, 1),
            Self::Between(least, most) => (least, most),
        }
    }

    /// `value` as the variable `name` stores it.
    #[inline]
    pub(crate) fn fit<V: Scalar>(self, value: V, name: &str, line: usize) -> Result<V, Error> {
        match self {
            Self::Boolean => Ok(V::whole(value.is_true().into())),
            Self::Between(least, most) if !value.as_whole().is_some_and(|v| least <= v && v <= most) => {
                Err(Error::new(line, format!("{value} is out of range for `{name}`, which holds {least} to {most}")))
            }
            _ => Ok(value),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Base<V> {
    Global(Space),
    /// In the running function's frame.
    Local,
    /// Wherever this slot of the frame points.
    Reference(usize),
    Table(Arc<[V]>),
}

/// An index that is known only as the code runs.
#[derive(Clone, Debug)]
pub(crate) struct Subscript<V> {
    pub index: Node<V>,
    pub first: i32,
    pub count: usize,
    pub stride: usize,
}

/// A variable, clock or channel, or a part of an array of them.
#[derive(Clone, Debug)]
pub(crate) struct Place<V> {
    pub base: Base<V>,
    pub offset: usize,
    pub subscripts: Vec<Subscript<V>>,
    /// How many slots it fills.
    pub size: usize,
    pub domain: Domain,
    pub name: Arc<str>,
    pub line: usize,
}

impl<V> Place<V> {
    /// The offsets that the subscripts can lead to.
    pub(crate) fn reach(&self) -> Range<usize> {
        let farthest: usize = self.subscripts.iter().map(|s| (s.count - 1) * s.stride).sum();
        self.offset..self.offset + farthest + self.size
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Store<V> {
    pub place: Place<V>,
    pub operator: Option<Binary>,
    pub value: Node<V>,
    pub postfix: bool,
}

/// A parameter's name, size and domain. A reference is one slot that holds an address.
pub(crate) type Parameter = (Arc<str>, usize, Domain);

#[derive(Debug)]
pub(crate) struct Function<V> {
    pub name: String,
    pub line: usize,
    pub parameters: Vec<Parameter>,
    /// `None` for `void`.
    pub result: Option<Domain>,
    pub locals: usize,
    pub body: Node<V>,
}

#[derive(Clone, Debug)]
pub(crate) enum Node<V> {
    Constant(V),
    /// A declared variable at a fixed slot.
    Slot(usize),
    Load(Box<Place<V>>),
    Address(Box<Place<V>>),
    Unary(Unary, usize, Box<Node<V>>),
    Binary(Binary, usize, Box<[Node<V>; 2]>),
    Fold(Fold, usize, Vec<Node<V>>),
    Choice(Box<[Node<V>; 3]>),
    Store(Box<Store<V>>),
    Reset(Box<Store<V>>),
    /// Whether two arrays are equal.
    Same(Box<[Node<V>; 2]>),
    List(Vec<Node<V>>),
    Call(Arc<Function<V>>, usize, Vec<Node<V>>),
    Sequence(Vec<Node<V>>),
    /// A condition and a body, and whether the condition is tested before the first round.
    Loop(bool, usize, Box<[Node<V>; 2]>),
    /// A body, run for each value of a local slot.
    Each(usize, (i32, i32), usize, Box<Node<V>>),
    Return(Box<Node<V>>),
}

impl<V> Node<V> {
    pub(crate) fn constant(&self) -> Option<&V> {
        if let Self::Constant(value) = self { Some(value) } else { None }
    }
}
