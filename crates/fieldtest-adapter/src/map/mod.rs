//! Map files: which protocol a map is for, and what all protocols' maps share.

#[cfg(any(feature = "modbus", feature = "opcua"))]
pub(crate) mod catalog;
mod source;

use std::path::Path;
use std::sync::Arc;

use fieldtest_core::{Located, mask_url};
use serde::Deserialize;
use toml::Spanned;

pub(crate) use source::{Document, Source};

use crate::{Device, Error};

/// Says where each of a device's signals lives. It is read from TOML; docs/reference/signal-maps.md lists the keys.
#[derive(Debug, Clone)]
pub struct SignalMap {
    source: Source,
    pub(crate) protocol: Protocol,
}

#[derive(Debug, Clone)]
pub(crate) enum Protocol {
    #[cfg(feature = "modbus")]
    Modbus(Arc<crate::modbus::Map>),
    #[cfg(feature = "opcua")]
    OpcUa(Arc<crate::opcua::Map>),
    #[cfg(feature = "mqtt")]
    Bridge(Box<crate::bridge::Endpoint>),
}

impl SignalMap {
    /// Reads a map file. Paths in it are relative to its folder.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::parse(Source::load(path.as_ref())?, None)
    }

    /// Reads a map from text.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        Self::parse(Source::of(text), None)
    }

    /// The same map for a device at another URL, such as a simulator on a free port.
    pub fn at(self, url: &str) -> Result<Self, Error> {
        Self::parse(self.source, Some(url))
    }

    /// The device. It connects when it is first used, and again after it loses its connection.
    pub fn open(&self) -> Result<Arc<dyn Device>, Error> {
        Opener::default().open(self)
    }

    fn parse(source: Source, url: Option<&str>) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Head {
            version: Option<Spanned<u32>>,
            device: DeviceHead,
        }
        #[derive(Deserialize)]
        struct DeviceHead {
            url: Spanned<String>,
        }
        let document = source.parse()?;
        let Head { version, device } = document.head()?;
        if let Some(version) = version.filter(|version| *version.get_ref() != 1) {
            return Err(source.error(version.span(), "only version 1 of the map format is known").into());
        }
        let url = Spanned::new(device.url.span(), url.unwrap_or(device.url.get_ref()).trim());
        Ok(Self { protocol: Protocol::parse(document, &url)?, source })
    }
}

impl Protocol {
    fn parse(document: Document<'_>, url: &Spanned<&str>) -> Result<Self, Located> {
        let scheme = url.get_ref().split("://").next().unwrap_or_default().to_lowercase();
        let problem = match scheme.as_str() {
            #[cfg(feature = "modbus")]
            "modbus-tcp" | "modbus-rtu" | "modbus-rtu-tcp" => {
                return crate::modbus::Map::parse(document, url).map(|map| Self::Modbus(map.into()));
            }
            #[cfg(feature = "opcua")]
            "opc.tcp" => return crate::opcua::Map::parse(document, url).map(|map| Self::OpcUa(map.into())),
            #[cfg(feature = "mqtt")]
            "mqtt" | "mqtts" => {
                return crate::bridge::Endpoint::parse(document, url).map(|endpoint| Self::Bridge(endpoint.into()));
            }
            #[cfg(not(feature = "modbus"))]
            "modbus-tcp" | "modbus-rtu" | "modbus-rtu-tcp" => "needs fieldtest-adapter's feature `modbus`",
            #[cfg(not(feature = "opcua"))]
            "opc.tcp" => "needs fieldtest-adapter's feature `opcua`",
            #[cfg(not(feature = "mqtt"))]
            "mqtt" | "mqtts" => "needs fieldtest-adapter's feature `mqtt`",
            _ => "must start with modbus-tcp://, modbus-rtu://, modbus-rtu-tcp://, opc.tcp:// or mqtt://",
        };
        Err(document.source.error(url.span(), format_args!("`{}` {problem}", mask_url(url.get_ref()))))
    }
}

/// A map's `timeout`, or its default.
#[cfg(any(feature = "modbus", feature = "opcua", feature = "mqtt"))]
pub(crate) fn timeout(given: Option<std::time::Duration>) -> Result<std::time::Duration, &'static str> {
    let timeout = given.unwrap_or(std::time::Duration::from_secs(2));
    if timeout.is_zero() { Err("`timeout` must be more than zero") } else { Ok(timeout) }
}

/// Opens maps, and remembers their Modbus links so that later ones can share them.
#[derive(Default)]
pub(crate) struct Opener {
    #[cfg(feature = "modbus")]
    links: crate::modbus::Links,
}

impl Opener {
    pub(crate) fn open(&mut self, map: &SignalMap) -> Result<Arc<dyn Device>, Error> {
        match map.protocol {
            #[cfg(feature = "modbus")]
            Protocol::Modbus(ref map) => Ok(Arc::new(self.links.open(map)?)),
            #[cfg(feature = "opcua")]
            Protocol::OpcUa(ref map) => Ok(Arc::new(crate::opcua::OpcUa::new(map.clone()))),
            #[cfg(feature = "mqtt")]
            Protocol::Bridge(ref endpoint) => Ok(Arc::new(crate::bridge::Remote::from(endpoint.as_ref().clone()))),
        }
    }
}
