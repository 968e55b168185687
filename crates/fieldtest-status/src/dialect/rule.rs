//! One kind of message, compiled against a schema.

use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::sync::Arc;

use super::file::{Format, MessageKind, Source};
use super::{Absence, Rejection};
use crate::number::{self, is_missing};
use crate::schema::Sentinels;
use crate::schema::units::Conversion;
use crate::{Schema, json};

/// The most fields that a message may have beyond those that its dialect lists.
const MAX_OTHERS: usize = 256;

/// Paths are numbered, and the lists here hold those numbers, the preferred first.
pub(super) struct Rule {
    pub(super) kind: MessageKind,
    slots: FxHashMap<String, usize>,
    pub(super) device: Vec<usize>,
    pub(super) firmware: Vec<usize>,
    pub(super) time: Vec<usize>,
    presence: Vec<usize>,
    pub(super) metrics: Vec<(Target, Vec<Field>)>,
}

/// A metric, as decoding needs it.
#[derive(Clone)]
pub(super) struct Target {
    pub(super) name: Arc<str>,
    pub(super) sentinels: Sentinels,
}

pub(super) struct Field {
    slot: usize,
    path: String,
    conversion: Conversion,
    is_clock: bool,
    above: Option<f64>,
}

/// The texts that one payload holds.
pub(super) struct Cells<'a> {
    listed: Vec<Option<Cow<'a, str>>>,
    pub(super) others: Vec<(String, Cow<'a, str>)>,
}

impl Target {
    pub(super) fn new(name: &str, schema: &Schema) -> Self {
        Self { name: name.into(), sentinels: schema.sentinels(name) }
    }

    pub(super) fn check(&self, value: f64) -> Result<f64, Absence> {
        match value {
            _ if !value.is_finite() => Err(Absence::Unavailable),
            _ if self.sentinels.contains(value) => Err(Absence::Sentinel),
            _ => Ok(value),
        }
    }
}

impl Rule {
    pub(super) fn new(kind: &MessageKind, schema: &Schema) -> Result<Self, String> {
        let mut slots = FxHashMap::default();
        let roots = if kind.under.0.is_empty() { &[String::new()][..] } else { &kind.under.0 };
        let mut place = |path: &str| -> Vec<(usize, String)> {
            let paths =
                roots.iter().map(|root| if root.is_empty() { path.to_owned() } else { format!("{root}.{path}") });
            let numbered = |path: String| {
                let next = slots.len();
                (*slots.entry(path.clone()).or_insert(next), path)
            };
            paths.map(numbered).collect()
        };
        let mut metrics = Vec::new();
        for (name, sources) in &kind.metrics {
            let mut fields = Vec::new();
            for source in &sources.0 {
                let (conversion, is_clock) = conversion(name, source, schema)?;
                let field = |(slot, path)| Field { slot, path, conversion, is_clock, above: source.above };
                fields.extend(place(&source.path).into_iter().map(field));
            }
            metrics.push((Target::new(&schema.canonical(name), schema), fields));
        }
        let presence: Vec<_> = kind.presence.iter().map(|p| p.path.clone().unwrap_or("value".into())).collect();
        let [device, firmware, time, presence] = [&kind.device.0, &kind.firmware.0, &kind.time.0, &presence]
            .map(|paths| paths.iter().flat_map(|path| place(path)).map(|(slot, _)| slot).collect());
        Ok(Self { kind: kind.clone(), slots, device, firmware, time, presence, metrics })
    }

    /// Picks the texts out of a payload. A bare value has the path `name`.
    pub(super) fn cells<'a>(&self, payload: &'a str, name: &str) -> Result<Cells<'a>, Rejection> {
        let mut cells = Cells { listed: vec![None; self.slots.len()], others: Vec::new() };
        let mut visit = |path: &str, text: Cow<'a, str>| match self.slots.get(path) {
            Some(&slot) => cells.listed[slot] = Some(text),
            None if self.kind.others && cells.others.len() <= MAX_OTHERS => cells.others.push((path.to_owned(), text)),
            None => {}
        };
        if self.kind.format == Format::Value {
            visit(name, payload.into());
        } else {
            let has_preamble = self.kind.preamble.as_ref().is_some_and(|preamble| payload.starts_with(preamble));
            let body = payload.split_once(' ').filter(|_| has_preamble).map_or(payload, |(_, body)| body);
            if let Err(error) = json::flatten(body, &mut visit) {
                let malformed = |error: serde_json::Error| Rejection::Malformed(error.to_string());
                let mended = json::without_bare_nan(body).ok_or_else(|| malformed(error))?;
                json::flatten(&mended, &mut |path, text| visit(path, text.into_owned().into())).map_err(malformed)?;
            }
        }
        if cells.others.len() > MAX_OTHERS {
            return Err(Rejection::OverLimit(format!("it has more than {MAX_OTHERS} fields")));
        }
        Ok(cells)
    }

    /// Whether the message says that the device is online, if it says either.
    pub(super) fn online(&self, cells: &Cells<'_>) -> Option<bool> {
        let (presence, text) = (self.kind.presence.as_ref()?, cells.text(&self.presence)?);
        let says = |words: &[String]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        (says(&presence.online.0) || says(&presence.offline.0)).then(|| says(&presence.online.0))
    }
}

impl Cells<'_> {
    /// The first of these paths that has any text.
    pub(super) fn text(&self, slots: &[usize]) -> Option<&str> {
        slots.iter().filter_map(|&slot| Some(self.listed[slot].as_deref()?.trim())).find(|text| !text.is_empty())
    }

    /// The value of the first of these fields that has one; NaN if some are there and none has.
    pub(super) fn value(&self, fields: &[Field]) -> Result<Option<f64>, Rejection> {
        let mut found = None;
        for field in fields {
            let Some(text) = self.listed[field.slot].as_deref() else { continue };
            let value = if field.is_clock { number::clock(text) } else { number::plain(text) };
            match value.map_or_else(|| loose_number(&field.path, text), Ok)? {
                value if value.is_nan() => found = Some(value),
                value if field.above.is_none_or(|above| value > above) => {
                    return Ok(Some(field.conversion.apply(value)));
                }
                _ => {}
            }
        }
        Ok(found)
    }
}

/// A number with space around it, or NaN for a word that means no value.
pub(super) fn loose_number(path: &str, text: &str) -> Result<f64, Rejection> {
    let text = text.trim();
    number::plain(text).or_else(|| is_missing(text).then_some(f64::NAN)).ok_or_else(|| Rejection::NotANumber {
        field: path.to_owned(),
        text: text[..text.floor_char_boundary(60)].to_owned(),
    })
}

fn conversion(name: &str, source: &Source, schema: &Schema) -> Result<(Conversion, bool), String> {
    let is_clock = source.unit.as_deref() == Some("clock");
    let unit = if is_clock { Some("s") } else { source.unit.as_deref() };
    let Some((metric, mut conversion)) = schema.resolve(name, unit) else {
        return Err(format!(
            "`{name}` is kept in {}, which `{}` does not convert to",
            schema.metric(name).unit,
            unit.unwrap_or_default()
        ));
    };
    if metric.name.is_empty() || source.scale.is_some_and(|scale| !scale.is_normal()) {
        return Err(format!("the metric `{name}` needs a name, and a `scale` that is a number other than 0"));
    }
    if let Some(scale) = source.scale {
        // Dividing by 10 keeps 364 at exactly 36.4, which multiplying by 0.1 does not.
        conversion.offset /= scale;
        if scale.abs() < 1.0 { conversion.over /= scale } else { conversion.times *= scale }
    }
    Ok((conversion, is_clock))
}
