import { makeZip } from "client-zip";
import type { CallOptions } from "onnxsmith";

/** So that the same files give the same bytes. */
const FIXED_DATE = new Date(2000, 0);

/**
 * The files pass through the zip writer only for their checksums. In the result they are the files themselves again,
 * so that it holds headers alone, whatever their size.
 */
export async function zip(files: File[], { signal, onProgress }: CallOptions): Promise<Blob> {
  const total = files.reduce((sum, { size }) => sum + size, 0);
  const fileOfPiece = new WeakMap<Uint8Array, File>();
  function* entries() {
    for (const file of files) {
      const labelling = new TransformStream<Uint8Array, Uint8Array>({
        transform(piece, controller) {
          fileOfPiece.set(piece, file);
          controller.enqueue(piece);
        },
      });
      yield { input: file.stream().pipeThrough(labelling), name: file.name, lastModified: FIXED_DATE };
    }
  }

  const parts: BlobPart[] = [];
  let done = 0;
  const gathering = new WritableStream<Uint8Array<ArrayBuffer>>({
    write(piece) {
      const part = fileOfPiece.get(piece) ?? piece;
      if (part !== parts.at(-1)) parts.push(part);
      onProgress?.({ activity: "writing the zip", done: (done += piece.length), total });
    },
  });
  await makeZip(entries()).pipeTo(gathering, { signal });
  return new Blob(parts);
}
