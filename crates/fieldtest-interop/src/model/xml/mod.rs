//! Imports the XML models of ModelInterop, the interoperability paper's own tool.

mod element;
mod guards;
mod messages;
mod references;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use fieldtest_core::{Located, Location, xml};
use indexmap::IndexMap;

use self::element::Element;
use super::draft::{Draft, Lines, MAX_PROBLEMS, Places};
use super::load::unknown;
use crate::Error;
use crate::definition::{Component, Definition, Transition, Unrelated, VERSION};

const MAX_NODES: u32 = 2_000_000;

/// A value that a later state takes from the message that an earlier one judged.
struct Kept {
    state: String,
    selector: String,
    used_in: Vec<String>,
    location: Location,
}

#[derive(Default)]
struct Importer {
    definition: Definition,
    places: Places,
    /// Each component's host name or IP address.
    addresses: IndexMap<String, String>,
    /// The states' labels, by their lower case.
    labels: IndexMap<String, String>,
    /// The state whose transitions are being read.
    state: String,
    /// By the name of the variable that stands for each.
    kept: IndexMap<String, Kept>,
    problems: Vec<Located>,
}

pub(super) fn import(text: &str) -> Result<Draft, Error> {
    let document =
        xml::parse(text, MAX_NODES).map_err(|p| Located::at(p.location, format!("the file {}", p.message)))?;
    let lines = Lines::new(text);
    let root = Element::new(document.root_element(), &lines);
    if root.name() != "pattern" {
        return Err(root.problem(format!("a ModelInterop model starts with <pattern>, not <{}>", root.name())).into());
    }
    let definition = Definition { version: Some(VERSION), unrelated: Unrelated::Fail, ..Definition::default() };
    let mut importer = Importer { definition, ..Importer::default() };
    importer.pattern(root.holding(&["patterndata", "architecture", "behaviour"])?)?;
    importer.capture_kept_values();
    importer.name_senders();
    let Importer { definition, places, problems, .. } = importer;
    if problems.is_empty() { Ok(Draft { definition, places }) } else { Err(Error::Invalid(problems)) }
}

impl Importer {
    fn pattern(&mut self, root: Element<'_>) -> Result<(), Located> {
        for data in root.list("patterndata", "data")? {
            let data = data.holding(&["name", "value"])?;
            self.definition.variables.insert(variable_name(&data.text_of("name")?), data.text_of("value")?.into());
        }
        root.list("architecture", "component")?.into_iter().try_for_each(|component| self.component(component))?;
        let states = root.list("behaviour", "state")?;
        for state in &states {
            let label = state.text_of("label")?;
            if self.labels.insert(label.to_ascii_lowercase(), label.clone()).is_some() {
                return Err(state.problem(format!("a state is already called `{label}`")));
            }
        }
        for state in &states {
            self.state(state.holding(&["label", "type", "transition", "success", "report"])?)?;
            if self.problems.len() >= MAX_PROBLEMS {
                return Ok(());
            }
        }
        let named: HashSet<_> = self.definition.transitions.iter().flat_map(|t| [&t.from, &t.to]).collect();
        if let Some((label, state)) = self.labels.values().zip(&states).find(|(label, _)| !named.contains(label)) {
            self.problems.push(state.problem(format!("the state `{label}` cannot be reached: no transition names it")));
        }
        if self.definition.start.is_empty() {
            return Err(root.problem("no state is of type `start` or `triggerstart`"));
        }
        Ok(())
    }

    fn component(&mut self, element: Element<'_>) -> Result<(), Located> {
        let element = element.holding(&["id", "address", "interface", "link"])?;
        let (name, mut component) = (element.text_of("id")?, Component::default());
        for interface in element.children("interface") {
            let interface = interface.holding(&["id", "url", "protocol"])?;
            let (id, url) = (interface.text_of("id")?, interface.text_of("url")?);
            let url = match interface.optional_text("protocol").unwrap_or_default().to_lowercase().as_str() {
                "" | "http" | "soap" | "coap" => url,
                "mqtt" => url.replacen("http", "mqtt", usize::from(url.starts_with("http"))),
                other => return Err(interface.problem(format!("the protocol `{other}` is not http, coap or mqtt"))),
            };
            self.places.noted_mut().insert(format!("components/{name}/interfaces/{id}"), interface.location());
            if component.interfaces.insert(id.clone(), url).is_some() {
                return Err(interface.problem(format!("`{name}` already has an interface `{id}`")));
            }
        }
        self.addresses.insert(name.clone(), element.optional_text("address").unwrap_or_default());
        let earlier = self.definition.components.insert(name.clone(), component);
        earlier.map_or(Ok(()), |_| Err(element.problem(format!("a component is already called `{name}`"))))
    }

    /// Labels ignore case.
    fn label(&self, name: &str) -> Result<String, String> {
        let label = self.labels.get(&name.to_ascii_lowercase());
        label.cloned().ok_or_else(|| unknown("state", name, self.labels.values()))
    }

