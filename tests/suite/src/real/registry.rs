//! Decoding with a real schema registry. The records are encoded by hand, byte for byte, or by
//! Apicurio's own converter.

use anyhow::Result;
use penstock_lab::{Message, Registry};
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
async fn bad_records(topic: &str, converter: &str, registry: &str) -> Result<Value> {
    let worker = Worker::start(&[(topic, "RUNNING: FAILED")]).await?;
    worker.script().connectors.entry(topic.into()).and_modify(|sink| {
        sink["info"]["config"] = json!({ "topics": topic, "value.converter": converter });
    });
    worker.intercept(|request, _| {
        (request == "GET /").then(|| {
            Reply::Json(
                200,
                json!({ "version": "4.3.1", "kafka_cluster_id": penstock_lab::CLUSTER_ID }),
            )
        })
    });
    let options = ["--bootstrap", &lab().bootstrap, "--schema-registry", registry];
    let cli = Cli::on(&worker.url, &options).await?;
    Ok(cli.ok(&["find-bad-record", topic]).await?["records"].take())
}

#[tokio::test]
async fn a_framed_record_is_bad_when_it_does_not_fit_its_schema_but_not_when_the_registry_is_down()
-> Result<()> {
    mixed_topic("framed").await?;
    let found = async |registry: &str| {
        bad_records("framed", "io.confluent.connect.avro.AvroConverter", registry).await
    };
    let with_schemas = found(&registry().url).await?;
    assert_eq!(each(&with_schemas, "offset"), json!(["1", "2", "3", "5"]));
    assert_says(&with_schemas[0]["reason"], "is Protobuf, not Avro");
    assert_eq!(each(&found(NOBODY).await?, "offset"), json!(["5"]));
    Ok(())
}

/// An Avro record whose only field is an `int` of this name.
fn one_int(field: &str) -> String {
    json!({ "type": "record", "name": "One", "fields": [{ "name": field, "type": "int" }] })
        .to_string()
}

fn framed(id: u8, body: &[u8]) -> Message {
    Message::new("k", [&[0, 0, 0, 0, id], body].concat())
}

async fn topic_of(topic: &str, messages: impl IntoIterator<Item = Message>) -> Result<()> {
    lab().create_topic(topic, 1, &[]).await?;
    lab().produce(topic, messages)
}

