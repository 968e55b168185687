//! A scatter plot for every pair of columns, and each column's histogram on the diagonal.

use std::fmt::Write;

use fieldtest_core::figure::{Group, Pairs, Tone};

use super::{Detail, NARROW, excerpt, is_notable};
use crate::canvas::{Anchor, Canvas, Px, colours, rectangle};
use crate::scale::{Scale, widest};
use crate::text::{LINE, Label};

const MAX_COLUMNS: usize = 8;
const MAX_GROUPS: usize = 256;
const GAP: f64 = 16.0;
const BINS: usize = 40;

pub(super) fn draw(pairs: &Pairs, detail: Detail) -> Canvas {
    let columns = pairs.columns.len().min(MAX_COLUMNS);
    let picked = excerpt(pairs.groups.len(), detail.limit(MAX_GROUPS), |at| is_notable(pairs.groups[at].tone));
    let groups: Vec<&Group> = picked.iter().map(|&(_, at)| &pairs.groups[at]).collect();
    let colours = colours(groups.iter().map(|group| group.tone));
    let size = if columns <= 1 { 300.0 } else { 180.0 };
    let scales: Vec<Scale> =
        (0..columns).map(|at| Scale::around(groups.iter().flat_map(|group| values(group, at)), 0.06)).collect();
    let names: Vec<Label> = pairs.columns.iter().take(columns).map(|name| Label::wrap(name, size, 2)).collect();

    let margin = |row: usize| names[row].height() + widest(&scales[row].onto(size, 0.0).ticks_up()) + 12.0;
    let first_left = (1..columns).map(margin).fold(0.0, f64::max);
    let mut canvas = Canvas::new(NARROW.max(first_left + columns as f64 * (size + GAP) - GAP));
    for (row, column) in (0..columns).flat_map(|row| (0..=row).map(move |column| (row, column))) {
        let (left, top) = (first_left + column as f64 * (size + GAP), row as f64 * (size + GAP));
        let panel = Panel { left, top, size, x: (column, scales[column]), y: (row, scales[row]) };
        let x_ticks = scales[column].onto(left, left + size).ticks_across();
        let y_ticks = scales[row].onto(top + size, top).ticks_up();
        canvas.grid_across(&x_ticks, top, top + size);
        if row != column {
            canvas.grid_up(&y_ticks, left, left + size);
        }
        canvas.path("frame", rectangle(left, top, size, size));
        for (group, colour) in groups.iter().zip(&colours) {
            if row == column {
                canvas.coloured_path("band", colour, panel.histogram(group));
            } else if group.tone == Tone::Focus {
                let dots = panel.dots(group, detail.grain(2.0));
                canvas.path("dots rim", &dots);
                canvas.coloured_path("dots large", colour, dots);
            } else {
                canvas.coloured_path("dots", colour, panel.dots(group, detail.grain(2.0)));
            }
        }
        if column == 0 && row > 0 {
            canvas.labels_up(&y_ticks, left - 6.0);
            canvas.upright(&names[row], 0.0, top + size / 2.0);
        }
        if row == columns - 1 {
            canvas.labels_across(
                &x_ticks,
                top + size + LINE / 2.0,
                left - GAP / 2.0 + 2.0,
                left + size + GAP / 2.0 - 2.0,
            );
            canvas.label(&names[column], left + size / 2.0, top + size + 1.7 * LINE, Anchor::Middle, "");
        }
    }
    canvas.height = canvas.height.max(columns as f64 * (size + GAP));
    canvas.legend(groups.iter().zip(&colours).map(|(group, colour)| (group.name.as_str(), *colour, "solid")));
    canvas.left_out(pairs.columns.len() - columns, "column");
    canvas.left_out(pairs.groups.len() - groups.len(), "group");
    canvas
}

/// A column of a group, with NaN where a row is short.
fn values(group: &Group, column: usize) -> impl Iterator<Item = f64> {
    group.rows.iter().map(move |row| row.get(column).copied().unwrap_or(f64::NAN))
}

struct Panel {
    left: f64,
    top: f64,
    size: f64,
    /// The column on each axis, and its scale from 0 to 1.
    x: (usize, Scale),
    y: (usize, Scale),
}

impl Panel {
    /// A dot for each cell of `grain` pixels that holds a row, so that a lone outlier shows however many rows there are.
    fn dots(&self, group: &Group, grain: f64) -> String {
        let cells = (self.size / grain) as usize + 1;
        let mut filled = vec![false; cells * cells];
        let cell = |fraction: f64| (fraction * (cells - 1) as f64 + 0.5) as usize;
        for (x, y) in values(group, self.x.0).zip(values(group, self.y.0)) {
            if x.is_finite() && y.is_finite() {
                filled[cell(1.0 - self.y.1.at(y)) * cells + cell(self.x.1.at(x))] = true;
            }
        }
        let pitch = self.size / (cells - 1) as f64;
        let mut path = String::new();
        for (row, line) in filled.chunks(cells).enumerate() {
            let mut column = 0;
            for run in line.chunk_by(|a, b| a == b) {
                if run[0] {
                    let (x, y) = (self.left + column as f64 * pitch, self.top + row as f64 * pitch);
                    let _ = write!(path, "M{:.0} {y:.0}h{:.0}", x, (run.len() - 1) as f64 * pitch);
                }
                column += run.len();
            }
        }
        path
    }

    /// Each group's histogram has its own height, so that one device shows beside a fleet.
    fn histogram(&self, group: &Group) -> String {
        let mut counts = [0usize; BINS];
        for value in values(group, self.x.0).filter(|value| value.is_finite()) {
            counts[((self.x.1.at(value) * BINS as f64) as usize).min(BINS - 1)] += 1;
        }
        let tallest = counts.into_iter().max().unwrap_or(0) as f64;
        let (pitch, bottom) = (self.size / BINS as f64, self.top + self.size);
        let (mut path, mut bin) = (String::new(), 0);
        for run in counts.chunk_by(|a, b| (*a == 0) == (*b == 0)) {
            if run[0] > 0 {
                let _ = write!(path, "M{} {}", Px(self.left + bin as f64 * pitch), Px(bottom));
                for &count in run {
                    let _ =
                        write!(path, "V{:.0}h{}", bottom - 2.0 - 0.85 * self.size * count as f64 / tallest, Px(pitch));
                }
                let _ = write!(path, "V{}", Px(bottom));
            }
            bin += run.len();
        }
        path
    }
}
