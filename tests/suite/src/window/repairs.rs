use anyhow::Result;
use serde_json::json;

use super::{DIALOG, HEADING, OPERATIONS, RECORD};
use crate::real::live_sink;
use crate::real::poisoned::{NOT_AN_OBJECT, NOT_JSON, Poisoned, with_transform};
use crate::real::recovery::{iceberg, mongodb, orders};
use penstock_support::cli::Cli;
use penstock_support::window::Window;
use penstock_support::{default_cluster, lab, sinks_cluster};

#[tokio::test]
async fn a_failed_sink_runs_again_after_three_clicks() -> Result<()> {
    let bad = [(0, 237, NOT_JSON), (1, 40, NOT_JSON), (1, 1600, NOT_JSON), (2, 999, NOT_JSON)];
    let sink = Poisoned::start(default_cluster(), "a-ledger", (3, 2000), &bad, json!({})).await?;
    let home = Cli::on_cluster(default_cluster()).await?;
    let window = Window::open(home.folder(), &[]).await?;

    window.click("a-ledger").await?;
    window.see(".failure", "4 of").await?;
    window.see_none(".failure .link:not(.code)").await?;
    window.click("Recover without losing good records…").await?;
    window.see(DIALOG, "Only these 4 records are set aside").await?;
    window.see(DIALOG, "a-ledger[1] at 1600 id=1;total=12,00 JsonConverter cannot read").await?;
    window.see(DIALOG, "It takes about").await?;
    window.click("Recover").await?;
    window.see(OPERATIONS, "Skipping a-ledger[").await?;
    window.see(OPERATIONS, "RECOVER_COMPLETE").await?;
    window.see(HEADING, "Running").await?;

    window.click("Copy the file’s path").await?;
    sink.assert_recovered(&json!(window.clipboard().await?), &bad).await
}

#[tokio::test]
async fn a_record_that_fails_a_transform_is_found_and_set_aside_after_one_more_yes() -> Result<()> {
    let bad = [(0, 21, NOT_AN_OBJECT)];
    let sink = Poisoned::start(lab(), "picked", (1, 50), &bad, with_transform()).await?;
    let home = Cli::on_lab().await?;
    let window = Window::open(home.folder(), &[]).await?;
    window.jump_to("picked").await?;
    window.see(".failure", "cannot tell which record is bad").await?;
    window.see(".failure", "picked[0] 0 to 49").await?;
    window.click("Look for a bad record…").await?;
    window.see(DIALOG, "asks you again before it sets anything aside").await?;
    window.click("Find the record").await?;
    window.see("[aria-label=Finding]", "Found it: the sink fails on picked[0] at 21.").await?;
    window.see("[aria-label='Found records']", "picked[0] at 21 [1]").await?;
    window.click("Set it aside and go on").await?;
    window.see(OPERATIONS, "RECOVER_COMPLETE").await?;
    assert_eq!(home.history("picked").await?, json!(["RECOVER_COMPLETE"]));
    sink.assert_delivers_the_rest().await
}

#[tokio::test]
async fn mongodbs_rejected_record_is_set_aside_corrected_and_replayed() -> Result<()> {
    mongodb::require_amounts("invoices")?;
    let rest = orders(5..31, &[(15, mongodb::NEGATIVE)]);
    let home = mongodb::failed_sink(sinks_cluster(), "invoices", rest).await?;
    let window = Window::open(home.folder(), &[]).await?;
    window.jump_to("invoices").await?;
    window.see(".failure", "The bad record is invoices[0] at 15").await?;
    window.click("Inspect in Console").await?;
    window.see(".line.fault[aria-selected=true]", mongodb::NEGATIVE).await?;
    window.see(RECORD, "The sink names it").await?;
    window.click("Close the console").await?;
    window.click("Recover without losing good records…").await?;
    window.see(DIALOG, "Named by the sink").await?;
    window.click("Recover").await?;
    window.see("[aria-label=Account]", "invoices[0] 5 10 15 –").await?;
    window.see(OPERATIONS, "RECOVER_COMPLETE").await?;
    mongodb::assert_rows("invoices", 0..31, &[15]).await?;

    window.click("Show the records").await?;
    window.see("[aria-label='Dead letters']", "Set aside 1 record 1 waiting").await?;
    window.click("Edit…").await?;
    window.see(&format!("{DIALOG} .cm-focused"), mongodb::NEGATIVE).await?;
    window.press(&["ctrl+End", "Left", "BackSpace", "BackSpace"])?;
    window.write("15")?;
    window.see(DIALOG, r#""amount":15"#).await?;
    window.click("Preview").await?;
    window.see(DIALOG, r#"invoices[0] at 15 {"id":15,"amount":-1} {"id":15,"amount":15}"#).await?;
    window.click("Replay 1 record").await?;
    window.see(OPERATIONS, "REPLAY_COMPLETE").await?;
    mongodb::assert_rows("invoices", 0..31, &[]).await
}

#[tokio::test]
async fn a_range_of_icebergs_records_is_set_aside_only_after_a_second_question() -> Result<()> {
    let twelve = [(15, r#"{"id":15,"amount":"twelve"}"#)];
    iceberg::start(sinks_cluster(), "lake_window", &twelve, true).await?;
    sinks_cluster().await_states("lake_window", "RUNNING: FAILED").await?;
    let home = Cli::on_cluster(sinks_cluster()).await?;
    let window = Window::open(home.folder(), &[]).await?;
    window.jump_to("lake_window").await?;
    window.see(".failure", "The bad record is lake_window[0] at 15").await?;
    window.click("Recover without losing good records…").await?;
    window.see(DIALOG, "Change the table's column").await?;
    window.click("Resend the good ones…").await?;
    window
        .see(DIALOG, "The good records of lake_window[0] 0 to 15 will arrive out of order.")
        .await?;
    window.click("Back").await?;
    window.click("Set aside all 16 records…").await?;
    window
        .see(DIALOG, "Up to 16 records will not reach the destination. 15 of them are good.")
        .await?;
    window.see(&format!("{DIALOG} :focus"), "Back").await?;
    window.click("Set them all aside").await?;
    window.see("[aria-label=Account]", "lake_window[0] 0 0 0 to 15").await
}

#[tokio::test]
async fn offsets_are_previewed_changed_and_undone() -> Result<()> {
    live_sink("edited", 100, json!({})).await?;
    let home = Cli::on_lab().await?;
    home.ok(&["stop", "edited"]).await?;
    let window = Window::open(home.folder(), &[]).await?;
    window.jump_to("edited").await?;
    window.click("Offsets").await?;
    window.click("Change offsets…").await?;
    window.fill("Move all to", "500").await?;
    window.click("Preview").await?;
    window.see(DIALOG, "edited[0] ends at 100").await?;
    window.click("Back").await?;
    window.fill("Move all to", "60").await?;
    window.click("Preview").await?;
    window.see(DIALOG, "edited[0] 100 60 0 40").await?;
    window.click("Change offsets").await?;
    window.see(OPERATIONS, "ALTER_OFFSETS_COMPLETE").await?;
    lab().await_committed("edited", 60).await?;

    window.click("Undo…").await?;
    window.see(DIALOG, "40 skipped").await?;
    window.click("Restore offsets").await?;
    window.see(OPERATIONS, "Undo a change of offsets ALTER_OFFSETS_COMPLETE").await?;
    lab().await_committed("edited", 100).await
}
