//! Options as headers, and back.

use coap_lite::{CoapOption, Packet};

pub(super) const METHODS: [&str; 7] = ["GET", "POST", "PUT", "DELETE", "FETCH", "PATCH", "IPATCH"];

#[derive(Clone, Copy)]
enum Format {
    Empty,
    Bytes,
    Number,
    Text,
}

const OPTIONS: &[(u16, &str, Format)] = &[
    (1, "If-Match", Format::Bytes),
    (3, "Uri-Host", Format::Text),
    (4, "ETag", Format::Bytes),
    (5, "If-None-Match", Format::Empty),
    (6, "Observe", Format::Number),
    (7, "Uri-Port", Format::Number),
    (8, "Location-Path", Format::Text),
    (11, "Uri-Path", Format::Text),
    (12, "Content-Format", Format::Number),
    (14, "Max-Age", Format::Number),
    (15, "Uri-Query", Format::Text),
    (17, "Accept", Format::Number),
    (20, "Location-Query", Format::Text),
    (23, "Block2", Format::Number),
    (27, "Block1", Format::Number),
    (28, "Size2", Format::Number),
    (35, "Proxy-Uri", Format::Text),
    (39, "Proxy-Scheme", Format::Text),
    (60, "Size1", Format::Number),
];

const MEDIA_TYPES: &[(&str, u32)] = &[
    ("text/plain", 0),
    ("application/link-format", 40),
    ("application/xml", 41),
    ("application/octet-stream", 42),
    ("application/json", 50),
    ("application/cbor", 60),
];

fn number(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0, |number, byte| number << 8 | u32::from(*byte))
}

fn number_bytes(number: u32) -> Vec<u8> {
    number.to_be_bytes().into_iter().skip_while(|&byte| byte == 0).collect()
}

/// An option that has no name here goes by its number, with its bytes in hexadecimal.
pub(super) fn headers(packet: &Packet) -> Vec<(String, String)> {
    let header = |option: u16, bytes: &[u8]| {
        let known = OPTIONS.iter().find(|known| known.0 == option);
        let value = match known.map_or(Format::Bytes, |known| known.2) {
            Format::Empty => true.to_string(),
            Format::Bytes => hex::encode(bytes),
            Format::Number => number(bytes).to_string(),
            Format::Text => String::from_utf8_lossy(bytes).into_owned(),
        };
        (known.map_or_else(|| option.to_string(), |known| known.1.to_owned()), value)
    };
    packet.options().flat_map(|(option, values)| values.iter().map(|bytes| header(*option, bytes))).collect()
}

pub(super) fn add_header(packet: &mut Packet, name: &str, value: &str) -> Result<(), String> {
    let wanted = if name.eq_ignore_ascii_case("content-type") { "Content-Format" } else { name };
    let known = OPTIONS.iter().find(|known| known.1.eq_ignore_ascii_case(wanted)).map(|known| (known.0, known.2));
    let (option, format) = known
        .or(name.parse().ok().map(|option| (option, Format::Bytes)))
        .ok_or(format!("CoAP has no option `{name}`"))?;
    let media_type = || MEDIA_TYPES.iter().find(|known| known.0.eq_ignore_ascii_case(value)).map(|known| known.1);
    let bytes = match format {
        Format::Empty if value.eq_ignore_ascii_case("false") => return Ok(()),
        Format::Empty => Some(Vec::new()),
        Format::Bytes => hex::decode(value).ok(),
        Format::Number => value.parse().ok().or_else(media_type).map(number_bytes),
        Format::Text => Some(value.into()),
    };
    packet.add_option(option.into(), bytes.ok_or(format!("the value of the option `{name}` is not of its format"))?);
    Ok(())
}

/// The value of a Block1 or Block2 option.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub(super) index: u32,
    pub(super) has_more: bool,
    pub(super) size_exponent: u32,
}

impl Block {
    pub(super) fn of(packet: &Packet, option: CoapOption) -> Option<Self> {
        let value = number(packet.get_first_option(option)?);
        Some(Self { index: value >> 4, has_more: value & 8 != 0, size_exponent: (value & 7).min(6) })
    }

    pub(super) fn size(self) -> usize {
        16 << self.size_exponent
    }

    pub(super) fn offset(self) -> usize {
        (self.index as usize).saturating_mul(self.size())
    }

    pub(super) fn put(self, packet: &mut Packet, option: CoapOption) {
        packet.set_option(
            option,
            [number_bytes(self.index << 4 | u32::from(self.has_more) << 3 | self.size_exponent)].into(),
        );
    }
}
