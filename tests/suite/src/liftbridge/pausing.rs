use anyhow::Result;
use penstock_lab::until;
use serde_json::{Value, json};

use super::Site;
use penstock_support::{assert_says, each};

#[tokio::test]
async fn a_subset_is_paused_and_resumed_at_each_leader_with_no_record_written() -> Result<()> {
    let site = Site::start("subsets", 4).await?;
    assert_eq!(site.shown("newest_offset").await?, json!(["0", "0", "0", "0"]));

    for (part, exit) in [("", 2), (",", 2), ("0,9", 1)] {
        site.cli.error(exit, &["pause", site.name, "--part", part]).await?;
    }
    let pause = site.cli.run(&["pause", site.name, "--part", "0-2"]).await?;
    assert!(pause.stderr.contains("straight to NATS meanwhile are not stored"), "{}", pause.stderr);
    site.has_states("pppr").await?;
    assert_says(
        &site.cli.error(3, &["resume", site.name, "--part", "3"]).await?["message"],
        "is paused",
    );

    site.act("resume", &["--part", "1"]).await?;
    site.has_states("prpr").await?;
    assert_eq!(site.act("resume", &[]).await?["after"], "RUNNING; parts 4 RUNNING");
    site.has_states("rrrr").await?;
    let flags = site.cluster.call("FetchMetadata", json!({ "streams": [site.name] })).await?;
    assert_eq!(flags["streams"][0]["partitions"]["0"]["paused"], true, "the server's flag stays");
    assert_eq!(site.shown("newest_offset").await?, json!(["0", "0", "0", "0"]));
    assert_eq!(
        site.timeline().await?,
        json!(["Resume partitions 0 and 2", "Resume partition 1", "Pause partitions 0-2"])
    );
    Ok(())
}

#[tokio::test]
async fn a_publish_wakes_one_partition_or_all_and_is_an_outside_change() -> Result<()> {
    let site = Site::start("wakings", 3).await?;
    site.act("pause", &[]).await?;
    site.cluster.publish(site.name, 1, "x").await?;
    site.has_states("prp").await?;

    site.act("pause", &["--resume-all"]).await?;
    site.cluster.publish(site.name, 2, "x").await?;
    site.has_states("rrr").await?;

    // No look falls between these two, so only the activity stream can tell of them.
    site.cluster.pause(site.name, &[0], false).await?;
    site.cluster.publish(site.name, 0, "x").await?;
    let timeline =
        async || Ok(Some(site.timeline().await?).filter(|it| it[0] == "Woke partition 0"));
    let told = [
        "Woke partition 0",
        "Paused partition 0",
        "Woke partitions 0-2",
        "Pause partition 1, with ResumeAll",
        "Woke partition 1",
        "Pause partitions 0-2",
    ];
    assert_eq!(until("the events", timeline).await?, json!(told));
    Ok(())
}

#[tokio::test]
async fn read_only_stays_in_force_through_a_resume_and_a_lapse_is_told() -> Result<()> {
    let site = Site::start("guards", 3).await?;
    let refuses = async |id| site.cluster.publish(site.name, id, "x").await.is_err();
    site.act("read-only", &["--part", "0,1"]).await?;
    assert!(refuses(0).await && !refuses(2).await);

    site.act("pause", &["--resume-all"]).await?;
    assert_says(
        &site.act("resume", &["--part", "2"]).await?["note"],
        "Partitions 0 and 1 woke too",
    );
    assert!(refuses(0).await && refuses(1).await);
    site.act("pause", &["--part", "0,1"]).await?;
    site.act("resume", &["--part", "1"]).await?;
    site.has_states("prr").await?;
    assert!(refuses(0).await && refuses(1).await);

    site.act("pause", &["--part", "2", "--resume-all"]).await?;
    site.cluster.publish(site.name, 2, "x").await?;
    site.has_states("rrr").await?;
    assert!(!refuses(0).await, "the server forgets it on waking");
    assert_eq!(site.shown("read_only").await?, json!(["lapsed", "on", "off"]));
    assert_says(
        &json!(site.cli.concern(site.name, "unhealthy").await?),
        "Partition 0: the read-only setting was lost",
    );
    site.act("read-only", &["--part", "0"]).await?;
    assert!(refuses(0).await);
    site.act("read-only", &["--off"]).await?;
    assert!(!refuses(0).await && !refuses(1).await);
    Ok(())
}

