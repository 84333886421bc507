import { preload } from "onnxsmith";
import { createRoot } from "react-dom/client";
import { warnOfUnsavedEdits } from "./actions/documents.js";
import { openServedModel } from "./actions/open-model.js";
import { App } from "./shell/App.js";
import { runShortcut } from "./shell/commands.js";
import { setState } from "./state/store.js";
import { startTheme } from "./state/theme.js";

/** Filling the offline cache waits, so that it does not compete with opening the first model. */
const OFFLINE_DELAY_MILLISECONDS = 1500;

function keepForOfflineUse(): void {
  // Browsers offer service workers only on HTTPS and loopback, and may refuse them there. The page works without.
  if ("serviceWorker" in navigator) navigator.serviceWorker.register("./offline.js").catch(() => undefined);
}

// Opening a model reports a core that cannot be loaded.
preload().catch(() => undefined);
void openServedModel().then(() => setState({ started: true }));
startTheme();
addEventListener("keydown", runShortcut);
addEventListener("beforeunload", warnOfUnsavedEdits);
createRoot(document.getElementById("root") as HTMLElement).render(<App />);
setTimeout(keepForOfflineUse, OFFLINE_DELAY_MILLISECONDS);
