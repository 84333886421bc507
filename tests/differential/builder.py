"""Builds a graph node by node. It knows each value's shape in every run, so each node that it accepts can run."""

import math
import random
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

RUNS = 2
FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)
MOST_ELEMENTS = 2000


class Unfit(Exception):
    """The node cannot be built on these operands."""


@dataclass
class Value:
    name: str
    type: int
    shapes: list  # One for each run.
    exact: bool = True  # No rounding has touched it, so it may be compared or floored.
    data: list = None  # For each run, where later shapes depend on it.

    @property
    def rank(self):
        return len(self.shapes[0])

    @property
    def shape(self):
        """With None where the runs differ."""
        return [sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*self.shapes)]

    def info(self, sizes=None):
        return helper.make_tensor_value_info(self.name, self.type, [None] * self.rank if sizes is None else sizes)


def need(condition):
    if not condition:
        raise Unfit


class Builder:
    def __init__(self, dice: random.Random, opset, parent=None, in_function=False):
        self.dice, self.opset, self.in_function = dice, opset, in_function
        self.root = parent.root if parent else self
        self.depth = parent.depth + 1 if parent else 0
        self.values, self.nodes, self.initializers = [], [], []
        self.functions, self.names = [], 0

    def name(self):
        self.root.names += 1
        return f"v{self.root.names}"

    def numbers(self, type, shape):
        count = math.prod(shape)
        dtype = helper.tensor_dtype_to_np_dtype(type)
        whole = np.array([self.dice.randint(-8, 8) for _ in range(count)]).reshape(shape)
        return np.asarray(whole / 4 if type in FLOATS else whole > 0 if type == TensorProto.BOOL else whole).astype(dtype)

    def constant(self, array, type=TensorProto.INT64):
        array = np.asarray(array, helper.tensor_dtype_to_np_dtype(type))
        value = Value(self.name(), type, [array.shape] * RUNS, data=[array] * RUNS)
        if self.in_function or self.dice.random() < 0.3:
            self.nodes.append(helper.make_node("Constant", [], [value.name], value=numpy_helper.from_array(array)))
        else:
            self.initializers.append(numpy_helper.from_array(array, value.name))
        return value

    def weight(self, type, shape):
        """Often all zeros or all ones, which passes treat specially."""
        fill = self.dice.choice([0, 1, None, None, None, None])
        return self.constant(self.numbers(type, shape) if fill is None else np.full(shape, fill), type)

    def pick(self, holds=lambda value: True):
        """Mostly a recent value, so that chains form."""
        fit = [value for value in self.values if holds(value)]
        need(fit)
        return fit[-1] if self.dice.random() < 0.65 else self.dice.choice(fit)

    def schema(self, op_type):
        need(onnx.defs.has(op_type, self.opset))
        schema = onnx.defs.get_schema(op_type, self.opset)
        need(not schema.deprecated)
        return schema

    def add(self, op_type, *inputs, outputs=1, exact=False, shapes=None, **arguments):
        """An argument becomes an attribute or an input, as the opset has it. `shapes` overrides ONNX's inference."""
        schema, inputs, attributes = self.schema(op_type), list(inputs), {}
        formal = [each.name.lower() for each in schema.inputs]
        for name, argument in arguments.items():
            if argument is None:
                continue
            if name in schema.attributes:
                need(not isinstance(argument, Value) and not (isinstance(argument, list) and not argument))
                attributes[name] = argument
                continue
            name = "constant_value" if name == "value" else name
            need(name in formal)
            if not isinstance(argument, Value):
                is_float = np.asarray(argument).dtype.kind == "f" and np.size(argument) > 0
                argument = self.constant(argument, TensorProto.FLOAT if name == "scales" else inputs[0].type if is_float else TensorProto.INT64)
            inputs += [None] * (formal.index(name) + 1 - len(inputs))
            inputs[formal.index(name)] = argument
        given = [value for value in inputs if value]
        node = helper.make_node(op_type, [value.name if value else "" for value in inputs], [self.name() for _ in range(outputs)], **attributes)
        runs = [self._infer(schema, node, given, run) for run in range(RUNS)]
        results = []
        for name in node.output:
            need(all(name in run for run in runs))
            types = [run[name].tensor_type for run in runs]
            need(shapes or all(each.HasField("shape") and all(dim.HasField("dim_value") for dim in each.shape.dim) for each in types))
            sizes = shapes or [tuple(dim.dim_value for dim in each.shape.dim) for each in types]
            need(len({len(each) for each in sizes}) == 1)
            need(all(len(each) <= 5 and min(each, default=0) >= 0 and math.prod(each) <= MOST_ELEMENTS for each in sizes))
            is_exact = types[0].elem_type not in FLOATS or (exact and all(value.exact for value in given))
            results.append(Value(name, types[0].elem_type, sizes, is_exact))
        self.nodes.append(node)
        return results if outputs > 1 else results[0]

    def _infer(self, schema, node, inputs, run):
        types = {value.name: helper.make_tensor_type_proto(value.type, value.shapes[run]) for value in inputs}
        data = {value.name: numpy_helper.from_array(np.asarray(value.data[run])) for value in inputs if value.data and value.type != TensorProto.BOOL and value.rank < 2}
        try:
            return onnx.shape_inference.infer_node_outputs(schema, node, types, data, opset_imports=[helper.make_opsetid("", self.opset)])
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            raise Unfit from error

    def grow(self, steps, count):
        """Takes `count` of the steps, each of which gives one or more new values."""
        for _ in range(count * 6):
            marks = len(self.nodes), len(self.initializers), len(self.root.functions)
            try:
                made = self.dice.choice(steps)(self)
            except Unfit:
                del self.nodes[marks[0] :], self.initializers[marks[1] :], self.root.functions[marks[2] :]
                continue
            self.values += made if isinstance(made, list) else [made]
            count -= 1
            if count == 0:
                return
