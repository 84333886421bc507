import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { openModel } from "onnxsmith";
import { expect, onTestFinished, test, vi } from "vitest";
import { onNativeHost } from "../support/host.js";
import { writeSparseModel } from "../support/large.js";
import { closeAfterTest, modelFrom, temporaryFolder, weight } from "../support/models.js";

const text = `g (float[400] x) => (float[400] y) <${weight("w", [400])}> { a = Add(x, w) y = Relu(a) }`;

test("a cancelled call leaves the model as it was, with its history", async () => {
  const onRecover = vi.fn();
  const model = closeAfterTest(await openModel(writeSparseModel(temporaryFolder(), 2000, 2 ** 20), { onRecover }));
  await model.renameValue({ from: "t1", to: "first" });
  const controller = new AbortController();
  const statistics = model.info({}, { signal: controller.signal, onProgress: () => controller.abort() });
  await expect(statistics).rejects.toMatchObject({ code: "CANCELLED" });
  await model.renameValue({ from: "first", to: "again" });
  expect((await model.history()).position).toBe(2);
  expect(onRecover).toHaveBeenCalledOnce();
});

test("a cancelled save leaves no file", async () => {
  const folder = temporaryFolder();
  const model = closeAfterTest(await openModel(writeSparseModel(folder, 100, 2 ** 20)));
  const controller = new AbortController();
  const saving = model.save(join(folder, "out.onnx"), {
    signal: controller.signal,
    onProgress: () => controller.abort(),
  });
  await expect(saving).rejects.toMatchObject({ code: "CANCELLED" });
  expect(readdirSync(folder).sort()).toEqual(["large.data", "large.onnx"]);
});

test.each(["toBytes", "toBlob", "toFiles"] as const)("%s reports progress, and can be cancelled", async (method) => {
  const model = closeAfterTest(await openModel(writeSparseModel(temporaryFolder(), 10, 2 ** 20)));
  const controller = new AbortController();
  const onProgress = (): void => void setImmediate(() => controller.abort());
  await expect(model[method]({ signal: controller.signal, onProgress })).rejects.toMatchObject({ code: "CANCELLED" });
});

test("output from a worker waits for a slow reader, and does not pile up in memory", async () => {
  const model = closeAfterTest(await openModel(writeSparseModel(temporaryFolder(), 1, 2 ** 27)));
  let [size, growth] = [0, 0];
  const write = (bytes: Uint8Array): void => {
    if (size === 0) {
      const before = process.memoryUsage.rss();
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500);
      growth = process.memoryUsage.rss() - before;
    }
    size += bytes.length;
  };
  await model.query("exportConstant", { name: "w0", format: "npy" }, { write, signal: new AbortController().signal });
  expect(size).toBeGreaterThan(2 ** 29);
  expect(growth).toBeLessThan(64 << 20);
});

// tests/native/host.test.ts kills the native host in its place.
test.skipIf(onNativeHost)("a trap is a plain error, and spoils neither this model nor another", async () => {
  // Stands in for a fault in the core: the next call of an imported function traps inside the wasm.
  let armed = false;
  const instantiate = WebAssembly.instantiate.bind(WebAssembly);
  const spy = vi.spyOn(WebAssembly, "instantiate").mockImplementation(((
    module: WebAssembly.Module,
    imports: WebAssembly.Imports,
  ) => {
    const [[namespace, functions]] = Object.entries(imports);
    const trapping = Object.entries(functions).map(([name, imported]) => [
      name,
      (...args: unknown[]) => {
        if (!armed) return (imported as (...args: unknown[]) => unknown)(...args);
        armed = false;
        throw new WebAssembly.RuntimeError("unreachable");
      },
    ]);
    return instantiate(module, { ...imports, [namespace]: Object.fromEntries(trapping) });
  }) as never);
  onTestFinished(() => spy.mockRestore());

  const [model, other] = [await modelFrom(text), await modelFrom(text)];
  await model.renameValue({ from: "a", to: "kept" });
  await other.renameValue({ from: "a", to: "kept" });
  armed = true;
  await expect(model.renameValue({ from: "kept", to: "lost" })).rejects.toMatchObject({ code: "CRASHED" });
  expect(await model.toBytes()).toEqual(await other.toBytes());
});

test("a closed model refuses calls", async () => {
  const model = await modelFrom(text);
  model.close();
  await expect(model.undo()).rejects.toMatchObject({ code: "CLOSED" });
});

test("1,000 models leak neither memory nor file handles", async () => {
  const folder = temporaryFolder();
  await (await modelFrom(text)).save(join(folder, "model.onnx"), { form: "external" });
  const script = `
    import { readdirSync } from "node:fs";
    import { diff, mergeModels, openModel } from "onnxsmith";
    const path = process.argv[1];
    const closed = [];
    // Each other way to take hold of a file, and ways to fail while holding one.
    async function useFurther(model) {
      const parts = await model.split({ at: ["b"] });
      const merged = await mergeModels([...parts]);
      await diff(model, merged);
      await merged.save(path + ".copy");
      await model.info({}, { signal: new AbortController().signal });
      await model.join({ model: path, connect: "no=such" }).catch(() => {});
      await model.save(path + "/in-a-file").catch(() => {});
      await openModel(path + ".data").catch(() => {});
      for (const other of [...parts, merged]) other.close();
      closed.push(...parts, merged);
    }
    async function after(count) {
      for (let index = 0; index < count; index++) {
        const model = await openModel(path);
        await model.renameValue({ from: "a", to: "b" });
        await model.toBytes();
        if (index % 250 === 0) await useFurther(model);
        model.close();
        closed.push(model);
      }
      for (let round = 0; round < 3; round++) await new Promise((resolve) => setTimeout(resolve, 50, gc()));
      const { external, heapUsed } = process.memoryUsage();
      return { handles: readdirSync("/dev/fd").length, memory: external + heapUsed };
    }
    console.log(JSON.stringify([await after(20), await after(1000)]));`;
  const args = ["--expose-gc", "--input-type=module", "-e", script, join(folder, "model.onnx")];
  const done = spawnSync(process.execPath, args, { encoding: "utf8" });
  expect(done.stderr).toBe("");
  const [before, after] = JSON.parse(done.stdout);
  expect(after.handles).toBe(before.handles);
  // Each model that stayed alive would hold several megabytes.
  expect(after.memory - before.memory).toBeLessThan(32 << 20);
});
