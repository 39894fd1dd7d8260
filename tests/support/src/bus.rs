//! A session bus that belongs to one test.

use std::path::Path;

use anyhow::Result;
use penstock_lab::until;

use crate::process::{Running, isolated};

/// A bus that starts nothing by itself.
const BUS: &str = r#"<busconfig><type>session</type><listen>unix:path=FOLDER/bus</listen>
    <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
    </busconfig>"#;

/// Programs started with [`isolated`] on the same folder find it.
pub fn session_bus(folder: &Path) -> Result<Running> {
    let config = folder.join("bus.conf");
    std::fs::write(&config, BUS.replace("FOLDER", &folder.to_string_lossy()))?;
    let (bus, _) = Running::start_and_read(
        isolated("dbus-daemon", folder).arg("--print-address").arg("--config-file").arg(config),
    )?;
    Ok(bus)
}

/// Waits until a program answers under this name on the folder's bus.
pub async fn await_service(folder: &Path, name: &str) -> Result<()> {
    let ask = [
        "--session",
        "--print-reply",
        &format!("--dest={name}"),
        "/",
        "org.freedesktop.DBus.Peer.Ping",
    ];
    until(name, async || {
        Ok(isolated("dbus-send", folder).args(ask).output()?.status.success().then_some(()))
    })
    .await
}
