"""Verdicts match those of Huawei's engine, except where it has a known bug."""

import json

import numpy as np
import pytest

from tests.support import ge
from tests.support.ge import make_constant, make_desc, make_entry, make_single_ops
from tests.support.graphs import (
    make_graph,
    make_noise,
    make_onnx_model,
    make_single_op_graph,
    make_value_info,
)
from tests.support.plugin import ROOT, Plan, PluginError, explain

HEIGHT, WIDTH = 1280, 720


def get_verdict(op, inputs, output, options=None, **attrs):
    (node,) = explain(
        make_single_ops(make_entry(op, inputs, output, **attrs)), soc="Ascend910B4", **options or {}
    )["nodes"]
    return node["verdict"], node["reason"]


def get_same_shape_verdict(op, image, *parameters, **attrs):
    return get_verdict(op, [image, *parameters], image, **attrs)


def make_nhwc_desc(height=HEIGHT, width=WIDTH, channels=3, dtype="uint8", batch=1, **fields):
    return make_desc(dtype, [batch, height, width, channels], "NHWC", **fields)


@pytest.fixture
def vendor_limits(tmp_path):
    """Writes an op-info file with Huawei's limits, which are narrower than those of acldvpp."""
    op_info_table = json.loads((ROOT / "op_info" / "ascend910b.json").read_text())
    op_info_table["Resize"]["input0"]["format"] = op_info_table["Resize"]["output0"]["format"] = (
        "FORMAT_NCHW"
    )
    op_info_table["ResizeBilinearV2"]["attr"]["half_pixel_centers"]["value"] = "false"
    (tmp_path / "vendor.json").write_text(json.dumps(op_info_table))
    return {"op_info": tmp_path / "vendor.json"}


NCHW_DESC = make_desc("uint8", [1, 3, 224, 224], "NCHW")
HWC_DESC, CHW_DESC = make_desc("uint8", [HEIGHT, WIDTH, 3]), make_desc("uint8", [3, HEIGHT, WIDTH])
FACTOR_DESC = make_desc("float", [1])
ROTATE_ATTRIBUTES = {"angle": 30.0, "center": [10, 20], "interpolation": "bilinear"}
RESIZE_PARAMETERS = [make_desc("float", [8]), make_desc("float", [0]), make_desc("int32", [4])]


@pytest.mark.parametrize(
    ("op", "inputs", "output", "attrs", "verdict"),
    [
        (
            "ResizeBilinearV2",
            [make_nhwc_desc(), make_desc("int32", [2])],
            make_nhwc_desc(224, 224),
            {},
            "supported",
        ),
        (
            "Resize",
            [make_nhwc_desc(), *RESIZE_PARAMETERS],
            make_nhwc_desc(224, 224),
            {"mode": "linear"},
            "unsupported",
        ),
        ("Resize", [NCHW_DESC, *RESIZE_PARAMETERS], NCHW_DESC, {"mode": "linear"}, "supported"),
        (
            "ResizeV2",
            [NCHW_DESC, make_desc("int64", [1, 2])],
            NCHW_DESC,
            {"interpolation": "bilinear", "data_format": "CHW"},
            "supported",
        ),
        (
            "DecodeJpeg",
            [make_desc("string", [])],
            HWC_DESC,
            {"ratio": 1, "dst_img_format": "HWC"},
            "supported",
        ),
        (
            "GaussianBlur",
            [make_nhwc_desc()],
            make_nhwc_desc(),
            {"kernel_size": [5, 5], "sigma": [1.0, 1.0]},
            "supported",
        ),
        ("Rotate", [HWC_DESC], HWC_DESC, ROTATE_ATTRIBUTES, "supported"),
        ("Rotate", [CHW_DESC], CHW_DESC, ROTATE_ATTRIBUTES, "supported"),
        (
            "RgbToGrayscale",
            [make_nhwc_desc()],
            make_nhwc_desc(),
            {"output_channels": 3},
            "supported",
        ),
        (
            "WarpAffineV2",
            [HWC_DESC, make_desc("float", [2, 3]), make_desc("int32", [1, 2])],
            HWC_DESC,
            {},
            "supported",
        ),
        (
            "WarpPerspective",
            [make_nhwc_desc(224, 224), make_desc("double", [1, 9])],
            make_nhwc_desc(224, 224),
            {"out_height": 224, "out_width": 224, "data_format": "CHW"},
            "supported",
        ),
        (
            "AdjustContrast",
            [make_nhwc_desc(), FACTOR_DESC],
            make_nhwc_desc(),
            {"mean_mode": "chn_y"},
            "supported",
        ),
    ],
)
def test_verdicts_of_huaweis_engine(op, inputs, output, attrs, verdict, vendor_limits):
    assert get_verdict(op, inputs, output, vendor_limits, **attrs)[0] == verdict


