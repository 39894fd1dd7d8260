use anyhow::Result;
use penstock_lab::{Message, converted_row};
use serde_json::{Value, json};

use super::{RECORD, RECORDS};
use crate::real::registry::{cli_with, mixed_topic};
use penstock_support::cli::Cli;
use penstock_support::window::Window;
use penstock_support::{assert_says, each, lab, registry};

const RESULTS: &str = "[aria-label=Results]";

async fn console_of(home: &Cli, topic: &str) -> Result<Window> {
    let window = Window::open(home.folder(), &[]).await?;
    window.open_topic(topic).await?;
    Ok(window)
}

#[tokio::test]
async fn a_topic_is_tailed_searched_and_exported() -> Result<()> {
    let order = |n: i64| Message {
        partition: (n % 2) as i32,
        ..Message::new(format!("o-{n}"), json!({ "total": n }).to_string())
    };
    lab().create_topic("searched", 2, &[]).await?;
    lab().produce("searched", (0..3000).map(order))?;
    let home = Cli::on_lab().await?;
    let window = console_of(&home, "searched").await?;
    window.see(RESULTS, "60 records, to the end").await?;
    lab().produce("searched", [order(3000)])?;
    window.see(RECORDS, "o-3000").await?;

    window.click("Earliest").await?;
    window.see(RESULTS, "500 records, 2,501 to go").await?;
    window.click("Load more").await?;
    window.see(RESULTS, "1,000 records, 2,001 to go").await?;

    window.fill("Filter", ".total >").await?;
    window.press(&["Return"])?;
    window.see(RESULTS, "The filter cannot be used").await?;
    window.fill("Filter", ".total % 1000 == 7").await?;
    window.fill("Contains", "O-2").await?;
    window.press(&["Return"])?;
    window.see(RESULTS, "1 found in 3,001 records, to the end").await?;
    window.click("Export").await?;
    let lines = String::from_utf8(window.save_as("found.jsonl").await?)?;
    let lines: Vec<Value> = lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    assert_eq!(each(&json!(lines), "value"), json!([r#"{"total":2007}"#]));
    Ok(())
}

#[tokio::test]
async fn decoded_records_keep_their_bytes_and_an_undecodable_one_says_why() -> Result<()> {
    mixed_topic("decoded").await?;
    let home = cli_with(&registry().url).await?;
    let window = console_of(&home, "decoded").await?;
    window.see(RESULTS, "6 records, to the end").await?;
    window.click_row("k0").await?;
    window.see(RECORD, r#"{ "note": "hi!", "total": { "cents": 75, "currency": "GBP" } }"#).await?;
    window.see(RECORD, "13 bytes · Avro, schema").await?;
    window.click("Hex").await?;
    window.see(RECORD, "02 06 68").await?;
    window.click_row("k4").await?;
    window.see(RECORD, "00 00 0f 42 3f 61 62 63").await?;
    window.see(RECORD, "Not decoded: the registry has no schema 999999.").await
}

#[tokio::test]
async fn debeziums_types_are_shown_and_searched_as_people_write_them() -> Result<()> {
    lab().create_topic("dated", 1, &[]).await?;
    let avro = registry().converted_row("dated", &[]).await?;
    let json = converted_row("dated", "org.apache.kafka.connect.json.JsonConverter", &[]).await?;
    lab().produce("dated", [avro, json])?;
    let home = cli_with(&registry().url).await?;
    let window = console_of(&home, "dated").await?;
    window.see(RECORDS, r#""day":"2024-02-29","opens":"09:30:00""#).await?;
    window
        .fill("Filter", r#".after | .rate == 0.075 and .paid == "2024-02-29T12:34:56.5""#)
        .await?;
    window.press(&["Return"])?;
    window.see(RESULTS, "1 found").await?;
    window.click("Export").await?;
    let line: Value = serde_json::from_slice(&window.save_as("dated.jsonl").await?)?;
    assert_says(&line["value"], r#""day":19782"#);

    window.fill("Filter", r#".payload.after | .day == "2024-02-29" and .total == 12.50"#).await?;
    window.press(&["Return"])?;
    window.see(RECORDS, r#"{"schema":"#).await
}

#[tokio::test]
async fn a_search_from_the_latest_records_says_what_it_leaves_out() -> Result<()> {
    lab().create_topic("mostly-older", 1, &[]).await?;
    lab().produce("mostly-older", penstock_support::numbered(0..300))?;
    let home = Cli::on_lab().await?;
    let window = Window::open(home.folder(), &[]).await?;
    window.open_topic("mostly-older").await?;
    window.fill("Contains", "v1").await?;
    window.press(&["Return"])?;
    window.see("main", "This searches only the latest 60").await?;
    window.click("Search the whole topic").await?;
    window.see("[aria-label=Results]", "111 found in 300 records").await
}
