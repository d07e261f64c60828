"""Recipes whose input has an alpha channel or holds labels."""

import cv2
import numpy as np
import pytest
from dvpp_engine import InvalidError, Processor, Recipe, Session, from_pretrained
from PIL import Image

from tests.python.configs import make_timm_config, make_transformers_config
from tests.python.recipes import make_ort_runner, with_both_runners
from tests.support.graphs import make_noise

LABEL_RECIPE = Recipe("labels")
AFFINE_MATRIX = np.array([[0.913, 0.207, -5.013], [-0.111, 1.129, 7.031]])
PERSPECTIVE_MATRIX = np.array([[0, 1, 2], [1, 0, -3], [0, 0, 1.0]])
# The image has every combination of color and alpha.
RGBA_PIXELS = np.uint8(np.stack(np.indices((256, 256))[[0, 0, 0, 1]], -1) ^ [0, 85, 255, 0])


def composite_with_pillow(rgba, background="white"):
    image = Image.fromarray(rgba)
    return np.asarray(Image.alpha_composite(Image.new("RGBA", image.size, background), image))[
        ..., :3
    ]


@with_both_runners
def test_rgba_is_composited_over_white(make_runner):
    ((actual,),) = make_runner(Recipe("rgba", layout="nhwc"))({"image": RGBA_PIXELS})
    np.testing.assert_array_equal(actual, composite_with_pillow(RGBA_PIXELS), strict=True)


def test_rgba_uses_the_background_option_and_accepts_rgb():
    processor = Processor(Recipe("rgba", layout="nhwc"), background="10,20,30")
    actual = processor([RGBA_PIXELS, RGBA_PIXELS[..., :3]])["pixel_values"]
    np.testing.assert_array_equal(
        actual, [composite_with_pillow(RGBA_PIXELS, (10, 20, 30)), RGBA_PIXELS[..., :3]]
    )


def test_rgb_ignores_the_fourth_channel():
    actual = Processor(Recipe.load({"layout": "nhwc", "steps": []}))(RGBA_PIXELS)["pixel_values"]
    np.testing.assert_array_equal(actual[0], RGBA_PIXELS[..., :3])


@pytest.mark.parametrize(
    "config",
    [
        make_transformers_config("CLIP", ([0], [1]), size=256, crop_size=256),
        make_timm_config(input_size=[3, 256, 256], crop_pct=1, mean=[0], std=[1]),
    ],
)
def test_config_composites_alpha_and_exports_three_channels(config):
    processor, rgb = from_pretrained(config), composite_with_pillow(RGBA_PIXELS)
    expected = rgb.transpose(2, 0, 1)[None] / 255
    reloaded_processor = Processor(Recipe.load(processor.recipe.to_dict()))
    (exported_output,) = make_ort_runner(processor.recipe.to_onnx())({"image": rgb})
    for actual in (
        processor(RGBA_PIXELS)["pixel_values"],
        reloaded_processor(RGBA_PIXELS)["pixel_values"],
        exported_output,
    ):
        np.testing.assert_allclose(actual, expected, atol=1e-5)


def make_labels(max_label):
    labels = np.random.default_rng(0).integers(0, max_label + 1, (48, 80), np.int32)
    labels[20, 30] = max_label
    return labels


def pad_labels(labels, rows, columns, fill):
    return np.pad(labels, [rows, columns], constant_values=fill)


def rotate_labels(labels, angle, **options):
    return Image.fromarray(labels).rotate(angle, Image.NEAREST, **options)


LABEL_STEP_CASES = {
    "none": (LABEL_RECIPE, lambda x: x),
    "resize": (LABEL_RECIPE.resize((42, 28)), lambda x: Image.fromarray(x).resize((28, 42), 0)),
    "letterbox": (
        LABEL_RECIPE.letterbox(100, fill=255, map_boxes=False),
        lambda x: pad_labels(cv2.resize(x, (100, 60), interpolation=0), (20, 20), (0, 0), 255),
    ),
    "letterbox default fill": (
        LABEL_RECIPE.letterbox(80, map_boxes=False),
        lambda x: pad_labels(x, (16, 16), (0, 0), 0),
    ),
    "crop": (
        LABEL_RECIPE.crop(-2, 70, 9, 15, fill=-100),
        lambda x: pad_labels(x[:7, 70:], (2, 0), (0, 5), -100),
    ),
    "center_crop": (LABEL_RECIPE.center_crop(20), lambda x: x[14:34, 30:50]),
    "pad": (
        LABEL_RECIPE.pad(multiple=32, fill=65535),
        lambda x: pad_labels(x, (0, 16), (0, 16), 65535),
    ),
    "flip": (LABEL_RECIPE.flip(), np.fliplr),
    "rotate 90": (LABEL_RECIPE.rotate(90, expand=True), np.rot90),
    "rotate": (
        LABEL_RECIPE.rotate(25, expand=True, fill=-100),
        lambda x: rotate_labels(x, 25, expand=True, fillcolor=-100),
    ),
    "warp_affine": (
        LABEL_RECIPE.warp_affine((40, 60), AFFINE_MATRIX, fill=255),
        lambda x: cv2.warpAffine(np.float32(x), AFFINE_MATRIX, (60, 40), flags=0, borderValue=255),
    ),
    "warp_perspective": (
        LABEL_RECIPE.warp_perspective((40, 60), PERSPECTIVE_MATRIX),
        lambda x: cv2.warpPerspective(np.float32(x), PERSPECTIVE_MATRIX, (60, 40), flags=0),
    ),
}


