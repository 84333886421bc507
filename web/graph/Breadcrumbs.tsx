import { Fragment, useCallback, useSyncExternalStore } from "react";
import { showGraph, toggleGroup } from "../actions/navigation.js";
import { useDoc } from "../state/context.js";
import { Link } from "../widgets/Button.js";
import type { Camera } from "./camera.js";
import type { Item, Picture } from "./picture.js";

/** The open groups that the view is inside, and whose own titles have scrolled away. */
function useEnclosingGroups(camera: Camera, picture: Picture): Item[] {
  const subscribe = useCallback((listener: () => void) => camera.onMove(listener), [camera]);
  const innermost = useSyncExternalStore(subscribe, () => {
    const { x, y, width, height } = camera.area;
    const middle = { x: x + width / 2, y: y + height / 2, width: 0, height: 0 };
    return picture.itemsIn(middle).findLast((item) => item.kind === "openGroup" && item.y < y);
  });
  const groups: Item[] = [];
  for (let group = innermost; group; group = group.parent) groups.unshift(group);
  return groups;
}

/** Where the view is: in which graph, and in which groups of it. */
export function Breadcrumbs({ camera, picture }: { camera: Camera; picture: Picture }) {
  const doc = useDoc();
  const groups = useEnclosingGroups(camera, picture);
  const { path } = picture.view;
  if (path.length < 2 && groups.length === 0) return null;
  return (
    <nav className="breadcrumbs floating row" aria-label="Place">
      {path.slice(0, -1).map(({ graph, title }) => (
        <Fragment key={graph}>
          <Link text={title} onClick={() => showGraph(doc, graph)} />
          <span className="muted">›</span>
        </Fragment>
      ))}
      <b className="clip">{path.at(-1)?.title}</b>
      {groups.map((group) => (
        <Fragment key={group.key}>
          <span className="muted">/</span>
          <button type="button" className="link clip" title="Close this group" onClick={() => toggleGroup(doc, group)}>
            <bdi>{group.title}</bdi>
          </button>
        </Fragment>
      ))}
    </nav>
  );
}
