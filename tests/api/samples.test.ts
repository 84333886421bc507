import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type MeasureOptions, readSamples, type Sample, type TensorData, verify, writeNpz } from "onnxsmith";
import { describe, expect, test } from "vitest";
import {
  exifWith,
  GREY,
  GREY_ALPHA,
  jpegOfBlocks,
  PALETTE,
  png,
  type PngContent,
  RGB,
  RGBA,
  wav,
  type WavContent,
} from "../support/media.js";
import { modelFrom, temporaryFolder } from "../support/models.js";

const taking = (type: string, others = "") => modelFrom(`g (${type} x ${others}) => (${type} y) { y = Identity(x) }`);
const containing = (words: string) => expect.stringContaining(words) as string;
const near = (numbers: number[], digits = 3) => numbers.map((number) => expect.closeTo(number, digits) as number);

/** What an input of that type gets. */
async function fed(
  type: string,
  samples: Sample,
  options: MeasureOptions = {},
): Promise<{ shape: number[]; data: number[] }> {
  const { y } = await (await taking(type)).run({}, { ...options, samples });
  return { shape: y!.shape, data: Array.from(y!.data as Float32Array, Number) };
}

const npz = (arrays: Record<string, number[]>) =>
  writeNpz(
    Object.fromEntries(
      Object.entries(arrays).map(([name, list]): [string, TensorData] => [
        name,
        { dtype: "float64", shape: [list.length], data: Float64Array.from(list) },
      ]),
    ),
  );

