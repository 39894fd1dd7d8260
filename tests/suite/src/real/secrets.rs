//! Secrets in edits, on a real worker.

use anyhow::Result;
use penstock_support::cli::Cli;
use penstock_support::{assert_says, each, lab, occurs_in};
use reqwest::Method;
use serde_json::json;

use super::live_sink;

#[tokio::test]
async fn a_secret_is_replaced_only_by_a_secret_and_the_plan_says_so() -> Result<()> {
    let config = json!({
        "connection.user": "postgres",
        "connection.password": "postgres",
        "token-refresh-enabled": "true",
    });
    live_sink("rotated", 1, config).await?;
    let cli = Cli::on_lab().await?;
    let set = |setting| ["config", "set", "rotated", setting, "--yes"];
    for typed in [
        "connection.password=*******",
        "connection.password=${DB_PASSWORD}",
        "connection.password=[hidden]",
    ] {
        assert_says(
            &cli.error(2, &set(typed)).await?["message"],
            "connection.password: This is a placeholder",
        );
    }
    assert_eq!(lab().config("rotated").await?["connection.password"], "postgres");

    let printed = cli.run(&set("connection.password=MARKER-new")).await?.stdout;
    assert_says(&json!(printed), "~ connection.password: the secret will be replaced");
    let turned_off = cli.operation(0, &set("token-refresh-enabled=false")).await?;
    assert_eq!(
        turned_off["changes"],
        json!([{ "key": "token-refresh-enabled", "old": "true", "new": "false" }])
    );
    let config = lab().config("rotated").await?;
    assert_eq!(
        [&config["connection.user"], &config["connection.password"]],
        ["postgres", "MARKER-new"]
    );
    assert!(!occurs_in(cli.folder(), "MARKER")?);
    Ok(())
}

#[tokio::test]
async fn what_the_plugin_types_as_a_password_is_never_shown_or_stored() -> Result<()> {
    live_sink("declared", 1, json!({ "door.code": "MARKER-1" })).await?;
    let cli = Cli::on_lab().await?;
    assert_eq!(cli.ok(&["config", "get", "declared"]).await?["door.code"], "********");
    let changed = cli.ok(&["config", "set", "declared", "door.code=MARKER-2", "--yes"]).await?;
    assert!(!changed.to_string().contains("MARKER"), "{changed}");
    assert_eq!(lab().config("declared").await?["door.code"], "MARKER-2");
    cli.ok(&["report", "declared", "--out", "report.json"]).await?;
    assert!(!occurs_in(cli.folder(), "MARKER")?);
    Ok(())
}

#[tokio::test]
async fn an_old_password_that_stays_behind_in_a_url_is_not_stored() -> Result<()> {
    // Other tests list this connector too, and look for their own marker.
    let config =
        json!({ "connection.password": "RETIRED-old", "path": "/login/RETIRED-old/orders" });
    live_sink("left-behind", 1, config).await?;
    let cli = Cli::on_lab().await?;
    cli.ok(&["show", "left-behind"]).await?;
    let rotated = json!({ "connection.password": "RETIRED-new", "buffer.records": "1" });
    lab().rest(Method::PATCH, &["left-behind", "config"], Some(&rotated)).await?;
    let versions = cli.ok(&["config", "history", "left-behind"]).await?["versions"].take();
    assert_eq!(each(&versions[0]["changes"], "key"), json!(["buffer.records"]));
    assert!(!occurs_in(cli.folder(), "RETIRED")?);
    Ok(())
}
