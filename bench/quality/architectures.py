"""Small networks with random weights. Each has the input size that it is exported at, and most have a second."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import transformers
from torch import Tensor, nn

Inputs = dict[str, Tensor]


@dataclass
class Architecture:
    build: Callable[[], nn.Module]
    inputs: Callable[[int], Inputs]
    sizes: tuple[int, ...]


def image(side: int) -> Inputs:
    return {"pixel_values": torch.randn(1, 3, side, side)}


def tokens(length: int) -> Inputs:
    # With a padded mask, since exporters drop one that is all ones.
    return {"input_ids": torch.randint(0, 50, (1, length)), "attention_mask": (torch.arange(length) < length - 1).long()[None]}


def convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.BatchNorm2d(outputs), nn.SiLU())


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.down, self.last = convolution(3, 8), convolution(8, 16, 2), nn.Conv2d(24, 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        fine = self.first(x)
        coarse = nn.functional.interpolate(self.down(fine), size=fine.shape[2:], mode="bilinear")
        return self.last(torch.cat([fine, coarse], 1))


class DetectorHead(nn.Module):
    """Boxes as offsets from a grid of cells, as YOLO gives them."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(convolution(3, 8, 2), convolution(8, 8, 2), nn.Conv2d(8, 7, 1))

    def forward(self, x: Tensor) -> Tensor:
        cells = self.body(x)
        batch, channels, height, width = cells.shape
        rows, columns = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
        centres, rest = cells.view(batch, channels, -1).split([2, channels - 2], 1)
        return torch.cat([(centres + torch.stack([columns, rows]).view(1, 2, -1)) * 4, rest.sigmoid()], 1)


class Crnn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body, self.reader = convolution(3, 8, 2), nn.LSTM(8, 8, bidirectional=True, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.reader(self.body(x).mean(2).transpose(1, 2))[0].log_softmax(-1)


class FirstOutput(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        return (self.model(x) if mask is None else self.model(x, attention_mask=mask))[0]


def library(name: str, part: str = "", **settings: object) -> Callable[[], nn.Module]:
    """A class of the transformers package, or one of its attributes."""

    def build() -> nn.Module:
        kind = getattr(transformers, name)
        model = kind(kind.config_class(attn_implementation="eager", **settings))
        return FirstOutput(getattr(model, part) if part else model)

    return build


ENCODER = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 40}
TEXT = {"vocab_size": 50, "use_cache": False}
SIDES, LENGTHS = (64, 96), (7, 11)

ARCHITECTURES = {
    "unet": Architecture(UNet, image, SIDES),
    "detector": Architecture(DetectorHead, image, SIDES),
    "crnn": Architecture(Crnn, image, SIDES),
    "resnet": Architecture(library("ResNetModel", embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1]), image, SIDES),
    "convnext": Architecture(library("ConvNextModel", num_stages=2, hidden_sizes=[12, 24], depths=[1, 1]), image, SIDES),
    "segformer": Architecture(
        library("SegformerModel", num_encoder_blocks=2, depths=[1, 1], hidden_sizes=[12, 24], num_attention_heads=[1, 2]), image, SIDES
    ),
    "swin": Architecture(library("SwinModel", image_size=64, embed_dim=12, depths=[2], num_heads=[2], window_size=4), image, SIDES),
    "vit": Architecture(library("ViTModel", image_size=64, **ENCODER), image, (64,)),
    "dinov2": Architecture(library("Dinov2Model", image_size=64, patch_size=16, **ENCODER), image, SIDES),
    "bert": Architecture(library("BertModel", **ENCODER, **TEXT), tokens, LENGTHS),
    "mpnet": Architecture(library("MPNetModel", **ENCODER, **TEXT), tokens, LENGTHS),
    "clip": Architecture(library("CLIPTextModel", **ENCODER, **TEXT), tokens, LENGTHS),
    "t5": Architecture(library("T5EncoderModel", d_model=24, d_kv=12, d_ff=40, num_layers=2, num_heads=2, **TEXT), tokens, LENGTHS),
    "gpt2": Architecture(library("GPT2Model", n_embd=24, n_layer=2, n_head=2, **TEXT), tokens, LENGTHS),
    "qwen2": Architecture(library("Qwen2Model", num_key_value_heads=1, **ENCODER, **TEXT), tokens, LENGTHS),
    "bloom": Architecture(library("BloomModel", hidden_size=24, n_layer=2, n_head=2, **TEXT), tokens, LENGTHS),
    "whisper": Architecture(
        library("WhisperModel", "encoder", d_model=24, encoder_layers=2, decoder_layers=1, encoder_ffn_dim=40, max_source_positions=25),
        lambda frames: {"input_features": torch.randn(1, 80, frames)},
        (50,),
    ),
    "wav2vec2": Architecture(
        library("Wav2Vec2Model", conv_dim=[8, 8], conv_stride=[5, 2], conv_kernel=[10, 3], num_conv_pos_embedding_groups=2, **ENCODER),
        lambda samples: {"input_values": torch.randn(1, samples)},
        (400, 600),
    ),
}
