//! Lanes of events and windows along a time axis.

use fieldtest_core::figure::{Span, Timeline};
use maud::html;

use super::{Detail, excerpt, is_notable};
use crate::canvas::{Anchor, Canvas, Px, rectangle};
use crate::scale::Scale;
use crate::text::{LINE, Label, clip};

const MAX_LANES: usize = 40;
const MAX_SPANS: usize = 2000;
/// The rows of a lane in which labels are set. A span that fits none goes below them, with only a tooltip.
const MAX_ROWS: usize = 6;
const ROW: f64 = LINE + 17.0;

pub(super) fn draw(timeline: &Timeline, detail: Detail, width: f64) -> Canvas {
    let lanes = &timeline.lanes[..timeline.lanes.len().min(MAX_LANES)];
    let limit = detail.limit(MAX_SPANS / lanes.len().max(1));
    let shown: Vec<Vec<&Span>> = lanes.iter().map(|(_, spans)| pick(spans, limit)).collect();
    let names: Vec<Label> = lanes.iter().map(|(name, _)| Label::wrap(name, width / 5.0, 2)).collect();
    let left = names.iter().map(Label::width).fold(0.0, f64::max) + 10.0;
    let ends = shown.iter().flatten().flat_map(|span| [span.from, span.to]);
    let x = Scale::around(ends, 0.04).onto(left, width);

    let mut marks = Canvas::new(width);
    for (name, spans) in names.iter().zip(&shown) {
        let top = marks.height;
        let height = draw_lane(&mut marks, spans, &x, left, top + 4.0) + 8.0;
        marks.label(name, left - 10.0, top + (height - name.height()) / 2.0, Anchor::End, "strong");
        marks.path("frame", rectangle(left, top, width - left, height));
        marks.height = top + height;
    }
    let (ticks, bottom) = (x.ticks_across(), marks.height);
    let mut canvas = Canvas::new(width);
    canvas.grid_across(&ticks, 0.0, bottom);
    canvas.overlay(marks);
    canvas.labels_across(&ticks, bottom + 4.0, 0.0, width + 4.0);
    let unit = Label::line(&timeline.unit, width - left);
    canvas.label(&unit, (left + width) / 2.0, canvas.height + 2.0, Anchor::Middle, "");
    let all: usize = timeline.lanes.iter().map(|(_, spans)| spans.len()).sum();
    canvas.left_out(all - shown.iter().map(Vec::len).sum::<usize>(), "event");
    canvas
}

/// The spans to draw, notable ones first so that they get their labels.
fn pick(spans: &[Span], limit: usize) -> Vec<&Span> {
    let picked = excerpt(spans.len(), limit, |at| is_notable(spans[at].tone)).into_iter().map(|(_, at)| &spans[at]);
    let mut picked: Vec<&Span> = picked.filter(|span| !span.from.is_nan() && !span.to.is_nan()).collect();
    picked.sort_by_key(|span| !is_notable(span.tone));
    picked
}

/// Puts each span, with its label above it, in the first row with room. Returns the height used.
fn draw_lane(canvas: &mut Canvas, spans: &[&Span], x: &Scale, left: f64, top: f64) -> f64 {
    let mut rows: [Vec<(f64, f64)>; MAX_ROWS] = Default::default();
    let mut height = ROW;
    for (index, span) in spans.iter().enumerate() {
        let (from, to) = (x.at(span.from.min(span.to)), x.at(span.from.max(span.to)));
        let label = Label::line(&span.label, 320.0f64.min(canvas.width - left - 6.0));
        let label_left = ((from + to - label.width()) / 2.0).min(canvas.width - 3.0 - label.width()).max(left + 3.0);
        let taken = ((from - 6.0).min(label_left - 4.0), (to + 6.0).max(label_left + label.width() + 4.0));
        let row = rows.iter().position(|row| row.iter().all(|other| other.1 <= taken.0 || taken.1 <= other.0));
        let middle = top + row.map_or(MAX_ROWS as f64 * ROW + 8.0, |row| row as f64 * ROW + LINE + 7.0);
        height = height.max(middle + 10.0 - top);
        let (class, shape) = if span.from == span.to {
            ("solid", format!("M{} {}l5 5-5 5-5-5z", Px(from), Px(middle - 5.0)))
        } else {
            ("band", rectangle(from, middle - 5.0, (to - from).max(1.5), 10.0))
        };
        canvas.group(span.tone, ("span", index), |canvas| {
            let when = if span.from == span.to {
                format!("at {}", span.from)
            } else {
                format!("{} to {}", span.from, span.to)
            };
            canvas.add(
                html! { path class=(class) d=(shape) { title { (clip(&span.label, 100)) ": " (clip(&when, 50)) } } },
            );
            if let Some(row) = row {
                rows[row].push(taken);
                canvas.label(&label, label_left, middle - 7.0 - LINE, Anchor::Start, "halo");
            }
        });
    }
    height
}
