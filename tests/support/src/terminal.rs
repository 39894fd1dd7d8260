//! The command line on a terminal, where it asks its questions. `script` provides the terminal.

use std::io::Write as _;
use std::process::Stdio;

use anyhow::{Context as _, Result};
use penstock_lab::until;
use tempfile::NamedTempFile;

use crate::cli::Cli;
use crate::process::{Running, isolated};
use crate::program;

/// Dropping it closes the terminal, which hangs up on the command.
pub struct Terminal {
    script: Running,
    screen: NamedTempFile,
}

impl Cli {
    /// `arguments` are as a shell would read them.
    pub fn in_a_terminal(&self, arguments: &str) -> Result<Terminal> {
        let screen = NamedTempFile::new_in(self.folder())?;
        let line =
            format!("exec env --default-signal '{}' {arguments}", program("penstock").display());
        let mut command = isolated("script", self.folder());
        command.args(["--quiet", "--command", &line, "/dev/null"]).current_dir(self.folder());
        let script = Running::start(command.stdin(Stdio::piped()).stdout(screen.reopen()?))?;
        Ok(Terminal { script, screen })
    }
}

impl Terminal {
    pub async fn await_text(&self, words: &str) -> Result<()> {
        let shown = || std::fs::read_to_string(&self.screen).unwrap_or_default();
        until(words, async || Ok(shown().contains(words).then_some(()))).await.with_context(shown)
    }

    pub fn type_line(&mut self, text: &str) -> Result<()> {
        Ok(writeln!(self.script.0.stdin.as_mut().context("it has no input")?, "{text}")?)
    }
}
