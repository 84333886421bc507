"""Downloads and exports pretrained models, with real text or photos: python pretrained.py FOLDER.

FOLDER/NAME gets model.onnx, samples/ to calibrate on, and other inputs in trials/ to judge on.
"""

import contextlib
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import skimage
import timm
import torch
import transformers
from architectures import FirstOutput, Inputs
from judging import is_chosen, note

SAMPLES, TRIALS = 16, 6
TOKENS, SIDE = 128, 224


def text_model(kind: type, repository: str) -> tuple[torch.nn.Module, Iterator[Inputs]]:
    """The text is Python's own manual, one topic for each input."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    model = kind.from_pretrained(repository, attn_implementation="eager", dtype=torch.float32)
    model.config.use_cache = False
    texts = dict.fromkeys(" ".join(text.split()) for _, text in sorted(topics.items()))
    encoded = (tokenizer(text, truncation=True, max_length=TOKENS, return_tensors="pt").input_ids for text in texts)
    return FirstOutput(model), ({"input_ids": ids} for ids in encoded if ids.shape[1] == TOKENS)


def crops(names: list[str], count: int) -> Iterator[Inputs]:
    rng = np.random.default_rng(0)
    for index in range(count):
        photo = getattr(skimage.data, names[index % len(names)])()
        side = rng.integers(SIDE, min(photo.shape[:2]))
        top, left = (rng.integers(size - side + 1) for size in photo.shape[:2])
        crop = skimage.transform.resize(photo[top : top + side, left : left + side], (SIDE, SIDE))
        normalized = (crop - timm.data.IMAGENET_DEFAULT_MEAN) / timm.data.IMAGENET_DEFAULT_STD
        yield {"pixel_values": torch.tensor(normalized, dtype=torch.float32).permute(2, 0, 1)[None]}


def image_model(name: str) -> tuple[torch.nn.Module, Iterator[Inputs]]:
    """The photos are those that scikit-image ships."""
    inputs = [*crops(["astronaut", "coffee", "immunohistochemistry", "hubble_deep_field"], SAMPLES), *crops(["chelsea", "rocket"], TRIALS)]
    return timm.create_model(name, pretrained=True), iter(inputs)


MODELS = {
    "MiniLM-L6": partial(text_model, transformers.AutoModel, "sentence-transformers/all-MiniLM-L6-v2"),
    "ResNet-18": partial(image_model, "resnet18.a1_in1k"),
    "SmolLM2-135M": partial(text_model, transformers.AutoModelForCausalLM, "HuggingFaceTB/SmolLM2-135M-Instruct"),
}

warnings.simplefilter("ignore")
for name, load in MODELS.items():
    folder = Path(sys.argv[1]) / name
    if (folder / "model.onnx").exists() or not is_chosen(name):
        continue
    note(f"Exporting {name}")
    model, inputs = load()
    for part, count in (("samples", SAMPLES), ("trials", TRIALS)):
        (folder / part).mkdir(parents=True, exist_ok=True)
        for index in range(count):
            example = next(inputs)
            np.savez(folder / part / f"{index:02}.npz", **{port: values.contiguous().numpy() for port, values in example.items()})
    unfinished = folder / "unfinished.onnx"
    with contextlib.redirect_stdout(sys.stderr):
        torch.onnx.export(model.eval(), tuple(example.values()), unfinished, input_names=list(example), opset_version=18, dynamo=False)
    unfinished.rename(folder / "model.onnx")
