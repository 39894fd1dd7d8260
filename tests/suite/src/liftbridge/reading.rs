use anyhow::Result;
use penstock_lab::until;
use serde_json::{Value, json};

use super::Site;
use penstock_support::{assert_says, each};

async fn values(site: &Site, flags: &[&str]) -> Result<Value> {
    Ok(each(&site.cli.ok(&[&["read", site.name], flags].concat()).await?["records"], "value"))
}

#[tokio::test]
async fn a_partition_is_read_from_an_offset_a_time_or_a_cursor() -> Result<()> {
    let site = Site::start("places", 4).await?;
    for number in 1..=3 {
        site.cluster.publish(site.name, 1, &format!(r#"{{"n":{number}}}"#)).await?;
    }
    let all = site.cli.ok(&["read", site.name, "--partition", "1"]).await?["records"].take();
    assert_eq!(each(&all, "offset"), json!(["0", "1", "2", "3"]));
    assert_says(&all[0]["headers"], r#""key":"from","value":"lab""#);

    let last_two = json!([r#"{"n":2}"#, r#"{"n":3}"#]);
    let time = all[2]["timestamp"].as_str().unwrap_or_default();
    for from in ["2", "latest-2", time] {
        assert_eq!(values(&site, &["--partition", "1", "--from", from]).await?, last_two, "{from}");
    }
    assert_eq!(values(&site, &["--from", "2100-01-01T00:00:00Z"]).await?, json!([]));
    assert_eq!(values(&site, &["--filter", ".n > 1"]).await?, last_two);
    assert_eq!(values(&site, &["--partition", "1", "--limit", "1"]).await?, json!(["first of 1"]));

    // Their names are spread over the brokers that keep cursors.
    for cursor in ["billing", "audit", "search", "mail", "x", "y"] {
        let place = json!({ "stream": site.name, "partition": 1, "cursor": cursor, "offset": 2 });
        site.cluster.call("SetCursor", place).await?;
        assert_eq!(
            values(&site, &["--partition", "1", "--from", &format!("cursor:{cursor}")]).await?,
            last_two
        );
    }
    assert_says(
        &site.cli.error(1, &["read", site.name, "--from", "cursor:none"]).await?["message"],
        "No cursor",
    );
    Ok(())
}

#[tokio::test]
async fn reading_wakes_nothing_unless_it_is_asked_to() -> Result<()> {
    let site = Site::start("sleepers", 2).await?;
    site.act("read-only", &[]).await?;
    site.act("pause", &["--part", "0"]).await?;
    for from in ["earliest", "latest-5", "1h ago"] {
        let read = site.cli.ok(&["read", site.name, "--from", from]).await?;
        assert_eq!(each(&read["records"], "value"), json!(["first of 1"]));
        assert_says(&read["notes"], "Paused, and so not read: partition 0");
    }
    assert_says(
        &site.cli.error(3, &["read", site.name, "--partition", "0"]).await?["remedy"],
        "never wakes",
    );
    site.cli.error(2, &["read", site.name, "--wake", "--from", "nowhere"]).await?;
    site.has_states("pr").await?;

    assert_eq!(values(&site, &["--partition", "0", "--wake"]).await?, json!(["first of 0"]));
    assert_eq!(site.shown("read_only").await?, json!(["on", "on"]));
    assert_eq!(site.timeline().await?[0], "Resume partition 0");
    Ok(())
}

#[tokio::test]
async fn a_tail_outlasts_a_pause_and_misses_nothing() -> Result<()> {
    let site = Site::start("tails", 1).await?;
    let tail = site.cli.following(&["read", site.name, "--follow"])?;
    let printed = async |count| {
        until("a record", async || Ok(Some(tail.lines()?).filter(|it| it.len() >= count))).await
    };
    for (value, before) in [("second", 1), ("third", 2)] {
        printed(before).await?;
        site.act("pause", &[]).await?;
        site.has_states("p").await?;
        site.cluster.publish(site.name, 0, value).await?;
    }
    assert_eq!(each(&json!(printed(3).await?), "value"), json!(["first of 0", "second", "third"]));
    Ok(())
}
