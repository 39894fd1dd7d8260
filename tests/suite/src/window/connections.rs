use anyhow::Result;
use serde_json::json;

use super::{DIALOG, LIST};
use penstock_support::cli::Cli;
use penstock_support::window::Window;
use penstock_support::worker::Worker;
use penstock_support::{each, keychain, occurs_in, secured};

async fn guarded_worker() -> Result<Worker> {
    let worker = Worker::start(&[("orders", "RUNNING: RUNNING")]).await?;
    worker.script().authorization = Some("Bearer MARKER");
    Ok(worker)
}

async fn fill_in(window: &Window, url: &str, token: &str) -> Result<()> {
    window.click("Add connection").await?;
    window.fill("Name", "prod").await?;
    window.fill("Worker URLs", url).await?;
    window.click("Bearer token").await?;
    window.fill("Token", token).await
}

async fn from_menu(window: &Window, item: &str) -> Result<()> {
    window.see_none(DIALOG).await?;
    window.click("Connection menu").await?;
    window.click(item).await?;
    window.see(DIALOG, "Cancel").await
}

#[tokio::test]
async fn a_connection_is_added_duplicated_edited_and_removed_with_its_secret_in_the_keychain()
-> Result<()> {
    let (worker, home) = (guarded_worker().await?, Cli::new()?);
    let _keychain = keychain::start(home.folder()).await?;
    let window = Window::open(home.folder(), &[]).await?;
    fill_in(&window, "ftp://wrong", "stale").await?;
    window.click("Save").await?;
    window.see(DIALOG, "is not a worker URL").await?;
    window.fill("Worker URLs", &worker.url).await?;
    window.click("Test").await?;
    window.see(DIALOG, "refused the login").await?;
    window.fill("Token", "MARKER").await?;
    window.click("Production").await?;
    window.click("Save").await?;
    window.see(LIST, "orders Running").await?;

    from_menu(&window, "Duplicate connection").await?;
    window.click("Save").await?;
    window.see(".top-bar", "PROD prod copy Kafka Connect 4.3.1").await?;
    from_menu(&window, "Edit connection").await?;
    window.click("Read-Only Look, but never change anything.").await?;
    window.click("Save").await?;
    window.see(".top-bar", "READ-ONLY").await?;
    window.click_row("Sink").await?;
    window.see_button("Pause", Some("read-only")).await?;

    // Another process finds the secret in the keychain, and nowhere else.
    home.ok(&["list", "-c", "prod copy"]).await?;
    assert!(!occurs_in(home.folder(), "MARKER")?);

    from_menu(&window, "Remove connection").await?;
    window.click("Remove").await?;
    window.see(".top-bar", "PROD prod Kafka Connect").await?;
    assert_eq!(
        each(&home.ok(&["connection", "list"]).await?["connections"], "name"),
        json!(["prod"])
    );
    home.ok(&["list"]).await.map(drop)
}

#[tokio::test]
async fn without_a_keychain_a_secret_lasts_until_the_app_quits() -> Result<()> {
    let (worker, home) = (guarded_worker().await?, Cli::new()?);
    let window = Window::open(home.folder(), &[]).await?;
    fill_in(&window, &worker.url, "MARKER").await?;
    window
        .see(
            DIALOG,
            "No keychain was found on this machine. Secrets are forgotten when Penstock quits",
        )
        .await?;
    window.click("Save").await?;
    window.see(LIST, "orders Running").await?;
    drop(window);
    assert!(!occurs_in(home.folder(), "MARKER")?);

    let window = Window::open(home.folder(), &[]).await?;
    window.see("main", "The password or key is missing").await?;
    window.click("Edit connection").await?;
    window.fill("Token", "MARKER").await?;
    window.click("Save").await?;
    window.see(LIST, "orders Running").await
}

#[tokio::test]
async fn a_secured_cluster_is_set_up_from_its_files_tested_step_by_step_and_shared() -> Result<()> {
    let (lab, home) = (secured(), Cli::new()?);
    let file = |name: &str| lab.file(name).display().to_string();
    let client = home.folder().join("client.properties");
    let lines = [
        format!("bootstrap.servers={}", lab.sasl_tls),
        format!("ssl.truststore.location={}", file("ca.pem")),
        "security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512\nacks=all".to_owned(),
        r#"sasl.jaas.config=a.ScramLoginModule required username="admin" password="admin-secret";"#
            .to_owned(),
    ];
    std::fs::write(&client, lines.join("\n"))?;

    let window = Window::open(home.folder(), &[("ADMIN", "admin-secret")]).await?;
    window.click("Add connection").await?;
    window.fill("Name", "secured").await?;
    window.fill("Worker URLs", &lab.https_url).await?;
    window.click("Basic").await?;
    window.fill("User", "admin").await?;
    window.click("From a variable").await?;
    window.fill("Password", "ADMIN").await?;
    window.click("Import client config…").await?;
    window.open_file(&client).await?;
    window.see(DIALOG, "with 1 secret. Left out: acks").await?;
    window.click("Test").await?;
    window.see(DIALOG, "TCP TLS failed").await?;
    window.see(DIALOG, "Kafka 1 broker").await?;

    window.click("TLS, headers and proxy").await?;
    window.fill("Client cert", &file("client.pem")).await?;
    window.fill("Client key", &file("client.key")).await?;
    window.click("Not at all").await?;
    window.click("Test").await?;
    window.see(DIALOG, "Connect Version 4.3.1").await?;
    window.click("Save").await?;
    window.see(".top-bar", "NOT VERIFIED").await?;

    window.see_none(DIALOG).await?;
    window.press(&["ctrl+k"])?;
    window.see(DIALOG, "Add connection").await?;
    window.write("Export connections")?;
    window.see(DIALOG, "Jump to Commands Export connections").await?;
    window.press(&["Return"])?;
    let shared = String::from_utf8(window.save_as("team.json").await?)?;
    assert!(shared.contains("SCRAM-SHA-512") && !shared.contains("admin-secret"), "{shared}");
    drop(window);

    let colleague = Cli::new()?;
    let window = Window::open(colleague.folder(), &[]).await?;
    window.click("Import connections…").await?;
    window.open_file(&home.folder().join("team.json")).await?;
    window.see(DIALOG, "Import 1 connection? DEV NOT VERIFIED secured").await?;
    window.see(DIALOG, "logs in with your ADMIN").await?;
    window.click("Import").await?;
    window.see("main", "The password or key is missing").await
}
