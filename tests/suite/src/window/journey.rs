use anyhow::Result;
use penstock_lab::sandbox;

use super::{DIALOG, HEADING, LIST, OPERATIONS, RECORD, RECORDS};
use crate::real::{Blocked, live_sink};
use penstock_support::cli::Cli;
use penstock_support::lab;
use penstock_support::window::Window;

#[tokio::test]
async fn from_first_launch_to_a_report_and_back_after_a_relaunch() -> Result<()> {
    sandbox::populate(lab()).await?;
    live_sink("journey", 1, Blocked::config("journey")).await?;
    let home = Cli::new()?;
    let window = Window::open(home.folder(), &[]).await?;

    window.see("h1", "Welcome to Penstock").await?;
    window.click("Add connection").await?;
    window.fill("Name", "lab").await?;
    window.fill("Worker URLs", &lab().connect_url).await?;
    window.fill("Kafka servers", &lab().bootstrap).await?;
    window.click("Test").await?;
    window.see(DIALOG, "Connect Version 4.3.1").await?;
    window.see(DIALOG, "Kafka 1 broker").await?;
    window.click("Save").await?;
    window
        .see(LIST, "payments-ledger Failed Sink · FileStreamSink 0/1 3 A record is not valid JSON")
        .await?;
    window.see(LIST, "warehouse-sync Degraded").await?;
    window.check_accessibility().await?;

    window.jump_to("journey").await?;
    window.see_button("Resume", Some("Only a paused or stopped")).await?;
    let blocked = Blocked::start("journey").await?;
    window.act("Pause").await?;
    window.see(HEADING, "Pausing").await?;
    window.see_button("Resume", Some("A pause is in progress")).await?;
    window.press(&["3"])?;
    window.see(OPERATIONS, "PAUSE_IN_PROGRESS").await?;
    window.see(OPERATIONS, "task 0").await?;
    drop(blocked);
    window.see(HEADING, "Paused").await?;
    window.see(OPERATIONS, "PAUSE_COMPLETE").await?;
    window.see_button("Pause", Some("already paused")).await?;
    assert_eq!(lab().states("journey").await?, "PAUSED: PAUSED");
    window.act("Resume").await?;
    window.see(OPERATIONS, "RESUME_COMPLETE").await?;
    window.see(HEADING, "Running").await?;

    window.jump_to("payments-ledger").await?;
    window.see(".failure", "Task 0: A record is not valid JSON").await?;
    window.see(".failure", "The bad record is payments[0] at 122").await?;
    window.click("Details").await?;
    window.see(".failure", "2 good records before it").await?;
    window.click("Restart Failed Tasks").await?;
    window.see(DIALOG, "A restart will fail again until this is fixed").await?;
    window.click("Cancel").await?;
    window.click("Inspect in Console").await?;
    window.see(".line.fault[aria-selected=true]", "id=122").await?;
    window.see(RECORD, "JsonConverter cannot read the value: unexpected “i” at byte 0").await?;
    window.check_accessibility().await?;
    window.shrink().await?;
    window.see_in_view(".failure [aria-label^=Recover]").await?;
    window.resize(1440, 900).await?;
    window.click("Close the console").await?;
    window.click("Show trace").await?;
    window.see(".expansion", "Root cause JsonParseException: Unrecognized token 'id'").await?;
    window.see(".expansion", "The full log is on worker 127.0.0.1:").await?;
    window.click("Copy trace").await?;
    assert!(window.clipboard().await?.contains("Tolerance exceeded in error handler\n\tat "));
    window.click("Offsets").await?;
    window.see("[aria-label=Partitions]", "payments[0] 120 123 3").await?;
    window.click("Console").await?;
    window.see(RECORDS, "\"id\":119} Committed position 120 · next to be read 120").await?;
    window.click_row("id=122").await?;
    window.see(RECORD, "id=122;amount=12,00;currency=EUR").await?;
    window.click("Headers 1").await?;
    window.see(RECORD, "pos-legacy").await?;

    window.click("Actions").await?;
    window.click("Export report").await?;
    window.click("Markdown").await?;
    window.see(DIALOG, "### First bad records payments\\[0\\] at 122").await?;
    window.click("HTML").await?;
    window.see_none("pre.report, .skeleton").await?;
    window.click("Save…").await?;
    let report = String::from_utf8(window.save_as("incident.html").await?)?;
    assert!(report.contains("Tolerance exceeded") && report.contains("payments[0]"));

    window.jump_to("warehouse-sync").await?;
    window.click("Config").await?;
    window.see("[aria-label=Config]", "connection.password ******** Reveal").await?;
    assert!(!window.text("body").await?.contains("sandbox-only"));
    window.click("Reveal").await?;
    window.see("[aria-label=Config]", "connection.password sandbox-only Hide").await?;

    drop(window);
    let window = Window::open(home.folder(), &[]).await?;
    window.see(".top-bar", "lab Kafka Connect 4.3.1").await?;
    window.jump_to("journey").await?;
    window.press(&["3"])?;
    window.see(OPERATIONS, "RESUME_COMPLETE").await?;
    window.see(OPERATIONS, "PAUSE_COMPLETE").await
}

#[tokio::test]
async fn an_operation_survives_the_app_being_killed() -> Result<()> {
    live_sink("app-killed", 1, Blocked::config("app-killed")).await?;
    let blocked = Blocked::start("app-killed").await?;
    let home = Cli::on_lab().await?;
    let window = Window::open(home.folder(), &[]).await?;
    window.jump_to("app-killed").await?;
    window.act("Pause").await?;
    lab().await_states("app-killed", "PAUSED: RUNNING").await?;
    drop(window);
    drop(blocked);

    let window = Window::open(home.folder(), &[]).await?;
    window.jump_to("app-killed").await?;
    window.press(&["3"])?;
    window.see(OPERATIONS, "PAUSE_COMPLETE").await?;
    window.see(OPERATIONS, "Taken over, because").await?;
    window.act("Resume").await?;
    window.see(OPERATIONS, "RESUME_COMPLETE").await
}
