//! Times as logs and spreadsheets write them.

use jiff::civil::Time;
use jiff::fmt::strtime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use super::quoted;
use crate::number::{self, is_missing, is_number};
use crate::reading::{epoch_seconds, seconds, timestamp};
use crate::schema::units::Conversion;
use crate::{Error, Labels, Timestamp};

/// The day that spreadsheets number 1970-01-01.
const SERIAL_EPOCH: f64 = 25_569.0;
const DAY: f64 = 86_400.0;
const COMPACT: [&str; 4] = ["%Y%m%d%H%M%S", "%Y%m%d", "%Y%m%d_%H%M%S", "%Y%m%dT%H%M%S"];

/// How a column writes its times.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Clock {
    /// ISO 8601, or a count since 1970 whose size shows its unit.
    Standard,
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
        } else {
            Self::Standard
        }
    }

    #[inline]
    pub(super) fn read(&self, cell: &str) -> Option<f64> {
        let count = || number::plain(cell).or_else(|| number::typed(cell, None)).filter(|count| !count.is_infinite());
        let time = match self {
            Self::Counted(conversion) => count().map(|count| (conversion.apply(count) * 1e3).round() / 1e3),
            _ if cell.as_bytes().get(4) == Some(&b'-') => iso(cell),
            _ => count().map(epoch_seconds),
        };
        time.or_else(|| is_missing(cell).then_some(f64::NAN))
    }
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

fn dated(column: &Labels, day_first: Option<bool>) -> Result<Vec<f64>, String> {
    let read = |day_first: bool| -> Result<Vec<f64>, &String> {
        let mut formats = formats(day_first);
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
        column.names().iter().map(|cell| one(cell.as_str()).ok_or(cell)).collect()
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
        (Err(cell), Err(_)) => return Err(format!("{} is not a time such as 2024-01-31 14:05:00", quoted(cell))),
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
    let parsed = strtime::parse(format, cell).ok()?;
    // `%Y` also takes the two digits of a day or of a short year.
    let civil = parsed.to_datetime().ok().filter(|civil| (1900..2200).contains(&civil.year()))?;
    parsed.offset().unwrap_or(Offset::UTC).to_timestamp(civil).ok().map(seconds)
}
