use std::fs;

use anyhow::{Context, Result};
use penstock_lab::numaflow::{PIPELINE, chain, map};
use serde_json::{Value, json};

use penstock_support::kubernetes::Pipelines;
use penstock_support::{assert_says, each, occurs_in};

const APPLY: [&str; 4] = ["config", "apply", "new.yaml", "--yes"];

async fn uid(site: &Pipelines) -> Result<Value> {
    Ok(site.namespace.get(PIPELINE, "p").await?["metadata"]["uid"].take())
}

#[tokio::test]
async fn edited_yaml_is_applied_in_place_with_its_secrets_and_its_pause_kept() -> Result<()> {
    let site = Pipelines::start("in-place").await?;
    let mut udf = map("cat");
    udf["udf"]["container"]["env"] = json!([{ "name": "DB_PASSWORD", "value": "MARKER" }]);
    site.running("p", chain(&[udf])).await?;
    let yaml = site.cli.run(&["config", "get", "p"]).await?.stdout;
    assert!(
        yaml.contains("********") && !yaml.contains("MARKER") && !yaml.contains("status"),
        "{yaml}"
    );
    let write = |text: String| fs::write(site.cli.folder().join("new.yaml"), text);
    write(yaml.replace("shop/cat:1", "shop/cat:2"))?;

    site.set_backlog("p", "cat", 20, 5);
    let plan = site.cli.exits(3, &APPLY).await?["plan"].take();
    assert_eq!(each(&plan["changes"], "key"), json!(["/spec/vertices/cat/udf/container/image"]));
    assert_says(&plan["blockers"], "processing in vertex cat changes");

    site.cli.operation(0, &["pause", "p"]).await?;
    assert_eq!(site.cli.ok(&APPLY).await?["plan"]["blockers"], json!([]));
    let spec = site.namespace.get(PIPELINE, "p").await?["spec"].take();
    let container = &spec["vertices"][1]["udf"]["container"];
    assert_eq!(
        (&container["image"], &container["env"][0]["value"]),
        (&json!("shop/cat:2"), &json!("MARKER"))
    );
    assert_eq!(spec["lifecycle"]["desiredPhase"], "Paused");
    assert!(!occurs_in(&site.cli.folder().join("penstock"), "MARKER")?);

    for (text, words) in [
        (
            yaml.replace("pauseGracePeriodSeconds", "pauseGrace"),
            "refused the request: strict decoding error: unknown field",
        ),
        (yaml.replace("DB_PASSWORD", "API_TOKEN"), "cannot be saved as it is"),
        (yaml.replace("namespace: in-place", "namespace: elsewhere"), "does not cover"),
        (yaml.replace("kind: Pipeline", "kind: Pod"), "exactly one Pipeline or MonoVertex"),
    ] {
        write(text)?;
        assert_says(&site.cli.error(2, &APPLY).await?["message"], words);
    }
    Ok(())
}

#[tokio::test]
async fn a_recreation_drains_saves_deletes_and_creates_and_stops_short_of_a_loss() -> Result<()> {
    let site = Pipelines::start("recreation").await?;
    site.running("p", chain(&[])).await?;
    site.write("p", &chain(&[map("cat")]))?;
    let old = uid(&site).await?;
    assert_says(&site.cli.exits(3, &APPLY).await?["plan"]["blockers"], "It gains vertex cat");

    site.set_backlog("p", "out", 42, 0);
    let recreate = [&APPLY[..], &["--recreate"]].concat();
    let undrained = site.cli.operation(1, &[&recreate[..], &["--grace", "1"]].concat()).await?;
    assert_eq!(
        (&undrained["error_info"]["code"], uid(&site).await?),
        (&json!("NotDrained"), old.clone())
    );
    assert_says(&site.cli.error(3, &recreate).await?["message"], "has not drained");

    site.cli.operation(0, &["resume", "p"]).await?;
    site.set_backlog("p", "out", 42, 10);
    let done = site.cli.operation(0, &[&recreate[..], &["--grace", "30"]].concat()).await?;
    assert_eq!(done["after"], "RUNNING; parts 3 RUNNING");
    assert_ne!(uid(&site).await?, old);
    let steps = done["steps"].to_string();
    let saved = steps
        .split("saved in ")
        .nth(1)
        .and_then(|rest| rest.split(',').next())
        .context("a file")?;
    assert!(fs::read_to_string(saved)?.contains("shop/cat:1"));
    assert!(!fs::read_to_string(saved.replace("-new.", "-old."))?.contains("cat"));
    Ok(())
}

