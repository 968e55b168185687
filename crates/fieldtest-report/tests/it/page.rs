use fieldtest_report::figure::*;
use fieldtest_report::{Finding, MAX_HTML_BYTES, Report, html, write_html};

#[test]
fn the_page_leads_with_the_verdict_and_the_failure() {
    let page =
        html(&Report::new("pump").with(Finding::pass("a", "all is well")).with(Finding::fail("b", "it leaks")).seed(4));
    assert!(page.contains("<title>FAIL: pump</title>") && page.contains("1 failed · 1 passed · seed 4"));
    assert!(page.find("it leaks").unwrap() < page.find("all is well").unwrap());
}

#[test]
fn markup_stays_text_wherever_it_is_put() {
    let text = || "\"><script>x</script>".to_owned();
    let span = || Span { label: text(), ..Span::default() };
    let edge = || Edge { label: text(), ..Edge::default() };
    let report = Report::new(text())
        .with(Finding::fail(text(), text()).details([text()]).requirements([text()]))
        .skipped(text(), text())
        .note(text())
        .figure(Table { title: text(), header: vec![text()], rows: vec![vec![text()]] })
        .figure(Chart { title: text(), x_label: text(), y_label: text(), series: vec![], bands: vec![span()] })
        .figure(Pairs {
            title: text(),
            columns: vec![text(), text()],
            groups: vec![Group { name: text(), ..Group::default() }],
        })
        .figure(Matrix { title: text(), labels: vec![text()], values: vec![] })
        .figure(Bars { title: text(), parts: vec![text()], bars: vec![(text(), vec![1.0])] })
        .figure(Graph { title: text(), nodes: vec![Node { label: text(), ..Node::default() }], edges: vec![edge()] })
        .figure(Sequence { title: text(), parties: vec![text()], messages: vec![edge()] })
        .figure(Timeline { title: text(), unit: text(), lanes: vec![(text(), vec![span()])] });
    let page = html(&report);
    assert!(!page.contains("<script") && page.contains("&quot;&gt;&lt;script&gt;"));
    assert_eq!(page.matches("<figure").count(), 8);
}

#[test]
fn a_dense_scatter_is_drawn_more_coarsely_and_not_left_out() {
    let value = |at: usize| ((at as f64).sin() * 43758.5453).fract();
    let group = |group: usize| {
        let rows = (0..1500).map(|row| (0..6).map(|column| value((group * 1500 + row) * 6 + column)).collect());
        Group { name: format!("cluster {group}"), rows: rows.collect(), tone: Tone::Plain }
    };
    let pairs = Pairs { title: "fleet".into(), columns: vec!["m".into(); 6], groups: (0..16).map(group).collect() };
    assert!(fieldtest_report::svg(&pairs.clone().into()).len() > MAX_HTML_BYTES);
    let page = html(&Report::new("fleet").figure(pairs));
    assert!(page.len() < MAX_HTML_BYTES && page.contains("cluster 15") && !page.contains("not shown"));
}

#[test]
fn too_much_of_everything_stays_under_the_limit_and_says_so() {
    let long = "\"".repeat(5000);
    let mut report = Report::new(&long);
    for _ in 0..450 {
        let table = Table { title: long.clone(), header: vec![], rows: vec![vec![long.clone(); 4]] };
        report = report.with(Finding::pass(&long, &long)).note(&long).skipped(&long, &long).figure(table);
    }
    let page = html(&report.with(Finding::fail("last", "the one failure").details(vec![long; 500])));
    assert!(page.len() < MAX_HTML_BYTES, "{}", page.len());
    for text in ["the one failure", "lines not shown", "findings not shown", "notes not shown", "figures not shown"] {
        assert!(page.contains(text), "{text}");
    }
}

#[test]
fn writing_makes_the_folder_or_names_the_path() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("reports/run.html");
    write_html(&Report::new("pump"), &path).unwrap();
    assert!(std::fs::read_to_string(&path).unwrap().contains("no check ran"));
    let error = write_html(&Report::new("pump"), path.join("below.html")).unwrap_err();
    assert!(error.to_string().contains("below.html"), "{error}");
}
