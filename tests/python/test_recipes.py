import subprocess

import cv2
import dvpp_engine
import numpy as np
import onnx
import pytest
from dvpp_engine import InvalidError, Processor, Recipe, Session, UnsupportedError
from PIL import Image, ImageEnhance, ImageOps

from tests.python import configs
from tests.python.configs import extract_region
from tests.python.recipes import ROCKET_PATH, make_ort_runner, make_photo, with_both_runners
from tests.support import ort, plugin
from tests.support.graphs import list_segment_backends, make_noise, make_onnx_model

NHWC_RECIPE = Recipe(layout="nhwc")
AFFINE_MATRIX = np.array([[0.9, 0.2, -5], [-0.1, 1.1, 7]])
PERSPECTIVE_MATRIX = np.array([[1.1, 0.1, -9], [0.05, 0.9, 4], [4e-4, -3e-4, 1]])


def make_pillow_oracle(function, *args):
    return lambda x: np.asarray(function(Image.fromarray(x), *args))


def make_enhance_oracle(kind, factor):
    return make_pillow_oracle(lambda image: kind(image).enhance(factor))


def make_opencv_oracle(size, interpolation_flag):
    return lambda x: cv2.resize(x, size[::-1], interpolation=interpolation_flag)


def rotate_with_opencv(x):
    height, width = x.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), 30, 1)
    return cv2.warpAffine(x, matrix, (width, height), borderValue=[60] * 3)


def to_gray(x):
    return cv2.cvtColor(x, cv2.COLOR_RGB2GRAY)[..., None]


# Each entry is a recipe, its oracle, and the tolerance.
STEP_CASES = {
    "nothing": (NHWC_RECIPE, lambda x: x, 0),
    "pillow": (NHWC_RECIPE.resize((40, 70)), lambda x: configs.resize_image(x, (40, 70), 2), 1),
    "pillow nearest": (
        NHWC_RECIPE.resize(64, filter="nearest"),
        make_pillow_oracle(Image.Image.resize, (64, 64), 0),
        0,
    ),
    "opencv": (
        NHWC_RECIPE.resize((40, 70), like="opencv"),
        make_opencv_oracle((40, 70), cv2.INTER_LINEAR),
        1,
    ),
    **{
        f"opencv {name}": (
            NHWC_RECIPE.resize(64, like="opencv", filter=name),
            make_opencv_oracle((64, 64), interpolation_flag),
            1,
        )
        for name, interpolation_flag in [
            ("nearest", cv2.INTER_NEAREST),
            ("bicubic", cv2.INTER_CUBIC),
            ("area", cv2.INTER_AREA),
        ]
    },
    "crop": (NHWC_RECIPE.crop(3, 5, 20, 30), lambda x: x[3:23, 5:35], 0),
    "crop outside": (
        NHWC_RECIPE.crop(-3, 150, 20, 90, fill=(1, 2, 3)),
        lambda x: extract_region(x, -3, 150, 20, 90, (1, 2, 3)),
        0,
    ),
    "center": (
        NHWC_RECIPE.center_crop((94, 300)),
        lambda x: configs.crop_torchvision_center(x, 94, 300),
        0,
    ),
    "center transformers": (
        NHWC_RECIPE.center_crop((94, 300), like="transformers"),
        lambda x: configs.crop_transformers_center(x, 94, 300),
        0,
    ),
    "pad": (NHWC_RECIPE.pad(300, fill=9), lambda x: extract_region(x, 0, 0, 300, 300, 9), 0),
    "pad centered": (
        NHWC_RECIPE.pad(300, center=True),
        lambda x: configs.crop_torchvision_center(x, 300, 300),
        0,
    ),
    "flips": (NHWC_RECIPE.flip().crop(0, 0, 9, 9).flip("vertical"), lambda x: x[8::-1, :-10:-1], 0),
    "reverse": (NHWC_RECIPE.reverse_channels(), lambda x: x[..., ::-1], 0),
    "normalize": (
        NHWC_RECIPE.normalize([1, 2, 3], 4, scale=2),
        lambda x: (x * 2.0 - [1, 2, 3]) / 4,
        1e-4,
    ),
    "gray": (NHWC_RECIPE.grayscale(), to_gray, 1),
    "gray with 3 channels": (NHWC_RECIPE.grayscale(3), lambda x: to_gray(x).repeat(3, 2), 1),
    "gray to 3 channels": (
        NHWC_RECIPE.grayscale().grayscale(3),
        lambda x: to_gray(x).repeat(3, 2),
        1,
    ),
    "brightness": (
        NHWC_RECIPE.brightness(1.3),
        make_enhance_oracle(ImageEnhance.Brightness, 1.3),
        1,
    ),
    "contrast": (NHWC_RECIPE.contrast(1.4), make_enhance_oracle(ImageEnhance.Contrast, 1.4), 1),
    "saturation": (NHWC_RECIPE.saturation(0.6), make_enhance_oracle(ImageEnhance.Color, 0.6), 1),
    "sharpness": (NHWC_RECIPE.sharpness(1.5), make_enhance_oracle(ImageEnhance.Sharpness, 1.5), 1),
    "hue": (NHWC_RECIPE.hue(1 / 3), lambda x: np.roll(x, 1, 2), 1),
    "autocontrast": (NHWC_RECIPE.autocontrast(2), make_pillow_oracle(ImageOps.autocontrast, 2), 1),
    "equalize": (NHWC_RECIPE.equalize(), make_pillow_oracle(ImageOps.equalize), 0),
    "invert": (NHWC_RECIPE.invert(), make_pillow_oracle(ImageOps.invert), 0),
    "posterize": (NHWC_RECIPE.posterize(3), make_pillow_oracle(ImageOps.posterize, 3), 0),
    "solarize": (NHWC_RECIPE.solarize(60), make_pillow_oracle(ImageOps.solarize, 60), 0),
    "blur": (NHWC_RECIPE.blur(5, 1.2), lambda x: cv2.GaussianBlur(x, (5, 5), 1.2), 1),
    "rotate": (NHWC_RECIPE.rotate(30, fill=60), rotate_with_opencv, 4),
    "rotate 90": (NHWC_RECIPE.rotate(90, expand=True, filter="nearest"), np.rot90, 0),
    "affine": (
        NHWC_RECIPE.warp_affine((90, 120), AFFINE_MATRIX),
        lambda x: cv2.warpAffine(x, AFFINE_MATRIX, (120, 90)),
        1,
    ),
    "perspective": (
        NHWC_RECIPE.warp_perspective((90, 120), PERSPECTIVE_MATRIX),
        lambda x: cv2.warpPerspective(x, PERSPECTIVE_MATRIX, (120, 90)),
        1,
    ),
}
UNEXPORTABLE_STEPS = {"opencv area", "sharpness", "hue", "autocontrast", "equalize"}


