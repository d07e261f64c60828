"""Exports the example graphs from PyTorch. Needs torch, onnx and onnxscript.

Both graphs take one uint8 image of any size, as [height, width, 3]. Their sizes are computed
with torch.sym_min and torch.sym_max; Python's own min and max would specialize on the example.
"""

from pathlib import Path

import onnx
import torch
from torch.nn import functional


def preprocess_imagenet(image: torch.Tensor) -> torch.Tensor:
    """Resizes an RGB image's short side to 256, crops the central 224x224, and normalizes."""
    height, width, _ = image.shape
    short_side = torch.sym_min(height, width)
    size = [256 * height // short_side, 256 * width // short_side]
    x = image.permute(2, 0, 1)[None]
    x = functional.interpolate(x, size, mode="bilinear", antialias=True)
    top, left = (size[0] - 224) // 2, (size[1] - 224) // 2
    x = x.narrow_copy(2, top, 224).narrow_copy(3, left, 224).float() / 255
    mean = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
    std = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)
    return (x - mean) / std


def letterbox_image(image: torch.Tensor) -> torch.Tensor:
    """Fits a BGR image into 640x640 without antialiasing, pads with 114, returns RGB in [0, 1]."""
    height, width, _ = image.shape
    long_side = torch.sym_max(height, width)
    size = [
        (1280 * height + long_side) // (2 * long_side),
        (1280 * width + long_side) // (2 * long_side),
    ]
    x = functional.interpolate(image.permute(2, 0, 1)[None], size, mode="bilinear")
    top, left = (640 - size[0]) // 2, (640 - size[1]) // 2
    x = functional.pad(x, [left, 640 - size[1] - left, top, 640 - size[0] - top], value=114)
    return x.flip(1).float() / 255


class Graph(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.function = {"imagenet": preprocess_imagenet, "letterbox": letterbox_image}[name]

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.function(image)


def export_model(name: str) -> None:
    dynamic_dim = torch.export.Dim.DYNAMIC
    model = torch.onnx.export(
        Graph(name).eval(),
        (torch.zeros(480, 720, 3, dtype=torch.uint8),),
        input_names=["image"],
        output_names=["pixels"],
        dynamic_shapes=[{0: dynamic_dim, 1: dynamic_dim}],
        opset_version=20,
    ).model_proto
    # The exporter's metadata contains stack traces, and therefore local paths.
    graph = model.graph
    for part in [graph, *graph.node, *graph.input, *graph.output, *graph.value_info]:
        part.ClearField("metadata_props")
    onnx.save(model, Path(__file__).with_name(f"{name}.onnx"))


if __name__ == "__main__":
    export_model("imagenet")
    export_model("letterbox")
