"""Properties of every valid graph, tested on seeded random graphs."""

from collections import Counter

import numpy as np
import pytest

from tests.support.graphs import make_noise
from tests.support.plugin import Plan
from tests.support.random_graph import RandomGraph

SEEDS = range(300)


def compare_with_opencv(**options):
    """Returns each backend's fraction of the node runs."""
    run_counts = Counter()
    for seed in SEEDS:
        graph = RandomGraph(seed)
        reference_plan, plan = (
            Plan(graph.message, backends="opencv"),
            Plan(graph.message, **options),
        )
        for shape in graph.list_test_shapes():
            x = make_noise(*shape, seed=seed)
            for value, y, expected in zip(
                graph.outputs, plan.run(x), reference_plan.run(x), strict=True
            ):
                np.testing.assert_allclose(
                    y, expected, 0, value.tolerance, err_msg=f"seed {seed} on {shape}", strict=True
                )
        for node in plan.explain()["nodes"]:
            run_counts.update(node.get("runs", {}))
    return {backend: count / run_counts.total() for backend, count in run_counts.items()}


def test_fused_agrees_with_unfused():
    assert compare_with_opencv(backends="fused,opencv")["fused"] > 0.7


def test_the_device_agrees_with_the_host(simulator):
    assert compare_with_opencv()["dvpp"] > 0.15


@pytest.mark.parametrize("seed", SEEDS[:40])
def test_results_are_independent_of_the_thread_count(seed):
    graph = RandomGraph(seed).message
    graph.inputs[0].shape.dims[1].max = graph.inputs[0].shape.dims[2].max = 1000
    x = make_noise(1, 611, 733, 3)  # The image is large enough to be split among threads.
    for single_thread_output, multi_thread_output in zip(
        *(Plan(graph, threads=n).run(x) for n in (1, 3)), strict=True
    ):
        np.testing.assert_array_equal(single_thread_output, multi_thread_output, strict=True)


def test_inferred_ranges_contain_the_actual_shapes():
    for seed in SEEDS:
        graph = RandomGraph(seed)
        graph.message.outputs[:] = [node.name for node in graph.message.nodes]
        plan = Plan(graph.message)
        inferred_outputs = plan.explain()["outputs"]
        for shape in graph.list_test_shapes():
            for y, desc in zip(plan.run(make_noise(*shape)), inferred_outputs, strict=True):
                ranges = [size if isinstance(size, list) else [size] * 2 for size in desc["shape"]]
                is_in_range = [
                    low <= n <= high for n, (low, high) in zip(y.shape, ranges, strict=True)
                ]
                assert all(is_in_range) and y.dtype == desc["dtype"], (seed, y.shape, desc)
