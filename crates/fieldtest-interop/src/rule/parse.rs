//! The grammar: `SOURCE [FILTER..] [any|all] [not] PREDICATE [loosely]`.

use std::collections::BTreeMap;
use std::sync::Arc;

use fieldtest_core::text::suggest;
use jsonschema::Validator;
use regex::Regex;

use super::jsonpath::JsonPath;
use super::predicate::{Operand, Predicate, Relation, TYPE_TESTS};
use super::selector::{Filter, Selector, Source};
use super::template::{Template, is_name};
use super::value::{Number, Value};
use super::xpath::XPath;
use super::{Quantifier, Rule};
use crate::mask::{self, MASK};
use crate::{Architecture, Field};

const SOURCES: &str =
    "sender receiver protocol kind error url query header variable body hex size form jsonpath xpath regex";

const FILTERS: &[(&str, Filter)] = &[
    ("first", Filter::First),
    ("last", Filter::Last),
    ("count", Filter::Count),
    ("toNumber", Filter::ToNumber),
    ("toString", Filter::ToString),
];

const RELATIONS: &[(&str, Relation)] = &[
    ("==", Relation::Equal),
    ("!=", Relation::Equal),
    ("<", Relation::Less),
    ("<=", Relation::AtMost),
    (">", Relation::Greater),
    (">=", Relation::AtLeast),
    ("contains", Relation::Contains),
    ("startsWith", Relation::StartsWith),
    ("endsWith", Relation::EndsWith),
    ("hasKey", Relation::HasKey),
    ("matchesFilter", Relation::MatchesFilter),
];

/// The names that a model's rules may use, beside the built-in ones.
#[derive(Debug, Clone, Default)]
pub(crate) struct Vocabulary {
    pub(crate) fields: Vec<Field>,
    pub(crate) namespaces: BTreeMap<String, String>,
    pub(crate) schemas: BTreeMap<String, Arc<Validator>>,
    pub(crate) architecture: Arc<Architecture>,
}

impl Vocabulary {
    pub(crate) fn all_fields(&self) -> impl Iterator<Item = Field> + Clone {
        Field::built_in().chain(self.fields.iter().copied())
    }

    pub(crate) fn selector(&self, text: &str) -> Result<Selector, String> {
        let mut parser = Parser { rest: text, vocabulary: self };
        let selector = parser.selector()?;
        parser.end().map(|()| selector)
    }

    pub(crate) fn rule(&self, text: &str) -> Result<Rule, String> {
        let mut parser = Parser { rest: text, vocabulary: self };
        let mut selector = parser.selector()?;
        let quantifier = match () {
            () if parser.eat("any") => Quantifier::Any,
            () if parser.eat("all") => Quantifier::All,
            () => Quantifier::One,
        };
        let subject = &text[..text.len() - parser.rest.len()];
        let mut negated = parser.eat("not");
        let word = parser.word();
        negated ^= word == "!=";
        let verb = &text[subject.len()..text.len() - parser.rest.len()];
        let predicate = parser.predicate(word)?;
        let loosely = parser.eat("loosely");
        parser.end()?;

        if matches!((&selector.source, &predicate), (Source::Body, Predicate::MatchesSchema(_))) {
            selector.source = Source::JsonPath(JsonPath::new("$")?);
        }
        let is_secret = selector.selects_credential();
        let states_secret =
            is_secret && predicate.operands().iter().any(|operand| matches!(operand, Operand::Literal(_)));
        let label = if states_secret { format!("{subject}{verb} {MASK}") } else { mask::by_name(text) };
        let expected = label.get(subject.len()..).unwrap_or_default().trim().to_owned();
        let label: Arc<str> = label.trim().into();
        Ok(Rule { key: label.clone(), label, expected, selector, quantifier, negated, predicate, loosely, is_secret })
    }
}

struct Parser<'a> {
    rest: &'a str,
    vocabulary: &'a Vocabulary,
}

