//! The line protocol: a system under test in another process, in any language.
//!
//! Each message is a line of UTF-8. Empty lines, and lines that begin with `#`, are skipped.
//!
//! | The tester sends | The system sends |
//! |---|---|
//! | `reset` | `ready`, or `ready simulated`, once it is in its initial state |
//! | `input ACTION` | |
//! | | `output ACTION`, at any time; in simulated time, only in answer to `wait` |
//! | `wait NANOSECONDS`, in simulated time only | `output ACTION`, `after NANOSECONDS output ACTION`, or `quiet` |
//! | | `error TEXT`, which ends the test with an error |

mod process;
mod serve;
mod sut;

pub use serve::serve;
pub use sut::LineSut;

use crate::{Action, SutResult};

/// The longest line that is read, in bytes.
const MAX_LINE: usize = 1 << 16;

/// A line's first word, and the rest.
fn split(line: &str) -> (&str, &str) {
    let line = line.trim();
    line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim_start()))
}

fn is_skipped(line: &str) -> bool {
    line.trim_start().chars().next().is_none_or(|first| first == '#')
}

/// An action's text, unless it would be read as more than one line.
fn one_line(action: &Action) -> SutResult<&str> {
    match action.as_str() {
        text if text.contains(['\n', '\r']) => {
            Err(format!("{text:?} holds a line break; `Action::with_data` escapes those").into())
        }
        text => Ok(text),
    }
}
