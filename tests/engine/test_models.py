"""Graphs as PyTorch's exporters and the ONNX helpers write them."""

import io

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

from tests.support import ort, pillow
from tests.support.graphs import list_segment_backends
from tests.support.plugin import ROOT, UNSUPPORTED, Plan, PluginError, explain

MODEL_DIRECTORY = ROOT / "tests" / "models"
EXAMPLE_DIRECTORY = ROOT / "examples"
IMAGENET_STATISTICS = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CLIP_STATISTICS = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
IMAGE_SIZES = [(427, 640), (640, 427), (224, 224), (97, 131), (1080, 1920), (333, 1001)]
BACKENDS = ["fused", "opencv"]


def make_photo(height, width):
    pixels = np.asarray(Image.open(EXAMPLE_DIRECTORY / "rocket.jpg"))
    return np.pad(pixels, [(0, height), (0, width), (0, 0)], "symmetric")[:height, :width].copy()


def make_binary_noise(height, width):
    """Black and white noise is the worst case for rounding and overshoot."""
    return np.random.default_rng(1).integers(0, 2, (height, width, 3), np.uint8) * 255


def denormalize_tensor(tensor, statistics):
    mean, stddev = statistics
    return (tensor[0].transpose(1, 2, 0) * stddev + mean) * 255


def resize_and_crop_with_pillow(pixels, size, corner, resample):
    top, left = corner
    resized_pixels = np.asarray(
        pillow.resize_width_first(Image.fromarray(pixels), size[::-1], resample)
    )
    return resized_pixels[top : top + 224, left : left + 224]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("image", [make_photo, make_binary_noise])
@pytest.mark.parametrize(
    ("model", "size", "corner", "resample", "statistics"),
    [
        ("tv_u8_aa_static_dy", (256, 341), (16, 58), Image.BILINEAR, IMAGENET_STATISTICS),
        ("clip_u8_static_dy_newattrs", (224, 298), (0, 37), Image.BICUBIC, CLIP_STATISTICS),
    ],
)
def test_classifiers_match_pillow(model, size, corner, resample, statistics, image, backend):
    pixels = image(480, 640)
    plan = Plan(MODEL_DIRECTORY / f"{model}.onnx", backends=backend)
    assert {node["backend"] for node in plan.explain()["nodes"]} - {"planner"} == {backend}
    assert backend != "fused" or list_segment_backends(plan.explain()) == ["fused"]
    (tensor,) = plan.run(pixels.transpose(2, 0, 1)[None].copy())
    assert (
        abs(
            denormalize_tensor(tensor, statistics)
            - resize_and_crop_with_pillow(pixels, size, corner, resample)
        ).max()
        < 1.01
    )


