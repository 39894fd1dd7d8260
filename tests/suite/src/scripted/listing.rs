use anyhow::Result;
use serde_json::json;

use penstock_support::cli::Cli;
use penstock_support::worker::{Reply, Worker, connector};
use penstock_support::{assert_says, each};

#[tokio::test]
async fn every_row_shows_and_trouble_comes_first() -> Result<()> {
    let worker = Worker::start(&[
        ("a-healthy", "RUNNING: RUNNING"),
        ("b-novel", "HIBERNATING: DREAMING"),
        ("c-no-tasks", "FAILED"),
        ("d-half-started", "RUNNING: RUNNING RUNNING"),
        ("e-just-created", "RUNNING"),
    ])
    .await?;
    for (name, entry) in &mut worker.script().connectors {
        match name.as_str() {
            "b-novel" => {
                (entry["status"]["type"], entry["info"]["config"]["nothing"]) =
                    (json!("relay"), json!(null))
            }
            "d-half-started" => entry["status"] = connector("RUNNING: RUNNING")["status"].take(),
            "e-just-created" => entry["status"] = json!(null),
            _ => entry["status"]["added_later"] = json!({ "field": 1 }),
        }
    }
    let cli = Cli::on(&worker.url, &[]).await?;
    let workloads = cli.ok(&["list"]).await?["workloads"].take();
    assert_eq!(
        each(&workloads, "name"),
        json!(["c-no-tasks", "b-novel", "d-half-started", "e-just-created", "a-healthy"])
    );
    assert_eq!(
        each(&workloads, "status"),
        json!(["failed", "unknown", "starting", "starting", "running"])
    );
    assert_eq!([&workloads[1]["state"], &workloads[1]["type"]], ["HIBERNATING", "relay"]);
    assert_eq!(
        workloads[4]["actions"][0],
        json!({ "action": "pause", "enabled": true, "reason": null })
    );
    assert_eq!(workloads[0]["attention"], "IOException: odd weather");

    assert_eq!(cli.ok(&["show", "e-just-created"]).await?["status"], "starting");
    assert_says(&cli.ok(&["show", "c-no-tasks"]).await?["trace"], "Caused by: java.io.IOException");
    assert_eq!(cli.error(1, &["show", "missing"]).await?["code"], "not-found");
    Ok(())
}

#[tokio::test]
async fn a_reply_that_is_not_the_list_names_what_answered() -> Result<()> {
    type Case = (fn() -> Reply, &'static str, &'static str);
    let cases: [Case; 9] = [
        (|| Reply::empty(401), "login-refused", "refused the login"),
        (|| Reply::error(500, "Request timed out"), "server-error", "500: Request timed out"),
        (|| Reply::empty(502), "server-error", "502 Bad Gateway with no body"),
        (
            || Reply::Raw(200, "text/html", "<html><TITLE>Sign in</TITLE>".into()),
            "unexpected-reply",
            "web page titled “Sign in”",
        ),
        (|| Reply::Redirect("/sso?state=1"), "unexpected-reply", "redirects to /sso."),
        (
            || Reply::Json(200, json!({ "tagline": "search" })),
            "unexpected-reply",
            "not Kafka Connect",
        ),
        (
            || Reply::Json(200, json!({ "error": { "code": 7 } })),
            "unexpected-reply",
            "not Kafka Connect",
        ),
        (|| Reply::Json(200, json!(["a"])), "unexpected-reply", "without their states"),
        (|| Reply::Never, "timeout", "did not answer"),
    ];
    let worker = Worker::start(&[]).await?;
    let cli = Cli::on(&worker.url, &[]).await?;
    assert_eq!(cli.ok(&["list"]).await?["workloads"], json!([]));
    for (reply, code, cause) in cases {
        worker.intercept(move |_, _| Some(reply()));
        let error = cli.error(1, &["list"]).await?;
        assert_eq!(error["code"], code, "{error}");
        assert_says(&error["message"], cause);
        assert!(error["remedy"].is_string(), "{error}");
    }
    Ok(())
}

#[tokio::test]
async fn five_hundred_long_traces_are_listed_from_one_request() -> Result<()> {
    let worker = Worker::start(&[]).await?;
    let mut entry = connector("RUNNING: FAILED");
    entry["status"]["tasks"][0]["trace"] = json!(format!(
        "a.Outer: x\n{}Caused by: a.Root: why",
        "\tat a.B.c(B.java:12)\n".repeat(3000)
    ));
    worker.script().connectors = (0..500).map(|n| (format!("c{n}"), entry.clone())).collect();
    let workloads = Cli::on(&worker.url, &[]).await?.ok(&["list"]).await?["workloads"].take();
    assert_eq!(each(&workloads, "attention"), json!(vec!["Root: why"; 500]));
    let mut requests = worker.script().requests.clone();
    requests.sort();
    assert_eq!(
        requests,
        [
            "GET /",
            "GET /connector-plugins/a.JdbcSinkConnector/config",
            "GET /connectors?expand=status&expand=info"
        ]
    );
    Ok(())
}

#[tokio::test]
async fn a_report_that_cannot_be_made_leaves_the_old_file() -> Result<()> {
    let worker = Worker::start(&[("a", "RUNNING")]).await?;
    let cli = Cli::on(&worker.url, &[]).await?;
    let file = cli.folder().join("old.html");
    std::fs::write(&file, "old")?;
    assert_eq!(
        cli.error(1, &["report", "missing", "--out", "old.html"]).await?["code"],
        "not-found"
    );
    assert_says(
        &cli.error(1, &["report", "--out", "no/such/folder.html"]).await?["message"],
        "could not be written",
    );
    assert_says(&cli.error(2, &["report", "--out", "report.pdf"]).await?["remedy"], ".html");
    assert_eq!(std::fs::read_to_string(file)?, "old");
    Ok(())
}

#[tokio::test]
async fn offsets_that_could_not_be_read_at_all_are_a_failure() -> Result<()> {
    let worker = Worker::start(&[("a", "RUNNING: RUNNING")]).await?;
    worker.intercept(|request, _| request.ends_with("/offsets").then(|| Reply::error(500, "Oops")));
    assert_eq!(
        Cli::on(&worker.url, &[]).await?.error(1, &["offsets", "a"]).await?["code"],
        "server-error"
    );
    Ok(())
}
