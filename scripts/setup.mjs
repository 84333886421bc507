// Installs the toolchain and prints its folder. CMake calls this when it is not told where the toolchain is.
import { ensureToolchain, toolchain } from "./lib/toolchain.mjs";

await ensureToolchain();
console.log(toolchain.folder);
