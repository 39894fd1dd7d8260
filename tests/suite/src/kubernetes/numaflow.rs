use anyhow::Result;
use penstock_lab::numaflow::{PIPELINE, chain, map, reduce};
use penstock_lab::until;
use serde_json::{Value, json};

use penstock_support::kubernetes::Pipelines;
use penstock_support::{assert_says, each};

/// It asks nothing of the stand-ins, so it also runs with `PENSTOCK_KUBERNETES`.
#[tokio::test]
async fn a_pipeline_is_created_paused_resumed_and_deleted() -> Result<()> {
    let site = Pipelines::start("lifecycle").await?;
    site.write("p", &chain(&[]))?;
    assert_eq!(
        site.cli.operation(0, &["config", "apply", "new.yaml", "--yes"]).await?["state"],
        "CREATE_COMPLETE"
    );
    assert_eq!(
        site.cli.ok(&["config", "apply", "new.yaml", "--yes"]).await?["plan"]["changes"],
        json!([])
    );
    let flow = until("the daemon", async || {
        Ok(Some(site.cli.ok(&["show", "p"]).await?["flow"].take()).filter(|it| it["gap"].is_null()))
    })
    .await?;
    assert_eq!(
        (each(&flow["vertices"], "name"), &flow["backlog"]),
        (json!(["in", "out"]), &json!("0"))
    );
    assert_eq!(each(&flow["vertices"], "rate"), json!([null, null]), "a negative rate is unknown");

    assert_eq!(
        site.cli.operation(0, &["pause", "p"]).await?["note"],
        "It drained before it paused."
    );
    assert_eq!(site.namespace.get(PIPELINE, "p").await?["status"]["drainedOnPause"], true);
    assert_says(&site.cli.error(3, &["pause", "p"]).await?["message"], "already paused");
    assert_eq!(site.cli.error(3, &["restart", "p"]).await?["code"], "unsupported");
    site.cli.operation(0, &["resume", "p"]).await?;

    let deleted = site.cli.ok(&["delete", "p", "--yes"]).await?;
    assert_says(&deleted["plan"], "deletionGracePeriodSeconds, is 30 s");
    assert!(site.namespace.get(PIPELINE, "p").await?.is_null());
    Ok(())
}

#[tokio::test]
async fn the_graph_has_health_backlog_rates_and_errors_and_spares_the_daemon() -> Result<()> {
    let site = Pipelines::start("graphs").await?;
    site.running("p", chain(&[map("my-udf")])).await?;
    site.set_backlog("p", "my-udf", 25_000, 0);
    site.numaflow.world().pods("p").rate = Some(7.5);
    site.numaflow.world().pods("p").crashing =
        Some(("my-udf".into(), "KeyError\nat db://u:MARKER@host".into()));
    site.namespace.await_value("Vertex", "p-my-udf", "/status/readyReplicas", 0).await?;
    let row = site.cli.ok(&["list"]).await?["workloads"][0].take();
    assert_eq!((&row["status"], &row["lag"]), (&json!("degraded"), &json!("25000")));
    assert_says(&row["concerns"], "The buffer before my-udf is full");

    let flow = async || anyhow::Ok(site.cli.ok(&["show", "p"]).await?["flow"].take());
    let vertices = flow().await?["vertices"].take();
    assert_eq!(each(&vertices, "status"), json!(["running", "failed", "running"]));
    assert_eq!(each(&vertices, "rate"), json!([7.5, null, 7.5]));
    assert_eq!(
        (&vertices[1]["backlog"], &vertices[1]["errors"][0]["message"]),
        (&json!("25000"), &json!("KeyError"))
    );
    site.cli.ok(&["report", "--out", "report.md"]).await?;
    let report = std::fs::read_to_string(site.cli.folder().join("report.md"))?;
    assert!(
        report.contains("KeyError") && report.contains("1 pipeline") && !report.contains("MARKER"),
        "{report}"
    );

    site.numaflow.world().pods("p").is_daemon_old = true;
    site.namespace
        .patch(PIPELINE, "p", json!({ "spec": chain(&[map("my-udf"), map("added")]) }))
        .await?;
    assert_says(&flow().await?["gap"], "until its daemon has the latest spec");
    assert!(!site.numaflow.world().pods("p").has_daemon_crashed);

    site.numaflow.world().pods("p").is_daemon_down = true;
    let blind = flow().await?;
    assert_says(&blind["gap"], "no endpoints available");
    assert_eq!((&blind["backlog"], &blind["edges"][2]["from"]), (&Value::Null, &json!("added")));
    Ok(())
}

