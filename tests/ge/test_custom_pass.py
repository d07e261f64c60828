"""Tests the custom pass with GE's pass loader, and DvppPlanOp on the simulated device."""

import numpy as np
import pytest

from tests.ge.support import (
    ADAPTER_DIRECTORY,
    make_desc,
    make_node,
    make_source,
    make_tensor,
    needs_ge,
    query_host,
    to_array,
)
from tests.support.graphs import make_noise

pytestmark = needs_ge


@pytest.fixture
def run_pass(tmp_path):
    (tmp_path / "vendors").mkdir()
    (tmp_path / "vendors" / "dvpp").symlink_to(ADAPTER_DIRECTORY)
    return lambda graph, runs=(), **extra_fields: query_host(
        "pass", opp_directory=tmp_path, graph=graph, runs=runs, **extra_fields
    )


def make_nhwc_desc(height, width, dtype="uint8", channels=3):
    return make_desc(dtype, [1, height, width, channels], "NHWC")


def make_resize_node(name, x, output=None, **extra_fields):
    return make_node(
        name, "ResizeV2", [x, "size"], output or make_nhwc_desc(24, 32), **extra_fields
    )


SOURCE_NODES = [make_source("x", make_nhwc_desc(48, 64)), make_source("size", np.int32([24, 32]))]
FLOAT_IMAGE_DESC = make_nhwc_desc(24, 32, "float32")
CHANNEL_MEANS = np.float32([[[[10, 20, 30]]]])
NETWORK_NODES = [
    *SOURCE_NODES,
    make_source("mean", CHANNEL_MEANS),
    make_resize_node("resize", "x"),
    make_node("cast", "Cast", ["resize"], FLOAT_IMAGE_DESC, dst_type=0),
    make_node("sub", "Sub", ["cast", "mean"], FLOAT_IMAGE_DESC),
    make_node("layer", "Relu", ["sub"], FLOAT_IMAGE_DESC),
    make_node("skip", "Add", ["layer", "sub"], FLOAT_IMAGE_DESC),
    make_node("other", "Relu", ["x"], make_nhwc_desc(48, 64), after=["cast", "sub"]),
    make_node("shift", "Add", ["layer", "mean"], FLOAT_IMAGE_DESC),
    make_node("out", "NetOutput", ["skip", "resize", "other", "shift"]),
]


def test_the_pass_replaces_only_the_preprocessing_prefix(run_pass):
    response = run_pass(NETWORK_NODES)
    graph, expected = response["graph"], response["before"]
    plan_node = graph.pop("sub/dvpp")
    assert (plan_node["op"], plan_node["inputs"], plan_node["_force_unknown_shape"]) == (
        "DvppPlanOp",
        ["x:0"],
        True,
    )
    assert plan_node["outputs"] == [make_nhwc_desc(24, 32), FLOAT_IMAGE_DESC]
    for name in ("resize", "cast", "sub"):
        del expected[name]
    expected["layer"]["inputs"] = ["sub/dvpp:1"]
    expected["skip"]["inputs"] = ["layer:0", "sub/dvpp:1"]
    expected["out"]["inputs"][1] = "sub/dvpp:0"
    expected["other"]["after"] = ["sub/dvpp"]
    assert graph == expected


def test_the_op_outputs_every_value_with_an_external_consumer(run_pass):
    x = make_noise(1, 48, 64, 3)
    (run,) = run_pass(NETWORK_NODES, [{"x": make_tensor(x)}])["runs"]
    resized_image, centered_image = map(to_array, run["outputs"])
    np.testing.assert_array_equal(resized_image, x[:, ::2, ::2], strict=True)
    np.testing.assert_array_equal(centered_image, x[:, ::2, ::2] - CHANNEL_MEANS, strict=True)
    # The Cast runs on the host.
    assert (run["acldvppResize"], run["downloads"], run["uploads"]) == (1, 1, 1)


def test_a_device_chain_copies_nothing(run_pass):
    planar_desc = make_desc("float32", [1, 3, 24, 32], "NCHW")
    graph = [
        *SOURCE_NODES,
        make_resize_node("resize", "x"),
        make_node("y", "ImgToTensor", ["resize"], planar_desc),
    ]
    x = make_noise(1, 48, 64, 3)
    (run,) = run_pass([*graph, make_node("out", "NetOutput", ["y"])], [{"x": make_tensor(x)}])[
        "runs"
    ]
    expected = x[:, ::2, ::2].transpose(0, 3, 1, 2) / 255
    np.testing.assert_allclose(to_array(run["outputs"][0]), expected, atol=1e-6)
    assert (run["acldvppResize"], run["downloads"], run["uploads"]) == (1, 0, 0)


