"""Recipes, Graph messages and pickles written by version 0.2.0 still give the right results."""

import io
import pickle
from pathlib import Path

import dvpp_pb2
import numpy as np
import onnxruntime
import pytest
from dvpp_engine import InvalidError, LimitError, Processor, Recipe, Session
from PIL import Image

from tests.compatibility import oracles
from tests.compatibility.oracles import (
    IMAGENET_STATISTICS,
    NORMALIZED_TOLERANCE,
    RECIPE_CASES,
    RGB_PIXELS,
)
from tests.support.plugin import ROOT, Plan

DATA_DIRECTORY = Path(__file__).parent / "data"
FLOAT_NCHW_PIXELS = np.float32(RGB_PIXELS.transpose(2, 0, 1)[None] / 255)
# The inputs of each ONNX model, and its tolerance against ONNX Runtime.
ONNX_CASES = {
    "bgr_gather_dy": ([RGB_PIXELS[None]], 1e-6),
    "gaussian_blur_dy": ([FLOAT_NCHW_PIXELS], 1e-5),
    "roialign_crops_ts": ([FLOAT_NCHW_PIXELS, np.float32([[0, 3, 5, 90, 70]])], 1e-4),
    "tf_crop_and_resize_loop": (
        [np.float32(RGB_PIXELS[None]), np.float32([[0.1, 0.2, 0.9, 0.7], [0.3, 0.1, 0.6, 0.9]])],
        0.05,
    ),
    "tv_f32_aa_static_dy": ([oracles.resize_pixels(480, 640).transpose(2, 0, 1)[None]], 1e-3),
    "yolo_letterbox_tensor_ts": ([RGB_PIXELS[None]], 1e-4),
}


def list_stored_names(directory, prefix=""):
    return sorted(
        path.stem.removeprefix(prefix) for path in (DATA_DIRECTORY / directory).glob(f"{prefix}*")
    )


def load_graph(name):
    return dvpp_pb2.Graph.FromString((DATA_DIRECTORY / "graphs" / f"{name}.pb").read_bytes())


def load_pickle(name):
    return pickle.loads((DATA_DIRECTORY / "pickles" / f"{name}.pickle").read_bytes())


def encode_png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def assert_close(actual, expected, tolerance):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(np.float64(actual), expected, rtol=0, atol=tolerance)


def assert_outputs_match(outputs, case):
    assert outputs.keys() == case.outputs.keys()
    for name, actual in outputs.items():
        assert_close(actual, case.outputs[name], case.tolerance if name == "pixel_values" else 0)


def run_processor(loaded_processor, case):
    other_inputs = dict(case.inputs)
    return loaded_processor(other_inputs.pop("image"), **other_inputs)


def compute_classifier_tensor():
    return oracles.normalize_pixels(
        oracles.resize_pixels(256, 384)[16:240, 80:304], IMAGENET_STATISTICS
    )


def test_every_stored_recipe_has_a_case():
    assert list_stored_names("recipes") == sorted(RECIPE_CASES)


@pytest.mark.parametrize("name", RECIPE_CASES)
def test_recipe_file(name):
    path, case = DATA_DIRECTORY / "recipes" / f"{name}.json", RECIPE_CASES[name]
    assert_outputs_match(run_processor(Processor(Recipe.load(path)), case), case)
    session = Session(path)
    outputs = session.run(case.inputs)
    assert_outputs_match(dict(zip(session.output_names, outputs, strict=True)), case)


@pytest.mark.parametrize("name", list_stored_names("graphs", "recipe_"))
def test_graph_message_from_a_recipe(name):
    graph, case = load_graph(f"recipe_{name}"), RECIPE_CASES[name]
    outputs = Plan(graph).run(*case.inputs.values())
    assert_outputs_match(dict(zip(graph.outputs, outputs, strict=True)), case)


def test_graph_message_from_a_recipe_takes_a_file():
    (tensor,) = Plan(load_graph("recipe_config_convnext")).run(encode_png(RGB_PIXELS))
    assert_outputs_match({"pixel_values": tensor}, RECIPE_CASES["config_convnext"])


