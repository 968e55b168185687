//! Finds packets in a stream that cannot wait for them, and reads their fields (MQTT 5, sections 1.5 and 2).

use crate::MAX_BODY;

/// Enough for a topic, properties, and a payload that is seen to be too large.
const MAX_KEPT: usize = MAX_BODY + (1 << 20);

#[derive(Default)]
pub(super) struct Frames {
    /// The first byte and the length, so far.
    header: Vec<u8>,
    /// How much of the packet is still to come, once its length is known.
    missing: Option<usize>,
    kept: Vec<u8>,
    is_lost: bool,
}

impl Frames {
    /// Calls `each` with the first byte and the rest of every packet that ends in `chunk`.
    pub(super) fn feed(&mut self, mut chunk: &[u8], mut each: impl FnMut(u8, &[u8])) {
        while !self.is_lost {
            match (self.missing, chunk) {
                (Some(0), _) => {
                    each(self.header[0], &self.kept);
                    *self = Self::default();
                }
                (_, []) => return,
                (Some(missing), _) => {
                    let (own, rest) = chunk.split_at(missing.min(chunk.len()));
                    self.kept.extend_from_slice(&own[..own.len().min(MAX_KEPT - self.kept.len())]);
                    (self.missing, chunk) = (Some(missing - own.len()), rest);
                }
                (None, [byte, rest @ ..]) => {
                    self.header.push(*byte);
                    (self.missing, chunk) = (Reader(&self.header[1..]).variable_integer(), rest);
                    self.is_lost = self.missing.is_none() && self.header.len() > 4;
                }
            }
        }
    }
}

/// Each read is `None` where the packet is too short.
pub(super) struct Reader<'a>(pub(super) &'a [u8]);

impl<'a> Reader<'a> {
    pub(super) fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    pub(super) fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub(super) fn two_bytes(&mut self) -> Option<u16> {
        Some(u16::from_be_bytes([self.byte()?, self.byte()?]))
    }

    pub(super) fn variable_integer(&mut self) -> Option<usize> {
        let length = self.0.iter().take(4).position(|byte| byte & 0x80 == 0)? + 1;
        Some(self.take(length)?.iter().rfold(0, |value, byte| value << 7 | usize::from(byte & 0x7f)))
    }

    pub(super) fn binary(&mut self) -> Option<&'a [u8]> {
        let length = self.two_bytes()?;
        self.take(length.into())
    }

    pub(super) fn text(&mut self) -> Option<String> {
        self.binary().map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }
}
