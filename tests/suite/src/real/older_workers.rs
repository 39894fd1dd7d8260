//! The main journey on real workers of older releases, which lack some of the API.

use std::fs;

use anyhow::Result;
use penstock_lab::{Message, until};
use reqwest::Method;
use serde_json::json;

use penstock_support::cli::Cli;
use penstock_support::{assert_says, each, lab};

#[tokio::test]
async fn connect_3_4() -> Result<()> {
    journey("3.4.0").await
}

#[tokio::test]
async fn connect_2_8() -> Result<()> {
    journey("2.8.2").await
}

async fn journey(release: &str) -> Result<()> {
    let old = lab().older_cluster(release).await?;
    let name = &format!("release-{release}-sink");
    let file = lab().folder.join(format!("{name}.txt"));
    let config = json!({
        "connector.class": "org.apache.kafka.connect.file.FileStreamSinkConnector",
        "topics": name,
        "file": file,
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter.schemas.enable": "false",
    });
    lab().create_topic(name, 1, &[]).await?;
    lab().produce(name, [Message::new("k", "1")])?;
    old.rest(Method::POST, &[], Some(&json!({ "name": name, "config": config }))).await?;
    old.await_states(name, "RUNNING: RUNNING").await?;
    let cli = Cli::on_cluster(&old).await?;
    until("a commit", async || {
        Ok((cli.ok(&["offsets", name]).await?["partitions"][0]["position"] == "1").then_some(()))
    })
    .await?;

    for (action, on_the_worker) in [
        ("pause", "PAUSED: PAUSED"),
        ("resume", "RUNNING: RUNNING"),
        ("restart", "RUNNING: RUNNING"),
    ] {
        cli.operation(0, &[action, name]).await?;
        assert_eq!(old.states(name).await?, on_the_worker);
    }
    assert_says(&cli.error(3, &["stop", name]).await?, "3.5");
    assert_says(&cli.error(3, &["offsets", name, "--reset", "--yes"]).await?, "3.6");

    lab().produce(name, ["2", "{broken", "3"].map(|value| Message::new("k", value)))?;
    old.await_states(name, "RUNNING: FAILED").await?;
    let diagnoses = cli.ok(&["diagnose", name]).await?["diagnoses"].take();
    assert_eq!(each(&diagnoses, "cause"), json!(["converter-mismatch"]));
    cli.operation(0, &["recover", name, "--dead-letter", "--yes"]).await?;
    until("the good records", async || {
        Ok((fs::read_to_string(&file)? == "1\n2\n3\n").then_some(()))
    })
    .await?;
    assert_eq!(old.states(name).await?, "RUNNING: RUNNING");

    assert_says(
        &cli.error(2, &["config", "set", name, "--unset", "topics"]).await?,
        "needs topics",
    );
    cli.operation(0, &["config", "set", name, "note=new", "--yes"]).await?;
    assert_eq!(old.config(name).await?["note"], "new");
    cli.operation(0, &["delete", name, "--yes"]).await.map(drop)
}
