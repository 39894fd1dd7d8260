//! What only the stand-in can be made to do.

use anyhow::Result;
use penstock_lab::free_port;
use penstock_lab::liftbridge::Liftbridge;
use serde_json::{Value, json};

use super::Site;
use penstock_support::cli::Cli;
use penstock_support::{NOBODY, assert_says, each};

const DAY: i64 = 86_400_000_000_000;

async fn site(partitions: i32) -> Result<Site> {
    Site::on(Liftbridge::stand_in(None).await?, "s", partitions).await
}

#[tokio::test]
async fn a_leader_that_cannot_be_asked_is_unknown_and_never_taken_for_paused() -> Result<()> {
    let site = site(2).await?;
    site.act("pause", &[]).await?;
    site.act("resume", &[]).await?;
    // As through one tunnel, to brokers that both advertise `localhost:9292`.
    let dialled = site.cluster.world().advertised[1];
    for (port, words) in
        [(dialled, "Another broker answers at"), (free_port()?, "refused the connection")]
    {
        site.cluster.world().advertised[0] = port;
        assert_eq!(site.shown("status").await?, json!(["unknown", "running"]));
        assert_says(&site.cli.error(3, &["pause", "s"]).await?["message"], words);
    }
    assert_eq!(site.cli.ok(&["show", "s"]).await?["status"], "degraded");
    site.act("pause", &["--part", "1"]).await?;

    let cli = Cli::new()?;
    let all = format!("{NOBODY},{}", site.cluster.addresses.join(","));
    cli.ok(&["connection", "add", "tunnels", "--liftbridge", &all]).await?;
    assert_eq!(cli.operation(0, &["pause", "s"]).await?["after"], "PAUSED; parts 2 PAUSED");
    site.cluster.world().is_down[0] = true;
    cli.operation(0, &["resume", "s", "--part", "1"]).await?;
    let test = cli.ok(&["connection", "test", "tunnels"]).await?;
    assert_eq!(test["system"]["addresses"][2]["problem"], Value::Null);
    assert_says(&test["system"]["addresses"][0]["problem"], "refused the connection");
    Ok(())
}

#[tokio::test]
async fn a_denial_is_named_and_a_look_does_without_the_activity_stream() -> Result<()> {
    let site = site(2).await?;
    site.cluster.world().denied = vec!["PauseStream", "Subscribe"];
    let pause = site.cli.operation(1, &["pause", "s"]).await?;
    assert_eq!(pause["outcome"], "unchanged");
    assert_says(&pause["error_info"], "not authorized to call PauseStream on resource s");

    site.cluster.world().denied = vec!["Subscribe"];
    site.cluster.pause("s", &[1], false).await?;
    let noticed = site.cli.operation(0, &["operations", "s"]).await?;
    assert_eq!(noticed["title"], "Paused partition 1");
    assert_says(&noticed["note"], "when Penstock noticed");
    // The server resumes first, and denies the subscription afterwards.
    site.act("resume", &[]).await?;
    site.has_states("rr").await
}

#[tokio::test]
async fn a_resume_that_cannot_keep_read_only_is_not_called_complete() -> Result<()> {
    let site = site(1).await?;
    site.act("read-only", &[]).await?;
    site.act("pause", &[]).await?;
    site.cluster.world().denied = vec!["SetStreamReadonly"];
    let resume = site.cli.operation(1, &["resume", "s"]).await?;
    assert_eq!(resume["outcome"], "partial");
    assert_says(&resume["advice"], "set read-only again");
    assert_eq!(site.shown("read_only").await?, json!(["lapsed"]));
    Ok(())
}

#[tokio::test]
async fn only_long_idle_partitions_are_paused_even_after_the_brokers_forget() -> Result<()> {
    let site = site(3).await?;
    site.cluster.create("young", 1).await?;
    for (_, stream) in site.cluster.world().streams.iter_mut().filter(|(name, _)| *name != "young")
    {
        stream.created -= 9 * DAY;
    }
    site.cluster.world().streams.entry("s".into()).and_modify(|stream| {
        stream.partitions[0].log[0]["time"] = json!(stream.created + 6 * DAY);
        stream.partitions[2].log.clear();
    });
    site.cluster.restart().await?;
    let listed =
        site.cli.ok(&["pause", "--match", "*", "--idle", "2d", "--dry-run"]).await?["plan"].take();
    assert_eq!(
        (&listed[0]["part"], &listed[0]["warning"]),
        (&json!("0,2"), &json!("Partitions 0 and 2: idle for 3 d."))
    );
    assert_eq!(each(&listed, "workload"), json!(["s", "__cursors"]));
    assert_says(&listed[1]["skipped"], "for itself");
    let read = site.cli.ok(&["read", "s"]).await?;
    assert_eq!(each(&read["records"], "partition"), json!([0, 1]));
    assert_says(&read["notes"], "Partition 2 sent nothing");

    site.cli.ok(&["pause", "s", "young", "--idle", "2d", "--yes"]).await?;
    site.has_states("prp").await?;
    site.cluster.await_states("young", "r").await
}

