//! Times as logs and spreadsheets write them.

use jiff::civil::Time;
use jiff::fmt::strtime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use rayon::prelude::*;

use super::quoted;
use crate::number::{self, is_missing, is_number};
use crate::reading::{epoch_seconds, seconds, timestamp};
use crate::schema::units::Conversion;
use crate::{Error, Labels, Timestamp};

/// The day that spreadsheets number 1970-01-01.
const SERIAL_EPOCH: f64 = 25_569.0;
const DAY: f64 = 86_400.0;
const COMPACT: [&str; 4] = ["%Y%m%d%H%M%S", "%Y%m%d", "%Y%m%d_%H%M%S", "%Y%m%dT%H%M%S"];
/// The abbreviations of zones that mean one thing, and their hours from UTC.
#[rustfmt::skip]
const ZONES: [(&str, i8); 17] = [
    ("WET", 0), ("WEST", 1), ("CET", 1), ("CEST", 2), ("EET", 2), ("EEST", 3), ("MSK", 3), ("JST", 9), ("AEST", 10),
    ("AEDT", 11), ("NZST", 12), ("NZDT", 13), ("EST", -5), ("EDT", -4), ("MST", -7), ("MDT", -6), ("PDT", -7),
];

/// How a column writes its times.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Clock {
    /// ISO 8601.
    Standard,
    /// A number with no unit: a count since 1970, whose size shows its unit, or since a boot.
    Bare,
    /// A number in a known unit.
    Counted(Conversion),
    /// Some other spelling, which only the whole column can settle.
    Written,
}

impl Clock {
    pub(super) fn of(sample: &[&str], unit: Option<&str>) -> Self {
        let is_serial = |cell: &&str| number::typed(cell, None).is_some_and(|day| (36_526.0..73_051.0).contains(&day));
        let is_written = |cell: &&&str| match cell.len() {
            8 | 14 if is_number(cell) => COMPACT.iter().any(|format| parse(format, cell).is_some()),
            _ => !is_number(cell) && iso(cell).is_none(),
        };
        if 2 * sample.iter().filter(is_written).count() > sample.len() {
            Self::Written
        } else if let Some(conversion) = unit.and_then(|unit| Conversion::between(unit, "s")) {
            Self::Counted(conversion)
        } else if sample.iter().all(is_serial) && sample.iter().any(|cell| cell.contains(['.', ','])) {
            Self::Counted(Conversion { offset: -SERIAL_EPOCH, times: DAY, over: 1.0 })
        } else if sample.iter().any(|cell| iso(cell).is_some()) {
            Self::Standard
        } else {
            Self::Bare
        }
    }

    #[inline]
    pub(super) fn read(&self, cell: &[u8], day: &mut Day) -> Option<f64> {
        let text = || String::from_utf8_lossy(cell);
        let count =
            || number::plain(cell).or_else(|| number::typed(&text(), None)).filter(|count| !count.is_infinite());
        let time = match self {
            Self::Counted(conversion) => count().map(|count| (conversion.apply(count) * 1e3).round() / 1e3),
            _ if cell.get(4) == Some(&b'-') => day.iso(cell),
            _ => count().map(epoch_seconds),
        };
        time.or_else(|| is_missing(&text()).then_some(f64::NAN))
    }
}

/// The last ISO 8601 date that was read. Within that day and zone, a time needs no calendar.
#[derive(Default)]
pub(super) struct Day {
    date: [u8; 11],
    zone: Vec<u8>,
    midnight: f64,
}

impl Day {
    #[inline]
    fn iso(&mut self, cell: &[u8]) -> Option<f64> {
        let whole = || iso(str::from_utf8(cell).ok()?);
        let parts = cell.split_first_chunk().and_then(|(date, rest)| Some((date, time_of_day(rest)?)));
        let Some((date, (seconds, fraction, zone))) = parts else { return whole() };
        if *date != self.date || !zone.iter().eq(&self.zone) {
            *self = Self { date: *date, zone: zone.to_vec(), midnight: (whole()? - seconds - fraction).round() };
        }
        Some(self.midnight + seconds + fraction)
    }
}

/// The whole seconds, the microseconds as a fraction, and what follows, in `14:05:00.25+01:00`.
#[inline]
fn time_of_day(text: &[u8]) -> Option<(f64, f64, &[u8])> {
    let &[h, hh, b':', m, mm, b':', s, ss, ref rest @ ..] = text else { return None };
    let two = |tens: u8, ones: u8, limit: u32| {
        let [tens, ones] = [tens, ones].map(|digit| u32::from(digit.wrapping_sub(b'0')));
        (ones < 10 && 10 * tens + ones < limit).then_some(10 * tens + ones)
    };
    let seconds = f64::from((two(h, hh, 24)? * 60 + two(m, mm, 60)?) * 60 + two(s, ss, 60)?);
    let [b'.' | b',', rest @ ..] = rest else { return Some((seconds, 0.0, rest)) };
    let (digits, zone) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let micros = (0..6).fold(0, |micros, at| 10 * micros + digits.get(at).map_or(0, |digit| u32::from(digit - b'0')));
    (1..=9).contains(&digits.len()).then_some((seconds, f64::from(micros) / 1e6, zone))
}

/// Reads ISO 8601, or a count since 1970.
pub(super) fn standard(cell: &str) -> Option<f64> {
    Clock::Standard.read(cell.as_bytes(), &mut Day::default())
}

