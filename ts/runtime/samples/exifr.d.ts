declare module "exifr/dist/mini.esm.mjs" {
  export function orientation(file: Uint8Array): Promise<number | undefined>;
}
