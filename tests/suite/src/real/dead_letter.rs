//! Recovery through a dead-letter topic, on real workers.

use anyhow::Result;
use penstock_lab::Message;
use reqwest::Method;
use serde_json::json;

use super::poisoned::{NOT_AN_OBJECT, NOT_JSON, Poisoned, with_transform};
use penstock_support::cli::Cli;
use penstock_support::{assert_says, default_cluster, each, lab};

#[tokio::test]
async fn a_sink_that_buffers_needs_dead_letter_and_waits_for_the_real_commit_interval() -> Result<()>
{
    let bad = [(0, 37, NOT_JSON), (1, 150, NOT_JSON)];
    let sink = Poisoned::start(
        default_cluster(),
        "buffering",
        (2, 201),
        &bad,
        json!({ "buffer.records": 100 }),
    )
    .await?;
    let cli = Cli::on_cluster(default_cluster()).await?;

    let skipping = cli.operation(1, &["recover", "buffering", "--yes"]).await?;
    assert_eq!(
        json!([skipping["outcome"], skipping["error_info"]["code"]]),
        json!(["unchanged", "PositionHeldBack"])
    );
    assert_says(&skipping["advice"], "dead-letter");
    sink.assert_config_is_as_it_was().await?;
    default_cluster().await_states("buffering", "RUNNING: FAILED FAILED").await?;

    let recovery = cli.operation(0, &["recover", "buffering", "--dead-letter", "--yes"]).await?;
    sink.assert_recovered(&recovery["recovery"]["saved_to"], &bad).await?;
    let tasks = default_cluster().rest(Method::GET, &["buffering", "tasks"], None).await?;
    assert!(!tasks.to_string().contains("errors."), "{tasks}");
    default_cluster().produce("buffering", [Message::new("k", NOT_JSON)])?;
    default_cluster().await_states("buffering", "RUNNING: FAILED FAILED").await
}

#[tokio::test]
async fn a_worker_that_forbids_overrides_refuses_step_and_skip() -> Result<()> {
    let settings = "connector.client.config.override.policy=None\noffset.flush.interval.ms=500";
    let strict = Box::leak(Box::new(lab().another_cluster("strict", settings).await?));
    let bad = [(0, 7, NOT_JSON)];
    let sink = Poisoned::start(strict, "strict", (1, 30), &bad, json!({})).await?;
    let cli = Cli::on_cluster(strict).await?;
    let refused = cli.operation(1, &["recover", "strict", "--yes"]).await?;
    assert_eq!(refused["outcome"], "unchanged");
    assert_says(&refused["advice"], "dead-letter");
    strict.await_states("strict", "RUNNING: FAILED").await?;

    let recovery = cli.operation(0, &["recover", "strict", "--dead-letter", "--yes"]).await?;
    sink.assert_recovered(&recovery["recovery"]["saved_to"], &bad).await
}

#[tokio::test]
async fn a_record_that_nobody_previewed_stops_it_and_the_sinks_own_topic_is_kept() -> Result<()> {
    let mut config = with_transform();
    config["errors.deadletterqueue.topic.name"] = json!("stray-dead");
    config["errors.deadletterqueue.context.headers.enable"] = json!("true");
    lab().create_topic("stray-dead", 1, &[]).await?;
    let sink = Poisoned::start(
        lab(),
        "stray",
        (1, 100),
        &[(0, 5, NOT_JSON), (0, 60, NOT_AN_OBJECT)],
        config,
    )
    .await?;
    let cli = Cli::on_lab().await?;
    let recovery = cli.operation(1, &["recover", "stray", "--dead-letter", "--yes"]).await?;
    assert_eq!(
        json!([recovery["outcome"], recovery["error_info"]["code"]]),
        json!(["partial", "UnpreviewedDeadLetter"])
    );
    assert_eq!(each(&recovery["recovery"]["unpreviewed"], "offset"), json!(["60"]));
    sink.assert_config_is_as_it_was().await?;
    let letters = cli.ok(&["read", "stray-dead"]).await?;
    assert_eq!(
        each(&letters["records"], "key"),
        json!(["0-5", "0-5", "0-60"]),
        "one copy is from the first failure"
    );
    Ok(())
}

#[tokio::test]
async fn a_topic_that_would_drop_the_record_is_found_out_first() -> Result<()> {
    lab().create_topic("dropped", 1, &[]).await?;
    lab().produce(
        "dropped",
        [
            Message { key: None, ..Message::new("", NOT_JSON) },
            Message::new("k", "x".repeat(80_000)),
        ],
    )?;
    lab()
        .create_topic(
            "dead-letters.dropped",
            1,
            &[("cleanup.policy", "compact"), ("max.message.bytes", "100000")],
        )
        .await?;
    Poisoned::on_topic(lab(), "dropped", 1, Default::default(), json!({})).await?;
    let cli = Cli::on_lab().await?;
    for (record, why) in
        [("dropped:0:0", "it has no key"), ("dropped:0:1", "must be under 67,232 bytes")]
    {
        let refusal = cli
            .error(3, &["recover", "dropped", "--record", record, "--dead-letter", "--yes"])
            .await?;
        assert_says(&refusal["message"], why);
    }
    Ok(())
}
