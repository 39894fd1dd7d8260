//! The screens, in the order that they are visited.

use anyhow::Result;
use penstock_lab::numaflow::{PIPELINE, chain, reduce};
use penstock_support::window::{DIALOG, Window};
use serde_json::json;

use crate::guide::Guide;

const PANEL: &str = "[role=tabpanel]";

/// Runs a command from the palette, by keyboard alone.
pub async fn run(window: &Window, command: &str) -> Result<()> {
    window.press(&["ctrl+k"])?;
    window.see(DIALOG, "Commands").await?;
    window.write(command)?;
    window.see("[cmdk-item][data-selected=true]", command).await?;
    window.press(&["Return"])?;
    window.see_none(".palette").await
}

pub async fn switch_to(window: &Window, connection: &str, a_row: &str) -> Result<()> {
    window.click(connection).await?;
    window.see("main .grid", a_row).await
}

pub async fn first_launch(guide: &mut Guide, window: &Window) -> Result<()> {
    window.see("h1", "Welcome").await?;
    guide.look(window, "welcome").await?;
    window.click("Add connection").await?;
    for system in ["MSK Connect", "Strimzi", "Numaflow", "Liftbridge"] {
        window.click(system).await?;
        guide.look(window, &format!("add-{}", system.to_lowercase().replace(' ', "-"))).await?;
    }
    guide.dialog(window, "add-again", "Add").await?;
    window.press(&["question"])?;
    guide.dialog(window, "shortcuts", "Keyboard shortcuts").await?;
    run(window, "About Penstock").await?;
    guide.dialog(window, "about", "Apache-2.0").await
}

pub async fn connect(guide: &mut Guide, window: &Window) -> Result<()> {
    switch_to(window, "Sandbox", "payments-ledger").await?;
    run(window, "Edit connection").await?;
    window.click("Test").await?;
    guide.dialog(window, "connection", "1 broker").await?;
    window.press(&["ctrl+k"])?;
    guide.dialog(window, "palette", "Commands").await
}

pub async fn troubleshoot(guide: &mut Guide, window: &Window) -> Result<()> {
    window.jump_to("payments-ledger").await?;
    window.see(".failure", "The bad record is").await?;
    window.click("Show trace").await?;
    guide.look(window, "failure").await?;
    window.click("Inspect in Console").await?;
    window.see(".line.fault", "id=122").await?;
    guide.look(window, "console").await?;
    window.click("Close the console").await?;
    run(window, "Recover").await?;
    guide.dialog(window, "recover", "It takes about").await?;
    run(window, "Export report").await?;
    guide.dialog(window, "report", "Save").await?;
    run(window, "Edit config").await?;
    guide.dialog(window, "editor", "tasks.max").await?;
    window.jump_to("warehouse-sync").await?;
    run(window, "Edit config").await?;
    window.see(DIALOG, "Maximum number of tasks").await?;
    window.fill("Find or add a key", "connection.password").await?;
    window.click("Replace connection.password").await?;
    guide.look(window, "secret").await?;
    window.click("JSON").await?;
    guide.dialog(window, "json", "tasks.max").await?;
    run(window, "Delete").await?;
    guide.dialog(window, "delete", "Delete").await
}

pub async fn operate(guide: &mut Guide, window: &Window) -> Result<()> {
    window.jump_to("orders-export").await?;
    window.press(&["p"])?;
    window.see(DIALOG, "can expire").await?;
    guide.look(window, "pause").await?;
    window.press(&["Return"])?;
    window.click_tab("Operations").await?;
    window.see(PANEL, "PAUSE_COMPLETE").await?;
    window.act("Resume").await?;
    window.see(PANEL, "RESUME_COMPLETE").await?;
    window.click_tab("Operations").await?;
    guide.look(window, "operations").await?;
    run(window, "Change offsets").await?;
    guide.dialog(window, "change-offsets", "Move all to").await
}

pub async fn tabs(guide: &mut Guide, window: &Window) -> Result<()> {
    window.jump_to("payments-search").await?;
    for tab in ["Offsets", "Config", "Auto-restart"] {
        window.click_tab(tab).await?;
        guide.look(window, &tab.to_lowercase().replace(' ', "-")).await?;
    }
    window.jump_to("audit-archive").await?;
    window.click_tab("Lag").await?;
    guide.look(window, "lag").await
}

pub async fn lists(guide: &mut Guide, window: &Window) -> Result<()> {
    switch_to(window, "Sandbox", "payments-ledger").await?;
    window.press(&["Home"])?;
    guide.look(window, "list").await?;
    window.press(&["shift+End", "p"])?;
    guide.dialog(window, "bulk", "Skip").await?;
    window.press(&["Home"])?;
    run(window, "Cluster").await?;
    guide.look(window, "cluster").await?;
    window.press(&["t"])?;
    guide.look(window, "topics").await?;
    window.click("orders").await?;
    window.click("Earliest").await?;
    window.fill("Filter", ".id % 10 == 7").await?;
    window.press(&["Return"])?;
    window.see("[aria-label=Results]", "found in").await?;
    guide.look(window, "topic").await
}

