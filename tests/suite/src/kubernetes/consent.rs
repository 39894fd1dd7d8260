//! A yes counts only for the plan that was shown. A pipeline's risks are the easiest to change under one.

use anyhow::Result;
use penstock_lab::numaflow::{PIPELINE, chain, reduce};
use serde_json::{Value, json};

use penstock_support::kubernetes::Pipelines;
use penstock_support::{assert_says, each};

fn summing(storage: &str) -> Value {
    chain(&[reduce("sum", json!({ storage: {} }))])
}

#[tokio::test]
async fn a_pause_that_has_come_to_lose_data_is_refused_under_the_earlier_yes() -> Result<()> {
    let site = Pipelines::start("slow-yes").await?;
    site.running("p", summing("persistentVolumeClaim")).await?;
    let mut terminal = site.cli.in_a_terminal("pause --match p")?;
    terminal.await_text("Go ahead").await?;
    site.namespace.patch(PIPELINE, "p", json!({ "spec": summing("emptyDir") })).await?;
    terminal.type_line("yes")?;
    terminal.await_text("The plan has changed since it was shown: now it can lose data").await?;
    let pipeline = site.namespace.get(PIPELINE, "p").await?;
    assert_eq!(pipeline["spec"]["lifecycle"]["desiredPhase"], "Running");
    Ok(())
}

#[tokio::test]
async fn in_production_a_loss_comes_first_needs_the_name_and_stays_in_the_operation() -> Result<()>
{
    let site = Pipelines::start("typed-name").await?;
    site.cli.ok(&["connection", "remove", "test"]).await?;
    site.cli
        .ok(&["connection", "add", "prod", "--numaflow", "--environment", "production"])
        .await?;
    site.running("a", summing("persistentVolumeClaim")).await?;
    site.running("z", summing("emptyDir")).await?;
    let plan = site.cli.ok(&["pause", "--match", "*", "--dry-run"]).await?["plan"].take();
    assert_eq!(each(&plan, "workload"), json!(["z", "a"]));

    let mut terminal = site.cli.in_a_terminal("pause z")?;
    terminal.await_text("Type z to go ahead").await?;
    terminal.type_line("yes")?;
    terminal.await_text("What you typed is not").await?;
    assert_eq!(site.cli.history("z").await?, json!([]));

    let mut terminal = site.cli.in_a_terminal("pause --match '*'")?;
    terminal.await_text("Type prod to go ahead").await?;
    terminal.type_line("prod")?;
    terminal.await_text("z: PAUSE_COMPLETE").await?;
    let pause = site.cli.ok(&["operations", "z"]).await?["operations"][0].take();
    assert_says(&pause["steps"], "will lose the unfinished results in vertex sum");
    Ok(())
}
