//! A recovery that is killed or cancelled, or that other people and tools get in the way of.

use std::process::Stdio;

use anyhow::Result;
use penstock_lab::until;
use penstock_support::cli::Cli;
use penstock_support::process::Running;
use penstock_support::{assert_says, lab};
use reqwest::Method;
use serde_json::json;

use crate::real::Blocked;
use crate::real::poisoned::{NOT_JSON, Odd, Poisoned};

const OVERRIDE: &str = "consumer.override.max.poll.records";

/// A sink that blocks in `put` once its override is on, with a recovery that is then under way.
async fn caught_half_way(
    name: &'static str,
    bad: &[Odd],
) -> Result<(Poisoned, Cli, Running, Blocked)> {
    let sink = Poisoned::start(lab(), name, (1, 50), bad, Blocked::config(name)).await?;
    let cli = Cli::on_lab().await?;
    let blocked = Blocked::hold(name)?;
    let running = cli.spawn(&["recover", name, "--yes"])?;
    await_override(name).await?;
    Ok((sink, cli, running, blocked))
}

async fn await_override(name: &str) -> Result<()> {
    until("the override", async || Ok(lab().config(name).await?.get(OVERRIDE).map(drop))).await
}

async fn await_history(cli: &Cli, name: &str, words: &str) -> Result<()> {
    until(words, async || {
        Ok(cli.ok(&["operations", name]).await?.to_string().contains(words).then_some(()))
    })
    .await
}

#[tokio::test]
async fn closing_the_terminal_puts_the_connector_back() -> Result<()> {
    let name = "hung-up";
    let sink =
        Poisoned::start(lab(), name, (1, 50), &[(0, 40, NOT_JSON)], Blocked::config(name)).await?;
    let cli = Cli::on_lab().await?;
    let blocked = Blocked::hold(name)?;
    let terminal = cli.in_a_terminal("recover hung-up --yes")?;
    await_override(name).await?;
    drop(terminal);
    await_history(&cli, name, "Cancelling").await?;
    drop(blocked);
    await_history(&cli, name, "RECOVER_FAILED").await?;
    sink.assert_config_is_as_it_was().await?;
    lab().await_states(name, "RUNNING: FAILED").await
}

#[tokio::test]
async fn under_nohup_a_hang_up_cancels_nothing() -> Result<()> {
    let name = "no-hang-up";
    let bad = [(0, 40, NOT_JSON)];
    let sink = Poisoned::start(lab(), name, (1, 50), &bad, Blocked::config(name)).await?;
    let cli = Cli::on_lab().await?;
    let blocked = Blocked::hold(name)?;
    let mut command =
        cli.with_signals("--ignore-signal=HUP", &["--json", "recover", name, "--yes"]);
    let mut running = Running::start(command.stdout(Stdio::null()))?;
    await_override(name).await?;
    running.signal("HUP");
    drop(blocked);
    assert_eq!(
        until("the command to end", async || Ok(running.0.try_wait()?)).await?.code(),
        Some(0)
    );
    sink.assert_delivers_the_rest().await
}

#[tokio::test]
async fn a_recovery_that_is_killed_is_reported_and_then_finished_keeping_a_rotated_password()
-> Result<()> {
    let bad = [(0, 10, NOT_JSON), (0, 30, NOT_JSON)];
    let (sink, cli, running, blocked) = caught_half_way("cut-off", &bad).await?;
    drop((running, blocked));
    let rotated = json!({ "connection.password": "second-secret" });
    lab().rest(Method::PATCH, &["cut-off", "config"], Some(&rotated)).await?;

    let notes = cli.ok(&["list", "--no-lag"]).await?["notes"].take();
    assert_says(
        &notes,
        &format!(
            "A recovery of “cut-off” was interrupted. The connector may be stopped, or still have {OVERRIDE}=1"
        ),
    );
    let recovery = cli.operation(0, &["recover", "cut-off"]).await?;
    assert_says(&recovery["steps"], "Taken over, because");
    sink.assert_delivers_the_rest().await?;
    let config = lab().config("cut-off").await?;
    assert_eq!(
        (config.get(OVERRIDE), &config["connection.password"]),
        (None, &json!("second-secret"))
    );
    assert_eq!(cli.history("cut-off").await?, json!(["RECOVER_COMPLETE"]));
    Ok(())
}

#[tokio::test]
async fn a_signal_cancels_a_recovery_and_puts_the_connector_back() -> Result<()> {
    let (sink, cli, mut running, blocked) =
        caught_half_way("cancelled", &[(0, 40, NOT_JSON)]).await?;
    running.signal("TERM");
    await_history(&cli, "cancelled", "Cancelling").await?;
    // `timeout` sends its signal to the command, and then to the command's group.
    running.signal("TERM");
    drop(blocked);
    let exit = until("the command to end", async || Ok(running.0.try_wait()?)).await?;
    assert_eq!(exit.code(), Some(1));
    let recovery = cli.operation(0, &["operations", "cancelled"]).await?;
    assert_eq!(recovery["error_info"]["code"], "Cancelled");
    sink.assert_config_is_as_it_was().await?;
    lab().await_states("cancelled", "RUNNING: FAILED").await
}