@pytest.mark.parametrize(
    ("image", "reason"),
    [
        (make_nhwc_desc(4, 6), None),
        (make_nhwc_desc(8192, 4096, 1), None),
        (make_nhwc_desc(4, 5), "images has width 5, needs 6..4096"),
        (make_nhwc_desc(4, 4097), "images has width 4097, needs 6..4096"),
        (make_nhwc_desc(3, 6), "images has height 3, needs 4..8192"),
        (make_nhwc_desc(8193, 6), "images has height 8193, needs 4..8192"),
        (make_nhwc_desc(channels=4), "images has 4 channels, needs 1 or 3"),
        (make_nhwc_desc(dtype="float"), "images is float32, needs uint8"),
        (HWC_DESC, "images is ND, needs NHWC, NCHW"),
    ],
)
def test_a_reason_gives_the_actual_and_the_allowed_values(image, reason):
    assert get_same_shape_verdict("AdjustBrightnessV2", image, FACTOR_DESC) == (
        ("unsupported", reason) if reason else ("supported", "")
    )


def test_attribute_limits_and_hardware_rules():
    blur_attributes = {"sigma": [1.0, 1.0]}
    assert (
        get_same_shape_verdict(
            "GaussianBlur", make_nhwc_desc(), kernel_size=[3, 7], **blur_attributes
        )[1]
        == "kernel_size is [3, 7], needs 1, 3, 5"
    )
    crop_descs = [make_nhwc_desc(), make_nhwc_desc(HEIGHT, 100)]
    assert (
        get_verdict("Crop", crop_descs, crop_descs[1], axis=2, offsets=[0])[1]
        == "axis is 2, needs 1 for NHWC"
    )
    reason = get_verdict(
        "PadV3D", [make_nhwc_desc(channels=1)], make_nhwc_desc(), paddings=[[0, 0]] * 3 + [[1, 1]]
    )[1]
    assert (
        reason == "paddings is [[0, 0], [0, 0], [0, 0], [1, 1]], needs 4x2 with zeros for N and C"
    )


@pytest.mark.parametrize(
    ("widths", "verdict"),
    [
        ([6, 32768], "supported"),
        ([40000, 50000], "unsupported"),
        ([5, 100], "depends"),
        ([8, -1], "depends"),
    ],
)
def test_shape_ranges_are_checked(widths, verdict):
    assert (
        get_same_shape_verdict("Rotate", make_nhwc_desc(width=-1, shape_range=[widths]), angle=5.0)[
            0
        ]
        == verdict
    )


@pytest.mark.parametrize("shape", [[-1, -1, -1], [-1, -1, -1, -1], [-2]])
def test_unknown_sizes_have_the_depends_verdict(shape):
    assert get_same_shape_verdict("Rotate", make_desc("uint8", shape), angle=5.0)[0] == "depends"


def test_alignment_does_not_affect_a_verdict():
    assert (
        get_verdict("DecodeJpeg", [make_desc("string", [])], make_desc("uint8", [33, 35, 3]))[0]
        == "supported"
    )


def test_a_batch_is_checked_per_image():
    assert get_same_shape_verdict("Invert", make_nhwc_desc(batch=8))[0] == "supported"
    boxes = [make_desc("float", [2, 4]), make_desc("int32", [2]), make_constant("int32", [24, 24])]
    assert (
        get_verdict(
            "CropAndResize", [make_nhwc_desc(), *boxes], make_nhwc_desc(24, 24, 3, "float", 2)
        )[0]
        == "supported"
    )


def test_data_format_resolves_an_nd_layout():
    ambiguous_desc = make_desc("uint8", [3, 64, 3])
    assert (
        "(read as NCHW) has width 3"
        in get_same_shape_verdict("Invert", ambiguous_desc, data_format="CHW")[1]
    )
    assert (
        "(read as NHWC) has height 3"
        in get_same_shape_verdict("Invert", ambiguous_desc, data_format="HWC")[1]
    )
    assert (
        "(read as NHWC) has height 3"
        in get_same_shape_verdict("Invert", make_desc("uint8", [3, 100, -1]), data_format="HWC")[1]
    )


def test_the_declared_ranges_fix_the_layout_for_every_input():
    graph = make_single_op_graph(
        "ImgToTensor", [make_value_info("x", np.uint8, [1, 3, None, None])]
    )
    x = make_noise(1, 3, 5, 3)  # The shape alone would imply channels-last.
    np.testing.assert_allclose(Plan(graph).run(x)[0], x / 255, atol=1e-6)


