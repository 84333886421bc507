"""How many operators simplifiers leave: python operator_counts.py EXPORTS [FOLDER OF MORE MODELS]."""

import contextlib
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import onnx
import onnxsim
import onnxslim
from judging import agree, apply_all, exports_in, note, print_table, random_feeds, run

PEERS = {"OnnxSlim": onnxslim.slim, "onnxsim": lambda model: onnxsim.simplify(model)[0]}


def nodes_in(graph: onnx.GraphProto | onnx.FunctionProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            for inner in (attribute.g, *attribute.graphs):
                yield from nodes_in(inner)


def operators_in(path: Path) -> int:
    model = onnx.load(path, load_external_data=False)
    return max(1, sum(node.op_type != "Constant" for scope in (model.graph, *model.functions) for node in nodes_in(scope)))


def simplify_with(name: str, model: Path, result: Path) -> bool:
    if name == "onnxsmith":
        return apply_all([(model, result, [{"op": "simplify"}])]) == [None]
    try:
        with contextlib.redirect_stdout(sys.stderr):
            onnx.save(PEERS[name](onnx.load(model)), result)
    except Exception:  # A peer fails in many ways, and each counts as no result.
        return False
    return True


def right_counts(model: Path, scratch: Path) -> dict[str, int] | None:
    """The count of each program whose result is right; None if the model itself does not run."""
    feeds = random_feeds(model)
    if (expected := run(model, feeds)) is None:
        return None
    counts = {"original": operators_in(model)}
    for name in ("onnxsmith", *PEERS):
        result = scratch / f"{name}.onnx"
        if simplify_with(name, model, result) and agree(run(result, feeds), expected):
            counts[name] = operators_in(result)
    note(f"{model}: {counts}")
    return counts


def report(title: str, models: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        results = [counts for model in models if (counts := right_counts(model, Path(scratch)))]

    def mean_ratio(name: str, other: str) -> str:
        ratios = [counts[name] / counts[other] for counts in results if name in counts and other in counts]
        return f"{statistics.geometric_mean(ratios):.2f}" if ratios and name != other else ""

    print_table(
        [f"{len(results)} {title}", "Same results", "Share of operators left", "onnxsmith's count over this one's"],
        [
            [name, sum(name in counts for counts in results), mean_ratio(name, "original"), mean_ratio("onnxsmith", name)]
            for name in ("onnxsmith", *PEERS)
        ],
    )
    print()


report("PyTorch exports", exports_in(Path(sys.argv[1])))
for folder in map(Path, sys.argv[2:]):
    report(f"models of {folder.name}", sorted(folder.glob("*.onnx")))
