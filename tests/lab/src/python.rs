//! The lab's Python: `moto` and botocore from PyPI, in an environment that is kept in the cache.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::jars::{cached, run};

const REQUIREMENTS: &str = include_str!("../python/requirements.txt");

/// Runs a script that sees none of the user's AWS files, keys or proxies.
pub fn command(script: &str, folder: &Path) -> Result<Command> {
    let environment = cached("python", REQUIREMENTS, |folder| {
        eprintln!("Downloading the lab's Python packages…");
        run(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
        let install = ["-m", "pip", "install", "--quiet", "--no-compile"];
        run(Command::new(folder.join("bin/python")).args(install).args(REQUIREMENTS.lines()))
    })?;
    let mut command = Command::new(environment.join("bin/python"));
    command
        .args(["-c", script])
        .env_clear()
        .env("HOME", folder)
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .current_dir(folder);
    Ok(command)
}
