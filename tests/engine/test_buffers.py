"""Nothing is read or written outside the caller's buffers, whatever their size or address."""

import ctypes
import mmap

import dvpp_engine
import numpy as np
import pytest

from tests.support.goldens import CASES, assert_expected_outputs, build_case_graph
from tests.support.graphs import make_noise, make_onnx_model
from tests.support.image_files import FORMATS, PHOTO, decode_with_pillow, encode_image
from tests.support.plugin import ROOT, Plan, PluginError

PAGE_SIZE = mmap.PAGESIZE
mprotect = ctypes.CDLL(None).mprotect
mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
for_each_buffer_end = pytest.mark.parametrize("is_at_start", [False, True], ids=["end", "start"])
for_each_backend = pytest.mark.parametrize("backends", ["fused,opencv", "opencv"])


def copy_between_guard_pages(array, is_at_start):
    """Returns a copy whose start or end touches an inaccessible page."""
    usable_size = -(-array.nbytes // PAGE_SIZE) * PAGE_SIZE
    memory = np.frombuffer(mmap.mmap(-1, usable_size + 2 * PAGE_SIZE), np.uint8)
    for guard_offset in 0, PAGE_SIZE + usable_size:
        assert mprotect(memory.ctypes.data + guard_offset, PAGE_SIZE, 0) == 0
    offset = PAGE_SIZE if is_at_start else PAGE_SIZE + usable_size - array.nbytes
    copy = np.ndarray(array.shape, array.dtype, memory, offset)
    copy[...] = array
    return copy


def run_with_guard_pages(plan, inputs, is_at_start):
    return plan.run(
        *(copy_between_guard_pages(x, is_at_start) for x in inputs),
        relocate_output=lambda y: copy_between_guard_pages(y, is_at_start),
    )


@for_each_buffer_end
@for_each_backend
def test_every_op_stays_within_its_buffers(backends, is_at_start):
    for case in CASES:
        graph, arrays = build_case_graph(case, has_constant_parameters=False)
        outputs = run_with_guard_pages(Plan(graph, backends=backends), arrays, is_at_start)
        assert_expected_outputs(case, backends, outputs, case.tolerance)


@for_each_buffer_end
@for_each_backend
def test_every_small_width(backends, is_at_start):
    recipe = dvpp_engine.Recipe().resize((5, 37), like="opencv").flip().blur(3, 1.0)
    plan = Plan(recipe.to_json().encode(), backends=backends)
    for height, width in np.ndindex(2, 70):
        x = make_noise(height + 1, width + 1, 3)
        np.testing.assert_array_equal(run_with_guard_pages(plan, [x], is_at_start), plan.run(x))


# AVIF is excluded because its decoding is inexact.
@pytest.mark.parametrize("file_format", [name for name in FORMATS if name != "AVIF"])
def test_every_prefix_of_a_file(file_format):
    file = encode_image(PHOTO.crop((0, 0, 9, 9)), file_format)
    plan = Plan(make_onnx_model("(uint8[N] x) => (uint8 y)", "y = ImageDecoder(x)"))
    for length in range(len(file) + 1):
        try:
            (y,) = run_with_guard_pages(
                plan, [np.frombuffer(file[:length], np.uint8)], is_at_start=False
            )
        except PluginError:
            assert length < len(file)
        else:
            np.testing.assert_array_equal(y, decode_with_pillow(file))


@for_each_backend
@pytest.mark.parametrize("name", ["imagenet", "letterbox"])
def test_an_image_of_one_pixel(name, backends):
    plan = Plan(ROOT / "examples" / f"{name}.onnx", backends=backends)
    color = np.uint8([10, 120, 250])
    (single_pixel_result,), (multi_pixel_result,) = (
        plan.run(np.tile(color, (size, size, 1))) for size in (1, 300)
    )
    np.testing.assert_allclose(single_pixel_result, multi_pixel_result, atol=1e-4)


@for_each_backend
def test_every_image_op_accepts_an_empty_batch(backends):
    tested_ops = set()
    for case in CASES:
        x, expected = case.inputs[0], case.expected[0]
        if case.layout == "ND" or x.ndim != 4 or len(x) != 1 or expected.shape[:1] != (1,):
            continue
        graph, _ = build_case_graph(case, has_constant_parameters=True)
        if any(operand is not None and operand.ndim == 4 for operand in case.inputs[1:]):
            continue
        graph.inputs[0].shape.dims[0].min = 0
        try:
            (y,) = Plan(graph, backends=backends).run(x[:0])
        except PluginError as error:
            assert "box_index holds 0" in str(error) or "axis 0" in str(error), case.name
        else:
            assert (y.dtype, y.shape) == (expected.dtype, (0, *expected.shape[1:])), case.name
            tested_ops.add(case.op)
    assert len(tested_ops) > 25