def test_the_layout_is_read_despite_a_sub_format():
    nhwc_with_bits = 'attr { key: "format_for_int" value { i: 257 } }'
    image = ge.make_text_desc("UINT8", [1, 3, 64, 3], "ND", nhwc_with_bits)
    graph = ge.make_text_graph(
        ge.make_text_op("x", "Data", output=image), ge.make_text_op("n", "Invert", ["x:0"], image)
    )
    assert explain(graph)["nodes"][0]["reason"] == "images has height 3, needs 4..8192"


def test_the_reason_names_rank_five():
    image = make_desc("uint8", [1, 1, HEIGHT, WIDTH, 3], "NHWC")
    assert (
        get_same_shape_verdict("ReverseV2", image, make_constant("int32", [2]))[1]
        == "x has rank 5, needs 3 or 4"
    )


@pytest.mark.parametrize(
    "output", [make_nhwc_desc(dtype="float"), make_desc("uint8", [1, HEIGHT, WIDTH, 3], "NCHW")]
)
def test_an_output_that_contradicts_the_input_is_an_error(output):
    with pytest.raises(
        PluginError, match=r"\(Rotate\): it gives uint8 \[1, 1280, 720, 3\] NHWC, but the graph has"
    ):
        get_verdict("Rotate", [make_nhwc_desc()], output, angle=5.0)


def test_a_wrong_output_shape_gets_a_note_and_keeps_the_verdict():
    report = explain(
        make_single_ops(make_entry("Invert", [make_nhwc_desc()], make_nhwc_desc(2, 2)))
    )
    assert (report["nodes"][0]["verdict"], report["outputs"][0]["shape"]) == (
        "supported",
        [1, HEIGHT, WIDTH, 3],
    )
    assert "but the graph has uint8 [1, 2, 2, 3]" in report["notes"][0]


def test_a_verdict_follows_the_shape():
    model = make_onnx_model(
        "(uint8[1,3,H,W] x) => (uint8 y)", 'y = Resize<mode="linear">(x,,,s)', s=[1, 3, 8, 8]
    )
    shapes = ["1,3,9,9", "1,3,9,5", "1,3,32~4096,32~4096", "1,3,2~9,9"]
    verdicts = [explain(model, shape=shape)["nodes"][0]["verdict"] for shape in shapes]
    assert verdicts == ["supported", "unsupported", "supported", "depends"]


def test_jpeg_size_bounds_apply():
    file = [make_desc("string", [])]
    assert get_verdict("DecodeJpeg", file, make_desc("uint8", [40, 31, 3]))[1].endswith(
        "has width 31, needs 32..16384"
    )
    assert get_verdict("DecodeJpeg", file, make_desc("uint8", [-1, -1, 3]))[0] == "depends"


def test_invalid_center_or_paddings_is_named_in_the_error():
    with pytest.raises(PluginError, match=r"center is \[1, 2, 3\], needs \[x, y\]"):
        get_same_shape_verdict("Rotate", make_nhwc_desc(), angle=5.0, center=[1, 2, 3])
    with pytest.raises(
        PluginError, match=r"paddings is \[\[1, 1\]\], needs two values for each of 4 axes"
    ):
        get_same_shape_verdict("PadV3D", make_nhwc_desc(), paddings=[[1, 1]])


def test_nested_lists_and_floats_are_range_checked():
    def get_pad_verdict(width, value):
        paddings = [[0, 0], [0, 0], [width, 0], [0, 0]]
        return get_verdict(
            "PadV3D",
            [make_nhwc_desc()],
            make_nhwc_desc(HEIGHT, WIDTH + width),
            paddings=paddings,
            constant_values=value,
        )

    assert get_pad_verdict(9, 114.0) == ("supported", "")
    assert get_pad_verdict(9, 0.5)[1] == "constant_values is 0.5, needs 0..255"
    assert get_pad_verdict(2049, 0)[1].endswith("[2049, 0], [0, 0]], needs 0..2048")


def test_defaults_optional_inputs_and_constants_count():
    omitted_desc = make_desc("UNDEFINED", [], "RESERVED")
    dynamic_desc = make_desc("uint8", [1, 3, -1, -1], "NCHW")

    def get_resize_verdict(width):
        return get_verdict(
            "Resize",
            [NCHW_DESC, omitted_desc, omitted_desc, make_constant("int64", [1, 3, 8, width])],
            dynamic_desc,
        )

    assert get_resize_verdict(6)[0] == "supported"
    assert get_resize_verdict(5) == ("unsupported", "y has width 5, needs 6..32768")


