//! What is wrong with a net: dead transitions, deadlocks and unbounded places.

use fieldtest_core::text::number;

use super::{Net, coverability, packed};
use crate::data::listed;
use crate::{Error, Info, Model, Result, Size};

const DEFAULT_LIMIT: usize = 10_000_000;

/// What a search of all of a net's markings found.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Analysis {
    size: Size,
    /// How many reachable markings enable nothing. Of an unbounded net, only those seen before the search ended.
    pub dead_markings: usize,
    /// The nearest few of those.
    pub deadlocks: Vec<Deadlock>,
    /// The transitions that are proved never to fire.
    pub dead_transitions: Vec<String>,
    /// The places that are proved to have no bound. There is one at least if the net is unbounded.
    pub unbounded_places: Vec<String>,
    /// In an unbounded net, transitions that can fire in this order over and over, leaving more tokens each time.
    pub pump: Vec<String>,
}

/// A marking in which nothing can fire.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Deadlock {
    /// Its tokens and values.
    pub marking: String,
    /// A shortest sequence of transitions that leads to it.
    pub firings: Vec<String>,
}

impl Net {
    /// Visits every marking, up to ten million of them. An unbounded net is recognised, and is no error.
    pub fn analyse(&self) -> Result<Analysis> {
        self.analyse_up_to(DEFAULT_LIMIT)
    }

    /// The same, with another limit. The markings may fill 1 GiB at most.
    pub fn analyse_up_to(&self, markings: usize) -> Result<Analysis> {
        let census = packed::explore(self, markings)?;
        let names =
            |firings: &[u32]| firings.iter().map(|&index| self.firings[index as usize].owner.name.clone()).collect();
        let (mut fired, mut unbounded, mut pump) = (Some(census.fired), Vec::new(), Vec::new());
        if let Some((firings, grown)) = &census.pump {
            let coverability = coverability::search(self)?;
            (fired, unbounded, pump) = (coverability.fired, coverability.unbounded, names(firings));
            grown.iter().for_each(|&place| unbounded[place as usize] = true);
        }
        let deadlock = |(marking, firings): &(_, Vec<u32>)| Deadlock {
            marking: self.state_name(marking),
            firings: names(firings),
        };
        let dead = self.transitions().zip(fired.unwrap_or_default()).filter(|(_, fired)| !fired);
        Ok(Analysis {
            size: Size { states: census.markings, transitions: census.edges },
            dead_markings: census.dead,
            deadlocks: census.deadlocks.iter().map(deadlock).collect(),
            dead_transitions: dead.map(|(name, _)| name.into()).collect(),
            unbounded_places: self
                .places()
                .zip(unbounded)
                .filter(|entry| entry.1)
                .map(|entry| entry.0.into())
                .collect(),
            pump,
        })
    }

    pub(crate) fn info(&self) -> Result<Info> {
        let analysis = self.analyse()?;
        let counts = vec![
            ("places", self.places.len()),
            ("arcs", self.arc_count()),
            ("dead_markings", analysis.dead_markings),
            ("dead_transitions", analysis.dead_transitions.len()),
        ];
        Ok(Info { counts, notes: analysis.notes(), ..Info::new("Petri net", analysis.size()?) })
    }
}

impl Analysis {
    /// The reachable markings, and the pairs of a marking and a transition that it enables.
    /// For an unbounded net this is an error that names the places.
    pub fn size(&self) -> Result<Size> {
        self.unboundedness().map_or(Ok(self.size), |message| Err(Error::Model(message)))
    }

    pub(crate) fn unboundedness(&self) -> Option<String> {
        let (places, pump) = (listed(&self.unbounded_places), listed(&self.pump));
        (!places.is_empty()).then(|| {
            format!(
                "the net is unbounded: tokens pile up without limit in {places}, as when {pump} fires over and over"
            )
        })
    }

    /// The findings, a line each. A net that is bounded, live and free of deadlocks has none.
    pub fn notes(&self) -> Vec<String> {
        let mut notes: Vec<String> = self.unboundedness().into_iter().collect();
        if !self.dead_transitions.is_empty() {
            let (count, names) = (number(self.dead_transitions.len() as f64), listed(&self.dead_transitions));
            notes.push(format!("transitions that never fire: {count} ({names})"));
        }
        if self.dead_markings > 0 {
            notes.push(format!("dead markings: {}", number(self.dead_markings as f64)));
        }
        notes.extend(self.deadlocks.iter().map(|Deadlock { marking, firings }| match firings.is_empty() {
            true => format!("deadlock in {marking}, at the start"),
            false => format!("deadlock in {marking}, after {}", listed(firings)),
        }));
        notes
    }
}
