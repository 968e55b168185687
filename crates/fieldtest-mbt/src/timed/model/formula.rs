//! Guards, invariants and queries: conditions on data, with bounds on clocks among them.

use crate::expr::ast::{Ast, Fold, Kind};
use crate::expr::code::Space;
use crate::expr::{Binary, Code, Error, Result, Scope, Unary};

/// `clock < limit`, `clock >= limit` and the like.
#[derive(Debug, Clone)]
pub(crate) struct Constraint {
    pub clock: Code<i32>,
    pub limit: Code<i32>,
    pub upper: bool,
    pub strict: bool,
}

/// A condition with its negations pushed to the leaves.
#[derive(Debug, Clone)]
pub(crate) enum Formula {
    /// Holds if the code's truth is the given one.
    Data(Code<i32>, bool),
    Clock(Constraint),
    /// Holds if whether the state is deadlocked is as given.
    Deadlock(bool),
    All(Vec<Formula>),
    /// The alternatives without clocks come first.
    Any(Vec<Formula>),
}

impl Formula {
    pub(crate) const ALWAYS: Self = Self::All(Vec::new());
    const NEVER: Self = Self::Any(Vec::new());

    /// The formula that holds where the truth of `ast` is `wanted`.
    pub(crate) fn compile(scope: &mut Scope<i32>, ast: &Ast, wanted: bool) -> Result<Self> {
        let (fold, parts) = match &ast.kind {
            Kind::Unary(Unary::Not, inner) => return Self::compile(scope, inner, !wanted),
            Kind::Name(name) if name == "deadlock" && scope.lookup(name).is_none() => {
                return Ok(Self::Deadlock(wanted));
            }
            Kind::Chain(fold, parts) => (*fold, Self::each(scope, parts, wanted)?),
            // Files from before UPPAAL 4 write a comma for `&&`.
            Kind::Sequence(parts) => (Fold::All, Self::each(scope, parts, wanted)?),
            Kind::Quantified(fold @ (Fold::All | Fold::Any), binder, body) => {
                let values = scope.values(&binder.over)?;
                let cases = values.map(|v| scope.binding(&binder.name, v, |scope| Self::compile(scope, body, wanted)));
                (*fold, cases.collect::<Result<_>>()?)
            }
            _ => return Self::leaf(scope, ast, wanted),
        };
        Ok(Self::joined(if wanted { fold } else { fold.dual() }, parts))
    }

    fn each(scope: &mut Scope<i32>, parts: &[Ast], wanted: bool) -> Result<Vec<Self>> {
        parts.iter().map(|part| Self::compile(scope, part, wanted)).collect()
    }

    fn joined(fold: Fold, mut parts: Vec<Self>) -> Self {
        let all = fold == Fold::All;
        if let Some(deciding) = parts.iter().position(|part| part.constant() == Some(!all)) {
            return parts.swap_remove(deciding);
        }
        parts.retain(|part| part.constant().is_none());
        match parts.len() {
            1 => parts.swap_remove(0),
            _ if all => Self::All(parts),
            _ => {
                parts.sort_by_cached_key(Self::has_clocks);
                Self::Any(parts)
            }
        }
    }

    fn leaf(scope: &mut Scope<i32>, ast: &Ast, wanted: bool) -> Result<Self> {
        if let Kind::Binary(operator, sides) = &ast.kind
            && let Some(formula) = Self::comparison(scope, *operator, sides, wanted)?
        {
            return Ok(formula);
        }
        let code = scope.pure(ast)?;
        Ok(match code.constant() {
            Some(value) if (*value != 0) == wanted => Self::ALWAYS,
            Some(_) => Self::NEVER,
            None => Self::Data(code, wanted),
        })
    }

