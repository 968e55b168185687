//! Makes whole requests and replies of the datagrams between one caller and one service.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use coap_lite::{CoapOption, MessageType, Packet};
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};

use super::options::{self, Block, METHODS};
use crate::live::{Busy, Recorded, Tap};
use crate::{Event, Kind, Link, MAX_BODY, Unread};

const CONTINUE: u8 = 0x5f;
const REMEMBERED: usize = 256;
const MAX_UNFINISHED_BYTES: usize = 4 * MAX_BODY;

/// RFC 7252's EXCHANGE_LIFETIME, after which a message id may be used again.
const ID_LIFETIME: Duration = Duration::from_secs(247);

const NOT_IN_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'/').add(b'?').add(b'#');
const NOT_IN_QUERY: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'&').add(b'+').add(b'#');

/// A message whose blocks are being joined.
struct Partial {
    event: Event,
    content: Vec<u8>,
    has_gap: bool,
}

impl Partial {
    fn add(&mut self, block: Option<Block>, payload: &[u8]) {
        let offset = block.map_or(0, Block::offset);
        if self.content.len() <= MAX_BODY {
            self.has_gap |= offset > self.content.len();
            self.content.truncate(offset);
            self.content.extend_from_slice(payload);
        }
    }

    fn finish(self) -> Event {
        let mut event = self.event.wire_body(self.content);
        event.unread =
            event.unread.or(self.has_gap.then(|| Unread::Unseen("some blocks of the body were not sent".into())));
        event
    }
}

/// One request and its reply. Tokens may change from block to block, but the path does not.
#[derive(Default)]
struct Transfer {
    path: String,
    tokens: VecDeque<Vec<u8>>,
    message_id: u16,
    request: Option<Partial>,
    recorded: Option<Recorded>,
    reply: Option<Partial>,
    /// Held until the first reply is whole.
    unanswered: Option<Busy>,
}

/// What a retransmission repeats: its direction, whether it is an acknowledgement, its id and its token.
type Identity = (bool, bool, u16, Vec<u8>);

pub(super) struct Transfers {
    link: Arc<Link>,
    tap: Tap,
    transfers: VecDeque<Transfer>,
    seen: VecDeque<(Identity, Instant)>,
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T) {
    queue.truncate(REMEMBERED - 1);
    queue.push_front(item);
}

fn path_of(packet: &Packet) -> String {
    let parts = |option, set| {
        packet.get_option(option).into_iter().flatten().map(move |part| percent_encode(part, set).to_string())
    };
    let path = Vec::from_iter(parts(CoapOption::UriPath, NOT_IN_PATH)).join("/");
    let query = Vec::from_iter(parts(CoapOption::UriQuery, NOT_IN_QUERY)).join("&");
    format!("/{path}{}{query}", if query.is_empty() { "" } else { "?" })
}

fn partial(event: Event, packet: &Packet) -> Partial {
    let mut event = event.field("confirmable", packet.header.get_type() == MessageType::Confirmable);
    event.headers = options::headers(packet);
    Partial { event, content: Vec::new(), has_gap: false }
}

impl Transfers {
    pub(super) fn new(link: Arc<Link>, tap: Tap) -> Self {
        Self { link, tap, transfers: VecDeque::new(), seen: VecDeque::new() }
    }

    /// Awaits the reply to a request that is already recorded.
    pub(super) fn expect(&mut self, token: Vec<u8>, recorded: Recorded) {
        self.transfers.push_front(Transfer { tokens: [token].into(), recorded: Some(recorded), ..Transfer::default() });
    }

    fn unseen(&mut self, is_onward: bool, datagram: &[u8]) -> Option<Packet> {
        let packet = Packet::from_bytes(datagram).ok()?;
        let is_answer = matches!(packet.header.get_type(), MessageType::Acknowledgement | MessageType::Reset);
        let identity = (is_onward, is_answer, packet.header.message_id, packet.get_token().to_vec());
        let is_repeat = self.seen.iter().any(|(seen, at)| *seen == identity && at.elapsed() < ID_LIFETIME);
        (!is_repeat).then(|| push_bounded(&mut self.seen, (identity, Instant::now()))).map(|()| packet)
    }

