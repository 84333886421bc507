// Drives the built site in Chromium. A test fails if the page logs an error or asks another origin for anything.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { unzipSync } from "fflate";
import { chromium, type Browser, type Locator, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { modelFrom, temporaryFolder } from "../support/models.js";
import { chromiumPath } from "../../scripts/lib/browsers.mjs";
import { serveSite } from "./site-server.js";

const PATIENCE_MILLISECONDS = 60_000;

export async function centreOf(locator: Locator): Promise<[number, number]> {
  const { x, y, width, height } = await boxOf(locator);
  return [x + width / 2, y + height / 2];
}

/** Cards have outlines only while the view is at rest. */
export async function boxOf(locator: Locator) {
  for (;;) {
    const box = await locator.boundingBox();
    if (box) return box;
  }
}

export class Editor {
  readonly folder = temporaryFolder();

  readonly expectedFaults: string[] = [];

  readonly patience = { timeout: PATIENCE_MILLISECONDS };

  constructor(readonly page: Page) {}

  /** An error with this text does not fail the test. */
  expectFault(text: string): void {
    this.expectedFaults.push(text);
  }

  /** Writes a file for dropping, and gives its path. */
  file(name: string, content: string | Uint8Array): string {
    writeFileSync(join(this.folder, name), content);
    return join(this.folder, name);
  }

  /** A real drop, of files or folders on disk. */
  async drop(files: string[], [x, y]: [number, number] = [300, 500]): Promise<void> {
    const session = await this.page.context().newCDPSession(this.page);
    for (const type of ["dragEnter", "dragOver", "drop"] as const) {
      await session.send("Input.dispatchDragEvent", { type, x, y, data: { items: [], files, dragOperationsMask: 1 } });
    }
    await session.detach();
  }

  /** Clicks a button that asks for files, and gives it this one. */
  async choose(button: Locator, path: string): Promise<void> {
    const [chooser] = await Promise.all([this.page.waitForEvent("filechooser"), button.click()]);
    await chooser.setFiles(path);
  }

  /** Drops a model that is written in ONNX's text syntax, and gives its bytes. */
  async open(text: string, name = "model.onnx"): Promise<Uint8Array> {
    const bytes = await (await modelFrom(text)).toBytes();
    await this.drop([this.file(name, bytes)]);
    await this.button(name).waitFor();
    await this.drawn();
    return bytes;
  }

  async drawn(): Promise<void> {
    await this.page.locator("[role=tree][aria-busy=false] [role=treeitem]").first().waitFor();
  }

  button(name: string | RegExp): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  /** By its kind or operator, and its name: "Conv stem", "input x". */
  card(name: string): Locator {
    return this.page.getByRole("treeitem", { name, exact: true });
  }

  async showTab(name: string): Promise<void> {
    await this.page.getByRole("tab", { name: new RegExp(`^${name} ?[\\d,]*$`) }).click();
  }

  /** A point `down` pixels under the top of a card, or if that is negative under its bottom. */
  async pointOn(name: string, down = 10): Promise<[number, number]> {
    const { x, y, width, height } = await boxOf(this.card(name));
    return [x + width / 2, down > 0 ? y + down : y + height - down];
  }

  async clickCard(name: string): Promise<void> {
    await this.page.mouse.click(...(await this.pointOn(name)));
  }

  async clickEdgeUnder(name: string): Promise<void> {
    await this.page.mouse.click(...(await this.pointOn(name, -14)));
  }

  async drag(from: [number, number], to: [number, number]): Promise<void> {
    await this.page.mouse.move(...from);
    await this.page.mouse.down();
    await this.page.mouse.move(...to, { steps: 3 });
    await this.page.mouse.up();
  }

  /** Takes the first match in the picker that is open. */
  async pick(text: string): Promise<void> {
    await this.page.locator(".picker-query input").fill(text);
    await this.page.keyboard.press("Enter");
  }

  async find(text: string): Promise<void> {
    await this.page.keyboard.press("Control+f");
    await this.pick(text);
  }

  async type(label: string, text: string): Promise<void> {
    const field = this.page.getByRole("textbox", { name: label, exact: true }).first();
    await field.fill(text);
    await field.press("Enter");
  }

  /** Waits until the history has this many steps in effect, and the graph shows them. */
  async edited(steps: number): Promise<void> {
    await this.page.getByRole("tab", { name: new RegExp(steps === 0 ? "^History$" : `^History ?${steps}$`) }).waitFor();
    await this.drawn();
  }

  async download(start = () => this.button("Download").first().click()): Promise<{ name: string; bytes: Uint8Array }> {
    const [download] = await Promise.all([this.page.waitForEvent("download"), start()]);
    return { name: download.suggestedFilename(), bytes: new Uint8Array(readFileSync(await download.path())) };
  }

  async downloadAs(format: string) {
    await this.button("Download as…").click();
    return this.download(() => this.pick(format));
  }

  async downloadZip(start?: () => Promise<void>): Promise<Record<string, Uint8Array>> {
    return unzipSync((await this.download(start)).bytes);
  }
}

/** Gives a function that opens the editor for one test. A file's tests share one browser. */
export function useEditor() {
  let browser: Browser;
  let site: Awaited<ReturnType<typeof serveSite>>;
  beforeAll(async () => {
    [browser, site] = await Promise.all([
      chromium.launch({ executablePath: chromiumPath(), args: ["--disable-gpu"] }),
      serveSite(),
    ]);
  });
  afterAll(async () => {
    site.close();
    await browser.close();
  });
  return async (address = site.address): Promise<Editor> => {
    const permissions = ["clipboard-read", "clipboard-write"];
    const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, permissions });
    context.setDefaultTimeout(PATIENCE_MILLISECONDS);
    const faults: string[] = [];
    context.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    context.on("weberror", (error) => faults.push(error.error().message));
    context.on(
      "request",
      (request) => new URL(request.url()).origin === new URL(address).origin || faults.push(request.url()),
    );
    const page = await context.newPage();
    const editor = new Editor(page);
    onTestFinished(async () => {
      await context.close();
      expect(faults.filter((fault) => !editor.expectedFaults.some((text) => fault.includes(text)))).toEqual([]);
    });
    await page.goto(address);
    await page.getByRole("banner").waitFor();
    return editor;
  };
}
