import { defineConfig } from "vitest/config";

// Tests import "onnxsmith", which resolves to the built package: they test what ships.
export default defineConfig({
  // Node 20 has no `using`.
  oxc: { target: "es2022" },
  test: {
    include: ["tests/**/*.test.ts"],
    server: { deps: { external: [/\/dist\//] } },
    testTimeout: 300_000,
    hookTimeout: 300_000,
    maxWorkers: 2,
  },
});
