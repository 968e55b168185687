//! The syntax of Graphviz's DOT, reduced to nodes and labelled edges that remember their lines.
//!
//! The DOT crates keep no positions, which a failure needs in order to name the model's line.

use crate::space::IndexSet;
use crate::{Located, Location};

const MAX_NESTING: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Drawing {
    /// The nodes' identifiers, in the order first met.
    pub(super) ids: IndexSet<String>,
    pub(super) nodes: Vec<Attributes>,
    pub(super) arrows: Vec<Arrow>,
}

#[derive(Debug)]
pub(super) struct Arrow {
    pub(super) from: usize,
    pub(super) to: usize,
    pub(super) attributes: Attributes,
    pub(super) line: u32,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Attributes {
    pub(super) label: Option<String>,
    /// Whether the label was written in angle brackets.
    pub(super) html: bool,
    /// Whether it is drawn as nothing or as a dot, as the tail of a start arrow is.
    pub(super) invisible: bool,
    /// Whether bars divide its label into fields.
    pub(super) record: bool,
}

#[derive(Debug, PartialEq)]
enum Token {
    Word(String),
    Quoted(String),
    Html(String),
    Arrow,
    Mark(char),
    End,
}

pub(super) fn parse(text: &str) -> Result<Drawing, Located> {
    let mut parser = Parser { rest: text, line: 1, token: Token::End, token_line: 1, drawing: Drawing::default() };
    parser.advance()?;
    parser.keyword("strict")?;
    if !parser.keyword("digraph")? {
        return Err(parser.error("a model in DOT begins with `digraph`"));
    }
    if parser.token != Token::Mark('{') {
        parser.text()?;
    }
    parser.body(Attributes::default(), Attributes::default(), 0)?;
    parser.mark(';')?;
    if parser.token != Token::End {
        return Err(parser.error("there is more after the graph's closing brace"));
    }
    Ok(parser.drawing)
}

struct Parser<'t> {
    rest: &'t str,
    line: u32,
    token: Token,
    token_line: u32,
    drawing: Drawing,
}

impl<'t> Parser<'t> {
    /// Reads `{ ... }` under the given defaults, and returns the nodes named in it.
    fn body(&mut self, mut node: Attributes, mut edge: Attributes, depth: usize) -> Result<Vec<usize>, Located> {
        if depth > MAX_NESTING {
            return Err(self.error(format_args!("subgraphs are nested more than {MAX_NESTING} deep")));
        }
        self.expect('{')?;
        let mut named = Vec::new();
        while !self.mark('}')? {
            if self.keyword("node")? {
                self.attributes(&mut node)?;
            } else if self.keyword("edge")? {
                self.attributes(&mut edge)?;
            } else if self.keyword("graph")? {
                self.attributes(&mut Attributes::default())?;
            } else if !self.mark(';')? {
                named.extend(self.statement(&node, &edge, depth)?);
            }
        }
        named.sort_unstable();
        named.dedup();
        Ok(named)
    }

    /// Reads a setting, a list of nodes, a subgraph or a chain of edges.
    fn statement(&mut self, node: &Attributes, edge: &Attributes, depth: usize) -> Result<Vec<usize>, Located> {
        let line = self.token_line;
        let mut chain = vec![self.nodes(node, edge, depth)?];
        while self.token == Token::Arrow {
            self.advance()?;
            chain.push(self.nodes(node, edge, depth)?);
        }
        if let [nodes] = &chain[..] {
            let mut given = nodes.first().map(|&node| self.drawing.nodes[node].clone()).unwrap_or_default();
            if self.token == Token::Mark('[') {
                self.attributes(&mut given)?;
                nodes.iter().for_each(|&node| self.drawing.nodes[node] = given.clone());
            }
        } else {
            let mut attributes = edge.clone();
            self.attributes(&mut attributes)?;
            for pair in chain.windows(2) {
                if self.drawing.arrows.len() + pair[0].len() * pair[1].len() > crate::DEFAULT_STATE_LIMIT * 4 {
                    return Err(self.error("the graph has too many edges"));
                }
                let ends = pair[0].iter().flat_map(|&from| pair[1].iter().map(move |&to| (from, to)));
                self.drawing.arrows.extend(ends.map(|(from, to)| Arrow {
                    from,
                    to,
                    attributes: attributes.clone(),
                    line,
                }));
            }
        }
        Ok(chain.concat())
    }

    fn nodes(&mut self, node: &Attributes, edge: &Attributes, depth: usize) -> Result<Vec<usize>, Located> {
        if self.keyword("subgraph")? || self.token == Token::Mark('{') {
            if self.token != Token::Mark('{') {
                self.text()?;
            }
            return self.body(node.clone(), edge.clone(), depth + 1);
        }
        let mut nodes = Vec::new();
        loop {
            let id = self.text()?;
            if self.mark('=')? {
                return self.text().map(|_| nodes);
            }
            while self.mark(':')? {
                self.text()?;
            }
            nodes.push(self.drawing.ids.insert_full(id).0);
            self.drawing.nodes.resize_with(self.drawing.ids.len(), || node.clone());
            if !self.mark(',')? {
                return Ok(nodes);
            }
        }
    }

