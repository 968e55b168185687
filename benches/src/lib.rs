//! What the benches share: timing, running Python peers, and printing tables.

#[cfg(feature = "adapter")]
pub mod actuator;
#[cfg(any(feature = "status", feature = "health"))]
pub mod boards;
#[cfg(feature = "status")]
pub mod collecting;
#[cfg(feature = "mbt")]
pub mod mbt;
#[cfg(feature = "nets")]
pub mod nets;
pub mod survey;

use std::ffi::OsStr;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde::de::DeserializeOwned;

/// Runs `job` the given number of times (once at least), and returns its median time and its last result.
pub fn median_time<T>(runs: usize, mut job: impl FnMut() -> T) -> (Duration, T) {
    let mut times = Vec::with_capacity(runs);
    loop {
        let start = Instant::now();
        let result = black_box(job());
        times.push(start.elapsed());
        if times.len() >= runs {
            times.sort();
            return (times[times.len() / 2], result);
        }
    }
}

/// The geometric mean of ratios.
pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

/// Prints a Markdown table, ready for the docs.
pub fn print_table(header: &[&str], rows: &[Vec<String>]) {
    println!("| {} |\n|{}", header.join(" | "), "---|".repeat(header.len()));
    rows.iter().for_each(|row| println!("| {} |", row.join(" | ")));
    println!();
}

/// The folder of real files that `FIELDTEST_CORPUS` names.
pub fn corpus() -> anyhow::Result<PathBuf> {
    std::env::var_os("FIELDTEST_CORPUS").map(PathBuf::from).context("set FIELDTEST_CORPUS to the folder of real files")
}

/// The Python peers of one area, in a virtual environment under `target/`.
#[derive(Debug)]
pub struct Peers {
    python: PathBuf,
}

impl Peers {
    /// Installs `peers/AREA.txt`, unless `FIELDTEST_PYTHON` names an interpreter that has those packages.
    pub fn install(area: &str) -> anyhow::Result<Self> {
        if let Some(python) = std::env::var_os("FIELDTEST_PYTHON") {
            return Ok(Self { python: python.into() });
        }
        let environment = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/peers").join(area);
        let python = environment.join("bin/python");
        if !python.exists() {
            output(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
        }
        output(Command::new(&python).args(["-m", "pip", "install", "-qr"]).arg(peer_file(&format!("{area}.txt"))))?;
        Ok(Self { python })
    }

    /// The command that starts a script of `peers/`.
    pub fn command(&self, script: &str) -> Command {
        let mut command = Command::new(&self.python);
        // Where a machine sets these, they hold numpy to an older, slower kernel.
        command.arg(peer_file(script)).env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
        command
    }

    /// Runs a script of `peers/` to its end, and reads the JSON that it prints.
    pub fn run<T: DeserializeOwned>(
        &self,
        script: &str,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> anyhow::Result<T> {
        let printed = output(self.command(script).args(arguments))?;
        serde_json::from_slice(&printed).with_context(|| format!("{script} did not print the expected JSON"))
    }
}

fn peer_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("peers").join(name)
}

fn output(command: &mut Command) -> anyhow::Result<Vec<u8>> {
    let output = command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} ended with {}", output.status);
    Ok(output.stdout)
}
