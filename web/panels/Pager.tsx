import { useState, type ReactNode } from "react";
import { exactly, listIn } from "../format.js";
import { IconButton } from "../widgets/Button.js";

export const PAGE_LENGTH = 8;

/** An element's index along each axis. */
export function placeOf(flat: number, shape: number[]): number[] {
  let rest = flat;
  const reversed = shape.toReversed().map((size) => {
    const index = rest % size;
    rest = Math.floor(rest / size);
    return index;
  });
  return reversed.reverse();
}

/** Axes that are left out count as 0. Undefined if there is no such element. */
function flatIndexOf(text: string, shape: number[]): number | undefined {
  const place = listIn(text.replaceAll(/\]\s*\[|(?<=\d)\s+(?=\d)/g, ",").replace(/[[\]()]/g, "")).map(Number);
  if (!place.every((index, axis) => Number.isInteger(index) && index >= 0 && index < (shape[axis] ?? 0)))
    return undefined;
  return shape.reduce((flat, size, axis) => flat * size + (place[axis] ?? 0), 0);
}

interface PagerProps {
  shape: number[];
  /** The flat index that is asked for. */
  first: number;
  /** The page that has arrived, which may be an earlier one. */
  shown: { first: number; elements: string[] } | undefined;
  onMove: (first: number) => void;
  children: (at: number, text: string) => ReactNode;
}

/** A tensor's elements a page at a time, with a field that jumps to one. */
export function Pager({ shape, first, shown, onMove, children }: PagerProps) {
  const [typed, setTyped] = useState("");
  const length = shape.reduce((count, size) => count * size, 1);

  function jump(text: string) {
    setTyped(text);
    onMove(flatIndexOf(text, shape) ?? first);
  }

  return (
    <>
      <ol className="elements" aria-label="Elements">
        {shown?.elements.map((text, offset) => (
          <li key={shown.first + offset}>
            <span className="muted">[{placeOf(shown.first + offset, shape).join(", ")}]</span>
            <span>{children(shown.first + offset, text)}</span>
          </li>
        ))}
      </ol>
      {length > PAGE_LENGTH && (
        <div className="row">
          <input
            aria-label="Go to element"
            aria-invalid={flatIndexOf(typed, shape) === undefined}
            placeholder={`Go to ${shape.map((size) => size - 1).join(", ")}`}
            title={`${exactly(length)} elements`}
            value={typed}
            onChange={({ target }) => jump(target.value)}
          />
          <IconButton
            repeats
            icon="less"
            label="Previous elements"
            disabled={first === 0}
            onClick={() => onMove(Math.max(0, first - PAGE_LENGTH))}
          />
          <IconButton
            repeats
            icon="more"
            label="Next elements"
            disabled={first + PAGE_LENGTH >= length}
            onClick={() => onMove(first + PAGE_LENGTH)}
          />
        </div>
      )}
    </>
  );
}