#[tokio::test]
async fn another_action_rolls_an_interrupted_recovery_back_and_says_so() -> Result<()> {
    let (sink, cli, running, blocked) = caught_half_way("backed-out", &[(0, 40, NOT_JSON)]).await?;
    drop((running, blocked));
    assert_says(&json!(cli.run(&["offsets", "backed-out"]).await?.stderr), "was interrupted");
    for unconfirmed in [&["delete", "backed-out"][..], &["offsets", "backed-out", "--to", "latest"]]
    {
        assert_says(
            &cli.exits(3, unconfirmed).await?["plan"]["notes"],
            "must be rolled back first",
        );
        assert_eq!(lab().config("backed-out").await?[OVERRIDE], "1");
    }
    let stop = cli.run(&["stop", "backed-out"]).await?;
    assert_says(&json!(stop.stderr), "ended first, as RECOVER_FAILED. No record was set aside");
    assert_eq!(lab().states("backed-out").await?, "STOPPED:");
    sink.assert_config_is_as_it_was().await
}

#[tokio::test]
async fn a_config_that_cannot_be_put_back_leaves_an_alert_until_it_is_restored() -> Result<()> {
    let refusal = lab().folder.join("stuck-on.invalid");
    let mut config = Blocked::config("stuck-on");
    config["invalid.while.file"] = json!(refusal);
    let sink = Poisoned::start(lab(), "stuck-on", (1, 50), &[(0, 40, NOT_JSON)], config).await?;
    let (cli, blocked) = (Cli::on_lab().await?, Blocked::hold("stuck-on")?);
    let (recovery, ()) =
        tokio::try_join!(cli.operation(1, &["recover", "stuck-on", "--yes"]), async {
            until("the override", async || {
                Ok(lab().config("stuck-on").await?.get(OVERRIDE).map(drop))
            })
            .await?;
            std::fs::write(&refusal, "")?;
            drop(blocked);
            Ok(())
        })?;
    assert_eq!(recovery["error_info"]["code"], "SettingsNotRestored");
    assert_eq!(lab().states("stuck-on").await?, "STOPPED:");
    assert_says(
        &cli.ok(&["show", "stuck-on"]).await?["attention"],
        &format!("A recovery left {OVERRIDE}=1 in the config"),
    );

    std::fs::remove_file(&refusal)?;
    cli.ok(&["recover", "stuck-on", "--restore"]).await?;
    sink.assert_recovered(&recovery["recovery"]["saved_to"], &[(0, 40, NOT_JSON)]).await?;
    assert_eq!(cli.ok(&["show", "stuck-on"]).await?["attention"], json!(null));
    lab().rest(Method::PATCH, &["stuck-on", "config"], Some(&json!({ OVERRIDE: "1" }))).await?;
    assert_eq!(
        cli.error(3, &["recover", "stuck-on", "--restore"]).await?["code"],
        "invalid-state",
        "that one was meant"
    );
    Ok(())
}

/// Waits until the run has its task going, and returns it once it has ended.
async fn meddled_with(
    name: &'static str,
    meddle: impl AsyncFnOnce(&Poisoned) -> Result<()>,
) -> Result<serde_json::Value> {
    let (sink, cli, mut running, blocked) = caught_half_way(name, &[(0, 40, NOT_JSON)]).await?;
    blocked.entered().await?;
    meddle(&sink).await?;
    drop(blocked);
    until("the command to end", async || Ok(running.0.try_wait()?)).await?;
    sink.assert_config_is_as_it_was().await?;
    cli.operation(0, &["operations", name]).await
}

#[tokio::test]
async fn a_stop_from_outside_ends_the_run_and_stands() -> Result<()> {
    let recovery =
        meddled_with("stopped-outside", async |sink| lab().request(sink.name, "stop").await)
            .await?;
    assert_eq!(recovery["error_info"]["code"], "ChangedOutside");
    assert_eq!(lab().states("stopped-outside").await?, "STOPPED:");
    Ok(())
}

#[tokio::test]
async fn a_config_that_is_put_back_from_outside_is_named_as_the_cause() -> Result<()> {
    let put_back = async |sink: &Poisoned| {
        lab().rest(Method::PUT, &[sink.name, "config"], Some(&sink.config)).await.map(drop)
    };
    let recovery = meddled_with("reconciled", put_back).await?;
    assert_says(&recovery["error_info"]["message"], "Something else changed the config");
    assert_eq!(recovery["recovery"]["candidates"], json!([]));
    Ok(())
}

#[tokio::test]
async fn another_penstock_sees_a_recovery_and_can_restore_one_that_is_abandoned() -> Result<()> {
    let (sink, _, running, blocked) = caught_half_way("shared", &[(0, 40, NOT_JSON)]).await?;
    let other = Cli::on_lab().await?;
    let concern = other.concern("shared", "recovery-elsewhere").await?.unwrap_or_default();
    assert_says(&concern["text"], &format!("and has set {OVERRIDE}=1"));
    assert_eq!(other.error(3, &["recover", "shared", "--yes"]).await?["code"], "busy");

    drop((running, blocked));
    other.run(&["recover", "shared", "--restore"]).await?;
    sink.assert_config_is_as_it_was().await?;
    let recovery = other.operation(0, &["recover", "shared", "--yes"]).await?;
    sink.assert_recovered(&recovery["recovery"]["saved_to"], &[(0, 40, NOT_JSON)]).await
}
