//! Makes any text safe to show, and fits it into a known space.
//!
//! Figures are set in a monospace face, so a label's width is known without the reader's fonts.

use fieldtest_core::text::{number, printable};
use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};

/// The width of a column at 12 px, a little over that of any common monospace face.
pub(crate) const COLUMN: f64 = 7.3;
/// The height of a line.
pub(crate) const LINE: f64 = 15.0;

/// Spells out the characters that XML forbids or that reorder the text around them. Line breaks stay.
pub(crate) fn clean(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.to_owned();
    }
    let is_unsafe = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}');
    let text = text.lines().map(printable).collect::<Vec<_>>().join("\n");
    if !text.contains(is_unsafe) {
        return text;
    }
    text.chars().map(|c| if is_unsafe(c) { c.escape_unicode().to_string() } else { c.to_string() }).collect()
}

/// Clean text from at most `limit` characters, with an ellipsis if there were more.
pub(crate) fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => clean(&text[..end]) + "…",
        None => clean(text),
    }
}

pub(crate) fn width(line: &str) -> f64 {
    textwrap::core::display_width(line) as f64 * COLUMN
}

/// `1 row`, `2,000 rows`.
pub(crate) fn count(how_many: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(how_many as f64), if how_many == 1 { "" } else { "s" })
}

/// Text broken into lines.
#[derive(Clone, Debug, Default)]
pub(crate) struct Label {
    pub lines: Vec<String>,
    /// More of the text, for a tooltip, if the lines do not hold it all.
    pub tooltip: Option<String>,
}

impl Label {
    /// Wraps text into at most `max_lines` lines that are at most `room` wide.
    pub(crate) fn wrap(text: &str, room: f64, max_lines: usize) -> Self {
        let columns = ((room / COLUMN + 1e-6) as usize).max(3);
        let text = clip(text, 400.max(columns * max_lines)).replace('\t', " ");
        let options = Options::new(columns)
            .word_separator(WordSeparator::AsciiSpace)
            .word_splitter(WordSplitter::Custom(after_punctuation))
            .wrap_algorithm(WrapAlgorithm::FirstFit);
        let mut lines = lines_of(text.trim(), options);
        if lines.len() <= max_lines {
            return Self { lines, tooltip: None };
        }
        // The last line is filled to its end, not to its last whole word.
        let rest = lines.split_off(max_lines - 1).join(" ");
        let mut last: String = rest.chars().take(columns - 1).collect();
        while width(&last) > (columns - 1) as f64 * COLUMN {
            last.pop();
        }
        lines.push(last + "…");
        Self { lines, tooltip: Some(text) }
    }

    pub(crate) fn line(text: &str, room: f64) -> Self {
        Self::wrap(text, room, 1)
    }

    pub(crate) fn width(&self) -> f64 {
        self.lines.iter().map(|line| width(line)).fold(0.0, f64::max)
    }

    pub(crate) fn height(&self) -> f64 {
        self.lines.len() as f64 * LINE
    }
}

/// textwrap marks a split word with a hyphen, which would change a topic or a name.
fn lines_of(text: &str, options: Options<'_>) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in text.lines() {
        let words = options.word_separator.find_words(paragraph);
        let parts = textwrap::word_splitters::split_words(words, &options.word_splitter).map(|mut part| {
            part.penalty = "";
            part
        });
        let parts = textwrap::core::break_words(parts, options.width);
        for line in options.wrap_algorithm.wrap(&parts, &[options.width]) {
            let line: String = line.iter().flat_map(|part| [part.word, part.whitespace]).collect();
            lines.push(line.trim_end().to_owned());
        }
    }
    lines
}

/// Where a long path or identifier may break.
fn after_punctuation(word: &str) -> Vec<usize> {
    let ends = word.match_indices(['/', '_', ',', '&', ';', '(']).map(|(at, _)| at + 1);
    ends.filter(|&end| word.len() > 16 && end < word.len()).collect()
}
