"""The 34 ops of preload files, and the graph ops that carry their arithmetic.

The results are the formulas in float64, by NumPy. OpenCV runs these ops, so it is not their oracle.
"""

import numpy as np

from .accuracy import convert_to, make_case
from .images import F16, F32, I32, U8, f32

DTYPES = (U8, F16, F32)
COMPARISONS = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


def make_noise(dtype, shape=(2, 5, 7, 3), seed=0, low=-4, high=4):
    """Floats are multiples of 1/4, so that there are ties. uint8 covers its whole range."""
    random = np.random.default_rng(seed)
    if dtype == U8:
        return random.integers(0, 256, shape, U8)
    return (random.integers(low * 4, high * 4, shape) / 4).astype(dtype)


def make_call_case(op, inputs, formula, label="", *, dtype=None, is_exact=True, **settings):
    result = formula(*(x.astype(float) for x in inputs))
    results = result if isinstance(result, list) else [result]
    expected = [convert_to(y, dtype or inputs[0].dtype) for y in results]
    label = "_".join(filter(None, [inputs[0].dtype.name, label]))
    return make_case(op, label, inputs, settings, expected, "NumPy", is_exact=is_exact)


def generate_arithmetic_cases(dtype):
    a, b = make_noise(dtype), make_noise(dtype, seed=1)
    b[0, 0] = a[0, 0]
    positive_values = np.maximum(abs(b), 1)
    bases, exponents = (a % 20, b % 4) if dtype == U8 else (positive_values, a / 2)
    yield make_call_case("Add", [a, b], np.add)
    yield make_call_case("Subtract", [a, b], np.subtract)
    yield make_call_case("AbsDiff", [a, b], lambda a, b: abs(a - b))
    yield make_call_case("Min", [a, b], np.minimum)
    yield make_call_case("Max", [a, b], np.maximum)
    yield make_call_case("Abs", [a], abs)
    yield make_call_case("Sqr", [bases], np.square)
    yield make_call_case("Sqrt", [positive_values], np.sqrt, is_exact=False)
    yield make_call_case("Log", [positive_values], np.log, is_exact=False)
    yield make_call_case("Exp", [a % 8], np.exp, is_exact=False)
    yield make_call_case("Pow", [bases, exponents], np.power, is_exact=False)
    yield make_call_case("Multiply", [a, exponents], np.multiply)
    yield make_call_case(
        "Multiply", [a, b], lambda a, b: a * b * 0.01, "scaled", is_exact=False, scale=0.01
    )
    yield make_call_case("Divide", [a, positive_values], np.divide, is_exact=False)
    weights = {"alpha": 0.75, "beta": -0.25, "gamma": 3.0625}
    yield make_call_case(
        "AddWeighted", [a, b], lambda a, b: 0.75 * a - 0.25 * b + 3.0625, **weights
    )
    yield make_call_case("ScaleAdd", [a, b], lambda a, b: b - 2 * a, scale=-2.0)
    yield make_call_case("Rescale", [a], lambda a: 1.5 * a - 20.25, scale=1.5, bias=-20.25)
    low, high = (float(x) for x in np.sort(a, None)[[50, 150]])
    yield make_call_case(
        "ThresholdBinary", [a], lambda a: (a > low) * 30.0, thresh=low, maxVal=30.0
    )
    yield make_call_case("Clip", [a], lambda a: np.clip(a, low, high), min=low, max=high)
    for name, comparison in COMPARISONS.items():
        yield make_call_case(
            "Compare", [a, b], lambda a, b, f=comparison: f(a, b) * 255.0, name, operation=name
        )


def generate_mixed_type_cases():
    a, b = make_noise(U8), make_noise(U8, seed=1)
    for op, function in (("And", np.bitwise_and), ("Or", np.bitwise_or), ("Xor", np.bitwise_xor)):
        yield make_call_case(f"Bitwise{op}", [a, b], lambda *_, f=function: f(a, b))
    for label, alpha in (("", b[0]), ("plane", b[0, ..., :1])):
        yield make_call_case("MRGBA", [a[0], alpha], lambda a, b: a * b / 255, label)
    float16_values, float32_values = make_noise(F16, low=1), make_noise(F32, low=1)
    yield make_call_case(
        "Multiply", [a, float16_values], lambda a, b: a * b / 2, "wider", dtype=F16, scale=0.5
    )
    yield make_call_case(
        "Divide", [float16_values, float32_values], np.divide, "wider", dtype=F32, is_exact=False
    )
    yield make_call_case(
        "Rescale", [a % 3], lambda a: a * 1e12 - 1e12, "huge", scale=1e12, bias=-1e12
    )
    for target_dtype in ("int8", "int16", "int32", "int64", "float16", "float64", "bool"):
        x = make_noise(F32)
        yield make_call_case(
            "ConvertTo",
            [x],
            lambda x, target_dtype=target_dtype: x.astype(target_dtype),
            target_dtype,
            dtype=target_dtype,
        )
    for target_dtype in ("uint16", "uint32", "uint64", "float32"):
        yield make_call_case("ConvertTo", [a], lambda x: x, target_dtype, dtype=target_dtype)


