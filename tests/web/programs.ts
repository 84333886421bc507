import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

function findProgram(variable: string, names: string[], application: string): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = [process.env[variable], ...names.flatMap((name) => folders.map((folder) => join(folder, name)))];
  const found = [...candidates, `/Applications/${application}`].find((path) => path && existsSync(path));
  if (!found) throw new Error(`These tests need ${names[0]}: install it, or set ${variable} to its path.`);
  return found;
}

export const chromiumPath = () =>
  findProgram("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"], "Google Chrome.app/Contents/MacOS/Google Chrome");

export const firefoxPath = () => findProgram("FIREFOX", ["firefox", "firefox-esr"], "Firefox.app/Contents/MacOS/firefox");
