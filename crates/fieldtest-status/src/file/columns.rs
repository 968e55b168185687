//! Deciding what each column of a file holds.

use fieldtest_core::Metric;
use std::collections::HashSet;

use super::times::{Clock, iso};
use super::write::unescape;
use super::{Layout, long, quoted};
use crate::Schema;
use crate::number::{Decimal, evident_decimal, is_missing, is_number};
use crate::schema::units::{self, Conversion};
use crate::schema::{Role, Sentinels, key, snake};

/// Columns by kind, each with the index of its cell in a row.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) numbers: Vec<NumberColumn>,
    pub(super) texts: Vec<(usize, Role)>,
    pub(super) time: Option<(usize, Clock)>,
}

pub(super) struct NumberColumn {
    pub(super) cell: usize,
    pub(super) metric: Metric,
    /// Whether the schema says that it holds numbers.
    pub(super) known: bool,
    pub(super) decimal: Option<Decimal>,
    /// The unit that its first cell ends with, or nothing.
    pub(super) suffix: String,
    pub(super) conversion: Conversion,
    pub(super) sentinels: Sentinels,
    /// A number strictly between these is no sentinel, and needs no conversion.
    pub(super) as_written: (f64, f64),
}

struct Column<'a> {
    cell: usize,
    heading: &'a str,
    name: &'a str,
    unit: Option<&'a str>,
    suffix: Option<&'a str>,
    /// The cells of the first rows that are not missing, without the suffix.
    sample: Vec<&'a str>,
}

impl Plan {
    pub(super) fn new(layout: &Layout, schema: &Schema) -> Result<Self, String> {
        let columns = layout.headings.iter().enumerate().filter(|(_, heading)| !key(heading).is_empty());
        let columns: Vec<_> = columns.map(|(cell, heading)| Column::new(cell, heading, layout, schema)).collect();
        let is_history = long::is_history(layout);
        let is_state = |column: &Column<'_>| is_history && key(column.name) == "state";
        let roles: Vec<_> = columns.iter().map(|column| column.role(schema).filter(|_| !is_state(column))).collect();
        let winner = |wanted: Role| {
            let ranked = roles.iter().enumerate().filter_map(|(index, role)| Some((index, (*role)?)));
            ranked.filter(|(_, (role, _))| *role == wanted).min_by_key(|(_, (_, rank))| *rank).map(|(index, _)| index)
        };
        let winners = [Role::Device, Role::Firmware, Role::Time].map(winner);

        let mut plan = Self::default();
        let mut numeric = Vec::new();
        for (index, column) in columns.iter().enumerate() {
            match roles[index] {
                None => numeric.push(column),
                Some(_) if !winners.contains(&Some(index)) => plan.texts.push((column.cell, Role::Text)),
                Some((Role::Time, _)) => match Clock::of(&column.sample, column.unit) {
                    Clock::Written => plan.texts.push((column.cell, Role::Time)),
                    clock => plan.time = Some((column.cell, clock)),
                },
                Some((role, _)) => plan.texts.push((column.cell, role)),
            }
        }
        let evident = || numeric.iter().find_map(|column| column.evident_decimal());
        let decimal = layout.decimal.or_else(evident).or(layout.commas_group.then_some(Decimal::Point));
        // Of two columns for one metric, the one that has its very name is the metric, or else the first.
        let mut taken: HashSet<_> = numeric.iter().map(|column| snake(column.name)).collect();
        let mut named = HashSet::new();
        for column in numeric {
            let mut number = column.as_number(layout, schema, decimal)?;
            let name = &number.metric.name;
            if named.contains(name) || (*name != snake(column.name) && !taken.insert(name.clone())) {
                number = column.as_unknown(number.decimal);
            }
            if !named.insert(number.metric.name.clone()) {
                return Err(format!("two columns are called {}", quoted(column.heading)));
            }
            plan.numbers.push(number);
        }
        Ok(plan)
    }
}

impl<'a> Column<'a> {
    fn new(cell: usize, heading: &'a str, layout: &'a Layout, schema: &Schema) -> Self {
        let heading = unescape(heading);
        let (name, unit) = units::split(heading);
        let below = layout.units.get(cell).map(|unit| unit.trim_matches(['(', ')', '[', ']']));
        let cells = || layout.sample.iter().map(|row| row[cell].as_str()).filter(|cell| !is_missing(cell));
        let bare = |cell: &'a str, unit: &str| Some(units::amount(cell, unit)?.0).filter(|digits| is_number(digits));
        let suffix = cells().next().and_then(units::suffix).filter(|_| schema.role(name).is_none());
        let suffix = suffix.filter(|suffix| cells().all(|cell| bare(cell, suffix).is_some()));
        let sample = cells().map(|cell| suffix.and_then(|suffix| bare(cell, suffix)).unwrap_or(cell)).collect();
        let unit = suffix.or(unit).or(below.filter(|unit| !is_missing(unit)));
        Self { cell, heading, name, unit, suffix, sample }.with_clock_unit(schema)
    }