@with_both_runners
@pytest.mark.parametrize("name", LABEL_STEP_CASES)
def test_step_preserves_labels(make_runner, name):
    recipe, oracle = LABEL_STEP_CASES[name]
    labels = make_labels(2**24)
    (actual,) = make_runner(recipe)({"image": np.int64(labels[..., None])})
    np.testing.assert_array_equal(actual[0, 0], np.int64(oracle(labels)), strict=True)


def test_steps_without_a_warp_preserve_64_bit_labels():
    labels = np.int64(make_labels(1000)) + 2**60
    recipe = LABEL_RECIPE.resize((96, 160)).rotate(90, expand=True).flip().pad((161, 96), fill=-100)
    expected = pad_labels(
        np.fliplr(np.rot90(labels.repeat(2, 0).repeat(2, 1))), (0, 1), (0, 0), -100
    )
    np.testing.assert_array_equal(Session(recipe).run(labels[..., None])[0][0, 0], expected)


def test_label_files_give_their_indices(tmp_path):
    indices, samples = make_noise(12, 16) % 4, np.uint16(make_noise(12, 16)) * 257
    palette_image = Image.fromarray(indices)
    palette_image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0])
    palette_image.save(tmp_path / "palette.png")
    Image.fromarray(samples).save(tmp_path / "gray16.png")
    batch = Processor(LABEL_RECIPE.flip())(
        [tmp_path / "palette.png", tmp_path / "gray16.png", indices]
    )
    expected = np.int64([indices, samples, indices])[:, None, :, ::-1]
    np.testing.assert_array_equal(batch["pixel_values"], expected, strict=True)


@pytest.mark.parametrize(
    ("recipe", "dtype", "min_label", "max_label"),
    [
        (Recipe("labels", dtype="uint8"), np.uint8, 0, 255),
        (Recipe("labels", dtype="int32"), np.int32, -(2**31), 2**31 - 1),
        (LABEL_RECIPE.warp_affine((1, 2), np.eye(2, 3)), np.int64, -(2**24), 2**24),
    ],
)
def test_label_outside_the_range_of_a_conversion_is_an_error(recipe, dtype, min_label, max_label):
    session, labels = Session(recipe), np.int64([[[min_label], [max_label]]])
    np.testing.assert_array_equal(
        session.run(labels)[0].ravel(), dtype(labels.ravel()), strict=True
    )
    for offset in (-1, 1):
        with pytest.raises(InvalidError, match=rf"a label is outside .*{min_label}, {max_label}"):
            session.run(labels + offset)


@pytest.mark.parametrize(
    ("step", "arguments"),
    [
        ("resize", {"size": 8, "filter": "bilinear"}),
        ("resize", {"size": 8, "like": "opencv", "filter": "area"}),
        ("letterbox", {"size": 8, "filter": "bicubic"}),
        ("rotate", {"angle": 10, "filter": "bilinear"}),
        ("warp_affine", {"size": 8, "filter": "bilinear"}),
        ("warp_perspective", {"size": 8, "filter": "bilinear"}),
        ("crop_boxes", {"size": 8}),
        ("blur", {"size": 3, "sigma": 1}),
        ("normalize", {}),
        ("grayscale", {}),
        ("invert", {}),
        ("brightness", {"factor": 2}),
    ],
)
def test_step_that_would_change_labels_is_an_error(step, arguments):
    with pytest.raises(InvalidError, match=rf"step 0 \({step}\): .*blend.* class indices"):
        getattr(LABEL_RECIPE, step)(**arguments)


def test_labels_need_an_integer_fill_and_dtype():
    with pytest.raises(InvalidError, match=r"fill is 0\.5, needs an integer label"):
        LABEL_RECIPE.pad(8, fill=0.5)
    with pytest.raises(InvalidError, match="dtype is 'float16', needs one of int64, int32, uint8"):
        Recipe("labels", dtype="float16")
