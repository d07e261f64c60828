import io
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading

import dvpp_engine
import numpy as np
import onnx
import pytest
from dvpp_engine import InvalidError, Session
from PIL import Image

from tests.support import ort, plugin
from tests.support.graphs import make_noise, make_onnx_model, make_single_op_graph, make_value_info

HALF_SIZE_MODEL = make_onnx_model(
    "(uint8[H, W, 3] image) => (float[3, H, W] y)",
    "f = Cast<to=1>(image)  h = Mul(f, half)  y = Transpose<perm=[2, 0, 1]>(h)",
    half=0.5,
)
SUM_AND_DIFFERENCE_MODEL = make_onnx_model(
    "(int32[N] a, int32[N] b) => (int32[N] sum, int32[N] difference)",
    "sum = Add(a, b)  difference = Sub(a, b)",
)


def compute_half_size_image(image):
    return image.transpose(2, 0, 1) / np.float32(2)


def encode_png(image):
    Image.fromarray(image).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


class DlpackArray:
    """An array of another library, which supports only DLPack."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


def test_a_model_is_a_path_or_its_content(tmp_path):
    path, image = tmp_path / "model.onnx", make_noise(5, 7, 3)
    onnx.save(HALF_SIZE_MODEL, path)
    for model in (
        path,
        str(path),
        path.read_bytes(),
        bytearray(path.read_bytes()),
        HALF_SIZE_MODEL,
    ):
        session = Session(model)
        assert (session.input_names, session.output_names) == (("image",), ("y",))
        np.testing.assert_array_equal(
            session.run([image])[0], compute_half_size_image(image), strict=True
        )


def test_a_model_can_be_a_graph_message():
    image = make_noise(5, 7, 3)
    graph = make_single_op_graph("Invert", [make_value_info("x", np.uint8, image.shape, "NHWC")])
    np.testing.assert_array_equal(Session(graph).run(image)[0], 255 - image)
    assert dvpp_engine.explain(graph)["nodes"][0]["op"] == "Invert"


def test_inputs_are_passed_by_name_or_by_position():
    session, a, b = Session(SUM_AND_DIFFERENCE_MODEL), np.int32([5, 7]), np.int32([1, 2])
    for inputs in ({"b": b, "a": a}, [a, b], (a, b), [[5, 7], (1.0, 2.0)]):
        assert [array.tolist() for array in session.run(inputs)] == [[6, 9], [4, 5]]


def test_every_image_input_type_gives_the_same_result(tmp_path):
    image, path = make_noise(9, 11, 3), tmp_path / os.fsdecode(b"caf\xe9.png")
    path.write_bytes(file := encode_png(image))
    read_only_image = image.copy()
    read_only_image.flags.writeable = False
    image_inputs = [
        read_only_image,
        DlpackArray(image),
        Image.fromarray(image),
        memoryview(image),
        path,
        str(path),
    ]
    for image_input in [*image_inputs, file, bytearray(file), memoryview(file)]:
        np.testing.assert_array_equal(
            Session(HALF_SIZE_MODEL).run(image_input)[0], compute_half_size_image(image)
        )
    palette_image = Image.fromarray(image).quantize(8)
    expected = compute_half_size_image(np.asarray(palette_image.convert("RGB")))
    np.testing.assert_array_equal(Session(HALF_SIZE_MODEL).run(palette_image)[0], expected)


@pytest.mark.parametrize("wrap", [lambda view: view, DlpackArray])
def test_strided_views(wrap):
    base_array, session = make_noise(20, 30, 4), Session(HALF_SIZE_MODEL)
    views = [
        base_array[2:17, 3:, :3],
        base_array[::-1, ::-2, 2::-1],
        base_array[..., 1:].transpose(1, 0, 2),
    ]
    for view in [*views, np.broadcast_to(base_array[..., :1], (20, 30, 3))]:
        np.testing.assert_array_equal(session.run(wrap(view))[0], compute_half_size_image(view))


def test_an_input_is_not_copied():
    """A copy of this broadcast view would need three terabytes."""
    corner_crop_model = make_onnx_model(
        "(uint8[H, W, 3] x) => (y)", "y = Slice(x, a, b)", a=[0, 0], b=[2, 2]
    )
    huge_image = np.broadcast_to(np.uint8(7), (10**6, 10**6, 3))
    assert Session(corner_crop_model).run(huge_image)[0].tolist() == np.full((2, 2, 3), 7).tolist()


@pytest.mark.parametrize("code", "?bBhHiIlLefd")
def test_every_type_in_either_byte_order(code):
    array = make_noise(2, 3, dtype=code)
    name = onnx.TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(array.dtype))
    session = Session(make_onnx_model(f"({name.lower()}[2, 3] x) => (y)", "y = Transpose(x)"))
    for value in (array, array.astype(array.dtype.newbyteorder())):
        np.testing.assert_array_equal(session.run(value)[0], array.T, strict=True)


def test_scalars_and_empty_arrays():
    (y,) = Session(make_onnx_model("(float x) => (y)", "y = Neg(x)")).run(2)
    assert (y.shape, y.dtype, y) == ((), np.float32, -2)
    assert [array.shape for array in Session(SUM_AND_DIFFERENCE_MODEL).run([[], []])] == [
        (0,),
        (0,),
    ]


def test_an_output_is_writable_and_outlives_its_session():
    image = make_noise(4, 5, 3)
    (y,) = Session(HALF_SIZE_MODEL).run(image)
    np.from_dlpack(y)[0] += 1
    np.testing.assert_array_equal(y[0], compute_half_size_image(image)[0] + 1)


def test_out_is_written_and_returned():
    session, image = Session(HALF_SIZE_MODEL), make_noise(6, 8, 3)
    for wrap_out in (lambda y: y, lambda y: [y], lambda y: {"y": y}):
        y = np.zeros((3, 6, 8), np.float32)
        assert session.run(image, out=wrap_out(y))[0] is y
        np.testing.assert_array_equal(y, compute_half_size_image(image))


@pytest.mark.parametrize("wrap", [lambda view: view, DlpackArray])
@pytest.mark.parametrize("part", [np.s_[3:, :, :], np.s_[::-2, :, :]])
def test_out_may_be_a_view(wrap, part):
    image, canvas, expected = make_noise(6, 8, 3), np.ones((6, 6, 8), "f"), np.ones((6, 6, 8), "f")
    Session(HALF_SIZE_MODEL).run(image, out=wrap(canvas[part]))
    expected[part] = compute_half_size_image(image)
    np.testing.assert_array_equal(canvas, expected)


def test_out_may_alias_an_input_or_omit_an_output():
    a, b = np.arange(100, dtype=np.int32), np.ones(100, np.int32)
    total, difference = Session(SUM_AND_DIFFERENCE_MODEL).run([a, b], out={"sum": a})
    assert total is a
    assert (a.tolist(), difference.tolist()) == (list(range(1, 101)), list(range(-1, 99)))


@pytest.mark.parametrize(
    ("inputs", "out", "message"),
    [
        ({"a": [1]}, None, r"the inputs are \['a'\], needs \['a', 'b'\]"),
        ({"a": [1], "b": [1], "c": [1]}, None, r"the inputs are \['a', 'b', 'c'\]"),
        ([[1]], None, r"inputs has 1 values, needs \['a', 'b'\]"),
        ([[1], None], None, "input 'b': is a NoneType, needs an array"),
        ([[1], [1.5]], None, "input 'b': contains 1.5, which int32 cannot"),
        ([[1], [2**40]], None, "input 'b': contains 1099511627776"),
        ([[1], np.ones(1, complex)], None, "input 'b': is a complex128 array"),
        ([[1], np.ones(1)], None, r"input 'b': is float64 \[1\], needs int32"),
        ([[1], "a\0b"], None, "input 'b': the path .* contains a null byte"),
        ([[1], [1]], [np.int32([0])], "out has 1 arrays, needs 2"),
        (
            [[1], [1]],
            {"total": None},
            r"out has \['total'\], needs a subset of \['sum', 'difference'\]",
        ),
        ([[1], [1]], [None, np.int32([0, 0])], r"out\[1\] is int32 \[2\], needs int32 \[1\]"),
        ([[1], [1]], [np.int64([0]), None], r"out\[0\] is int64 \[1\], needs int32 \[1\]"),
        ([[1], [1]], [np.broadcast_to(np.int32(0), 1), None], r"out\[0\] needs a writable"),
    ],
)
def test_invalid_arguments_raise_and_leave_the_session_usable(inputs, out, message):
    session = Session(SUM_AND_DIFFERENCE_MODEL)
    with pytest.raises(InvalidError, match=message):
        session.run(inputs, out=out)
    assert session.run([[2], [1]])[0].tolist() == [3]


def test_errors_derive_from_builtin_exceptions(tmp_path):
    with pytest.raises(OSError, match=r"absent\.onnx: No such file"):
        Session(tmp_path / "absent.onnx")
    with pytest.raises(ValueError, match="there is no option 'thread'") as exception_info:
        Session(HALF_SIZE_MODEL, thread=1)
    assert str(pickle.loads(pickle.dumps(exception_info.value))) == str(exception_info.value)
    with pytest.raises(dvpp_engine.UnsupportedError, match="no op Softplus"):
        Session(make_onnx_model("(float[2] x) => (y)", "y = Softplus(x)"))
    with pytest.raises(dvpp_engine.LimitError, match="max_pixels"):
        Session(HALF_SIZE_MODEL, max_pixels=10).run(encode_png(make_noise(4, 4, 3)))
    (tmp_path / "large.png").write_bytes(bytes(1001))
    with pytest.raises(dvpp_engine.LimitError, match=r"large\.png has 1001 bytes"):
        Session(HALF_SIZE_MODEL, max_memory=1000).run(tmp_path / "large.png")
    with pytest.raises(dvpp_engine.FileError, match=r"caf\\xe9\.png: No such file"):
        Session(HALF_SIZE_MODEL).run(tmp_path / os.fsdecode(b"caf\xe9.png"))


@pytest.mark.parametrize(
    "shape", ["image=8~64,?,3", {"image": [(8, 64), None, 3]}, [(8, 64), (0, None), 3]]
)
def test_options_match_the_command_line_flags(shape):
    session = Session(HALF_SIZE_MODEL, shape=shape, backends=["opencv"], threads=1, soc=None)
    session.run(make_noise(8, 8, 3))
    report = session.explain()
    assert report["inputs"][0]["shape"] == [[8, 64], [0, None], 3]
    assert report["nodes"][-1]["runs"] == {"opencv": 1}


def test_explain_accepts_a_network_and_a_soc():
    network_path = plugin.ROOT / "tests/models/preproc_cnn_dy.onnx"
    report = dvpp_engine.explain(network_path, soc="Ascend910B4")
    assert {"dvpp", "none"} & {node["backend"] for node in report["nodes"]}
    assert report == plugin.explain(network_path, soc="Ascend910B4")


def test_a_pickle_needs_no_file_and_keeps_the_options(tmp_path):
    onnx.save(HALF_SIZE_MODEL, path := tmp_path / "model.onnx")
    pickled_session = pickle.dumps(Session(path, channel_order="bgr"))
    path.unlink()
    image = make_noise(5, 6, 3)
    np.testing.assert_array_equal(
        pickle.loads(pickled_session).run(encode_png(image))[0],
        compute_half_size_image(image)[::-1],
    )


def assert_session_runs(session, image):
    np.testing.assert_array_equal(session.run(image)[0], compute_half_size_image(image))
    np.testing.assert_array_equal(
        session.run_batch([image] * 3)[0][2], compute_half_size_image(image)
    )


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
@pytest.mark.parametrize(("method", "children"), [("fork", 20), ("spawn", 1)])
def test_a_child_process_runs_a_session_concurrently_with_its_parent(method, children):
    session, image, stop_event = (
        Session(HALF_SIZE_MODEL, threads=2),
        make_noise(300, 400, 3),
        threading.Event(),
    )

    def run_until_stopped():
        while not stop_event.is_set():
            session.run_batch([image[: 1 + i] for i in range(20)], join=None)

    thread = threading.Thread(target=run_until_stopped)
    thread.start()
    try:
        for _ in range(children):
            context = multiprocessing.get_context(method)
            child = context.Process(target=assert_session_runs, args=(session, image), daemon=True)
            child.start()
            child.join(120)
            assert child.exitcode == 0
    finally:
        stop_event.set()
        thread.join()


@pytest.mark.parametrize("call", [Session.run, Session.run_batch])
def test_the_gil_is_released(call):
    """With a long switch interval, the main thread runs only if the worker releases the GIL."""
    session, image, stop_requests, output_counts = (
        Session(HALF_SIZE_MODEL, threads=1),
        make_noise(500, 500, 3),
        [],
        [],
    )

    def run_until_stopped():
        while not stop_requests and len(output_counts) < 1000:
            output_counts.append(len(call(session, [image])))

    switch_interval, thread = sys.getswitchinterval(), threading.Thread(target=run_until_stopped)
    sys.setswitchinterval(1000)
    try:
        thread.start()
        stop_requests.append(True)
        thread.join()
    finally:
        sys.setswitchinterval(switch_interval)
    assert len(output_counts) < 1000


DAEMON_PROGRAM = """
import sys, threading
import dvpp_engine, numpy as np