@pytest.mark.parametrize("name", ONNX_CASES)
def test_graph_message_from_onnx(name):
    inputs, tolerance = ONNX_CASES[name]
    oracle_session = onnxruntime.InferenceSession(ROOT / "tests" / "models" / f"{name}.onnx")
    input_names = [graph_input.name for graph_input in oracle_session.get_inputs()]
    expected_outputs = oracle_session.run(None, dict(zip(input_names, inputs, strict=True)))
    outputs = Plan(load_graph(f"onnx_{name}")).run(*inputs)
    for actual, expected in zip(outputs, expected_outputs, strict=True):
        assert_close(actual, expected, tolerance)


def test_graph_message_with_an_image_decoder():
    (tensor,) = Plan(load_graph("onnx_imagedecoder")).run(
        np.frombuffer(encode_png(RGB_PIXELS), np.uint8)
    )
    assert_close(tensor, compute_classifier_tensor(), NORMALIZED_TOLERANCE)


def test_graph_message_with_a_sequence_input():
    (batch,) = Session(load_graph("onnx_zoo_sequencemap")).run([[RGB_PIXELS, RGB_PIXELS]])
    assert_close(batch, np.stack([compute_classifier_tensor()] * 2), NORMALIZED_TOLERANCE)


def test_graph_messages_from_graph_engine():
    # At these scales TensorFlow's coordinate transform selects every second row and third column.
    pixels = oracles.resize_pixels(448, 672)[None]
    (resized_image,) = Plan(load_graph("ge_resize")).run(pixels)
    assert_close(resized_image, np.float32(pixels[:, ::2, ::3]), 0)
    (flipped_image,) = Plan(load_graph("ge_single_op")).run(RGB_PIXELS[None])
    assert_close(flipped_image, RGB_PIXELS[None, :, ::-1], 0)


def test_pickled_session_keeps_its_shape_and_backend_options():
    session = load_pickle("session_onnx")
    assert_close(
        session.run(RGB_PIXELS)[0], compute_classifier_tensor()[None], NORMALIZED_TOLERANCE
    )
    assert session.explain()["nodes"][-1]["runs"]["fused"] == 1
    with pytest.raises(InvalidError, match="512"):
        session.run(np.zeros((513, 64, 3), np.uint8))


def test_pickled_session_keeps_its_file_options():
    session = load_pickle("session_recipe")
    assert_close(session.run(encode_png(RGB_PIXELS))[0], RGB_PIXELS[None, :, ::-1, ::-1], 0)
    assert "fused" not in {node["backend"] for node in session.explain()["nodes"]}
    with pytest.raises(LimitError, match="max_pixels"):
        session.run(encode_png(np.zeros((101, 200, 3), np.uint8)))


def test_pickled_session_with_a_sequence_input():
    (batch,) = load_pickle("session_sequence").run([[RGB_PIXELS, RGB_PIXELS]])
    assert_close(batch, np.stack([compute_classifier_tensor()] * 2), NORMALIZED_TOLERANCE)


@pytest.mark.parametrize(
    ("name", "recipe_name"),
    [
        ("processor_config", "config_convnext"),
        ("processor_padded", "config_detr"),
        ("processor_boxes", "crop_boxes"),
        ("processor_nv12", "input_nv12"),
        ("processor_gray", "input_gray"),
    ],
)
def test_pickled_processor(name, recipe_name):
    loaded_processor, case = load_pickle(name), RECIPE_CASES[recipe_name]
    for processor in (
        loaded_processor,
        pickle.loads(pickle.dumps(loaded_processor)),
        Processor(loaded_processor.recipe),
    ):
        assert_outputs_match(run_processor(processor, case), case)


def test_pickled_processor_takes_files_and_pillow_images():
    loaded_processor = load_pickle("processor_config")
    for outputs in loaded_processor.each(
        [encode_png(RGB_PIXELS), oracles.PILLOW_IMAGE, RGB_PIXELS.transpose(2, 0, 1)]
    ):
        assert_outputs_match(outputs, RECIPE_CASES["config_convnext"])


def test_pickled_processor_pads_its_batch():
    mask = load_pickle("processor_padded")([RGB_PIXELS, RGB_PIXELS.transpose(1, 0, 2)])[
        "pixel_mask"
    ]
    expected = np.zeros((2, 72, 72), np.int64)
    expected[0, :48], expected[1, :, :48] = 1, 1
    assert_close(mask, expected, 0)
