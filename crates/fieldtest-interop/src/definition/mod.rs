//! A model as it is written: the plain data behind a TOML file, and the builder for one written in Rust.
//!
//! ```
//! use fieldtest_interop::definition::{Component, Definition, Transition, Trigger};
//! use std::time::Duration;
//!
//! let model = Definition::new("the store answers", "ask")
//!     .component("store", Component::at("http://127.0.0.1:8080"))
//!     .transition(Transition::new("ask", "asked").send(Trigger::request("store", "GET", "/health")))
//!     .transition(Transition::new("asked", "done").when("status == 200").within(Duration::from_secs(1)))
//!     .pass("done")
//!     .build()?;
//! assert_eq!(model.states().len(), 3);
//! # Ok::<(), fieldtest_interop::Error>(())
//! ```

use std::fmt;
use std::time::Duration;

use fieldtest_core::duration;
use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value as Json;

mod builder;

/// The version of the model format that this crate reads and writes.
pub(crate) const VERSION: u32 = 1;

/// A whole model, not yet checked. [`build`](Self::build) or a [`Loader`](crate::Loader) checks it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Definition {
    /// The format's version; a file that states none is of version 1.
    pub version: Option<u32>,
    /// What the model shows, as a title for reports.
    pub name: String,
    /// The state in which a conversation starts.
    pub start: String,
    /// The states that end it with a pass.
    #[serde(deserialize_with = "one_or_many")]
    pub pass: Vec<String>,
    /// The states that end it with a fail.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "is_default")]
    pub fail: Vec<String>,
    /// What to do with a message that fits no transition.
    #[serde(skip_serializing_if = "is_default")]
    pub unrelated: Unrelated,
    /// How long a live run may take.
    #[serde(with = "duration::optional", skip_serializing_if = "is_default")]
    pub timeout: Option<Duration>,
    /// Selectors of the value that tells conversations apart. The first that finds one counts.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "is_default")]
    pub key: Vec<String>,
    /// With a key, how many conversations must end for a run to be complete.
    pub conversations: Option<usize>,
    /// Variables to mask, beside those with names such as `token`.
    #[serde(skip_serializing_if = "is_default")]
    pub secrets: Vec<String>,
    /// Variables, with the values that they have unless set from outside.
    #[serde(skip_serializing_if = "is_default")]
    pub variables: IndexMap<String, Json>,
    /// XML namespaces, by the prefix that XPath rules use.
    #[serde(skip_serializing_if = "is_default")]
    pub namespaces: IndexMap<String, String>,
    /// JSON Schemas by name: each the schema itself, or the name of its file.
    #[serde(skip_serializing_if = "is_default")]
    pub schemas: IndexMap<String, Json>,
    /// What to report on ending in a state.
    #[serde(skip_serializing_if = "is_default")]
    pub reports: IndexMap<String, String>,
    /// The parties, by name.
    pub components: IndexMap<String, Component>,
    /// Other models that are part of this one.
    #[serde(skip_serializing_if = "is_default")]
    pub include: Vec<Include>,
    /// Messages that must not come.
    #[serde(skip_serializing_if = "is_default")]
    pub never: Vec<Never>,
    /// The transitions. Of those that leave a state, the first that fits is taken.
    pub transitions: Vec<Transition>,
}

/// What happens to a message that fits no transition.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unrelated {
    /// It is skipped, and listed in the report.
    #[default]
    Skip,
    /// It fails the run.
    Fail,
}

/// One party.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Component {
    /// Where it serves, if it has one interface.
    pub url: Option<String>,
    /// Where it serves, by interface, if it has several.
    #[serde(skip_serializing_if = "is_default")]
    pub interfaces: IndexMap<String, String>,
    /// The components or `component.interface`s that it calls. If unstated, it may call any.
    pub calls: Option<Vec<String>>,
    /// Fixed addresses for proxies. The others take a free port on loopback.
    pub listen: Option<Listen>,
    /// A PEM file of the authorities to trust for it, in place of the system's.
    pub ca: Option<String>,
}

/// Fixed addresses for proxies.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected an address, or a table of addresses by the component that is called")]
pub enum Listen {
    /// On a service: one address for all its callers, who then cannot be told apart.
    Shared(String),
    /// On a caller: an address for each component or `component.interface` that it calls.
    ByCallee(IndexMap<String, String>),
}

