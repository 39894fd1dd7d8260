use std::time::Duration;

use anyhow::Result;
use penstock_lab::{Message, until};
use rdkafka::admin::AdminOptions;
use rdkafka::producer::{BaseProducer, Producer};
use rdkafka::{Offset, TopicPartitionList};
use reqwest::Method;
use serde_json::{Value, json};

use super::{live_sink, numbered, parked_sink};
use penstock_support::cli::Cli;
use penstock_support::worker::{Reply, Worker};
use penstock_support::{assert_says, each, lab};

/// The fields of each row that the public interface names.
fn rows(offsets: &Value) -> Value {
    let row = |row: &Value| {
        json!(["topic", "partition", "position", "end", "lag", "task"].map(|field| &row[field]))
    };
    offsets["partitions"].as_array().into_iter().flatten().map(row).collect()
}

#[tokio::test]
async fn a_paused_sink_shows_its_position_lag_and_task() -> Result<()> {
    for (name, protocol) in [("lagging-classic", "classic"), ("lagging-kip848", "consumer")] {
        live_sink(name, 10, json!({ "consumer.override.group.protocol": protocol })).await?;
        let cli = Cli::on_lab().await?;
        cli.ok(&["pause", name]).await?;
        lab().produce(name, numbered(10..13))?;
        let offsets = cli.ok(&["offsets", name]).await?;
        assert_eq!(offsets["group"], format!("connect-{name}"));
        assert_eq!(rows(&offsets), json!([[name, 0, "10", "13", "3", 0]]));
        let list = cli.ok(&["list"]).await?;
        let listed = list["workloads"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|workload| workload["name"] == name);
        assert_eq!(listed.map(|workload| &workload["lag"]), Some(&json!("3")));
    }
    Ok(())
}

#[tokio::test]
async fn every_subscribed_partition_has_a_row_and_no_commit_is_not_zero_lag() -> Result<()> {
    for (topic, partitions) in [("regex-a", 2), ("regex-b", 1), ("regex-a-not", 1)] {
        lab().create_topic(topic, partitions, &[]).await?;
        lab().produce(topic, numbered(0..20))?;
    }
    let config = json!({ "topics.regex": "regex-.", "consumer.override.group.id": "chosen-group" });
    parked_sink("by-regex", config, &[("regex-a", 20)]).await?;
    let cli = Cli::on_lab().await?;
    let offsets = cli.ok(&["offsets", "by-regex"]).await?;
    assert_eq!(offsets["group"], "chosen-group");
    assert_eq!(
        rows(&offsets),
        json!([
            ["regex-a", 0, "20", "20", "0", null],
            ["regex-a", 1, null, "0", null, null],
            ["regex-b", 0, null, "20", null, null]
        ])
    );
    assert_says(&offsets["notes"], "the connector is stopped");
    assert_eq!(cli.ok(&["show", "by-regex"]).await?["lag"], json!(null));
    Ok(())
}

#[tokio::test]
async fn expired_past_the_end_and_deleted_are_each_explained() -> Result<()> {
    for (topic, records) in [("edge-expired", 520), ("edge-gone", 5), ("edge-short", 5)] {
        lab().create_topic(topic, 1, &[]).await?;
        lab().produce(topic, numbered(0..records))?;
    }
    let positions = [("edge-expired", 10), ("edge-gone", 1), ("edge-short", 9_007_199_254_740_993)];
    parked_sink("edges", json!({ "topics": "edge-expired, edge-gone, edge-short" }), &positions)
        .await?;
    let mut expired = TopicPartitionList::new();
    expired.add_partition_offset("edge-expired", 0, Offset::Offset(500))?;
    lab().admin()?.delete_records(&expired, &AdminOptions::new()).await?;
    lab().admin()?.delete_topics(&["edge-gone"], &AdminOptions::new()).await?;

    let cli = Cli::on_lab().await?;
    let offsets = until("the topic to go", async || {
        let offsets = cli.ok(&["offsets", "edges"]).await?;
        Ok(offsets["notes"].to_string().contains("“edge-gone” does not exist").then_some(offsets))
    })
    .await?;
    assert_eq!(
        rows(&offsets),
        json!([
            ["edge-expired", 0, "10", "520", "510", null],
            ["edge-short", 0, "9007199254740993", "5", null, null]
        ])
    );
    assert_says(&offsets["notes"], "20 readable, 490 expired");
    assert_says(&offsets["notes"], "past the end");

    let watched = cli
        .ok(&["watch", "edges", "--topic", "edge-expired", "--partition", "0", "--limit", "1"])
        .await?;
    assert_eq!(each(&watched["records"], "offset"), json!(["500"]));
    assert_says(&watched["notes"], "490 offsets expired");
    // Asking about a topic must not bring it back.
    for _ in 0..2 {
        assert_eq!(
            cli.error(1, &["watch", "edges", "--topic", "edge-gone", "--partition", "0"]).await?["code"],
            "not-found"
        );
    }
    assert_says(&cli.ok(&["offsets", "edges"]).await?["notes"], "“edge-gone” does not exist");
    Ok(())
}

