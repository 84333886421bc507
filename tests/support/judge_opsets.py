"""Judges convertOpset by the results that ONNX records for its backend tests. Run in a folder of its own.

prepare TESTS PATTERN   Writes N.onnx for each form of each test whose name matches, and prints their names and opsets.
judge                   Runs every N.*.onnx, and prints the faults and how many models each judge passed.
"""

import json
import pickle
import re
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, numpy_helper
from onnx.reference import ReferenceEvaluator

warnings.simplefilter("ignore")
onnxruntime.set_default_logger_severity(4)
OPTIONS = onnxruntime.SessionOptions()
OPTIONS.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
OPTIONS.intra_op_num_threads = 1
OPTIONS.log_severity_level = 4
NEWEST_RUNTIME_IR = 13
# Their results are random, or hang on roundings that another float type does not repeat.
RANDOM = re.compile("bernoulli|training_dropout|random")
RETYPED = re.compile("attention|norm|mvn|rotary|glu|gelu|swish|mish|celu|expm1|log1p|cum_?sum_?exp|affine|gemm|grouped|causal|sce_|nllloss|_mean|clip")

Arrays = dict[str, np.ndarray]


def read_arrays(folder: Path, stem: str, ports: list[onnx.ValueInfoProto]) -> Arrays:
    return {port.name: numpy_helper.to_array(onnx.load_tensor(folder / f"{stem}_{i}.pb")) for i, port in enumerate(ports)}


def is_valid(model: onnx.ModelProto) -> bool:
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def copy_of(model: onnx.ModelProto) -> onnx.ModelProto:
    return onnx.load_from_string(model.SerializeToString())


def with_constant_operands(model: onnx.ModelProto, feeds: Arrays) -> tuple[onnx.ModelProto, Arrays]:
    model = copy_of(model)
    for port in list(model.graph.input)[1:]:
        if feeds[port.name].ndim < 2:
            model.graph.initializer.append(numpy_helper.from_array(feeds[port.name], port.name))
            model.graph.input.remove(port)
    return model, {port.name: feeds[port.name] for port in model.graph.input}


def retyped(model: onnx.ModelProto, feeds: Arrays, kind: int) -> tuple[onnx.ModelProto, Arrays]:
    model = copy_of(model)
    statistics = {"Mean", "InvStdDev"}
    for port in [*model.graph.input, *model.graph.output]:
        if port.type.tensor_type.elem_type == TensorProto.FLOAT and port.name not in statistics:
            port.type.tensor_type.elem_type = kind
    dtype = onnx.helper.tensor_dtype_to_np_dtype(kind)
    return model, {name: array.astype(dtype) if array.dtype == np.float32 else array for name, array in feeds.items()}


def prepare(tests: str, pattern: str) -> list[dict]:
    cases = []
    for path in sorted([*Path(tests).glob("**/model.onnx"), *Path().glob("extra/*/model.onnx")]):
        name = path.parent.name
        if not re.search(pattern, name) or RANDOM.search(name):
            continue
        model = onnx.load(path)
        opset = next((each.version for each in model.opset_import if each.domain == ""), 0)
        ports = [*model.graph.input, *model.graph.output]
        if not opset or model.graph.initializer or not all(port.type.HasField("tensor_type") for port in ports):
            continue
        data = path.parent / "test_data_set_0"
        feeds, expected = read_arrays(data, "input", model.graph.input), read_arrays(data, "output", model.graph.output)
        forms = {"": (model, feeds), " with constants": with_constant_operands(model, feeds)}
        if RETYPED.search(name) and len(model.graph.node) == 1:
            forms[" in float16"] = retyped(model, feeds, TensorProto.FLOAT16)
            forms[" in float64"] = retyped(model, feeds, TensorProto.DOUBLE)
        for suffix, (form, fed) in forms.items():
            if (suffix and form == model) or not is_valid(form):
                continue
            onnx.save(form, f"{len(cases)}.onnx")
            Path(f"{len(cases)}.pickle").write_bytes(pickle.dumps((name + suffix, fed, expected)))
            cases.append({"name": name + suffix, "opset": opset})
    return cases


