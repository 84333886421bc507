// ONNX Runtime trails ONNX by a few releases. Where it refuses a model as too new, a private copy is lowered for it.
import type { Lifetime } from "../core/lifetime.js";
import type { EditableModel } from "../editable.js";
import { OnnxsmithError } from "../errors.js";
import type { CallOptions } from "../types.js";
import { LoadFailure } from "./engine/failures.js";
import type { TooNew, Versions } from "./engine/failures.js";

/** For later ones the runtime lacks some kernels, though it accepts the opset. */
const LAST_WHOLE_OPSET = 21;

// Apart from the class, so that the listener holds the copy alone and a forgotten model can still be collected.
function closeAtEnd(copy: EditableModel, lifetime: Lifetime): void {
  lifetime.onEnd(() => copy.close());
}

export class Lowering {
  /** The model itself, until its opset has to change. */
  model: EditableModel;
  /** The IR version to declare, if not the model's. */
  irVersion: number | undefined;
  #opset: number | undefined;
  readonly #declared: Required<Versions>;
  readonly #lifetime: Lifetime;

  constructor(model: EditableModel, declared: Required<Versions>, lifetime: Lifetime) {
    this.model = model;
    this.#declared = declared;
    this.#lifetime = lifetime;
  }

  get notes(): string[] {
    const steps = [
      this.irVersion !== undefined && `from IR version ${this.#declared.irVersion} to ${this.irVersion}`,
      this.#opset !== undefined && `from opset ${this.#declared.opset} to ${this.#opset}`,
    ].filter(Boolean);
    if (steps.length === 0) return [];
    return [`ONNX Runtime is older than the model, so it ran a copy lowered ${steps.join(" and ")}.`];
  }

  /** Lowers what the runtime refused, or throws. */
  async meet(refusal: TooNew, options: CallOptions): Promise<void> {
    const { irVersion, opset, kernel = 0 } = refusal.newest;
    if (irVersion !== undefined && this.irVersion === undefined) this.irVersion = irVersion;
    else if (opset !== undefined && this.#opset === undefined) await this.#convert(opset, options);
    // A model of an opset that the runtime reads gets no such help, as it would fail for its user too.
    else if (kernel >= LAST_WHOLE_OPSET && kernel < (this.#opset ?? 0)) await this.#convert(kernel, options);
    else throw refusal;
  }

  async #convert(version: number, options: CallOptions): Promise<void> {
    const copy = await this.model.copy(options);
    try {
      await copy.convertOpset({ version }, options);
    } catch (error) {
      copy.close();
      if (!(error instanceof OnnxsmithError) || error.code === "CANCELLED") throw error;
      throw new LoadFailure(
        `ONNX Runtime needs the model at opset ${version}, and it cannot be lowered to that. ${error.message}`,
      );
    }
    closeAtEnd(copy, this.#lifetime);
    this.model = copy;
    this.#opset = version;
  }
}
