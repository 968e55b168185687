//! The SVG marks that figures share. All text passes through maud, which escapes it.

use std::fmt::{self, Write};

use fieldtest_core::figure::Tone;
use maud::{Markup, PreEscaped, html};

use crate::scale::Tick;
use crate::text::{self, LINE, Label};

/// The style of every figure.
pub(crate) const STYLE: &str = include_str!("figure.css");
/// Room around a drawing for strokes that straddle its edge.
const MARGIN: f64 = 6.0;

/// A coordinate, written to a tenth of a pixel.
#[derive(Clone, Copy)]
pub(crate) struct Px(pub f64);

impl fmt::Display for Px {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Integers are written several times as fast as floats.
        let tenths = (self.0 * 10.0).round() as i64;
        let (sign, size) = (if tenths < 0 { "-" } else { "" }, tenths.unsigned_abs());
        match size % 10 {
            0 => write!(f, "{sign}{}", size / 10),
            tenth => write!(f, "{sign}{}.{tenth}", size / 10),
        }
    }
}

impl maud::Render for Px {
    fn render_to(&self, buffer: &mut String) {
        let _ = write!(buffer, "{self}");
    }
}

/// Which part of a line of text lies at its x.
#[derive(Clone, Copy)]
pub(crate) enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Default)]
pub(crate) struct Canvas {
    body: String,
    /// How far the marks reach. Text moves these out by itself.
    pub width: f64,
    pub height: f64,
}

impl Canvas {
    pub(crate) fn new(width: f64) -> Self {
        Self { width, ..Self::default() }
    }

    pub(crate) fn add(&mut self, markup: Markup) {
        self.body.push_str(&markup.0);
    }

    /// Draws another canvas on top of this one.
    pub(crate) fn overlay(&mut self, other: Self) {
        self.body.push_str(&other.body);
        self.width = self.width.max(other.width);
        self.height = self.height.max(other.height);
    }