@pytest.mark.parametrize("image", [make_photo, make_binary_noise])
def test_imagenet_example_matches_pillow_at_any_size(image):
    plan = Plan(EXAMPLE_DIRECTORY / "imagenet.onnx", backends="fused")
    assert list_segment_backends(plan.explain()) == ["fused"]
    for shape in IMAGE_SIZES:
        pixels = image(*shape)
        size = [256 * length // min(shape) for length in shape]
        expected = resize_and_crop_with_pillow(
            pixels, size, [(length - 224) // 2 for length in size], Image.BILINEAR
        )
        assert (
            abs(denormalize_tensor(plan.run(pixels)[0], IMAGENET_STATISTICS) - expected).max()
            < 1.01
        ), shape


def test_letterbox_example_matches_opencv_at_any_size():
    plan = Plan(EXAMPLE_DIRECTORY / "letterbox.onnx", backends="fused")
    assert list_segment_backends(plan.explain()) == ["fused"]
    for shape in IMAGE_SIZES:
        pixels = make_photo(*shape)
        height, width = (int(length * 640 / max(shape) + 0.5) for length in shape)
        top, left = (640 - height) // 2, (640 - width) // 2
        expected = np.full((640, 640, 3), 114)
        expected[top : top + height, left : left + width] = cv2.resize(pixels, (width, height))
        actual = plan.run(pixels)[0][0, ::-1].transpose(1, 2, 0) * 255
        assert abs(actual - expected).max() < 1.01, shape


def make_input(model, shape):
    """Returns a photo with the input's dtype and layout. `shape` sets its dynamic sizes."""
    tensor_type = onnx.load(model).graph.input[0].type.tensor_type
    dims = [dim.dim_value or None for dim in tensor_type.shape.dim]
    if len(dims) == 2:
        return make_photo(*dims)[..., 0].copy()
    is_planar = dims[-1] != 3
    declared_size = dims[-2:] if is_planar else dims[-3:-1]
    pixels = make_photo(
        *(
            fixed_length or dynamic_length
            for fixed_length, dynamic_length in zip(declared_size, shape, strict=True)
        )
    )
    pixels = pixels.transpose(2, 0, 1) if is_planar else pixels
    pixels = np.stack([pixels, pixels[::-1]][: dims[0] or 2]) if len(dims) == 4 else pixels.copy()
    return pixels / np.float32(255) if tensor_type.elem_type == onnx.TensorProto.FLOAT else pixels


# `unit` is the change in the result when a uint8 pixel changes by 1, and scales `tolerance`.
# ONNX Runtime truncates 8-bit results, and computes positions in float32.
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("name", "unit", "tolerance", "is_single_pass"),
    [
        ("bgr_gather_dy", 1 / 255, 0.001, True),
        ("bgr_gather_ts", 1 / 255, 0.001, True),
        ("bgr_split_ts", 1 / 255, 0.001, True),
        ("clip_f32_static_dy_newattrs", 1 / 66, 0.05, True),
        ("clip_slice_noaa_ts", 1 / 66, 0.05, True),
        ("gaussian_blur_dy", 1 / 255, 0.001, False),
        ("grayscale_dy", 1, 0, False),
        ("nv12_to_rgb_f16_ts", 1 / 255, 0.13, False),
        ("ocr_height48_ts", 1 / 127, 0.05, True),
        ("onnx_centercroppad", 1 / 57, 1.01, True),
        ("ppp_imagenet_op18", 1 / 57, 1.01, True),
        ("ppp_letterbox_op16", 1 / 255, 1.01, True),
        ("ppp_ycbcr_luma", 1, 1, True),
        ("rcnn_transform_ts", 1 / 57, 0.05, True),
        ("sam_longest_dy", 1 / 57, 0.05, True),
        ("sam_longest_ts", 1 / 57, 0.05, True),
        ("tf_nhwc_resize", 1 / 127, 0.05, True),
        ("tv_f32_aa_static_dy", 1 / 57, 0.05, True),
        ("tv_slice_f32_noaa_static_ts", 1 / 57, 0.05, True),
        ("tv_slice_u8_noaa_static_ts", 1 / 57, 1.01, True),
        ("tv_u8_aa_dynamic_dy", 1 / 57, 1.01, True),
        ("vlm_patchify_dy", 1 / 66, 1.01, False),
        ("yolo_letterbox_tensor_ts", 1 / 255, 0.05, True),
    ],
)
def test_exported_graphs_match_onnx_runtime(name, unit, tolerance, is_single_pass, backend):
    model = MODEL_DIRECTORY / f"{name}.onnx"
    session = onnxruntime.InferenceSession(model)
    plan = Plan(model, backends=f"{backend},opencv")
    provider_session = ort.create_session(model, backends=f"{backend},opencv")
    for shape in [(427, 640), (301, 97)]:
        pixels = make_input(model, shape)
        (expected,) = session.run(None, {session.get_inputs()[0].name: pixels})
        (actual,) = plan.run(pixels)
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        assert abs(actual.astype(float) - expected).max() <= tolerance * unit
        np.testing.assert_array_equal(
            ort.run_session(provider_session, pixels)[0], actual, strict=True
        )
        if backend == "fused" and is_single_pass:
            sizes = ",".join(map(str, pixels.shape))
            assert list_segment_backends(explain(model, shape=sizes)) == ["fused"]
    assert backend in list_segment_backends(plan.explain())
    assert (
        backend != "fused"
        or not is_single_pass
        or list_segment_backends(plan.explain()) == ["fused"]
    )


@pytest.mark.parametrize(
    ("name", "pixel_model_name"),
    [("onnx_imagedecoder", "onnx_centercroppad"), ("ppp_decodeimage_op18", "ppp_imagenet_op18")],
)
def test_graphs_that_decode_match_those_that_take_pixels(name, pixel_model_name):
    file = np.fromfile(EXAMPLE_DIRECTORY / "rocket.jpg", np.uint8)
    oracle = onnxruntime.InferenceSession(MODEL_DIRECTORY / f"{pixel_model_name}.onnx")
    pixels = make_photo(427, 640)
    (expected,) = ort.run_session(oracle, pixels[..., ::-1].copy() if "ppp" in name else pixels)
    model = MODEL_DIRECTORY / f"{name}.onnx"
    assert abs(Plan(model).run(file)[0] - expected).max() <= 1.01 / 57
    assert abs(ort.run_session(ort.create_session(model), file)[0] - expected).max() <= 1.01 / 57


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("name", "parameter"),
    [
        ("affine_warp_ts", [[[0.8, 0.2, 0.1], [-0.3, 1.1, 0]]]),
        ("affine_warp_dy", [[[0.8, 0.2, 0.1], [-0.3, 1.1, 0]]]),
        ("roialign_crops_ts", [[0, 10, 20, 90, 290], [0, -20, 5, 340, 100], [0, 7, 7, 7, 7]]),
        ("roialign_crops_ts", np.zeros((0, 5))),
    ],
)
def test_graphs_with_run_time_geometry_match_onnx_runtime(name, parameter, backend):
    model = MODEL_DIRECTORY / f"{name}.onnx"
    plan = Plan(model, backends=f"{backend},opencv")
    provider_session = ort.create_session(model, backends=f"{backend},opencv")
    for shape in [(427, 640), (301, 97)]:
        inputs = make_input(model, shape), np.float32(parameter)
        (expected,) = ort.run_session(onnxruntime.InferenceSession(model), *inputs)
        for (actual,) in plan.run(*inputs), ort.run_session(provider_session, *inputs):
            np.testing.assert_allclose(actual, expected, atol=2e-4, strict=True)
    assert plan.explain()["nodes"][-1]["backend"] == backend