    fn state(&mut self, state: Element<'_>) -> Result<(), Located> {
        self.state = state.text_of("label")?;
        let kind = state.text_of("type")?.to_lowercase();
        match kind.as_str() {
            "start" | "triggerstart" if self.definition.start.is_empty() => self.definition.start = self.state.clone(),
            "start" | "triggerstart" => {
                return Err(state.problem(format!("`{}` is already the start", self.definition.start)));
            }
            "end" => self.end(state)?,
            "normal" | "trigger" | "loop" => {}
            other => return Err(state.problem(format!("states of type `{other}` are not supported"))),
        }
        let first = self.definition.transitions.len();
        for element in state.children("transition") {
            match self.transition(element, &kind) {
                Ok(transition) => self.definition.transitions.push(transition),
                Err(problem) => {
                    self.problems.push(problem);
                    let to = element.optional_text("to").and_then(|to| self.label(&to).ok()).unwrap_or_default();
                    self.definition.transitions.push(Transition::new(&self.state, &to));
                }
            }
        }
        // The count is written on the way out, and belongs on the transition that is repeated.
        let own = &mut self.definition.transitions[first..];
        let times = own.iter_mut().find(|transition| transition.exit).and_then(|exit| exit.times.take());
        own.iter_mut().filter(|transition| transition.send.is_some()).for_each(|repeated| repeated.times = times);
        Ok(())
    }

    fn end(&mut self, state: Element<'_>) -> Result<(), Located> {
        match state.optional_text("success").unwrap_or_default().to_lowercase().as_str() {
            "" | "true" => self.definition.pass.push(self.state.clone()),
            "false" => self.definition.fail.push(self.state.clone()),
            other => return Err(state.problem(format!("<success> is `{other}`, and must be true or false"))),
        }
        let report = state.optional_text("report").filter(|report| !report.is_empty() && report != "null");
        self.definition.reports.extend(report.map(|report| (self.state.clone(), report)));
        Ok(())
    }

    fn transition(&mut self, element: Element<'_>, kind: &str) -> Result<Transition, Located> {
        let element = element.holding(&["to", "guards", "message", "report"])?;
        let path = format!("transitions/{}", self.definition.transitions.len());
        self.places.noted_mut().insert(path.clone(), element.location());
        let to = self.label(&element.text_of("to")?).map_err(|message| element.problem(message))?;
        let mut transition = Transition::new(&self.state, &to);
        let sends = kind.starts_with("trigger") || kind == "loop";
        match element.children("message").next() {
            Some(message) if sends => return Ok(transition.send(self.message(message)?)),
            Some(_) => return Err(element.problem(format!("a state of type `{kind}` cannot send a <message>"))),
            None if sends && kind != "loop" => return Err(element.problem("a trigger's transition needs a <message>")),
            None => {}
        }
        let guards: Vec<_> = element.children("guards").flat_map(Element::all_children).collect();
        for guard in &guards {
            let guard = guard.holding(&["param", "value"])?;
            let (param, value) = (guard.text_of("param")?, guard.text_of("value")?);
            let number = || match value.parse() {
                Ok(number) if guards.len() == 1 && number <= u64::from(u32::MAX) => Ok(number),
                _ => Err(guard.problem(format!("`{param}` must be a whole number, and the transition's only guard"))),
            };
            if guard.name() == "counter" {
                return Ok(transition.times(number()?).exit());
            }
            if param.eq_ignore_ascii_case("timeout") {
                return Ok(transition.after(Duration::from_millis(number()?)));
            }
            match self.guard(guard, &param, &value) {
                Ok(rules) => rules.into_iter().for_each(|rule| {
                    self.places.noted_mut().insert(format!("{path}/when/{}", transition.when.len()), guard.location());
                    transition.when.push(rule);
                }),
                Err(message) => self.problems.push(guard.children("value").next().unwrap_or(guard).problem(message)),
            }
        }
        // There, a transition with no guards is never taken.
        Ok(if guards.is_empty() { transition.when("sender not exists") } else { transition })
    }

    /// There, parties are only addresses, so a model can say that a trigger's reply goes to one of its components.
    fn name_senders(&mut self) {
        let mut rules_from = HashMap::<_, Vec<_>>::new();
        for Transition { from, when, .. } in &self.definition.transitions {
            rules_from.entry(from.clone()).or_default().extend(when.clone());
        }
        for transition in &mut self.definition.transitions {
            let Some(trigger) = &mut transition.send else { continue };
            let Some(rules) = rules_from.get(&transition.to) else { continue };
            let is_answered = |name: &&String| rules.contains(&format!("receiver == {}", guards::quoted(name)));
            let awaits_reply =
                rules.iter().any(|rule| ["kind == \"reply\"", "status ", "code "].iter().any(|r| rule.starts_with(r)));
            trigger.from = self.addresses.keys().find(is_answered).filter(|_| awaits_reply).cloned();
        }
    }
}

fn variable_name(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_alphanumeric() && !"_-.".contains(c), "_");
    if crate::rule::template::is_name(&name) { name } else { format!("_{name}") }
}