session, started = dvpp_engine.Session(sys.argv[1]), threading.Event()

def run_forever():
    while True:
        session.run(np.zeros((1000, 1500, 3), np.uint8))
        started.set()

threading.Thread(target=run_forever, daemon=True).start()
started.wait()
"""


def test_python_exits_while_a_daemon_thread_runs_a_session():
    command = [sys.executable, "-c", DAEMON_PROGRAM, plugin.ROOT / "examples" / "imagenet.onnx"]
    environment_variables = dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path))
    for _ in range(3):
        assert subprocess.run(command, env=environment_variables, timeout=120).returncode == 0


def test_onnx_runtime_loads_the_same_library():
    assert os.path.samefile(dvpp_engine.get_library_path(), plugin.LIBRARY_PATH)
    image = make_noise(4, 5, 3)
    session = ort.create_session(HALF_SIZE_MODEL)
    assert session.get_providers()[0] == dvpp_engine.get_ep_name()
    np.testing.assert_array_equal(
        ort.run_session(session, image)[0], compute_half_size_image(image)
    )


def test_a_list_feeds_a_sequence_input(tmp_path):
    model = make_onnx_model(
        "(seq(uint8[H, W, 3]) images) => (y)",
        """all = SequenceMap<body = g (uint8[H, W, 3] x) => (c) { c = Slice(x, a, b) }>(images)
        y = ConcatFromSequence<axis=0, new_axis=1>(all)""",
        a=[0, 0],
        b=[2, 2],
    )
    session, images = Session(model), [make_noise(3 + i, 9 - i, 3, seed=i) for i in range(3)]
    (path := tmp_path / "image.png").write_bytes(encode_png(images[2]))
    (y,) = session.run({"images": [images[0], encode_png(images[1]), path]})
    np.testing.assert_array_equal(y, [image[:2, :2] for image in images])
    with pytest.raises(InvalidError, match="input 'images': is a ndarray, needs a list"):
        session.run(images[0])
