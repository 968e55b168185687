//! Finds the credentials that a text names as such.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::bytes::{Regex, RegexBuilder};

/// How a credential's name ends, whatever its case and separators.
#[rustfmt::skip]
const ENDINGS: &[&str] = &[
    "password", "passwd", "passphrase", "passcode", "pwd", "secret", "token", "authorization", "auth", "cookie",
    "credential", "credentials", "signature", "psk", "jwt", "sessid", "sessionid", "m2morigin", "connectionstring",
];

/// What comes before `key` in one. A bare `key` is mostly an identifier.
#[rustfmt::skip]
const KEYS: &[&str] = &[
    "api", "app", "apps", "nwk", "nwks", "private", "access", "secret", "subscription", "auth", "master", "primary",
    "secondary", "shared", "account", "client", "device", "session", "signing", "encryption", "license", "aio",
    "functions",
];

/// Where the values that need no name start.
const OPENINGS: &[&str] = &["://", r":\/\/", "bearer ", "eyj", "-----begin "];

/// Every name has one of these. Searching for them is far quicker, to set up and to run, than one pattern for all.
#[rustfmt::skip]
const STEMS: &[&str] = &[
    "pass", "pw", "secret", "token", "auth", "cookie", "credential", "sig", "psk", "jwt", "sess", "origin", "string",
    "key",
];

pub(super) const LONGEST_NAME: usize = 128;

static SEARCH: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let patterns = OPENINGS.iter().chain(STEMS);
    AhoCorasick::builder().ascii_case_insensitive(true).build(patterns).expect("the patterns are constant")
});

