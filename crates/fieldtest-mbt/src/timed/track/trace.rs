//! Recorded timed traces: `1:press 6.5:level(3) 50:end`.

use std::path::Path;
use std::time::Duration;

use fieldtest_core::text::{self, MAX_FILE_BYTES, suggest};

use super::specification::Specification;
use super::window::nanoseconds;
use crate::online::Stamped;
use crate::{Action, Event, Located, Location, Result};

const FORM: &str = "an item is `time:channel`, `time:channel(values)` or `time:end`, such as `6.5:level(3)`";

impl Specification {
    /// Reads a file of what [`parse_trace`](Self::parse_trace) reads.
    pub fn load_trace(&self, path: impl AsRef<Path>) -> Result<Vec<Stamped>> {
        Ok(self.items(&text::read(&path, MAX_FILE_BYTES)?).map_err(|error| error.in_file(path))?)
    }

    /// Reads items such as `1:press 6.5:level(3) 50:end`. Times count the model's units from the start, and `end` is
    /// silence until its time. White space, commas or semicolons separate items; `#` and `//` begin comments.
    pub fn parse_trace(&self, text: &str) -> Result<Vec<Stamped>> {
        Ok(self.items(text)?)
    }

    fn items(&self, text: &str) -> Result<Vec<Stamped>, Located> {
        let mut trace = Vec::<Stamped>::new();
        for (index, line) in text.lines().enumerate() {
            let mut rest = line.split('#').next().and_then(|code| code.split("//").next()).unwrap_or_default();
            loop {
                rest = rest.trim_start_matches(separates);
                if rest.is_empty() {
                    break;
                }
                let failed = |message: String| Located::at(Location::line(index + 1), message);
                let (time, item, after) = next_item(rest)
                    .ok_or_else(|| failed(format!("{FORM}, not `{}`", rest.chars().take(40).collect::<String>())))?;
                let at = self
                    .time(time)
                    .ok_or_else(|| failed(format!("`{time}` is not a time within nine years: {FORM}")))?;
                if trace.last().is_some_and(|last| last.to > at) {
                    return Err(failed(format!(
                        "time goes back at `{time}:{item}`: times count from the start of the run"
                    )));
                }
                trace.push(Stamped { event: self.event(item).map_err(failed)?, from: at, to: at });
                rest = after;
            }
        }
        Ok(trace)
    }

    /// A decimal number of units, to the nearest nanosecond. A float could not hold a long run's times exactly.
    fn time(&self, text: &str) -> Option<Duration> {
        let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let fraction = fraction.get(..18).unwrap_or(fraction);
        let scaled = format!("{whole}{fraction}").parse::<u128>().ok()?.checked_mul(self.unit().as_nanos())?;
        let shift = i32::from(exponent.parse::<i8>().ok()?) - fraction.len() as i32;
        let power = 10_u128.checked_pow(shift.unsigned_abs())?;
        let total = if shift < 0 { scaled.checked_add(power / 2)? / power } else { scaled.checked_mul(power)? };
        Some(Duration::from_nanos(total.try_into().ok()?)).filter(|time| nanoseconds(*time).is_ok())
    }

    fn event(&self, item: &str) -> Result<Event, String> {
        let (split, action) = (&self.0, Action::new(item.trim_matches(['?', '!'])));
        let port = split.ports.iter().find(|port| port.name == action.name());
        match port {
            // A channel called `end` is written `end()`.
            _ if item == "end" || (port.is_none() && item.eq_ignore_ascii_case("end")) => Ok(Event::Quiescence),
            Some(port) => {
                let action = split.action(&split.signal(&action, port.is_input)?);
                Ok(if port.is_input { Event::Input(action) } else { Event::Output(action) })
            }
            None => {
                let closest = suggest(action.name(), split.ports.iter().map(|port| port.name.as_str()));
                Err(format!("the interface has no channel `{}`{closest}", action.name()))
            }
        }
    }
}

fn separates(c: char) -> bool {
    c.is_whitespace() || matches!(c, ',' | ';' | '"')
}

/// An item's time and event, and what follows them.
fn next_item(text: &str) -> Option<(&str, &str, &str)> {
    let (time, rest) = text.split_once(':')?;
    let rest = rest.trim_start();
    let name = rest.find(|c| separates(c) || c == '(').unwrap_or(rest.len());
    let length = if rest[name..].starts_with('(') { rest.find(')')? + 1 } else { name };
    (name > 0).then(|| (time.trim(), &rest[..length], &rest[length..]))
}
