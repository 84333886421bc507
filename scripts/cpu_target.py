"""Prints src/analysis/targets/data/cpu.txt from the kernels that the installed ONNX Runtime registers."""

from collections import defaultdict

import onnx
import onnxruntime
from onnxruntime.capi import _pybind_state as registry

NEWEST_IR_VERSION = 14
DOMAINS = ("", "ai.onnx.ml", "com.microsoft")
# The runtime spells out an operator that has a function body and no kernel. These bodies run on any type.
TYPELESS_BODIES = {
    "Bernoulli",
    "CastLike",
    "CenterCropPad",
    "NegativeLogLikelihoodLoss",
    "Range",
    "ReduceLogSum",
    "ReduceLogSumExp",
    "SequenceMap",
    "SoftmaxCrossEntropyLoss",
}
# These need an operator that does not run in their opset.
FAILING_BODIES = {("Bernoulli", 22), ("SwiGLU", 28)}
# What the registry does not say, and loading ONNX's backend tests shows.
FURTHER_DEMANDS = {"GRU": "@layout=0", "LSTM": "@layout=0", "RNN": "@layout=0", "Swish": "opset<=24"}

# The element types that each input or output may have; one that is left out may have any.
Demands = dict[str, frozenset[str]]


def tensor_types(names: list[str]) -> frozenset[str]:
    return frozenset(name[7:-1] for name in names if name.startswith("tensor("))


def demands_of(kernel, schema) -> Demands:
    slots = [(f"in{index}", formal) for index, formal in enumerate(schema.inputs)]
    slots += [(f"out{index}", formal) for index, formal in enumerate(schema.outputs)]
    demands = {}
    for variable, names in kernel.type_constraints.items():
        slot, formal = next(((slot, formal) for slot, formal in slots if formal.typeStr == variable), (None, None))
        if slot and tensor_types(names):
            demands[slot] = tensor_types(names)
    return demands


def merged(kernels: list[Demands]) -> list[Demands]:
    """Joins the kernels that differ in one slot only."""
    for slot in sorted({slot for demands in kernels for slot in demands}):
        groups = defaultdict(list)
        for demands in kernels:
            groups[slot in demands, frozenset(item for item in demands.items() if item[0] != slot)].append(demands.get(slot))
        kernels = [dict(rest) | ({slot: frozenset().union(*types)} if has else {}) for (has, rest), types in groups.items()]
    return kernels


def text_of(demands: Demands, schema) -> str:
    def is_needed(slot: str) -> bool:
        formal = schema.inputs[int(slot[2:])] if slot.startswith("in") else schema.outputs[int(slot[3:])]
        return not tensor_types(formal.types) <= demands[slot]

    words = [f"{slot}={','.join(sorted(demands[slot]))}" for slot in sorted(demands) if is_needed(slot)]
    return " ".join([*words, FURTHER_DEMANDS.get(schema.name, "")]).strip()


def body_demands(schema, kernels: list[Demands]) -> list[Demands]:
    if schema.domain or not onnx.defs.has(schema.name, schema.since_version) or (schema.name, schema.since_version) in FAILING_BODIES:
        return []
    defined = onnx.defs.get_schema(schema.name, schema.since_version)
    # The kernel of Range lacks the 16-bit floats that opset 27 added, and the body serves for them.
    if (kernels and (schema.name, schema.since_version) != ("Range", 27)) or not (defined.has_function or defined.has_context_dependent_function):
        return []
    return [{} if schema.name in TYPELESS_BODIES else {"in0": frozenset({"float"})}]


kernels_of = defaultdict(list)
for each in registry.get_all_opkernel_def():
    if each.provider == "CPUExecutionProvider":
        kernels_of[each.domain, each.op_name].append(each)
schemas = sorted(registry.get_all_operator_schema(), key=lambda schema: (schema.domain, schema.name, schema.since_version))

# For each operator and text of demands, the runs of schema versions that have it.
runs = defaultdict(list)
previous = {}
for schema in (schema for schema in schemas if schema.domain in DOMAINS and not schema.deprecated):
    name, version = f"{schema.domain}:{schema.name}".lstrip(":"), schema.since_version
    # A kernel with no last version serves only the schema that it was written for.
    serving = [
        demands_of(kernel, schema)
        for kernel in kernels_of[schema.domain, schema.name]
        if kernel.version_range[0] == version or kernel.version_range[0] < version <= kernel.version_range[1] < 1000
    ]
    # An operator that ONNX does not define is known only by the opset.
    later = [other.since_version for other in schemas if (other.domain, other.name) == (schema.domain, schema.name) and other.since_version > version]
    last = version if onnx.defs.has(schema.name, version, schema.domain) else later[0] - 1 if later else ""
    for text in {text_of(demands, schema) for demands in merged(serving) + body_demands(schema, serving)}:
        spans = runs[name, text]
        if spans and spans[-1][2] == previous[name]:
            spans[-1][1:] = [last, version]
        else:
            spans.append([version, last, version])
    previous[name] = version

lines = defaultdict(list)
for (name, text), spans in runs.items():
    for first, last, _ in spans:
        lines[f"{first if first == last else f'{first}-{last}'} {text}".strip()].append(name)
newest_opset = max(schema.since_version for schema in schemas if not schema.domain)
print(f"""# Written by scripts/cpu_target.py.
title: ONNX Runtime {onnxruntime.__version__}, CPU provider
source: The kernel registry of the Python package onnxruntime {onnxruntime.__version__}
tried: yes
opsets: 1-{newest_opset}
ir version: {NEWEST_IR_VERSION}
widens float16: yes
lacks types: float4_e2m1fn,float6_e2m3fn,float6_e3m2fn
""")
print("\n".join(sorted(f"{' '.join(names)} | {text}" for text, names in lines.items())))
