//! The keys of an OPC UA map.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fieldtest_core::{Located, Secret, duration};
use opcua::crypto::SecurityPolicy;
use opcua::types::MessageSecurityMode;
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::node::{Address, Part};
use crate::map::Document;
use crate::map::catalog::{Catalog, FileKeys, Rules, refuse_keys};
use crate::value::join;
use crate::{Kind, Signal, Value};

/// The policies that are not deprecated, weakest first.
pub(super) const CURRENT_POLICIES: [SecurityPolicy; 3] =
    [SecurityPolicy::Aes128Sha256RsaOaep, SecurityPolicy::Basic256Sha256, SecurityPolicy::Aes256Sha256RsaPss];

#[derive(Debug)]
pub(crate) struct Map {
    pub(super) server: Server,
    pub(super) catalog: Catalog<Place>,
    /// The `[device]` table without its password, for a map that is written by browsing.
    pub(super) device_table: String,
}

/// How to reach a server and log in.
#[derive(Debug, Clone)]
pub(super) struct Server {
    pub(super) url: String,
    pub(super) timeout: Duration,
    pub(super) mode: MessageSecurityMode,
    pub(super) policy: Option<SecurityPolicy>,
    pub(super) pki: PathBuf,
    pub(super) own_certificate: Option<(PathBuf, PathBuf)>,
    pub(super) application_uri: String,
    pub(super) check_host: bool,
    pub(super) login: Login,
    pub(super) plaintext_password: bool,
    pub(super) max_nodes: Option<usize>,
}

#[derive(Debug, Clone)]
pub(super) enum Login {
    Anonymous,
    Password(String, Secret),
    Certificate(PathBuf, PathBuf),
}

#[derive(Debug)]
pub(super) struct Place {
    pub(super) address: Address,
    pub(super) parts: Vec<Part>,
    pub(super) object: Option<Address>,
    pub(super) rules: Rules,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct DeviceKeys {
    #[serde(rename = "url")]
    _url: IgnoredAny,
    #[serde(with = "duration::optional")]
    timeout: Option<Duration>,
    security: Security,
    policy: Option<String>,
    pki: Option<PathBuf>,
    certificate: Option<PathBuf>,
    private_key: Option<PathBuf>,
    application_uri: Option<String>,
    check_host: Option<bool>,
    user: Option<String>,
    /// Any type is taken here, since a complaint about the type would quote it.
    password: Option<toml::Value>,
    password_env: Option<String>,
    plaintext_password: bool,
    user_certificate: Option<PathBuf>,
    user_key: Option<PathBuf>,
    max_nodes: Option<std::num::NonZeroUsize>,
}

#[derive(Default, Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Security {
    #[serde(alias = "None")]
    None,
    #[serde(alias = "Sign")]
    Sign,
    #[default]
    #[serde(alias = "SignAndEncrypt")]
    SignAndEncrypt,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SignalKeys {
    node: Option<String>,
    path: Option<String>,
    field: Option<String>,
    index: Option<usize>,
    object: Option<String>,
    writable: Option<bool>,
    range: Option<Vec<Value>>,
    scale: Option<f64>,
    offset: Option<f64>,
    values: Option<BTreeMap<String, Value>>,
}

impl Map {
    pub(crate) fn parse(document: Document<'_>, url: &Spanned<&str>) -> Result<Self, Located> {
        #[derive(Deserialize, serde::Serialize)]
        struct Head {
            device: toml::Table,
        }
        let (source, head) = (document.source, document.head::<Head>());
        let FileKeys::<DeviceKeys, SignalKeys> { device, signals, methods, .. } = document.keys()?;
        let folder = source.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let server = device.server(url.get_ref(), folder);
        let server = server.map_err(|why| source.error(url.span(), format_args!("[device]: {why}")))?;
        let catalog = Catalog::parse(source, signals, methods, |name, keys, is_method| keys.entry(name, is_method))?;
        let mut head = head?;
        head.device.remove("password");
        head.device.insert("url".to_owned(), server.url.as_str().into());
        Ok(Self { server, catalog, device_table: toml::to_string(&head).map_err(Located::new)? })
    }
}

impl DeviceKeys {
    fn server(self, url: &str, folder: &Path) -> Result<Server, String> {
        let parsed = url::Url::parse(url).map_err(|error| format!("the `url` is not valid: {error}"))?;
        if !parsed.has_host() || parsed.authority().contains('@') {
            return Err("write the `url` as opc.tcp://HOST:PORT, and a log-in as `user` and `password_env`".to_owned());
        }
        let mode = match self.security {
            Security::None if self.policy.is_some() => {
                return Err("`policy` needs a `security` other than none".to_owned());
            }
            Security::None => MessageSecurityMode::None,
            Security::Sign => MessageSecurityMode::Sign,
            Security::SignAndEncrypt => MessageSecurityMode::SignAndEncrypt,
        };
        let pair = |certificate: &Option<PathBuf>, key: &Option<PathBuf>, names: &str| match (certificate, key) {
            (Some(certificate), Some(key)) => Ok(Some((folder.join(certificate), folder.join(key)))),
            (None, None) => Ok(None),
            _ => Err(format!("{names} go together")),
        };
        let user_certificate = pair(&self.user_certificate, &self.user_key, "`user_certificate` and `user_key`")?;
        let login = match (&self.user, self.password()?, user_certificate) {
            (None, None, None) => Login::Anonymous,
            (Some(user), Some(password), None) => Login::Password(user.clone(), password),
            (None, None, Some((certificate, key))) => Login::Certificate(certificate, key),
            _ => {
                return Err(
                    "log in with `user` and `password_env` (or `password`), or with `user_certificate`".to_owned()
                );
            }
        };
        Ok(Server {
            url: url.to_owned(),
            timeout: crate::map::timeout(self.timeout)?,
            mode,
            policy: self.policy.as_deref().map(policy).transpose()?,
            pki: folder.join(self.pki.as_deref().unwrap_or(Path::new("pki"))),
            own_certificate: pair(&self.certificate, &self.private_key, "`certificate` and `private_key`")?,
            application_uri: self.application_uri.unwrap_or_else(|| "urn:fieldtest:adapter".to_owned()),
            check_host: self.check_host != Some(false),
            login,
            plaintext_password: self.plaintext_password,
            max_nodes: self.max_nodes.map(Into::into),
        })
    }

