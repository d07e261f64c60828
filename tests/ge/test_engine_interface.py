"""libdvpp_engine.so under GE's PluginManager, compared with Huawei's library of that name."""

import subprocess

import numpy as np
import pytest

from tests.ge.boundary_cases import generate_boundary_cases
from tests.ge.support import (
    ADAPTER_ENGINE,
    HUAWEI_ENGINE,
    make_desc,
    make_node,
    make_single_op_graph,
    make_source,
    needs_ge,
    query_host,
    run_host,
)

pytestmark = needs_ge


def make_nhwc_desc(*shape, dtype="uint8", **extra_fields):
    return make_desc(dtype, shape, "NHWC", **extra_fields)


IMAGE_DESC = make_nhwc_desc(1, 48, 64, 3)


def make_rotate_graph(x=IMAGE_DESC, y=None, **attrs):
    return make_single_op_graph("Rotate", [x], y or x, angle=30.0, **attrs)


def make_pad_graph(output=IMAGE_DESC, last_paddings=((0, 0), (0, 0)), **attrs):
    return make_single_op_graph(
        "PadV3D", [IMAGE_DESC], output, paddings=[(0, 0), (0, 0), *last_paddings], **attrs
    )


def check_with_both_engines(graph):
    """Returns the adapter's verdict and reason, and Huawei's verdict."""
    ((adapter_result, huawei_result),) = query_host(
        "check", engines=[ADAPTER_ENGINE, HUAWEI_ENGINE], graphs=[graph]
    )["verdicts"]
    return *adapter_result, huawei_result[0]


def test_the_engine_exports_only_the_four_entry_points():
    symbols = subprocess.check_output(
        ["nm", "-Dj", "--defined-only", ADAPTER_ENGINE], text=True
    ).split()
    assert symbols == ["Finalize", "GetGraphOptimizerObjs", "GetOpsKernelInfoStores", "Initialize"]


def test_the_stores_and_optimizers_match_huaweis_engine():
    adapter_result, huawei_result = query_host(
        "check", engines=[ADAPTER_ENGINE, HUAWEI_ENGINE], graphs=[]
    )["engines"]
    assert adapter_result == huawei_result
    assert "ResizeV2" in adapter_result["stores"]["dvpp_ops_kernel"]


@pytest.mark.parametrize("soc", ["Ascend310P3", "Ascend910B", "Ascend950"])
def test_the_engine_registers_nothing_on_other_chips(soc):
    engines = query_host("check", soc=soc, engines=[ADAPTER_ENGINE, HUAWEI_ENGINE], graphs=[])[
        "engines"
    ]
    assert engines == [{"stores": {}, "optimizers": {}}] * 2


def test_a_missing_op_info_file_is_named(tmp_path):
    process = run_host("check", opp_directory=tmp_path, engines=[ADAPTER_ENGINE], graphs=[])
    assert process.returncode == 1
    assert f"{tmp_path}/built-in/op_impl/dvpp/dvpp_kernel/config/dvpp_ops_info" in process.stderr


def test_the_stores_agree_on_boundary_cases():
    labels, graphs = zip(*generate_boundary_cases(), strict=True)
    response = query_host("check", engines=[ADAPTER_ENGINE, HUAWEI_ENGINE], graphs=graphs)
    labeled_verdicts = list(zip(labels, response["verdicts"], strict=True))
    assert [
        (label, verdict_pair)
        for label, verdict_pair in labeled_verdicts
        if verdict_pair[0][0] != verdict_pair[1][0]
    ] == []
    assert all(expects_support or reason for _, ((expects_support, reason), _) in labeled_verdicts)
    for is_supported in (True, False):
        ops = {
            label.split()[0]
            for label, (adapter_result, _) in labeled_verdicts
            if adapter_result[0] == is_supported
        }
        assert ops == set(response["engines"][1]["stores"]["dvpp_ops_kernel"])


