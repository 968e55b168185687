//! Mends a JSONPath's filters where jsonpath-rust would give a wrong answer.
//!
//! The library compares numbers as doubles with a tolerance, so that 2^53 equals 2^53 + 1 and 1e-20 equals 0, and it
//! has no count for no nodes. Both are turned into calls of its hook for functions, which [`call`] answers.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::LazyLock;

use jsonpath_rust::parser::model::{
    Comparable, Comparison, Filter, FilterAtom, FnArg, JpQuery, Literal, Segment, Selector, SingularQuery,
    SingularQuerySegment, Test, TestFunction,
};
use regex::{Captures, Regex};

use super::value::Value;

/// Marks a string that stands for an integer. It is one of Unicode's noncharacters, which are kept for such uses.
const INTEGER: char = '\u{fdd0}';

/// The parser refuses integers from 2^53 up, which 64-bit ids are. Those in comparisons get past it as marked strings.
pub(super) fn smuggle_integers(path: &str) -> Cow<'_, str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[[:word:].+-]+"#).expect("the pattern is constant")
    });
    if !path.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() > 15) {
        return path.into();
    }
    TOKEN.replace_all(path, |groups: &Captures<'_>| {
        let token = groups.get_match();
        let is_compared = path[..token.start()].trim_end().ends_with(['=', '<', '>'])
            || path[token.end()..].trim_start().starts_with(['=', '!', '<', '>']);
        let is_large = |int: i128| int.unsigned_abs() >= 1 << 53 && (i64::MIN.into()..=u64::MAX.into()).contains(&int);
        match token.as_str() {
            digits if is_compared && digits.parse().is_ok_and(is_large) => format!("'{INTEGER}{digits}'"),
            other => other.to_owned(),
        }
    })
}

pub(super) fn mend(segments: &mut [Segment]) -> Result<(), String> {
    segments.iter_mut().try_for_each(|segment| match segment {
        Segment::Descendant(inner) => mend(std::slice::from_mut(inner)),
        Segment::Selector(selector) => mend_selector(selector),
        Segment::Selectors(selectors) => selectors.iter_mut().try_for_each(mend_selector),
    })
}

/// A missing value is left out of the arguments. It equals only another missing one, and has no order.
pub(super) fn call<'v>(name: &str, arguments: &[Cow<'_, Value<'v>>]) -> Value<'v> {
    let (is_equal, order) = match arguments {
        _ if name == "count" => return Value::count(arguments.len()),
        [digits] if name == "integer" => return digits.spelt_number().map_or(Value::Null, Value::Number),
        [a, b] => {
            let numbers = a.as_number().zip(b.as_number()).map(|(a, b)| a.compare(b));
            (a == b, numbers.or_else(|| Some(a.as_text()?.cmp(b.as_text()?))))
        }
        _ => (arguments.is_empty(), None),
    };
    Value::Bool(match name {
        "==" => is_equal,
        "!=" => !is_equal,
        "<" => order == Some(Ordering::Less),
        _ => is_equal || order == Some(Ordering::Less),
    })
}

pub(super) fn is_single_step(segment: &Segment) -> bool {
    matches!(segment, Segment::Selector(Selector::Name(_) | Selector::Index(_)))
}

fn mend_selector(selector: &mut Selector) -> Result<(), String> {
    if let Selector::Filter(filter) = selector { mend_filter(filter) } else { Ok(()) }
}

