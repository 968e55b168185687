//! Which MQTT topics a filter takes in (MQTT 5, sections 4.7 and 4.8).

/// Whether a message on `topic` reaches a subscription to `filter`, which may be a shared one.
pub fn matches(filter: &str, topic: &str) -> bool {
    let filter = shared(filter).map_or(filter, |(_, filter)| filter);
    if topic.starts_with('$') && filter.starts_with(['+', '#']) {
        return false;
    }
    let mut levels = topic.split('/');
    for wanted in filter.split('/') {
        if wanted == "#" {
            return true;
        }
        if !levels.next().is_some_and(|level| wanted == "+" || wanted == level) {
            return false;
        }
    }
    levels.next().is_none()
}

/// The group and the filter of `$share/GROUP/FILTER`.
pub fn shared(filter: &str) -> Option<(&str, &str)> {
    filter
        .strip_prefix("$share/")?
        .split_once('/')
        .filter(|(group, _)| !group.is_empty() && !group.contains(['+', '#']))
}
