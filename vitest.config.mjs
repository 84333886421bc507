import { defineConfig } from "vitest/config";
import { hasBrowser } from "./scripts/lib/browsers.mjs";

// Tests of the page run in Chromium unless their file is named after Firefox. scripts/test.mjs says which are left out.
const inFirefox = "tests/web/*firefox*.test.ts";
const inChromium = ["tests/web/!(*firefox*).test.ts", "tests/package/chromium.test.ts"];

// Tests import "onnxsmith", which resolves to the built package: they test what ships.
export default defineConfig({
  // Node 20 has no `using`.
  oxc: { target: "es2022" },
  test: {
    include: ["tests/**/*.test.ts"],
    exclude: [...(hasBrowser("firefox") ? [] : [inFirefox]), ...(hasBrowser("chromium") ? [] : inChromium)],
    server: { deps: { external: [/\/dist\//] } },
    // A test file is over before most of its optimized WebAssembly would run, and optimizing costs more than it saves.
    execArgv: ["--wasm-tiering-budget=100000000"],
    testTimeout: 300_000,
    hookTimeout: 300_000,
    maxWorkers: 2,
  },
});
