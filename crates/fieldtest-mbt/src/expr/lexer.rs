//! Splits text into tokens.

use std::fmt;

use super::{Error, Result, Value};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Token<'a> {
    /// A name, a keyword or an operator.
    Word(&'a str),
    Literal(Value),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => write!(f, "`{word}`"),
            Self::Literal(value) => write!(f, "`{value}`"),
            Self::End => f.write_str("the end of the text"),
        }
    }
}

/// Longest first, so that the first match is the right one.
const OPERATORS: [&str; 28] = [
    "===", "!==", "<<=", ">>=", "-->", "==", "!=", "<=", ">=", "&&", "||", "++", "--", "+=", "-=", "*=", "/=", "%=",
    "&=", "|=", "^=", ":=", "<<", ">>", "<?", ">?", "->", "**",
];

pub(crate) fn starts_name(c: char) -> bool {
    c.is_alphabetic() || c == '_' || c == '$'
}

/// The tokens of `text`, each with its line, closed by [`Token::End`].
pub(crate) fn tokens(text: &str, mut line: usize) -> Result<Vec<(Token<'_>, usize)>> {
    let mut found = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let (token, length) = next_token(rest, first).map_err(|cause| Error::new(line, cause))?;
        found.extend(token.map(|token| (token, line)));
        line += rest[..length].matches('\n').count();
        rest = &rest[length..];
    }
    let last_line = found.last().map_or(line, |(_, line)| *line);
    found.push((Token::End, last_line));
    Ok(found)
}

type Scanned<'a> = std::result::Result<(Option<Token<'a>>, usize), String>;

fn next_token(rest: &str, first: char) -> Scanned<'_> {
    let word = |length| Ok((Some(Token::Word(&rest[..length])), length));
    if first.is_whitespace() || first == '\u{feff}' {
        Ok((None, first.len_utf8()))
    } else if rest.starts_with("\\\n") || rest.starts_with("\\\r\n") {
        // A backslash continues a line.
        Ok((None, 1))
    } else if rest.starts_with("//") {
        Ok((None, rest.find('\n').unwrap_or(rest.len())))
    } else if let Some(comment) = rest.strip_prefix("/*") {
        let end = comment.find("*/").ok_or("this comment is never closed")?;
        Ok((None, end + 4))
    } else if starts_name(first) {
        word(span(rest, |c| starts_name(c) || c.is_ascii_digit()))
    } else if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) {
        number(rest)
    } else if first == '\'' && rest[1..].trim_start().starts_with("==") {
        Err("a clock rate (`x' == ...`, a stopwatch) is not supported".into())
    } else if first == '"' || first == '\'' {
        string(rest, first)
    } else if let Some(operator) = OPERATORS.iter().find(|op| rest.starts_with(**op)) {
        word(operator.len())
    } else if first.is_ascii_punctuation() {
        word(1)
    } else {
        Err(format!("unexpected character {first:?}"))
    }
}

fn span(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}

fn number(rest: &str) -> Scanned<'_> {
    let mut length = span(rest, |c| c.is_ascii_alphanumeric() || c == '.');
    let hexadecimal = rest.starts_with("0x") || rest.starts_with("0X");
    if !hexadecimal && rest[..length].ends_with(['e', 'E']) && rest[length..].starts_with(['+', '-']) {
        length += 1 + span(&rest[length + 1..], |c| c.is_ascii_digit());
    }
    let digits = &rest[..length];
    let value = if hexadecimal {
        i64::from_str_radix(&digits[2..], 16).ok().map(Value::Integer)
    } else if let Ok(whole) = digits.parse() {
        Some(Value::Integer(whole))
    } else {
        digits.parse().ok().filter(|x: &f64| x.is_finite()).map(Value::Decimal)
    };
    let value = value.ok_or_else(|| format!("`{digits}` is not a number"))?;
    Ok((Some(Token::Literal(value)), length))
}

fn string(rest: &str, quote: char) -> Scanned<'_> {
    let mut text = String::new();
    let mut characters = rest.char_indices().skip(1);
    while let Some((at, c)) = characters.next() {
        text.push(match c {
            _ if c == quote => return Ok((Some(Token::Literal(text.as_str().into())), at + 1)),
            '\\' => match characters.next() {
                Some((_, 'n')) => '\n',
                Some((_, 'r')) => '\r',
                Some((_, 't')) => '\t',
                Some((_, other)) if other.is_ascii_punctuation() => other,
                Some((_, other)) => return Err(format!("the escape `\\{other}` is not supported")),
                None => break,
            },
            _ => c,
        });
    }
    Err("this string is never closed".into())
}
