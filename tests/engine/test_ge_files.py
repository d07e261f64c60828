"""Graphs of Huawei's Graph Engine, and its single-op files."""

import re

import numpy as np
import pytest

from tests.support.ge import (
    make_constant,
    make_desc,
    make_entry,
    make_single_ops,
    make_text_constant,
    make_text_desc,
    make_text_graph,
    make_text_op,
)
from tests.support.graphs import make_noise, make_onnx_model
from tests.support.plugin import ROOT, Plan, PluginError, explain

MODEL_DIRECTORY = ROOT / "tests" / "models"
UINT8_DESC = make_text_desc("UINT8", [1, 8, 9, 3], "NHWC")
FLOAT_DESC = make_text_desc("FLOAT", [1, 8, 9, 3], "NHWC")
DATA_OP = make_text_op("x", "Data", output=UINT8_DESC)


@pytest.mark.parametrize("name", ["resize.air", "ge_proto_resize.txt"])
def test_files_written_by_ge_are_imported(name):
    report = explain(MODEL_DIRECTORY / name)
    assert report["inputs"] == [
        {"name": "image", "dtype": "uint8", "shape": [1, [8, 1080], [8, None], 3]}
    ]
    assert [(node["op"], node["verdict"]) for node in report["nodes"]] == [
        ("ResizeBilinearV2", "depends")
    ]
    x = make_noise(1, 448, 672, 3)  # The asymmetric mapping samples with strides 2 and 3.
    np.testing.assert_array_equal(
        Plan(MODEL_DIRECTORY / name).run(x)[0], x[:, ::2, ::3].astype(np.float32), strict=True
    )


