use anyhow::Result;
use penstock_lab::liftbridge::Liftbridge;

use super::{DIALOG, OPERATIONS, RECORDS};
use penstock_support::cli::Cli;
use penstock_support::window::Window;

const PARTITIONS: &str = "[role=table][aria-label=Partitions]";

#[tokio::test]
async fn a_stream_is_created_paused_in_part_woken_and_read() -> Result<()> {
    let (cluster, home) = (Liftbridge::real_or_stand_in().await?, Cli::new()?);
    let window = Window::open(home.folder(), &[]).await?;
    window.click("Add connection").await?;
    window.fill("Name", "lift").await?;
    window.click("Liftbridge").await?;
    window.fill("Brokers", &cluster.addresses[0]).await?;
    window.click("Save").await?;
    window.see("[aria-label=Streams]", "__activity").await?;

    window.click("New stream…").await?;
    window.fill("Name", "windows").await?;
    window.fill("Partitions", "3").await?;
    window.fill("Auto-pause", "2h").await?;
    window.click("Not while there are subscribers").await?;
    window.fill("Replicas", "9").await?;
    window.click("Create").await?;
    window.see(DIALOG, "9 replicas need as many brokers, and the cluster has 2").await?;
    window.fill("Replicas", "1").await?;
    window.click("Create").await?;
    window.see(OPERATIONS, "CREATE_COMPLETE").await?;
    window.see(".summary", "After 2h idle, but not while it has subscribers").await?;
    cluster.publish("windows", 2, "<b>asleep</b>").await?;

    window.see_button("Pause", None).await?;
    window.click("Pause").await?;
    window.see(DIALOG, "a publish through the API wakes the partition").await?;
    window.click("Choose none").await?;
    window.see("[role=dialog] button[aria-disabled=true]", "Pause").await?;
    window.click("1").await?;
    window.see(DIALOG, "Pause partition 1 of windows?").await?;
    window.click("2").await?;
    window.click("Pause").await?;
    window.see(OPERATIONS, "Pause partitions 1 and 2").await?;
    window.see(OPERATIONS, "PAUSE_COMPLETE").await?;
    cluster.await_states("windows", "rpp").await?;
    cluster.publish("windows", 1, "awake").await?;
    window.see(OPERATIONS, "Woke partition 1").await?;

    window.click("Messages").await?;
    window.see(RECORDS, "awake").await?;
    window.see("[aria-label=Results]", "Paused, and so not read: partition 2").await?;
    cluster.await_states("windows", "rrp").await?;
    window.click("Wake to read…").await?;
    window.click("Resume").await?;
    window.see(RECORDS, "<b>asleep</b>").await?;

    window.click("Actions").await?;
    window.click("Set read-only…").await?;
    window.click("Set read-only").await?;
    window.see_none(DIALOG).await?;
    window.click("Partitions").await?;
    window.see(PARTITIONS, "2 Running Read-only").await?;
    assert!(cluster.publish("windows", 2, "refused").await.is_err());
    Ok(())
}

#[tokio::test]
async fn long_idle_partitions_are_listed_and_paused_together() -> Result<()> {
    let (cluster, home) = (Liftbridge::stand_in(None).await?, Cli::new()?);
    home.ok(&["connection", "add", "lift", "--liftbridge", &cluster.addresses[0]]).await?;
    cluster.create("old", 3).await?;
    cluster.world().streams.entry("old".into()).and_modify(|it| it.created /= 2);
    cluster.publish("old", 1, "recent").await?;
    let window = Window::open(home.folder(), &[]).await?;
    window.click("Idle partitions…").await?;
    window.see(DIALOG, "old Pause Partitions 0 and 2: idle for").await?;
    cluster.publish("old", 2, "after the preview").await?;
    window.click("Pause").await?;
    window.see(DIALOG, "Finished: 1 done").await?;
    window.click("Close").await?;
    window.see("[aria-label=Streams]", "2 running, 1 paused").await?;
    cluster.await_states("old", "prr").await
}
