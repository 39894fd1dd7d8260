use anyhow::Result;
use penstock_support::cli::Cli;
use penstock_support::window::{READY, Window};
use penstock_support::{lab, numbered};
use serde_json::json;

use super::DIALOG;
use crate::real::live_sink;
use crate::real::moves::assert_delivered_once;

#[tokio::test]
async fn a_password_is_rotated_and_rolled_back_and_a_connector_is_renamed() -> Result<()> {
    const KEY: &str = "connection.password";
    live_sink("flock-a", 3, json!({ KEY: "old", "output.file": "flock-a.out" })).await?;
    live_sink("flock-b", 1, json!({ KEY: "older" })).await?;
    let passwords = async || {
        anyhow::Ok(json!([
            lab().config("flock-a").await?[KEY],
            lab().config("flock-b").await?[KEY]
        ]))
    };
    let home = Cli::on_lab().await?;
    let window = Window::open(home.folder(), &[]).await?;
    window.click("Bulk actions").await?;
    window.click("Edit many…").await?;
    window.fill("Pattern", "flock-?").await?;
    window.fill("Setting 1", KEY).await?;
    window.fill("Value 1", "new").await?;
    window.click("Review…").await?;
    window.see(DIALOG, "connection.password: the secret will be replaced").await?;
    window.click("Change").await?;
    window.see(DIALOG, "Finished: 2 done").await?;
    assert_eq!(passwords().await?, json!(["new", "new"]));
    window.click("Roll back the set…").await?;
    window.see(READY, "Roll back").await?;
    window.click("Roll back").await?;
    window.see(DIALOG, "Finished: 2 done").await?;
    assert_eq!(passwords().await?, json!(["old", "older"]));
    window.click("Close").await?;

    window.jump_to("flock-a").await?;
    window.click("Actions").await?;
    window.click("Move or rename…").await?;
    window.choose("To", "test (this one)").await?;
    window.fill("New name", "stray").await?;
    window.click("Review…").await?;
    window.see(READY, "Move").await?;
    window.click("Move").await?;
    window.see(DIALOG, "Moved").await?;
    window.click("Close").await?;
    window.see_button("Resume", Some("does the same work")).await?;
    lab().produce("flock-a", numbered(3..5))?;
    assert_delivered_once("flock-a.out", 5).await
}
