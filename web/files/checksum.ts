import type { CallOptions } from "onnxsmith";

const PIECE_BYTES = 8 << 20;

async function* piecesOf(blob: Blob, { signal, onProgress }: CallOptions): AsyncGenerator<ArrayBuffer> {
  for (let start = 0; start < blob.size; start += PIECE_BYTES) {
    signal?.throwIfAborted();
    if (start > 0) onProgress?.({ activity: "reading", done: start, total: blob.size });
    const piece = await blob.slice(start, start + PIECE_BYTES).arrayBuffer();
    if (piece.byteLength < Math.min(PIECE_BYTES, blob.size - start)) throw new Error("The file has become shorter.");
    yield piece;
  }
}

/** Reads all of it, to tell files apart. Web Crypto takes no pieces, and a page served over plain HTTP lacks it. */
export async function checksumOf(blob: Blob, options: CallOptions = {}): Promise<string> {
  let [first, second] = [1, 2];
  const add = (words: Int32Array | Uint8Array) => {
    let [a, b] = [first, second];
    for (let at = 0; at < words.length; at++) {
      a = Math.imul(a ^ (words[at] as number), 0x9e3779b1);
      a ^= a >>> 15;
      b = (Math.imul(b, 0x85ebca6b) + a) | 0;
    }
    [first, second] = [a, b];
  };
  for await (const piece of piecesOf(blob, options)) {
    add(new Int32Array(piece, 0, piece.byteLength >> 2));
    add(new Uint8Array(piece, piece.byteLength & ~3));
  }
  return `${blob.size} ${first} ${second}`;
}

/** One that no longer depends on the disk. As Blobs, its pieces may leave memory. */
export async function copyOf(file: File, options: CallOptions): Promise<File> {
  const pieces: Blob[] = [];
  for await (const piece of piecesOf(file, options)) pieces.push(new Blob([piece]));
  return new File(pieces, file.name, { lastModified: file.lastModified });
}