def test_dynamic_shapes_are_partitioned_per_run(run_pass):
    graph = [make_source("x", make_nhwc_desc(-1, -1)), make_source("size", make_desc("int32", [2]))]
    graph += [
        make_resize_node("y", "x", make_nhwc_desc(-1, -1)),
        make_node("out", "NetOutput", ["y"]),
    ]
    images = [make_noise(1, 48, 64, 3), make_noise(1, 8, 4, 3), make_noise(1, 16, 20, 3)]
    runs = [{"x": make_tensor(x), "size": make_tensor(np.int32(x.shape[1:3]) // 2)} for x in images]
    response = run_pass(graph, runs)
    assert response["graph"]["y/dvpp"]["outputs"] == [make_nhwc_desc(-1, -1)]
    assert [run["acldvppResize"] for run in response["runs"]] == [1, 0, 1]
    for x, run in zip(images, response["runs"], strict=True):
        np.testing.assert_array_equal(to_array(run["outputs"][0]), x[:, ::2, ::2], strict=True)


def test_a_failure_is_logged_and_leaves_the_op_usable(run_pass):
    valid_feeds = {"x": make_tensor(make_noise(1, 48, 64, 3))}
    runs = [
        valid_feeds | {"fail": "acldvppResize"},
        {"x": make_tensor(make_noise(1, 48, 64, 1))},
        valid_feeds,
    ]
    response = run_pass(NETWORK_NODES, runs)
    assert [run["ran"] for run in response["runs"]] == [False, False, True]
    device_error, shape_error = response["log"].splitlines()
    assert device_error.startswith("dvpp: sub/dvpp: ") and "507899" in device_error
    assert "[1, 48, 64, 1]" in shape_error


def test_an_unclaimed_decoder_and_weight_are_inputs_of_the_op(run_pass):
    large_desc = make_nhwc_desc(128, 128, "float32")
    graph = [
        make_source("file", make_desc("string", [])),
        make_source("size", np.int32([128, 128])),
        make_source("weight", np.ones(large_desc["shape"], np.float32)),
        make_node("decode", "DecodeJpeg", ["file"], make_desc("uint8", [-1, -1, 3]), channels=3),
        make_resize_node("resize", "decode", make_desc("uint8", [128, 128, 3])),
        make_node("cast", "Cast", ["resize"], make_desc("float32", [128, 128, 3]), dst_type=0),
        make_node("y", "Mul", ["cast", "weight"], large_desc),
        make_node("out", "NetOutput", ["y"]),
    ]
    assert run_pass(graph)["graph"]["y/dvpp"]["inputs"] == ["decode:0", "weight:0"]


UNCLAIMED_GRAPHS = {
    "inside the network": [
        make_node("layer", "Relu", ["x"], make_nhwc_desc(48, 64)),
        make_resize_node("y", "layer"),
    ],
    "no image op": [make_node("y", "Add", ["x", "x"], make_nhwc_desc(48, 64))],
    "unsupported by the chip": [
        make_source("z", make_nhwc_desc(48, 64, channels=8)),
        make_resize_node("y", "z", make_nhwc_desc(24, 32, channels=8)),
    ],
    "control dependency": [make_node("first", "NoOp"), make_resize_node("y", "x", after=["first"])],
    "only constants": [make_source("z", make_noise(1, 48, 64, 3)), make_resize_node("y", "z")],
    "unknown attribute value": [make_resize_node("y", "x", interpolation="area")],
    "another shape": [make_resize_node("y", "x", make_nhwc_desc(24, 30))],
}


@pytest.mark.parametrize("nodes", UNCLAIMED_GRAPHS.values(), ids=UNCLAIMED_GRAPHS)
def test_the_pass_does_not_modify_an_unclaimable_graph(run_pass, nodes):
    response = run_pass([*SOURCE_NODES, *nodes, make_node("out", "NetOutput", ["y"])])
    assert (response["graph"], response["log"]) == (response["before"], "")


@pytest.mark.parametrize(
    ("setting", "log"),
    [
        ({"soc": "Ascend310P3"}, ""),
        ({"soc": "Ascend950"}, "'Ascend950' is not a known chip"),
        ({"custom": None}, "GE has not loaded libdvpp_ge_op.so"),
    ],
)
def test_the_graph_is_unchanged_if_the_op_is_unavailable(run_pass, setting, log):
    response = run_pass(NETWORK_NODES, **setting)
    assert response["graph"] == response["before"]
    assert log in response["log"] and bool(log) == bool(response["log"])
