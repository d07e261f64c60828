"""Loops, sequences and model-local functions."""

import dvpp_engine
import numpy as np
import onnxruntime
import pytest
from PIL import Image

from tests.support import ort
from tests.support.graphs import list_segment_backends, make_noise, make_onnx_model
from tests.support.nested_models import make_function_model
from tests.support.plugin import ROOT, explain

MODEL_DIRECTORY = ROOT / "tests" / "models"
ZOO_MODEL = MODEL_DIRECTORY / "zoo_sequencemap.onnx"


def run_model(model, *inputs, **options):
    return dvpp_engine.Session(model.SerializeToString(), **options).run(list(inputs))


def compute_zoo_item(pixels):
    """The graph samples both axes by one scale, which Pillow does when given that as a box."""
    scale = 256 / min(pixels.shape[:2])
    height, width = (int(length * scale + 0.5) for length in pixels.shape[:2])
    top, left = (height - 224) // 2, (width - 224) // 2
    box = [edge / scale for edge in (left, top, left + 224, top + 224)]
    crop = np.asarray(Image.fromarray(pixels).resize((224, 224), Image.BILINEAR, box))
    return ((crop - [123.675, 116.28, 103.53]) / [58.395, 57.12, 57.375]).transpose(2, 0, 1)


@pytest.mark.parametrize("sizes", [[(300, 400)], [(427, 640), (97, 131), (1001, 333)]])
def test_images_of_different_sizes_become_a_batch(sizes):
    images = [make_noise(*size, 3) for size in sizes]
    expected = np.stack([compute_zoo_item(pixels) for pixels in images])
    session = dvpp_engine.Session(ZOO_MODEL, backends="fused")
    for (batch,) in session.run([images]), ort.run_session(ort.create_session(ZOO_MODEL), images):
        assert batch.shape == expected.shape
        assert abs(batch - expected).max() <= 1.01 / 57
    assert list_segment_backends(session.explain()) == ["fused"]


def test_an_error_names_the_invalid_sequence_item():
    session = dvpp_engine.Session(ZOO_MODEL)
    with pytest.raises(dvpp_engine.Error, match=r"item 1: is uint8 \[5, 5, 4\]"):
        session.run([[make_noise(5, 5, 3), make_noise(5, 5, 4)]])
    with pytest.raises(dvpp_engine.Error, match="the sequence is empty"):
        session.run([[]])


@pytest.mark.parametrize("count", [0, 1, 5])
def test_a_loop_iterates_over_boxes(count):
    model = MODEL_DIRECTORY / "tf_crop_and_resize_loop.onnx"
    image = make_noise(1, 200, 90, 3, dtype=np.float32)
    # One row of the first box lies on the edge of the image.
    boxes = np.float32(
        [[-0.2, 0, 0.5, 1], [0.1, 0.2, 0.9, 0.7], [0, 0, 1, 1], [0.9, 0.9, 0.1, 1.2], [2, 2, 3, 3]]
    )[:count]
    (expected,) = ort.run_session(onnxruntime.InferenceSession(model), image, boxes)
    for (crops,) in (
        dvpp_engine.Session(model).run([image, boxes]),
        ort.run_session(ort.create_session(model), image, boxes),
    ):
        assert crops.shape[0] == count
        assert count == 0 or abs(crops - expected).max() <= 0.05
    assert dvpp_engine.Session(model).run([image, boxes])[0].shape == (count, 64, 64, 3)
    assert list_segment_backends(explain(model)) == ["fused"]


def test_a_loop_carries_values_and_stops_at_its_condition():
    model = make_onnx_model(
        "(int64 trip_count, float[1,1,H,W] x) => (float[1,1,?,?] y, int64[?] widths)",
        """y, widths = Loop(trip_count, yes, x) <body = b (int64 i, bool go, float[1,1,?,?] a)
               => (bool again, float[1,1,?,?] half, int64 width) {
             half = Resize<mode="nearest">(a, , scales)  shape = Shape(half)
             width = Gather(shape, last)  again = Greater(width, min_width) }>""",
        yes=True,
        scales=[1, 1, 0.5, 0.5],
        last=-1,
        min_width=4,
    )
    x = make_noise(1, 1, 64, 64, dtype=np.float32)
    for trip_count, widths in [(2, [32, 16]), (9, [32, 16, 8, 4])]:
        step = 64 // widths[-1]
        for y, actual_widths in (
            run_model(model, np.array(trip_count), x),
            ort.run_session(ort.create_session(model), np.array(trip_count), x),
        ):
            assert actual_widths.tolist() == widths
            np.testing.assert_array_equal(y, x[..., ::step, ::step])


