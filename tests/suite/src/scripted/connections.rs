use anyhow::Result;
use serde_json::json;

use penstock_support::cli::Cli;
use penstock_support::worker::{Reply, Worker};
use penstock_support::{NOBODY, assert_says, each, keychain, occurs_in};

#[tokio::test]
async fn connections_are_added_chosen_and_removed() -> Result<()> {
    let (worker, cli) = (Worker::start(&[("a", "RUNNING")]).await?, Cli::new()?);
    assert_says(&cli.error(1, &["list"]).await?["remedy"], "connection add");
    cli.add("prod", &worker.url, &["--environment", "production"]).await?;
    cli.add("other", NOBODY, &[]).await?;
    assert_says(
        &cli.error(2, &["connection", "add", "PROD", "--connect", NOBODY]).await?["message"],
        "already",
    );
    assert_says(
        &cli.error(2, &["connection", "add", "x", "--connect", "ftp://w"]).await?["message"],
        "not a worker URL",
    );
    assert_eq!(
        each(&cli.ok(&["connection", "list"]).await?["connections"], "name"),
        json!(["other", "prod"])
    );

    assert_says(&cli.error(2, &["list"]).await?["message"], "-c NAME");
    assert_eq!(cli.error(1, &["-c", "missing", "list"]).await?["code"], "not-found");
    cli.ok(&["list", "-c", "prod"]).await?;
    cli.ok(&["connection", "remove", "other"]).await?;
    assert_eq!(each(&cli.ok(&["list"]).await?["workloads"], "name"), json!(["a"]));
    Ok(())
}

#[tokio::test]
async fn wrong_usage_is_one_json_document_too() -> Result<()> {
    assert_says(&Cli::new()?.error(2, &["pause"]).await?["message"], "WORKLOAD");
    Ok(())
}

#[tokio::test]
async fn logins_are_sent_and_never_stored_or_repeated() -> Result<()> {
    let basic = ["--user", "app", "--password-env", "SECRET"];
    for (options, header) in
        [(&basic[..], "Basic YXBwOk1BUktFUg=="), (&["--token-env", "SECRET"], "Bearer MARKER")]
    {
        let worker = Worker::start(&[]).await?;
        worker.script().authorization = Some(header);
        let mut cli = Cli::on(&worker.url, options).await?;
        assert_says(&cli.error(1, &["list"]).await?["message"], "SECRET, which is not set");
        cli.env = vec![("SECRET", "wrong")];
        assert_eq!(cli.error(1, &["list"]).await?["code"], "login-refused");
        cli.env = vec![("SECRET", "MARKER")];
        cli.ok(&["list"]).await?;

        worker.intercept(|_, _| Some(Reply::error(500, "cannot check MARKER")));
        assert_says(&cli.error(1, &["list"]).await?["message"], "cannot check ********");
        assert!(!occurs_in(cli.folder(), "MARKER")?);
    }
    Ok(())
}

#[tokio::test]
async fn the_next_worker_is_used_when_one_is_down() -> Result<()> {
    let (gateway, worker) =
        (Worker::start(&[]).await?, Worker::start(&[("a", "RUNNING: RUNNING")]).await?);
    gateway.intercept(|_, _| Some(Reply::empty(502)));
    let cli = Cli::on(&format!("http://{NOBODY},{},{}", gateway.url, worker.url), &[]).await?;
    cli.ok(&["pause", "a"]).await?;
    assert_eq!((gateway.writes().len(), worker.writes().len()), (0, 1));
    Ok(())
}

#[tokio::test]
async fn every_call_keeps_the_path_of_the_base_url() -> Result<()> {
    for slash in ["", "/"] {
        let worker = Worker::start(&[("a", "RUNNING: RUNNING")]).await?;
        worker.script().prefix = "/team/connect";
        let cli = Cli::on(&format!("{}/team/connect{slash}", worker.url), &[]).await?;
        for arguments in [&["list"][..], &["pause", "a"], &["offsets", "a"]] {
            cli.ok(arguments).await?;
        }
        assert!(worker.script().requests.iter().all(|request| request.contains(" /team/connect/")));
    }
    Ok(())
}

#[tokio::test]
async fn a_worker_that_hides_its_root_is_usable_with_its_version_unknown() -> Result<()> {
    let worker = Worker::start(&[("a", "RUNNING: RUNNING")]).await?;
    worker.intercept(|request, _| (request == "GET /").then(|| Reply::empty(404)));
    let cli = Cli::on(&worker.url, &[]).await?;
    assert_eq!(
        cli.ok(&["connection", "test", "test"]).await?["system"]["summary"],
        "Version unknown, 1 connector"
    );
    assert_eq!(cli.operation(0, &["stop", "a"]).await?["state"], "STOP_COMPLETE");
    Ok(())
}

#[tokio::test]
async fn a_proxy_in_the_environment_is_not_used_for_loopback() -> Result<()> {
    let mut cli = Cli::on(&Worker::start(&[]).await?.url, &[]).await?;
    cli.env = vec![("http_proxy", NOBODY)];
    assert_eq!(cli.ok(&["list"]).await?["workloads"], json!([]));
    Ok(())
}

