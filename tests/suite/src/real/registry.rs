//! Decoding with a real schema registry. The records are encoded by hand, byte for byte.

use anyhow::Result;
use penstock_lab::Message;
use serde_json::{Value, json};

use penstock_support::cli::Cli;
use penstock_support::worker::{Reply, Worker};
use penstock_support::{NOBODY, assert_says, each, lab, registry};

/// A topic with an Avro, a Protobuf and a JSON Schema record, each with references, and then a
/// truncated record, one with an unknown schema, and one with no frame.
pub async fn mixed_topic(topic: &str) -> Result<()> {
    let register = async |name: &str, kind: &str, text: String, import: Option<(&str, &str)>| {
        let references: Vec<Value> =
            import.iter().map(|(name, subject)| json!({ "name": name, "subject": format!("{topic}-{subject}"), "version": 1 })).collect();
        registry()
            .register(
                &format!("{topic}-{name}"),
                &json!({ "schemaType": kind, "schema": text, "references": references }),
            )
            .await
    };
    let record = |name: &str, fields: Value| {
        json!({ "type": "record", "name": name, "namespace": "shop", "fields": fields }).to_string()
    };
    let currency = json!({ "type": "enum", "name": "Currency", "namespace": "shop", "symbols": ["EUR", "GBP"] });
    register("currency", "AVRO", currency.to_string(), None).await?;
    let money = json!([{ "name": "cents", "type": "long" }, { "name": "currency", "type": "shop.Currency" }]);
    register("money", "AVRO", record("Money", money), Some(("shop.Currency", "currency"))).await?;
    let order = json!([{ "name": "note", "type": ["null", "string"] }, { "name": "total", "type": "shop.Money" }]);
    let avro =
        register("order", "AVRO", record("Order", order), Some(("shop.Money", "money"))).await?;

    let proto = |body: &str| format!("syntax = \"proto3\";\npackage shop;\n{body}\n");
    register("money-proto", "PROTOBUF", proto("message Money { int64 cents = 1; }"), None).await?;
    let order = proto(
        "import \"money.proto\";\nmessage Other {}\nmessage Order { string the_note = 1; Money total = 2; }",
    );
    let protobuf =
        register("order-proto", "PROTOBUF", order, Some(("money.proto", "money-proto"))).await?;

    let object = |properties: Value| {
        json!({ "$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "properties": properties }).to_string()
    };
    register("money-json", "JSON", object(json!({ "cents": { "type": "integer" } })), None).await?;
    let order = object(json!({ "total": { "$ref": "money.json" } }));
    let json_schema =
        register("order-json", "JSON", order, Some(("money.json", "money-json"))).await?;

    let values = [
        [&avro[..], b"\x02\x06hi!\x96\x01\x02"].concat(),
        [&protobuf[..], b"\x02\x02\x0a\x02pb\x12\x03\x08\xac\x02"].concat(),
        [&json_schema[..], br#"{"total":{"cents":9007199254740993}}"#].concat(),
        [&avro[..], b"\x02\x06h"].concat(),
        b"\0\0\x0f\x42\x3fabc".to_vec(),
        b"plain".to_vec(),
    ];
    lab().create_topic(topic, 1, &[]).await?;
    lab().produce(
        topic,
        values.into_iter().enumerate().map(|(n, value)| Message::new(format!("k{n}"), value)),
    )
}

pub async fn cli_with(registry: &str) -> Result<Cli> {
    Cli::on(&lab().connect_url, &["--bootstrap", &lab().bootstrap, "--schema-registry", registry])
        .await
}

#[tokio::test]
async fn each_format_is_decoded_with_its_references_and_the_rest_shows_as_bytes() -> Result<()> {
    mixed_topic("mixed").await?;
    let cli = cli_with(&registry().url).await?;
    assert_eq!(cli.ok(&["connection", "test", "test"]).await?["schema_registry"]["ok"], true);
    let records = cli.ok(&["read", "mixed"]).await?["records"].take();
    assert_eq!(
        each(&records, "value_encoding"),
        json!(["avro", "protobuf", "json-schema", "base64", "base64", "text"]),
        "{records:#}"
    );
    assert_eq!(records[0]["value"], r#"{"note":"hi!","total":{"cents":75,"currency":"GBP"}}"#);
    assert_eq!(records[1]["value"], r#"{"the_note":"pb","total":{"cents":300}}"#);
    assert_eq!(records[2]["value"], r#"{"total":{"cents":9007199254740993}}"#);
    assert_says(&records[3]["undecodable"], "it ends too soon");
    assert_eq!(records[4]["undecodable"], "the registry has no schema 999999");

    let large = cli.ok(&["read", "mixed", "--filter", ".total.cents > 100"]).await?;
    assert_eq!(each(&large["records"], "key"), json!(["k1", "k2"]));
    assert_says(&large["notes"], "3 records could not be judged");
    assert_eq!(
        each(&cli.ok(&["read", "mixed", "--contains", "GBP"]).await?["records"], "key"),
        json!(["k0"])
    );

    for (url, why) in [
        (format!("http://{NOBODY}"), "refused the connection"),
        (lab().connect_url.clone(), "not a schema registry"),
    ] {
        let cli = cli_with(&url).await?;
        assert_says(&cli.ok(&["read", "mixed"]).await?["records"][0]["undecodable"], why);
        assert_says(&cli.error(1, &["connection", "test", "test"]).await?["message"], why);
    }
    Ok(())
}

/// Confluent's converters cannot be installed, so a scripted worker serves the sink's config.
#[tokio::test]
async fn a_framed_record_is_bad_when_it_does_not_fit_its_schema_but_not_when_the_registry_is_down()
-> Result<()> {
    mixed_topic("framed").await?;
    let worker = Worker::start(&[("framed", "RUNNING: FAILED")]).await?;
    worker.script().connectors.entry("framed".into()).and_modify(|sink| {
        sink["info"]["config"] = json!({ "topics": "framed", "value.converter": "io.confluent.connect.avro.AvroConverter" });
    });
    worker.intercept(|request, _| {
        (request == "GET /").then(|| Reply::Json(200, json!({ "version": "4.3.1" })))
    });
    let found = async |registry: &str| -> Result<Value> {
        let cli =
            Cli::on(&worker.url, &["--bootstrap", &lab().bootstrap, "--schema-registry", registry])
                .await?;
        Ok(cli.ok(&["find-bad-record", "framed"]).await?["records"].take())
    };
    let with_schemas = found(&registry().url).await?;
    assert_eq!(each(&with_schemas, "offset"), json!(["1", "2", "3", "5"]));
    assert_says(&with_schemas[0]["reason"], "is Protobuf, not Avro");
    assert_eq!(each(&found(NOBODY).await?, "offset"), json!(["5"]));
    Ok(())
}
