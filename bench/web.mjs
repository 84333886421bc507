// The page beside Netron, in headless Chromium: node bench/web.mjs [SMALL.onnx LARGE.onnx]
// Without models it makes transformers of 1,650 and 15,875 nodes. Netron is installed from PyPI into build/.
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { chromium } from "playwright-core";
import { chromiumPath } from "../scripts/lib/browsers.mjs";
import { makeHugeModel, makeTransformer } from "./web/models.mjs";
import { netron, onnxsmith } from "./web/viewers.mjs";

const RUNS = 5;
const PANNED_FRAMES = 120;

// Nothing but loopback resolves. Routing requests through Playwright would block them too, but slows every one.
const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
const browser = await chromium.launch({ executablePath: chromiumPath(), args });
const folder = mkdtempSync(join(tmpdir(), "onnxsmith-bench-"));

/** In a fresh profile, so nothing is cached. */
async function withPage(use) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  page.setDefaultTimeout(600_000);
  try {
    return await use(page);
  } finally {
    await page.close();
  }
}

async function withServer(starting, use) {
  const { address, stop } = await starting;
  try {
    return await use(address);
  } finally {
    stop();
  }
}

/** Runs in the page: notes when the frame that first holds the picture has been drawn. */
function watchForPicture(selector) {
  globalThis.firstPicture = new Promise((resolve) => {
    const look = () =>
      document.querySelector(selector) ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look);
    look();
  });
}

/** Milliseconds from the start of navigation, so the page's own loading counts. */
const timeFirstPicture = (viewer, model) =>
  withServer(viewer.serve(model), (address) =>
    withPage(async (page) => {
      // Without this, Netron waits for an answer to its cookie notice.
      await page.context().addCookies([{ name: "consent", value: "1", url: address }]);
      await page.addInitScript(watchForPicture, viewer.drawn);
      await page.goto(address, { waitUntil: "commit" });
      return page.evaluate("firstPicture");
    }),
  );

/** Runs in the page: one wheel step for each frame. */
async function framesPerSecond(count) {
  const surface = document.querySelector("[role=tree]");
  const start = performance.now();
  for (let frame = 0; frame < count; frame++) {
    surface.dispatchEvent(new WheelEvent("wheel", { deltaY: 30, cancelable: true }));
    await new Promise(requestAnimationFrame);
  }
  return (1000 * count) / (performance.now() - start);
}

const button = (page, name) => page.getByRole("button", { name, exact: true });

async function atRest(page) {
  await page.locator("[role=tree][aria-busy=false]").waitFor();
  await page.waitForTimeout(1000);
  await page.getByRole("progressbar").waitFor({ state: "detached" });
}

/** With every group open, at three scales. */
const timePanning = (model) =>
  withServer(onnxsmith.serve(model), (address) =>
    withPage(async (page) => {
      await page.goto(address);
      await atRest(page);
      if (await button(page, "Open all groups").isVisible()) await button(page, "Open all groups").click();
      const rates = [];
      for (const zoomsOut of [0, 3, 12]) {
        for (let step = 0; step < zoomsOut; step++) await button(page, "Zoom out").click();
        await atRest(page);
        rates.push(await page.evaluate(framesPerSecond, PANNED_FRAMES));
      }
      return rates;
    }),
  );

/** Runs in the page: each answer of the core's worker carries the size of its heap. */
function watchHeap() {
  globalThis.heapBytes = 0;
  globalThis.Worker = class extends Worker {
    constructor(...given) {
      super(...given);
      this.addEventListener("message", ({ data }) => {
        globalThis.heapBytes = Math.max(globalThis.heapBytes, data.answer?.heapBytes ?? 0);
      });
    }
  };
}

const editHugeModel = () =>
  withServer(onnxsmith.serve(), (address) =>
    withPage(async (page) => {
      await page.addInitScript(watchHeap);
      await page.goto(address);
      const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button(page, "Open files").click()]);
      await chooser.setFiles(makeHugeModel(folder));
      await page.getByLabel("Axis 0 of x0").fill("N");
      await page.keyboard.press("Enter");
      await page.getByLabel("Symbol N").waitFor();
      const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download").click()]);
      return { downloaded: statSync(await download.path()).size, heap: await page.evaluate("heapBytes") };
    }),
  );

const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

function report(what, figure, target, met) {
  console.log(`| ${what} | ${figure} | ${target} | ${met ? "met" : "MISSED"} |`);
  if (!met) process.exitCode = 1;
}

try {
  const given = process.argv.slice(2).map((path) => resolve(path));
  const [small, large] =
    given.length === 2 ? given : [await makeTransformer(folder, 66), await makeTransformer(folder, 635)];
  const runs = [];
  for (let run = 0; run < RUNS; run++) {
    runs.push([
      await timeFirstPicture(netron, small),
      await timeFirstPicture(onnxsmith, small),
      await timeFirstPicture(onnxsmith, large),
    ]);
  }
  const [theirs, ours, oursLarge] = [0, 1, 2].map((column) => Math.round(median(runs.map((times) => times[column]))));
  console.log("| Work | Measured | Target | |\n|---|---|---|---|");
  const lead = theirs / ours;
  report(
    `First picture of ${basename(small)}`,
    `${ours} ms, Netron ${theirs} ms: ${lead.toFixed(1)} times sooner`,
    "8 times",
    lead >= 8,
  );
  const growth = oursLarge / ours;
  report(
    `First picture of ${basename(large)}`,
    `${oursLarge} ms: ${growth.toFixed(1)} times the small one's`,
    "at most 3 times",
    growth <= 3,
  );
  const rates = await timePanning(large);
  report(
    "Panning it, all groups open, at three scales",
    `${rates.map(Math.round).join(", ")} frames a second`,
    "30",
    Math.min(...rates) >= 30,
  );
  const { downloaded, heap } = await editHugeModel();
  const figure = `${Math.round(heap / 1e6)} MB of wasm heap, ${(downloaded / 2 ** 30).toFixed(2)} GiB downloaded`;
  report("Open, edit and download 5 GiB", figure, "under 200 MB", heap > 0 && heap < 200e6 && downloaded > 5 * 2 ** 30);
  console.log(`\nMedians of ${RUNS} runs. Chromium ${browser.version()}, load ${loadavg()[0].toFixed(1)}.`);
} finally {
  await browser.close();
  rmSync(folder, { recursive: true, force: true });
}
