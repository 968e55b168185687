//! Lines over shaded bands.

use std::collections::BTreeSet;
use std::fmt::Write;

use fieldtest_core::figure::{Chart, Tone};

use super::{Detail, NARROW, excerpt, is_notable};
use crate::canvas::{Anchor, Canvas, Px, colours, rectangle};
use crate::scale::{Scale, widest};
use crate::text::{LINE, Label};

const PLOT_HEIGHT: f64 = 200.0;
const MAX_SERIES: usize = 64;
const MAX_BANDS: usize = 32;
/// A line of at most this many points shows each as a dot.
const FEW_POINTS: usize = 24;

pub(super) fn draw(chart: &Chart, detail: Detail) -> Canvas {
    let picked = excerpt(chart.series.len(), detail.limit(MAX_SERIES), |at| is_notable(chart.series[at].tone));
    let series: Vec<_> = picked.iter().map(|&(_, at)| &chart.series[at]).collect();
    let bands: Vec<_> = chart.bands.iter().filter(|band| !band.from.is_nan() && !band.to.is_nan()).collect();
    let (bands, more_bands) = bands.split_at(bands.len().min(MAX_BANDS));
    let points = || series.iter().flat_map(|series| &series.points).filter(|point| is_finite(point));

    let mut canvas = Canvas::new(NARROW);
    canvas.label(&Label::wrap(&chart.y_label, NARROW, 2), 0.0, 0.0, Anchor::Start, "");
    let (top, bottom) = (canvas.height + 10.0, canvas.height + 10.0 + PLOT_HEIGHT);
    let levels = points().map(|point| point.1).chain(bands.iter().flat_map(|band| [band.from, band.to]));
    let y = Scale::around(levels, 0.06).onto(bottom, top);
    let y_ticks = y.ticks_up();
    let (left, right) = (widest(&y_ticks) + 6.0, NARROW - 8.0);
    let x = Scale::around(points().map(|point| point.0), 0.015).onto(left, right);
    let x_ticks = x.ticks_across();

    canvas.grid_up(&y_ticks, left, right);
    canvas.grid_across(&x_ticks, top, bottom);
    canvas.labels_up(&y_ticks, left - 6.0);
    canvas.height = bottom;
    canvas.labels_across(&x_ticks, bottom + LINE / 2.0, 0.0, NARROW + 4.0);
    let x_label = Label::wrap(&chart.x_label, right - left, 2);
    canvas.label(&x_label, (left + right) / 2.0, canvas.height + 2.0, Anchor::Middle, "");

    let band_colours = colours(bands.iter().map(|band| if band.tone == Tone::Plain { Tone::Muted } else { band.tone }));
    for (band, colour) in bands.iter().zip(&band_colours) {
        let (from, to) = (y.at(band.from), y.at(band.to));
        if (from - to).abs() < 1.0 {
            canvas.coloured_path("wire", colour, format!("M{} {}H{}", Px(left), Px(from), Px(right)));
        } else {
            canvas.coloured_path("band", colour, rectangle(left, to, right - left, from - to));
        }
    }
    canvas.path("frame", rectangle(left, top, right - left, PLOT_HEIGHT));
    let line_colours = colours(series.iter().map(|series| series.tone));
    for (series, colour) in series.iter().zip(&line_colours) {
        let (line, dots) = trace(&series.points, &x, &y, detail.grain(1.0));
        canvas.coloured_path("curve", colour, line);
        if !dots.is_empty() {
            canvas.coloured_path(if series.points.len() <= FEW_POINTS { "dots large" } else { "dots" }, colour, dots);
        }
    }

    let lines = series.iter().zip(&line_colours).map(|(series, colour)| (series.name.as_str(), *colour, "solid"));
    let shades = bands.iter().zip(&band_colours).map(|(band, colour)| (band.label.as_str(), *colour, "band"));
    canvas.legend(lines.chain(shades));
    canvas.left_out(chart.series.len() - series.len(), "line");
    canvas.left_out(more_bands.len(), "band");
    canvas
}

fn is_finite(point: &(f64, f64)) -> bool {
    point.0.is_finite() && point.1.is_finite()
}

/// Path data for a line, and for the dots where it has too few points to be seen.
fn trace(points: &[(f64, f64)], x: &Scale, y: &Scale, grain: f64) -> (String, String) {
    let max_corners = (6.0 * NARROW / grain) as usize;
    let (mut line, mut dots, mut corners) = (String::new(), BTreeSet::new(), 0);
    let column = |point: &(f64, f64)| (x.at(point.0) / grain) as i32;
    for stretch in points.split(|point| !is_finite(point)) {
        let mut command = 'M';
        // A column of pixels looks the same with only its first, lowest, highest and last point, so no spike is lost.
        for run in stretch.chunk_by(|a, b| column(a) == column(b)) {
            let by_height = |&a: &usize, &b: &usize| run[a].1.total_cmp(&run[b].1);
            let extremes = [(0..run.len()).min_by(by_height), (0..run.len()).max_by(by_height)];
            let [lowest, highest] = extremes.map(Option::unwrap_or_default);
            let kept = [0, lowest.min(highest), lowest.max(highest), run.len() - 1];
            for at in kept.chunk_by(usize::eq).map(|same| same[0]) {
                let (across, down) = (Px(x.at(run[at].0)), Px(y.at(run[at].1)));
                let _ = write!(line, "{}{across} {down}", std::mem::replace(&mut command, ' '));
                if stretch.len() == 1 || points.len() <= FEW_POINTS {
                    dots.insert(format!("M{across} {down}h0"));
                }
                corners += 1;
            }
            if corners > max_corners {
                return (envelope(points, x, y, grain), String::new());
            }
        }
    }
    (line, dots.into_iter().collect())
}

/// A stroke from the lowest to the highest point of each column, for a line too broken or tangled to follow.
fn envelope(points: &[(f64, f64)], x: &Scale, y: &Scale, grain: f64) -> String {
    let mut columns = vec![(f64::INFINITY, 0.0f64); (NARROW / grain) as usize + 1];
    for point in points.iter().filter(|point| is_finite(point)) {
        let (column, down) = (&mut columns[(x.at(point.0) / grain) as usize], y.at(point.1));
        *column = (column.0.min(down), column.1.max(down));
    }
    let filled = columns.iter().enumerate().filter(|(_, column)| column.0.is_finite());
    filled.map(|(at, column)| format!("M{} {}V{}", Px(at as f64 * grain), Px(column.0), Px(column.1))).collect()
}
