use anyhow::Result;
use serde_json::json;

use penstock_support::cli::Cli;
use penstock_support::worker::connector;
use penstock_support::{assert_says, each};

const TRACE: &str = "a.Outer: x\n\tat a.B.c(B.java:1)\nCaused by: java.sql.SQLException: Access denied for user 'zoë'\n";

#[tokio::test]
async fn a_trace_in_a_file_is_diagnosed_however_it_was_saved() -> Result<()> {
    let cli = Cli::new()?;
    let mut status = connector("RUNNING: RUNNING FAILED")["status"].take();
    status["tasks"][1]["trace"] = json!(TRACE);
    let utf16: Vec<u8> =
        format!("\u{feff}{TRACE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (content, part) in [
        (TRACE.into(), json!(null)),
        (format!("\u{feff}{}", TRACE.replace('\n', "\r\n")).into_bytes(), json!(null)),
        (utf16, json!(null)),
        (json!(TRACE).to_string().into_bytes(), json!(null)),
        (format!("\u{feff}{status:#}").into_bytes(), json!("1")),
    ] {
        std::fs::write(cli.folder().join("trace"), content)?;
        let diagnoses = cli.ok(&["diagnose", "--trace", "trace"]).await?["diagnoses"].take();
        assert_eq!(each(&diagnoses, "part"), json!([part]));
        assert_eq!(
            [&diagnoses[0]["cause"], &diagnoses[0]["restart_helps"]],
            ["external-auth", "after-fix"]
        );
        assert_says(&diagnoses[0]["summary"], "the login of zoë");
    }
    Ok(())
}

#[tokio::test]
async fn each_status_inside_other_json_is_diagnosed_on_its_own() -> Result<()> {
    let cli = Cli::new()?;
    let status = |name: &str, trace: &str| {
        let tasks = json!([{ "id": 0, "state": "FAILED", "trace": trace }]);
        json!({ "name": name, "connector": { "state": "RUNNING" }, "tasks": tasks })
    };
    let diagnoses = async |file: serde_json::Value| {
        std::fs::write(cli.folder().join("saved.json"), file.to_string())?;
        anyhow::Ok(cli.ok(&["diagnose", "--trace", "saved.json"]).await?["diagnoses"].take())
    };
    let expanded = json!({ "a": { "status": status("a", TRACE) }, "b": { "status": status("b", "a.Odd: x") } });
    let both = diagnoses(expanded).await?;
    assert_eq!(each(&both, "part"), json!(["a/0", "b/0"]));
    assert_eq!(each(&both, "cause"), json!(["external-auth", "unknown"]));

    let resource =
        json!({ "kind": "KafkaConnector", "status": { "connectorStatus": status("a", TRACE) } });
    assert_eq!(each(&diagnoses(resource).await?, "part"), json!(["0"]));
    Ok(())
}

#[tokio::test]
async fn a_file_that_cannot_be_used_is_refused_with_the_cause() -> Result<()> {
    let cli = Cli::new()?;
    std::fs::write(cli.folder().join("empty"), " \n")?;
    std::fs::write(cli.folder().join("cut"), r#"{"connector": {}, "tasks": ["#)?;
    std::fs::File::create(cli.folder().join("huge"))?.set_len((16 << 20) + 1)?;
    for (file, cause) in [
        ("missing", "does not exist"),
        ("empty", "it is empty"),
        ("cut", "at line 1, column"),
        ("huge", "limit of 16 MiB"),
    ] {
        assert_says(&cli.error(2, &["diagnose", "--trace", file]).await?["message"], cause);
    }
    Ok(())
}
