use anyhow::Result;
use penstock_lab::msk::{Aws, Connector, Ending, Fault, Kind, Tasks};
use penstock_lab::until;
use serde_json::{Value, json};

use super::{TRACE, failing, refusal, with_password};
use penstock_support::aws::account;
use penstock_support::cli::Cli;
use penstock_support::{assert_says, each, occurs_in};

fn begin_elsewhere(aws: &Aws, name: &str, kind: Kind) -> Result<String> {
    aws.world().connector(name).begin(kind, None).map_err(anyhow::Error::msg)
}

async fn await_state(aws: &Aws, name: &str, state: &str) -> Result<()> {
    until(state, async || Ok((aws.world().connector(name).state == state).then_some(()))).await
}

fn times(aws: &Aws, operation: &str) -> usize {
    aws.world().calls_to(&format!("kafkaconnect:{operation}")).len()
}

#[tokio::test]
async fn a_pause_and_a_resume_are_each_sent_from_the_one_state_that_allows_them() -> Result<()> {
    let aws = account([
        Connector::sink("orders"),
        Connector::sink("scaled").with(|it| it.autoscaled = true),
    ])
    .await?;
    let cli = Cli::on_aws(&aws, &[]).await?;
    assert_eq!(cli.error(3, &["resume", "orders"]).await?["code"], "invalid-state");
    let plan = cli.ok(&["pause", "--match", "*", "--dry-run"]).await?["plan"].take();
    assert_says(&plan[0]["warning"], "in full: 3 provisioned workers × 2 MCU");
    assert_says(&plan[1]["warning"], "toward its minimum of 1 worker");

    let paused = cli.ok(&["pause", "--match", "*", "--yes"]).await?["operations"].take();
    assert_eq!(each(&paused, "state"), json!(["PAUSE_COMPLETE", "PAUSE_COMPLETE"]));
    assert_says(&paused[0]["remote"]["id"], ":connector-operation/scaled/");
    assert_says(&paused[0]["note"], "Billing goes on");
    assert_eq!(cli.error(3, &["pause", "orders"]).await?["code"], "invalid-state");
    let plan = cli.ok(&["resume", "--match", "*", "--dry-run"]).await?["plan"].take();
    assert_says(&plan[0]["warning"], "resuming takes longer");
    assert_eq!(plan[1]["warning"], Value::Null);

    cli.ok(&["resume", "orders"]).await?;
    assert_eq!(cli.history("orders").await?, json!(["RESUME_COMPLETE", "PAUSE_COMPLETE"]));
    assert_eq!([times(&aws, "PauseConnector"), times(&aws, "ResumeConnector")], [2, 1]);
    Ok(())
}

#[tokio::test]
async fn a_failed_pause_or_resume_gets_the_right_one_of_three_answers() -> Result<()> {
    let try_all = async |verb: &str, from, to, between: &str| {
        let aws = account(failing(from)).await?;
        let cli = Cli::on_aws(&aws, &[]).await?;
        let all =
            cli.exits(1, &[verb, "sticking", "lagging", "unreached"]).await?["operations"].take();
        assert_eq!(each(&all, "outcome"), json!(["unchanged", "partial", "stuck"]));
        assert_says(
            &all[0]["advice"],
            &format!(
                "still {from}. The change never reached the connector. Fix the cause, then retry"
            ),
        );
        assert_eq!(all[1]["error_info"]["code"], "KafkaConnect.ConnectorNotReachedTargetState");
        assert_says(&all[1]["advice"], &format!("It is {to}, but some tasks"));
        assert_says(&all[1]["advice"], "Read the connector's logs");
        assert_says(
            &all[2]["advice"],
            &format!("stuck in {between}, and AWS takes no retry. Contact AWS Support"),
        );

        assert_says(&all[1]["advice"], "penstock logs lagging");
        let partly = cli.concern("lagging", "partly-done").await?.unwrap_or_default();
        assert_eq!(partly["severity"], "alarm");
        assert_says(&partly["text"], &format!("The {verb} partly failed"));
        assert_eq!(cli.concern("unreached", "partly-done").await?, None);
        assert!(cli.concern("sticking", "stuck").await?.is_some());
        for action in [verb, "restart"] {
            assert_says(&cli.error(3, &[action, "sticking"]).await?["remedy"], "AWS Support");
        }
        cli.ok(&["report", "sticking", "--out", "case.md"]).await?;
        let report = Value::from(std::fs::read_to_string(cli.folder().join("case.md"))?);
        let case = report
            .as_str()
            .and_then(|text| text.split_once("For the support case"))
            .unwrap_or_default()
            .1;
        let arn = aws.world().connector("sticking").arn();
        for fact in [
            &arn,
            all[2]["remote"]["id"].as_str().unwrap_or("an ARN"),
            "KafkaConnect.BrokerUnreachable",
        ] {
            assert!(
                case.split("```").nth(1).is_some_and(|block| block.contains(fact)),
                "{fact} in {report}"
            );
        }

        aws.world().connector("unreached").ending = Ending::Completes;
        cli.ok(&[verb, "unreached"]).await.map(drop)
    };
    tokio::try_join!(
        try_all("pause", "RUNNING", "PAUSED", "PAUSING"),
        try_all("resume", "PAUSED", "RUNNING", "RESUMING")
    )?;
    Ok(())
}

