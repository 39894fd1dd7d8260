use anyhow::Result;
use penstock_lab::Message;
use serde_json::{Value, json};

use penstock_support::cli::Cli;
use penstock_support::worker::Worker;
use penstock_support::{assert_says, each, lab, occurs_in};

/// HTML, Markdown and JSON.
async fn reports(cli: &Cli, arguments: &[&str]) -> Result<[String; 3]> {
    let write = async |name: &str| {
        cli.ok(&[&["report", "--out", name], arguments].concat()).await?;
        anyhow::Ok(std::fs::read_to_string(cli.folder().join(name))?)
    };
    Ok([write("report.html").await?, write("report.md").await?, write("report.json").await?])
}

#[tokio::test]
async fn secrets_reach_no_output_report_database_or_log() -> Result<()> {
    let config = json!({
        "fail.task": 0,
        "connection.url": "jdbc:postgresql://db/shop?user=app&password=MARKER-in-url#MARKER-own-key",
        "connection.password": "MARKER-own-key",
        "other.jaas": "PlainLoginModule required username=\"app\" password=\"MARKER-in-jaas\";",
        "note": "<script>alert(1)</script>",
    });
    lab().create_topic("secretive", 1, &[]).await?;
    lab().create_sink("secretive", "secretive", 1, config).await?;
    lab().await_states("secretive", "RUNNING: FAILED").await?;
    let on_the_worker = lab().rest(reqwest::Method::GET, &["secretive", "status"], None).await?;
    assert!(on_the_worker.to_string().contains("MARKER"), "the trace should echo the secret");

    let cli = Cli::on_lab().await?;
    let mut printed = String::new();
    for arguments in [
        &["list"][..],
        &["show", "secretive"],
        &["diagnose", "secretive"],
        &["restart", "secretive"],
        &[
            "config",
            "set",
            "secretive",
            "connection.password=MARKER-rotated",
            "other.url=https://app:MARKER-new@host",
            "--yes",
        ],
        &["auto-restart", "secretive", "--enable"],
        &["maintenance", "start", "secrecy", "secretive", "--grace", "0"],
        &["operations"],
    ] {
        let ran = cli.run(&[arguments, &["--json"]].concat()).await?;
        printed += &(ran.stdout + &ran.stderr);
    }
    assert!(printed.contains("password=********") && !printed.contains("MARKER"), "{printed}");

    let [report, markdown, document] = reports(&cli, &["secretive"]).await?;
    for part in [
        "LabSinkConnector$Task.start",
        "secretive",
        "RESTART_FAILED",
        "connection.password",
        "https://app:********@host",
    ] {
        assert!(
            [&report, &markdown, &document].iter().all(|it| it.contains(part)),
            "a report lacks {part}"
        );
    }
    assert!(report.contains("&lt;script&gt;") && markdown.contains("`<script>alert(1)</script>`"));
    let changes =
        serde_json::from_str::<Value>(&document)?["workloads"][0]["config_changes"][0]["changes"]
            .take();
    assert_says(&changes, "other.url");
    for outside in ["<script", "<link", "<img", "src=", "url("] {
        assert!(!report.contains(outside), "the report has {outside}");
    }
    assert!(occurs_in(&cli.folder().join("penstock"), "password=********")?);
    assert!(!occurs_in(cli.folder(), "MARKER")?);
    Ok(())
}

#[tokio::test]
async fn a_report_names_the_bad_record_and_quotes_it_only_on_request() -> Result<()> {
    let config = json!({
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter.schemas.enable": false,
        "connection.password": "MARKER-in-a-record",
    });
    lab().create_topic("quoted", 1, &[]).await?;
    lab().produce(
        "quoted",
        [Message::new("k", "{}"), Message::new("k", "card4111 MARKER-in-a-record")],
    )?;
    lab().create_sink("quoted", "quoted", 1, config).await?;
    lab().await_states("quoted", "RUNNING: FAILED").await?;
    let cli = Cli::on_lab().await?;
    assert_says(&cli.ok(&["show", "quoted"]).await?["parts"][0]["trace"], "card4111");

    let plain = reports(&cli, &["quoted"]).await?;
    assert!(
        plain[0].contains("quoted[0] at 1") && plain.iter().all(|it| !it.contains("card4111")),
        "{}",
        plain[1]
    );
    for report in reports(&cli, &["quoted", "--payloads"]).await? {
        assert!(report.contains("card4111 ********") && !report.contains("MARKER"), "{report}");
    }
    cli.exits(2, &["report", "--out", "report.pdf"]).await.map(drop)
}

#[tokio::test]
async fn a_report_masks_the_secrets_of_others_and_lists_what_it_could_not_collect() -> Result<()> {
    let worker =
        Worker::start(&[("leaky", "RUNNING: FAILED FAILED"), ("neighbour", "RUNNING: RUNNING")])
            .await?;
    for (name, connector) in &mut worker.script().connectors {
        let trace = "a.B: saw MARKER-of-neighbour and MARKER-of-login";
        match name.as_str() {
            "leaky" => {
                (0..2).for_each(|task| connector["status"]["tasks"][task]["trace"] = json!(trace))
            }
            _ => connector["info"]["config"]["api.key"] = json!("MARKER-of-neighbour"),
        }
    }
    let mut cli = Cli::on(&worker.url, &["--user", "app", "--password-env", "LOGIN"]).await?;
    cli.env.push(("LOGIN", "MARKER-of-login"));
    let all = reports(&cli, &["leaky"]).await?;
    assert!(
        all.iter().all(|it| it.contains("saw ******** and ********") && !it.contains("MARKER"))
    );
    let document: Value = serde_json::from_str(&all[2])?;
    assert_eq!(each(&document["workloads"][0]["failures"], "parts"), json!([["Task 0", "Task 1"]]));
    assert_eq!(
        each(&document["not_collected"], "what"),
        json!(["Plugin versions", "Lag and records"])
    );
    assert!(all[1].contains("Lag and records of leaky: This connection names no Kafka broker."));
    Ok(())
}

#[tokio::test]
async fn a_value_that_a_transform_quotes_is_left_out() -> Result<()> {
    let config = json!({
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter.schemas.enable": false,
        "transforms": "time",
        "transforms.time.type": "org.apache.kafka.connect.transforms.TimestampConverter$Value",
        "transforms.time.field": "born",
        "transforms.time.format": "yyyy-MM-dd",
        "transforms.time.target.type": "unix",
    });
    lab().create_topic("birthdays", 1, &[]).await?;
    lab().produce("birthdays", [Message::new("k", r#"{"born":"card4111"}"#)])?;
    lab().create_sink("birthdays", "birthdays", 1, config).await?;
    lab().await_states("birthdays", "RUNNING: FAILED").await?;
    let cli = Cli::on_lab().await?;
    assert_says(&cli.operation(1, &["restart", "birthdays"]).await?, "card4111");
    for report in reports(&cli, &["birthdays"]).await? {
        assert!(report.contains("Unparseable date") && !report.contains("card4111"), "{report}");
    }
    Ok(())
}
