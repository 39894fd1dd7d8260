//! Step and skip, on real workers.

use anyhow::Result;
use penstock_lab::{Message, until};
use rdkafka::producer::{BaseProducer, Producer};
use reqwest::Method;
use serde_json::json;

use super::Blocked;
use super::poisoned::{NOT_AN_OBJECT, NOT_JSON, Odd, Poisoned, with_transform};
use penstock_support::cli::Cli;
use penstock_support::process::Running;
use penstock_support::{assert_says, default_cluster, each, lab, occurs_in};

const OVERRIDE: &str = "consumer.override.max.poll.records";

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
    assert_eq!(cli.history("skipped").await?, json!(["RECOVER_COMPLETE"]));
    assert!(!occurs_in(cli.folder(), "first-secret")?);
    assert_says(
        &cli.error(3, &["recover", "skipped", "--yes"]).await?["message"],
        "No task has failed",
    );
    Ok(())
}

#[tokio::test]
async fn a_record_that_the_sink_throws_on_is_pinned_down_and_then_set_aside() -> Result<()> {
    let bad = [(1, 321, r#"{"id":"unwelcome"}"#)];
    let sink = Poisoned::start(
        default_cluster(),
        "thrower",
        (2, 400),
        &bad,
        json!({ "refuse.text": "unwelcome" }),
    )
    .await?;
    let cli = Cli::on_cluster(default_cluster()).await?;

    let pinned = cli.operation(1, &["recover", "thrower", "--yes"]).await?;
    assert_eq!(
        json!([pinned["outcome"], pinned["error_info"]["code"]]),
        json!(["unchanged", "UnpreviewedRecord"])
    );
    let candidates = pinned["recovery"]["candidates"].as_array().cloned().unwrap_or_default();
    assert!(
        candidates.contains(&json!({ "topic": "thrower", "partition": 1, "offset": "321" })),
        "{pinned}"
    );
    sink.assert_config_is_as_it_was().await?;
    default_cluster().await_states("thrower", "RUNNING: FAILED FAILED").await?;

    let pick = ["recover", "thrower", "--record", "thrower:1:321", "--yes"];
    let tolerant =
        cli.operation(1, &[&pick[..], &["--dead-letter", "--save", "kept.jsonl"]].concat()).await?;
    assert_eq!(tolerant["error_info"]["code"], "NotTolerated");
    sink.assert_config_is_as_it_was().await?;
    default_cluster().await_states("thrower", "RUNNING: FAILED FAILED").await?;

    let recovery = cli.operation(0, &[&pick[..], &["--save", "kept.jsonl"]].concat()).await?;
    sink.assert_recovered(&recovery["recovery"]["saved_to"], &bad).await
}

#[tokio::test]
async fn a_record_that_fails_a_transform_afterwards_ends_the_run_and_is_named() -> Result<()> {
    let bad = [(0, 5, NOT_JSON), (0, 60, NOT_AN_OBJECT)];
    let sink = Poisoned::start(lab(), "transformed", (1, 100), &bad, with_transform()).await?;
    let cli = Cli::on_lab().await?;
    let first =
        cli.operation(1, &["recover", "transformed", "--save", "all.jsonl", "--yes"]).await?;
    assert_eq!(first["outcome"], "partial");
    assert_eq!(each(&first["recovery"]["candidates"], "offset"), json!(["60"]));
    lab().await_states("transformed", "RUNNING: FAILED").await?;

    let pick =
        ["recover", "transformed", "--record", "transformed:0:60", "--save", "all.jsonl", "--yes"];
    sink.assert_recovered(&cli.operation(0, &pick).await?["recovery"]["saved_to"], &bad).await
}

#[tokio::test]
async fn markers_and_aborted_records_before_the_bad_one_do_not_hide_it() -> Result<()> {
    lab().create_topic("marked", 1, &[]).await?;
    let producer: BaseProducer =
        lab().client_config().set("transactional.id", "marked").create()?;
    producer.init_transactions(None)?;
    for value in [r#"{"id":"a"}"#, "aborted", NOT_JSON, r#"{"id":"b"}"#] {
        producer.begin_transaction()?;
        Message::new("k", value).send(&producer, "marked")?;
        producer.flush(None)?;
        if value == "aborted" {
            producer.abort_transaction(None)?
        } else {
            producer.commit_transaction(None)?
        }
    }
    let good = ["{id=a}", "{id=b}"].map(str::to_owned).into();
    let sink = Poisoned::on_topic(
        lab(),
        "marked",
        1,
        good,
        json!({ "consumer.override.isolation.level": "read_committed" }),
    )
    .await?;
    let cli = Cli::on_lab().await?;
    assert_says(
        &cli.error(1, &["recover", "marked", "--record", "marked:0:1"]).await?["remedy"],
        "transaction marker",
    );
    assert_says(
        &cli.error(1, &["recover", "marked", "--record", "marked:0:77"]).await?["message"],
        "not waiting",
    );
    let recovery = cli.operation(0, &["recover", "marked", "--yes"]).await?;
    sink.assert_recovered(&recovery["recovery"]["saved_to"], &[(0, 4, NOT_JSON)]).await
}

#[tokio::test]
async fn a_wrong_converter_or_an_unwritable_file_changes_nothing() -> Result<()> {
    let bad: Vec<Odd> = (0..11).map(|offset| (0, offset, "\0\0\0\0\x07avro")).collect();
    let sink = Poisoned::start(lab(), "all-avro", (1, 20), &bad, json!({})).await?;
    let cli = Cli::on_lab().await?;
    for method in [&[][..], &["--dead-letter"]] {
        let refusal = cli.error(3, &[&["recover", "all-avro", "--yes"], method].concat()).await?;
        assert_says(
            &refusal["message"],
            "11 of 20 waiting records are bad, so the converter is wrong",
        );
    }
    let unwritable =
        ["recover", "all-avro", "--record", "all-avro:0:0", "--save", "no/such/folder", "--yes"];
    assert_eq!(cli.error(1, &unwritable).await?["code"], "storage");
    assert_eq!(cli.history("all-avro").await?, json!([]));
    sink.assert_config_is_as_it_was().await
}

/// A sink that blocks in `put` once its override is on, with a recovery that is then under way.
async fn caught_half_way(
    name: &'static str,
    bad: &[Odd],
) -> Result<(Poisoned, Cli, Running, Blocked)> {
    let sink = Poisoned::start(lab(), name, (1, 50), bad, Blocked::config(name)).await?;
    let cli = Cli::on_lab().await?;
    let blocked = Blocked::hold(name)?;
    let running = cli.spawn(&["recover", name, "--yes"])?;
    until("the override", async || Ok(lab().config(name).await?.get(OVERRIDE).map(drop))).await?;
    Ok((sink, cli, running, blocked))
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
    assert_says(&recovery["steps"], "Picked up after");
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
    until("the cancel", async || {
        Ok(cli
            .ok(&["operations", "cancelled"])
            .await?
            .to_string()
            .contains("Cancelling")
            .then_some(()))
    })
    .await?;
    drop(blocked);
    let exit = until("the command to end", async || Ok(running.0.try_wait()?)).await?;
    assert_eq!(exit.code(), Some(1));
    let recovery = cli.operation(0, &["operations", "cancelled"]).await?;
    assert_eq!(
        json!([recovery["outcome"], recovery["error_info"]["code"]]),
        json!(["unchanged", "Cancelled"])
    );
    sink.assert_config_is_as_it_was().await?;
    lab().await_states("cancelled", "RUNNING: FAILED").await
}

#[tokio::test]
async fn another_action_rolls_an_interrupted_recovery_back_and_says_so() -> Result<()> {
    let (sink, cli, running, blocked) = caught_half_way("backed-out", &[(0, 40, NOT_JSON)]).await?;
    drop((running, blocked));
    assert_says(&json!(cli.run(&["offsets", "backed-out"]).await?.stderr), "was interrupted");
    let stop = cli.run(&["stop", "backed-out"]).await?;
    assert_says(&json!(stop.stderr), "ended first, as RECOVER_FAILED. 0 of 1 record set aside");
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
        &format!("A recovery left {OVERRIDE}=1 on"),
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

#[tokio::test]
async fn a_sink_that_starts_at_the_latest_record_loses_nothing() -> Result<()> {
    let cluster = Box::leak(Box::new(
        lab().another_cluster("latest", "consumer.auto.offset.reset=latest").await?,
    ));
    let cli = Cli::on_cluster(cluster).await?;
    for (name, extra) in [
        ("on-worker", json!({})),
        ("on-sink", json!({ "consumer.override.auto.offset.reset": "latest" })),
    ] {
        cluster.create_topic(name, 1, &[]).await?;
        let produce = async {
            let joined = async || {
                Ok((cli
                    .ok(&["offsets", name])
                    .await
                    .is_ok_and(|it| it["partitions"][0]["task"] == 0))
                .then_some(()))
            };
            until("the task to join", joined).await?;
            cluster.produce(
                name,
                [r#"{"id":"a"}"#, NOT_JSON, r#"{"id":"b"}"#].map(|value| Message::new("k", value)),
            )
        };
        let good = ["{id=a}", "{id=b}"].map(str::to_owned).into();
        let (sink, ()) =
            tokio::try_join!(Poisoned::on_topic(cluster, name, 1, good, extra), produce)?;
        if name == "on-sink" {
            assert_says(
                &cli.error(3, &["recover", name, "--yes"]).await?["message"],
                "starts at the latest record",
            );
            cli.ok(&["offsets", name, "--to", "earliest", "--yes"]).await?;
        }
        let recovery = cli.operation(0, &["recover", name, "--yes"]).await?;
        sink.assert_recovered(&recovery["recovery"]["saved_to"], &[(0, 1, NOT_JSON)]).await?;
    }
    Ok(())
}
