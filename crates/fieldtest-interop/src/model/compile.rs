//! From a definition to a machine.

use std::collections::BTreeMap;
use std::sync::Arc;

use fieldtest_core::Verdict;
use indexmap::{IndexMap, IndexSet};
use jsonschema::{PatternOptions, Validator};
use rustc_hash::FxHashMap;

use super::architecture::{ANYONE, TESTER};
use super::draft::{Draft, Problems};
use super::load::unknown;
use super::pattern::{Part, Pattern, Placed};
use super::trigger::Sending;
use super::{Action, Edge, Machine, Model, State, check};
use crate::definition::{Definition, Transition};
use crate::rule::parse::Vocabulary;
use crate::rule::predicate::{Operand, Predicate, Relation};
use crate::rule::selector::Source;
use crate::rule::template::is_name;
use crate::rule::value::Value;
use crate::{Architecture, Error, Loader, Rule, mask};

/// Which messages fit which parts of a transition is kept in one word.
const MAX_IN_ANY_ORDER: usize = 64;

pub(super) fn model(draft: Draft, loader: &Loader) -> Result<Model, Error> {
    let Draft { definition, places } = draft;
    let places = Arc::new(places);
    let mut problems = Problems::new(&places);
    let mut architecture = Architecture::new(&definition, loader, &mut problems);
    let headers = definition.transitions.iter().flat_map(|transition| &transition.send).flat_map(|send| &send.headers);
    architecture.secrets.extend(headers.filter(|(name, _)| mask::is_credential(name)).map(|(_, value)| value.clone()));
    let vocabulary = Vocabulary {
        fields: loader.fields.clone(),
        namespaces: definition.namespaces.clone().into_iter().collect(),
        schemas: schemas(&definition, &mut problems),
        architecture: Arc::new(architecture),
    };
    if definition.start.is_empty() {
        problems.add("", "the model needs a `start` state");
    }
    problems.none_so_far()?;

    let ends = definition.transitions.iter().flat_map(|transition| [&transition.from, &transition.to]);
    let names: IndexSet<&String> = [&definition.start].into_iter().chain(ends).collect();
    let mut compiler = Compiler {
        definition: &definition,
        vocabulary: &vocabulary,
        loader,
        names,
        rules: FxHashMap::default(),
        problems,
    };
    let edges = definition.transitions.iter().enumerate().filter_map(|(i, t)| compiler.edge(i, t)).collect();
    let mut states: Vec<_> =
        compiler.names.iter().map(|&name| State { name: name.clone(), ..State::default() }).collect();
    compiler.mark_ends(&mut states);
    let never = compiler.forbid(&mut states);
    let key = definition.key.iter().enumerate();
    let key = key
        .filter_map(|(i, text)| compiler.problems.unless_ok(format_args!("key/{i}"), vocabulary.selector(text)))
        .collect();
    let Compiler { mut problems, names, .. } = compiler;
    drop(names);
    problems.none_so_far()?;

    let variables = loader.all_variables(&definition);
    let given = variables.iter().map(|(name, json)| (name.clone(), Value::of_field(json).into_owned())).collect();
    let never_anywhere = (0..never.len()).filter(|&index| definition.never[index].states.is_empty()).collect();
    let mut machine =
        Machine { definition, vocabulary, given, places: places.clone(), states, edges, never, never_anywhere, key };
    connect(&mut machine);
    check::machine(&machine, loader, &mut problems);
    problems.none_so_far().map(|()| Model(Arc::new(machine)))
}

fn schemas(definition: &Definition, problems: &mut Problems<'_>) -> BTreeMap<String, Arc<Validator>> {
    const REGEX_HINT: &str = "; a pattern has no look-around or back-reference, and a plain `-` goes last in a class";
    let options = || jsonschema::options().with_pattern_options(PatternOptions::regex());
    let compiled = definition.schemas.iter().filter_map(|(name, schema)| {
        let validator = options().build(schema).map_err(|error| {
            let hint = if error.to_string().contains("\"regex\"") { REGEX_HINT } else { "" };
            format!("`{name}` is not a usable JSON Schema: {error}{hint}")
        });
        Some((name.clone(), Arc::new(problems.unless_ok(format_args!("schemas/{name}"), validator)?)))
    });
    compiled.collect()
}

