use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::Value as Json;

/// A name that rules can test in a protocol's messages, such as `method` or `topic`.
///
/// A plug-in lists its own, and sets them with [`Event::field`](crate::Event::field).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Field {
    pub(crate) name: &'static str,
    pub(crate) of_replies: bool,
    pub(crate) of_control: bool,
}

/// MQTT's `reason` codes from here on are refusals.
pub(crate) const FIRST_REFUSAL: u8 = 0x80;

impl Field {
    /// The fields of HTTP.
    const HTTP: &[Self] =
        &[Self::new("method"), Self::new("path"), Self::new("queued"), Self::new("status").of_replies()];

    /// The fields of MQTT.
    const MQTT: &[Self] = &[
        Self::new("topic"),
        Self::new("qos"),
        Self::new("client_id"),
        Self::new("duplicate"),
        Self::new("retain").of_control(),
        Self::new("packet").of_control(),
        Self::new("filter").of_control(),
        Self::new("reason").of_control(),
    ];

    /// The fields of CoAP.
    const COAP: &[Self] =
        &[Self::new("method"), Self::new("path"), Self::new("confirmable"), Self::new("code").of_replies()];

    /// The fields that a message of any protocol may have.
    const COMMON: &[Self] = &[Self::new("interface"), Self::new("host"), Self::new("duration").of_replies()];

    /// A field that any message may have.
    pub const fn new(name: &'static str) -> Self {
        Self { name, of_replies: false, of_control: false }
    }

    /// Says that only replies have it, so a transition that tests it is waiting for a reply.
    #[must_use]
    pub const fn of_replies(self) -> Self {
        Self { of_replies: true, ..self }
    }

    /// Says that a transition that tests it wants to see [control messages](crate::Kind::Control) too.
    #[must_use]
    pub const fn of_control(self) -> Self {
        Self { of_control: true, ..self }
    }

    /// Its name in rules and traces.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The fields that need no plug-in.
    pub(crate) fn built_in() -> impl Iterator<Item = Self> + Clone {
        [Self::COMMON, Self::HTTP, Self::MQTT, Self::COAP].into_iter().flatten().copied()
    }
}

/// The values of one message's [fields](Field), in the order of their names.
// A message has a handful, and a map's smallest node is larger than most whole messages.
#[derive(Clone, Default, PartialEq)]
pub struct Fields(Vec<(Cow<'static, str>, Json)>);

impl Fields {
    /// A field's value.
    pub fn get(&self, name: &str) -> Option<&Json> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    /// Sets a field, in place of any value that it had.
    pub fn insert(&mut self, name: &str, value: impl Into<Json>) {
        match self.0.binary_search_by(|(own, _)| (**own).cmp(name)) {
            Ok(index) => self.0[index].1 = value.into(),
            Err(index) => {
                let built_in = Field::built_in().find(|field| field.name == name);
                let name = built_in.map_or_else(|| name.to_owned().into(), |field| field.name.into());
                self.0.insert(index, (name, value.into()));
            }
        }
    }

    /// Each name with its value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Json)> {
        self.0.iter().map(|(name, value)| (&**name, value))
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Json)> {
        self.0.iter_mut().map(|(name, value)| (&**name, value))
    }
}

impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

/// Only the names, since a path may hold a credential.
impl std::fmt::Debug for Fields {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.iter().map(|(name, _)| name)).finish()
    }
}
