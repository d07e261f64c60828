"""JPEG files through whole graphs: corruption under a crop, padding before markers, and threads."""

import io
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from tests.support.graphs import make_onnx_model
from tests.support.image_files import decode_as_input, decode_with_pillow, encode_image
from tests.support.plugin import ROOT, Plan, PluginError

ROCKET_JPEG = (ROOT / "examples" / "rocket.jpg").read_bytes()
ROCKET_IMAGE = Image.open(io.BytesIO(ROCKET_JPEG))


def make_crop_plan(top, left, bottom, right, **options):
    """Crops the input and converts it to planes."""
    body = f"""
        starts = Constant<value_ints = [{top}, {left}]>()
        ends = Constant<value_ints = [{bottom}, {right}]>()
        crop = Slice(x, starts, ends)
        y = Transpose<perm = [2, 0, 1]>(crop)"""
    return Plan(make_onnx_model("(uint8[H,W,3] x) => (uint8 y)", body), **options)


@pytest.mark.parametrize("backends", ["fused,opencv", "opencv"])
def test_a_removed_span_gives_the_same_error_under_a_crop(backends):
    plan = make_crop_plan(0, 0, 16, 16, backends=backends)
    corrupt_files = [ROCKET_JPEG[:40000] + ROCKET_JPEG[44096:]]
    corrupt_files += [ROCKET_JPEG[:i] + ROCKET_JPEG[i + 512 :] for i in range(2000, 102000, 1000)]
    for file in corrupt_files:
        with pytest.raises(PluginError, match="corrupt data") as full_decode_error:
            decode_as_input(file)
        with pytest.raises(PluginError) as crop_error:
            plan.run(file)
        assert str(crop_error.value) == str(full_decode_error.value)


def test_a_zero_filled_download_is_an_error():
    file = ROCKET_JPEG[: len(ROCKET_JPEG) // 2].ljust(len(ROCKET_JPEG), b"\0")
    with pytest.raises(PluginError, match="no end-of-image marker"):
        make_crop_plan(0, 0, 16, 16).run(file)


@pytest.mark.parametrize("padding", [bytes(4), bytes(240), b"\x5a", bytes(range(40, 57))])
@pytest.mark.parametrize("is_progressive", [False, True])
def test_padding_before_markers_is_ignored(padding, is_progressive):
    file = encode_image(ROCKET_IMAGE, "JPEG", progressive=is_progressive, restart_marker_rows=1)
    padded_file = re.sub(rb"\xff[\xd0-\xd7\xd9]", lambda marker: padding + marker[0], file)
    assert_array_equal(decode_as_input(padded_file), decode_with_pillow(file))


@pytest.mark.parametrize("thread_count", [1, 2, 5])
@pytest.mark.parametrize("is_progressive", [False, True])
def test_a_fused_crop_has_pillows_pixels_on_any_number_of_threads(thread_count, is_progressive):
    file = encode_image(ROCKET_IMAGE.resize((1200, 900)), "JPEG", progressive=is_progressive)
    plan = make_crop_plan(131, 77, 801, 1100, threads=thread_count, backends="fused")
    expected = np.moveaxis(decode_with_pillow(file)[131:801, 77:1100], 2, 0)
    assert_array_equal(plan.run(file)[0], expected)
