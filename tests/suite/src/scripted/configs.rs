use anyhow::Result;
use serde_json::json;

use penstock_support::assert_says;
use penstock_support::cli::Cli;
use penstock_support::worker::{Reply, Worker};

#[tokio::test]
async fn a_plugin_that_cannot_validate_leaves_the_others_usable() -> Result<()> {
    let worker = Worker::start(&[("broken", "RUNNING"), ("sound", "RUNNING")]).await?;
    for (name, entry) in &mut worker.script().connectors {
        entry["info"]["config"] = json!({ "name": name, "connector.class": name });
    }
    worker.intercept(|request, _| match request {
        "PUT /connector-plugins/broken/config/validate" => Some(Reply::error(500, "no driver")),
        "PUT /connector-plugins/sound/config/validate" => {
            Some(Reply::Json(200, json!({ "configs": [] })))
        }
        _ => None,
    });
    let cli = Cli::on(&worker.url, &[]).await?;
    let change = |name| ["config", "set", name, "tasks.max=2", "--dry-run"];
    assert_says(&cli.error(1, &change("broken")).await?, "no driver");
    assert_eq!(cli.ok(&change("sound")).await?["plan"]["changes"][0]["key"], "tasks.max");
    Ok(())
}