/// Gives each state its transitions and its alarm.
fn connect(machine: &mut Machine) {
    machine.edges.iter().enumerate().for_each(|(index, edge)| machine.states[edge.from].out.push(index));
    for state in 0..machine.states.len() {
        let out = machine.states[state].out.iter().map(|&index| (index, &machine.edges[index]));
        let timed = out.clone().filter_map(|(index, edge)| match edge.action {
            Action::After(delay) => Some((delay, Some(index))),
            _ => None,
        });
        let awaited = out.filter(|(_, edge)| !edge.patterns().is_empty() && !machine.is_failing(edge));
        let deadlines: Option<Vec<_>> = awaited.map(|(_, edge)| edge.within).collect();
        let alarm = timed.min().or_else(|| Some((deadlines?.into_iter().max()?, None)));
        machine.states[state].alarm = alarm;
    }
}

struct Compiler<'a, 'p> {
    definition: &'a Definition,
    vocabulary: &'a Vocabulary,
    loader: &'a Loader,
    names: IndexSet<&'a String>,
    /// Long models repeat their rules, and each is read and kept once.
    rules: FxHashMap<String, Result<Arc<Rule>, String>>,
    problems: Problems<'p>,
}

impl Compiler<'_, '_> {
    fn state(&mut self, path: &str, name: &String) -> Option<usize> {
        if self.problems.is_full() {
            return None;
        }
        let index = self.names.get_index_of(name).ok_or_else(|| unknown("state of a transition", name, &self.names));
        self.problems.unless_ok(path, index)
    }

    fn mark_ends(&mut self, states: &mut [State]) {
        let Definition { pass, fail, reports, .. } = self.definition;
        for (list, names, verdict) in [("pass", pass, Verdict::Pass), ("fail", fail, Verdict::Fail)] {
            for (index, name) in names.iter().enumerate() {
                let path = format!("{list}/{index}");
                let before = self.state(&path, name).and_then(|state| states[state].end.replace(verdict));
                if before.is_some_and(|before| before != verdict) {
                    self.problems.add(&path, format!("`{name}` is under both `pass` and `fail`"));
                }
            }
        }
        reports.keys().for_each(|name| _ = self.state(&format!("reports/{name}"), name));
    }

    fn forbid(&mut self, states: &mut [State]) -> Vec<Pattern> {
        let mut patterns = Vec::new();
        for (index, never) in self.definition.never.iter().enumerate() {
            let path = format!("never/{index}");
            let named = never.states.iter().filter_map(|name| self.state(&format!("{path}/in"), name));
            named.collect::<IndexSet<_>>().into_iter().for_each(|state| states[state].never.push(index));
            patterns.push(self.pattern(path, &never.when, &IndexMap::new()));
        }
        patterns
    }

    fn edge(&mut self, index: usize, transition: &Transition) -> Option<Edge> {
        let path = format!("transitions/{index}");
        let Transition { from, to, when, capture, any_order, send, within, after, times, exit, .. } = transition;
        let observes = !when.is_empty() || !any_order.is_empty();
        let kinds = [!when.is_empty(), !any_order.is_empty(), send.is_some(), after.is_some(), *exit];
        let faults = [
            (
                kinds.iter().filter(|&&has| has).count() != 1,
                "needs exactly one of `when`, `any_order`, `send`, `after` and `exit`",
            ),
            (!capture.is_empty() && when.is_empty(), "has `capture` but no `when` to capture from"),
            (within.is_some() && !observes, "has `within` but awaits nothing; put it on the transition that awaits"),
            (times.is_some() && !observes && send.is_none(), "has `times` but neither awaits nor sends"),
            (after.is_some_and(|delay| delay.as_micros() == 0), "has an `after` of no time"),
            (any_order.len() > MAX_IN_ANY_ORDER, "has more than 64 messages in any order"),
        ];
        if let Some((_, fault)) = faults.iter().find(|(is_there, _)| *is_there) {
            self.problems.add(&path, format!("the transition from `{from}` to `{to}` {fault}"));
            return None;
        }
        let action = match (send, after) {
            (Some(trigger), _) => {
                let sending = Sending::new(trigger, self.vocabulary, self.loader);
                Action::Send(Box::new(self.problems.unless_ok(format_args!("{path}/send"), sending)?))
            }
            (_, Some(delay)) => Action::After(*delay),
            _ if *exit => Action::Exit,
            _ if any_order.is_empty() => Action::Observe(vec![self.pattern(path, when, capture)]),
            _ => {
                let parts = any_order.iter().enumerate();
                Action::Observe(
                    parts.map(|(i, p)| self.pattern(format!("{path}/any_order/{i}"), &p.when, &p.capture)).collect(),
                )
            }
        };
        let (from, to) = (self.names.get_index_of(from)?, self.names.get_index_of(to)?);
        Some(Edge { from, to, action, within: *within, times: *times })
    }

