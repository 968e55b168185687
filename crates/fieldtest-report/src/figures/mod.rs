//! Draws each kind of figure, within a bounded size.

mod bars;
mod chart;
mod graph;
mod matrix;
mod pairs;
mod sequence;
mod table;
mod timeline;

use fieldtest_core::Figure;
use fieldtest_core::figure::Tone;
use maud::{Markup, html};

use crate::canvas::Canvas;
use crate::text::clip;

/// The width of a figure that fits a phone, and half a desktop page.
const NARROW: f64 = 460.0;
/// The width of a figure that has a desktop page to itself.
const WIDE: f64 = 900.0;

/// By how much a figure's limits are divided, to make it smaller.
#[derive(Clone, Copy)]
pub(crate) struct Detail(usize);

impl Detail {
    pub(crate) const FULL: Self = Self(1);
    pub(crate) const REDUCED: [Self; 3] = [Self(2), Self(4), Self(16)];

    fn limit(self, full: usize) -> usize {
        (full / self.0).max(2)
    }

    /// The size of the cells, in pixels, within which points merge.
    fn grain(self, full: f64) -> f64 {
        full * (self.0 as f64).sqrt()
    }
}

/// One figure as an SVG document, which can also be put inline into a page.
///
/// In a graph, each node's group has `data-node` and each edge's line and label `data-edge`, with indices into the
/// figure. A sequence diagram's messages have `data-message`.
pub fn svg(figure: &Figure) -> String {
    draw(figure, Detail::FULL).finish(title(figure), true).into_string()
}

fn draw(figure: &Figure, detail: Detail) -> Canvas {
    match figure {
        Figure::Table(table) => table::draw(table, detail),
        Figure::Chart(chart) => chart::draw(chart, detail),
        Figure::Pairs(pairs) => pairs::draw(pairs, detail),
        Figure::Matrix(matrix) => matrix::draw(matrix, detail),
        Figure::Bars(bars) => bars::draw(bars, detail),
        Figure::Graph(graph) => graph::draw(graph, detail),
        Figure::Sequence(sequence) => sequence::draw(sequence, detail, WIDE),
        Figure::Timeline(timeline) => timeline::draw(timeline, detail, WIDE),
    }
}

fn title(figure: &Figure) -> &str {
    match figure {
        Figure::Table(table) => &table.title,
        Figure::Chart(chart) => &chart.title,
        Figure::Pairs(pairs) => &pairs.title,
        Figure::Matrix(matrix) => &matrix.title,
        Figure::Bars(bars) => &bars.title,
        Figure::Graph(graph) => &graph.title,
        Figure::Sequence(sequence) => &sequence.title,
        Figure::Timeline(timeline) => &timeline.title,
    }
}

/// A figure with its caption, for the page.
pub(crate) fn card(figure: &Figure, detail: Detail) -> Markup {
    let caption = html! { figcaption { (clip(title(figure), 300)) } };
    if let Figure::Table(table) = figure {
        return html! { figure.card.wide { (caption) .view tabindex="0" { (table::markup(table, detail)) } } };
    }
    // What matters in these lies at the right, where a phone would hide it, so a phone gets a drawing of its own.
    let for_phone = match figure {
        Figure::Sequence(sequence) => Some(sequence::draw(sequence, detail, NARROW)),
        Figure::Timeline(timeline) => Some(timeline::draw(timeline, detail, NARROW)),
        _ => None,
    };
    let canvas = draw(figure, detail);
    html! {
        figure.card.wide[is_wide(&canvas)] {
            (caption)
            div.desktop[for_phone.is_some()] { (view(&canvas, title(figure))) }
            @if let Some(canvas) = for_phone { .phone { (view(&canvas, title(figure))) } }
        }
    }
}

fn is_wide(canvas: &Canvas) -> bool {
    canvas.width > NARROW + 20.0
}

fn view(canvas: &Canvas, title: &str) -> Markup {
    let width = canvas.outer_width();
    html! {
        div.scrolls[is_wide(canvas)].huge[width > 1300.0] {
            // A drawing several pages wide opens as an overview, since its corner alone may be blank.
            @if is_wide(canvas) { label.fit.aside { input type="checkbox" checked[width > 2400.0]; " Fit to the page" } }
            .view tabindex="0" style={ "--width:" (width) "px" } { (canvas.finish(title, false)) }
        }
    }
}

/// Whether a reader is looking for this part, so that it is the last to be left out.
fn is_notable(tone: Tone) -> bool {
    matches!(tone, Tone::Bad | Tone::Focus | Tone::Doubtful)
}

/// Picks at most `limit` of `len` items: notable ones with what leads up to them, then the first and the last.
/// Returns each one's index after the number of items skipped before it. The last item is always picked.
pub(crate) fn excerpt(len: usize, limit: usize, notable: impl Fn(usize) -> bool) -> Vec<(usize, usize)> {
    let lead_ups = (0..len).filter(|&index| notable(index)).flat_map(|index| (index.saturating_sub(3)..=index).rev());
    let ends = (0..len).flat_map(|step| [len - 1 - step, step]);
    let mut picked = std::collections::BTreeSet::new();
    for index in len.checked_sub(1).into_iter().chain(lead_ups.take(limit)).chain(ends) {
        if picked.len() >= limit.min(len) {
            break;
        }
        picked.insert(index);
    }
    let mut next = 0;
    picked.into_iter().map(|index| (index - std::mem::replace(&mut next, index + 1), index)).collect()
}
