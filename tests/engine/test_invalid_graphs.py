"""Well-formed graphs that exceed a limit or have invalid values. Each must fail with an error."""

import dvpp_pb2
import numpy as np
import pytest
from onnx import helper

from tests.support.graphs import make_noise, make_onnx_model, make_single_op_graph, make_value_info
from tests.support.nested_models import (
    make_function_model,
    make_nested_functions,
    make_nested_loops,
)
from tests.support.plugin import INVALID, IO, LIMIT, UNSUPPORTED, Plan, PluginError, explain
from tests.support.resource_limits import run_with_limits

INT64_MAX = (1 << 63) - 1
NAN, INF = float("nan"), float("inf")
NCHW_INPUT = make_noise(1, 3, 8, 8, dtype=np.float32)


def assert_rejected(model, inputs, code, message, megabytes=200):
    def run_model():
        with pytest.raises(PluginError, match=message) as exception_info:
            Plan(model, threads=1).run(*inputs)
        assert exception_info.value.code == code

    run_with_limits(run_model, megabytes=megabytes)


def make_nchw_model(body, **constants):
    return make_onnx_model("(float[N,C,H,W] x) => (float y)", body, **constants)


@pytest.mark.parametrize(
    ("body", "k", "code", "message"),
    [
        ("a = Neg(y) y = Neg(a)", 0, INVALID, "'y' is not an input, a constant or an output of an"),
        ("y = Resize(x,,,k)", [1, 3, INT64_MAX, INT64_MAX], LIMIT, "too large to address"),
        ("y = Resize(x,,k)", [1, 1, 3e38, 1], LIMIT, "too large"),
        ("y = Resize(x,,k)", [1, 1, INF, 1], INVALID, "scales holds inf"),
        ("y = Pad(x, k)", [0, 0, INT64_MAX, 0, 0, 0, INT64_MAX, 0], LIMIT, "too large to address"),
        ("y = Expand(x, k)", [1 << 32, 1 << 32, 1, 1, 1, 1], LIMIT, "too large to address"),
        ("y = Expand(x, k)", [1 << 30, 1, 1, 1], LIMIT, "more than max_memory"),
        ("y = ConstantOfShape(k)", [1 << 20, 1 << 20], LIMIT, "more than max_memory"),
        ("y = Reshape(x, k)", [1 << 62, 4, -1], LIMIT, "too large to address"),
        ("y = Reshape(x, k)", [1] * 8 + [-1], LIMIT, "at most 8 axes"),
        ("y = Gather(x, k)", -INT64_MAX - 1, INVALID, "is out of range"),
        ("i = Cast<to=7>(x) y = Gather(k, i)", [1.0], INVALID, r"index \d+ is out of range"),
        ("y = Split<num_outputs=1000000000000>(x)", 0, INVALID, "1000000000000"),
    ],
)
def test_invalid_sizes_and_indices_are_rejected(body, k, code, message):
    assert_rejected(make_nchw_model(body, k=k), [NCHW_INPUT], code, message)


@pytest.mark.parametrize(
    ("op", "parameters", "attributes", "message"),
    [
        ("RoiAlign", [np.float32([[0, 0, NAN, 4]]), [0]], {}, "boxes holds nan"),
        ("RoiAlign", [np.float32([[0, 0, 1e30, 4]]), [0]], {}, r"a corner at 1e\+30"),
        ("RoiAlign", [np.float32([[0, 0, 4, 4]]), [1]], {}, "box_index holds 1"),
        ("RoiAlign", [np.float32([[0, 0, 4, 4]]), [0]], {"spatial_scale": NAN}, "corner at -?nan"),
        ("CropAndResize", [np.float32([[0, INF, 1, 1]]), [0], [4, 4]], {}, "boxes holds inf"),
        ("CropAndResize", [np.float32([[0, 0, 1, 1]]), [-1], [4, 4]], {}, "box_index holds -1"),
        ("ImgCrop", [[2, 2, 9, 9], [0]], {}, "do not lie inside"),
        ("Erase", [[INT64_MAX, 0, INT64_MAX, 1]], {}, "do not lie inside"),
        ("Rotate", [], {"angle": INF}, "inf"),
        ("WarpAffineV2", [np.float32([1, 0, 0, 0, NAN, 0]), [4, 4]], {}, "matrix holds nan"),
        ("GaussianBlur", [], {"kernel_size": [3, 3], "sigma": [NAN, 1.0]}, "sigma is"),
        (
            "GaussianBlur",
            [],
            {"kernel_size": [INT64_MAX, 3], "sigma": [1.0, 1.0]},
            "kernel_size is",
        ),
        ("AdjustHue", [np.float32([NAN])], {}, "delta holds nan"),
    ],
)
def test_invalid_parameters_and_boxes_are_rejected(op, parameters, attributes, message):
    x = make_value_info("x", np.float32, NCHW_INPUT.shape, "NCHW")
    assert_rejected(
        make_single_op_graph(op, [x, *parameters], attributes), [NCHW_INPUT], INVALID, message
    )


