use std::borrow::Cow;
use std::cell::OnceCell;

use encoding_rs::{Encoding, UTF_8};
use fieldtest_core::xml;
use sxd_document::Package;

use super::value::Value;
use crate::{Event, MAX_BODY, Unread};

const MAX_XML_NODES: u32 = 250_000;

/// What a rule proves of a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Truth {
    Holds,
    Broken,
    /// It fails, though the message may hold what it describes: the body is damaged, or only some of its values fit.
    Unclear,
    /// The same, through a limit of ours and so through no proved fault of the sender's.
    PastLimit,
    /// The capture lacks what it needs.
    Unseen,
    /// It needs a credential that the trace has masked, and no result was kept for it.
    Masked,
}

/// Why a rule could not be evaluated. Such a rule never holds, negated or not.
#[derive(Debug, Clone)]
pub(crate) struct Obstacle {
    pub(crate) truth: Truth,
    pub(crate) reason: String,
}

impl Obstacle {
    pub(crate) fn new(truth: Truth, reason: impl ToString) -> Self {
        Self { truth, reason: reason.to_string() }
    }
}

impl From<String> for Obstacle {
    fn from(reason: String) -> Self {
        Self { truth: Truth::Broken, reason }
    }
}

pub(crate) fn parse_xml(text: &str) -> Result<roxmltree::Document<'_>, Obstacle> {
    xml::parse(text, MAX_XML_NODES).map_err(|problem| {
        let is_malformed = problem.message.starts_with("is not well-formed");
        Obstacle::new(
            if is_malformed { Truth::Broken } else { Truth::PastLimit },
            format!("the body {}", problem.message),
        )
    })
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
            Some(why @ Unread::Damaged(_)) => Err(Obstacle::new(Truth::Unclear, why)),
            Some(why @ Unread::TooLarge) => Err(Obstacle::new(Truth::PastLimit, why)),
            Some(why @ Unread::Unseen(_)) => Err(Obstacle::new(Truth::Unseen, why)),
            None if self.event.body.len() > MAX_BODY => Err(Obstacle::new(Truth::PastLimit, Unread::TooLarge)),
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
                Cow::Borrowed(text) => Value::from_json(text),
                Cow::Owned(text) => Value::from_json(&text).map(Value::into_owned),
            };
            parsed.map_err(|error| {
                let reason = format!("the body is not JSON: {error}");
                Obstacle::new(if reason.contains("recursion limit") { Truth::PastLimit } else { Truth::Broken }, reason)
            })
        };
        self.json.get_or_init(parse).as_ref().map_err(Obstacle::clone)
    }

    pub(crate) fn xml(&self) -> Result<&Package, Obstacle> {
        let parse = || Ok(super::dom::for_xpath(&parse_xml(&self.filled_text()?)?));
        self.xml.get_or_init(|| Box::new(parse())).as_ref().as_ref().map_err(Obstacle::clone)
    }

    fn filled_text(&self) -> Result<Cow<'e, str>, Obstacle> {
        Some(self.text()?).filter(|text| !text.is_empty()).ok_or_else(|| "the body is empty".to_owned().into())
    }
}