#[tokio::test]
async fn extra_headers_and_logins_reach_only_their_own_server() -> Result<()> {
    let (worker, registry) = (Worker::start(&[]).await?, Worker::start(&[]).await?);
    registry.script().authorization = Some("Bearer MARKER");
    registry.intercept(|_, _| Some(Reply::Json(200, json!(["a"]))));
    let headers = [
        "--header",
        "X-Tenant: blue",
        "--header",
        "X-Api-Key",
        "--secret-env",
        "connect.header.X-Api-Key=SECRET",
    ];
    let mut cli = Cli::on(
        &worker.url,
        &[&headers[..], &["--schema-registry", &registry.url, "--registry-token-env", "SECRET"]]
            .concat(),
    )
    .await?;
    cli.env = vec![("SECRET", "MARKER")];
    assert_eq!(
        cli.ok(&["connection", "test", "test"]).await?["schema_registry"]["summary"],
        "1 subject"
    );
    let (of_worker, of_registry) =
        (worker.script().headers.clone(), registry.script().headers.clone());
    assert_eq!([&of_worker["x-tenant"], &of_worker["x-api-key"]], ["blue", "MARKER"]);
    assert!(!of_worker.contains_key("authorization") && !of_registry.contains_key("x-api-key"));

    let typed =
        ["connection", "add", "typed", "--connect", NOBODY, "--header", "X-Api-Key: MARKER"];
    assert_says(&cli.error(1, &typed).await?["message"], "keychain");
    assert_eq!(
        each(&cli.ok(&["connection", "list"]).await?["connections"], "name"),
        json!(["test"])
    );
    assert!(!occurs_in(cli.folder(), "MARKER")?);
    Ok(())
}

#[tokio::test]
async fn a_team_shares_connections_without_their_secrets() -> Result<()> {
    let worker = Worker::start(&[]).await?;
    worker.script().authorization = Some("Bearer MARKER");
    let (mine, theirs) =
        (Cli::on(&worker.url, &["--token-env", "UNSET", "--read-only"]).await?, Cli::new()?);
    let _keychains =
        (keychain::start(mine.folder()).await?, keychain::start(theirs.folder()).await?);
    let give_secret = async |cli: &Cli| {
        std::fs::write(cli.folder().join("typed"), "MARKER\n")?;
        let mut command = cli.command(&["connection", "secret", "test", "connect"]);
        anyhow::ensure!(
            command
                .stdin(std::fs::File::open(cli.folder().join("typed"))?)
                .output()?
                .status
                .success()
        );
        cli.ok(&["list"]).await
    };
    give_secret(&mine).await?;
    let exported = mine.run(&["connection", "export"]).await?.stdout;
    assert!(!exported.contains("MARKER") && !occurs_in(&mine.folder().join("penstock"), "MARKER")?);

    let (file, import) = (theirs.folder().join("team.json"), ["connection", "import", "team.json"]);
    std::fs::write(&file, exported.replace("\"bearer\"", "\"telepathy\""))?;
    assert_says(&theirs.error(2, &import).await?["message"], "at line");
    std::fs::write(&file, format!("\u{feff}{}", exported.replace('\n', "\r\n")))?;
    assert_eq!(theirs.ok(&import).await?["connections"][0]["read_only"], true);
    assert_eq!(theirs.ok(&import).await?["connections"][0]["skipped"], true);
    assert_eq!(theirs.error(1, &["list"]).await?["code"], "secret-missing");
    give_secret(&theirs).await.map(drop)
}

#[tokio::test]
async fn an_import_sets_the_default_auto_restart_and_says_so() -> Result<()> {
    let worker = Worker::start(&[]).await?;
    let mine = Cli::on(&worker.url, &[]).await?;
    let import = async || {
        let theirs = Cli::new()?;
        let exported = mine.run(&["connection", "export"]).await?.stdout;
        let said = theirs.run_with_input(&["connection", "import", "-"], &exported).await?.stdout;
        anyhow::Ok((said, theirs.ok(&["auto-restart", "--default"]).await?["auto_restart"].take()))
    };
    let (said, policy) = import().await?;
    assert!(policy["enabled"] == false && !said.contains("Auto-restart"), "{said}");

    mine.ok(&["auto-restart", "--default", "--enable", "--max-restarts", "3"]).await?;
    let (said, policy) = import().await?;
    assert!(said.contains("Auto-restart is on, with a limit of 3."), "{said}");
    assert_eq!(policy, json!({ "enabled": true, "max_restarts": 3, "only_if_it_helps": false }));
    Ok(())
}

#[tokio::test]
async fn a_header_of_any_unknown_name_is_taken_for_a_secret() -> Result<()> {
    let cli = Cli::new()?;
    let add = ["connection", "add", "typed", "--connect", NOBODY, "--header", "X-Bypass: MARKER"];
    assert_says(&cli.error(1, &add).await?, "keychain");
    assert!(!occurs_in(cli.folder(), "MARKER")?);

    // An earlier release wrote such values to its team files.
    cli.ok(&["connection", "add", "old", "--connect", NOBODY, "--header", "X-Tenant: MARKER"])
        .await?;
    let file = cli.run(&["connection", "export"]).await?.stdout.replace("X-Tenant", "X-Bypass");
    let colleague = Cli::new()?;
    std::fs::write(colleague.folder().join("team.json"), file)?;
    colleague.ok(&["connection", "import", "team.json"]).await?;
    let exported = colleague.run(&["connection", "export"]).await?.stdout;
    assert!(
        exported.contains("connect.header.X-Bypass") && !exported.contains("MARKER"),
        "{exported}"
    );
    Ok(())
}
