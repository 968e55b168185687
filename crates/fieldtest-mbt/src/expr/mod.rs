//! The expression language of guards and updates, shared by every model format.
//!
//! The syntax is C's, which covers both UPPAAL's language and the JavaScript that GraphWalker
//! models use. A [`Scope`] gives each variable a slot and compiles text to [`Code`] once; a state
//! is then a plain slice of [`Value`]s, which can be hashed and compared.
//!
//! ```
//! use fieldtest_mbt::expr::{Scope, Value};
//!
//! let mut scope = Scope::new();
//! let level = scope.declare("level", 0.5)?;
//! let guard = scope.expression("level < 2 && level != 1.5")?;
//! let fill = scope.statements("level += 0.5; level *= 1.5")?;
//!
//! let mut state = scope.initial();
//! assert!(guard.holds(&state)?);
//! fill.run(&mut state)?;
//! assert_eq!(state[level], Value::from(1.5));
//! assert!(!guard.holds(&state)?);
//! # Ok::<(), fieldtest_mbt::Error>(())
//! ```

pub(crate) mod ast;
pub(crate) mod code;
mod compile;
mod declare;
mod eval;
pub(crate) mod lexer;
pub(crate) mod parser;
pub(crate) mod scope;
mod statements;
mod value;

pub use ast::{Binary, Unary};
pub use code::Code;
pub use scope::Scope;
pub use value::{Scalar, Value};

/// Text that does not compile, or code that went wrong as it ran. `?` makes it the crate's [`Error`](crate::Error).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Detail>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Detail {
    line: usize,
    message: String,
}

impl Error {
    #[cold]
    pub(crate) fn new(line: usize, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Detail { line, message }))
    }

    /// The error for a construct that is recognised but cannot be honoured.
    pub(crate) fn unsupported(line: usize, construct: &str) -> Self {
        Self::new(line, format!("{construct} is not supported"))
    }

    /// The line of the compiled text, counted from 1.
    pub fn line(&self) -> usize {
        self.0.line
    }
}

impl From<Error> for crate::Error {
    fn from(error: Error) -> Self {
        crate::Located::at(crate::Location::line(error.line()), error).into()
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
