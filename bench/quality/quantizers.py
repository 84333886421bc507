"""Error, size and run time after each quantizer: python quantizers.py FOLDER, where pretrained.py wrote."""

import contextlib
import logging
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import onnxsim
from judging import NODE, ROOT, Feeds, is_chosen, note, print_table
from onnxruntime import quantization as ort
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

# Each takes the model's path and the result's.
Quantizer = Callable[[Path, Path], object]


def inputs_in(folder: Path) -> list[Feeds]:
    return [dict(np.load(file)) for file in sorted(folder.glob("*.npz"))]


def samples_of(model: Path) -> list[Feeds]:
    return inputs_in(model.with_name("samples"))


def ours(mode: str, sampled: bool, model: Path, result: Path) -> None:
    samples = ["--samples", model.with_name("samples")] if sampled else []
    subprocess.run([NODE, ROOT / "dist/cli.js", "quantize", model, result, "--mode", mode, *samples], check=True, stdout=subprocess.DEVNULL)


def runtime_weights(model: Path, result: Path) -> None:
    quantizer = MatMulNBitsQuantizer(onnx.load(model), block_size=32, is_symmetric=True)
    quantizer.process()
    onnx.save(quantizer.model.model, result)


class Samples(ort.CalibrationDataReader):
    def __init__(self, model: Path) -> None:
        self.rest = iter(samples_of(model))

    def get_next(self) -> Feeds | None:
        return next(self.rest, None)


def runtime_static(method: ort.CalibrationMethod, model: Path, result: Path) -> None:
    ort.quantize_static(model, result, Samples(model), per_channel=True, activation_type=ort.QuantType.QUInt8, calibrate_method=method)


def onnxsim_gptq(model: Path) -> onnx.ModelProto:
    raised = onnx.version_converter.convert_version(onnx.load(model), 21)
    return onnxsim.apply_gptq(raised, onnxsim.quantize_weight_only_int4(raised), samples_of(model))


def saving(quantize: Callable[[Path], onnx.ModelProto]) -> Quantizer:
    return lambda model, result: onnx.save(quantize(model), result)


FOR_TRANSFORMERS: list[tuple[str, str, Quantizer]] = [
    ("4-bit weights", "onnxsmith", partial(ours, "weights", False)),
    ("4-bit weights", "onnxsmith with samples", partial(ours, "weights", True)),
    ("4-bit weights", "ONNX Runtime", runtime_weights),
    ("4-bit weights", "onnxsim", saving(lambda model: onnxsim.quantize_weight_only_matmul_nbits(onnx.load(model)))),
    ("4-bit weights", "onnxsim with samples (GPTQ)", saving(onnxsim_gptq)),
    ("Dynamic", "onnxsmith", partial(ours, "dynamic", False)),
    ("Dynamic", "onnxsmith with samples", partial(ours, "dynamic", True)),
    ("Dynamic", "ONNX Runtime", partial(ort.quantize_dynamic, per_channel=True)),
    ("Dynamic", "onnxsim", saving(lambda model: onnxsim.quantize_dynamic(onnx.load(model)))),
]
FOR_CONVOLUTIONS: list[tuple[str, str, Quantizer]] = [
    ("Static", "onnxsmith", partial(ours, "static", True)),
    ("Static", "ONNX Runtime, min-max", partial(runtime_static, ort.CalibrationMethod.MinMax)),
    ("Static", "ONNX Runtime, percentile", partial(runtime_static, ort.CalibrationMethod.Percentile)),
    ("Static", "onnxsim", saving(lambda model: onnxsim.quantize_static(onnx.load(model), samples_of(model), full_graph=True))),
]
MODELS = {"MiniLM-L6": FOR_TRANSFORMERS, "SmolLM2-135M": FOR_TRANSFORMERS, "ResNet-18": FOR_CONVOLUTIONS}


def try_out(model: Path, trials: list[Feeds]) -> tuple[np.ndarray, list[str]]:
    """The first output of all trials without each row's mean, which a softmax ignores; and the cells for size and time."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Otherwise int8 products saturate on some processors, and the figures would depend on the machine.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(model, options)
    outputs, times = [], []
    for feeds in trials:
        start = time.perf_counter()
        output = session.run(None, feeds)[0]
        times.append(time.perf_counter() - start)
        outputs.append(output - output.mean(-1, keepdims=True))
    megabytes = sum(file.stat().st_size for file in model.parent.glob(f"{model.name}*")) / 1e6
    return np.stack(outputs), [f"{megabytes:.1f}", f"{1000 * statistics.median(times):.1f}"]


def rows_for(model: Path, quantizers: list[tuple[str, str, Quantizer]]) -> Iterator[list[str]]:
    trials = inputs_in(model.with_name("trials"))
    expected, costs = try_out(model, trials)
    yield ["float32", "", "", *costs, ""]
    for form, program, quantize in quantizers:
        note(f"{model.parent.name}: {form} by {program}")
        with tempfile.TemporaryDirectory() as scratch:
            result, start = Path(scratch) / "result.onnx", time.perf_counter()
            try:
                with contextlib.redirect_stdout(sys.stderr):
                    quantize(model, result)
                seconds = time.perf_counter() - start
                actual, costs = try_out(result, trials)
            except Exception as error:  # A peer's failure is a result, where one of ours is not.
                if program.startswith("onnxsmith"):
                    raise
                note(str(error))
                yield [form, program, f"Fails ({type(error).__name__})", "", "", ""]
                continue
        ratio = np.square(expected).sum(dtype=float) / np.square(actual - expected).sum(dtype=float)
        yield [form, program, f"{10 * np.log10(ratio):.1f}", *costs, f"{seconds:.1f}"]


logging.disable(logging.WARNING)
for name in filter(is_chosen, MODELS):
    rows = list(rows_for(Path(sys.argv[1]) / name / "model.onnx", MODELS[name]))
    print_table([name, "Quantizer", "Signal to noise, dB", "MB", "Run, ms", "Made in, s"], rows, text_columns=2)
    print()
