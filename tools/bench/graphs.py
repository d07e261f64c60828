"""ONNX graphs inside ONNX Runtime, with the provider and with the runtime's own kernels."""

import itertools
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import dvpp_engine
import numpy as np
from cases import (
    CLASSIFIER_MODEL,
    FULL_HD_SIZE,
    LARGE_SIZE,
    LETTERBOX_MODEL,
    ROOT,
    SMALL_SIZE,
    Array,
    Call,
    Case,
    Row,
    Size,
    encode_photograph,
    make_photograph,
)
from peers import decode_with_opencv, onnx, onnxruntime
from workloads import CLIP_RECIPE, WORKLOADS

MODEL_DIRECTORY = ROOT / "tests" / "models"
AFFINE_MATRICES = [[[0.8, 0.2, 0.1], [-0.3, 1.1, 0]]]
SECOND_INPUTS = {
    "affine_warp_dy": AFFINE_MATRICES,
    "affine_warp_ts": AFFINE_MATRICES,
    "roialign_crops_ts": [[0, 30 * i, 20 * i, 30 * i + 150, 20 * i + 200] for i in range(8)],
    "tf_crop_and_resize_loop": [[i / 20, i / 16, i / 20 + 0.5, i / 16 + 0.3] for i in range(8)],
}
# Without the provider, ONNX Runtime cannot load these models. The peer is then the named model,
# which has the remaining nodes, and its inputs are the images that the function returns.
SUBSTITUTE_MODELS: dict[str, tuple[str, Callable[[Array], Array]]] = {
    "onnx_imagedecoder": ("onnx_centercroppad", lambda x: [decode_with_opencv(x)]),
    "ppp_decodeimage_op18": ("ppp_imagenet_op18", lambda x: [decode_with_opencv(x)[..., ::-1]]),
    "zoo_sequencemap": ("onnx_centercroppad", list),
}


@cache
def register_provider() -> list[Any]:
    onnxruntime.register_execution_provider_library("dvpp", dvpp_engine.get_library_path())
    devices = onnxruntime.get_ep_devices()
    return [device for device in devices if device.ep_name == dvpp_engine.get_ep_name()]


def make_ort_call(model: Path | bytes, use_provider: bool, *other_inputs: Array) -> Call:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    if use_provider:
        options.add_provider_for_devices(register_provider(), {"threads": "1"})
    session = onnxruntime.InferenceSession(model, options, enable_fallback=0)
    first_input, *other_declarations = session.get_inputs()
    constant_feeds = {
        declaration.name: value
        for declaration, value in zip(other_declarations, other_inputs, strict=True)
    }
    name, is_sequence = first_input.name, first_input.type.startswith("seq")
    return lambda x, _: session.run(None, {name: list(x) if is_sequence else x, **constant_feeds})[
        0
    ]


def make_workload_case(name: str, size: Size) -> Case:
    case = WORKLOADS[name][1](size)
    models: dict[str, Path | bytes] = {
        "W1": CLASSIFIER_MODEL,
        "W2": CLIP_RECIPE.to_onnx(),
        "W3": LETTERBOX_MODEL,
    }
    model = models[name[:2]]
    case.oracle = case.get_oracle()
    case.engine_call, case.peers = make_ort_call(model, True), {"ORT": make_ort_call(model, False)}
    return case


def make_first_input(model: Path) -> Array:
    """Returns the photograph in the declared dtype and layout, at 640x480 for a dynamic size."""
    declared_type = onnx.load(model).graph.input[0].type
    if declared_type.HasField("sequence_type"):
        return np.stack([make_photograph(Size(640, 480))] * 4)
    dims = [dim.dim_value for dim in declared_type.tensor_type.shape.dim]
    if len(dims) == 1:
        return encode_photograph(Size(640, 480))
    if len(dims) == 2:
        return make_photograph(Size(dims[1], dims[0]))[..., 0]
    if dims[1] > 3 and dims[-1] == 0:  # The input holds per-class scores.
        return np.random.default_rng(0).random((1, dims[1], 64, 64), np.float32)
    height, width = dims[-3:-1] if dims[-1] == 3 else dims[-2:]
    pixels = make_photograph(Size(width or 640, height or 480))
    pixels = pixels if dims[-1] == 3 else pixels.transpose(2, 0, 1)
    pixels = pixels[None] if len(dims) == 4 else pixels
    is_float = declared_type.tensor_type.elem_type == onnx.TensorProto.FLOAT
    return pixels / np.float32(255) if is_float else pixels


def make_model_case(model: Path) -> Case:
    source = np.ascontiguousarray(make_first_input(model))
    other_inputs = (
        [np.array(SECOND_INPUTS[model.stem], np.float32)] if model.stem in SECOND_INPUTS else []
    )
    peer_model, convert_input = SUBSTITUTE_MODELS.get(model.stem, (model.stem, lambda x: [x]))
    run_peer = make_ort_call(MODEL_DIRECTORY / f"{peer_model}.onnx", False, *other_inputs)
    peers: dict[str, Call] = {
        "ORT": lambda x, out: [run_peer(item, out) for item in convert_input(x)]
    }
    expected = np.asarray(peers["ORT"](source, None))
    # The tolerance is about one 8-bit level, because ONNX Runtime truncates 8-bit results and
    # clamps in a different order.
    tolerance = max(float(np.ptp(expected)) / 200, expected.dtype == np.uint8)
    return Case(
        source,
        make_ort_call(model, True, *other_inputs),
        peers,
        tolerance=tolerance,
        outlier_fraction=0.005,
    )


def list_rows() -> Iterator[Row]:
    for name, size in itertools.product(
        list(WORKLOADS)[:3], [SMALL_SIZE, FULL_HD_SIZE, LARGE_SIZE]
    ):
        yield Row("onnx-runtime", f"ORT {name} {size}", 10, partial(make_workload_case, name, size))
    for model in sorted(MODEL_DIRECTORY.glob("*.onnx")):
        yield Row("models", f"ORT {model.stem}", 1, partial(make_model_case, model))
