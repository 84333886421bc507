import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { cli, cliPath, type Finished, nodeAfter } from "../support/cli.js";
import { python } from "../support/judges.js";
import { png, RGB } from "../support/media.js";
import { modelFrom, temporaryFolder, weight } from "../support/models.js";

const scaled = (factor: number) => `g (float[N,3] x, int32[N,3] offset) => (float[N,3] y) <float factor = {${factor}}> {
  shift = Cast<to = 1>(offset) product = Mul(x, factor) y = Add(product, shift) }`;

async function folderWith(models: Record<string, string>): Promise<string> {
  const folder = temporaryFolder();
  for (const [name, text] of Object.entries(models)) await (await modelFrom(text)).save(join(folder, name));
  return folder;
}

test("run reads and writes NumPy's files, in the types that NumPy picks by itself", async () => {
  const cwd = await folderWith({ "a.onnx": scaled(2) });
  python(
    `x, offset = np.asfortranarray([[1., 2, 3], [4, 5, 6]]), np.array([[1, 1, 1], [0, 0, 0]])
np.savez_compressed("named.npz", x=x, offset=offset, expected=x); np.savez("unnamed.npz", x, offset); np.savez("typo.npz", X=x)
np.save("x.npy", x); np.save("other.npy", offset)`,
    { cwd },
  );
  expect(
    cli(cwd, "run", "a.onnx", "--inputs", "named.npz", "--out", "1.npz", "--outputs", "y", "product").stderr,
  ).toContain("'expected'");
  expect(cli(cwd, "run", "a.onnx", "--inputs", "unnamed.npz", "--out", "2.npy").stdout).toContain("3, 5, 7, 8, 10, 12");
  expect(cli(cwd, "run", "a.onnx", "--inputs", "x.npy", "offset=other.npy", "--out", "3.npz").status).toBe(0);
  const read = `print([a.tolist() for a in (np.load("1.npz")["y"], np.load("2.npy"), np.load("3.npz")["y"], np.load("1.npz")["product"])])`;
  const y = [
    [3, 5, 7],
    [8, 10, 12],
  ];
  expect(JSON.parse(python(read, { cwd }))).toEqual([
    y,
    y,
    y,
    [
      [2, 4, 6],
      [8, 10, 12],
    ],
  ]);
  expect(cli(cwd, "run", "a.onnx", "--inputs", "typo.npz")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("'X'") as string,
  });
});

test("run takes sizes and ranges, and refuses those that do not parse", async () => {
  const cwd = await folderWith({ "a.onnx": scaled(2) });
  const { stdout } = cli(cwd, "run", "a.onnx", "--sizes", "N=2", "--ranges", "x=-1.5,-1.5", "offset=4..4", "--json");
  expect(JSON.parse(stdout)).toEqual({ y: { dtype: "float32", shape: [2, 3], data: [1, 1, 1, 1, 1, 1] } });
  expect(cli(cwd, "run", "a.onnx", "--sizes", "N=two").status).toBe(2);
});

test("verify's status and report follow the verdict", async () => {
  const unknown = `<ir_version: 9, opset_import: ["": 18, "acme": 1]> ${scaled(2).replace("Add", "acme.Add")}`;
  const cwd = await folderWith({ "a.onnx": scaled(2), "b.onnx": scaled(2.01), "unknown.onnx": unknown });
  const different = cli(cwd, "verify", "a.onnx", "b.onnx", "--json");
  expect([different.status, JSON.parse(different.stdout)]).toMatchObject([
    1,
    { ok: false, firstDifference: "product" },
  ]);
  const tolerated = cli(cwd, "verify", "a.onnx", "b.onnx", "--atol", "0.02", "--layers", "--sizes", "N=5,7");
  expect([tolerated.status, tolerated.stdout]).toEqual([
    0,
    expect.stringMatching(/x \[7,3\].*product \(Mul\).*Verified/s),
  ]);
  const unverified = cli(cwd, "verify", "a.onnx", "unknown.onnx");
  expect([unverified.status, unverified.stderr]).toEqual([
    1,
    expect.stringMatching(/^Could not verify.*edited model.*acme/),
  ]);
});

test("--verify lets a harmless edit through, and writes nothing after a harmful one", async () => {
  const cwd = await folderWith({ "a.onnx": scaled(2) });
  const renamed = cli(cwd, "rename-value", "a.onnx", "renamed.onnx", "--from", "x", "--to", "pixels", "--verify");
  expect([renamed.status, renamed.stderr]).toEqual([0, expect.stringContaining("Verified")]);
  expect(existsSync(join(cwd, "renamed.onnx"))).toBe(true);

  const before = readFileSync(join(cwd, "a.onnx"));
  writeFileSync(
    join(cwd, "recipe.json"),
    JSON.stringify({ version: 1, steps: [{ op: "setConstant", name: "factor", values: 3 }] }),
  );
  const changed = cli(cwd, "apply", "a.onnx", "a.onnx", "--recipe", "recipe.json", "--verify");
  expect([changed.status, changed.stderr]).toEqual([1, expect.stringMatching(/'product'.*Nothing was written/s)]);
  expect(readFileSync(join(cwd, "a.onnx"))).toEqual(before);
});

