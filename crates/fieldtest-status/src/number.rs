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
pub(crate) fn plain(text: &str) -> Option<f64> {
    // Most metrics are whole numbers, which are quicker to read as such.
    text.parse::<i32>().map(f64::from).ok().or_else(|| fast_float2::parse(text).ok())
}

/// The seconds in `2T03:04:05` or `51:04:05`.
pub(crate) fn clock(text: &str) -> Option<f64> {
    let (days, time) = text.split_once('T').unwrap_or(("0", text));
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
    let negated = text.strip_prefix(['-', '−', '–']).or_else(|| text.strip_suffix('-'));
    let negated = negated.or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    let digits = negated.unwrap_or(text);
    if !digits.starts_with(|c: char| c.is_ascii_digit() || ".,+iI".contains(c)) {
        return None;
    }
    let (mark, group) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let (whole, fraction) = digits.split_once(mark).map_or((digits, None), |(whole, rest)| (whole, Some(rest)));
    let mut groups = whole.split([group, ' ', '\u{a0}', '\u{202f}', '\'', '’']);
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
