//! Runs the program as a user does.

mod commands;
#[cfg(unix)]
mod page;

use std::process::Command;

fn solar_tracker(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_solar-tracker"));
    command.args(arguments);
    command
}
