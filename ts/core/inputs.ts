// The files that callers hand over.
import type { FileInput, NamedFiles } from "../types.js";

export function isFileInput(value: unknown): value is FileInput {
  return (
    typeof value === "string" ||
    value instanceof URL ||
    value instanceof Blob ||
    value instanceof Uint8Array ||
    value instanceof ArrayBuffer
  );
}

export function baseName(path: string): string {
  return path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);
}

export function nameOf(input: FileInput, otherwise: string): string {
  if (typeof input === "string") return baseName(input);
  if (input instanceof URL) return decodeURIComponent(baseName(input.pathname));
  return "name" in input && typeof input.name === "string" ? input.name : otherwise;
}

/** The file of that name, or the only one whose path ends the same way: a dropped folder adds to paths, a drop of files loses them. */
export function findNamed<Input>(files: NamedFiles<Input> | undefined, name: string): Input | File | undefined {
  const entries: [string, Input | File][] = Array.isArray(files)
    ? (files as readonly File[]).map((file) => [file.webkitRelativePath || file.name, file])
    : Object.entries((files ?? {}) as Record<string, Input>);
  const plain = (path: string): string => `/${path.replaceAll("\\", "/").replace(/^(\.\/)+/, "")}`;
  const wanted = plain(name);
  const exact = entries.find(([path]) => plain(path) === wanted);
  const similar = entries.filter(([path]) => plain(path).endsWith(wanted) || wanted.endsWith(plain(path)));
  return (exact ?? (similar.length === 1 ? similar[0] : undefined))?.[1];
}
