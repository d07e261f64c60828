"""The plugin as an execution provider of ONNX Runtime."""

import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from PIL import Image

from tests.support import ort
from tests.support.graphs import make_noise, make_onnx_model
from tests.support.plugin import LIBRARY_PATH, ROOT

ROCKET_PATH = ROOT / "examples" / "rocket.jpg"
HALF_SIZE_MODEL = make_onnx_model(
    "(uint8[1,H,W,3] x) => (uint8 y)", 'y = Resize<mode="linear">(x,,,s)', s=[1, 300, 400, 3]
)
BRANCH_TEMPLATE = 'b () => (float[1,1,?,?] z) {{ z = Resize<mode="nearest">(big, , {}) }}'
BRANCHING_MODEL = make_onnx_model(
    "(uint8[1,1,H,W] x, bool small) => (float[1,1,?,?] y)",
    f"""floats = Cast<to=1>(x)  big = Resize<mode="nearest">(floats, , twice)
        y = If<then_branch={BRANCH_TEMPLATE.format("half")},
               else_branch={BRANCH_TEMPLATE.format("twice")}>(small)""",
    twice=[1.0, 1, 2, 2],
    half=[1, 1, 0.5, 0.5],
)


def assert_half_size_output(session, pixels):
    (actual,) = ort.run_session(session, pixels)
    assert abs(actual[0].astype(int) - cv2.resize(pixels[0], (400, 300))).max() <= 1


def run_without_provider(model, *inputs):
    source = model if not hasattr(model, "graph") else model.SerializeToString()
    return ort.run_session(onnxruntime.InferenceSession(source), *inputs)


def test_preprocessing_is_claimed_and_the_network_is_not():
    model = ROOT / "tests" / "models" / "preproc_cnn_dy.onnx"
    session = ort.create_session(model, disable_cpu_fallback=False)
    (group,) = ort.get_claimed_groups(session)
    assert (group.count("Resize"), group.count("Div")) == (1, 2)
    assert not {"Conv", "Add"} & set(group)
    for shape in [(240, 320), (501, 333)]:
        pixels = make_noise(1, *shape, 3)
        np.testing.assert_allclose(
            ort.run_session(session, pixels)[0], run_without_provider(model, pixels)[0], atol=1e-5
        )


def test_arithmetic_without_an_image_op_is_not_claimed():
    model = make_onnx_model("(float[N,8] x) => (float y)", "a = Mul(x, k) y = Relu(a)", k=2.0)
    assert ort.get_claimed_groups(ort.create_session(model, disable_cpu_fallback=False)) == []


def test_groups_are_convex():
    """The second decoder's bytes come from the first's pixels, through an unsupported node."""
    model = make_onnx_model(
        "(uint8[N] file) => (uint8 y)",
        """a = ImageDecoder(file)  low = ReduceMin<keepdims=0>(a)  zero = BitwiseXor(low, low)
           again = BitwiseOr(file, zero)  b = ImageDecoder<pixel_format="BGR">(again)
           y = Max(a, b)""",
    )
    session = ort.create_session(model, disable_cpu_fallback=False)
    assert sorted(map(sorted, ort.get_claimed_groups(session))) == [
        ["ImageDecoder", "Max"],
        ["ImageDecoder", "ReduceMin"],
    ]
    pixels = np.asarray(Image.open(ROCKET_PATH))
    (actual,) = ort.run_session(session, np.fromfile(ROCKET_PATH, np.uint8))
    np.testing.assert_array_equal(actual, np.maximum(pixels, pixels[..., ::-1]))


@pytest.mark.parametrize("domain", ["ai.onnx.contrib", "com.microsoft.extensions"])
def test_the_decoder_of_the_extensions_needs_no_library(domain):
    model = make_onnx_model("(uint8[N] file) => (uint8[H,W,3] y)", "y = custom.DecodeImage(file)")
    model.graph.node[0].domain = domain
    model.opset_import.append(helper.make_opsetid(domain, 1))
    (actual,) = ort.run_session(ort.create_session(model), np.fromfile(ROCKET_PATH, np.uint8))
    np.testing.assert_array_equal(actual, np.asarray(Image.open(ROCKET_PATH))[..., ::-1])


