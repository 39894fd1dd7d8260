use anyhow::Result;
use penstock_lab::msk::{Connector, Kind, Tasks};
use serde_json::json;

use super::{DIALOG, HEADING, LIST, OPERATIONS};
use crate::msk::{TRACE, failing, with_password};
use penstock_support::aws::{NO_WAY_OUT, account, keys};
use penstock_support::cli::Cli;
use penstock_support::window::Window;

#[tokio::test]
async fn a_profile_is_picked_and_a_connector_is_paused_changed_and_resumed() -> Result<()> {
    let aws = account([
        with_password("orders").with(|it| it.autoscaled = true),
        Connector::sink("uncounted"),
    ])
    .await?;
    aws.count("orders", Tasks(2, 0, 1)).await?;
    aws.world().logs.write_failure("orders", 1, TRACE);
    let home = Cli::with_aws_config(&aws, &keys("on-call", "AKIAONCALL"))?;
    let window = Window::open(home.folder(), &[NO_WAY_OUT]).await?;
    window.click("Add connection").await?;
    window.fill("Name", "aws-prod").await?;
    window.click("MSK Connect").await?;
    window.choose_first("Choose a profileon-call (keys)").await?;
    window.see(DIALOG, "about $0.09 a month for each connector").await?;
    window.click("Read task counts from CloudWatch").await?;
    window.see(DIALOG, "No CloudWatch metrics are billed").await?;
    window.click("Read task counts from CloudWatch").await?;
    window.click("Endpoint override").await?;
    window.fill("Endpoint", &aws.url).await?;
    window.click("Test").await?;
    window.see(DIALOG, "AWS 2 connectors").await?;
    window.see(DIALOG, "about $0.17 a month for 2 connectors").await?;
    window.click("Save").await?;
    window.see(".top-bar", "MSK Connect · eu-west-1").await?;
    window.see(LIST, "orders Degraded").await?;
    window.see(LIST, "Task health is unknown").await?;

    window.jump_to("orders").await?;
    window.see(".failure", "Task 1:").await?;
    window.see(".summary", "1–4 workers × 1 MCU, autoscaled").await?;
    window.see_none("main button[aria-label=Stop]").await?;
    aws.world().frozen = true;
    window.click("Pause").await?;
    window.see(DIALOG, "capacity settings and committed offsets are kept").await?;
    window
        .see(
            DIALOG,
            "Billing goes on while it is paused, as it scales toward its minimum of 1 worker",
        )
        .await?;
    window.click("Pause").await?;
    window.see_button("Resume", Some("in progress")).await?;
    window.see_none(DIALOG).await?;
    window.press(&["3"])?;
    window.see(OPERATIONS, "PAUSE_IN_PROGRESS").await?;
    window.see(OPERATIONS, ":connector-operation/orders/").await?;
    aws.world().frozen = false;
    window.see(OPERATIONS, "PAUSE_COMPLETE").await?;

    window.click("Actions").await?;
    window.click("Edit config…").await?;
    window.fill("tasks.max", "6").await?;
    window.click("Review…").await?;
    window.see(DIALOG, "skipHealthValidation").await?;
    window.click("Save").await?;
    window.see(OPERATIONS, "FINALIZE_UPDATE COMPLETED").await?;

    window.see_button("Resume", None).await?;
    window.click("Resume").await?;
    window.see(DIALOG, "resuming takes longer").await?;
    window.click("Resume").await?;
    window.see(OPERATIONS, "RESUME_COMPLETE").await?;

    aws.world().frozen = true;
    aws.world().connector("orders").begin(Kind::Restart, None).map_err(anyhow::Error::msg)?;
    window.see(OPERATIONS, "RESTART_IN_PROGRESS Outside").await?;
    window.see_button("Pause", Some("A restart is in progress")).await?;
    aws.world().frozen = false;
    window.click("Refresh").await?;
    window.see(OPERATIONS, "RESTART_COMPLETE").await?;
    assert!(!window.text("body").await?.contains("MARKER"));
    Ok(())
}

