/// A name that rules can test in a protocol's messages, such as `method` or `topic`.
///
/// A plug-in lists its own, and sets them with [`Event::with`](crate::Event::with).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Field {
    pub(crate) name: &'static str,
    pub(crate) of_replies: bool,
    pub(crate) of_control: bool,
}

impl Field {
    /// The fields of HTTP.
    pub const HTTP: &[Self] = &[Self::new("method"), Self::new("path"), Self::new("status").of_replies()];

    /// The fields of MQTT.
    pub const MQTT: &[Self] = &[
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
    pub const COAP: &[Self] =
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
    pub fn built_in() -> impl Iterator<Item = Self> + Clone {
        [Self::COMMON, Self::HTTP, Self::MQTT, Self::COAP].into_iter().flatten().copied()
    }
}
