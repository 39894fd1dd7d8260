//! A real Secret Service, on a session bus that belongs to one test.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result};

use crate::bus::{await_service, session_bus};
use crate::process::{Running, isolated};

pub async fn start(folder: &Path) -> Result<[Running; 2]> {
    let bus = session_bus(folder)?;
    let mut keyring = Running::start(
        isolated("gnome-keyring-daemon", folder)
            .args(["--foreground", "--unlock", "--components=secrets"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null()),
    )?;
    keyring.0.stdin.take().context("no input")?.write_all(b"keyring password")?;
    await_service(folder, "org.freedesktop.secrets").await?;
    Ok([keyring, bus])
}
