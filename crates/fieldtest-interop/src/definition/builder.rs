use std::time::Duration;

use serde_json::Value as Json;

use super::{Component, Definition, Expected, Listen, Never, Transition, Trigger, Unrelated, VERSION};
use crate::{Error, Loader, Model};

fn owned(texts: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    texts.into_iter().map(Into::into).collect()
}

impl Definition {
    /// A model with a title and a start state.
    pub fn new(name: &str, start: &str) -> Self {
        Self { version: Some(VERSION), name: name.into(), start: start.into(), ..Self::default() }
    }

    /// Adds a party.
    pub fn component(mut self, name: &str, component: Component) -> Self {
        self.components.insert(name.into(), component);
        self
    }

    /// Adds a transition, and with it the states that it names.
    pub fn transition(mut self, transition: Transition) -> Self {
        self.transitions.push(transition);
        self
    }

    /// Makes a state a passing end.
    pub fn pass(mut self, state: &str) -> Self {
        self.pass.push(state.into());
        self
    }

    /// Makes a state a failing end.
    pub fn fail(mut self, state: &str) -> Self {
        self.fail.push(state.into());
        self
    }

    /// Forbids, in every state, a message that meets all these rules.
    pub fn never(mut self, rules: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.never.push(Never { when: owned(rules), states: Vec::new() });
        self
    }

    /// Sets a variable.
    pub fn variable(mut self, name: &str, value: impl Into<Json>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Binds an XPath prefix.
    pub fn namespace(mut self, prefix: &str, uri: &str) -> Self {
        self.namespaces.insert(prefix.into(), uri.into());
        self
    }

    /// Names a JSON Schema for `matchesSchema`.
    pub fn schema(mut self, name: &str, schema: Json) -> Self {
        self.schemas.insert(name.into(), schema);
        self
    }

    /// Tells conversations apart by what this selects. Call it again for messages that carry the key elsewhere.
    pub fn key(mut self, selector: &str) -> Self {
        self.key.push(selector.into());
        self
    }

    /// Sets the policy for messages that fit no transition.
    pub fn unrelated(self, unrelated: Unrelated) -> Self {
        Self { unrelated, ..self }
    }

    /// Checks the model and compiles its rules.
    pub fn build(self) -> Result<Model, Error> {
        Loader::new().build(self)
    }

    /// The model as a TOML file, credentials included.
    pub fn to_toml(&self) -> Result<String, Error> {
        let versioned = Self { version: Some(VERSION), ..self.clone() };
        toml::to_string_pretty(&versioned).map_err(|error| Error::io("write the model as TOML", error))
    }
}

impl Component {
    /// A party that only calls others.
    pub fn client() -> Self {
        Self::default()
    }

    /// A party that serves at one URL.
    pub fn at(url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..Self::default() }
    }

    /// Adds a named interface.
    pub fn interface(mut self, name: &str, url: impl Into<String>) -> Self {
        self.interfaces.insert(name.into(), url.into());
        self
    }

    /// States all that it calls.
    pub fn calls(self, callees: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { calls: Some(owned(callees)), ..self }
    }

    /// Fixes the address of the proxy through which it calls `callee`.
    pub fn listen(mut self, callee: &str, address: impl ToString) -> Self {
        let mut addresses = if let Some(Listen::ByCallee(addresses)) = self.listen { addresses } else { [].into() };
        addresses.insert(callee.into(), address.to_string());
        self.listen = Some(Listen::ByCallee(addresses));
        self
    }
}

impl Transition {
    /// A transition that does nothing yet.
    pub fn new(from: &str, to: &str) -> Self {
        Self { from: from.into(), to: to.into(), ..Self::default() }
    }

    /// Adds a rule for the awaited message.
    pub fn when(mut self, rule: impl Into<String>) -> Self {
        self.when.push(rule.into());
        self
    }

    /// Sets a variable from the awaited message.
    pub fn capture(mut self, name: &str, selector: &str) -> Self {
        self.capture.insert(name.into(), selector.into());
        self
    }

    /// Adds one of several messages that may come in any order.
    pub fn in_any_order(mut self, rules: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.any_order.push(Expected { when: owned(rules), ..Expected::default() });
        self
    }

    /// Sends a message.
    pub fn send(self, trigger: Trigger) -> Self {
        Self { send: Some(trigger), ..self }
    }

    /// Sets the deadline, from entering the state.
    pub fn within(self, deadline: Duration) -> Self {
        Self { within: Some(deadline), ..self }
    }

    /// Takes the transition when this long has passed in the state.
    pub fn after(self, delay: Duration) -> Self {
        Self { after: Some(delay), ..self }
    }

    /// Makes the state a loop that takes this transition so many times.
    pub fn times(self, times: u64) -> Self {
        Self { times: Some(times), ..self }
    }

    /// Takes the transition when the state's loop is used up.
    pub fn exit(self) -> Self {
        Self { exit: true, ..self }
    }
}

impl Trigger {
    /// A message with no fields yet.
    pub fn to(receiver: &str) -> Self {
        Self { to: receiver.into(), ..Self::default() }
    }

    /// An HTTP or CoAP request. `path` is added to the interface's own.
    pub fn request(receiver: &str, method: &str, path: &str) -> Self {
        Self::to(receiver).field("method", method).field("path", path)
    }

    /// An MQTT publish.
    pub fn publish(broker: &str, topic: &str) -> Self {
        Self::to(broker).field("topic", topic)
    }

    /// An MQTT subscription, whose messages then come to the tester.
    pub fn subscribe(broker: &str, filter: &str) -> Self {
        Self::to(broker).field("packet", "subscribe").field("filter", filter)
    }

    /// Sets one of the protocol's fields.
    pub fn field(mut self, name: &str, value: impl Into<Json>) -> Self {
        self.fields.insert(name.into(), value.into());
        self
    }

    /// Sends it in a component's name.
    pub fn from(self, sender: &str) -> Self {
        Self { from: Some(sender.into()), ..self }
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<String>) -> Self {
        Self { body: Some(body.into()), ..self }
    }
}
