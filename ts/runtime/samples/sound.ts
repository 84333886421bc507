// A WAV file as a model's input: one channel of floats from -1 to 1.
import type { WaveFile } from "wavefile";
import { messageOf, OnnxsmithError, quoted } from "../../errors.js";
import type { RuntimePort } from "../../results/runtime.js";
import type { TensorData } from "../../types.js";
import { isCache, isMask } from "../inputs/roles.js";
import { elementCount, isFloat, shapeText } from "../tensors.js";
import { loadWav } from "./decoders.js";

/** The library declares these as plain objects. */
interface Wave {
  fmt: { audioFormat: number; subformat: number[]; numChannels: number; sampleRate: number; bitsPerSample: number };
  data: { chunkSize: number; samples: Uint8Array };
}

const [INTEGERS, FLOATS, A_LAW, MU_LAW, EXTENSIBLE] = [1, 3, 6, 7, 0xfffe];
const MOST_FRAMES = 1 << 27;
/** An axis of fixed size that is shorter holds something other than time. */
const LEAST_FRAMES = 128;

/** From -1 to 1, with the channels interleaved. */
function samplesOf(wave: WaveFile & Wave): Float32Array | Float64Array {
  const { audioFormat, subformat, numChannels, bitsPerSample } = wave.fmt;
  const format = audioFormat === EXTENSIBLE ? subformat[0]! & 0xffff : audioFormat;
  if (format !== INTEGERS && format !== FLOATS && audioFormat !== A_LAW && audioFormat !== MU_LAW)
    throw new Error("it is compressed: save it as PCM");
  // The library takes a chunk's padding for sound, and floats in the extensible format for integers.
  const length = Math.min(wave.data.chunkSize, wave.data.samples.length);
  const bytes = wave.data.samples.subarray(0, length - (length % (numChannels * Math.ceil(bitsPerSample / 8))));
  if (bytes.length === 0) throw new Error("it holds no sound");
  wave.data.samples = bytes;
  if (format === FLOATS)
    return wave.bitDepth === "32" ? new Float32Array(new Uint8Array(bytes).buffer) : wave.getSamples(true);
  if (format === A_LAW) wave.fromALaw();
  if (format === MU_LAW) wave.fromMuLaw();
  const loudest = 2 ** (8 * Math.ceil(wave.fmt.bitsPerSample / 8) - 1);
  const silence = wave.bitDepth === "8" ? loudest : 0;
  return wave.getSamples(true).map((sample) => (sample - silence) / loudest);
}

async function decode(bytes: Uint8Array): Promise<{ frames: Float64Array; rate: number }> {
  const { WaveFile } = await loadWav();
  try {
    const wave = new WaveFile(bytes) as WaveFile & Wave;
    const { numChannels, sampleRate } = wave.fmt;
    if (numChannels < 1 || sampleRate < 1) throw new Error("it has no channels or no rate");
    const samples = samplesOf(wave);
    const frames = new Float64Array(samples.length / numChannels);
    samples.forEach((sample, index) => (frames[Math.floor(index / numChannels)]! += sample / numChannels));
    return { frames, rate: sampleRate };
  } catch (error) {
    throw new OnnxsmithError("BAD_VALUE", `This WAV file cannot be read (${messageOf(error)}).`, { cause: error });
  }
}

async function resample(frames: Float64Array, from: number, to: number): Promise<Float64Array> {
  if ((frames.length * to) / from > MOST_FRAMES)
    throw new OnnxsmithError("LIMIT", `At ${to} Hz the sound has more than ${MOST_FRAMES} frames.`);
  if (from === to) return frames;
  const wave = new (await loadWav()).WaveFile();
  wave.fromScratch(1, from, "64", frames);
  wave.toSampleRate(to);
  return wave.getSamples(true);
}

/** Nothing unless the other axes are a batch and one or two channels. A spectrogram has more. */
function timeAxisOf({ dims }: RuntimePort): number | undefined {
  if (!dims) return 1;
  const axis = dims.length - (dims.length === 3 && dims[2] === 1 ? 2 : 1);
  const [length, channels] = [dims[axis], dims.length === 3 && axis === 2 ? dims[1] : 1];
  const tooShort = typeof length === "number" && length < LEAST_FRAMES;
  const isOpen = typeof channels !== "number" && typeof length !== "number";
  return axis < 0 || dims.length > 3 || tooShort || !(channels === 1 || channels === 2 || isOpen) ? undefined : axis;
}

export function soundFitness(input: RuntimePort): number {
  if (!isFloat(input.dtype ?? "") || isMask(input) || isCache(input) || timeAxisOf(input) === undefined) return 0;
  return /audio|wav|signal|speech|pcm|^input(_values)?$/i.test(input.name) ? 2 : 1;
}

/** Channels are mixed. An input of fixed length gets the beginning, or silence after the end. */
export async function soundAsInput(
  bytes: Uint8Array,
  input: RuntimePort,
  rate: number,
  warn: (text: string) => void,
): Promise<TensorData> {
  const axis = timeAxisOf(input);
  const dims = input.dims ?? [1, null];
  if (axis === undefined)
    throw new OnnxsmithError(
      "SHAPE_MISMATCH",
      `Input ${quoted(input.name)} has shape ${shapeText(dims)}, which is no waveform.`,
    );
  const sound = await decode(bytes);
  if (sound.rate !== rate)
    warn(`Resampled from ${sound.rate} to ${rate} Hz. If the model expects another sample rate, give it.`);
  const fixed = typeof dims[axis] === "number" ? dims[axis] : undefined;
  // A second more than is needed lets the resampler's filter settle.
  const needed = sound.frames.subarray(0, fixed === undefined ? undefined : Math.ceil((fixed / rate + 1) * sound.rate));
  const frames = await resample(needed, sound.rate, rate);
  const length = fixed ?? frames.length;
  if (length !== frames.length) warn(`Cut or padded to the ${length} frames that input ${quoted(input.name)} takes.`);
  const shape = dims.map((size, index) => (index === axis ? length : typeof size === "number" ? size : 1));
  if (elementCount(shape) > MOST_FRAMES)
    throw new OnnxsmithError("LIMIT", `An input of shape ${shapeText(shape)} is too large to run.`);
  const data = new Float32Array(elementCount(shape));
  for (let start = 0; start < data.length; start += length) data.set(frames.subarray(0, length), start);
  return { dtype: "float32", shape, data };
}
