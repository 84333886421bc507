// The browsers that the page's tests and benchmark drive.
import { existsSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { findProgram } from "./shell.mjs";
import { cache, ensureEnvironment } from "./toolchain.mjs";

/** @typedef {"chromium" | "firefox"} BrowserName */

// Apart from the toolchain, since most machines have a Firefox and building needs none.
const fetchedFirefox = join(cache, "firefox-1/firefox");
const applications = "/Applications";

/** @type {Record<BrowserName, () => string | undefined>} */
const finders = {
  chromium: () =>
    process.env.CHROMIUM ??
    findProgram("chromium", "chromium-browser", "google-chrome") ??
    [`${applications}/Google Chrome.app/Contents/MacOS/Google Chrome`].find(existsSync),
  firefox: () =>
    process.env.FIREFOX ??
    findProgram("firefox", "firefox-esr") ??
    [`${applications}/Firefox.app/Contents/MacOS/firefox`, fetchedFirefox].find(existsSync),
};

export const browserNames = /** @type {BrowserName[]} */ (Object.keys(finders));

/** @param {BrowserName} name */
export const hasBrowser = (name) => Boolean(finders[name]());

/** @param {BrowserName} name */
function pathOf(name) {
  const path = finders[name]();
  if (!path) throw new Error(`This needs ${name}: install it, or set ${name.toUpperCase()} to its path.`);
  return path;
}

export const chromiumPath = () => pathOf("chromium");
export const firefoxPath = () => pathOf("firefox");

/** Says in which browsers the page is tested, and how to add the others. */
export function describeBrowsers() {
  const describe = (/** @type {BrowserName} */ name) =>
    hasBrowser(name)
      ? `Tests in ${name}: with ${pathOf(name)}.`
      : `Tests in ${name}: LEFT OUT. Install it, or set ${name.toUpperCase()} to its path.`;
  return browserNames.map(describe).join("\n");
}

/** conda-forge has no Chromium. */
export function ensureFirefox() {
  if (finders.firefox() !== undefined) return;
  // The package leaves it to the system to have GTK, sound and fonts, and does not look for them beside itself.
  const libraries = process.platform === "linux" ? ["gtk3", "alsa-lib", "dbus", "fonts-conda-forge"] : [];
  ensureEnvironment(dirname(fetchedFirefox), ["firefox", ...libraries]);
  const program = process.platform === "linux" ? "bin/FirefoxApp/firefox" : "bin/firefox";
  const launcher = `#!/bin/sh\nhere=$(dirname "$0")\nLD_LIBRARY_PATH="$here/lib" exec "$here/${program}" "$@"\n`;
  writeFileSync(fetchedFirefox, launcher, { mode: 0o755 });
}
