use crate::{Error, Message, topic};
use fieldtest_core::Secret;
use percent_encoding::percent_decode_str;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;
use url::Url;

/// The largest packet that MQTT can frame.
const LARGEST_PACKET: usize = 268_435_455;

/// A version of the protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Version {
    /// MQTT 3.1.1.
    V3_1_1,
    /// MQTT 5.
    V5,
}

/// Where and how to connect.
#[derive(Debug, Clone)]
pub struct Options {
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) client_id: Option<String>,
    pub(crate) version: Option<Version>,
    pub(crate) keep_alive: Duration,
    pub(crate) session_expiry: Option<Duration>,
    pub(crate) will: Option<Message>,
    pub(crate) credentials: Option<(String, Secret)>,
    pub(crate) manual_acks: bool,
    pub(crate) retain_as_published: bool,
    pub(crate) timeout: Duration,
    pub(crate) max_packet: usize,
    pub(crate) receive_maximum: u16,
    #[cfg(feature = "tls")]
    pub(crate) tls: Option<crate::Tls>,
}

impl Options {
    /// Options for `mqtt://[USER[:PASSWORD]@]HOST[:PORT]`, the same with `mqtts://`, or `HOST[:PORT]`.
    pub fn new(address: &str) -> Result<Self, Error> {
        // The address may hold a password, so no message repeats it.
        let invalid = |why: &str| Error::Invalid(format!("bad broker address ({why}): write mqtt://HOST:PORT"));
        let scheme = if address.contains("://") { "" } else { "mqtt://" };
        let url = Url::parse(&format!("{scheme}{}", address.trim())).map_err(|error| invalid(&error.to_string()))?;
        let secure = match url.scheme() {
            "mqtt" | "tcp" => false,
            "mqtts" | "ssl" if cfg!(feature = "tls") => true,
            "mqtts" | "ssl" => return Err(invalid("TLS needs the `tls` feature")),
            other => return Err(invalid(&format!("the scheme `{other}` is not supported"))),
        };
        if !matches!(url.path(), "" | "/") || url.query().or(url.fragment()).is_some() {
            return Err(invalid("something follows the port"));
        }
        let host = url.host_str().ok_or_else(|| invalid("no host"))?;
        let mut options = Self::at(host, url.port().unwrap_or(if secure { 8883 } else { 1883 }));
        if !url.username().is_empty() || url.password().is_some() {
            let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            let password = decode(url.password().unwrap_or_default());
            options = options.credentials(decode(url.username()), password);
        }
        #[cfg(feature = "tls")]
        if secure {
            options.tls = Some(crate::Tls::default());
        }
        Ok(options)
    }

    pub(crate) fn at(host: &str, port: u16) -> Self {
        Self {
            host: host.to_owned(),
            port,
            client_id: None,
            version: None,
            keep_alive: Duration::from_secs(30),
            session_expiry: None,
            will: None,
            credentials: None,
            manual_acks: false,
            retain_as_published: false,
            timeout: Duration::from_secs(10),
            max_packet: 16 << 20,
            receive_maximum: 1024,
            #[cfg(feature = "tls")]
            tls: None,
        }
    }

    /// Sets the client identifier. Without one, each connection makes up its own, since two
    /// clients with one identifier evict each other.
    #[must_use]
    pub fn client_id(mut self, id: impl Into<String>) -> Self {
        self.client_id = Some(id.into());
        self
    }

    /// Speaks this version only. The default is to try 5, then 3.1.1.
    #[must_use]
    pub fn version(mut self, version: Version) -> Self {
        self.version = Some(version);
        self
    }

    /// Sets the keep-alive period, from 1 s to 65,535 s, or zero for none. The default is 30 s.
    #[must_use]
    pub fn keep_alive(mut self, period: Duration) -> Self {
        self.keep_alive = period;
        self
    }

    /// Resumes the session of [`client_id`](Self::client_id), and has the broker keep it for
    /// `expiry` after the connection ends. MQTT 3.1.1 has no expiry: there, the session lasts
    /// until a connection without this option ends it.
    #[must_use]
    pub fn persistent(mut self, expiry: Duration) -> Self {
        self.session_expiry = Some(expiry);
        self
    }

    /// Sets what the broker publishes if the connection ends without a goodbye.
    #[must_use]
    pub fn will(mut self, message: Message) -> Self {
        self.will = Some(message);
        self
    }

    /// Logs in.
    #[must_use]
    pub fn credentials(mut self, user: impl Into<String>, password: impl Into<Secret>) -> Self {
        self.credentials = Some((user.into(), password.into()));
        self
    }

    /// Leaves each message unacknowledged until [`Handle::ack`](crate::Handle::ack).
    #[must_use]
    pub fn manual_acks(mut self) -> Self {
        self.manual_acks = true;
        self
    }

    /// Under MQTT 5, keeps [`Message::retain`] set on a message that was retained as it passed, not only on a replay.
    #[must_use]
    pub fn retain_as_published(mut self) -> Self {
        self.retain_as_published = true;
        self
    }

    /// Sets the deadline for connecting and for each answer of the broker. The default is 10 s.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sets the largest message, in bytes, in either direction. The default is 16 MiB.
    #[must_use]
    pub fn max_packet(mut self, bytes: usize) -> Self {
        self.max_packet = bytes.min(LARGEST_PACKET);
        self
    }

    /// Sets how many unacknowledged messages an MQTT 5 broker may send. The default is 1,024.
    #[must_use]
    pub fn receive_maximum(mut self, messages: u16) -> Self {
        self.receive_maximum = messages.max(1);
        self
    }

    /// Connects over TLS, whatever the address's scheme.
    #[cfg(feature = "tls")]
    #[must_use]
    pub fn tls(mut self, tls: crate::Tls) -> Self {
        self.tls = Some(tls);
        self
    }

    /// `HOST:PORT`, which is safe to show.
    pub fn address(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    /// A checked copy that has a client identifier.
    pub(crate) fn resolved(&self) -> Result<Self, Error> {
        let seconds = self.keep_alive.as_secs();
        if !self.keep_alive.is_zero() && !(1..=u64::from(u16::MAX)).contains(&seconds) {
            return Err(Error::Invalid("a keep-alive is zero, or from 1 s to 65,535 s".into()));
        }
        if let Some(will) = &self.will {
            topic::check_name(&will.topic)?;
        }
        let will = self.will.iter().map(|will| will.payload.len());
        let login = self.credentials.iter();
        let login = login.flat_map(|(user, password)| [user.len(), password.expose().len()]);
        if will.chain(login).any(|length| length > usize::from(u16::MAX)) {
            let rule = "a will, user name or password holds at most 65,535 bytes";
            return Err(Error::Invalid(rule.into()));
        }
        match &self.client_id {
            Some(id) => topic::check_text("client id", id).map(|()| self.clone()),
            None if self.session_expiry.is_some() => {
                Err(Error::Invalid("a persistent session needs a client id".into()))
            }
            // 23 letters and digits are what every broker must accept.
            None => {
                let unique = RandomState::new().hash_one(std::process::id()) >> 8;
                Ok(self.clone().client_id(format!("fieldtest{unique:014x}")))
            }
        }
    }
}
