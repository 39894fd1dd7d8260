use anyhow::Result;
use penstock_lab::Message;
use serde_json::json;

use super::{RECORD, RECORDS};
use crate::real::{live_sink, numbered, parked_sink};
use penstock_support::cli::Cli;
use penstock_support::lab;
use penstock_support::window::Window;

async fn console_of(home: &Cli, sink: &str) -> Result<Window> {
    let window = Window::open(home.folder(), &[]).await?;
    window.jump_to(sink).await?;
    window.click("Offsets").await?;
    window.click("Console").await?;
    Ok(window)
}

#[tokio::test]
async fn the_console_follows_the_position_and_pages_both_ways() -> Result<()> {
    live_sink("followed", 10, json!({})).await?;
    let home = Cli::on_lab().await?;
    let window = console_of(&home, "followed").await?;
    window.see(RECORDS, "v9 Committed position 10 · caught up").await?;
    lab().produce("followed", numbered(10..1000))?;
    window.see(RECORDS, "v999 Committed position 1000 · caught up").await?;

    home.ok(&["pause", "followed"]).await?;
    window.click("Go to the committed position").await?;
    window.see(".console header [aria-pressed=false]", "Follow").await?;
    window.click("Older records").await?;
    window.see(RECORDS, "k994 v994").await?;
    lab().produce("followed", numbered(1000..1300))?;
    window.see_button("Newer records", None).await?;
    window.press(&["bracketright", "bracketright"])?;
    window.see(RECORDS, "k1100 v1100").await
}

#[tokio::test]
async fn payloads_are_shown_exactly_and_a_large_one_is_cut_but_saved_whole() -> Result<()> {
    let large = "0123456789".repeat(100_000);
    let records = [
        Message::new("exact", r#"{"id":9007199254740993,"note":"<img src=x>"}"#),
        Message::new("binary", [0x00, 0xff, 0x41]),
        Message::new("large", large.clone()),
    ];
    lab().create_topic("payloads", 1, &[]).await?;
    lab().produce("payloads", records)?;
    parked_sink("payloads", json!({ "topics": "payloads" }), &[]).await?;
    let home = Cli::on_lab().await?;
    let window = console_of(&home, "payloads").await?;

    window.see(".console", "reading starts at the log start").await?;
    window.see(RECORD, r#"{ "id": 9007199254740993, "note": "<img src=x>" }"#).await?;
    window.see_none("main img").await?;
    window.click_row("binary").await?;
    window.see(RECORD, "00000 00 ff 41 ..A").await?;
    window.click_row("large").await?;
    window.see(RECORD, "1,000,000 bytes · first 256 KiB shown").await?;
    window.click("Hex").await?;
    window.see(RECORD, "3fff8 36 37 38 39").await?;
    window.click("Save").await?;
    assert!(window.save_as("value.bin").await? == large.as_bytes());
    Ok(())
}
