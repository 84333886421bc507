"""The ways in which a random graph grows. Operators come from the project's table by their traits where they can."""

import math
import re
from pathlib import Path

import numpy as np
import onnxruntime
from builder import FLOATS, RUNS, Builder, Value, need
from onnx import TensorProto, helper
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_opkernel_def

FLOAT, INT32, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL
TABLE = (Path(__file__).parents[2] / "src/operators/table.cpp").read_text()
TRAITS = {name: set(re.findall(r"k\w+", rest)) for name, rest in re.findall(r'\{"(\w+)", [1-9]\d*, ([\w ,|]+)', TABLE)}
KERNELS = {}
for kernel in get_all_opkernel_def():
    if kernel.provider == "CPUExecutionProvider" and kernel.domain == "":
        KERNELS.setdefault(kernel.op_name, []).append((kernel.version_range, {name for names in kernel.type_constraints.values() for name in names}))
onnxruntime.set_default_logger_severity(4)

KEEP_EXACT = {"Abs", "Add", "Ceil", "Floor", "Identity", "Max", "Min", "Neg", "Relu", "Round", "Sign", "Sub", "Sum", "ReduceMax", "ReduceMin", "ReduceSum"}
JUMP = {"Ceil", "Floor", "Round", "Sign", "Mod", "Shrink", "ThresholdedRelu", "Hardmax", "ArgMax", "ArgMin"}
NEED_POSITIVE = {"Log", "Sqrt", "Reciprocal", "Pow", "ReduceLogSum"}
# Their domains or their steepness would make most results NaN or noise.
LEFT_OUT = {"Acos", "Acosh", "Asin", "Atanh", "Tan", "Cosh", "Sinh", "BitShift", "CumProd", "ReduceProd"}


def having(*traits, without=()):
    return sorted(name for name, row in TRAITS.items() if row >= set(traits) and not row & set(without) and name not in LEFT_OUT)


def runs(b, op_type, value):
    """Whether ONNX Runtime has a kernel. It spells operators that have none out, for float32."""
    if op_type not in KERNELS:
        return value.type == FLOAT
    version, name = b.schema(op_type).since_version, f"tensor({TensorProto.DataType.Name(value.type).lower()})"
    return any(first <= version <= last and name in types for (first, last), types in KERNELS[op_type])


def operand_for(b, op_type, holds=lambda value: True):
    jumps = op_type in JUMP or "kGivesBool" in TRAITS[op_type]
    value = b.pick(lambda value: holds(value) and (value.exact or not jumps) and runs(b, op_type, value))
    return positive(b, value) if op_type in NEED_POSITIVE else value


def positive(b, value):
    need(value.type != BOOL)
    return b.add("Add", b.add("Abs", value, exact=True), b.constant(1, value.type), exact=True)


def axis_of(b, value, extra=0):
    need(value.rank + extra > 0)
    return b.dice.randrange(-(value.rank + extra) if b.opset >= 11 else 0, value.rank + extra)


def axes_of(b, rank):
    need(rank > 0)
    axes = b.dice.sample(range(rank), b.dice.randint(1, min(rank, 2)))
    return [axis - rank if b.opset >= 11 and b.dice.random() < 0.3 else axis for axis in axes]


def maybe(b, *choices):
    return b.dice.choice([None, *choices])


def filled(value):
    return all(math.prod(shape) > 0 for shape in value.shapes)


def is_image(value):
    return value.type == FLOAT and value.rank in (3, 4) and filled(value) and value.shape[1]


def unary(b):
    op_type = b.dice.choice(having("kUnary", without=["kRetypes"]) + ["Relu", "Neg", "Identity", "Sigmoid"] * 3)
    alpha = maybe(b, 0.5, 2.0) if "alpha" in b.schema(op_type).attributes else None
    return b.add(op_type, operand_for(b, op_type), alpha=alpha, exact=op_type in KEEP_EXACT)


def partner(b, value):
    if b.dice.random() < 0.4:
        return b.pick(lambda other: other.type == value.type and other.exact >= value.exact)
    shape = [size if size is not None and b.dice.random() < 0.5 else 1 for size in [1] + value.shape]
    return b.weight(value.type, shape[b.dice.choice([0, 1, 1, 2, len(shape), len(shape)]) :])


