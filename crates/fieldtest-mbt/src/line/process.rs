//! A child process that ends with its tester.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use async_process::{Child, ChildStdin, ChildStdout};

/// How long a process has to end by itself once its pipes have closed.
const GRACE: Duration = Duration::from_millis(200);

pub(super) struct Process(Child);

impl Process {
    pub(super) fn spawn(
        #[cfg_attr(not(unix), allow(unused_mut))] mut command: Command,
    ) -> std::io::Result<(Self, ChildStdout, ChildStdin)> {
        // A group of its own lets whatever a wrapper script starts be ended too.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = async_process::Command::from(command)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let pipes = child.stdout.take().zip(child.stdin.take());
        let (output, input) = pipes.ok_or_else(|| std::io::Error::other("it has no pipes"))?;
        Ok((Self(child), output, input))
    }

    /// How the process ended, if it does so within the grace.
    pub(super) fn ending(&mut self) -> Option<std::process::ExitStatus> {
        let started = Instant::now();
        loop {
            match self.0.try_status() {
                Ok(None) if started.elapsed() < GRACE => std::thread::sleep(Duration::from_millis(2)),
                status => return status.ok().flatten(),
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Once the process has been waited for, its number may be another's.
        if self.ending().is_none() {
            #[cfg(unix)]
            if let Some(group) = rustix::process::Pid::from_raw(self.0.id() as i32) {
                let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
            }
        }
    }
}