@with_both_runners
@pytest.mark.parametrize("name", STEP_CASES)
def test_step_matches_its_library(request, make_runner, name):
    recipe, oracle, tolerance = STEP_CASES[name]
    if name in UNEXPORTABLE_STEPS and "onnxruntime" in request.node.name:
        with pytest.raises(UnsupportedError, match=r"step 0 \(\w+\): .*no form in ONNX"):
            make_runner(recipe)
        return
    run_recipe = make_runner(recipe)
    for size in [(127, 201), (213, 161)]:
        image = cv2.resize(make_photo(427, 640), size[::-1], interpolation=cv2.INTER_AREA)
        ((actual,),) = run_recipe({"image": image})
        assert actual.dtype == (np.float32 if name == "normalize" else np.uint8)
        np.testing.assert_allclose(
            np.float64(actual), np.float64(oracle(image)), 0, tolerance, strict=True
        )


@with_both_runners
@pytest.mark.parametrize("size", [(480, 640), (641, 427), (100, 251)])
@pytest.mark.parametrize(
    ("multiple", "allows_upscaling"), [(None, True), (32, True), (None, False)]
)
def test_letterbox_matches_opencv_and_maps_boxes_back(
    make_runner, size, multiple, allows_upscaling
):
    image, scale = (
        make_photo(*size),
        min(320 / size[0], 320 / size[1], 9 if allows_upscaling else 1),
    )
    height, width = (round(length * scale) for length in size)
    margins = [(320 - length) % (multiple or 320) for length in (height, width)]
    top, left = (round(margin / 2 - 0.1) for margin in margins)
    resized_image = cv2.resize(image, (width, height))
    expected = extract_region(
        resized_image, -top, -left, height + margins[0], width + margins[1], 114
    )

    recipe = Recipe().letterbox(320, multiple=multiple, enlarge=allows_upscaling).normalize()
    (actual,), box_scale, box_offset = make_runner(recipe)({"image": image})
    np.testing.assert_allclose(actual.transpose(1, 2, 0) * 255, expected, 0, 1.001)
    content_box = np.array([[left, top, left + width, top + height]]) * box_scale + box_offset
    np.testing.assert_allclose(content_box, [[0, 0, size[1], size[0]]], atol=1e-3)


