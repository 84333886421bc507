// One headless Chromium, which gives each measurement a fresh profile.
import { setTimeout } from "node:timers/promises";
import { chromium } from "playwright-core";
import { chromiumPath } from "../../scripts/lib/browsers.mjs";

/** @typedef {import("playwright-core").Page} Page */

/** A new profile keeps two cores busy for about a second, which is no page's doing. */
const PROFILE_START_MILLISECONDS = 2000;

// Nothing but loopback resolves. Routing requests through Playwright would block them too, but slows every one.
const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
export const browser = await chromium.launch({ executablePath: chromiumPath(), args });

/**
 * Gives `use` a blank page with nothing cached, and the address of a server that is starting.
 * @template Result
 * @param {Promise<import("./viewers.mjs").Server>} starting
 * @param {(page: Page, address: string) => Promise<Result>} use
 */
export async function withPage(starting, use) {
  const { address, stop } = await starting;
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  page.setDefaultTimeout(600_000);
  try {
    await setTimeout(PROFILE_START_MILLISECONDS);
    return await use(page, address);
  } finally {
    await page.close();
    stop();
  }
}
