//! References to components, pattern data and earlier messages.

use std::collections::HashSet;

use fieldtest_core::Located;

use super::element::Element;
use super::guards::Parameter;
use super::{Importer, Kept, variable_name};
use crate::model::COUNTER;
use crate::model::load::unknown;

pub(super) enum Reference {
    /// `component.C.address`
    Address(String),
    /// `component.C.I`
    Interface(String, String),
    /// `patterndata.NAME`
    Data(String),
    /// Text, in which references have become `{{variables}}`.
    Text(String),
}

fn after<'a>(prefix: &str, text: &'a str) -> Option<&'a str> {
    text.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix)).map(|(_, rest)| rest)
}

impl Importer {
    /// A guard's value or a message's field, which may be one bare reference.
    pub(super) fn whole_value(&mut self, text: &str, element: Element<'_>) -> Result<Reference, String> {
        let enclosed = text.starts_with("$$") && text.ends_with("$$") && !text.trim_matches('$').contains("$$");
        let bare = if enclosed { text.trim_matches('$') } else { text };
        match self.named(bare)? {
            Some(reference) => Ok(reference),
            None => self
                .expand(&if enclosed { format!("$${bare}$$") } else { text.to_owned() }, element)
                .map(Reference::Text),
        }
    }

    fn named(&self, text: &str) -> Result<Option<Reference>, String> {
        if let Some(name) = after("patterndata.", text) {
            let (variables, name) = (&self.definition.variables, variable_name(name));
            let found = variables.keys().find(|own| own.eq_ignore_ascii_case(&name)).cloned();
            return found
                .map(|name| Some(Reference::Data(name)))
                .ok_or_else(|| unknown("pattern datum", &name, variables.keys()));
        }
        let Some((name, part)) = after("component.", text).and_then(|rest| rest.rsplit_once('.')) else {
            return Ok(None);
        };
        let components = &self.definition.components;
        let found = components
            .get_key_value(name)
            .or_else(|| components.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)));
        let (name, component) = found.ok_or_else(|| {
            let known = components.keys().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
            format!("no component is called `{name}`; there are {known}")
        })?;
        match component.interfaces.keys().find(|own| own.eq_ignore_ascii_case(part)) {
            Some(interface) => Ok(Some(Reference::Interface(name.clone(), interface.clone()))),
            None if part.eq_ignore_ascii_case("address") => Ok(Some(Reference::Address(name.clone()))),
            None => Err(unknown(&format!("interface of `{name}`"), part, component.interfaces.keys())),
        }
    }

    pub(super) fn as_text(&self, reference: &Reference) -> String {
        match reference {
            Reference::Data(name) => format!("{{{{{name}}}}}"),
            other => self.constant(other),
        }
    }

    /// The value as the file has it, for a place where a variable cannot stand.
    pub(super) fn constant(&self, reference: &Reference) -> String {
        match reference {
            Reference::Address(component) => self.addresses[component].clone(),
            Reference::Interface(component, name) => self.definition.components[component].interfaces[name].clone(),
            Reference::Data(name) => self.definition.variables[name].as_str().unwrap_or_default().to_owned(),
            Reference::Text(text) => text.clone(),
        }
    }

    /// The component and interface that a reference, or a URL written out, names.
    pub(super) fn interface(&self, reference: &Reference) -> Result<(String, String), String> {
        if let Reference::Interface(component, name) = reference {
            return Ok((component.clone(), name.clone()));
        }
        let url = self.constant(reference);
        let mut all = self.definition.components.iter().flat_map(|(c, own)| own.interfaces.iter().map(move |i| (c, i)));
        let found = all.find(|(_, (_, own))| own.trim_end_matches('/').eq_ignore_ascii_case(url.trim_end_matches('/')));
        found
            .map(|(component, (name, _))| (component.clone(), name.clone()))
            .ok_or_else(|| "no interface has this URL".to_owned())
    }

    /// Replaces each `$$reference$$`. Other dollars and bars are plain text.
    fn expand(&mut self, text: &str, element: Element<'_>) -> Result<String, String> {
        if text.contains("%counter.") {
            return Err("`%counter.STATE%` is not supported".to_owned());
        }
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("$$") {
            let after_dollars = after.trim_start_matches('$');
            let Some((inner, following)) = after_dollars.split_once("$$") else { break };
            expanded += before;
            (expanded, rest) = match self.enclosed(inner, element)? {
                Some(filled) => (expanded + &after[..after.len() - after_dollars.len()] + &filled, following),
                None => (expanded + "$$", after),
            };
        }
        Ok(expanded + rest)
    }

    fn enclosed(&mut self, inner: &str, element: Element<'_>) -> Result<Option<String>, String> {
        if after("test.", inner).is_some() {
            return Err(format!("`{inner}`: values from another model's run (`test.MODEL`) are not supported"));
        }
        if let Some(reference) = self.named(inner)? {
            return Ok(Some(self.as_text(&reference)));
        }
        let name = match inner.splitn(3, '|').collect::<Vec<_>>()[..] {
            [only] if only.eq_ignore_ascii_case(COUNTER) => COUNTER.to_owned(),
            [state, part, path] => match part.to_ascii_lowercase().as_str() {
                "content" => self.keep(state, &Parameter::content(path), element)?,
                "headers" => self.keep(state, &Parameter::new(path)?, element)?,
                _ => {
                    return Err(format!(
                        "`$${inner}$$` is not supported: only `content` and `headers` can be referred to"
                    ));
                }
            },
            _ => return Ok(None),
        };
        Ok(Some(format!("{{{{{name}}}}}")))
    }

    /// The variable for a value of the message that `state` judged.
    fn keep(&mut self, state: &str, parameter: &Parameter, element: Element<'_>) -> Result<String, String> {
        let (state, selector) = (self.label(state)?, parameter.selector());
        let known = self.kept.iter().find(|(_, kept)| kept.state == state && kept.selector == selector);
        let name = known.map(|(name, _)| name.clone()).unwrap_or_else(|| {
            let words = selector.trim_end_matches(" first").split(|c: char| !c.is_alphanumeric() && c != '-');
            let last = words.rev().find(|word| !word.is_empty() && *word != "text").unwrap_or("value");
            let candidates = (0..).map(|repeats| variable_name(&format!("{state}.{}{last}", "_".repeat(repeats))));
            candidates.into_iter().find(|name| !self.kept.contains_key(name)).unwrap_or_default()
        });
        let kept = Kept { state, selector, used_in: Vec::new(), location: element.location() };
        self.kept.entry(name.clone()).or_insert(kept).used_in.push(self.state.clone());
        Ok(name)
    }

    /// Captures each kept value on the transitions that lead to its use. An error branch need not have it.
    pub(super) fn capture_kept_values(&mut self) {
        let transitions = &mut self.definition.transitions;
        for (name, Kept { state, selector, used_in, location }) in std::mem::take(&mut self.kept) {
            let (mut leads_to_use, mut open) = (HashSet::new(), used_in);
            while let Some(next) = open.pop() {
                if leads_to_use.insert(next.clone()) && next != state {
                    open.extend(transitions.iter().filter(|t| t.to == next).map(|t| t.from.clone()));
                }
            }
            let mut is_captured = false;
            for (index, transition) in transitions.iter_mut().enumerate() {
                if transition.from == state && !transition.when.is_empty() && leads_to_use.contains(&transition.to) {
                    transition.capture.insert(name.clone(), selector.clone());
                    self.places.noted_mut().insert(format!("transitions/{index}/capture/{name}"), location.clone());
                    is_captured = true;
                }
            }
            if !is_captured && self.problems.is_empty() {
                self.problems
                    .push(Located::at(location, format!("`{state}` judges no message before this refers to it")));
            }
        }
    }
}
