//! Topic patterns such as `tele/{device}/STATE`.

use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Device,
    Firmware,
    Metric,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Level {
    /// What the level must be, if anything.
    text: Option<String>,
    gives: Option<Part>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Pattern {
    before: Vec<Level>,
    /// A part that spans any number of levels, and the levels after it.
    spanning: Option<(Option<Part>, Vec<Level>)>,
}

/// What a topic says, by [`Part`].
pub(super) type Captures<'a> = [Option<&'a str>; 3];

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        let (mut before, mut spanning) = (Vec::new(), None);
        for level in pattern.split('/') {
            let parsed = match level.strip_prefix('{').and_then(|level| level.strip_suffix('}')) {
                _ if spanning.is_none() && (level == "#" || level == "{device...}") => {
                    spanning = Some(((level != "#").then_some(Part::Device), Vec::new()));
                    continue;
                }
                Some(inner) => Level::named(inner),
                None if level == "+" => Some(Level { text: None, gives: None }),
                None => {
                    (!level.contains(['+', '#', '{', '}'])).then(|| Level { text: Some(level.into()), gives: None })
                }
            };
            spanning.as_mut().map_or(&mut before, |(_, after)| after).push(parsed.ok_or_else(|| {
                format!(
                    "`{level}` in `{pattern}` is not a topic level: write text, `+`, `{{device}}`, `{{firmware}}` or \
                     `{{metric}}`, or once `#` or `{{device...}}`"
                )
            })?);
        }
        Ok(Self { before, spanning })
    }
}

impl Level {
    fn named(inner: &str) -> Option<Self> {
        let (name, text) = inner.split_once('=').map_or((inner, None), |(name, text)| (name, Some(text.to_owned())));
        let parts = [("device", Part::Device), ("firmware", Part::Firmware), ("metric", Part::Metric)];
        parts.iter().find(|(known, _)| *known == name).map(|(_, part)| Self { text, gives: Some(*part) })
    }

    fn accept<'a>(&self, level: &'a str, captures: &mut Captures<'a>) -> Option<()> {
        if let Some(part) = self.gives {
            captures[part as usize] = Some(level);
        }
        self.text.as_ref().is_none_or(|text| text == level).then_some(())
    }
}

impl Pattern {
    /// `levels` is `topic` split at each `/`.
    #[inline]
    pub(super) fn captures<'a>(&self, topic: &'a str, levels: &[&'a str]) -> Option<Captures<'a>> {
        let after = self.spanning.as_ref().map(|(_, after)| after);
        if after.map_or(levels.len() != self.before.len(), |after| levels.len() <= self.before.len() + after.len()) {
            return None;
        }
        let (mut captures, mut start, mut end) = (Captures::default(), 0, topic.len());
        for (wanted, level) in self.before.iter().zip(levels) {
            wanted.accept(level, &mut captures)?;
            start += level.len() + 1;
        }
        for (wanted, level) in after.into_iter().flatten().rev().zip(levels.iter().rev()) {
            wanted.accept(level, &mut captures)?;
            end -= level.len() + 1;
        }
        if let Some((Some(part), _)) = self.spanning {
            captures[part as usize] = Some(&topic[start..end]);
        }
        Some(captures)
    }

    pub(super) fn gives_device(&self) -> bool {
        let after = self.spanning.iter().flat_map(|(_, after)| after);
        matches!(self.spanning, Some((Some(_), _)))
            || self.before.iter().chain(after).any(|l| l.gives == Some(Part::Device))
    }

    /// The narrowest MQTT filter that takes in every topic of this pattern.
    pub(super) fn filter(&self) -> String {
        let levels = self.before.iter().map(|level| level.text.as_deref().unwrap_or("+"));
        levels.chain(self.spanning.iter().map(|_| "#")).collect::<Vec<_>>().join("/")
    }

    /// Replaces the fixed levels that `rename` has a new text for, which may be several levels.
    pub(super) fn renamed<'a>(&mut self, prefix: Option<&str>, rename: impl Fn(&str) -> Option<&'a String>) {
        let fixed = |text: &str| text.split('/').map(|text| Level { text: Some(text.into()), gives: None }).collect();
        let renamed =
            |level: Level| level.text.as_deref().and_then(&rename).map_or_else(|| vec![level], |new| fixed(new));
        let before = self.before.drain(..).flat_map(renamed);
        self.before = prefix.into_iter().flat_map(fixed).chain(before).collect();
        if let Some((_, after)) = &mut self.spanning {
            *after = after.drain(..).flat_map(renamed).collect();
        }
    }
}

/// The filters, less those whose topics all belong to another.
pub(crate) fn without_repeats(all: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut filters: Vec<String> = Vec::new();
    for filter in all {
        if !filters.iter().any(|kept| covers(kept, &filter)) {
            filters.retain(|kept| !covers(&filter, kept));
            filters.push(filter);
        }
    }
    filters
}

fn covers(wide: &str, narrow: &str) -> bool {
    let mut levels = narrow.split('/');
    for wanted in wide.split('/') {
        match levels.next() {
            _ if wanted == "#" => return true,
            Some(level) if level != "#" && (wanted == "+" || wanted == level) => {}
            _ => return false,
        }
    }
    levels.next().is_none()
}
