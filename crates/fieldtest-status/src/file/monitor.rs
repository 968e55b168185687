//! What was copied from a serial monitor, which may put its own time before each line.

/// How far down a stamped line is looked for, since a monitor starts with a banner of its own.
pub(super) const FIRST_LINES: usize = 40;

pub(super) fn is_stamped(head: &[u8]) -> bool {
    lines(head).take(FIRST_LINES).filter_map(after_stamp).nth(1).is_some()
}

/// Lines keep their numbers.
pub(super) fn without_stamps(text: &[u8]) -> Vec<u8> {
    lines(text).flat_map(|line| after_stamp(line).unwrap_or(line)).copied().collect()
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

/// The Arduino IDE writes `12:00:00.123 -> `, and PlatformIO `12:00:00.123 > `.
fn after_stamp(line: &[u8]) -> Option<&[u8]> {
    let (stamp, rest) = line.split_first_chunk::<12>()?;
    let is_stamp = stamp.map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }) == *b"00:00:00.000";
    rest.strip_prefix(b" -> ").or_else(|| rest.strip_prefix(b" > ")).filter(|_| is_stamp)
}
