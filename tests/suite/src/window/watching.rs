use anyhow::Result;
use penstock_lab::until;
use serde_json::json;

use super::{DIALOG, HEADING, LIST};
use crate::real::{live_sink, numbered};
use penstock_support::bus::{await_service, session_bus};
use penstock_support::cli::Cli;
use penstock_support::process::isolated;
use penstock_support::window::Window;
use penstock_support::worker::{Reply, Worker};
use penstock_support::{NOBODY, lab, program};

const WINDOWS: &str = "[aria-label='Maintenance windows']";

#[tokio::test]
async fn a_pause_says_when_records_can_expire_and_lag_is_charted_with_it_marked() -> Result<()> {
    live_sink("charted", 2, json!({})).await?;
    let home = Cli::on_lab().await?;
    let window = Window::open(home.folder(), &[]).await?;
    window.jump_to("charted").await?;
    window.see_button("Pause", None).await?;
    window.click("Pause").await?;
    window.see(DIALOG, "Records written from now on can expire in 6 d 23 h").await?;
    window.click("Pause").await?;
    window.see(HEADING, "Paused").await?;
    lab().produce("charted", numbered(2..9))?;
    window.see(".watch-banner", "Unread records can expire in 6 d 23 h").await?;
    window.click("Lag").await?;
    window.see(".chart .mark", "Pause").await?;

    window.click("Overview").await?;
    window
        .see("[aria-label='Needs attention']", "charted Paused Unread records can expire in 6 d")
        .await?;
    window.click("charted").await?;
    window.act("Resume").await?;
    window.see_none(".watch-banner").await
}

#[tokio::test]
async fn many_are_paused_with_a_result_for_each_and_a_window_outlives_the_app() -> Result<()> {
    let running = "RUNNING: RUNNING";
    let worker =
        Worker::start(&[("a", running), ("b", running), ("c", "PAUSED: PAUSED"), ("d", running)])
            .await?;
    worker.intercept(|request, _| {
        request.ends_with("b/pause").then(|| Reply::error(400, "Not this one"))
    });
    let home = Cli::on(&worker.url, &[]).await?;
    let window = Window::open(home.folder(), &[]).await?;
    window.see(LIST, "d Running").await?;
    window.press(&["Down", "shift+Down", "shift+Down"])?;
    window.see(HEADING, "3 selected").await?;
    window.press(&["p"])?;
    window.see(DIALOG, "Pause 2 connectors?").await?;
    window.see(DIALOG, "c Skip The connector is already paused.").await?;
    window.click("Pause").await?;
    window.see(DIALOG, "Finished: 1 failed, 1 skipped, 1 done").await?;
    window.see(DIALOG, "Not this one").await?;
    window.click("Close").await?;
    worker.behave();

    window.click("Maintenance").await?;
    window.click("Start maintenance…").await?;
    window.fill("Name", "upgrade").await?;
    window.fill("Pattern", "*").await?;
    window.fill("Grace period", "1").await?;
    window.see("[aria-label=Preview]", "d Pause").await?;
    window.click("Start").await?;
    window.see(WINDOWS, "upgrade Open").await?;

    drop(window);
    let (window, before) = (Window::open(home.folder(), &[]).await?, worker.writes().len());
    window.click("Connection menu").await?;
    window.click("Edit connection").await?;
    window.fill("Worker URLs", NOBODY).await?;
    window.click("Save").await?;
    window.see(DIALOG, "The maintenance window “upgrade” is open").await?;
    window.fill("Worker URLs", &format!("{}, {NOBODY}", worker.url)).await?;
    window.click("Save").await?;
    window.see_none(DIALOG).await?;
    window.click("Maintenance").await?;
    window.see(WINDOWS, "a Sink Left alone – It was PAUSED before. b Sink Paused").await?;
    worker.set("d", "RUNNING: RUNNING");
    window.see(WINDOWS, "Running, although this window is open: d.").await?;
    window.see(WINDOWS, "d Sink Running").await?;
    window.click("End window…").await?;
    window.click("End window").await?;
    window.see(WINDOWS, "upgrade Ended").await?;
    let mut resumed = worker.writes().split_off(before);
    resumed.sort();
    assert_eq!(resumed, ["PUT /connectors/b/resume"]);
    Ok(())
}

#[tokio::test]
async fn with_its_window_closed_it_restarts_notifies_and_can_be_opened_again() -> Result<()> {
    let worker = Worker::start(&[("night-owl", "RUNNING: RUNNING")]).await?;
    let home = Cli::on(&worker.url, &[]).await?;
    let _bus = session_bus(home.folder())?;
    let window = Window::open(home.folder(), &[]).await?;
    let _notices = window.screen.start_program("dunst", &[])?;
    await_service(home.folder(), "org.freedesktop.Notifications").await?;
    window.jump_to("night-owl").await?;
    window.click("Auto-restart").await?;
    window.see("main", "This works only while the app or penstock supervise runs").await?;
    window.click("Change…").await?;
    window.click("On").await?;
    window.fill("Max restarts", "1").await?;
    window.click("Save").await?;
    window.see(".status-bar", "Auto-restart is watching 1 connector").await?;
    window.click("Overview").await?;
    window.see("main", "Nothing needs attention").await?;
    window.click("Keep watching with the window closed").await?;
    window.see("label:has(input:checked)", "Keep watching").await?;

    window.close()?;
    until("the window to go", async || Ok((!window.shows("^Penstock$")).then_some(()))).await?;
    worker.intercept(|request, _| {
        request.starts_with("POST").then(|| Reply::error(400, "Not tonight"))
    });
    worker.set("night-owl", "RUNNING: FAILED");
    until("a notification", async || {
        isolated("dunstctl", home.folder()).arg("close-all").output()?;
        let shown = isolated("dunstctl", home.folder()).arg("history").output()?.stdout;
        Ok(String::from_utf8(shown)?.contains("night-owl must be restarted by hand").then_some(()))
    })
    .await?;
    assert_eq!(worker.writes().len(), 1);

    let mut second = window.screen.start_program(program("penstock-desktop"), &[])?;
    until("the second instance to hand over", async || Ok(second.0.try_wait()?)).await?;
    until("the window to return", async || Ok(window.shows("^Penstock$").then_some(()))).await?;
    window.see("[aria-label='Needs attention']", "a manual restart is needed").await
}
