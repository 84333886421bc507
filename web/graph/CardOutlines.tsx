import { useEffect, useState } from "react";
import type { Camera } from "./camera.js";
import { toScreen, visibleArea, type Size, type Transform } from "./geometry.js";
import { isGroup, type Item } from "./picture.js";
import type { Content } from "./stage.js";

const MOST_OUTLINES = 150;
const SETTLING_MILLISECONDS = 120;

export const outlineId = (item: Item): string => `card-${item.index}`;

function spoken({ kind, title, name }: Item): string {
  if (kind === "node") return `${title} ${name}`.trim();
  return kind.endsWith("Group") ? `group ${title}` : `${kind} ${name}`;
}

/** An unseen element over each card in view, since assistive software cannot read a canvas. */
export function CardOutlines({ camera, content }: { camera: Camera; content: Content }) {
  const [view, setView] = useState<{ size: Size; transform: Transform }>();
  useEffect(() => {
    let timer: number | undefined;
    const wait = () => {
      clearTimeout(timer);
      setView(undefined);
      timer = window.setTimeout(
        () => setView({ size: camera.size, transform: camera.transform }),
        SETTLING_MILLISECONDS,
      );
    };
    wait();
    const stop = camera.onMove(wait);
    return () => {
      stop();
      clearTimeout(timer);
    };
  }, [camera]);

  if (!view) return null;
  const { size, transform } = view;
  const items = content.picture.itemsIn(visibleArea(size, transform)).slice(0, MOST_OUTLINES);
  return (
    <div className="card-outlines">
      {items.map((item) => {
        const { x, y } = toScreen(item, transform);
        return (
          <div
            key={item.key}
            id={content.selectedItems.has(item) ? outlineId(item) : undefined}
            role="treeitem"
            aria-label={spoken(item)}
            aria-selected={content.selectedItems.has(item)}
            aria-expanded={isGroup(item) ? item.kind === "openGroup" : undefined}
            style={{ left: x, top: y, width: item.width * transform.k, height: item.height * transform.k }}
          />
        );
      })}
    </div>
  );
}
