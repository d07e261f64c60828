"""A graph that runs partly on the device and partly on the host, and its oracle."""

import numpy as np

from tests.support.graphs import (
    make_graph,
    make_value_info,
)

# The segments run on the device, the host and the device. One output also has three consumers.
MIXED_GRAPH = make_graph(
    [make_value_info("x", np.uint8, [None, None, None, 3], "NHWC")],
    [
        ("a", "Invert", ["x"], {}),
        ("b", "ReverseV2", ["a", np.int32([2])], {}),
        ("c", "Min", ["a", "b"], {}),
        ("d", "Posterize", ["c"], {"bits": 4}),
    ],
    ["d", "a"],
)


def assert_mixed_graph_outputs(outputs, x):
    a = 255 - x
    np.testing.assert_array_equal(outputs, [np.minimum(a, a[:, :, ::-1]) & 0xF0, a])
