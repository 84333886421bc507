"""Reads the examples of `ruleExamples`, runs both sides of each, and prints the faults of each as JSON.

ONNX Runtime is the judge. Where it lacks the opset, an operator or a type, ONNX's reference evaluator is.
"""

import base64
import json
import sys
from collections.abc import Callable

import numpy as np
import onnx
import onnxruntime as ort
from onnx.reference import ReferenceEvaluator

TOLERANCES = {"float16": 1e-2, "bfloat16": 5e-2, "float32": 1e-5, "float64": 1e-6}
ort.set_default_logger_severity(4)
np.seterr(all="ignore")


def feeds_for(model: onnx.ModelProto) -> dict[str, np.ndarray]:
    random = np.random.default_rng(0)
    feeds = {}
    for value in model.graph.input:
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        shape = [dim.dim_value if dim.HasField("dim_value") else 3 for dim in value.type.tensor_type.shape.dim]
        numbers = random.uniform(0 if dtype.kind == "u" else -4, 4, shape)
        feeds[value.name] = np.asarray(numbers > 0 if dtype.kind == "b" else numbers).astype(dtype)
    return feeds


def in_runtime(model: onnx.ModelProto, feeds: dict[str, np.ndarray]) -> list[np.ndarray]:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return ort.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def in_reference(model: onnx.ModelProto, feeds: dict[str, np.ndarray]) -> list[np.ndarray]:
    return ReferenceEvaluator(model).run(None, feeds)


def first_results(model: onnx.ModelProto, feeds: dict[str, np.ndarray]) -> tuple[Callable, list[np.ndarray]]:
    """The judge that can run the model, and what it gives."""
    try:
        return in_runtime, in_runtime(model, feeds)
    except Exception:
        return in_reference, in_reference(model, feeds)


def is_judged(trial: dict) -> bool:
    """False if the graph to find is itself invalid in this type and opset. Raises if the sides differ."""
    before, after = (onnx.load_from_string(base64.b64decode(trial[side])) for side in ("before", "after"))
    feeds = feeds_for(before)
    try:
        onnx.checker.check_model(before, full_check=True)
        run, expected = first_results(before, feeds)
    except Exception as error:
        trial["obstacle"] = str(error)
        return False
    assert before.graph.node != after.graph.node, "nothing changed"
    onnx.checker.check_model(after, full_check=True)
    tolerance = max(TOLERANCES.get(name, 0) for name in [trial["type"], *(str(each.dtype) for each in expected)])
    for got, wanted in zip(run(after, feeds), expected, strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), "the type or shape differs"
        got, wanted = got.astype(np.float64), wanted.astype(np.float64)
        np.testing.assert_allclose(got, wanted, tolerance, tolerance + trial["error"])
        assert not trial["error"] or np.abs(got - wanted).max() > trial["error"] / 2, "the stated error is far too large"
    return True


def faults_of(trials: list[dict]) -> list[str]:
    faults = []
    judged = 0
    for trial in trials:
        try:
            judged += not trial["obstacle"] and is_judged(trial)
        except Exception as error:
            faults.append(f"{trial['type']}, opset {trial['opset']}: {error}")
    return faults if faults or judged else [f"never judged: {sorted({trial['obstacle'] for trial in trials})}"]


print(json.dumps({example["name"]: faults_of(example["trials"]) for example in json.load(sys.stdin)}))
