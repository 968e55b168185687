//! The grammar of statements, types and declarations.

use super::ast::{Ast, BaseType, Binder, Declaration, Declarator, Dimension, Kind, Statement, TypeName};
use super::lexer::starts_name;
use super::parser::Parser;
use super::{Error, Result, Value};

const TYPE_WORDS: [&str; 9] = ["int", "bool", "clock", "chan", "urgent", "broadcast", "const", "typedef", "void"];
const REFUSED_TYPES: [&str; 8] = ["struct", "scalar", "meta", "double", "hybrid", "string", "dynamic", "import"];

fn is_type_word(word: &str) -> bool {
    TYPE_WORDS.contains(&word) || REFUSED_TYPES.contains(&word)
}

impl Parser<'_> {
    pub(crate) fn binder(&mut self) -> Result<Binder> {
        let name = self.name()?;
        self.expect(":")?;
        Ok(Binder { name, over: self.type_name()? })
    }

    fn type_name(&mut self) -> Result<TypeName> {
        let line = self.line();
        let constant = self.eat("const");
        // Files from before UPPAAL 4 write a parameter as `const k`.
        let untyped =
            constant && !is_type_word(self.peek(0)) && !self.peek(1).starts_with(starts_name) && self.peek(1) != "&";
        if untyped {
            return Ok(TypeName { line, constant, base: BaseType::Int(None) });
        }
        let (urgent, broadcast) = (self.eat("urgent"), self.eat("broadcast"));
        let base = match self.name()?.as_str() {
            "chan" if self.peek(0) == "priority" => return Err(Error::unsupported(line, "`chan priority`")),
            "chan" => BaseType::Channel { urgent, broadcast },
            _ if urgent || broadcast => return Err(Error::new(line, "only a `chan` is urgent or broadcast")),
            "int" if self.eat("[") => {
                let least = self.expression()?;
                self.expect(",")?;
                let most = self.expression()?;
                self.expect("]")?;
                BaseType::Int(Some(Box::new([least, most])))
            }
            "int" => BaseType::Int(None),
            "bool" => BaseType::Bool,
            "clock" => BaseType::Clock,
            "void" => BaseType::Void,
            word if REFUSED_TYPES.contains(&word) => return Err(Error::unsupported(line, &format!("`{word}`"))),
            word => BaseType::Named(word.to_owned()),
        };
        Ok(TypeName { line, constant, base })
    }

    fn declarator(&mut self, of: TypeName) -> Result<Declarator> {
        let by_reference = self.eat("&");
        let (line, name) = (self.line(), self.name()?);
        let mut dimensions = Vec::new();
        while self.eat("[") {
            dimensions.push(match self.peek(0) {
                "int" | "scalar" => Dimension::Range(self.type_name()?),
                _ => Dimension::Size(self.expression()?),
            });
            self.expect("]")?;
        }
        let initialised = self.eat("=") || self.eat(":=");
        let initial = initialised.then(|| self.expression()).transpose()?;
        Ok(Declarator { line, name, of, dimensions, by_reference, initial })
    }

    /// Parameters up to a closing bracket or the end of the text.
    ///
    /// Files from before UPPAAL 4 write `chan a, b; const k`, and pass all but constants by reference.
    pub(crate) fn parameters(&mut self) -> Result<Vec<Declarator>> {
        let mut parameters: Vec<Declarator> = Vec::new();
        let mut old_syntax = false;
        while !self.at_end() && self.peek(0) != ")" {
            let of = match parameters.last() {
                Some(previous) if !self.at_declaration() && self.peek(1) != "&" => {
                    old_syntax = true;
                    previous.of.clone()
                }
                _ => self.type_name()?,
            };
            parameters.push(self.declarator(of)?);
            if self.eat(";") {
                old_syntax = true;
            } else if !self.eat(",") {
                break;
            }
        }
        for parameter in &mut parameters {
            parameter.by_reference |= old_syntax && !parameter.of.constant;
        }
        Ok(parameters)
    }

    pub(crate) fn at_declaration(&self) -> bool {
        let (first, second) = (self.peek(0), self.peek(1));
        let two_names = first.starts_with(starts_name)
            && second.starts_with(starts_name)
            && !matches!(first, "return" | "do" | "not")
            && !matches!(second, "and" | "or" | "xor" | "imply");
        TYPE_WORDS.contains(&first)
            || two_names
            || (first, second) == ("struct", "{")
            || (first, second) == ("scalar", "[")
    }

    /// Files from before UPPAAL 4 give constants neither a type nor `=`: `const n 2, m n + 1;`.
    fn at_old_constants(&self) -> bool {
        let has_named_type = self.peek(2).starts_with(starts_name) && matches!(self.peek(3), "=" | ":=" | "[" | "(");
        self.peek(0) == "const" && !is_type_word(self.peek(1)) && !has_named_type
    }

    fn old_constants(&mut self) -> Result<Declaration> {
        let of = TypeName { line: self.line(), constant: self.eat("const"), base: BaseType::Int(None) };
        let constants = self.until(";", |parser| {
            let mut constant = parser.declarator(of.clone())?;
            if constant.initial.is_none() {
                constant.initial = Some(parser.expression()?);
            }
            Ok(constant)
        })?;
        Ok(Declaration::Variables(constants))
    }

    pub(crate) fn declaration(&mut self) -> Result<Declaration> {
        if self.at_old_constants() {
            return self.old_constants();
        }
        let defines_types = self.eat("typedef");
        let of = self.type_name()?;
        let mut declarators = self.separated(|parser| parser.declarator(of.clone()))?;
        if !defines_types && declarators.len() == 1 && self.eat("(") {
            let parameters = self.parameters()?;
            self.expect(")")?;
            let (signature, body) = (Box::new(declarators.remove(0)), Box::new(self.statement()?));
            return Ok(Declaration::Function { signature, parameters, body });
        }
        self.expect(";")?;
        Ok(if defines_types { Declaration::Types(declarators) } else { Declaration::Variables(declarators) })
    }

    /// Statements up to a closing brace or the end of the text.
    pub(super) fn statements(&mut self) -> Result<Statement> {
        let mut statements = Vec::new();
        while !self.at_end() && self.peek(0) != "}" {
            statements.push(self.statement()?);
        }
        Ok(Statement::Block(statements))
    }

    fn statement(&mut self) -> Result<Statement> {
        // Twice, since a level of statements takes the stack of two levels of expressions.
        self.nested(|parser| parser.nested(Self::compound))
    }

    fn compound(&mut self) -> Result<Statement> {
        if self.eat("{") {
            let block = self.statements()?;
            self.expect("}")?;
            Ok(block)
        } else if self.eat("if") {
            let (condition, then) = (self.condition()?, self.statement()?);
            let otherwise = if self.eat("else") { self.statement()? } else { Statement::Block(Vec::new()) };
            Ok(Statement::If(condition, Box::new([then, otherwise])))
        } else if self.eat("while") {
            let (condition, body) = (self.condition()?, Box::new(self.statement()?));
            Ok(Statement::Loop { condition, body, tests_first: true })
        } else if self.eat("do") {
            let body = Box::new(self.statement()?);
            self.expect("while")?;
            let condition = self.condition()?;
            self.eat(";");
            Ok(Statement::Loop { condition, body, tests_first: false })
        } else if self.eat("for") {
            self.for_loop()
        } else {
            self.simple()
        }
    }

    fn simple(&mut self) -> Result<Statement> {
        let (line, word) = (self.line(), self.peek(0));
        if matches!(word, "break" | "continue" | "switch") && self.peek(1) != "=" {
            return Err(Error::unsupported(line, &format!("`{word}`")));
        }
        let statement = if word == ";" {
            Statement::Block(Vec::new())
        } else if self.eat("return") {
            Statement::Return((self.peek(0) != ";").then(|| self.expression()).transpose()?)
        } else if self.script && (self.eat("var") || self.eat("let") || self.eat("const")) {
            // A script's variables all belong to the model, and a bare `var x` changes nothing.
            let mut parts = self.separated(Self::expression)?;
            parts.retain(|part| !matches!(part.kind, Kind::Name(_)));
            Statement::Evaluate(Ast { line, kind: Kind::Sequence(parts) })
        } else if !self.script && self.at_declaration() {
            return Ok(Statement::Declare(self.declaration()?));
        } else {
            Statement::Evaluate(self.sequence()?)
        };
        let may_end = self.script && (self.at_end() || self.on_new_line() || self.peek(0) == "}");
        if self.eat(";") || may_end { Ok(statement) } else { Err(self.expected("`;`")) }
    }

    fn condition(&mut self) -> Result<Ast> {
        self.expect("(")?;
        let condition = self.sequence()?;
        self.expect(")")?;
        Ok(condition)
    }

    fn for_loop(&mut self) -> Result<Statement> {
        self.expect("(")?;
        if self.peek(1) == ":" {
            let binder = self.binder()?;
            self.expect(")")?;
            return Ok(Statement::Each(binder, Box::new(self.statement()?)));
        }
        let start = self.simple()?;
        let condition = self.clause(";")?;
        let step = Statement::Evaluate(self.clause(")")?);
        let body = Box::new(Statement::Block(vec![self.statement()?, step]));
        Ok(Statement::Block(vec![start, Statement::Loop { condition, body, tests_first: true }]))
    }

    /// A clause of a `for`, which is `true` if left out.
    fn clause(&mut self, close: &str) -> Result<Ast> {
        let always = Ast { line: self.line(), kind: Kind::Literal(Value::Boolean(true)) };
        let clause = if self.peek(0) == close { always } else { self.sequence()? };
        self.expect(close)?;
        Ok(clause)
    }
}
