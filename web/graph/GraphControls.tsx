import { changeView } from "../actions/navigation.js";
import { useDoc } from "../state/context.js";
import { IconButton } from "../widgets/Button.js";
import type { Camera } from "./camera.js";
import type { Picture } from "./picture.js";

export function GraphControls({ camera, picture }: { camera: Camera; picture: Picture }) {
  const doc = useDoc();
  const { hasGroups, grouped } = picture.view;

  function openAll() {
    camera.comeCloser(picture);
    changeView(doc, { openAll: true });
  }

  return (
    <div className="graph-controls floating row" role="toolbar" aria-label="View">
      <IconButton repeats icon="add" label="Zoom in" onClick={() => camera.zoomBy(1.25)} />
      <IconButton repeats icon="minus" label="Zoom out" onClick={() => camera.zoomBy(0.8)} />
      <IconButton icon="fit" label="Fit the graph" onClick={() => camera.fit(picture)} />
      {hasGroups && (
        <IconButton
          icon="groups"
          label="Group into blocks"
          aria-pressed={grouped}
          onClick={() => changeView(doc, { grouped: !grouped, open: undefined })}
        />
      )}
      {hasGroups && grouped && (
        <>
          <IconButton icon="expand" label="Open all groups" onClick={openAll} />
          <IconButton icon="collapse" label="Close all groups" onClick={() => changeView(doc, { open: [] })} />
        </>
      )}
    </div>
  );
}
