//! The ways in which one credential is written, as it travels in a URL, a form, JSON or XML.

use percent_encoding::percent_decode_str;
use url::form_urlencoded;

use crate::rule::template::{Escape, escaped};

/// Longer values are searched for only as they are.
const LONGEST_RESPELT: usize = 256;

fn has_other_spellings(value: &str) -> bool {
    value.len() <= LONGEST_RESPELT && !value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// A value as it is, and escaped.
pub(super) fn spellings(value: &str) -> Vec<String> {
    let mut all = vec![value.to_owned()];
    if has_other_spellings(value) {
        let json = escaped(value, Escape::Json);
        all.extend([Escape::Url, Escape::Xml].map(|escape| escaped(value, escape)));
        all.push(form_urlencoded::byte_serialize(value.as_bytes()).collect());
        // As Python, Go and PHP write JSON.
        all.push(with_code_points(&json, |c| !c.is_ascii()));
        all.push(with_code_points(&json, |c| "&<>".contains(c)));
        all.push(with_code_points(&json, |c| !c.is_ascii()).replace('/', "\\/"));
        all.extend([json.replace('/', "\\/"), json]);
    }
    all
}

fn with_code_points(json: &str, is_escaped: fn(char) -> bool) -> String {
    let written = |c: char| match is_escaped(c) {
        true => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        false => c.to_string(),
    };
    json.chars().map(written).collect()
}

/// A value as it was seen, and what it stands for if that was escaped.
pub(super) fn meanings(seen: &str) -> Vec<String> {
    let mut all = vec![seen.to_owned()];
    if has_other_spellings(seen) {
        all.extend(
            [seen, &seen.replace('+', " ")].map(|text| percent_decode_str(text).decode_utf8_lossy().into_owned()),
        );
        all.extend(serde_json::from_str(&format!("\"{seen}\"")).ok());
        let element = format!("<a>{seen}</a>");
        let xml = (!seen.contains('<')).then(|| roxmltree::Document::parse(&element).ok()).flatten();
        all.extend(xml.and_then(|xml| xml.root_element().text().map(str::to_owned)));
        all.sort();
        all.dedup();
    }
    all
}