impl<'a> Parser<'a> {
    /// The next name or operator.
    fn word(&mut self) -> &'a str {
        let rest = self.rest.trim_start();
        let is_operator = |c: char| "=!<>".contains(c);
        let end = if rest.starts_with(is_operator) {
            rest.find(|c| !is_operator(c))
        } else {
            rest.find(|c: char| !c.is_alphanumeric() && c != '_')
        };
        let word;
        (word, self.rest) = rest.split_at(end.unwrap_or(rest.len()));
        word
    }

    fn eat(&mut self, wanted: &str) -> bool {
        let before = self.rest;
        let found = self.word() == wanted;
        if !found {
            self.rest = before;
        }
        found
    }

    fn eat_symbol(&mut self, symbol: &str) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn end(&mut self) -> Result<(), String> {
        match self.word() {
            "" if self.rest.is_empty() => Ok(()),
            "and" | "or" => Err("a rule has one test: list rules for `and`, and add a transition for `or`".to_owned()),
            word => Err(format!("`{}` does not belong at the end", mask::by_name(&format!("{word}{}", self.rest)))),
        }
    }

    /// Text between `quote`s. JSON's escapes are read, and any other backslash is kept, for regexes and paths.
    fn delimited(&mut self, quote: char) -> Result<String, String> {
        let mut text = String::new();
        loop {
            let stop = self.rest.find([quote, '\\']).ok_or_else(|| format!("a closing {quote} is missing"))?;
            text += &self.rest[..stop];
            let (found, rest) = self.rest[stop..].split_at(1);
            self.rest = rest;
            if found != "\\" {
                return Ok(text);
            }
            let length = match rest.chars().next() {
                Some(c) if c == quote => 1,
                Some('\\') => 1,
                Some('n' | 'r' | 't') if quote != '/' => 1,
                Some('u') if quote != '/' && starts_surrogate_pair(rest) => 11,
                Some('u') if quote != '/' => 5,
                _ => 0,
            };
            let escape = rest.get(..length).ok_or("`\\u` needs four hex digits")?;
            self.rest = &rest[length..];
            match escape {
                "" => text.push('\\'),
                "\\" if quote == '/' => text += "\\\\",
                "'" => text.push(quote),
                _ => {
                    text += &serde_json::from_str::<String>(&format!("\"\\{escape}\""))
                        .map_err(|_| "a `\\u` escape is not valid")?
                }
            }
        }
    }

    fn quoted(&mut self) -> Option<Result<String, String>> {
        let quote = ["\"", "'"].into_iter().find(|quote| self.eat_symbol(quote))?;
        Some(self.delimited(quote.chars().next()?))
    }

    fn string(&mut self, after: &str) -> Result<String, String> {
        self.quoted().unwrap_or_else(|| Err(format!("`{after}` must be followed by text in double quotes")))
    }

    fn regex(&mut self, after: &str) -> Result<Regex, String> {
        let pattern = if self.eat_symbol("/") { self.delimited('/')? } else { self.string(after)? };
        Regex::new(&pattern).map_err(|error| {
            let cause = error.to_string();
            format!(
                "`{pattern}` is not a regular expression that can be used: {}",
                cause.rsplit("error: ").next().unwrap_or(&cause)
            )
        })
    }

    fn selector(&mut self) -> Result<Selector, String> {
        let word = self.word();
        let source = match word {
            "sender" => Source::Sender,
            "receiver" => Source::Receiver,
            "protocol" => Source::Protocol,
            "kind" => Source::Kind,
            "error" => Source::Error,
            "interface" => Source::Interface(self.vocabulary.architecture.clone()),
            "path" => Source::Path,
            "url" => Source::Url,
            "duration" => Source::Duration,
            "body" => Source::Body,
            "hex" => Source::Hex,
            "size" => Source::Size,
            "query" => Source::Query(self.string(word)?),
            "header" => Source::Header(self.string(word)?),
            "variable" => Source::Variable(self.string(word)?),
            "form" => Source::Form(self.string(word)?),
            "jsonpath" => Source::JsonPath(JsonPath::new(&self.string(word)?)?),
            "xpath" => Source::XPath(XPath::new(&self.string(word)?, &self.vocabulary.namespaces)?),
            "regex" => Source::Regex(self.regex(word)?),
            "" => return Err("it must start with what to look at, such as `status` or `jsonpath \"$.id\"`".to_owned()),
            _ => Source::Field(self.vocabulary.all_fields().find(|field| field.name == word).ok_or_else(|| {
                let known = SOURCES.split(' ').chain(self.vocabulary.all_fields().map(|field| field.name));
                format!("messages have nothing called `{word}`{}", suggest(word, known))
            })?),
        };
        let filters = std::iter::from_fn(|| FILTERS.iter().find(|(name, _)| self.eat(name)).map(|(_, filter)| *filter));
        Ok(Selector { source, filters: filters.collect() })
    }

    fn predicate(&mut self, word: &str) -> Result<Predicate, String> {
        if let Some((_, relation)) = RELATIONS.iter().find(|(name, _)| *name == word) {
            return Ok(Predicate::Related(*relation, self.operand()?));
        }
        if let Some((_, test)) = TYPE_TESTS.iter().find(|(name, _)| *name == word) {
            return Ok(Predicate::Is(*test));
        }
        match word {
            "exists" => Ok(Predicate::Exists),
            "matches" => self.regex(word).map(Predicate::Matches),
            "in" => self.list().map(Predicate::OneOf),
            "matchesSchema" => {
                let (name, schemas) = (self.string(word)?, &self.vocabulary.schemas);
                let unknown =
                    || format!("no schema is called `{name}` under [schemas]{}", suggest(&name, schemas.keys()));
                schemas.get(&name).cloned().map(Predicate::MatchesSchema).ok_or_else(unknown)
            }
            "" => Err("a test is missing, such as `== 200` or `exists`".to_owned()),
            "=" => Err("write `==` to test for equality".to_owned()),
            _ => {
                let known = (RELATIONS.iter().map(|entry| entry.0).chain(TYPE_TESTS.iter().map(|entry| entry.0)))
                    .chain(FILTERS.iter().map(|entry| entry.0))
                    .chain(["exists", "matches", "in", "matchesSchema"]);
                Err(format!("there is no test called `{word}`{}", suggest(word, known)))
            }
        }
    }

    fn list(&mut self) -> Result<Vec<Operand>, String> {
        let malformed = || "`in` must be followed by a list such as `[200, 201]`".to_owned();
        let mut operands = if self.eat_symbol("[") { vec![self.operand()?] } else { return Err(malformed()) };
        while self.eat_symbol(",") {
            operands.push(self.operand()?);
        }
        if self.eat_symbol("]") { Ok(operands) } else { Err(malformed()) }
    }

    fn operand(&mut self) -> Result<Operand, String> {
        if let Some(text) = self.quoted() {
            let template = Template::new(&text?);
            return Ok(match template.as_plain() {
                Some(plain) => Operand::Literal(plain.into()),
                None => Operand::Text(template),
            });
        }
        if self.eat_symbol("{{") {
            let (name, rest) = self
                .rest
                .split_once("}}")
                .filter(|(name, _)| is_name(name.trim()))
                .ok_or("write a variable as `{{name}}`")?;
            self.rest = rest;
            return Ok(Operand::Variable(name.trim().to_owned()));
        }
        let mut values = serde_json::Deserializer::from_str(self.rest).into_iter::<Value<'_>>();
        let value = values.next().and_then(Result::ok);
        let value =
            value.ok_or("a value is expected: text in double quotes, a number, true, false, null or `{{name}}`")?;
        let (written, rest) = self.rest.split_at(values.byte_offset());
        self.rest = rest;
        match (&value, Number::parse(written)) {
            (Value::Number(Number::Float(float)), Some(Number::Int(_)) | None) if *float != 0.0 => {
                Err(format!("{} needs more than 64 bits; compare it as text", written.trim()))
            }
            _ if Template::new(written).as_plain().is_none() => {
                Err("a list or an object cannot hold variables; test its members one by one".to_owned())
            }
            _ => Ok(Operand::Literal(value.into_owned())),
        }
    }
}

fn starts_surrogate_pair(escape: &str) -> bool {
    escape.get(1..3).is_some_and(|high| matches!(u8::from_str_radix(high, 16), Ok(0xd8..=0xdb)))
}
