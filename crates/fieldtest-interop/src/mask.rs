//! Keeps credentials out of traces and reports.
//!
//! A credential is known by its name (`Authorization`, `"password":`, `?api_key=`), and once known is masked wherever
//! else it turns up.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use indexmap::IndexSet;
use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value as Json;

use crate::Event;

pub(crate) const MASK: &str = "***";

/// Shorter values are masked only beside their name: elsewhere they are likely to be ordinary text.
const SHORTEST_SEARCHED: usize = 6;
const SHORTEST_DECLARED: usize = 3;

const NAME: &str = concat!(
    r"(?:[\w.:-]*(?:passw(?:or)?d|passphrase|secret|token|(?:api|app|private|access|secret|subscription)[-_]?key",
    r"|authorization|cookie|credentials?|session[-_]?id|signature|auth|pwd|m2m-origin)|pass|psk|jwt)"
);

/// Each form in which text holds a credential. The one group of each is the value.
const FORMS: &[&str] = &[
    r#""NAME"\s*:\s*(-?\d+)"#,
    r#""NAME"\s*:\s*"((?:[^"\\]|\\.)+)"#,
    r#"\\"NAME\\"\s*:\s*\\"([^"\\]+)"#,
    r"<NAME(?:\s[^<>]*)?>\s*(?:<!\[CDATA\[)?([^<\]\s][^<\]]*)",
    r#"name="NAME"\r\n\r\n([^\r]+)"#,
    r#"\bNAME\s*=\s*"([^"]+)"#,
    r"\bNAME\s*=\s*'([^']+)",
    r#"(?:\bNAME|[?&](?:key|sig))=([^&\s"'<;=][^&\s"'<;]*)"#,
    r#"://([^/@\s"]+)@"#,
];
const BARE_NUMBER_GROUP: usize = 1;

static CREDENTIAL_NAME: LazyLock<Regex> = LazyLock::new(|| ascii_regex(&format!("^{NAME}$")));
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| ascii_regex(&FORMS.join("|").replace("NAME", NAME)));

fn ascii_regex(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).case_insensitive(true).build().expect("the patterns are constant")
}

/// Whether a header, field or variable of this name holds a credential.
pub(crate) fn is_credential(name: &str) -> bool {
    CREDENTIAL_NAME.is_match(name.as_bytes())
}

/// Masks the credentials that the text itself names.
pub(crate) fn by_name(text: &str) -> String {
    Masker::default().text(text)
}

/// Where `bytes` holds a named credential, and whether that is a JSON number.
fn named_values(bytes: &[u8]) -> impl Iterator<Item = (Range<usize>, bool)> {
    let value = |groups: regex::bytes::Captures<'_>| {
        let (group, value) = groups.iter().enumerate().skip(1).find_map(|(group, value)| Some((group, value?)))?;
        let is_hidden = value.as_bytes().starts_with(MASK.as_bytes()) || value.as_bytes().starts_with(b"{{");
        (!is_hidden).then(|| (value.range(), group == BARE_NUMBER_GROUP))
    };
    CREDENTIAL.captures_iter(bytes).filter_map(value)
}

/// Replaces each credential with `***1`, `***2` and so on, so that equal ones stay equal.
#[derive(Default)]
pub(crate) struct Masker {
    known: IndexSet<Vec<u8>>,
    search: Option<AhoCorasick>,
}

impl Masker {
    /// A masker for the declared secrets and for every credential that the events name.
    pub(crate) fn new<'a>(declared: &[String], events: impl IntoIterator<Item = &'a Event>) -> Self {
        let mut known = IndexSet::new();
        let mut learn = |value: &[u8]| {
            if !value.is_empty() && !value.starts_with(MASK.as_bytes()) && !known.contains(value) {
                known.insert(value.to_vec());
            }
        };
        declared.iter().for_each(|secret| learn(secret.as_bytes()));
        for event in events {
            let fields = event.fields.iter().filter_map(|(name, value)| Some((name, value.as_str()?)));
            for (name, value) in event.headers.iter().map(|(name, value)| (name, value.as_str())).chain(fields) {
                if is_credential(name) {
                    learn(value.as_bytes());
                    learn(token_in(value).as_bytes());
                } else {
                    named_values(value.as_bytes()).for_each(|(range, _)| learn(&value.as_bytes()[range]));
                }
            }
            named_values(&event.body).for_each(|(range, _)| learn(&event.body[range]));
        }
        let is_declared =
            |value: &[u8]| value.len() >= SHORTEST_DECLARED && declared.iter().any(|secret| secret.as_bytes() == value);
        let searched: Vec<_> = known.iter().filter(|v| v.len() >= SHORTEST_SEARCHED || is_declared(v)).collect();
        let search = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(searched).ok();
        Self { known, search }
    }

    fn stand_in(&self, value: &[u8]) -> String {
        self.known.get_index_of(value).map_or_else(|| MASK.to_owned(), |index| format!("{MASK}{}", index + 1))
    }

    fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let elsewhere = self.search.iter().flat_map(|search| search.find_iter(bytes)).map(|hit| (hit.range(), false));
        let mut hits: Vec<_> = named_values(bytes).chain(elsewhere).collect();
        if hits.is_empty() {
            return bytes.into();
        }
        hits.sort_by_key(|(range, _)| range.start);
        let (mut masked, mut done) = (Vec::with_capacity(bytes.len()), 0);
        for (range, is_number) in hits {
            if range.start >= done {
                let quote = if is_number { "\"" } else { "" };
                masked.extend(&bytes[done..range.start]);
                masked.extend(format!("{quote}{}{quote}", self.stand_in(&bytes[range.clone()])).bytes());
            }
            done = done.max(range.end);
        }
        masked.extend(&bytes[done..]);
        masked.into()
    }

    pub(crate) fn text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.bytes(text.as_bytes())).into_owned()
    }

    fn named(&self, name: &str, value: &str) -> String {
        let is_plain = value.is_empty() || value.starts_with(MASK) || !is_credential(name);
        if is_plain { self.text(value) } else { self.stand_in(value.as_bytes()) }
    }

    pub(crate) fn event(&self, event: &Event) -> Event {
        let mut masked = event.clone();
        masked.headers.iter_mut().for_each(|(name, value)| *value = self.named(name, value));
        for (name, value) in &mut masked.fields {
            if let Json::String(text) = value {
                *text = self.named(name, text);
            }
        }
        if let Cow::Owned(body) = self.bytes(&event.body) {
            masked.body = body;
        }
        masked.error = event.error.as_deref().map(|error| self.text(error));
        if masked != *event {
            masked.masked.get_or_insert_default();
        }
        masked
    }
}

/// The token of `Bearer TOKEN` or of `name=TOKEN; Path=/`.
fn token_in(value: &str) -> &str {
    let first = value.split(';').next().unwrap_or(value);
    first.split_once([' ', '=']).map_or(first, |(_, token)| token)
}
