//! Guards as rules.

use serde_json::Value as Json;

use super::Importer;
use super::element::Element;
use super::references::Reference;
use crate::rule::template::Template;

/// What a guard's parameter stands for.
pub(super) enum Parameter {
    /// `sender` or `receiver`.
    Party(&'static str),
    Interface,
    /// The method, or that the message is a reply.
    Operation,
    CoapCode,
    Acknowledgement,
    /// A selector of one value, or of one that may be repeated.
    Single(String),
    Repeated(String),
    Json(String),
    Xml(String),
}

pub(super) fn quoted(text: &str) -> String {
    Json::from(text).to_string()
}

impl Parameter {
    pub(super) fn new(param: &str) -> Result<Self, String> {
        let lower = param.to_ascii_lowercase();
        if let Some((kind, path)) = param.strip_suffix(']').and_then(|param| param.split_once('[')) {
            return match kind.trim().to_ascii_lowercase().as_str() {
                "content" => Ok(Self::content(path)),
                "jsoncontent" => Ok(Self::json(path)),
                "xmlcontent" => Ok(Self::Xml(path.to_owned())),
                _ => Err(format!("`{kind}[..]` is not `content`, `jsoncontent` or `xmlcontent`")),
            };
        }
        let single = |selector: &str| Self::Single(selector.to_owned());
        let name = quoted(param.split_once('.').map_or(param, |(_, name)| name));
        Ok(match lower.split_once('.').unwrap_or(("", &lower)) {
            ("http" | "coap" | "mqtt", "from") => Self::Party("sender"),
            ("http" | "coap" | "mqtt", "to") => Self::Party("receiver"),
            ("http" | "coap" | "mqtt", "tointerface") => Self::Interface,
            ("http" | "coap", "msg") => Self::Operation,
            ("http", "code") => single("status"),
            ("http", "path") => single("path"),
            ("coap", "code") => Self::CoapCode,
            ("http" | "coap", _) => Self::Repeated(format!("header {name}")),
            ("query", _) => Self::Repeated(format!("query {name}")),
            ("mqtt", "msg") => single("packet"),
            ("mqtt", field @ ("topic" | "qos")) => single(field),
            ("mqtt", "clientid") => single("client_id"),
            ("mqtt", "retain-flag") => single("retain"),
            ("mqtt", "dupflag") => single("duplicate"),
            ("mqtt", "returnvalue1") => single("reason"),
            ("mqtt", "ack") => Self::Acknowledgement,
            ("mqtt", _) => return Err(format!("MQTT messages have no `{param}`")),
            ("", "response-time") => single("duration"),
            ("", "content") => single("body"),
            _ => Self::Repeated(format!("form {}", quoted(param))),
        })
    }

    /// There the message's type picks the language. Here the path's own form does, so that it is checked on loading.
    pub(super) fn content(path: &str) -> Self {
        let start = path.split('[').next().unwrap_or(path).trim();
        if !start.starts_with('$') && start.contains(['/', '(', ':', '@']) {
            Self::Xml(path.to_owned())
        } else {
            Self::json(path)
        }
    }

    fn json(path: &str) -> Self {
        let path = path.trim().replace(".[", "[");
        let path = if path.starts_with(['$', '[']) { path } else { format!(".{path}") };
        Self::Json(bracket_unusual_names(&format!("${}", path.trim_start_matches('$'))))
    }

