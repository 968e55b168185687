//! Keeps credentials out of traces and reports.
//!
//! A credential is known by its name (`Authorization`, `"password":`, `?api_key=`), and once known is masked wherever
//! else it turns up.

mod json;
mod names;
mod spellings;

use std::borrow::Cow;
use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use indexmap::{IndexMap, IndexSet};
use regex::bytes::Regex;
use serde_json::Value as Json;

pub(crate) use self::names::is_credential;
use self::names::{LONGEST_NAME, looks_generated};
use self::spellings::{meanings, spellings};
use crate::Event;

pub(crate) const MASK: &str = "***";

/// Shorter values are masked only beside their name: elsewhere they are likely to be ordinary text.
const SHORTEST_SEARCHED: usize = 6;
const SHORTEST_DECLARED: usize = 3;

/// What settings and ended sessions have under a credential's name. These too are masked only there.
const ORDINARY: [&str; 7] = ["default", "deleted", "disabled", "enabled", "optional", "required", "undefined"];

/// Only so much of a known value's end is searched for, which keeps the automaton small however long tokens are.
const TAIL: usize = 12;

/// Masks the credentials that the text itself names.
pub(crate) fn by_name(text: &str) -> String {
    Masker::default().text(text)
}

/// Replaces each credential with `***1`, `***2` and so on, so that equal ones stay equal.
#[derive(Default)]
pub(crate) struct Masker {
    known: IndexSet<Vec<u8>>,
    /// How many of the first of those were declared, and not guessed.
    declared: usize,
    /// Finds the ends of known values.
    search: Option<AhoCorasick>,
    /// For each end, the lengths of the values that have it.
    lengths: Vec<BTreeSet<usize>>,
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
        let declared: IndexSet<_> =
            declared.iter().flat_map(|secret| spellings(secret)).map(String::into_bytes).collect();
        declared.iter().for_each(|secret| learn(secret));
        for event in events {
            let fields = event.fields.iter().filter_map(|(name, value)| Some((name, value.as_str()?)));
            for (name, value) in event.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).chain(fields)
            {
                if is_credential(name) {
                    learn(value.as_bytes());
                    tokens_in(value).iter().for_each(|token| learn(token.as_bytes()));
                } else {
                    named_values(value.as_bytes()).for_each(|(range, _)| learn(&value.as_bytes()[range]));
                }
            }
            named_values(&event.body).for_each(|(range, _)| learn(&event.body[range]));
        }
        let meant = known.iter().filter_map(|value| str::from_utf8(value).ok()).flat_map(meanings);
        let respelt = Vec::from_iter(meant.flat_map(|value| spellings(&value)));
        known.extend(respelt.into_iter().map(String::into_bytes));
        let is_searched = |value: &&Vec<u8>| match declared.contains(*value) {
            true => value.len() >= SHORTEST_DECLARED,
            false => {
                value.len() >= SHORTEST_SEARCHED
                    && !ORDINARY.iter().any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
            }
        };
        let mut ends = IndexMap::<_, BTreeSet<_>>::new();
        for value in known.iter().filter(is_searched) {
            ends.entry(&value[value.len().saturating_sub(TAIL)..]).or_default().insert(value.len());
        }
        let search =
            (!ends.is_empty()).then(|| AhoCorasick::new(ends.keys()).expect("a trace holds too few to overflow it"));
        let lengths = ends.into_values().collect();
        Self { known, declared: declared.len(), search, lengths }
    }

    fn stand_in(&self, value: &[u8]) -> String {
        self.known.get_index_of(value).map_or_else(|| MASK.to_owned(), |index| format!("{MASK}{}", index + 1))
    }

    fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let ends = self.search.iter().flat_map(|search| search.find_overlapping_iter(bytes));
        // Text that repeats a long value's end over and over is masked on suspicion, since checking would be quadratic.
        let mut allowance = 64 * bytes.len();
        let numbers = LazyCell::new(|| json_numbers(bytes));
        let elsewhere = ends.filter_map(|end| {
            let lengths = self.lengths[end.pattern().as_usize()].range(..=end.end()).rev();
            let range = lengths.map(|length| end.end() - length..end.end()).find(|range| {
                allowance = allowance.saturating_sub(range.len());
                allowance == 0 || self.known.contains(&bytes[range.clone()])
            });
            let range = range?;
            let is_number = bytes[range.clone()].iter().all(u8::is_ascii_digit);
            let (before, after) = (&bytes[..range.start], &bytes[range.end..]);
            // Digits within a longer number are there by chance.
            let last = before.last().filter(|_| !matches!(before, [.., b'%', _, _]));
            let is_within = last.into_iter().chain(after.first()).any(u8::is_ascii_digit);
            // A mere word that names a member is there by chance too.
            let is_word = || bytes[range.clone()].iter().all(|byte| byte.is_ascii_alphabetic() || *byte == b'_');
            let is_guess = || self.known.get_index_of(&bytes[range.clone()]) >= Some(self.declared);
            if (is_number && is_within) || (is_in_name(before, after) && is_word() && is_guess()) {
                return None;
            }
            let needs_quotes = is_number && (is_json_value(before, after) || numbers.contains(&range));
            Some((range, needs_quotes))
        });
        let mut hits: Vec<_> = named_values(bytes).chain(elsewhere).collect();
        if hits.is_empty() {
            return bytes.into();
        }
        hits.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));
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
        for (name, value) in masked.fields.iter_mut() {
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

/// Where `bytes` holds a credential that is not masked yet, and whether that is a JSON number.
fn named_values(bytes: &[u8]) -> impl Iterator<Item = (Range<usize>, bool)> {
    let is_hidden = |value: &[u8]| value.is_empty() || value.starts_with(MASK.as_bytes()) || value.starts_with(b"{{");
    let found = names::values(bytes).chain(json::nested_values(bytes));
    found.filter(move |(range, _)| !is_hidden(&bytes[range.clone()]))
}

/// Whether what stands between these is a whole value of a JSON member, and so needs quotes once it is masked. Unlike
/// [`json_numbers`], this sees JSON that stands within other text.
fn is_json_value(before: &[u8], after: &[u8]) -> bool {
    before.trim_ascii_end().strip_suffix(b":").is_some_and(|name| name.trim_ascii_end().ends_with(b"\""))
        && matches!(after.trim_ascii_start(), [b',' | b'}', ..])
}

/// Where the numbers of a JSON text are.
fn json_numbers(bytes: &[u8]) -> HashSet<Range<usize>> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?s-u)"(?:[^"\\]|\\.)*"?|[\d.eE+-]+"#).expect("the pattern is constant"));
    let text = if matches!(bytes.trim_ascii_start(), [b'{' | b'[', ..]) { bytes } else { &[] };
    TOKEN.find_iter(text).map(|token| token.range()).collect()
}

