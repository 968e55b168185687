use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use fieldtest_core::mask_url;
use url::{Position, Url};

use super::draft::Problems;
use super::load::unknown;
use crate::definition::{Component, Definition, Listen};
use crate::rule::template::{Escape, Given, Scope, Template};
use crate::rule::value::Value;
use crate::{Event, Kind, Loader, mask};

/// The sender of a trigger that names none.
pub const TESTER: &str = "tester";

/// The sender of whatever comes through a proxy that several callers share.
pub const ANYONE: &str = "anyone";

/// The name of the interface that a component's `url` declares.
const MAIN: &str = "main";

/// Each component may call each interface, so their links grow as the square of this.
const MAX_PARTIES: usize = 500;

/// The parties of a model, where they serve, and who calls whom.
#[derive(Clone, Default)]
pub struct Architecture {
    components: Vec<String>,
    interfaces: Vec<Interface>,
    links: Vec<Link>,
    /// The values that traces and reports must not show.
    pub(crate) secrets: Vec<String>,
}

/// A place at which a component serves.
#[derive(Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Interface {
    /// The component.
    pub component: String,
    /// The interface's name; `main` for a component's `url`.
    pub name: String,
    /// Where it really is.
    pub url: Url,
    /// The authorities to trust for it, in place of the system's.
    pub ca: Option<PathBuf>,
}

/// One caller's way to one interface. Each has a proxy of its own, which is how senders are told apart.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Link {
    /// The calling component.
    pub caller: String,
    /// What it calls.
    pub callee: Interface,
    /// Where the proxy is to listen; port 0 is any free one.
    pub listen: SocketAddr,
}

impl Interface {
    /// The URL's scheme, without the `s` of TLS.
    pub fn protocol(&self) -> &str {
        match self.url.scheme() {
            "https" => "http",
            "mqtts" => "mqtt",
            other => other,
        }
    }

    /// Whether the connection is encrypted.
    pub fn is_tls(&self) -> bool {
        self.protocol() != self.url.scheme()
    }

    /// `HOST:PORT`, with the protocol's usual port if the URL has none.
    pub fn address(&self) -> String {
        let usual = [("mqtt", 1883), ("mqtts", 8883), ("coap", 5683)].into_iter().find(|s| s.0 == self.url.scheme());
        let port = self.url.port_or_known_default().or(usual.map(|(_, port)| port)).unwrap_or_default();
        format!("{}:{port}", self.url.host_str().unwrap_or_default())
    }

    /// Whether `name` is its component's name, or its own as `component.interface`.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        name.strip_prefix(&self.component)
            .is_some_and(|rest| rest.is_empty() || rest.strip_prefix('.') == Some(&self.name))
    }

    /// The same interface at the place that the loader was told, if it was told one.
    pub(super) fn moved(mut self, loader: &Loader) -> Result<Self, String> {
        if let Some((_, url)) = loader.urls.iter().rfind(|(name, _)| self.is_called(name)) {
            let (own, url) = (&self.url[Position::BeforePath..], parse_url(url)?);
            let has_path = url.path().len() > 1;
            self.url = if has_path { url } else { parse_url(&format!("{}{own}", &url[..Position::BeforePath]))? };
        }
        Ok(self)
    }
}

pub(super) fn parse_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(Url::has_host);
    url.ok_or_else(|| format!("`{}` is not a URL such as `http://127.0.0.1:8080`", mask::by_name(&mask_url(text))))
}

impl Architecture {
    /// The components' names, in the model's order.
    pub fn components(&self) -> &[String] {
        &self.components
    }

    /// Every interface of every component.
    pub fn interfaces(&self) -> &[Interface] {
        &self.interfaces
    }

    /// The links, each of which gets a proxy.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// The components that may call this one, each once.
    pub(crate) fn callers_of(&self, component: &str) -> Vec<&str> {
        let links: Vec<_> = self.links.iter().filter(|link| link.callee.component == component).collect();
        self.components.iter().map(String::as_str).filter(|caller| links.iter().any(|l| l.caller == *caller)).collect()
    }

    pub(crate) fn is_broker(&self, component: &str) -> bool {
        self.interfaces.iter().any(|interface| interface.component == component && interface.protocol() == "mqtt")
    }

    /// The interface that a message went to or a reply came from, for a trace that does not say.
    pub(crate) fn interface_of(&self, event: &Event) -> Option<&Interface> {
        let component = if event.kind == Kind::Reply { &event.sender } else { &event.receiver };
        let own = self.interfaces.iter().filter(|interface| interface.component == *component);
        best_for_path(own, event.text("path").unwrap_or_default())
    }

    pub(crate) fn find(&self, name: &str) -> Result<Vec<&Interface>, String> {
        let found: Vec<_> = self.interfaces.iter().filter(|interface| interface.is_called(name)).collect();
        if found.is_empty() && self.components.iter().any(|component| component == name) {
            return Err(format!("`{name}` has no `url` to be called at"));
        }
        let qualified = self.interfaces.iter().map(|interface| format!("{}.{}", interface.component, interface.name));
        let known = qualified.chain(self.components.iter().cloned());
        if found.is_empty() { Err(unknown("component or interface", name, known)) } else { Ok(found) }
    }

