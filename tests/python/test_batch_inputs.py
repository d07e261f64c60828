"""File objects, iterators, array layouts, per-item errors and interrupts."""

import io
import itertools
import mmap
import os
import pickle
import signal
import tempfile
import threading

import dvpp_engine
import numpy as np
import pytest
from dvpp_engine import FileError, InvalidError, Processor, Recipe, Session
from PIL import Image

from tests.support.graphs import make_noise, make_onnx_model
from tests.support.plugin import ROOT

IDENTITY_MODEL = make_onnx_model("(uint8[H, W, 3] x) => (y)", "y = Identity(x)")
RGB_PIXELS = make_noise(5, 7, 3)


@pytest.fixture(scope="module")
def processor():
    return Processor(Recipe(layout="nhwc"))


def encode_png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_a_binary_file_object_is_an_image_file(processor, tmp_path):
    (path := tmp_path / "image.png").write_bytes(content := encode_png(RGB_PIXELS))
    read_end, write_end = os.pipe()
    os.write(write_end, content)
    os.close(write_end)
    with open(path, "rb") as file, open(read_end, "rb") as pipe:
        file.seek(10)
        mapped_file = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        for image in (io.BytesIO(content), file, pipe, mapped_file, [file, file]):
            np.testing.assert_array_equal(processor(image)["pixel_values"][-1], RGB_PIXELS)
        np.testing.assert_array_equal(Session(IDENTITY_MODEL).run(file)[0], RGB_PIXELS)
        assert file.tell() == 10


def test_a_text_file_or_a_closed_file_is_an_error(processor):
    with (
        open(ROOT / "examples/rocket.jpg") as file,
        tempfile.NamedTemporaryFile("w+") as temporary_file,
    ):
        for text_file in (file, temporary_file, io.StringIO("text")):
            with pytest.raises(InvalidError, match="text mode, needs binary mode"):
                processor(text_file)
    (closed_file := io.BytesIO()).close()
    with pytest.raises(FileError, match="closed file"):
        processor(closed_file)


def test_models_and_configs_can_be_file_objects():
    session = Session(io.BytesIO(IDENTITY_MODEL.SerializeToString()))
    np.testing.assert_array_equal(session.run(RGB_PIXELS)[0], RGB_PIXELS)
    with open(ROOT / "examples/resnet-50/preprocessor_config.json", "rb") as file:
        assert dvpp_engine.from_pretrained(file)(RGB_PIXELS)["pixel_values"].shape == (
            1,
            3,
            224,
            224,
        )
    with open(ROOT / "examples/preload.json", "rb") as file:
        assert dvpp_engine.preload(file, strict=True).explain()["entries"]


def refill_array():
    array = np.empty((5, 7, 3), np.uint8)
    for value in range(4):
        array[...] = value
        yield array


def refill_pillow_image():
    image = Image.new("RGB", (7, 5))
    for array in refill_array():
        image.frombytes(array.tobytes())
        yield image


def refill_bytearray():
    buffer = bytearray()
    for array in refill_array():
        buffer[:] = encode_png(array)
        yield buffer


def refill_file_object():
    file = io.BytesIO()
    for array in refill_array():
        file.seek(0)
        file.truncate()
        file.write(encode_png(array))
        yield file


class RefillingDataset:
    def __iter__(self):
        return refill_array()


@pytest.mark.parametrize(
    "create_iterable",
    [refill_array, refill_pillow_image, refill_bytearray, refill_file_object, RefillingDataset],
)
def test_an_iterator_may_reuse_its_buffer(processor, create_iterable):
    assert processor(create_iterable())["pixel_values"][:, 0, 0, 0].tolist() == [0, 1, 2, 3]
    assert Session(IDENTITY_MODEL).run_batch(create_iterable())[0][:, 0, 0, 0].tolist() == [
        0,
        1,
        2,
        3,
    ]


