//! One operation or command, and how it is measured at one size.

use std::ffi::OsString;
use std::fs;
use std::hint::black_box;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::Page;

/// A quick job is repeated for this long.
const TIME_TO_FILL: Duration = Duration::from_millis(150);

/// What a case is to prepare.
#[derive(Debug)]
pub struct Input {
    /// How many of the case's units.
    pub size: usize,
    folder: TempDir,
}

impl Input {
    /// A path in a scratch folder, which the case's peer sees too.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a scratch file.
    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        fs::write(self.path(name), contents)?;
        Ok(self.path(name))
    }
}

/// A command's arguments, and what must stay alive while it runs.
pub struct Invocation {
    arguments: Vec<OsString>,
    status: i32,
    kept: Vec<Box<dyn std::any::Any>>,
}

impl Invocation {
    /// Words and paths, as in `Invocation::new(&[&"train", &path])`.
    pub fn new(arguments: &[&dyn AsRef<std::ffi::OsStr>]) -> Self {
        Self { arguments: arguments.iter().map(|argument| argument.as_ref().into()).collect(), status: 0, kept: vec![] }
    }

    /// The exit status to expect, where it is not 0.
    pub fn exits(self, status: i32) -> Self {
        Self { status, ..self }
    }

    /// Holds a server, say, until the measurement is over.
    pub fn keeping(mut self, server: impl std::any::Any) -> Self {
        self.kept.push(Box::new(server));
        self
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Measurement {
    pub(super) time: Duration,
    pub(super) peak_kilobytes: u64,
    pub(super) peer: Option<Duration>,
}

type OnInput<T> = Box<dyn Fn(&Input) -> Result<T>>;

/// A row of the survey.
pub struct Case {
    pub(super) name: String,
    pub(super) unit: &'static str,
    /// Small, usual and tenfold; or one alone, where the job has no size.
    pub(super) sizes: Vec<usize>,
    pub(super) program: Option<&'static str>,
    pub(super) peer: Option<(&'static str, OnInput<Duration>)>,
    ours: OnInput<Measurement>,
}

impl Case {
    /// A library call. `prepare` makes the input, untimed, and returns the job. `sizes` are a small and a usual one.
    pub fn call<Job: FnMut() -> Result<T>, T>(
        name: impl Into<String>,
        unit: &'static str,
        sizes: [usize; 2],
        prepare: impl Fn(&Input) -> Result<Job> + 'static,
    ) -> Self {
        Self::new(name.into(), unit, sizes, move |input| {
            let job = prepare(input)?;
            with_peak(|| typical_time(job))
        })
    }

    /// A job that times itself, since each run needs a fresh start, such as a backlog at a broker.
    pub fn timed(
        name: impl Into<String>,
        unit: &'static str,
        sizes: [usize; 2],
        time: impl Fn(&Input) -> Result<Duration> + 'static,
    ) -> Self {
        Self::new(name.into(), unit, sizes, move |input| with_peak(|| time(input)))
    }

    /// A whole run of an example program, which is the first word of `name`. It reads any scratch file named `stdin`.
    pub fn command(
        name: &'static str,
        unit: &'static str,
        sizes: [usize; 2],
        prepare: impl Fn(&Input) -> Result<Invocation> + 'static,
    ) -> Self {
        let program = program_in(name);
        let case = Self::new(name.into(), unit, sizes, move |input| {
            let (invocation, program) = (prepare(input)?, super::program(program));
            let run = |command: &mut Command| {
                let stdin = fs::File::open(input.path("stdin")).map_or_else(|_| Stdio::null(), Stdio::from);
                command.args(&invocation.arguments).current_dir(&input.folder).stdin(stdin).stdout(Stdio::null());
                let ended = command.output().with_context(|| format!("cannot start {:?}", command.get_program()))?;
                let errors = String::from_utf8_lossy(&ended.stderr).into_owned();
                ensure!(ended.status.code() == Some(invocation.status), "{name} ended with {}: {errors}", ended.status);
                Ok(errors)
            };
            let start = Instant::now();
            let errors = run(Command::new("time").args(["--quiet", r"--format=\n%M"]).arg(&program))?;
            // GNU time takes a millisecond of its own, which no peer is charged.
            let time = match start.elapsed() {
                quick if quick < TIME_TO_FILL => typical_time(|| run(&mut Command::new(&program)))?,
                slow => slow,
            };
            Ok(Measurement { time, peak_kilobytes: errors.lines().last().unwrap_or_default().parse()?, peer: None })
        });
        Self { program: Some(program), ..case }
    }

    /// A command that takes no input, such as a demonstration. `name` is its whole command line.
    pub fn fixed(name: &'static str) -> Self {
        let words = move || name.split(' ').skip(1).map(OsString::from).collect();
        let invocation = move |_: &Input| Ok(Invocation { arguments: words(), ..Invocation::new(&[]) });
        Self { sizes: vec![1], ..Self::command(name, "", [1, 1], invocation) }
    }

    /// Requests to the page of an example program. `prepare` returns its arguments and the job.
    pub fn served<Job: FnMut(&Page) -> Result<T>, T>(
        name: &'static str,
        unit: &'static str,
        sizes: [usize; 2],
        prepare: impl Fn(&Input) -> Result<(Invocation, Job)> + 'static,
    ) -> Self {
        let program = program_in(name);
        let case = Self::new(name.into(), unit, sizes, move |input| {
            let (invocation, mut job) = prepare(input)?;
            let page = Page::start(Command::new(super::program(program)).args(&invocation.arguments))?;
            let time = typical_time(|| job(&page))?;
            Ok(Measurement { time, peak_kilobytes: peak_kilobytes(page.process_id())?, peer: None })
        });
        Self { program: Some(program), ..case }
    }

    fn new(
        name: String,
        unit: &'static str,
        [small, usual]: [usize; 2],
        ours: impl Fn(&Input) -> Result<Measurement> + 'static,
    ) -> Self {
        Self { name, unit, sizes: vec![small, usual, 10 * usual], program: None, peer: None, ours: Box::new(ours) }
    }

    /// The best peer's time for the same job. It runs after ours, on the small and the usual input.
    pub fn peer(self, name: &'static str, time: impl Fn(&Input) -> Result<Duration> + 'static) -> Self {
        Self { peer: Some((name, Box::new(time))), ..self }
    }

    pub(super) fn measure(&self, size: usize) -> Result<Measurement> {
        let input = Input { size, folder: TempDir::new()? };
        let ours = (self.ours)(&input)?;
        let peer = self
            .peer
            .as_ref()
            .filter(|_| Some(&size) != self.sizes.get(2))
            .map(|(_, time)| time(&input))
            .transpose()?;
        Ok(Measurement { peer, ..ours })
    }
}

fn with_peak(time: impl FnOnce() -> Result<Duration>) -> Result<Measurement> {
    fs::write("/proc/self/clear_refs", "5").context("cannot reset the peak of memory; the survey needs Linux")?;
    Ok(Measurement { time: time()?, peak_kilobytes: peak_kilobytes(std::process::id())?, peer: None })
}

fn peak_kilobytes(process: u32) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    Ok(peak.context("no VmHWM")?.parse()?)
}

fn program_in(name: &str) -> &str {
    name.split(' ').next().unwrap_or(name)
}

/// The median time of a job that is run once if it is slow, and often if it is quick.
pub fn typical_time<T>(mut job: impl FnMut() -> Result<T>) -> Result<Duration> {
    let (first_start, mut times) = (Instant::now(), Vec::new());
    while times.is_empty() || (first_start.elapsed() < TIME_TO_FILL && times.len() < 1000) {
        let start = Instant::now();
        black_box(job()?);
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[(times.len() - 1) / 2])
}
