//! Aborted records and open transactions, in `read` and `watch`.

use anyhow::Result;
use penstock_lab::{Message, until};
use penstock_support::cli::Cli;
use penstock_support::{each, lab};
use rdkafka::producer::{BaseProducer, Producer};
use serde_json::{Value, json};

use super::parked_sink;

fn producer_of(topic: &str) -> Result<BaseProducer> {
    let mut config = lab().client_config();
    config.set("transactional.id", topic).set("transaction.timeout.ms", "600000");
    let producer: BaseProducer = config.create()?;
    producer.init_transactions(None)?;
    Ok(producer)
}

/// Writes these in a transaction, and leaves it open.
fn begin(
    producer: &BaseProducer,
    topic: &str,
    messages: impl IntoIterator<Item = Message>,
) -> Result<()> {
    producer.begin_transaction()?;
    messages.into_iter().try_for_each(|message| message.send(producer, topic))?;
    Ok(producer.flush(None)?)
}

fn keyed(key: &str) -> Message {
    Message::new(key, "{}")
}

/// Each record's key, followed by its mark if it has one.
async fn marks(cli: &Cli, arguments: &[&str]) -> Result<String> {
    let read = cli.ok(arguments).await?;
    let shown = |record: &Value| {
        let parts = [&record["key"], &record["transaction"]];
        parts.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(":")
    };
    Ok(read["records"].as_array().into_iter().flatten().map(shown).collect::<Vec<_>>().join(" "))
}

#[tokio::test]
async fn aborted_records_are_marked_and_an_open_transaction_is_undecided() -> Result<()> {
    const TOPIC: &str = "half-aborted";
    lab().create_topic(TOPIC, 1, &[]).await?;
    lab().produce(TOPIC, [keyed("a")])?;
    let producer = producer_of(TOPIC)?;
    begin(&producer, TOPIC, [keyed("b"), keyed("c")])?;
    // This one lies among the aborted records, and is not part of their transaction.
    lab().produce(TOPIC, [keyed("d")])?;
    producer.abort_transaction(None)?;
    begin(&producer, TOPIC, [keyed("e")])?;
    producer.commit_transaction(None)?;
    begin(&producer, TOPIC, [keyed("f"), keyed("g")])?;
    parked_sink(TOPIC, json!({ "topics": TOPIC }), &[(TOPIC, 5)]).await?;

    let cli = Cli::on_lab().await?;
    let all = "a b:aborted c:aborted d e f:undecided g:undecided";
    for (arguments, expected) in [
        (&[][..], all),
        (&["--limit", "2"], "a b:aborted"),
        (&["--from", "2", "--limit", "2"], "c:aborted d"),
        (&["--from", "7"], "f:undecided g:undecided"),
        (&["--from", "8"], "g:undecided"),
        (&["--contains", "c"], "c:aborted"),
    ] {
        assert_eq!(
            marks(&cli, &[&["read", TOPIC], arguments].concat()).await?,
            expected,
            "{arguments:?}"
        );
    }
    assert_eq!(marks(&cli, &["watch", TOPIC, "--topic", TOPIC, "--partition", "0"]).await?, all);
    let text = cli.run(&["read", TOPIC]).await?.stdout;
    assert!(text.contains("[aborted]  b") && text.matches("[aborted]").count() == 2, "{text}");

    producer.abort_transaction(None)?;
    until("the abort to reach the partition", async || {
        let tail = marks(&cli, &["read", TOPIC, "--from", "5"]).await?;
        Ok((tail == "e f:aborted g:aborted").then_some(()))
    })
    .await
}

#[tokio::test]
async fn every_aborted_record_of_a_long_read_is_marked_and_no_other() -> Result<()> {
    const TOPIC: &str = "often-aborted";
    lab().create_topic(TOPIC, 3, &[]).await?;
    let producer = producer_of(TOPIC)?;
    for round in 0..9 {
        let fate = if round % 3 == 1 { "aborted" } else { "committed" };
        let message = |n: i32| Message { partition: n % 3, ..keyed(fate) };
        begin(&producer, TOPIC, (0..3000).map(message))?;
        if fate == "aborted" {
            producer.abort_transaction(None)?
        } else {
            producer.commit_transaction(None)?
        }
    }
    let cli = Cli::on_lab().await?;
    let records = until("the last commit to reach each partition", async || {
        let records = cli.ok(&["read", TOPIC]).await?["records"].take();
        let is_settled = !each(&records, "transaction").to_string().contains("undecided");
        Ok(is_settled.then_some(records))
    })
    .await?;
    let records = records.as_array().cloned().unwrap_or_default();
    assert_eq!(records.len(), 27_000);
    for record in records {
        let expected = (record["key"] == "aborted").then_some("aborted");
        assert_eq!(record["transaction"].as_str(), expected, "{record}");
    }
    Ok(())
}