test("verify takes a split's split.json, and a map", async () => {
  const cwd = await folderWith({
    "a.onnx": "g (float[2,3] x) => (float[2,3] y) { e = Exp(x) y = Softmax<axis = 1>(e) }",
    "turned.onnx": "g (float[3,2] t) => (float[3,2] y) { e = Exp(t) y = Softmax<axis = 0>(e) }",
  });
  expect(cli(cwd, "split", "a.onnx", "parts", "--at", "e").status).toBe(0);
  expect(cli(cwd, "verify", "a.onnx", "parts/split.json", "--exact").stdout).toContain("Verified");
  expect(cli(cwd, "verify", "a.onnx", "turned.onnx", "--map", "x=t[1,0]", "y=[1,0]").stdout).toContain("Verified");
});

test("run takes pictures, and writes a file for each of a folder", async () => {
  const cwd = await folderWith({ "a.onnx": "g (float[N,3,H,W] x) => (float[N,3,1,1] y) { y = GlobalAveragePool(x) }" });
  mkdirSync(join(cwd, "photos"));
  writeFileSync(join(cwd, "photos/red.png"), png({ width: 1, type: RGB, rows: [[255, 0, 0]] }));
  writeFileSync(join(cwd, "photos/green.jpg"), png({ width: 1, type: RGB, rows: [[0, 255, 0]] }));
  const flags = [
    "--image-size",
    "4x4",
    "--image-mean",
    "-1",
    "0",
    "0",
    "--image-std",
    "0.5,1,1",
    "--image-layout",
    "nchw",
  ];
  expect(cli(cwd, "run", "a.onnx", "--samples", "photos/red.png", ...flags).stdout).toContain("4, 0, 0");
  expect(cli(cwd, "run", "a.onnx", "--samples", "photos", "--out", "results", ...flags).status).toBe(0);
  const read = `print([np.load(f"results/{name}.npz")["y"].ravel().tolist() for name in ("red", "green")])`;
  expect(python(read, { cwd }).trim()).toBe("[[4.0, 0.0, 0.0], [2.0, 1.0, 0.0]]");
});

test("--samples serve float16, --verify and verify", async () => {
  const cwd = await folderWith({
    "a.onnx": "g (float[1] w, float[1] h) => (float[1] y) <float c = {1000}> { area = Mul(w, h) y = Div(area, c) }",
  });
  python(`np.savez("large.npz", w=[400.], h=[300.])`, { cwd });
  expect(cli(cwd, "convert-to-float16", "a.onnx", "blind.onnx", "--verify").status).toBe(0);
  const blind = cli(cwd, "verify", "a.onnx", "blind.onnx", "--samples", "large.npz", "--min-snr", "20dB");
  expect([blind.status, blind.stderr]).toEqual([1, expect.stringContaining("is the first value to overflow")]);
  for (const command of ["convert-to-float16", "clean"]) {
    const done = cli(
      cwd,
      command,
      "a.onnx",
      "b.onnx",
      "--samples",
      "large.npz",
      ...(command === "clean" ? [] : ["--verify"]),
    );
    expect([done.status, done.stderr]).toEqual([0, expect.stringContaining("agree in 1 sample")]);
  }
});

describe("an installed onnxruntime-node", () => {
  async function runWith(code: string, setup = ""): Promise<Finished> {
    const cwd = await folderWith({
      "a.onnx": `g (float[1,200] x) => (float[1,200] y) <${weight("w", [200, 200])}> { y = MatMul(x, w) }`,
    });
    mkdirSync(join(cwd, "modules/onnxruntime-node"), { recursive: true });
    writeFileSync(join(cwd, "modules/onnxruntime-node/index.js"), code);
    return nodeAfter(`export NODE_PATH="$PWD/modules" ${setup}`, cwd, cliPath, "run", "a.onnx");
  }
  // The WebAssembly build's Node entry has the same API, and stands in for it.
  const standIn = `module.exports = require(${JSON.stringify(createRequire(import.meta.url).resolve("onnxruntime-web"))});`;
  const crashing = `${standIn} module.exports.InferenceSession.prototype.run = () => process.kill(process.pid, "SIGKILL");`;

  test("gets the model with its weights, unless it is switched off", async () => {
    const [own, builtIn] = [await runWith(standIn), await runWith(crashing, "ONNXSMITH_RUNTIME=wasm")];
    expect([own, builtIn.status]).toEqual([builtIn, 0]);
  });

  test("may crash without ending the command", async () => {
    expect(await runWith(crashing)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("crashed when asked to run") as string,
    });
  });

  test("is passed over with a warning if it does not load", async () => {
    const done = await runWith('throw new Error("no binary");');
    expect([done.status, done.stderr]).toEqual([0, expect.stringContaining("does not load (no binary)")]);
  });
});
