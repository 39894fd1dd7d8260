use std::fs;

use anyhow::{Context, Result};
use penstock_lab::strimzi::{CONNECTOR, HOST, MIRROR_MAKER};
use penstock_lab::until;
use serde_json::{Value, json};

use crate::real::{Blocked, numbered};
use penstock_support::kubernetes::Connectors;
use penstock_support::{assert_says, each, lab};

pub fn annotated(key: &str, value: impl Into<Value>) -> Value {
    json!({ "metadata": { "annotations": { key: value.into() } } })
}

#[tokio::test]
async fn states_change_through_the_resource_and_complete_on_what_connect_reports() -> Result<()> {
    let (site, name) = (Connectors::start("states").await?, "k-states");
    site.live_sink(name, 3, Blocked::config(name)).await?;
    let version = async || {
        anyhow::Ok(site.namespace.get(CONNECTOR, name).await?["metadata"]["resourceVersion"].take())
    };
    let before = version().await?;
    assert_eq!(each(&site.cli.ok(&["list"]).await?["workloads"], "lag"), json!(["0"]));
    assert_eq!(site.cli.ok(&["offsets", name]).await?["partitions"][0]["position"], "3");
    let records = site.cli.ok(&["watch", name, "--topic", name, "--partition", "0"]).await?;
    assert_says(&records, "v2");
    site.cli.ok(&["report", "--out", "report.md"]).await?;
    assert_eq!(version().await?, before, "looking writes nothing");

    // The operator's status says Ready, and stops changing, long before the task has paused.
    let blocked = Blocked::start(name).await?;
    let release = async {
        site.namespace
            .await_value(CONNECTOR, name, "/status/connectorStatus/connector/state", "PAUSED")
            .await?;
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        assert_eq!(site.cli.history(name).await?, json!(["PAUSE_IN_PROGRESS"]));
        drop(blocked);
        anyhow::Ok(())
    };
    let pause = ["pause", name];
    let (pause, ()) = tokio::try_join!(site.cli.operation(0, &pause), release)?;
    assert_eq!(pause["after"], "PAUSED; tasks 1 PAUSED");

    for (command, wanted, states) in
        [("stop", json!("stopped"), "STOPPED:"), ("resume", Value::Null, "RUNNING: RUNNING")]
    {
        site.cli.operation(0, &[command, name]).await?;
        assert_eq!(site.namespace.get(CONNECTOR, name).await?["spec"]["state"], wanted);
        assert_eq!(lab().states(name).await?, states);
    }
    site.assert_is_clean(CONNECTOR, name).await?;

    site.cli.ok(&["maintenance", "start", "upgrade", name]).await?;
    assert_eq!(lab().states(name).await?, "PAUSED: PAUSED");
    site.cli.ok(&["maintenance", "end", "upgrade"]).await?;
    assert_eq!(
        site.cli.operation(0, &["delete", name, "--yes"]).await?["state"],
        "DELETE_COMPLETE"
    );
    lab().await_states(name, ":").await
}

#[tokio::test]
async fn a_restart_is_asked_for_once_and_a_task_that_fails_again_is_seen_to() -> Result<()> {
    let (site, name) = (Connectors::start("restarts").await?, "k-restarts");
    let cause = lab().folder.join("k-restarts.down");
    fs::write(&cause, "")?;
    let config = json!({ "fail.task": 1, "fail.while.file": cause, "connection.url": "jdbc:db://x?password=MARKER" });
    site.operator.create_sink(name, name, 2, config).await?;
    site.await_states(name, "RUNNING: RUNNING FAILED").await?;
    let shown = site.cli.ok(&["show", name]).await?;
    assert_eq!(shown["status"], "degraded");
    assert_says(&shown["parts"][1]["trace"], "Connection refused");
    assert!(!shown.to_string().contains("MARKER"));

    assert_eq!(site.cli.operation(1, &["restart", name]).await?["state"], "RESTART_FAILED");
    fs::remove_file(cause)?;
    site.cli.operation(0, &["restart", name]).await?;
    site.cli.operation(0, &["restart", name, "--part", "0"]).await?;
    assert_eq!(
        (site.operator.restarts(), lab().states(name).await?.as_str()),
        (3, "RUNNING: RUNNING RUNNING")
    );
    site.assert_is_clean(CONNECTOR, name).await
}

