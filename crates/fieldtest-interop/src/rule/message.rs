use std::borrow::Cow;
use std::cell::OnceCell;

use encoding_rs::{Encoding, UTF_8};
use sxd_document::Package;

use super::value::Value;
use crate::event::{MAX_BODY, too_large};
use crate::{Event, xml};

/// Why a rule could not be evaluated. Such a rule never holds, negated or not.
#[derive(Debug, Clone)]
pub(crate) struct Obstacle {
    pub(crate) reason: String,
    /// The message may have been right, but we could not look.
    pub(crate) hides_evidence: bool,
}

impl Obstacle {
    pub(crate) fn hiding(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), hides_evidence: true }
    }
}

impl From<String> for Obstacle {
    fn from(reason: String) -> Self {
        Self { reason, hides_evidence: false }
    }
}

/// An event whose body is parsed at most once, however many rules look at it.
pub(crate) struct Message<'e> {
    pub(crate) event: &'e Event,
    json: OnceCell<Result<Value<'e>, Obstacle>>,
    xml: OnceCell<Box<Result<Package, Obstacle>>>,
}

impl<'e> Message<'e> {
    pub(crate) fn new(event: &'e Event) -> Self {
        Self { event, json: OnceCell::new(), xml: OnceCell::new() }
    }

    pub(crate) fn bytes(&self) -> Result<&'e [u8], Obstacle> {
        match &self.event.unread {
            Some(why) => Err(Obstacle::hiding(why)),
            None if self.event.body.len() > MAX_BODY => Err(Obstacle::hiding(too_large())),
            None => Ok(&self.event.body),
        }
    }

    /// The body as UTF-8 if it is that, since recordings transcode bodies and keep their labels; else as labelled.
    pub(crate) fn text(&self) -> Result<Cow<'e, str>, Obstacle> {
        let bytes = self.bytes()?;
        if let Ok(text) = str::from_utf8(bytes) {
            return Ok(text.trim_start_matches('\u{feff}').into());
        }
        let content_type = self.event.headers_named("content-type").next().unwrap_or_default();
        let labelled =
            xml::encoding_after("charset=", content_type.as_bytes()).or_else(|| xml::declared_encoding(bytes));
        match Encoding::decode(labelled.unwrap_or(UTF_8), bytes) {
            (text, _, false) => Ok(text),
            (_, encoding, true) => Err(format!("the body is not {} text", encoding.name()).into()),
        }
    }

    pub(crate) fn json(&self) -> Result<&Value<'e>, Obstacle> {
        let parse = || {
            let parsed = match self.filled_text()? {
                Cow::Borrowed(text) => serde_json::from_str(text),
                Cow::Owned(text) => serde_json::from_str(&text).map(Value::into_owned),
            };
            parsed.map_err(|error| {
                let hides_evidence = error.to_string().starts_with("recursion limit");
                Obstacle { reason: format!("the body is not JSON: {error}"), hides_evidence }
            })
        };
        self.json.get_or_init(parse).as_ref().map_err(Obstacle::clone)
    }

    pub(crate) fn xml(&self) -> Result<&Package, Obstacle> {
        let parse = || {
            let text = self.filled_text()?;
            xml::check_limits(&text).map_err(|problem| Obstacle::hiding(format!("the body {}", problem.message)))?;
            let document = xml::parse(&text).map_err(|error| Obstacle {
                hides_evidence: matches!(error, roxmltree::Error::NodesLimitReached),
                reason: format!("the body is not XML that can be read: {error}"),
            })?;
            Ok(xml::for_xpath(&document))
        };
        self.xml.get_or_init(|| Box::new(parse())).as_ref().as_ref().map_err(Obstacle::clone)
    }

    fn filled_text(&self) -> Result<Cow<'e, str>, Obstacle> {
        Some(self.text()?).filter(|text| !text.is_empty()).ok_or_else(|| "the body is empty".to_owned().into())
    }
}
