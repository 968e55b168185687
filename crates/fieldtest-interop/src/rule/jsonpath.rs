//! JSONPath (RFC 9535) through jsonpath-rust, with guards for the places where it would silently select nothing.

use std::borrow::Cow;

use jsonpath_rust::parser::errors::JsonPathError;
use jsonpath_rust::parser::model::{JpQuery, Segment, Selector};
use jsonpath_rust::parser::parse_json_path;
use jsonpath_rust::query::JsonPathEvalContext;
use jsonpath_rust::query::queryable::Queryable;

use super::filters::{self, is_single_step};
use super::message::{Obstacle, Truth};
use super::selector::Selection;
use super::template::{Escape, Scope, Template};
use super::value::{Number, Value};

/// The parser backtracks, so its time doubles with each level.
const MAX_NESTING: usize = 10;

/// The library spells out the path of every node that it visits. This bounds the bytes that those could take.
const MAX_PATH_BYTES: usize = 256 << 20;

#[derive(Debug, Clone)]
pub(crate) struct JsonPath {
    /// For a path with variables, compiled with a stand-in for each.
    query: JpQuery,
    pub(crate) template: Template,
    /// Whether it is only names and indices, and so can never select more than one value.
    pub(crate) is_singular: bool,
}

impl JsonPath {
    pub(crate) fn new(text: &str) -> Result<Self, String> {
        let (template, stand_in) = (Template::new(text), Value::count(0));
        let query = compile(&template.fill_with(Escape::JsonPath, |_| Ok(&stand_in))?)
            .map_err(|cause| format!("`{text}` is not a JSONPath (RFC 9535): {cause}"))?;
        let is_singular = query.segments.iter().all(is_single_step);
        Ok(Self { query, template, is_singular })
    }

    /// The member names that the path goes through.
    pub(crate) fn names(&self) -> Vec<String> {
        fn name(segment: &Segment) -> Option<String> {
            match segment {
                Segment::Selector(Selector::Name(name)) => Some(name.clone()),
                Segment::Descendant(inner) => name(inner),
                _ => None,
            }
        }
        self.query.segments.iter().filter_map(name).collect()
    }

    pub(crate) fn select<'m>(&self, root: &'m Value<'m>, scope: Scope<'_>) -> Result<Selection<'m>, Obstacle> {
        let filled;
        let query = if self.template.as_plain().is_some() {
            &self.query
        } else {
            filled = compile(&self.template.fill(scope, Escape::JsonPath)?).map_err(|cause| {
                Obstacle::new(Truth::Unseen, format!("the path is not valid with its variables filled in: {cause}"))
            })?;
            &filled
        };
        if self.is_singular {
            return Ok(query.segments.iter().try_fold(root, step).map(Cow::Borrowed).into_iter().collect());
        }
        if path_bytes(root, 1) > MAX_PATH_BYTES {
            return Err(Obstacle::new(Truth::PastLimit, "the body has too many values under too long names to search"));
        }
        Ok(search(query, root)?.into_iter().map(Cow::Borrowed).collect())
    }
}

fn step<'m>(value: &'m Value<'m>, segment: &Segment) -> Option<&'m Value<'m>> {
    match (segment, value) {
        (Segment::Selector(Selector::Name(name)), _) => value.member(name),
        (Segment::Selector(Selector::Index(index)), Value::List(items)) => nth(items, *index),
        _ => None,
    }
}

fn nth<T>(items: &[T], index: i64) -> Option<&T> {
    items.get(usize::try_from(if index < 0 { index + items.len() as i64 } else { index }).ok()?)
}

/// In the Jayway dialect `[?(..)][0]` is the first match. The RFC indexes each match, which selects nothing unless
/// the matches are lists, so where none is a list the dialect's meaning is the one that was intended.
fn search<'m>(query: &JpQuery, root: &'m Value<'m>) -> Result<Vec<&'m Value<'m>>, String> {
    let part = |segments: &[Segment]| JpQuery::new(segments.to_vec());
    let run = |query: &JpQuery| {
        let found = query.execute_with_context(root, &mut JsonPathEvalContext::with_regex_cache());
        found.map(|nodes| nodes.into_iter().map(|node| node.val).collect::<Vec<_>>()).map_err(|error| error.to_string())
    };
    for (at, pair) in query.segments.windows(2).enumerate() {
        let filter = if let Segment::Descendant(inner) = &pair[0] { inner } else { &pair[0] };
        if let (Segment::Selector(Selector::Filter(_)), Segment::Selector(Selector::Index(index))) = (filter, &pair[1])
        {
            let matches = run(&part(&query.segments[..=at]))?;
            if !matches.iter().any(|value| matches!(value, Value::List(_))) {
                return nth(&matches, *index)
                    .map_or(Ok(Vec::new()), |&value| search(&part(&query.segments[at + 2..]), value));
            }
        }
    }
    run(query)
}

