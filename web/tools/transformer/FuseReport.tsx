import type { EditReport, FuseResult } from "onnxsmith";
import { useMemo } from "react";
import { revealNode } from "../../actions/navigation.js";
import { counted, exactly } from "../../format.js";
import { useDoc } from "../../state/context.js";
import { useQuery } from "../../state/queries.js";
import { Link } from "../../widgets/Button.js";
import { Swatch } from "../../widgets/Section.js";
import { inPageWords } from "../../wording.js";
import { colorOf, heatOf } from "../colouring.js";
import { NodeStepper } from "../NodeStepper.js";
import { useMarks } from "../use-marks.js";

type Unfused = FuseResult["unfused"];

function Fused({ opType, count }: { opType: string; count: number }) {
  const nodes = useQuery("nodesWith", { opType }).data?.nodes ?? [];
  return (
    <li className="row">
      <span className="grow wrap">
        {exactly(count)} {opType}
      </span>
      <NodeStepper ids={nodes.map(({ id }) => id)} />
    </li>
  );
}

const useNodesOf = (blocks: Unfused) =>
  useQuery("nodesWith", { outputs: blocks.map(({ output }) => output) }).data?.nodes;

function Stayed({ reason, blocks }: { reason: string; blocks: Unfused }) {
  const doc = useDoc();
  return (
    <li className="entry stack">
      <b className="row">
        <Swatch color={colorOf(1)} />
        {counted(blocks.length, "block")} stayed
      </b>
      <p className="wrap sentence">{inPageWords(reason)}.</p>
      {useNodesOf(blocks)?.map(({ id, name, opType }) => (
        <div key={id} className="row">
          <Link text={name || opType} onClick={() => revealNode(doc, id)} />
        </div>
      ))}
    </li>
  );
}

export function FuseReport({ report }: { report: EditReport & FuseResult }) {
  const { fused, unfused, changes, warnings } = report;
  const stayed = useNodesOf(unfused);
  useMarks(useMemo(() => stayed && heatOf(stayed.map(({ id }) => ({ id, severity: 1 }))), [stayed]));
  const reasons = [...new Set(unfused.map(({ reason }) => reason))];
  const otherWarnings = warnings.filter((warning) => !reasons.some((reason) => warning.includes(reason)));
  return (
    <>
      <p className="muted small wrap" role="status">
        {inPageWords(changes.join(" "))}
      </p>
      <ul aria-label="Fused">
        {Object.entries(fused).map(([opType, count]) => (
          <Fused key={opType} opType={opType} count={count} />
        ))}
      </ul>
      {reasons.length > 0 && (
        <ul className="stack" aria-label="Not fused">
          {reasons.map((reason) => (
            <Stayed key={reason} reason={reason} blocks={unfused.filter((block) => block.reason === reason)} />
          ))}
        </ul>
      )}
      {otherWarnings.map((warning) => (
        <p key={warning} className="warning small wrap">
          {inPageWords(warning)}
        </p>
      ))}
    </>
  );
}
