//! The ways in which vendors spell tables, types and numbers.

use super::Table;

/// Only the letters and digits, in lower case.
pub(super) fn fold(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(super) fn is_blank(text: &str) -> bool {
    matches!(fold(text).as_str(), "" | "na" | "none" | "null")
}

pub(super) fn table(text: &str) -> Result<Table, String> {
    let folded = fold(text);
    let words = folded.trim_end_matches('s').trim_end_matches("register");
    // `3x` and `4x` are a reference's digit, which is the other way round from the function's number.
    Ok(match words.trim_start_matches("fc").trim_start_matches("0x0") {
        "coil" | "0x" | "01" => Table::Coil,
        "1" if folded != "1" => Table::Coil,
        "discrete" | "discreteinput" | "di" | "1x" | "2" | "02" => Table::Discrete,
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

/// A map's name for a type, and its length in registers unless it is a string.
pub(super) fn data_type(text: &str) -> Result<(&'static str, Option<u32>), String> {
    let folded = fold(text).replace("integer", "int").replace("unsigned", "u").replace("signed", "s");
    Ok(match folded.strip_suffix("t").filter(|_| text.ends_with("_t")).unwrap_or(&folded) {
        "bool" | "boolean" | "bit" => ("bool", Some(1)),
        "i16" | "s16" | "int16" | "sint16" | "16bits" | "16bitsint" | "int" | "short" | "sunssf" => ("i16", Some(1)),
        "u16" | "uint16" | "int16u" | "16bitu" | "16bituint" | "uint" | "ushort" | "word" | "enum" | "enum16"
        | "bitfield16" | "bitmap16" | "acc16" => ("u16", Some(1)),
        "i32" | "s32" | "int32" | "sint32" | "32bits" | "32bitsint" | "dint" | "long" => ("i32", Some(2)),
        "u32" | "uint32" | "int32u" | "32bitu" | "32bituint" | "udint" | "ulong" | "dword" | "enum32"
        | "bitfield32" | "bitmap32" | "acc32" => ("u32", Some(2)),
        "i64" | "s64" | "int64" | "sint64" | "lint" => ("i64", Some(4)),
        "u64" | "uint64" | "int64u" | "ulint" | "lword" | "acc64" => ("u64", Some(4)),
        "f32" | "float" | "float32" | "32bitfloat" | "real" | "real32" | "single" | "ieee754" => ("f32", Some(2)),
        "f64" | "float64" | "64bitfloat" | "double" | "lreal" | "real64" => ("f64", Some(4)),
        text if ["str", "ascii", "char", "text", "utf8"].iter().any(|word| text.starts_with(word)) => ("string", None),
        _ => return Err(format!("`{text}` is not a type: bool, i16, u16, i32, u32, i64, u64, f32, f64 or string")),
    })
}

/// Splits `40001:3` into a register and a bit. `40001.0` is how a spreadsheet may write a whole number.
pub(super) fn address_and_bit(text: &str) -> Result<(&str, Option<u8>), String> {
    let Some((address, bit)) = text.split_once(':') else { return Ok((text.strip_suffix(".0").unwrap_or(text), None)) };
    let bit =
        bit.trim().parse().ok().filter(|bit| *bit < 16).ok_or_else(|| format!("the bit in `{text}` is not 0 to 15"))?;
    Ok((address.trim(), Some(bit)))
}

pub(super) fn integer(text: &str, is_hexadecimal: bool) -> Result<u32, String> {
    let lower = text.to_lowercase();
    let digits = lower.strip_suffix(".0").unwrap_or(&lower);
    let marked = digits.strip_prefix("0x").or(digits.strip_suffix('h'));
    let radix = if is_hexadecimal || marked.is_some() { 16 } else { 10 };
    u32::from_str_radix(marked.unwrap_or(digits), radix).map_err(|_| format!("`{text}` is not a whole number"))
}

/// Where fields are parted by semicolons, a point may mark thousands too.
pub(super) fn number(text: &str, separator: u8) -> Result<f64, String> {
    let plain = text.trim_start_matches(['x', 'X', '×', '*']).trim().replace('−', "-");
    let mark = |c| c == ',' || c == '.' && separator == b';';
    if plain.split_once(mark).is_some_and(|(whole, rest)| rest.len() == 3 && !matches!(whole, "" | "0" | "-0")) {
        return Err(format!(
            "the mark in `{text}` could be for thousands or decimals; write it with more or fewer places"
        ));
    }
    let parse = |part: &str| part.trim().replace(',', ".").parse::<f64>().ok();
    let value = plain.split_once('/').map_or(parse(&plain), |(over, under)| Some(parse(over)? / parse(under)?));
    value.filter(|value| value.is_finite()).ok_or_else(|| format!("`{text}` is not a number"))
}