/// Whether what stands between these is the name of a JSON member or an XML element, or a part of one.
fn is_in_name(before: &[u8], after: &[u8]) -> bool {
    let is_edge = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"_-".contains(byte);
    let start = before.iter().rev().take(LONGEST_NAME).position(is_edge).map(|back| &before[..before.len() - back]);
    let end = after.iter().take(LONGEST_NAME).position(is_edge).map(|length| &after[length..]);
    match (before.trim_ascii_start().first(), start, end) {
        (Some(b'{' | b'['), Some([.., b'"']), Some([b'"', rest @ ..])) => rest.trim_ascii_start().starts_with(b":"),
        (Some(b'<'), Some([.., b'<', b'/'] | [.., b'<']), Some([b'>' | b'/' | b' ', ..])) => true,
        _ => false,
    }
}

/// The token of `Bearer TOKEN` or of `Token token="TOKEN"`, the password of `Basic LOGIN`, and the cookies that are no
/// mere settings.
fn tokens_in(value: &str) -> Vec<String> {
    let mut parts = value.split(';').map(str::trim).map(|part| part.split_once([' ', '=']).unwrap_or(("", part)));
    let (scheme, token) = parts.next().unwrap_or_default();
    let login = STANDARD.decode(token).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"));
    let password = login.and_then(|login| Some(str::from_utf8(&login).ok()?.split_once(':')?.1.to_owned()));
    let is_session =
        |name: &str| is_credential(name) || ["sid", "sess"].iter().any(|stem| name.to_lowercase().contains(stem));
    let is_attribute = |name: &str| name.eq_ignore_ascii_case("path") || name.eq_ignore_ascii_case("domain");
    let is_setting = value.trim_start().strip_prefix(scheme).is_some_and(|rest| rest.starts_with('='))
        && !is_session(scheme)
        && token.bytes().all(|byte| byte.is_ascii_lowercase());
    let later = parts.filter(|(name, value)| is_session(name) || (looks_generated(value) && !is_attribute(name)));
    let named = named_values(value.as_bytes()).filter_map(|(range, _)| value.get(range));
    let first = (!is_setting).then_some(token);
    first.into_iter().chain(later.map(|(_, value)| value)).chain(named).map(str::to_owned).chain(password).collect()
}