@pytest.mark.parametrize("backends", ["fused,opencv", "opencv"])
@pytest.mark.parametrize("border", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_grid_sample_accepts_non_finite_coordinates(mode, border, backends):
    special_values = np.float32([NAN, INF, -INF, 3e38, -3e38, 2**31, 0])
    grid = np.stack(np.meshgrid(special_values, special_values), -1)[None]
    body = f'y = GridSample<mode="{mode}", padding_mode="{border}">(x, k)'
    (y,) = Plan(make_nchw_model(body, k=grid), backends=backends).run(np.full_like(NCHW_INPUT, 5))
    np.testing.assert_allclose(y[0, :, -1, -1], 5, rtol=1e-5)


LONG_SEQUENCE_NODES = "s0 = SequenceEmpty() " + " ".join(
    f"s{i + 1} = SequenceInsert(s{i}, x)" for i in range(5000)
)
IDENTITY_BODY = "<body = same (float[1] item) => (float[1] item) {}>"


@pytest.mark.parametrize(
    "iteration",
    [
        "",
        "longer = SequenceInsert(s4999, a)",
        "all = ConcatFromSequence<axis=0>(s5000)",
        f"mapped = SequenceMap{IDENTITY_BODY}(s5000)",
        " ".join(f"a{i} = Identity(a)" for i in range(5000)),
    ],
    ids=["empty", "sequence copy", "sequence concat", "sequence map", "many nodes"],
)
def test_an_infinite_loop_exceeds_the_unroll_limit(iteration):
    model = make_onnx_model(
        "(float[1] x) => (float[1] y)",
        f"""{LONG_SEQUENCE_NODES} y = Loop(, yes, x) <body = b (int64 i, bool go, float[1] a)
                => (bool go, float[1] a) {{ {iteration} }}>""",
        yes=True,
    )
    assert_rejected(model, [np.float32([1])], LIMIT, "unrolled, the graph has more than", 1500)


def test_ten_million_boxes_exceed_the_unroll_limit():
    body = """n = Concat<axis=0>(k, four) boxes = ConstantOfShape(n)
              index = ConstantOfShape<value=int64[1] {0}>(k) y = RoiAlign(x, boxes, index)"""
    model = make_nchw_model(body, k=[10_000_000], four=[4])
    assert_rejected(model, [NCHW_INPUT], LIMIT, "unrolled, the graph has more than", 2000)


def test_the_samples_of_a_box_count_as_memory():
    body = "y = RoiAlign<sampling_ratio=1024, output_height=1000000>(x, k, zero)"
    model = make_nchw_model(body, k=[[0.0, 0, 7, 7]], zero=[0])
    assert_rejected(model, [NCHW_INPUT], LIMIT, "more than max_memory")


@pytest.mark.parametrize("make_model", [make_nested_loops, make_nested_functions])
@pytest.mark.parametrize("options", [{}, {"max_nesting": 2}, {"max_nesting": 128}], ids=str)
def test_the_nesting_limit(make_model, options):
    max_nesting = options.get("max_nesting", 64)
    x = make_noise(2, 3, dtype=np.float32)
    np.testing.assert_array_equal(Plan(make_model(max_nesting), **options).run(x)[0], -x)
    for compile_model in Plan, explain:
        with pytest.raises(PluginError, match=r"nest .* deep, .* max_nesting") as exception_info:
            compile_model(make_model(max_nesting + 1), **options)
        assert exception_info.value.code == LIMIT


def test_a_function_that_copies_its_attribute_many_times():
    attribute_references = " ".join(
        f"c{i} = Constant<value_floats: floats = @k>()" for i in range(20_000)
    )
    model = make_function_model(
        "y = local.f(x)", [f"f <k> (x) => (y) {{ {attribute_references} y = Neg(x) }}"]
    )
    model.graph.node[0].attribute.append(helper.make_attribute("k", [0.0] * 100_000))
    assert_rejected(model, [], LIMIT, "the model's inlined functions exceed the maximum", 600)


def test_sizes_that_overflow_are_rejected_at_compile_time():
    with pytest.raises(PluginError, match=r"input 'x': shape .* is too large to address"):
        explain(make_single_op_graph("Neg", [make_value_info("x", np.float32, [1 << 53, 1 << 53])]))
    with pytest.raises(PluginError, match=r"\(Resize\): shape .* is too large to address"):
        explain(make_nchw_model("a = Resize(x,,,k) y = Neg(a)", k=[1, 3, 1 << 32, 1 << 32]))


def test_a_constant_with_no_data_and_a_negative_size():
    graph = make_single_op_graph("Neg", [np.int64([1])])
    graph.constants[0].ClearField("data")
    graph.constants[0].shape[0] = -2
    with pytest.raises(PluginError, match=r"shape \[-2\] has a negative size"):
        explain(graph)


def test_a_computed_size_of_zero_copies_the_inputs():
    body = "s = Shape(other) y = Reshape(x, s)"
    plan = Plan(
        make_onnx_model("(float[9] x, float[N] other) => (float y)", body), shape="other=0~3"
    )
    assert plan.run(np.zeros(9, np.float32), np.zeros(0, np.float32))[0].shape == (9,)


def test_a_declined_node_in_a_body_is_explained():
    graph = dvpp_pb2.Graph(inputs=[make_value_info("x", np.int64, [])], outputs=["y"])
    body = graph.nodes.add(op="Loop", inputs=["x", ""], outputs=["y"]).body
    body.inputs.extend(dvpp_pb2.ValueInfo(name=name) for name in ("iteration", "condition"))
    body.outputs.extend(["condition", "z"])
    body.nodes.add(op="Relu", inputs=["iteration"], outputs=["z"], declined="it is a layer")
    assert explain(graph)["nodes"][0]["backend"] == "depends"
    assert_rejected(graph, [], UNSUPPORTED, "it is a layer")


def write_external_data_model(path, location, shape=(1,)):
    model = make_nchw_model("y = Add(x, k)")
    tensor = model.graph.initializer.add(name="k", data_type=1, dims=shape, data_location=1)
    tensor.external_data.add(key="location", value=location)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(model.SerializeToString())
    return path


@pytest.mark.parametrize(
    ("location", "code", "message"),
    [
        ("absent/../link", INVALID, "outside the model's directory"),
        ("absent/../../w", INVALID, "outside the model's directory"),
        ("loop", IO, "cannot read loop: Too many levels"),
        ("n" * 5000, IO, "File name too long"),
    ],
    ids=range(4),
)
def test_invalid_external_data_paths_are_rejected(tmp_path, location, code, message):
    path = write_external_data_model(tmp_path / "model" / "m.onnx", location)
    (tmp_path / "w").write_bytes(bytes(4))
    (path.parent / "link").symlink_to(tmp_path / "w")
    (path.parent / "loop").symlink_to("loop")
    assert_rejected(path, [NCHW_INPUT], code, message)


def test_oversized_external_data_is_rejected(tmp_path):
    with (tmp_path / "w").open("wb") as sparse_file:
        sparse_file.truncate(4 << 30)
    path = write_external_data_model(tmp_path / "m.onnx", "w", [1 << 30])
    assert_rejected(path, [NCHW_INPUT], LIMIT, "the model's external data exceeds the maximum")
