import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { floats, runInOrt } from "../support/judges.js";
import { modelFrom, weight } from "../support/models.js";
import { chromiumPath } from "../../scripts/lib/browsers.mjs";
import { serveSite } from "../web/site-server.js";
import { installPackage, type Project, root } from "./installed.js";

// Its float16 output reaches JavaScript as a Float16Array in browsers, and as bits in Node 20.
const classifier = `g (float[1,2,2] x) => (float[1,3] y, float16[1,3] half) <int64[2] flat = {1, 4}, ${weight("w", [4, 3])}> {
  row = Reshape(x, flat) y = MatMul(row, w) half = Cast<to = 10>(y) }`;
const tool = (name: string) => join(root, "node_modules/.bin", name);

let project: Project;

beforeAll(() => {
  project = installPackage();
  return () => project.remove();
});

beforeEach(async () => void (await (await modelFrom(classifier)).save(join(project.folder, "model.onnx"))));

async function expectBatched(path: string): Promise<void> {
  expect((await runInOrt(new Uint8Array(readFileSync(path)), { x: floats([5, 2, 2]) })).y!.dims).toEqual([5, 3]);
}

describe("the tarball", () => {
  test("brings no other package, and stays under 15 MB", () => {
    expect(readdirSync(join(project.folder, "node_modules")).filter((name) => !name.startsWith("."))).toEqual([
      "onnxsmith",
    ]);
    expect(statSync(project.tarball).size).toBeLessThan(15e6);
  });

  test("passes publint", () => {
    expect(project.run(tool("publint"), "run", project.tarball, "--strict")).toContain("All good");
  });

  test("passes are-the-types-wrong", () => {
    expect(
      project.run(tool("attw"), project.tarball, "--profile", "esm-only", "--format", "ascii", "--no-definitely-typed"),
    ).toContain("node16 (from ESM): 🟢 (ESM)");
  });

  test("has declarations that compile by themselves", () => {
    const program = `import { openModel, verify } from "onnxsmith";
      const model = await openModel("model.onnx");
      export const ok: boolean = (await verify(model, [model], { inputs: await model.run() })).ok;
      // @ts-expect-error: a typed package refuses a misspelt argument.
      await model.renameValue({ form: "x", to: "y" });`;
    writeFileSync(join(project.folder, "typed.ts"), program);
    expect(
      project.run(tool("tsc"), "--noEmit", "--strict", "--module", "nodenext", "--target", "esnext", "typed.ts"),
    ).toBe("");
  });
});

describe("in Node", () => {
  test("the command runs", () => {
    expect(project.run("npx", "--offline", "onnxsmith", "verify", "model.onnx", "model.onnx")).toContain("Verified");
  });

  test("a script imports it", async () => {
    project.run(process.execPath, "dynamic_batch.mjs", "model.onnx", "batched.onnx");
    await expectBatched(join(project.folder, "batched.onnx"));
  });

  test("CommonJS loads it", () => {
    expect(project.run(process.execPath, "commonjs.cjs", "model.onnx")).toBe("3 nodes\ny: [1,3]\nhalf: [1,3]\n");
  });
});

describe("in Chromium", () => {
  let browser: Browser;
  beforeAll(async () => void (browser = await chromium.launch({ executablePath: chromiumPath() })));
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
});
