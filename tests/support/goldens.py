"""Builds the graph of a golden case, and compares its outputs with the expected ones."""

import io
import re

import numpy as np
import pytest
from PIL import Image

from tests.goldens.case import load_cases
from tests.support.graphs import make_single_op_graph, make_value_info
from tests.support.plugin import BUILD_DIRECTORY

CASES = load_cases()


def build_case_graph(case, *, has_constant_parameters):
    """Returns the graph and the arrays to run it on. Images are always run-time inputs."""
    image_indices = {"Concat": [1], "ConstantOfShape": [], "Correlation": [0, 1]}.get(case.op, [0])
    inputs, arrays = [], []
    for i, array in enumerate(case.inputs):
        if array is None or (has_constant_parameters and i not in image_indices):
            inputs.append(array)
            continue
        layout = case.layout if i in image_indices else None
        inputs.append(make_value_info(f"x{i}", array.dtype, array.shape, layout))
        arrays.append(array)
    return make_single_op_graph(case.op, inputs, case.attrs, len(case.expected)), arrays


def write_difference_image(case, backend, actual, expected):
    """Writes the expected values, the actual values and their difference as one PNG file."""
    if case.layout == "NHWC" and expected.ndim > 2:
        actual, expected = np.moveaxis(actual, -1, -3), np.moveaxis(expected, -1, -3)
    planes = [expected, actual, abs(actual - expected)]
    planes = [
        np.atleast_1d(plane).reshape(-1, *np.atleast_1d(plane).shape[-1:]) for plane in planes
    ]
    pixels = np.hstack([(plane - plane.min()) / (np.ptp(plane) or 1) for plane in planes])
    path = BUILD_DIRECTORY / "differences" / (re.sub(r"\W", "_", f"{case.name}_{backend}") + ".png")
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(np.uint8(np.nan_to_num(pixels) * 255).repeat(8, 0).repeat(8, 1)).save(path)
    return path


def assert_expected_outputs(case, backend, outputs, tolerance):
    for actual, expected in zip(outputs, case.expected, strict=True):
        if case.decode_result:
            actual = np.atleast_3d(Image.open(io.BytesIO(actual.tobytes())))
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if np.array_equal(actual, expected):
            continue
        actual, expected = actual.astype(float), expected.astype(float)
        max_difference = abs(actual - expected).max()
        if tolerance == 0 or not max_difference <= tolerance:
            path = write_difference_image(case, backend, actual, expected)
            pytest.fail(
                f"the maximum difference from {case.oracle} is {max_difference}, "
                f"expected at most {tolerance}; see {path}"
            )
