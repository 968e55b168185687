//! A correlation matrix as shaded cells.

use fieldtest_core::figure::Matrix;
use maud::html;

use super::Detail;
use crate::canvas::{Anchor, Canvas, rectangle};
use crate::text::{LINE, Label};

const MAX_ROWS: usize = 32;
const CELL: (f64, f64) = (52.0, 36.0);

pub(super) fn draw(matrix: &Matrix, detail: Detail) -> Canvas {
    let size = matrix.labels.len().min(detail.limit(4 * MAX_ROWS).min(MAX_ROWS));
    // Columns are headed by their row's number, since names side by side would not fit.
    let name = |row: usize| Label::wrap(&matrix.labels[row], 200.0, 2);
    let names: Vec<Label> = (0..size).map(name).collect();
    let left = names.iter().map(Label::width).fold(0.0, f64::max) + 34.0;

    let mut canvas = Canvas::new(left + size as f64 * CELL.0);
    for (row, name) in names.iter().enumerate() {
        let (top, number) = (LINE + 4.0 + row as f64 * CELL.1, (row + 1).to_string());
        let text_top = top + (CELL.1 - LINE) / 2.0;
        canvas.text(&number, left + (row as f64 + 0.5) * CELL.0, 0.0, Anchor::Middle, "faint");
        canvas.text(&number, left - 8.0, text_top, Anchor::End, "faint");
        canvas.label(name, left - 34.0, top + (CELL.1 - name.height()) / 2.0, Anchor::End, "");
        for column in 0..size {
            let x = left + column as f64 * CELL.0;
            let value = matrix.values.get(row).and_then(|row| row.get(column)).filter(|value| value.is_finite());
            let value = value.map(|value| (value.clamp(-1.0, 1.0) * 100.0).round() / 100.0 + 0.0);
            canvas.add(html! {
                path d=(rectangle(x + 1.0, top + 1.0, CELL.0 - 2.0, CELL.1 - 2.0))
                    fill=(if value < Some(0.0) { "#f08c1a" } else { "#2f7ed8" })
                    fill-opacity=(format!("{:.2}", 0.04 + 0.56 * value.unwrap_or(0.0).abs())) {}
            });
            let text = value.map_or("–".into(), |value| format!("{value:.2}"));
            canvas.text(&text, x + CELL.0 / 2.0, text_top, Anchor::Middle, "");
        }
        canvas.height = top + CELL.1;
    }
    canvas.left_out(matrix.labels.len() - size, "row");
    canvas
}
