// Chooses sizes for the inputs' open dimensions. A model seldom says which it accepts, so there is a series of plans.
import type { DeclaredDim, RuntimePort, SizeFormula } from "../../results/runtime.js";
import { isCache, isMask, isSampleRate, roleOfAxis, symbolAt } from "./roles.js";

export type InputShapes = Map<string, number[]>;

export interface SizePlan {
  batch: number;
  /** The size that other dimensions start from, and the steps that they take beyond it. */
  base: number;
  growth: number;
  /**
   * "distinct" gives each dimension its own size, which shows up swapped axes, and "equal" gives all the same. The last
   * two size only the first input so; what the others do not share with it gets the batch size, or 1.
   */
  style: "distinct" | "equal" | "batch" | "one";
}

/** What is settled before any plan. */
export interface KnownSizes {
  symbols: Map<string, number>;
  shapes: InputShapes;
  /** A batch is a multiple of this. */
  batchUnit: number;
  /** Axes that are known to be the batch, by input name. */
  batchAxes: Map<string, number>;
}

const STYLES = ["distinct", "equal", "batch", "one"] as const;
const BASES = [8, 32, 1, 128, 224, 256, 512, 2, 3, 4, 16, 80, 576, 640, 1024, 16000];
/** Convolutional networks halve an image up to five times. */
const IMAGE_STEP = 32;
const UNKNOWN_RANK: DeclaredDim[] = [null, null];

export function firstPlans(inputs: RuntimePort[]): SizePlan[] {
  const bases = inputs.some(isSampleRate) ? [512, 576, ...BASES] : BASES;
  return bases.flatMap((base) => STYLES.map((style) => ({ batch: 1, base, growth: 0, style })));
}

/** Plans of the same batch size for a later trial: larger, smaller, and at last as it was. */
export function variationsOf(plan: SizePlan, trial: number): SizePlan[] {
  const lengths = [{ growth: trial }, { base: Math.ceil(plan.base / 2) }, {}];
  const styles = plan.style === "distinct" ? [plan.style] : [plan.style, "batch" as const, "one" as const];
  return lengths.flatMap((length) => styles.map((style) => ({ ...plan, ...length, style })));
}

const OPERATIONS: Record<Exclude<SizeFormula, number | string>["apply"], (left: number, right: number) => number> = {
  sum: (left, right) => left + right,
  product: (left, right) => left * right,
  floor: (left, right) => Math.floor(left / right),
  min: (left, right) => Math.min(left, right),
};

/** NaN unless all its symbols are known. */
function evaluate(formula: SizeFormula, symbols: Map<string, number>): number {
  if (typeof formula === "number") return formula;
  if (typeof formula === "string") return symbols.get(formula) ?? NaN;
  return formula.operands.map((operand) => evaluate(operand, symbols)).reduce(OPERATIONS[formula.apply]);
}

class SizeChooser {
  readonly #plan: SizePlan;
  readonly #known: KnownSizes;
  readonly #symbols: Map<string, number>;
  /** Sizes with no symbol, by axis: token ids and their mask must agree, though nothing says so. */
  readonly #unnamed = new Map<number, number>();
  #batch: number;
  #lengthsChosen = 0;
  #leader: RuntimePort | undefined;
  #pastLength: number | undefined;
  #currentLength = 0;

  constructor(plan: SizePlan, known: KnownSizes) {
    this.#plan = plan;
    this.#known = known;
    this.#symbols = new Map(known.symbols);
    this.#batch = plan.batch * known.batchUnit;
  }

  shapeOf(input: RuntimePort): number[] {
    const given = this.#known.shapes.get(input.name);
    const dims = input.dims ?? given ?? UNKNOWN_RANK;
    const shape = dims.map((size, axis) => {
      if (typeof size === "number") return size;
      const chosen = given?.[axis] ?? this.#choose(input, axis);
      this.#remember(input, axis, chosen);
      return chosen;
    });
    if (!isCache(input) && !isMask(input)) this.#currentLength ||= shape[1] ?? 0;
    return shape;
  }

  #isBatch(input: RuntimePort, axis: number): boolean {
    return this.#known.batchAxes.get(input.name) === axis || roleOfAxis(input, axis) === "batch";
  }

  #remember(input: RuntimePort, axis: number, size: number): void {
    const symbol = symbolAt(input, axis);
    if (symbol !== undefined) this.#symbols.set(symbol, size);
    if (this.#isBatch(input, axis)) {
      this.#batch = size;
      return;
    }
    this.#leader ??= input;
    if (symbol === undefined) this.#unnamed.set(axis, size);
    if (isCache(input)) this.#pastLength = size;
  }

  #choose(input: RuntimePort, axis: number): number {
    const symbol = symbolAt(input, axis);
    const settled = this.#symbols.get(String(input.dims?.[axis]));
    if (settled !== undefined) return settled;
    if (this.#isBatch(input, axis)) return this.#batch;
    const { style } = this.#plan;
    if (
      style !== "equal" &&
      isMask(input) &&
      this.#pastLength !== undefined &&
      axis === (input.dims?.length ?? 0) - 1
    ) {
      return this.#pastLength + this.#currentLength;
    }
    const formula = new Map(Object.entries(input.formulas ?? {})).get(symbol ?? "");
    const computed = formula === undefined ? NaN : evaluate(formula, this.#symbols);
    if (Number.isSafeInteger(computed) && computed >= 0) return computed;
    if ((style === "batch" || style === "one") && input !== (this.#leader ?? input)) {
      return style === "batch" ? this.#batch : 1;
    }
    return (symbol === undefined ? this.#unnamed.get(axis) : undefined) ?? this.#freshSize(input, axis);
  }

  #freshSize(input: RuntimePort, axis: number): number {
    const { base, growth, style } = this.#plan;
    const role = roleOfAxis(input, axis);
    if (role === "channels" && style !== "equal") return style === "distinct" ? 3 : 1;
    const spatial = role === "spatial" && base >= BASES[0]!;
    const start = spatial && base === BASES[0] ? 2 * IMAGE_STEP : base;
    const apart = style === "distinct" ? this.#lengthsChosen++ * (spatial ? IMAGE_STEP : 1) : 0;
    return start + growth * Math.min(start, IMAGE_STEP) + apart;
  }
}

export function shapesFor(inputs: RuntimePort[], plan: SizePlan, known: KnownSizes): InputShapes {
  // Given shapes settle symbols for the rest, and a mask covers both the cached tokens and the new ones.
  const turn = (input: RuntimePort) => (known.shapes.has(input.name) ? 0 : isMask(input) ? 2 : 1);
  const chooser = new SizeChooser(plan, known);
  const inTurn = [...inputs].sort((left, right) => turn(left) - turn(right));
  const shapes = new Map(inTurn.map((input) => [input, chooser.shapeOf(input)]));
  return new Map(inputs.map((input) => [input.name, shapes.get(input)!]));
}