def test_a_loop_that_builds_a_sequence():
    model = make_onnx_model(
        "(seq(float[?]) xs) => (float[?] y)",
        """n = SequenceLength(xs)  none = SequenceEmpty()
           all = Loop(n, yes, none) <body = b (int64 i, bool go, seq(float[?]) s)
               => (bool again, seq(float[?]) more) {
             again = Identity(go)  x = SequenceAt(xs, i)  minus = Neg(x)
             more = SequenceInsert(s, minus) }>
           y = ConcatFromSequence<axis=0>(all)""",
        yes=True,
    )
    xs = [np.float32([1, 2]), np.float32([3])]
    for (y,) in (
        run_model(model, xs),
        ort.run_session(ort.create_session(model, disable_cpu_fallback=False), xs),
    ):
        assert y.tolist() == [-1, -2, -3]


def test_a_sequence_as_an_output_is_rejected_and_left_to_onnx_runtime():
    model = make_onnx_model(
        "(seq(float[?]) xs) => (seq(float[?]) ys)",
        "ys = SequenceMap<body = b (float[?] a) => (float[?] c) { c = Neg(a) }>(xs)",
    )
    with pytest.raises(dvpp_engine.Error, match="output 'ys' is a sequence"):
        run_model(model, [np.float32([1])])
    assert ort.run_session(
        ort.create_session(model, disable_cpu_fallback=False), [np.float32([1])]
    )[0][0].tolist() == [-1]


@pytest.mark.parametrize("count", [1, 3])
def test_a_per_item_constant_has_the_sequence_length(count):
    model = make_onnx_model(
        "(seq(float[?]) xs) => (float[?,2] y)",
        "ys = SequenceMap<body = b (float[?] a) => (float[2] c) { c = Identity(k) }>(xs)"
        "y = ConcatFromSequence<axis=0, new_axis=1>(ys)",
        k=[5.0, 7.0],
    )
    assert run_model(model, [np.float32([1])] * count)[0].tolist() == [[5, 7]] * count


def test_an_unsupported_body_declines_its_node():
    model = make_onnx_model(
        "(seq(float[?]) xs) => (seq(float[?]) ys)",
        "ys = SequenceMap<body = b (float[?] a) => (float[?] c) { c = Relu(a) }>(xs)",
    )
    assert "in its body, the engine has no op Relu" in explain(model)["nodes"][0]["reason"]


def test_functions_take_attributes_and_call_each_other():
    model = make_function_model(
        "t = local.twice<along=1>(x)  y = local.twice<along=0>(t)",
        [
            "twice <along> (x) => (y) { t = local.minus(x)  y = Concat<axis: int = @along>(x, t) }",
            "minus (x) => (t) { y = Neg(x)  t = Add(y, y) }",
        ],
    )
    x = make_noise(2, 3, dtype=np.float32)
    wide_input = np.hstack([x, -2 * x])
    for (y,) in run_model(model, x), ort.run_session(ort.create_session(model), x):
        np.testing.assert_array_equal(y, np.vstack([wide_input, -2 * wide_input]))


def test_recursive_and_exponentially_expanding_functions_are_rejected():
    model = make_function_model("y = local.f(x)", ["f (x) => (y) { y = local.f(x) }"])
    with pytest.raises(dvpp_engine.Error, match="nest more than 128 deep"):
        run_model(model)
    doubling_functions = [
        f"f{i} (x) => (y) {{ t = local.f{i + 1}(x)  y = local.f{i + 1}(t) }}" for i in range(40)
    ]
    with pytest.raises(dvpp_engine.Error, match="inlined functions exceed the maximum"):
        run_model(make_function_model("y = local.f0(x)", doubling_functions))
