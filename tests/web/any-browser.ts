// Drives the built site in Chromium or in Firefox. Playwright cannot drive a stock Firefox, so this uses Puppeteer.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { launch, type Browser, type ElementHandle, type KeyInput, type Page } from "puppeteer-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { chromiumPath, firefoxPath } from "../../scripts/lib/browsers.mjs";
import { modelFrom, temporaryFolder } from "../support/models.js";
import { serveSite } from "./site-server.js";

const PATIENCE = { timeout: 60_000 };

export type BrowserName = "chromium" | "firefox";

const labelled = (label: string) => `[aria-label="${label}"]`;

const withText = (tag: string, text: string) => `::-p-xpath(//${tag}[not(@disabled)][normalize-space()="${text}"])`;

/** Runs in the page: the next worker that is sent anything gets nothing until `release` is called. */
function holdNextWorker(): void {
  const post = Worker.prototype.postMessage;
  const waiting: (() => void)[] = [];
  const held = new Set<Worker>();
  Worker.prototype.postMessage = function (this: Worker, ...message: Parameters<typeof post>) {
    if (held.size === 0) held.add(this);
    if (held.has(this)) waiting.push(() => post.apply(this, message));
    else post.apply(this, message);
  } as typeof post;
  function release() {
    Worker.prototype.postMessage = post;
    for (const send of waiting) send();
  }
  Object.assign(globalThis, { release });
}

export class Visit {
  readonly folder = temporaryFolder();
  readonly faults: unknown[] = [];
  page!: Page;

  constructor(
    private readonly browser: Browser,
    private readonly address: string,
    private readonly downloads: string,
  ) {}

  /** The earlier page, if there is one, ends with no warning, as in a crash. */
  async begin(): Promise<void> {
    const earlier = this.page as Page | undefined;
    this.page = await this.browser.newPage();
    await earlier?.close();
    this.page.setDefaultTimeout(PATIENCE.timeout);
    this.page.on("pageerror", (error) => this.faults.push(error));
    await this.page.goto(this.address);
    await this.page.waitForSelector(".drop-zone");
  }

  file(name: string, content: string | Uint8Array): string {
    writeFileSync(join(this.folder, name), content);
    return join(this.folder, name);
  }

  /** The files are on disk, so the page meets this browser's own way with one that changes. */
  async drop(paths: string[], [x, y] = [300, 700]): Promise<void> {
    const input = await this.page.evaluateHandle(() =>
      document.body.appendChild(Object.assign(document.createElement("input"), { type: "file", multiple: true })),
    );
    await input.uploadFile(...paths);
    await input.evaluate(
      (element, clientX, clientY) => {
        const dataTransfer = new DataTransfer();
        for (const file of element.files ?? []) dataTransfer.items.add(file);
        element.remove();
        const event = new DragEvent("drop", { dataTransfer, clientX, clientY, bubbles: true, cancelable: true });
        document.elementFromPoint(clientX, clientY)?.dispatchEvent(event);
      },
      x,
      y,
    );
  }

  /** Drops a model that is written in ONNX's text syntax, and gives its bytes. */
  async open(text: string, name = "model.onnx"): Promise<Uint8Array> {
    const bytes = await (await modelFrom(text)).toBytes();
    await this.drop([this.file(name, bytes)]);
    await this.page.waitForSelector(`.document [title="${name}"]`);
    return bytes;
  }

  async showModel(name: string): Promise<void> {
    await this.page.locator(`.document [title="${name}"]`).click();
    await this.page.waitForSelector(`.document [title="${name}"][aria-current=true]`);
  }

  click(text: string, count = 1): Promise<void> {
    return this.page.locator(withText("button", text)).click({ count });
  }

  async see(text: string): Promise<void> {
    await this.page.waitForFunction((wanted) => document.body.innerText.includes(wanted), {}, text);
  }