#[tokio::test]
async fn a_request_that_gets_no_answer_is_unconfirmed_and_can_be_withdrawn() -> Result<()> {
    let (site, name) = (Connectors::start("silence").await?, "k-silence");
    site.live_sink(name, 0, json!({})).await?;
    site.operator.set_down(true).await;
    for command in ["pause", "restart"] {
        let asked = site.cli.operation(1, &[command, name, "--timeout", "2"]).await?;
        assert_eq!(
            (&asked["outcome"], &asked["can_withdraw"]),
            (&json!("unconfirmed"), &json!(true))
        );
        assert_says(&asked["error_info"], "The operator has not read it");
        assert_eq!(site.cli.error(3, &["stop", name]).await?["code"], "busy");
        let withdrawn = site.cli.operation(0, &["withdraw", name]).await?;
        assert_eq!((&withdrawn["id"], &withdrawn["outcome"]), (&asked["id"], &json!("unchanged")));
    }
    site.assert_is_clean(CONNECTOR, name).await?;
    site.operator.set_down(false).await;
    site.namespace.await_value(CONNECTOR, name, "/status/observedGeneration", 3).await?;
    assert_eq!(
        (site.operator.restarts(), lab().states(name).await?.as_str()),
        (0, "RUNNING: RUNNING")
    );

    // One that is left standing takes effect later, and that is recorded.
    site.operator.set_down(true).await;
    site.cli.operation(1, &["pause", name, "--timeout", "1"]).await?;
    site.operator.set_down(false).await;
    site.await_states(name, "PAUSED: PAUSED").await?;
    assert_eq!(site.cli.history(name).await?[0], "PAUSE_COMPLETE");
    assert_says(&site.cli.error(3, &["withdraw", name]).await?["message"], "No request stands");
    Ok(())
}

#[tokio::test]
async fn what_surrounds_a_connector_is_shown_beside_it() -> Result<()> {
    let (site, name) = (Connectors::start("surroundings").await?, "k-surroundings");
    site.live_sink(name, 0, json!({})).await?;
    let concern = async |kind| site.cli.concern(name, kind).await?.context(kind);

    site.namespace
        .patch(CONNECTOR, name, annotated("strimzi.io/connector-offsets", "reset"))
        .await?;
    assert_says(&concern("request-left").await?, "runs whenever the connector is stopped");
    assert_says(
        &site.cli.error(3, &["stop", name]).await?["message"],
        "A reset of offsets is waiting",
    );
    site.cli.operation(0, &["withdraw", name]).await?;
    site.assert_is_clean(CONNECTOR, name).await?;

    site.namespace
        .patch(CONNECTOR, name, annotated("argocd.argoproj.io/tracking-id", "shop"))
        .await?;
    site.operator.catch_up(CONNECTOR, name).await?;
    assert!(site.cli.run(&["pause", name]).await?.stderr.contains("Argo CD seems to manage"));

    let not_ready = json!({ "conditions": [{ "type": "NotReady", "status": "True", "reason": "ConnectException" }] });
    site.namespace.set_status("KafkaConnect", HOST, not_ready).await?;
    assert_says(&concern("host-not-ready").await?, "KafkaConnect connect is not ready");
    assert_eq!(each(&site.cli.ok(&["list"]).await?["workloads"], "status"), json!(["unknown"]));

    site.namespace
        .patch(CONNECTOR, name, annotated("strimzi.io/pause-reconciliation", "true"))
        .await?;
    site.namespace.await_value(CONNECTOR, name, "/status/connectorStatus", Value::Null).await?;
    assert_says(&concern("not-reconciled").await?, "suspended");
    assert_says(&site.cli.refusals(name).await?["stop"], "suspended");
    Ok(())
}

