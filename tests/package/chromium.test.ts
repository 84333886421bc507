// The installed package in a browser: as it is, through bundlers, and as the editor.
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { chromiumPath } from "../../scripts/lib/browsers.mjs";
import { serveSite } from "../web/site-server.js";
import { expectBatched, installPackage, type Project, tool, writeClassifier } from "./installed.js";

let project: Project;

beforeAll(async () => {
  project = installPackage();
  await writeClassifier(project);
  return () => project.remove();
});

let browser: Browser;
beforeAll(
  async () => void (browser = await chromium.launch({ executablePath: chromiumPath(), args: ["--disable-gpu"] })),
);
afterAll(() => browser.close());

async function expectPageWorks(address: string): Promise<void> {
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  const [problems, requests]: [string[], string[]] = [[], []];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => /Content Security Policy/i.test(message.text()) && problems.push(message.text()));
  page.context().on("request", (request) => requests.push(request.url()));
  await page.goto(address);
  const picker = page.locator("input:enabled");
  await picker.waitFor();
  expect(requests.filter((url) => /\/ort/.test(url))).toEqual([]);
  await picker.setInputFiles(join(project.folder, "model.onnx"));
  expect(await page.locator("output:not(:empty)").textContent()).toBe("Verified in 3 trials.");
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download").click()]);
  await expectBatched(await download.path());
  expect(problems).toEqual([]);
  expect(requests.filter((url) => new URL(url).origin !== new URL(address).origin)).toEqual([]);
  await page.close();
}

async function expectServedPageWorks(path: string, allowedScript = ""): Promise<void> {
  const policy = `default-src 'none'; script-src 'self' 'wasm-unsafe-eval' ${allowedScript}; worker-src 'self'; connect-src 'self'; img-src 'self'`;
  const site = await serveSite(project.folder, { "content-security-policy": policy });
  onTestFinished(() => site.close());
  await expectPageWorks(site.address + path);
}

test("the command serves the editor, with the model open", async () => {
  const command = join(project.folder, "node_modules/.bin/onnxsmith");
  const server = spawn(command, ["edit", "model.onnx", "--port", "0"], { cwd: project.folder });
  onTestFinished(() => void server.kill());
  const [address] = (await once(server.stdout, "data")) as [Buffer];
  const page = await browser.newPage();
  await page.goto(address.toString().trim());
  await page.getByRole("treeitem", { name: "input x" }).waitFor({ timeout: 120_000 });
  await page.close();
});

test("a plain module page works", async () => {
  const importMap = /"importmap">(.*?)<\/script>/s.exec(
    readFileSync(join(project.folder, "plain/index.html"), "utf8"),
  )![1]!;
  await expectServedPageWorks(
    "plain/index.html",
    `'sha256-${createHash("sha256").update(importMap).digest("base64")}'`,
  );
});

test("a built Vite app works", async () => {
  project.run(tool("vite"), "build", "vite");
  await expectServedPageWorks("vite/dist/index.html");
});

test("Vite's development server works", async () => {
  const { createServer } = await import("vite");
  const settings = { host: "127.0.0.1", port: 0 };
  const server = await createServer({ root: join(project.folder, "vite"), logLevel: "error", server: settings });
  onTestFinished(() => server.close());
  await server.listen();
  await expectPageWorks(server.resolvedUrls!.local[0]!);
});

test("a webpack app works", async () => {
  const { default: webpack } = await import("webpack");
  const config = (await import(join(project.folder, "webpack/webpack.config.js"))) as { default: object };
  const messages = await new Promise((resolve, reject) => {
    webpack({ ...config.default, context: project.folder }, (error, stats) =>
      error ? reject(error) : resolve(stats!.toString("errors-warnings")),
    );
  });
  expect(messages).toBe("webpack compiled successfully");
  await expectServedPageWorks("webpack/index.html");
});

test("a module that the server does not have is reported as that, and is tried again", async () => {
  writeFileSync(join(project.folder, "blank.html"), "<!doctype html><title>Blank</title>");
  const site = await serveSite(project.folder);
  onTestFinished(() => site.close());
  const page = await browser.newPage();
  onTestFinished(() => page.close());
  await page.goto(`${site.address}blank.html`);
  await page.evaluate(`(async () => {
    const { openModel } = await import("./node_modules/onnxsmith/dist/browser.js");
    globalThis.model = await openModel(await (await fetch("model.onnx")).blob());
    await model.renameValue({ from: "x", to: "image" });
  })()`);
  const setDim = () => page.evaluate("model.setDim().then(({ op }) => op, ({ code, details }) => [code, details])");
  const file = join(project.folder, "node_modules/onnxsmith/dist/sizes.wasm");
  renameSync(file, `${file}.away`);
  const failure = await setDim();
  renameSync(`${file}.away`, file);
  expect(failure).toEqual(["MODULE_UNAVAILABLE", { module: "sizes" }]);
  expect(await setDim()).toBe("setDim");
  expect(await page.evaluate("model.history().then(({ position }) => position)")).toBe(2);
});
