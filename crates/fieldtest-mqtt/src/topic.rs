//! Topic names and filters (MQTT 5, sections 4.7 and 4.8).

pub use fieldtest_core::topic::matches;

use crate::Error;

/// The filter with which the members of `group` share the messages of `filter` among them.
pub fn shared(group: &str, filter: &str) -> Result<String, Error> {
    check_level(group)?;
    Ok(format!("$share/{group}/{filter}"))
}

/// Refuses a name that cannot be published to.
pub fn check_name(topic: &str) -> Result<(), Error> {
    check_text("topic", topic)?;
    if topic.contains(['+', '#']) {
        return Err(invalid("topic", topic, "only a filter may hold `+` or `#`"));
    }
    Ok(())
}

/// Refuses a filter that cannot be subscribed to.
pub fn check_filter(filter: &str) -> Result<(), Error> {
    check_text("filter", filter)?;
    let plain = match fieldtest_core::topic::shared(filter) {
        Some((_, plain)) => plain,
        None if filter.starts_with("$share/") => "",
        None => filter,
    };
    if plain.is_empty() {
        return Err(invalid("filter", filter, "write `$share/GROUP/FILTER`"));
    }
    let last = plain.matches('/').count();
    for (position, level) in plain.split('/').enumerate() {
        if level.contains(['+', '#']) && level != "+" && (level != "#" || position != last) {
            let rule = "`+` stands alone in a level, and `#` alone in the last";
            return Err(invalid("filter", filter, rule));
        }
    }
    Ok(())
}

/// Refuses text, such as a device's name, that would not stay one plain level inside a topic.
pub fn check_level(level: &str) -> Result<(), Error> {
    check_text("topic level", level)?;
    if level.contains(['/', '+', '#']) {
        return Err(invalid("topic level", level, "it holds `/`, `+` or `#`"));
    }
    Ok(())
}

/// Brokers close the connection over a string that fails this (MQTT 5, section 1.5.4).
pub(crate) fn check_text(kind: &str, text: &str) -> Result<(), Error> {
    if text.is_empty() {
        Err(invalid(kind, text, "it is empty"))
    } else if text.len() > usize::from(u16::MAX) {
        Err(invalid(kind, text, "it is over 65,535 bytes"))
    } else if text.contains(char::is_control) {
        Err(invalid(kind, text, "it holds a control character"))
    } else if text.contains(|c| matches!(c, '\u{fdd0}'..='\u{fdef}') || u32::from(c) & 0xfffe == 0xfffe) {
        Err(invalid(kind, text, "it holds a Unicode non-character"))
    } else {
        Ok(())
    }
}

fn invalid(kind: &str, text: &str, why: &str) -> Error {
    let start: String = text.chars().take(100).collect();
    Error::Invalid(format!("{start:?} is not an MQTT {kind}: {why}"))
}