def test_an_iterator_may_reuse_its_dict_and_its_lists():
    def refill_item():
        item = {"a": np.int32([0]), "b": [0]}
        for value in range(3):
            item["a"][0] = item["b"][0] = value
            yield item

    session = Session(make_onnx_model("(int32[1] a, int32[1] b) => (y)", "y = Add(a, b)"))
    assert session.run_batch(refill_item())[0].tolist() == [0, 2, 4]


@pytest.mark.parametrize("boxes", [np.zeros((1, 4)), [[0, 0, 0, 0]]])
def test_an_iterator_may_reuse_its_boxes(boxes):
    def refill_boxes():
        for left in (0, 10, 20):
            boxes[0][:] = [left + 2, 2, left + 8, 8]
            yield boxes

    image = np.uint8([50, 100, 150]).repeat(10)[None].repeat(10, axis=0)
    crops = Processor(Recipe().crop_boxes(2))([image] * 3, boxes=refill_boxes())["pixel_values"]
    assert crops[:, 0, 0, 0].tolist() == [50, 100, 150]


def test_an_infinite_iterator_of_boxes_is_an_error():
    with pytest.raises(InvalidError, match="boxes has more than 2 values for 2 images"):
        Processor(Recipe().crop_boxes(2))([RGB_PIXELS] * 2, boxes=itertools.repeat([[0, 0, 2, 2]]))


def test_a_list_of_arrays_is_not_copied():
    """A copy of this broadcast view would need three terabytes."""
    huge_image = np.broadcast_to(np.uint8(7), (10**6, 10**6, 3))
    batch = Processor(Recipe().crop(0, 0, 2, 2))([huge_image] * 2)["pixel_values"]
    np.testing.assert_array_equal(batch, np.full((2, 3, 2, 2), 7))


@pytest.mark.parametrize("shape", [(3, 200, 3), (1, 8, 3), (3, 8, 1), (4, 8, 4)])
def test_an_ambiguous_array_needs_input_data_format(processor, shape):
    array = make_noise(*shape)
    with pytest.raises(InvalidError, match=r"item 0: .* is ambiguous; pass input_data_format="):
        processor(array)
    for data_format, pixels in [
        ("channels_last", array),
        ("channels_first", array.transpose(1, 2, 0)),
    ]:
        expected = np.broadcast_to(pixels[..., :3], (1, *pixels.shape[:2], 3))
        actual = processor(array, input_data_format=data_format)["pixel_values"]
        np.testing.assert_array_equal(actual, expected)
        (result,) = processor.each(array[None], input_data_format=data_format)
        np.testing.assert_array_equal(result["pixel_values"], expected)


@pytest.mark.parametrize(
    ("input_format", "shape", "data_format", "message"),
    [
        ("rgb", (5, 7, 3), "channels_first", "4 channels for input_data_format='channels_first'"),
        ("rgb", (5, 7, 3), "NHWC", "input_data_format is 'NHWC', needs 'channels_first' or"),
        ("rgb", (5, 7, 2), None, r"shape \[5, 7, 2\], needs 1, 3 or 4 channels"),
        ("gray", (5, 7, 3), None, "has 3 channels, but input='gray' needs 1"),
        ("gray", (5, 7, 4), None, "has 4 channels, but input='gray' needs 1"),
    ],
)
def test_an_array_with_the_wrong_channels_is_an_error(input_format, shape, data_format, message):
    with pytest.raises(InvalidError, match=message):
        Processor(Recipe(input_format))(make_noise(*shape), input_data_format=data_format)


@pytest.mark.parametrize("chroma_shapes", [[(6, 16)], [(6, 8, 2)], [(6, 8), (6, 8)]])
def test_separate_planes_are_not_frames(chroma_shapes):
    processor = Processor(Recipe("nv12").resize(4))
    planes = [make_noise(*shape) for shape in [(12, 16), *chroma_shapes]]
    for images in (tuple(planes), planes, iter(planes), planes * 2, [planes]):
        with pytest.raises(InvalidError, match="are the separate planes of a YUV frame"):
            processor(images)


