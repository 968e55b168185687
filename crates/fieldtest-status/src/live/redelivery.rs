//! Telling a message that the broker sends again from a new one with the same content.

use fieldtest_mqtt::Message;

/// A message's packet identifier, above a hash of its topic and payload. It is stored with the reading; 0 is none.
pub(super) fn delivery(message: &Message) -> i64 {
    let hash = || stable_hash([message.topic.as_bytes(), &message.payload]) & 0xffff_ffff_ffff;
    message.receipt.packet_id().map_or(0, |id| (u64::from(id) << 48 | hash()) as i64)
}

/// FNV-1a, which unlike the standard hashers is the same in every build.
pub(super) fn stable_hash<const N: usize>(parts: [&[u8]; N]) -> u64 {
    let bytes = parts.into_iter().flat_map(|part| part.iter().chain(&[0xff]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// The latest deliveries of one session.
///
/// Brokers count packet identifiers up and start over at 65,535, so each is kept with the round that it belongs to.
pub(super) struct Recent {
    by_id: Vec<(i64, i64)>,
    /// The last identifier, counted on through the rounds.
    position: i64,
}

impl Recent {
    /// How many deliveries back a redelivery is recognised.
    pub(super) const REACH: usize = 30_000;

    pub(super) fn new() -> Self {
        Self { by_id: vec![(0, 0); 1 << 16], position: 0 }
    }

    /// Records a delivery, and says whether it is already there.
    pub(super) fn insert(&mut self, delivery: i64) -> bool {
        let id = (delivery >> 48) as u16;
        if id == 0 {
            return false;
        }
        self.position += i64::from(id.wrapping_sub(self.position as u16) as i16);
        std::mem::replace(&mut self.by_id[usize::from(id)], (delivery, self.position)) == (delivery, self.position)
    }
}
