import io

import dvpp_engine
import numpy as np
import pytest
from dvpp_engine import InvalidError, Session
from PIL import Image

from tests.python.test_session import (
    HALF_SIZE_MODEL,
    SUM_AND_DIFFERENCE_MODEL,
    compute_half_size_image,
    encode_png,
)
from tests.support.graphs import make_noise, make_onnx_model

CORNER_CROP_MODEL = make_onnx_model(
    "(uint8[H, W, 3] x) => (y)",
    "c = Slice(x, a, b)  y = Unsqueeze(c, first)",
    a=[0, 0],
    b=[8, 8],
    first=[0],
)
with_thread_counts = pytest.mark.parametrize("threads", [1, 2, 5])


@with_thread_counts
def test_mixed_sizes_and_formats(tmp_path, threads):
    items, expected = [], []
    for i, file_format in enumerate(["JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM"] * 3):
        Image.fromarray(make_noise(20 + 3 * i, 90 - i, 3, seed=i)).save(
            path := tmp_path / str(i), file_format
        )
        pixels = np.asarray(Image.open(path))
        items.append([path, path.read_bytes(), pixels][i // 6])
        expected.append(pixels[:8, :8])
    (batch,) = Session(CORNER_CROP_MODEL, threads=threads).run_batch(iter(items))
    np.testing.assert_array_equal(batch, np.stack(expected), strict=True)


@with_thread_counts
def test_each_join_mode(threads):
    session = Session(HALF_SIZE_MODEL, threads=threads)
    same_size_images = [make_noise(4, 6, 3, seed=seed) for seed in range(7)]
    results = [compute_half_size_image(image) for image in same_size_images]
    np.testing.assert_array_equal(session.run_batch(same_size_images)[0], np.stack(results))
    np.testing.assert_array_equal(
        session.run_batch(same_size_images, join="concat")[0], np.vstack(results)
    )

    mixed_size_images = [
        make_noise(2, 9, 3),
        make_noise(5, 9, 3),
        make_noise(0, 4, 3),
        make_noise(4, 1, 3),
    ]
    expected = np.zeros((4, 3, 5, 9), np.float32)
    for i, (item_results,) in enumerate(session.run_batch(mixed_size_images, join=None)):
        np.testing.assert_array_equal(item_results, compute_half_size_image(mixed_size_images[i]))
        expected[i, :, : item_results.shape[1], : item_results.shape[2]] = compute_half_size_image(
            mixed_size_images[i]
        )
    out = np.ones((12, 5, 9), np.float32)
    assert session.run_batch(mixed_size_images, join="pad", out=out)[0] is out
    np.testing.assert_array_equal(out, expected.reshape(12, 5, 9))


def test_several_inputs_and_outputs():
    session, items = (
        Session(SUM_AND_DIFFERENCE_MODEL),
        [{"a": [5, 6], "b": [1, 2]}, [[9], [4]], [[], []]],
    )
    joined_result = session.run_batch(items, join="concat")
    assert [array.tolist() for array in joined_result] == [[6, 8, 13], [4, 4, 5]]
    item_results = session.run_batch(items, join=None)
    assert [[array.tolist() for array in item] for item in item_results[:2]] == [
        [[6, 8], [4, 4]],
        [[13], [5]],
    ]


def test_a_batch_is_written_into_out():
    images, out = make_noise(5, 10, 10, 3), np.zeros((5, 8, 8, 3), np.uint8)
    assert Session(CORNER_CROP_MODEL).run_batch(images, out=out)[0] is out
    np.testing.assert_array_equal(out, images[:, :8, :8])
    with pytest.raises(InvalidError, match=r"is uint8 \[5, 8, 8, 3\], needs uint8 \[4, 8, 8, 3\]"):
        Session(CORNER_CROP_MODEL).run_batch(images[:4], out=out)


@with_thread_counts
def test_the_error_names_the_first_failing_item(tmp_path, threads):
    session, valid_item = (
        Session(CORNER_CROP_MODEL, threads=threads),
        encode_png(make_noise(30, 30, 3)),
    )
    Image.fromarray(make_noise(400, 400, 3)).save(file := io.BytesIO(), "PNG")
    (tmp_path / "cut.png").write_bytes(file.getvalue()[:-200])
    for invalid_item, error, message in [
        (tmp_path / "cut.png", InvalidError, r"^item 3: \S+/cut\.png: "),
        (tmp_path / "absent.png", dvpp_engine.FileError, r"^item 3: .*absent\.png: No such file"),
        (b"not an image", InvalidError, "^item 3: input 'x': "),
        (
            make_noise(4, 4, 3),
            InvalidError,
            r"^item 3: output 'y' is \[1, 4, 4, 3\], but for item 0",
        ),
    ]:
        for _ in range(10):
            with pytest.raises(error, match=message):
                session.run_batch(
                    [valid_item, valid_item, valid_item, invalid_item, b"", valid_item, b""]
                )
    with pytest.raises(InvalidError, match=r"^item 1: input 'x': is a NoneType"):
        session.run_batch([valid_item, None])
    assert session.run_batch([valid_item, valid_item])[0].shape == (2, 8, 8, 3)


def test_batches_that_cannot_be_joined():
    session = Session(HALF_SIZE_MODEL)
    assert session.run_batch([], join=None) == []
    with pytest.raises(InvalidError, match="the batch is empty"):
        session.run_batch([])
    with pytest.raises(InvalidError, match=r"item 1: output 'y' is \[3, 2, 3\], but for item 0"):
        session.run_batch([make_noise(2, 2, 3), make_noise(2, 3, 3)], join="concat")
    with pytest.raises(InvalidError, match="join is 'zip'"):
        session.run_batch([make_noise(2, 2, 3)], join="zip")
    with pytest.raises(InvalidError, match="items is a str"):
        session.run_batch("photo.jpg")
    with pytest.raises(InvalidError, match="'y' is a scalar"):
        Session(make_onnx_model("(float x) => (y)", "y = Neg(x)")).run_batch([1, 2], join="pad")


@pytest.mark.parametrize("join", ["stack", "pad", None])
def test_max_memory_bounds_the_whole_batch(join):
    session, image = (
        Session(HALF_SIZE_MODEL, max_memory=1 << 20, threads=1),
        make_noise(100, 100, 3),
    )
    session.run_batch([image] * 4, join=join)
    with pytest.raises(dvpp_engine.LimitError, match="the batch of 9 items needs more than"):
        session.run_batch([image] * 9, join=join)