#[tokio::test]
async fn each_of_apicurios_framings_is_decoded_and_no_id_is_taken_for_its_other_kind() -> Result<()>
{
    const ROW: &str = r#"{"before":null,"after":{"day":19782,"opens":34200000000,"paid":1709210096500000,"rate":{"scale":3,"value":"Sw=="},"total":12.50}}"#;
    let folder = tempfile::tempdir()?;
    let registry = Registry::start(folder.path()).await?;
    // One text under two names takes two global ids and one content id. From here on, a number
    // means one schema as a global id, and the next one as a content id.
    for (subject, field) in [("first", "a"), ("again", "a"), ("second-value", "b"), ("third", "c")]
    {
        registry.register(subject, &json!({ "schema": one_int(field) })).await?;
    }
    let cli = cli_with(&registry.url).await?;
    let read = async |topic: &str| anyhow::Ok(cli.ok(&["read", topic]).await?["records"].take());

    let [no_headers, short, by_content] =
        ["headers.enabled=false", "as-confluent=true", "use-id=contentId"];
    for (topic, settings) in [
        ("in-headers", &[][..]),
        ("content-in-headers", &[by_content]),
        ("with-references", &["dereference-schema=false"]),
        ("eight-bytes", &[no_headers]),
        ("content-in-eight-bytes", &[no_headers, by_content]),
        ("content-in-four-bytes", &[no_headers, short, by_content]),
        ("global-in-four-bytes", &[no_headers, short]),
    ] {
        let whole = registry.converted_row(topic, settings).await?;
        let mut cut = whole.clone();
        cut.value.as_mut().and_then(Vec::pop);
        topic_of(topic, [whole, cut]).await?;
        let records = read(topic).await?;
        assert_eq!([&records[0]["key"], &records[0]["value"]], [r#"{"id":7}"#, ROW], "{records:#}");
        assert_says(&records[1]["undecodable"], "it ends too soon");
        // The alias can be Apicurio's converter, which reads the whole record.
        let bad = bad_records(topic, "AvroConverter", &registry.url).await?;
        assert!(bad.as_array().into_iter().flatten().all(|it| it["offset"] == "1"), "{bad:#}");
    }
    let filtered = cli.ok(&["read", "in-headers", "--filter", ".after.day == 19782"]).await?;
    assert_eq!(each(&filtered["records"], "offset"), json!(["0"]));

    // The body fits both schemas that 2 can mean, so only the topic can tell.
    for topic in ["second", "stranger"] {
        topic_of(topic, [framed(2, b"\x02")]).await?;
    }
    assert_eq!(read("second").await?[0]["value"], r#"{"b":1}"#);
    assert_says(&read("stranger").await?[0]["undecodable"], "a global id or a content id");

    let named = |id: u64, message: Message| Message {
        headers: vec![("apicurio.value.globalId", id.to_be_bytes().into())],
        ..message
    };
    let passed_on = [
        named(1, Message::new("k", r#"{"rewritten":true}"#)),
        named(1, framed(1, b"\x02")),
        named(1, Message::new("k", "rewritten")),
        named(999, Message::new("k", b"\x02")),
    ];
    topic_of("passed-on", passed_on).await?;
    let records = read("passed-on").await?;
    assert_eq!(each(&records, "value_encoding"), json!(["text", "avro", "base64", "base64"]));
    assert_eq!(records[3]["undecodable"], "the registry has no schema 999");
    Ok(())
}

/// Apicurio has no contexts. This answers as the source of Confluent's registry does.
fn registry_with_contexts(request: &str) -> Option<Value> {
    let schemas = [
        ("", 1, "default-owned-value", one_int("default")),
        (":.eu:", 1, "eu-owned-value", one_int("eu")),
        ("", 2, "copied-value", one_int("copied")),
        (":.eu:", 2, "copied-value", one_int("copied")),
        (":.eu:", 3, "outer", r#"["null","One"]"#.to_owned()),
        ("", 4, "eu-owned-value", one_int("default")),
        (":.eu:", 4, "eu-owned-value", one_int("eu")),
    ];
    let url = reqwest::Url::parse(&request.replace("GET ", "http://registry")).ok()?;
    let asked = url.query_pairs().find(|(name, _)| name == "subject").unwrap_or_default().1;
    let segments: Vec<&str> = url.path_segments()?.collect();
    let (context, route) = match &segments[..] {
        ["contexts", name, route @ ..] => (format!(":{name}:").replace("::.::", ""), route),
        route => (asked.into_owned(), route),
    };
    let find = |id: &str| schemas.iter().find(|it| it.0 == context && it.1.to_string() == id);
    match route {
        ["contexts"] => Some(json!([".", ".eu"])),
        ["schemas", "ids", id] => find(id).map(|(_, id, _, text)| {
            let inner = json!({ "name": "One", "subject": "inner", "version": 1 });
            json!({ "schema": text, "references": Vec::from_iter((*id == 3).then_some(inner)) })
        }),
        ["schemas", "ids", id, "versions"] => {
            find(id).map(|it| json!([{ "subject": format!("{}{}", it.0, it.2), "version": 1 }]))
        }
        ["subjects", subject, "versions", "1"] if url.query() == Some("deleted=true") => {
            let is_in_eu = context == ":.eu:" || subject.starts_with("%3A%2Eeu%3A");
            Some(json!({ "schema": one_int(if is_in_eu { "inner_eu" } else { "inner_default" }) }))
        }
        _ => None,
    }
}

#[tokio::test]
async fn a_schema_is_found_in_its_context_and_a_shared_id_is_never_guessed() -> Result<()> {
    let registry = Worker::start(&[]).await?;
    registry.intercept(|request, _| {
        let absent =
            Reply::Json(404, json!({ "error_code": 40403, "message": "Schema not found" }));
        Some(registry_with_contexts(request).map_or(absent, |answer| Reply::Json(200, answer)))
    });
    let messages = [
        framed(1, b"\x02"),
        framed(2, b"\x02"),
        framed(3, b"\x02\x02"),
        framed(4, b"\x02"),
        framed(5, b"\x02"),
    ];
    for topic in ["default-owned", "eu-owned", "unowned"] {
        topic_of(topic, messages.clone()).await?;
    }
    let read = async |path: &str, topic: &str| {
        let cli = cli_with(&format!("{}{path}", registry.url)).await?;
        anyhow::Ok(cli.ok(&["read", topic]).await?["records"].take())
    };

    let records = read("", "eu-owned").await?;
    assert_eq!(records[0]["value"], r#"{"eu":1}"#, "{records:#}");
    assert_eq!(records[1]["value"], r#"{"copied":1}"#);
    assert_eq!(records[2]["value"], r#"{"inner_eu":1}"#);
    assert_says(
        &records[3]["undecodable"],
        "“:.:” (the default) and “.eu” have different schemas with id 4",
    );
    assert_eq!(records[4]["undecodable"], "the registry has no schema 5");
    assert_eq!(read("", "default-owned").await?[0]["value"], r#"{"default":1}"#);
    assert_says(&read("", "unowned").await?[0]["undecodable"], "add /contexts/");
    assert_eq!(read("/contexts/.eu", "unowned").await?[3]["value"], r#"{"eu":1}"#);
    assert_eq!(read("/contexts/:.:", "unowned").await?[3]["value"], r#"{"default":1}"#);
    Ok(())
}

/// The GUID whose 16 bytes are all this one.
fn guid(byte: u8) -> String {
    [4, 2, 2, 2, 6].map(|bytes| format!("{byte:02x}").repeat(bytes)).join("-")
}

#[tokio::test]
async fn a_schema_that_confluents_header_names_is_found_by_its_guid() -> Result<()> {
    let registry = Worker::start(&[]).await?;
    registry.intercept(|request, _| {
        let protobuf =
            r#"syntax = "proto3"; message A { int32 a = 1; } message B { int32 b = 1; }"#;
        let inner = json!({ "name": "One", "subject": "inner", "version": 1 });
        let by_guid = [
            (guid(0xa1), json!({ "schema": one_int("by_guid") })),
            (guid(0xa2), json!({ "schema": protobuf, "schemaType": "PROTOBUF" })),
            (guid(0xa3), json!({ "schema": r#"["null","One"]"#, "references": [inner] })),
            (guid(0xa3) + "/ids", json!([{ "context": ".eu", "id": 3 }])),
        ];
        let asked = request.strip_prefix("GET /schemas/guids/");
        // A registry from before GUIDs has no such route.
        if asked == Some(&guid(0xa5)) {
            return Some(Reply::Json(
                404,
                json!({ "error_code": 404, "message": "HTTP 404 Not Found" }),
            ));
        }
        let found = by_guid.into_iter().find(|(path, _)| asked == Some(path)).map(|it| it.1);
        let absent =
            Reply::Json(404, json!({ "error_code": 40403, "message": "Schema not found" }));
        Some(
            found
                .or_else(|| registry_with_contexts(request))
                .map_or(absent, |answer| Reply::Json(200, answer)),
        )
    });
    let header = |byte: u8, path: &[u8]| [&[1], &[byte; 16][..], path].concat();
    let named = |id: Vec<u8>, body: &[u8]| Message {
        headers: vec![("__value_schema_id", id)],
        ..Message::new("k", body)
    };
    let messages = [
        named(header(0xa5, b""), b"\x02"),
        named(header(0xa4, b""), b"\x02"),
        named(header(0xa1, b""), b"\x02"),
        named(header(0xa2, b"\x00"), b"\x08\x07"),
        named(header(0xa2, b"\x02\x02"), b"\x08\x07"),
        named(header(0xa3, b""), b"\x02\x02"),
        named(vec![0, 0, 0, 0, 2], b"\x02"),
        // Something has written the value anew, with a frame, and passed the old header on.
        named(header(0xa1, b""), b"\0\0\0\0\x02\x04"),
        Message {
            headers: vec![("__key_schema_id", header(0xa1, b""))],
            ..Message::new("\x06", "plain")
        },
    ];
    topic_of("guids", messages).await?;
    let records = cli_with(&registry.url).await?.ok(&["read", "guids"]).await?["records"].take();
    assert_says(&records[0]["undecodable"], "does not look schemas up by GUID");
    assert_eq!(records[1]["undecodable"], format!("the registry has no schema {}", guid(0xa4)));
    let values = [
        "Ag==",
        "Ag==",
        r#"{"by_guid":1}"#,
        r#"{"a":7}"#,
        r#"{"b":7}"#,
        r#"{"inner_eu":1}"#,
        r#"{"copied":1}"#,
        r#"{"copied":2}"#,
        "plain",
    ];
    assert_eq!(each(&records, "value"), json!(values), "{records:#}");
    assert_eq!(records[8]["key"], r#"{"by_guid":3}"#);
    Ok(())
}