def run_in_runtime(model: onnx.ModelProto, feeds: Arrays) -> list[np.ndarray]:
    model = copy_of(model)
    model.ir_version = min(model.ir_version, NEWEST_RUNTIME_IR)
    return onnxruntime.InferenceSession(model.SerializeToString(), OPTIONS).run(None, feeds)


def run_in_reference(model: onnx.ModelProto, feeds: Arrays) -> list[np.ndarray]:
    return ReferenceEvaluator(model).run(None, feeds)


def attempt(run, model: onnx.ModelProto, feeds: Arrays) -> list[np.ndarray] | str:
    try:
        return [np.asarray(result) for result in run(model, feeds)]
    except Exception as error:
        return f"{type(error).__name__}: {error}"[:200]


def agree(results: list[np.ndarray] | str, expected: list[np.ndarray], is_half: bool) -> bool:
    if isinstance(results, str):
        return False
    for result, wanted in zip(results, expected, strict=True):
        if result.shape != wanted.shape:
            return False
        if wanted.dtype.kind in "OUS":
            close = result.astype(str) == wanted.astype(str)
        else:
            rough = is_half or (wanted.dtype.kind in "fV" and wanted.dtype.itemsize == 2)
            tolerances = {"rtol": 2e-2, "atol": 2e-2} if rough else {"rtol": 1e-3, "atol": 1e-5}
            close = np.isclose(result.astype(float), wanted.astype(float), equal_nan=True, **tolerances)
        if not close.all():
            return False
    return True


def verdict_on(model: onnx.ModelProto, original: onnx.ModelProto, case: tuple[str, Arrays, Arrays]) -> str:
    """The judge that passed it, or a fault after "!"."""
    name, feeds, recorded = case
    expected, is_half = list(recorded.values()), name.endswith("float16")
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return f"!invalid: {str(error)[:200]}"
    results = attempt(run_in_runtime, model, feeds)
    if agree(results, expected, is_half):
        return "runtime"
    before = attempt(run_in_runtime, original, feeds)
    if not isinstance(before, str) and agree(results, before, is_half):
        return "runtime"
    if agree(before, expected, is_half) and not (isinstance(results, str) and re.search("NOT_IMPLEMENTED|ValidateOpset", results)):
        return f"!runtime: {results if isinstance(results, str) else 'other values'}"
    reference = attempt(run_in_reference, model, feeds)
    if agree(reference, expected, is_half):
        return "reference"
    if not agree(attempt(run_in_reference, original, feeds), expected, is_half):
        return "none"
    if isinstance(reference, str) and isinstance(results, str) and re.search("NotImplemented|RuntimeImplementation", reference):
        return "none"
    return f"!reference: {reference if isinstance(reference, str) else 'other values'}"


def judge() -> dict:
    faults, passed, seen = [], Counter(), set()
    for path in sorted(Path().glob("*.*.onnx")):
        number, route, _ = path.name.split(".")
        model = onnx.load(path)
        # The opset matters only through the schemas that it selects.
        opset = next(each.version for each in model.opset_import if each.domain == "")
        versions = [onnx.defs.get_schema(node.op_type, opset).since_version for node in model.graph.node if not node.domain]
        key = (number, hash(model.graph.SerializeToString()), *versions)
        if key in seen:
            continue
        seen.add(key)
        case = pickle.loads(Path(f"{number}.pickle").read_bytes())
        verdict = verdict_on(model, onnx.load(f"{number}.onnx"), case)
        if verdict.startswith("!"):
            faults.append(f"{case[0]} to {route} ({path.name}): {verdict[1:]}")
        else:
            passed[verdict] += 1
    return {"faults": faults, "passed": passed}


print(json.dumps({"prepare": prepare, "judge": judge}[sys.argv[1]](*sys.argv[2:])))
