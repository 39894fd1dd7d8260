use anyhow::Result;
use serde_json::json;

use super::{Blocked, live_sink};
use penstock_support::cli::Cli;
use penstock_support::{assert_says, each, lab};

#[tokio::test]
async fn each_action_is_followed_until_the_worker_shows_it() -> Result<()> {
    live_sink("lifecycle", 1, json!({})).await?;
    let cli = Cli::on_lab().await?;
    for (action, state, on_the_worker) in [
        ("pause", "PAUSE_COMPLETE", "PAUSED: PAUSED"),
        ("restart", "RESTART_COMPLETE", "PAUSED: PAUSED"),
        ("resume", "RESUME_COMPLETE", "RUNNING: RUNNING"),
        ("stop", "STOP_COMPLETE", "STOPPED:"),
        ("resume", "RESUME_COMPLETE", "RUNNING: RUNNING"),
    ] {
        let operation = cli.operation(0, &[action, "lifecycle"]).await?;
        assert_eq!(operation["state"], state);
        assert_eq!(operation["type"], action.to_uppercase());
        assert_eq!([&operation["outcome"], &operation["error_info"]], [&json!(null); 2]);
        assert_eq!(lab().states("lifecycle").await?, on_the_worker);
    }
    assert_says(
        &cli.error(3, &["resume", "lifecycle"]).await?["message"],
        "Only a paused or stopped",
    );
    assert_eq!(cli.history("lifecycle").await?.as_array().map(Vec::len), Some(5));
    Ok(())
}

#[tokio::test]
async fn a_restart_fails_until_the_cause_is_fixed() -> Result<()> {
    let cause = lab().folder.join("flaky.cause");
    std::fs::write(&cause, "")?;
    lab().create_topic("flaky", 2, &[]).await?;
    lab()
        .create_sink("flaky", "flaky", 2, json!({ "fail.task": 1, "fail.while.file": cause }))
        .await?;
    lab().await_states("flaky", "RUNNING: RUNNING FAILED").await?;
    let cli = Cli::on_lab().await?;

    let shown = cli.ok(&["show", "flaky"]).await?;
    assert_eq!([&shown["state"], &shown["status"]], ["RUNNING", "degraded"]);
    assert_eq!(each(&shown["parts"], "id"), json!(["0", "1"]));
    assert_says(&shown["parts"][1]["trace"], "Caused by: java.net.ConnectException");

    let diagnoses = cli.ok(&["diagnose", "flaky"]).await?["diagnoses"].take();
    assert_eq!(
        ["part", "cause", "restart_helps"].map(|field| each(&diagnoses, field)),
        [json!(["1"]), json!(["external-unavailable"]), json!(["yes"])]
    );

    let failed = cli.operation(1, &["restart", "flaky"]).await?;
    assert_eq!([&failed["state"], &failed["outcome"]], ["RESTART_FAILED", "unchanged"]);
    assert_says(&failed["error_info"]["message"], "Task 1 failed again with the same error");

    std::fs::remove_file(cause)?;
    assert_eq!(
        cli.operation(0, &["restart", "flaky", "--part", "1"]).await?["state"],
        "RESTART_COMPLETE"
    );
    assert_eq!(lab().states("flaky").await?, "RUNNING: RUNNING RUNNING");
    Ok(())
}

#[tokio::test]
async fn the_journal_keeps_the_traces_that_a_stop_erases() -> Result<()> {
    lab().create_sink("erased", "erased", 1, json!({ "fail.task": 0 })).await?;
    lab().await_states("erased", "RUNNING: FAILED").await?;
    let cli = Cli::on_lab().await?;
    let stop = cli.operation(0, &["stop", "erased"]).await?;
    assert_eq!(cli.ok(&["show", "erased"]).await?["parts"], json!([]));
    let kept =
        cli.operation(0, &["operations", "--id", stop["id"].as_str().unwrap_or_default()]).await?;
    assert_says(&kept["traces"][0]["trace"], "Could not open a connection");
    Ok(())
}

#[tokio::test]
async fn a_task_that_keeps_running_makes_a_pause_partial() -> Result<()> {
    live_sink("stubborn", 1, Blocked::config("stubborn")).await?;
    let _blocked = Blocked::start("stubborn").await?;
    let pause =
        Cli::on_lab().await?.operation(1, &["pause", "stubborn", "--timeout", "10"]).await?;
    assert_eq!([&pause["state"], &pause["outcome"]], ["PAUSE_FAILED", "partial"]);
    assert_eq!(pause["error_info"]["code"], "ConnectorNotReachedTargetState");
    assert_says(&pause["error_info"]["message"], "task 0 is RUNNING on 127.0.0.1:");
    assert_says(&pause["advice"], "Read the worker log");
    Ok(())
}

#[tokio::test]
async fn killing_the_process_loses_neither_the_operation_nor_the_next() -> Result<()> {
    live_sink("killed", 1, Blocked::config("killed")).await?;
    let blocked = Blocked::start("killed").await?;
    let cli = Cli::on_lab().await?;
    let pausing = cli.spawn(&["pause", "killed"])?;
    lab().await_states("killed", "PAUSED: RUNNING").await?;
    assert_eq!(cli.error(3, &["resume", "killed"]).await?["code"], "busy");

    drop(pausing);
    assert_eq!(cli.ok(&["show", "killed"]).await?["status"], "pausing");
    drop(blocked);
    cli.ok(&["resume", "killed"]).await?;
    assert_eq!(cli.history("killed").await?, json!(["RESUME_COMPLETE", "PAUSE_COMPLETE"]));
    Ok(())
}

#[tokio::test]
async fn a_resume_by_something_else_is_an_outside_change_and_is_not_fought() -> Result<()> {
    live_sink("contested", 1, json!({})).await?;
    let cli = Cli::on_lab().await?;
    cli.ok(&["pause", "contested"]).await?;
    lab().request("contested", "resume").await?;
    lab().await_states("contested", "RUNNING: RUNNING").await?;
    assert_eq!(cli.ok(&["show", "contested"]).await?["status"], "running");
    let history = cli.ok(&["operations", "contested"]).await?;
    assert_eq!(each(&history["operations"], "title"), json!(["Resumed", "Pause"]));
    assert_eq!(each(&history["operations"], "origin"), json!(["outside", "cli"]));
    Ok(())
}

#[tokio::test]
async fn an_odd_name_reaches_its_own_connector_or_is_refused() -> Result<()> {
    let (reachable, unreachable) = (["a b", "a+b", "a?b#c", "注文"], ["..", "a/b", "50%"]);
    for name in [&["a"][..], &reachable, &unreachable].concat() {
        lab().create_sink(name, "odd-names", 1, json!({})).await?;
    }
    let cli = Cli::on_lab().await?;
    lab().await_states("a", "RUNNING: RUNNING").await?;
    for name in reachable {
        lab().await_states(name, "RUNNING: RUNNING").await?;
        cli.ok(&["pause", name]).await?;
        assert_eq!(lab().states(name).await?, "PAUSED: PAUSED");
    }
    for name in unreachable {
        penstock_lab::until("it to be listed", async || {
            Ok((cli.run(&["show", name]).await?.exit == 0).then_some(()))
        })
        .await?;
        assert_says(&cli.ok(&["show", name]).await?["actions"][0], "\"enabled\":false");
        assert_eq!(cli.error(3, &["pause", name]).await?["code"], "unaddressable-name");
    }
    assert_eq!(lab().states("a").await?, "RUNNING: RUNNING");
    Ok(())
}