FLOAT16_IMAGE_DESC = make_nhwc_desc(1, 48, 64, 3, dtype="float16")
CHANNEL_PARAMETERS = np.ones([1, 1, 1, 3], np.float32)
BOX_INPUTS = [make_desc("float32", [2, 4]), make_desc("int32", [2]), np.int32([8, 8])]
AGREEING_CASES = {
    "dynamic batch": (make_rotate_graph(make_nhwc_desc(-1, 48, 64, 3)), True),
    "dynamic sizes": (make_rotate_graph(make_nhwc_desc(-1, -1, -1, -1)), True),
    "dynamic ranges": (
        make_rotate_graph(make_nhwc_desc(*[-1] * 4, range=[[1, 1], [1, -1], [1, -1], [1, 3]])),
        True,
    ),
    "dynamic rank": (make_rotate_graph(make_desc("uint8", [-2])), True),
    "CHW with the default data_format": (make_rotate_graph(make_desc("uint8", [3, 48, 64])), True),
    "uint8 with the default dtype": (
        make_single_op_graph("ResizeBilinearV2", [IMAGE_DESC, np.int32([48, 64])], IMAGE_DESC),
        True,
    ),
    "float16 with the default dtype": (
        make_single_op_graph(
            "NormalizeV2",
            [FLOAT16_IMAGE_DESC, CHANNEL_PARAMETERS, CHANNEL_PARAMETERS],
            FLOAT16_IMAGE_DESC,
        ),
        True,
    ),
    "any JPEG": (
        make_single_op_graph(
            "DecodeJpeg", [make_desc("string", [-2])], make_desc("uint8", [-1] * 3)
        ),
        True,
    ),
    "two boxes": (
        make_single_op_graph(
            "CropAndResize", [IMAGE_DESC, *BOX_INPUTS], make_nhwc_desc(2, 8, 8, 3, dtype="float32")
        ),
        False,
    ),
    "rank 0": (make_rotate_graph(make_nhwc_desc()), False),
    "rank 5": (make_rotate_graph(make_nhwc_desc(1, 1, 48, 64, 3)), False),
    "device format": (make_rotate_graph(make_desc("uint8", [1, 1, 48, 64, 16], "NC1HWC0")), False),
    "narrow output": (make_rotate_graph(y=make_nhwc_desc(1, 48, 5, 3)), False),
    "bad center": (make_rotate_graph(center=[1]), False),
    "negative padding": (make_pad_graph(make_nhwc_desc(1, 48, 63, 3), [(0, -1), (0, 0)]), False),
    "no image op": (make_single_op_graph("Relu", [IMAGE_DESC], IMAGE_DESC), False),
}


@pytest.mark.parametrize(("graph", "expects_support"), AGREEING_CASES.values(), ids=AGREEING_CASES)
def test_the_stores_agree_on_edge_cases(graph, expects_support):
    adapter_result, reason, huawei_result = check_with_both_engines(graph)
    assert (adapter_result, huawei_result, reason == "") == (expects_support,) * 3


