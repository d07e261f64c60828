"""Several crops of one image cost memory in proportion to the crops, not to the image."""

import numpy as np
import onnxruntime
import pytest
from dvpp_engine import Processor, Recipe

from tests.goldens import reference
from tests.support.graphs import make_graph, make_noise, make_onnx_model, make_value_info
from tests.support.plugin import Plan

IMAGE = make_noise(600, 800, 3)
# The limit is less than one copy of IMAGE in any dtype, so a plan that converts all of it fails.
MAX_MEMORY = 1_000_000
for_each_backend = pytest.mark.parametrize("backends", ["fused,opencv", "opencv"])

# Each conversion computes the float32 NCHW tensor `planes` from `x`.
CONVERSIONS = {
    "cast first": "a = Cast<to=1>(x) b = Unsqueeze(a, zero) planes = Transpose<perm=[0,3,1,2]>(b)",
    "normalized": """a = Gather<axis=2>(x, bgr) b = Transpose<perm=[2,0,1]>(a) c = Cast<to=1>(b)
                     d = Sub(mean, c) planes = Unsqueeze(d, zero)""",
}
CONSTANTS = {"zero": [0], "bgr": [2, 1, 0], "mean": [[[10.0]], [[20.0]], [[30.0]]]}


def assert_matches_onnx_runtime(body, backends, max_memory=MAX_MEMORY, **constants):
    model = make_onnx_model(
        "(uint8[H,W,3] x) => (float[?,?,?,?] y)", body, **CONSTANTS, **constants
    )
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3  # Hides the warning about unused constants.
    (expected,) = onnxruntime.InferenceSession(model.SerializeToString(), options).run(
        None, {"x": IMAGE}
    )
    (actual,) = Plan(model, backends=backends, max_memory=max_memory, threads=1).run(IMAGE)
    np.testing.assert_allclose(actual, expected, atol=0.05, strict=True)


@for_each_backend
@pytest.mark.parametrize("conversion", CONVERSIONS)
def test_roi_align_converts_only_its_boxes(conversion, backends):
    boxes = [
        [100.25, 50.5, 140, 90.75],
        [-9, -5, 30, 20],  # These two boxes cross the edges of the image.
        [770, 580, 812, 605],
        [900, 700, 920, 730],  # These two boxes are outside the image.
        [-50, -50, -20, -20],
        [400, 300, 400.5, 300.25],
    ]
    body = f"""{CONVERSIONS[conversion]}
               y = RoiAlign<output_height=7, output_width=9>(planes, boxes, indices)"""
    assert_matches_onnx_runtime(body, backends, boxes=boxes, indices=[0] * len(boxes))


@for_each_backend
@pytest.mark.parametrize("conversion", CONVERSIONS)
def test_slices_convert_only_their_pixels(conversion, backends):
    body = f"""{CONVERSIONS[conversion]}
               first = Slice(planes, start1, end1, axes)
               second = Slice(planes, start2, end2, axes, steps)
               y = Concat<axis=0>(first, second)"""
    bounds = {"start1": [5, 7], "end1": [45, 57], "start2": [500, 700], "end2": [580, 650]}
    assert_matches_onnx_runtime(body, backends, axes=[2, 3], steps=[2, -1], **bounds)


@for_each_backend
def test_slices_in_a_loop_convert_only_their_pixels(backends):
    body = f"""{CONVERSIONS["cast first"]}
               crops = Loop(count, yes) <body = b (int64 i, bool go)
                   => (bool again, float[?,?,?,?] crop) {{
                 again = Identity(go) start = Mul(i, size) end = Add(start, size)
                 crop = Slice(planes, start, end, axes) }}>
               y = Squeeze(crops, one)"""
    constants = {"count": 3, "yes": True, "size": [30, 40], "axes": [2, 3], "one": [1]}
    assert_matches_onnx_runtime(body, backends, **constants)


