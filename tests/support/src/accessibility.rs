//! Checks the page that a window shows: by keyboard, and with axe-core against WCAG 2.2 AA and axe's
//! best practices.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::window::Window;

const AXE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../node_modules/axe-core/axe.min.js");
/// A menu, a tooltip or a dialog is put at the end of the page, outside any landmark.
const RUN: &str =
    "return axe.run({ rules: { region: { enabled: false } }, resultTypes: ['violations'] })
    .then(({ violations }) => violations.flatMap(({ id, nodes }) => nodes.slice(0, 2).map((node) =>
        `${id}: ${node.html.slice(0, 160)} ${node.failureSummary.split('\\n')[1]}`)))";

const WATCH_FOCUS: &str = "const reached = new Map(), first = document.activeElement;
    const note = ({ target }) => {
        const around = [target, ...target.querySelectorAll('.line')].map((it) => getComputedStyle(it));
        reached.set(target, around.some((it) => it.outlineStyle !== 'none' || it.boxShadow !== 'none'));
    };
    const scope = document.querySelector('[role=dialog]') ?? document;
    const controls = [...scope.querySelectorAll('button, input, select, textarea, [role=grid]')];
    document.addEventListener('focusin', note);
    window.endTabbing = () => {
        document.removeEventListener('focusin', note);
        first.focus();
        // Within one of these, the arrow keys move.
        const group = (it) => it.closest('[role=tablist], [role=radiogroup]') ?? it;
        const groups = new Set([first, ...reached.keys()].map(group));
        // A list's row may repeat a button of its toolbar, for the mouse.
        const isRepeat = (it) => it.tabIndex < 0 && [...groups].some((stop) => stop.ariaLabel === it.textContent);
        const missed = controls.filter((it) => it.offsetParent && !it.disabled && !groups.has(group(it)) && !isRepeat(it));
        const unseen = controls.filter((it) => reached.get(it) === false);
        const say = (what) => (it) => `${what}: ${it.outerHTML.slice(0, 160)}`;
        return [...missed.slice(0, 2).map(say('Tab misses')), ...unseen.slice(0, 2).map(say('no focus mark'))];
    };
    return controls.length";

impl Window {
    /// Presses Tab all the way round. Returns what it misses, and where it does not show.
    pub async fn keyboard_faults(&self) -> Result<Vec<String>> {
        let controls = self.script(WATCH_FOCUS, &[]).await?.as_u64().context("no count")?;
        // Panels that scroll are stops too.
        self.press(&vec!["Tab"; controls as usize + 6])?;
        tokio::time::sleep(Duration::from_millis(300)).await;
        Ok(serde_json::from_value(self.script("return endTabbing()", &[]).await?)?)
    }

    /// Each rule that is broken, with where and how.
    pub async fn violations(&self) -> Result<Vec<String>> {
        if self.script("return typeof axe", &[]).await? == "undefined" {
            self.script(&std::fs::read_to_string(AXE).context(AXE)?, &[]).await?;
        }
        Ok(serde_json::from_value(self.script(RUN, &[]).await?)?)
    }

    pub async fn check_accessibility(&self) -> Result<()> {
        let violations = self.violations().await?;
        ensure!(violations.is_empty(), "{violations:#?}");
        Ok(())
    }
}
