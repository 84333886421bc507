import { join } from "node:path";
import { expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { python } from "../support/judges.js";
import { modelFrom, temporaryFolder } from "../support/models.js";

/** Python's XML parser gives the place of each card, by the name in its tooltip. */
const READ_CARDS = `
import glob, json, re, xml.etree.ElementTree as tree
def cards(path):
    groups = tree.parse(path).findall("./{*}g/{*}g[@class]")
    return {card[0].text: [float(n) for n in re.findall("[0-9.]+", card.get("transform"))] for card in groups}
print(json.dumps({path[:2]: cards(path) for path in glob.glob("*.svg")}))`;

test("an SVG flows in the direction that is asked for, with constants inside their readers", async () => {
  const folder = temporaryFolder();
  const model = await modelFrom(`g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> {
    ["<first>&"] h = Mul(x, w)
    [second] y = Add(h, x)
  }`);
  await model.save(join(folder, "model.onnx"));
  const directions = { TB: [1, 1], BT: [1, -1], LR: [0, 1], RL: [0, -1] } as const;
  for (const rankdir of Object.keys(directions)) {
    expect(cli(folder, "draw", "model.onnx", `${rankdir}.svg`, "--rankdir", rankdir).status).toBe(0);
  }
  const pictures = JSON.parse(python(READ_CARDS, { cwd: folder })) as Record<string, Record<string, number[]>>;
  for (const [rankdir, [axis, sign]] of Object.entries(directions)) {
    const cards = Object.entries(pictures[rankdir]!).sort(([, a], [, b]) => sign * (a[axis]! - b[axis]!));
    expect(cards.map(([name]) => name)).toEqual(["x", "<first>&", "second", "y"]);
  }
});
