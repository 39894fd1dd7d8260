//! The command line in pipes, and after a process that was killed.

use std::process::Stdio;

use anyhow::Result;
use penstock_lab::until;
use penstock_support::cli::Cli;
use penstock_support::each;
use penstock_support::process::Running;
use penstock_support::worker::{Reply, Worker};
use serde_json::json;

/// The exit status of a command whose reader has gone, as in `penstock … | true`.
async fn exit_into_a_closed_pipe(cli: &Cli, arguments: &[&str]) -> Result<Option<i32>> {
    let (reader, writer) = std::io::pipe()?;
    drop(reader);
    let mut running = Running::start(cli.command(arguments).stdout(writer).stderr(Stdio::null()))?;
    Ok(until("the command to end", async || Ok(running.0.try_wait()?)).await?.code())
}

#[tokio::test]
async fn an_action_goes_on_without_a_reader_and_exits_with_its_own_status() -> Result<()> {
    let worker = Worker::start(&[("a", "RUNNING"), ("b", "RUNNING")]).await?;
    worker.intercept(|request, _| {
        (request == "PUT /connectors/b/pause").then(|| Reply::error(400, "No."))
    });
    let cli = Cli::on(&worker.url, &[]).await?;
    assert_eq!(exit_into_a_closed_pipe(&cli, &["pause", "--match", "a", "--yes"]).await?, Some(0));
    assert_eq!(cli.history("a").await?, json!(["PAUSE_COMPLETE"]));
    assert_eq!(exit_into_a_closed_pipe(&cli, &["pause", "b"]).await?, Some(1));
    assert_eq!(exit_into_a_closed_pipe(&cli, &["pause", "a"]).await?, Some(3));
    assert_eq!(exit_into_a_closed_pipe(&cli, &["list"]).await?, Some(0));
    Ok(())
}

#[tokio::test]
async fn a_pattern_acts_on_a_connector_whose_last_command_was_killed() -> Result<()> {
    let worker = Worker::start(&[("a", "RUNNING: RUNNING")]).await?;
    worker.intercept(|request, _| request.starts_with("PUT").then_some(Reply::Never));
    let cli = Cli::on(&worker.url, &[]).await?;
    let pause = cli.spawn(&["pause", "a"])?;
    worker.await_write().await?;
    drop(pause);
    worker.behave();

    cli.exits(3, &["stop", "--match", "a"]).await?;
    assert_eq!(worker.writes().len(), 1);
    let stopped = cli.ok(&["stop", "--match", "a", "--yes"]).await?;
    assert_eq!(each(&stopped["operations"], "state"), json!(["STOP_COMPLETE"]));
    Ok(())
}
