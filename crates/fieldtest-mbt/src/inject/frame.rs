//! One message to the device, sound or damaged.

use std::fmt;

use super::Inputs;

/// Why a device should refuse a frame. Of several reasons, the first listed here is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Damage {
    /// It has too few fields.
    Short,
    /// It has too many fields.
    Long,
    /// A field is empty.
    EmptyField,
    /// A field is not a number with at most its channel's decimals.
    NotANumber,
    /// A value is outside its channel's range.
    OutOfRange,
}

/// One value for each channel, or a damaged attempt at that. `Display` gives the text that is sent.
#[derive(Clone, PartialEq)]
pub struct Frame {
    text: String,
    fields: Vec<String>,
    damage: Option<Damage>,
    /// Both are empty if the frame is damaged.
    values: Vec<f64>,
    steps: Vec<i64>,
}

impl Frame {
    /// Each channel's value, in the channels' order; `None` if the frame is damaged.
    pub fn values(&self) -> Option<&[f64]> {
        self.damage.is_none().then_some(&self.values)
    }

    /// What is wrong with it, if anything.
    pub fn damage(&self) -> Option<Damage> {
        self.damage
    }

    /// Its fields as they are written.
    pub fn fields(&self) -> &[String] {
        &self.fields
    }

    /// The text that is sent.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn steps(&self) -> Option<&[i64]> {
        self.damage.is_none().then_some(&self.steps)
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Frame({:?})", self.text)
    }
}

impl Inputs {
    /// A frame of these values, rounded to their channels' decimals. They need not be in range.
    pub fn frame(&self, values: impl IntoIterator<Item: Into<f64>>) -> Frame {
        let field = |(at, value): (usize, f64)| {
            let decimals = self.channels.get(at).map_or(0, |channel| channel.decimals as usize);
            format!("{value:.decimals$}")
        };
        self.frame_of_fields(values.into_iter().map(Into::into).enumerate().map(field).collect())
    }

    /// A frame as a person types it, with the separator between its fields. It may be damaged in any way.
    pub fn parse(&self, text: &str) -> Frame {
        self.frame_of_fields(text.split(self.between()).map(str::to_owned).collect())
    }

    pub(super) fn frame_of_steps(&self, steps: &[i64]) -> Frame {
        self.frame_of_fields(self.channels.iter().zip(steps).map(|(channel, &steps)| channel.show(steps)).collect())
    }

    pub(super) fn frame_of_fields(&self, fields: Vec<String>) -> Frame {
        let read = self.channels.iter().zip(&fields).map(|(channel, field)| match channel.read(field) {
            Some(steps) if channel.holds(steps) => Ok((steps, steps as f64 / channel.steps_per_unit() as f64)),
            Some(_) => Err(Damage::OutOfRange),
            None if field.is_empty() => Err(Damage::EmptyField),
            None => Err(Damage::NotANumber),
        });
        let read: Vec<_> = read.collect();
        let damage = match fields.len().cmp(&self.channels.len()) {
            std::cmp::Ordering::Less => Some(Damage::Short),
            std::cmp::Ordering::Greater => Some(Damage::Long),
            std::cmp::Ordering::Equal => read.iter().filter_map(|field| field.err()).min(),
        };
        let (steps, values) = read.into_iter().flatten().filter(|_| damage.is_none()).unzip();
        Frame { text: self.write(&fields), fields, damage, values, steps }
    }
}
