// The system's menu bar, and the web view's own context menu.
import { onMenuChoice } from "../api/backend";
import { useDialog } from "../common/Dialog";
import { perform } from "./commands";
import { globalCommands } from "./globalCommands";
import { notify, notifyFailure } from "./toasts";

export function followMenus(): void {
  onMenuChoice(choose).catch(notifyFailure);
  // Away from text it offers only a browser's Back and Reload, which would discard a form.
  window.addEventListener("contextmenu", (event) => {
    const isField = event.target instanceof Element && event.target.matches("input, textarea");
    if (!isField && getSelection()?.isCollapsed !== false) event.preventDefault();
  });
}

/** The menu bar names each global command by its label. */
function choose(label: string): void {
  const command = globalCommands.find((candidate) => candidate.label === label);
  if (useDialog.getState().open) notify({ tone: "quiet", title: "Close the dialog first" });
  else if (command) perform(command);
  else notifyFailure(new Error(`The menu has “${label}”, but the window does not.`));
}