#[tokio::test]
async fn read_only_that_a_snapshot_has_undone_can_be_set_again() -> Result<()> {
    let site = site(1).await?;
    site.act("read-only", &[]).await?;
    site.cluster.world().restore_snapshot();
    assert_eq!(site.shown("read_only").await?, json!(["lapsed"]));
    site.act("read-only", &[]).await?;
    assert!(site.cluster.publish("s", 0, "x").await.is_err());

    site.cluster.world().has_lost_quorum = true;
    let pause = site.cli.operation(1, &["pause", "s", "--timeout", "2"]).await?;
    assert_says(&pause["error_info"], "leadership lost");
    Ok(())
}

#[tokio::test]
async fn an_empty_segment_and_a_stall_hide_no_record() -> Result<()> {
    let site = site(1).await?;
    for number in 1..7 {
        site.cluster.publish("s", 0, &number.to_string()).await?;
    }
    site.cluster.world().has_empty_segments = true;
    let read = async |from: &str| {
        anyhow::Ok(site.cli.ok(&["read", "s", "--from", from]).await?["records"].take())
    };
    let all = read("1h ago").await?;
    assert_eq!(each(&all, "offset"), json!(["0", "1", "2", "3", "4", "5", "6"]));
    let later = read(all[5]["timestamp"].as_str().unwrap_or_default()).await?;
    assert_eq!(each(&later, "value"), json!(["5", "6"]));

    site.cluster.world().stall = std::time::Duration::from_millis(1300);
    assert_eq!(each(&read("6").await?, "value"), json!(["6"]));
    Ok(())
}

#[tokio::test]
async fn tls_and_a_client_certificate_reach_every_broker() -> Result<()> {
    let cli = Cli::new()?;
    let cluster = Liftbridge::stand_in(Some(cli.folder())).await?;
    let add = async |name, address: &str, flags: &str| {
        let flags = Vec::from_iter(flags.split_whitespace());
        cli.ok(&[&["connection", "add", name, "--liftbridge", address][..], &flags].concat()).await
    };
    let (address, identity) = (&cluster.addresses[0], "--cert client.pem --key client.key");
    add("good", address, &format!("--ca ca.pem {identity}")).await?;
    cli.ok(&["-c", "good", "create-stream", "s", "--partitions", "2"]).await?;
    assert_eq!(
        cli.operation(0, &["-c", "good", "pause", "s"]).await?["after"],
        "PAUSED; parts 2 PAUSED"
    );

    let plain = Liftbridge::stand_in(None).await?;
    for (name, address, flags, words) in [
        ("untrusting", address, &*format!("--ca other-ca.pem {identity}"), "does not trust"),
        ("anonymous", address, "--ca ca.pem", "client certificate"),
        ("plain", address, "", "whether it uses TLS"),
        ("too-secure", &plain.addresses[0], "--ca ca.pem", "whether it uses TLS"),
    ] {
        add(name, address, flags).await?;
        assert_says(&cli.error(1, &["-c", name, "list"]).await?, words);
    }
    add("careless", address, &format!("--verify off {identity}")).await?;
    let list = cli.run(&["-c", "careless", "list"]).await?;
    assert!(
        list.stdout.contains("Paused") && list.stderr.contains("Liftbridge"),
        "{}",
        list.stderr
    );
    Ok(())
}

#[tokio::test]
async fn a_server_from_before_the_calls_that_penstock_needs_is_refused_by_its_version() -> Result<()>
{
    let site = site(1).await?;
    site.cluster.world().is_old = true;
    assert_says(&site.cli.error(3, &["list"]).await?["message"], "older than 1.4.0");
    Ok(())
}
