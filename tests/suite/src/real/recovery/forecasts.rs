//! Penstock's own reading of a record decides nothing.

use anyhow::Result;
use penstock_lab::{Lab, Message};
use penstock_support::cli::Cli;
use penstock_support::{assert_says, each, lab, registry};
use serde_json::{Value, json};

use super::{lines, orders, saved_offsets};
use crate::real::poisoned::NOT_JSON;
use crate::real::registry::cli_with;

const JSON: &str = "org.apache.kafka.connect.json.JsonConverter";
const STRING: &str = "org.apache.kafka.connect.storage.StringConverter";

async fn failed_sink(
    cluster: &Lab,
    name: &str,
    records: Vec<Message>,
    mut config: Value,
) -> Result<()> {
    cluster.create_topic(name, 1, &[]).await?;
    cluster.produce(name, records)?;
    config["output.file"] = json!(format!("{name}.out"));
    cluster.create_sink(name, name, 1, config).await?;
    cluster.await_states(name, "RUNNING: FAILED").await
}

async fn sets_aside_only(cli: &Cli, name: &str, bad: i64, good: usize) -> Result<()> {
    assert_eq!(saved_offsets(&cli.operation(0, &["recover", name, "--yes"]).await?)?, [bad]);
    assert_eq!(lines(lab(), name, good).await?.len(), good);
    Ok(())
}

#[tokio::test]
async fn a_converter_that_is_named_by_its_alias_is_a_forecast_and_one_in_full_is_a_check()
-> Result<()> {
    let cli = Cli::on_lab().await?;
    for (name, class, evidence) in
        [("aliased", "Json", "forecast"), ("in-full", JSON, "converter-check")]
    {
        let mut config =
            json!({ "value.converter": class, "value.converter.schemas.enable": "false" });
        if class == JSON {
            config["key.converter"] = json!(STRING);
        }
        failed_sink(lab(), name, orders(0..4, &[(2, NOT_JSON)]), config).await?;
        assert_eq!(
            each(&cli.ok(&["find-bad-record", name]).await?["records"], "evidence"),
            json!([evidence])
        );
        sets_aside_only(&cli, name, 2, 3).await?;
    }
    Ok(())
}

#[tokio::test]
async fn one_bad_key_does_not_blame_every_value_where_the_worker_sets_both_converters() -> Result<()>
{
    let settings = format!(
        "key.converter={JSON}\nvalue.converter={JSON}\nvalue.converter.schemas.enable=false"
    );
    let cluster = lab().another_cluster("both-json", &settings).await?;
    let key = |id: i64| json!({ "schema": { "type": "int64" }, "payload": id }).to_string();
    let record = |id| {
        Message::new(
            if id == 3 { "3".to_owned() } else { key(id) },
            json!({ "id": id }).to_string(),
        )
    };
    failed_sink(&cluster, "bad-key", (0..6).map(record).collect(), json!({})).await?;
    sets_aside_only(&Cli::on_cluster(&cluster).await?, "bad-key", 3, 5).await
}

#[tokio::test]
async fn records_that_this_registry_lacks_or_that_only_look_damaged_are_delivered() -> Result<()> {
    let cli = cli_with(&registry().url).await?;
    let decimal = json!({ "type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2 });
    let decimal =
        registry().register("decimals-value", &json!({ "schema": decimal.to_string() })).await?;
    let object = json!({ "$schema": "http://json-schema.org/draft-07/schema#", "type": "object" });
    let object = json!({ "schemaType": "JSON", "schema": object.to_string() });
    let object = registry().register("not-finite-value", &object).await?;
    for (name, converter, good) in [
        ("other-context", "avro.AvroConverter", b"\0\0\x0f\x42\x3fabc".to_vec()),
        ("decimals", "avro.AvroConverter", [&decimal[..], b"\x30\x39"].concat()),
        ("not-finite", "json.JsonSchemaConverter", [&object[..], br#"{"a":NaN}"#].concat()),
    ] {
        let record =
            |number| Message::new("k", if number == 4 { b"plain".to_vec() } else { good.clone() });
        let config = json!({ "value.converter": format!("io.confluent.connect.{converter}") });
        failed_sink(lab(), name, (0..10).map(record).collect(), config).await?;
        sets_aside_only(&cli, name, 4, 9).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_good_record_that_a_person_names_is_delivered() -> Result<()> {
    let config = json!({ "value.converter": JSON, "value.converter.schemas.enable": "false" });
    failed_sink(lab(), "misnamed", orders(0..10, &[(6, NOT_JSON)]), config).await?;
    let named =
        ["recover", "misnamed", "--record", "misnamed:0:5", "--record", "misnamed:0:6", "--yes"];
    let cli = Cli::on_lab().await?;
    let recovery = cli.operation(0, &named).await?;
    assert_eq!(each(&recovery["recovery"]["records"], "fate"), json!(["passed", "set-aside"]));
    assert_eq!((saved_offsets(&recovery)?, lines(lab(), "misnamed", 9).await?.len()), (vec![6], 9));
    Ok(())
}

#[tokio::test]
async fn a_burst_of_bad_records_after_many_good_ones_is_not_the_converters_fault() -> Result<()> {
    let config = json!({ "value.converter": JSON, "value.converter.schemas.enable": "false", "output.file": "burst.out" });
    lab().create_topic("burst", 1, &[]).await?;
    lab().produce("burst", orders(0..5000, &[]))?;
    lab().create_sink("burst", "burst", 1, config).await?;
    lab().await_committed("burst", 5000).await?;
    let bad: Vec<_> = (5000..5015).map(|offset| (offset, NOT_JSON)).collect();
    lab().produce("burst", orders(5000..5024, &bad))?;
    lab().await_states("burst", "RUNNING: FAILED").await?;
    let cli = Cli::on_lab().await?;
    let recovery = cli.operation(0, &["recover", "burst", "--yes"]).await?;
    assert_eq!(saved_offsets(&recovery)?, Vec::from_iter(5000..5015));
    assert_eq!(lines(lab(), "burst", 5009).await?.len(), 5009);
    Ok(())
}

#[tokio::test]
async fn a_wrong_converter_is_refused_unless_records_are_named_and_so_is_an_unwritable_file()
-> Result<()> {
    let bad: Vec<_> = (0..11).map(|offset| (offset, NOT_JSON)).collect();
    let config = json!({ "value.converter": JSON, "value.converter.schemas.enable": "false" });
    failed_sink(lab(), "all-bad", orders(0..20, &bad), config).await?;
    let cli = Cli::on_lab().await?;
    for method in ["step", "dead-letter"] {
        let refusal = cli.error(3, &["recover", "all-bad", "--yes", "--method", method]).await?;
        assert_says(
            &refusal["message"],
            "11 of the latest 20 records are bad, so the converter is probably wrong",
        );
    }
    let named: Vec<String> = (0..11).map(|offset| format!("--record=all-bad:0:{offset}")).collect();
    let named: Vec<&str> = ["recover", "all-bad", "--yes"]
        .into_iter()
        .chain(named.iter().map(String::as_str))
        .collect();
    assert_eq!(
        cli.error(1, &[&named[..], &["--save", "no/such/folder"]].concat()).await?["code"],
        "storage"
    );
    assert_eq!(cli.history("all-bad").await?, json!([]));
    assert_eq!(saved_offsets(&cli.operation(0, &named).await?)?, Vec::from_iter(0..11));
    Ok(())
}
