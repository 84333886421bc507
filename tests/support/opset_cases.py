"""Writes backend tests of our own into the folder `extra`: forms of the spelled-out operators that ONNX's tests lack.

ONNX's reference implementation gives the results.
"""

import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

warnings.simplefilter("ignore")
random = np.random.default_rng(1)

# The start of its name, the operator, the opset, the inputs (None where absent), the number of outputs, the attributes.
Case = tuple[str, str, int, list[np.ndarray | None], int, dict]


def floats(*shape: int) -> np.ndarray:
    return random.uniform(-1, 1, shape).astype("f4")


def attention_cases() -> Iterator[Case]:
    forms = itertools.product([23, 24, 25], ["", "bool", "float", "short"], ["", "past", "lengths"], [0, 1])
    for opset, mask, cache, causal in forms:
        if opset == 23 and (mask == "short" or cache == "lengths"):
            continue
        heads, total = int(random.choice([1, 2, 4])), 7 if cache == "past" else 5
        softcap = float(random.choice([0, 1.5]))
        # In mode 0 the reference gives the capped product, against the definition.
        attributes = {"is_causal": causal, "softcap": softcap, "qk_matmul_output_mode": int(random.integers(softcap > 0, 4))}
        q, k, v = floats(2, 4, 3, 2), floats(2, heads, 5, 2), floats(2, heads, 5, 6)
        if random.integers(2):
            q, k, v = (each.swapaxes(1, 2).reshape(2, each.shape[2], -1) for each in (q, k, v))
            attributes |= {"q_num_heads": 4, "kv_num_heads": heads, "scale": 0.3}
        if opset == 25:
            attributes |= {"left_window_size": int(random.integers(-1, 3)), "right_window_size": int(random.integers(-1, 2))}
        masks = {"": None, "bool": floats(2, 1, 3, total) > -0.5, "float": floats(3, total), "short": floats(3, total - 1)}
        past = [floats(2, heads, 2, 2), floats(2, heads, 2, 6)] if cache == "past" else [None, None]
        lengths = [np.array([2, 4])] if cache == "lengths" else []
        yield "attention", "Attention", opset, [q, k, v, masks[mask], *past, *lengths], 4 if cache == "past" else 1, attributes


def other_cases() -> Iterator[Case]:
    for dtype, bounds in itertools.product(["f4", "f8", "i4", "i8"], [(5, -4, -3), (2, 2, 1), (3, 0, 1), (0, 1, 2)]):
        yield "range", "Range", 11, [np.array(bound, dtype) for bound in bounds], 1, {}
    for name, periodic, kind in itertools.product(["Hann", "Hamming", "Blackman"], [0, 1], [1, 11]):
        yield f"{name.lower()}window", f"{name}Window", 17, [np.array(7, "i4")], 1, {"periodic": periodic, "output_datatype": kind}
    for interleaved, part, flat in itertools.product([0, 1], [0, 2], [False, True]):
        x, half = floats(2, 3, 12) if flat else floats(2, 2, 3, 6), (part or 6) // 2
        attributes = {"interleaved": interleaved, "rotary_embedding_dim": part} | ({"num_heads": 2} if flat else {})
        yield "rotary", "RotaryEmbedding", 23, [x, floats(9, half), floats(9, half), random.integers(9, size=(2, 3))], 1, attributes
    for reduction, weighted, index in itertools.product(["none", "sum", "mean"], [False, True], ["i4", "i8"]):
        inputs = [floats(3, 4), np.array([0, 2, 3], index), floats(4) + 2 if weighted else None]
        yield "nllloss", "NegativeLogLikelihoodLoss", 22, inputs, 1, {"reduction": reduction, "ignore_index": 2}
        yield "sce_", "SoftmaxCrossEntropyLoss", 13, inputs, 2, {"reduction": reduction, "ignore_index": 2}
    for index in ["i4", "i8"]:
        yield "center_crop_pad", "CenterCropPad", 18, [floats(4, 5, 6), np.array([3, 7], index)], 1, {"axes": [-1, 0]}
        yield "center_crop_pad", "CenterCropPad", 18, [floats(4, 5), np.array([7, 2], index)], 1, {}
    for length, dilation in itertools.product([1, 5], [1, 3]):
        inputs = [floats(2, 3, length), floats(3, 1, 3), None, floats(2, 3, 2 * dilation)]
        yield "causal_conv", "CausalConvWithState", 29, inputs, 2, {"dilation": dilation, "activation": "silu"}
    yield "celu", "Celu", 12, [floats(9) * 3], 1, {"alpha": -2.0}
    yield "mvn", "MeanVarianceNormalization", 29, [floats(3, 4) + 100], 1, {"axes": [-1], "epsilon": 0.5}
    yield "spacetodepth", "SpaceToDepth", 28, [floats(0, 2, 4, 6)], 1, {"blocksize": 2, "mode": "CRD"}


for number, (stem, op_type, opset, arrays, count, attributes) in enumerate([*attention_cases(), *other_cases()]):
    feeds = {f"x{index}": array for index, array in enumerate(arrays) if array is not None}
    names = [f"x{index}" if array is not None else "" for index, array in enumerate(arrays)]
    node = helper.make_node(op_type, names, [f"y{index}" for index in range(count)], **attributes)
    ports = lambda arrays: [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape) for name, array in arrays.items()
    ]
    graph = helper.make_graph([node], "g", ports(feeds), map(helper.make_empty_tensor_value_info, node.output))
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])
    results = dict(zip(node.output, map(np.asarray, ReferenceEvaluator(model).run(None, feeds)), strict=True))
    model.graph.ClearField("output")
    model.graph.output.extend(ports(results))
    onnx.checker.check_model(model, full_check=True)
    data = Path(f"extra/test_{stem}_extra{number}/test_data_set_0")
    data.mkdir(parents=True)
    onnx.save(model, data.parent / "model.onnx")
    for side, values in (("input", feeds), ("output", results)):
        for index, array in enumerate(values.values()):
            onnx.save_tensor(numpy_helper.from_array(array), data / f"{side}_{index}.pb")
