//! The syntax tree, before names are resolved.

use super::Value;

/// An operator with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    /// `-a`
    Negate,
    /// `!a` or `not a`
    Not,
    /// `~a`
    Complement,
    /// `abs(a)`
    Abs,
    /// `floor(a)`
    Floor,
    /// `ceil(a)`
    Ceil,
    /// `round(a)`
    Round,
    /// `a.length`
    Length,
}

/// An operator with two operands, both of which are always evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    /// `a + b`
    Add,
    /// `a - b`
    Subtract,
    /// `a * b`
    Multiply,
    /// `a / b`
    Divide,
    /// `a % b`
    Remainder,
    /// `a ** b`
    Power,
    /// `a <? b` or `min(a, b)`
    Min,
    /// `a >? b` or `max(a, b)`
    Max,
    /// `a << b`
    ShiftLeft,
    /// `a >> b`
    ShiftRight,
    /// `a & b`
    BitAnd,
    /// `a | b`
    BitOr,
    /// `a ^ b`
    BitXor,
    /// `a < b`
    Less,
    /// `a <= b`
    AtMost,
    /// `a > b`
    Greater,
    /// `a >= b`
    AtLeast,
    /// `a == b`
    Equal,
    /// `a != b`
    Unequal,
    /// `a === b`
    Identical,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fold {
    All,
    Any,
    Sum,
}

#[derive(Clone, Debug)]
pub(crate) struct Ast {
    pub line: usize,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Literal(Value),
    Name(String),
    Member(Box<Ast>, String),
    Index(Box<[Ast; 2]>),
    Call(Box<Ast>, Vec<Ast>),
    Unary(Unary, Box<Ast>),
    Binary(Binary, Box<[Ast; 2]>),
    /// A chain of `&&` or `||`, kept flat so that a long one is not a deep one.
    Chain(Fold, Vec<Ast>),
    Choice(Box<[Ast; 3]>),
    Assign {
        operator: Option<Binary>,
        target_and_value: Box<[Ast; 2]>,
        /// `x++` yields the value from before.
        postfix: bool,
    },
    Quantified(Fold, Box<Binder>, Box<Ast>),
    /// `{a, b}`, which initialises an array.
    List(Vec<Ast>),
    /// `a, b`
    Sequence(Vec<Ast>),
}

/// `name : type`, in a select, a quantifier or a `for`.
#[derive(Clone, Debug)]
pub(crate) struct Binder {
    pub name: String,
    pub over: TypeName,
}

#[derive(Clone, Debug)]
pub(crate) struct TypeName {
    pub line: usize,
    pub constant: bool,
    pub base: BaseType,
}

#[derive(Clone, Debug)]
pub(crate) enum BaseType {
    Int(Option<Box<[Ast; 2]>>),
    Bool,
    Clock,
    Channel { urgent: bool, broadcast: bool },
    Void,
    Named(String),
}

#[derive(Clone, Debug)]
pub(crate) enum Dimension {
    /// A size, or the name of a range.
    Size(Ast),
    Range(TypeName),
}

/// A variable, a parameter or the subject of a typedef.
#[derive(Clone, Debug)]
pub(crate) struct Declarator {
    pub line: usize,
    pub name: String,
    pub of: TypeName,
    pub dimensions: Vec<Dimension>,
    pub by_reference: bool,
    pub initial: Option<Ast>,
}

#[derive(Clone, Debug)]
pub(crate) enum Declaration {
    Variables(Vec<Declarator>),
    Types(Vec<Declarator>),
    Function { signature: Box<Declarator>, parameters: Vec<Declarator>, body: Box<Statement> },
}

#[derive(Clone, Debug)]
pub(crate) enum Statement {
    Evaluate(Ast),
    Declare(Declaration),
    Block(Vec<Statement>),
    If(Ast, Box<[Statement; 2]>),
    Loop { condition: Ast, body: Box<Statement>, tests_first: bool },
    Each(Binder, Box<Statement>),
    Return(Option<Ast>),
}
