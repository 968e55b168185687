//! The token cursor, and the grammar of expressions.

use super::ast::{Ast, Binary, Fold, Kind, Unary};
use super::lexer::{Token, starts_name, tokens};
use super::{Error, Result, Value};

/// How deep a syntax tree may be. Everything that walks one recurses.
const DEEPEST: usize = 150;

pub(crate) struct Parser<'a> {
    tokens: Vec<(Token<'a>, usize)>,
    next: usize,
    depth: usize,
    /// JavaScript's statements (`var`, optional semicolons) rather than UPPAAL's declarations.
    pub(super) script: bool,
}

#[derive(Clone, Copy)]
enum Infix {
    Plain(Binary),
    NotIdentical,
    Chain(Fold),
    Imply,
    Xor,
    Choice,
    Assign(Option<Binary>),
}

const ASSIGNMENT: u8 = 1;
const PREFIX: u8 = 15;

/// An infix operator, and how tightly it binds.
fn infix(word: &str) -> Option<(Infix, u8)> {
    use Binary::*;
    let plain = |operator, strength| Some((Infix::Plain(operator), strength));
    match word {
        "=" | ":=" => Some((Infix::Assign(None), ASSIGNMENT)),
        "?" => Some((Infix::Choice, 2)),
        "||" | "or" => Some((Infix::Chain(Fold::Any), 3)),
        "imply" => Some((Infix::Imply, 3)),
        "xor" => Some((Infix::Xor, 3)),
        "&&" | "and" => Some((Infix::Chain(Fold::All), 4)),
        "|" => plain(BitOr, 5),
        "^" => plain(BitXor, 6),
        "&" => plain(BitAnd, 7),
        "==" => plain(Equal, 8),
        "!=" => plain(Unequal, 8),
        "===" => plain(Identical, 8),
        "!==" => Some((Infix::NotIdentical, 8)),
        "<" => plain(Less, 9),
        "<=" => plain(AtMost, 9),
        ">" => plain(Greater, 9),
        ">=" => plain(AtLeast, 9),
        "<?" => plain(Min, 10),
        ">?" => plain(Max, 10),
        "<<" => plain(ShiftLeft, 11),
        ">>" => plain(ShiftRight, 11),
        "+" => plain(Add, 12),
        "-" => plain(Subtract, 12),
        "*" => plain(Multiply, 13),
        "/" => plain(Divide, 13),
        "%" => plain(Remainder, 13),
        "**" => plain(Power, 14),
        _ => match infix(word.strip_suffix('=')?)? {
            (Infix::Plain(operator), _) => Some((Infix::Assign(Some(operator)), ASSIGNMENT)),
            _ => None,
        },
    }
}

impl<'a> Parser<'a> {
    /// Reads all of `text`, whose first line is `line`, by `rule`.
    pub(crate) fn whole<T>(text: &'a str, line: usize, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let tokens = tokens(text, line)?;
        let mut parser = Self { tokens, next: 0, depth: 0, script: false };
        let parsed = rule(&mut parser)?;
        if parser.at_end() { Ok(parsed) } else { Err(parser.expected("nothing more")) }
    }

    fn token(&self, ahead: usize) -> &(Token<'a>, usize) {
        &self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    /// The word that is `ahead` tokens on; empty for a literal or the end.
    pub(crate) fn peek(&self, ahead: usize) -> &'a str {
        match self.token(ahead).0 {
            Token::Word(word) => word,
            _ => "",
        }
    }

    pub(crate) fn line(&self) -> usize {
        self.token(0).1
    }

    pub(crate) fn at_end(&self) -> bool {
        self.token(0).0 == Token::End
    }

    pub(super) fn on_new_line(&self) -> bool {
        self.next > 0 && self.tokens[self.next - 1].1 < self.line()
    }

    pub(crate) fn eat(&mut self, word: &str) -> bool {
        let found = self.peek(0) == word;
        self.next += usize::from(found);
        found
    }

