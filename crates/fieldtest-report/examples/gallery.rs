//! Writes a report with one figure of each kind: `cargo run -p fieldtest-report --example gallery -- gallery.html`.

use fieldtest_report::figure::*;
use fieldtest_report::{Error, Finding, Report};

fn main() -> Result<(), Error> {
    let leak = Finding::fail("leak", "free_heap falls by 1,200 B a minute, and runs out in 3 hours")
        .details(["free_heap    148,220 B   healthy 215,592 to 222,332   31% lower"])
        .requirements(["REL-2"]);
    let report = Report::new("device 16716748")
        .with(leak)
        .with(Finding::inconclusive("reboots", "60 readings are too few to rule out a boot loop"))
        .with(Finding::pass("temperature", "all 60 readings are within the healthy band"))
        .skipped("flash", "the device sends no free_flash")
        .note("judged against firmware 2.4.1")
        .seed(7)
        .figure(chart())
        .figure(bars())
        .figure(matrix())
        .figure(machine())
        .figure(pairs())
        .figure(sequence())
        .figure(timeline())
        .figure(table());
    fieldtest_report::write_html(&report, std::env::args().nth(1).unwrap_or("gallery.html".into()))
}

fn words(text: &str) -> Vec<String> {
    text.split('|').map(String::from).collect()
}

fn span(label: &str, from: f64, to: f64, tone: Tone) -> Span {
    Span { label: label.into(), from, to, tone }
}

fn edges(edges: &[(usize, usize, &str, Tone)]) -> Vec<Edge> {
    edges.iter().map(|&(from, to, label, tone)| Edge { from, to, label: label.into(), tone }).collect()
}

/// Noise from -1 to 1 that is the same on every run.
fn noise(at: usize) -> f64 {
    (0..3).map(|round| (((at * 3 + round) as f64).sin() * 43758.5453).fract()).sum::<f64>() / 3.0
}

fn chart() -> Chart {
    let points = (0..60).map(|minute| (minute as f64, 220e3 - 1200.0 * minute as f64 + 3e3 * noise(minute))).collect();
    Chart {
        title: "Free heap over time".into(),
        x_label: "time (min)".into(),
        y_label: "free_heap (B)".into(),
        series: vec![Series { name: "device 16716748".into(), points, tone: Tone::Bad }],
        bands: vec![span("healthy", 215_592.0, 222_332.0, Tone::Good)],
    }
}

fn bars() -> Bars {
    let counts = [("thermostat 2.4.1", [182e3, 4e3]), ("plug 1.9", [12e3, 96e3]), ("door sensor 0.7", [0.0, 41e3])];
    let bars = counts.map(|(name, counts)| (name.into(), counts.into())).into();
    Bars { title: "Readings per firmware".into(), parts: words("cluster 0|cluster 1"), bars }
}

fn matrix() -> Matrix {
    let values = vec![vec![1.0, -0.62, 0.08], vec![-0.62, 1.0, f64::NAN], vec![0.08, f64::NAN, 1.0]];
    Matrix { title: "Correlation".into(), labels: words("free_heap|temperature|rssi"), values }
}

fn pairs() -> Pairs {
    let group = |name: &str, rows: usize, centre: [f64; 3], tone| {
        let row = |at: usize| (0..3).map(|c| centre[c] + [15e3, 4.0, 14.0][c] * noise(rows + at * 3 + c)).collect();
        Group { name: name.into(), rows: (0..rows).map(row).collect(), tone }
    };
    let groups = vec![
        group("cluster 0", 20_000, [219e3, 52.0, -60.0], Tone::Plain),
        group("cluster 1", 9_000, [40e3, 38.0, -70.0], Tone::Plain),
        group("device 16716748", 60, [150e3, 54.0, -58.0], Tone::Focus),
    ];
    Pairs {
        title: "The device over the fleet".into(),
        columns: words("free_heap (B)|temperature (°C)|rssi (dBm)"),
        groups,
    }
}

fn machine() -> Graph {
    let mut nodes: Vec<Node> = words("idle|connecting|connected|subscribed|closed")
        .into_iter()
        .map(|label| Node { label, ..Node::default() })
        .collect();
    nodes[0].initial = true;
    nodes[3].tone = Tone::Focus;
    let edges = edges(&[
        (0, 1, "?connect", Tone::Good),
        (1, 2, "!connack", Tone::Good),
        (1, 0, "!refused", Tone::Muted),
        (2, 2, "?ping / !pong", Tone::Good),
        (2, 3, "?subscribe", Tone::Good),
        (3, 3, "!publish", Tone::Bad),
        (3, 2, "?unsubscribe", Tone::Muted),
        (2, 4, "?disconnect", Tone::Muted),
        (2, 4, "!timeout", Tone::Muted),
        (3, 4, "?disconnect", Tone::Muted),
    ]);
    Graph { title: "Coverage of the model".into(), nodes, edges }
}

fn sequence() -> Sequence {
    let messages = edges(&[
        (0, 1, "PUBLISH sensors/7/temperature", Tone::Good),
        (1, 1, "stores the reading", Tone::Plain),
        (2, 1, "GET /health", Tone::Muted),
        (1, 2, "POST /readings {\"temperature\": \"21.5\"}: a number sent as a string", Tone::Bad),
    ]);
    Sequence { title: "Messages".into(), parties: words("sensor|gateway|dashboard"), messages }
}

fn timeline() -> Timeline {
    let inputs = vec![span("grasp", 0.0, 0.0, Tone::Plain), span("release", 48.0, 48.0, Tone::Plain)];
    let allowed = vec![span("level(1)", 48.0, 70.0, Tone::Good), span("level(0)", 60.0, 75.0, Tone::Good)];
    let lanes = vec![
        ("inputs".into(), inputs),
        ("allowed".into(), allowed),
        ("outputs".into(), vec![span("level(1), 22 ms late", 92.0, 92.0, Tone::Bad)]),
    ];
    Timeline { title: "The late answer".into(), unit: "ms".into(), lanes }
}

fn table() -> Table {
    let rows = ["REL-2|No leak over an hour|60|FAIL", "THERM-1|Stays under 70 °C|1,200|PASS"].map(words).into();
    Table { title: "Requirements".into(), header: words("id|requirement|readings|verdict"), rows }
}
