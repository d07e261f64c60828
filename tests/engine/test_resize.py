"""Resize on edge cases, compared with external oracles."""

import itertools

import numpy as np
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator
from PIL import Image

from tests.support import pillow
from tests.support.graphs import list_segment_backends, make_noise, make_onnx_model
from tests.support.plugin import Plan

pytestmark = pytest.mark.parametrize("backend", ["fused", "opencv"])
ONNX_TYPE_NAMES = {"uint8": "uint8", "float32": "float"}
PILLOW_ATTRIBUTES = 'antialias=1, exclude_outside=1, cubic_coeff_a=-0.5, mode="{}"'


def make_resize_model(x, attributes, inputs="x,,,s", **constants):
    signature = (
        f"({ONNX_TYPE_NAMES[x.dtype.name]}{list(x.shape)} x) => ({ONNX_TYPE_NAMES[x.dtype.name]} y)"
    )
    return make_onnx_model(signature, f"y = Resize<{attributes}>({inputs})", **constants)


def run_model(backend, model, x):
    plan = Plan(model, backends=backend)
    assert set(list_segment_backends(plan.explain())) == {backend}
    return plan.run(x)[0]


def resize_rows(backend, rows, dtype, size, attributes):
    x = np.array(rows, dtype)[None, None]
    return run_model(backend, make_resize_model(x, attributes, s=[1, 1, *size]), x)[0, 0]


def format_transform(name):
    return f'coordinate_transformation_mode="{name}"'


def test_integer_results_are_rounded(backend):
    result = resize_rows(backend, [[10, 13]], np.uint8, (1, 4), 'mode="linear"')
    assert result.tolist() == [[10, 11, 12, 13]]


