"""ONNX's own node tests, for every op that the importer supports."""

import re
import warnings
from functools import partial

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

from tests.support import ort
from tests.support.plugin import Plan, explain

SUPPORTED_OPS = {
    *("Add", "Sub", "Mul", "Div", "Min", "Max", "Neg", "Floor", "Ceil", "Round", "Reciprocal"),
    *("Cast", "Clip", "ReduceMax", "ReduceMin", "Constant", "ConstantOfShape", "Identity"),
    *("Concat", "Expand", "Reshape", "Shape", "Squeeze", "Transpose", "Unsqueeze"),
    *("Gather", "Pad", "Resize", "Slice", "Split", "ImageDecoder", "CenterCropPad"),
    *("Sqrt", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Where", "Size"),
    *("Flatten", "ReduceSum", "ArgMax", "ArgMin", "MatMul", "GatherND", "Conv", "Loop"),
    *("AffineGrid", "GridSample", "RoiAlign"),
}
NUMERIC_DTYPES = {1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13}
# Image preprocessing does not use these variants.
DECLINED_CASE_PATTERN = re.compile(
    "volumetric|affine_grid_3d|conv_with_(strides|autopad)|roialign_mode_max|gathernd_example_int32$"
    "|gathernd_example_float32|batch_dim1|gathernd_selected_kv"
)


def is_supported_case(case):
    # These cases are network layers, although they decompose into supported ops.
    if "groupedmatmul" in case.name:
        return False
    graph = case.model.graph
    types = {value.type.tensor_type.elem_type for value in [*graph.input, *graph.output]}
    cast_types = {a.i for node in graph.node for a in node.attribute if a.name == "to"}
    return {
        node.op_type for node in graph.node
    } <= SUPPORTED_OPS and types | cast_types <= NUMERIC_DTYPES


def to_arrays(values):
    return [
        numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
        for value in values
    ]


with warnings.catch_warnings(action="ignore"):  # Some cases divide by zero intentionally.
    ALL_CASES = {
        case.name: case for case in load_model_tests(kind="node") if is_supported_case(case)
    }
SUPPORTED_CASE_NAMES = sorted(name for name in ALL_CASES if not DECLINED_CASE_PATTERN.search(name))


def test_the_cases_were_found():
    assert sum(name.startswith("test_resize") for name in SUPPORTED_CASE_NAMES) >= 39


def assert_outputs_match(run, name):
    inputs, outputs = map(to_arrays, ALL_CASES[name].data_sets[0])
    for actual, expected in zip(run(*inputs), outputs, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-6, strict=True)


@pytest.mark.parametrize("backends", ["fused,opencv", "opencv"])
@pytest.mark.parametrize("name", SUPPORTED_CASE_NAMES)
def test_onnx_node_case(name, backends):
    assert_outputs_match(Plan(ALL_CASES[name].model, backends=backends).run, name)


@pytest.mark.parametrize("name", SUPPORTED_CASE_NAMES)
def test_node_in_onnx_runtime(name):
    assert_outputs_match(partial(ort.run_session, ort.create_session(ALL_CASES[name].model)), name)


@pytest.mark.parametrize("name", sorted({*ALL_CASES} - {*SUPPORTED_CASE_NAMES}))
def test_declined_variants_are_left_to_onnx_runtime(name):
    model = ALL_CASES[name].model
    assert explain(model)["nodes"][-1]["backend"] == "none"
    if "roialign" in name or "int32_indices" in name:  # ONNX Runtime also lacks these kernels.
        return
    # This is the highest version that ONNX Runtime supports.
    model.opset_import[0].version = min(model.opset_import[0].version, 28)
    assert ort.get_claimed_groups(ort.create_session(model, disable_cpu_fallback=False)) == []
