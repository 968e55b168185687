//! The syntax of Graphviz's DOT, reduced to nodes and labelled edges that remember their lines.
//!
//! The DOT crates keep no positions, which a failure needs in order to name the model's line.

use crate::space::IndexSet;
use crate::{Located, Location};

const MAX_NESTING: usize = 64;

/// Groups and default labels multiply, so the drawing may take only this many bytes, and so many more for each written.
const LEAST_ROOM: usize = 64 << 20;
const ROOM_PER_BYTE: usize = 16;

#[derive(Debug, Default)]
pub(super) struct Drawing {
    /// The nodes' identifiers, in the order first met.
    pub(super) ids: IndexSet<String>,
    pub(super) nodes: Vec<Attributes>,
    pub(super) arrows: Vec<Arrow>,
    /// Whether it says `kind=lts`, so that a slash in a label is no more than that.
    pub(super) is_lts: bool,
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
    heads: Heads,
    /// Whether its tail has a dot, a box or the like, which points nowhere.
    decorated: bool,
}

/// Which ends of an edge have an arrowhead.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Heads {
    #[default]
    Forward,
    Back,
    Both,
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
    let (room, drawing) = (LEAST_ROOM + ROOM_PER_BYTE * text.len(), Drawing::default());
    let mut parser = Parser { rest: text, line: 1, token: Token::End, token_line: 1, room, drawing };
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
    room: usize,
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
            if self.token == Token::Mark('[') {
                let mut given = nodes.first().map(|&node| self.drawing.nodes[node].clone()).unwrap_or_default();
                self.attributes(&mut given)?;
                self.make_room(nodes.len(), &given)?;
                nodes.iter().for_each(|&node| self.drawing.nodes[node] = given.clone());
            }
        } else {
            let mut attributes = edge.clone();
            self.attributes(&mut attributes)?;
            if attributes.heads == Heads::Both && (attributes.decorated || attributes.label.is_none()) {
                attributes.heads = Heads::Forward;
            }
            let forward = chain.windows(2).map(|pair| [&pair[0], &pair[1]]).filter(|_| attributes.heads != Heads::Back);
            let back = chain.windows(2).map(|pair| [&pair[1], &pair[0]]).filter(|_| attributes.heads != Heads::Forward);
            for pair in forward.chain(back) {
                self.make_room(pair[0].len().saturating_mul(pair[1].len()).max(1), &attributes)?;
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

    fn make_room(&mut self, copies: usize, attributes: &Attributes) -> Result<(), Located> {
        let bytes = copies.saturating_mul(size_of::<Arrow>() + attributes.label.as_ref().map_or(0, String::len));
        let message = "groups or default labels make the graph far larger than its file, which is over the limit";
        self.room = self.room.checked_sub(bytes).ok_or_else(|| self.error(message))?;
        Ok(())
    }

    fn nodes(&mut self, node: &Attributes, edge: &Attributes, depth: usize) -> Result<Vec<usize>, Located> {
        if self.keyword("subgraph")? || self.token == Token::Mark('{') {
            if self.token != Token::Mark('{') {
                self.text()?;
            }
            self.make_room(1, node).and_then(|()| self.make_room(1, edge))?;
            return self.body(node.clone(), edge.clone(), depth + 1);
        }
        let mut nodes = Vec::new();
        loop {
            let id = self.text()?;
            if self.mark('=')? {
                let value = self.text()?;
                self.drawing.is_lts |= id == "kind" && value == "lts";
                return Ok(nodes);
            }
            while self.mark(':')? {
                self.text()?;
            }
            let (index, is_new) = self.drawing.ids.insert_full(id);
            nodes.push(index);
            if is_new {
                self.make_room(1, node)?;
                self.drawing.nodes.push(node.clone());
            }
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
                    "dir" if value == "back" => into.heads = Heads::Back,
                    "dir" => into.heads = if value == "both" { Heads::Both } else { Heads::Forward },
                    "arrowtail" => into.decorated = !["normal", "vee", "open", "empty"].contains(&value.as_str()),
                    "kind" => self.drawing.is_lts |= value == "lts",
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