#[tokio::test]
async fn auto_restart_is_the_operators_and_penstocks_own_stays_out() -> Result<()> {
    let (site, name) = (Connectors::start("auto").await?, "k-auto");
    site.operator.create_sink(name, name, 1, json!({ "fail.task": 0 })).await?;
    site.await_states(name, "RUNNING: FAILED").await?;
    assert_eq!(
        site.cli.error(3, &["auto-restart", "--default", "--enable"]).await?["code"],
        "unsupported"
    );
    let _supervisor = site.cli.supervise()?;

    site.cli.ok(&["auto-restart", name, "--enable", "--max-restarts", "3"]).await?;
    site.namespace.await_value(CONNECTOR, name, "/status/autoRestart/count", 1).await?;
    site.await_states(name, "RUNNING: FAILED").await?;
    let resource = site.namespace.get(CONNECTOR, name).await?;
    assert_eq!(resource["spec"]["autoRestart"], json!({ "enabled": true, "maxRestarts": 3 }));
    let now = site.cli.ok(&["auto-restart", name]).await?["auto_restart"].take();
    assert_eq!(
        (&now["by_system"], &now["restarts"], &now["standing"]),
        (&json!(true), &json!(1), &json!("waiting"))
    );
    assert!(
        now["next_at"].as_str()
            > resource["status"]["autoRestart"]["lastRestartTimestamp"].as_str()
    );
    assert!(site.cli.run(&["auto-restart", name]).await?.stdout.contains("not before"));
    assert_eq!(
        (site.operator.restarts(), site.cli.history(name).await?),
        (1, json!(["UPDATE_COMPLETE"]))
    );

    site.namespace.patch(CONNECTOR, name, json!({ "spec": { "autoRestart": null } })).await?;
    site.cli.ok(&["list"]).await?;
    let latest = site.cli.ok(&["operations", name]).await?["operations"][0].take();
    assert_eq!(latest["type"], "OUTSIDE_CHANGE");
    assert_says(&latest, "Auto-restart turned off");
    Ok(())
}

#[tokio::test]
async fn each_connector_of_a_mirror_maker_is_operated_by_itself() -> Result<()> {
    let site = Connectors::start("mirrors").await?;
    let (source, checkpoints) = ("a->b.MirrorSourceConnector", "a->b.MirrorCheckpointConnector");
    lab().create_topic("k-mirrored", 1, &[]).await?;
    lab().produce("k-mirrored", numbered(0..5))?;
    site.operator.create_mirror("mm", ["a", "b"], "k-mirrored").await?;
    lab().await_states(source, "RUNNING: RUNNING").await?;
    site.operator.catch_up(MIRROR_MAKER, "mm").await?;
    assert_eq!(
        each(&site.cli.ok(&["list"]).await?["workloads"], "name"),
        json!([checkpoints, source])
    );
    assert_says(&site.cli.refusals(source).await?["delete"], "part of a KafkaMirrorMaker2");

    let offset = async || {
        anyhow::Ok(site.cli.ok(&["offsets", source]).await?["source_offsets"][0]["offset"].clone())
    };
    until("the copy", async || Ok((offset().await? == json!({ "offset": 4 })).then_some(())))
        .await?;
    site.cli.operation(0, &["restart", source]).await?;
    assert_eq!(site.operator.restarts(), 1);

    site.cli.operation(0, &["pause", source]).await?;
    assert_eq!(lab().states(source).await?, "PAUSED: PAUSED");
    assert!(lab().states(checkpoints).await?.starts_with("RUNNING"));
    site.cli.ok(&["auto-restart", checkpoints, "--enable"]).await?;
    let mirror = site.namespace.get(MIRROR_MAKER, "mm").await?["spec"]["mirrors"][0].take();
    assert_eq!(mirror["checkpointConnector"]["autoRestart"], json!({ "enabled": true }));
    assert_eq!(
        (&mirror["sourceConnector"]["state"], &mirror["checkpointConnector"]["state"]),
        (&json!("paused"), &Value::Null)
    );

    // Both write to one resource at once.
    site.cli.ok(&["stop", "--match", "a->b.*", "--yes"]).await?;
    site.assert_is_clean(MIRROR_MAKER, "mm").await
}

#[tokio::test]
async fn a_stop_that_the_operator_ignores_names_its_release_long_before_the_deadline() -> Result<()>
{
    let (site, name) = (Connectors::start("ignored-stop").await?, "k-ignored-stop");
    site.operator.become_1_0();
    site.operator.create_sink(name, name, 1, json!({ "fail.connector": true })).await?;
    site.await_states(name, "FAILED:").await?;
    let stop = site.cli.operation(1, &["stop", name]).await?;
    assert_eq!(stop["outcome"], "unconfirmed");
    assert_says(&stop["error_info"], "older than Strimzi 1.1");
    site.cli.operation(0, &["withdraw", name]).await?;
    assert_eq!(site.namespace.get(CONNECTOR, name).await?["spec"]["state"], Value::Null);
    Ok(())
}