fn mend_filter(filter: &mut Filter) -> Result<(), String> {
    match filter {
        Filter::Or(parts) | Filter::And(parts) => parts.iter_mut().try_for_each(mend_filter),
        Filter::Atom(FilterAtom::Filter { expr, .. }) => mend_filter(expr),
        Filter::Atom(FilterAtom::Test { expr, .. }) => match &**expr {
            Test::Function(function) if function.is_comparable() => {
                Err("the result of `length`, `count` or `value` must be compared with something".to_owned())
            }
            _ => mend_test(expr),
        },
        Filter::Atom(FilterAtom::Comparison(comparison)) => {
            let (name, a, b) = match &**comparison {
                Comparison::Eq(a, b) => ("==", a, b),
                Comparison::Ne(a, b) => ("!=", a, b),
                Comparison::Lt(a, b) | Comparison::Gt(b, a) => ("<", a, b),
                Comparison::Lte(a, b) | Comparison::Gte(b, a) => ("<=", a, b),
            };
            // Text compares rightly as it is, and more quickly.
            let is_text = |side: &Comparable| matches!(side, Comparable::Literal(Literal::String(text)) if !text.starts_with(INTEGER));
            if [a, b].into_iter().any(is_text) && ![a, b].iter().any(|side| matches!(side, Comparable::Function(_))) {
                return Ok(());
            }
            let mut exact = Test::Function(Box::new(TestFunction::Custom(name.into(), vec![argument(a), argument(b)])));
            mend_test(&mut exact)?;
            *filter = Filter::Atom(FilterAtom::test(exact, false));
            Ok(())
        }
    }
}

fn mend_test(test: &mut Test) -> Result<(), String> {
    match test {
        Test::RelQuery(segments) => {
            // The library takes a filter directly on `@` for a test of that value.
            if segments.first().is_some_and(has_filter) {
                return Err("a filter directly on `@` is not supported; name the member, as in `@.items[?...]`".into());
            }
            mend(segments)
        }
        Test::AbsQuery(query) => mend(&mut query.segments),
        Test::Function(function) => match &mut **function {
            TestFunction::Count(nodes) => {
                mend_argument(nodes)?;
                **function = TestFunction::Custom("count".into(), vec![nodes.clone()]);
                Ok(())
            }
            TestFunction::Length(value) if !is_one_value(value) => {
                Err("`length` needs one value; for several, use `count`".to_owned())
            }
            TestFunction::Length(value) => mend_argument(value),
            TestFunction::Value(nodes) => mend_argument(nodes),
            TestFunction::Search(a, b) | TestFunction::Match(a, b) => [a, b].into_iter().try_for_each(mend_argument),
            TestFunction::Custom(_, arguments) => arguments.iter_mut().try_for_each(mend_argument),
        },
    }
}

fn mend_argument(argument: &mut FnArg) -> Result<(), String> {
    match argument {
        FnArg::Literal(_) => Ok(()),
        FnArg::Test(test) => mend_test(test),
        FnArg::Filter(filter) => mend_filter(filter),
    }
}

fn has_filter(segment: &Segment) -> bool {
    let is_filter = |selector: &Selector| matches!(selector, Selector::Filter(_));
    match segment {
        Segment::Descendant(inner) => has_filter(inner),
        Segment::Selector(selector) => is_filter(selector),
        Segment::Selectors(selectors) => selectors.iter().any(is_filter),
    }
}

fn is_one_value(argument: &FnArg) -> bool {
    let FnArg::Test(test) = argument else { return true };
    match &**test {
        Test::RelQuery(segments) => segments.iter().all(is_single_step),
        Test::AbsQuery(query) => query.segments.iter().all(is_single_step),
        Test::Function(_) => true,
    }
}

fn argument(side: &Comparable) -> FnArg {
    let segment = |step: &SingularQuerySegment| match step {
        SingularQuerySegment::Index(index) => Segment::Selector(Selector::Index(*index)),
        SingularQuerySegment::Name(name) => Segment::name(name),
    };
    FnArg::Test(Box::new(match side {
        Comparable::Literal(Literal::String(text)) if let Some(digits) = text.strip_prefix(INTEGER) => {
            let digits = FnArg::Literal(Literal::String(digits.to_owned()));
            Test::Function(Box::new(TestFunction::Custom("integer".into(), vec![digits])))
        }
        Comparable::Literal(literal) => return FnArg::Literal(literal.clone()),
        Comparable::Function(function) => Test::Function(Box::new(function.clone())),
        Comparable::SingularQuery(SingularQuery::Current(steps)) => Test::RelQuery(steps.iter().map(segment).collect()),
        Comparable::SingularQuery(SingularQuery::Root(steps)) => {
            Test::AbsQuery(JpQuery::new(steps.iter().map(segment).collect()))
        }
    }))
}