def test_a_corrupt_file_is_an_error_and_leaves_the_session_usable():
    session = ort.create_session(
        make_onnx_model("(uint8[N] file) => (uint8 y)", "y = ImageDecoder(file)")
    )
    with pytest.raises(InvalidArgument, match="ImageDecoder"):
        ort.run_session(session, np.fromfile(ROCKET_PATH, np.uint8)[:5000])
    file = io.BytesIO()
    Image.fromarray(make_noise(5, 7, 3)).save(file, "PNG")
    np.testing.assert_array_equal(
        ort.run_session(session, np.frombuffer(file.getvalue(), np.uint8))[0], make_noise(5, 7, 3)
    )


def test_an_unsupported_type_is_not_claimed():
    model = make_onnx_model("(string[2] x) => (string y)", "y = Concat<axis=0>(x, x)")
    session = ort.create_session(model, disable_cpu_fallback=False)
    assert ort.get_claimed_groups(session) == []
    assert ort.run_session(session, np.array(["a", "b"]))[0].tolist() == ["a", "b", "a", "b"]


def test_an_initializer_that_is_also_an_input_can_be_replaced():
    model = make_onnx_model("(float[2] x, float k) => (float[2] y)", "y = Mul(x, k)", k=2.0)
    session, x = ort.create_session(model), np.float32([1, 2])
    assert session.run(None, {"x": x})[0].tolist() == [2, 4]
    assert session.run(None, {"x": x, "k": np.array(5, np.float32)})[0].tolist() == [5, 10]


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_runs_share_the_threads_of_the_session(threads):
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    session = ort.create_session(HALF_SIZE_MODEL, settings=settings, threads=4)
    images = [make_noise(1, 600 + i, 800, 3, seed=i) for i in range(12)]
    with ThreadPoolExecutor(3) as executor:
        list(executor.map(lambda pixels: assert_half_size_output(session, pixels), images))


def test_the_options_are_those_of_the_command():
    with pytest.raises(Exception, match="there is no option 'bakends'"):
        ort.create_session(HALF_SIZE_MODEL, bakends="fused")
    with pytest.raises(Exception, match="free dimension override"):
        ort.create_session(HALF_SIZE_MODEL, shape="1,600,800,3")
    with pytest.raises(InvalidArgument, match="max_memory"):
        ort.run_session(
            ort.create_session(HALF_SIZE_MODEL, max_memory=100_000), make_noise(1, 600, 800, 3)
        )


def test_the_log_has_the_backend_of_each_node(capfd):
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 1
    ort.create_session(HALF_SIZE_MODEL, settings=settings)
    (row,) = (line for line in capfd.readouterr().err.splitlines() if "fused #0" in line)
    assert "Resize" in row
    assert "no CANN toolkit" in row


def test_a_node_runs_on_the_device(simulator):
    session = ort.create_session(HALF_SIZE_MODEL, backends="dvpp")
    assert_half_size_output(session, make_noise(1, 600, 800, 3))
    assert simulator["uploads"] == 1
    del session


@pytest.mark.parametrize("is_loaded_first", [True, False])
def test_the_plugin_loads_before_or_after_other_users_of_protobuf(is_loaded_first):
    other_imports = "import onnx, cv2"
    load_statement = (
        f"onnxruntime.register_execution_provider_library('dvpp', {str(LIBRARY_PATH.resolve())!r})"
    )
    program_lines = [
        "import onnxruntime",
        *([load_statement, other_imports] if is_loaded_first else [other_imports, load_statement]),
        "print([device.ep_name for device in onnxruntime.get_ep_devices()])",
    ]
    assert ort.NAME in subprocess.check_output(
        [sys.executable, "-c", "\n".join(program_lines)], text=True
    )