    /// A selector of the one value that is compared or kept.
    pub(super) fn selector(&self) -> String {
        match self {
            Self::Party(selector) => (*selector).to_owned(),
            Self::Interface => "interface".to_owned(),
            Self::Operation => "method".to_owned(),
            Self::CoapCode => "code".to_owned(),
            Self::Acknowledgement => "packet".to_owned(),
            Self::Single(selector) => selector.clone(),
            Self::Repeated(selector) => format!("{selector} first"),
            Self::Json(path) => match path.strip_suffix(".length()").or(path.strip_suffix(".size()")) {
                Some(list) => format!("jsonpath {} count", quoted(list)),
                None => format!("jsonpath {}", quoted(path)),
            },
            Self::Xml(path) => format!("xpath {} first", quoted(path)),
        }
    }
}

/// Jayway's JSONPath allows `$.m2m:ae.a-b`, where the RFC needs `$['m2m:ae']['a-b']`.
fn bracket_unusual_names(path: &str) -> String {
    let (mut written, mut rest) = (String::new(), path);
    while let Some(dot) =
        rest.find('.').filter(|&dot| !rest[..dot].contains("[?") && !rest[..dot].contains(['\'', '"']))
    {
        let (before, after) = (&rest[..dot], &rest[dot + 1..]);
        let name = after.split(['.', '[']).next().unwrap_or(after);
        let is_unusual = name.contains([':', '-', '@']) || name.starts_with(|c: char| c.is_ascii_digit());
        written += before;
        written += &match (is_unusual, written.ends_with('.')) {
            (true, is_descent) => format!("{}['{name}']", if is_descent { "." } else { "" }),
            (false, _) => format!(".{name}"),
        };
        rest = &after[name.len()..];
    }
    written + rest
}

impl Importer {
    pub(super) fn guard(&mut self, guard: Element<'_>, param: &str, value: &str) -> Result<Vec<String>, String> {
        let operator = match guard.name() {
            "equal" => "==",
            "notequal" => "!=",
            "lessthan" => "<",
            "greaterthan" => ">",
            "regex" => "matches",
            "contains" => return contains(param, value).map(|rule| vec![rule]),
            other => return Err(format!("there is no guard <{other}>")),
        };
        let (parameter, reference) = (Parameter::new(param)?, self.whole_value(value, guard)?);
        let is_equality = matches!(operator, "==" | "!=");
        let text = self.as_text(&reference);
        let rule = match (&parameter, &reference) {
            (Parameter::Party(party), _) if is_equality => match self.parties(&reference)?.as_slice() {
                [name] => format!("{party} {operator} {}", quoted(name)),
                names => format!("{party} {}in {}", if operator == "!=" { "not " } else { "" }, Json::from(names)),
            },
            (Parameter::Interface, _) if operator == "==" => {
                let (component, interface) = self.interface(&reference)?;
                return Ok(vec![
                    format!("receiver == {}", quoted(&component)),
                    format!("interface == {}", quoted(&interface)),
                ]);
            }
            (Parameter::Party(_) | Parameter::Interface, _) => {
                return Err(format!("<{}> on `{param}` is not supported: parties are known by name", guard.name()));
            }
            (Parameter::Operation, _) if is_equality && text.eq_ignore_ascii_case("reply") => {
                format!("kind {operator} \"reply\"")
            }
            (Parameter::Operation, _) if is_equality && coap_code(&text).is_some() => {
                format!("code {operator} {}", coap_code(&text).unwrap_or_default())
            }
            (Parameter::CoapCode, _) if operator != "matches" => {
                format!(
                    "code {operator} {}",
                    coap_code(&text).ok_or(format!("`{text}` is not a CoAP code such as 69"))?
                )
            }
            (Parameter::Acknowledgement, _) => {
                let is_wanted = text.eq_ignore_ascii_case("true") == (operator == "==");
                format!("packet {}in [\"suback\", \"unsuback\"]", if is_wanted { "" } else { "not " })
            }
            _ if operator == "matches" => {
                format!("{} matches {}", any_of(&parameter, operator), quoted(&format!("^(?:{text})$")))
            }
            _ => {
                let is_exact = matches!(parameter, Parameter::Xml(_));
                format!(
                    "{} {operator} {}{}",
                    any_of(&parameter, operator),
                    operand(&text),
                    if is_exact { "" } else { " loosely" }
                )
            }
        };
        Ok(vec![rule])
    }

    fn parties(&self, reference: &Reference) -> Result<Vec<String>, String> {
        if let Reference::Address(component) = reference {
            return Ok(vec![component.clone()]);
        }
        let address = self.constant(reference);
        let found: Vec<_> = self.addresses.iter().filter(|(_, own)| own.eq_ignore_ascii_case(&address)).collect();
        if found.is_empty() {
            return Err(format!("no component has the address `{address}`, and parties are known by name"));
        }
        Ok(found.into_iter().map(|(name, _)| name.clone()).collect())
    }
}

fn any_of(parameter: &Parameter, operator: &str) -> String {
    match parameter {
        Parameter::Repeated(selector) => format!("{selector} {}", if operator == "!=" { "all" } else { "any" }),
        other => other.selector(),
    }
}

/// There everything is text. A number, a boolean or a variable is written as one, so that it compares by value.
fn operand(text: &str) -> String {
    let is_typed = match serde_json::from_str(text) {
        Ok(Json::Number(number)) => !number.is_f64() || text.contains('.'),
        Ok(Json::Bool(_)) => true,
        _ => Template::new(text).as_variable().is_some(),
    };
    if is_typed { text.to_owned() } else { quoted(text) }
}

/// There a code is its byte: 69 is 2.05.
fn coap_code(text: &str) -> Option<String> {
    let dotted = || matches!(text.as_bytes(), [b'0'..=b'7', b'.', b'0'..=b'3', b'0'..=b'9']).then(|| text.to_owned());
    text.parse::<u8>().ok().map(|byte| format!("{}.{:02}", byte >> 5, byte & 31)).or_else(dotted)
}

/// `contains` never means a substring: it asks for a key, a child element or a parameter.
fn contains(param: &str, value: &str) -> Result<String, String> {
    Ok(match Parameter::new(param) {
        Ok(json @ Parameter::Json(_)) => format!("{} hasKey {} loosely", json.selector(), quoted(value)),
        Ok(Parameter::Xml(path)) if path.trim() == "/" => format!("xpath \"name(/*)\" == {}", quoted(value)),
        Ok(Parameter::Xml(path)) => format!("xpath {} exists", quoted(&format!("({path})[1]/*[name()='{value}']"))),
        _ => match Parameter::new(value)? {
            Parameter::Operation => "kind exists".to_owned(),
            Parameter::Repeated(selector) => format!("{selector} exists"),
            other => format!("{} exists", other.selector()),
        },
    })
}