pub async fn msk(guide: &mut Guide, window: &Window) -> Result<()> {
    switch_to(window, "MSK stand-in", "cdc-pause-sticks").await?;
    guide.look(window, "msk-list").await?;
    window.jump_to("cdc-pause-sticks").await?;
    window.act("Pause").await?;
    window.click_tab("Operations").await?;
    window.see(".toasts", "did not work").await?;
    window.click("Dismiss").await?;
    guide.look(window, "msk").await?;
    switch_to(window, "MSK stand-in", "warehouse-sync").await?;
    window.click("warehouse-sync").await?;
    window.click("Show logs").await?;
    window.see(PANEL, "Task threw an uncaught").await?;
    guide.look(window, "msk-logs").await
}

pub async fn strimzi(guide: &mut Guide, window: &Window) -> Result<()> {
    switch_to(window, "Strimzi stand-in", "Failed").await?;
    guide.look(window, "strimzi").await?;
    window.press(&["Down", "Return"])?;
    guide.look(window, "strimzi-connector").await
}

pub async fn numaflow(guide: &mut Guide, window: &Window) -> Result<()> {
    switch_to(window, "Numaflow stand-in", "fraud-scores").await?;
    window.click("fraud-scores").await?;
    window.see("main", "KeyError").await?;
    guide.look(window, "numaflow").await?;
    window.press(&["p"])?;
    guide.dialog(window, "drain", "Grace period").await?;
    run(window, "Edit YAML").await?;
    guide.dialog(window, "yaml", "apiVersion").await?;

    let mut spec = chain(&[reduce("sessions", json!({ "emptyDir": {} }))]);
    spec["vertices"][1]["udf"]["container"]["image"] = json!("shop/sessions:2");
    let manifest = json!({
        "apiVersion": "numaflow.numaproj.io/v1alpha1",
        "kind": PIPELINE,
        "metadata": { "name": "session-windows" },
        "spec": spec,
    });
    let file = tempfile::NamedTempFile::with_suffix(".yaml")?;
    std::fs::write(&file, format!("{manifest:#}"))?;
    switch_to(window, "Numaflow stand-in", "session-windows").await?;
    run(window, "Apply YAML").await?;
    window.click("Import file…").await?;
    window.open_file(file.path()).await?;
    window.see(".cm-content", "apiVersion").await?;
    window.click("Review…").await?;
    window.click("In place").await?;
    window.see(DIALOG, "will lose the unfinished results").await?;
    guide.look(window, "review").await?;
    window.press(&["Escape"])?;
    window.click("Discard").await?;
    run(window, "Remove connection").await?;
    guide.dialog(window, "remove-connection", "Penstock forgets").await
}

pub async fn liftbridge(guide: &mut Guide, window: &Window) -> Result<()> {
    switch_to(window, "Liftbridge stand-in", "sensor-readings").await?;
    run(window, "New stream").await?;
    guide.dialog(window, "new-stream", "Partitions").await?;
    window.click("sensor-readings").await?;
    window.see(PANEL, "Paused").await?;
    guide.look(window, "liftbridge").await?;
    window.press(&["p"])?;
    guide.dialog(window, "partitions", "Choose").await?;
    window.click_tab("Messages").await?;
    window.see(PANEL, "celsius").await?;
    guide.look(window, "messages").await
}

pub async fn keeping_watch(guide: &mut Guide, window: &Window) -> Result<()> {
    run(window, "Overview").await?;
    guide.look(window, "overview").await?;
    switch_to(window, "Sandbox", "payments-ledger").await?;
    run(window, "Deleted connectors").await?;
    guide.dialog(window, "deleted", "Deleted connectors").await?;
    run(window, "Maintenance").await?;
    run(window, "Start maintenance").await?;
    window.fill("Name", "Database upgrade").await?;
    window.fill("Pattern", "*").await?;
    window.fill("Grace period", "5").await?;
    window.see("[aria-label=Preview]", "orders-export").await?;
    guide.look(window, "start-maintenance").await?;
    window.click("Start").await?;
    window.see("main", "Database upgrade Open").await?;
    guide.look(window, "maintenance").await?;
    // Later stretches change connectors that the window would hold.
    window.click("End window…").await?;
    guide.look(window, "end-maintenance").await?;
    window.click("End window").await?;
    window.see("main", "Database upgrade Ended").await?;
    run(window, "All operations").await?;
    guide.look(window, "all-operations").await
}
