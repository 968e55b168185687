//! Generator strings, such as `random(edge_coverage(100) and reached_vertex(v_Home))`.

use std::time::Duration;

use fieldtest_core::text::suggest;

const DEEPEST: usize = 32;

/// How the next edge is chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Generator {
    Random,
    Weighted,
    Quick,
    Shortest,
    Tour,
    Predefined,
}

/// Names are compared without case or underscores, and with or without a last `path`.
const GENERATORS: [(&str, Generator); 7] = [
    ("random", Generator::Random),
    ("weighted_random", Generator::Weighted),
    ("quick_random", Generator::Quick),
    ("a_star", Generator::Shortest),
    ("shortest_all_paths", Generator::Tour),
    ("new_york_street_sweeper", Generator::Tour),
    ("predefined_path", Generator::Predefined),
];

const CONDITIONS: [&str; 11] = [
    "edge_coverage",
    "vertex_coverage",
    "requirement_coverage",
    "dependency_edge_coverage",
    "reached_vertex",
    "reached_edge",
    "reached_shared_state",
    "length",
    "time_duration",
    "never",
    "predefined_path",
];

/// When a generator stops.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Condition<G> {
    Goal(G),
    All(Vec<Condition<G>>),
    Any(Vec<Condition<G>>),
}

/// One stop condition, as written.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Stop {
    /// These three are percentages.
    Edges(f64),
    Vertices(f64),
    Requirements(f64),
    /// Every edge with this dependency or more.
    Dependency(f64),
    Vertex(String),
    Edge(String),
    SharedState(String),
    Length(usize),
    Time(Duration),
    Never,
    Predefined,
}

type Parsed<T> = Result<T, String>;

/// The generators of a string, which run one after another.
pub(super) fn parse(text: &str) -> Parsed<Vec<(Generator, Condition<Stop>)>> {
    let mut parser = Parser { rest: text };
    let mut stages = vec![parser.stage()?];
    while !parser.rest.trim().is_empty() {
        stages.push(parser.stage()?);
    }
    Ok(stages)
}

fn plain(name: &str) -> String {
    let name = name.to_lowercase().replace('_', "");
    name.strip_suffix("path").unwrap_or(&name).to_owned()
}

struct Parser<'t> {
    rest: &'t str,
}

impl<'t> Parser<'t> {
    fn eat(&mut self, sign: &str) -> bool {
        self.rest.trim_start().strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, sign: &str) -> Parsed<()> {
        if self.eat(sign) { Ok(()) } else { Err(self.expected(&format!("`{sign}`"))) }
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what} before `{rest}`"),
        }
    }

    fn peek_word(&self) -> (&'t str, &'t str) {
        let text = self.rest.trim_start();
        text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()))
    }

    /// The position among `known` of the next word.
    fn name(&mut self, what: &str, known: &[&str]) -> Parsed<usize> {
        let (word, rest) = self.peek_word();
        if word.is_empty() {
            return Err(self.expected(&format!("a {what}")));
        }
        self.rest = rest;
        let position = known.iter().position(|name| plain(name) == plain(word));
        position.ok_or_else(|| format!("`{word}` is not a {what}{}", suggest(word, known)))
    }

    fn stage(&mut self) -> Parsed<(Generator, Condition<Stop>)> {
        let generator = GENERATORS[self.name("generator", &GENERATORS.map(|(name, _)| name))?].1;
        self.expect("(")?;
        if generator == Generator::Tour && self.eat(")") {
            return Ok((generator, Condition::Goal(Stop::Edges(100.0))));
        }
        let condition = self.condition(0)?;
        self.expect(")")?;
        Ok((generator, condition))
    }

    fn joins(&mut self, word: &str, sign: &str) -> bool {
        let (next, rest) = self.peek_word();
        next.eq_ignore_ascii_case(word).then(|| self.rest = rest).is_some() || self.eat(sign)
    }

    /// `and` binds more tightly than `or`.
    fn condition(&mut self, depth: usize) -> Parsed<Condition<Stop>> {
        let mut any = Vec::new();
        while any.is_empty() || self.joins("or", "||") {
            let mut all = Vec::new();
            while all.is_empty() || self.joins("and", "&&") {
                all.push(self.operand(depth)?);
            }
            any.push(if all.len() == 1 { all.remove(0) } else { Condition::All(all) });
        }
        Ok(if any.len() == 1 { any.remove(0) } else { Condition::Any(any) })
    }

    fn operand(&mut self, depth: usize) -> Parsed<Condition<Stop>> {
        if !self.eat("(") {
            return self.stop().map(Condition::Goal);
        }
        if depth == DEEPEST {
            return Err(format!("brackets nest more than {DEEPEST} deep"));
        }
        let inner = self.condition(depth + 1)?;
        self.expect(")").map(|()| inner)
    }

    fn stop(&mut self) -> Parsed<Stop> {
        let name = CONDITIONS[self.name("stop condition", &CONDITIONS)?];
        let mut argument = "";
        if self.eat("(") {
            (argument, self.rest) = self.rest.split_once(')').ok_or("expected `)` at the end")?;
            argument = argument.trim().trim_matches(['"', '\'']);
        }
        let wrong = |wanted: &str| format!("`{name}` takes {wanted}, not `{argument}`");
        let number = argument.trim_end_matches('%').parse::<f64>().ok();
        let percent =
            number.filter(|share| (0.0..=100.0).contains(share)).ok_or_else(|| wrong("a number from 0 to 100"));
        Ok(match name {
            "edge_coverage" => Stop::Edges(percent?),
            "vertex_coverage" => Stop::Vertices(percent?),
            "requirement_coverage" => Stop::Requirements(percent?),
            "dependency_edge_coverage" => Stop::Dependency(percent?),
            "reached_vertex" => Stop::Vertex(argument.into()),
            "reached_edge" => Stop::Edge(argument.into()),
            "reached_shared_state" => Stop::SharedState(argument.into()),
            "length" => Stop::Length(argument.parse().map_err(|_| wrong("a whole number"))?),
            "time_duration" => Stop::Time(
                number.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or_else(|| wrong("seconds"))?,
            ),
            "never" => Stop::Never,
            _ => Stop::Predefined,
        })
    }
}
