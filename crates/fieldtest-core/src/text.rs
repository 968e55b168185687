//! Reading and writing users' text files, and wording messages about them.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use encoding_rs::Encoding;

use crate::{Located, Location};

/// The size limit for a model, map, suite or configuration file: 256 MiB.
pub const MAX_FILE_BYTES: u64 = 256 << 20;
/// Comparing costs the product of the lengths, and nobody typed a longer name.
const LONGEST_MISSPELLING: usize = 200;

/// Reads a UTF-8 file, or a UTF-16 one with its byte order mark, of at most `max_bytes`.
pub fn read(path: impl AsRef<Path>, max_bytes: u64) -> Result<String, Located> {
    decode(&read_bytes(&path, max_bytes)?).map(Cow::into_owned).map_err(|error| error.in_file(path))
}

/// Reads a file of at most `max_bytes`.
pub fn read_bytes(path: impl AsRef<Path>, max_bytes: u64) -> Result<Vec<u8>, Located> {
    let read = || {
        let too_large =
            || Located::new(format_args!("the file is over the limit of {} bytes", number(max_bytes as f64)));
        let file = File::open(&path).map_err(Located::new)?;
        let length = file.metadata().map_err(Located::new)?.len();
        if length > max_bytes {
            return Err(too_large());
        }
        // A pipe has no length, so the read is bounded too.
        let mut bytes = Vec::with_capacity(length as usize);
        file.take(max_bytes.saturating_add(1)).read_to_end(&mut bytes).map_err(Located::new)?;
        if bytes.len() as u64 > max_bytes { Err(too_large()) } else { Ok(bytes) }
    };
    read().map_err(|error| error.in_file(&path))
}

/// Writes a file so that a crash or a full disk leaves the old contents or the new, never a part. Makes its folder.
pub fn write(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<(), Located> {
    static WRITES: AtomicU64 = AtomicU64::new(0);
    let write = || {
        let old = fs::metadata(&path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            // A pipe or a device cannot be replaced.
            return fs::write(&path, &contents);
        }
        let target = fs::canonicalize(&path).unwrap_or_else(|_| path.as_ref().to_owned());
        target.parent().map_or(Ok(()), fs::create_dir_all)?;
        let draft = target.with_added_extension(format!("{}-{}.tmp", std::process::id(), WRITES.fetch_add(1, Relaxed)));
        let mut file = File::create_new(&draft)?;
        old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))
            .and_then(|()| file.write_all(contents.as_ref()))
            .and_then(|()| file.sync_all())
            .and_then(|()| fs::rename(&draft, &target))
            .inspect_err(|_| drop(fs::remove_file(&draft)))
    };
    write().map_err(|cause| Located::new(format_args!("cannot write the file: {cause}")).in_file(&path))
}

/// Decodes UTF-8, or UTF-16 with its byte order mark, and drops the mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Located> {
    decode_as(encoding_rs::UTF_8, bytes)
}

/// The same, but any other byte reads as U+FFFD, for a spreadsheet whose columns of prose are not used.
pub fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub(crate) fn decode_as<'a>(encoding: &'static Encoding, bytes: &'a [u8]) -> Result<Cow<'a, str>, Located> {
    let (text, encoding, malformed) = encoding.decode(bytes);
    if !malformed {
        return Ok(text);
    }
    let location = Location::offset(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
    Err(Located::at(location, format_args!("this is not valid {}; save the file as UTF-8", encoding.name())))
}

/// The end of a message about an unknown name: ``; the closest is `running` ``, or nothing if none is close.
pub fn suggest(name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    if name.len() > LONGEST_MISSPELLING {
        return String::new();
    }
    let name = name.to_lowercase();
    known
        .into_iter()
        .map(|known| (strsim::jaro(&name, &known.as_ref().to_lowercase()), known))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or_else(String::new, |(_, closest)| format!("; the closest is `{}`", closest.as_ref()))
}

/// A number for people: thousands grouped, and four significant digits where it has a fraction.
pub fn number(value: f64) -> String {
    let size = value.abs();
    if !value.is_finite() || size == 0.0 {
        return (value + 0.0).to_string();
    }
    if !(1e-4..1e18).contains(&size) {
        return format!("{value:.3e}");
    }
    let decimals = (3.0 - size.log10().floor()).max(0.0) as usize;
    let digits = format!("{size:.decimals$}");
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    let mut text = String::from(if value < 0.0 { "-" } else { "" });
    for (index, digit) in whole.chars().enumerate() {
        if index > 0 && (whole.len() - index) % 3 == 0 {
            text.push(',');
        }
        text.push(digit);
    }
    match fraction.trim_end_matches('0') {
        "" => text,
        fraction => format!("{text}.{fraction}"),
    }
}

/// Whether a cell of CSV needs an apostrophe in front, lest a spreadsheet run it. One that has some needs one more.
#[inline]
pub fn looks_like_formula(cell: &str) -> bool {
    cell.trim_start_matches('\'').starts_with(|c: char| "=+-@".contains(c) || c.is_whitespace())
}

/// Text that is safe on a terminal: control characters other than tabs are written as escapes.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && c != '\t';
    if !text.contains(is_unsafe) {
        return text.into();
    }
    text.chars().map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}
