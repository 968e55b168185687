//! XPath 1.0 through sxd-xpath. Its types are not `Send`, so a path is kept as checked text.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use fieldtest_core::text::suggest;
use regex::Regex;
use sxd_document::Package;
use sxd_xpath::nodeset::{Node, Nodeset};
use sxd_xpath::{Context, Factory};

use super::message::{Obstacle, Truth};
use super::selector::Selection;
use super::template::{Scope, Template};
use super::value::{Number, Value};

/// Its parser and evaluator recurse on every bracket and operator.
const MAX_NESTING: usize = 16;
const MAX_LENGTH: usize = 2000;

/// Each element repeats the text of all those inside it.
const MAX_SELECTED_BYTES: usize = 64 << 20;

/// From here up, XPath's doubles no longer tell neighbouring integers apart.
const FIRST_INEXACT: f64 = (1_u64 << 53) as f64;

const FUNCTIONS: &str = "last position count local-name namespace-uri name string concat starts-with contains \
    substring-before substring-after substring string-length normalize-space translate boolean not true false number \
    sum floor ceiling round text node comment processing-instruction";
const OPERATORS: [&str; 4] = ["and", "or", "div", "mod"];

/// A string, a variable, or a name with its prefix and what follows it.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[A-Za-z_[^[:ascii:]]][[:word:].\-[^[:ascii:]]]*";
    let pattern = format!(
        r#"(?<variable>\{{\{{[^{{}}]+\}}\}}|'\{{\{{[^{{}}']+\}}\}}'|"\{{\{{[^{{}}"]+\}}\}}")|(?<string>'[^']*'|"[^"]*")|(?:(?<prefix>{name}):)?(?<name>{name}|\*)(?<after>\s*\(|::)?"#
    );
    Regex::new(&pattern).expect("the pattern is constant")
});

#[derive(Debug, Clone)]
pub(crate) struct XPath {
    /// With `$name` in place of `{{name}}`, so that a value is never read as part of the path.
    text: String,
    namespaces: BTreeMap<String, String>,
    pub(crate) variables: Vec<String>,
    /// The element and attribute names that it goes through.
    pub(crate) names: Vec<String>,
}

impl XPath {
    pub(crate) fn new(text: &str, bound: &BTreeMap<String, String>) -> Result<Self, String> {
        Self::checked(text, bound).map_err(|cause| format!("`{text}` is not an XPath that can be used: {cause}"))
    }

    fn checked(source: &str, bound: &BTreeMap<String, String>) -> Result<Self, String> {
        let mut path = Self { text: String::new(), namespaces: BTreeMap::new(), variables: vec![], names: vec![] };
        let mut done = 0;
        for token in TOKEN.captures_iter(source) {
            let part = |group| token.name(group).map(|part| part.as_str());
            if let Some(variable) = token.name("variable") {
                let name = variable.as_str().trim_matches(['\'', '"', '{', '}']).trim();
                path.text += &format!("{} $v{} ", &source[done..variable.start()], path.variables.len());
                path.variables.push(name.to_owned());
                done = variable.end();
            }
            if part("string").is_some_and(|string| Template::new(string).as_plain().is_none()) {
                return Err("a variable must be the whole string; join text with `concat`".to_owned());
            }
            if let Some(prefix) = part("prefix") {
                path.namespaces.insert(prefix.to_owned(), namespace_of(prefix, bound)?);
            }
            match (part("name").filter(|name| !OPERATORS.contains(name) && *name != "*"), part("after")) {
                (Some(name), None) => path.names.push(name.to_owned()),
                (Some(name), Some(after)) if after != "::" && !FUNCTIONS.split(' ').any(|known| known == name) => {
                    return Err(format!("XPath 1.0 has no function `{name}`{}", suggest(name, FUNCTIONS.split(' '))));
                }
                _ => {}
            }
        }
        path.text += &source[done..];
        let outside_tokens = TOKEN.replace_all(source, "$after");
        if outside_tokens.contains('$') {
            return Err("write a variable as `{{name}}`".to_owned());
        }
        let nesting = outside_tokens.chars().scan(0_usize, |depth, c| {
            *depth = (*depth + usize::from("([".contains(c))).saturating_sub(usize::from(")]".contains(c)));
            Some(*depth)
        });
        if source.len() > MAX_LENGTH || nesting.max() > Some(MAX_NESTING) {
            return Err(format!("it is over {MAX_LENGTH} bytes long or {MAX_NESTING} brackets deep"));
        }
        path.text = path.text.trim().to_owned();
        path.compile().map(|_| path)
    }

