import { preload } from "onnxsmith";
import { createRoot } from "react-dom/client";
import { warnOfUnsavedEdits } from "./actions/documents.js";
import { openServedModel } from "./actions/open-model.js";
import { App } from "./shell/App.js";
import { runShortcut } from "./shell/shortcuts.js";
import { startTheme } from "./state/theme.js";

/** Filling the offline cache waits, so that it does not compete with opening the first model. */
const OFFLINE_DELAY_MILLISECONDS = 1500;

function keepForOfflineUse(): void {
  // Browsers offer service workers only on HTTPS and loopback, and may refuse them there. The page works without.
  if ("serviceWorker" in navigator) navigator.serviceWorker.register("./offline.js").catch(() => undefined);
}

async function start(): Promise<void> {
  // Opening a model reports a core that cannot be loaded.
  const core = preload(headStart).catch(() => undefined);
  if (headStart.served) {
    void openServedModel(headStart.served);
    // The worker needs this thread until it has the model. Then the page is built while that is read.
    await core;
    await new Promise((resolve) => setTimeout(resolve));
  }
  startTheme();
  addEventListener("keydown", runShortcut);
  addEventListener("beforeunload", warnOfUnsavedEdits);
  createRoot(document.getElementById("root") as HTMLElement).render(<App />);
  setTimeout(keepForOfflineUse, OFFLINE_DELAY_MILLISECONDS);
}

// An await at the top level would make the bundler split the start into many files.
void start();
