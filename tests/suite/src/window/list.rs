use anyhow::Result;

use super::{DIALOG, LIST, SELECTED};
use penstock_support::cli::Cli;
use penstock_support::window::Window;
use penstock_support::worker::Worker;

const SCROLLED: &str = "return document.querySelector('[aria-label=Connectors]').scrollTop";
const SELECTED_AT: &str =
    "return document.querySelector('[aria-selected=true]')?.getBoundingClientRect().top";

#[tokio::test]
async fn the_list_is_worked_by_keyboard_and_keeps_its_place_through_refreshes() -> Result<()> {
    let worker = Worker::start(&[]).await?;
    (0..300).for_each(|n| worker.set(&format!("sink-{n:03}"), "RUNNING: RUNNING"));
    let home = Cli::on(&worker.url, &[]).await?;
    let window = Window::open(home.folder(), &[]).await?;
    window.see(LIST, "sink-000").await?;
    window.press(&["End", "Up", "Up"])?;
    window.see(SELECTED, "sink-297").await?;
    window.script("document.querySelector('[aria-label=Connectors]').scrollTop -= 30", &[]).await?;
    let place = window.script(SELECTED_AT, &[]).await?;

    // Rows arrive above the selected one.
    worker.set("added", "RUNNING: FAILED");
    worker.set("sink-299", "RUNNING: RUNNING FAILED");
    window.see(".filters", "All 301 Failed 1 Degraded 1 Running 299").await?;
    window.see(SELECTED, "sink-297").await?;
    window
        .eventually("the row to keep its place", async || {
            Ok(window.script(SELECTED_AT, &[]).await? == place)
        })
        .await?;

    let scrolled = window.script(SCROLLED, &[]).await?;
    window.press(&["Return"])?;
    window.see("h1", "sink-297").await?;
    window.press(&["Escape"])?;
    window.see(SELECTED, "sink-297").await?;
    assert_eq!(window.script(SCROLLED, &[]).await?, scrolled);

    window.press(&["f"])?;
    window.see(LIST, "Needs attention added Failed Sink · JdbcSink 0/1 – IOException: odd weather sink-299 Degraded").await?;
    window.click("Name").await?;
    window.click("Name").await?;
    window.see(LIST, "Needs attention sink-299").await?;

    // Each of these letters is also a shortcut.
    window.press(&["slash"])?;
    window.write("prefus")?;
    window.see("main", "The filter hides 301 connectors").await?;
    window.see_none(DIALOG).await?;
    window.click("Clear filter").await?;
    window.press(&["question"])?;
    window.see(DIALOG, "Filter connectors /").await?;
    window.press(&["Escape"])?;
    window.see_none(DIALOG).await?;

    window.click("Theme").await?;
    window.click("Dark theme").await?;
    let is_dark = async || {
        Ok(window
            .script("return getComputedStyle(document.documentElement).colorScheme", &[])
            .await?
            == "dark")
    };
    window.eventually("the dark theme", is_dark).await
}

#[tokio::test]
async fn stray_typing_acts_on_nothing_and_keys_act_on_the_connector_just_left() -> Result<()> {
    let worker = Worker::start(&[
        ("first", "RUNNING: RUNNING"),
        ("second", "RUNNING: RUNNING"),
        ("third", "PAUSED: FAILED"),
    ])
    .await?;
    let home = Cli::on(&worker.url, &[]).await?;
    let window = Window::open(home.folder(), &[]).await?;
    window.see(LIST, "Needs attention third Paused").await?;
    window.click("test").await?;
    window.see(".sidebar", "1 failing").await?;
    window.press(&["Down", "Down"])?;
    window.see(SELECTED, "first").await?;

    window.jump_to("second").await?;
    window.press(&["Escape"])?;
    window.see(SELECTED, "second").await?;
    window.see_button("Pause", None).await?;
    window.press(&["p"])?;
    window.see(DIALOG, "Pause second?").await?;
    window.write("ayments")?;
    window.press(&["Return"])?;
    window.see_none(DIALOG).await?;
    assert_eq!(worker.writes(), [""; 0]);

    window.press(&["p"])?;
    window.see(DIALOG, "Pause second?").await?;
    window.press(&["Return"])?;
    window.see(SELECTED, "second Paused").await?;
    window.jump_to("second").await?;
    worker.script().connectors.remove("second");
    window.see("main", "The cluster no longer has this connector").await?;
    window.see("main", "Deleted Changed outside Penstock").await
}