def test_boxes_map_back_through_every_crop_and_resize():
    image = np.zeros((400, 600, 3), np.uint8)
    image[120:200, 260:420] = 255
    batch = Processor(NHWC_RECIPE.resize((200, 150)).crop(20, 30, 150, 100).letterbox(300, fill=0))(
        image
    )
    rows, columns = np.nonzero(batch["pixel_values"][0, ..., 0] > 127)
    box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
    assert (box * batch["box_scale"] + batch["box_offset"]).tolist() == [[260, 120, 420, 200]]


@pytest.mark.parametrize(
    "recipe",
    [
        Recipe().letterbox(640).reverse_channels().normalize(),
        Recipe(dtype="float16").resize(shortest=256).center_crop(224).flip().normalize(0.5, 0.2),
        Recipe().resize(longest=300).normalize(*configs.IMAGENET_STATISTICS).pad(multiple=32),
    ],
)
def test_a_chain_is_one_fused_pass(recipe):
    assert list_segment_backends(dvpp_engine.explain(recipe)) == ["fused"]
    Session(recipe, backends="fused").run(make_noise(300, 500, 3))


@with_both_runners
def test_box_crops(make_runner):
    """At a scale of 1/2, each output pixel is the mean of four input pixels."""
    image, recipe = make_noise(60, 80, 3), NHWC_RECIPE.crop_boxes((8, 10))
    boxes = np.float32([[0, 0, 20, 16], [60, 44, 80, 60], [7, 9, 17, 17]])
    (crops,) = make_runner(recipe)({"image": image, "boxes": boxes})
    for crop, (left, top, right, bottom) in zip(crops, boxes.astype(int), strict=True):
        expected = cv2.resize(image[top:bottom, left:right], (10, 8), interpolation=cv2.INTER_AREA)
        np.testing.assert_allclose(np.float64(crop), expected, 0, 1)


def test_box_crops_of_a_batch():
    processor, images = Processor(NHWC_RECIPE.crop_boxes(4)), make_noise(3, 20, 20, 3)
    boxes = [[[0, 0, 4, 4], [2, 3, 6, 7]], [], np.array([[5.0, 5, 9, 9]])]
    expected = [images[0, :4, :4], images[0, 3:7, 2:6], images[2, 5:9, 5:9]]
    np.testing.assert_array_equal(processor(images, boxes=boxes)["pixel_values"], expected)
    np.testing.assert_array_equal(
        processor(images[0], boxes=boxes[0])["pixel_values"], expected[:2]
    )
    with pytest.raises(InvalidError, match="boxes has 2 values for 3 images"):
        processor(images, boxes=boxes[:2])
    with pytest.raises(InvalidError, match="no further input 'box'"):
        processor(images, box=boxes)


@with_both_runners
def test_matrix_can_be_an_input(make_runner):
    image = make_noise(20, 30, 3)
    for recipe, rows in [(NHWC_RECIPE.warp_affine(8), 2), (NHWC_RECIPE.warp_perspective(8), 3)]:
        translation_matrix = np.float64([[1, 0, -5], [0, 1, -3], [0, 0, 1]])[:rows]
        ((actual,),) = make_runner(recipe)({"image": image, "matrix": translation_matrix})
        np.testing.assert_array_equal(actual, image[3:11, 5:13])


