//! Splitting separated text into rows and cells. These stay bytes, since a number needs no decoding.

/// Calls `visit` with the offset and the trimmed cells of each line that is not empty.
#[inline]
pub(super) fn split<E>(
    text: &[u8],
    separator: u8,
    mut visit: impl FnMut(usize, &[&[u8]]) -> Result<(), E>,
) -> Result<(), E> {
    if memchr::memchr(b'"', text).is_some() {
        return split_quoted(text, separator, &mut visit);
    }
    // With no quotes, cells are slices of the text, and reading them in place is much faster.
    let may_have_spaces = !is_all_graphic(text, separator);
    let (chunks, rest) = text.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    last[rest.len()] = b'\n';
    let (mut cells, mut line, mut start) = (Vec::new(), 0, 0);
    for (index, chunk) in chunks.iter().chain([&last]).enumerate() {
        let mut ends = cell_ends(chunk, separator);
        while ends != 0 {
            let at = ends.trailing_zeros() as usize;
            let end = 64 * index + at;
            ends &= ends - 1;
            cells.push(if may_have_spaces { trim(&text[start..end]) } else { &text[start..end] });
            start = end + 1;
            if chunk[at] != separator {
                if end > line {
                    visit(line, &cells)?;
                }
                cells.clear();
                line = start;
            }
        }
    }
    Ok(())
}

/// Whether cells hold only visible ASCII. As a maximum over bytes, it compiles to vector instructions.
#[inline(never)]
fn is_all_graphic(text: &[u8], separator: u8) -> bool {
    let mut furthest = 0;
    for &byte in text {
        let ends_cell = u8::from(byte == separator) + u8::from(byte == b'\n') + u8::from(byte == b'\r');
        furthest = byte.wrapping_sub(b'!').min(ends_cell.wrapping_sub(1)).max(furthest);
    }
    furthest <= b'~' - b'!'
}

/// A bit for each separator and line end. The comparisons compile to vector instructions.
#[inline]
fn cell_ends(chunk: &[u8; 64], separator: u8) -> u64 {
    let mut flags = [0; 64];
    for (flag, &byte) in flags.iter_mut().zip(chunk) {
        *flag = u8::from((byte == separator) | (byte == b'\n') | (byte == b'\r'));
    }
    // The product gathers the low bit of each of eight bytes into the top byte.
    let bits = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |ends, eight| ends << 8 | bits(eight))
}

fn split_quoted<E>(
    text: &[u8],
    separator: u8,
    visit: &mut impl FnMut(usize, &[&[u8]]) -> Result<(), E>,
) -> Result<(), E> {
    let mut reader = csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text);
    let mut record = csv::ByteRecord::new();
    // Reading bytes from memory, with rows of any length, cannot fail.
    while reader.read_byte_record(&mut record).unwrap_or(false) {
        // A record's position may be that of the line ends before it.
        let offset = record.position().map_or(0, |position| position.byte() as usize);
        let offset = offset + text[offset..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        visit(offset, &record.iter().map(unquote_spaced).collect::<Vec<_>>())?;
    }
    Ok(())
}

/// A quote that follows a space is not one to the CSV reader, though people write `a, "b"`.
#[inline]
fn unquote_spaced(cell: &[u8]) -> &[u8] {
    let inner = cell.strip_prefix(b" ").and_then(|cell| trim(cell).strip_prefix(b"\"")?.strip_suffix(b"\""));
    trim(inner.unwrap_or(cell))
}

#[inline]
pub(super) fn trim(cell: &[u8]) -> &[u8] {
    #[cold]
    fn slowly(cell: &[u8]) -> &[u8] {
        str::from_utf8(cell).map_or(cell.trim_ascii(), |text| text.trim().as_bytes())
    }
    match cell {
        [] | [b'!'..=b'~'] | [b'!'..=b'~', .., b'!'..=b'~'] => cell,
        _ => slowly(cell),
    }
}

/// Whether a row is empty, or only a rule of dashes. In a single column, a dash is a missing value.
#[inline]
pub(super) fn is_blank(cells: &[&[u8]]) -> bool {
    cells.iter().all(|cell| cell.iter().all(|&byte| byte == b'-')) && cells != [b"-"]
}
