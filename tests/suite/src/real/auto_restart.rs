use anyhow::Result;
use penstock_lab::until;
use reqwest::Method;
use serde_json::json;

use penstock_support::cli::Cli;
use penstock_support::{each, lab};

#[tokio::test]
async fn two_supervisors_restart_a_failed_task_once_and_it_recovers() -> Result<()> {
    let outage = lab().folder.join("healing.outage");
    std::fs::write(&outage, "")?;
    lab().create_topic("healing", 2, &[]).await?;
    lab()
        .create_sink("healing", "healing", 2, json!({ "fail.task": 1, "fail.while.file": outage }))
        .await?;
    lab().await_states("healing", "RUNNING: RUNNING FAILED").await?;
    std::fs::remove_file(outage)?;

    let cli = Cli::on_lab().await?;
    let set = cli.ok(&["auto-restart", "healing", "--enable", "--only-if-it-helps"]).await?;
    assert_eq!(set["auto_restart"]["standing"], "due");
    assert_eq!(
        lab().states("healing").await?,
        "RUNNING: RUNNING FAILED",
        "nothing is watching yet"
    );
    let supervisors = [cli.supervise()?, cli.supervise()?];
    until("the restart", async || {
        Ok((cli.history("healing").await?[0] == "RESTART_COMPLETE").then_some(()))
    })
    .await?;
    assert_eq!(lab().states("healing").await?, "RUNNING: RUNNING RUNNING");
    drop(supervisors);

    let operations = cli.ok(&["operations", "healing"]).await?["operations"].take();
    assert_eq!(each(&operations, "title"), json!(["Restart failed tasks (attempt 1)"]));
    assert_eq!(operations[0]["origin"], "auto-restart");
    assert_eq!(cli.ok(&["auto-restart", "healing"]).await?["auto_restart"]["restarts"], 1);
    lab().rest(Method::DELETE, &["healing"], None).await.map(drop)
}