    fn password(&self) -> Result<Option<Secret>, String> {
        match (&self.password, &self.password_env) {
            (None, None) => Ok(None),
            (Some(password), None) => Ok(Some(password.as_str().ok_or("put the `password` in quotes")?.into())),
            (None, Some(name)) => {
                Ok(Some(std::env::var(name).map_err(|_| format!("the variable {name} is not set"))?.into()))
            }
            (Some(_), Some(_)) => Err("give `password` or `password_env`, not both".to_owned()),
        }
    }
}

fn policy(name: &str) -> Result<SecurityPolicy, String> {
    let known = || CURRENT_POLICIES.into_iter().chain([SecurityPolicy::Basic256, SecurityPolicy::Basic128Rsa15]);
    let fold = |name: &str| name.replace(['-', '_'], "").to_lowercase();
    let found = known().find(|policy| fold(policy.to_str()) == fold(name));
    found.ok_or_else(|| format!("`{name}` is not a policy: {}", join(known().map(|policy| policy.to_str()), ", ")))
}

impl SignalKeys {
    fn entry(self, name: &str, is_method: bool) -> Result<(Signal, Place), String> {
        let Self { node, path, field, index, object, writable, range, scale, offset, values } = self;
        let address = match (node, path) {
            (Some(node), None) => Address::node(&node)?,
            (None, Some(path)) => Address::path(&path)?,
            _ => return Err("give exactly one of `node` and `path`".to_owned()),
        };
        let mut parts: Vec<_> = index.map(Part::Item).into_iter().collect();
        parts.extend(field.as_deref().map(Part::parse).transpose()?.unwrap_or_default());
        let rules = Rules { writable, range, scale, offset, values };
        let signal = if is_method {
            let value_keys = [
                ("field", field.is_some()),
                ("index", index.is_some()),
                ("writable", writable.is_some()),
                ("range", rules.range.is_some()),
                ("scale", scale.is_some()),
                ("offset", offset.is_some()),
                ("values", rules.values.is_some()),
            ];
            refuse_keys(&value_keys, "a method").map(|()| Signal::new(name, Kind::Method(None)))?
        } else {
            refuse_keys(&[("object", object.is_some())], "a signal")?;
            rules.signal(name, Kind::Any)?
        };
        Ok((signal, Place { address, parts, object: object.as_deref().map(Address::node).transpose()?, rules }))
    }
}
