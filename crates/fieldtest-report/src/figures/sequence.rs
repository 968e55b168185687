//! A sequence diagram: a lifeline for each party, and a row for each message.

use fieldtest_core::figure::Sequence;
use maud::html;

use super::{Detail, excerpt, is_notable};
use crate::canvas::{Anchor, Canvas, Px};
use crate::text::{LINE, Label, count};

const MAX_PARTIES: usize = 40;
const MAX_MESSAGES: usize = 400;

pub(super) fn draw(sequence: &Sequence, detail: Detail, width: f64) -> Canvas {
    let parties = sequence.parties.len().min(MAX_PARTIES);
    let pitch = ((width - 110.0) / (parties.max(2) - 1) as f64).clamp(150.0, 340.0).round();
    let names: Vec<Label> = sequence.parties.iter().take(parties).map(|name| Label::wrap(name, 125.0, 3)).collect();
    let box_width = names.iter().map(Label::width).fold(50.0, f64::max) + 16.0;
    let box_height = names.iter().map(Label::height).fold(LINE, f64::max) + 12.0;
    let lifeline = |party: usize| box_width / 2.0 + party as f64 * pitch;
    let messages: Vec<_> =
        sequence.messages.iter().enumerate().filter(|(_, message)| message.from.max(message.to) < parties).collect();

    let mut rows = Canvas::new(lifeline(parties.saturating_sub(1)) + box_width / 2.0);
    rows.height = box_height;
    for (skipped, at) in excerpt(messages.len(), detail.limit(MAX_MESSAGES), |at| is_notable(messages[at].1.tone)) {
        if skipped > 0 {
            let note = format!("⋮ {} not shown", count(skipped, "message"));
            rows.text(&note, lifeline(0) + 10.0, rows.height + 14.0, Anchor::Start, "faint halo");
        }
        let (index, message) = messages[at];
        let (from, to, top) = (lifeline(message.from), lifeline(message.to), rows.height + 10.0);
        rows.group(message.tone, ("message", index), |rows| {
            if message.from == message.to {
                let label = Label::wrap(&message.label, pitch.max(220.0) - 44.0, 5);
                rows.path("wire", format!("M{} {}h24v13h-16", Px(from), Px(top + 1.0)));
                rows.arrowhead((from, top + 14.0), (-1.0, 0.0));
                rows.label(&label, from + 32.0, top, Anchor::Start, "halo");
                rows.height = top + label.height().max(18.0);
            } else {
                let label = Label::wrap(&message.label, (to - from).abs() - 16.0, 5);
                let (y, direction) = (top + label.height() + 4.0, (to - from).signum());
                rows.label(&label, (from + to) / 2.0, top, Anchor::Middle, "halo");
                rows.path("wire", format!("M{} {}H{}", Px(from), Px(y), Px(to - 8.0 * direction)));
                rows.arrowhead((to, y), (direction, 0.0));
                rows.height = y + 2.0;
            }
        });
    }

    let bottom = rows.height + 14.0;
    let mut canvas = Canvas::new(0.0);
    // A long diagram names its parties again at the foot, where the failure is.
    let tops = [Some(0.0), (bottom > 500.0).then_some(bottom)];
    for (party, name) in names.iter().enumerate() {
        let x = lifeline(party);
        canvas.path("frame", format!("M{} {}V{}", Px(x), Px(box_height), Px(bottom)));
        for top in tops.into_iter().flatten() {
            canvas.add(html! {
                rect.shape x=(Px(x - box_width / 2.0)) y=(Px(top)) width=(Px(box_width)) height=(Px(box_height)) rx="4" {}
            });
            canvas.label(name, x, top + (box_height - name.height()) / 2.0, Anchor::Middle, "strong");
            canvas.height = bottom.max(top + box_height);
        }
    }
    canvas.overlay(rows);
    canvas.left_out(sequence.messages.len() - messages.len(), "message");
    canvas
}
