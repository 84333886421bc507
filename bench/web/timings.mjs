// What is measured in the page.
import { statSync } from "node:fs";
import { withPage } from "./browser.mjs";
import { onnxsmith } from "./viewers.mjs";

/** @typedef {import("playwright-core").Page} Page */

const PANNED_FRAMES = 120;

/**
 * Runs in the page: notes when the frame that first holds the picture has been drawn.
 * @param {string} selector
 */
function watchForPicture(selector) {
  const firstPicture = new Promise((resolve) => {
    /** @returns {unknown} */
    const look = () =>
      document.querySelector(selector) ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look);
    look();
  });
  Object.assign(globalThis, { firstPicture });
}

/**
 * Milliseconds from the start of navigation, so the page's own loading counts.
 * @param {import("./viewers.mjs").Viewer} viewer
 * @param {string} model
 */
export const timeFirstPicture = (viewer, model) =>
  withPage(viewer.serve(model), async (page, address) => {
    // Without this, Netron waits for an answer to its cookie notice.
    await page.context().addCookies([{ name: "consent", value: "1", url: address }]);
    await page.addInitScript(watchForPicture, viewer.drawn);
    await page.goto(address, { waitUntil: "commit" });
    return Number(await page.evaluate("firstPicture"));
  });

/**
 * Runs in the page: one wheel step for each frame.
 * @param {Element} surface
 * @param {number} count
 */
async function framesPerSecond(surface, count) {
  const start = performance.now();
  for (let frame = 0; frame < count; frame++) {
    surface.dispatchEvent(new WheelEvent("wheel", { deltaY: 30, cancelable: true }));
    await new Promise(requestAnimationFrame);
  }
  return (1000 * count) / (performance.now() - start);
}

/** @param {Page} page @param {string} name */
const button = (page, name) => page.getByRole("button", { name, exact: true });

/** @param {Page} page */
async function atRest(page) {
  await page.locator("[role=tree][aria-busy=false]").waitFor();
  await page.waitForTimeout(1000);
  await page.getByRole("progressbar").waitFor({ state: "detached" });
}

/** Frames a second with every group open, at three scales. @param {string} model */
export const timePanning = (model) =>
  withPage(onnxsmith.serve(model), async (page, address) => {
    await page.goto(address);
    await atRest(page);
    if (await button(page, "Open all groups").isVisible()) await button(page, "Open all groups").click();
    const rates = [];
    for (const zoomsOut of [0, 3, 12]) {
      for (let step = 0; step < zoomsOut; step++) await button(page, "Zoom out").click();
      await atRest(page);
      rates.push(await page.getByRole("tree").evaluate(framesPerSecond, PANNED_FRAMES));
    }
    return rates;
  });

/** Runs in the page: each answer of the core's worker carries the size of its heap. */
function watchHeap() {
  const seen = Object.assign(globalThis, { heapBytes: 0 });
  globalThis.Worker = class extends Worker {
    /** @param {ConstructorParameters<typeof Worker>} given */
    constructor(...given) {
      super(...given);
      this.addEventListener("message", ({ data }) => {
        seen.heapBytes = Math.max(seen.heapBytes, data.answer?.heapBytes ?? 0);
      });
    }
  };
}

/** Gives the bytes of the download and of the largest heap. @param {string[]} files A model and its data. */
export const editAndDownload = (files) =>
  withPage(onnxsmith.serve(), async (page, address) => {
    await page.addInitScript(watchHeap);
    await page.goto(address);
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button(page, "Open files").click()]);
    await chooser.setFiles(files);
    await page.getByLabel("Axis 0 of x0").fill("N");
    await page.keyboard.press("Enter");
    await page.getByLabel("Symbol N").waitFor();
    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download").click()]);
    return { downloaded: statSync(await download.path()).size, heap: Number(await page.evaluate("heapBytes")) };
  });