def test_dump_may_have_a_bom_and_crlf():
    text = (MODEL_DIRECTORY / "ge_proto_resize.txt").read_bytes()
    assert explain(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")) == explain(text)
    with pytest.raises(PluginError, match="not a complete ge_proto dump: line"):
        explain(text[:2000])


@pytest.mark.parametrize("op", ["Where", "ArgMax", "MatMul", "ReduceSum", "Flatten"])
def test_ge_op_that_only_shares_an_onnx_name_is_declined(op):
    (node,) = explain(make_text_graph(DATA_OP, make_text_op("y", op, ["x:0"], UINT8_DESC)))["nodes"]
    assert node["reason"] == f"the engine does not have GE's op {op}"


def test_unsupported_nodes_of_a_network_are_declined():
    packed_desc = make_text_desc("FLOAT16", [1, 1, 8, 9, 16], "NC1HWC0")
    graph = make_text_graph(
        make_text_op("out", "NetOutput", ["relu:0", "flip:-1"]),
        make_text_op("relu", "Neg", ["conv:0"], packed_desc),
        make_text_op("conv", "Conv2D", ["flip:0"], packed_desc),
        make_text_op(
            "flip", "Invert", ["x:0"], UINT8_DESC, _private="b: true", framework_type="i: 3"
        ),
        make_text_op("slice", "Slice", ["x:0", "x:0", "x:0"], UINT8_DESC),
        DATA_OP,
    )
    nodes = explain(graph)["nodes"]
    assert [(node["name"], node["backend"]) for node in nodes] == [
        ("flip", "fused"),
        ("conv", "none"),
        ("relu", "none"),
        ("slice", "none"),
    ]
    assert nodes[1]["reason"] == "the engine does not have GE's op Conv2D"
    assert "has the format NC1HWC0" in nodes[2]["reason"]


def test_ge_forms_of_cast_transpose_and_normalize_are_translated():
    graph = make_text_graph(
        DATA_OP,
        make_text_constant("mean", "FLOAT", np.float32([1, 2, 3])),
        make_text_constant("order", "INT32", np.int32([0, 3, 1, 2])),
        make_text_op("cast", "Cast", ["x:0"], FLOAT_DESC, dst_type="i: 0"),
        make_text_op("sub", "Sub", ["cast:0", "mean:0"], FLOAT_DESC),
        make_text_op("div", "RealDiv", ["sub:0", "mean:0"], FLOAT_DESC),
        make_text_op("y", "Transpose", ["div:0", "order:0"], make_text_desc("FLOAT", [])),
    )
    assert [node["op"] for node in explain(graph)["nodes"]] == ["Cast", "NormalizeV2", "Transpose"]
    x = make_noise(1, 8, 9, 3)
    np.testing.assert_allclose(
        Plan(graph).run(x)[0], ((x - [1, 2, 3]) / [1, 2, 3]).transpose(0, 3, 1, 2), atol=1e-4
    )


@pytest.mark.parametrize(
    ("ops", "message"),
    [
        (
            [
                make_text_op("a", "Invert", ["b:0"], UINT8_DESC),
                make_text_op("b", "Invert", ["a:0"], UINT8_DESC),
            ],
            "a cycle at or before node 'a'",
        ),
        (
            [make_text_op("a", "Invert", ["gone:0"], UINT8_DESC)],
            "node 'a' reads 'gone:0', which no node produces",
        ),
        ([DATA_OP, DATA_OP], "'x' is defined twice"),
    ],
)
def test_invalid_graph_is_an_error(ops, message):
    with pytest.raises(PluginError, match=message):
        explain(make_text_graph(*ops))


def test_a_dump_without_weights_is_explained_but_not_run():
    delta_op = make_text_op("delta", "Const", output=make_text_desc("FLOAT", [1]))
    graph = make_text_graph(
        DATA_OP, delta_op, make_text_op("y", "AdjustHue", ["x:0", "delta:0"], UINT8_DESC)
    )
    assert explain(graph)["nodes"][0]["verdict"] == "supported"
    with pytest.raises(PluginError, match="constant 'delta' has no data"):
        Plan(graph)


def test_external_weights_must_be_under_the_model_directory(tmp_path):
    (tmp_path / "model" / "air_weight").mkdir(parents=True)
    for relative_path in ["model/air_weight/axis", "axis"]:
        (tmp_path / relative_path).write_bytes(np.int32([2]).tobytes())

    def compile_plan(location):
        attributes = f'attr {{ key: "location" value {{ s: "{location}" }} }}'
        attributes += 'attr { key: "length" value { i: 4 } }'
        axis_op = make_text_op(
            "axis",
            "Const",
            output=make_text_desc("INT32", [1]),
            value=f"t {{ desc {make_text_desc('INT32', [1], extra_fields=attributes)} }}",
        )
        (tmp_path / "model" / "g.txt").write_bytes(
            make_text_graph(
                DATA_OP, axis_op, make_text_op("y", "ReverseV2", ["x:0", "axis:0"], UINT8_DESC)
            )
        )
        return Plan(tmp_path / "model" / "g.txt")

    x = make_noise(1, 8, 9, 3)
    np.testing.assert_array_equal(compile_plan("air_weight/axis").run(x)[0], x[:, :, ::-1])
    with pytest.raises(PluginError, match=r"node 'axis' .* outside the model's directory"):
        compile_plan("../axis")


IMAGE_DESC = make_desc("uint8", [1, -1, 10, 3], "NHWC", shape_range=[[4, 16]])
TWO_OP_JSON = make_single_ops(
    {"compile_flag": 1},
    make_entry(
        "ResizeNearestNeighborV2",
        [IMAGE_DESC, make_constant("int32", [4, 20])],
        make_desc("uint8", [1, 4, 20, 3], "NHWC"),
        align_corners=False,
    ),
    make_entry("Solarize", [IMAGE_DESC], IMAGE_DESC, threshold=[128.0, 255.0]),
).decode()


@pytest.mark.parametrize(
    "mutation",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: re.sub(
            r'"(uint8|int32|bool|list_float)"', lambda m: m[0].upper(), text
        ).replace("NHWC", " nhwc "),
        lambda text: text.replace('"uint8"', '"DT_UINT8"').replace("NHWC", "FORMAT_NHWC"),
        lambda text: re.sub(r"(?<= )(-?[\d.]+|true|false)(?=,?\n)", r'"\1"', text),
        lambda text: re.sub(
            r'"shape": \[([^\]]*)\]', lambda m: f'"shape": "{" ".join(m[1].split())}"', text
        ),
    ],
    ids=["clean", "bom-crlf", "case", "prefixes", "quoted", "shape-strings"],
)
def test_a_single_op_file_is_a_graph_of_independent_nodes(mutation):
    text = mutation(TWO_OP_JSON).encode()
    assert explain(text) == explain(TWO_OP_JSON.encode())
    a, b = make_noise(1, 8, 10, 3), make_noise(1, 5, 10, 3, seed=1)
    resized_image, solarized_image = Plan(text).run(a, b)
    np.testing.assert_array_equal(resized_image, a[:, ::2].repeat(2, 2))
    np.testing.assert_array_equal(solarized_image, np.where(b >= 128, 255 - b, b))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            '"int32"',
            '"int33"',
            r"entry 1: input_desc\[1\]: 'int33' is unknown; the nearest is DT_INT32",
        ),
        ('"shape_range"', '"shape_rang"', "the nearest is shape_range"),
        (
            "-1,",
            "8,",
            r"shape_range has 1 ranges, but the shape \[1, 8, 10, 3\] has 0 unknown sizes",
        ),
        ('"align_corners"', '"align_corner"', "has no attribute 'align_corner'"),
        ("false", '"maybe"', r"entry 1: attr\[0\]: value: 'maybe' is neither true nor false"),
        ('"op": "Solarize",', "", "entry 2: needs the key op"),
    ],
)
def test_error_for_an_invalid_entry_gives_its_path(old, new, message):
    with pytest.raises(PluginError, match=message):
        explain(TWO_OP_JSON.replace(old, new, 1).encode())


