//! Helper programs, kept apart from the desktop of whoever runs the tests.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

/// A command that sees no real home folder, session bus, display or proxy.
pub fn isolated(program: impl AsRef<std::ffi::OsStr>, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("LANG", "C.UTF-8")
        .env("HOME", folder)
        .env("XDG_RUNTIME_DIR", folder)
        .env("PENSTOCK_HOME", folder.join("penstock"))
        .env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}/bus", folder.display()))
        .env("NO_AT_BRIDGE", "1")
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .stdin(Stdio::null());
    command
}

/// A running program. Dropping it kills the program and all that it started.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Result<Self> {
        let child = command.process_group(0).spawn();
        Ok(Self(child.with_context(|| {
            format!("{:?} did not start; ./dev test installs it", command.get_program())
        })?))
    }

    /// Starts a program that prints one line when it is ready.
    pub fn start_and_read(command: &mut Command) -> Result<(Self, String)> {
        let mut running = Self::start(command.stdout(Stdio::piped()).stderr(Stdio::null()))?;
        let mut line = String::new();
        BufReader::new(running.0.stdout.as_mut().context("no output")?).read_line(&mut line)?;
        ensure!(!line.is_empty(), "{:?} ended at once", command.get_program());
        Ok((running, line.trim().to_owned()))
    }

    pub fn signal(&self, signal: &str) {
        let group = format!("kill -{signal} -{}", self.0.id());
        Command::new("sh").args(["-c", &group]).stderr(Stdio::null()).status().ok();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.signal("KILL");
        self.0.wait().ok();
    }
}
