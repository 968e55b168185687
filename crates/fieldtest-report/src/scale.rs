//! Maps values to pixels, and picks round ticks whose labels fit.

use crate::text;

/// Larger values are treated as this, so that no range overflows.
const HUGE: f64 = 1e300;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    low: f64,
    high: f64,
    /// The pixels at which `low` and `high` lie.
    start: f64,
    end: f64,
}

pub(crate) struct Tick {
    pub at: f64,
    pub label: String,
}

impl Scale {
    /// A scale that holds every finite value, with `margin` of their range to spare at each end.
    pub(crate) fn around(values: impl IntoIterator<Item = f64>, margin: f64) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let (low, high) = finite.fold((HUGE, -HUGE), |(low, high), value| (value.min(low), value.max(high)));
        let (low, high) = if low > high { (0.0, 1.0) } else { (low.max(-HUGE), high.min(HUGE)) };
        let size = low.abs().max(high.abs());
        let spare =
            if high - low > (size * 1e-13).max(1e-300) { (high - low) * margin } else { (size * 0.01).max(1.0) };
        Self { low: low - spare, high: high + spare, start: 0.0, end: 1.0 }
    }

    pub(crate) fn onto(self, start: f64, end: f64) -> Self {
        Self { start, end, ..self }
    }

    /// The pixel of a value. One beyond the scale lies at its end.
    pub(crate) fn at(&self, value: f64) -> f64 {
        self.start + (self.end - self.start) * ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// Ticks for a vertical axis.
    pub(crate) fn ticks_up(&self) -> Vec<Tick> {
        self.ticks(|_| 1.8 * text::LINE)
    }

    /// Ticks for a horizontal axis, whose labels lie side by side.
    pub(crate) fn ticks_across(&self) -> Vec<Tick> {
        self.ticks(|ticks| (widest(ticks) + 10.0).max(40.0))
    }

    fn ticks(&self, room_needed: impl Fn(&[Tick]) -> f64) -> Vec<Tick> {
        let (range, pixels) = (self.high - self.low, (self.end - self.start).abs());
        let finest = (range / 12.0).log10().floor() as i32;
        for (power, digit) in (finest..finest + 4).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| (power, digit))) {
            let step = digit * 10f64.powi(power);
            if range / step > 12.0 {
                continue;
            }
            let multiples = (self.low / step).ceil() as i64..=(self.high / step).floor() as i64;
            let tick = |value| Tick { at: self.at(value), label: self.label(value, power) };
            let ticks: Vec<Tick> = multiples.map(|multiple| tick(multiple as f64 * step)).collect();
            if pixels * step / range >= room_needed(&ticks) {
                return ticks;
            }
        }
        Vec::new()
    }

    /// A tick's text, with as many digits as a step of `10^power` needs.
    fn label(&self, value: f64, power: i32) -> String {
        let magnitude = self.low.abs().max(self.high.abs()).log10().floor() as i32;
        let (unit, suffix) = match magnitude {
            _ if value == 0.0 => return "0".into(),
            ..-5 | 15.. => return format!("{value:.*e}", (magnitude - power).max(0) as usize),
            9.. if power >= 8 => (9, "G"),
            6.. if power >= 5 => (6, "M"),
            4.. if power >= 2 => (3, "k"),
            _ => (0, ""),
        };
        format!("{:.*}{suffix}", (unit - power).max(0) as usize, value / 10f64.powi(unit))
    }
}

pub(crate) fn widest(ticks: &[Tick]) -> f64 {
    ticks.iter().map(|tick| text::width(&tick.label)).fold(0.0, f64::max)
}