#[tokio::test]
async fn a_pause_says_whether_it_drained_and_asks_before_it_loses_windows() -> Result<()> {
    let site = Pipelines::start("pauses").await?;
    site.running("slow", chain(&[])).await?;
    site.set_backlog("slow", "out", 42, 0);
    let pause = site.cli.operation(0, &["pause", "slow", "--grace", "3"]).await?;
    assert_says(&pause["steps"], "The backlog is draining, until");
    assert_says(&pause["note"], "timed out before it had drained. A backlog of 42 is kept");
    assert_eq!(
        site.namespace.get(PIPELINE, "slow").await?["spec"]["lifecycle"]["pauseGracePeriodSeconds"],
        3
    );

    let refused = site.cli.exits(3, &["delete", "slow"]).await?;
    assert_says(
        &refused["plan"],
        "Its backlog of 42 will be lost: nothing drains while it is paused",
    );
    let deletion = site.cli.operation(0, &["delete", "slow", "--grace", "2", "--yes"]).await?;
    assert_says(&deletion["steps"], "Set deletionGracePeriodSeconds to 2");
    assert!(site.namespace.get(PIPELINE, "slow").await?.is_null());

    site.running("volatile", chain(&[reduce("sum", json!({ "emptyDir": {} }))])).await?;
    site.running("durable", chain(&[reduce("sum", json!({ "persistentVolumeClaim": {} }))]))
        .await?;
    assert_says(
        &site.cli.exits(3, &["pause", "volatile"]).await?["plan"]["warning"],
        "unfinished results in vertex sum",
    );
    let window = site.cli.exits(1, &["maintenance", "start", "upgrade", "--match", "*"]).await?;
    assert_eq!(each(&window["windows"][0]["members"], "fate"), json!(["paused", "not-paused"]));
    assert_eq!(site.namespace.get(PIPELINE, "volatile").await?["status"]["phase"], "Running");
    site.cli.ok(&["maintenance", "end", "upgrade"]).await?;
    site.cli.operation(0, &["pause", "volatile", "--yes"]).await.map(drop)
}

#[tokio::test]
async fn a_controller_that_is_down_or_has_failed_the_pipeline_is_named() -> Result<()> {
    let site = Pipelines::start("no-controller").await?;
    site.running("p", chain(&[])).await?;
    site.numaflow.world().is_controller_down = true;
    let pause = site.cli.operation(1, &["pause", "p", "--timeout", "1"]).await?;
    assert_eq!(pause["outcome"], "unconfirmed");
    assert_says(&pause["error_info"], "The controller has not read it");
    site.cli.operation(0, &["withdraw", "p"]).await?;
    assert_eq!(
        site.namespace.get(PIPELINE, "p").await?["spec"]["lifecycle"]["desiredPhase"],
        "Running"
    );

    site.numaflow.world().is_controller_down = false;
    site.namespace.delete("InterStepBufferService", "default").await?;
    site.namespace.await_value(PIPELINE, "p", "/status/phase", "Failed").await?;
    assert_eq!(
        site.cli.ok(&["list"]).await?["workloads"][0]["attention"],
        "isbsvc default not found"
    );
    assert_says(&site.cli.refusals("p").await?["pause"], "Fix the failure first");
    Ok(())
}

#[tokio::test]
async fn a_resume_is_complete_only_with_ready_pods_and_fails_when_they_do() -> Result<()> {
    let site = Pipelines::start("no-pods").await?;
    site.running("p", chain(&[map("cat")])).await?;
    site.cli.operation(0, &["pause", "p", "--grace", "3600"]).await?;
    site.numaflow.world().pods("p").pending = Some("cat".into());
    let unscheduled = site.cli.operation(1, &["resume", "p", "--timeout", "8"]).await?;
    assert_says(&unscheduled["error_info"], "vertex cat has 0 of 1 pod ready");
    assert_eq!(site.cli.ok(&["list"]).await?["workloads"][0]["status"], "starting");

    site.cli.operation(0, &["pause", "p"]).await?;
    site.numaflow.world().pods("p").crashing = Some(("cat".into(), "KeyError".into()));
    let crashed = site.cli.operation(1, &["resume", "p"]).await?;
    assert_says(&crashed["error_info"], "CrashLoopBackOff");
    assert!(site.cli.refusals("p").await?["update"].is_null(), "it can be fixed at once");
    let history = json!(["RESUME_FAILED", "PAUSE_COMPLETE", "RESUME_FAILED", "PAUSE_COMPLETE"]);
    assert_eq!(site.cli.history("p").await?, history, "its grace period is no outside change");
    Ok(())
}

#[tokio::test]
async fn a_pipeline_on_a_buffer_service_that_is_down_is_not_green() -> Result<()> {
    let site = Pipelines::start("no-buffers").await?;
    site.running("p", chain(&[])).await?;
    let down = json!({ "type": "ChildrenResourcesHealthy", "status": "False", "reason": "Unavailable", "message": "0 of 3 pods are ready", "lastTransitionTime": "2026-01-01T00:00:00Z" });
    site.namespace
        .set_status("InterStepBufferService", "default", json!({ "conditions": [down] }))
        .await?;
    let row = site.cli.ok(&["list"]).await?["workloads"][0].take();
    assert_eq!(row["status"], "degraded");
    assert_says(&row["concerns"], "The buffer service “default” is not healthy");
    Ok(())
}