#[tokio::test]
async fn an_operation_from_elsewhere_is_listed_blocks_ours_and_is_followed_to_its_end() -> Result<()>
{
    let aws = account([Connector::sink("orders")]).await?;
    aws.world().page_size = 1;
    let cli = Cli::on_aws(&aws, &[]).await?;
    cli.ok(&["pause", "orders"]).await?;
    aws.world().frozen = true;
    let arn = begin_elsewhere(&aws, "orders", Kind::Restart)?;
    assert_eq!(cli.error(3, &["resume", "orders"]).await?["code"], "busy");
    let seen = cli.operation(0, &["operations", "orders"]).await?;
    assert_eq!(
        json!([seen["state"], seen["origin"], seen["remote"]["id"]]),
        json!(["RESTART_IN_PROGRESS", "outside", arn])
    );

    aws.world().connector("orders").ending = Ending::NeverArrives;
    aws.world().frozen = false;
    await_state(&aws, "orders", "PAUSED").await?;
    let ended =
        cli.operation(0, &["operations", "--id", seen["id"].as_str().unwrap_or_default()]).await?;
    assert_eq!(ended["error_info"]["code"], "KafkaConnect.BrokerUnreachable");
    assert_eq!(cli.history("orders").await?, json!(["RESTART_FAILED", "PAUSE_COMPLETE"]));

    // Somebody who comes later has the same history.
    let newcomer = Cli::on_aws(&aws, &[]).await?;
    assert_eq!(newcomer.history("orders").await?, cli.history("orders").await?);
    assert_eq!(times(&aws, "ResumeConnector"), 0);
    Ok(())
}

#[tokio::test]
async fn a_restart_is_sent_once_whatever_becomes_of_its_reply() -> Result<()> {
    let aws = account([Connector::sink("orders").with(|it| it.state = "PAUSED")]).await?;
    let cli = Cli::on_aws(&aws, &[]).await?;
    let faults = [Fault::LosesTheReply, Fault::Breaks];
    aws.world().faults.insert("kafkaconnect:RestartConnector", faults.into());
    let found = cli.operation(0, &["restart", "orders"]).await?;
    assert_eq!(json!([found["state"], found["after"]]), json!(["RESTART_COMPLETE", "PAUSED"]));
    assert_says(&found["remote"]["id"], ":connector-operation/");

    // The first restart's record is not taken for the second's.
    let lost = cli.operation(1, &["restart", "orders", "--timeout", "2"]).await?;
    assert_eq!(json!([lost["outcome"], lost["remote"]]), json!(["unchanged", null]));
    assert_eq!(times(&aws, "RestartConnector"), 2);
    assert_eq!(cli.history("orders").await?, json!(["RESTART_FAILED", "RESTART_COMPLETE"]));
    Ok(())
}

#[tokio::test]
async fn a_restart_is_of_the_failed_tasks_where_aws_can_do_that() -> Result<()> {
    let names = ["failing", "whole", "on-2-7", "too-old"];
    let aws = account(names.map(with_password)).await?;
    aws.world().connector("on-2-7").connect_version = "2.7.1";
    aws.world().connector("too-old").restarts = false;
    for name in names {
        aws.count(name, Tasks(1, 0, 1)).await?;
    }
    aws.world().logs.write_failure("failing", 0, TRACE);
    let cli = Cli::on_aws(&aws, &[]).await?;
    let restart = cli.operation(0, &["restart", "failing"]).await?;
    cli.ok(&["restart", "whole", "--whole"]).await?;
    assert_says(&cli.error(3, &["restart", "on-2-7", "--only-failed"]).await?["message"], "3.7");
    cli.ok(&["restart", "on-2-7"]).await?;
    let sent = aws.world().calls_to("kafkaconnect:RestartConnector");
    let only_failed = sent.iter().map(|call| call.query.contains_key("onlyFailedTasks"));
    assert_eq!(Vec::from_iter(only_failed), [true, false, false]);
    assert_eq!(restart["has_traces"], true);

    // The counts from before it are about tasks that are gone.
    let after = cli.ok(&["show", "failing"]).await?;
    assert_eq!(json!([after["status"], after["parts"]]), json!(["running", []]));
    assert_says(&after["note"], "has not counted them since they started");

    let refused = cli.operation(1, &["restart", "too-old"]).await?;
    assert_eq!(refused["outcome"], "unchanged");
    assert_says(&refused["advice"], "created before MSK Connect had Restart");
    assert!(!occurs_in(cli.folder(), "MARKER")?);
    Ok(())
}

