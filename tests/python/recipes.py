"""Helpers for the tests of recipes and configs."""

import numpy as np
import onnx
import onnxruntime
import pytest
from dvpp_engine import Session
from PIL import Image

from tests.support import plugin

ROCKET_PATH = plugin.ROOT / "examples/rocket.jpg"


def make_photo(height, width):
    pixels = np.asarray(Image.open(ROCKET_PATH))
    return np.pad(pixels, [(0, height), (0, width), (0, 0)], "symmetric")[-height:, -width:]


def make_ort_runner(model):
    """Validates an ONNX model, and returns a function that runs it without the plugin."""
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model)
    return lambda inputs: session.run(None, inputs)


# Runs a test with the engine and with the ONNX export. `make_runner` takes a recipe.
with_both_runners = pytest.mark.parametrize(
    "make_runner",
    [lambda recipe: Session(recipe).run, lambda recipe: make_ort_runner(recipe.to_onnx())],
    ids=["engine", "onnxruntime"],
)