@with_both_runners
@pytest.mark.parametrize("kind", ["nv12", "nv21"])
def test_video_frames(make_runner, kind):
    frame, conversion_code = make_noise(60, 48), getattr(cv2, f"COLOR_YUV2RGB_{kind.upper()}")
    ((actual,),) = make_runner(Recipe(kind, layout="nhwc"))({"image": frame})
    np.testing.assert_allclose(np.float64(actual), cv2.cvtColor(frame, conversion_code), 0, 1)

    ((actual,),) = make_runner(Recipe(kind, layout="nhwc", matrix="BT709", range="full"))(
        {"image": frame}
    )
    chroma_pairs = frame[40:].reshape(20, 24, 2).repeat(2, 0).repeat(2, 1) - 128.0
    chroma_weights = np.array([[0, -0.1873, 1.8556], [1.5748, -0.4681, 0]])[
        :: 1 if kind == "nv12" else -1
    ]
    np.testing.assert_allclose(
        actual, (frame[:40, :, None] + chroma_pairs @ chroma_weights).clip(0, 255), 0, 0.6
    )


def test_a_frame_cannot_be_a_file():
    processor = Processor(Recipe("nv12"))
    assert processor(make_noise(2, 6, 8))["pixel_values"].shape == (2, 3, 4, 8)
    with pytest.raises(InvalidError, match="item 0: needs an array that holds an nv12 frame"):
        processor(ROCKET_PATH)


def test_a_batch_is_padded_to_its_largest_multiple():
    images = [make_noise(5, 9, 3), make_noise(11, 2, 3)]
    batch = Processor(NHWC_RECIPE.pad(multiple=4, mask=True).pad())(images)
    for pixels, mask, image in zip(*batch.values(), images, strict=True):
        np.testing.assert_array_equal(pixels, extract_region(image, 0, 0, 12, 12))
        np.testing.assert_array_equal(
            mask, extract_region(np.ones_like(image), 0, 0, 12, 12)[..., 0]
        )


def test_pad_rejects_an_image_larger_than_the_size():
    with pytest.raises(InvalidError, match="pad/the image is larger than the size"):
        Processor(Recipe().pad((10, 20)))(make_noise(5, 21, 3))


@pytest.mark.parametrize(
    ("make_recipe", "message"),
    [
        (lambda: Recipe("bgr"), "input is 'bgr', needs one of rgb, rgba, gray"),
        (lambda: Recipe(matrix="BT709"), "'matrix' is unknown here"),
        (
            lambda: Recipe(dtype="uint8").normalize(),
            "dtype is uint8, needs float32 or float16 after normalize",
        ),
        (lambda: NHWC_RECIPE.resize(), r"step 0 \(resize\): needs one of size, pixels"),
        (lambda: NHWC_RECIPE.resize(8, shortest=8), "needs one of size, pixels"),
        (lambda: NHWC_RECIPE.resize(shortest=8, multiple=2), "'multiple' is unknown here"),
        (lambda: NHWC_RECIPE.resize(8, filter="area"), "filter is 'area', needs one of bilinear"),
        (lambda: NHWC_RECIPE.resize(pixels=(9, 8)), r"pixels is \[9, 8\]"),
        (lambda: NHWC_RECIPE.flip().center_crop(2.5), r"step 1 \(center_crop\): size: .*2\.5"),
        (lambda: NHWC_RECIPE.pad(8, fill=256), "fill is 256"),
        (lambda: NHWC_RECIPE.pad(8, multiple=2), "size or multiple, not both"),
        (lambda: NHWC_RECIPE.pad(fill=1), "center and fill need a size"),
        (lambda: NHWC_RECIPE.pad().normalize(0.5), "must be the last"),
        (
            lambda: NHWC_RECIPE.pad(8, mask=True).flip(),
            "cannot follow a pad step that outputs a mask",
        ),
        (lambda: NHWC_RECIPE.normalize().invert(), "must come before normalize"),
        (lambda: NHWC_RECIPE.normalize(float("nan")), "not finite"),
        (lambda: NHWC_RECIPE.grayscale().normalize([1, 2, 3]), "mean has 3 values"),
        (lambda: NHWC_RECIPE.flip().letterbox(8), "boxes cannot be mapped back"),
        (lambda: NHWC_RECIPE.warp_affine(8, [[1, 2, 0], [2, 4, 0]]), "matrix has no inverse"),
        (
            lambda: NHWC_RECIPE.warp_perspective(8, AFFINE_MATRIX),
            "matrix has 6 values, needs 3 rows",
        ),
        (lambda: NHWC_RECIPE.blur(4, 1), "size is 4, needs an odd number"),
        (lambda: NHWC_RECIPE.output_size("image"), "name 'image' is already used"),
        (lambda: Recipe.load({"steps": [{"step": "zoom"}]}), "step is 'zoom', needs one of resize"),
        (lambda: Recipe.load({"steps": {}}), "steps is a JSON object, needs a list"),
    ],
)
def test_invalid_step_is_rejected_when_it_is_added(make_recipe, message):
    with pytest.raises(InvalidError, match=message):
        make_recipe()


