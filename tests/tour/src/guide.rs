//! What is done at each screen.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use penstock_support::window::{DIALOG, QUESTION, SMALLEST, Window};

const MANUAL: &str = "docs/images";
const LARGE: (&str, u32, u32) = ("large", 1440, 900);
const SMALL: (&str, u32, u32) = ("small", SMALLEST.0, SMALLEST.1);
/// The page follows its frame, and no menu can be used while a dialog is open.
const SYSTEM_THEME: &str =
    "return __TAURI_INTERNALS__.invoke('set_theme', { theme: arguments[0] })";
/// A list's cell or a control that is beyond the window's side, or a dialog's that is below its end.
/// A graph scrolls sideways.
const CUT_OFF: &str = "return [...document.querySelectorAll('button, input, select, .line > *')]
    .filter((part) => {
        const { right, bottom } = part.getBoundingClientRect();
        if (part.closest('.dialog-foot') && bottom > innerHeight) return true;
        return right > innerWidth && !part.closest('.graph');
    })
    .slice(0, 2).map((part) => part.outerHTML.slice(0, 160)).join(' ')";

pub struct Guide {
    every_picture: Option<PathBuf>,
    only: Vec<String>,
    faults: usize,
}

impl Guide {
    pub fn new(every_picture: Option<PathBuf>, only: Vec<String>) -> Self {
        Self { every_picture, only, faults: 0 }
    }

    /// A stretch that cannot be finished is a fault, and the next is still tried.
    pub async fn follow(
        &mut self,
        window: &Window,
        stretch: impl AsyncFnOnce(&mut Self, &Window) -> Result<()>,
    ) -> Result<()> {
        let name = std::any::type_name_of_val(&stretch);
        if !self.only.is_empty() && !self.only.iter().any(|part| name.contains(part)) {
            return Ok(());
        }
        if let Err(error) = stretch(self, window).await {
            println!("stuck: {error:#}");
            self.faults += 1;
            window.press(&["Escape"])?;
            if window.text(QUESTION).await?.is_empty() {
                window.press(&["Escape"])?;
            } else {
                window.click("Discard").await?;
            }
        }
        Ok(())
    }

    /// Checks the screen that shows. If the manual has a picture of this name, that is renewed.
    pub async fn look(&mut self, window: &Window, name: &str) -> Result<()> {
        window.see_none(".skeleton").await?;
        window.screen.run("xdotool", &["mousemove", "110", "540"])?;
        let mut faults = Vec::new();
        for (theme, (size, width, height)) in
            [("dark", LARGE), ("dark", SMALL), ("light", SMALL), ("light", LARGE)]
        {
            window.script(SYSTEM_THEME, &[theme]).await?;
            window.see_none(&format!("html:not([data-theme={theme}])")).await?;
            window.resize(width, height).await?;
            tokio::time::sleep(Duration::from_millis(400)).await;
            if size == SMALL.0 {
                faults.extend(window.violations().await?);
                let cut_off = window.script(CUT_OFF, &[]).await?;
                faults.extend((cut_off != "").then(|| format!("cut off: {cut_off}")));
            }
            if let Some(folder) = &self.every_picture {
                fs::create_dir_all(folder)?;
                fs::write(folder.join(format!("{name}-{size}-{theme}.png")), window.picture()?)?;
            }
        }
        let in_the_manual = Path::new(MANUAL).join(format!("{name}.png"));
        if in_the_manual.exists() {
            fs::write(in_the_manual, window.picture()?)?;
        }
        faults.extend(window.keyboard_faults().await?);
        faults.sort();
        faults.dedup();
        println!("{name}: {}", if faults.is_empty() { "fine".into() } else { faults.join("\n  ") });
        self.faults += faults.len();
        Ok(())
    }

    /// Looks at a dialog once it has these words, and closes it.
    pub async fn dialog(&mut self, window: &Window, name: &str, words: &str) -> Result<()> {
        window.see(DIALOG, words).await?;
        self.look(window, name).await?;
        window.press(&["Escape"])?;
        window.see_none(DIALOG).await
    }

    pub fn finish(self) -> Result<()> {
        ensure!(self.faults == 0, "{} faults were found", self.faults);
        Ok(())
    }
}
