//! The real app in a real window, on a display of its own, driven through `tauri-driver`.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use penstock_lab::{RunningTest, free_port, until};
use serde_json::{Value, json};

use crate::process::Running;
use crate::screen::Screen;
use crate::{program, scratch};

const PATIENCE: Duration = Duration::from_secs(45);
/// Painting in software takes the cores, so more windows than this only make each other time out.
const MOST_TESTS_WITH_WINDOWS: usize = 4;
pub const DIALOG: &str = "[role=dialog]";
/// A dialog's main button, once it can be pressed.
pub const READY: &str = ".dialog-foot .primary[aria-disabled=false]";
/// The question before typed work is discarded.
pub const QUESTION: &str = "[role=alertdialog]";
/// The least width and height that `tauri.conf.json` allows.
pub const SMALLEST: (u32, u32) = (960, 620);
pub const TITLE: &str = "^Penstock$";

/// Dropping it kills the app with no warning.
pub struct Window {
    client: Client,
    folder: PathBuf,
    /// The app is among the processes that it starts.
    pub driver: Running,
    pub screen: Screen,
}

async fn await_turn() {
    static TESTS: Mutex<Vec<RunningTest>> = Mutex::new(Vec::new());
    let take_turn = || {
        let mut tests = TESTS.lock().unwrap_or_else(PoisonError::into_inner);
        tests.retain(|test| !test.has_ended() && !test.is_current());
        let is_free = tests.len() < MOST_TESTS_WITH_WINDOWS;
        tests.extend(is_free.then(RunningTest::current));
        is_free
    };
    while !take_turn() {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

impl Window {
    /// Opens the app on the same data as the command line that uses `folder`.
    pub async fn open(folder: &Path, env: &[(&str, &str)]) -> Result<Self> {
        Self::of("penstock-desktop", folder, env).await
    }

    /// The same for any built Tauri program.
    pub async fn of(name: &str, folder: &Path, env: &[(&str, &str)]) -> Result<Self> {
        await_turn().await;
        let screen = Screen::start(folder)?;
        let (port, native_port) = (free_port()?.to_string(), free_port()?.to_string());
        let driver = Running::start(
            screen
                .command("tauri-driver")
                .args(["--port", &port, "--native-port", &native_port])
                .envs(env.iter().copied())
                .stdout(Stdio::null())
                .stderr(Stdio::null()),
        )?;
        for port in [&port, &native_port] {
            until("the drivers", async || {
                Ok(tokio::net::TcpStream::connect(format!("127.0.0.1:{port}")).await.ok())
            })
            .await?;
        }
        let options = json!({ "application": program(name) });
        let client = ClientBuilder::new(HttpConnector::new())
            .capabilities([("tauri:options".to_owned(), options)].into_iter().collect())
            .connect(&format!("http://127.0.0.1:{port}"))
            .await?;
        let window = Self { client, folder: folder.to_owned(), driver, screen };
        window.focus(TITLE).await?;
        Ok(window)
    }

    /// The app's home folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub async fn script(&self, body: &str, arguments: &[&str]) -> Result<Value> {
        Ok(self
            .client
            .execute(body, arguments.iter().map(|argument| json!(argument)).collect())
            .await?)
    }

    /// The text of everything that the selector matches, with white space evened out.
    pub async fn text(&self, selector: &str) -> Result<String> {
        let read =
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText).join(' ')";
        let text = self.script(read, &[selector]).await?;
        Ok(text.as_str().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// Waits for the words to show inside the selector.
    pub async fn see(&self, selector: &str, words: &str) -> Result<()> {
        self.eventually(&format!("“{words}” in {selector}"), async || {
            Ok(self.text(selector).await?.contains(words))
        })
        .await
    }

    pub async fn see_none(&self, selector: &str) -> Result<()> {
        // Finding elements fails if one goes while the driver makes its handle.
        let ask = "return document.querySelector(arguments[0]) === null";
        let is_absent = async || Ok(self.script(ask, &[selector]).await? == true);
        self.eventually(&format!("no {selector}"), is_absent).await
    }

    /// Waits until the first line of the element is on screen from end to end, with nothing over it.
    pub async fn see_in_view(&self, selector: &str) -> Result<()> {
        let ask = "const element = document.querySelector(arguments[0]);
            if (!element) return false;
            const { left, right, top, height } = element.getBoundingClientRect();
            const y = top + Math.min(height / 2, 20);
            return [left + 2, right - 2].every((x) => element.contains(document.elementFromPoint(x, y)))";
        let is_in_view = async || Ok(self.script(ask, &[selector]).await? == true);
        self.eventually(&format!("{selector} to be in view"), is_in_view).await
    }

    /// Waits for a button to be enabled, or to be disabled for this reason.
    pub async fn see_button(&self, label: &str, why_not: Option<&str>) -> Result<()> {
        let state = match why_not {
            None => "[aria-disabled=false]".to_owned(),
            Some(reason) => format!("[aria-disabled=true][aria-description*='{reason}']"),
        };
        let selector = format!("main button[aria-label='{label}']{state}");
        self.eventually(&selector, async || {
            Ok(self.client.find(Locator::Css(&selector)).await.is_ok())
        })
        .await
    }

    /// Clicks the control with this text or label. An open dialog's controls come first.
    pub async fn click(&self, label: &str) -> Result<()> {
        let control = "*[self::button or self::label or self::input \
            or @role='textbox' or @role='menuitem' or @class='name']";
        let named = format!(
            "[normalize-space()='{label}' or @aria-label='{label}' or span[normalize-space()='{label}']]"
        );
        let path = format!(
            "(//*[contains(@role, 'dialog')]//{control}{named} | /*[not(//*[@role='dialog'])]//{control}{named})[1]"
        );
        self.click_path(&path).await
    }

    pub async fn click_tab(&self, label: &str) -> Result<()> {
        self.click_path(&format!("//*[@role='tab'][starts-with(., '{label}')]")).await
    }

    pub async fn click_row(&self, words: &str) -> Result<()> {
        self.click_path(&format!("//*[@role='row']/*[@role='gridcell'][contains(., '{words}')]"))
            .await
    }

    async fn click_path(&self, path: &str) -> Result<()> {
        let click = async || {
            let Ok(control) = self.client.find(Locator::XPath(path)).await else {
                return Ok(false);
            };
            if control.click().await.is_ok() {
                return Ok(true);
            }
            // The driver does not scroll to a control that is under a dialog's footer.
            let scroll = "arguments[0].scrollIntoView({ block: 'center' })";
            self.client.execute(scroll, vec![serde_json::to_value(control)?]).await.ok();
            Ok(false)
        };
        self.eventually(&format!("a click on {path}"), click).await
    }

    /// Opens a connector through the palette, by keyboard alone.
    pub async fn jump_to(&self, name: &str) -> Result<()> {
        self.see(".top-bar", "Updated").await?;
        self.press(&["ctrl+k"])?;
        self.see(DIALOG, "Commands").await?;
        self.write(name)?;
        self.see(DIALOG, &format!("Connectors {name}")).await?;
        self.see("[cmdk-item][data-selected=true]", name).await?;
        self.press(&["Return"])?;
        self.see("h1", name).await
    }

    /// Opens a topic's console from the list.
    pub async fn open_topic(&self, topic: &str) -> Result<()> {
        self.see(".top-bar", "Updated").await?;
        self.press(&["t"])?;
        self.fill("Filter topics", topic).await?;
        self.click(topic).await
    }

    /// Clicks an action, and confirms it.
    pub async fn act(&self, label: &str) -> Result<()> {
        self.see_button(label, None).await?;
        self.click(label).await?;
        self.see(DIALOG, "?").await?;
        self.click(label).await?;
        self.see_none(DIALOG).await
    }

    /// Replaces the text of the form field with this label.
    pub async fn fill(&self, label: &str, text: &str) -> Result<()> {
        self.click(label).await?;
        self.press(&["ctrl+a", "BackSpace"])?;
        self.write(text)?;
        let arrived =
            async || Ok(self.script("return document.activeElement.value", &[]).await? == text);
        self.eventually(&format!("{label} to be filled"), arrived).await
    }

    /// Waits for the dialog's drop-down to have these options, run together, and takes the first.
    pub async fn choose_first(&self, options: &str) -> Result<()> {
        let focus = "const list = document.querySelector('[role=dialog] select');
            list.focus();
            return list.textContent";
        self.eventually(options, async || Ok(self.script(focus, &[]).await? == options)).await?;
        self.press(&["Down"])
    }

    /// Takes an option of the drop-down with this label. The list that it opens is outside the page.
    pub async fn choose(&self, label: &str, option: &str) -> Result<()> {
        let choose = "const list = document.querySelector(`select[aria-label='${arguments[0]}']`);
            const option = [...(list?.options ?? [])].find(({ text }) => text === arguments[1]);
            if (!option) return false;
            list.value = option.value;
            return list.dispatchEvent(new Event('change', { bubbles: true }))";
        self.eventually(option, async || Ok(self.script(choose, &[label, option]).await? == true))
            .await
    }

    /// Real key presses, by their X names.
    pub fn press(&self, keys: &[&str]) -> Result<()> {
        self.screen.run("xdotool", &[&["key", "--delay", "60"], keys].concat()).map(drop)
    }

    pub fn write(&self, text: &str) -> Result<()> {
        self.screen.run("xdotool", &["type", "--", text]).map(drop)
    }

    pub async fn clipboard(&self) -> Result<String> {
        until("the clipboard", async || {
            Ok(self.screen.run("xclip", &["-out", "-selection", "clipboard"]).ok())
        })
        .await
    }

    /// Answers the system's save dialog, and returns what was written.
    pub async fn save_as(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.folder.join(name);
        self.answer_dialog("^Save$", &path).await?;
        self.see(".toasts", name).await?;
        Ok(std::fs::read(path)?)
    }

    /// Answers the system's Open dialog.
    pub async fn open_file(&self, path: &Path) -> Result<()> {
        self.answer_dialog("^Open$", path).await
    }

    async fn answer_dialog(&self, title: &str, path: &Path) -> Result<()> {
        self.focus(title).await?;
        // The Open dialog loses what is typed while its path field appears.
        if title == "^Open$" {
            self.press(&["ctrl+l"])?;
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        self.press(&["ctrl+a"])?;
        self.write(&path.to_string_lossy())?;
        // The dialog ignores Enter while it is still looking at the folder.
        self.eventually("the dialog to close", async || {
            let is_open = self.shows(title);
            if is_open {
                self.press(&["Return"])?;
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
            Ok(!is_open)
        })
        .await?;
        self.focus(TITLE).await
    }

    pub fn close(&self) -> Result<()> {
        self.screen.close(TITLE)
    }

    /// It waits for the page's new layout, which would move a button from under a click.
    pub async fn resize(&self, width: u32, height: u32) -> Result<()> {
        self.screen.on_window(TITLE, &["windowsize", &width.to_string(), &height.to_string()])?;
        let has_it = async || Ok(self.script("return innerWidth", &[]).await? == width);
        self.eventually("the new size", has_it).await
    }

    pub async fn shrink(&self) -> Result<()> {
        let (width, height) = SMALLEST;
        self.resize(width, height).await
    }

    pub fn shows(&self, title: &str) -> bool {
        self.screen.on_window(title, &[]).is_ok()
    }

    /// There is no window manager to do this.
    pub async fn focus(&self, title: &str) -> Result<()> {
        self.eventually(&format!("the window {title}"), async || {
            Ok(self.screen.on_window(title, &["windowfocus", "--sync"]).is_ok())
        })
        .await
    }

    pub fn picture(&self) -> Result<Vec<u8>> {
        self.screen.picture(TITLE)
    }

    /// On giving up, leaves a screenshot in the build folder.
    pub async fn eventually(
        &self,
        what: &str,
        mut is_so: impl AsyncFnMut() -> Result<bool>,
    ) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while !is_so().await? {
            if Instant::now() > deadline {
                let path =
                    scratch(&format!("{}.png", std::thread::current().name().unwrap_or("window")));
                // A hidden window has no picture.
                self.picture().and_then(|picture| Ok(std::fs::write(&path, picture)?)).ok();
                bail!(
                    "gave up waiting for {what}. See {}. It shows: {}",
                    path.display(),
                    self.text("body").await?
                );
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Ok(())
    }
}
