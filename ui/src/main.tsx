import "@fontsource-variable/inter";
import "@fontsource-variable/jetbrains-mono";
import "./common/styles/tokens.css";
import "./common/styles/base.css";
import "./common/styles/controls.css";
import "./common/styles/states.css";
import "./common/styles/lists.css";
import "./common/styles/overlays.css";
import "./common/styles/fields.css";

import { QueryClientProvider } from "@tanstack/react-query";
import { Tooltip } from "radix-ui";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";

import { followChanges, queryClient } from "./api/queries";
import { listenForKeys } from "./common/commands";
import { App } from "./shell/App";
import { ErrorBoundary } from "./shell/ErrorBoundary";
import { whenReadyToDraw } from "./shell/launch";
import { followMenus } from "./shell/menus";
import { reportUnsavedWork } from "./shell/quitting";
import { applyTheme } from "./shell/theme";

const ready = whenReadyToDraw();
applyTheme();
listenForKeys();
await ready;
void followChanges();
followMenus();
reportUnsavedWork();

const root = document.getElementById("root");
if (root) {
  createRoot(root).render(
    <StrictMode>
      <QueryClientProvider client={queryClient}>
        <Tooltip.Provider delayDuration={250}>
          <ErrorBoundary>
            <App />
          </ErrorBoundary>
        </Tooltip.Provider>
      </QueryClientProvider>
    </StrictMode>,
  );
}
