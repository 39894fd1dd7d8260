//! The real MongoDB sink, with its default settings, on a real MongoDB.

use std::ops::Range;

use anyhow::Result;
use penstock_lab::{Lab, Message, until};
use penstock_support::cli::Cli;
use penstock_support::{assert_says, default_sinks_cluster, each, mongo, registry, sinks_cluster};
use rdkafka::admin::AdminOptions;
use rdkafka::{Offset, TopicPartitionList};
use serde_json::{Value, json};

use super::{all_but, ids, orders, runs, saved_offsets, say_yes};
use crate::real::poisoned::NOT_JSON;

pub const NEGATIVE: &str = r#"{"id":15,"amount":-1}"#;
pub const SECOND_THREE: &str = r#"{"id":3,"amount":15}"#;

pub fn require_amounts(collection: &str) -> Result<()> {
    mongo()
        .create_with_validator(collection, json!({ "properties": { "amount": { "minimum": 0 } } }))
}

/// A sink that has committed five orders, and has then failed on a batch of the rest.
pub async fn failed_sink(cluster: &Lab, name: &str, rest: Vec<Message>) -> Result<Cli> {
    let partitions = rest.iter().map(|message| message.partition + 1).max().unwrap_or(1);
    cluster.create_topic(name, partitions, &[]).await?;
    cluster.produce(name, orders(0..5, &[]))?;
    cluster.create_connector(name, mongo().sink_config(name)).await?;
    until("the first rows", async || Ok((mongo().count(name)? == 5).then_some(()))).await?;
    cluster.request(name, "stop").await?;
    cluster.await_committed(name, 5).await?;
    cluster.await_states(name, "STOPPED:").await?;
    cluster.produce(name, rest)?;
    cluster.request(name, "resume").await?;
    cluster.await_states(name, "RUNNING: FAILED").await?;
    Cli::on_cluster(cluster).await
}

pub async fn assert_rows(name: &str, numbers: Range<i64>, left_out: &[i64]) -> Result<()> {
    let expected = all_but(numbers, left_out);
    until("the rows", async || Ok((mongo().count(name)? >= expected.len()).then_some(()))).await?;
    assert_eq!(ids(&mongo().rows(name)?), expected);
    Ok(())
}

/// Some may be there more than once.
async fn await_each_row(name: &str, expected: Vec<i64>) -> Result<()> {
    until("each row", async || {
        let mut rows = ids(&mongo().rows(name)?);
        rows.dedup();
        Ok((rows == expected).then_some(()))
    })
    .await
}

#[tokio::test]
async fn with_a_validator_or_a_unique_index_each_good_row_is_there_once_after_one_run() -> Result<()>
{
    require_amounts("validated")?;
    mongo().create_unique_index("unique", "id")?;
    for (name, bad) in [("validated", NEGATIVE), ("unique", SECOND_THREE)] {
        let cli = failed_sink(default_sinks_cluster(), name, orders(5..31, &[(15, bad)])).await?;
        let found = cli.ok(&["find-bad-record", name]).await?["records"].take();
        assert_eq!(
            json!([each(&found, "offset"), each(&found, "evidence")]),
            json!([["15"], ["named-by-sink"]])
        );

        let recovery = cli.operation(0, &["recover", name, "--yes"]).await?;
        assert_rows(name, 0..31, &[15]).await?;
        assert_eq!(saved_offsets(&recovery)?, [15]);
        let account = json!([{
            "topic": name, "partition": 0, "from": "5", "delivered": 10,
            "set_aside": runs(&[(15, 16)]), "maybe_twice": [],
        }]);
        assert_eq!(
            (&recovery["recovery"]["method"], &recovery["recovery"]["account"]),
            (&json!("step"), &account)
        );
    }
    Ok(())
}

#[tokio::test]
async fn an_index_is_not_trusted_once_retention_has_passed_the_position() -> Result<()> {
    require_amounts("outlived")?;
    let cli = failed_sink(sinks_cluster(), "outlived", orders(5..31, &[(15, NEGATIVE)])).await?;
    let mut expired = TopicPartitionList::new();
    expired.add_partition_offset("outlived", 0, Offset::Offset(10))?;
    sinks_cluster().admin()?.delete_records(&expired, &AdminOptions::new()).await?;
    assert_eq!(cli.ok(&["find-bad-record", "outlived"]).await?["records"], json!([]));

    let found = cli.exits(1, &["recover", "outlived", "--yes"]).await?;
    assert_eq!(saved_offsets(&say_yes(&cli, 0, &found).await?["operations"][0])?, [15]);
    await_each_row("outlived", all_but(0..31, &[15])).await
}

