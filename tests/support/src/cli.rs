//! The `penstock` program, with a data folder of its own.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use penstock_lab::{Lab, until};
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

use crate::process::{Running, isolated};
use crate::{lab, program};

pub struct Cli {
    folder: TempDir,
    pub env: Vec<(&'static str, &'static str)>,
}

pub struct Ran {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub async fn of(command: Command) -> Result<Self> {
        let arguments: Vec<_> = command.get_args().map(ToOwned::to_owned).collect();
        let output = tokio::process::Command::from(command).output().await?;
        let stderr = String::from_utf8(output.stderr)?;
        let status = output.status;
        let exit = status
            .code()
            .with_context(|| format!("{arguments:?} ended with {status}: {stderr}"))?;
        Ok(Self { exit, stdout: String::from_utf8(output.stdout)?, stderr })
    }
}

pub struct Supervisor {
    pub process: Running,
    output: NamedTempFile,
}

impl Supervisor {
    /// What it has printed so far.
    pub fn lines(&self) -> Result<Vec<Value>> {
        let printed = std::fs::read_to_string(self.output.path())?;
        Ok(printed.lines().flat_map(serde_json::from_str).collect())
    }

    pub fn notices(&self) -> Result<Vec<Value>> {
        Ok(self.lines()?.iter().filter_map(|event| event.get("notice").cloned()).collect())
    }

    pub async fn await_notice(&self, title: &str) -> Result<Value> {
        let is_it = |notice: &Value| notice["title"].as_str().is_some_and(|it| it.contains(title));
        let found = until(title, async || Ok(self.notices()?.into_iter().find(is_it))).await;
        found.with_context(|| format!("it printed {:?}", self.notices()))
    }
}

impl Cli {
    pub fn new() -> Result<Self> {
        Ok(Self { folder: TempDir::new()?, env: Vec::new() })
    }

    /// With one saved connection, named `test`.
    pub async fn on(url: &str, options: &[&str]) -> Result<Self> {
        let cli = Self::new()?;
        cli.add("test", url, options).await?;
        Ok(cli)
    }

    pub async fn on_lab() -> Result<Self> {
        Self::on_cluster(lab()).await
    }

    pub async fn on_cluster(cluster: &Lab) -> Result<Self> {
        Self::on(&cluster.connect_url, &["--bootstrap", &cluster.bootstrap]).await
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub async fn add(&self, name: &str, url: &str, options: &[&str]) -> Result<()> {
        self.ok(&[&["connection", "add", name, "--connect", url], options].concat()).await.map(drop)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = isolated(program("penstock"), self.folder());
        command.args(arguments).envs(self.env.iter().copied()).current_dir(self.folder());
        command
    }

    /// The same with one of `env`'s options for signals, whatever the tests themselves inherited.
    pub fn with_signals(&self, option: &str, arguments: &[&str]) -> Command {
        let mut command = isolated("env", self.folder());
        command.arg(option).arg(program("penstock")).args(arguments).current_dir(self.folder());
        command
    }

    /// Runs it with this text as its standard input.
    pub async fn run_with_input(&self, arguments: &[&str], input: &str) -> Result<Ran> {
        let file = NamedTempFile::new_in(self.folder())?;
        std::fs::write(&file, input)?;
        let mut command = self.command(arguments);
        command.stdin(file.reopen()?);
        Ran::of(command).await
    }

    pub fn database(&self) -> PathBuf {
        self.folder().join("penstock/penstock.db")
    }

    /// The same under one of `prlimit`'s limits. A write past `--fsize` then fails, as on a full disk.
    pub fn limited(&self, limit: &str, arguments: &[&str]) -> Command {
        let mut command = isolated("env", self.folder());
        command.args(["--ignore-signal=XFSZ", "prlimit", limit]).arg(program("penstock"));
        command.args(arguments).current_dir(self.folder());
        command
    }

    /// Leaves it running. Dropping the result is `kill -9`.
    pub fn spawn(&self, arguments: &[&str]) -> Result<Running> {
        Running::start(self.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()))
    }

    /// Starts `supervise`, which runs until the result is dropped.
    pub fn supervise(&self) -> Result<Supervisor> {
        self.following(&["supervise"])
    }

    /// Starts any command that prints JSON Lines for as long as it runs.
    pub fn following(&self, arguments: &[&str]) -> Result<Supervisor> {
        let output = NamedTempFile::new_in(self.folder())?;
        let mut command = self.command(&[&["--json"], arguments].concat());
        let process = Running::start(command.stdout(output.reopen()?).stderr(Stdio::null()))?;
        Ok(Supervisor { process, output })
    }

    /// A workload's concern of this kind, as `show` gives it.
    pub async fn concern(&self, workload: &str, kind: &str) -> Result<Option<Value>> {
        let shown = self.ok(&["show", workload]).await?;
        Ok(shown["concerns"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|it| it["kind"] == kind)
            .cloned())
    }

    pub async fn run(&self, arguments: &[&str]) -> Result<Ran> {
        Ran::of(self.command(arguments)).await
    }

    /// Runs with `--json`, requires this exit status, and returns the one document printed.
    pub async fn exits(&self, expected: i32, arguments: &[&str]) -> Result<Value> {
        let Ran { exit, stdout, stderr } = self.run(&[&["--json"], arguments].concat()).await?;
        ensure!(
            exit == expected,
            "{arguments:?} exited with {exit}, not {expected}: {stdout}{stderr}"
        );
        serde_json::from_str(&stdout).with_context(|| format!("not one JSON document: {stdout}"))
    }

    pub async fn ok(&self, arguments: &[&str]) -> Result<Value> {
        self.exits(0, arguments).await
    }

    /// The operation that an action ends with.
    pub async fn operation(&self, exit: i32, arguments: &[&str]) -> Result<Value> {
        Ok(self.exits(exit, arguments).await?["operations"][0].take())
    }

    pub async fn error(&self, exit: i32, arguments: &[&str]) -> Result<Value> {
        Ok(self.exits(exit, arguments).await?["error"].take())
    }

    /// The states of a workload's operations, newest first.
    pub async fn history(&self, workload: &str) -> Result<Value> {
        Ok(crate::each(&self.ok(&["operations", workload]).await?["operations"], "state"))
    }
}