#[tokio::test]
async fn each_failure_of_a_pause_shows_its_own_answer() -> Result<()> {
    let aws = account(failing("RUNNING")).await?;
    let home = Cli::on_aws(&aws, &[]).await?;
    let window = Window::open(home.folder(), &[NO_WAY_OUT]).await?;
    for (name, status, answer, why_no_retry) in [
        ("unreached", "Running", "Fix the cause, then retry", None),
        ("lagging", "Paused", "Read the connector's logs", Some("already paused")),
        ("sticking", "Pausing", "Contact AWS Support", Some("stuck in PAUSING")),
    ] {
        window.jump_to(name).await?;
        window.act("Pause").await?;
        window.see_none(DIALOG).await?;
        window.press(&["3"])?;
        window.see(OPERATIONS, answer).await?;
        window.see(HEADING, status).await?;
        window.see_button("Pause", why_no_retry).await?;
    }
    window.click("Export a report for the case…").await?;
    window.click("Markdown").await?;
    window.see(DIALOG, "For the support case").await?;
    Ok(())
}

#[tokio::test]
async fn advice_leads_to_the_log_which_is_paged_filtered_and_masked() -> Result<()> {
    const LOG: &str = "[role=tabpanel]";
    let silent = Connector::sink("silent").with(|it| it.log_delivery = json!({}));
    let aws =
        account([with_password("orders"), silent].into_iter().chain(failing("RUNNING"))).await?;
    aws.count("orders", Tasks(1, 0, 1)).await?;
    let write = |name, level, text: &str| {
        aws.world().logs.write(name, level, &format!("[{name}|task-0] {text}"));
    };
    write("orders", "INFO", "The first entry");
    for n in 0..250 {
        write("orders", "INFO", &format!("Wrote file {n}"));
    }
    write("orders", "WARN", "Refused <b>MARKER-password</b>");
    write("lagging", "WARN", "Still flushing");
    let trace = "org.apache.kafka.connect.errors.DataException: Converting byte[] to Kafka Connect data failed due to serialization error";
    aws.world().logs.write_failure("orders", 1, trace);
    let home = Cli::on_aws(&aws, &[]).await?;
    let window = Window::open(home.folder(), &[NO_WAY_OUT]).await?;

    window.jump_to("orders").await?;
    window.see(".failure", "set errors.tolerance=all").await?;
    let advice = window.text(".failure").await?;
    assert!(
        advice.contains("Edit config") && !advice.contains("Recover") && !advice.contains("skip")
    );
    window.click("Show logs").await?;
    window.see(LOG, "Refused <b>********</b>").await?;
    window.see(LOG, "is not read yet").await?;
    window.see(LOG, "As of").await?;
    window.check_accessibility().await?;
    window.click("Load older").await?;
    window.see(LOG, "The first entry").await?;
    window.see(LOG, "255 entries, newest first. There is nothing older").await?;
    window.click("Errors").await?;
    window.see(LOG, "1 of 255 entries").await?;
    window.press(&["slash"])?;
    window.write("dataexception")?;
    window.see("details[open]", "DataException").await?;
    window.write(" no such words")?;
    window.see(LOG, "Nothing matches").await?;
    window.click("Clear filter").await?;
    window.see(LOG, "Wrote file 249").await?;
    aws.world().denied = vec!["logs:FilterLogEvents"];
    window.click("Refresh the log").await?;
    window.see(LOG, "lacks the permission logs:FilterLogEvents").await?;
    aws.world().denied.clear();

    window.jump_to("lagging").await?;
    window.act("Pause").await?;
    window.see(".watch-banner", "The pause partly failed").await?;
    window.click("Show logs").await?;
    window.see(LOG, "Still flushing").await?;
    window.jump_to("silent").await?;
    window.click_tab("Logs").await?;
    window.see(LOG, "has no log delivery").await
}
