"""How often a change of a fixed size is right: python sizes.py EXPORTS."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from judging import Feeds, agree, apply_all, exports_in, input_shapes, note, print_table, random_feeds, run

VERDICTS = ("Right", "Asks", "Refused", "Wrong")


def verdict_of(model: Path, steps: list[dict], feeds: Feeds, expected: list[np.ndarray]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        edited = Path(scratch) / "edited.onnx"
        [code] = apply_all([(model, edited, steps)])
        if code:
            verdict = "Asks" if code == "NEEDS_ANSWER" else "Refused"
        else:
            verdict = "Right" if agree(run(edited, feeds), expected) else "Wrong"
    if verdict != "Right":
        note(f"{verdict}: {model.parent.name} {steps}")
    return verdict


def dynamic_batch(model: Path) -> str:
    singles = [random_feeds(model, seed) for seed in range(3)]
    stacked = {name: np.concatenate([feeds[name] for feeds in singles]) for name in singles[0]}
    expected = [np.concatenate(results) for results in zip(*(run(model, feeds) for feeds in singles))]
    return verdict_of(model, [{"op": "setDim", "axis": 0, "dim": "N"}], stacked, expected)


def other_size(model: Path, symbolic: bool, **answers: str) -> str:
    second = model.with_name("second.onnx")
    before, feeds = input_shapes(model), random_feeds(second, 1)
    inputs = {
        name: [f"size{axis}" if symbolic and new != old else new for axis, (new, old) in enumerate(zip(values.shape, before[name][1]))]
        for name, values in feeds.items()
    }
    return verdict_of(model, [{"op": "setShapes", "inputs": inputs, **answers}], feeds, run(second, feeds))


def runs(model: Path) -> bool:
    return model.exists() and run(model, random_feeds(model)) is not None


models = [model for model in exports_in(Path(sys.argv[1])) if runs(model)]
resizable = [model for model in models if runs(model.with_name("second.onnx"))]
changes = [("Batch 1 to `N`, run at 3", "Three single runs of the original", Counter(map(dynamic_batch, models)))]
for title, symbolic in (("Another image size or length", False), ("A symbolic image size or length", True)):
    verdicts = {model: other_size(model, symbolic) for model in resizable}
    answered = [other_size(model, symbolic, sizeConstants="follow") for model in resizable if verdicts[model] == "Asks"]
    changes.append((title, "A second export at that size", Counter(verdicts.values())))
    changes.append(("Those that ask, answered with `follow`", "The same", Counter(answered)))
print_table(
    ["Change", "Judge", *VERDICTS],
    [[change, judge, *(counts[verdict] for verdict in VERDICTS)] for change, judge, counts in changes],
    text_columns=2,
)