@pytest.mark.parametrize("groups", [1, 3])
def test_onnx_corr_becomes_correlation(groups):
    signature = "(float[2,3,6,7] data, float[2,3,2,3] kernel) => (float y)"
    model = make_onnx_model(signature, f"y = Corr<groups={groups}>(data, kernel)", opset=11)
    assert explain(model)["nodes"][0]["op"] == "Correlation"
    data, kernel = (
        make_noise(2, 3, 6, 7, dtype=np.float32),
        make_noise(2, 3, 2, 3, dtype=np.float32),
    )
    windows = np.lib.stride_tricks.sliding_window_view(data, (2, 3), (2, 3))
    expected = np.einsum("ncijuv,ncuv->ncij", windows, kernel)
    np.testing.assert_array_equal(
        Plan(model).run(data, kernel)[0],
        expected.sum(1, keepdims=True) if groups == 1 else expected,
    )


def test_onnx_shape_with_bounds_becomes_shape_and_strided_slice():
    model = make_onnx_model("(uint8[A,B,C,D] x) => (int64 y)", "y = Shape<start=1, end=-1>(x)")
    assert [node["op"] for node in explain(model)["nodes"]] == ["Shape", "StridedSliceV2"]
    np.testing.assert_array_equal(
        Plan(model).run(make_noise(2, 3, 4, 5))[0], np.int64([3, 4]), strict=True
    )


def test_tensor_descs_override_ge_default_attributes():
    def get_verdict(*ops):
        (node,) = explain(make_text_graph(*ops))["nodes"]
        return node["verdict"], node["outputs"][0]["dtype"]

    planar_desc = make_text_desc("UINT8", [3, 48, 64])
    rotate_op = make_text_op(
        "y", "Rotate", ["x:0"], planar_desc, angle="f: 30", data_format='s: "HWC"'
    )
    rotate_op = rotate_op.replace("output_desc", f"input_desc {planar_desc} output_desc")
    assert get_verdict(make_text_op("x", "Data", output=planar_desc), rotate_op) == (
        "supported",
        "uint8",
    )
    size_op = make_text_constant("size", "INT32", np.int32([8, 9]))
    for output, dtype in [
        (UINT8_DESC, "uint8"),
        (make_text_desc("UINT8", [-2], "NHWC"), "uint8"),
        (FLOAT_DESC, "float32"),
    ]:
        resize_op = make_text_op("y", "ResizeBilinearV2", ["x:0", "size:0"], output, dtype="dt: 0")
        assert get_verdict(DATA_OP, size_op, resize_op) == ("supported", dtype)
