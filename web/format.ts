// Made on first use: loading the locale's data would delay the page's start.
let compact: Intl.NumberFormat | undefined;

/** 1.23M. */
export const roughly = (count: number): string =>
  (compact ??= new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 })).format(count);

export const exactly = (count: number): string => count.toLocaleString("en");

export const counted = (count: number, noun: string): string => `${exactly(count)} ${noun}${count === 1 ? "" : "s"}`;

export function byteSize(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const size = bytes / 1024 ** power;
  return `${power > 0 && size < 100 ? size.toFixed(1) : Math.round(size)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** Four significant digits, or a dash for no number. */
export function measure(number: number | null | undefined): string {
  if (number === null || number === undefined) return "–";
  const tiny = number !== 0 && Math.abs(number) < 1e-3;
  return tiny || Math.abs(number) >= 1e6 ? number.toExponential(2) : String(Number(number.toPrecision(4)));
}

export const shapeText = (shape: (number | string | null)[] | null): string =>
  shape === null ? "?" : shape.map((size) => size ?? "?").join("×") || "scalar";

/** "setDim" becomes "Set dim". */
export function inWords(camelCase: string): string {
  const words = camelCase.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** A file's name without its folder and extension. */
export const stemOf = (path: string): string => path.replace(/^.*\//, "").replace(/(?<=.)\.[^.]*$/, "");

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