def binary(b):
    op_type = b.dice.choice(having("kBroadcasts", without=["kRetypes", "kKeepsShape"]) + ["Add", "Mul", "Sub", "Div"] * 8)
    left = operand_for(b, op_type)
    right = partner(b, left)
    if op_type in ("Div", "Mod"):
        right = b.constant(b.dice.choice([1, 2, 3, -3]), left.type) if b.dice.random() < 0.7 else positive(b, right)
    elif op_type == "Pow":
        right = b.constant(b.dice.choice([1, 2, 0.5, -1] if left.type in FLOATS else [1, 2]), left.type)
    elif b.dice.random() < 0.3:
        left, right = right, left
    fmod = (1 if left.type in FLOATS else maybe(b, 1)) if op_type == "Mod" else None
    return b.add(op_type, left, right, fmod=fmod, exact=op_type in KEEP_EXACT)


def where(b):
    value = operand_for(b, "Where", lambda value: value.type != BOOL)
    condition = b.pick(lambda other: other.type == BOOL) if b.dice.random() < 0.6 else b.weight(BOOL, [1] * b.dice.randint(0, 2))
    return b.add("Where", condition, value, partner(b, value), exact=True)


def cast(b):
    to = b.dice.choice([FLOAT, FLOAT, TensorProto.DOUBLE, INT32, INT64, BOOL])
    value = b.pick(lambda value: value.exact or to in FLOATS)
    if b.dice.random() < 0.2:
        return b.add("CastLike", value, b.weight(to, []), exact=True)
    return b.add("Cast", value, to=to, exact=True)


def clip(b):
    return b.add("Clip", operand_for(b, "Clip", lambda value: value.type in FLOATS), min=maybe(b, 0.0, -1.0), max=maybe(b, 6.0, 0.5), exact=True)


def reduce(b):
    op_type = b.dice.choice(having("kReduces"))
    value = operand_for(b, op_type, lambda value: filled(value) and (value.type in FLOATS or op_type in KEEP_EXACT))
    along = {"axis": axis_of(b, value)} if "kAlongAxis" in TRAITS[op_type] else {"axes": maybe(b, axes_of(b, value.rank), axes_of(b, value.rank))}
    return b.add(op_type, value, keepdims=maybe(b, 0, 1), exact=op_type in KEEP_EXACT, **along)


def along_axis(b):
    op_type = b.dice.choice(having("kAlongAxis", "kKeepsShape", "kActivation") + ["CumSum", "LpNormalization"])
    value = operand_for(b, op_type, lambda value: filled(value) and value.rank > 1)
    value = positive(b, value) if op_type == "LpNormalization" else value
    return b.add(op_type, value, axis=axis_of(b, value) if op_type == "CumSum" else maybe(b, axis_of(b, value)))


def transpose(b):
    value = b.pick()
    return b.add("Transpose", value, perm=maybe(b, *[b.dice.sample(range(value.rank), value.rank)] * 3), exact=True)


def reshape(b):
    value = b.pick(filled)
    kept = b.dice.randint(0, value.rank)
    target = [size if size and b.dice.random() < 0.5 else 0 for size in value.shape[:kept]] + b.dice.choice([[-1], [-1, 1], [1, -1], [2, -1], [-1, 3]])
    return b.add("Reshape", value, shape=target, exact=True)


def squeeze(b):
    value = b.pick()
    kind = b.dice.choice(["Squeeze", "Unsqueeze", "Unsqueeze", "Flatten"])
    if kind == "Flatten":
        return b.add(kind, value, axis=axis_of(b, value), exact=True)
    ones = [axis for axis, size in enumerate(value.shape) if size == 1]
    need(ones or kind == "Unsqueeze")
    return b.add(kind, value, axes=[b.dice.choice(ones) if kind == "Squeeze" else axis_of(b, value, 1)], exact=True)


