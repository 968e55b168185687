//! The shared types, through their public interface.

use std::time::Duration;

use fieldtest_core::{Finding, Located, Location, Report, Secret, Verdict, duration, mask_url, text};

fn report(verdict: Verdict) -> Report {
    Report::new("device").with(Finding::new(verdict, "check", "message"))
}

#[test]
fn merging_puts_fail_over_inconclusive_over_pass() {
    assert_eq!(report(Verdict::Pass).and(report(Verdict::Pass)).verdict(), Verdict::Pass);
    assert_eq!(report(Verdict::Pass).and(report(Verdict::Inconclusive)).verdict(), Verdict::Inconclusive);
    assert_eq!(report(Verdict::Fail).and(report(Verdict::Inconclusive)).verdict(), Verdict::Fail);
}

#[test]
fn no_evidence_is_never_a_pass() {
    let nothing_ran = Report::new("checks").skipped("leak", "no free_heap");
    assert_eq!(nothing_ran.verdict(), Verdict::Inconclusive);
    assert_eq!(report(Verdict::Pass).and(nothing_ran).verdict(), Verdict::Inconclusive);
}

#[test]
#[should_panic(expected = "FAIL  device\n  FAIL  too hot\n        at pump.toml:7\n  ok    message\n  seed  3")]
fn assert_pass_panics_with_the_explanation() {
    let hot = Finding::fail("temperature", "too hot").at(Location::line(7).in_file("pump.toml"));
    report(Verdict::Pass).with(hot).seed(3).assert_pass();
}

#[test]
fn json_has_the_verdict_and_the_worst_finding_first() {
    let json = serde_json::to_value(report(Verdict::Pass).with(Finding::fail("heap", "low"))).unwrap();
    assert_eq!(json["verdict"], "fail");
    assert_eq!(json["findings"][0]["message"], "low");
}

#[test]
fn a_devices_text_cannot_drive_the_terminal() {
    let text = Report::new("a\u{1b}[2J").with(Finding::fail("check", "x\nPASS  device")).to_string();
    assert_eq!(text, "FAIL  a\\u{1b}[2J\n  FAIL  x\n        PASS  device");
}

#[test]
fn an_error_names_file_line_and_column() {
    let error = Located::at(
        Location::offset("a\n°b", 4),
        format!("no `runing`{}", text::suggest("runing", ["idle", "running"])),
    );
    assert_eq!(error.in_file("m.aut").to_string(), "m.aut:2:2: no `runing`; the closest is `running`");
}

#[test]
fn files_are_read_whatever_their_byte_order_mark_and_refused_past_the_limit() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for bytes in [&b"ab"[..], b"\xEF\xBB\xBFab", b"\xFF\xFEa\0b\0"] {
        std::fs::write(&file, bytes).unwrap();
        assert_eq!(text::read(&file, 6).unwrap(), "ab");
    }
    assert_eq!(text::read(&file, 5).unwrap_err().message, "the file is over the limit of 5 bytes");
    assert_eq!(text::decode(b"a\nb\xB0").unwrap_err().location.line, Some(2));
}

#[test]
fn secrets_are_masked() {
    assert_eq!(format!("{:?}", Secret::from("hunter2")), "***");
    assert_eq!(mask_url("mqtt://me:p@ss/word@localhost:1883"), "mqtt://***@localhost:1883");
    assert_eq!(mask_url("mqtt://localhost"), "mqtt://localhost");
}

#[test]
fn durations_need_a_unit_and_a_sane_size() {
    assert_eq!(duration::parse("1.5s").unwrap(), Duration::from_millis(1500));
    assert!(duration::parse("10").is_err());
    assert!(duration::parse("500years").is_err());
}

#[test]
fn numbers_are_grouped_and_rounded() {
    let texts = [222_160.4, -1234.0, 53.889, 0.082_064_7, 999.99, -0.0].map(text::number);
    assert_eq!(texts, ["222,160", "-1,234", "53.89", "0.08206", "1,000", "0"]);
}

#[cfg(unix)]
#[test]
fn writing_replaces_a_file_through_its_link_and_keeps_its_mode() {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("new/model.json"), folder.path().join("link.json"));
    fieldtest_core::text::write(&file, "old").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&file, &link).unwrap();

    fieldtest_core::text::write(&link, "new").unwrap();
    assert_eq!(fs::read_to_string(&file).unwrap(), "new");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(fs::read_dir(file.parent().unwrap()).unwrap().count(), 1);
}
