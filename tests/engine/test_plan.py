"""Specialization, runs and errors of a Plan."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.graphs import list_segment_backends, make_noise, make_onnx_model
from tests.support.plugin import INVALID, LIMIT, ROOT, UNSUPPORTED, Plan, PluginError, explain

LETTERBOX_PATH = ROOT / "examples" / "letterbox.onnx"
IMAGE_SIGNATURE = "(uint8[H,W,3] x) => (uint8 y)"


def test_a_value_with_a_second_consumer_is_stored():
    body = "a = Cast<to=1>(x) b = Sub(a, k) y = Mul(b, k) z = Neg(b)"
    plan = Plan(make_onnx_model("(uint8[H,W,3] x) => (float y, float z, float a)", body, k=2.0))
    x = make_noise(5, 7, 3)
    y, z, a = plan.run(x)
    np.testing.assert_array_equal([y, z, a], [(x - 2.0) * 2, 2.0 - x, x])


def test_outputs_that_are_inputs_constants_or_repeats():
    signature = "(uint8[H,W] x) => (uint8 x, float k, int64 s, uint8 y, uint8 y)"
    plan = Plan(make_onnx_model(signature, "s = Shape(x) y = Transpose(x)", k=[2.0, 3.0]))
    x = make_noise(9, 14)[::2, ::-3]
    for actual, expected in zip(plan.run(x), [x, [2, 3], x.shape, x.T, x.T], strict=True):
        np.testing.assert_array_equal(actual, expected)


def test_parameters_may_change_from_run_to_run():
    signature = "(uint8[H,W,3] x, int64[2] starts, int64[2] ends) => (uint8 y)"
    plan = Plan(make_onnx_model(signature, "y = Slice(x, starts, ends)"))
    x = make_noise(20, 30, 3)
    for top, left in [(1, 2), (3, 4), (1, 2), (-5, -6), (25, 0)]:
        (y,) = plan.run(x, np.int64([top, left]), np.int64([18, 29]))
        np.testing.assert_array_equal(y, x[top:18, left:29], strict=True)


@pytest.mark.parametrize("backend", ["fused", "opencv"])
def test_inputs_may_have_any_strides(backend):
    plan = Plan(LETTERBOX_PATH, backends=backend)
    image = make_noise(120, 150, 4)
    views = [image[3:, 5:, :3], image[::-1, ::-2, 2::-1], image.transpose(1, 0, 2)[..., 1:]]
    for view in [*views, np.broadcast_to(image[:1, :, :1], (90, 150, 3))]:
        np.testing.assert_array_equal(plan.run(view)[0], plan.run(view.copy())[0])


def test_division_before_a_cast_is_not_reassociated():
    body = "a = Cast<to=1>(x) b = Div(a, k) y = Cast<to=2>(b)"
    plan = Plan(make_onnx_model(IMAGE_SIGNATURE, body, k=41.0), backends="fused")
    x = make_noise(40, 40, 3)
    np.testing.assert_array_equal(plan.run(x)[0], x // 41)


def test_size_ranges_are_inferred_through_size_arithmetic():
    body = "s = Shape(x) h = Div(s, two) y = Resize(x,,,h) z = Reshape(x, flat)"
    signature = "(uint8[H,W,3] x) => (uint8 y, uint8 z)"
    model = make_onnx_model(signature, body, two=[2, 4, 1], flat=[-1, 0, 3])
    y, z = explain(model, shape="x=10~20,40~,3")["outputs"]
    assert y["shape"] == [[5, 10], [10, None], 3]
    assert z["shape"] == [[10, 20], [40, None], 3]


def test_one_plan_runs_on_many_threads():
    plan = Plan(LETTERBOX_PATH, threads=2)
    images = [make_noise(300 + 7 * i, 500 - 3 * i, 3, seed=i) for i in range(24)]
    expected = [Plan(LETTERBOX_PATH, threads=1).run(image)[0] for image in images]
    with ThreadPoolExecutor(4) as pool:
        actual = list(pool.map(lambda image: plan.run(image)[0], images * 3))
    assert all(np.array_equal(a, b) for a, b in zip(actual, expected * 3, strict=True))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_plan_runs_in_a_forked_child():
    plan, image = Plan(LETTERBOX_PATH, threads=2), make_noise(700, 900, 3)
    (expected,) = plan.run(image)
    if (child_pid := os.fork()) == 0:
        is_equal = np.array_equal(plan.run(image)[0], expected)
        del plan
        os._exit(0 if is_equal else 1)
    assert os.waitpid(child_pid, 0)[1] == 0


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([make_noise(4, 4, 4)], r"input 'image': is uint8 \[4, 4, 4\], needs uint8 \[\?, \?, 3\]"),
        ([make_noise(4, 4, 3, dtype=np.float32)], "input 'image': is float32"),
        ([make_noise(0, 0, 3)], r"node '.*' \(Div\): integer division by zero"),
        ([], r"0 inputs were given, but the graph has 1: \[image\]"),
        ([b"not an image"], "input 'image': the image format is unknown"),
    ],
)
def test_invalid_input_is_named_and_the_plan_stays_usable(inputs, message):
    plan = Plan(LETTERBOX_PATH)
    with pytest.raises(PluginError, match=message) as exception_info:
        plan.run(*inputs)
    assert exception_info.value.code == INVALID
    assert plan.run(make_noise(1, 1, 3))[0].shape == (1, 3, 640, 640)


def test_memory_is_limited_before_it_is_allocated():
    model = make_onnx_model(IMAGE_SIGNATURE, "y = Resize(x,,,s)", s=[1 << 20, 1 << 20, 3])
    with pytest.raises(
        PluginError, match=r"\(Resize\): .* max_memory \(8589934592\)"
    ) as exception_info:
        Plan(model).run(make_noise(2, 2, 3))
    assert exception_info.value.code == LIMIT

    identity_model = make_onnx_model(IMAGE_SIGNATURE, "y = Identity(x)")
    assert Plan(identity_model, max_memory=300).run(make_noise(10, 10, 3))[0].size == 300
    with pytest.raises(PluginError, match="needs 300 bytes"):
        Plan(identity_model, max_memory=299).run(make_noise(10, 10, 3))


def test_fallback_is_visible_and_can_be_forbidden():
    model = make_onnx_model(IMAGE_SIGNATURE, "[twice] y = Add(x, x)")
    assert list_segment_backends(explain(model)) == ["opencv"]
    assert explain(model, backends="fused")["nodes"][0]["backend"] == "none"
    with pytest.raises(
        PluginError, match=r"node 'twice' \(Add\): no enabled backend"
    ) as exception_info:
        Plan(model, backends="fused").run(make_noise(2, 2, 3))
    assert exception_info.value.code == UNSUPPORTED


def test_an_empty_batch_gives_an_empty_result():
    plan = Plan(ROOT / "tests" / "models" / "tf_nhwc_resize.onnx")
    assert plan.run(make_noise(0, 9, 9, 3))[0].shape == (0, 224, 224, 3)


@pytest.mark.parametrize("pads", [[0, 4, 0, -8], [2, 0, -8, 1]])
def test_padding_after_cropping_to_an_empty_tensor(pads):
    model = make_onnx_model(
        "(uint8[8,8] x) => (uint8 y)", "y = Pad(x, p, c)", p=pads, c=np.uint8(9)
    )
    shape = (8 + pads[0] + pads[2], 8 + pads[1] + pads[3])
    np.testing.assert_array_equal(
        Plan(model).run(make_noise(8, 8))[0], np.full(shape, 9, np.uint8), strict=True
    )


@pytest.mark.parametrize(
    ("body", "k", "x", "y"),
    [
        ("a = Mul(x, k) y = Mul(a, k)", 1e25, 1e-30, 1e20),
        ("a = Add(x, k) y = Sub(a, k)", 12582912.0, 0.4, 0),
    ],
)
def test_extreme_arithmetic_is_not_reassociated(body, k, x, y):
    plan = Plan(make_onnx_model("(float[9,9] x) => (float y)", body, k=k), backends="fused")
    np.testing.assert_allclose(plan.run(np.full((9, 9), x, np.float32))[0], y, rtol=1e-6)


def test_a_resizes_tables_count_as_memory():
    model = make_onnx_model(IMAGE_SIGNATURE, 'y = Resize<mode="cubic">(x,,,s)', s=[1 << 22, 1, 3])
    with pytest.raises(PluginError, match="more than max_memory"):
        Plan(model, max_memory=50_000_000).run(make_noise(4, 4, 3))


def test_a_node_is_counted_once_if_any_of_it_runs():
    plan = Plan(make_onnx_model(IMAGE_SIGNATURE, "a, y, b = Split<axis=2, num_outputs=3>(x)"))
    plan.run(make_noise(4, 4, 3))
    assert plan.explain()["nodes"][0]["runs"] == {"fused": 1}
