//! Partitions with no position, and records that only some consumers are given.

use anyhow::Result;
use penstock_lab::{Lab, Message, until};
use penstock_support::cli::Cli;
use penstock_support::{assert_says, each, lab};
use rdkafka::producer::{BaseProducer, Producer};
use serde_json::{Value, json};

use super::lines;
use crate::real::Blocked;
use crate::real::poisoned::{NOT_JSON, Poisoned};

/// An aborted record that is not JSON lies at 2, and a committed one at 4.
async fn with_transactions(
    cluster: &'static Lab,
    name: &'static str,
    config: Value,
) -> Result<Poisoned> {
    cluster.create_topic(name, 1, &[]).await?;
    let producer: BaseProducer = cluster.client_config().set("transactional.id", name).create()?;
    producer.init_transactions(None)?;
    for value in [r#"{"id":"a"}"#, "aborted", NOT_JSON, r#"{"id":"b"}"#] {
        producer.begin_transaction()?;
        Message::new("k", value).send(&producer, name)?;
        producer.flush(None)?;
        if value == "aborted" {
            producer.abort_transaction(None)?
        } else {
            producer.commit_transaction(None)?
        }
    }
    Poisoned::on_topic(cluster, name, 1, ["{id=a}", "{id=b}"].map(str::to_owned).into(), config)
        .await
}

#[tokio::test]
async fn markers_and_aborted_records_before_the_bad_one_do_not_hide_it() -> Result<()> {
    let config = json!({ "consumer.override.isolation.level": "read_committed" });
    let sink = with_transactions(lab(), "marked", config).await?;
    let cli = Cli::on_lab().await?;
    assert_says(
        &cli.error(1, &["recover", "marked", "--record", "marked:0:1"]).await?["remedy"],
        "transaction marker",
    );
    assert_says(
        &cli.error(1, &["recover", "marked", "--record", "marked:0:77"]).await?["message"],
        "the partition ends at 8",
    );
    let recovery = cli.operation(0, &["recover", "marked", "--yes"]).await?;
    assert_eq!(recovery["recovery"]["account"][0]["delivered"], 1);
    sink.assert_recovered(&recovery["recovery"]["saved_to"], &[(0, 4, NOT_JSON)]).await
}

#[tokio::test]
async fn an_aborted_record_that_the_worker_hides_is_not_set_aside() -> Result<()> {
    let settings = "consumer.isolation.level=read_committed";
    let cluster = Box::leak(Box::new(lab().another_cluster("committed", settings).await?));
    let sink = with_transactions(cluster, "hidden", json!({})).await?;
    let cli = Cli::on_cluster(cluster).await?;
    assert_says(
        &cli.ok(&["find-bad-record", "hidden"]).await?["records"][0]["reason"],
        "isolation.level",
    );
    let stepped = cli.operation(1, &["recover", "hidden", "--method", "step", "--yes"]).await?;
    assert_eq!(stepped["error_info"]["code"], "IsolationLevelUnknown");
    let recovery = cli.operation(0, &["recover", "hidden", "--yes"]).await?;
    assert_eq!(each(&recovery["recovery"]["records"], "fate"), json!(["passed", "set-aside"]));
    sink.assert_delivers_the_rest().await
}

#[tokio::test]
async fn records_that_reach_an_empty_partition_during_a_run_are_delivered() -> Result<()> {
    let name = "from-latest";
    let mut config = Blocked::config(name);
    config["consumer.override.auto.offset.reset"] = json!("latest");
    lab().create_topic(name, 2, &[]).await?;
    lab().commit(&[format!("connect-{name}")], name, 0)?;
    let good = Poisoned::fill(lab(), name, (1, 10), &[(0, 5, NOT_JSON)])?;
    Poisoned::on_topic(lab(), name, 1, good, config).await?;
    let cli = Cli::on_lab().await?;
    let blocked = Blocked::hold(name)?;
    let (recovery, ()) =
        tokio::try_join!(cli.exits(0, &["recover", "from-latest", "--yes"]), async {
            until("the run", async || {
                Ok(lab().config(name).await?.get("penstock.recovery").map(drop))
            })
            .await?;
            lab().produce(
                name,
                (0..25).map(|n| Message { partition: 1, ..Message::new("k", format!("{n}")) }),
            )?;
            drop(blocked);
            Ok(())
        })?;
    assert_says(&recovery["plan"]["steps"][0], "Give 1 partition a position");
    assert_eq!(lines(lab(), name, 34).await?.len(), 34);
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
        ("by-duration", json!({ "consumer.override.auto.offset.reset": "by_duration:PT1H" })),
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
        if name != "on-worker" {
            assert_says(
                &cli.error(3, &["recover", name, "--yes"]).await?["message"],
                "Should the sink be given the 3 records",
            );
            cli.ok(&["offsets", name, "--to", "earliest", "--yes"]).await?;
            cluster.await_states(name, "RUNNING: FAILED").await?;
        }
        let recovery = cli.operation(0, &["recover", name, "--yes"]).await?;
        sink.assert_recovered(&recovery["recovery"]["saved_to"], &[(0, 1, NOT_JSON)]).await?;
    }
    Ok(())
}