def test_command_runs_a_recipe_file(tmp_path):
    recipe = NHWC_RECIPE.crop(np.int64(3), 5, 20, 30).output_size('a "name"')
    (path := tmp_path / "recipe.json").write_text(recipe.to_json())
    assert Session(Recipe.load(path)).output_names == ("pixel_values", 'a "name"')
    subprocess.run(
        [plugin.BUILD_DIRECTORY / "bin/dvpp", "run", path, ROCKET_PATH, "--out", tmp_path],
        check=True,
    )
    (actual,) = np.load(tmp_path / "rocket.pixel_values.npy")
    np.testing.assert_array_equal(actual, np.asarray(Image.open(ROCKET_PATH))[3:23, 5:35])


def make_network(signature, opset=18):
    body = "m = GlobalAveragePool(image)  y = Mul(m, gain)"
    return make_onnx_model(f"({signature}) => (float[N, 3, 1, 1] y)", body, opset)


@pytest.mark.parametrize("opset", [18, 21])
def test_export_is_prepended_to_a_model(tmp_path, opset):
    model = make_network("float[N, 3, 8, 8] image, float gain", opset)
    model.doc_string, model.graph.node[0].doc_string = "kept", "kept too"
    onnx.save(model, path := tmp_path / "model.onnx")
    merged_model = Recipe().center_crop(8).normalize().output_size("size").to_onnx(path)

    image, parsed_model = make_noise(12, 16, 3), onnx.load_from_string(merged_model)
    assert [value.name for value in parsed_model.graph.input] == ["image_raw", "gain"]
    assert (parsed_model.doc_string, parsed_model.graph.node[-2:]) == ("kept", model.graph.node[:])
    inputs = {"image_raw": image, "gain": np.array(2, np.float32)}
    plugin_session = ort.create_session(merged_model, disable_cpu_fallback=False)
    for y, shape in (make_ort_runner(merged_model)(inputs), plugin_session.run(None, inputs)):
        np.testing.assert_allclose(y.ravel(), image[2:10, 4:12].mean((0, 1)) / 255 * 2, 1e-5)
        assert shape.tolist() == [[8, 8]]
    assert any("Transpose" in group for group in ort.get_claimed_groups(plugin_session))


def test_outputs_feed_the_inputs_of_their_names():
    model = make_onnx_model(
        "(int64[1, H, W] pixel_mask, uint8[1, 3, H, W] pixel_values) => (int64 n, uint8 peak)",
        "n = ReduceSum<keepdims=0>(pixel_mask)  peak = ReduceMax<keepdims=0>(pixel_values)",
    )
    run_recipe = make_ort_runner(Recipe().pad(9, mask=True).to_onnx(model))
    assert run_recipe({"image": np.full((4, 5, 3), 7, np.uint8)}) == [20, 7]


def test_export_rejects_an_incompatible_model():
    recipe, opset_13_model = (
        Recipe().resize(8).normalize(),
        make_network("float[1, 3, 8, 8] image, float gain", 13),
    )
    with pytest.raises(
        InvalidError, match=r"\[1, 3, 8, 8\], but .* 'image' needs float32 \[1, 3, 9"
    ):
        recipe.to_onnx(make_network("float[1, 3, 9, 9] image, float gain"))
    with pytest.raises(InvalidError, match="not a complete ONNX file"):
        recipe.to_onnx(ROCKET_PATH)
    with pytest.raises(UnsupportedError, match=r"opset 13, needs 18 .*convert_version"):
        recipe.to_onnx(opset_13_model)
    run_recipe = make_ort_runner(
        recipe.to_onnx(onnx.version_converter.convert_version(opset_13_model, 18))
    )
    (y,) = run_recipe(
        {"image_raw": np.full((5, 5, 3), 51, np.uint8), "gain": np.array(5, np.float32)}
    )
    np.testing.assert_allclose(y.ravel(), [1, 1, 1], 1e-5)
