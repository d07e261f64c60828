"""Resizes whose result at a tie depends on a library's rounding errors, against that library."""

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.support.graphs import (
    list_segment_backends,
    make_noise,
    make_onnx_model,
    make_single_op_graph,
    make_value_info,
)
from tests.support.plugin import Plan, PluginError

pytestmark = pytest.mark.parametrize("backend", ["fused", "opencv"])

# Each pair is an input and an output length. Ties are frequent if they have a common factor.
LENGTH_PAIRS = [(640, 224), (1024, 384), (720, 800), (1, 9), (9, 1), (49, 49)] + [
    (factor * length, factor * size)
    for length, size, factor in np.random.default_rng(0).integers(1, [60, 60, 9], (300, 3)).tolist()
]


def compile_resize(backend, attributes):
    """Returns a plan whose inputs are an image and its output size, [height, width]."""
    signature = "(uint8[H,W,3] x, int64[2] size) => (uint8 y)"
    model = make_onnx_model(signature, f"y = Resize<{attributes}, axes=[0, 1]>(x,,,size)")
    return Plan(model, backends=backend)


def compile_resize_v2(backend, interpolation):
    inputs = [
        make_value_info("x", np.uint8, [None, None, 3]),
        make_value_info("size", np.int64, [2]),
    ]
    return Plan(
        make_single_op_graph("ResizeV2", inputs, {"interpolation": interpolation}), backends=backend
    )


def assert_matches_library(plan, backend, resize, tolerance=0):
    """Resizes the height and then the width by each pair. `resize` takes (width, height)."""
    for length, size in LENGTH_PAIRS:
        for shape, output_size in [((length, 6), (size, 6)), ((6, length), (6, size))]:
            x = make_noise(*shape, 3)
            (actual,) = plan.run(x, np.int64(output_size))
            expected = np.asarray(resize(x, output_size[::-1]))
            assert actual.shape == expected.shape
            assert abs(actual.astype(int) - expected).max() <= tolerance, (shape, output_size)
    assert list_segment_backends(plan.explain()) == [backend]


@pytest.mark.parametrize(
    ("attributes", "resample", "tolerance"),
    [
        ('mode="nearest", nearest_mode="pillow"', Image.NEAREST, 0),
        ('mode="box", antialias=1, exclude_outside=1', Image.BOX, 1),
    ],
)
def test_resize_matches_pillow(backend, attributes, resample, tolerance):
    plan = compile_resize(backend, attributes)
    assert_matches_library(
        plan, backend, lambda x, size: Image.fromarray(x).resize(size, resample), tolerance
    )


def test_resize_nearest_matches_opencv(backend):
    plan = compile_resize(backend, 'mode="nearest", nearest_mode="opencv"')
    assert_matches_library(
        plan, backend, lambda x, size: cv2.resize(x, size, interpolation=cv2.INTER_NEAREST)
    )


@pytest.mark.parametrize(
    ("interpolation", "flag", "tolerance"),
    [("nearest", cv2.INTER_NEAREST, 0), ("area", cv2.INTER_AREA, 1)],
)
def test_resize_v2_matches_opencv(backend, interpolation, flag, tolerance):
    plan = compile_resize_v2(backend, interpolation)
    assert_matches_library(
        plan, backend, lambda x, size: cv2.resize(x, size, interpolation=flag), tolerance
    )


@pytest.mark.parametrize("size", [(800, 77), (98, 800), (49, 451)])
def test_area_with_one_upscaled_axis_matches_opencv(backend, size):
    x = make_noise(720, 350, 3)
    (actual,) = compile_resize_v2(backend, "area").run(x, np.int64(size))
    expected = cv2.resize(x, size[::-1], interpolation=cv2.INTER_AREA)
    assert abs(actual.astype(int) - expected).max() <= 1


@pytest.mark.parametrize("library", ["pillow", "opencv"])
def test_library_nearest_mode_rejects_a_region_of_interest(backend, library):
    attributes = f'nearest_mode="{library}", coordinate_transformation_mode="tf_crop_and_resize"'
    with pytest.raises(PluginError, match=f"nearest_mode '{library}' cannot be combined"):
        compile_resize(backend, attributes)
