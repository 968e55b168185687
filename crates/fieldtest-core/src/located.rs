use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// A place in a user's file. Any part may be unknown.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    /// The file, as the user named it.
    pub file: Option<String>,
    /// The line, counted from 1.
    pub line: Option<usize>,
    /// The column in characters, counted from 1.
    pub column: Option<usize>,
}

impl Location {
    /// A line, counted from 1.
    pub fn line(line: usize) -> Self {
        Self { line: Some(line), ..Self::default() }
    }

    /// The line and column of a byte offset into `text`. This reads `text` up to the offset.
    pub fn offset(text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let column = Some(before[line_start..].chars().count() + 1);
        Self { column, ..Self::line(before.matches('\n').count() + 1) }
    }

    /// Names the file, unless one is named already (an included file keeps its own name).
    #[must_use]
    pub fn in_file(mut self, path: impl AsRef<Path>) -> Self {
        self.file.get_or_insert_with(|| path.as_ref().display().to_string());
        self
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}")?,
            (None, Some(line)) => write!(f, "line {line}")?,
            (Some(file), None) => return f.write_str(file),
            (None, None) => return Ok(()),
        }
        self.column.map_or(Ok(()), |column| write!(f, ":{column}"))
    }
}

/// What is wrong with a user's file, and where: `pump.toml:7:14: no state is called ...`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{location}{}{message}", if *location == Location::default() { "" } else { ": " })]
pub struct Located {
    /// Where.
    pub location: Location,
    /// What, and if possible what would work.
    pub message: String,
}

impl Located {
    /// An error with no place yet.
    pub fn new(message: impl fmt::Display) -> Self {
        Self::at(Location::default(), message)
    }

    /// An error at a place.
    pub fn at(location: Location, message: impl fmt::Display) -> Self {
        Self { location, message: message.to_string() }
    }

    /// Names the file, unless one is named already.
    #[must_use]
    pub fn in_file(self, path: impl AsRef<Path>) -> Self {
        Self { location: self.location.in_file(path), ..self }
    }
}
