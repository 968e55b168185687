//! The usual reasons for a broken rule.

use url::form_urlencoded;

use crate::Rule;
use crate::rule::message::{Message, parse_xml};
use crate::rule::predicate::equal;
use crate::rule::selector::Source;
use crate::rule::shorten;
use crate::rule::template::Scope;
use crate::rule::value::Value;

/// Names that are at least this alike, by Jaro and Winkler's measure, are taken for one.
const ALIKE: f64 = 0.8;

/// A name in a message, with its value if that is plain.
type Member = (String, Option<Value<'static>>);

pub(super) fn of_broken(rule: &Rule, message: &Message<'_>, scope: Scope<'_>) -> Option<String> {
    let expected = rule.equal_to().and_then(|operand| operand.value(scope).ok());
    match rule.selector.select(message, scope) {
        Err(_) => wrong_format(&rule.selector.source, message),
        Ok(values) if values.is_empty() => missing(rule, message, expected.as_deref()),
        Ok(values) => {
            let operand = rule.predicate.operands().first().and_then(|operand| operand.value(scope).ok());
            wrong_value(rule, &values[0], operand.as_deref())
        }
    }
}

fn wrong_format(source: &Source, message: &Message<'_>) -> Option<String> {
    let (wanted, sent) = match source {
        Source::JsonPath(_) if message.xml().is_ok() => ("JSON", "XML"),
        Source::XPath(_) if message.json().is_ok() => ("XML", "JSON"),
        _ => return None,
    };
    Some(format!("{sent} was sent where {wanted} is expected"))
}

fn wrong_value(rule: &Rule, actual: &Value<'_>, expected: Option<&Value<'_>>) -> Option<String> {
    let wants_number = expected
        .map_or(rule.label.contains(" isNumber") || rule.label.contains(" isInteger"), |e| e.as_number().is_some());
    let cause = match (actual, expected) {
        (Value::String(_), _) if wants_number && actual.spelt_number().is_some() => "a number was sent as a string",
        (_, None) => return None,
        _ if rule.negated => return None,
        (Value::List(items), Some(expected)) if matches!(&items[..], [only] if equal(only, expected, false)) => {
            "the value is wrapped in a list"
        }
        (_, Some(expected))
            if actual.to_text().trim() != actual.to_text() && actual.to_text().trim() == expected.to_text() =>
        {
            "the value has white space around it"
        }
        (_, Some(expected)) if !equal(actual, expected, true) || equal(actual, expected, false) => return None,
        (Value::String(_), Some(Value::Bool(_))) => "a boolean was sent as a string",
        (Value::Number(_) | Value::Bool(_), _) => "a string is expected, and the value was sent without quotes",
        _ if actual.spelt_number().is_some() => "the number is written another way",
        _ => "the value differs only in upper and lower case",
    };
    Some(cause.to_owned())
}

/// Finds the name that the rule looks for and the message lacks, and what the message has in its place.
fn missing(rule: &Rule, message: &Message<'_>, expected: Option<&Value<'_>>) -> Option<String> {
    let event = message.event;
    let pairs = |encoded| {
        form_urlencoded::parse(encoded).map(|(name, value)| (name.into(), Some(Value::untyped(value.into_owned()))))
    };
    let mut members: Vec<Member> = Vec::new();
    match &rule.selector.source {
        Source::Header(_) => members
            .extend(event.headers.iter().map(|(name, value)| (name.clone(), Some(Value::untyped(value.clone()))))),
        Source::Query(_) => members.extend(pairs(event.path_and_query()?.1.as_bytes())),
        Source::Form(_) => members.extend(pairs(&event.body)),
        Source::JsonPath(_) => json_members(message.json().ok()?, &mut members),
        Source::XPath(path) => {
            let text = message.text().ok()?;
            let document = parse_xml(&text).ok()?;
            for element in document.descendants().filter(roxmltree::Node::is_element) {
                let name = element.tag_name();
                if let Some(uri) = name.namespace().filter(|uri| !uri.is_empty() && !path.uses_namespace(uri))
                    && path.names.iter().any(|wanted| wanted == name.name())
                {
                    let (name, uri) = (name.name(), shorten(uri.to_owned()));
                    return Some(format!(
                        "`{name}` is in the namespace `{uri}`; bind a prefix to it under [namespaces]"
                    ));
                }
                members.push((name.name().to_owned(), element.text().map(|text| Value::untyped(text.to_owned()))));
                members.extend(
                    element.attributes().map(|a| (a.name().to_owned(), Some(Value::untyped(a.value().to_owned())))),
                );
            }
        }
        _ => return None,
    }
    let wanted = rule.selector.names();
    let Some(lacking) = wanted.iter().find(|name| members.iter().all(|(own, _)| own != *name)) else {
        return wanted.last().map(|name| format!("the message has `{name}`, but not where the path looks for it"));
    };
    if lacking == "length" {
        return Some("JSONPath has no `.length`; put `count` after the path".to_owned());
    }
    members.retain(|(name, _)| !wanted.contains(name) && name.len() <= 100);
    let letters = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
    if let Some((name, _)) = members.iter().find(|(name, _)| letters(name) == letters(lacking)) {
        return Some(format!("the field is in another case: `{name}` for `{lacking}`"));
    }
    let is_last = wanted.last() == Some(lacking);
    let has_value =
        |(_, value): &&Member| is_last && value.as_ref().zip(expected).is_some_and(|(a, b)| equal(a, b, true));
    let likeness = |(name, _): &&Member| strsim::jaro_winkler(&letters(name), &letters(lacking));
    let most_alike =
        || members.iter().filter(|member| likeness(member) >= ALIKE).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let (name, _) = members.iter().find(has_value).or_else(most_alike)?;
    Some(format!("the field seems to be renamed: `{name}` for `{lacking}`"))
}

fn json_members(value: &Value<'_>, members: &mut Vec<Member>) {
    match value {
        Value::List(items) => items.iter().for_each(|item| json_members(item, members)),
        Value::Object(own) => {
            for (name, value) in own {
                let is_plain = !matches!(value, Value::List(_) | Value::Object(_));
                members.push((name.to_string(), is_plain.then(|| value.clone().into_owned())));
                json_members(value, members);
            }
        }
        _ => {}
    }
}
