import { notify } from "../state/notices.js";
import { reported } from "../state/tasks.js";

/** The browser needs the address only until the download has begun. */
const ADDRESS_MILLISECONDS = 60_000;

export function download(blob: Blob, name: string): void {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), ADDRESS_MILLISECONDS);
}

export async function copyText(text: string): Promise<void> {
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    notify("good", "Copied");
  };
  await reported(undefined, "Copying", copy());
}
