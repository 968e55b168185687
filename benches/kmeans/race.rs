//! Tables of this crate against its peers.

use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use fieldtest_benches::{geometric_mean, print_table};
use fieldtest_core::text::number;
use fieldtest_kmeans::linfa::Float;
use fieldtest_kmeans::ndarray::Array2;
use fieldtest_kmeans::{InstructionSet, KMeansAlgorithm};

use crate::racers::{Course, Job, Racer, Track};

const FAST_PEERS: [&str; 2] = ["scikit-learn", "intelex"];
/// OpenMP and TBB threads spin for a while after their work, and would slow whoever runs next.
const COOL_DOWN: Duration = Duration::from_millis(50);
/// A fit is repeated up to five times, until this much time is spent.
const REPEAT_FOR: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy)]
pub(crate) struct Rules {
    pub(crate) whole_job: bool,
    /// Whether linfa and faiss run too.
    pub(crate) slow_peers: bool,
    /// Whether any peer runs.
    pub(crate) peers: bool,
    pub(crate) instruction_set: InstructionSet,
}

/// A contestant's median time in milliseconds, and the inertia of each fit.
struct Showing {
    milliseconds: f64,
    inertias: Vec<f64>,
}

#[derive(Default)]
pub(crate) struct Race {
    rows: Vec<Vec<String>>,
    /// Each case's name, and how many times faster than its fastest peer this crate was.
    pub(crate) ratios: Vec<(String, f64)>,
    linfa_ratios: Vec<f64>,
}

impl Race {
    /// Runs `rows` at each k, in f32 and in f64.
    pub(crate) fn both(
        &mut self,
        track: &mut Track,
        name: &str,
        rows: &Array2<f64>,
        ks: &[usize],
        rules: Rules,
    ) -> Result<()> {
        self.cases::<f32>(track, name, rows, ks, rules)?;
        self.cases::<f64>(track, name, rows, ks, rules)
    }

    pub(crate) fn cases<F: Float + Into<f64>>(
        &mut self,
        track: &mut Track,
        name: &str,
        rows: &Array2<f64>,
        ks: &[usize],
        rules: Rules,
    ) -> Result<()> {
        let course = Course::<F>::new(rows)?;
        for &k in ks {
            let case = format!("{name}, {}, k = {k}", std::any::type_name::<F>());
            let mut show = |racer, runs: bool| runs.then(|| showing(track, racer, &course, k, rules)).transpose();
            let ours = show(Racer::Ours(rules.instruction_set), true)?.expect("it ran");
            let [scikit, intelex] = FAST_PEERS.map(|peer| show(Racer::Python(peer), rules.peers));
            let fast = [scikit?, intelex?];
            // These are far behind, so they sit out the slowest whole jobs.
            let slow = rules.peers && rules.slow_peers && !(rules.whole_job && k > 2);
            let linfa =
                [KMeansAlgorithm::Lloyd, KMeansAlgorithm::Hamerly].map(|variant| show(Racer::Linfa(variant), slow));
            let linfa = linfa.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten();
            let linfa = linfa.min_by(|a, b| a.milliseconds.total_cmp(&b.milliseconds));
            let faiss = show(Racer::Python("faiss"), slow && size_of::<F>() == 4)?;

            let peers = [&fast[0], &fast[1], &linfa, &faiss];
            let fastest = peers.into_iter().flatten().map(|peer| peer.milliseconds).fold(f64::NAN, f64::min);
            let our_inertia = median(ours.inertias.clone());
            let over = |peer: &Option<Showing>| {
                peer.as_ref()
                    .map_or(String::new(), |peer| format!("{:+.0e}", our_inertia / median(peer.inertias.clone()) - 1.0))
            };
            let mut row = vec![case.clone(), short(ours.milliseconds)];
            row.extend(peers.map(|peer| peer.as_ref().map_or(String::new(), |peer| short(peer.milliseconds))));
            row.push(format!("{:.1}x", fastest / ours.milliseconds));
            row.extend([number(our_inertia), over(&fast[0]), over(&fast[1])]);
            self.rows.push(row);
            self.ratios.push((case, fastest / ours.milliseconds));
            self.linfa_ratios.extend(linfa.map(|linfa| linfa.milliseconds / ours.milliseconds));
        }
        Ok(())
    }

    pub(crate) fn print(&self, title: &str) {
        println!("## {title}\n");
        let header = [
            "Case",
            "fieldtest, ms",
            FAST_PEERS[0],
            FAST_PEERS[1],
            "linfa",
            "faiss",
            "Ratio",
            "Inertia",
            "Over scikit-learn's",
            "Over intelex's",
        ];
        print_table(&header, &self.rows);
        let ratios: Vec<_> = self.ratios.iter().map(|(_, ratio)| *ratio).collect();
        let least = ratios.iter().copied().fold(f64::NAN, f64::min);
        println!(
            "Against the fastest peer: {:.1}x as a geometric mean, {least:.1}x at the least.",
            geometric_mean(&ratios)
        );
        if !self.linfa_ratios.is_empty() {
            println!("Against linfa, where it ran: {:.0}x as a geometric mean.", geometric_mean(&self.linfa_ratios));
        }
        println!();
    }
}

fn showing<F: Float + Into<f64>>(
    track: &mut Track,
    racer: Racer,
    course: &Course<F>,
    k: usize,
    rules: Rules,
) -> Result<Showing> {
    sleep(COOL_DOWN);
    let every_seed =
        rules.whole_job && (matches!(racer, Racer::Ours(_)) || FAST_PEERS.map(Racer::Python).contains(&racer));
    let mut fits: Vec<(Duration, Vec<f64>)> = Vec::new();
    for seed in 0..5 {
        if !every_seed && fits.iter().map(|fit| fit.0).sum::<Duration>() > REPEAT_FOR {
            break;
        }
        fits.push(track.run(racer, course, k, if rules.whole_job { Job::Whole { seed } } else { Job::SameStart })?);
    }
    let distinct = if rules.whole_job { &fits[..] } else { &fits[..1] };
    Ok(Showing {
        milliseconds: median(fits.iter().map(|fit| fit.0.as_secs_f64() * 1e3).collect()),
        inertias: distinct.iter().map(|fit| course.inertia(&fit.1)).collect(),
    })
}

/// The lower of the middle two where the count is even, which favours the peers: only they are cut short.
fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len().saturating_sub(1) / 2).copied().unwrap_or(f64::NAN)
}

/// Three significant digits at least.
pub(crate) fn short(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.log10().floor()).max(0.0) as usize)
}
