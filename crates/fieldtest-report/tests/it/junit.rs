use fieldtest_core::Location;
use fieldtest_report::{Finding, Report, junit};
use roxmltree::{Document, Node};

fn named<'a>(document: &'a Document, tag: &str) -> Vec<Node<'a, 'a>> {
    document.descendants().filter(|element| element.has_tag_name(tag)).collect()
}

#[test]
fn each_verdict_has_its_element_and_a_failure_explains_itself() {
    let failure = Finding::fail("leak", "falls").details(["by 2 kB"]).requirements(["R1"]).at(Location::line(7));
    let report = Report::new("device")
        .with(Finding::pass("heat", "fine"))
        .with(failure)
        .with(Finding::inconclusive("boots", "too few"))
        .skipped("flash", "never sent")
        .seed(9);
    let xml = junit(&report).unwrap();
    let document = Document::parse(&xml).unwrap();
    let suite = named(&document, "testsuite")[0];
    assert_eq!(["tests", "failures", "errors"].map(|name| suite.attribute(name).unwrap()), ["4", "1", "1"]);
    let case_with = |tag| named(&document, tag)[0].parent().unwrap().attribute("name").unwrap();
    assert_eq!(["failure", "error", "skipped"].map(case_with), ["leak", "boots", "flash"]);
    assert_eq!(named(&document, "failure")[0].text(), Some("falls\nby 2 kB\nat line 7\nrequirements: R1\nseed 9"));
}

#[test]
fn a_report_in_which_nothing_ran_is_not_green() {
    let xml = junit(&Report::new("device").skipped("flash", "never sent")).unwrap();
    assert_eq!(named(&Document::parse(&xml).unwrap(), "error").len(), 1);
}

#[test]
fn cases_of_one_name_stay_apart() {
    let findings = ["heap", "heap", "heap #2", "heap"].map(|check| Finding::pass(check, ""));
    let xml = junit(&findings.into_iter().fold(Report::new("t"), Report::with)).unwrap();
    let document = Document::parse(&xml).unwrap();
    let names: Vec<_> = named(&document, "testcase").iter().filter_map(|case| case.attribute("name")).collect();
    assert_eq!(names, ["heap", "heap #2", "heap #2 #2", "heap #3"]);
}

#[test]
fn markup_and_control_characters_stay_text() {
    let text = "]]></failure><a b=\"&\"/>\u{0}\u{ffff}";
    let xml = junit(&Report::new(text).with(Finding::fail(text, text)).note(text)).unwrap();
    let document = Document::parse(&xml).unwrap();
    assert_eq!(named(&document, "failure")[0].text(), Some(r#"]]></failure><a b="&"/>\u{0}\u{ffff}"#));
}