@for_each_backend
def test_a_crop_is_not_hoisted_above_a_per_column_operand(backends):
    body = f"""{CONVERSIONS["cast first"]} scaled = Mul(planes, ramp)
               y = RoiAlign<output_height=4, output_width=4>(scaled, boxes, indices)"""
    constants = {"boxes": [[10.0, 20, 50, 60], [700, 500, 740, 530]], "indices": [0, 0]}
    ramp = np.linspace(0, 1, IMAGE.shape[1], dtype=np.float32)
    assert_matches_onnx_runtime(body, backends, max_memory=1 << 30, ramp=ramp, **constants)


@for_each_backend
@pytest.mark.parametrize("method", ["bilinear", "nearest"])
def test_crop_and_resize_converts_only_its_boxes(method, backends):
    batch = make_noise(2, 301, 401, 3)
    boxes = np.float32([[0.1, 0.23, 0.17, 0.31], [0.93, -0.04, 1.05, 0.06], [0.6, 0.7, 0.53, 0.61]])
    indices, size = np.int32([1, 0, 1]), np.int32([6, 8])
    attributes = {"method": method, "extrapolation_value": 7.0}
    graph = make_graph(
        [make_value_info("x", np.uint8, batch.shape, "NHWC")],
        [
            ("floats", "Cast", ["x"], {"to": np.dtype(np.float32)}),
            ("y", "CropAndResize", ["floats", boxes, indices, size], attributes),
        ],
        ["y"],
    )
    (actual,) = Plan(graph, backends=backends, max_memory=300_000, threads=1).run(batch)
    onnx_attributes = {
        "mode": "nearest" if method == "nearest" else "linear",
        "nearest_mode": "round_prefer_ceil",
        "coordinate_transformation_mode": "tf_crop_and_resize",
        "extrapolation_value": 7.0,
    }
    for crop, box, index in zip(actual, boxes, indices, strict=True):
        expected = reference.resize_image(batch[[index]].astype(float), size, onnx_attributes, box)
        np.testing.assert_allclose(crop, expected[0], atol=0.05)


def test_crop_boxes_converts_only_its_boxes():
    processor = Processor(Recipe(layout="nhwc").crop_boxes(20), max_memory=MAX_MEMORY, threads=1)
    crops = processor(IMAGE, boxes=np.float32([[100, 50, 120, 70], [700, 500, 720, 520]]))[
        "pixel_values"
    ]
    np.testing.assert_array_equal(crops, [IMAGE[50:70, 100:120], IMAGE[500:520, 700:720]])


def test_the_memory_estimate_of_large_boxes_counts_temporary_tables_once():
    # Each box retains about 15 kB of tables, and needs about 80 kB more while they are built.
    image = np.full((300, 300, 3), 9, np.uint8)
    processor = Processor(Recipe(layout="nhwc").crop_boxes(2), max_memory=10_000_000, threads=1)
    crops = processor(image, boxes=np.float32([[0, 0, 290, 290]] * 200))["pixel_values"]
    np.testing.assert_array_equal(crops, np.full((200, 2, 2, 3), 9))


def test_the_memory_estimate_of_20000_boxes_does_not_grow_with_the_image():
    image = make_noise(1080, 1920, 3)
    corners = np.random.default_rng(0).integers(0, [1916, 1076], (20_000, 2))
    processor = Processor(Recipe(layout="nhwc").crop_boxes(4), max_memory=200_000_000, threads=1)
    crops = processor(image, boxes=np.float32(np.hstack([corners, corners + 4])))["pixel_values"]
    np.testing.assert_array_equal(crops, [image[y : y + 4, x : x + 4] for x, y in corners])


@for_each_backend
def test_a_crop_does_not_copy_a_strided_input(backends):
    strided_image = IMAGE[::-1, :, ::-1]
    model = make_onnx_model(
        "(uint8[H,W,3] x) => (uint8 y)", "y = Slice(x, a, b)", a=[5, 7], b=[45, 57]
    )
    (actual,) = Plan(model, backends=backends, max_memory=MAX_MEMORY, threads=1).run(strided_image)
    np.testing.assert_array_equal(actual, strided_image[5:45, 7:57])
