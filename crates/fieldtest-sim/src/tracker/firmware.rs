//! The tracker's firmware: a message in, its replies out.

use super::Fault;

const DEAD_BAND: i32 = 50;
/// The limit switches close this many steps either side of where a reset parks the panel.
const TRAVEL: i32 = 40;

/// A solar tracker that takes its four light readings from messages.
#[derive(Clone, Debug)]
pub struct Tracker {
    fault: Option<Fault>,
    /// Left top, right top, left down, right down.
    sensors: [i32; 4],
    tilt: i32,
    frames: u16,
    hung: bool,
}

impl Tracker {
    /// A tracker just after a reset, sound or with one fault.
    pub fn new(fault: Option<Fault>) -> Self {
        let sensors = if fault == Some(Fault::ValuesNotCleared) { [0, 0, 165, 0] } else { [0; 4] };
        Self { fault, sensors, tilt: 0, frames: 0, hung: false }
    }

    /// Handles a frame or a reset, and returns what the tracker publishes.
    pub fn receive(&mut self, message: &str) -> Vec<String> {
        if let Some(token) = message.strip_prefix("reset.") {
            *self = Self::new(self.fault);
            return vec![format!("ready.{token}.{}", self.held())];
        }
        let fields = self.split(message);
        self.hung |= self.has(Fault::HangsOnEmptyField) && fields.iter().any(String::is_empty);
        if self.hung {
            return Vec::new();
        }
        self.frames = self.frames.wrapping_add(1);
        let switch = (self.tilt / TRAVEL).signum();
        let accepted = self.store(&fields);
        let (across, up) = if accepted { self.steer(switch) } else { (0, 0) };
        self.tilt = self.tilt.saturating_add(up);

        let status = if accepted { "ok" } else { "error" };
        let up = if self.has(Fault::SignDropped) { up.abs() } else { up };
        let mut reply = format!("{status}.{}.{}.{across}.{up}.{switch}", self.frames, self.held());
        if self.has(Fault::ReplyCutShort) {
            reply.truncate(reply.len() - 2);
        }
        vec![reply; if self.has(Fault::ReplyRepeated) && !accepted { 2 } else { 1 }]
    }

    fn has(&self, fault: Fault) -> bool {
        self.fault == Some(fault)
    }

    fn held(&self) -> String {
        self.sensors.map(|value| value.to_string()).join(".")
    }

    fn split(&self, frame: &str) -> Vec<String> {
        let room = if self.has(Fault::SmallReceiveBuffer) { 18 } else { usize::MAX };
        let frame: String = frame.chars().take(room).collect();
        let mut fields: Vec<String> = frame.split('.').map(str::to_owned).collect();
        match self.fault {
            Some(Fault::FiveDigitOverflow) => {
                let mut spilt = String::new();
                for field in &mut fields {
                    field.insert_str(0, &spilt);
                    spilt = field.split_at_checked(4).map_or("", |parts| parts.1).to_owned();
                    field.truncate(field.len() - spilt.len());
                }
            }
            Some(Fault::ShortFrameAccepted) if fields.len() < 4 => fields.resize(4, "0".into()),
            Some(Fault::ExtraFieldsIgnored) => fields.truncate(4),
            _ => {}
        }
        fields
    }

    fn number(&self, field: &str) -> Option<i32> {
        let lowest = if self.has(Fault::AcceptsNegative) { -1023 } else { 0 };
        let highest = if self.has(Fault::Accepts1024) { 1024 } else { 1023 };
        match field.parse::<i64>() {
            Ok(_) if field.starts_with('+') => None,
            Ok(value) => (lowest..=highest).contains(&value).then_some(value as i32),
            Err(_) => (self.has(Fault::TextReadAsZero) && !field.is_empty()).then_some(0),
        }
    }

    /// Takes over the frame's values if all four are good.
    fn store(&mut self, fields: &[String]) -> bool {
        if fields.len() != 4 {
            return false;
        }
        let values: Vec<i32> = fields.iter().map_while(|field| self.number(field)).collect();
        let &[lt, rt, ld, rd] = values.as_slice() else {
            if self.has(Fault::RefusedFrameStored) {
                self.sensors[..values.len()].copy_from_slice(&values);
            }
            return false;
        };
        self.sensors = match self.fault {
            Some(Fault::FieldsFromIndexOne) => [rt, ld, rd, 0],
            Some(Fault::BottomFieldsSwapped) => [lt, rt, rd, ld],
            _ => [lt, rt, ld, rd],
        };
        true
    }

    /// The steps across and up. `switch` is 1 at the upper limit and -1 at the lower.
    fn steer(&self, switch: i32) -> (i32, i32) {
        let [lt, rt, ld, rd] = self.sensors;
        let up = if self.has(Fault::PinNumberCompared) {
            0
        } else {
            self.night_return(switch).unwrap_or_else(|| self.tilt_by(self.lead([ld, rd], [lt, rt]), switch))
        };
        let right = self.lead([rt, rd], [lt, ld]);
        let band = if self.has(Fault::DeadBandInclusive) { DEAD_BAND - 1 } else { DEAD_BAND };
        let busy = self.has(Fault::OneAxisAtATime) && up != 0;
        let step = if self.has(Fault::AcrossReversed) { -20 } else { 20 };
        (if right.abs() > band && !busy { step * right.signum() } else { 0 }, up)
    }

    /// How much brighter one side is than the other.
    fn lead(&self, side: [i32; 2], other: [i32; 2]) -> i32 {
        let average = |[a, b]: [i32; 2]| match self.fault {
            Some(Fault::AveragesRounded) => (a + b + 1) / 2,
            Some(Fault::HalvedBeforeAdding) => a / 2 + b / 2,
            _ => (a + b) / 2,
        };
        let difference = average(side) - average(other);
        if self.has(Fault::DifferenceInAByte) { i32::from(difference as i8) } else { difference }
    }

    fn tilt_by(&self, bottom_lead: i32, switch: i32) -> i32 {
        let step = if self.has(Fault::TiltStepOfFour) { 4 } else { 5 };
        if bottom_lead > DEAD_BAND && (switch != 1 || self.has(Fault::UpperSwitchIgnored)) {
            step
        } else if bottom_lead < -DEAD_BAND && (switch != -1 || self.has(Fault::LowerSwitchIgnored)) {
            -step
        } else {
            0
        }
    }

    fn night_return(&self, switch: i32) -> Option<i32> {
        let sum: i32 = self.sensors.iter().sum();
        let average = sum / if self.has(Fault::NightAverageOfThree) { 3 } else { 4 };
        let night = average <= if self.has(Fault::NightExclusive) { 7 } else { 8 };
        let steps = if self.has(Fault::NightReturnShort) { 27 } else { 72 };
        match switch {
            0 => (night && self.has(Fault::NightWithoutSwitch)).then_some(-steps),
            _ => night.then_some(-switch * steps),
        }
    }
}
