"""Tests the DVPP backend inside a host program that has its own ACL context and stream."""

from ctypes import byref, c_size_t, c_void_p

import numpy as np
import pytest

from tests.support import plugin
from tests.support.graphs import (
    make_noise,
    make_single_op_graph,
    make_value_info,
)
from tests.support.mixed_graph import MIXED_GRAPH, assert_mixed_graph_outputs
from tests.support.plugin import Plan


class HostProgram:
    """A program that owns ACL, with a context, a stream and device memory of its own."""

    def __init__(self, acl):
        self.acl, self.context, self.stream, self.buffers = acl, c_void_p(), c_void_p(), []
        assert acl.aclInit(None) in (0, 100002)
        assert acl.aclrtCreateContext(byref(self.context), 0) == 0
        assert acl.aclrtCreateStream(byref(self.stream)) == 0

    def allocate(self, size):
        self.buffers.append(c_void_p())
        assert self.acl.aclrtMalloc(byref(self.buffers[-1]), c_size_t(size), 0) == 0
        return self.buffers[-1]

    def run(self, plan, x):
        """The upload is still queued on the stream when the plan is called."""
        source, size = plugin.to_api_tensor(x), c_size_t(x.nbytes)
        source.data = self.allocate(x.nbytes)
        assert (
            self.acl.aclrtMemcpyAsync(
                self.buffers[-1], size, c_void_p(x.ctypes.data), size, 1, self.stream
            )
            == 0
        )
        allocate = plugin.Allocate(
            lambda _context, _index, _tensor, size: self.allocate(size).value
        )
        first_output_index = len(self.buffers)
        plugin.call_api(
            plugin.api.RunOnDevice, plan.handle, byref(source), 1, allocate, None, self.stream
        )
        return self.buffers[first_output_index:]

    def download(self, buffer, prototype):
        array, size = np.empty_like(prototype), c_size_t(prototype.nbytes)
        assert self.acl.aclrtMemcpy(c_void_p(array.ctypes.data), size, buffer, size, 2) == 0
        return array

    def get_current_context(self):
        context = c_void_p()
        assert self.acl.aclrtGetCurrentContext(byref(context)) == 0
        return context.value


@pytest.fixture
def host(simulator):
    host_program = HostProgram(simulator.acl)
    yield host_program
    assert host_program.get_current_context() == host_program.context.value
    assert not any(host_program.acl.aclrtFree(buffer) for buffer in host_program.buffers)
    assert host_program.acl.aclrtDestroyStream(host_program.stream) == 0
    assert host_program.acl.aclrtDestroyContext(host_program.context) == 0


def test_the_host_programs_acl_state_is_unchanged(host, simulator):
    simulator.reset()
    x = make_noise(1, 9, 11, 3)
    assert_mixed_graph_outputs(Plan(MIXED_GRAPH).run(x), x)
    assert host.get_current_context() == host.context.value
    assert not any(
        simulator[name]
        for name in ("aclInit", "aclFinalize", "acldvppFinalize", "aclrtResetDevice")
    )


def test_a_host_passes_its_device_memory_and_stream(host, simulator):
    x = make_noise(1, 9, 11, 3)
    (output,) = host.run(
        Plan(make_single_op_graph("Invert", [make_value_info("x", np.uint8, x.shape)])), x
    )
    # The host program uploads the input.
    assert (simulator["uploads"], simulator["downloads"]) == (
        1,
        0,
    )
    np.testing.assert_array_equal(host.download(output, x), 255 - x)
    for x in (
        make_noise(1, 9, 11, 3),
        make_noise(3, 9, 11, 3),
        make_noise(2, 16, 8, 3),
        make_noise(1, 2, 2, 3),
    ):
        assert_mixed_graph_outputs(
            [host.download(buffer, x) for buffer in host.run(Plan(MIXED_GRAPH), x)], x
        )