INVALID_NODES = {
    "range": (
        make_rotate_graph(
            make_nhwc_desc(1, 48, -1, 3, range=[[1, 1], [48, 48], [40000, 50000], [3, 3]])
        ),
        "x has width 40000~50000, needs 6..32768",
    ),
    "inferred layout": (
        make_rotate_graph(make_desc("uint8", [3, 100, -1])),
        "x (read as NHWC) has height 3",
    ),
    "other type and layout": (
        make_rotate_graph(y=make_desc("float32", [1, 3, 48, 64], "NCHW")),
        "but the graph has float32 [1, 3, 48, 64] NCHW",
    ),
    "other shape": (
        make_rotate_graph(y=make_nhwc_desc(1, 24, 32, 3)),
        "but the graph has uint8 [1, 24, 32, 3]",
    ),
    "small JPEG": (
        make_single_op_graph(
            "DecodeJpeg", [make_desc("string", [])], make_desc("uint8", [8, 8, 3])
        ),
        "has width 8, needs 32..16384",
    ),
    "list of lists": (
        make_single_op_graph(
            "GaussianBlur", [IMAGE_DESC], IMAGE_DESC, kernel_size=[[7, 7]], sigma=[1.0, 1.0]
        ),
        "is the ListListInt [[7, 7]], needs ListInt",
    ),
    "constant": (
        make_single_op_graph(
            "ResizeV2", [IMAGE_DESC, np.int32([8, 5])], make_nhwc_desc(1, -1, -1, 3)
        ),
        "y has width 5, needs 6..32768",
    ),
    "long size": (
        make_single_op_graph("ResizeV2", [IMAGE_DESC, make_desc("int32", [9])], IMAGE_DESC),
        "has 9 values, needs 2",
    ),
    "gray input": (
        make_single_op_graph(
            "RgbToGrayscale", [make_nhwc_desc(1, 48, 64, 1)], make_nhwc_desc(1, 48, 64, 1)
        ),
        "has 1 channels as NHWC, needs 3",
    ),
}


@pytest.mark.parametrize(("graph", "expected"), INVALID_NODES.values(), ids=INVALID_NODES)
def test_the_store_rejects_invalid_nodes_that_huaweis_accepts(graph, expected):
    adapter_result, reason, huawei_result = check_with_both_engines(graph)
    assert (adapter_result, huawei_result) == (False, True)
    assert expected in reason


VALID_NODES = {
    "dynamic ND": make_rotate_graph(make_desc("uint8", [-1, -1, -1])),
    "sub-format": make_rotate_graph(make_nhwc_desc(1, 48, 64, 3, sub_format=2)),
    "absent attribute": make_rotate_graph(interpolation=None),
    "integral float": make_pad_graph(constant_values=1.0),
    "letter case": make_rotate_graph(interpolation="Nearest"),
}


@pytest.mark.parametrize("graph", VALID_NODES.values(), ids=VALID_NODES)
def test_the_store_accepts_valid_nodes_that_huaweis_rejects(graph):
    assert check_with_both_engines(graph) == (True, "", False)


def test_pinning_and_task_generation_match_huaweis_engine():
    priority_attrs = {"_performance_prior": True}
    small_desc = make_nhwc_desc(1, 24, 32, 3)
    graph = [
        make_source("x", IMAGE_DESC),
        make_source("size", np.int32([24, 32])),
        make_node("resize", "ResizeV2", ["x", "size"], small_desc, **priority_attrs),
        make_node(
            "floats",
            "ImgToTensor",
            ["resize"],
            make_desc("float32", [1, 3, 24, 32], "NCHW"),
            **priority_attrs,
        ),
        make_node("unmarked", "Rotate", ["x"], IMAGE_DESC, angle=1.0),
        make_node(
            "invalid",
            "Rotate",
            ["x"],
            IMAGE_DESC,
            angle=1.0,
            padding_mode="reflect",
            **priority_attrs,
        ),
    ]
    adapter_result, huawei_result = (
        query_host("build", engine=engine, graph=graph)
        for engine in (ADAPTER_ENGINE, HUAWEI_ENGINE)
    )
    assert (adapter_result["graph"], adapter_result["tasks"]) == (
        huawei_result["graph"],
        huawei_result["tasks"],
    )
    assert adapter_result["tasks"] == [[35, 2], [35, 3]]
    assert adapter_result["graph"]["floats"]["sizes"] == [3 * 24 * 32 * 4]
    assert adapter_result["graph"]["floats"]["_specified_engine_name"] == "DNN_VM_DVPP"


def test_an_output_with_a_dynamic_shape_has_size_zero():
    graph = make_rotate_graph(make_nhwc_desc(1, -1, -1, 3), _performance_prior=True)
    assert query_host("build", engine=ADAPTER_ENGINE, graph=graph)["graph"]["op"][
        "output_memsize_vector"
    ] == [0]