    /// Puts what `draw` adds into a group of a tone, with a `data-` attribute that names what it shows.
    pub(crate) fn group(&mut self, tone: Tone, data: (&'static str, impl fmt::Display), draw: impl FnOnce(&mut Self)) {
        self.body.push_str(&format!(r#"<g class="{}" data-{}="{}">"#, class(tone), data.0, data.1));
        draw(self);
        self.body.push_str("</g>");
    }

    pub(crate) fn path(&mut self, class: &str, data: impl AsRef<str>) {
        self.add(html! { path class=(class) d=(data.as_ref()) {} });
    }

    pub(crate) fn coloured_path(&mut self, class: &str, colour: &str, data: impl AsRef<str>) {
        self.add(html! { path class=(class) color=(colour) d=(data.as_ref()) {} });
    }

    /// An arrowhead whose point is at `(x, y)`, along a unit vector.
    pub(crate) fn arrowhead(&mut self, (x, y): (f64, f64), (dx, dy): (f64, f64)) {
        let corner = |side: f64| format!("{} {}", Px(x - 8.0 * dx + side * dy), Px(y - 8.0 * dy + side * dx));
        self.path("solid", format!("M{} {}L{} {}z", Px(x), Px(y), corner(3.5), corner(-3.5)));
    }

    /// Lines of text, from `top` down.
    pub(crate) fn label(&mut self, label: &Label, x: f64, top: f64, anchor: Anchor, class: &str) {
        let (anchor, overhang) = match anchor {
            Anchor::Start => (None, 1.0),
            Anchor::Middle => (Some("middle"), 0.5),
            Anchor::End => (Some("end"), 0.0),
        };
        let class = (!class.is_empty()).then_some(class);
        for (row, line) in label.lines.iter().enumerate() {
            self.add(html! {
                text x=(Px(x)) y=(Px(top + row as f64 * LINE + 11.5)) text-anchor=[anchor] class=[class] {
                    (line)
                    @if let Some(tooltip) = &label.tooltip { title { (tooltip) } }
                }
            });
        }
        self.width = self.width.max(x + overhang * label.width());
        self.height = self.height.max(top + label.height());
    }

    /// One line of our own text.
    pub(crate) fn text(&mut self, line: &str, x: f64, top: f64, anchor: Anchor, class: &str) {
        self.label(&Label { lines: vec![line.to_owned()], tooltip: None }, x, top, anchor, class);
    }

    /// An axis's name, reading upward, centred on `middle`.
    pub(crate) fn upright(&mut self, label: &Label, left: f64, middle: f64) {
        let mut turned = Self::default();
        turned.label(label, 0.0, 0.0, Anchor::Middle, "");
        self.add(html! {
            g transform={ "translate(" (Px(left)) " " (Px(middle)) ")rotate(-90)" } { (PreEscaped(turned.body)) }
        });
    }

    /// Vertical grid lines at the ticks.
    pub(crate) fn grid_across(&mut self, ticks: &[Tick], top: f64, bottom: f64) {
        let lines = ticks.iter().map(|tick| format!("M{} {}V{}", Px(tick.at), Px(top), Px(bottom)));
        self.path("grid", lines.collect::<String>());
    }

    /// Horizontal grid lines at the ticks.
    pub(crate) fn grid_up(&mut self, ticks: &[Tick], left: f64, right: f64) {
        let lines = ticks.iter().map(|tick| format!("M{} {}H{}", Px(left), Px(tick.at), Px(right)));
        self.path("grid", lines.collect::<String>());
    }

    /// The labels of a horizontal axis, but for any that would reach beyond `left` or `right`.
    pub(crate) fn labels_across(&mut self, ticks: &[Tick], top: f64, left: f64, right: f64) {
        for tick in ticks {
            let half = text::width(&tick.label) / 2.0;
            if tick.at - half >= left && tick.at + half <= right {
                self.text(&tick.label, tick.at, top, Anchor::Middle, "faint");
            }
        }
    }

    /// The labels of a vertical axis.
    pub(crate) fn labels_up(&mut self, ticks: &[Tick], right: f64) {
        for tick in ticks {
            self.text(&tick.label, right, tick.at - LINE / 2.0, Anchor::End, "faint");
        }
    }

    /// A legend below all that is drawn so far, from each entry's name, colour and the class of its swatch.
    pub(crate) fn legend<'a>(&mut self, entries: impl IntoIterator<Item = (&'a str, &'a str, &'a str)>) {
        const MAX_ENTRIES: usize = 40;
        let mut entries = entries.into_iter().filter(|entry| !entry.0.is_empty());
        let (mut x, mut top, room) = (0.0, self.height + 8.0, self.width);
        for (name, colour, class) in entries.by_ref().take(MAX_ENTRIES) {
            let label = Label::wrap(name, room - 16.0, 2);
            if x > 0.0 && x + 16.0 + label.width() > room {
                (x, top) = (0.0, self.height + 3.0);
            }
            self.coloured_path(class, colour, rectangle(x, top + 2.0, 11.0, 11.0));
            self.label(&label, x + 16.0, top, Anchor::Start, "");
            x += label.width() + 32.0;
        }
        self.left_out(entries.count(), "legend line");
    }

    /// Says, below all that is drawn so far, how much is missing from the figure.
    pub(crate) fn left_out(&mut self, how_many: usize, noun: &str) {
        if how_many > 0 {
            let note = format!("{} not shown", text::count(how_many, noun));
            self.text(&note, 0.0, self.height + 8.0, Anchor::Start, "faint");
        }
    }

    /// The width with margins, in CSS pixels.
    pub(crate) fn outer_width(&self) -> f64 {
        (self.width + 2.0 * MARGIN).ceil()
    }

    /// The `<svg>` element. One that stands alone carries its own style.
    pub(crate) fn finish(&self, title: &str, alone: bool) -> Markup {
        let (width, height) = (self.outer_width(), (self.height + 2.0 * MARGIN).ceil());
        html! {
            svg.ft xmlns="http://www.w3.org/2000/svg" role="img" aria-label=(text::clip(title, 200))
                width=(width) height=(height) viewBox={ (-MARGIN) " " (-MARGIN) " " (width) " " (height) } {
                @if alone { style { (PreEscaped(STYLE)) } }
                (PreEscaped(&self.body))
            }
        }
    }
}

/// Path data for a rectangle.
pub(crate) fn rectangle(x: f64, y: f64, width: f64, height: f64) -> String {
    format!("M{} {}h{}v{}h{}z", Px(x), Px(y), Px(width), Px(height), Px(-width))
}

pub(crate) fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "plain",
        Tone::Good => "good",
        Tone::Bad => "bad",
        Tone::Doubtful => "doubtful",
        Tone::Muted => "muted",
        Tone::Focus => "focus",
    }
}

/// A colour for each of a plot's parts. Parts of one tone get different colours of that tone's family.
pub(crate) fn colours(tones: impl IntoIterator<Item = Tone>) -> Vec<&'static str> {
    let mut used = [0; 6];
    let colour = |tone: Tone| {
        let family: &[&str] = match tone {
            Tone::Plain => &[
                "#2f7ed8", "#f08c1a", "#17a398", "#d6609a", "#8a9a1b", "#9c6b4e", "#58c0ee", "#e0bc1e", "#52618f",
                "#7fcf8a", "#f2a0a8", "#0f6f6c",
            ],
            Tone::Good => &["#2a9d55", "#2f7ed8", "#8a9a1b", "#58c0ee", "#0f6f6c", "#7fcf8a", "#52618f", "#25c4b4"],
            Tone::Bad => &["#e03e3e", "#f08c1a", "#d6609a", "#9c4a2e", "#f2a0a8"],
            Tone::Doubtful => &["#d9a013", "#9c6b4e", "#e3cd6b"],
            Tone::Muted => &["#9aa3af"],
            Tone::Focus => &["#8b3df0", "#d42bd0"],
        };
        used[tone as usize] += 1;
        family[(used[tone as usize] - 1) % family.len()]
    };
    tones.into_iter().map(colour).collect()
}
