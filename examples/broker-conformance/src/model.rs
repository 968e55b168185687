//! What MQTT 3.1.1 requires of a broker with two clients and one topic, at QoS 1.
//!
//! The device publishes and leaves wills. The app subscribes, in a clean session or a persistent one.
//! The numbers in the comments are those of the specification's normative statements.

use fieldtest_mbt::{Action, Model, Result, Steps};

/// The payload of every will.
pub(crate) const WILL: &str = "gone";

/// The most messages that are left waiting for the app. No broker's own limit is this low.
const MAX_QUEUED: usize = 2;

/// A payload, and whether its RETAIN flag is set.
type Message = (&'static str, bool);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Device {
    Away,
    Connected { will: Option<Message> },
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Session {
    persistent: bool,
    connected: bool,
    subscribed: bool,
    queue: Vec<Message>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct State {
    device: Device,
    app: Option<Session>,
    retained: Option<&'static str>,
    /// The client that is owed a CONNACK, and its Session Present flag.
    connack: Option<(&'static str, bool)>,
}

impl State {
    fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut next = self.clone();
        change(&mut next);
        next
    }

    fn with_session(&self, change: impl FnOnce(&mut Session)) -> Self {
        self.with(|next| next.app.iter_mut().next().map(change).unwrap_or_default())
    }

    fn publish(&mut self, (payload, retain): Message) {
        // 3.3.1-5 keeps it, 3.3.1-10 and -11 have an empty one delete, and 3.3.1-12 leaves all else alone.
        if retain {
            self.retained = Some(payload).filter(|payload| !payload.is_empty());
        }
        // 3.3.1-9 clears the flag for a subscription that exists, and 3.1.2-5 stores for a client that is away.
        if let Some(session) = self.app.as_mut().filter(|session| session.subscribed) {
            session.queue.push((payload, false));
        }
    }

    fn device_steps(&self, steps: &mut Steps<Self>) {
        let Device::Connected { will } = self.device else {
            for (name, will) in
                [("no_will", None), ("will", Some((WILL, false))), ("retained_will", Some((WILL, true)))]
            {
                let connected =
                    Self { device: Device::Connected { will }, connack: Some(("device", false)), ..self.clone() };
                steps.input(Action::with_data("device.connect", [name]), connected);
            }
            return;
        };
        // 3.1.2-10 discards the will on a DISCONNECT.
        steps.input("device.disconnect", Self { device: Device::Away, ..self.clone() });
        if self.app.as_ref().is_some_and(|session| session.queue.len() >= MAX_QUEUED) {
            return;
        }
        // 3.1.2-8 publishes it on any other ending, and 3.1.2-16 and -17 retain it or not.
        let lost = self.with(|next| will.into_iter().for_each(|will| next.publish(will)));
        steps.input("device.crash", Self { device: Device::Away, ..lost.clone() });
        // 3.1.4-2 closes the old connection of a client identifier, which is such an ending.
        steps.input(
            "device.take_over",
            Self { device: Device::Connected { will: None }, connack: Some(("device", false)), ..lost },
        );
        for (name, message) in [("publish", ("off", false)), ("retain", ("on", true)), ("retain", ("", true))] {
            steps.input(
                Action::with_data(&format!("device.{name}"), [message.0]),
                self.with(|next| next.publish(message)),
            );
        }
    }

    fn app_steps(&self, steps: &mut Steps<Self>) {
        let Some(session) = self.app.as_ref().filter(|session| session.connected) else {
            for (name, persistent) in [("clean", false), ("persistent", true)] {
                // 3.1.2-4 resumes a session and 3.1.2-6 discards it; 3.2.2-1 to -3 say which happened.
                let resumed = self.app.clone().filter(|_| persistent);
                let connack = Some(("app", resumed.is_some()));
                let session =
                    resumed.unwrap_or(Session { persistent, connected: false, subscribed: false, queue: Vec::new() });
                let app = Some(Session { connected: true, ..session });
                steps.input(Action::with_data("app.connect", [name]), Self { app, connack, ..self.clone() });
            }
            return;
        };
        // 3.3.1-6 and -8 send the retained message with its flag, and 3.8.4-3 does so again for a repeat.
        let subscribe = |session: &mut Session| {
            session.subscribed = true;
            session.queue.extend(self.retained.map(|payload| (payload, true)));
        };
        steps.input("app.subscribe", self.with_session(subscribe));
        steps.input("app.unsubscribe", self.with_session(|session| session.subscribed = false));
        let kept = session.persistent.then(|| Session { connected: false, ..session.clone() });
        steps.input("app.disconnect", Self { app: kept, ..self.clone() });
    }
}

/// The broker's answer to a CONNECT.
pub(crate) fn connack(client: &str, session_present: bool) -> Action {
    Action::with_data(&format!("{client}.connack"), [if session_present { "resumed" } else { "new" }])
}

/// A PUBLISH that reaches a client.
pub(crate) fn delivery(client: &str, payload: &str, retain: bool) -> Action {
    Action::with_data(&format!("{client}.{}", if retain { "retained" } else { "message" }), [payload])
}

pub(crate) struct Mqtt311;

impl Model for Mqtt311 {
    type State = State;

    fn initial_states(&self) -> Vec<State> {
        vec![State { device: Device::Away, app: None, retained: None, connack: None }]
    }

    fn steps(&self, state: &State, steps: &mut Steps<State>) -> Result<()> {
        let due = state.app.as_ref().filter(|session| session.connected).and_then(|session| session.queue.first());
        if let Some((client, session_present)) = state.connack {
            steps.output(connack(client, session_present), State { connack: None, ..state.clone() });
        } else if let Some(&(payload, retain)) = due {
            steps.output(delivery("app", payload, retain), state.with_session(|session| _ = session.queue.remove(0)));
        } else {
            state.device_steps(steps);
            state.app_steps(steps);
        }
        Ok(())
    }

    fn state_name(&self, state: &State) -> String {
        let app = match &state.app {
            None => "no session".into(),
            Some(Session { persistent, subscribed, .. }) => {
                format!(
                    "{} session, {}subscribed",
                    if *persistent { "persistent" } else { "clean" },
                    if *subscribed { "" } else { "not " }
                )
            }
        };
        format!("({app}, {} retained)", state.retained.map_or("nothing".into(), |payload| format!("`{payload}`")))
    }
}
