"""`judge.py make FIRST COUNT` writes random models into the working folder, and `judge.py compare` runs their edited
forms beside them in ONNX Runtime. Both print JSON."""

import json
import pickle
import random
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from builder import RUNS, Builder, Value
from onnx import TensorProto, helper
from steps import STEPS

OPSETS = [9, 10, 11, 12, 13, 14, 17, 18, 19, 21, 22, 23, 25]
OPTIONS = onnxruntime.SessionOptions()
OPTIONS.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
OPTIONS.intra_op_num_threads = 1
OPTIONS.log_severity_level = 4
# ONNX's inference for the Slice of opset 10 keeps a symbol on a cut axis, and ONNX Runtime then reuses a wrong buffer.
OPTIONS.enable_mem_reuse = False


def random_model(seed):
    dice = random.Random(seed)
    b = Builder(dice, dice.choice(OPSETS))
    symbols = {"N": [dice.choice([2, 2, 2, 0]), 1], "T": dice.choice([[3, 6], [5, 4], [27, 2]])}
    inputs, feeds = [], [{} for _ in range(RUNS)]
    for _ in range(dice.randint(1, 2)):
        sizes = [dice.choice(["N", 1, 2] if axis == 0 else ["T", 1, 2, 3, 4, 6]) for axis in range(dice.choice([1, 2, 2, 3, 4, 4]))]
        sizes = [2 if size == "T" and "T" in sizes[:axis] else size for axis, size in enumerate(sizes)]
        shapes = [tuple(symbols[size][run] if size in symbols else size for size in sizes) for run in range(RUNS)]
        value = Value(b.name(), dice.choice([TensorProto.FLOAT] * 6 + [TensorProto.DOUBLE, TensorProto.INT32, TensorProto.INT64]), shapes)
        b.values.append(value)
        inputs.append(value.info(sizes))
        for feed, shape in zip(feeds, shapes):
            feed[value.name] = b.numbers(value.type, shape)
    b.grow(STEPS, dice.randint(3, 10))
    read = {name for node in b.nodes for name in node.input}
    results = [value for value in b.values[len(inputs) :] if value.name not in read or dice.random() < 0.1]
    graph = helper.make_graph(b.nodes, "g", inputs, [value.info() for value in results], b.initializers)
    imports = [helper.make_opsetid("", b.opset)] + [helper.make_opsetid("local", 1)] * bool(b.functions)
    model = helper.make_model(graph, opset_imports=imports, functions=b.functions)
    model.ir_version = max(8, helper.find_min_ir_version_for(imports[:1]))
    if dice.random() < 0.3:
        model = onnx.shape_inference.infer_shapes(model)
    return model, feeds, {name: sizes[0] for name, sizes in symbols.items() if any(dim.dim_param == name for each in inputs for dim in each.type.tensor_type.shape.dim)}


def results_of(data, feeds):
    onnx.checker.check_model(data, full_check=True)
    session = onnxruntime.InferenceSession(data, OPTIONS, ["CPUExecutionProvider"])
    taken, names = {each.name for each in session.get_inputs()}, [each.name for each in session.get_outputs()]
    return [dict(zip(names, session.run(None, {name: array for name, array in feed.items() if name in taken}))) for feed in feeds]


def misdeclared(data, feeds, results):
    """A declared size of an output that a run contradicts."""
    graph = onnx.load_from_string(data).graph
    for feed, result in zip(feeds, results):
        symbols, arrays = {}, {**feed, **result}
        for port in (port for port in [*graph.input, *graph.output] if port.name in arrays):
            dims, shape = port.type.tensor_type.shape.dim, arrays[port.name].shape
            said = [dim.dim_value if dim.HasField("dim_value") else symbols.setdefault(dim.dim_param, size) if dim.dim_param else size for dim, size in zip(dims, shape)]
            if len(dims) != len(shape) or tuple(said) != shape:
                return f"{port.name} is declared {[dim.dim_param or dim.dim_value for dim in dims]} and has the shape {shape}"
    return None


def make(first, count):
    made, expected = [], {}
    for seed in range(first, first + count):
        model, feeds, sizes = random_model(seed)
        data = model.SerializeToString()
        try:
            results = results_of(data, feeds)
        except Exception:  # ONNX Runtime lacks some kernels. The caller holds the share of such seeds down.
            continue
        if misdeclared(data, feeds, results) or not all((np.abs(array.astype(float)) < 1e6).all() for result in results for array in result.values()):
            continue
        Path(f"{seed}.onnx").write_bytes(data)
        expected[seed] = feeds, results
        made.append({"seed": seed, "opset": model.opset_import[0].version, "sizes": sizes})
    Path("expected.pickle").write_bytes(pickle.dumps(expected))
    return made


def difference(actual, expected, judges_values):
    for name, wanted in expected.items():
        got = actual.get(name)
        if got is None or got.shape != wanted.shape or got.dtype != wanted.dtype:
            return f"{name} is {None if got is None else (got.dtype, got.shape)}, not {wanted.dtype, wanted.shape}"
        tolerance = 1e-3 * max(1, np.abs(wanted).max(initial=0)) if wanted.dtype.kind == "f" else 0
        error = np.abs(got.astype(float) - wanted.astype(float)).max(initial=0)
        if not (error <= tolerance if judges_values else np.isfinite(error)):
            return f"{name} is off by {error:.3g}"
    return None


def compare():
    expected, faults = pickle.loads(Path("expected.pickle").read_bytes()), []
    for path in sorted(Path().glob("*.*.onnx")):
        seed, edit, *marks = path.name.split(".")
        feeds, wanted = expected[int(seed)]
        data = path.read_bytes()
        try:
            actual = results_of(data, feeds[:1] if edit == "setSymbols" else feeds)
            found = [difference(*pair, edit != "convertToFloat16") for pair in zip(actual, wanted)]
            fault = next(filter(None, found), None) or misdeclared(data, feeds, actual)
        except Exception as error:
            # Old opsets have kernels for fewer types, which a conversion must warn of.
            fault = None if "warned" in marks and "NOT_IMPLEMENTED" in str(error) else str(error)[:300]
        if fault:
            faults.append(f"{seed} {edit}: {fault}")
    return faults


print(json.dumps(make(*map(int, sys.argv[2:])) if sys.argv[1] == "make" else compare()))