def slice_(b):
    value = b.pick()
    axes = axes_of(b, value.rank)
    steps = [b.dice.choice([1, 1, 1, 2, -1] if b.opset >= 10 else [1]) for _ in axes]
    starts = [b.dice.choice([0, 0, 1, -2] if step > 0 else [-1, 2, 2**31]) for step in steps]
    ends = [b.dice.choice([2**63 - 1, 2**31 - 1, 1, 2, 3, -1] if step > 0 else [-(2**63), -100, 0]) for step in steps]
    return b.add("Slice", value, starts=starts, ends=ends, axes=axes, steps=steps if b.opset >= 10 else None, exact=True)


def concat(b):
    value = b.pick()
    others = [b.pick(lambda other: other.type == value.type and other.rank == value.rank) for _ in range(b.dice.randint(0, 2))]
    return b.add("Concat", value, *others, axis=axis_of(b, value), exact=True)


def split(b):
    value = b.pick()
    axis = axis_of(b, value)
    size = value.shape[axis]
    need(size and size > 1)
    if b.dice.random() < 0.5:
        return b.add("Split", value, axis=axis, split=[1, size - 1], outputs=2, exact=True)
    return b.add("Split", value, axis=axis, num_outputs=2 if b.opset >= 18 else None, outputs=2, exact=True)


def gather(b):
    value = b.pick(filled)
    axis = axis_of(b, value)
    least = min(shape[axis] for shape in value.shapes)
    index = lambda: b.dice.randrange(-least if b.opset >= 11 else 0, least)
    return b.add("Gather", value, b.constant(b.dice.choice([index(), [index()], [index(), index()], list(range(least))])), axis=axis, exact=True)


def repeat(b):
    value = b.pick(lambda value: value.rank > 0)
    if b.dice.random() < 0.4:
        return b.add("Tile", value, repeats=[b.dice.choice([1, 1, 2]) for _ in value.shape], exact=True)
    return b.add("Expand", value, shape=b.dice.choice([[], [1], [2]]) + [b.dice.choice([1, 3]) if size == 1 else 1 for size in value.shape], exact=True)


def pad(b):
    value = operand_for(b, "Pad", lambda value: filled(value) and value.rank > 0 and value.type != BOOL)
    mode = maybe(b, "constant", "edge", "reflect")
    amounts = [b.dice.choice([0, 0, 1]) if min(sizes) > 1 else 0 for sizes in list(zip(*value.shapes)) * 2]
    return b.add("Pad", value, pads=amounts, mode=mode, value=maybe(b, 0.0, 2.0) if mode in (None, "constant") else None, exact=True)


def window(b, count):
    kernel = [b.dice.randint(1, 3) for _ in range(count)]
    arguments = {"kernel_shape": kernel, "strides": maybe(b, [b.dice.randint(1, 3) for _ in kernel])}
    return {**arguments, "pads": maybe(b, [b.dice.randrange(size) for size in kernel * 2])}


def padded_image(b):
    value = b.pick(is_image)
    if b.dice.random() < 0.3:
        value = b.add("Pad", value, pads=([0, 0] + [b.dice.randint(0, 1)] * (value.rank - 2)) * 2, exact=True)
    return value


def fits(value, arguments):
    need(all(size >= width for shape in value.shapes for size, width in zip(shape[2:], arguments["kernel_shape"])))


