//! A network, split by an interface into implementation and environment.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use fieldtest_core::text::suggest;
use smallvec::SmallVec;

use super::interface::{Interface, located};
use super::sides;
use super::window::{duration, in_units};
use crate::expr::ast::{Ast, Kind};
use crate::expr::code::{Base, Space};
use crate::expr::{self, Scope};
use crate::timed::model::Network;
use crate::timed::model::semantics::View;
use crate::timed::zone::LARGEST;
use crate::{Action, Error, Result};

/// What a device must do, and what its environment may: a [`Network`] split by an [`Interface`].
///
/// A process that sends an input or receives an output is environment, and so is any that shares a hidden channel or
/// a variable with one. The rest is implementation. With no environment at all, any input may come at any time.
/// Cloning one is cheap.
#[derive(Debug, Clone)]
pub struct Specification(pub(crate) Arc<Split>);

#[derive(Debug)]
pub(crate) struct Split {
    pub ports: Vec<Port>,
    pub implementation: View,
    pub environment: View,
    pub unit: Duration,
    pub timeout: Option<Duration>,
}

/// An observable channel.
#[derive(Debug)]
pub(crate) struct Port {
    pub name: Action,
    pub channel: usize,
    pub is_input: bool,
    /// The variables that it carries.
    pub slots: Vec<usize>,
    /// For each, whether the sender sets it ahead of the event, so that the receiver's guard sees the new value.
    pub set_ahead: Vec<bool>,
}

/// An event on a port, with its data.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Signal {
    pub port: usize,
    pub data: SmallVec<[i32; 4]>,
}

impl Specification {
    /// Splits a network. A process that would be on both sides is an error.
    pub fn new(network: &Network, interface: &Interface) -> Result<Self> {
        let unit = interface.unit();
        let scale = i64::try_from(unit.as_nanos()).ok().filter(|scale| (1..LARGEST / 16).contains(scale));
        let scale = scale.ok_or_else(|| Error::Invalid(format!("{unit:?} cannot be the unit: use 1 ns to a year")))?;
        let mut ports = ports(network, interface).map_err(|error| located(&interface.file, error))?;
        let [implementation, environment] = sides::split(network, &mut ports, scale)?;
        Ok(Self(Arc::new(Split { ports, implementation, environment, unit, timeout: interface.timeout })))
    }

    /// Reads an UPPAAL file, and the `.trn` file of the same name beside it.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(&Network::load(&path)?, &Interface::beside(path)?)
    }

    /// The whole model.
    pub fn network(&self) -> &Network {
        &self.0.implementation.network
    }

    /// How long a unit of the model's time is.
    pub fn unit(&self) -> Duration {
        self.0.unit
    }

    /// The processes that stand for the device.
    pub fn implementation(&self) -> impl Iterator<Item = &str> {
        self.0.implementation.members().map(|process| process.name.as_str())
    }

    /// The processes that the tester plays.
    pub fn environment(&self) -> impl Iterator<Item = &str> {
        self.0.environment.members().map(|process| process.name.as_str())
    }
}

impl Split {
    pub(crate) fn view(&self, environment: bool) -> &View {
        if environment { &self.environment } else { &self.implementation }
    }

    /// The signal that an action spells, or why it spells none.
    pub(crate) fn signal(&self, action: &Action, is_input: bool) -> Result<Signal, String> {
        let (name, kind) = (action.name().trim(), if is_input { "input" } else { "output" });
        let Some(port) = self.ports.iter().position(|port| port.is_input == is_input && port.name == name) else {
            let known = self.ports.iter().filter(|port| port.is_input == is_input).map(|port| port.name.as_str());
            return Err(format!("the interface has no {kind} `{name}`{}", suggest(name, known)));
        };
        let data = action.data::<Datum>().map_err(|_| format!("the data of `{action}` is not whole numbers"))?;
        match self.ports[port].slots.len() {
            wanted if wanted == data.len() => Ok(Signal { port, data: data.iter().map(|datum| datum.0).collect() }),
            wanted => Err(format!("`{name}` carries {wanted} values, and `{action}` has {}", data.len())),
        }
    }

    pub(crate) fn action(&self, signal: &Signal) -> Action {
        let name = &self.ports[signal.port].name;
        if signal.data.is_empty() { name.clone() } else { Action::with_data(name.as_str(), &signal.data) }
    }

    /// A time in nanoseconds, written in the model's units.
    pub(crate) fn show(&self, time: i64) -> String {
        in_units(duration(time), self.unit)
    }
}

struct Datum(i32);

impl std::str::FromStr for Datum {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().or_else(|error| text.to_lowercase().parse::<bool>().map(i32::from).map_err(|_| error)).map(Self)
    }
}

fn ports(network: &Network, interface: &Interface) -> expr::Result<Vec<Port>> {
    let (mut scope, mut ports) = (network.0.scope.clone(), Vec::<Port>::new());
    for (ast, is_input) in interface.ports.clone()? {
        let (channel, variables) = match &ast.kind {
            Kind::Call(channel, variables) => (&**channel, &variables[..]),
            _ => (&ast, &[][..]),
        };
        let slots = variables.iter().map(|variable| numbers(&mut scope, variable, Space::State));
        let slots: Vec<_> = slots.collect::<expr::Result<Vec<_>>>()?.into_iter().flatten().collect();
        for channel in numbers(&mut scope, channel, Space::Channel)? {
            let name = Action::new(&scope.channels[channel].name);
            if ports.iter().any(|port| port.channel == channel) {
                return Err(expr::Error::new(ast.line, format!("`{name}` is listed twice")));
            }
            ports.push(Port { name, channel, is_input, slots: slots.clone(), set_ahead: vec![false; slots.len()] });
        }
    }
    if ports.is_empty() {
        return Err(expr::Error::new(1, "the interface has neither an input nor an output"));
    }
    Ok(ports)
}

/// The channels or variables that `ast` names: one, or all of an array.
fn numbers(scope: &mut Scope<i32>, ast: &Ast, space: Space) -> expr::Result<std::ops::Range<usize>> {
    match scope.place(ast).map(|found| found.0) {
        Ok(place) if matches!(place.base, Base::Global(found) if found == space) && place.subscripts.is_empty() => {
            Ok(place.reach())
        }
        found => {
            let name = found.map_or_else(|_| scope.path(ast), |place| Ok(place.name.to_string()))?;
            let (kind, closest) = match space {
                Space::Channel => ("channel", suggest(&name, scope.channels.iter().map(|channel| &channel.name))),
                _ => ("variable", suggest(&name, scope.names())),
            };
            Err(expr::Error::new(ast.line, format!("the model has no {kind} `{name}`{closest}")))
        }
    }
}
