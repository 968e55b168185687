//! Sends a trigger as a CoAP request.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use coap_lite::{CoapOption, MessageClass, MessageType, Packet, ResponseType};
use percent_encoding::percent_decode_str;
use tokio::net::UdpSocket;
use tokio::time::{Instant, timeout_at};

use super::options::{self, Block, METHODS};
use super::transfers::Transfers;
use super::{MAX_DATAGRAM, receive, socket_to};
use crate::live::{Recorded, Tap};
use crate::{Event, Kind, Link, MAX_BODY};

/// RFC 7252, section 4.8: 2 to 3 seconds at first, doubling, and at most four retransmissions.
const FIRST_WAIT: Duration = Duration::from_millis(2500);
const RETRANSMISSIONS: u32 = 4;

const FIRST_BLOCK: Block = Block { index: 0, has_more: true, size_exponent: 6 };

struct Client {
    socket: UdpSocket,
    transfers: Transfers,
    /// The request, less its body and its blocks.
    template: Packet,
    buffer: Vec<u8>,
}

pub(super) async fn send(link: Arc<Link>, event: Event, sent: Recorded, tap: Tap) -> io::Result<()> {
    let template = request_of(&event).map_err(io::Error::other)?;
    let mut transfers = Transfers::new(link.clone(), tap.clone());
    transfers.expect(template.get_token().to_vec(), sent);
    let mut client =
        Client { socket: socket_to(&link.callee).await?, transfers, template, buffer: vec![0; MAX_DATAGRAM] };
    let replied = async {
        let reply = client.upload(&event.body).await?;
        let is_observing = reply.get_first_option(CoapOption::Observe).is_some();
        client.download(reply).await.map(|()| is_observing)
    };
    match replied.await {
        Ok(true) => _ = tokio::spawn(client.observe()),
        Ok(false) => {}
        Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => return Err(error),
        Err(error) => _ = tap.record_reply(sent, link.back(Kind::Reply).failed(error)),
    }
    Ok(())
}

fn request_of(event: &Event) -> Result<Packet, String> {
    let (mut packet, method) = (Packet::new(), event.text("method").unwrap_or("GET"));
    let code = METHODS.iter().position(|known| *known == method).ok_or(format!("CoAP has no method `{method}`"))?;
    let is_confirmable = event.fields.get("confirmable").is_none_or(|confirmable| *confirmable == true);
    let unpredictable = RandomState::new().hash_one(());
    packet.header.code = (code as u8 + 1).into();
    packet.header.set_type(if is_confirmable { MessageType::Confirmable } else { MessageType::NonConfirmable });
    packet.header.message_id = unpredictable as u16;
    packet.set_token(unpredictable.to_be_bytes()[..4].to_vec());
    let whole = event.text("path").unwrap_or_default().trim_start_matches('/');
    let (path, query) = whole.split_once('?').unwrap_or((whole, ""));
    for (option, text, separator) in [(CoapOption::UriPath, path, '/'), (CoapOption::UriQuery, query, '&')] {
        let parts = text.split(separator).filter(|_| !text.is_empty());
        parts.for_each(|part| packet.add_option(option, percent_decode_str(part).collect()));
    }
    event.headers.iter().try_for_each(|(name, value)| options::add_header(&mut packet, name, value))?;
    Ok(packet)
}

impl Client {
    /// Sends the body, in blocks if it needs them, and returns the first block of the reply.
    async fn upload(&mut self, body: &[u8]) -> io::Result<Packet> {
        let (mut block, mut offset) = (FIRST_BLOCK, 0);
        loop {
            let mut request = self.template.clone();
            request.payload = body[offset..body.len().min(offset + block.size())].to_vec();
            block =
                Block { index: (offset / block.size()) as u32, has_more: offset + block.size() < body.len(), ..block };
            offset += request.payload.len();
            if body.len() > FIRST_BLOCK.size() {
                block.put(&mut request, CoapOption::Block1);
            }
            let reply = self.exchange(request).await?;
            match (reply.header.code == MessageClass::Response(ResponseType::Continue), block.has_more) {
                (false, _) => return Ok(reply),
                (true, false) => return Err(io::Error::other("the service asked for more after the last block")),
                (true, true) => {
                    let preferred = Block::of(&reply, CoapOption::Block1).unwrap_or(block);
                    block.size_exponent = block.size_exponent.min(preferred.size_exponent);
                }
            }
        }
    }

    async fn download(&mut self, mut reply: Packet) -> io::Result<()> {
        let mut offset = 0;
        while let Some(block) = Block::of(&reply, CoapOption::Block2).filter(|block| block.has_more) {
            if block.offset() < offset || offset > 16 * MAX_BODY {
                return Err(io::Error::other("the reply's blocks do not come to an end"));
            }
            offset = block.offset() + block.size();
            let mut request = self.template.clone();
            request.clear_option(CoapOption::Observe);
            Block { index: block.index + 1, has_more: false, ..block }.put(&mut request, CoapOption::Block2);
            reply = self.exchange(request).await?;
        }
        Ok(())
    }

    /// Records notifications until the run ends.
    async fn observe(mut self) -> io::Result<()> {
        loop {
            let packet = self.next().await?;
            self.download(packet).await?;
        }
    }

    async fn exchange(&mut self, mut request: Packet) -> io::Result<Packet> {
        self.template.header.message_id = self.template.header.message_id.wrapping_add(1);
        request.header.message_id = self.template.header.message_id;
        let datagram = request.to_bytes_unlimited().map_err(io::Error::other)?;
        let mut resends = true;
        for attempt in 0..=RETRANSMISSIONS {
            if resends {
                self.socket.send(&datagram).await?;
            }
            resends &= request.header.get_type() == MessageType::Confirmable;
            let until = Instant::now() + FIRST_WAIT * 2_u32.pow(attempt);
            while let Ok(packet) = timeout_at(until, self.next()).await {
                let packet = packet?;
                let has_own_id = packet.header.message_id == request.header.message_id;
                match packet.header.get_type() {
                    MessageType::Reset if has_own_id => {
                        return Err(io::Error::other("the request was rejected with a reset"));
                    }
                    MessageType::Acknowledgement if !has_own_id => {}
                    MessageType::Acknowledgement if packet.header.code == MessageClass::Empty => resends = false,
                    _ if packet.get_token() == request.get_token() => return Ok(packet),
                    _ => {}
                }
            }
        }
        Err(io::Error::other("no reply came after the last retransmission"))
    }

    /// The next packet, recorded and acknowledged.
    async fn next(&mut self) -> io::Result<Packet> {
        loop {
            let length = receive(&self.socket, &mut self.buffer).await?;
            let Ok(packet) = Packet::from_bytes(&self.buffer[..length]) else { continue };
            if packet.header.get_type() == MessageType::Confirmable {
                let [high, low] = packet.header.message_id.to_be_bytes();
                self.socket.send(&[0x60, 0, high, low]).await?;
            }
            self.transfers.back(&self.buffer[..length]);
            return Ok(packet);
        }
    }
}