/// What may follow a name. Here and below, the one group of each form is the value.
static AFTER_NAME: LazyLock<Regex> = LazyLock::new(|| {
    // An attribute as NGSI writes it: `"NAME": {"value": ..}`, or `"name": "NAME", "value": ..`.
    let attribute = r#"(?::\s*\{|,)\s*(?:"type"\s*:\s*"\w*"\s*,\s*)?"value"\s*:"#;
    one_of(&[
        r#""\s*:\s*(?<number>-?\d+(?:\.\d+)?)"#,
        &format!(r#""\s*(?::\s*\[?|{attribute})\s*"((?:[^"\\]|\\.)+)"#),
        r#"\\"\s*:\s*\\"([^"\\]+)"#,
        r"'\s*:\s*'([^']+)",
        // An XML attribute of NGSI, and a setting as `name="NAME" value=".."`.
        r"\s*</[\w:]+>\s*(?:<[\w:]*type>[^<]*</[\w:]+>\s*)?<[\w:]*value(?:\s[^<>]*)?>\s*([^<\s][^<]*)",
        r#""(?:\s+[\w:-]+="[^"]*"){0,3}?\s+value="([^"]+)"#,
        // JSON or a form inside a URL.
        r"%22(?:%20|\+)?(?:%3A|:)(?:%20|\+)?%22((?:[^%&\s]|%(?:[013-9a-f]|2[^2]))+)",
        r"%3D((?:[\w.~+-]|%(?:[013-9a-f]|2[^6]))+)",
        r#"\s*=\s*"([^"]+)"#,
        r"\s*=\s*'([^']+)",
        // A field may be nested, as `user[NAME]`. An escaped quote, or an apostrophe before punctuation, ends it.
        r#"(?:\]|%5D|(?:\[|%5B)\w*){0,6}=((?:[^&\s"'<;=\\]|\\[^"])(?:[^&\s"'<;\\]|\\[^"]|'+[^&\s"'<;,)\]}>/\\])*)"#,
    ])
});
static AFTER_TAG: LazyLock<Regex> = LazyLock::new(|| {
    one_of(&[
        r"(?:\s[^<>]*)?>\s*<!\[CDATA\[((?:\]{0,2}[^\]>]|\]?>)+)",
        r"(?:\s[^<>]*)?>\s*([^<\s][^<]*)<(?:\\?/|!)",
        // A body that was cut short. With a quote in it, the tag is only mentioned in some JSON.
        r#"(?:\s[^<>]*)?>\s*([^<\s"][^<"]*)$"#,
        r"(?:\s[^<>]*)?>\s*((?:<[\w:-]+>[^<]*</[\w:-]+>\s*){1,16})</",
    ])
});
static AFTER_PART_NAME: LazyLock<Regex> = LazyLock::new(|| {
    one_of(&[r#"[^\r\n]{0,200}(?:\r?\n[\w-]+:[^\r\n]*){0,4}\r?\n\r?\n((?:[^\r\n]|\r?\n-?[^-\r\n])+)"#])
});
static AFTER_LINE_START: LazyLock<Regex> = LazyLock::new(|| one_of(&[r":[ \t]+(\S[^\r\n]*)"]));
static UNNAMED: LazyLock<Regex> = LazyLock::new(|| {
    one_of(&[
        r#":\\?/\\?/([^/\s"<?:]+(?::[^/\s"]*)?|:[^/\s"]+)@"#,
        r"Bearer ([\w.~+/=-]{16,})",
        r"((?-i:eyJ)[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
        r"-----BEGIN (?:\w+ )?PRIVATE KEY-----([\w\s+/=\\]{16,})",
    ])
});

fn one_of(forms: &[&str]) -> Regex {
    let pattern = format!("^(?:{})", forms.join("|"));
    RegexBuilder::new(&pattern).unicode(false).case_insensitive(true).build().expect("the patterns are constant")
}

/// Whether a header, field or variable of this name holds a credential.
pub(crate) fn is_credential(name: impl AsRef<[u8]>) -> bool {
    let name = name.as_ref();
    let backwards = || name.iter().rev().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase);
    let ends_with = |ending: &str, skipped| backwards().skip(skipped).take(ending.len()).eq(ending.bytes().rev());
    // As in `wifi_pass` and `wifiPass`, but not `bypass`.
    let is_last_word = |word: &str| match name.split_at_checked(name.len().wrapping_sub(word.len())) {
        Some((before, last)) if last.eq_ignore_ascii_case(word.as_bytes()) => {
            before.last().is_none_or(|c| !c.is_ascii_alphabetic() || (c.is_ascii_lowercase() && last[0] == b'P'))
        }
        _ => false,
    };
    ENDINGS.iter().any(|ending| ends_with(ending, 0))
        || (ends_with("key", 0) && KEYS.iter().any(|kind| ends_with(kind, 3)))
        || ["pass", "pw"].into_iter().any(is_last_word)
}

/// Where `bytes` holds a credential, and whether that is a JSON number.
pub(super) fn values(bytes: &[u8]) -> impl Iterator<Item = (Range<usize>, bool)> {
    let mut done = 0;
    SEARCH.find_overlapping_iter(bytes).filter_map(move |hit| {
        let (start, forms) = match hit.pattern().as_usize() {
            // Inside a word it would be tried again and again on one long run of base64.
            opening if opening < OPENINGS.len() => (hit.start(), starts_word(bytes, hit.start()).then_some(&UNNAMED)?),
            _ => after_name(bytes, hit.range())?,
        };
        let groups = (start >= done).then(|| forms.captures(&bytes[start..]))??;
        let value = groups.iter().skip(1).flatten().next()?;
        done = start + value.end();
        Some((start + value.start()..done, groups.name("number").is_some()))
    })
}

/// Whether a name in `bytes` is that of a credential, or of several.
pub(super) fn mentions_credential(bytes: &[u8]) -> bool {
    let mut stems = SEARCH.find_overlapping_iter(bytes).filter(|hit| hit.pattern().as_usize() >= OPENINGS.len());
    stems.any(|stem| {
        bytes[stem.end()..].starts_with(b"s\"")
            || bytes[stem.end()..].starts_with(b"words\"")
            || after_name(bytes, stem.range()).is_some()
    })
}

/// Whether a value is as long and as mixed as a generated key is, and as a word, a number or a date is not.
pub(super) fn looks_generated(value: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=_.~%-".contains(&byte);
    value.len() >= 12
        && value.bytes().all(is_plain)
        && value.bytes().any(|byte| byte.is_ascii_digit())
        && value.bytes().any(|byte| byte.is_ascii_alphabetic())
}

fn starts_word(bytes: &[u8], at: usize) -> bool {
    !bytes[at].is_ascii_alphabetic()
        || bytes[..at].last().is_none_or(|byte| !byte.is_ascii_alphanumeric() && !b"_-".contains(byte))
}

/// If a stem is part of a credential's name: where the name ends, and the forms in which its value can follow.
fn after_name(bytes: &[u8], stem: Range<usize>) -> Option<(usize, &'static LazyLock<Regex>)> {
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let before = bytes[..stem.start].iter().rev().take(LONGEST_NAME);
    let start = stem.start - before.take_while(|byte| is_in_name(byte) || **byte == b':').count();
    // The digits of an escape, such as the `%5B` of a bracket, are no part of the name.
    let start = if bytes[..start].ends_with(b"%") { stem.start.min(start + 2) } else { start };
    let end = stem.end + bytes[stem.end..].iter().take(LONGEST_NAME).take_while(is_in_name).count();
    let (before, name) = (&bytes[..start], &bytes[start..end]);
    let is_query_key = matches!(before.last(), Some(b'?' | b'&'))
        && (name.eq_ignore_ascii_case(b"key") || name.eq_ignore_ascii_case(b"sig"));
    if !is_credential(name) && !is_query_key {
        return None;
    }
    let starts_line = || matches!(before.iter().rfind(|byte| !b" \t".contains(byte)), None | Some(b'\n'));
    Some(match (before.last(), bytes.get(end)) {
        (Some(b'<'), _) => (end, &AFTER_TAG),
        _ if names_a_part(before) => (end, &AFTER_PART_NAME),
        (_, Some(b':')) if starts_line() => (end, &AFTER_LINE_START),
        _ => (end, &AFTER_NAME),
    })
}

/// Whether what follows is in the name of a multipart form's field.
fn names_a_part(before: &[u8]) -> bool {
    let line = before[before.len().saturating_sub(LONGEST_NAME)..].rsplit(|&byte| byte == b'\n').next();
    let line = String::from_utf8_lossy(line.unwrap_or_default()).to_lowercase();
    line.starts_with("content-disposition:") && !line.contains("filename")
}