    pub(super) fn onward(&mut self, datagram: &[u8]) {
        let Some(packet) = self.unseen(true, datagram) else { return };
        let Some(method) = METHODS.get(usize::from(u8::from(packet.header.code)).wrapping_sub(1)) else { return };
        let (path, token) = (path_of(&packet), packet.get_token().to_vec());
        let (sent, wanted) = (Block::of(&packet, CoapOption::Block1), Block::of(&packet, CoapOption::Block2));
        let is_later = |block: Option<Block>| block.is_some_and(|block| block.index > 0);
        let continues = |own: &Transfer| {
            own.path == path && ((is_later(sent) && own.request.is_some()) || (is_later(wanted) && own.reply.is_some()))
        };
        let earlier = self.transfers.iter().position(continues).and_then(|index| self.transfers.remove(index));
        let mut transfer = earlier.unwrap_or_else(|| {
            let event = self.link.onward(Kind::Request).field("method", *method).field("path", &*path);
            Transfer {
                path,
                request: Some(partial(event, &packet)),
                unanswered: Some(self.tap.busy()),
                ..Transfer::default()
            }
        });
        push_bounded(&mut transfer.tokens, token);
        transfer.message_id = packet.header.message_id;
        transfer.request.iter_mut().for_each(|request| request.add(sent, &packet.payload));
        if let Some(request) = transfer.request.take_if(|_| sent.is_none_or(|block| !block.has_more)) {
            transfer.recorded = Some(self.tap.record(request.finish()));
        }
        push_bounded(&mut self.transfers, transfer);
        self.shed_old_blocks();
    }

    /// Transfers that were abandoned half-way would otherwise keep their blocks until the run ends.
    fn shed_old_blocks(&mut self) {
        let mut kept = 0;
        for partial in self.transfers.iter_mut().flat_map(|own| own.request.iter_mut().chain(&mut own.reply)) {
            kept += partial.content.len();
            if kept > MAX_UNFINISHED_BYTES {
                (partial.content, partial.has_gap) = (Vec::new(), true);
            }
        }
    }

    pub(super) fn back(&mut self, datagram: &[u8]) {
        let Some(packet) = self.unseen(false, datagram) else { return };
        let code = u8::from(packet.header.code);
        let is_reset = packet.header.get_type() == MessageType::Reset;
        let is_own = |own: &&mut Transfer| match is_reset {
            true => own.message_id == packet.header.message_id && own.unanswered.is_some(),
            false => own.tokens.iter().any(|token| token == packet.get_token()),
        };
        // An empty acknowledgement promises a reply, and 2.31 asks for the next block. Neither is the reply.
        let is_reply = code >= 0x40 && code != CONTINUE;
        let Some(transfer) = self.transfers.iter_mut().find(is_own).filter(|_| is_reply || is_reset) else { return };
        let (block, event) = (Block::of(&packet, CoapOption::Block2), self.link.back(Kind::Reply));
        if is_reset {
            return transfer.answer(event.failed("the request was rejected with a reset"), &self.tap);
        }
        let earlier = transfer.reply.take().filter(|_| block.is_some_and(|block| block.index > 0));
        let mut reply =
            earlier.unwrap_or_else(|| partial(event.field("code", format!("{}.{:02}", code >> 5, code & 31)), &packet));
        reply.add(block, &packet.payload);
        match block.is_some_and(|block| block.has_more) {
            true => transfer.reply = Some(reply),
            false => transfer.answer(reply.finish(), &self.tap),
        }
        self.shed_old_blocks();
    }

    /// Nothing listens at the service's address.
    pub(super) fn give_up(&mut self, error: &std::io::Error) {
        for transfer in self.transfers.iter_mut().filter(|transfer| transfer.unanswered.is_some()) {
            transfer.answer(self.link.back(Kind::Reply).failed(error), &self.tap);
        }
    }
}

impl Transfer {
    fn answer(&mut self, reply: Event, tap: &Tap) {
        if let Some(request) = self.request.take() {
            self.recorded = Some(tap.record(Partial { has_gap: true, ..request }.finish()));
        }
        self.recorded.into_iter().zip([reply]).for_each(|(request, reply)| _ = tap.record_reply(request, reply));
        self.unanswered = None;
    }
}
