use anyhow::Result;

use super::{HEADING, LIST, OPERATIONS};
use penstock_support::cli::Cli;
use penstock_support::window::Window;
use penstock_support::worker::{Reply, Worker};

#[tokio::test]
async fn each_cluster_fails_alone_with_a_screen_of_its_own() -> Result<()> {
    type Case = (&'static str, fn() -> Option<Reply>, &'static str);
    let cases: [Case; 4] = [
        ("b-refuses", || Some(Reply::empty(401)), "The login was refused"),
        ("c-broken", || Some(Reply::error(500, "Oops")), "The server reports an error"),
        (
            "d-portal",
            || Some(Reply::Raw(200, "text/html", "<title>Sign in</title>".into())),
            "Something else answered",
        ),
        ("e-empty", || None, "No connectors"),
    ];
    let home = Cli::new()?;
    let silent = Worker::start(&[]).await?;
    silent.intercept(|_, _| Some(Reply::Never));
    // Each URL is waited for in turn, so this cluster is still unanswered when the test ends.
    let urls: Vec<String> = (0..30).map(|n| format!("{}/{n}", silent.url)).collect();
    home.add("a-silent", &urls.join(","), &[]).await?;
    for (name, reply, _) in cases {
        let worker = Worker::start(&[]).await?;
        worker.intercept(move |_, _| reply());
        home.add(name, &worker.url, &[]).await?;
    }

    let window = Window::open(home.folder(), &[]).await?;
    for (name, _, screen) in cases {
        window.click(name).await?;
        window.see("main h2", screen).await?;
    }
    window.click("a-silent").await?;
    window.see(".top-bar", "a-silent").await?;
    assert_eq!(
        window
            .script("return document.querySelectorAll('[aria-label=Loading]').length", &[])
            .await?,
        1
    );
    Ok(())
}

#[tokio::test]
async fn old_data_is_marked_and_cannot_be_acted_on_until_the_cluster_returns() -> Result<()> {
    let worker = Worker::start(&[("orders", "RUNNING: RUNNING")]).await?;
    let home = Cli::on(&worker.url, &[]).await?;
    let window = Window::open(home.folder(), &[]).await?;
    window.click_row("Sink").await?;
    window.see_button("Pause", None).await?;

    worker.intercept(|_, _| Some(Reply::empty(502)));
    window.see("main [role=alert]", "Showing data from").await?;
    window.see(LIST, "orders Running").await?;
    window.see_button("Pause", Some("out of date")).await?;
    window.press(&["p"])?;
    window.see(".toasts", "Pause unavailable").await?;

    worker.behave();
    window.see_button("Pause", None).await?;
    assert_eq!(worker.writes(), [""; 0]);
    Ok(())
}

#[tokio::test]
async fn failed_operations_and_outside_changes_are_explained() -> Result<()> {
    let name = "<b>orders";
    let worker = Worker::start(&[(name, "RUNNING: RUNNING RUNNING")]).await?;
    let home = Cli::on(&worker.url, &[]).await?;
    let window = Window::open(home.folder(), &[]).await?;
    window.jump_to(name).await?;
    window.press(&["3"])?;

    worker.intercept(|request, _| request.starts_with("PUT").then(|| Reply::empty(403)));
    window.act("Pause").await?;
    window.see(".toasts", "Pause did not work").await?;
    window.see(OPERATIONS, "Unchanged: still in the starting state").await?;

    // The command line shares the journal, and has a deadline short enough to wait for.
    worker.intercept(|request, _| request.starts_with("PUT").then(|| Reply::empty(202)));
    worker.script().requests.clear();
    let (pause, seen) =
        tokio::join!(home.exits(1, &["pause", "<b>orders", "--timeout", "4"]), async {
            worker.await_write().await?;
            worker.set(name, "PAUSED: PAUSED RUNNING");
            window
                .see(OPERATIONS, "task 1 is RUNNING on w1:8083. Read the worker log on w1:8083")
                .await
        });
    pause.and(seen)?;

    worker.set(name, "RUNNING: RUNNING RUNNING");
    window.see(OPERATIONS, "Resumed Changed outside Penstock").await?;

    worker.go_down_after_a_put();
    home.exits(1, &["stop", name, "--timeout", "3"]).await?;
    window.see(OPERATIONS, "Do not retry yet").await?;
    window.see_button("Stop", Some("unconfirmed")).await?;
    worker.behave();
    window.see(OPERATIONS, "STOP_COMPLETE").await?;
    window.see(HEADING, "<b>orders Stopped").await?;

    window.press(&["o"])?;
    window.see(OPERATIONS, "STOP_COMPLETE <b>orders test").await
}
