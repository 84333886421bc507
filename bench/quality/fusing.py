"""Operators, load time and run time before and after `fuse`: python fusing.py FOLDER, which keeps the exports."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from judging import NODE, ROOT, Feeds, agree, is_chosen, note, print_table

MODELS = {
    "SmolLM2-135M": ("HuggingFaceTB/SmolLM2-135M-Instruct", "text-generation-with-past"),
    "MiniLM-L6": ("sentence-transformers/all-MiniLM-L6-v2", "feature-extraction"),
}
EDITS = (["simplify"], ["fuse", "--operators", "onnx"], ["fuse", "--operators", "ort"])
TOKENS, LOADS, RUNS = 128, 3, 40


def exported(folder: Path, repository: str, task: str) -> Path:
    if not (folder / "model.onnx").exists():
        from optimum.exporters.onnx import main_export

        with contextlib.redirect_stdout(sys.stderr):
            main_export(repository, folder, task=task, library_name="transformers", do_validation=False)
    return folder / "model.onnx"


def edited(model: Path, result: Path, command: str, *flags: str) -> Path:
    subprocess.run([NODE, ROOT / "dist/cli.js", command, model, result, *flags], check=True, stdout=subprocess.DEVNULL)
    return result


def load(model: Path) -> tuple[onnxruntime.InferenceSession, float]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    start = time.perf_counter()
    return onnxruntime.InferenceSession(model, options), time.perf_counter() - start


def feeds_for(session: onnxruntime.InferenceSession) -> Feeds:
    """A whole text for an encoder, and for a decoder the last token of one."""
    rng = np.random.default_rng(0)
    caches = [port for port in session.get_inputs() if port.name.startswith("past")]
    new = 1 if caches else TOKENS
    known = {
        "input_ids": rng.integers(100, 10_000, (1, new)),
        "attention_mask": np.ones((1, TOKENS), np.int64),
        "token_type_ids": np.zeros((1, new), np.int64),
        "position_ids": np.arange(TOKENS - new, TOKENS)[None],
        **{port.name: rng.standard_normal((1, port.shape[1], TOKENS - 1, port.shape[3]), np.float32) for port in caches},
    }
    return {port.name: known[port.name] for port in session.get_inputs()}


def costs_of(models: list[Path], exact: bool) -> Iterator[list[object]]:
    """The best times of runs that take turns, so that a busy moment harms no model more than another."""
    loads = np.min([[load(model)[1] for model in models] for _ in range(LOADS)], 0)
    sessions = [load(model)[0] for model in models]
    feeds = feeds_for(sessions[0])
    runs = np.full(len(models), np.inf)
    for _ in range(RUNS):
        for index, session in enumerate(sessions):
            start = time.perf_counter()
            session.run(None, feeds)
            runs[index] = min(runs[index], time.perf_counter() - start)
    for model, session, to_load, to_run in zip(models, sessions, loads, runs):
        if exact and not agree(session.run(None, feeds), sessions[0].run(None, feeds)):
            sys.exit(f"{model.name} gives other results.")
        operators = sum(node.op_type != "Constant" for node in onnx.load(model, load_external_data=False).graph.node)
        yield [operators, f"{to_load:.2f} ({loads[0] / to_load:.1f}×)", f"{1000 * to_run:.1f} ({runs[0] / to_run:.2f}×)"]


def rows_for(model: Path, scratch: Path) -> Iterator[list[object]]:
    names = ["The export", *(f"`{' '.join(edit)}`" for edit in EDITS)]
    floats = [model, *(edited(model, scratch / f"{index}.onnx", *edit) for index, edit in enumerate(EDITS))]
    narrow = [edited(each, scratch / f"{index}q4.onnx", "quantize", "--mode", "weights") for index, each in enumerate(floats)]
    rounding = [
        edited(each, scratch / f"{index}q4i8.onnx", "quantize", "--mode", "weights", "--int8-products") for index, each in enumerate(floats)
    ]
    for weights, models in (("float32", floats), ("4 bits", narrow), ("4 bits, `--int8-products`", rounding)):
        for name, costs in zip(names, costs_of(models, exact=models is floats)):
            yield [name, weights, *costs]


for name in filter(is_chosen, MODELS):
    note(f"Fusing {name}")
    with tempfile.TemporaryDirectory() as scratch:
        rows = list(rows_for(exported(Path(sys.argv[1]) / name, *MODELS[name]), Path(scratch)))
    print_table([name, "Weights", "Operators", "Load, s", "Run, ms"], rows, text_columns=2)
    print()
