use anyhow::Result;
use penstock_lab::numaflow::{PIPELINE, chain, map, reduce};
use penstock_lab::strimzi::{CONNECTOR, KAFKA};
use serde_json::json;

use super::{DIALOG, HEADING, LIST, OPERATIONS};
use penstock_support::kubernetes::{Connectors, Pipelines};
use penstock_support::lab;
use penstock_support::window::{QUESTION, Window};

const GRAPH: &str = "[aria-label=Graph]";
const STEPS: &str = "[aria-label='Steps of the pause']";

#[tokio::test]
async fn a_context_is_picked_and_a_request_is_withdrawn_from_a_silent_operator() -> Result<()> {
    let (site, name) = (Connectors::start("windows").await?, "k-window");
    site.live_sink(name, 3, json!({})).await?;
    site.cli.ok(&["connection", "remove", "test"]).await?;
    let window = Window::open(site.cli.folder(), &[]).await?;
    window.click("Add connection").await?;
    window.fill("Name", "kube").await?;
    window.click("Strimzi").await?;
    window.choose_first("Choose a contextlab (current)").await?;
    window.click("Test").await?;
    window.see(DIALOG, "1 connector").await?;
    window.click("Save").await?;
    window.see(LIST, "k-window Running").await?;

    window.jump_to(name).await?;
    window.press(&["2"])?;
    window.click("List offsets").await?;
    window.see("[role=tabpanel]", "k-window[0] 3").await?;

    // The tabs move when the listing's operation ends.
    window.see_button("Pause", None).await?;
    window.click("Auto-restart").await?;
    window.click("Change…").await?;
    window.click("On").await?;
    window.click("Save").await?;
    site.namespace.await_value(CONNECTOR, name, "/spec/autoRestart/enabled", true).await?;

    window.see_button("Pause", None).await?;
    site.operator.set_down(true).await;
    site.cli.operation(1, &["pause", name, "--timeout", "1"]).await?;
    window.see(".unconfirmed", "The operator has not read it").await?;
    window.see_button("Stop", Some("unconfirmed")).await?;
    window.click("Withdraw the request").await?;
    window.see_none(".unconfirmed").await?;
    site.namespace.await_value(CONNECTOR, name, "/spec/state", json!(null)).await?;

    site.operator.set_down(false).await;
    window.act("Stop").await?;
    window.see(HEADING, "Stopped").await?;
    assert_eq!(lab().states(name).await?, "STOPPED:");
    Ok(())
}

#[tokio::test]
async fn a_suspended_connector_has_one_banner_and_no_restart_is_promised() -> Result<()> {
    let (site, name) = (Connectors::start("suspended").await?, "k-suspended");
    site.live_sink(name, 3, json!({})).await?;
    let metadata = json!({ "annotations": { "strimzi.io/pause-reconciliation": "true" } });
    let suspension = json!({ "metadata": metadata, "spec": { "autoRestart": {} } });
    site.namespace.patch(CONNECTOR, name, suspension).await?;
    site.namespace.await_value(CONNECTOR, name, "/status/connectorStatus", json!(null)).await?;
    let window = Window::open(site.cli.folder(), &[]).await?;
    window.see(LIST, "k-suspended Unknown").await?;
    window.jump_to(name).await?;
    window.see(".watch-banner", "annotate kafkaconnector k-suspended").await?;
    window.click("Auto-restart").await?;
    window.see("[role=tabpanel]", "nothing restarts it").await?;
    let banners = window.script("return document.querySelectorAll('.callout').length", &[]).await?;
    assert_eq!(banners, 1);
    window.click("Change…").await?;
    window.see(DIALOG, "nothing restarts it").await?;
    assert!(!window.text(DIALOG).await?.contains("restarted at once"));
    Ok(())
}

#[tokio::test]
async fn the_dead_letters_on_another_kafka_cluster_are_not_shown() -> Result<()> {
    let (site, name) = (Connectors::start("elsewhere").await?, "k-elsewhere");
    let config = json!({
        "errors.deadletterqueue.topic.name": "k-elsewhere-dead",
        "errors.deadletterqueue.topic.replication.factor": 1,
    });
    site.live_sink(name, 3, config).await?;
    site.namespace.set_status("Kafka", KAFKA, json!({ "clusterId": "other-id" })).await?;
    let window = Window::open(site.cli.folder(), &[]).await?;
    window.see(LIST, "k-elsewhere Running").await?;
    window.jump_to(name).await?;
    window.click("Dead letters").await?;
    window.see("[role=tabpanel]", "uses Kafka cluster other-id").await
}

