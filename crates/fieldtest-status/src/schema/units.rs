//! The units that devices and spreadsheets use.

/// Turns a value in one unit into another: `(value + offset) * times / over`.
///
/// Multiplying and dividing apart keeps 2985 mV at exactly 2.985 V.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Conversion {
    pub(crate) offset: f64,
    pub(crate) times: f64,
    pub(crate) over: f64,
}

/// Spellings, the base unit, and the conversion to it. U+FFFD is what is left of `°` or `µ` in a file that is not UTF-8.
const UNITS: &[(&[&str], &str, Conversion)] = &[
    (&["B", "By", "byte", "bytes"], "B", Conversion::NONE),
    (&["kB", "kBy", "kilobytes"], "B", ratio(1e3, 1.0)),
    (&["KiB", "KB", "KiBy", "kbyte", "kbytes"], "B", ratio(1024.0, 1.0)),
    (&["MB"], "B", ratio(1e6, 1.0)),
    (&["MiB"], "B", ratio(1_048_576.0, 1.0)),
    (&["degC", "°C", "ºC", "\u{fffd}C", "℃", "C", "deg C", "celsius", "Cel"], "degC", Conversion::NONE),
    (
        &["degF", "°F", "ºF", "\u{fffd}F", "℉", "F", "deg F", "fahrenheit"],
        "degC",
        Conversion { offset: -32.0, ..ratio(5.0, 9.0) },
    ),
    (&["K", "kelvin"], "degC", Conversion { offset: -273.15, ..Conversion::NONE }),
    (&["s", "sec", "secs", "seconds"], "s", Conversion::NONE),
    (&["ms", "milliseconds"], "s", ratio(1.0, 1e3)),
    (&["us", "µs", "\u{fffd}s"], "s", ratio(1.0, 1e6)),
    (&["min", "mins", "minute", "minutes"], "s", ratio(60.0, 1.0)),
    (&["h", "hr", "hrs", "hour", "hours"], "s", ratio(3600.0, 1.0)),
    (&["d", "day", "days"], "s", ratio(86_400.0, 1.0)),
    (&["week", "weeks"], "s", ratio(604_800.0, 1.0)),
    (&["V", "volts"], "V", Conversion::NONE),
    (&["mV"], "V", ratio(1.0, 1e3)),
    (&["%", "percent"], "%", Conversion::NONE),
    (&["dBm", "dB"], "dBm", Conversion::NONE),
];

const fn ratio(times: f64, over: f64) -> Conversion {
    Conversion { offset: 0.0, times, over }
}

impl Conversion {
    pub(crate) const NONE: Self = ratio(1.0, 1.0);

    /// `None` if the two units do not measure the same thing.
    pub(crate) fn between(from: &str, to: &str) -> Option<Self> {
        if from == to {
            return Some(Self::NONE);
        }
        let Some(((_, from_base, from), (_, to_base, to))) = find(from).zip(find(to)) else {
            return from.eq_ignore_ascii_case(to).then_some(Self::NONE);
        };
        let (times, over) = (from.times * to.over, from.over * to.times);
        (from_base == to_base).then(|| Self { offset: from.offset - to.offset * over / times, times, over })
    }

    #[inline]
    pub(crate) fn apply(&self, value: f64) -> f64 {
        if *self == Self::NONE { value } else { (value + self.offset) * self.times / self.over }
    }
}

pub(crate) fn is_unit(text: &str) -> bool {
    find(text).is_some()
}

fn find(unit: &str) -> Option<&'static (&'static [&'static str], &'static str, Conversion)> {
    let exact = UNITS.iter().find(|(spellings, ..)| spellings.contains(&unit));
    exact.or_else(|| UNITS.iter().find(|(spellings, ..)| spellings.iter().any(|s| s.eq_ignore_ascii_case(unit))))
}

/// The unit at the end of `39 kB` or `12%`. A lone letter needs its space, since `3F` and `12d` may be names.
pub(crate) fn suffix(cell: &str) -> Option<&str> {
    let after = &cell[cell.rfind(|c: char| c.is_ascii_digit())? + 1..];
    let is_lone_letter = matches!(after.as_bytes(), [letter] if letter.is_ascii_alphabetic());
    Some(after.trim()).filter(|unit| !is_lone_letter && find(unit).is_some())
}

/// The digits of `1.5 hours`, and what puts them in `unit`, since a dashboard picks a unit for each cell.
pub(crate) fn amount<'a>(cell: &'a str, unit: &str) -> Option<(&'a str, Conversion)> {
    let own = suffix(cell)?;
    Some((cell.strip_suffix(own)?.trim_end(), Conversion::between(own, unit)?))
}

/// Splits `Free heap (kB)` or `Free heap [kB]` into the name and the unit.
pub(crate) fn split(heading: &str) -> (&str, Option<&str>) {
    let bracketed = heading.trim().strip_suffix([')', ']']).and_then(|rest| rest.rsplit_once(['(', '[']));
    match bracketed {
        Some((name, unit)) if !name.trim().is_empty() && !unit.trim().chars().all(|c| c.is_ascii_digit()) => {
            (name.trim(), Some(unit.trim()))
        }
        _ => (heading.trim(), None),
    }
}
