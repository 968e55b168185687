//! A seeded comparison of test strategies on a model's mutants.

use std::fmt;

use fieldtest_core::text::looks_like_formula;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::mutate::{Mutant, Mutator};
use crate::online::Strategy;
use crate::{Error, Model, Relation, Result, Rng, Simulator, Tester, Verdict, conforms};

type Entrant<'a> = (String, Box<dyn Fn() -> Box<dyn Strategy + 'a> + 'a>);

/// Runs each strategy against the same mutants with the same seeds. Mutants that conform to the model are left out.
///
/// ```
/// use fieldtest_mbt::mutate::WrongTarget;
/// use fieldtest_mbt::online::{Guided, Random};
/// use fieldtest_mbt::{Lts, race::Race};
///
/// let model = Lts::new(0, [(0, "?coin", 1), (1, "?button", 2), (2, "!tea", 0), (0, "?button", 0)]);
/// let results = Race::new(&model).faults(WrongTarget).strategy("guided", Guided::default).strategy("random", Random::default).run()?;
/// assert!(results.to_csv()?.starts_with("strategy,kind,fault,seed,killed,inputs,resets\n"));
/// # Ok::<(), fieldtest_mbt::Error>(())
/// ```
#[must_use]
pub struct Race<'a, M> {
    model: &'a M,
    mutators: Vec<Box<dyn Mutator<M> + 'a>>,
    entrants: Vec<Entrant<'a>>,
    sample: usize,
    steps: usize,
    seed: u64,
}

impl<'a, M: Model> Race<'a, M> {
    /// A race with no faults or strategies yet.
    pub fn new(model: &'a M) -> Self {
        Self { model, mutators: Vec::new(), entrants: Vec::new(), sample: 200, steps: 100_000, seed: 0 }
    }

    /// Adds a kind of fault.
    pub fn faults(mut self, mutator: impl Mutator<M> + 'a) -> Self {
        self.mutators.push(Box::new(mutator));
        self
    }

    /// Adds a strategy. Each trial gets a new one from `create`.
    pub fn strategy<S: Strategy + 'a>(mut self, name: impl Into<String>, create: impl Fn() -> S + 'a) -> Self {
        self.entrants.push((name.into(), Box::new(move || Box::new(create()))));
        self
    }

    /// Sets the most mutants drawn of each kind. The default is 200.
    pub fn sample(self, sample: usize) -> Self {
        Self { sample, ..self }
    }

    /// Sets the steps after which a mutant has survived. The default is 100,000.
    pub fn steps(self, steps: usize) -> Self {
        Self { steps, ..self }
    }

    /// Sets the seed that draws the mutants and the trials' own seeds. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Runs every trial.
    pub fn run(self) -> Result<Results> {
        if self.mutators.is_empty() || self.entrants.is_empty() {
            return Err(Error::Invalid("a race needs a kind of fault and a strategy".into()));
        }
        let (mut rng, mut trials) = (Rng::new(self.seed), Vec::new());
        for mutator in &self.mutators {
            // A Fisher-Yates shuffle that stores only the numbers that have moved.
            let (mut left, mut moved, mut drawn) = (mutator.count(self.model), FxHashMap::default(), 0);
            while left > 0 && drawn < self.sample {
                let place = rng.below(left);
                left -= 1;
                let number = moved.insert(place, moved.get(&left).copied().unwrap_or(left)).unwrap_or(place);
                if let Some(mutant) = mutator.mutant(self.model, number)
                    && !conforms(&mutant.model, self.model, Relation::Ioco)?.holds()
                {
                    drawn += 1;
                    let seed = rng.next_u64() >> 32;
                    for entrant in &self.entrants {
                        trials.push(self.trial(entrant, mutator.name(), &mutant, seed)?);
                    }
                }
            }
        }
        Ok(Results { seed: self.seed, trials })
    }

    fn trial(&self, (name, create): &Entrant<'a>, kind: &str, mutant: &Mutant<M>, seed: u64) -> Result<Trial> {
        let tester = Tester::new(self.model).strategy(create()).steps(self.steps).seed(seed).shrink_attempts(0);
        let run = tester.run_blocking(&mut Simulator::new(&mutant.model).seed(seed))?;
        let killed = run.verdict() == Verdict::Fail;
        Ok(Trial {
            strategy: name.clone(),
            kind: kind.into(),
            fault: mutant.fault.clone(),
            seed,
            killed,
            inputs: run.inputs,
            resets: run.resets,
        })
    }
}

/// One strategy against one mutant.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Trial {
    /// The strategy's name.
    pub strategy: String,
    /// The kind of fault.
    pub kind: String,
    /// The fault.
    pub fault: String,
    /// The seed of the tester and of the simulator.
    pub seed: u64,
    /// Whether the tester failed the mutant.
    pub killed: bool,
    /// The inputs sent until then, or until the steps ran out.
    pub inputs: usize,
    /// The resets, the first included.
    pub resets: usize,
}

/// How one strategy did against one kind of fault. Survivors count in the means with all that they cost.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Score {
    /// The strategy's name.
    pub strategy: String,
    /// The kind of fault.
    pub kind: String,
    /// How many mutants it met.
    pub mutants: usize,
    /// How many it killed.
    pub kills: usize,
    /// The mean inputs for a mutant.
    pub inputs: f64,
    /// The mean resets for a mutant.
    pub resets: f64,
}

/// The trials of a race. `Display` gives a table of the scores.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Results {
    /// The seed of the race.
    pub seed: u64,
    /// Every trial, in the order run.
    pub trials: Vec<Trial>,
}

impl Results {
    /// A score for each kind of fault and strategy.
    pub fn scores(&self) -> Vec<Score> {
        let mut groups = indexmap::IndexMap::<_, Vec<&Trial>>::new();
        self.trials.iter().for_each(|trial| groups.entry((&trial.kind, &trial.strategy)).or_default().push(trial));
        let score = |((kind, strategy), trials): ((&String, &String), Vec<&Trial>)| {
            let mean = |of: fn(&Trial) -> usize| {
                trials.iter().map(|trial| of(trial)).sum::<usize>() as f64 / trials.len() as f64
            };
            let (mutants, kills) = (trials.len(), trials.iter().filter(|trial| trial.killed).count());
            Score {
                strategy: strategy.clone(),
                kind: kind.clone(),
                mutants,
                kills,
                inputs: mean(|trial| trial.inputs),
                resets: mean(|trial| trial.resets),
            }
        };
        groups.into_iter().map(score).collect()
    }

    /// The trials as CSV, one a row.
    pub fn to_csv(&self) -> Result<String> {
        let inert = |text: &String| if looks_like_formula(text) { format!("'{text}") } else { text.clone() };
        let mut bytes = Vec::new();
        let mut writer = csv::Writer::from_writer(&mut bytes);
        for trial in &self.trials {
            let row = Trial {
                strategy: inert(&trial.strategy),
                kind: inert(&trial.kind),
                fault: inert(&trial.fault),
                ..*trial
            };
            writer.serialize(row).map_err(|error| Error::Invalid(error.to_string()))?;
        }
        drop(writer);
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<20}{:<20}{:>12}{:>14}{:>14}", "fault", "strategy", "kills", "mean inputs", "mean resets")?;
        self.scores().into_iter().try_for_each(|Score { strategy, kind, mutants, kills, inputs, resets }| {
            write!(f, "\n{kind:<20}{strategy:<20}{:>12}{inputs:>14.1}{resets:>14.1}", format!("{kills}/{mutants}"))
        })?;
        write!(f, "\nseed {}", self.seed)
    }
}
