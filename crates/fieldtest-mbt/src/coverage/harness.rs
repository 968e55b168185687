//! Each case as a test of its own under `cargo test`.

use std::fmt::Display;
use std::fs::File;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Failed, Trial};

use super::{Case, Missed, Suite};
use crate::{Report, Verdict};

/// The `main` of a test target with `harness = false`. Cases are listed, filtered and reported as any tests are.
///
/// Cases run one at a time, since they share a device. A goal that no case covers is an ignored test.
///
/// ```no_run
/// use std::process::ExitCode;
///
/// use fieldtest_mbt::Report;
/// use fieldtest_mbt::coverage::{Harness, Suite};
///
/// fn run_as_tests(suite: Suite, run_on_the_device: fn(&str) -> std::io::Result<Report>) -> ExitCode {
///     Harness::new(suite).main(move |suite, case| run_on_the_device(&suite.case_to_json(case)))
/// }
/// ```
#[derive(Debug)]
#[must_use]
pub struct Harness {
    suite: Suite,
    parallel: bool,
    lock: Option<PathBuf>,
}

impl Harness {
    /// Makes tests of a suite's cases.
    pub fn new(suite: Suite) -> Self {
        Self { suite, parallel: false, lock: None }
    }

    /// Lets cases run at the same time, for when each has a device of its own.
    pub fn parallel(self) -> Self {
        Self { parallel: true, ..self }
    }

    /// Names the file that a case locks while it runs. Processes that name the same file take turns.
    /// By default it is beside the test program, which holds cargo-nextest to one case at a time too.
    pub fn lock_file(self, path: impl Into<PathBuf>) -> Self {
        Self { lock: Some(path.into()), ..self }
    }

    /// Reads the command line and runs the chosen cases. One passes only if `run` gives a report that passes.
    pub fn main<E: Display>(
        self,
        run: impl Fn(&Suite, &Case) -> Result<Report, E> + Send + Sync + 'static,
    ) -> ExitCode {
        let mut arguments = Arguments::from_args();
        let mut lock = self.lock;
        if !self.parallel {
            arguments.test_threads = Some(1);
            lock = lock.or_else(|| Some(std::env::current_exe().ok()?.with_file_name("fieldtest-device.lock")));
        }
        let shared = Arc::new((self.suite, run, lock));
        let test = |(index, case): (usize, &Case)| {
            let shared = shared.clone();
            Trial::test(&case.name, move || {
                let (suite, run, lock) = &*shared;
                let _turn = lock.as_ref().map(take_turn).transpose()?;
                let report = run(suite, &suite.cases[index]).map_err(|error| format!("{error:#}"))?;
                if report.verdict() == Verdict::Pass { Ok(()) } else { Err(report.into()) }
            })
        };
        let gap = |Missed { name, reason }: &Missed| {
            let message = format!("`{name}` is not covered: {reason}");
            Trial::test(format!("not covered: {name}"), move || Err(message.into())).with_ignored_flag(true)
        };
        let trials = shared.0.cases.iter().enumerate().map(test).chain(shared.0.missed.iter().map(gap));
        libtest_mimic::run(&arguments, trials.collect()).exit_code()
    }
}

fn take_turn(path: &PathBuf) -> Result<File, Failed> {
    let file = File::options().create(true).append(true).open(path);
    file.and_then(|file| file.lock().map(|()| file))
        .map_err(|cause| format!("cannot lock {}: {cause}", path.display()).into())
}
