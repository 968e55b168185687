//! Tables: real ones for the page, and drawn ones for a figure that stands alone.

use fieldtest_core::figure::{Table, Tone};
use maud::{Markup, html};

use super::{Detail, excerpt};
use crate::canvas::{Anchor, Canvas, Px, class};
use crate::text::{Label, clip, count};

const MAX_COLUMNS: usize = 40;
const MAX_CELLS: usize = 6000;

/// The part of a table that is shown.
struct Shown {
    /// Each row's index, after the number of rows skipped before it.
    rows: Vec<(usize, usize)>,
    /// Whether each column holds numbers.
    numeric: Vec<bool>,
    columns_left_out: usize,
}

impl Shown {
    fn of(table: &Table, detail: Detail) -> Self {
        let all_columns = table.rows.iter().chain([&table.header]).map(Vec::len).max().unwrap_or(0);
        let columns = all_columns.min(MAX_COLUMNS);
        let failed = |row: usize| table.rows[row].iter().any(|cell| tone(cell) == Some(Tone::Bad));
        let rows = excerpt(table.rows.len(), detail.limit(MAX_CELLS / columns.max(6)), failed);
        let numeric = |column| {
            let cells = rows.iter().map(|&(_, row)| cell(&table.rows[row], column));
            let mut filled = cells.filter(|cell| cell.contains(char::is_alphanumeric)).peekable();
            filled.peek().is_some() && filled.all(is_number)
        };
        Self { numeric: (0..columns).map(numeric).collect(), rows, columns_left_out: all_columns - columns }
    }
}

fn cell(row: &[String], column: usize) -> &str {
    row.get(column).map_or("", String::as_str)
}

/// A number, perhaps with a sign before it or a unit after it.
fn is_number(cell: &str) -> bool {
    cell.len() <= 20 && cell.trim_start_matches(['-', '+', '−', '±']).starts_with(|c: char| c.is_ascii_digit())
}

/// The tone of a cell that holds a verdict.
fn tone(cell: &str) -> Option<Tone> {
    let verdicts = [("pass", Tone::Good), ("fail", Tone::Bad), ("inconclusive", Tone::Doubtful)];
    verdicts.into_iter().find(|(word, _)| cell.eq_ignore_ascii_case(word)).map(|(_, tone)| tone)
}

pub(super) fn markup(table: &Table, detail: Detail) -> Markup {
    let shown = Shown::of(table, detail);
    let style = |text: &str, numeric: bool| {
        tone(text).map(class).or(numeric.then_some("number")).or((text.len() > 40).then_some("long"))
    };
    html! {
        table {
            @if !table.header.is_empty() {
                thead { tr {
                    @for (column, &numeric) in shown.numeric.iter().enumerate() {
                        th class=[numeric.then_some("number")] { (clip(cell(&table.header, column), 200)) }
                    }
                } }
            }
            tbody {
                @for &(skipped, row) in &shown.rows {
                    @if skipped > 0 {
                        tr { td.aside colspan=(shown.numeric.len()) { (count(skipped, "row")) " not shown" } }
                    }
                    tr {
                        @for (column, &numeric) in shown.numeric.iter().enumerate() {
                            @let text = cell(&table.rows[row], column);
                            td class=[style(text, numeric)] { (clip(text, detail.limit(2000))) }
                        }
                    }
                }
            }
        }
        @if shown.columns_left_out > 0 { p.aside { (count(shown.columns_left_out, "column")) " not shown" } }
    }
}

pub(super) fn draw(table: &Table, detail: Detail) -> Canvas {
    let shown = Shown::of(table, detail);
    let rows = [&table.header].into_iter().chain(shown.rows.iter().map(|&(_, row)| &table.rows[row]));
    let wrapped = |row: &Vec<String>| (0..shown.numeric.len()).map(|at| Label::wrap(cell(row, at), 320.0, 4)).collect();
    let rows: Vec<Vec<Label>> = rows.map(wrapped).collect();
    let widths: Vec<f64> =
        (0..shown.numeric.len()).map(|at| rows.iter().map(|row| row[at].width()).fold(0.0, f64::max)).collect();

    let mut canvas = Canvas::new(widths.iter().map(|width| width + 20.0).sum());
    for (index, row) in rows.iter().enumerate() {
        let (mut x, top) = (10.0, canvas.height + 4.0);
        for ((label, width), &numeric) in row.iter().zip(&widths).zip(&shown.numeric) {
            let (at, anchor) = if numeric { (x + width, Anchor::End) } else { (x, Anchor::Start) };
            canvas.label(label, at, top, anchor, if index == 0 { "strong" } else { "" });
            x += width + 20.0;
        }
        canvas.height += 4.0;
        canvas.path("grid", format!("M0 {}H{}", Px(canvas.height), Px(canvas.width)));
    }
    canvas.left_out(table.rows.len() - shown.rows.len(), "row");
    canvas.left_out(shown.columns_left_out, "column");
    canvas
}
