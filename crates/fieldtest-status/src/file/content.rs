//! A file's bytes, which can be read more than once and need not fit in memory.

use encoding_rs_io::DecodeReaderBytesBuilder;
use fieldtest_core::{Located, Location, text};
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::RowFault;

/// The largest file that is read: 4 GiB.
const MAX_BYTES: u64 = 4 << 30;

pub(super) enum Content<'a> {
    /// A file and its length. What a logger adds to it meanwhile is left unread.
    File(&'a Path, u64),
    Bytes(Cow<'a, [u8]>),
}

impl<'a> Content<'a> {
    pub(super) fn of(path: &'a Path) -> Result<Self, Located> {
        Ok(match path.metadata().map_err(Located::new)? {
            file if file.is_file() && (1..=MAX_BYTES).contains(&file.len()) => Self::File(path, file.len()),
            // A pipe can be read only once.
            _ => Self::Bytes(text::read_bytes(path, MAX_BYTES)?.into()),
        })
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::File(_, length) => *length as usize,
            Self::Bytes(bytes) => bytes.len(),
        }
    }

    /// The text from an offset on. UTF-16 with its mark comes as UTF-8, and all else as it is.
    pub(super) fn open(&self, offset: usize) -> io::Result<impl Read + Send> {
        let raw: Box<dyn Read + Send> = match self {
            Self::File(path, length) => Box::new(File::open(path)?.take(*length)),
            Self::Bytes(bytes) => Box::new(&**bytes),
        };
        let mut reader = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(raw);
        io::copy(&mut reader.by_ref().take(offset as u64), &mut io::sink())?;
        Ok(reader)
    }

    /// The first `length` bytes of the text.
    pub(super) fn head(&self, length: usize) -> Result<Vec<u8>, Located> {
        let mut head = Vec::new();
        head.try_reserve_exact(length.min(self.len()) + 1).map_err(|_| Located::new(crate::table::NO_MEMORY))?;
        self.open(0).and_then(|text| text.take(length as u64).read_to_end(&mut head)).map_err(Located::new)?;
        Ok(head)
    }

    /// Gives a fault its line.
    pub(super) fn locate(&self, (offset, message): RowFault) -> Located {
        let line = || -> io::Result<usize> {
            let (mut before, mut ends) = (BufReader::new(self.open(0)?.take(offset as u64)), [0, 0]);
            while let bytes @ [_, ..] = before.fill_buf()? {
                let (count, length) = (|end| memchr::memchr_iter(end, bytes).count(), bytes.len());
                ends = [ends[0] + count(b'\n'), ends[1] + count(b'\r')];
                before.consume(length);
            }
            Ok(1 + ends[0].max(ends[1]))
        };
        Located::at(line().map(Location::line).unwrap_or_default(), message)
    }
}
