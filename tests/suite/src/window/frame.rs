//! The window's own frame: its menu bar, and its place on the screen.

use std::fs;
use std::os::unix::fs::PermissionsExt as _;

use anyhow::Result;
use penstock_lab::until;
use penstock_support::cli::Cli;
use penstock_support::program;
use penstock_support::window::{TITLE, Window};

use super::DIALOG;

#[tokio::test]
async fn the_menus_work_by_keyboard_and_the_window_comes_back_as_it_was_left() -> Result<()> {
    let home = Cli::new()?;
    let (file_manager, opened) = (home.folder().join("xdg-open"), home.folder().join("opened"));
    fs::write(&file_manager, format!("#!/bin/sh\nprintf %s \"$1\" > {}", opened.display()))?;
    fs::set_permissions(&file_manager, fs::Permissions::from_mode(0o755))?;
    let path = format!("{}:{}", home.folder().display(), std::env::var("PATH")?);
    let window = Window::open(home.folder(), &[("PATH", &path)]).await?;
    window.see("h1", "Welcome").await?;

    window.press(&["ctrl+n"])?;
    window.see(DIALOG, "Worker URLs").await?;
    window.check_accessibility().await?;
    window.press(&["Escape"])?;
    window.see_none(DIALOG).await?;
    window.press(&["alt+h", "End", "Return"])?;
    window.see(DIALOG, concat!("Penstock ", env!("CARGO_PKG_VERSION"))).await?;
    window.click("Open log folder").await?;
    let logs = home.folder().join("penstock/logs").display().to_string();
    window
        .eventually("the logs", async || Ok(fs::read_to_string(&opened).is_ok_and(|it| it == logs)))
        .await?;

    window
        .screen
        .on_window(TITLE, &["windowmove", "%1", "60", "40", "windowsize", "%1", "1100", "720"])?;
    let is_narrower = async || Ok(window.script("return innerWidth", &[]).await? == 1100);
    window.eventually("the new size", is_narrower).await?;
    window.press(&["ctrl+q"])?;
    until("the app to end", async || Ok((!window.shows(TITLE)).then_some(()))).await?;

    let _again = window.screen.start_program(program("penstock-desktop"), &[])?;
    until("the window to be as it was", async || {
        let place = window.screen.on_window(TITLE, &["getwindowgeometry"]).unwrap_or_default();
        Ok((place.contains("60,40") && place.contains("1100x720")).then_some(()))
    })
    .await
}
