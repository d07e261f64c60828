"""Runs part of a test under the kernel's limits on memory and CPU time."""

import multiprocessing
import os
import resource
import warnings
from pathlib import Path

import pytest

# A sanitizer's overhead would exceed the limits.
IS_SANITIZED = "asan" in os.environ.get("LD_PRELOAD", "")


def get_data_segment_size():
    return int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()


def run_with_limits(function, *, megabytes, seconds=20):
    """Runs `function` in a child process that may allocate `megabytes` more memory.

    The CPU limit of `seconds` is generous for a linear algorithm, and too low for a quadratic one.
    """

    def run_child():
        if not IS_SANITIZED:
            resource.setrlimit(
                resource.RLIMIT_DATA, (get_data_segment_size() + (megabytes << 20),) * 2
            )
            resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        function()

    process = multiprocessing.get_context("fork").Process(target=run_child)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        process.start()
    process.join()
    if process.exitcode != 0:
        pytest.fail(
            f"the child exited with {process.exitcode}, expected 0; "
            "-9 means it exceeded the CPU limit"
        )
