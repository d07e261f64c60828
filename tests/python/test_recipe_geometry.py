"""Tests of the steps whose source pixel indices must match a library's exactly."""

import cv2
import numpy as np
import onnx
import pytest
from dvpp_engine import Recipe, Session
from PIL import Image

from tests.python import configs
from tests.python.recipes import make_ort_runner, with_both_runners
from tests.support import ort
from tests.support.graphs import list_segment_backends, make_noise, make_onnx_model

NHWC_RECIPE = Recipe(layout="nhwc")
NEAREST_ORACLES = {
    "pillow": lambda x, size: Image.fromarray(x).resize(size[::-1], Image.NEAREST),
    "opencv": lambda x, size: cv2.resize(x, size[::-1], interpolation=cv2.INTER_NEAREST),
    "torchvision": configs.resize_nearest_exact,
}
# The input and output sizes at which many positions are ties between two pixels.
TIE_SIZES = [((640, 1024), (224, 384)), ((720, 144), (800, 333)), ((592, 1184), (518, 56))]
ROTATION_SIZES = [(43, 64), (64, 42), (31, 31), (1, 6)]
OBLIQUE_ANGLES = [30, 45, -17.5, 120, 0.01]
FILL_VALUE = 200


@with_both_runners
@pytest.mark.parametrize("library", NEAREST_ORACLES)
def test_nearest_matches_library(make_runner, library):
    for input_size, size in TIE_SIZES:
        image = make_noise(*input_size, 3)
        run_recipe = make_runner(NHWC_RECIPE.resize(size, like=library, filter="nearest"))
        np.testing.assert_array_equal(
            run_recipe({"image": image})[0][0], NEAREST_ORACLES[library](image, size)
        )


@pytest.mark.parametrize("library", NEAREST_ORACLES)
def test_exported_nearest_is_fused_by_the_engine_and_the_provider(library):
    input_size, size = TIE_SIZES[0]
    image = make_noise(*input_size, 3)
    expected = NEAREST_ORACLES[library](image, size)
    model = NHWC_RECIPE.resize(size, like=library, filter="nearest").to_onnx()
    session = Session(model)
    np.testing.assert_array_equal(session.run(image)[0][0], expected)
    assert list_segment_backends(session.explain()) == ["fused"]
    np.testing.assert_array_equal(ort.run_session(ort.create_session(model), image)[0][0], expected)


@pytest.mark.parametrize(("opset", "ir_version"), [(18, 7), (21, 10)])
def test_exported_nearest_is_prepended_to_a_model(opset, ir_version):
    model = make_onnx_model(
        "(uint8[1, 4, 4, 3] x) => (uint8[1, 4, 4, 3] y)", "y = Identity(x)", opset
    )
    model.ir_version = ir_version
    merged_model = (
        NHWC_RECIPE.resize(8, filter="nearest").resize(4, filter="nearest").to_onnx(model)
    )
    assert onnx.load_from_string(merged_model).ir_version == max(ir_version, 8)
    image = make_noise(16, 16, 3)
    np.testing.assert_array_equal(
        make_ort_runner(merged_model)({"image": image})[0][0], image[3::4, 3::4]
    )


@with_both_runners
@pytest.mark.parametrize("library", ["pillow", "opencv"])
def test_letterbox_nearest_matches_library(make_runner, library):
    image = make_noise(360, 720, 3)
    result = make_runner(NHWC_RECIPE.letterbox(800, like=library, filter="nearest"))(
        {"image": image}
    )[0]
    np.testing.assert_array_equal(result[0, 200:600], NEAREST_ORACLES[library](image, (400, 800)))