    /// `time_ms` is `time (ms)`, if it counts up as a clock does and a latency does not.
    fn with_clock_unit(self, schema: &Schema) -> Self {
        let is_clock = |&(name, unit): &(&str, &str)| {
            let counts: Vec<_> = self.sample.iter().filter_map(|cell| crate::number::typed(cell, None)).collect();
            ["s", "sec", "seconds", "ms", "us"].contains(&unit.to_lowercase().as_str())
                && matches!(schema.role(name), Some((Role::Time, _)))
                && !schema.knows(self.name)
                && 10 * counts.windows(2).filter(|pair| pair[1] < pair[0]).count() < counts.len()
                && !counts.iter().all(|count| *count == counts[0])
        };
        match self.name.rsplit_once(['_', ' ']).filter(|_| self.unit.is_none()).filter(is_clock) {
            Some((name, unit)) => Self { name, unit: Some(unit), ..self },
            None => self,
        }
    }

    /// `None` for a metric.
    fn role(&self, schema: &Schema) -> Option<(Role, usize)> {
        let is_unique =
            || self.sample.len() > 1 && self.sample.iter().collect::<HashSet<_>>().len() == self.sample.len();
        let is_numeric = || self.sample.iter().any(|cell| is_number(cell));
        let is_vague = ["id", "name"].contains(&key(self.name).as_str());
        if key(self.name) == "tags" && !self.sample.is_empty() && self.sample.iter().all(|cell| cell.contains('=')) {
            // InfluxDB 1 names the measurement under `name`, and the device here.
            return schema.role("id");
        }
        match schema.role(self.name) {
            // These may name each row, as a database's export does in `id`.
            Some((Role::Device, _)) if is_vague && is_unique() => Some((Role::Text, 0)),
            // These are times or row numbers only if they count up: `NO` may be a gas, and `T` a temperature.
            Some(_) if ["t", "elapsed", "no", "reading"].contains(&key(self.name).as_str()) && self.falls() => None,
            Some(role) => Some(role),
            None if schema.knows(self.name) || self.sample.is_empty() || is_numeric() => None,
            None if self.sample.iter().all(|cell| iso(cell).is_some()) => Some((Role::Time, usize::MAX)),
            None => Some((Role::Text, 0)),
        }
    }

    fn falls(&self) -> bool {
        !self.sample.iter().filter_map(|cell| crate::number::typed(cell, None)).is_sorted()
    }

    fn evident_decimal(&self) -> Option<Decimal> {
        self.sample.iter().find_map(|cell| evident_decimal(cell))
    }

    fn as_number(&self, layout: &Layout, schema: &Schema, usual: Option<Decimal>) -> Result<NumberColumn, String> {
        let own = layout.decimal.or_else(|| self.evident_decimal());
        let Some((metric, conversion)) = schema.resolve(self.name, self.unit) else {
            if self.name == self.heading && self.suffix.is_none() {
                let (name, unit) = (quoted(self.name), quoted(self.unit.unwrap_or_default()));
                return Err(format!("the row under the header gives {name} the unit {unit}, which does not fit it"));
            }
            // `Signal (%)` is not the metric in dBm, and `Temperature (room)` is not the chip's.
            return Ok(self.as_unknown(own.or(usual)));
        };
        // In a file that may have decimal commas, 222.168 and 222,168 bytes are both whole numbers.
        let is_whole = metric.unit == "B" && conversion == Conversion::NONE && !layout.commas_group;
        let all_have = |mark| is_whole && self.sample.iter().all(|cell| cell.contains(mark) || cell.len() <= 3);
        let grouped = [('.', Decimal::Comma), (',', Decimal::Point)].into_iter();
        let grouped =
            grouped.filter(|(mark, _)| self.sample.iter().any(|cell| cell.contains(*mark)) && all_have(*mark));
        let decimal = own.or(grouped.map(|(_, decimal)| decimal).next()).or(usual);
        let (known, sentinels) = (schema.knows(self.name), schema.sentinels(self.name));
        let suffix = self.suffix.unwrap_or_default().to_owned();
        let as_written = if conversion == Conversion::NONE { sentinels.free_range() } else { (0.0, 0.0) };
        Ok(NumberColumn { cell: self.cell, metric, known, decimal, suffix, conversion, sentinels, as_written })
    }

    fn as_unknown(&self, decimal: Option<Decimal>) -> NumberColumn {
        let suffix = self.suffix.unwrap_or_default().to_owned();
        let name = snake(&format!("{} {}", self.heading, if self.name == self.heading { &suffix } else { "" }));
        let (metric, sentinels) = (Metric::new(name), Sentinels::default());
        let (conversion, as_written) = (Conversion::NONE, sentinels.free_range());
        NumberColumn { cell: self.cell, metric, known: false, decimal, suffix, conversion, sentinels, as_written }
    }
}
