//! The ways in which vendors spell tables, types and numbers.

use super::{Table, Type};
use crate::NumberType::{F32, F64, I16, I32, I64, U16, U32, U64};

/// Only the letters and digits, in lower case.
pub(super) fn fold(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(super) fn is_blank(text: &str) -> bool {
    let is_number = text.starts_with(|c: char| c.is_ascii_digit());
    !is_number && matches!(fold(text).as_str(), "" | "na" | "none" | "null")
}

pub(super) fn table(text: &str) -> Result<Table, String> {
    // Of several functions, as in `03/06/16`, the first is the read.
    let folded = match text.split_once(['/', ',']) {
        Some((first, _)) if first.contains(|c: char| c.is_ascii_digit()) => format!("fc{}", fold(first)),
        _ => fold(text.split('(').next().unwrap_or(text)),
    };
    let singular = if folded.ends_with("status") { &folded } else { folded.trim_end_matches('s') };
    let words = singular.trim_start_matches("read").trim_end_matches("register");
    // `3x` and `4x` are a reference's digit, which is the other way round from the function's number.
    Ok(match words.trim_start_matches("fc").trim_start_matches("0x0") {
        "coil" | "coilstatus" | "0x" | "01" => Table::Coil,
        "1" if folded != "1" => Table::Coil,
        "discrete" | "discreteinput" | "inputstatus" | "di" | "1x" | "2" | "02" => Table::Discrete,
        "holding" | "hr" | "4x" | "03" => Table::Holding,
        "input" | "ir" | "3x" | "04" => Table::Input,
        "3" if folded != "3" => Table::Holding,
        "4" if folded != "4" => Table::Input,
        "1" | "3" | "4" => {
            return Err(format!("`{text}` could be a function (write FC{text}) or a reference's digit ({text}x)"));
        }
        _ => return Err(format!("`{text}` is not a table: coil, discrete, input or holding")),
    })
}

pub(super) fn data_type(text: &str) -> Result<Type, String> {
    // Folded, `16 bits` would read as `16 bit signed` does.
    let plural = if text.contains(char::is_numeric) { "bit" } else { "bits" };
    let singular =
        format!("{text} ").to_lowercase().replace(|c: char| !c.is_alphanumeric(), " ").replace("bits ", plural);
    let folded = fold(&singular).replace("integer", "int").replace("unsigned", "u");
    // A signed int is not the `SINT` of IEC 61131-3, which has 8 bits.
    let folded = folded.replace("signedint", "int").replace("signed", "s");
    Ok(match folded.strip_suffix("t").filter(|_| text.ends_with("_t")).unwrap_or(&folded) {
        "bool" | "boolean" | "bit" => Type::Bool,
        "i16" | "s16" | "int16" | "sint16" | "16bits" | "s16bit" | "int16s" | "16bitint" | "s16bitint" | "int"
        | "short" | "sshort" | "sunssf" => Type::Number(I16),
        "u16" | "uint16" | "int16u" | "16bitu" | "u16bit" | "16bituint" | "u16bitint" | "uint" | "ushort" | "word"
        | "enum" | "enum16" | "bitfield16" | "bitmap16" | "acc16" => Type::Number(U16),
        "i32" | "s32" | "int32" | "sint32" | "32bits" | "s32bit" | "int32s" | "32bitint" | "s32bitint" | "dint"
        | "long" | "slong" => Type::Number(I32),
        "u32" | "uint32" | "int32u" | "32bitu" | "u32bit" | "32bituint" | "u32bitint" | "udint" | "ulong" | "dword"
        | "enum32" | "bitfield32" | "bitmap32" | "acc32" => Type::Number(U32),
        "i64" | "s64" | "int64" | "sint64" | "lint" => Type::Number(I64),
        "u64" | "uint64" | "int64u" | "ulint" | "lword" | "acc64" => Type::Number(U64),
        "16bit" | "32bit" => {
            return Err(format!("`{text}` does not say whether it is signed: write i16, u16, i32 or u32"));
        }
        "f32" | "float" | "float32" | "32bitfloat" | "real" | "real32" | "single" | "ieee754" => Type::Number(F32),
        "f64" | "float64" | "64bitfloat" | "double" | "lreal" | "real64" => Type::Number(F64),
        text if ["str", "ascii", "char", "text", "utf8"].iter().any(|word| text.starts_with(word))
            && !text.starts_with("struct") =>
        {
            Type::Text { is_wide: false }
        }
        _ => return Err(format!("`{text}` is not a type: bool, i16, u16, i32, u32, i64, u64, f32, f64 or string")),
    })
}

/// Splits `40001:3` into a register and a bit, and for a register that `is_bit`, `40001.3`. For any other, `40001.0` is
/// how a spreadsheet may write a whole number.
pub(super) fn address_and_bit(text: &str, is_bit: bool) -> Result<(&str, Option<u8>), String> {
    let dotted = || text.split_once('.').filter(|(_, bit)| is_bit && bit.len() <= 2);
    let Some((address, bit)) = text.split_once(':').or_else(dotted) else {
        return Ok((text.strip_suffix(".0").unwrap_or(text), None));
    };
    let bit =
        bit.trim().parse().ok().filter(|bit| *bit < 16).ok_or_else(|| format!("the bit in `{text}` is not 0 to 15"))?;
    Ok((address.trim(), Some(bit)))
}

/// An address without the mark that a spreadsheet puts before its last three digits, as in `40,001`.
pub(super) fn ungrouped(address: &str) -> String {
    let is_group =
        |part: &str, least| (least..=3).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit());
    match address.split_once(|c: char| matches!(c, ',' | '.' | '\'' | '’') || c.is_whitespace()) {
        Some((thousands, rest)) if is_group(thousands, 1) && is_group(rest, 3) => format!("{thousands}{rest}"),
        _ => address.to_owned(),
    }
}

pub(super) fn integer(text: &str, is_hexadecimal: bool) -> Result<u32, String> {
    let lower = text.to_lowercase();
    let digits = lower.strip_suffix(".0").unwrap_or(&lower);
    let marked = digits.strip_prefix("0x").or(digits.strip_suffix('h'));
    let radix = if is_hexadecimal || marked.is_some() { 16 } else { 10 };
    let hint = if u16::from_str_radix(digits, 16).is_ok() { "; is the list in hexadecimal?" } else { "" };
    u32::from_str_radix(marked.unwrap_or(digits), radix).map_err(|_| format!("`{text}` is not a whole number{hint}"))
}

/// Unless fields are parted by commas, a point may mark thousands too.
pub(super) fn number(text: &str, separator: u8) -> Result<f64, String> {
    let plain = text.trim_start_matches(['x', 'X', '×', '*']).trim().replace('−', "-");
    let mark = |c| c == ',' || c == '.' && separator != b',';
    if plain.split_once(mark).is_some_and(|(whole, rest)| rest.len() == 3 && !matches!(whole, "" | "0" | "-0")) {
        return Err(format!(
            "the mark in `{text}` could be for thousands or decimals; write it with more or fewer places"
        ));
    }
    let parse = |part: &str| part.trim().replace(',', ".").parse::<f64>().ok();
    let value = plain.split_once('/').map_or(parse(&plain), |(over, under)| Some(parse(over)? / parse(under)?));
    value.filter(|value| value.is_finite()).ok_or_else(|| format!("`{text}` is not a number"))
}