/// Reads an ISO 8601 date or time, which is in UTC unless it has an offset.
pub fn parse_time(text: &str) -> Result<Timestamp, Error> {
    iso(text)
        .and_then(timestamp)
        .ok_or_else(|| Error::Invalid(format!("{} is not a time such as 2024-01-31T14:05", quoted(text))))
}

pub(super) fn iso(cell: &str) -> Option<f64> {
    let pieces = Pieces::parse(cell).ok().filter(|_| cell.as_bytes().get(4) == Some(&b'-'))?;
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    pieces.to_numeric_offset().unwrap_or(Offset::UTC).to_timestamp(civil).ok().map(seconds)
}

/// Reads a column of [`Clock::Written`] times, whose days may stand in a column of their own.
pub(super) fn written(times: &Labels, dates: Option<&Labels>, day_first: Option<bool>) -> Result<Vec<f64>, String> {
    let first = times.names().iter().find(|cell| !is_missing(cell));
    let is_time_of_day = first.is_some_and(|cell| cell.get(..3).is_some_and(|start| start.contains(':')));
    let whole: Labels = match dates {
        _ if !is_time_of_day => return dated(times, day_first),
        Some(dates) => dates.iter().zip(times).map(|(date, time)| format!("{date} {time}").trim().to_owned()).collect(),
        None => times
            .iter()
            .map(|time| if is_missing(time) { String::new() } else { format!("1970-01-01 {time}") })
            .collect(),
    };
    let mut seconds = dated(&whole, day_first)?;
    if dates.is_none() {
        // A clock that steps back by hours has passed midnight.
        let (mut days, mut last) = (0.0, 0.0);
        for time in seconds.iter_mut().filter(|time| !time.is_nan()) {
            days += if *time < last - DAY / 2.0 { DAY } else { 0.0 };
            last = *time;
            *time += days;
        }
    }
    Ok(seconds)
}

fn dated<'a>(column: &'a Labels, day_first: Option<bool>) -> Result<Vec<f64>, String> {
    let read_some = |cells: &'a [String], mut formats: Vec<&str>| -> Result<Vec<f64>, &'a String> {
        let mut one = |cell| {
            if is_missing(cell) {
                return Some(f64::NAN);
            }
            let (index, time) =
                formats.iter().enumerate().find_map(|(index, format)| Some((index, parse(format, cell)?)))?;
            // The next cell is most likely written the same way.
            formats[..=index].rotate_right(1);
            Some(time)
        };
        cells.iter().map(|cell| one(cell.as_str()).ok_or(cell)).collect()
    };
    let read = |day_first: bool| {
        let formats = formats(day_first);
        let formats: Vec<_> = formats.iter().map(String::as_str).collect();
        let pieces: Vec<_> = column.names().par_chunks(8_192).map(|cells| read_some(cells, formats.clone())).collect();
        pieces.into_iter().collect::<Result<Vec<_>, _>>().map(|pieces| pieces.concat())
    };
    let times = match (read(day_first.unwrap_or(true)), read(day_first.unwrap_or(false))) {
        (Ok(by_day), Ok(by_month)) => match by_day.iter().zip(&by_month).position(|(a, b)| a.total_cmp(b).is_ne()) {
            None => by_day,
            Some(index) => {
                return Err(format!(
                    "{} could have its day or its month first; write dates as 2024-01-31, or set `day_first` under the \
                     schema's [columns]",
                    quoted(&column.names()[index])
                ));
            }
        },
        (Ok(times), Err(_)) | (Err(_), Ok(times)) => times,
        (Err(cell), Err(_)) => {
            return Err(format!("{} is not a time such as 2024-01-31 14:05:00, with any zone as +01:00", quoted(cell)));
        }
    };
    Ok(column.codes().iter().map(|&code| times[code as usize]).collect())
}

fn formats(day_first: bool) -> Vec<String> {
    let either = if day_first { "%d/%m/" } else { "%m/%d/" };
    let mut dates = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"]
        .map(str::to_owned)
        .to_vec();
    for start in [either, &either.replace('/', "-"), "%d.%m.", "%d-%b-"] {
        dates.extend([format!("{start}%Y"), format!("{start}%y")]);
    }
    let clocks = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];
    let zones = ["", "Z", " UTC", " GMT", "%:z", "%z", " %:z", " %z"];
    let times =
        [" ", "T", ", "].iter().flat_map(|gap| clocks.map(|clock| zones.map(|zone| format!("{gap}{clock}{zone}"))));
    let times: Vec<_> = times.flatten().chain([String::new()]).collect();
    let spelt = dates.iter().flat_map(|date| times.iter().map(move |time| format!("{date}{time}")));
    spelt.chain(COMPACT.map(str::to_owned)).collect()
}

fn parse(format: &str, cell: &str) -> Option<f64> {
    let zone = |(cell, name)| Some((cell, Offset::constant(ZONES.iter().find(|zone| zone.0 == name)?.1)));
    let (cell, zone) = cell.rsplit_once(' ').and_then(zone).unwrap_or((cell, Offset::UTC));
    let parsed = strtime::parse(format, cell).ok()?;
    // `%Y` also takes the two digits of a day or of a short year.
    let civil = parsed.to_datetime().ok().filter(|civil| (1900..2200).contains(&civil.year()))?;
    parsed.offset().unwrap_or(zone).to_timestamp(civil).ok().map(seconds)
}