#[tokio::test]
async fn an_update_sends_the_whole_config_and_skips_validation_only_when_paused() -> Result<()> {
    let aws = account([with_password("orders")]).await?;
    let cli = Cli::on_aws(&aws, &[]).await?;
    let set = |setting| ["config", "set", "orders", setting, "--yes"];
    let running = cli.ok(&set("tasks.max=3")).await?;
    assert_eq!(running["plan"]["warning"], Value::Null);
    assert_eq!(
        each(&running["operations"][0]["remote"]["steps"], "state"),
        json!(["COMPLETED", "COMPLETED", "COMPLETED", "COMPLETED"])
    );
    assert_says(&cli.error(2, &set("connector.class=x.Other")).await?["message"], "cannot change");

    aws.world().connector("orders").ending = Ending::NeverArrives;
    let undone = cli.operation(1, &set("store.password=MARKER-new")).await?;
    assert_eq!(
        json!([undone["state"], undone["remote"]["state"], undone["outcome"]]),
        json!(["UPDATE_FAILED", "ROLLBACK_COMPLETE", "unchanged"])
    );

    aws.world().connector("orders").ending = Ending::Completes;
    cli.ok(&["pause", "orders"]).await?;
    assert_says(
        &cli.ok(&set("tasks.max=4")).await?["plan"]["warning"],
        "health checks and its automatic rollback",
    );
    let sent = aws.world().calls_to("kafkaconnect:UpdateConnector");
    assert_eq!(
        json!(Vec::from_iter(sent.iter().map(|call| &call.body["skipHealthValidation"]))),
        json!([null, null, true])
    );
    let mut expected = with_password("orders").config;
    expected["tasks.max"] = json!("4");
    assert_eq!(aws.world().connector("orders").config, expected);

    let deleted = cli.ok(&["delete", "orders", "--yes"]).await?;
    assert_eq!(deleted["operations"][0]["state"], "DELETE_COMPLETE");
    assert!(aws.world().connectors.is_empty() && !occurs_in(cli.folder(), "MARKER")?);
    Ok(())
}

#[tokio::test]
async fn an_operation_outlives_its_process_and_its_deadline() -> Result<()> {
    let aws = account([Connector::sink("killed"), Connector::sink("slow")]).await?;
    aws.world().frozen = true;
    let cli = Cli::on_aws(&aws, &[]).await?;
    let process = cli.spawn(&["restart", "killed"])?;
    await_state(&aws, "killed", "RESTARTING").await?;
    drop(process);
    let slow = cli.operation(1, &["pause", "slow", "--timeout", "1"]).await?;
    assert_eq!(
        json!([slow["outcome"], slow["error_info"]["code"]]),
        json!(["unconfirmed", "StillInProgress"])
    );
    assert_says(refusal(&cli.ok(&["show", "slow"]).await?, "resume"), "unconfirmed");
    assert_eq!(cli.history("killed").await?, json!(["RESTART_IN_PROGRESS"]));

    aws.world().frozen = false;
    await_state(&aws, "slow", "PAUSED").await?;
    assert_eq!(cli.history("killed").await?, json!(["RESTART_COMPLETE"]));
    assert_eq!(cli.history("slow").await?, json!(["PAUSE_COMPLETE"]));
    assert_eq!([times(&aws, "RestartConnector"), times(&aws, "PauseConnector")], [1, 1]);
    Ok(())
}

#[tokio::test]
async fn a_maintenance_window_resumes_only_what_is_still_its_own() -> Result<()> {
    let aws = account(["ours", "theirs", "taken"].map(Connector::sink)).await?;
    aws.world().connector("theirs").state = "PAUSED";
    let cli = Cli::on_aws(&aws, &[]).await?;
    cli.ok(&["maintenance", "start", "upgrade", "ours", "theirs", "taken", "--grace", "0"]).await?;
    for (kind, state) in [(Kind::Resume, "RUNNING"), (Kind::Pause, "PAUSED")] {
        begin_elsewhere(&aws, "taken", kind)?;
        await_state(&aws, "taken", state).await?;
    }
    cli.ok(&["maintenance", "end", "upgrade"]).await?;
    let states: Vec<&str> = aws.world().connectors.iter().map(|it| it.state).collect();
    assert_eq!(states, ["RUNNING", "PAUSED", "PAUSED"]);
    Ok(())
}

#[tokio::test]
async fn auto_restart_acts_once_on_counts_that_then_stay_as_they_were() -> Result<()> {
    let aws = account([Connector::sink("orders")]).await?;
    aws.count("orders", Tasks(1, 0, 1)).await?;
    let cli = Cli::on_aws(&aws, &[]).await?;
    cli.ok(&["auto-restart", "orders", "--enable"]).await?;
    let _supervisor = cli.supervise()?;
    let done = json!(["RESTART_COMPLETE"]);
    until("the restart", async || Ok((cli.history("orders").await? == done).then_some(()))).await?;
    let now = cli.ok(&["auto-restart", "orders"]).await?;
    assert_says(&now, r#""standing":"watching""#);
    assert_says(&now, r#""restarts":1"#);
    Ok(())
}
