"""Tests the number of page faults per run."""

import ctypes
import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from dvpp_engine import Recipe, Session

from tests.support.graphs import list_segment_backends, make_noise
from tests.support.plugin import ROOT
from tests.support.resource_limits import IS_SANITIZED

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="AddressSanitizer quarantines freed memory")

SINGLE_PASS_MODELS = {
    "classifier": ROOT / "examples" / "imagenet.onnx",
    "letterbox": ROOT / "examples" / "letterbox.onnx",
    "video": Recipe("nv12").resize(640, like="opencv").normalize(),
    "full size": Recipe().flip().pad(multiple=32).reverse_channels().normalize(),
    "blur": Recipe().blur(9, 2).normalize(),
    "hue": Recipe().hue(0.1).resize(224).normalize(),
}
MODELS = {**SINGLE_PASS_MODELS, "three passes": Recipe().blur(5, 1).rotate(10).contrast(1.2)}


def configure_allocator():
    """Makes malloc mmap each block of 16 KiB or more, which then faults once for each page."""
    pr_set_thp_disable, m_trim_threshold, m_top_pad, m_mmap_threshold = 41, -1, -2, -3
    libc = ctypes.CDLL(None)
    libc.prctl(pr_set_thp_disable, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    for option, value in [(m_trim_threshold, 0), (m_top_pad, 0), (m_mmap_threshold, 16384)]:
        libc.mallopt(option, value)


@pytest.fixture(scope="module")
def run_in_subprocess():
    """Calls a function in another process, since the allocator settings cannot be undone."""
    spawn_context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn_context, configure_allocator) as pool:
        yield lambda *call: pool.submit(*call).result()


def count_faulted_bytes(call):
    ctypes.CDLL(None).malloc_trim(0)  # Otherwise a freed block is reused without a fault.
    initial_fault_count = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    call()
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_minflt - initial_fault_count
    ) * resource.getpagesize()


def measure_memory(name, height, width, threads=1):
    image = make_noise(height * 3 // 2, width) if name == "video" else make_noise(height, width, 3)
    out = Session(MODELS[name], threads=threads).run(image)  # This run also pages in the code.
    session = Session(MODELS[name], threads=threads)
    first_run_size, *later_run_sizes = (
        count_faulted_bytes(lambda: session.run(image, out=out)) for _ in range(6)
    )
    return {
        "first": first_run_size,
        # A thread may first touch its scratch memory in a later run.
        "warm": np.median(later_run_sizes),
        "without out": count_faulted_bytes(lambda: session.run(image)),
        "result": out[0].nbytes,
        "backends": list_segment_backends(session.explain()),
    }


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", MODELS)
def test_a_warm_run_with_out_allocates_no_pixels(run_in_subprocess, name, threads):
    size = run_in_subprocess(measure_memory, name, 1080, 1920, threads)
    assert set(size["backends"]) == {"fused"}
    assert size["warm"] <= 4 * resource.getpagesize()
    assert size["without out"] >= 0.9 * size["result"], (
        f"the measured sizes are {size}, expected 'without out' to be at least 90% of 'result'"
    )


@pytest.mark.parametrize("name", SINGLE_PASS_MODELS)
def test_working_memory_grows_with_the_width_and_not_the_area(run_in_subprocess, name):
    square_usage, tall_usage, wide_usage = (
        run_in_subprocess(measure_memory, name, *size)
        for size in [(1000, 1000), (8000, 1000), (1000, 8000)]
    )
    assert square_usage["backends"] == ["fused"]
    # Tables may have an entry for each row. A row's pixels are 3000 bytes.
    assert tall_usage["first"] - square_usage["first"] < 7000 * 64
    assert wide_usage["first"] - square_usage["first"] < 7000 * 3 * 100


def test_the_fault_count_includes_intermediate_images(run_in_subprocess):
    assert run_in_subprocess(measure_memory, "three passes", 1000, 1000)["first"] > 1000 * 3000