def test_nearest_indices_are_exact(backend):
    attributes = f'mode="nearest", nearest_mode="floor", {format_transform("asymmetric")}'
    assert resize_rows(backend, [range(14)], np.uint8, (1, 2), attributes).tolist() == [[0, 7]]
    for length, size in itertools.product([6, 14, 49, 129], [3, 34, 98, 127]):
        result = resize_rows(backend, [range(length)], np.uint8, (1, size), attributes)
        assert result[0].tolist() == [o * length // size for o in range(size)]


@pytest.mark.parametrize(("name", "value"), [("half_pixel", 25), ("pytorch_half_pixel", 0)])
def test_an_output_length_of_one(backend, name, value):
    attributes = f'mode="linear", {format_transform(name)}'
    assert (
        resize_rows(backend, [[0, 10, 40, 90]] * 4, np.float32, (1, 1), attributes).item() == value
    )


@pytest.mark.parametrize(("exclude", "value"), [(1, 30), (0, 35)])
def test_antialiasing_at_the_border(backend, exclude, value):
    attributes = f'mode="linear", antialias=1, exclude_outside={exclude}'
    result = resize_rows(backend, [[70, 0, 0, 0, 0, 0, 0, 0]] * 2, np.float32, (2, 4), attributes)
    assert result[0, 0] == pytest.approx(value, abs=1e-4)


def test_cubic_resize_of_uint8(backend):
    result = resize_rows(backend, [[0, 0, 255, 255]], np.uint8, (1, 8), 'mode="cubic"')
    assert result.tolist() == [[0, 0, 0, 58, 197, 255, 255, 255]]


@pytest.mark.parametrize(
    ("attributes", "values"),
    [('mode="linear"', [0, 0]), (PILLOW_ATTRIBUTES.format("linear"), [43, 69])],
)
def test_resize_with_and_without_antialiasing(backend, attributes, values):
    rows = [[0, 0, 0, 240, 0, 0, 0, 240]] * 4
    assert resize_rows(backend, rows, np.uint8, (1, 2), attributes).tolist() == [values]


def test_a_box_moves_pixels_at_the_same_size(backend):
    x = np.float32([[[[0, 10, 20, 30, 40]]]])
    attributes = f'mode="linear", {format_transform("tf_crop_and_resize")}'
    model = make_resize_model(x, attributes, "x,r,,s", r=[0, 0, 0, 0.5, 1, 1, 1, 1], s=[1, 1, 1, 5])
    assert run_model(backend, model, x).ravel().tolist() == [20, 25, 30, 35, 40]


def test_a_channel_swap_does_not_leak_into_constants(backend):
    body = "a = Gather<axis=3>(x, order) b = Cast<to=1>(a) y = Mul(b, k)"
    model = make_onnx_model("(uint8[2,5,7,3] x) => (float y)", body, order=[2, 1, 0], k=[1.0, 2, 3])
    assert (
        run_model(backend, model, np.tile(np.uint8([10, 20, 30]), (2, 5, 7, 1))) == [30, 40, 30]
    ).all()


@pytest.mark.parametrize("size", [(299, 451), (5, 5), (1, 1), (1500, 9)])
@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("antialias", [0, 1])
def test_a_constant_image_stays_constant(backend, size, mode, antialias):
    x = np.tile(np.uint8([200, 30, 255]), (*size, 1))
    attributes = f'mode="{mode}", antialias={antialias}'
    assert (
        run_model(backend, make_resize_model(x, attributes, s=[224, 224, 3]), x) == x[0, 0]
    ).all()
    if backend == "opencv":
        return
    # The fused pass also keeps floats constant. Otherwise 254.99998 would be truncated to 254.
    body = f"a = Cast<to=1>(x) b = Resize<{attributes}>(a,,,s) y = Cast<to=2>(b)"
    model = make_onnx_model("(uint8[H,W,3] x) => (uint8 y)", body, s=[224, 224, 3])
    assert (run_model(backend, model, x) == x[0, 0]).all()


@pytest.mark.parametrize(("mode", "kind"), [("linear", Image.BILINEAR), ("cubic", Image.BICUBIC)])
def test_result_differs_from_pillow_by_at_most_one(backend, mode, kind):
    random = np.random.default_rng(2)
    for case_index in range(120):
        height, width, out_height, out_width = random.integers(1, 160, 4).tolist()
        if case_index % 3 == 0:  # Integer ratios produce many exact ties.
            width = out_width * (2 + case_index % 5)
        x = make_noise(height, width, 3, seed=case_index)
        x = x if case_index % 2 else np.where(x > 127, 255, 0).astype(np.uint8)
        model = make_resize_model(x, PILLOW_ATTRIBUTES.format(mode), s=[out_height, out_width, 3])
        expected = np.asarray(
            pillow.resize_width_first(Image.fromarray(x), (out_width, out_height), kind)
        )
        assert abs(run_model(backend, model, x).astype(int) - expected).max() <= 1, case_index


@pytest.mark.parametrize(
    "name", ["half_pixel", "half_pixel_symmetric", "align_corners", "asymmetric"]
)
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_scales_match_the_onnx_reference(backend, name, mode):
    x = make_noise(9, 11, dtype=np.float32)
    for scales, antialias, exclude in itertools.product([[0.6, 1.7], [2.3, 0.4]], [0, 1], [0, 1]):
        if exclude and (mode == "nearest" or (mode == "linear" and not antialias)):
            continue  # The reference fails on these cases, where it has integer weights.
        attributes = f'mode="{mode}", {format_transform(name)}, exclude_outside={exclude}'
        attributes += "" if mode == "nearest" else f", antialias={antialias}"
        model = make_resize_model(x, attributes, "x,,s", s=scales)
        (expected,) = ReferenceEvaluator(model).run(None, {"x": x})
        np.testing.assert_allclose(run_model(backend, model, x), expected, atol=0.05, strict=True)


def test_a_scale_gives_the_size_that_onnx_runtime_gives(backend):
    x = make_noise(10, 30)
    model = make_resize_model(x, 'mode="nearest"', "x,,s", s=[0.7, 0.9])
    model.graph.output[0].type.tensor_type.ClearField("shape")
    (expected,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    assert run_model(backend, model, x).shape == expected.shape == (7, 27)


@pytest.mark.parametrize("mode", ["lanczos", "box", "hamming"])
@pytest.mark.parametrize("size", [(224, 224), (31, 77), (150, 200), (500, 701)])
def test_resize_with_additional_pillow_filters(size, mode, backend):
    pixels = make_noise(300, 400, 3) // 128 * 255
    model = make_onnx_model(
        "(uint8[H,W,3] x) => (uint8 y)",
        f'y = Resize<mode="{mode}", antialias=1, exclude_outside=1>(x,,,s)',
        s=[*size, 3],
    )
    expected = pillow.resize_width_first(
        Image.fromarray(pixels), size[::-1], Image.Resampling[mode.upper()]
    )
    assert abs(Plan(model, backends=backend).run(pixels)[0].astype(int) - expected).max() <= 1
