//! Creating, editing, rolling back and deleting connectors.

use std::fs;

use anyhow::Result;
use reqwest::Method;
use serde_json::json;

use super::live_sink;
use penstock_support::cli::Cli;
use penstock_support::{assert_says, each, lab, occurs_in};

#[tokio::test]
async fn a_connector_is_created_edited_rolled_back_and_deleted_with_no_secret_stored() -> Result<()>
{
    let (cli, files) = (Cli::on_lab().await?, tempfile::tempdir()?);
    let file = |name: &str, text: &str| -> Result<String> {
        let path = files.path().join(name);
        fs::write(&path, text)?;
        Ok(path.display().to_string())
    };
    lab().create_topic("managed", 1, &[]).await?;
    let new = file(
        "new.properties",
        "\u{feff}name=managed\r\nconnector.class=lab.LabSinkConnector\r\ntopics=managed\r\nconnection.password=MARKER-1\r\nurl=pg://me:MARKER-2@old/db\r\napi.token=${file:/run/api:token}\r\n",
    )?;
    for (text, why) in [
        (r#"{"name": "a\nb", "connector.class": "FileStreamSink"}"#, "control characters"),
        (r#"{"name": "unplugged", "connector.class": "Nope"}"#, "no plugin named “Nope”"),
    ] {
        assert_says(
            &cli.error(2, &["config", "apply", &file("bad.json", text)?, "--yes"]).await?["message"],
            why,
        );
    }
    assert_eq!(cli.ok(&["config", "apply", &new, "--dry-run"]).await?["plan"]["creates"], true);
    assert_eq!(cli.error(3, &["config", "apply", &new]).await?["code"], "not-confirmed");
    assert_eq!(
        cli.operation(0, &["config", "apply", &new, "--yes"]).await?["state"],
        "CREATE_COMPLETE"
    );
    assert_eq!(lab().states("managed").await?, "RUNNING: RUNNING");

    for format in ["json", "properties", "yaml"] {
        let printed = cli.run(&["config", "get", "managed", "--format", format]).await?.stdout;
        assert!(!printed.contains("MARKER"), "{printed}");
        let same =
            cli.ok(&["config", "apply", &file(&format!("same.{format}"), &printed)?]).await?;
        assert_eq!(same["plan"]["changes"], json!([]), "{printed}");
    }

    let moved = cli
        .operation(0, &["config", "set", "managed", "url=pg://me:********@new/db", "--yes"])
        .await?;
    assert_eq!(
        json!([moved["state"], each(&moved["changes"], "key")]),
        json!(["UPDATE_COMPLETE", ["url"]])
    );
    let config = lab().config("managed").await?;
    assert_eq!(
        [&config["url"], &config["connection.password"], &config["api.token"]],
        ["pg://me:MARKER-2@new/db", "MARKER-1", "${file:/run/api:token}"]
    );

    let outside = json!({ "connection.password": "MARKER-3", "buffer.records": "1" });
    lab().rest(Method::PATCH, &["managed", "config"], Some(&outside)).await?;
    let versions = cli.ok(&["config", "history", "managed"]).await?["versions"].take();
    assert_eq!(each(&versions, "written_by"), json!([null, "Change config", "Create"]));

    let back = cli.ok(&["config", "roll-back", "managed", "1", "--yes"]).await?;
    assert_says(&back["plan"]["notes"][0], "Secrets that are kept");
    let config = lab().config("managed").await?;
    assert_eq!(
        json!([config["url"], config["connection.password"], config["buffer.records"]]),
        json!(["pg://me:MARKER-2@old/db", "MARKER-3", null])
    );

    assert_eq!(cli.error(3, &["delete", "managed"]).await?["code"], "not-confirmed");
    assert_eq!(
        cli.operation(0, &["delete", "managed", "--yes"]).await?["state"],
        "DELETE_COMPLETE"
    );
    assert_eq!(cli.error(1, &["show", "managed"]).await?["code"], "not-found");
    cli.ok(&["list", "--no-lag"]).await?;
    assert_eq!(
        each(&cli.ok(&["operations", "managed"]).await?["operations"], "title"),
        json!(["Delete", "Change config", "Config changed", "Change config", "Create"])
    );
    assert_says(
        &cli.error(2, &["config", "roll-back", "managed", "1", "--yes"]).await?,
        "Type the whole value",
    );
    assert!(!occurs_in(cli.folder(), "MARKER")?);
    Ok(())
}

#[tokio::test]
async fn an_invalid_config_changes_nothing_and_one_that_fails_is_partial() -> Result<()> {
    live_sink("misedited", 1, json!({})).await?;
    let (cli, before) = (Cli::on_lab().await?, lab().config("misedited").await?);
    for (setting, why) in [
        ("buffer.records=many", "buffer.records: Invalid value many"),
        ("name=other", "cannot be renamed"),
    ] {
        assert_says(&cli.error(2, &["config", "set", "misedited", setting, "--yes"]).await?, why);
    }
    let read_only = Cli::on(&lab().connect_url, &["--read-only"]).await?;
    for write in
        [&["config", "set", "misedited", "a=b", "--yes"][..], &["delete", "misedited", "--yes"]]
    {
        assert_eq!(read_only.error(3, write).await?["code"], "read-only");
    }
    assert_eq!(lab().config("misedited").await?, before);

    let failed = cli.operation(1, &["config", "set", "misedited", "fail.task=0", "--yes"]).await?;
    assert_eq!([&failed["state"], &failed["outcome"]], ["UPDATE_FAILED", "partial"]);
    assert_says(&failed["error_info"]["message"], "The config is saved. Task 0 failed");
    cli.operation(0, &["config", "set", "misedited", "--unset", "fail.task", "--yes"]).await?;
    assert_eq!(lab().config("misedited").await?, before);
    Ok(())
}

#[tokio::test]
async fn a_plugin_that_takes_long_to_validate_is_waited_for() -> Result<()> {
    live_sink("slow-check", 1, json!({})).await?;
    let cli = Cli::on_lab().await?;
    cli.ok(&["config", "set", "slow-check", "validate.seconds=12", "--yes"]).await?;
    assert_eq!(lab().config("slow-check").await?["validate.seconds"], "12");
    Ok(())
}

#[tokio::test]
async fn after_an_edit_under_a_pause_the_whole_backlog_goes_to_the_new_destination() -> Result<()> {
    live_sink("repointed", 5, json!({ "output.file": "repointed-old.out" })).await?;
    let cli = Cli::on_lab().await?;
    cli.ok(&["maintenance", "start", "move", "repointed", "--grace", "0"]).await?;
    lab().produce("repointed", penstock_support::numbered(5..35))?;
    let edit = ["config", "set", "repointed", "output.file=repointed-new.out", "--yes"];
    assert_says(&cli.ok(&edit).await?["plan"]["notes"], "paused tasks would keep the old config");
    assert_eq!(lab().states("repointed").await?, "PAUSED:");

    let opened = cli.ok(&["maintenance", "start", "again", "repointed", "--grace", "0"]).await?;
    assert_eq!(opened["windows"][0]["drained"], false, "a sink that was paused before counts too");
    cli.ok(&["maintenance", "end", "again"]).await?;
    cli.ok(&["maintenance", "end", "move"]).await?;
    lab().await_committed("repointed", 35).await?;
    let rows = |file| fs::read_to_string(lab().folder.join(file)).map(|it| it.lines().count());
    assert_eq!([rows("repointed-old.out")?, rows("repointed-new.out")?], [5, 30]);
    Ok(())
}
