use std::collections::{BTreeMap, HashMap};

use fieldtest_core::Located;
use toml::Spanned;

use super::Source;
use crate::{Error, Kind, Number, Signal, Value};

/// A map's `[signals.NAME]` or `[methods.NAME]` tables.
type Tables<Keys> = BTreeMap<Spanned<String>, Keys>;

/// The top level of a map.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FileKeys<Device, Keys> {
    #[serde(rename = "version")]
    _version: Option<serde::de::IgnoredAny>,
    pub(crate) device: Device,
    #[serde(default = "Tables::new")]
    pub(crate) signals: Tables<Keys>,
    #[serde(default = "Tables::new")]
    pub(crate) methods: Tables<Keys>,
}

/// A map's signals and methods in the order of its file, each with its place on the device.
#[derive(Debug)]
pub(crate) struct Catalog<Place> {
    pub(crate) entries: Vec<(Signal, Place)>,
    index: HashMap<String, usize>,
}

impl<Place> Catalog<Place> {
    /// Builds each entry from its name, its keys and whether it is a method.
    pub(crate) fn parse<Keys>(
        source: &Source,
        signals: Tables<Keys>,
        methods: Tables<Keys>,
        build: impl Fn(&str, Keys, bool) -> Result<(Signal, Place), String>,
    ) -> Result<Self, Located> {
        let signals = signals.into_iter().map(|(name, keys)| (name, keys, false));
        let mut tables: Vec<_> = signals.chain(methods.into_iter().map(|(name, keys)| (name, keys, true))).collect();
        tables.sort_by_key(|(name, ..)| name.span().start);
        let mut catalog = Self { entries: Vec::new(), index: HashMap::new() };
        for (name, keys, is_method) in tables {
            let located = |why: String| source.error(name.span(), format_args!("`{name}`: {why}"));
            if catalog.index.insert(name.get_ref().clone(), catalog.entries.len()).is_some() {
                return Err(located("a signal and a method cannot share a name".to_owned()));
            }
            catalog.entries.push(build(name.get_ref(), keys, is_method).map_err(located)?);
        }
        Ok(catalog)
    }

    pub(crate) fn position(&self, name: &str) -> Result<usize, Error> {
        let known = self.entries.iter().map(|(signal, _)| signal.name.as_str());
        self.index.get(name).copied().ok_or_else(|| Error::no_such_signal(name, known))
    }

    #[cfg(feature = "modbus")]
    pub(crate) fn find(&self, name: &str) -> Result<&(Signal, Place), Error> {
        self.position(name).map(|at| &self.entries[at])
    }

    pub(crate) fn signals(&self) -> Vec<Signal> {
        self.entries.iter().map(|(signal, _)| signal.clone()).collect()
    }
}

/// The keys that mean the same on every protocol.
#[derive(Debug)]
pub(crate) struct Rules {
    pub(crate) writable: Option<bool>,
    /// Not a pair, since the TOML reader would drop a third item, as of `[0, 89,5]`.
    pub(crate) range: Option<Vec<Value>>,
    pub(crate) scale: Option<f64>,
    pub(crate) offset: Option<f64>,
    pub(crate) values: Option<BTreeMap<String, Value>>,
}

impl Rules {
    /// The signal that these keys make of what the device stores. With [`Kind::Any`], only the keys are checked.
    pub(crate) fn signal(&self, name: &str, stored: Kind) -> Result<Signal, String> {
        let mut kind = stored;
        if self.scale.is_some() || self.offset.is_some() {
            kind = self.scaled(kind)?;
        }
        if let Some(values) = &self.values {
            kind = self.named(kind, values)?;
        }
        let range = match self.range.as_deref() {
            None => None,
            Some(_) if matches!(kind, Kind::Bool | Kind::Text { .. }) => {
                return Err("only numbers can have a `range`".to_owned());
            }
            Some([least, greatest]) if least.compare(greatest).is_some_and(|order| order.is_le()) => {
                Some((least.clone(), greatest.clone()))
            }
            Some(_) => return Err("`range` must be two numbers, the least first".to_owned()),
        };
        Ok(Signal { name: name.to_owned(), kind, writable: self.writable == Some(true), range, outputs: None })
    }

    fn scaled(&self, kind: Kind) -> Result<Kind, String> {
        let (scale, offset) = (self.scale.unwrap_or(1.0), self.offset.unwrap_or(0.0));
        match kind {
            _ if !scale.is_normal() || !offset.is_finite() => {
                Err("`scale` and `offset` must be finite, and `scale` not 0")
            }
            _ if self.values.is_some() => Err("named `values` cannot have a `scale` or `offset`"),
            Kind::Number(number) => Ok(Kind::Number(Number { scale, offset, ..number })),
            Kind::Array(items) => Ok(Kind::Array(self.scaled(*items)?.into())),
            Kind::Any => Ok(Kind::Any),
            _ => Err("only numbers can have a `scale` or `offset`"),
        }
        .map_err(str::to_owned)
    }

    fn named(&self, kind: Kind, values: &BTreeMap<String, Value>) -> Result<Kind, String> {
        let stored = match kind {
            Kind::Named { stored, .. } => stored,
            other => other.into(),
        };
        let number = |(name, value): (&String, &Value)| {
            let number = value.as_i128().or(value.as_bool().map(i128::from));
            let number =
                number.ok_or_else(|| format!("write `values` as names with integers, not {name} = {value}"))?;
            stored.store(&Value::Int(number)).map_err(|why| format!("the value `{name}`: {why}"))?;
            Ok::<_, String>((name.clone(), number))
        };
        let names = values.iter().map(number).collect::<Result<_, _>>()?;
        Ok(Kind::Named { stored, names, others: self.range.is_some() })
    }
}

/// Refuses the first of these keys that is present.
pub(crate) fn refuse_keys(keys: &[(&str, bool)], context: &str) -> Result<(), String> {
    match keys.iter().find(|(_, is_present)| *is_present) {
        Some((key, _)) => Err(format!("`{key}` does not apply to {context}")),
        None => Ok(()),
    }
}

/// A signal name made of a vendor's label, such as `Flow rate (l/s)`, and unlike every name in `taken`.
pub(crate) fn fresh_name(label: &str, taken: &mut std::collections::HashSet<String>) -> String {
    let is_accent = |c| ('\u{300}'..'\u{370}').contains(&c);
    let words = label.split(|c: char| !c.is_alphanumeric() && !is_accent(c)).filter(|word| !word.is_empty());
    let base = Some(crate::value::join(words, "_").to_lowercase()).filter(|name| !name.is_empty());
    let base = base.unwrap_or_else(|| "signal".to_owned());
    let mut name = base.clone();
    let mut copy = 1;
    while !taken.insert(name.clone()) {
        // Past a few copies, jump ahead: a list may repeat "Reserved" thousands of times.
        copy = if copy < 9 { copy + 1 } else { taken.len().max(copy + 1) };
        name = format!("{base}_{copy}");
    }
    name
}

/// A name as a TOML key, quoted if it has to be.
pub(crate) fn toml_key(name: &str) -> String {
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_bare { name.to_owned() } else { toml_string(name) }
}

/// A TOML string that stays on one line, and so inside a comment. JSON's escapes are TOML's too.
pub(crate) fn toml_string(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f")
}