#[tokio::test]
async fn an_index_is_not_trusted_once_somebody_has_moved_the_position() -> Result<()> {
    require_amounts("moved-on")?;
    let cli = failed_sink(sinks_cluster(), "moved-on", orders(5..40, &[(15, NEGATIVE)])).await?;
    let commit = || sinks_cluster().commit(&["connect-moved-on".to_owned()], "moved-on", 16).ok();
    until("the failed task to leave its group", async || Ok(commit())).await?;

    let recovery = cli.operation(0, &["recover", "moved-on", "--yes"]).await?;
    assert_eq!(recovery["recovery"]["account"][0]["set_aside"], json!([]));
    await_each_row("moved-on", all_but(0..40, &[15])).await
}

#[tokio::test]
async fn rows_from_a_failure_that_a_later_one_hides_are_declared() -> Result<()> {
    require_amounts("hidden-batch")?;
    let cli =
        failed_sink(sinks_cluster(), "hidden-batch", orders(5..20, &[(15, NEGATIVE)])).await?;
    sinks_cluster().produce("hidden-batch", orders(20..31, &[(25, NOT_JSON)]))?;
    cli.operation(1, &["restart", "hidden-batch"]).await?;
    let found = cli.operation(1, &["recover", "hidden-batch", "--yes"]).await?;
    assert_eq!(found["recovery"]["account"][0]["maybe_twice"], runs(&[(5, 15)]));
    Ok(())
}

#[tokio::test]
async fn a_rejected_record_among_duplicates_is_found_and_no_config_is_blamed() -> Result<()> {
    require_amounts("two-rules")?;
    mongo().create_unique_index("two-rules", "id")?;
    let negative = r#"{"id":30,"amount":-1}"#;
    let cli = failed_sink(sinks_cluster(), "two-rules", orders(5..35, &[(30, negative)])).await?;
    cli.operation(1, &["restart", "two-rules"]).await?;
    let refused = cli.exits(3, &["recover", "two-rules", "--yes"]).await?;
    let found = say_yes(&cli, 1, &refused).await?;
    assert_eq!(
        each(&found["operations"][0]["recovery"]["finding"]["records"], "offset"),
        json!(["30"])
    );
    say_yes(&cli, 0, &found).await?;
    assert_rows("two-rules", 0..35, &[30]).await
}

#[tokio::test]
async fn a_doomed_restart_fails_and_says_that_it_writes_rows_again() -> Result<()> {
    require_amounts("rewritten")?;
    let cli = failed_sink(sinks_cluster(), "rewritten", orders(5..31, &[(15, NEGATIVE)])).await?;
    let plan = cli.ok(&["restart", "rewritten", "--dry-run"]).await?;
    assert_says(&plan["plan"][0]["warning"], "each restart writes them again");
    let restart = cli.operation(1, &["restart", "rewritten"]).await?;
    assert_eq!(restart["outcome"], "partial");
    assert_says(&restart["error_info"]["message"], "the same error");
    assert_says(&restart["advice"], "each restart writes them again");
    assert_eq!(mongo().count("rewritten")?, 25);
    Ok(())
}

#[tokio::test]
async fn rows_that_a_restart_has_made_look_like_duplicates_are_not_blamed() -> Result<()> {
    mongo().create_unique_index("restarted", "id")?;
    let cli =
        failed_sink(sinks_cluster(), "restarted", orders(5..31, &[(15, SECOND_THREE)])).await?;
    cli.operation(1, &["restart", "restarted"]).await?;
    assert_eq!(cli.ok(&["find-bad-record", "restarted"]).await?["records"], json!([]));

    let refused = cli.exits(3, &["recover", "restarted", "--yes"]).await?;
    assert_eq!(refused["plan"]["finding"]["kind"], "duplicates");
    let recovery = say_yes(&cli, 0, &refused).await?["operations"][0].take();
    assert_rows("restarted", 0..31, &[15]).await?;
    assert_eq!(saved_offsets(&recovery)?, Vec::from_iter(5..16));
    Ok(())
}