@pytest.mark.parametrize("backend", BACKENDS)
def test_upsampled_classes_match_onnx_runtime(backend):
    model = MODEL_DIRECTORY / "seg_upsample_argmax_dy.onnx"
    for shape in [(9, 11), (32, 20)]:
        scores = np.random.default_rng(0).random((1, 150, *shape), np.float32)
        (expected,) = ort.run_session(onnxruntime.InferenceSession(model), scores)
        (actual,) = Plan(model, backends=f"{backend},opencv").run(scores)
        assert (actual != expected).mean() < 1e-3  # Two scores can tie to the last bit.
        np.testing.assert_array_equal(
            ort.run_session(ort.create_session(model, backends=f"{backend},opencv"), scores)[0],
            actual,
            strict=True,
        )


def test_a_hard_coded_aspect_ratio_adds_a_note():
    (note,) = explain(MODEL_DIRECTORY / "tv_u8_aa_dynamic_dy.onnx")["notes"]
    assert "(Resize) takes any size to height 256 and width 341" in note
    for model in ["tv_u8_aa_static_dy", "ocr_height48_ts", "preproc_cnn_dy", "onnx_centercroppad"]:
        assert explain(MODEL_DIRECTORY / f"{model}.onnx")["notes"] == []
    assert explain(EXAMPLE_DIRECTORY / "imagenet.onnx")["notes"] == []


def test_a_network_is_explained_but_not_compiled():
    nodes = explain(MODEL_DIRECTORY / "preproc_cnn_dy.onnx")["nodes"]
    backends = {node["op"]: node["backend"] for node in nodes}
    assert (backends["Resize"], backends["Conv"]) == ("fused", "none")
    with pytest.raises(
        PluginError, match=r"\(Conv\): the engine takes a Conv only as a blur.*ONNX Runtime"
    ) as exception_info:
        Plan(MODEL_DIRECTORY / "preproc_cnn_dy.onnx")
    assert exception_info.value.code == UNSUPPORTED


@pytest.mark.parametrize(
    "model",
    [
        EXAMPLE_DIRECTORY / "imagenet.onnx",
        MODEL_DIRECTORY / "tv_f32_aa_static_dy.onnx",
        EXAMPLE_DIRECTORY / "letterbox.onnx",
    ],
)
def test_jpeg_is_streamed_into_the_fused_pass(model):
    file = io.BytesIO()
    Image.fromarray(make_photo(480, 640)).save(file, "JPEG")
    lossless_file = io.BytesIO()
    Image.open(file).save(lossless_file, "PNG")
    (expected,) = Plan(model).run(lossless_file.getvalue())
    # max_memory is too small for the decoded image.
    plan = Plan(model, threads=1, max_memory=expected.nbytes + 600_000)
    np.testing.assert_allclose(plan.run(file.getvalue())[0], expected, atol=1e-5)
    with pytest.raises(PluginError, match=r"input 'image': .*JPEG"):
        plan.run(file.getvalue()[:-100])
