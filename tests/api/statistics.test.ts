import { join } from "node:path";
import { type ConstantStatistics, openModel } from "onnxsmith";
import { expect, test } from "vitest";
import { python } from "../support/judges.js";
import { closeAfterTest, modelFrom, temporaryFolder } from "../support/models.js";

// For each type: sizes around a SIMD vector and a read piece, raw and typed, and every bit pattern of the small floats.
const everyType = `
import json
from onnx import helper, numpy_helper, TensorProto
rng, tensors, expected = np.random.default_rng(1), [], {}
def add(array, tensor=None, sparse=False):
    name = f"t{len(expected)}"
    if not sparse:
        tensors.append(tensor or numpy_helper.from_array(array))
        tensors[-1].name = name
    wide = np.abs(array.astype("c16")) if array.dtype.kind == "c" else array.astype("f8")
    finite = wide[np.isfinite(wide)]
    expected[name] = dict(dtype=array.dtype.name, min=finite.min(), mean=finite.mean(), max=finite.max(), standardDeviation=finite.std(),
        zeros=int((finite == 0).sum()), nans=int(np.isnan(wide).sum()), infinities=int(np.isinf(wide).sum()))
    return name
for code in sorted(set(helper.get_all_tensor_dtypes()) - {TensorProto.STRING}):
    dtype = helper.tensor_dtype_to_np_dtype(code)
    for count in (5, 67, 270_001):
        numbers = rng.normal(0, 1, count) * rng.choice([1e-6, 1e-2, 1, 2], count)
        if "int" in dtype.name or dtype.name == "bool":
            numbers = rng.integers(0, 200, count) if dtype.name[0] != "i" else rng.integers(-128, 128, count)
        array = (np.abs(numbers) if "e8m0" in dtype.name else numbers + 1j if dtype.kind == "c" else numbers).astype(dtype)
        add(array)
    if dtype.name in ("float32", "float64", "float16", "int8", "int64"):
        add(array[:3000], helper.make_tensor("t", code, [3000], array[:3000]))
    if "float8" in dtype.name or "float16" in dtype.name:
        patterns = np.arange(256 ** dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
        add(patterns)
        add(patterns[np.isfinite(patterns.astype("f4")) & ~(patterns.astype("f4") < 0)])
add(np.array([1, np.nan, -np.inf, 3] * 50, "f4"))
name = add(np.array([[0, 2, 0], [0, 0, 7]], "f4"), sparse=True)
sparse = helper.make_sparse_tensor(numpy_helper.from_array(np.array([2, 7], "f4"), name), numpy_helper.from_array(np.array([1, 5])), [2, 3])
onnx.save(helper.make_model(helper.make_graph([], "g", [], [], tensors, sparse_initializer=[sparse])), "m.onnx")
print(json.dumps(expected))`;

test("statistics agree with NumPy for every numeric type", async () => {
  const folder = temporaryFolder();
  const expected = JSON.parse(python(everyType, { cwd: folder })) as Record<string, ConstantStatistics>;
  const model = closeAfterTest(await openModel(join(folder, "m.onnx")));
  const info = await model.info();
  const rows = [...info.initializers, ...info.sparseInitializers];
  expect(rows.map(({ name }) => name)).toEqual(Object.keys(expected));
  for (const { name, statistics, elementCount } of rows) {
    const wanted = expected[name]!;
    const found = await model.constantStatistics({ name });
    const label = `${wanted.dtype} x ${elementCount}`;
    expect(found, label).toMatchObject({
      ...statistics,
      zeros: wanted.zeros,
      nans: wanted.nans,
      infinities: wanted.infinities,
    });
    const scale = Math.max(Math.abs(wanted.min!), Math.abs(wanted.max!));
    for (const key of ["min", "max", "mean", "standardDeviation"] as const) {
      const tolerance = key === "min" || key === "max" ? 1e-7 * Math.abs(wanted[key]!) : 1e-11 * scale;
      expect(Math.abs(found[key]! - wanted[key]!), `${key} of ${label}`).toBeLessThanOrEqual(tolerance);
    }
    const binned = found.histogram.counts.reduce((sum, count) => sum + count, 0);
    expect(binned + found.nans + found.infinities, label).toBe(elementCount);
  }
});

test("a histogram has whole bins for integers, and its last bin holds the maximum", async () => {
  const model =
    await modelFrom(`g () => (float[5] f) <int8[6] i = {-2, -1, -1, 0, 4, 4}, float[2] n = {nan, inf}, string s = {"a"}> {
    f = Constant<value_floats = [0.0, 0.5, 1.0, 1.5, 2.0]>()
  }`);
  const histogram = async (name: string, bins: number) => (await model.constantStatistics({ name, bins })).histogram;
  expect(await histogram("i", 4)).toEqual({ start: -2, binWidth: 2, counts: [3, 1, 0, 2] });
  expect(await histogram("f", 2)).toEqual({ start: 0, binWidth: 1, counts: [2, 3] });
  expect(await model.constantStatistics({ name: "n" })).toMatchObject({
    min: null,
    mean: null,
    nans: 1,
    infinities: 1,
  });
  await expect(model.constantStatistics({ name: "s" })).rejects.toMatchObject({ code: "TYPE_MISMATCH" });
  await expect(histogram("f", 0)).rejects.toMatchObject({ code: "BAD_ARGUMENT" });
});
