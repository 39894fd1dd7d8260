//! Reading over a link of 500 kB/s, where 12 MB take longer than a silent broker is waited for.

use anyhow::{Context, Result};
use penstock_lab::Message;
use serde_json::json;

use super::parked_sink;
use penstock_support::cli::Cli;
use penstock_support::{each, lab};

const GOOD_RECORDS: i32 = 1200;
const RECORD_BYTES: usize = 10_000;

/// A stopped sink with 12 MB waiting, and then one bad record at the end of partition 0.
async fn behind_a_slow_link(name: &str, partitions: i32) -> Result<Cli> {
    lab().create_topic(name, partitions, &[]).await?;
    let value = json!({ "padding": "x".repeat(RECORD_BYTES) }).to_string();
    let good = (0..GOOD_RECORDS)
        .map(|n| Message { partition: n % partitions, ..Message::new("good", value.clone()) });
    lab().produce(name, good.chain([Message::new("bad", "id=1")]))?;
    let config = json!({
        "topics": name,
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter.schemas.enable": "false",
    });
    parked_sink(name, config, &[]).await?;
    let bootstrap = lab().slow_bootstrap.as_deref().context("the lab has no slow link")?;
    Cli::on(&lab().connect_url, &["--bootstrap", bootstrap]).await
}

async fn assert_finds_the_bad_record(name: &str, partitions: i32) -> Result<()> {
    let cli = behind_a_slow_link(name, partitions).await?;
    let found = cli.ok(&["find-bad-record", name]).await?;
    let last_offset = (GOOD_RECORDS / partitions).to_string();
    assert_eq!(each(&found["records"], "offset"), json!([last_offset]));
    Ok(())
}

#[tokio::test]
async fn a_long_page_is_read_to_its_end() -> Result<()> {
    assert_finds_the_bad_record("slow-page", 1).await
}

#[tokio::test]
async fn several_partitions_are_read_in_turn() -> Result<()> {
    assert_finds_the_bad_record("slow-turns", 4).await
}

/// A search asks for all partitions at once, and the broker would fill one reply from them all.
#[tokio::test]
async fn many_partitions_are_read_at_once() -> Result<()> {
    let name = "slow-together";
    let cli = behind_a_slow_link(name, 12).await?;
    let found = cli.ok(&["read", name, "--contains", "id=1"]).await?;
    assert_eq!(each(&found["records"], "key"), json!(["bad"]));
    Ok(())
}
