//! Altering, resetting and restoring offsets on a real worker.

use std::fs;

use anyhow::Result;
use penstock_lab::until;
use serde_json::{Value, json};

use super::{live_sink, numbered, parked_sink};
use penstock_support::cli::Cli;
use penstock_support::{assert_says, each, lab};

async fn position(cli: &Cli, name: &str) -> Result<Value> {
    Ok(cli.ok(&["offsets", name]).await?["partitions"][0]["position"].take())
}

fn id(operation: &Value) -> &str {
    operation["id"].as_str().unwrap_or_default()
}

#[tokio::test]
async fn a_running_sink_is_rewound_from_its_own_json_and_replays_exactly_that() -> Result<()> {
    live_sink("rewound", 100, json!({ "output.file": "rewound.out" })).await?;
    let cli = Cli::on_lab().await?;
    let mut offsets = cli.ok(&["offsets", "rewound"]).await?;
    offsets["partitions"][0]["position"] = json!("97");
    fs::write(cli.folder().join("new.json"), format!("\u{feff}{offsets:#}").replace('\n', "\r\n"))?;

    let plan = cli.exits(3, &["offsets", "rewound", "--set", "new.json"]).await?["plan"].take();
    assert_eq!(
        plan["changes"],
        json!([{ "partition": "rewound[0]", "old": "100", "new": "97", "skipped": "0", "replayed": "3" }])
    );
    let change = cli.operation(0, &["offsets", "rewound", "--set", "new.json", "--yes"]).await?;
    assert_eq!(change["state"], "ALTER_OFFSETS_COMPLETE");
    assert_eq!(cli.operation(0, &["operations", "rewound"]).await?["offsets"], plan["changes"]);
    cli.ok(&["report", "rewound", "--out", "report.md"]).await?;
    assert_says(&json!(fs::read_to_string(cli.folder().join("report.md"))?), "100 → 97");
    assert_eq!(lab().states("rewound").await?, "RUNNING: RUNNING");
    lab().await_committed("rewound", 100).await?;
    let output = fs::read_to_string(lab().folder.join("rewound.out"))?;
    assert_eq!(output.lines().skip(99).collect::<Vec<_>>(), ["v99", "v97", "v98", "v99"]);
    assert_eq!(cli.history("rewound").await?, json!(["ALTER_OFFSETS_COMPLETE"]));
    Ok(())
}

#[tokio::test]
async fn a_paused_sink_stays_paused_through_a_reset_and_its_undo() -> Result<()> {
    live_sink("was-paused", 10, json!({})).await?;
    let cli = Cli::on_lab().await?;
    cli.ok(&["pause", "was-paused"]).await?;
    let done = cli.ok(&["offsets", "was-paused", "--reset", "--yes"]).await?;
    let reset = &done["operations"][0];
    assert_eq!(
        json!([reset["state"], done["plan"]["replayed"]]),
        json!(["RESET_OFFSETS_COMPLETE", "10"])
    );
    assert_eq!(position(&cli, "was-paused").await?, Value::Null);

    cli.ok(&["offsets", "was-paused", "--undo", id(reset), "--yes"]).await?;
    assert_eq!(position(&cli, "was-paused").await?, "10");
    assert!(lab().states("was-paused").await?.starts_with("PAUSED"));
    Ok(())
}

#[tokio::test]
async fn a_stopped_sink_is_moved_within_its_log_and_undo_clears_what_was_never_set() -> Result<()> {
    lab().create_topic("moved", 1, &[]).await?;
    lab().produce("moved", numbered(0..50))?;
    parked_sink("moved", json!({ "topics": "moved" }), &[]).await?;
    let cli = Cli::on_lab().await?;
    for (arguments, why) in [
        (&["--to", "51"][..], "moved[0] ends at 50"),
        (&["--to", "5", "--partition", "other:0"], "does not read other[0]"),
        (&["--to", "soon"], "is not an offset"),
    ] {
        assert_says(
            &cli.error(2, &[&["offsets", "moved", "--yes"], arguments].concat()).await?["message"],
            why,
        );
    }
    let done = cli.ok(&["offsets", "moved", "--to", "latest-8", "--yes"]).await?;
    assert_eq!(
        (&done["plan"]["skipped"], position(&cli, "moved").await?),
        (&json!("42"), json!("42"))
    );
    cli.ok(&["offsets", "moved", "--undo", id(&done["operations"][0]), "--yes"]).await?;
    assert_eq!(position(&cli, "moved").await?, Value::Null);
    assert_eq!(lab().states("moved").await?, "STOPPED:");
    Ok(())
}

