import js from "@eslint/js";
import { createTypeScriptImportResolver } from "eslint-import-resolver-typescript";
import { importX } from "eslint-plugin-import-x";
import hooks from "eslint-plugin-react-hooks";
import globals from "globals";
import typescript from "typescript-eslint";

// From the bottom up. A file may import from its own layer and from those under it, and types count too.
const packageLayers = [
  ["errors.ts", "types.ts", "results"],
  ["generated/arguments.ts", "generated/methods.ts", "generated/modules.ts", "generated/operations.ts", "editable.ts"],
  ["core"],
  ["platform"],
  ["session"],
  ["runtime"],
  ["compose"],
  ["model.ts"],
  ["open.ts", "calls.ts"],
  ["tensorflow"],
  ["extras"],
  ["index.ts", "generated/exports.ts"],
  ["cli", "generated/commands.ts"],
].map((layer) => layer.map((path) => `ts/${path}`));

// The core reaches its thread's host as "#host", and each platform starts the worker that holds the runtime's engine.
const crossings = [
  { target: "ts/core", from: "ts/platform", except: "./node/host.ts" },
  { target: "ts/platform", from: "ts/runtime", except: "./engine" },
];

const zones = packageLayers.flatMap((layer, index) =>
  packageLayers
    .slice(index + 1)
    .flat()
    .map((from) => ({
      target: layer,
      from,
      except: crossings.filter((item) => item.from === from && layer.includes(item.target)).map(({ except }) => except),
      message: "It lies in a higher layer: see eslint.config.mjs.",
    })),
);
zones.push({ target: "web", from: "ts", message: "The page uses only the package's public API." });

export default typescript.config(
  { ignores: ["build", "dist", "ts/generated"] },
  js.configs.recommended,
  typescript.configs.recommended,
  {
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
    rules: {
      eqeqeq: "error",
      "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }],
    },
  },
  { files: ["**/*.cjs"], rules: { "@typescript-eslint/no-require-imports": "off" } },
  {
    files: ["ts/**/*.ts", "web/**/*.{ts,tsx}"],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { "import-x": importX },
    settings: {
      "import-x/extensions": [".ts", ".tsx"],
      "import-x/resolver-next": [createTypeScriptImportResolver({ project: "ts/tsconfig.json" })],
    },
    rules: {
      "@typescript-eslint/no-floating-promises": "error",
      "@typescript-eslint/await-thenable": "error",
      "import-x/no-cycle": ["error", { ignoreExternal: true }],
      "import-x/no-restricted-paths": ["error", { zones }],
    },
  },
  {
    files: ["web/**/*.{ts,tsx}"],
    plugins: { "react-hooks": hooks },
    rules: { "react-hooks/rules-of-hooks": "error", "react-hooks/exhaustive-deps": "error" },
  },
);
