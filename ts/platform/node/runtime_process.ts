// The other side of native_runtime.ts.
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../errors.js";
import type { Request } from "../../runtime/engine/protocol.js";
import { type OrtModule, Sessions, type TraceCatcher } from "../../runtime/engine/sessions.js";
import type { FilePiece, Greeting } from "./native_runtime.js";

const files = new Map<string, Uint8Array>();

function gather({ path, size, offset, data }: FilePiece): void {
  if (offset === 0) files.set(path, new Uint8Array(size));
  files.get(path)?.set(data, offset);
}

function withFiles(request: Request): Request {
  if (!("files" in request)) return request;
  const gathered = [...files].map(([path, data]) => ({ path, data }));
  files.clear();
  return { ...request, files: gathered };
}

function fileCatcher(): TraceCatcher {
  let folder = "";
  return {
    open() {
      folder = mkdtempSync(join(tmpdir(), "onnxsmith-profile-"));
      return { profileFilePrefix: join(folder, "trace") };
    },
    close() {
      const texts = readdirSync(folder).map((name) => readFileSync(join(folder, name), "utf8"));
      rmSync(folder, { recursive: true });
      return texts.join("");
    },
  };
}

function serve(): Greeting {
  try {
    const ort = createRequire(import.meta.url)(process.argv[2]!) as OrtModule;
    // Some x86 processors otherwise saturate in products of 8-bit integers, and a verdict would depend on the machine.
    const sessions = new Sessions(ort, fileCatcher(), { extra: { session: { x64quantprecision: "1" } } });
    process.on("message", (message: Request | FilePiece) => {
      if (message.kind === "piece") gather(message);
      else void sessions.answer(withFiles(message)).then(([reply]) => process.send?.(reply));
    });
    return {};
  } catch (error) {
    return { failure: messageOf(error).split("\n")[0]! };
  }
}

process.on("disconnect", () => process.exit());
process.send?.(serve());
