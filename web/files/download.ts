import { downloadZip } from "client-zip";
import type { CallOptions } from "onnxsmith";
import { notify } from "../state/notices.js";
import { reported } from "../state/tasks.js";

/** The browser needs the address only until the download has begun. */
const ADDRESS_MILLISECONDS = 60_000;

export function download(blob: Blob, name: string): void {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), ADDRESS_MILLISECONDS);
}

export async function zip(files: File[], { signal, onProgress }: CallOptions): Promise<Blob> {
  const total = files.reduce((sum, { size }) => sum + size, 0);
  let done = 0;
  const counting = new TransformStream<Uint8Array, Uint8Array>({
    transform(piece, controller) {
      onProgress?.({ activity: "writing the zip", done: (done += piece.length), total });
      controller.enqueue(piece);
    },
  });
  // A fixed date, so that the same files give the same bytes.
  const entries = files.map((input) => ({ input, name: input.name, lastModified: new Date(2000, 0) }));
  return new Response(downloadZip(entries).body?.pipeThrough(counting, { signal })).blob();
}

export async function copyText(text: string): Promise<void> {
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    notify("good", "Copied");
  };
  await reported("Copying", copy());
}
