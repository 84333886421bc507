import type { TensorData } from "onnxsmith";
import { Fragment, useMemo, useState } from "react";
import { chooseFiles } from "../../files/choose.js";
import { measure, shapeText } from "../../format.js";
import { HeatMap } from "../../panels/HeatMap.js";
import { PAGE_LENGTH, Pager, placeOf } from "../../panels/Pager.js";
import { Summary } from "../../panels/Summary.js";
import { useDoc } from "../../state/context.js";
import { DocState } from "../../state/doc-state.js";
import { reported } from "../../state/tasks.js";
import { Button } from "../../widgets/Button.js";
import { elementText, figuresOf, heatMapOf, numbersOf, topOf, type Numbers } from "./figures.js";

const TOP_COUNT = 5;
const MOST_CHANNELS = 4;

const classNames = new DocState<Record<number, string>>({});

/** A name on each line, or JSON: a list, a map from numbers, or a configuration with `id2label`. */
async function readClassNames(file: File): Promise<Record<number, string>> {
  const text = await file.text();
  if (!/\.json$/i.test(file.name)) return text.split(/\r\n?|\n/);
  const parsed = JSON.parse(text) as { id2label?: object };
  return Object.fromEntries(Object.entries(parsed.id2label ?? parsed).map(([index, name]) => [index, String(name)]));
}

function TopClasses({ scores, place }: { scores: Numbers; place: string }) {
  const doc = useDoc();
  const top = useMemo(() => topOf(scores, TOP_COUNT), [scores]);
  const names = classNames.of(doc);

  async function chooseNames() {
    const [file] = await chooseFiles({ accept: ".txt,.json" });
    const read = file && (await reported(doc, `Reading ${file.name}`, readClassNames(file)));
    if (read) classNames.set(doc, read);
  }

  return (
    <figure className="top-classes" aria-label="Top classes">
      <figcaption className="row spread muted small">
        Highest scores{place && ` at [${place}]`}
        <Button look="quiet" title="A text file with a name on each line, or a config.json" onClick={chooseNames}>
          Name the classes
        </Button>
      </figcaption>
      <dl>
        {top.map(({ index, score, share }) => (
          <Fragment key={index}>
            <dt className="clip" title={names[index]}>
              {`${index} ${names[index] ?? ""}`.trim()}
            </dt>
            <dd
              className="bar"
              title={`${measure(100 * share)}% as a probability`}
              style={{ width: `${100 * share}%` }}
            />
            <dd className="right numbers">{measure(score)}</dd>
          </Fragment>
        ))}
      </dl>
    </figure>
  );
}

/** One plane of the last two axes at a time. An image that has its channels last shows one channel. */
function Planes({ numbers, shape }: { numbers: Numbers; shape: number[] }) {
  const [chosen, setChosen] = useState(0);
  const channels =
    shape.length === 4 && (shape[3] as number) <= MOST_CHANNELS && (shape[1] as number) > MOST_CHANNELS
      ? (shape[3] as number)
      : 0;
  const axes = channels > 0 ? shape.slice(0, 3) : shape;
  const [rows = 1, columns = 1] = axes.slice(-2);
  const outer = [...axes.slice(0, -2), ...(channels > 0 ? [channels] : [])];
  const count = numbers.length / rows / columns;
  const plane = Math.min(chosen, count - 1);
  const map = useMemo(() => {
    const step = Math.max(1, channels);
    const first = Math.floor(plane / step) * rows * columns * step + (plane % step);
    return heatMapOf(
      Float32Array.from({ length: rows * columns }, (_, at) => numbers[first + at * step] as number),
      rows,
      columns,
    );
  }, [numbers, plane, rows, columns, channels]);
  const place: (number | string)[] = placeOf(plane, outer);
  return (
    <>
      <HeatMap map={map} />
      {count > 1 && (
        <label className="row muted small numbers">
          <input
            type="range"
            aria-label="Plane"
            min={0}
            max={count - 1}
            value={plane}
            onChange={({ target }) => setChosen(Number(target.value))}
          />
          <span className="whole">[{place.toSpliced(axes.length - 2, 0, ":", ":").join(", ")}]</span>
        </label>
      )}
    </>
  );
}

/** Scores lie along the last axis that is longer than 1: those of a batch's first entry, or a sequence's last token. */
function scoresOf({ dtype, shape }: TensorData, numbers: Numbers) {
  const axes = shape.slice(0, shape.findLastIndex((size) => size > 1) + 1);
  const length = axes.at(-1);
  if (!dtype.includes("float") || length === undefined || axes.length > 3) return undefined;
  const row = axes.length === 3 ? (axes[1] as number) - 1 : 0;
  const place = numbers.length > length ? [...placeOf(row, axes.slice(0, -1)), ":"].join(", ") : "";
  return { scores: numbers.subarray(row * length, (row + 1) * length), place };
}

/** `isOutput` ranks it as scores of classes too, if its shape allows. */
export function TensorView({ tensor, isOutput }: { tensor: TensorData; isOutput?: boolean }) {
  const { dtype, shape, data } = tensor;
  const [first, setFirst] = useState(0);
  const numbers = useMemo(() => numbersOf(tensor), [tensor]);
  const figures = useMemo(() => numbers && numbers.length > 1 && figuresOf(numbers), [numbers]);
  const ranked = useMemo(() => isOutput && numbers && scoresOf(tensor, numbers), [isOutput, tensor, numbers]);
  const elements = Array.from({ length: Math.min(PAGE_LENGTH, data.length - first) }, (_, at) =>
    elementText(tensor, numbers, first + at),
  );
  return (
    <>
      <p className="muted">
        {dtype} {shapeText(shape)}
      </p>
      {ranked && <TopClasses {...ranked} />}
      {figures && <Summary figures={figures} />}
      {numbers && numbers.length > 0 && shape.filter((size) => size > 1).length > 1 && (
        <Planes numbers={numbers} shape={shape} />
      )}
      <Pager shape={shape} first={first} shown={{ first, elements }} onMove={setFirst}>
        {(_, text) => text}
      </Pager>
    </>
  );
}
