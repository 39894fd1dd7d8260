//! The JSON and YAML editors, secrets in an edit, and the question before work is lost.

use anyhow::Result;
use penstock_lab::until;
use serde_json::json;

use super::{DIALOG, HEADING, OPERATIONS};
use penstock_support::cli::Cli;
use penstock_support::lab;
use penstock_support::window::{QUESTION, Window};

const EDITOR: &str = ".cm-content";
/// It comes with the worker's first answer, which moves the form's rows.
const DOCUMENTATION: &str = "Maximum number of tasks";
const MARKED: &str = ".cm-lintRange-error";

async fn editor_of(sink: &str) -> Result<(Cli, Window)> {
    lab().create_topic(sink, 1, &[]).await?;
    lab().create_sink(sink, sink, 1, json!({ "zz.password": "MARKER" })).await?;
    lab().await_states(sink, "RUNNING: RUNNING").await?;
    let home = Cli::on_lab().await?;
    let window = Window::open(home.folder(), &[]).await?;
    window.shrink().await?;
    window.jump_to(sink).await?;
    window.click("Actions").await?;
    window.click("Edit config…").await?;
    window.see(DIALOG, DOCUMENTATION).await?;
    Ok((home, window))
}

#[tokio::test]
async fn the_json_view_marks_errors_and_keeps_a_mask_whole() -> Result<()> {
    let (_home, window) = editor_of("as-json").await?;
    window.click("JSON").await?;
    window.see(".cm-content .secret", "secret").await?;
    window.check_accessibility().await?;
    window.click("Config as JSON").await?;

    // The password is the last key, and its closing quote ends the last line but one.
    window.press(&["ctrl+End", "Up", "End", "Left", "BackSpace"])?;
    window.see(EDITOR, r#""zz.password": """#).await?;
    window.press(&["ctrl+z", "End"])?;
    window.write(r#", "topics": "other""#)?;
    window.see(MARKED, r#""other""#).await?;
    window.see(".code-errors", "topics is set twice").await?;
    window.press(&["BackSpace"; 17])?;
    window.write(r#""buffer.records": "many""#)?;
    window.press(&["Tab"])?;
    window.see(MARKED, r#""many""#).await?;
    window.see(".code-errors", "buffer.records: Invalid value many").await?;
    window.see_none(".cm-focused").await?;

    window.press(&["Escape"])?;
    window.see(QUESTION, "Discard your changes?").await?;
    window.click("Keep editing").await?;
    window.click("Config as JSON").await?;
    window.press(&["ctrl+a"])?;
    let mut config = lab().config("as-json").await?;
    config["zz.password"] = json!("********");
    config["pasted"] = json!(1);
    window.write(&json!({ "name": "as-json", "config": config }).to_string())?;
    window.see(EDITOR, "pasted").await?;
    window.see(".dialog-foot [aria-disabled=false]", "Review").await?;
    window.click("Review…").await?;
    window.see("[aria-label=Changes]", "+ pasted = 1").await?;
    window.screen.run("xdotool", &["mousemove", "20", "300", "click", "1"])?;
    window.click("Keep editing").await?;
    window.see_none(QUESTION).await?;
    window.click("Save").await?;
    window.see(".toasts", "Change config complete").await?;
    let saved = lab().config("as-json").await?;
    assert_eq!([&saved["zz.password"], &saved["pasted"]], ["MARKER", "1"]);
    Ok(())
}

#[tokio::test]
async fn a_secret_is_replaced_and_is_asked_for_again_to_recreate_a_deleted_connector() -> Result<()>
{
    let (home, window) = editor_of("reborn").await?;
    window.click("Replace zz.password").await?;
    window.fill("zz.password", "SECOND").await?;
    window.see(DIALOG, "The secret will be replaced.").await?;
    window.click("Review…").await?;
    window.see("[aria-label=Changes]", "zz.password: the secret will be replaced").await?;
    window.click("Save").await?;
    window.see(OPERATIONS, "zz.password: the secret was replaced").await?;
    assert_eq!(lab().config("reborn").await?["zz.password"], "SECOND");

    home.ok(&["delete", "reborn", "--yes"]).await?;
    window.click("Back to the list").await?;
    window.click("Connection menu").await?;
    window.click("Deleted connectors…").await?;
    window.click("reborn").await?;
    window.click("Config history").await?;
    window.see("[aria-label='Config history']", "Version 1").await?;
    window.click("Recreate…").await?;
    window.see(DIALOG, DOCUMENTATION).await?;
    window.fill("Find or add a key", "zz.password").await?;
    window.see(DIALOG, "The secret is missing").await?;
    window.click("Replace zz.password").await?;
    window.fill("zz.password", "THIRD").await?;
    window.click("Review…").await?;
    window.see(DIALOG, "+ topics = reborn").await?;
    window.click("Create").await?;
    window.see(HEADING, "reborn Running").await?;
    assert_eq!(lab().config("reborn").await?["zz.password"], "THIRD");
    Ok(())
}

#[tokio::test]
async fn a_running_source_is_not_rewound_by_an_untouched_form() -> Result<()> {
    let file = lab().folder.join("untouched.txt");
    std::fs::write(&file, "one\ntwo\n")?;
    let config =
        json!({ "connector.class": "FileStreamSource", "file": file, "topic": "untouched" });
    lab().create_connector("untouched", config).await?;
    let home = Cli::on_lab().await?;
    until("a commit", async || {
        let shown = home.run(&["offsets", "untouched", "--json"]).await?.stdout;
        Ok(shown.contains(r#""position":8"#).then_some(()))
    })
    .await?;
    let window = Window::open(home.folder(), &[]).await?;
    window.shrink().await?;
    window.jump_to("untouched").await?;
    window.click("Offsets").await?;
    window.click("Change offsets…").await?;
    window.see(EDITOR, r#"{"position":8}"#).await?;
    window.see(".dialog-foot [aria-disabled=true]", "Preview").await?;

    window.click("Offsets as JSON").await?;
    window.press(&["ctrl+End", "Up", "Up", "End", "Left", "BackSpace", "4"])?;
    window.see(".dialog-foot [aria-disabled=false]", "Preview").await?;
    window.click("Preview").await?;
    window.see(DIALOG, r#"{"position":8} {"position":4}"#).await?;
    window.press(&["Escape"])?;
    window.click("Discard").await?;
    window.see_none(DIALOG).await
}

#[tokio::test]
async fn closing_the_window_over_typed_work_asks_first() -> Result<()> {
    const QUIT: &str = "^Quit Penstock";
    let (_home, window) = editor_of("half-typed").await?;
    window.fill("tasks.max", "7").await?;
    window.press(&["Escape"])?;
    window.click("Keep editing").await?;
    window.close()?;
    window.focus(QUIT).await?;
    window.press(&["Escape"])?;
    window.eventually("the question to close", async || Ok(!window.shows(QUIT))).await?;
    let typed = "return [...document.querySelectorAll('input')].some((it) => it.value === '7')";
    assert_eq!(window.script(typed, &[]).await?, true);
    Ok(())
}