/// One way out of a state. It has exactly one of `when`, `any_order`, `send`, `after` and `exit`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Transition {
    /// The state that it leaves.
    pub from: String,
    /// The state that it enters.
    pub to: String,
    /// The rules that one message must meet.
    #[serde(default, deserialize_with = "one_or_many", skip_serializing_if = "is_default")]
    pub when: Vec<String>,
    /// Variables to set from that message, each by a selector.
    #[serde(default, skip_serializing_if = "is_default")]
    pub capture: IndexMap<String, String>,
    /// Several messages that must all come, in any order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub any_order: Vec<Expected>,
    /// A message to send.
    pub send: Option<Trigger>,
    /// How long after entering the state the messages may come.
    #[serde(default, with = "duration::optional", skip_serializing_if = "is_default")]
    pub within: Option<Duration>,
    /// Taken when this long has passed in the state.
    #[serde(default, with = "duration::optional", skip_serializing_if = "is_default")]
    pub after: Option<Duration>,
    /// Makes the state a loop: this transition is taken so many times, counted in `{{counter}}`.
    pub times: Option<u64>,
    /// Taken when the state's loop is used up.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exit: bool,
    /// The requirements that it tests.
    #[serde(default, skip_serializing_if = "is_default")]
    pub requirements: Vec<String>,
}

/// One of several messages that may come in any order.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expected {
    /// The rules that it must meet.
    #[serde(deserialize_with = "one_or_many")]
    pub when: Vec<String>,
    /// Variables to set from it, once all the messages have come.
    #[serde(default, skip_serializing_if = "is_default")]
    pub capture: IndexMap<String, String>,
}

/// A message that must not come.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Never {
    /// The rules that such a message meets.
    #[serde(deserialize_with = "one_or_many")]
    pub when: Vec<String>,
    /// The states in which it is forbidden; all, if none is named.
    #[serde(default, rename = "in", deserialize_with = "one_or_many", skip_serializing_if = "is_default")]
    pub states: Vec<String>,
}

/// A message for the tester to send.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trigger {
    /// The component or `component.interface` to send it to.
    pub to: String,
    /// The component that the tester plays; `tester` if unstated.
    pub from: Option<String>,
    /// Where to send it, if not to the interface's URL.
    pub url: Option<String>,
    /// Its headers: a table or, to repeat a name, a list of pairs.
    #[serde(default, deserialize_with = "table_or_pairs", skip_serializing_if = "is_default")]
    pub headers: Vec<(String, String)>,
    /// Its body, as text.
    pub body: Option<String>,
    /// Its body, as hexadecimal digits.
    pub hex: Option<String>,
    /// The protocol's fields, such as `method` and `path`, or `topic` and `qos`.
    #[serde(flatten)]
    pub fields: IndexMap<String, Json>,
}

/// Another model, as one state of this one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Include {
    /// Its file, relative to this model's.
    pub file: String,
    /// The state that stands for its start. Its other states are called `NAME.state`.
    #[serde(rename = "as")]
    pub name: String,
    /// The state to go on to when it passes.
    pub then: String,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    struct Strings;

    impl<'de> serde::de::Visitor<'de> for Strings {
        type Value = Vec<String>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string or a list of strings")
        }

        fn visit_str<E>(self, one: &str) -> Result<Self::Value, E> {
            Ok(vec![one.to_owned()])
        }

        fn visit_seq<A: serde::de::SeqAccess<'de>>(self, mut many: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| many.next_element().transpose()).collect()
        }
    }
    deserializer.deserialize_any(Strings)
}

pub(crate) fn table_or_pairs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(String, String)>, D::Error> {
    struct Pairs;

    impl<'de> serde::de::Visitor<'de> for Pairs {
        type Value = Vec<(String, String)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("headers as a table, or as a list of [name, value] pairs")
        }

        fn visit_seq<A: serde::de::SeqAccess<'de>>(self, mut pairs: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| pairs.next_element().transpose()).collect()
        }

        fn visit_map<A: serde::de::MapAccess<'de>>(self, mut table: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| table.next_entry().transpose()).collect()
        }
    }
    deserializer.deserialize_any(Pairs)
}

/// These hold URLs, headers and rules as written, credentials included, so `Debug` shows only what names them.
macro_rules! debug_only {
    ($($kind:ident { $($field:ident),* }),*) => {$(
        impl fmt::Debug for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($kind))$(.field(stringify!($field), &self.$field))*.finish_non_exhaustive()
            }
        }
    )*};
}
debug_only!(
    Definition { name, start, transitions },
    Component { calls },
    Transition { from, to },
    Expected {},
    Never { states },
    Trigger { to }
);
