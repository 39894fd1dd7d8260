//! A disk that fills, and a data folder that comes back.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use penstock_lab::until;
use penstock_support::cli::{Cli, Ran};
use penstock_support::process::Running;
use penstock_support::window::Window;
use penstock_support::worker::{Reply, Worker};
use serde_json::json;

/// From now on the process can write no byte to any file, or as many as it likes.
fn set_disk(process: &Running, is_full: bool) -> Result<()> {
    let limit = if is_full { "--fsize=0:" } else { "--fsize=unlimited:" };
    let set =
        Command::new("prlimit").args([limit, &format!("--pid={}", process.0.id())]).status()?;
    ensure!(set.success(), "the limit was not set");
    Ok(())
}

#[tokio::test]
async fn on_a_full_disk_nothing_is_sent_that_is_not_journalled_and_nothing_is_lost() -> Result<()> {
    let worker = Worker::start(&[("orders", "RUNNING: RUNNING")]).await?;
    let cli = Cli::on(&worker.url, &[]).await?;
    let refused = Ran::of(cli.limited("--fsize=0", &["pause", "orders"])).await?;
    assert!(refused.exit == 1 && refused.stderr.contains("free space"), "{}", refused.stderr);
    assert_eq!((worker.writes().len(), cli.history("orders").await?), (0, json!([])));

    // The disk fills after the request has left, and the command cannot record the result.
    worker.intercept(|request, _| request.starts_with("PUT").then(|| Reply::empty(202)));
    let start = |arguments| {
        let mut command = cli.limited("--fsize=unlimited", arguments);
        Running::start(command.stdout(Stdio::null()).stderr(Stdio::null()))
    };
    let mut pause = start(&["pause", "orders"])?;
    until("the request to be recorded", async || {
        Ok(cli.ok(&["operations"]).await?.to_string().contains("accepted").then_some(()))
    })
    .await?;
    set_disk(&pause, true)?;
    worker.set("orders", "PAUSED: RUNNING");
    assert_eq!(until("its end", async || Ok(pause.0.try_wait()?)).await?.code(), Some(1));

    // A process that stays up takes it over, and outlasts a disk that fills again.
    let supervisor = start(&["supervise"])?;
    let is_asked = |times| {
        let asked = |request: &&String| request.ends_with("/status");
        Ok((worker.script().requests.iter().filter(asked).count() >= times).then_some(()))
    };
    worker.script().requests.clear();
    until("it to be followed", async || is_asked(3)).await?;
    set_disk(&supervisor, true)?;
    worker.set("orders", "PAUSED: PAUSED");
    worker.script().requests.clear();
    until("the result to be seen", async || is_asked(1)).await?;
    assert_eq!(cli.history("orders").await?, json!(["PAUSE_IN_PROGRESS"]));
    set_disk(&supervisor, false)?;
    until("the result to be recorded", async || {
        Ok((cli.history("orders").await? == json!(["PAUSE_COMPLETE"])).then_some(()))
    })
    .await?;
    assert_eq!(worker.writes(), [""; 0]);
    Ok(())
}

#[tokio::test]
async fn the_window_says_why_its_data_is_unusable_and_comes_to_life_when_it_is_back() -> Result<()>
{
    let worker = Worker::start(&[("orders", "RUNNING: RUNNING")]).await?;
    let home = Cli::on(&worker.url, &[]).await?;
    let (data, backup) = (home.folder().join("penstock"), home.folder().join("backup"));
    std::fs::rename(&data, &backup)?;
    std::fs::create_dir(&data)?;
    std::fs::write(data.join("penstock.db"), [7; 4096])?;
    let notice = [("PENSTOCK_NOTICE", "The sandbox could not start: no Java")];
    let window = Window::open(home.folder(), &notice).await?;
    window.see(".launch-notice", "no Java").await?;
    window.see(".blank", "is damaged, and was left as it is").await?;
    assert_eq!(std::fs::read(data.join("penstock.db"))?, [7; 4096]);

    std::fs::rename(backup.join("penstock.db"), data.join("penstock.db"))?;
    window.see("[aria-label=Connectors]", "orders Running").await?;
    worker.set("orders", "RUNNING: FAILED");
    window.see(".sidebar", "1 failing").await
}
