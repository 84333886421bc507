// The page beside Netron, in headless Chromium: node bench/web.mjs [SMALL.onnx LARGE.onnx]
// Without models it makes transformers of 1,650 and 15,875 nodes. Netron is installed from PyPI into build/.
import { mkdtempSync, rmSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { row, table } from "./table.mjs";
import { browser } from "./web/browser.mjs";
import { makeHugeModel, makeTransformer } from "./web/models.mjs";
import { editAndDownload, timeFirstPicture, timePanning } from "./web/timings.mjs";
import { netron, onnxsmith } from "./web/viewers.mjs";

const RUNS = 7;

const folder = mkdtempSync(join(tmpdir(), "onnxsmith-bench-"));

/** @param {number[]} numbers */
const median = (numbers) => Math.round(numbers.toSorted((a, b) => a - b)[numbers.length >> 1] ?? NaN);

/** @param {string} what @param {string} figure @param {string} target @param {boolean} met */
function report(what, figure, target, met) {
  row(what, figure, target, met ? "met" : "MISSED");
  if (!met) process.exitCode = 1;
}

try {
  const [small = await makeTransformer(folder, 66), large = await makeTransformer(folder, 635)] = process.argv
    .slice(2)
    .map((path) => resolve(path));
  const runs = [];
  for (let run = 0; run < RUNS; run++) {
    runs.push({
      theirs: await timeFirstPicture(netron, small),
      ours: await timeFirstPicture(onnxsmith, small),
      oursLarge: await timeFirstPicture(onnxsmith, large),
    });
  }
  const theirs = median(runs.map((times) => times.theirs));
  const ours = median(runs.map((times) => times.ours));
  const oursLarge = median(runs.map((times) => times.oursLarge));
  table("The page", ["Work", "Measured", "Target", ""]);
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
  const { downloaded, heap } = await editAndDownload(makeHugeModel(folder));
  const figure = `${Math.round(heap / 1e6)} MB of wasm heap, ${(downloaded / 2 ** 30).toFixed(2)} GiB downloaded`;
  report("Open, edit and download 5 GiB", figure, "under 200 MB", heap > 0 && heap < 200e6 && downloaded > 5 * 2 ** 30);
  console.log(`\nMedians of ${RUNS} runs. Chromium ${browser.version()}, load ${loadavg()[0]?.toFixed(1)}.`);
} finally {
  await browser.close();
  rmSync(folder, { recursive: true, force: true });
}