#[tokio::test]
async fn what_is_forbidden_in_place_is_recreated_even_if_the_process_is_killed_half_way()
-> Result<()> {
    let site = Pipelines::start("forbidden").await?;
    site.running("p", chain(&[])).await?;
    site.namespace
        .create("InterStepBufferService", "other", json!({ "spec": { "jetstream": {} } }))
        .await?;
    let mut spec = chain(&[]);
    spec["interStepBufferServiceName"] = json!("other");
    site.write("p", &spec)?;
    let in_place = site.cli.error(3, &[&APPLY[..], &["--in-place"]].concat()).await?;
    assert_says(&in_place["message"], "cannot be changed in place. Its buffer service changes");

    let process = site.cli.spawn(&[&APPLY[..], &["--recreate"]].concat())?;
    site.namespace.await_value(PIPELINE, "p", "/spec", Value::Null).await?;
    drop(process);
    assert_says(&site.cli.ok(&["list"]).await?["notes"], "recreation of “p” was interrupted");
    let _supervisor = site.cli.supervise()?;
    site.namespace.await_value(PIPELINE, "p", "/spec/interStepBufferServiceName", "other").await
}

#[tokio::test]
async fn a_new_pipeline_waits_for_the_job_that_deletes_the_old_buffers() -> Result<()> {
    let site = Pipelines::start("late-job").await?;
    site.running("p", chain(&[])).await?;
    site.write("p", &chain(&[map("cat")]))?;
    site.numaflow.world().are_jobs_pending = true;
    let recreation = site.cli.in_a_terminal("config apply new.yaml --recreate --grace 45 --yes")?;
    recreation.await_text("has yet to delete the old pipeline's buffers").await?;
    assert!(site.namespace.get(PIPELINE, "p").await?.is_null());

    site.numaflow.world().are_jobs_pending = false;
    recreation.await_text("RECREATE_COMPLETE").await?;
    assert!(!site.numaflow.world().pods("p").has_lost_its_buffers);
    assert_eq!(site.cli.history("p").await?, json!(["RECREATE_COMPLETE"]));
    Ok(())
}

#[tokio::test]
async fn nothing_is_deleted_for_a_spec_that_cannot_run_or_under_a_live_sync() -> Result<()> {
    let site = Pipelines::start("not-recreated").await?;
    site.running("p", chain(&[])).await?;
    let old = uid(&site).await?;
    let recreate = [&APPLY[..], &["--recreate"]].concat();
    for (pointer, exit, words) in [
        ("/edges/0/to", 2, "no such vertex"),
        ("/interStepBufferServiceName", 3, "no InterStepBufferService"),
    ] {
        let mut spec = chain(&[]);
        spec["interStepBufferServiceName"] = json!("default");
        *spec.pointer_mut(pointer).context(pointer)? = json!("missing");
        site.write("p", &spec)?;
        assert_says(&site.cli.error(exit, &recreate).await?["message"], words);
    }

    let synced = json!({ "metadata": { "labels": { "argocd.argoproj.io/instance": "flows" } } });
    site.namespace.patch(PIPELINE, "p", synced).await?;
    site.write("p", &chain(&[map("cat")]))?;
    assert_says(&site.cli.error(3, &recreate).await?["message"], "Argo CD manages it");
    assert_eq!(uid(&site).await?, old);
    site.cli.operation(0, &[&recreate[..], &["--sync-suspended"]].concat()).await?;
    assert_ne!(uid(&site).await?, old);

    let opened = site.cli.run(&["maintenance", "start", "upgrade", "p"]).await?;
    assert!(opened.stderr.contains("Argo CD seems to manage"), "{}", opened.stderr);
    Ok(())
}

#[tokio::test]
async fn mending_a_failed_pipeline_is_judged_against_the_spec_that_runs() -> Result<()> {
    let site = Pipelines::start("undeployed").await?;
    let with_partitions = |count: u32| {
        let mut spec = chain(&[]);
        spec["vertices"][1]["partitions"] = json!(count);
        spec
    };
    site.running("p", with_partitions(4)).await?;
    site.namespace.delete("InterStepBufferService", "default").await?;
    site.namespace.await_value(PIPELINE, "p", "/status/phase", "Failed").await?;
    site.namespace.patch(PIPELINE, "p", json!({ "spec": with_partitions(2) })).await?;
    let mut mended = with_partitions(2);
    mended["vertices"][0]["scale"] = json!({ "max": 2 });
    site.write("p", &mended)?;
    let plan = site.cli.exits(3, &APPLY).await?["plan"].take();
    assert_says(&plan["blockers"], "has not deployed the spec that it has now");
    assert_says(&plan["rollouts"][2]["effect"], "wait in out-2 and out-3 will be lost");
    Ok(())
}
