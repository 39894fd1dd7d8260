//! Reading and searching any topic.

use std::time::Duration;

use anyhow::Result;
use penstock_lab::{Message, until};
use rdkafka::producer::{BaseRecord, Producer};
use serde_json::{Value, json};

use super::{numbered, parked_sink};
use penstock_support::cli::Cli;
use penstock_support::process::Running;
use penstock_support::{assert_says, each, lab};

async fn keys(cli: &Cli, arguments: &[&str]) -> Result<Value> {
    Ok(each(&cli.ok(&[&["read"], arguments].concat()).await?["records"], "key"))
}

#[tokio::test]
async fn a_read_starts_where_it_is_told_and_merges_partitions_by_time() -> Result<()> {
    lab().create_topic("timed", 2, &[("retention.ms", "-1")]).await?;
    let producer = lab().producer()?;
    for (minute, key) in ["a", "b", "c", "d", "e", "f"].into_iter().enumerate() {
        let record = BaseRecord::to("timed").key(key).payload("").partition(minute as i32 % 2);
        producer
            .send(record.timestamp(1_700_000_040_000 + minute as i64 * 60_000))
            .map_err(|(error, _)| error)?;
    }
    producer.flush(Duration::from_secs(60))?;
    parked_sink("timed", json!({ "topics": "timed" }), &[("timed", 2)]).await?;
    let cli = Cli::on_lab().await?;
    for (arguments, expected) in [
        (&[][..], "abcdef"),
        (&["--limit", "2"], "ab"),
        (&["--partition", "1", "--from", "1"], "df"),
        (&["--from", "2023-11-14T22:16:30Z"], "def"),
        (&["--from", "2030-01-01"], ""),
        (&["--from", "latest-1"], "ef"),
        (&["--from", "latest"], ""),
        (&["--from", "group:connect-timed"], "bdef"),
    ] {
        let expected: Value = expected.chars().map(String::from).collect();
        assert_eq!(keys(&cli, &[&["timed"], arguments].concat()).await?, expected, "{arguments:?}");
    }
    assert_says(
        &cli.ok(&["read", "timed", "--from", "99"]).await?["notes"],
        "timed[0] has no offset 99",
    );
    assert_says(&cli.error(1, &["read", "timed", "--partition", "2"]).await?["message"], "0 to 1");
    for _ in 0..2 {
        assert_says(&cli.error(1, &["read", "never-made"]).await?["message"], "no topic");
    }
    Ok(())
}

#[tokio::test]
async fn a_search_finds_every_match_and_says_what_it_could_not_judge() -> Result<()> {
    lab().create_topic("haystack", 3, &[]).await?;
    let message = |n: i64| {
        let value = if n == 5 {
            "plain text".to_owned()
        } else {
            json!({ "n": n, "note": if n % 20_000 == 7 { "Needle" } else { "hay" } }).to_string()
        };
        let headers = if n == 9 { vec![("origin", b"Needle".to_vec())] } else { Vec::new() };
        Message { partition: (n % 3) as i32, headers, ..Message::new(n.to_string(), value) }
    };
    lab().produce("haystack", (0..60_000).map(message))?;
    let cli = Cli::on_lab().await?;
    let found = async |arguments: &[&str]| -> Result<Vec<i64>> {
        let keys = keys(&cli, &[&["haystack"], arguments].concat()).await?;
        let mut numbers: Vec<i64> = keys
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|key| key.as_str()?.parse().ok())
            .collect();
        numbers.sort_unstable();
        Ok(numbers)
    };
    assert_eq!(found(&[]).await?, (0..60_000).collect::<Vec<_>>());
    assert_eq!(found(&["--contains", "Needle"]).await?, [7, 9, 20_007, 40_007]);
    assert_eq!(found(&["--contains", "needle"]).await?, [0; 0]);
    assert_eq!(found(&["--contains", "needle", "-i", "--filter", ".n > 30000"]).await?, [40_007]);

    let filtered = cli.ok(&["read", "haystack", "--filter", ".n == 59999"]).await?;
    assert_eq!(each(&filtered["records"], "offset"), json!(["19999"]));
    assert_says(
        &filtered["notes"],
        "1 record could not be judged, and did not match. For the first, the value is not JSON",
    );
    assert_says(
        &cli.error(2, &["read", "haystack", "--filter", ".n =="]).await?["message"],
        "The filter cannot be used",
    );
    Ok(())
}

#[tokio::test]
async fn following_prints_records_as_they_arrive() -> Result<()> {
    lab().create_topic("tailed", 1, &[]).await?;
    lab().produce("tailed", numbered(0..2))?;
    let cli = Cli::on_lab().await?;
    let path = cli.folder().join("lines");
    let arguments = ["read", "tailed", "--from", "1", "--follow", "--limit", "3", "--json"];
    let mut running =
        Running::start(cli.command(&arguments).stdout(std::fs::File::create(&path)?))?;
    until("the first line", async || {
        Ok(std::fs::read_to_string(&path)?.contains("v1").then_some(()))
    })
    .await?;
    lab().produce("tailed", numbered(2..9))?;
    assert!(until("the limit", async || Ok(running.0.try_wait()?)).await?.success());
    let lines = std::fs::read_to_string(&path)?
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<Vec<Value>, _>>()?;
    assert_eq!(each(&json!(lines), "value"), json!(["v1", "v2", "v3"]));
    Ok(())
}
