"""Writes ONNX's own test models into the folder given: those that its package ships, and those that it makes."""

import os
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test import loader


def encode(value: object, declared: onnx.ValueInfoProto) -> bytes:
    if isinstance(value, onnx.TensorProto):
        return value.SerializeToString()
    convert = {
        "map_type": numpy_helper.from_dict,
        "sequence_type": numpy_helper.from_list,
        "optional_type": numpy_helper.from_optional,
        "tensor_type": lambda array, name: numpy_helper.from_array(np.asarray(array), name),
    }[declared.type.WhichOneof("value")]
    return convert(value, declared.name).SerializeToString()


def write_node_tests(folder: Path) -> None:
    for case in loader.load_node_model_tests():
        data = folder / case.name / "test_data_set_0"
        data.mkdir(parents=True, exist_ok=True)
        onnx.save(case.model, data.parent / "model.onnx")
        graph = case.model.graph
        for side, values, ports in zip(("input", "output"), case.data_sets[0], (graph.input, graph.output)):
            for index, (value, port) in enumerate(zip(values, ports)):
                (data / f"{side}_{index}.pb").write_bytes(encode(value, port))


destination = Path(sys.argv[1])
warnings.simplefilter("ignore")  # The cases overflow and divide by zero on purpose.
with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
    staged = Path(scratch) / "tests"
    shutil.copytree(loader.DATA_DIR, staged)
    write_node_tests(staged / "node")
    if not destination.exists():  # Test files run side by side, and another may have finished first.
        os.rename(staged, destination)