def convolve(b):
    op_type, value = b.dice.choice(["Conv", "Conv", "ConvTranspose"]), padded_image(b)
    arguments = window(b, value.rank - 2)
    fits(value, arguments)
    group = b.dice.choice([1, value.shape[1]])
    channels = group * b.dice.randint(1, 2)
    shape = [channels, value.shape[1] // group] if op_type == "Conv" else [value.shape[1], channels // group]
    weights = b.weight(FLOAT, shape + arguments["kernel_shape"])
    result = b.add(op_type, value, weights, *([b.weight(FLOAT, [channels])] if b.dice.random() < 0.5 else []), group=group, **arguments)
    need(filled(result))
    return result


def pool(b):
    op_type, value = b.dice.choice(["MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool"]), padded_image(b)
    if op_type.startswith("Global"):
        return b.add(op_type, value)
    arguments = window(b, value.rank - 2)
    fits(value, arguments)
    count = value.rank - 2
    strides, pads, ceil_mode = arguments["strides"] or [1] * count, arguments["pads"] or [0] * 2 * count, maybe(b, 1)

    def length(size, axis):  # Runtimes drop a window that starts in the padding, which ONNX's old inference counts.
        slack = size + pads[axis] + pads[axis + count] - arguments["kernel_shape"][axis]
        return (min(slack + strides[axis] - 1, size + pads[axis] - 1) if ceil_mode else slack) // strides[axis] + 1

    shapes = [(*shape[:2], *(length(size, axis) for axis, size in enumerate(shape[2:]))) for shape in value.shapes]
    return b.add(op_type, value, ceil_mode=ceil_mode, count_include_pad=maybe(b, 1) if op_type == "AveragePool" else None, shapes=shapes, **arguments)


def normalize(b):
    op_type = b.dice.choice(["BatchNormalization"] * 3 + ["InstanceNormalization", "LayerNormalization", "PRelu"])
    value = b.pick(lambda value: value.type == FLOAT and value.rank > (2 if op_type == "InstanceNormalization" else 1) and filled(value))
    size = value.shape[1 if op_type[0] in "BI" else -1]
    need(size)
    if op_type == "PRelu":
        return b.add(op_type, value, b.weight(FLOAT, [size]))
    statistics = [b.weight(FLOAT, [size]), b.constant(np.abs(b.numbers(FLOAT, [size])) + 0.5, FLOAT)] if op_type[0] == "B" else []
    return b.add(op_type, value, b.weight(FLOAT, [size]), b.weight(FLOAT, [size]), *statistics, epsilon=0.25)


def product(b):
    value = operand_for(b, "MatMul", lambda value: value.rank > 0 and filled(value))
    if b.dice.random() < 0.2:
        need(value.rank > 1)
        return b.add("MatMul", value, b.add("Transpose", value, perm=[*range(value.rank - 2), value.rank - 1, value.rank - 2]))
    is_gemm = value.rank == 2 and value.type == FLOAT and b.dice.random() < 0.6
    flip_a, flip_b = (maybe(b, 1), maybe(b, 1)) if is_gemm else (None, None)
    depth, width = value.shape[0 if flip_a else -1], b.dice.randint(1, 3)
    need(depth)
    if not is_gemm:
        return b.add("MatMul", value, b.weight(value.type, b.dice.choice([[depth, width]] * 4 + [[depth], [1, depth, width]])))
    bias = [b.weight(FLOAT, b.dice.choice([[width], [1, width], []]))] if b.opset < 11 or b.dice.random() < 0.6 else []
    weights = b.weight(FLOAT, [width, depth] if flip_b else [depth, width])
    return b.add("Gemm", value, weights, *bias, transA=flip_a, transB=flip_b, alpha=maybe(b, 0.5), beta=maybe(b, 0.0, 2.0))


def resize(b):
    value = b.pick(lambda value: is_image(value) and value.rank == 4) if b.dice.random() < 0.6 else b.weight(FLOAT, [1, 1, 3, 4])
    mode = b.dice.choice(["nearest", "linear"] + ["cubic"] * (b.opset >= 11))
    scales = [1.0, 1.0] + [b.dice.choice([1.0, 2.0, 1.5] + [0.5] * (b.opset >= 10)) for _ in range(2)]
    if b.opset < 11:
        return b.add("Resize" if b.opset == 10 else "Upsample", value, scales=scales, mode=mode)
    mapping = maybe(b, "asymmetric", "align_corners", "pytorch_half_pixel")
    target = {"scales": scales} if b.dice.random() < 0.5 or None in value.shape[:2] else {"sizes": value.shape[:2] + [b.dice.randint(1, 6), 5]}
    empty = {name: b.constant([], FLOAT) for name in ("roi", "scales") if b.opset < 13 and name not in target}
    rounding = maybe(b, "floor", "ceil", "round_prefer_ceil") if mode == "nearest" else None
    result = b.add("Resize", value, mode=mode, coordinate_transformation_mode=mapping, nearest_mode=rounding, **target, **empty)
    need(filled(result))
    return result


def with_data(value, compute, *operands):
    value.data = [np.asarray(compute(*(operand.data[run] for operand in operands)), np.int64) for run in range(RUNS)]
    return value


def shape_of(b, value):
    shape = b.add("Shape", value)
    shape.data = [np.array(sizes, np.int64) for sizes in value.shapes]
    return shape


def size_of(b, value):
    """One of its sizes as a list of one, perhaps after the arithmetic that exporters write."""
    axis, shape = b.dice.randrange(value.rank), shape_of(b, value)
    size = with_data(b.add("Gather", shape, b.constant([axis])), lambda sizes: sizes[[axis]], shape)
    for _ in range(b.dice.choice([0, 0, 1, 2])):
        op_type, compute = b.dice.choice([("Add", np.add), ("Sub", np.subtract), ("Mul", np.multiply), ("Div", lambda x, y: np.trunc(x / y)), ("Mod", np.mod)])
        number = b.constant(b.dice.choice([1, 2, 3, 7]))
        size = with_data(b.add(op_type, size, number), compute, size, number)
    if b.dice.random() < 0.15:
        scaled = b.add("Div", b.add("Mul", b.add("Cast", size, to=FLOAT), b.constant(7, FLOAT)), b.constant(3, FLOAT))
        size = with_data(b.add("Cast", scaled, to=INT64), lambda sizes: np.trunc(sizes * 7 / 3), size)
    return size


def use_sizes(b):
    value, other = b.pick(lambda value: value.rank > 0), b.pick(lambda value: value.rank > 0)
    kind = b.dice.randrange(6)
    if kind == 0:
        return size_of(b, value)
    if kind == 1:
        need(filled(value))
        size = size_of(b, value)
        need(all(data[0] > 0 and math.prod(shape) % data[0] == 0 for data, shape in zip(size.data, value.shapes)))
        parts = b.dice.sample([size, b.constant([-1])], 2)
        return b.add("Reshape", value, with_data(b.add("Concat", *parts, axis=0), lambda *lists: np.concatenate(lists), *parts), exact=True)
    if kind == 2:
        bounds = b.dice.choice([lambda: (b.constant([0]), size_of(b, other)), lambda: (size_of(b, other), b.constant([2**63 - 1]))])()
        return b.add("Slice", value, *bounds, b.constant([b.dice.randrange(value.rank)]), exact=True)
    if kind == 3:
        return b.add("Expand", b.weight(value.type, []) if b.dice.random() < 0.5 else other, shape_of(b, value), exact=True)
    if kind == 4:
        return b.add("ConstantOfShape", shape_of(b, value), value=helper.make_tensor("", value.type, [1], [b.dice.randint(0, 1)]), exact=True)
    size = size_of(b, value)
    limit = with_data(b.add("Squeeze", size, axes=[0]), lambda sizes: sizes[0], size)
    return b.add("Range", b.constant(0), limit, b.constant(1))


def quantize(b):
    value = b.pick(lambda value: value.type == FLOAT and value.exact and value.rank > 0 and filled(value))
    axis = axis_of(b, value) if b.opset >= 13 and b.dice.random() < 0.6 else None
    shape = [] if axis is None else [value.shape[axis]]
    need(None not in shape and shape != [1])
    scale = b.constant((np.abs(b.numbers(INT64, shape)) * 2 + 1) / 16, FLOAT)
    zero = b.constant(np.full(shape, 128), TensorProto.UINT8)
    return b.add("DequantizeLinear", b.add("QuantizeLinear", value, scale, zero, axis=axis), scale, zero, axis=axis, exact=True)


def nested(b, visible, holds, in_function=None):
    """A builder for a body, and a new value of it for which `holds`."""
    need(b.depth < 2)
    inner = Builder(b.dice, b.opset, b, b.in_function if in_function is None else in_function)
    inner.values = list(visible)
    inner.grow(STEPS, b.dice.randint(1, 3))
    fit = [value for value in inner.values[len(visible) :] if holds(value)]
    return inner, fit[-1] if fit else inner.add("Identity", inner.pick(holds), exact=True)


def like(value):
    return lambda other: other.type == value.type and other.shapes == value.shapes


def graph_of(inner, inputs, outputs):
    sizes = lambda value: value.shape if inner.dice.random() < 0.5 else None
    return helper.make_graph(inner.nodes, inner.name(), [value.info(sizes(value)) for value in inputs], [value.info(sizes(value)) for value in outputs], inner.initializers)


def control(b, op_type, inputs, results, **attributes):
    made = [Value(b.name(), result.type, shapes, result.type not in FLOATS) for result, shapes in results]
    b.nodes.append(helper.make_node(op_type, [value.name if value else "" for value in inputs], [value.name for value in made], **attributes))
    return made


def branch(b):
    yes, first = nested(b, b.values, lambda value: True)
    no, second = nested(b, b.values, like(first))
    size = size_of(b, b.pick(lambda value: value.rank > 0)) if b.dice.random() < 0.6 else None
    condition = b.add("Greater", size, b.constant(2)) if size else b.weight(BOOL, [])
    return control(b, "If", [condition], [(first, first.shapes)], then_branch=graph_of(yes, [], [first]), else_branch=graph_of(no, [], [second]))


def loop(b):
    start, trips = b.pick(filled), b.dice.randint(1, 3)
    state = Value(b.name(), start.type, start.shapes, start.type not in FLOATS)
    if b.dice.random() < 0.4:
        scanned = b.pick(lambda value: value.rank > 0 and filled(value))
        item = Value(b.name(), scanned.type, [shape[1:] for shape in scanned.shapes], scanned.exact)
        inner, last = nested(b, [*b.values, item, state], like(state))
        kept = inner.add("Identity", inner.pick(lambda value: filled(value) and value.rank < 5))
        stacked = [(source[0], *shape) for source, shape in zip(scanned.shapes, kept.shapes)]
        return control(b, "Scan", [start, scanned], [(last, last.shapes), (kept, stacked)], num_scan_inputs=1, body=graph_of(inner, [state, item], [last, kept]))
    step, more = Value(b.name(), INT64, [()] * RUNS), Value(b.name(), BOOL, [()] * RUNS)
    inner, last = nested(b, [*b.values, step, state], like(state))
    again, kept = inner.add("Identity", more), inner.add("Identity", inner.pick(lambda value: filled(value) and value.rank < 5))
    results = [(last, last.shapes), (kept, [(trips, *shape) for shape in kept.shapes])]
    return control(b, "Loop", [b.constant(trips), b.constant(True, BOOL), start], results, body=graph_of(inner, [step, more, state], [again, last, kept]))


def call(b):
    """A function that is called twice: on two values of one shape, or on two element types and shapes."""
    argument = b.pick()
    formal = Value(b.name(), argument.type, argument.shapes, argument.exact)
    if b.dice.random() < 0.6:
        inner, result = nested(b, [formal], lambda value: True, in_function=True)
        other = b.pick(lambda value: like(argument)(value) and value.exact >= argument.exact)
        results = [(result.type, result.shapes)] * 2
    else:
        inner, result = Builder(b.dice, b.opset, b, in_function=True), formal
        other = b.pick(lambda value: value.exact)
        need(argument.exact)
        for to in b.dice.sample([FLOAT, INT64, INT32, TensorProto.DOUBLE, BOOL], 2):
            result = inner.add("Cast", result, to=to, exact=True)
        results = [(result.type, argument.shapes), (result.type, other.shapes)]
    name = f"F{b.name()}"
    imports = [helper.make_opsetid("", b.opset), helper.make_opsetid("local", 1)]
    b.root.functions.append(helper.make_function("local", name, [formal.name], [result.name], inner.nodes, imports))
    made = [Value(b.name(), type, shapes, result.exact) for type, shapes in results]
    b.nodes += [helper.make_node(name, [given.name], [value.name], domain="local") for given, value in zip([argument, other], made)]
    return made


STEPS = [unary, binary, transpose, reshape, squeeze, use_sizes] * 3 + [binary, cast, slice_, convolve, product, normalize] * 2
STEPS += [where, clip, reduce, reduce, along_axis, concat, split, gather, repeat, pad, pool, pool, resize, quantize, branch, loop, call]