def test_cubic_samples_past_a_border_match_the_runtimes():
    model = make_onnx_model(
        "(float[1,2,5,6] x, float[1,9,9,2] grid) => (float[1,2,9,9] y)",
        'y = GridSample<mode="cubic", padding_mode="border">(x, grid)',
    )
    inputs = (
        make_noise(1, 2, 5, 6, dtype=np.float32),
        make_noise(1, 9, 9, 2, dtype=np.float32) / 80 - 1.6,
    )
    np.testing.assert_allclose(
        ort.run_session(ort.create_session(model), *inputs)[0],
        run_without_provider(model, *inputs)[0],
        atol=1e-3,
    )


def test_image_ops_inside_and_outside_a_branch():
    session, x = (
        ort.create_session(BRANCHING_MODEL, disable_cpu_fallback=False),
        make_noise(1, 1, 6, 8),
    )
    assert any("Cast" in group for group in ort.get_claimed_groups(session))
    np.testing.assert_array_equal(ort.run_session(session, x, np.array(True))[0], x)
    np.testing.assert_array_equal(
        ort.run_session(session, x, np.array(False))[0], x.repeat(4, 2).repeat(4, 3)
    )


def create_context_settings(path):
    settings = onnxruntime.SessionOptions()
    settings.add_session_config_entry("ep.context_enable", "1")
    settings.add_session_config_entry("ep.context_file_path", str(path))
    return settings


def test_an_ep_context_model_is_written_and_loads(tmp_path):
    model = make_onnx_model(
        "(uint8[1,1,H,W] x) => (float[1,1,?,?] activated, float[1,1,?,?] resized)",
        """floats = Cast<to=1>(x)  resized = Resize<mode="nearest">(floats, , scales)
           activated = Softsign(floats)""",
        scales=[1.0, 1, 2, 2],
    )
    path, x = tmp_path / "context.onnx", make_noise(1, 1, 6, 8)
    writing_session = ort.create_session(
        model, disable_cpu_fallback=False, settings=create_context_settings(path)
    )
    assert sorted(node.op_type for node in onnx.load(path).graph.node) == [
        "EPContext",
        "Softsign",
    ]
    loading_session = ort.create_session(str(path), disable_cpu_fallback=False)
    assert ort.get_claimed_groups(loading_session) == [["EPContext"]]
    for session in (writing_session, loading_session):
        activations, resized_image = ort.run_session(session, x)
        np.testing.assert_allclose(activations, x / (x + 1.0), rtol=1e-6)
        np.testing.assert_array_equal(resized_image, x.repeat(2, 2).repeat(2, 3))


def test_a_corrupt_ep_context_node_is_an_error(tmp_path):
    ort.create_session(
        HALF_SIZE_MODEL, settings=create_context_settings(path := tmp_path / "context.onnx")
    )
    model = onnx.load(path)
    (graph,) = (item for item in model.graph.node[0].attribute if item.name == "ep_cache_context")
    graph.s = b"\xff"
    with pytest.raises(InvalidArgument, match=r"ep_cache_context is not a dvpp\.proto\.Graph"):
        ort.create_session(model)


def test_ep_context_warns_about_groups_that_cannot_be_saved(tmp_path, capfd):
    path, x = tmp_path / "context.onnx", make_noise(1, 1, 6, 8)
    session = ort.create_session(
        BRANCHING_MODEL, disable_cpu_fallback=False, settings=create_context_settings(path)
    )
    log = capfd.readouterr().err
    assert "with ep.context_enable, ONNX Runtime cannot save a fused node in a subgraph" in log
    assert "whose If node captures an outer-scope initializer" in log
    assert ort.get_claimed_groups(session) == []
    np.testing.assert_array_equal(ort.run_session(session, x, np.array(True))[0], x)
