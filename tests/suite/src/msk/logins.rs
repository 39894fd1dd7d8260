use std::fs;
use std::os::unix::fs::PermissionsExt as _;
use std::path::Path;

use anyhow::Result;
use penstock_lab::msk::{Aws, Connector, SSO_TOKEN};
use serde_json::json;

use penstock_support::aws::{account, keys};
use penstock_support::cli::Cli;
use penstock_support::{assert_says, keychain, occurs_in};

const KEYS_IN_THE_ENVIRONMENT: [(&str, &str); 2] =
    [("AWS_ACCESS_KEY_ID", "AKIAFROMENV"), ("AWS_SECRET_ACCESS_KEY", "MARKER-secret")];

const PRINT_KEYS: &str = r#"echo '{"Version": 1, "AccessKeyId": "ASIAHELPED", "SecretAccessKey": "MARKER", "SessionToken": "t", "Expiration": "2999-01-01T00:00:00+00:00"}'"#;

fn write_program(path: &Path, script: &str) -> Result<()> {
    fs::write(path, format!("#!/bin/sh\n{script}\n"))?;
    Ok(fs::set_permissions(path, fs::Permissions::from_mode(0o755))?)
}

/// The one key that signed a whole `list`.
async fn signer(cli: &Cli, aws: &Aws, connection: &str) -> Result<String> {
    aws.world().calls.clear();
    cli.ok(&["-c", connection, "list"]).await?;
    let world = aws.world();
    let calls = world.calls.iter().filter(|call| call.permission != "sts:AssumeRole");
    let mut keys: Vec<String> = calls.map(|call| call.access_key.clone()).collect();
    keys.dedup();
    assert_eq!(keys.len(), 1, "{keys:?}");
    Ok(keys.remove(0))
}

#[tokio::test]
async fn the_chosen_login_is_the_one_used_whatever_the_environment_holds() -> Result<()> {
    let aws = account([Connector::sink("orders")]).await?;
    let role = "[profile role]
        role_arn = arn:aws:iam::111122223333:role/on-call
        source_profile = ops
        endpoint_url = {URL}";
    let config = [keys("ops", "AKIAOPS"), keys("other", "AKIAOTHER"), role.into()].concat();
    let mut cli = Cli::with_aws_config(&aws, &config)?;
    for profile in ["ops", "role", "missing"] {
        cli.add_msk(profile, &aws, &["--profile", profile]).await?;
    }
    cli.add_msk("environment", &aws, &[]).await?;
    assert_says(
        &cli.error(1, &["-c", "environment", "list"]).await?["message"],
        "no AWS credentials",
    );
    cli.env.push(("AWS_PROFILE", "other"));
    assert_eq!(signer(&cli, &aws, "environment").await?, "AKIAOTHER");

    cli.env.extend(KEYS_IN_THE_ENVIRONMENT);
    assert_eq!(signer(&cli, &aws, "environment").await?, "AKIAFROMENV");
    assert_eq!(signer(&cli, &aws, "ops").await?, "AKIAOPS");
    assert!(signer(&cli, &aws, "role").await?.starts_with("ASIA"));
    assert_eq!(
        aws.world().calls_to("sts:AssumeRole").iter().map(|it| &it.access_key).collect::<Vec<_>>(),
        ["AKIAOPS"]
    );
    assert_says(
        &cli.error(1, &["-c", "missing", "list"]).await?["message"],
        "no profile “missing”",
    );
    aws.world().denied = vec!["sts:AssumeRole"];
    assert_says(&cli.error(1, &["-c", "role", "list"]).await?["message"], "sts:AssumeRole");

    let data = cli.folder().join("penstock");
    assert!(!occurs_in(&data, "MARKER")? && !occurs_in(&data, "secret-of-")?);
    Ok(())
}

#[tokio::test]
async fn an_sso_login_works_until_it_expires_and_then_says_what_to_run() -> Result<()> {
    let aws = account([Connector::sink("orders")]).await?;
    let config = "[profile on-call]
        sso_session = shop
        sso_account_id = 111122223333
        sso_role_name = OnCall
        endpoint_url = {URL}
        [sso-session shop]
        sso_start_url = https://shop.example/start
        sso_region = eu-west-1";
    let cli = Cli::with_aws_config(&aws, config)?;
    cli.add_msk("test", &aws, &["--profile", "on-call"]).await?;
    let is_told_what_to_run = async || {
        let error = cli.error(1, &["list"]).await?;
        assert_eq!(error["code"], "login-refused", "{error}");
        assert_says(&error["remedy"], "aws sso login --profile on-call");
        anyhow::Ok(())
    };
    is_told_what_to_run().await?;

    // The file is named after the SHA-1 of the session's name.
    let cache = cli.folder().join(".aws/sso/cache");
    fs::create_dir_all(&cache)?;
    let log_in = |token: &str, until: &str| {
        let login = json!({ "accessToken": token, "expiresAt": until, "region": "eu-west-1" });
        fs::write(cache.join("5042d146667518a1a5017644946b8650aafca44c.json"), login.to_string())
    };
    log_in(SSO_TOKEN, "2999-01-01T00:00:00Z")?;
    assert_eq!(signer(&cli, &aws, "test").await?, "ASIAFROMSSO");
    log_in(SSO_TOKEN, "2020-01-01T00:00:00Z")?;
    is_told_what_to_run().await?;
    log_in("signed-out", "2999-01-01T00:00:00Z")?;
    is_told_what_to_run().await
}

