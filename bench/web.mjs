// The page beside Netron, in headless Chromium.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sized } from "./settings.mjs";
import { figure, median, Table } from "./table.mjs";
import { browser } from "./web/browser.mjs";
import { makeHugeModel, makeTransformer, nodesInLayer } from "./web/models.mjs";
import { editAndDownload, timeFirstPicture, timePanning } from "./web/timings.mjs";
import { netron, onnxsmith } from "./web/viewers.mjs";

export async function web() {
  const folder = mkdtempSync(join(tmpdir(), "onnxsmith-bench-"));
  const runs = sized(7, 1);
  const [few, many] = [sized(66, 2), sized(635, 8)];
  /** @param {import("./web/viewers.mjs").Viewer} viewer @param {string} model */
  const firstPicture = async (viewer, model) => {
    const times = [];
    while (times.length < runs) times.push(await timeFirstPicture(viewer, model));
    return `${figure(median(times) / 1000)} s`;
  };
  try {
    const [small, large] = [await makeTransformer(folder, few), await makeTransformer(folder, many)];
    const table = new Table("Work", "onnxsmith", "Netron");
    const title = (/** @type {number} */ layers) => `First picture of ${figure(layers * nodesInLayer)} nodes`;
    table.add(title(few), await firstPicture(onnxsmith, small), await firstPicture(netron, small));
    table.add(title(many), await firstPicture(onnxsmith, large), "");
    const rates = (await timePanning(large)).map(Math.round);
    table.add("Panning that with all groups open, at three scales", `${rates.join(", ")} frames a second`, "");
    const { downloaded, heap } = await editAndDownload(makeHugeModel(folder, sized(20, 1)));
    const gibibytes = figure(Math.round(downloaded / 2 ** 28) / 4);
    table.add(`Open, edit and download ${gibibytes} GiB`, `${Math.round(heap / 1e6)} MB of wasm heap`, "");
    return `${table}\n\nTimes are medians of ${runs} runs in Chromium ${browser.version()}.`;
  } finally {
    await browser.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