#[tokio::test]
async fn a_source_keeps_every_digit_and_starts_afresh_after_a_reset() -> Result<()> {
    fs::write(lab().folder.join("lines.txt"), "one\ntwo\n")?;
    let config =
        json!({ "connector.class": "FileStreamSource", "file": "lines.txt", "topic": "lines" });
    lab().create_connector("lines", config).await?;
    let cli = Cli::on_lab().await?;
    let shown =
        async || Ok::<_, anyhow::Error>(cli.run(&["offsets", "lines", "--json"]).await?.stdout);
    until("a commit", async || Ok(shown().await?.contains(r#""position":8"#).then_some(())))
        .await?;

    fs::write(cli.folder().join("bad.json"), shown().await?.replace(":8}", ":-4}"))?;
    let refused = cli.operation(1, &["offsets", "lines", "--set", "bad.json", "--yes"]).await?;
    assert_says(&refused["error_info"]["message"], "non-negative");
    assert_eq!(json!([refused["outcome"], refused["can_undo"]]), json!(["unchanged", false]));

    cli.ok(&["stop", "lines"]).await?;
    fs::write(cli.folder().join("far.json"), shown().await?.replace(":8}", ":9007199254740993}"))?;
    let change = cli.operation(0, &["offsets", "lines", "--set", "far.json", "--yes"]).await?;
    assert_says(&json!(shown().await?), r#"{"position":9007199254740993}"#);
    cli.ok(&["offsets", "lines", "--undo", id(&change), "--yes"]).await?;
    assert_says(&json!(shown().await?), r#"{"position":8}"#);

    cli.ok(&["resume", "lines"]).await?;
    cli.ok(&["offsets", "lines", "--reset", "--yes"]).await?;
    until("the lines again", async || {
        let values = each(&cli.ok(&["read", "lines"]).await?["records"], "value");
        Ok((values == json!(["one", "two", "one", "two"])).then_some(()))
    })
    .await
}

#[tokio::test]
async fn a_skip_to_the_end_with_a_slow_yes_never_becomes_a_replay() -> Result<()> {
    live_sink("outrun", 10, json!({ "output.file": "outrun.out" })).await?;
    let cli = Cli::on_lab().await?;
    let refusal = cli.error(2, &["offsets", "outrun", "--to", "2999-01-01 23:50", "--yes"]).await?;
    assert_says(&refusal["message"], "is in the future");

    let mut terminal = cli.in_a_terminal("offsets outrun --to latest")?;
    terminal.await_text("Go ahead").await?;
    lab().produce("outrun", numbered(10..20))?;
    lab().await_committed("outrun", 20).await?;
    terminal.type_line("yes")?;
    terminal.await_text("the sink had already passed the new position").await?;
    lab().produce("outrun", numbered(20..21))?;
    lab().await_committed("outrun", 21).await?;
    assert_eq!(fs::read_to_string(lab().folder.join("outrun.out"))?.lines().count(), 21);
    Ok(())
}

#[tokio::test]
async fn a_replay_that_has_become_a_skip_is_refused_under_the_earlier_yes() -> Result<()> {
    live_sink("overtaken", 10, json!({})).await?;
    let cli = Cli::on_lab().await?;
    cli.ok(&["stop", "overtaken"]).await?;
    let mut terminal = cli.in_a_terminal("offsets overtaken --to 5")?;
    terminal.await_text("Go ahead").await?;
    cli.ok(&["offsets", "overtaken", "--to", "earliest", "--yes"]).await?;
    terminal.type_line("yes")?;
    terminal.await_text("now it can skip records in overtaken[0]").await?;
    assert_eq!(cli.ok(&["offsets", "overtaken"]).await?["partitions"][0]["position"], "0");
    Ok(())
}

#[tokio::test]
async fn a_sink_that_has_yet_to_commit_is_replayed_from_the_start() -> Result<()> {
    let cluster = penstock_support::default_cluster();
    cluster.create_topic("uncommitted", 1, &[]).await?;
    cluster.produce("uncommitted", numbered(0..20))?;
    cluster
        .create_sink("uncommitted", "uncommitted", 1, json!({ "output.file": "uncommitted.out" }))
        .await?;
    let await_rows = async |wanted: usize| {
        let rows = || {
            fs::read_to_string(cluster.folder.join("uncommitted.out")).map(|it| it.lines().count())
        };
        until("the rows", async || Ok((rows().ok() == Some(wanted)).then_some(()))).await
    };
    await_rows(20).await?;
    let cli = Cli::on_cluster(cluster).await?;
    cli.operation(0, &["offsets", "uncommitted", "--to", "earliest", "--yes"]).await?;
    await_rows(40).await
}
