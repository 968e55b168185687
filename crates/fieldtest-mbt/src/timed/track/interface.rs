//! The channels that a tester sees, and TRON's `.trn` file.

use std::panic::Location;
use std::path::Path;
use std::time::Duration;

use fieldtest_core::text::{self, MAX_FILE_BYTES};

use crate::expr::ast::{Ast, Kind};
use crate::expr::parser::Parser;
use crate::expr::{self, Value};
use crate::{Located, Result};

/// Which channels of a model are the device's inputs and outputs, and how long a unit of its time is.
///
/// ```
/// use std::time::Duration;
/// use fieldtest_mbt::timed::Interface;
///
/// let in_rust = Interface::new(Duration::from_millis(1)).input("grasp, release").output("level(brightness)");
/// let as_tron = Interface::from_trn("lamp.trn", "input grasp(), release(); output level(brightness); precision 1000;")?;
/// assert_eq!(in_rust.unit(), as_tron.unit());
/// # Ok::<(), fieldtest_mbt::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Interface {
    pub(super) file: String,
    /// Each `channel(variables)`, and whether it is an input; or the first mistake.
    pub(super) ports: expr::Result<Vec<(Ast, bool)>>,
    unit: Duration,
    pub(super) timeout: Option<Duration>,
}

impl Interface {
    /// An interface with no channels yet, for a model whose clocks count in `unit`s.
    #[track_caller]
    pub fn new(unit: Duration) -> Self {
        Self { file: Location::caller().file().into(), ports: Ok(Vec::new()), unit, timeout: None }
    }

    /// Adds inputs: `press`, or `set(level)` to send the model's variable `level` along.
    #[track_caller]
    pub fn input(self, channels: &str) -> Self {
        self.with(channels, true)
    }

    /// Adds outputs: `ring`, or `show(level)` for one that must carry the value of `level`.
    #[track_caller]
    pub fn output(self, channels: &str) -> Self {
        self.with(channels, false)
    }

    #[track_caller]
    fn with(self, channels: &str, input: bool) -> Self {
        let added =
            Parser::whole(channels, Location::caller().line() as usize, |parser| parser.separated(Parser::postfixed));
        let ports = self
            .ports
            .and_then(|ports| Ok(ports.into_iter().chain(added?.into_iter().map(|port| (port, input))).collect()));
        Self { ports, ..self }
    }

    /// Reads a `.trn` file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_trn(&path.as_ref().display().to_string(), &text::read(&path, MAX_FILE_BYTES)?)
    }

    /// Reads the `.trn` file that has the same name as a model's file.
    pub fn beside(model: impl AsRef<Path>) -> Result<Self> {
        let path = Self::path_beside(&model);
        if !path.exists() {
            let message = format!(
                "testing needs an interface that lists the inputs and outputs, and there is no {}",
                path.display()
            );
            return Err(Located::new(message).in_file(model).into());
        }
        Self::load(path)
    }

    pub(crate) fn path_beside(model: impl AsRef<Path>) -> std::path::PathBuf {
        model.as_ref().with_extension("trn")
    }

    /// Reads the text of a `.trn` file. Messages call it `name`.
    pub fn from_trn(name: &str, text: &str) -> Result<Self> {
        Parser::whole(text, 1, |parser| Self::statements(name, parser)).map_err(|error| located(name, error))
    }

    fn statements(name: &str, parser: &mut Parser) -> expr::Result<Self> {
        let (mut ports, mut precision, mut timeout) = (Vec::new(), None, None);
        while !parser.at_end() {
            let input = parser.eat("input");
            if input || parser.eat("output") {
                ports.extend(parser.until(";", Parser::postfixed)?.into_iter().map(|port| (port, input)));
            } else if precision.is_none() && parser.eat("precision") {
                precision = Some(count(parser)?);
            } else if timeout.is_none() && parser.eat("timeout") {
                timeout = Some(count(parser)?);
            } else {
                return Err(parser.expected("`input`, `output`, or a first `precision` or `timeout`"));
            }
        }
        let precision =
            precision.ok_or_else(|| parser.expected("`precision`, the microseconds in a unit of the model"))?;
        let timeout = timeout.map(|units| Duration::from_micros(units.saturating_mul(precision)));
        Ok(Self { file: name.into(), ports: Ok(ports), unit: Duration::from_micros(precision), timeout })
    }

    /// How long a unit of the model's time is.
    pub fn unit(&self) -> Duration {
        self.unit
    }
}

pub(super) fn located(file: &str, error: expr::Error) -> crate::Error {
    Located::at(crate::Location::line(error.line()), error).in_file(file).into()
}

fn count(parser: &mut Parser) -> expr::Result<u64> {
    match parser.expression()? {
        Ast { kind: Kind::Literal(Value::Integer(count @ 1..)), .. } => parser.expect(";").map(|()| count as u64),
        Ast { line, .. } => Err(expr::Error::new(line, "expected a whole number above zero")),
    }
}
