"""ONNX patterns are rewritten to DVPP ops, and give the same results on the simulated device."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from tests.support.graphs import make_noise, make_onnx_model
from tests.support.plugin import Plan

NHWC_SHAPE, NCHW_SHAPE = (2, 9, 11, 3), (1, 3, 9, 11)
CONSTANTS = {
    "last": [10.0, 20, 30],
    "first": np.float32([2, 4, 5]).reshape(3, 1, 1),
    "whole": np.ones(NCHW_SHAPE, np.float32),
    "white": 255.0,
    "inverse": 1 / 255,
    "zero": 0.0,
    "gray": np.uint8(114),
    "from": [1, 2],
    "to": [7, 10],
    "hw": [1, 2],
    "back": [-1],
    "start": [-(2**63)],
    "two": [2],
    "three": [3],
    "pads": [0, 1, 2, 0, 0, 3, 4, 0],
    "count": np.int32(3),
}
TO_CHANNELS_FIRST = "Transpose<perm=[0,3,1,2]>"


@pytest.mark.parametrize(
    ("dtype", "shape", "body", "ops"),
    [
        ("float", NHWC_SHAPE, "a = Sub(x, last) y = Div(a, last)", "NormalizeV2"),
        ("float", NCHW_SHAPE, "a = Sub(x, first) y = Mul(a, first)", "NormalizeV2"),
        ("float", NCHW_SHAPE[1:], "a = Sub(x, white) y = Mul(a, inverse)", "NormalizeV2"),
        ("uint8", NHWC_SHAPE, "y = Slice(x, from, to, hw)", "Crop"),
        ("float", NCHW_SHAPE, "y = Slice(x, back, start, three, back)", "ReverseV2"),
        ("uint8", NHWC_SHAPE, "y = Slice(x, back, start, three, back)", "ReverseV2"),
        ("uint8", NHWC_SHAPE, "y = Pad(x, pads, gray)", "PadV3D"),
        ("float", NHWC_SHAPE, 'y = Pad<mode="reflect">(x, pads)', "PadV3D"),
        ("uint8", NCHW_SHAPE, "a = Cast<to=1>(x) y = Mul(a, inverse)", "ImgToTensor"),
        (
            "uint8",
            NHWC_SHAPE,
            f"a = {TO_CHANNELS_FIRST}(x) b = Cast<to=1>(a) y = Div(b, white)",
            "ImgToTensor",
        ),
        (
            "uint8",
            NHWC_SHAPE,
            f"a = Cast<to=1>(x) b = {TO_CHANNELS_FIRST}(a) y = Div(b, white)",
            "ImgToTensor",
        ),
        (
            "uint8",
            NHWC_SHAPE,
            f"a = Cast<to=1>(x) b = Div(a, white) y = {TO_CHANNELS_FIRST}(b)",
            "ImgToTensor",
        ),
        (
            "uint8",
            NCHW_SHAPE,
            "a = Cast<to=1>(x) b = Div(a, white) c = Sub(b, first) y = Div(c, first)",
            "ImgToTensor NormalizeV2",
        ),
    ],
)
def test_a_rewritten_graph_runs_on_the_device(dtype, shape, body, ops, simulator):
    nodes = compare_with_reference(dtype, shape, body)
    assert [(node["op"], node["runs"]) for node in nodes] == [
        (op, {"dvpp": 1}) for op in ops.split()
    ]
    assert sum(len(node["replaces"]) for node in nodes) == body.count(" = ")
    assert simulator["aclrtSynchronizeStream"] == 1


@pytest.mark.parametrize(
    ("dtype", "shape", "body"),
    [
        ("int32", NCHW_SHAPE, "a = Sub(x, count) y = Mul(a, count)"),
        ("float", NCHW_SHAPE, "a = Sub(x, whole) y = Mul(a, first)"),
        ("float", NCHW_SHAPE, "a = Sub(first, x) y = Mul(a, first)"),
        ("float", NCHW_SHAPE, "a = Sub(x, first) y = Div(first, a)"),
        ("float", NCHW_SHAPE, "a = Sub(x, first) y = Mul(a, zero)"),
        ("float", (1, 4, 9, 11), "a = Sub(x, white) y = Mul(a, white)"),
        ("float", NCHW_SHAPE, "a = Sub(x, first) b = Mul(a, first) y = Add(a, b)"),
        ("uint8", NCHW_SHAPE, "a = Cast<to=1>(x) b = Div(a, white) y = Add(a, b)"),
        ("uint8", NHWC_SHAPE, "a = Cast<to=1>(x) y = Div(a, white)"),
        ("uint8", NHWC_SHAPE, "y = Slice(x, from, to, hw, hw)"),
        ("uint8", NHWC_SHAPE, 'y = Pad<mode="wrap">(x, pads)'),
    ],
    ids=[
        "int32",
        "full-size",
        "reversed-sub",
        "reversed-div",
        "no-inverse",
        "four-channels",
        "second-consumer",
        "second-consumer-of-cast",
        "stays-channels-last",
        "stepped",
        "wrap",
    ],
)
@pytest.mark.filterwarnings("ignore:divide by zero")
def test_a_pattern_that_does_not_match_stays_on_the_host(dtype, shape, body, simulator):
    assert not any("dvpp" in node["runs"] for node in compare_with_reference(dtype, shape, body))
    assert simulator["uploads"] == 0


def compare_with_reference(dtype, shape, body):
    model = make_onnx_model(f"({dtype}{list(shape)} x) => (float y)", body, **CONSTANTS)
    x = make_noise(*shape, dtype="float32" if dtype == "float" else dtype)
    plan = Plan(model)
    (expected,) = ReferenceEvaluator(model).run(None, {"x": x})
    np.testing.assert_allclose(plan.run(x)[0], expected, rtol=1e-5, atol=1e-4, strict=True)
    return plan.explain()["nodes"]