fn path_bytes(value: &Value<'_>, own: usize) -> usize {
    own + match value {
        Value::List(items) => items.iter().map(|item| path_bytes(item, own + 8)).sum(),
        Value::Object(members) => members.iter().map(|(key, value)| path_bytes(value, own + key.len() + 4)).sum(),
        _ => 0,
    }
}

fn compile(text: &str) -> Result<JpQuery, String> {
    refuse_dialects(text)?;
    let mut query = parse_json_path(&filters::smuggle_integers(text)).map_err(|error| match error {
        JsonPathError::PestError(_) if !text.starts_with('$') => "it must start with `$`".to_owned(),
        JsonPathError::PestError(error) => {
            let column = error.to_string().lines().next().and_then(|line| Some(line.rsplit_once(':')?.1.to_owned()));
            format!("it goes wrong at character {}; write unusual names as `['a-b']`", column.unwrap_or_default())
        }
        other => other.to_string(),
    })?;
    filters::mend(&mut query.segments).map(|()| query)
}

/// The parser lets a name have spaces, and so takes `@.a in ['x']` for the member `a in`.
fn refuse_dialects(text: &str) -> Result<(), String> {
    let (mut word, mut after_word, mut depth) = (String::new(), false, 0_usize);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii() {
            if after_word && word.is_empty() {
                let operator: String = [c].into_iter().chain(chars.take_while(|c| c.is_alphanumeric())).collect();
                return Err(format!(
                    "`{operator}` is not an operator; use `==`, `<`, `&&`, `||`, or `['a b']` for a name"
                ));
            }
            word.push(c);
            continue;
        }
        after_word = c.is_ascii_whitespace() && (after_word || !word.is_empty());
        match c {
            '(' if !["", "length", "count", "match", "search", "value"].contains(&word.as_str()) => {
                return Err(format!("there is no function `{word}`"));
            }
            '(' if word == "length" && chars.peek() == Some(&')') => {
                return Err("for `.length()`, put `count` after the path".to_owned());
            }
            '(' | '[' if depth == MAX_NESTING => return Err(format!("it nests more than {MAX_NESTING} brackets")),
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            '"' | '\'' => {
                while let Some(inner) = chars.next().filter(|&inner| inner != c) {
                    chars.next_if(|_| inner == '\\');
                }
            }
            _ => {}
        }
        word.clear();
    }
    Ok(())
}

impl Queryable for Value<'_> {
    fn get(&self, key: &str) -> Option<&Self> {
        self.member(key)
    }

    fn as_array(&self) -> Option<&Vec<Self>> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    fn as_object(&self) -> Option<Vec<(&str, &Self)>> {
        let Self::Object(members) = self else { return None };
        Some(members.iter().map(|(key, value)| (key.as_ref(), value)).collect())
    }

    fn as_str(&self) -> Option<&str> {
        self.as_text()
    }

    fn as_i64(&self) -> Option<i64> {
        if let Self::Number(Number::Int(int)) = self { (*int).try_into().ok() } else { None }
    }

    fn as_f64(&self) -> Option<f64> {
        self.as_number().map(|number| match number {
            Number::Int(int) => int as f64,
            Number::Float(float) => float,
        })
    }

    fn as_bool(&self) -> Option<bool> {
        self.as_flag()
    }

    fn null() -> Self {
        Self::Null
    }

    fn extension_custom(name: &str, arguments: Vec<Cow<'_, Self>>) -> Self {
        filters::call(name, &arguments)
    }
}

macro_rules! value_from {
    ($($source:ty => $make:expr),*) => {$(
        impl<'a> From<$source> for Value<'a> {
            fn from(source: $source) -> Self {
                $make(source)
            }
        }
    )*};
}
value_from!(
    &str => |text: &str| Value::String(text.to_owned().into()),
    String => |text: String| Value::String(text.into()),
    bool => Value::Bool,
    i64 => |int: i64| Value::Number(Number::Int(int.into())),
    f64 => |float| Value::Number(Number::Float(float)),
    Vec<Value<'a>> => Value::List
);
