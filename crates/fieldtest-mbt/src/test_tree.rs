//! Offline ioco tests: Tretmans' test trees.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use fieldtest_core::figure::{Edge, Graph, Node, Tone};
use fieldtest_core::text::{self, MAX_FILE_BYTES};
use serde::{Deserialize, Serialize};

use crate::action::{join, sequence};
use crate::space::IndexSet;
use crate::{Action, Error, Event, Finding, Located, Report, Result, Rng, Suspension, Sut};

const VERSION: u32 = 1;
const MAX_POINTS: usize = 1_000_000;

/// A test case that runs without its model. It has a branch for everything that the model allows; all else fails.
///
/// ```
/// use std::time::Duration;
/// use fieldtest_mbt::{Lts, Relation, Simulator, Suspension, TestTree, block_on};
///
/// let model = Lts::new(0, [(0, "?coin", 1), (1, "!tea", 0), (1, "!coffee", 0)]);
/// let test = TestTree::generate(&mut Suspension::new(&model, Relation::Ioco)?, 6, 42)?;
/// block_on(test.run(&mut Simulator::new(&model), Duration::from_secs(1)))?.assert_pass();
/// # Ok::<(), fieldtest_mbt::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TestTree {
    version: u32,
    seed: u64,
    /// The first is the root. Equal subtrees are stored once, and every branch leads to a later point.
    points: Vec<Point>,
}

/// With no branch, the test has passed. With an input among them, that is sent unless an output is waiting.
type Point = BTreeMap<Event, usize>;

impl TestTree {
    /// Generates a test of `depth` events, choosing at random between the inputs and observing. It ends by observing.
    pub fn generate(model: &mut Suspension<'_>, depth: usize, seed: u64) -> Result<Self> {
        let mut places: IndexSet<_> = [(Suspension::START, depth)].into_iter().collect();
        let (mut points, mut rng) = (Vec::new(), Rng::new(seed));
        while let Some(&(node, left)) = places.get_index(points.len()) {
            if places.len() > MAX_POINTS {
                return Err(Error::Limit { what: "points in the test tree", limit: MAX_POINTS });
            }
            let mut inputs = model.inputs(node);
            let input = inputs.nth(rng.below(inputs.len() + 1)).filter(|_| left > 1);
            let observations =
                model.observations(node).filter(|&edge| left > 0 && (input.is_none() || !model.is_quiescence(edge)));
            let mut point = Point::new();
            for edge in input.into_iter().chain(observations).collect::<Vec<_>>() {
                let target = if left == 1 { Suspension::START } else { model.target(edge)? };
                point.insert(model.event(edge), places.insert_full((target, left - 1)).0);
            }
            points.push(point);
        }
        Ok(Self { version: VERSION, seed, points })
    }

    /// Resets the system and runs the test. `timeout` is how long silence must last to count as quiescence.
    ///
    /// A tree cannot tell whether an output crossed an input on the wire. Where one may have, what would be a
    /// failure is inconclusive; the online [`Tester`](crate::Tester) follows both orders.
    pub async fn run(&self, sut: &mut impl Sut, timeout: Duration) -> Result<Report> {
        let (report, mut trace) = (Report::new("ioco test tree").seed(self.seed), Vec::new());
        sut.reset().await.map_err(|cause| Error::sut("on reset", cause))?;
        let (mut index, mut raced) = (0, false);
        while let Some(point) = self.points.get(index).filter(|point| !point.is_empty()) {
            let input = point.keys().find_map(|event| if let Event::Input(input) = event { Some(input) } else { None });
            let event = step(sut, input, timeout)
                .await
                .map_err(|cause| Error::sut(format!("after `{}`", join(&trace, " ")), cause))?;
            raced |= matches!(event, Event::Input(_)) && point.len() > 1 && !sut.is_synchronous();
            trace.push(event.clone());
            if let Some(&next) = point.get(&event) {
                index = next;
                continue;
            }
            let seen = match event {
                Event::Quiescence => {
                    format!("was silent for the timeout of {}", fieldtest_core::duration::format(timeout))
                }
                _ => format!("gave {event}"),
            };
            let message = format!("the system {seen} where the test allows only {}", join(point.keys(), " or "));
            let finding = match raced {
                true => Finding::inconclusive("ioco", message + ", but an output may have crossed an input on the way"),
                false => Finding::fail("ioco", message),
            };
            return Ok(report.with(finding.details([join(&trace, " ")])).figure(sequence(&trace, true)));
        }
        Ok(if trace.is_empty() {
            report
        } else {
            report.with(Finding::pass("ioco", format!("the test allows {}", join(&trace, " "))))
        })
    }

    /// The test as a figure for a report.
    pub fn figure(&self) -> Graph {
        let node = |(index, point): (usize, &Point)| {
            let (label, tone) =
                if point.is_empty() { ("pass".into(), Tone::Good) } else { (index.to_string(), Tone::Plain) };
            Node { label, tone, initial: index == 0, ..Node::default() }
        };
        let branches = self
            .points
            .iter()
            .enumerate()
            .flat_map(|(from, point)| point.iter().map(move |(event, &to)| (from, event, to)));
        let edges =
            branches.map(|(from, event, to)| Edge { from, to, label: event.to_string(), ..Edge::default() }).collect();
        Graph {
            title: "The test: any other observation fails".into(),
            nodes: self.points.iter().enumerate().map(node).collect(),
            edges,
        }
    }

    /// Writes the test as JSON.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        crate::formats::write(path.as_ref(), &format!("{:#}\n", serde_json::json!(self)))
    }

    /// Opens a file that [`save`](Self::save) wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let refuse = |message: String| Error::from(Located::new(message).in_file(&path));
        let tree: Self = crate::stored::from_json(&text::read(&path, MAX_FILE_BYTES)?, "a test tree", VERSION)
            .map_err(|error| error.in_file(&path))?;
        let goes_astray =
            |&(index, point): &(usize, &Point)| point.values().any(|&next| next <= index || next >= tree.points.len());
        match tree.points.iter().enumerate().find(goes_astray) {
            Some((index, _)) => Err(refuse(format!("a branch of point {index} does not lead to a later point"))),
            None => Ok(tree),
        }
    }
}

async fn step(sut: &mut impl Sut, input: Option<&Action>, timeout: Duration) -> crate::SutResult<Event> {
    match (sut.observe(if input.is_some() { Duration::ZERO } else { timeout }).await?, input) {
        (None, Some(input)) => sut.send(input).await.map(|()| Event::Input(input.clone())),
        (output, _) => Ok(Event::observed(output)),
    }
}
