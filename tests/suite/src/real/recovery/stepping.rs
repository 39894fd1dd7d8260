//! Stepping up to a record, and finding one that no check can.

use anyhow::Result;
use penstock_support::cli::Cli;
use penstock_support::{assert_says, default_cluster, each, lab, occurs_in};
use serde_json::json;

use super::{runs, say_yes};
use crate::real::poisoned::{NOT_AN_OBJECT, NOT_JSON, Odd, Poisoned, with_transform};

#[tokio::test]
async fn only_the_bad_records_are_set_aside_with_the_real_commit_interval() -> Result<()> {
    let bad: [Odd; 6] = [
        (0, 0, NOT_JSON),
        (0, 237, NOT_JSON),
        (0, 238, "{"),
        (1, 1600, NOT_JSON),
        (2, 900, NOT_JSON),
        (2, 1999, NOT_JSON),
    ];
    let sink = Poisoned::start(default_cluster(), "skipped", (3, 2000), &bad, json!({})).await?;
    let cli = Cli::on_cluster(default_cluster()).await?;

    let refused = cli.exits(3, &["recover", "skipped"]).await?;
    assert_eq!(refused["error"]["code"], "not-confirmed");
    assert_eq!(
        each(&refused["plan"]["records"], "offset"),
        json!(["0", "237", "238", "1600", "900", "1999"])
    );
    assert_eq!(cli.history("skipped").await?, json!([]));

    let recovery = cli.operation(0, &["recover", "skipped", "--yes"]).await?;
    assert_eq!(recovery["state"], "RECOVER_COMPLETE");
    assert_eq!(each(&recovery["recovery"]["records"], "fate"), json!(vec!["set-aside"; 6]));
    sink.assert_recovered(&recovery["recovery"]["saved_to"], &bad).await?;
    for (row, good_before_the_last) in
        recovery["recovery"]["account"].as_array().into_iter().flatten().zip([236, 1600, 1998])
    {
        let from: i64 = row["from"].as_str().unwrap_or_default().parse()?;
        assert_eq!(row["delivered"], good_before_the_last - from);
    }
    assert_eq!(each(&recovery["recovery"]["account"], "partition"), json!([0, 1, 2]));
    assert_eq!(cli.history("skipped").await?, json!(["RECOVER_COMPLETE"]));
    assert!(!occurs_in(cli.folder(), "first-secret")?);
    assert_says(
        &cli.error(3, &["recover", "skipped", "--yes"]).await?["message"],
        "No task has failed",
    );
    Ok(())
}

#[tokio::test]
async fn a_record_that_the_sink_throws_on_is_found_among_partitions_and_the_printed_command_works()
-> Result<()> {
    let bad = [(1, 321, r#"{"id":"unwelcome"}"#)];
    let config = json!({ "refuse.text": "unwelcome", "tasks.max": 1 });
    let cluster = default_cluster();
    cluster.create_topic("thrower", 3, &[]).await?;
    let good = Poisoned::fill(cluster, "thrower", (3, 400), &bad)?;
    let sink = Poisoned::on_topic(cluster, "thrower", 1, good, config).await?;
    let cli = Cli::on_cluster(cluster).await?;

    let found = cli.exits(1, &["recover", "thrower", "--yes"]).await?;
    let operation = &found["operations"][0];
    assert_says(
        &operation["error_info"]["message"],
        "Found it: the sink fails on thrower[1] at 321.",
    );
    assert_eq!(
        json!([operation["outcome"], operation["error_info"]["code"]]),
        json!(["partial", "UnpreviewedRecord"])
    );
    sink.assert_config_is_as_it_was().await?;
    let recovery = say_yes(&cli, 0, &found).await?["operations"][0].take();
    sink.assert_recovered(&recovery["recovery"]["saved_to"], &bad).await
}

#[tokio::test]
async fn tolerance_that_is_insisted_on_and_does_not_help_changes_nothing() -> Result<()> {
    let bad = [(0, 7, r#"{"id":"unwelcome"}"#)];
    let sink =
        Poisoned::start(lab(), "intolerant", (1, 20), &bad, json!({ "refuse.text": "unwelcome" }))
            .await?;
    let insisting =
        ["recover", "intolerant", "--record", "intolerant:0:7", "--dead-letter", "--yes"];
    let recovery = Cli::on_lab().await?.operation(1, &insisting).await?;
    assert_eq!(recovery["error_info"]["code"], "NotTolerated");
    sink.assert_config_is_as_it_was().await
}

#[tokio::test]
async fn a_second_failure_behind_the_first_is_no_complete() -> Result<()> {
    let bad = [(0, 5, NOT_JSON), (0, 60, NOT_AN_OBJECT)];
    let sink = Poisoned::start(lab(), "transformed", (1, 100), &bad, with_transform()).await?;
    let cli = Cli::on_lab().await?;
    let first = cli.exits(1, &["recover", "transformed", "--yes"]).await?;
    let recovery = &first["operations"][0]["recovery"];
    assert_eq!(each(&recovery["candidates"], "offset"), json!(["60"]));
    assert_eq!(recovery["account"][0]["set_aside"], runs(&[(5, 6)]));
    assert_eq!(lab().states("transformed").await?, "RUNNING: FAILED");
    sink.assert_recovered(
        &say_yes(&cli, 0, &first).await?["operations"][0]["recovery"]["saved_to"],
        &bad,
    )
    .await
}

#[tokio::test]
async fn a_restart_a_resume_and_a_new_config_that_are_doomed_all_fail() -> Result<()> {
    Poisoned::start(default_cluster(), "doomed", (2, 10), &[(1, 5, NOT_JSON)], json!({})).await?;
    let cli = Cli::on_cluster(default_cluster()).await?;
    assert_eq!(cli.operation(1, &["restart", "doomed"]).await?["state"], "RESTART_FAILED");
    cli.ok(&["stop", "doomed"]).await?;
    assert_eq!(cli.operation(1, &["resume", "doomed"]).await?["state"], "RESUME_FAILED");
    let saving = ["config", "set", "doomed", "anything=new", "--yes"];
    assert_eq!(cli.operation(1, &saving).await?["state"], "UPDATE_FAILED");
    Ok(())
}