    /// A comparison of a clock with a limit, if this is one.
    fn comparison(scope: &mut Scope<i32>, operator: Binary, sides: &[Ast; 2], wanted: bool) -> Result<Option<Self>> {
        if clocks_in(scope, &sides[0])? + clocks_in(scope, &sides[1])? > 1 {
            return Err(Error::unsupported(sides[0].line, "a clock difference (comparing two clocks)"));
        }
        let (clock, limit, mirrored) = match scope.numbered(&sides[0], Space::Clock)? {
            Some(clock) => (Some(clock), &sides[1], false),
            None => (scope.numbered(&sides[1], Space::Clock)?, &sides[0], true),
        };
        let Some(clock) = clock else { return Ok(None) };
        let limit = scope.pure(limit)?;
        let bound = |upper: bool, strict: bool| {
            let (upper, strict) = ((upper != mirrored) == wanted, strict == wanted);
            Self::Clock(Constraint { clock: clock.clone(), limit: limit.clone(), upper, strict })
        };
        let both = |fold: Fold, strict| {
            Self::joined(if wanted { fold } else { fold.dual() }, vec![bound(true, strict), bound(false, strict)])
        };
        Ok(Some(match operator {
            Binary::Less => bound(true, true),
            Binary::AtMost => bound(true, false),
            Binary::Greater => bound(false, true),
            Binary::AtLeast => bound(false, false),
            Binary::Equal => both(Fold::All, false),
            Binary::Unequal => both(Fold::Any, true),
            _ => return Ok(None),
        }))
    }

    /// Compiles a guard or an invariant, whose clock values must make a single zone.
    pub(crate) fn convex(scope: &mut Scope<i32>, ast: Option<&Ast>) -> Result<Self> {
        let Some(ast) = ast else { return Ok(Self::ALWAYS) };
        let formula = Self::compile(scope, ast, true)?;
        let cause = formula.parts().into_iter().find_map(|part| match part {
            Self::Any(parts) if parts.iter().filter(|part| part.has_clocks()).count() > 1 => {
                Some("a choice (`||`, `!=`) between bounds on clocks")
            }
            Self::Deadlock(_) => Some("`deadlock` outside a query"),
            _ => None,
        });
        cause.map_or(Ok(formula), |cause| Err(Error::unsupported(ast.line, cause)))
    }

    /// Whether it holds, if that depends on nothing.
    pub(crate) fn constant(&self) -> Option<bool> {
        match self {
            Self::All(parts) | Self::Any(parts) if parts.is_empty() => Some(matches!(self, Self::All(_))),
            _ => None,
        }
    }

    /// This formula and everything in it.
    pub(crate) fn parts(&self) -> Vec<&Self> {
        let (mut found, mut next) = (vec![self], 0);
        while let Some(&part) = found.get(next) {
            if let Self::All(inner) | Self::Any(inner) = part {
                found.extend(inner);
            }
            next += 1;
        }
        found
    }

    pub(crate) fn constraints(&self) -> impl Iterator<Item = &Constraint> {
        self.parts().into_iter().filter_map(|part| if let Self::Clock(bound) = part { Some(bound) } else { None })
    }

    pub(crate) fn has_clocks(&self) -> bool {
        self.constraints().next().is_some()
    }

    pub(crate) fn codes(&self) -> impl Iterator<Item = &Code<i32>> {
        let codes = self.parts().into_iter().flat_map(|part| match part {
            Self::Data(code, _) => [Some(code), None],
            Self::Clock(constraint) => [Some(&constraint.clock), Some(&constraint.limit)],
            _ => [None, None],
        });
        codes.flatten()
    }
}

/// How many clocks a sum or difference names.
fn clocks_in(scope: &mut Scope<i32>, ast: &Ast) -> Result<usize> {
    match &ast.kind {
        Kind::Binary(Binary::Add | Binary::Subtract, terms) => {
            Ok(clocks_in(scope, &terms[0])? + clocks_in(scope, &terms[1])?)
        }
        _ => Ok(scope.numbered(ast, Space::Clock)?.is_some().into()),
    }
}