    pub(super) fn new(definition: &Definition, loader: &Loader, problems: &mut Problems<'_>) -> Self {
        let variables = loader.all_variables(definition);
        let given: Given =
            variables.iter().map(|(name, json)| (name.clone(), Value::of_field(json).into_owned())).collect();
        let fill = |text: &str| Template::new(text).fill(Scope::of(&given), Escape::None);
        let is_secret = |name: &String| definition.secrets.contains(name) || mask::is_credential(name);
        let mut this = Self {
            components: definition.components.keys().cloned().collect(),
            secrets: given
                .iter()
                .filter(|(name, value)| is_secret(name) && value.as_flag().is_none())
                .map(|(_, value)| value.to_text().into())
                .collect(),
            ..Self::default()
        };
        for (component, written) in &definition.components {
            let main = written.url.iter().map(|url| (MAIN, url, "url".to_owned()));
            let named = written.interfaces.iter().map(|(name, url)| (name.as_str(), url, format!("interfaces/{name}")));
            for (name, url, key) in main.chain(named) {
                let ca = written.ca.as_ref().map(PathBuf::from);
                let interface = fill(url).and_then(|url| parse_url(&url)).and_then(|url| {
                    Interface { component: component.clone(), name: name.to_owned(), url, ca }.moved(loader)
                });
                this.interfaces.extend(problems.unless_ok(format_args!("components/{component}/{key}"), interface));
            }
        }
        this.secrets.extend(this.interfaces.iter().filter_map(|interface| interface.url.password().map(str::to_owned)));
        for (name, _) in loader.urls.iter().filter(|(name, _)| !this.components.contains(name)) {
            problems.unless_ok("", this.find(name));
        }
        if this.components.len().max(this.interfaces.len()) > MAX_PARTIES {
            problems.add("components", format!("a model may have at most {MAX_PARTIES} components and interfaces"));
            return this;
        }
        for (caller, written) in &definition.components {
            this.link_calls(caller, written, problems);
        }
        for (name, written) in &definition.components {
            let placed = match &written.listen {
                Some(Listen::Shared(address)) => fill(address).and_then(|address| this.share(name, &address)),
                Some(Listen::ByCallee(addresses)) => {
                    addresses.iter().try_for_each(|(callee, address)| this.place(name, callee, &fill(address)?))
                }
                None => Ok(()),
            };
            problems.unless_ok(format_args!("components/{name}/listen"), placed);
        }
        this
    }

    fn link_calls(&mut self, caller: &str, written: &Component, problems: &mut Problems<'_>) {
        for (index, callee) in written.calls.iter().flatten().enumerate() {
            problems.unless_ok(format_args!("components/{caller}/calls/{index}"), self.find(callee));
        }
        let is_called = |interface: &&Interface| match &written.calls {
            Some(calls) => calls.iter().any(|name| interface.is_called(name)),
            None => interface.component != caller,
        };
        let listen = (Ipv4Addr::LOCALHOST, 0).into();
        let link = |callee: &Interface| Link { caller: caller.to_owned(), callee: callee.clone(), listen };
        self.links.extend(self.interfaces.iter().filter(is_called).map(link));
    }

    pub(crate) fn only(&self, name: &str) -> Result<&Interface, String> {
        match self.find(name)?.as_slice() {
            [interface] => Ok(interface),
            several => Err(format!("`{name}` has several interfaces; name one, such as `{name}.{}`", several[0].name)),
        }
    }

    fn place(&mut self, caller: &str, callee: &str, address: &str) -> Result<(), String> {
        let listen = address.parse().map_err(|_| format!("`{address}` is not an address such as `127.0.0.1:9000`"))?;
        let callee = self.only(callee)?.clone();
        self.links.retain(|link| link.caller != caller || link.callee != callee);
        self.links.push(Link { caller: caller.to_owned(), callee, listen });
        Ok(())
    }

    fn share(&mut self, service: &str, address: &str) -> Result<(), String> {
        let caller =
            if let [only] = self.callers_of(service).as_slice() { only.to_string() } else { ANYONE.to_owned() };
        self.place(&caller, service, address)
            .map_err(|cause| format!("{cause}; on a caller, write `listen = {{ CALLEE = \"ADDRESS\" }}`"))
    }
}

/// Of several interfaces the one whose own path leads `path` furthest; of one, that one.
pub(crate) fn best_for_path<'a>(among: impl Iterator<Item = &'a Interface>, path: &str) -> Option<&'a Interface> {
    match among.collect::<Vec<_>>().as_slice() {
        [only] => Some(only),
        several => {
            several.iter().filter(|i| path.starts_with(i.url.path())).max_by_key(|i| i.url.path().len()).copied()
        }
    }
}

impl fmt::Debug for Interface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{} at {}://{}", self.component, self.name, self.url.scheme(), self.address())
    }
}

impl fmt::Debug for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Architecture").field("components", &self.components).field("links", &self.links).finish()
    }
}
