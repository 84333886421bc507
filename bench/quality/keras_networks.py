"""Freezes Keras applications, converts them, and compares the results with TensorFlow's."""

import os
import subprocess
import tempfile
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import keras
import numpy as np
import onnx
import tensorflow as tf
from judging import NODE, ROOT, is_chosen, note, print_table, run
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

# The side of the input, and further settings.
NETWORKS = {
    "ConvNeXtTiny": (32, {}),
    "DenseNet121": (32, {}),
    "EfficientNetB0": (33, {}),
    "EfficientNetV2B0": (32, {}),
    "InceptionV3": (107, {}),
    "MobileNet (alpha 0.25)": (64, {"alpha": 0.25}),
    "MobileNetV3Small": (64, {}),
    "NASNetMobile": (33, {}),
    "ResNet50": (32, {}),
    "ResNet50V2": (32, {}),
    "VGG16": (32, {}),
    "Xception": (71, {}),
}


def build(title: str, images: np.ndarray, settings: dict) -> keras.Model:
    keras.utils.set_random_seed(0)
    application = getattr(keras.applications, title.split()[0])
    model = application(weights=None, input_shape=images.shape[1:], classes=10, classifier_activation=None, **settings)
    # With the default statistics, the signal fades to nothing and any result would agree.
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(images, training=True)
    return model


def compare(title: str, side: int, settings: dict, scratch: Path) -> list:
    note(f"Converting {title}")
    images = np.random.default_rng(0).uniform(0, 255, (18, side, side, 3)).astype(np.float32)
    model, batch = build(title, images[2:], settings), images[:2]
    traced = tf.function(lambda x: model(x, training=False)).get_concrete_function(tf.TensorSpec([None, side, side, 3]))
    frozen = convert_variables_to_constants_v2(traced)
    graph, source, result = frozen.graph.as_graph_def(), scratch / "frozen.pb", scratch / "converted.onnx"
    source.write_bytes(graph.SerializeToString())
    subprocess.run([NODE, ROOT / "dist/cli.js", "from-tensorflow", source, result], check=True, stdout=subprocess.DEVNULL)
    onnx.checker.check_model(result, full_check=True)
    expected, [actual] = frozen(tf.constant(batch))[0].numpy(), run(result, {frozen.inputs[0].name: batch})
    operators = [node.op_type for node in onnx.load(result).graph.node]
    error = np.abs(actual - expected).max() / np.abs(expected).max()
    return [title, len(graph.node), len(operators), operators.count("Transpose"), f"{error:.0e}".replace("e-0", "e-")]


with tempfile.TemporaryDirectory() as temporary:
    rows = [compare(title, *network, Path(temporary)) for title, network in NETWORKS.items() if is_chosen(title)]
print_table(["Network", "TensorFlow nodes", "ONNX nodes", "Transposes", "Error"], rows)
print(f"\nMeasured with TensorFlow {tf.__version__} and Keras {keras.__version__}.")
