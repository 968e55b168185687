//! A map's text, parsed once and within limits, and errors that point into it.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fieldtest_core::text::{self, number};
use fieldtest_core::{Located, Location};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, Deserializer};
use toml_parser::lexer::TokenKind;

const MAX_BYTES: u64 = 16 << 20;
const MAX_TOKENS: usize = 3_000_000;
/// Each bracket or dot may open a table, which takes a kilobyte however short its text is.
const MAX_OPENINGS: usize = 400_000;

#[derive(Clone)]
pub(crate) struct Source {
    text: Arc<str>,
    pub(crate) path: Option<PathBuf>,
}

/// A map that is valid TOML.
pub(crate) struct Document<'a> {
    pub(crate) source: &'a Source,
    root: Spanned<DeTable<'a>>,
}

impl Source {
    pub(super) fn load(path: &Path) -> Result<Self, Located> {
        Ok(Self { path: Some(path.to_owned()), ..Self::of(&text::read(path, MAX_BYTES)?) })
    }

    pub(super) fn of(text: &str) -> Self {
        Self { text: text.into(), path: None }
    }

    pub(super) fn parse(&self) -> Result<Document<'_>, Located> {
        self.check_limits()?;
        Ok(Document { source: self, root: DeTable::parse(&self.text).map_err(|error| self.toml_error(&error))? })
    }

    fn check_limits(&self) -> Result<(), Located> {
        use TokenKind::{Dot, LeftCurlyBracket, LeftSquareBracket};
        if self.text.len() <= MAX_OPENINGS {
            return Ok(());
        }
        let mut openings = 0;
        for (count, token) in toml_parser::Source::new(&self.text).lex().enumerate() {
            openings += usize::from(matches!(token.kind(), Dot | LeftCurlyBracket | LeftSquareBracket));
            let (limit, what) = match (count, openings) {
                (MAX_TOKENS.., _) => (MAX_TOKENS, "TOML tokens"),
                (_, MAX_OPENINGS..) => (MAX_OPENINGS, "tables, arrays and dots"),
                _ => continue,
            };
            let why = format!("the map is past the limit of {} {what}; split it", number(limit as f64));
            return Err(self.error(token.span().start()..token.span().end(), why));
        }
        Ok(())
    }

    pub(crate) fn error(&self, span: Range<usize>, message: impl fmt::Display) -> Located {
        let mut location = Location::offset(&self.text, span.start);
        location.file = self.path.as_ref().map(|path| path.display().to_string());
        Located::at(location, message)
    }

    /// The error's own text quotes the line, which may hold a password.
    fn toml_error(&self, error: &toml::de::Error) -> Located {
        self.error(error.span().unwrap_or_default(), error.message())
    }
}

/// Leaves out the text, which may hold a password.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("path", &self.path).finish_non_exhaustive()
    }
}

impl Document<'_> {
    /// Reads `version` and `[device]` alone.
    pub(crate) fn head<T: DeserializeOwned>(&self) -> Result<T, Located> {
        let head = self.root.get_ref().iter().filter(|(key, _)| matches!(key.get_ref().as_ref(), "version" | "device"));
        let head = head.map(|(key, value)| (key.clone(), value.clone())).collect();
        Self { source: self.source, root: Spanned::new(self.root.span(), head) }.keys()
    }

    pub(crate) fn keys<T: DeserializeOwned>(self) -> Result<T, Located> {
        T::deserialize(Deserializer::from(self.root)).map_err(|error| self.source.toml_error(&error))
    }
}