#[tokio::test]
async fn a_profile_that_would_ask_the_host_is_refused_before_any_call() -> Result<()> {
    let aws = account([]).await?;
    for source in ["Ec2InstanceMetadata", "EcsContainer"] {
        let config = format!(
            "[profile host]\nrole_arn = arn:aws:iam::1:role/r\ncredential_source = {source}"
        );
        let cli = Cli::with_aws_config(&aws, &config)?;
        cli.add_msk("test", &aws, &["--profile", "host"]).await?;
        assert_says(&cli.error(1, &["list"]).await?["message"], "which Penstock never asks");
    }
    assert!(aws.world().calls.is_empty());
    Ok(())
}

#[tokio::test]
async fn keys_are_kept_in_the_keychain_and_shared_without_their_secret() -> Result<()> {
    let aws = account([Connector::sink("orders")]).await?;
    let cli = Cli::with_aws_config(&aws, "")?;
    let _keychain = keychain::start(cli.folder()).await?;
    for (name, id) in [("good", "AKIATYPED"), ("revoked", "AKIAREVOKED")] {
        cli.add_msk(name, &aws, &["--access-key-id", id, "--secret-key-env", "UNSET"]).await?;
        assert_eq!(cli.error(1, &["-c", name, "list"]).await?["code"], "secret-missing");
        fs::write(cli.folder().join("typed"), "MARKER-secret\n")?;
        let mut command = cli.command(&["connection", "secret", name, "aws"]);
        assert!(
            command.stdin(fs::File::open(cli.folder().join("typed"))?).output()?.status.success()
        );
    }
    assert_eq!(signer(&cli, &aws, "good").await?, "AKIATYPED");
    let tested = cli.exits(1, &["connection", "test", "revoked"]).await?;
    assert_eq!(tested["error"]["code"], "login-refused");

    let exported = cli.run(&["connection", "export"]).await?.stdout;
    assert!(!exported.contains("MARKER") && !occurs_in(&cli.folder().join("penstock"), "MARKER")?);
    let colleague = Cli::new()?;
    fs::write(colleague.folder().join("team.json"), &exported)?;
    colleague.ok(&["connection", "import", "team.json"]).await?;
    assert_eq!(colleague.run(&["connection", "export"]).await?.stdout, exported);
    Ok(())
}

#[tokio::test]
async fn a_helper_gives_credentials_and_one_that_hangs_is_killed() -> Result<()> {
    let aws = account([Connector::sink("orders")]).await?;
    let config = "[profile helped]
        credential_process = ./helper --account 'shop prod'
        [profile role]
        role_arn = arn:aws:iam::111122223333:role/on-call
        source_profile = helped
        endpoint_url = {URL}
        [profile own-role]
        role_arn = arn:aws:iam::111122223333:role/on-call
        source_profile = own-role
        credential_process = ACCOUNT=shop ./helper --account 'shop prod'
        endpoint_url = {URL}";
    let cli = Cli::with_aws_config(&aws, config)?;
    let helper = cli.folder().join("helper");
    write_program(&helper, &format!("test \"$2\" = 'shop prod' && {PRINT_KEYS}"))?;
    for profile in ["helped", "role", "own-role"] {
        cli.add_msk(profile, &aws, &["--profile", profile]).await?;
    }
    assert_eq!(signer(&cli, &aws, "helped").await?, "ASIAHELPED");
    for role in ["role", "own-role"] {
        assert_ne!(signer(&cli, &aws, role).await?, "ASIAHELPED");
        assert_eq!(aws.world().calls_to("sts:AssumeRole")[0].access_key, "ASIAHELPED");
    }

    write_program(&helper, "echo MARKER")?;
    let error = cli.error(1, &["-c", "helped", "list"]).await?;
    assert_says(&error["detail"], "did not print credentials");
    assert!(!error.to_string().contains("MARKER"));

    write_program(&helper, "echo $$ > helper.pid; exec sleep 300")?;
    assert_says(&cli.error(1, &["-c", "role", "list"]).await?["message"], "took too long");
    let id = fs::read_to_string(cli.folder().join("helper.pid"))?;
    penstock_lab::until("the helper's end", async || {
        // A process that has ended has no command line, even before it is reaped.
        let command = fs::read(format!("/proc/{}/cmdline", id.trim())).unwrap_or_default();
        Ok(command.is_empty().then_some(()))
    })
    .await
}

#[tokio::test]
async fn a_profile_made_by_aws_login_is_read_through_the_aws_command_line() -> Result<()> {
    let aws = account([Connector::sink("orders")]).await?;
    let config = "[profile console]\nlogin_session = arn:aws:iam::111122223333:user/on-call";
    let mut cli = Cli::with_aws_config(&aws, config)?;
    cli.add_msk("test", &aws, &["--profile", "console"]).await?;
    // Only the test's own folder is searched, so a real AWS command line is never run.
    cli.env.push(("PATH", "."));
    assert_says(&cli.error(1, &["list"]).await?["remedy"], "needs the AWS command line");

    let program = cli.folder().join("aws");
    let expected = "configure export-credentials --format process --profile=console";
    write_program(&program, &format!("test \"$*\" = '{expected}' && {PRINT_KEYS}"))?;
    assert_eq!(signer(&cli, &aws, "test").await?, "ASIAHELPED");
    write_program(&program, "echo 'Your session has expired.' >&2; exit 253")?;
    assert_says(&cli.error(1, &["list"]).await?["remedy"], "aws login --profile console");
    Ok(())
}
