"""Integer label images pass through the ops that only move pixels without any conversion."""

import numpy as np
import pytest

from tests.support.graphs import make_single_op_graph, make_value_info
from tests.support.plugin import Plan

PADS = [(2, 3), (4, 1), (0, 0)]


def resize_nearest(x):
    return x[np.arange(17) * x.shape[0] // 17][:, np.arange(64) * x.shape[1] // 64]


def pad_with_maximum(x):
    return np.pad(x, PADS, constant_values=np.array(np.iinfo(x.dtype).max, x.dtype))


@pytest.mark.parametrize("dtype", [np.uint16, np.int32, np.int64])
@pytest.mark.parametrize(
    ("op", "parameters", "attributes", "compute_expected"),
    [
        ("Resize", [None, None, [17, 64, 1]], {"nearest_mode": "opencv"}, resize_nearest),
        ("ResizeV2", [[17, 64]], {}, resize_nearest),
        ("ResizeNearestNeighborV2", [[17, 64]], {}, resize_nearest),
        ("Slice", [[3, 5], [20, 30]], {}, lambda x: x[3:20, 5:30]),
        ("ReverseV2", [[0, 1]], {}, lambda x: x[::-1, ::-1]),
        ("Pad", [np.ravel(PADS, "F")], {"mode": "reflect"}, lambda x: np.pad(x, PADS, "reflect")),
        ("Pad", [np.ravel(PADS, "F"), "maximum"], {}, pad_with_maximum),
    ],
)
def test_labels_are_exact(op, parameters, attributes, compute_expected, dtype):
    # Values near the maximum of int32 and int64 are not exact in float32 and float64.
    maximum = np.array(np.iinfo(dtype).max, dtype)
    x = maximum - np.arange(24 * 40, dtype=dtype).reshape(24, 40, 1)
    inputs = [maximum if isinstance(value, str) else value for value in parameters]
    graph = make_single_op_graph(
        op, [make_value_info("x", dtype, x.shape, "NHWC"), *inputs], attributes
    )
    np.testing.assert_array_equal(Plan(graph).run(x)[0], compute_expected(x), strict=True)