#[tokio::test]
async fn a_rejected_record_that_was_not_previewed_diverts_no_good_ones() -> Result<()> {
    require_amounts("mixed-up")?;
    let rest = orders(5..31, &[(8, NOT_JSON), (15, NEGATIVE)]);
    let cli = failed_sink(sinks_cluster(), "mixed-up", rest).await?;
    let found = cli.exits(1, &["recover", "mixed-up", "--dead-letter", "--yes"]).await?;
    assert_says(
        &found["operations"][0]["error_info"]["message"],
        "Found it: the sink fails on mixed-up[0] at 15",
    );
    let recovery = say_yes(&cli, 0, &found).await?["operations"][0].take();
    assert_eq!(
        found["operations"][0]["recovery"]["account"][0]["maybe_twice"],
        json!([]),
        "{found:#}"
    );
    assert_rows("mixed-up", 0..31, &[8, 15]).await?;
    assert_eq!(saved_offsets(&recovery)?, [8, 15]);
    Ok(())
}

#[tokio::test]
async fn with_several_partitions_the_record_is_found_and_the_account_has_each_double() -> Result<()>
{
    require_amounts("spread")?;
    let mut rest = orders(5..65, &[(15, NEGATIVE)]);
    rest.iter_mut().zip(5..).for_each(|(message, number)| message.partition = number % 3);
    let cli = failed_sink(sinks_cluster(), "spread", rest).await?;
    let found = cli.exits(1, &["recover", "spread", "--yes"]).await?;
    let first = &found["operations"][0]["recovery"];
    assert_eq!(first["candidates"], json!([{ "topic": "spread", "partition": 0, "offset": "8" }]));
    say_yes(&cli, 0, &found).await?;

    until("the rows", async || Ok(ids(&mongo().rows("spread")?).contains(&63).then_some(())))
        .await?;
    let mut rows = ids(&mongo().rows("spread")?);
    let doubles = rows.len() - 64;
    rows.dedup();
    assert_eq!(rows, all_but(0..65, &[15]));
    let width = |run: &Value| {
        let number = |field: &str| {
            run[field].as_str().and_then(|text| text.parse::<usize>().ok()).unwrap_or(0)
        };
        number("until") - number("from")
    };
    let rows = first["account"].as_array().into_iter().flatten();
    let declared: usize =
        rows.flat_map(|row| row["maybe_twice"].as_array().into_iter().flatten()).map(width).sum();
    assert!(doubles <= declared, "{doubles} doubles: {first}");
    Ok(())
}

#[tokio::test]
async fn a_record_that_apicurios_converter_refuses_is_found_and_set_aside() -> Result<()> {
    let (cluster, name) = (sinks_cluster(), "apicurio");
    let schema =
        json!({ "type": "record", "name": "Order", "fields": [{ "name": "id", "type": "int" }] });
    let frame =
        registry().register("apicurio-value", &json!({ "schema": schema.to_string() })).await?;
    let avro = |id: u8| Message::new("k", [&frame[..], &[id * 2]].concat());
    cluster.create_topic(name, 1, &[]).await?;
    cluster.produce(name, [avro(0), avro(1), Message::new("k", "plain text"), avro(3)])?;
    let mut config = mongo().sink_config(name);
    config["value.converter"] = json!("io.apicurio.registry.utils.converter.AvroConverter");
    let url = registry().url.replace("ccompat/v6", "registry/v2");
    for (key, value) in [
        ("url", url.as_str()),
        ("headers.enabled", "false"),
        ("as-confluent", "true"),
        ("use-id", "contentId"),
    ] {
        config[format!("value.converter.apicurio.registry.{key}")] = json!(value);
    }
    cluster.create_connector(name, config).await?;
    cluster.await_states(name, "RUNNING: FAILED").await?;

    let cli = Cli::on_cluster(cluster).await?;
    let found = cli.exits(1, &["recover", name, "--yes"]).await?;
    assert_eq!(saved_offsets(&say_yes(&cli, 0, &found).await?["operations"][0])?, [2]);
    assert_rows(name, 0..4, &[2]).await
}
