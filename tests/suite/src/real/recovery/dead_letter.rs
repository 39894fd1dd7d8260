//! Recovery through a dead-letter topic, on real workers.

use anyhow::Result;
use penstock_lab::{Message, until};
use reqwest::Method;
use serde_json::json;

use super::{lines, runs, saved_offsets, say_yes};
use crate::real::poisoned::{NOT_AN_OBJECT, NOT_JSON, Poisoned, with_transform};
use penstock_support::cli::Cli;
use penstock_support::{assert_says, default_cluster, each, lab};

#[tokio::test]
async fn a_sink_that_turns_out_to_buffer_goes_on_by_dead_letter_and_waits_for_the_real_commit_interval()
-> Result<()> {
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

    let skipping = cli.operation(1, &["recover", "buffering", "--method", "step", "--yes"]).await?;
    assert_says(&skipping["note"], "No record was set aside");
    sink.assert_config_is_as_it_was().await?;
    default_cluster().await_states("buffering", "RUNNING: FAILED FAILED").await?;

    let recovery = cli.operation(0, &["recover", "buffering", "--yes"]).await?;
    assert_eq!(recovery["recovery"]["method"], "dead-letter");
    sink.assert_recovered(&recovery["recovery"]["saved_to"], &bad).await?;
    let tasks = default_cluster().rest(Method::GET, &["buffering", "tasks"], None).await?;
    assert!(!tasks.to_string().contains("errors."), "{tasks}");
    default_cluster().produce("buffering", [Message::new("k", NOT_JSON)])?;
    default_cluster().await_states("buffering", "RUNNING: FAILED FAILED").await
}

#[tokio::test]
async fn a_worker_that_forbids_overrides_gets_the_other_method() -> Result<()> {
    let settings = "connector.client.config.override.policy=None\noffset.flush.interval.ms=500";
    let strict = Box::leak(Box::new(lab().another_cluster("strict", settings).await?));
    let bad = [(0, 7, NOT_JSON)];
    let sink = Poisoned::start(strict, "strict", (1, 30), &bad, json!({})).await?;
    let cli = Cli::on_cluster(strict).await?;
    let refused = cli.error(3, &["recover", "strict", "--method", "step", "--yes"]).await?;
    assert_says(&refused["message"], "forbid overrides");

    let recovery = cli.operation(0, &["recover", "strict", "--yes"]).await?;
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
    let found = cli.exits(1, &["recover", "stray", "--dead-letter", "--yes"]).await?;
    let recovery = &found["operations"][0];
    assert_eq!(
        json!([recovery["outcome"], recovery["error_info"]["code"]]),
        json!(["partial", "UnpreviewedDeadLetter"])
    );
    assert_eq!(each(&recovery["recovery"]["unpreviewed"], "offset"), json!(["60"]));
    sink.assert_config_is_as_it_was().await?;
    assert_eq!(saved_offsets(recovery)?, [5, 60]);
    let account = &recovery["recovery"]["account"][0];
    assert_eq!(
        (&account["set_aside"], &account["maybe_twice"]),
        (&runs(&[(5, 6)]), &runs(&[(61, 100)]))
    );
    assert_eq!(lab().states("stray").await?, "RUNNING: FAILED");
    say_yes(&cli, 0, &found).await?;
    sink.assert_delivers_the_rest().await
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

#[tokio::test]
async fn a_record_whose_letter_would_be_too_large_is_saved_and_named() -> Result<()> {
    lab().create_topic("oversize", 1, &[]).await?;
    let large = format!("[\"{}\"]", "x".repeat(1_047_000));
    lab().produce(
        "oversize",
        [r#"{"id":"a"}"#, NOT_JSON, &large, r#"{"id":"b"}"#].map(|value| Message::new("k", value)),
    )?;
    Poisoned::on_topic(lab(), "oversize", 1, Default::default(), with_transform()).await?;
    let cli = Cli::on_lab().await?;
    let recovery = cli.operation(1, &["recover", "oversize", "--dead-letter", "--yes"]).await?;
    assert_says(
        &recovery["error_info"]["message"],
        "The sink passed oversize[0] at 2 with no dead letter",
    );
    assert_eq!(saved_offsets(&recovery)?, [1, 2]);
    Ok(())
}

#[tokio::test]
async fn a_killed_run_that_is_rolled_back_accounts_for_all_that_was_diverted() -> Result<()> {
    let bad = [(0, 5, NOT_JSON), (0, 15, NOT_JSON), (0, 25, NOT_JSON), (0, 35, NOT_JSON)];
    let sink = Poisoned::start(default_cluster(), "abandoned", (1, 40), &bad, json!({})).await?;
    let cli = Cli::on_cluster(default_cluster()).await?;
    let running = cli.spawn(&["recover", "abandoned", "--dead-letter", "--yes"])?;
    until("tolerance", async || {
        let is_tolerant = default_cluster().config("abandoned").await?["errors.tolerance"] == "all";
        Ok((is_tolerant && default_cluster().states("abandoned").await? == "RUNNING: RUNNING")
            .then_some(()))
    })
    .await?;
    drop(running);
    lines(default_cluster(), "abandoned", 36).await?;
    let recovery = cli.operation(0, &["recover", "abandoned", "--restore"]).await?;
    assert_says(&recovery["note"], "4 records set aside");
    assert_eq!(recovery["recovery"]["account"][0]["delivered"], 32);
    sink.assert_recovered(&recovery["recovery"]["saved_to"], &bad).await
}

#[tokio::test]
async fn a_pattern_that_matches_the_dead_letter_topic_gets_another_name_or_a_refusal() -> Result<()>
{
    let pattern = json!({ "topics": "", "topics.regex": ".*patterned" });
    let bad = [(0, 5, NOT_JSON)];
    let sink = Poisoned::start(lab(), "patterned", (1, 10), &bad, pattern).await?;
    let cli = Cli::on_lab().await?;
    let set = async |pattern: &str| {
        let setting = json!({ "topics.regex": pattern });
        lab().rest(Method::PATCH, &["patterned", "config"], Some(&setting)).await?;
        cli.run(&["restart", "patterned", "--part", "0"]).await?;
        lab().await_states("patterned", "RUNNING: FAILED").await
    };
    set(".*patterned.*").await?;
    let refusal = cli.error(3, &["recover", "patterned", "--dead-letter", "--yes"]).await?;
    assert_says(&refusal["message"], "topics.regex matches");
    set(".*patterned").await?;
    let recovery = cli.operation(0, &["recover", "patterned", "--dead-letter", "--yes"]).await?;
    sink.assert_recovered(&recovery["recovery"]["saved_to"], &bad).await
}
