import { fileURLToPath } from "node:url";

// The package needs no settings. The size hints would count ONNX Runtime, which is fetched only on first use.
export default {
  mode: "production",
  entry: fileURLToPath(new URL("../app.js", import.meta.url)),
  output: { path: fileURLToPath(new URL("./dist", import.meta.url)) },
  performance: false,
};