    fn attributes(&mut self, into: &mut Attributes) -> Result<(), Located> {
        while self.mark('[')? {
            while !self.mark(']')? {
                let key = self.text()?;
                self.expect('=')?;
                let (html, value) = (matches!(self.token, Token::Html(_)), self.text()?);
                match key.to_ascii_lowercase().as_str() {
                    "label" => (into.label, into.html) = (Some(value), html),
                    "shape" => {
                        into.invisible = matches!(value.as_str(), "none" | "point" | "plaintext" | "plain");
                        into.record = matches!(value.as_str(), "record" | "Mrecord");
                    }
                    "style" => into.invisible |= value.starts_with("invis"),
                    _ => {}
                }
                let _ = self.mark(',')? || self.mark(';')?;
            }
        }
        Ok(())
    }

    fn text(&mut self) -> Result<String, Located> {
        let (Token::Word(text) | Token::Quoted(text) | Token::Html(text)) = &mut self.token else {
            return Err(self.unexpected("a name"));
        };
        let mut text = std::mem::take(text);
        self.advance()?;
        while self.mark('+')? {
            let Token::Quoted(more) = &self.token else { return Err(self.unexpected("a quoted string")) };
            text.push_str(more);
            self.advance()?;
        }
        Ok(text)
    }

    fn keyword(&mut self, keyword: &str) -> Result<bool, Located> {
        let found = matches!(&self.token, Token::Word(word) if word.eq_ignore_ascii_case(keyword));
        if found { self.advance().map(|()| true) } else { Ok(false) }
    }

    fn mark(&mut self, mark: char) -> Result<bool, Located> {
        if self.token == Token::Mark(mark) { self.advance().map(|()| true) } else { Ok(false) }
    }

    fn expect(&mut self, mark: char) -> Result<(), Located> {
        if self.mark(mark)? { Ok(()) } else { Err(self.unexpected(&format!("`{mark}`"))) }
    }

    fn unexpected(&self, expected: &str) -> Located {
        let found = match &self.token {
            Token::Word(text) | Token::Quoted(text) | Token::Html(text) => format!("`{text}`"),
            Token::Arrow => "`->`".into(),
            Token::Mark(mark) => format!("`{mark}`"),
            Token::End => "the end of the file".into(),
        };
        self.error(format_args!("expected {expected}, but found {found}"))
    }

    fn error(&self, message: impl std::fmt::Display) -> Located {
        Located::at(Location::line(self.token_line as usize), message)
    }

    fn take(&mut self, length: usize) -> &'t str {
        let (taken, rest) = self.rest.split_at(length);
        self.line += taken.bytes().filter(|&byte| byte == b'\n').count() as u32;
        self.rest = rest;
        taken
    }

    fn advance(&mut self) -> Result<(), Located> {
        loop {
            self.take(self.rest.len() - self.rest.trim_start().len());
            self.token_line = self.line;
            if self.rest.starts_with("/*") {
                self.take(self.rest[2..].find("*/").ok_or_else(|| self.error("this comment is not closed"))? + 4);
            } else if self.rest.starts_with("//") || self.rest.starts_with('#') {
                self.take(self.rest.find('\n').unwrap_or(self.rest.len()));
            } else {
                break;
            }
        }
        let in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '.' || !c.is_ascii() && !c.is_whitespace();
        self.token = match self.rest.chars().next() {
            None => Token::End,
            Some('"') => self.quoted()?,
            Some('<') => self.html()?,
            Some('-') if self.rest.starts_with("--") => {
                return Err(self.error("a model's edges have a direction: write `->`"));
            }
            Some('-') if self.rest.starts_with("->") => {
                self.take(2);
                Token::Arrow
            }
            Some(first) if first == '-' || in_word(first) => {
                let end = self.rest.char_indices().skip(1).find(|&(_, c)| !in_word(c));
                Token::Word(self.take(end.map_or(self.rest.len(), |(at, _)| at)).into())
            }
            Some(mark) => {
                self.take(mark.len_utf8());
                Token::Mark(mark)
            }
        };
        Ok(())
    }

    fn quoted(&mut self) -> Result<Token, Located> {
        let (mut text, mut characters) = (String::new(), self.rest.char_indices().skip(1));
        while let Some((at, character)) = characters.next() {
            match character {
                '"' => {
                    self.take(at + 1);
                    return Ok(Token::Quoted(text));
                }
                '\\' => match characters.next().map(|(_, escaped)| escaped) {
                    Some('n' | 'l' | 'r') => text.push('\n'),
                    Some('\r') => _ = characters.next(),
                    Some('\n') | None => {}
                    Some(escaped @ ('"' | '\\')) => text.push(escaped),
                    Some(other) => text.extend(['\\', other]),
                },
                _ => text.push(character),
            }
        }
        Err(self.error("this quote is not closed"))
    }

    fn html(&mut self) -> Result<Token, Located> {
        let mut depth = 0;
        let end = self.rest.find(|character| {
            depth += i64::from(character == '<') - i64::from(character == '>');
            depth == 0
        });
        let end = end.ok_or_else(|| self.error("this `<` is not closed"))?;
        Ok(Token::Html(self.take(end + 1)[1..end].into()))
    }
}
