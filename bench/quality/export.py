"""Exports each architecture at batch 1 with both of PyTorch's exporters: python export.py FOLDER.

FOLDER/NAME-EXPORTER gets first.onnx and, for a second size, second.onnx. It stays empty if the exporter fails.
"""

import contextlib
import sys
import warnings
from pathlib import Path

import torch
from architectures import ARCHITECTURES, Architecture
from judging import is_chosen, note


def export(architecture: Architecture, dynamo: bool, folder: Path) -> None:
    for size, file in zip(architecture.sizes, ("first.onnx", "second.onnx")):
        torch.manual_seed(0)
        model, inputs = architecture.build().eval(), architecture.inputs(size)
        options = {"input_names": list(inputs), "opset_version": 18, "dynamo": dynamo, "external_data": False, "verbose": False}
        try:
            with contextlib.redirect_stdout(sys.stderr):
                torch.onnx.export(model, tuple(inputs.values()), folder / file, **options)
        except (RuntimeError, IndexError) as error:
            note(f"The exporter fails: {str(error).splitlines()[0]}")
            return


warnings.simplefilter("ignore")
for name, architecture in ARCHITECTURES.items():
    for exporter in ("torchscript", "dynamo"):
        folder = Path(sys.argv[1]) / f"{name}-{exporter}"
        if folder.exists() or not is_chosen(folder.name):
            continue
        note(f"Exporting {folder.name}")
        staged = folder.parent / "unfinished" / folder.name
        staged.mkdir(parents=True, exist_ok=True)
        export(architecture, exporter == "dynamo", staged)
        staged.rename(folder)
