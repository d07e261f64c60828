"""Every op against its golden cases, on each backend that is expected to run it."""

import dvpp_pb2
import numpy as np
import pytest

from tests.goldens.backends import DEVICE_OPS, HostPlacement, get_host_placement, runs_on_device
from tests.support.goldens import CASES, assert_expected_outputs, build_case_graph
from tests.support.plugin import UNSUPPORTED, Engine, Plan, PluginError

OPS_BY_NAME = {op.name: op for op in dvpp_pb2.OpList.FromString(Engine().list_ops()).ops}
WARP_OPS = {"Rotate", "WarpAffineV2", "WarpPerspective"}
# A node's run is counted for the backend of its last Step.
COUNTED_BACKENDS = {
    HostPlacement.CONSTANT_FOLDED: set(),
    HostPlacement.FUSED: {"fused"},
    HostPlacement.OPENCV: {"opencv"},
    HostPlacement.OPENCV_THEN_FUSED: {"fused"},
}

for_each_parameter_kind = pytest.mark.parametrize(
    "has_constant_parameters", [True, False], ids=["constant", "run-time"]
)


def for_each_case(cases=CASES):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


def run_case(case, *, has_constant_parameters=True, extra_tolerance=0, **options):
    """Checks the outputs, and returns the backends for which the node's run was counted."""
    graph, arrays = build_case_graph(case, has_constant_parameters=has_constant_parameters)
    plan = Plan(graph, **options)
    label = options.get("backends", "dvpp")
    assert_expected_outputs(case, label, plan.run(*arrays), case.tolerance + extra_tolerance)
    return set(plan.explain()["nodes"][0].get("runs", {}))


def test_every_op_has_golden_cases():
    # A case cannot hold a loop body or a sequence. test_loops.py covers these ops.
    loop_ops = {name for name in OPS_BY_NAME if name == "Loop" or "Sequence" in name}
    assert {case.op for case in CASES} == set(OPS_BY_NAME) - loop_ops


def test_every_op_with_an_acldvpp_call_has_device_cases():
    assert {case.op for case in CASES if runs_on_device(case)} == DEVICE_OPS
    op_info_ops = {name for name, op in OPS_BY_NAME.items() if op.chip_limits}
    assert op_info_ops - DEVICE_OPS == {"AdjustSaturation", "ResizeBicubic"}


@for_each_parameter_kind
@for_each_case()
def test_opencv_backend(case, has_constant_parameters):
    is_folded = get_host_placement(case) == HostPlacement.CONSTANT_FOLDED
    backends = run_case(case, has_constant_parameters=has_constant_parameters, backends="opencv")
    assert backends == (set() if is_folded else {"opencv"})


@for_each_parameter_kind
@for_each_case()
def test_both_host_backends(case, has_constant_parameters):
    placement = get_host_placement(case, has_constant_parameters=has_constant_parameters)
    backends = run_case(
        case, has_constant_parameters=has_constant_parameters, backends="fused,opencv"
    )
    assert backends == COUNTED_BACKENDS[placement]


@for_each_case()
def test_fused_backend(case):
    placement = get_host_placement(case)
    if placement in (HostPlacement.FUSED, HostPlacement.CONSTANT_FOLDED):
        assert run_case(case, backends="fused") == COUNTED_BACKENDS[placement]
        return
    with pytest.raises(PluginError) as exception_info:
        run_case(case, backends="fused")
    assert exception_info.value.code == UNSUPPORTED


@for_each_parameter_kind
@for_each_case([case for case in CASES if runs_on_device(case)])
def test_simulated_device(case, has_constant_parameters, simulator):
    # Like OpenCV 4, the device rounds warp coordinates to 1/32 pixel: up to 1/64 on each axis.
    extra_tolerance = np.ptp(case.inputs[0].astype(float)) / 32 if case.op in WARP_OPS else 0
    backends = run_case(
        case, has_constant_parameters=has_constant_parameters, extra_tolerance=extra_tolerance
    )
    assert backends == {"dvpp"}
    assert (simulator["aclrtSynchronizeStream"], simulator["software_decodes"]) == (1, 0)


@for_each_case([case for case in CASES if case.op in DEVICE_OPS and not runs_on_device(case)])
def test_host_fallback_with_a_device(case, simulator):
    assert run_case(case) == COUNTED_BACKENDS[get_host_placement(case)]
    assert simulator["software_decodes"] == 0
