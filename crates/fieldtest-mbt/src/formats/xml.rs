//! Models in XML.

use roxmltree::Document;

const MOST_NODES: u32 = 10_000_000;

/// Parses a document. An error is a line and a message.
pub(crate) fn parse(text: &str) -> Result<Document<'_>, (usize, String)> {
    fieldtest_core::xml::parse(text, MOST_NODES)
        .map_err(|cause| (cause.location.line.unwrap_or(1), format!("the file {}", cause.message)))
}
