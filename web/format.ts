// Made on first use: loading the locale's data would delay the page's start.
let compact: Intl.NumberFormat | undefined;
let grouping: Intl.NumberFormat | undefined;

/** 1.23M. */
export const roughly = (count: number): string =>
  (compact ??= new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 })).format(count);

export const exactly = (count: number): string => (grouping ??= new Intl.NumberFormat("en")).format(count);

export const counted = (count: number, noun: string): string => `${exactly(count)} ${noun}${count === 1 ? "" : "s"}`;

export function byteSize(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const size = bytes / 1024 ** power;
  return `${power > 0 && size < 100 ? size.toFixed(1) : Math.round(size)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** A whole number in full, any other to four significant digits, and a dash for none. */
export function measure(number: number | null | undefined): string {
  if (number === null || number === undefined) return "–";
  if (Number.isSafeInteger(number) || !Number.isFinite(number)) return String(number);
  const size = Math.abs(number);
  if (size < 1e-3 || size >= 1e9) return number.toExponential(3);
  return size >= 1000 ? number.toFixed(1) : String(Number(number.toPrecision(4)));
}

export const decibels = (ratio: number): string =>
  Number.isFinite(ratio) ? `${ratio.toFixed(1)} dB` : ratio > 0 ? "exact" : "ruined";

export const shapeText = (shape: (number | string | null)[] | null): string =>
  shape === null ? "?" : shape.map((size) => size ?? "?").join("×") || "scalar";

/** "setDim" becomes "Set dim". */
export function inWords(camelCase: string): string {
  const words = camelCase.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export const baseName = (path: string): string => path.replace(/^.*[/\\]/, "");

/** A file's name without its folder and extension. */
export const stemOf = (path: string): string => baseName(path).replace(/(?<=.)\.[^.]*$/, "");

/** "model-edited" for "model.onnx", and "model-edited-2" for that. */
export function editedStem(name: string): string {
  const [, stem, number = "1"] = /^(.*)-edited(?:-(\d+))?$/.exec(stemOf(name)) ?? [];
  return stem === undefined ? `${stemOf(name)}-edited` : `${stem}-edited-${Number(number) + 1}`;
}

/** "a, b" or "[a, b]". */
export const listIn = (text: string): string[] =>
  text
    .replace(/^\s*\[(.*)\]\s*$/s, "$1")
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
