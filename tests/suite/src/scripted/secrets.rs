//! Secrets that come to be known late, and logins that change.

use anyhow::Result;
use penstock_lab::until;
use penstock_support::cli::Cli;
use penstock_support::worker::{Reply, Worker};
use penstock_support::{NOBODY, assert_says, keychain, occurs_in};
use serde_json::json;

#[tokio::test]
async fn what_transforms_and_converters_declare_is_remembered_and_masked_in_the_history_too()
-> Result<()> {
    let worker = Worker::start(&[("a", "RUNNING: FAILED")]).await?;
    for entry in worker.script().connectors.values_mut() {
        entry["info"]["config"] = json!({
            "connector.class": "a.Sink",
            "transforms.mix.type": "a.Cipher",
            "transforms.mix.salt": "MARKER-1",
            "value.converter": "a.Cipher",
            "value.converter.salt": "MARKER-2",
        });
        entry["status"]["tasks"][0]["trace"] = json!("a.Failure: no luck with MARKER-1");
    }
    let cli = Cli::on(&worker.url, &[]).await?;
    cli.ok(&["stop", "a"]).await?;
    assert!(occurs_in(cli.folder(), "MARKER")?, "this worker does not say what is secret");

    let definitions =
        json!([{ "name": "salt", "type": "PASSWORD" }, { "name": "rounds", "type": "INT" }]);
    worker.intercept(move |request, _| {
        (request == "GET /connector-plugins/a.Cipher/config")
            .then(|| Reply::Json(200, definitions.clone()))
    });
    rusqlite::Connection::open(cli.database())?
        .execute("UPDATE plugin_secrets SET asked_at = 0", [])?;
    assert!(!cli.ok(&["config", "get", "a"]).await?.to_string().contains("MARKER"));
    assert!(!occurs_in(cli.folder(), "MARKER")?);

    worker.behave();
    worker.script().requests.clear();
    assert!(!cli.ok(&["config", "get", "a"]).await?.to_string().contains("MARKER"));
    assert!(!worker.script().requests.iter().any(|request| request.contains("plugins")));
    Ok(())
}

#[tokio::test]
async fn a_process_that_keeps_watch_uses_a_secret_that_another_has_saved() -> Result<()> {
    let worker = Worker::start(&[("a", "RUNNING")]).await?;
    worker.script().authorization = Some("Bearer second");
    let cli = Cli::on(&worker.url, &["--token-env", "UNSET"]).await?;
    let _keychain = keychain::start(cli.folder()).await?;
    let save = ["connection", "secret", "test", "connect"];
    assert_eq!(cli.run_with_input(&save, "first\n").await?.exit, 0);
    let await_token = async |token: &str| {
        let is_sent =
            || worker.script().headers.get("authorization").is_some_and(|sent| sent == token);
        until(token, async || Ok(is_sent().then_some(()))).await
    };
    let _supervisor = cli.supervise()?;
    await_token("Bearer first").await?;
    assert_eq!(cli.run_with_input(&save, "second\n").await?.exit, 0);
    await_token("Bearer second").await
}

#[tokio::test]
async fn a_client_secret_is_not_sent_to_another_host_unencrypted() -> Result<()> {
    let flags = format!(
        "connection add test --connect {NOBODY} --bootstrap {NOBODY} --sasl OAUTHBEARER --sasl-user app \
         --sasl-password-env SECRET --oauth-url http://login.example/token"
    );
    let refusal = Cli::new()?.error(2, &Vec::from_iter(flags.split(' '))).await?;
    assert_says(&refusal["message"], "unencrypted");

    // A team file from before still opens, and the connection is refused when it is used.
    let cli = Cli::new()?;
    let sasl = json!({ "mechanism": "OAUTHBEARER", "user": "app", "oauth": { "token_url": "http://login.example/token" } });
    let connection = json!({
        "name": "test", "environment": "staging", "colour": "amber", "read_only": false,
        "system": { "kind": "connect", "urls": [NOBODY] }, "kafka": { "bootstrap": [NOBODY], "sasl": sasl },
    });
    std::fs::write(
        cli.folder().join("team.json"),
        json!({ "connections": [connection] }).to_string(),
    )?;
    cli.ok(&["connection", "import", "team.json"]).await?;
    assert_says(&cli.error(2, &["read", "orders"]).await?["message"], "unencrypted");
    Ok(())
}

#[tokio::test]
async fn a_server_that_is_no_worker_has_not_taken_the_login() -> Result<()> {
    let worker = Worker::start(&[]).await?;
    worker.intercept(|_, _| Some(Reply::Raw(200, "text/html", "<html>".into())));
    let tested = Cli::on(&worker.url, &[]).await?.exits(1, &["connection", "test", "test"]).await?;
    assert_eq!(
        tested["system"]["addresses"][0]["steps"][2],
        json!({ "step": "login", "ok": null })
    );
    Ok(())
}