    pub(crate) fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    pub(crate) fn expected(&self, what: &str) -> Error {
        Error::new(self.line(), format!("expected {what}, found {}", self.token(0).0))
    }

    pub(crate) fn name(&mut self) -> Result<String> {
        let word = self.peek(0);
        if !word.starts_with(starts_name) {
            return Err(self.expected("a name"));
        }
        self.next += 1;
        Ok(word.to_owned())
    }

    /// Drops tokens up to and including `word`.
    pub(crate) fn skip_past(&mut self, word: &str) {
        while !self.at_end() && !self.eat(word) {
            self.next += 1;
        }
    }

    /// Runs `rule`, and also gives the text that it read, tidily spaced.
    pub(crate) fn spelled<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, String)> {
        let first = self.next;
        let parsed = rule(self)?;
        let mut text = String::new();
        let is_wordy = |c: char| c.is_alphanumeric() || c == '_';
        for (token, _) in &self.tokens[first..self.next] {
            let word = match token {
                Token::Word(",") => ", ".to_owned(),
                Token::Word(word @ ("&&" | "||" | "and" | "or" | "xor" | "imply")) => format!(" {word} "),
                other => other.to_string().replace('`', ""),
            };
            if text.ends_with(is_wordy) && word.starts_with(is_wordy) {
                text.push(' ');
            }
            text += &word;
        }
        Ok((parsed, text))
    }

    /// One or more items with commas between them.
    pub(crate) fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items with commas between them, and then `close`.
    pub(crate) fn until<T>(&mut self, close: &str, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let items = if self.peek(0) == close { Vec::new() } else { self.separated(item)? };
        self.expect(close)?;
        Ok(items)
    }

    /// Runs `rule` one level deeper.
    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        self.deepen()?;
        let parsed = rule(self);
        self.depth = depth;
        parsed
    }

    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(Error::new(self.line(), format!("nested more than {DEEPEST} levels deep")));
        }
        Ok(())
    }

    pub(crate) fn expression(&mut self) -> Result<Ast> {
        self.binding(ASSIGNMENT)
    }

    /// Expressions with commas between them, evaluated in turn.
    pub(crate) fn sequence(&mut self) -> Result<Ast> {
        let line = self.line();
        let kind = Kind::Sequence(self.separated(Self::expression)?);
        Ok(Ast { line, kind })
    }

    /// An expression whose operators bind at least as tightly as `weakest`.
    fn binding(&mut self, weakest: u8) -> Result<Ast> {
        self.nested(|parser| {
            let mut left = parser.prefixed()?;
            while let Some((operator, strength)) = infix(parser.peek(0)).filter(|op| op.1 >= weakest) {
                left = parser.continued(left, operator, strength)?;
            }
            Ok(left)
        })
    }

    fn continued(&mut self, mut left: Ast, operator: Infix, strength: u8) -> Result<Ast> {
        let line = self.line();
        self.next += 1;
        let from_right = matches!(operator, Infix::Assign(_) | Infix::Choice | Infix::Plain(Binary::Power));
        let right = self.binding(if from_right { strength } else { strength + 1 })?;
        if let (Infix::Chain(fold), Kind::Chain(same, operands)) = (operator, &mut left.kind)
            && fold == *same
        {
            operands.push(right);
            return Ok(left);
        }
        self.deepen()?;
        let at_line = |kind| Ast { line, kind };
        Ok(at_line(match operator {
            Infix::Plain(operator) => Kind::Binary(operator, Box::new([left, right])),
            Infix::NotIdentical => {
                let identical = Kind::Binary(Binary::Identical, Box::new([left, right]));
                Kind::Unary(Unary::Not, Box::new(at_line(identical)))
            }
            Infix::Chain(fold) => Kind::Chain(fold, vec![left, right]),
            Infix::Imply => {
                let unless = at_line(Kind::Unary(Unary::Not, Box::new(left)));
                Kind::Chain(Fold::Any, vec![unless, right])
            }
            Infix::Xor => {
                let truths = [left, right].map(|side| at_line(Kind::Unary(Unary::Not, Box::new(side))));
                Kind::Binary(Binary::Unequal, Box::new(truths))
            }
            Infix::Choice => {
                self.expect(":")?;
                Kind::Choice(Box::new([left, right, self.expression()?]))
            }
            Infix::Assign(operator) => {
                Kind::Assign { operator, target_and_value: Box::new([left, right]), postfix: false }
            }
        }))
    }

    fn prefixed(&mut self) -> Result<Ast> {
        let (line, word) = (self.line(), self.peek(0));
        let operator = match word {
            "-" => Some(Unary::Negate),
            "!" | "not" => Some(Unary::Not),
            "~" => Some(Unary::Complement),
            "+" | "++" | "--" => None,
            _ => return self.postfixed(),
        };
        self.next += 1;
        let operand = self.binding(PREFIX)?;
        let kind = match operator {
            Some(operator) => Kind::Unary(operator, Box::new(operand)),
            None if word == "+" => return Ok(operand),
            None => stepped(word, operand, false),
        };
        Ok(Ast { line, kind })
    }

    /// A primary expression with its indices, calls, members and `++`.
    pub(crate) fn postfixed(&mut self) -> Result<Ast> {
        let mut ast = self.primary()?;
        let depth = self.depth;
        loop {
            let (line, word) = (ast.line, self.peek(0));
            let kind = if self.eat("[") {
                let index = self.expression()?;
                self.expect("]")?;
                Kind::Index(Box::new([ast, index]))
            } else if self.eat("(") {
                Kind::Call(Box::new(ast), self.until(")", Self::expression)?)
            } else if self.eat(".") {
                Kind::Member(Box::new(ast), self.name()?)
            } else if !(self.script && self.on_new_line()) && (self.eat("++") || self.eat("--")) {
                stepped(word, ast, true)
            } else {
                self.depth = depth;
                return Ok(ast);
            };
            self.deepen()?;
            ast = Ast { line, kind };
        }
    }

    fn primary(&mut self) -> Result<Ast> {
        let (token, line) = self.token(0).clone();
        let quantifies = self.peek(1) == "(" && self.peek(3) == ":";
        let word = match token {
            Token::Literal(value) => {
                self.next += 1;
                return Ok(Ast { line, kind: Kind::Literal(value) });
            }
            Token::Word("[") => return Err(Error::unsupported(line, "an array literal `[...]`")),
            Token::Word(word) if word.starts_with(starts_name) || word == "(" || word == "{" => word,
            _ => return Err(self.expected("an expression")),
        };
        self.next += 1;
        let kind = match word {
            "(" => {
                let inner = self.expression()?;
                self.expect(")")?;
                return Ok(inner);
            }
            "{" | "function" | "typeof" | "new" if self.script => {
                return Err(Error::unsupported(line, &format!("JavaScript's `{word}`")));
            }
            "{" => Kind::List(self.until("}", Self::expression)?),
            "true" | "false" => Kind::Literal(Value::Boolean(word == "true")),
            "null" if self.script => Kind::Literal(Value::Null),
            "forall" if quantifies => self.quantified(Fold::All)?,
            "exists" if quantifies => self.quantified(Fold::Any)?,
            "sum" if quantifies => self.quantified(Fold::Sum)?,
            name => Kind::Name(name.to_owned()),
        };
        Ok(Ast { line, kind })
    }

    fn quantified(&mut self, fold: Fold) -> Result<Kind> {
        self.expect("(")?;
        let binder = self.binder()?;
        self.expect(")")?;
        Ok(Kind::Quantified(fold, Box::new(binder), Box::new(self.expression()?)))
    }
}

/// `++` or `--` as the assignment that it is.
fn stepped(word: &str, target: Ast, postfix: bool) -> Kind {
    let one = Ast { line: target.line, kind: Kind::Literal(Value::Integer(1)) };
    Kind::Assign {
        operator: Some(if word == "++" { Binary::Add } else { Binary::Subtract }),
        target_and_value: Box::new([target, one]),
        postfix,
    }
}
