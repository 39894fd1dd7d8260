//! `config apply`, with files as people have them.

use std::fs;

use anyhow::Result;
use penstock_support::cli::Cli;
use penstock_support::{assert_says, each, lab};
use serde_json::json;

fn resource(name: &str, more: &str) -> String {
    format!(
        "kind: KafkaConnector\nmetadata:\n  name: {name}\nspec:\n  class: lab.LabSinkConnector\n  config:\n    topics: applied\n{more}"
    )
}

#[tokio::test]
async fn each_connector_of_a_file_is_planned_before_any_is_created_in_its_state() -> Result<()> {
    let cli = Cli::on_lab().await?;
    let file = cli.folder().join("two.yaml");
    let apply = ["config", "apply", "two.yaml", "--yes"];
    let first = resource("applied-paused", "  state: paused\n");
    fs::write(
        &file,
        format!("{first}---\n{}", resource("applied-stopped", "    buffer.records: many\n")),
    )?;
    assert_says(
        &cli.error(2, &apply).await?["message"],
        "applied-stopped: The config is not valid",
    );
    cli.exits(1, &["show", "applied-paused"]).await?;

    fs::write(&file, format!("{first}---\n{}", resource("applied-stopped", "  state: stopped\n")))?;
    let plans = cli.exits(3, &apply[..3]).await?["plans"].take();
    assert_eq!(each(&plans, "name"), json!(["applied-paused", "applied-stopped"]));
    let operations = cli.ok(&apply).await?["operations"].take();
    assert_eq!(each(&operations, "state"), json!(["CREATE_COMPLETE", "CREATE_COMPLETE"]));
    assert!(lab().states("applied-paused").await?.starts_with("PAUSED"));
    assert_eq!(lab().states("applied-stopped").await?, "STOPPED:");
    assert_eq!(cli.ok(&apply).await?["operations"], json!([]));
    Ok(())
}

#[tokio::test]
async fn the_body_of_a_put_is_named_by_a_flag_and_read_from_standard_input() -> Result<()> {
    let cli = Cli::on_lab().await?;
    let body =
        r#"{"connector.class": "lab.LabSinkConnector", "topics": "piped", "branch": "Zürich"}"#;
    let nameless = cli.run_with_input(&["config", "apply", "-", "--yes"], body).await?;
    assert_eq!(
        (nameless.exit, nameless.stderr.contains("--name")),
        (2, true),
        "{}",
        nameless.stderr
    );
    let named = ["config", "apply", "-", "--name", "piped", "--state", "stopped", "--yes"];
    let created = cli.run_with_input(&named, body).await?;
    assert_eq!(created.exit, 0, "{}", created.stderr);
    assert_eq!(lab().config("piped").await?["branch"], "Zürich");
    assert_eq!(lab().states("piped").await?, "STOPPED:");
    Ok(())
}

#[tokio::test]
async fn a_file_in_latin_1_is_refused_and_a_missing_one_is_called_so() -> Result<()> {
    let cli = Cli::on_lab().await?;
    let text =
        b"name=latin\nconnector.class=lab.LabSinkConnector\ntopics=latin\nbranch=Z\xfcrich\n";
    fs::write(cli.folder().join("latin.properties"), text)?;
    let refusal = cli.error(2, &["config", "apply", "latin.properties", "--yes"]).await?;
    assert_says(&refusal["message"], "line 4 is not valid UTF-8");
    assert_says(&refusal["remedy"], "Latin-1");
    assert_says(
        &cli.error(2, &["config", "apply", "gone.json"]).await?["message"],
        "does not exist",
    );
    Ok(())
}
