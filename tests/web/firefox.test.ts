// Playwright cannot drive a stock Firefox, so this uses Puppeteer over WebDriver BiDi.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { launch } from "puppeteer-core";
import { expect, onTestFinished, test } from "vitest";
import { expectSameResults, runInOrt } from "../support/judges.js";
import { modelFrom, temporaryFolder } from "../support/models.js";
import { classifier, images } from "./models.js";
import { firefoxPath } from "../../scripts/lib/browsers.mjs";
import { serveSite } from "./site-server.js";

const patience = { timeout: 90_000 };

test("the main flow works in Firefox", async () => {
  const downloads = temporaryFolder();
  const site = await serveSite();
  onTestFinished(() => site.close());
  const browser = await launch({
    ...patience,
    browser: "firefox",
    executablePath: firefoxPath(),
    defaultViewport: { width: 1280, height: 800 },
    extraPrefsFirefox: { "browser.download.folderList": 2, "browser.download.dir": downloads },
  });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(patience.timeout);
  const faults: unknown[] = [];
  page.on("pageerror", (error) => faults.push(error));
  const withText = (tag: string, text: string) => `::-p-xpath(//${tag}[not(@disabled)][normalize-space()="${text}"])`;
  const click = (text: string) => page.locator(withText("button", text)).click();
  const type = async (label: string, text: string) => {
    await page.locator(`input[aria-label="${label}"]`).click({ count: 3 });
    await page.keyboard.type(`${text}\n`);
  };

  await page.goto(site.address);
  await page.waitForSelector(".drop-zone");
  await page.evaluate(
    (bytes) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([Uint8Array.from(bytes)], "model.onnx"));
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    },
    [...(await (await modelFrom(classifier())).toBytes())],
  );
  await type("Axis 0 of x", "N");
  await page.waitForSelector(withText("button", "History1"));
  await click("Tables");
  await type("Values of scale", "-3");
  await page.waitForSelector(withText("button", "History2"));
  await click("Split");
  await page.waitForSelector("[role=tree][aria-busy=false]");
  const relu = (await (await page.waitForSelector('[aria-label="Relu relu"]'))?.boundingBox())!;
  await page.mouse.click(relu.x + relu.width / 2, relu.y + relu.height + 14);
  await click("Open parts");
  await page.waitForSelector('[aria-label="output activated"]');
  await click("Merge");
  await click("Merge in series");
  await page.waitForSelector(withText("h2", "merged.onnx"));
  await click("Download");

  const path = join(downloads, "merged.onnx");
  await expect.poll(() => existsSync(path) && readFileSync(path).length > 0, patience).toBe(true);
  const reference = await modelFrom(classifier("-3.0").replaceAll("float[1,", "float[3,").replace("{1, 8}", "{3, 8}"));
  expectSameResults(
    await runInOrt(new Uint8Array(readFileSync(path)), images(3)),
    await runInOrt(reference, images(3)),
  );
  expect(faults).toEqual([]);
});