  async press(chord: string): Promise<void> {
    const keys = chord.split("+") as KeyInput[];
    for (const key of keys) await this.page.keyboard.down(key);
    for (const key of keys.reverse()) await this.page.keyboard.up(key);
  }

  /** Replaces a field's text, and leaves it unapplied unless it ends in a line break. */
  async type(label: string, text: string): Promise<void> {
    await this.page.locator(`:is(input, textarea)${labelled(label)}`).click();
    await this.press("Control+a");
    await this.page.keyboard.type(text);
  }

  async textOf(label: string): Promise<string> {
    const field = (await this.page.waitForSelector(`.editable${labelled(label)}`)) as ElementHandle<HTMLInputElement>;
    return field.evaluate(({ value }) => value);
  }

  async pick(text: string): Promise<void> {
    await this.page.waitForSelector(".picker-query input");
    await this.page.keyboard.type(`${text}\n`);
  }

  /** A point `down` pixels under the top of a card, or if that is negative under its bottom. */
  async pointOn(card: string, down = 10): Promise<[number, number]> {
    const found = await this.page.waitForFunction(
      (selector) => document.querySelector(selector)?.getBoundingClientRect().toJSON() as DOMRect | undefined,
      {},
      `[role=tree][aria-busy=false] ${labelled(card)}`,
    );
    const { x, y, width, height } = (await found.jsonValue()) as DOMRect;
    return [x + width / 2, down > 0 ? y + down : y + height - down];
  }

  async clickCard(card: string, down = 10): Promise<void> {
    await this.page.mouse.click(...(await this.pointOn(card, down)));
  }

  /** Waits until the history has this many steps in effect. */
  async edited(steps: number): Promise<void> {
    await this.page.waitForSelector(withText("button", `History${steps || ""}`));
  }

  /** Makes the next work on a model last until the returned function is called. */
  async holdWork(): Promise<() => Promise<unknown>> {
    await this.page.waitForSelector(labelled("Description"));
    await this.page.evaluate(holdNextWorker);
    return () => this.page.evaluate("release()");
  }

  async download(start = () => this.click("Download")): Promise<{ name: string; bytes: Uint8Array }> {
    await start();
    const isWhole = (name: string) =>
      !/^\.|\.(part|crdownload)$/.test(name) && readFileSync(join(this.downloads, name)).length > 0;
    await expect.poll(() => readdirSync(this.downloads).map(isWhole), PATIENCE).toEqual([true]);
    const name = readdirSync(this.downloads)[0] as string;
    const bytes = new Uint8Array(readFileSync(join(this.downloads, name)));
    rmSync(join(this.downloads, name));
    return { name, bytes };
  }
}

/** Gives a function that opens the editor for one test, at an origin of its own. A file's tests share one browser. */
export function useBrowser(name: BrowserName): () => Promise<Visit> {
  let browser: Browser;
  let downloads: string;
  beforeAll(async () => {
    downloads = await mkdtemp(join(tmpdir(), "onnxsmith-downloads-"));
    const common = { ...PATIENCE, defaultViewport: { width: 1280, height: 800 } };
    const extraPrefsFirefox = {
      "browser.download.folderList": 2,
      "browser.download.dir": downloads,
      "browser.download.alwaysOpenPanel": false,
    };
    const downloadBehavior = { policy: "allow", downloadPath: downloads } as const;
    browser = await (name === "firefox"
      ? launch({ ...common, browser: name, executablePath: firefoxPath(), extraPrefsFirefox })
      : launch({ ...common, executablePath: chromiumPath(), args: ["--no-sandbox"], downloadBehavior }));
  });
  afterAll(async () => {
    await browser.close();
    await rm(downloads, { recursive: true });
  });
  return async () => {
    const site = await serveSite();
    const visit = new Visit(browser, site.address, downloads);
    onTestFinished(async () => {
      await visit.page.close();
      site.close();
      expect(visit.faults).toEqual([]);
    });
    await visit.begin();
    return visit;
  };
}