#[tokio::test]
async fn auto_pause_is_set_at_creation_and_remembered_for_that_stream_alone() -> Result<()> {
    let mut site = Site::start("elsewhere", 1).await?;
    let auto_pause = async |site: &Site| {
        let facts = site.cli.ok(&["show", site.name]).await?["facts"].take();
        anyhow::Ok(
            each(&facts, "value")
                .as_array()
                .and_then(|all| all.last().cloned())
                .unwrap_or_default(),
        )
    };
    assert_says(&auto_pause(&site).await?, "the server cannot report it");
    assert_eq!(site.cli.error(3, &["create-stream", site.name]).await?["code"], "invalid-state");

    site.name = "drowsy";
    assert_says(
        &site.cli.error(2, &["create-stream", site.name, "--auto-pause", "5"]).await?["message"],
        "length of time",
    );
    let too_many = site.cli.operation(1, &["create-stream", site.name, "--replicas", "9"]).await?;
    assert_says(&too_many["error_info"], "9 replicas need as many brokers");
    site.act("create-stream", &["--auto-pause", "5s", "--not-while-subscribed"]).await?;
    site.has_states("p").await?;
    assert_eq!(site.timeline().await?[0], "Paused partition 0");
    assert_eq!(
        auto_pause(&site).await?,
        "After 5s idle, but not while it has subscribers, as created here"
    );

    site.cluster.call("DeleteStream", json!({ "stream": site.name })).await?;
    site.cluster.create(site.name, 1).await?;
    assert_says(&auto_pause(&site).await?, "the server cannot report it");
    assert_says(&site.cli.exits(3, &["delete", site.name]).await?["plan"], "messages are lost");
    site.act("delete", &["--yes"]).await?;
    assert_eq!(site.cli.error(1, &["show", site.name]).await?["code"], "not-found");
    Ok(())
}

#[tokio::test]
async fn a_pause_survives_a_restart_and_a_resume_does_too() -> Result<()> {
    let site = Site::start("restarts", 3).await?;
    site.act("pause", &["--part", "0,1"]).await?;
    site.act("resume", &["--part", "0"]).await?;
    site.cluster.restart().await?;
    site.has_states("rpr").await?;
    assert_eq!(site.shown("last_message_at").await?[2], Value::Null);
    site.act("resume", &[]).await?;
    site.has_states("rrr").await?;
    assert_eq!(
        each(&site.cli.ok(&["read", site.name]).await?["records"], "offset"),
        json!(["0", "0", "0"])
    );
    Ok(())
}

#[tokio::test]
async fn internal_streams_are_protected_and_the_rest_take_part_in_bulk_and_reports() -> Result<()> {
    let site = Site::start("many-1", 2).await?;
    site.cluster.create("many-2", 1).await?;
    for command in ["pause", "read-only", "delete"] {
        assert_says(&site.cli.error(3, &[command, "__activity"]).await?["message"], "for itself");
    }
    let plan = site.cli.ok(&["pause", "--match", "__*", "--yes"]).await?;
    assert_eq!(plan["operations"], json!([]));
    assert_says(
        &site.cli.error(3, &["maintenance", "start", "m", site.name]).await?["message"],
        "cannot keep streams paused",
    );

    let paused = site.cli.ok(&["pause", "--match", "many-*", "--yes"]).await?;
    assert_eq!(each(&paused["operations"], "state"), json!(["PAUSE_COMPLETE", "PAUSE_COMPLETE"]));
    let report = site.cli.ok(&["report", site.name, "--out", "report.md"]).await?;
    assert_eq!(report["not_collected"], json!([]));
    let text = std::fs::read_to_string(site.cli.folder().join("report.md"))?;
    assert!(text.contains("Newest offset") && text.contains("Pause partitions 0 and 1"), "{text}");
    site.has_states("pp").await
}