#[tokio::test]
async fn a_pipeline_is_drawn_paused_recreated_and_deleted() -> Result<()> {
    let site = Pipelines::start("drawings").await?;
    site.running("p", chain(&[reduce("sum", json!({ "emptyDir": {} }))])).await?;
    site.set_backlog("p", "out", 42, 0);
    site.numaflow.world().pods("p").crashing = Some(("sum".into(), "<b>KeyError</b>".into()));
    let window = Window::open(site.cli.folder(), &[]).await?;
    window.see("[aria-label=Pipelines]", "p Degraded").await?;
    window.click("p").await?;
    window.see(GRAPH, "42 waiting").await?;
    window.see("[aria-label=Vertex]", "<b>KeyError</b>").await?;
    site.numaflow.world().pods("p").crashing = None;

    window.click("Pause").await?;
    window.see(DIALOG, "will lose the unfinished results in vertex sum").await?;
    window.fill("Grace period", "600").await?;
    window.click("Pause").await?;
    window.see(STEPS, "Sources stopped Backlog draining: 42 left Grace period: 9").await?;
    site.set_backlog("p", "out", 42, 10);
    window.see(STEPS, "Backlog drained").await?;

    site.write("p", &chain(&[map("cat")]))?;
    window.see_button("Resume", None).await?;
    window.click("Actions").await?;
    window.click("Edit YAML…").await?;
    window.click("Import file…").await?;
    window.open_file(&site.cli.folder().join("new.yaml")).await?;
    window.see(".cm-content", "shop/cat").await?;
    window.click("YAML").await?;
    window.press(&["ctrl+End"])?;
    window.write("]")?;
    window.see(".code-errors", "Line").await?;
    window.press(&["Escape"])?;
    window.click("Keep editing").await?;
    window.see_none(QUESTION).await?;
    window.see(".cm-focused", "shop/cat").await?;
    window.press(&["ctrl+z"])?;
    window.see_none(".code-errors p").await?;
    window.click("Review…").await?;
    window.see(DIALOG, "Delete and recreate. It loses vertex sum.").await?;
    window.click("Recreate").await?;
    window.see(OPERATIONS, "RECREATE_COMPLETE").await?;
    window.click("Graph").await?;
    window.see(GRAPH, "cat").await?;

    site.set_backlog("p", "out", 7, 0);
    window.click("Actions").await?;
    window.click("Delete…").await?;
    window.see(DIALOG, "Its backlog of 7 will be lost").await?;
    window.see(DIALOG, "deletionGracePeriodSeconds, now 30").await?;
    window.fill("Grace period", "1").await?;
    window.click("Delete").await?;
    window.see(OPERATIONS, "DELETE_COMPLETE").await?;
    assert!(site.namespace.get(PIPELINE, "p").await?.is_null());
    Ok(())
}

#[tokio::test]
async fn the_one_pause_of_ten_that_loses_data_is_in_view_and_cancel_is_the_default() -> Result<()> {
    let site = Pipelines::start("ten-pauses").await?;
    for number in 0..9 {
        site.running(&format!("p{number}"), chain(&[])).await?;
    }
    site.running("p9", chain(&[reduce("sum", json!({ "emptyDir": {} }))])).await?;
    let window = Window::open(site.cli.folder(), &[]).await?;
    window.shrink().await?;
    window.see("[aria-label=Pipelines]", "p9").await?;
    window.click_row("p0").await?;
    window.press(&["ctrl+a"])?;
    window.click("Pause").await?;
    let first_row = "[role=dialog] .line.head + .line";
    window.see(first_row, "p9 Pause This will lose the unfinished results in vertex sum").await?;
    window.see_in_view(&format!("{first_row} > :first-child")).await?;
    window.see("[role=dialog] button:focus", "Cancel").await
}
