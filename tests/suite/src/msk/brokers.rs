use std::fs;

use anyhow::Result;
use penstock_lab::msk::{Connector, Tasks};
use penstock_lab::{Message, until};
use serde_json::json;

use penstock_support::aws::{account, keys};
use penstock_support::cli::Cli;
use penstock_support::process::Running;
use penstock_support::{assert_says, each, secured};

fn iam_options(ca: &str) -> [&str; 6] {
    ["--bootstrap", &secured().iam, "--sasl", "AWS_MSK_IAM", "--kafka-ca", ca]
}

/// A real worker runs the sink, and the stand-in shows it as MSK Connect would.
#[tokio::test]
async fn lag_the_console_and_the_bad_record_come_through_an_iam_login() -> Result<()> {
    let (lab, name) = (&secured().lab, "msk-poisoned");
    lab.create_topic(name, 1, &[]).await?;
    lab.produce(name, [Message::new("a", "{}"), Message::new("b", "{}")])?;
    let json = json!({ "value.converter": "org.apache.kafka.connect.json.JsonConverter", "value.converter.schemas.enable": "false" });
    lab.create_sink(name, name, 1, json).await?;
    lab.await_committed(name, 2).await?;
    lab.produce(name, [Message::new("c", "id=3"), Message::new("d", "{}")])?;
    lab.await_states(name, "RUNNING: FAILED").await?;
    let config = lab.config(name).await?;
    let aws = account([Connector::sink(name).with(|it| it.config = config)]).await?;
    let status = lab.rest(reqwest::Method::GET, &[name, "status"], None).await?;
    aws.world().logs.write_failure(
        name,
        0,
        status["tasks"][0]["trace"].as_str().unwrap_or_default(),
    );
    aws.count(name, Tasks(0, 0, 1)).await?;

    let wrong = keys("wrong", "AKIAADMINWRONG").replace("secret-of", "not-that-of");
    let cli = Cli::with_aws_config(
        &aws,
        &[keys("admin", "AKIAADMIN"), keys("nobody", "AKIANOBODY"), wrong].concat(),
    )?;
    let ca = secured().file("ca.pem").display().to_string();
    for profile in ["admin", "nobody", "wrong"] {
        cli.add_msk(profile, &aws, &[&["--profile", profile][..], &iam_options(&ca)].concat())
            .await?;
    }
    // Its own brokers have MSK's names, and nothing says that they are the lab's.
    assert_eq!(cli.error(1, &["-c", "admin", "offsets", name]).await?["code"], "unproven-cluster");
    assert!(cli.ok(&["-c", "admin", "list"]).await?["workloads"][0]["lag"].is_null());
    aws.world().connectors[0].bootstrap.clone_from(&secured().iam);
    let row = cli.ok(&["-c", "admin", "list"]).await?["workloads"][0].take();
    assert_eq!(json!([row["status"], row["lag"]]), json!(["failed", "2"]));
    let watched =
        cli.ok(&["-c", "admin", "watch", name, "--topic", name, "--partition", "0"]).await?;
    assert_eq!(each(&watched["records"], "key"), json!(["a", "b", "c", "d"]));
    let found = cli.ok(&["-c", "admin", "find-bad-record", name]).await?;
    assert_eq!(each(&found["records"], "offset"), json!(["2"]));
    assert_says(
        &cli.error(3, &["-c", "admin", "recover", name, "--yes"]).await?["message"],
        "dead-letter topic",
    );

    assert_says(
        &cli.error(1, &["-c", "nobody", "offsets", name]).await?["message"],
        "kafka-cluster:DescribeTopic",
    );
    assert_says(
        &cli.error(1, &["-c", "wrong", "offsets", name]).await?["remedy"],
        "kafka-cluster:Connect",
    );

    // The Java client's file for the same login names a profile of its own.
    let file = format!(
        "bootstrap.servers={}
        security.protocol=SASL_SSL
        ssl.truststore.location={ca}
        sasl.mechanism=AWS_MSK_IAM
        sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required awsProfileName=\"admin\";
        sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler",
        secured().iam
    );
    fs::write(cli.folder().join("client.properties"), file)?;
    cli.add_msk("file", &aws, &["--profile", "nobody", "--client-config", "client.properties"])
        .await?;
    assert_eq!(cli.ok(&["-c", "file", "list"]).await?["workloads"][0]["lag"], "2");
    Ok(())
}

#[tokio::test]
async fn a_console_outlives_the_credentials_that_it_began_with() -> Result<()> {
    let (lab, name) = (&secured().lab, "msk-renewed");
    lab.create_topic(name, 1, &[]).await?;
    let aws =
        account([Connector::sink(name).with(|it| it.bootstrap.clone_from(&secured().iam))]).await?;
    let cli = Cli::with_aws_config(&aws, "[profile brief]\ncredential_process = sh issue.sh")?;
    // Each run gives another key, which lasts for four seconds.
    let issue = r#"key=ASIAADMINBRIEF$$; until=$(date -u -d '4 seconds' +%FT%TZ)
        echo '{"Version":1,"AccessKeyId":"'$key'","SecretAccessKey":"secret-of-'$key'","SessionToken":"a+b/c=","Expiration":"'$until'"}'"#;
    fs::write(cli.folder().join("issue.sh"), issue)?;
    let ca = secured().file("ca.pem").display().to_string();
    cli.add_msk("test", &aws, &[&["--profile", "brief"][..], &iam_options(&ca)].concat()).await?;

    let output = cli.folder().join("records");
    let mut follow = cli.command(&["watch", name, "--topic", name, "--partition", "0", "--follow"]);
    let _following = Running::start(follow.stdout(fs::File::create(&output)?))?;
    until("the broker to have seen four keys", async || {
        let logins = fs::read_to_string(secured().file("iam-logins")).unwrap_or_default();
        let keys: std::collections::BTreeSet<&str> =
            logins.lines().filter(|key| key.contains("BRIEF")).collect();
        Ok((keys.len() >= 4).then_some(()))
    })
    .await?;
    lab.produce(name, [Message::new("late", "after-the-renewals")])?;
    until("the record", async || {
        Ok(fs::read_to_string(&output)?.contains("after-the-renewals").then_some(()))
    })
    .await
}
