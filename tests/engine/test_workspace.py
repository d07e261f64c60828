"""A Plan shrinks its workspace after one very large image."""

import resource
from pathlib import Path

import numpy as np
import pytest
from dvpp_engine import Processor, Recipe

from tests.support.resource_limits import IS_SANITIZED


def get_resident_size():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


@pytest.mark.skipif(IS_SANITIZED, reason="AddressSanitizer quarantines freed memory")
@pytest.mark.parametrize("side_length", [6_000, 11_000])
@pytest.mark.parametrize("threads", [1, 2])
def test_workspace_shrinks_after_a_large_image(side_length, threads):
    processor = Processor(Recipe(layout="nhwc").equalize().contrast(1.2), threads=threads)
    small_image = np.zeros((40, 40, 3), np.uint8)
    processor([small_image] * 2)
    initial_size = get_resident_size()
    processor.each([small_image, np.ones((side_length, side_length, 3), np.uint8)])
    for _ in range(400):
        processor(small_image)
    assert get_resident_size() - initial_size < 32 << 20