    fn pattern(&mut self, path: String, when: &[String], capture: &IndexMap<String, String>) -> Pattern {
        let (mut rules, mut captures) = (Vec::with_capacity(when.len() + capture.len()), Vec::new());
        if when.is_empty() {
            self.problems.add(&path, "`when` needs at least one rule");
        }
        for (index, text) in when.iter().enumerate() {
            let rule = self.rules.get(text).cloned().unwrap_or_else(|| {
                let rule = self.vocabulary.rule(text).and_then(|rule| self.check_names(&rule).map(|()| rule));
                let rule = rule.map(|rule| self.shared(rule, None));
                self.rules.entry(text.clone()).or_insert(rule).clone()
            });
            rules.extend(self.placed(&path, Part::When(index), rule));
        }
        for (name, text) in capture {
            let rule = match self.vocabulary.selector(text) {
                Ok(_) if !is_name(name) => Err(format!("`{name}` cannot be a variable's name")),
                selector => selector.map(|selector| self.shared(Rule::capture(name, text, selector), Some(name))),
            };
            let name = Arc::<str>::from(name.as_str());
            captures.extend(self.placed(&path, Part::Capture(name.clone()), rule).map(|rule| (name, rule)));
        }
        Pattern::new(path, rules, captures)
    }

    /// Finishes a rule. It is secret if it reads a secret variable, or `sets` one.
    fn shared(&self, mut rule: Rule, sets: Option<&str>) -> Arc<Rule> {
        let is_secret = |name: &str| self.definition.secrets.iter().any(|secret| secret == name);
        rule.is_secret |= rule.variables().into_iter().chain(sets).any(is_secret);
        Arc::new(rule)
    }

    fn placed(&mut self, path: &str, part: Part, rule: Result<Arc<Rule>, String>) -> Option<Placed> {
        let mut rule = self.problems.unless_ok(format_args!("{path}/{part}"), rule)?;
        if rule.label.contains(mask::MASK) {
            // Masked traces keep results by label, and two rules may differ only in what was masked.
            Arc::make_mut(&mut rule).key = format!("{path}/{part}: {}", rule.label).into();
        }
        Some((rule, part))
    }

    /// A misspelt party would never match, and its silence would be blamed on someone.
    fn check_names(&self, rule: &Rule) -> Result<(), String> {
        let architecture = &self.vocabulary.architecture;
        let (what, known): (_, Vec<&str>) = match rule.selector.source {
            Source::Sender | Source::Receiver if !architecture.components().is_empty() => {
                let addressed =
                    self.definition.transitions.iter().flat_map(|t| &t.send).filter(|send| send.url.is_some());
                let parties = architecture.components().iter().chain(addressed.map(|send| &send.to));
                ("component", parties.map(String::as_str).chain([TESTER, ANYONE]).collect())
            }
            Source::Interface(_) => ("interface", architecture.interfaces().iter().map(|i| i.name.as_str()).collect()),
            Source::Kind => ("kind of message", vec!["message", "request", "reply", "control"]),
            _ => return Ok(()),
        };
        let is_exact = matches!(rule.predicate, Predicate::Related(Relation::Equal, _) | Predicate::OneOf(_));
        let mut named = rule.predicate.operands().iter().filter_map(Operand::literal_text);
        named.find(|name| is_exact && !known.contains(name)).map_or(Ok(()), |name| Err(unknown(what, name, known)))
    }
}
