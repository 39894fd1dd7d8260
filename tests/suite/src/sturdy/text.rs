//! Markup, control characters and formulas, everywhere that a cluster can put text.

use anyhow::Result;
use penstock_lab::Message;
use penstock_support::cli::Cli;
use penstock_support::lab;
use penstock_support::window::{DIALOG, Window};
use penstock_support::worker::{Reply, Worker, connector};
use serde_json::{Value, json};

const MARKUP: &str = "<img src=x id=planted>";
const HOSTILE: &str = "=1+1 <img src=x id=planted> [a](b) \u{1b}]0;t\u{7}\u{9b}2J\u{202e}txt";
const OBEYED: [char; 4] = ['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}'];

#[tokio::test]
async fn names_traces_headers_and_payloads_stay_text() -> Result<()> {
    let headers = vec![(HOSTILE, HOSTILE.into())];
    lab().create_topic("hostile", 1, &[]).await?;
    lab().produce("hostile", [Message { headers, ..Message::new(HOSTILE, HOSTILE) }])?;
    let mut entry = connector(&format!("RUNNING: FAILED {}", OBEYED.iter().collect::<String>()));
    entry["status"]["tasks"][0]["trace"] = json!(format!("a.Boom: {HOSTILE}\n\tat {HOSTILE}"));
    entry["status"]["tasks"][0]["worker_id"] = json!(HOSTILE);
    entry["info"]["config"] =
        json!({ "connector.class": HOSTILE, "topics": "hostile", HOSTILE: HOSTILE });
    let worker = Worker::start(&[]).await?;
    worker.script().connectors.insert(HOSTILE.into(), entry);
    worker.intercept(|request, _| match request {
        "GET /" => Some(Reply::Json(
            200,
            json!({ "version": "4.3.1", "kafka_cluster_id": penstock_lab::CLUSTER_ID }),
        )),
        _ => request.starts_with("PUT").then(|| Reply::error(400, HOSTILE)),
    });
    let cli = Cli::on(&worker.url, &["--bootstrap", &lab().bootstrap]).await?;

    for arguments in [
        &["list"][..],
        &["show", HOSTILE],
        &["pause", HOSTILE],
        &["operations"],
        &["config", "get", HOSTILE],
        &["watch", HOSTILE, "--topic", "hostile", "--partition", "0"],
    ] {
        for form in [&[][..], &["--json"]] {
            let ran = cli.run(&[arguments, form].concat()).await?;
            let printed = ran.stdout + &ran.stderr;
            assert!(
                printed.contains(MARKUP) && !printed.contains(OBEYED),
                "{arguments:?}: {printed:?}"
            );
        }
    }
    let record = cli.ok(&["read", "hostile", "--from", "earliest"]).await?["records"][0].take();
    let fields = [&record["key"], &record["value"], &record["headers"][0]["key"]];
    assert_eq!(fields, [&Value::from(HOSTILE); 3]);

    for (file, escaped) in [("report.html", "&lt;img src=x"), ("report.md", r"\<img src=x")] {
        cli.ok(&["report", "--out", file]).await?;
        let report = std::fs::read_to_string(cli.folder().join(file))?;
        assert!(report.contains(escaped) && !report.contains(OBEYED), "{file}");
        // Between backticks, Markdown takes everything as text.
        assert!(
            !report.replace("```", "`").split('`').step_by(2).any(|text| text.contains(MARKUP)),
            "{file}"
        );
    }

    let window = Window::open(cli.folder(), &[]).await?;
    let shown_as_text = async |place: &str| {
        window.see(place, MARKUP).await?;
        window.see_none("#planted").await
    };
    window.see(".name", r"\u{1b}]0;t\u{7}\u{9b}2J").await?;
    window.press(&["Down"])?;
    window.see_button("Pause", None).await?;
    window.press(&["p"])?;
    shown_as_text(DIALOG).await?;
    window.press(&["Escape"])?;
    window.see_none(DIALOG).await?;
    window.press(&["Return"])?;
    window.click("Show trace").await?;
    shown_as_text("pre").await?;
    for tab in ["Operations", "Config"] {
        window.click_tab(tab).await?;
        shown_as_text("[role=tabpanel]").await?;
    }
    window.click_tab("Offsets").await?;
    window.click("Console").await?;
    shown_as_text("[aria-label=Record]").await
}
