//! The HTML page, and the budget that keeps it small.

use fieldtest_core::figure::Tone;
use fieldtest_core::{Figure, Finding, Report, Verdict};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::canvas::{self, class};
use crate::figures::{self, Detail, excerpt};
use crate::text::{clip, count};

/// The size that no page reaches, whatever the report holds.
pub const MAX_HTML_BYTES: usize = 2_000_000;

const FINDINGS_BYTES: usize = 700_000;
const NOTES_BYTES: usize = 60_000;
/// Left for the head, the title and the lines that say what is not shown.
const FRAME_BYTES: usize = 30_000;
const MAX_FIGURES: usize = 400;
/// More passes than this are folded away, so that the figures stay in sight; fewer, beside something that did not pass.
const OPEN_PASSES: (usize, usize) = (12, 3);

/// The report as one page that runs no script and loads nothing.
///
/// To stay under [`MAX_HTML_BYTES`] it draws large figures more coarsely, and then leaves out the last figures and
/// the last findings, passes first. It says what it left out.
pub fn html(report: &Report) -> String {
    let title = clip(&report.title, 300);
    let verdict = report.verdict();
    let (findings, context) = (findings(report), context(report));
    let figures = figures(&report.figures, MAX_HTML_BYTES - FRAME_BYTES - findings.0.len() - context.0.len());
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width,initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (verdict) ": " (title) }
                style { (PreEscaped(include_str!("page.css"))) (PreEscaped(canvas::STYLE)) }
            }
            body {
                header {
                    span.verdict.(class(verdict.into())) { (verdict) }
                    h1 { (title) }
                    p.aside { (tally(report)) }
                }
                main { (findings) (context) (figures) }
            }
        }
    }
    .into_string()
}

fn tally(report: &Report) -> String {
    let with = |verdict| report.findings.iter().filter(|finding| finding.verdict == verdict).count();
    let counts = [
        (with(Verdict::Fail), "failed"),
        (with(Verdict::Inconclusive), "inconclusive"),
        (with(Verdict::Pass), "passed"),
        (report.not_run.len(), "not run"),
    ];
    let mut parts: Vec<String> = report.findings.is_empty().then(|| "no check ran".into()).into_iter().collect();
    parts.extend(counts.iter().filter(|part| part.0 > 0).map(|(how_many, word)| format!("{how_many} {word}")));
    parts.extend(report.seed.map(|seed| format!("seed {seed}")));
    parts.join(" · ")
}

/// The items that fit into `room` bytes, in order, and then a line that counts the rest.
fn list(items: impl ExactSizeIterator<Item = Markup>, room: usize, noun: &str) -> Markup {
    let (mut shown, mut left_out) = (String::new(), items.len());
    for item in items {
        if shown.len() + item.0.len() > room {
            break;
        }
        shown.push_str(&item.0);
        left_out -= 1;
    }
    html! { ul.card { (PreEscaped(shown)) @if left_out > 0 { li.aside { (count(left_out, noun)) " not shown" } } } }
}

fn findings(report: &Report) -> Markup {
    let all = report.worst_first();
    let passes = all.iter().filter(|finding| finding.verdict == Verdict::Pass).count();
    let open_passes = if passes == all.len() { OPEN_PASSES.0 } else { OPEN_PASSES.1 };
    let (open, folded) = all.split_at(all.len() - if passes > open_passes { passes } else { 0 });
    let cards = |findings: &[&Finding], room| list(findings.iter().map(|finding| card(finding)), room, "finding");
    let shown = cards(open, FINDINGS_BYTES);
    html! {
        @if !all.is_empty() { h2 { "Findings" } }
        @if !open.is_empty() { (shown) }
        @if !folded.is_empty() {
            details {
                summary { (count(passes, "check")) " passed" }
                (cards(folded, FINDINGS_BYTES.saturating_sub(shown.0.len())))
            }
        }
    }
}

fn card(finding: &Finding) -> Markup {
    let lines = excerpt(finding.details.len(), 120, |_| false).into_iter().map(|(skipped, index)| {
        let line = clip(&finding.details[index], 600);
        if skipped == 0 { line } else { format!("… {} not shown\n{line}", count(skipped, "line")) }
    });
    html! {
        li.(class(Tone::from(finding.verdict))) {
            h3 {
                b { (finding.verdict) } " " (clip(&finding.check, 300))
                @for tag in finding.requirements.iter().take(40) { " " span.tag { (clip(tag, 80)) } }
                @if finding.requirements.len() > 40 { " …" }
            }
            p { (clip(&finding.message, 4000)) }
            @if !finding.details.is_empty() { pre { (lines.collect::<Vec<_>>().join("\n")) } }
            @if let Some(location) = &finding.location { p.aside { "at " (clip(&location.to_string(), 600)) } }
        }
    }
}

fn context(report: &Report) -> Markup {
    let not_run = report.not_run.iter().map(|not_run| {
        html! { li { h3 { (clip(&not_run.check, 300)) } p { (clip(&not_run.reason, 2000)) } } }
    });
    let notes = report.notes.iter().map(|note| html! { li { p { (clip(note, 4000)) } } });
    html! {
        @if !report.not_run.is_empty() { h2 { "Not run" } (list(not_run, NOTES_BYTES, "check")) }
        @if !report.notes.is_empty() { h2 { "Notes" } (list(notes, NOTES_BYTES, "note")) }
    }
}

fn figures(all: &[Figure], mut room: usize) -> Markup {
    let mut drawn: Vec<Markup> =
        all.iter().take(MAX_FIGURES).map(|figure| figures::card(figure, Detail::FULL)).collect();
    for detail in Detail::REDUCED {
        if drawn.iter().map(|card| card.0.len()).sum::<usize>() > room {
            let share = room / drawn.len();
            for (card, figure) in drawn.iter_mut().zip(all).filter(|(card, _)| card.0.len() > share) {
                *card = figures::card(figure, detail);
            }
        }
    }
    drawn.retain(|card| room.checked_sub(card.0.len()).map(|left| room = left).is_some());
    html! {
        @if !all.is_empty() {
            h2 { "Figures" }
            .figures { @for card in &drawn { (card) } }
            @if drawn.len() < all.len() { p.aside { (count(all.len() - drawn.len(), "figure")) " not shown" } }
        }
    }
}
