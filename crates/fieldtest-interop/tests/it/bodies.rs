//! Bodies that are damaged, huge or oddly encoded.

use std::io::Write;

use fieldtest_interop::{Event, MAX_BODY, Rule};
use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};

use crate::rules::assert_rules;
use crate::{assert_has, with_body};

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn encoded(coding: &str, bytes: Vec<u8>) -> Event {
    Event::reply("store", "app", 200).header("Content-Encoding", coding).wire_body(bytes)
}

#[track_caller]
fn assert_fails_both_ways(event: &Event, selector: &str, reason: &str) {
    for test in ["exists", "not exists", "!= 1"] {
        let check = format!("{selector} {test}").parse::<Rule>().unwrap().check(event);
        assert!(!check.holds, "{check}");
        assert_has(check.actual, reason);
    }
    assert_rules(event, "+ status == 200");
}

#[test]
fn malformed_bodies_fail_data_rules_and_no_others() {
    assert_fails_both_ways(&with_body(r#"{"a": "#), r#"jsonpath "$.a""#, "not JSON");
    assert_fails_both_ways(&with_body("<a><b></a>"), r#"xpath "/a""#, "not well-formed XML");
    assert_fails_both_ways(&with_body(""), r#"jsonpath "$.a""#, "empty");
    assert_fails_both_ways(&with_body([0x80, 0xff, 0]), "body", "not UTF-8");
}

#[test]
fn deep_or_wide_bodies_fail_without_overflowing_the_stack() {
    assert_fails_both_ways(&with_body("[".repeat(100_000)), r#"jsonpath "$..a""#, "recursion limit");
    let nested = "<a b='/>'>".repeat(30_000) + &"</a>".repeat(30_000);
    assert_fails_both_ways(&with_body(nested), r#"xpath "//b""#, "nested more than");
    let attributes: String = (0..1000).map(|n| format!(" a{n}=''")).collect();
    assert_fails_both_ways(&with_body(format!("<a{attributes}/>")), r#"xpath "/a""#, "attributes");
    let declarations: String = (0..200).map(|n| format!(" xmlns:p{n}='urn:{n}'")).collect();
    assert_fails_both_ways(&with_body(format!("<a{declarations}/>")), r#"xpath "/a""#, "namespace declarations");
    let long_paths = format!("{{\"{}\": [{}0]}}", "k".repeat(100_000), "0,".repeat(10_000));
    assert_fails_both_ways(&with_body(long_paths), r#"jsonpath "$..a""#, "too many values");
}

#[test]
fn entities_are_never_loaded() {
    let body = r#"<!DOCTYPE a [<!ENTITY e "text">]><a>&e;</a>"#;
    assert_fails_both_ways(&with_body(body), r#"xpath "/a""#, "entities are never loaded");
}

#[test]
fn compressed_bodies_are_inflated_up_to_the_limit() {
    let (mut zlib, mut raw) =
        (ZlibEncoder::new(vec![], Compression::fast()), DeflateEncoder::new(vec![], Compression::fast()));
    zlib.write_all(b"[1]").and(raw.write_all(b"[1]")).unwrap();
    let two_members = [gzip(b"["), gzip(b"1]")].concat();
    for (coding, bytes) in
        [("GZIP", two_members), ("deflate", zlib.finish().unwrap()), ("deflate", raw.finish().unwrap())]
    {
        assert_rules(&encoded(coding, bytes), r#"+ jsonpath "$[0]" == 1"#);
    }
    let half_a_gibibyte = gzip(&vec![b' '; MAX_BODY / 4]).repeat(500);
    assert_fails_both_ways(&encoded("gzip, gzip", gzip(&half_a_gibibyte)), "body", "over the limit");
    assert_fails_both_ways(&encoded("gzip", b"plain".to_vec()), "body", "does not inflate");
}

#[test]
fn text_is_read_in_its_stated_encoding() {
    let rule = r#"+ xpath "/a" == "é""#;
    assert_rules(&with_body(*b"<a>\xe9</a>").header("content-type", "Text/XML; Charset=\"ISO-8859-1\""), rule);
    assert_rules(&with_body(*b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>"), rule);
    assert_rules(&with_body(Vec::from_iter("\u{feff}<a>é</a>".encode_utf16().flat_map(u16::to_le_bytes))), rule);
}