def test_a_list_of_frames_is_a_batch():
    processor = Processor(Recipe("nv12").resize(4))
    for shapes in ([(12, 16)] * 2, [(12, 16), (6, 8)], [(12, 16), (6, 16), (18, 16)]):
        assert len(processor([make_noise(*shape) for shape in shapes])["pixel_values"]) == len(
            shapes
        )


@pytest.mark.parametrize("threads", [1, 3])
def test_return_errors_keeps_the_other_results(tmp_path, threads):
    images = [
        None,
        RGB_PIXELS,
        b"no image",
        encode_png(RGB_PIXELS),
        tmp_path / "absent.png",
        RGB_PIXELS,
    ]
    each_results = Processor(Recipe(layout="nhwc"), threads=threads).each(
        images, return_errors=True
    )
    batch_results = Session(IDENTITY_MODEL, threads=threads).run_batch(
        images, join=None, return_errors=True
    )
    for index in (1, 3, 5):
        np.testing.assert_array_equal(each_results[index]["pixel_values"][0], RGB_PIXELS)
        np.testing.assert_array_equal(batch_results[index][0], RGB_PIXELS)
    for results in (each_results, batch_results):
        for index, error_type in [(0, InvalidError), (2, InvalidError), (4, FileError)]:
            error = pickle.loads(pickle.dumps(results[index]))
            assert (type(error), error.item_index) == (error_type, index)
            assert str(error).startswith(f"item {index}: input ")


@pytest.mark.parametrize(
    "invalid_image", [b"no image", None, make_noise(3, 8, 3), make_noise(8, 8, 3)]
)
def test_a_raised_error_has_the_item_index(processor, invalid_image):
    with pytest.raises(InvalidError, match=r"^item 2: ") as exception_info:
        processor([RGB_PIXELS, RGB_PIXELS, invalid_image])
    assert pickle.loads(pickle.dumps(exception_info.value)).item_index == 2


def test_an_error_of_the_whole_call_has_no_item_index():
    with pytest.raises(InvalidError, match="return_errors requires join=None") as exception_info:
        Session(IDENTITY_MODEL).run_batch([RGB_PIXELS], return_errors=True)
    assert exception_info.value.item_index is None


def count_runs(session):
    return max(sum(node.get("runs", {}).values()) for node in session.explain()["nodes"])


@pytest.mark.parametrize(
    ("threads", "options"), [(1, {}), (2, {"join": None, "return_errors": True})]
)
def test_a_signal_cancels_a_batch_if_its_handler_raises(threads, options):
    """The first signal's handler returns, and the second raises KeyboardInterrupt."""
    session, item_count = Session(Recipe().resize(2), threads=threads), 50_000
    run_counts, is_finished = [], threading.Event()

    def handle_signal(*_):
        run_counts.append(count_runs(session))
        if len(run_counts) == 2:
            raise KeyboardInterrupt

    def wait_until(predicate):
        while not predicate() and not is_finished.wait(0.001):
            pass
        return not is_finished.is_set()

    def send_signals():
        if wait_until(lambda: count_runs(session) > 0):
            signal.raise_signal(signal.SIGINT)
        if wait_until(lambda: run_counts and count_runs(session) > run_counts[0]):
            signal.raise_signal(signal.SIGINT)

    previous_handler = signal.signal(signal.SIGINT, handle_signal)
    (sender_thread := threading.Thread(target=send_signals)).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            session.run_batch([make_noise(1000, 1000, 3)] * item_count, **options)
    finally:
        is_finished.set()
        sender_thread.join()
        signal.signal(signal.SIGINT, previous_handler)
    assert run_counts[0] < run_counts[1] <= count_runs(session) < item_count
    if threads == 1:
        assert count_runs(session) == run_counts[1]
    assert session.run_batch([RGB_PIXELS])[0].shape == (1, 3, 2, 2)
