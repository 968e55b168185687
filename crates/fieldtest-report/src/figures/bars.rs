//! Stacked horizontal bars.

use fieldtest_core::figure::{Bars, Tone};
use fieldtest_core::text::number;
use maud::html;

use super::{Detail, NARROW};
use crate::canvas::{Anchor, Canvas, colours, rectangle};
use crate::scale::Scale;
use crate::text::{self, LINE, Label, clip};

const MAX_BARS: usize = 120;
const MAX_PARTS: usize = 64;

pub(super) fn draw(bars: &Bars, detail: Detail) -> Canvas {
    let shown = &bars.bars[..bars.bars.len().min(detail.limit(MAX_BARS))];
    let names: Vec<Label> = shown.iter().map(|(name, _)| Label::wrap(name, 170.0, 2)).collect();
    let totals: Vec<f64> =
        shown.iter().map(|(_, values)| values.iter().filter(|value| value.is_finite()).sum()).collect();
    let left = names.iter().map(Label::width).fold(0.0, f64::max) + 8.0;
    let right = NARROW - 6.0 - totals.iter().map(|&total| text::width(&number(total))).fold(0.0, f64::max);
    let length = |value: &f64| if value.is_finite() { value.max(0.0) } else { 0.0 };
    let longest = shown.iter().map(|(_, values)| values.iter().map(length).sum()).fold(0.0, f64::max);
    let x = Scale::around([0.0, if longest > 0.0 { longest } else { 1.0 }], 0.0).onto(left, right);
    let colours = colours([Tone::Plain; MAX_PARTS]);

    let mut canvas = Canvas::new(NARROW);
    for (((_, values), name), total) in shown.iter().zip(&names).zip(totals) {
        let height = name.height().max(LINE) + 6.0;
        let middle = canvas.height + height / 2.0;
        canvas.label(name, left - 8.0, middle - name.height() / 2.0, Anchor::End, "");
        let mut sum = 0.0;
        for (part, (value, colour)) in values.iter().map(length).zip(&colours).enumerate() {
            let (from, to) = (x.at(sum), x.at(sum + value));
            sum += value;
            if value > 0.0 {
                canvas.add(html! {
                    path fill=(colour) d=(rectangle(from, middle - 8.0, (to - from).max(0.5), 16.0)) {
                        title { @if let Some(name) = bars.parts.get(part) { (clip(name, 60)) ": " } (number(value)) }
                    }
                });
            }
        }
        canvas.text(&number(total), x.at(sum) + 6.0, middle - LINE / 2.0, Anchor::Start, "faint");
        canvas.height = middle + height / 2.0;
    }
    canvas.legend(bars.parts.iter().zip(&colours).map(|(name, colour)| (name.as_str(), *colour, "solid")));
    canvas.left_out(bars.bars.len() - shown.len(), "bar");
    canvas.left_out(bars.parts.len().saturating_sub(MAX_PARTS), "part");
    canvas
}
