//! The system's end of the line protocol.

use std::io::{BufRead, Read, Write};
use std::time::Duration;

use super::{MAX_LINE, is_skipped, one_line, split};
use crate::{Error, Result, Sut, SutResult, block_on};

/// Offers a Rust value to a tester in another process, until the input ends.
///
/// It speaks in simulated time: each `wait` becomes one call of [`Sut::observe`].
pub fn serve(sut: &mut impl Sut, mut input: impl BufRead, mut output: impl Write) -> Result<()> {
    let served: SutResult = block_on(async {
        let mut line = String::new();
        while input.by_ref().take(MAX_LINE as u64).read_line(&mut line)? > 0 {
            if let Some(answer) = answer(sut, &line).await? {
                output.write_all((answer + "\n").as_bytes())?;
                output.flush()?;
            }
            line.clear();
        }
        Ok(())
    });
    served.map_err(|cause| {
        // The tester may be what has gone, and then it needs no telling.
        let _ = writeln!(output, "error {}", fieldtest_core::text::printable(&cause.to_string()));
        Error::sut("while being served", cause)
    })
}

async fn answer(sut: &mut impl Sut, line: &str) -> SutResult<Option<String>> {
    match split(line) {
        _ if line.len() == MAX_LINE && !line.ends_with('\n') => Err(format!("a line is over {MAX_LINE} bytes").into()),
        _ if is_skipped(line) => Ok(None),
        ("reset", "") => sut.reset().await.map(|()| Some("ready simulated".into())),
        ("input", action) => sut.send(&action.into()).await.map(|()| None),
        ("wait", nanoseconds) if let Ok(nanoseconds) = nanoseconds.parse() => {
            let before = sut.clock().unwrap_or_default();
            let Some(action) = sut.observe(Duration::from_nanos(nanoseconds)).await? else {
                return Ok(Some("quiet".into()));
            };
            let passed = sut.clock().unwrap_or_default().saturating_sub(before);
            Ok(Some(format!("after {} output {}", passed.as_nanos(), one_line(&action)?)))
        }
        _ => Err(format!("`{}` is not `reset`, `input ACTION` or `wait NANOSECONDS`", line.trim()).into()),
    }
}