#[tokio::test]
async fn a_trailing_transaction_marker_is_not_lag() -> Result<()> {
    const PATIENCE: Duration = Duration::from_secs(60);
    lab().create_topic("transactional", 1, &[]).await?;
    let producer: BaseProducer =
        lab().client_config().set("transactional.id", "marker").create()?;
    producer.init_transactions(PATIENCE)?;
    producer.begin_transaction()?;
    Message::new("k", "only").send(&producer, "transactional")?;
    producer.commit_transaction(PATIENCE)?;
    for (name, position) in [("past-the-record", 1), ("before-the-record", 0)] {
        parked_sink(name, json!({ "topics": "transactional" }), &[("transactional", position)])
            .await?;
    }

    let cli = Cli::on_lab().await?;
    let offsets = cli.ok(&["offsets", "past-the-record"]).await?;
    assert_eq!(rows(&offsets), json!([["transactional", 0, "1", "2", "0", null]]));
    assert_says(&offsets["notes"], "Caught up");
    let list = cli.ok(&["list"]).await?;
    let pair = list["workloads"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|w| w["name"].to_string().contains("-the-record"));
    assert_eq!(each(&pair.cloned().collect(), "lag"), json!(["2", "0"]));
    let watched = cli
        .ok(&["watch", "past-the-record", "--topic", "transactional", "--partition", "0"])
        .await?;
    assert_eq!(each(&watched["records"], "value"), json!(["only"]));
    Ok(())
}

#[tokio::test]
async fn source_offsets_keep_every_digit() -> Result<()> {
    let config =
        json!({ "connector.class": "FileStreamSource", "file": "exact.txt", "topic": "exact" });
    lab()
        .rest(
            Method::POST,
            &[],
            Some(&json!({ "name": "exact", "initial_state": "STOPPED", "config": config })),
        )
        .await?;
    lab().await_states("exact", "STOPPED:").await?;
    let cli = Cli::on_lab().await?;
    assert_eq!(
        cli.ok(&["offsets", "exact"]).await?,
        json!({ "source_offsets": [], "notes": ["Nothing committed yet."] })
    );

    let offsets = json!([{ "partition": { "filename": "exact.txt" }, "offset": { "position": 9_007_199_254_740_993_i64 } }]);
    lab().rest(Method::PATCH, &["exact", "offsets"], Some(&json!({ "offsets": offsets }))).await?;
    assert_eq!(cli.ok(&["offsets", "exact"]).await?["source_offsets"], offsets);
    cli.ok(&["report", "exact", "--out", "exact.html"]).await?;
    assert!(std::fs::read_to_string(cli.folder().join("exact.html"))?.contains("9007199254740993"));
    Ok(())
}

#[tokio::test]
async fn a_running_task_that_is_missing_from_its_group_is_flagged() -> Result<()> {
    live_sink("half-dead", 1, json!({})).await?;
    // This is what the other workers report after the one that ran task 1 has died.
    let survivor = Worker::start(&[("half-dead", "RUNNING: RUNNING RUNNING")]).await?;
    let root = json!({ "version": "4.3.1", "kafka_cluster_id": penstock_lab::CLUSTER_ID });
    survivor.intercept(move |request, connectors| {
        connectors.get_mut("half-dead")?["info"]["config"]["topics"] = json!("half-dead");
        (request == "GET /").then(|| Reply::Json(200, root.clone()))
    });
    let cli = Cli::on(&survivor.url, &["--bootstrap", &lab().bootstrap]).await?;
    let notes = cli.ok(&["offsets", "half-dead"]).await?["notes"].take();
    assert_eq!(notes.as_array().map(Vec::len), Some(1), "{notes}");
    assert_says(&notes, "Task 1 says RUNNING but is not in the group");
    Ok(())
}

#[tokio::test]
async fn an_aborted_transaction_is_no_lag_for_a_sink_that_is_not_given_it() -> Result<()> {
    live_sink("aborted-tail", 3, json!({ "consumer.override.isolation.level": "read_committed" }))
        .await?;
    let producer: BaseProducer =
        lab().client_config().set("transactional.id", "aborted-tail").create()?;
    producer.init_transactions(None)?;
    producer.begin_transaction()?;
    numbered(3..40).try_for_each(|message| message.send(&producer, "aborted-tail"))?;
    producer.flush(None)?;
    producer.abort_transaction(None)?;
    let row = Cli::on_lab().await?.ok(&["offsets", "aborted-tail"]).await?["partitions"][0].take();
    assert_eq!([&row["position"], &row["lag"]], ["3", "0"]);
    assert_says(&row["note"], "uncommitted records");
    Ok(())
}

#[tokio::test]
async fn a_degraded_sink_whose_other_tasks_hold_every_partition_stands_to_lose_nothing()
-> Result<()> {
    lab().create_topic("limping", 2, &[("retention.ms", "3600000")]).await?;
    lab().produce("limping", numbered(0..3))?;
    lab().create_sink("limping", "limping", 2, json!({ "fail.task": 1 })).await?;
    lab().await_states("limping", "RUNNING: RUNNING FAILED").await?;
    lab().await_committed("limping", 3).await?;
    assert_eq!(Cli::on_lab().await?.ok(&["show", "limping"]).await?["expiry"], json!(null));
    Ok(())
}

#[tokio::test]
async fn a_group_that_only_the_workers_name_gives_the_true_lag_and_no_warning() -> Result<()> {
    let cluster = lab()
        .another_cluster("own-group", "consumer.group.id=all-sinks\noffset.flush.interval.ms=500")
        .await?;
    cluster.create_topic("regrouped", 1, &[("retention.ms", "3600000")]).await?;
    cluster.produce("regrouped", numbered(0..3))?;
    cluster.create_sink("regrouped", "regrouped", 1, json!({})).await?;
    cluster.await_committed("regrouped", 3).await?;
    let cli = Cli::on_cluster(&cluster).await?;
    let row = cli.ok(&["list"]).await?["workloads"][0].take();
    assert_eq!([&row["lag"], &row["concerns"]], [&json!("0"), &json!([])]);
    Ok(())
}