    fn compile(&self) -> Result<sxd_xpath::XPath, String> {
        Factory::new().build(&self.text).map_err(|error| error.to_string())?.ok_or_else(|| "it is empty".to_owned())
    }

    /// Nodes give their text, in document order. Only no nodes, or NaN, is missing: 0, false and "" are values.
    pub(crate) fn select<'m>(&self, package: &Package, scope: Scope<'_>) -> Result<Selection<'m>, Obstacle> {
        let document = package.as_document();
        let mut context = Context::new();
        self.namespaces.iter().for_each(|(prefix, uri)| context.set_namespace(prefix, uri));
        for (index, name) in self.variables.iter().enumerate() {
            let value = match scope.get(name)? {
                Value::Number(Number::Float(float)) => sxd_xpath::Value::Number(*float),
                Value::Number(Number::Int(int)) if (*int as f64).abs() < FIRST_INEXACT => (*int as f64).into(),
                other => other.to_text().into_owned().into(),
            };
            context.set_variable(format!("v{index}").as_str(), value);
        }
        let values = match self.compile()?.evaluate(&context, document.root()).map_err(|error| error.to_string())? {
            sxd_xpath::Value::Boolean(flag) => vec![Value::Bool(flag)],
            sxd_xpath::Value::String(text) => vec![Value::untyped(text)],
            sxd_xpath::Value::Number(number) if number.is_nan() => vec![],
            sxd_xpath::Value::Number(number) if number.abs() >= FIRST_INEXACT => {
                let reason = format!("XPath rounds a number as large as {number}; compare the node itself");
                return Err(Obstacle::new(Truth::PastLimit, reason));
            }
            sxd_xpath::Value::Number(number) if number.fract() == 0.0 => vec![(number as i64).into()],
            sxd_xpath::Value::Number(number) => vec![number.into()],
            sxd_xpath::Value::Nodeset(nodes) => texts_of(&nodes)?,
        };
        Ok(values.into_iter().map(Cow::Owned).collect())
    }

    pub(crate) fn uses_namespace(&self, uri: &str) -> bool {
        self.namespaces.values().any(|used| used == uri)
    }
}

fn texts_of(nodes: &Nodeset<'_>) -> Result<Vec<Value<'static>>, Obstacle> {
    let mut bytes = 0;
    let text_of = |node: Node<'_>| {
        let text = node.string_value();
        bytes += text.len();
        let refusal = || Obstacle::new(Truth::PastLimit, "the selected nodes hold over 64 MiB of text");
        if bytes > MAX_SELECTED_BYTES { Err(refusal()) } else { Ok(Value::untyped(text)) }
    };
    nodes.document_order().into_iter().map(text_of).collect()
}

/// sxd-xpath panics on a prefix that is not bound.
fn namespace_of(prefix: &str, bound: &BTreeMap<String, String>) -> Result<String, String> {
    match bound.get(prefix) {
        Some(uri) => Ok(uri.clone()),
        None if prefix == "xml" => Ok(roxmltree::NS_XML_URI.to_owned()),
        None => Err(format!("the prefix `{prefix}` is not bound under [namespaces]{}", suggest(prefix, bound.keys()))),
    }
}