def test_area_upscaling_matches_opencv():
    image = make_noise(720, 90, 3)
    ((actual,),) = Session(NHWC_RECIPE.resize((800, 100), like="opencv", filter="area")).run(image)
    expected = cv2.resize(image, (100, 800), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(np.int64(actual), expected, 0, 1)


def rotate_with_pillow(image, angle, resample, expand):
    return Image.fromarray(image).rotate(angle, resample, expand, fillcolor=(FILL_VALUE,) * 3)


def assert_rotation_is_exact(make_runner, angle, expand, filter_name):
    run_recipe = make_runner(
        NHWC_RECIPE.rotate(angle, expand=expand, filter=filter_name, fill=FILL_VALUE)
    )
    for size in ROTATION_SIZES:
        image = make_noise(*size, 3)
        expected = rotate_with_pillow(image, angle, Image.Resampling[filter_name.upper()], expand)
        np.testing.assert_array_equal(
            run_recipe({"image": image})[0][0], np.array(expected), strict=True
        )


@with_both_runners
@pytest.mark.parametrize("filter_name", ["bilinear", "nearest"])
@pytest.mark.parametrize("angle", [0, 90, 180, 270, -90, 450, -720])
def test_right_angle_rotation_matches_pillow(make_runner, angle, filter_name):
    for expand in (False, True):
        assert_rotation_is_exact(make_runner, angle, expand, filter_name)


@with_both_runners
@pytest.mark.parametrize("angle", OBLIQUE_ANGLES)
def test_nearest_rotation_matches_pillow(make_runner, angle):
    for expand in (False, True):
        assert_rotation_is_exact(make_runner, angle, expand, "nearest")


@with_both_runners
@pytest.mark.parametrize("angle", OBLIQUE_ANGLES)
@pytest.mark.parametrize("expand", [False, True])
def test_bilinear_rotation_matches_pillow_on_a_canvas(make_runner, angle, expand):
    """A warp blends the edge with the fill, as Pillow does if the fill surrounds the image."""
    run_recipe, margin = make_runner(NHWC_RECIPE.rotate(angle, expand=expand, fill=FILL_VALUE)), 40
    for size in ROTATION_SIZES:
        image = make_noise(*size, 3)
        width, height = rotate_with_pillow(image, angle, Image.BILINEAR, expand).size
        canvas = np.pad(
            image, [(margin, margin), (margin, margin), (0, 0)], constant_values=FILL_VALUE
        )
        translation = (width - size[1]) / 2, (height - size[0]) / 2
        rotated_image = Image.fromarray(canvas).rotate(
            angle, Image.BILINEAR, translate=translation, fillcolor=(FILL_VALUE,) * 3
        )
        expected = np.int64(rotated_image)[margin : margin + height, margin : margin + width]
        actual = np.int64(run_recipe({"image": image})[0][0])
        np.testing.assert_allclose(actual, expected, 0, 1, strict=True)


def test_large_nearest_rotation_matches_pillow():
    """Pillow's fixed-point error grows with the distance from the first pixel."""
    image = make_noise(427, 640)
    recipe = Recipe("gray").rotate(33, expand=True, filter="nearest")
    expected = Image.fromarray(image).rotate(33, expand=True)
    np.testing.assert_array_equal(Session(recipe).run(image[..., None])[0][0, 0], expected)


@with_both_runners
def test_steps_after_a_rotation_use_the_rotated_size(make_runner):
    image = make_noise(20, 30, 3)
    recipe = NHWC_RECIPE.crop(0, 0, 10, 30).rotate(90, expand=True).center_crop((4, 12)).invert()
    expected = 255 - np.pad(np.rot90(image[:10])[13:17], [(0, 0), (1, 1), (0, 0)])
    np.testing.assert_array_equal(make_runner(recipe)({"image": image})[0][0], expected)


@with_both_runners
def test_rotation_of_normalized_pixels_matches_pillow(make_runner):
    image = make_noise(20, 31, 1)
    recipe = Recipe("gray").normalize(0.5, 0.25).rotate(90, fill=-3)
    normalized_image = Image.fromarray(np.float32(image[..., 0] / 255 - 0.5) / 0.25)
    expected = normalized_image.rotate(90, Image.BILINEAR, fillcolor=-3)
    np.testing.assert_allclose(make_runner(recipe)({"image": image})[0][0, 0], expected, atol=1e-3)