describe("files", () => {
  test("of a folder come in natural order, one at a time, without its litter", async () => {
    const folder = temporaryFolder();
    mkdirSync(join(folder, "more"));
    for (const [name, number] of [
      ["2.npz", 2],
      ["10.NPZ", 10],
      ["more/1.npz", 1],
    ] as const)
      writeFileSync(join(folder, name), await npz({ arr_0: [number] }));
    for (const name of ["._2.npz", ".DS_Store", "notes.txt"]) writeFileSync(join(folder, name), "text");
    const [seen, warnings]: [unknown[], string[]] = [[], []];
    for await (const { inputs } of readSamples(await taking("float[1]"), {
      samples: folder,
      onWarning: (text) => warnings.push(text),
    })) {
      seen.push(inputs.x!.data[0]);
      writeFileSync(join(folder, "more/1.npz"), await npz({ x: [99] }));
    }
    expect([seen, warnings]).toEqual([[2, 10, 99], [expect.stringMatching(/: '[^']*notes.txt'\.$/)]]);
  });

  test.each([
    ["another name", () => npz({ X: [1, 2] }), "'X', in the given inputs, is not an input"],
    ["another shape", () => npz({ x: [1] }), "has shape [2], but was given [1]"],
    ["a NaN", () => npz({ x: [1, NaN] }), "'x' holds NaN"],
    ["no arrays", () => npz({}), "no arrays"],
    ["its end cut off", async () => (await npz({ x: [1, 2] })).slice(0, 80), "not a whole .npz"],
    ["text", () => Buffer.from("1, 2"), "This is no .npz"],
    ["a picture for a vector", () => png({ width: 1, type: GREY, rows: [[0]] }), "No input takes a picture"],
  ])("with %s are refused by name", async (_, content, words) => {
    const model = await taking("float[2]");
    const samples = [
      new File([await npz({ x: [1, 2] })], "good.npz"),
      new File([(await content()) as BlobPart], "bad.npz"),
    ];
    const { message } = (await verify(model, model, { samples }).catch((error: unknown) => error)) as Error;
    expect([message.slice(0, 10), message]).toEqual(["'bad.npz':", containing(words)]);
  });

  test("must be there, and a run takes one", async () => {
    const model = await taking("float[1]");
    await expect(model.run({}, { samples: temporaryFolder() })).rejects.toMatchObject({ code: "NOT_FOUND" });
    await expect(model.run({}, { samples: [{ x: 1 }, { x: 2 }] })).rejects.toThrow("readSamples");
    await expect(model.run({}, { image: { mean: 0.5 } })).rejects.toThrow("none are given");
  });

  test("are each a trial, and the one that differs is named", async () => {
    const relu = await modelFrom("g (float[1] x, float[1] unused) => (float[1] y) { y = Relu(x) }");
    const samples = [new File([await npz({ x: [1] })], "a.npz"), new File([await npz({ x: [-1] })], "b.npz")];
    expect(await verify(relu, await taking("float[1]", ", float[1] unused"), { samples })).toMatchObject({
      reason: containing("on 'b.npz'"),
      trials: [{ sample: "a.npz" }, { sample: "b.npz" }],
      notes: ["Generated, where a sample lacks them: 'unused'."],
    });
  });
});

describe("pictures", () => {
  const colours = png({ width: 2, type: RGB, rows: [[255, 0, 51, 0, 102, 255]] });

  test.each<[string, Omit<PngContent, "width">, number[]]>([
    ["grey", { type: GREY, rows: [[51, 255]] }, [0.2, 0.2, 0.2, 1, 1, 1]],
    ["2 bits", { type: GREY, depth: 2, rows: [[0b01110000]] }, [1 / 3, 1 / 3, 1 / 3, 1, 1, 1]],
    ["16 bits", { type: GREY, depth: 16, rows: [[0, 131, 128, 0]] }, [0.002, 0.002, 0.002, 0.5, 0.5, 0.5]],
    ["alpha", { type: RGBA, rows: [[0, 0, 0, 0, 255, 0, 0, 204]] }, [1, 1, 1, 1, 0.2, 0.2]],
    ["grey with alpha", { type: GREY_ALPHA, rows: [[0, 255, 0, 51]] }, [0, 0, 0, 0.8, 0.8, 0.8]],
    ["a transparent colour", { type: GREY, rows: [[0, 51]], chunks: { tRNS: [0, 0] } }, [1, 1, 1, 0.2, 0.2, 0.2]],
    [
      "a palette",
      { type: PALETTE, depth: 1, rows: [[0b10000000]], chunks: { PLTE: [0, 0, 0, 255, 51, 0], tRNS: [0] } },
      [1, 0.2, 0, 1, 1, 1],
    ],
  ])("may have %s", async (_, content, expected) => {
    expect((await fed("float[1,1,2,3]", png({ width: 2, ...content }), { image: { layout: "NHWC" } })).data).toEqual(
      near(expected),
    );
  });

  test.each([
    [1, [1, 2, 3, 4, 5, 6]],
    [2, [3, 2, 1, 6, 5, 4]],
    [3, [6, 5, 4, 3, 2, 1]],
    [4, [4, 5, 6, 1, 2, 3]],
    [5, [1, 4, 2, 5, 3, 6]],
    [6, [4, 1, 5, 2, 6, 3]],
    [7, [6, 3, 5, 2, 4, 1]],
    [8, [3, 6, 2, 5, 1, 4]],
  ])("are turned upright from orientation %i", async (orientation, order) => {
    const rows = [
      [40, 80, 120],
      [160, 200, 240],
    ];
    const [height, width] = orientation < 5 ? [2, 3] : [3, 2];
    const expected = order.map((place) => place * 40);
    const stored = png({ width: 3, type: GREY, rows, chunks: { eXIf: exifWith(orientation) } });
    expect(await fed("uint8[1,1,H,W]", stored)).toEqual({ shape: [1, 1, height, width], data: expected });
    const { data } = await fed("uint8[1,1,H,W]", jpegOfBlocks(rows, orientation));
    const corners = expected.map((_, at) => data[Math.floor(at / width) * 64 * width + (at % width) * 8]!);
    expect(corners).toEqual(near(expected, -0.5));
  });

  test.each<[string, MeasureOptions["image"], number[], number[]]>([
    ["float[N,3,H,W]", {}, [1, 3, 1, 2], [1, 0, 0, 0.4, 0.2, 1]],
    ["float[batch,height,width,channels]", {}, [1, 1, 2, 3], [1, 0, 0.2, 0, 0.4, 1]],
    ["uint8[H,W,3]", { channels: "BGR" }, [1, 2, 3], [51, 0, 255, 255, 102, 0]],
    ["float[N,3,H,W]", { mean: [1, 0, 0], std: 0.5 }, [1, 3, 1, 2], [0, -2, 0, 0.8, 0.4, 2]],
    ["float[N,3,H,W]", { mean: 100, max: 255, size: 1 }, [1, 3, 1, 1], [27.5, -49, 53]],
    ["float[2,1,H,W]", {}, [2, 1, 1, 2], [0.3218, 0.3488, 0.3218, 0.3488]],
    ["uint8[1,1,H,W]", { size: [3, 2], fit: "pad" }, [1, 1, 3, 2], [0, 0, 82, 89, 0, 0]],
  ])("fill %s with %j", async (type, image, shape, data) => {
    expect(await fed(type, colours, { image })).toEqual({ shape, data: near(data) });
  });

  test("may be JPEG files that store red, green and blue as they are", async () => {
    const grey = jpegOfBlocks([[200]], 1);
    const withAdobe = (transform: number) =>
      Buffer.concat([
        grey.subarray(0, 2),
        Buffer.from("ffee000e41646f6265006400000000", "hex"),
        Buffer.of(transform),
        grey.subarray(2),
      ]);
    expect((await fed("uint8[1,3,H,W]", withAdobe(0), { image: { size: 1 } })).data).toEqual([200, 128, 128]);
    expect((await fed("uint8[1,3,H,W]", withAdobe(1), { image: { size: 1 } })).data).toEqual([200, 200, 200]);
  });

  test("are cropped to their middle, and shrunk without aliasing", async () => {
    const row = (bytes: number[]) => png({ width: bytes.length, type: GREY, rows: [bytes] });
    expect((await fed("uint8[1,1,H,W]", row([0, 90, 255]), { image: { size: 1, fit: "crop" } })).data).toEqual([90]);
    const stripes = row(Array.from({ length: 99 }, (_, at) => (at % 2) * 255));
    expect((await fed("float[1,1,H,W]", stripes, { image: { size: [1, 3] } })).data).toEqual(near([0.5, 0.5, 0.5], 1));
  });

  test.each<[string, MeasureOptions, string]>([
    ["float[1,3,8,3]", {}, "Give the image's layout"],
    ["float[1,3,8,8]", { image: { size: 4 } }, "has shape [1,3,8,8], but was given [1,3,4,4]"],
    ["float[1,3,8,8]", { image: { mean: [123, 116, 103] } }, "the image's max"],
    ["float[1,3,8,8]", { image: { std: [1, 1] } }, "3 of each"],
    ["float[1,3,8,8]", { image: { std: 0 } }, "above 0"],
    ["float[1,3,8,8]", { samples: colours.subarray(0, 45) }, "PNG file cannot be read"],
    ["float[1,3,8,8]", { samples: jpegOfBlocks([[1, 200, 9]], 1).subarray(0, -6) }, "JPEG file cannot be read"],
  ])("for %s are refused (%#)", async (type, options, words) => {
    await expect((await taking(type)).run({}, { samples: colours, ...options })).rejects.toThrow(words);
  });

  test("go to the input that is named, where two could take them", async () => {
    const model = await taking("float[1,3,H,W]", ", float[1,3,H,W] other");
    await expect(model.run({}, { samples: colours })).rejects.toMatchObject({ code: "AMBIGUOUS" });
    expect((await model.run({}, { samples: colours, sampleInput: "x" })).y!.data[0]).toBe(1);
  });
});

describe("sounds", () => {
  test.each<[string, WavContent]>([
    ["8 bits", { format: 1, bits: 8, data: Uint8Array.of(192, 0, 128) }],
    ["16 bits", { format: 1, bits: 16, data: Int16Array.of(16384, -32768, 0) }],
    ["24 bits", { format: 1, bits: 24, data: Uint8Array.of(0, 0, 64, 0, 0, 128, 0, 0, 0), extensible: true }],
    ["floats", { format: 3, bits: 32, data: Float32Array.of(0.5, -1, 0) }],
    ["extensible floats", { format: 3, bits: 32, data: Float32Array.of(0.5, -1, 0), extensible: true }],
    ["two channels", { format: 3, bits: 64, data: Float64Array.of(1, 0, -1, -1, 0.5, -0.5), channels: 2 }],
    ["mu-law", { format: 7, bits: 8, data: Uint8Array.of(0x8f, 0x00, 0xff) }],
  ])("may have %s", async (kind, content) => {
    expect(await fed("float[N,T]", wav(content))).toEqual({
      shape: [1, 3],
      data: near([0.5, -1, 0], kind === "mu-law" ? 1 : 6),
    });
  });

  test("are resampled without aliasing, and fitted to a fixed length", async () => {
    const tone = (hertz: number) =>
      wav({
        format: 3,
        bits: 32,
        rate: 44100,
        data: Float32Array.from({ length: 4410 }, (_, at) => Math.sin((2 * Math.PI * hertz * at) / 44100)),
      });
    const { data } = await fed("float[1,2000]", tone(200));
    const ideal = Array.from({ length: 1000 }, (_, at) => Math.sin((2 * Math.PI * 200 * (at + 300)) / 16000));
    expect([data.slice(300, 1300), data.slice(1600)]).toEqual([near(ideal, 1), Array(400).fill(0)]);
    expect((await fed("float[T]", tone(14000))).data.slice(300, 1300)).toEqual(near(Array<number>(1000).fill(0), 1.5));
  });

  test("set a rate that is an input, and are no spectrograms", async () => {
    const samples = wav({ format: 3, bits: 32, rate: 8000, data: Float32Array.of(1) });
    const { value } = await readSamples(await taking("float[1,T]", ", int64 sr"), { samples, sampleRate: 8000 }).next();
    expect(value).toMatchObject({ inputs: { sr: { data: BigInt64Array.of(8000n) } } });
    await expect(fed("float[N,80,3000]", samples)).rejects.toThrow("No input takes a sound");
    await expect(fed("float[N,T]", wav({ format: 85, bits: 16, data: Int16Array.of(1) }))).rejects.toThrow(
      "save it as PCM",
    );
  });
});