def test_dynamic_sizes_give_ranges():
    image = make_nhwc_desc(-1, -1, shape_range=[[8, 100], [8, -1]])
    paddings = [[0, 0], [1, 2], [3, 4], [0, 0]]
    report = explain(
        make_single_ops(make_entry("PadV3D", [image], make_nhwc_desc(-1, -1), paddings=paddings))
    )
    assert report["outputs"][0]["shape"] == [1, [11, 103], [15, None], 3]


def test_a_chip_without_dvpp_supports_no_op():
    (node,) = explain(
        make_single_ops(make_entry("Invert", [make_nhwc_desc()], make_nhwc_desc())),
        soc="Ascend310P3",
    )["nodes"]
    assert (node["verdict"], node["backend"]) == ("unsupported", "fused")
    assert node["reason"] == "Ascend310P3 has no DVPP image kernels"


@pytest.mark.parametrize("shape", [(1, 3, 48, 64), (1, 48, 64, 3)])
@pytest.mark.parametrize("op", ["ResizeV2", "ImgCrop"])
def test_dynamic_sizes_give_the_same_layout_as_static_ones(op, shape):
    parameters = [[24, 32]] if op == "ResizeV2" else [[0, 0, 32, 24], [0]]
    declared_shape = [size if size < 4 else None for size in shape]
    graph = make_single_op_graph(
        op, [make_value_info("x", np.uint8, declared_shape), *map(np.int32, parameters)]
    )
    assert Plan(graph).run(make_noise(*shape))[0].shape == tuple(
        size // 2 if size > 3 else size for size in shape
    )


@pytest.mark.parametrize("shape", [(1, 3, 8, 3), (1, 4, 8, 4), (1, 8, 16, 16)])
def test_the_layout_is_inferred_from_the_shape_of_a_mean(shape):
    mean = np.arange(shape[1], dtype=np.float32).reshape(1, -1, 1, 1)
    x = make_noise(*shape, dtype=np.float32)
    graph = make_single_op_graph(
        "NormalizeV2", [make_value_info("x", np.float32, shape), mean, mean + 1]
    )
    np.testing.assert_allclose(Plan(graph).run(x)[0], (x - mean) / (mean + 1), atol=1e-4)


def test_an_explicit_data_format_overrides_an_inferred_layout():
    nodes = [("a", "Invert", ["x"], {}), ("y", "RgbToGrayscale", ["a"], {"data_format": "CHW"})]
    graph = make_graph([make_value_info("x", np.uint8, [3, 16, 3])], nodes, ["y"])
    assert Plan(graph).run(make_noise(3, 16, 3))[0].shape == (1, 16, 3)


def test_a_rewrite_on_dynamic_sizes_has_the_depends_verdict():
    model = make_onnx_model("(uint8[N,C,H,W] x) => (uint8 y)", "y = Pad(x, p)", p=[0, 0, 1, 1] * 2)
    assert [(node["op"], node["verdict"]) for node in explain(model)["nodes"]] == [
        ("PadV3D", "depends")
    ]


def test_no_matrix_is_an_error():
    inputs = [make_value_info("x", np.uint8, [None, 3, 32, 32]), np.zeros((0, 9))]
    with pytest.raises(PluginError, match="matrix has 0 values"):
        explain(
            make_single_op_graph("WarpPerspective", inputs, {"out_height": 32, "out_width": 32})
        )


def test_ge_kernels_require_one_image_and_every_input():
    def get_ge_verdict(op, inputs, output):
        (node,) = explain(make_single_ops(make_entry(op, inputs, output)), soc=" GE:Ascend910B4")[
            "nodes"
        ]
        return node["verdict"], node["reason"]

    assert get_ge_verdict("Invert", [make_nhwc_desc()], make_nhwc_desc()) == ("supported", "")
    assert (
        get_ge_verdict("Invert", [make_nhwc_desc(batch=-1)], make_nhwc_desc(batch=-1))[0]
        == "depends"
    )
    assert (
        get_ge_verdict("Invert", [make_nhwc_desc(batch=2)], make_nhwc_desc(batch=2))[1]
        == "images has batch size 2, needs 1"
    )
    omitted_desc = make_desc("UNDEFINED", [], "RESERVED")
    inputs = [NCHW_DESC, omitted_desc, omitted_desc, make_constant("int64", NCHW_DESC["shape"])]
    assert (
        get_ge_verdict("Resize", inputs, NCHW_DESC)[1]
        == "it lacks the input roi, which GE's kernel needs"
    )
