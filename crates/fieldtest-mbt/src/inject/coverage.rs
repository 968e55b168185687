//! Coverage per fault class: the regions of the inputs that were tried, and the seeded faults that were caught.

use fieldtest_core::figure::Table;
use indexmap::IndexMap;
use serde::Serialize;

use super::generate::one_digit_too_many;
use super::{Class, Damage, Frame, Inputs};

/// A part of the inputs where faults of one class tend to show.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Region {
    /// The class.
    pub class: Class,
    /// What its frames have in common, such as `LT = 1024`.
    pub name: String,
    /// How many frames lay in it.
    pub frames: usize,
}

pub(super) struct Rule<'a> {
    pub region: Region,
    holds: Box<dyn Fn(&Frame) -> bool + 'a>,
}

impl<'a> Rule<'a> {
    pub(super) fn new(class: Class, name: String, holds: impl Fn(&Frame) -> bool + 'a) -> Self {
        Self { region: Region { class, name, frames: 0 }, holds: Box::new(holds) }
    }

    pub(super) fn count(&mut self, frame: &Frame) {
        self.region.frames += usize::from((self.holds)(frame));
    }
}

/// The regions that follow from the channels and thresholds.
pub(super) fn rules<'a>(inputs: &Inputs) -> Vec<Rule<'a>> {
    let mut rules = Vec::new();
    let neighbours = (1..inputs.channels.len()).filter_map(|at| inputs.equality(at - 1, at));
    for quantity in inputs.quantities.iter().cloned().chain(neighbours) {
        let (name, range) = (quantity.name(&inputs.channels), quantity.range(&inputs.channels));
        for value in quantity.thresholds.iter().flat_map(|at| at - 1..=at + 1).filter(|value| range.contains(value)) {
            let name = format!("{name} = {}", inputs.channels[quantity.plus[0]].show(value));
            if rules.iter().all(|rule: &Rule| rule.region.name != name) {
                let quantity = quantity.clone();
                let holds = move |frame: &Frame| frame.steps().is_some_and(|steps| quantity.of(steps) == value);
                rules.push(Rule::new(Class::CONTROL_FLOW, name, holds));
            }
        }
    }
    for (damage, name) in [(Damage::Short, "too few fields"), (Damage::Long, "too many fields")] {
        if damage == Damage::Long || inputs.channels.len() > 1 {
            rules.push(Rule::new(Class::COMMUNICATION, name.into(), move |frame| frame.damage() == Some(damage)));
        }
    }
    for (at, channel) in inputs.channels.iter().enumerate() {
        let name = &channel.name;
        let values = [
            (Class::CALCULATION, channel.min, None),
            (Class::CALCULATION, channel.max, None),
            (Class::COMMUNICATION, one_digit_too_many(channel), Some(Damage::OutOfRange)),
            (Class::ERROR_HANDLING, channel.min - 1, Some(Damage::OutOfRange)),
            (Class::ERROR_HANDLING, channel.max + 1, Some(Damage::OutOfRange)),
        ];
        for (class, steps, damage) in values {
            let text = channel.show(steps);
            let name = format!("{name} = {text}");
            rules.push(Rule::new(class, name, move |frame| {
                frame.damage() == damage && frame.fields().get(at) == Some(&text)
            }));
        }
        for (damage, what) in [(Damage::EmptyField, "is empty"), (Damage::NotANumber, "is not a number")] {
            let channel = channel.clone();
            let holds = move |frame: &Frame| {
                frame.damage() == Some(damage)
                    && frame.fields().get(at).is_some_and(|field| channel.read(field).is_none())
            };
            rules.push(Rule::new(Class::ERROR_HANDLING, format!("{name} {what}"), holds));
        }
    }
    rules
}

/// The coverage of one class.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ClassCoverage {
    /// The class.
    pub class: Class,
    /// Its seeded faults that every run caught.
    pub faults_caught: usize,
    /// Its seeded faults.
    pub faults: usize,
    /// Its regions that some frame lay in.
    pub regions_tried: usize,
    /// Its regions.
    pub regions: usize,
}

/// Adds up coverage over runs.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    regions: IndexMap<(Class, String), bool>,
    faults: IndexMap<(Class, String), bool>,
}

impl Coverage {
    /// Counts the regions of a run or a session.
    pub fn tried(&mut self, regions: &[Region]) {
        for region in regions {
            *self.regions.entry((region.class.clone(), region.name.clone())).or_default() |= region.frames > 0;
        }
    }

    /// Counts a run against a device with a seeded fault. A fault counts as caught if no run missed it.
    pub fn seeded(&mut self, class: Class, fault: &str, caught: bool) {
        *self.faults.entry((class, fault.to_owned())).or_insert(true) &= caught;
    }

    /// Each class that has a region or a fault: the usual four, then the user's.
    pub fn classes(&self) -> Vec<ClassCoverage> {
        let usual = [Class::CONTROL_FLOW, Class::COMMUNICATION, Class::CALCULATION, Class::ERROR_HANDLING];
        let named = self.regions.keys().chain(self.faults.keys()).map(|(class, _)| class.clone());
        let classes: indexmap::IndexSet<Class> = usual.into_iter().chain(named).collect();
        let rows = classes.into_iter().map(|class| {
            let [(faults_caught, faults), (regions_tried, regions)] = [&self.faults, &self.regions].map(|items| {
                let own = items.iter().filter(|((of, _), _)| *of == class);
                own.fold((0, 0), |(hits, all), (_, &hit)| (hits + usize::from(hit), all + 1))
            });
            ClassCoverage { class, faults_caught, faults, regions_tried, regions }
        });
        rows.filter(|row| row.faults + row.regions > 0).collect()
    }

    /// The same as a table for a report. It has a column for seeded faults only if there were any.
    pub fn table(&self) -> Table {
        let columns = if self.faults.is_empty() { 2 } else { 3 };
        let row = |row: ClassCoverage| {
            let (regions, faults) = ((row.regions_tried, row.regions), (row.faults_caught, row.faults));
            let shares = [regions, faults].map(|(part, all)| format!("{part} of {all}"));
            [row.class.to_string()].into_iter().chain(shares).take(columns).collect()
        };
        Table {
            title: "Coverage per fault class".into(),
            header: ["class", "input regions tried", "seeded faults caught"]
                .into_iter()
                .take(columns)
                .map(String::from)
                .collect(),
            rows: self.classes().into_iter().map(row).collect(),
        }
    }
}
