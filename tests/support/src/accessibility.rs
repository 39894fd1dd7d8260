//! Checks the page that a window shows with axe-core, against WCAG 2.2 AA and axe's best practices.

use anyhow::{Context, Result, ensure};

use crate::window::Window;

const AXE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../node_modules/axe-core/axe.min.js");
/// A menu, a tooltip or a dialog is put at the end of the page, outside any landmark.
const RUN: &str =
    "return axe.run({ rules: { region: { enabled: false } }, resultTypes: ['violations'] })
    .then(({ violations }) => violations.flatMap(({ id, nodes }) => nodes.slice(0, 2).map((node) =>
        `${id}: ${node.html.slice(0, 160)} ${node.failureSummary.split('\\n')[1]}`)))";

impl Window {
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
