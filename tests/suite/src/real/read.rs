//! Reading and searching any topic.

use std::io::{Read as _, Write as _};
use std::net::TcpStream;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use penstock_lab::{Message, until};
use rdkafka::TopicPartitionList;
use rdkafka::admin::AdminOptions;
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
    let mut in_tokyo = cli.command(&["read", "timed", "--from", "2023-11-15 07:16", "--json"]);
    let read: Value = serde_json::from_slice(&in_tokyo.env("TZ", "JST-9").output()?.stdout)?;
    assert_eq!(
        read["notes"],
        json!(["“2023-11-15 07:16” is taken as 2023-11-15 07:16:00 +09:00."])
    );
    assert_eq!(each(&read["records"], "key"), json!(["c", "d", "e", "f"]));
    let notes = cli.ok(&["read", "timed", "--from", "23:50"]).await?["notes"].take();
    assert_says(&notes, " 23:50:00 ");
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
async fn escaped_text_is_found_and_an_assignment_is_refused() -> Result<()> {
    lab().create_topic("escaped", 1, &[]).await?;
    let values = [r#"{"city":"Z\u00FCrich"}"#, r#"{"city":"Zürich"}"#, r#"{"gate":"in\/out"}"#];
    lab().produce(
        "escaped",
        ["a", "b", "c"].into_iter().zip(values).map(|(key, value)| Message::new(key, value)),
    )?;
    let cli = Cli::on_lab().await?;
    assert_eq!(keys(&cli, &["escaped", "--contains", "Zürich"]).await?, json!(["a", "b"]));
    assert_eq!(keys(&cli, &["escaped", "--contains", "in/out"]).await?, json!(["c"]));
    let refusal = cli.error(2, &["read", "escaped", "--filter", r#".city = "x""#]).await?;
    assert_says(&refusal["message"], "Did you mean ==");
    Ok(())
}

/// Client libraries take a header's name only as text, so this writes version 3 of Kafka's Produce
/// itself, with one record. The name must be short.
fn produce_with_header(topic: &str, name: &[u8]) -> Result<()> {
    let varint_sized = |bytes: &[u8]| [&[bytes.len() as u8 * 2], bytes].concat();
    let sized = |bytes: &[u8]| [&(bytes.len() as i32).to_be_bytes(), bytes].concat();
    let crc32c = |bytes: &[u8]| {
        let step = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0x82f6_3b78);
        !bytes.iter().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), step))
    };
    let one = 1_i32.to_be_bytes();
    let no_key_or_value_and_one_header = [0, 0, 0, 1, 1, 2];
    let record =
        [&no_key_or_value_and_one_header[..], &varint_sized(name), &varint_sized(b"v")].concat();
    let no_times_or_producer = [0xff; 30];
    let checked = [&[0; 6][..], &no_times_or_producer, &one, &varint_sized(&record)].concat();
    let batch = [&[0, 0, 0, 0, 2][..], &crc32c(&checked).to_be_bytes(), &checked].concat();
    let records = sized(&[&[0; 8][..], &sized(&batch)].concat());
    let header = [0, 0, 0, 3, 0, 0, 0, 0, 0, 0];
    let no_transaction_and_one_ack = [0xff, 0xff, 0, 1, 0, 0, 0xff, 0xff];
    let topic = &sized(topic.as_bytes())[2..];
    let request =
        [&header[..], &no_transaction_and_one_ack, &one, topic, &one, &[0; 4], &records].concat();
    let mut broker = TcpStream::connect(&lab().bootstrap)?;
    broker.write_all(&sized(&request))?;
    Ok(broker.read_exact(&mut [0; 4])?)
}

#[tokio::test]
async fn a_header_name_that_is_not_utf_8_keeps_its_bytes() -> Result<()> {
    lab().create_topic("latin-header", 1, &[]).await?;
    // This waits until the partition has a leader.
    lab().produce("latin-header", numbered(0..1))?;
    produce_with_header("latin-header", b"Z\xfcrich")?;
    let read = Cli::on_lab().await?.ok(&["read", "latin-header"]).await?;
    assert_eq!(
        read["records"][1]["headers"],
        json!([{ "key": "Z\u{fffd}rich", "key_base64": "WvxyaWNo", "value": "v", "value_encoding": "text" }])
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

#[tokio::test]
async fn records_that_are_deleted_ahead_of_a_read_are_said_to_be_missing() -> Result<()> {
    let topic = "deleted-ahead";
    lab().create_topic(topic, 1, &[]).await?;
    lab().produce(topic, numbered(0..30_000))?;
    let cli = Cli::on_lab().await?;
    let mut running =
        Running::start(cli.command(&["--json", "read", topic]).stdout(Stdio::piped()))?;
    let mut output = running.0.stdout.take().context("it has no output")?;
    // The full pipe holds the read at its first batch.
    let mut document = vec![0];
    output.read_exact(&mut document)?;

    let mut expired = TopicPartitionList::new();
    expired.add_partition_offset(topic, 0, rdkafka::Offset::Offset(29_000))?;
    lab().admin()?.delete_records(&expired, &AdminOptions::new()).await?;
    output.read_to_end(&mut document)?;

    let read: Value = serde_json::from_slice(&document)?;
    let first_missing = read["records"].as_array().context("no records")?.len() - 1000;
    let note = format!(
        "Offsets {first_missing} to 28999 of {topic}[0] have been deleted since the read began, so records are missing."
    );
    assert_eq!(read["notes"], json!([note]));
    Ok(())
}

#[tokio::test]
async fn a_read_of_several_batches_gives_each_partition_whole_and_in_order() -> Result<()> {
    lab().create_topic("long-read", 5, &[]).await?;
    let spread = numbered(0..45_000).zip((0..5).cycle());
    lab().produce(
        "long-read",
        spread.map(|(message, partition)| Message { partition, ..message }),
    )?;
    let read = Cli::on_lab().await?.ok(&["read", "long-read"]).await?;
    let records = read["records"].as_array().context("no records")?;
    for partition in 0..5 {
        let values =
            records.iter().filter(|it| it["partition"] == partition).map(|it| it["value"].clone());
        assert!(values.eq((partition..45_000).step_by(5).map(|n| json!(format!("v{n}")))));
    }
    Ok(())
}
