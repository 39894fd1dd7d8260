//! Trouble that Connect's states do not show.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use penstock_lab::{Message, Postgres, until};
use reqwest::Method;
use serde_json::{Value, json};

use super::debezium::capture;
use super::{Blocked, live_sink, numbered};
use penstock_support::cli::Cli;
use penstock_support::{assert_says, lab};

async fn await_concern(cli: &Cli, workload: &str, kind: &str) -> Result<Value> {
    until(kind, async || cli.concern(workload, kind).await).await
}

#[tokio::test]
async fn a_sink_that_has_lag_and_does_not_advance_is_flagged_and_an_idle_one_is_not() -> Result<()>
{
    live_sink("idling", 3, json!({})).await?;
    live_sink("stalling", 3, Blocked::config("stalling")).await?;
    let cli =
        Cli::on(&lab().connect_url, &["--bootstrap", &lab().bootstrap, "--commit-interval", "1"])
            .await?;
    assert_eq!(cli.ok(&["show", "idling"]).await?["concerns"], json!([]));
    let blocked = Blocked::start("stalling").await?;
    lab().produce("stalling", numbered(3..5))?;

    let stalled = await_concern(&cli, "stalling", "stalled").await?;
    assert_says(&stalled["text"], "Records wait, but stalling[0] has not advanced for");
    assert_eq!(lab().states("stalling").await?, "RUNNING: RUNNING");
    assert_eq!(cli.ok(&["show", "idling"]).await?["concerns"], json!([]));

    drop(blocked);
    lab().await_committed("stalling", 5).await?;
    assert_eq!(cli.ok(&["show", "stalling"]).await?["concerns"], json!([]));
    Ok(())
}

#[tokio::test]
async fn a_task_whose_worker_died_says_running_and_is_flagged() -> Result<()> {
    let settings = "offset.flush.interval.ms=500\nconsumer.session.timeout.ms=6000\nconsumer.heartbeat.interval.ms=1000";
    // The first is the leader. If that died, its successor would hand the task on at once.
    let first = lab().another_cluster("pair", settings).await?;
    let second = lab().another_cluster("pair", settings).await?;
    first.create_topic("orphaned", 2, &[]).await?;
    first.produce("orphaned", numbered(0..3))?;
    first.create_sink("orphaned", "orphaned", 2, json!({})).await?;
    first.await_states("orphaned", "RUNNING: RUNNING RUNNING").await?;
    first.await_committed("orphaned", 3).await?;
    let status = first.rest(Method::GET, &["orphaned", "status"], None).await?;
    assert_ne!(status["tasks"][0]["worker_id"], status["tasks"][1]["worker_id"]);
    let doomed =
        usize::from(status["tasks"][1]["worker_id"] == second.connect_url["http://".len()..]);

    let cli = Cli::on_cluster(&first).await?;
    let supervisor = cli.supervise()?;
    drop(second);
    let notice = supervisor.await_notice("orphaned lost a task").await?;
    assert_says(&notice["body"], &format!("Task {doomed} says RUNNING but has left its group"));
    assert_eq!(first.states("orphaned").await?, "RUNNING: RUNNING RUNNING");
    Ok(())
}

#[tokio::test]
async fn a_source_whose_database_is_down_shows_when_it_last_moved() -> Result<()> {
    let (mut postgres, cli) = (Postgres::start().await?, Cli::on_lab().await?);
    capture("still-cdc", &postgres).await?;
    let movement =
        async || anyhow::Ok(cli.ok(&["show", "still-cdc"]).await?["offsets_moved"].take());
    assert_eq!(movement().await?["moved_after"], Value::Null, "one look cannot tell");
    until("its offsets to be seen moving", async || {
        postgres.sql("INSERT INTO orders DEFAULT VALUES")?;
        Ok(movement().await?["moved_after"].as_str().map(drop))
    })
    .await?;

    postgres.stop()?;
    let mut last = Value::Null;
    until("its last commit", async || {
        tokio::time::sleep(Duration::from_secs(2)).await;
        let now = movement().await?;
        Ok((std::mem::replace(&mut last, now) == last).then_some(()))
    })
    .await?;
    assert_says(
        &json!(cli.run(&["show", "still-cdc"]).await?.stdout),
        "Its offsets last moved about",
    );
    assert_eq!(movement().await?, last);
    assert!(lab().states("still-cdc").await?.starts_with("RUNNING: R"), "Connect shows no failure");
    lab().rest(Method::DELETE, &["still-cdc"], None).await.map(drop)
}

#[tokio::test]
async fn a_paused_sink_counts_down_from_its_oldest_unread_record() -> Result<()> {
    let limits = [
        ("retention.ms", "36000000"),
        ("retention.bytes", "1000000"),
        ("cleanup.policy", "compact,delete"),
    ];
    lab().create_topic("perishable", 1, &limits).await?;
    lab().produce("perishable", numbered(0..2))?;
    lab().create_sink("perishable", "perishable", 1, json!({})).await?;
    lab().await_committed("perishable", 2).await?;
    let cli = Cli::on_lab().await?;
    let plan = cli.ok(&["pause", "perishable", "--dry-run"]).await?;
    assert_says(
        &plan["plan"][0]["warning"],
        "Records written from now on can expire in 9 h 59 min",
    );

    cli.ok(&["pause", "perishable"]).await?;
    assert_eq!(cli.ok(&["show", "perishable"]).await?["concerns"], json!([]), "nothing waits");
    let seven_hours_ago = SystemTime::now() - Duration::from_secs(7 * 3600);
    let old = numbered(2..3).map(|message| Message { at: Some(seven_hours_ago), ..message });
    lab().produce("perishable", old.chain(numbered(3..5)))?;
    let shown = cli.ok(&["show", "perishable"]).await?;
    assert_says(&shown["attention"], "Unread records can expire in 2 h 5");
    assert_eq!(shown["concerns"][0]["severity"], "warning");
    assert_says(
        &shown["expiry"]["notes"][0],
        "A size limit on perishable can delete records sooner",
    );
    assert_says(&shown["expiry"]["notes"][1], "Compaction of perishable");

    cli.ok(&["stop", "perishable"]).await?;
    let offsets = await_concern(&cli, "perishable", "offsets-expiring").await?;
    assert_says(&offsets["text"], "Its committed offsets can expire in 6 d 23 h");
    Ok(())
}
