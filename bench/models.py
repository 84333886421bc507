"""Makes the benchmarks' models: python models.py KIND SIZE DTYPE PATH."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SIDE = 2048
WIDTH = 8


def finish(nodes: list, weights: list, shape: list, last: str, path: Path) -> None:
    ends = [[helper.make_tensor_value_info(name, weights[0].data_type, shape)] for name in ("t0", last)]
    graph = helper.make_graph(nodes, "bench", *ends, weights)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    path.write_bytes(model.SerializeToString())


def products(weights: list, path: Path) -> None:
    nodes = [helper.make_node("MatMul", [f"t{i}", f"w{i}"], [f"t{i + 1}"]) for i in range(len(weights))]
    finish(nodes, weights, [1, SIDE], f"t{len(weights)}", path)


def embedded(count: int, path: Path, dtype: np.dtype) -> None:
    """`count` random tensors of 16 MiB in one file."""
    values = (np.random.default_rng(0).standard_normal((4 // dtype.itemsize, SIDE, SIDE), np.float32) * 20).astype(dtype)
    products([numpy_helper.from_array(np.roll(values, i).squeeze(), f"w{i}") for i in range(count)], path)


def external(count: int, path: Path) -> None:
    """The same in a sparse data file: each matrix is zero but for its first element."""
    length, weights = SIDE * SIDE * 4, []
    with open(f"{path}.data", "wb") as data:
        data.truncate(count * length)
        for i in range(count):
            data.seek(i * length)
            data.write(np.float32(i + 1).tobytes())
            weight = TensorProto(name=f"w{i}", data_type=TensorProto.FLOAT, dims=[SIDE, SIDE], data_location=TensorProto.EXTERNAL)
            for key, value in (("location", f"{path.name}.data"), ("offset", i * length), ("length", length)):
                weight.external_data.add(key=key, value=str(value))
            weights.append(weight)
    products(weights, path)


class Encoder:
    """A transformer with dynamic batch and length, spelt out as TorchScript's exporter does."""

    def __init__(self) -> None:
        self.nodes: list = []
        self.weights: list = []
        self.scope = ""
        self.rng = np.random.default_rng(0)

    def add(self, op: str, *inputs: str, **attributes: object) -> str:
        name = f"{self.scope}/{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [f"{name}_output_0"], name, **attributes))
        return f"{name}_output_0"

    def constant(self, value: object, dtype: type = np.int64) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def weight(self, *shape: int) -> str:
        self.weights.append(numpy_helper.from_array(self.rng.normal(0, 0.3, shape).astype(np.float32), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def dense(self, x: str) -> str:
        return self.add("Add", self.weight(WIDTH), self.add("MatMul", x, self.weight(WIDTH, WIDTH)))

    def view(self, x: str, *tail: int) -> str:
        sizes = [self.add("Gather", self.add("Shape", x), self.constant(axis), axis=0) for axis in (0, 1)]
        lists = [self.add("Unsqueeze", size, self.constant([0])) for size in sizes]
        return self.add("Reshape", x, self.add("Concat", *lists, *(self.constant([size]) for size in tail), axis=0))

    def normalized(self, x: str, residual: str) -> str:
        return self.add("LayerNormalization", self.add("Add", x, residual), self.weight(WIDTH), self.weight(WIDTH))

    def layer(self, x: str) -> str:
        perms = ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
        query, key, value = (self.add("Transpose", self.view(self.dense(x), 2, WIDTH // 2), perm=perm) for perm in perms)
        scores = self.add("Div", self.add("MatMul", query, key), self.constant(2, np.float32))
        mixed = self.add("Transpose", self.add("MatMul", self.add("Softmax", scores), value), perm=[0, 2, 1, 3])
        x = self.normalized(self.dense(self.view(mixed, WIDTH)), x)
        inner = self.dense(x)
        erf = self.add("Erf", self.add("Div", inner, self.constant(2**0.5, np.float32)))
        gelu = self.add("Mul", self.add("Mul", inner, self.add("Add", erf, self.constant(1, np.float32))), self.constant(0.5, np.float32))
        return self.normalized(self.dense(gelu), x)


def encoder(count: int, path: Path) -> None:
    """About `count` nodes."""
    model, x = Encoder(), "t0"
    while len(model.nodes) < count:
        model.scope = f"/encoder/layer.{len(model.weights)}"
        x = model.layer(x)
    finish(model.nodes, model.weights, ["batch", "length", WIDTH], x, path)
    onnx.checker.check_model(str(path))


kind, size, dtype_name, target = sys.argv[1:]
if kind == "embedded":
    embedded(int(size), Path(target), np.dtype(dtype_name))
else:
    {"external": external, "encoder": encoder}[kind](int(size), Path(target))
