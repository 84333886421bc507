"""Edits ONNX's own test models, with their inputs as constants: python backend.py simplify|shapes FOLDER."""

import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import onnx
from judging import agree, apply_all, is_chosen, note, print_table, run
from onnx import numpy_helper


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    outputs: list[onnx.TensorProto]


def cases_in(folder: Path) -> list[Case]:
    """Those whose inputs and outputs are all tensors."""
    cases = []
    for path in sorted(folder.glob("node/*/model.onnx")):
        if not is_chosen(path.parent.name):
            continue
        model, data = onnx.load(path), path.parent / "test_data_set_0"
        graph = model.graph
        if not all(port.type.HasField("tensor_type") for port in (*graph.input, *graph.output)):
            continue
        for index, port in enumerate(graph.input):
            graph.initializer.append(onnx.load_tensor(data / f"input_{index}.pb"))
            graph.initializer[-1].name = port.name
        del graph.input[:]
        model.ir_version = max(model.ir_version, 4)
        cases.append(Case(path.parent.name, model, [onnx.load_tensor(data / f"output_{index}.pb") for index in range(len(graph.output))]))
    return cases


def edit(cases: list[Case], op: str, scratch: Path) -> list[Path | None]:
    jobs = [(scratch / f"{case.name}.onnx", scratch / f"{case.name}.out.onnx", [{"op": op}]) for case in cases]
    for case, (path, _, _) in zip(cases, jobs):
        onnx.save(case.model, path)
    return [None if code else result for code, (_, result, _) in zip(apply_all(jobs), jobs)]


def simplified(cases: list[Case], scratch: Path) -> None:
    counts = Counter()
    for case, result in zip(cases, edit(cases, "simplify", scratch)):
        before = run(scratch / f"{case.name}.onnx", {})
        if before is None or not agree(before, [numpy_helper.to_array(tensor) for tensor in case.outputs]):
            continue
        verdict = "Refused" if result is None else "Same results" if agree(run(result, {}), before) else "Wrong"
        if verdict != "Same results":
            note(f"{verdict}: {case.name}")
        counts[verdict] += 1
    verdicts = ("Same results", "Refused", "Wrong")
    title = f"{counts.total():,} tests of ONNX {onnx.__version__} that ONNX Runtime passes"
    print_table(["Models", *verdicts], [[title, *(counts[verdict] for verdict in verdicts)]])


def verdict_on(inferred: onnx.TypeProto.Tensor, recorded: onnx.TensorProto) -> str:
    sizes = [dim.dim_value if dim.HasField("dim_value") else None for dim in inferred.shape.dim]
    has_shape = inferred.HasField("shape")
    other_shape = len(sizes) != len(recorded.dims) or any(size not in (None, real) for size, real in zip(sizes, recorded.dims))
    if inferred.elem_type not in (0, recorded.data_type) or (has_shape and other_shape):
        return "Contradicted"
    return "Exact" if inferred.elem_type and has_shape and None not in sizes else "Partly unknown"


def shapes(cases: list[Case], scratch: Path) -> None:
    for case in cases:
        del case.model.graph.value_info[:]
        for port in case.model.graph.output:
            port.ClearField("type")
    counts = Counter()
    for case, result in zip(cases, edit(cases, "inferShapes", scratch)):
        for port, recorded in zip((onnx.load(result) if result else case.model).graph.output, case.outputs):
            counts[verdict := verdict_on(port.type.tensor_type, recorded)] += 1
            if verdict == "Contradicted":
                note(f"{verdict}: {port.name} of {case.name}")
    verdicts = ("Exact", "Partly unknown", "Contradicted")
    title = f"{counts.total():,} in {len(cases):,} tests of ONNX {onnx.__version__}"
    print_table(["Outputs", *verdicts], [[title, *(counts[verdict] for verdict in verdicts)]])


with tempfile.TemporaryDirectory() as temporary:
    {"simplify": simplified, "shapes": shapes}[sys.argv[1]](cases_in(Path(sys.argv[2])), Path(temporary))
