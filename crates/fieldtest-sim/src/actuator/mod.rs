//! A quarter-turn actuator that takes time to travel, served on Modbus TCP and on OPC UA.
//!
//! | | Modbus, any unit | OPC UA, `nsu=urn:example:actuator;s=` |
//! |---|---|---|
//! | Target, 0 to 90 degrees | holding 0, tenths | `Target`, Double |
//! | Position | input 0, tenths | `Position`, Double |
//! | Torque in newton metres | input 2 and 3, f32, low word first | `Torque`, Float |
//! | Enabled: it moves only while true | coil 0 | `Enabled`, Boolean |
//! | Moving | discrete input 0 | `Moving`, Boolean |
//! | Stop: the target becomes the position | true to coil 1 | the method `Stop` |
//! | 100 settings that do nothing | holding 100 to 199 | `Setting0` to `Setting99`, UInt16 |
//!
//! Other Modbus addresses give exception 2. It starts disabled at 0 degrees.

mod modbus;
mod opcua;
mod server;

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

pub use server::Server;

/// The actuator's registers, as a signal map for `fieldtest-adapter`.
pub const MODBUS_MAP: &str = include_str!("../../maps/actuator.modbus.toml");
/// Its nodes, in the same form.
pub const OPCUA_MAP: &str = include_str!("../../maps/actuator.opcua.toml");

const FULLY_OPEN: f64 = 90.0;
const DEGREES_PER_SECOND: f64 = 90.0;
const SLOW_DEGREES_PER_SECOND: f64 = 3.0;
const STICKS_AT: f64 = 20.0;
const OVERSHOOT: f64 = 4.0;
const RUNNING_TORQUE: f32 = 12.5;
const STALL_TORQUE: f32 = 48.0;
const SETTINGS: usize = 100;

/// What can be wrong with an actuator.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// It cannot open past 20 degrees.
    Sticks,
    /// It stops 4 degrees past its target.
    Overshoots,
    /// It travels 3 degrees a second, not 90.
    TooSlow,
    /// It reports a tenth of its position.
    WrongScale,
}

impl Fault {
    /// Every fault.
    pub const ALL: [Self; 4] = [Self::Sticks, Self::Overshoots, Self::TooSlow, Self::WrongScale];

    /// An actuator with this fault or none, in words.
    pub fn describe(fault: Option<Self>) -> &'static str {
        match fault {
            None => "a sound actuator",
            Some(Self::Sticks) => "an actuator that sticks",
            Some(Self::Overshoots) => "an actuator that overshoots",
            Some(Self::TooSlow) => "an actuator that is too slow",
            Some(Self::WrongScale) => "an actuator with the wrong scale",
        }
    }
}

/// An actuator. Its clones and its servers all show the same one.
#[derive(Debug, Clone)]
pub struct Actuator(Arc<Mutex<Drive>>);

impl Actuator {
    /// One that works.
    pub fn sound() -> Self {
        Self::new(None)
    }

    /// One with a fault.
    pub fn faulty(fault: Fault) -> Self {
        Self::new(Some(fault))
    }

    /// One with a fault, or none.
    pub fn new(fault: Option<Fault>) -> Self {
        let (settings, updated) = ([0; SETTINGS], Instant::now());
        let drive =
            Drive { fault, is_enabled: false, target: 0.0, goal: 0.0, position: 0.0, settings, writes: 0, updated };
        Self(Arc::new(Mutex::new(drive)))
    }

    /// Serves it on Modbus TCP.
    pub fn serve_modbus(&self) -> io::Result<Server> {
        let actuator = self.clone();
        Server::start("modbus-tcp", |listener| Ok(modbus::serve(actuator, listener)))
    }

    /// Serves it on OPC UA, with no security.
    pub fn serve_opcua(&self) -> io::Result<Server> {
        let actuator = self.clone();
        Server::start("opc.tcp", |listener| opcua::serve(actuator, listener))
    }

    /// Whether it may move.
    pub fn is_enabled(&self) -> bool {
        self.drive().is_enabled
    }

    /// Where it really is, in degrees.
    pub fn position(&self) -> f64 {
        self.drive().position
    }

    /// How many writes and calls have reached it.
    pub fn writes(&self) -> usize {
        self.drive().writes
    }

    /// The drive as it is at this moment.
    fn drive(&self) -> MutexGuard<'_, Drive> {
        let mut drive = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        drive.advance(Instant::now());
        drive
    }

    fn change<T>(&self, change: impl FnOnce(&mut Drive) -> T) -> T {
        let mut drive = self.drive();
        drive.writes += 1;
        change(&mut drive)
    }
}

#[derive(Debug)]
struct Drive {
    fault: Option<Fault>,
    is_enabled: bool,
    target: f64,
    /// Where the motor will stop.
    goal: f64,
    position: f64,
    settings: [u16; SETTINGS],
    writes: usize,
    updated: Instant,
}

impl Drive {
    fn advance(&mut self, now: Instant) {
        let speed = if self.fault == Some(Fault::TooSlow) { SLOW_DEGREES_PER_SECOND } else { DEGREES_PER_SECOND };
        let reach = speed * now.duration_since(std::mem::replace(&mut self.updated, now)).as_secs_f64();
        if self.is_enabled {
            self.position = self.end().clamp(self.position - reach, self.position + reach);
        }
    }

    fn end(&self) -> f64 {
        if self.fault == Some(Fault::Sticks) { self.goal.min(STICKS_AT) } else { self.goal }
    }

    /// False if the target is not one that it accepts.
    fn aim(&mut self, target: f64) -> bool {
        if !(0.0..=FULLY_OPEN).contains(&target) {
            return false;
        }
        let overshoots = self.fault == Some(Fault::Overshoots) && target != self.position;
        let excess = if overshoots { OVERSHOOT.copysign(target - self.position) } else { 0.0 };
        (self.target, self.goal) = (target, (target + excess).max(0.0));
        true
    }

    fn stop(&mut self) {
        (self.target, self.goal) = (self.position.min(FULLY_OPEN), self.position);
    }

    fn is_moving(&self) -> bool {
        self.is_enabled && self.position != self.end()
    }

    fn reported_position(&self) -> f64 {
        let degrees = if self.fault == Some(Fault::WrongScale) { self.position / 10.0 } else { self.position };
        (degrees * 10.0).round() / 10.0
    }

    fn torque(&self) -> f32 {
        match self.is_enabled && self.position != self.goal {
            true if self.is_moving() => RUNNING_TORQUE,
            true => STALL_TORQUE,
            false => 0.0,
        }
    }
}
