//! Numbers as devices send them and as people type them.

/// The character that separates the fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Decimal {
    Point,
    Comma,
}

/// Whether the text is a way of saying that there is no value.
pub(crate) fn is_missing(text: &str) -> bool {
    const WORDS: [&str; 25] = [
        "",
        "-",
        "--",
        "–",
        "—",
        "?",
        "na",
        "n/a",
        "n.a.",
        "<na>",
        "nan",
        "-nan",
        "nat",
        "null",
        "none",
        "nil",
        "\\n",
        "unknown",
        "unavailable",
        "#n/a",
        "#div/0!",
        "#value!",
        "#ref!",
        "#num!",
        "#name?",
    ];
    WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// A number as a program prints it. `nan` and `inf` are numbers here.
#[inline]
pub(crate) fn plain(text: impl AsRef<[u8]>) -> Option<f64> {
    simple(text.as_ref(), b'.').or_else(|| fast_float2::parse(text).ok())
}

/// Up to 15 digits, with a minus sign and a decimal `mark` at most. One division then rounds correctly.
#[inline(always)]
pub(crate) fn simple(text: &[u8], mark: u8) -> Option<f64> {
    const TENS: [f64; 15] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
    let (sign, digits) = text.strip_prefix(b"-").map_or((1.0, text), |digits| (-1.0, digits));
    if !(1..=TENS.len()).contains(&digits.len()) {
        return None;
    }
    let (mut whole, mut decimals) = (0_i64, 0);
    for (at, &byte) in digits.iter().enumerate() {
        match byte.wrapping_sub(b'0') {
            digit @ 0..10 => whole = 10 * whole + i64::from(digit),
            _ if byte == mark && decimals == 0 && at + 1 < digits.len() => decimals = digits.len() - at - 1,
            _ => return None,
        }
    }
    Some(sign * if decimals == 0 { whole as f64 } else { whole as f64 / TENS[decimals] })
}

/// The seconds in `2T03:04:05`, `2 days 03:04:05` or `51:04:05`.
pub(crate) fn clock(text: &str) -> Option<f64> {
    let (days, time) = ["T", " days, ", " days ", " day, ", " day "]
        .iter()
        .find_map(|mark| text.split_once(mark))
        .unwrap_or(("0", text));
    let parts: Vec<f64> = time.split(':').map(plain).collect::<Option<_>>()?;
    let [hours, minutes, seconds] = parts[..] else { return None };
    Some(((plain(days)? * 24.0 + hours) * 60.0 + minutes) * 60.0 + seconds)
}

/// A number with any usual grouping and sign. With no known `decimal`, a point is one, and `1,234` is refused.
pub(crate) fn typed(text: &str, decimal: Option<Decimal>) -> Option<f64> {
    let decimal = decimal.or_else(|| evident_decimal(text)).or((!text.contains(',')).then_some(Decimal::Point))?;
    written_with(text, decimal)
}

/// The decimal mark that this text alone proves: `12,5` and `1.234.567` prove a comma, `1,234` nothing.
pub(crate) fn evident_decimal(text: &str) -> Option<Decimal> {
    if !text.contains(['.', ',']) {
        return None;
    }
    match (written_with(text, Decimal::Point), written_with(text, Decimal::Comma)) {
        (Some(_), None) => Some(Decimal::Point),
        (None, Some(_)) => Some(Decimal::Comma),
        _ => None,
    }
}

/// Whether the text is a number in some notation.
pub(crate) fn is_number(text: &str) -> bool {
    !is_missing(text)
        && [Decimal::Point, Decimal::Comma].into_iter().any(|decimal| written_with(text, decimal).is_some())
}

fn written_with(text: &str, decimal: Decimal) -> Option<f64> {
    let (mark, group) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    if let Some(value) = simple(text.as_bytes(), mark as u8) {
        return Some(value);
    }
    let negated = text.strip_prefix(['-', '−', '–']).or_else(|| text.strip_suffix('-'));
    let negated = negated.or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    let digits = negated.unwrap_or(text);
    if !digits.starts_with(|c: char| c.is_ascii_digit() || ".,+iI".contains(c)) {
        return None;
    }
    let (whole, fraction) = digits.split_once(mark).map_or((digits, None), |(whole, rest)| (whole, Some(rest)));
    // U+FFFD is what is left of a no-break space in a file that is not UTF-8.
    let mut groups = whole.split([group, ' ', '\u{a0}', '\u{202f}', '\'', '’', '\u{fffd}']);
    let mut number = groups.next()?.to_owned();
    let may_lead = (1..=3).contains(&number.len()) && !number.starts_with('0');
    for group in groups {
        if !may_lead || group.len() != 3 || !group.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        number.push_str(group);
    }
    number.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
    plain(&number).map(|value| if negated.is_some() { -value } else { value })
}
