"""The rounding of an oracle's result, and the tolerance of a golden case."""

import numpy as np

from .case import Case


def convert_to(values, dtype):
    """Converts to `dtype`; integers round to nearest and clamp."""
    values = np.asarray(values)
    if values.dtype.kind == "f" and np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        values = np.clip(np.rint(values), limits.min, limits.max)
    return values.astype(dtype)


def compute_tolerance(expected):
    """Returns the bound of docs/accuracy.md, for the range that spans `expected` and zero."""
    if expected.dtype.kind in "iu":
        return 1.0
    value_range = float(expected.max(initial=0)) - float(expected.min(initial=0))
    ulp = float(np.spacing(np.float16(value_range))) if expected.dtype == np.float16 else 0.0
    return 2e-4 * value_range + ulp


def make_case(op, label, inputs, attrs, expected, oracle, *, layout="ND", is_exact=False):
    tolerance = 0.0 if is_exact else max(compute_tolerance(output) for output in expected)
    return Case(f"{op}/{label}", op, list(inputs), attrs, layout, list(expected), tolerance, oracle)
