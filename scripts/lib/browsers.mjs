// The browsers that the page's tests and benchmark drive. None is downloaded.
import { findProgram } from "./shell.mjs";

/**
 * @param {string} variable
 * @param {string[]} names
 * @returns {string}
 */
function findBrowser(variable, ...names) {
  const path = process.env[variable] ?? findProgram(...names);
  if (!path) throw new Error(`This needs ${names[0]}: install it, or set ${variable} to its path.`);
  return path;
}

export const chromiumPath = () => findBrowser("CHROMIUM", "chromium", "chromium-browser", "google-chrome");

export const firefoxPath = () => findBrowser("FIREFOX", "firefox", "firefox-esr");