def generate_sort_cases(dtype):
    x = make_noise(dtype, (40, 23))
    for axis in (0, 1):
        for is_descending in (False, True):
            order = np.argsort(x.astype(float) * (-1 if is_descending else 1), axis, kind="stable")
            label, settings = f"{axis}_{is_descending}", {"axis": axis, "descending": is_descending}
            values = np.take_along_axis(x, order, axis)
            yield make_call_case("Sort", [x], lambda _, y=values: y, label, **settings)
            yield make_call_case("SortIdx", [x], lambda _, y=order: y, label, dtype=I32, **settings)


def generate_data_movement_cases(dtype):
    x = make_noise(dtype)
    yield make_call_case("Split", [x], lambda x: np.split(x, 3, -1))
    yield make_call_case(
        "Split", [make_noise(dtype, (5, 7, 4))], lambda x: np.split(x, 4, -1), "four"
    )
    yield make_call_case(
        "Merge", [x[..., 1:], x[..., :1], x[..., 1:2]], lambda *xs: np.concatenate(xs, -1)
    )
    for y, height_axis in ((x, 1), (x[0], 0), (x[0, ..., 0], 0)):
        label = f"rank{y.ndim}"
        for op, axis in (("Vstack", height_axis), ("Hstack", height_axis + 1)):
            parts = [y, y.take([3, 1], axis)]
            yield make_call_case(op, parts, lambda *xs, axis=axis: np.concatenate(xs, axis), label)
    yield make_call_case("Tile", [x], lambda x: np.tile(x, (2, 1, 3, 2)))
    yield make_call_case("Tile", [x[0, ..., :1]], lambda x: np.tile(x, 3), "gray")
    yield make_call_case("Transpose", [x], lambda x: x.transpose(0, 3, 1, 2), axes=[0, 3, 1, 2])
    cube = x[0, :3, :3]
    yield make_call_case(
        "Transpose", [cube], lambda x: x.transpose(1, 2, 0), "cube", axes=[1, 2, 0]
    )
    for angle in (90, 180, 270):
        for label, y in (("image", x[0]), ("square", x[0, :, :5, 0])):
            rotated_values = np.rot90(y, -angle // 90)
            yield make_call_case(
                "Rotate", [y], lambda _, y=rotated_values: y, f"{label}_{angle}", angle=angle
            )


def generate_reduction_cases(dtype):
    x = make_noise(dtype) // 3
    for y, height_axis in ((x, 1), (x[0, :, :5], 0), (x[0, ..., 0], 0)):
        for dim, axis in (("height", height_axis), ("width", height_axis + 1)):
            for kind in ("sum", "mean", "max", "min"):
                result = getattr(np, kind)(y.astype(float), axis)
                label, settings = f"rank{y.ndim}_{dim}_{kind}", {"dim": dim, "kind": kind}
                yield make_call_case("Reduce", [y], lambda _, y=result: y, label, **settings)


def generate_calls():
    """`attrs` has both the file's attributes and the caller's settings."""
    for dtype in DTYPES:
        for generator in (
            generate_arithmetic_cases,
            generate_sort_cases,
            generate_data_movement_cases,
            generate_reduction_cases,
        ):
            yield from generator(dtype)
    yield from generate_mixed_type_cases()


def generate_cases():
    for dtype in DTYPES:
        a, b = make_noise(dtype), make_noise(dtype, seed=1)
        x, y = a.astype(float), b.astype(float)
        order = np.argsort(-x, 2, kind="stable").astype(I32)
        weights = [f32(0.75), None, f32([3.125])]
        for op, label, inputs, attrs, result in [
            ("Calculate", "add", [a, b], {}, x + y),
            ("Calculate", "weigh", [a, b, *weights], {"function": "weigh"}, 0.75 * x + y + 3.125),
            ("Calculate", "abs", [a], {"function": "abs"}, abs(x)),
            ("SumAlong", "sum", [a], {"axis": 0}, x.sum(0)),
            ("SumAlong", "mean", [a], {"axis": -2, "mean": True}, x.mean(-2)),
            ("SortAlong", "values", [a], {"axis": 1}, np.sort(x, 1)),
            ("SortAlong", "order", [a], {"axis": 2, "descending": True, "positions": True}, order),
        ]:
            expected = [result if result is order else convert_to(result, dtype)]
            yield make_case(op, f"{label}_{dtype}", inputs, attrs, expected, "NumPy", is_exact=True)
