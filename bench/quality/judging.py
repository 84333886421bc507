"""What the quality scripts share: editing with onnxsmith, running in ONNX Runtime, and printing tables."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

ROOT = Path(__file__).resolve().parents[2]
NODE = os.environ.get("NODE", "node")

Feeds = dict[str, np.ndarray]
Job = tuple[Path, Path, list[dict]]

onnxruntime.set_default_logger_severity(4)


def is_chosen(name: str) -> bool:
    return re.search(os.environ.get("ONLY", ""), name) is not None


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def apply_all(jobs: Sequence[Job]) -> list[str | None]:
    """Gives the code of each refusal, and None for each model that was written."""
    script = Path(__file__).with_name("apply.mjs")
    done = subprocess.run([NODE, script], input=json.dumps(jobs, default=str), text=True, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def run(model: Path, feeds: Feeds) -> list[np.ndarray] | None:
    """None if the runtime cannot load or run it."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(model, options)
        return session.run(None, {port.name: feeds[port.name] for port in session.get_inputs()})
    except Exception:  # The runtime's errors have no common base.
        return None


def agree(actual: object, expected: object) -> bool:
    """Floats may differ by a thousandth of their tensor's largest finite magnitude."""
    if isinstance(expected, list):
        return isinstance(actual, list) and len(actual) == len(expected) and all(map(agree, actual, expected))
    if not isinstance(expected, np.ndarray):
        return actual is None if expected is None else actual == expected
    if not isinstance(actual, np.ndarray) or (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return False
    if expected.dtype.kind != "f":
        return np.array_equal(actual, expected)
    size = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    return np.allclose(actual, expected, rtol=0, atol=1e-3 * size + 1e-7, equal_nan=True)


def input_shapes(model: Path) -> dict[str, tuple[np.dtype, list[int]]]:
    """A dynamic axis gets the size 1 if it is the first, and otherwise 32."""
    graph = onnx.load(model, load_external_data=False).graph
    constants = {tensor.name for tensor in graph.initializer}
    return {
        port.name: (
            onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type or onnx.TensorProto.FLOAT),
            [dim.dim_value if dim.dim_value > 0 else 32 if axis else 1 for axis, dim in enumerate(port.type.tensor_type.shape.dim)],
        )
        for port in graph.input
        if port.name not in constants
    }


def random_feeds(model: Path, seed: int = 0) -> Feeds:
    """Masks are ones with `seed` zeros at the end, and other integers are small enough for any table of tokens."""
    rng = np.random.default_rng(seed)
    feeds = {}
    for name, (dtype, shape) in input_shapes(model).items():
        if "mask" in name and shape:
            values = np.broadcast_to(np.arange(shape[-1]) < shape[-1] - seed, shape)
        else:
            values = rng.standard_normal(shape) if dtype.kind == "f" else rng.integers(0, 50 if "input_ids" in name else 2, shape)
        feeds[name] = np.array(values, dtype)
    return feeds


def exports_in(folder: Path) -> list[Path]:
    """The first size of each architecture and exporter that export.py wrote."""
    found = [path for path in sorted(folder.glob("*/first.onnx")) if is_chosen(path.parent.name)]
    return found or sys.exit("No export is chosen.")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    print("|", " | ".join(columns), "|")
    print("|" + "---|" * text_columns + "--:|" * (len(columns) - text_columns))
    for row in rows:
        print("|", " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row), "|")
