"""The DVPP backend on the simulated device: copies, fallbacks, faults and threads."""

import io
import itertools
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from PIL import Image

from tests.support.graphs import (
    make_graph,
    make_noise,
    make_onnx_model,
    make_single_op_graph,
    make_value_info,
)
from tests.support.mixed_graph import MIXED_GRAPH, assert_mixed_graph_outputs
from tests.support.plugin import DEVICE, ROOT, UNSUPPORTED, Plan, PluginError

PHOTO = Image.open(ROOT / "examples" / "rocket.jpg").crop((260, 160, 371, 243))
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def encode_jpeg(image=PHOTO, **settings):
    file = io.BytesIO()
    image.save(file, "JPEG", **settings)
    return file.getvalue()


CLASSIFIER_GRAPH = make_graph(
    [make_value_info("file", np.uint8, [None])],
    [
        ("decode", "DecodeJpeg", ["file"], {"channels": 3}),
        ("resize", "ResizeV2", ["decode", np.int32([40, 56])], {"interpolation": "bilinear"}),
        ("crop", "ImgCrop", ["resize", np.int32([12, 4, 44, 36]), np.int32([0])], {}),
        ("batch", "Unsqueeze", ["crop", np.int64([0])], {}),
        ("tensor", "ImgToTensor", ["batch"], {}),
        ("normalize", "NormalizeV2", ["tensor", MEAN, DEVIATION], {}),
    ],
    ["normalize"],
)


def assert_classifier_output(output, file):
    pixels = cv2.resize(np.asarray(Image.open(io.BytesIO(file)).convert("RGB")), (56, 40))[
        4:36, 12:44
    ]
    assert abs((output[0].transpose(1, 2, 0) * DEVIATION + MEAN) * 255 - pixels).max() < 1.01


def get_run_counts(plan):
    return {node["name"]: node.get("runs") for node in plan.explain()["nodes"]}


def test_a_chain_has_one_upload_one_synchronization_and_one_download(simulator):
    plan, file = Plan(CLASSIFIER_GRAPH, backends="dvpp"), encode_jpeg()
    assert {(node["backend"], node["segment"]) for node in plan.explain()["nodes"]} == {("dvpp", 0)}
    for is_warm in (False, True):
        simulator.reset()
        assert_classifier_output(plan.run(file)[0], file)
        assert [simulator[name] for name in ("uploads", "aclrtSynchronizeStream", "downloads")] == [
            1,
            1,
            1,
        ]
        assert [
            simulator[f"acldvpp{name}"] for name in ("DecodeJpeg", "Resize", "Crop", "Normalize")
        ] == [1] * 4
        assert (simulator["aclrtMalloc"] == 0) == is_warm


def test_jpegs_outside_the_hardwares_subset_are_decoded_on_the_host(simulator):
    bgr = np.asarray(PHOTO)[..., ::-1]
    sampling_options = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_411]
    plan = Plan(CLASSIFIER_GRAPH)
    for count, (file, reason) in enumerate(
        [
            (encode_jpeg(progressive=True), "the JPEG is progressive"),
            (cv2.imencode(".jpg", bgr, sampling_options)[1].tobytes(), "sampled other than"),
            (encode_jpeg(PHOTO.convert("CMYK")), "CMYK"),
            (encode_jpeg(PHOTO.crop((0, 0, 31, 40))), "has width 31, needs 32..16384"),
            (encode_jpeg(PHOTO.resize((16385, 32))), "has width 16385"),
        ],
        start=1,
    ):
        for item in (encode_jpeg(), file):
            assert_classifier_output(plan.run(item)[0], item)
        assert get_run_counts(plan)["decode"] == {"dvpp": count, "opencv": count}
        assert get_run_counts(plan)["normalize"] == {"dvpp": 2 * count}
        assert reason in plan.explain()["nodes"][0]["last_fallback"]
    assert simulator["software_decodes"] == 0


def test_a_truncated_jpeg_is_an_error_and_never_reaches_the_device(simulator):
    with pytest.raises(PluginError, match=r"node 'decode' .*truncated"):
        Plan(CLASSIFIER_GRAPH).run(encode_jpeg()[:-200])
    assert simulator["acldvppDecodeJpeg"] == 0


@pytest.mark.parametrize("damage", ["removed", "zeroed"])
def test_a_jpeg_with_a_corrupt_scan_is_never_sent_to_the_device(simulator, damage):
    file = (ROOT / "examples" / "rocket.jpg").read_bytes()
    corrupt_file = {
        "removed": file[:40000] + file[44096:],
        "zeroed": file[: len(file) // 2].ljust(len(file), b"\0"),
    }[damage]
    plan = Plan(make_onnx_model("(uint8[N] x) => (uint8 y)", "[decode] y = ImageDecoder(x)"))
    with pytest.raises(PluginError, match=r"node 'decode' .*cannot decode the JPEG"):
        plan.run(corrupt_file)
    assert simulator["acldvppDecodeJpeg"] == 0
    plan.run(file)
    assert simulator["acldvppDecodeJpeg"] == 1


def test_a_depends_verdict_is_resolved_for_each_input(simulator):
    model = make_onnx_model(
        "(uint8[1,H,W,3] x) => (uint8 y)",
        '[n] y = Resize<mode="linear">(x,,,s)',
        s=[1, 224, 224, 3],
    )
    plan = Plan(model)
    assert plan.explain()["nodes"][0]["verdict"] == "depends"
    for size in [(299, 451), (5, 5)]:
        assert (plan.run(np.tile(np.uint8([200, 30, 30]), (1, *size, 1)))[0] == [200, 30, 30]).all()
    assert (get_run_counts(plan), simulator["acldvppResize"]) == ({"n": {"dvpp": 1, "fused": 1}}, 1)
    with pytest.raises(
        PluginError, match=r"node 'n' .* because x .*has width 5, needs 6"
    ) as exception_info:
        Plan(model, backends="dvpp").run(make_noise(1, 5, 5, 3))
    assert exception_info.value.code == UNSUPPORTED


@pytest.mark.parametrize(
    ("op", "parameters", "attrs", "difference"),
    [
        (
            "ResizeBilinearV2",
            [[9, 9]],
            {"dtype": np.dtype("uint8")},
            "does not sample at half-pixel centers",
        ),
        ("ResizeBilinearV2", [[9, 9]], {"half_pixel_centers": True}, "converts uint8 to float32"),
        ("Resize", [None, None, [1, 9, 9, 3]], {}, r"does not take pixel floor\(o \* I / O\)"),
        ("Resize", [None, np.float32([1, 0.7, 0.7, 1])], {"mode": "linear"}, "is not a whole size"),
        (
            "Resize",
            [None, None, [1, 9, 9, 3]],
            {"mode": "cubic", "cubic_coeff_a": -0.5},
            "a = -0.75",
        ),
        (
            "Resize",
            [None, None, [1, 34, 6, 3]],
            {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"},
            "from 6 to 34 pixels, acldvppResize would miss an exact index",
        ),
        ("ResizeV2", [[9, 5000]], {"interpolation": "cubic"}, "needs an input larger than 128x16"),
        ("AdjustContrast", [np.float32(2)], {}, "each channel's mean"),
        ("WarpAffineV2", [np.float32([1, 0, 1, 0, 1, 0]), [9, 9]], {}, "changes the size"),
    ],
)
def test_a_supported_node_needs_an_equivalent_call(op, parameters, attrs, difference, simulator):
    parameters = [np.int32(item) if isinstance(item, list) else item for item in parameters]
    plan = Plan(
        make_single_op_graph(
            op, [make_value_info("x", np.uint8, [1, 6, 12, 3], "NHWC"), *parameters], attrs
        )
    )
    plan.run(make_noise(1, 6, 12, 3))
    (node,) = plan.explain()["nodes"]
    assert (node["verdict"], simulator["uploads"]) == ("supported", 0)
    assert re.search(difference, node["reason"])


@pytest.mark.parametrize(("max_value", "backend"), [(1, "dvpp"), (255, "fused")])
def test_only_floats_from_0_to_1_are_passed_to_a_color_call(simulator, max_value, backend):
    plan = Plan(
        make_single_op_graph("RgbToGrayscale", [make_value_info("x", np.float32, [8, 9, 3])])
    )
    x = make_noise(8, 9, 3) / np.float32(255) * max_value
    np.testing.assert_allclose(plan.run(x)[0][..., 0], x @ [0.299, 0.587, 0.114], rtol=1e-5)
    assert get_run_counts(plan) == {"node": {backend: 1}}


def test_normalized_floats_are_not_passed_to_a_color_call(simulator):
    nodes = [("a", "NormalizeV2", ["x", MEAN, DEVIATION], {}), ("y", "Invert", ["a"], {})]
    x = make_noise(8, 9, 3) / np.float32(255)
    (y,) = Plan(make_graph([make_value_info("x", np.float32, x.shape)], nodes, ["y"])).run(x)
    np.testing.assert_allclose(y, 1 - (x - MEAN) / DEVIATION, atol=1e-5)
    assert simulator["acldvppInvert"] == 0


def test_a_product_that_is_truncated_stays_on_the_host(simulator):
    body = "a = Sub(x, m) b = Mul(a, k) y = Cast<to=2>(b)"
    model = make_onnx_model("(float[1,3,8,8] x) => (uint8 y)", body, m=-1.0, k=127.5)
    assert (Plan(model).run(np.ones((1, 3, 8, 8), np.float32))[0] == 255).all()


def test_a_run_time_mean_keeps_the_other_nodes_on_the_device(simulator):
    nodes = [
        ("a", "ReverseV2", ["x", np.int32([1])], {}),
        ("minimum", "ReduceMin", ["a"], {}),
        ("y", "NormalizeV2", ["a", "minimum", DEVIATION], {}),
    ]
    x = make_noise(8, 9, 3, dtype=np.float32) + 5
    plan = Plan(make_graph([make_value_info("x", np.float32, x.shape, "NHWC")], nodes, ["y"]))
    np.testing.assert_allclose(plan.run(x)[0], (x[:, ::-1] - x.min()) / DEVIATION, atol=1e-3)
    assert (get_run_counts(plan)["a"], simulator["acldvppNormalize"]) == ({"dvpp": 1}, 0)


def test_a_permissive_op_info_file_cannot_change_a_result(simulator, tmp_path):
    op_info_table = json.loads((ROOT / "op_info" / "ascend910b.json").read_text())
    op_info_table["Add"] = op_info_table["Crop"] | {"attr": {}}
    del op_info_table["Resize"]["attr"]["antialias"]
    (tmp_path / "info.json").write_text(json.dumps(op_info_table))
    resize_attributes = (
        'mode="linear", antialias=1, coordinate_transformation_mode="tf_crop_and_resize"'
    )
    body = f"a = Add(x, x) y = Resize<{resize_attributes}>(a, roi,, s)"
    model = make_onnx_model(
        "(float[1,3,17,17] x) => (float y)", body, roi=[0, 0, 0, 0, 1, 1, 0.5, 0.5], s=[1, 3, 9, 9]
    )
    x = make_noise(1, 3, 17, 17, dtype=np.float32)
    plan = Plan(model, op_info=tmp_path / "info.json")
    assert {node["verdict"] for node in plan.explain()["nodes"]} == {"supported"}
    np.testing.assert_allclose(
        plan.run(x)[0], ReferenceEvaluator(model).run(None, {"x": x})[0], atol=0.1
    )


def test_a_mixed_graph_copies_each_value_once(simulator):
    plan, x = Plan(MIXED_GRAPH), make_noise(1, 9, 11, 3)
    assert_mixed_graph_outputs(plan.run(x), x)
    assert get_run_counts(plan) == {
        "a": {"dvpp": 1},
        "b": {"dvpp": 1},
        "c": {"opencv": 1},
        "d": {"dvpp": 1},
    }
    assert [simulator[name] for name in ("uploads", "downloads", "aclrtSynchronizeStream")] == [
        2,
        3,
        2,
    ]


def test_a_batch_runs_per_image_on_one_stream(simulator):
    x = make_noise(5, 9, 22, 3)[:, ::-1, ::2]
    assert_mixed_graph_outputs(Plan(MIXED_GRAPH).run(x), x)
    assert [
        simulator[name] for name in ("acldvppInvert", "aclrtCreateStream", "aclrtSynchronizeStream")
    ] == [5, 1, 2]


def test_two_decodes_and_a_contrast_with_two_consumers(simulator):
    files = [encode_jpeg(), encode_jpeg(PHOTO.rotate(180))]
    graph = make_graph(
        [make_value_info(name, np.uint8, [None]) for name in ("one", "two")],
        [
            ("a", "DecodeJpeg", ["one"], {}),
            ("b", "DecodeJpeg", ["two"], {}),
            ("c", "AdjustContrast", ["b", np.float32(0)], {"mean_mode": "chn_y"}),
            ("d", "Invert", ["c"], {}),
            ("e", "AdjustContrast", ["a", np.float32(0)], {}),
        ],
        ["c", "d", "e"],
    )
    c, d, e = Plan(graph).run(*files)
    first_mean, second_mean = (
        np.asarray(Image.open(io.BytesIO(file))).mean((0, 1)) for file in files
    )
    assert abs(c - second_mean @ [0.299, 0.587, 0.114]).max() <= 1
    assert (d == 255 - c).all()
    assert abs(e - first_mean).max() <= 1  # The mean is computed per channel at rank 3.
    assert simulator["acldvppDecodeJpeg"] == 2


def test_an_encoded_file_can_feed_a_decode(simulator):
    nodes = [("file", "EncodeJpeg", ["x"], {}), ("y", "DecodeJpeg", ["file"], {})]
    (y,) = Plan(make_graph([make_value_info("x", np.uint8, [None, None, 3])], nodes, ["y"])).run(
        np.asarray(PHOTO)
    )
    np.testing.assert_array_equal(y, Image.open(io.BytesIO(encode_jpeg())))


@pytest.mark.parametrize("code", [106002, 206001])
def test_a_rejected_call_falls_back_with_its_reason(simulator, code):
    simulator.fail_function("acldvppCropGetWorkspaceSize", code)
    plan, file = Plan(CLASSIFIER_GRAPH), encode_jpeg()
    assert_classifier_output(plan.run(file)[0], file)
    crop_node = plan.explain()["nodes"][2]
    assert crop_node["runs"] == {"fused": 1}
    assert (
        f"acldvppCropGetWorkspaceSize failed with CANN error {code}" in crop_node["last_fallback"]
    )
    with pytest.raises(PluginError, match="forbids the host"):
        Plan(CLASSIFIER_GRAPH, backends="dvpp").run(file)


ENCODER_GRAPH = make_single_op_graph("EncodeJpeg", [make_value_info("x", np.uint8, [32, 34, 3])])


@pytest.mark.parametrize("is_warm", [False, True])
@pytest.mark.parametrize(
    ("graph", "source"),
    [
        (CLASSIFIER_GRAPH, encode_jpeg()),
        (MIXED_GRAPH, make_noise(2, 9, 11, 3)),
        (ENCODER_GRAPH, make_noise(32, 34, 3)),
    ],
    ids=["classifier", "mixed", "encoder"],
)
def test_a_fault_at_each_call_of_a_run(simulator, graph, source, is_warm):
    expected, failed_functions = Plan(graph).run(source), set()
    for call_number in itertools.count(1):
        plan = Plan(graph)
        if is_warm:
            plan.run(source)
        simulator.fail_call(call_number)
        try:
            plan.run(source)
        except PluginError as error:
            assert (error.code, "injected fault" in str(error)) == (DEVICE, True), error
            assert re.search(r"CANN error -?\d+", str(error))
            failed_functions.add(simulator.get_failed_call())
        else:
            assert not simulator.get_failed_call(), (
                f"{simulator.get_failed_call()} failed, expected the plan to report an error"
            )
            break
        for output, expected_output in zip(plan.run(source), expected, strict=True):
            np.testing.assert_array_equal(output, expected_output)
        del plan
        simulator.assert_clean()
    simulator.fail_call(0)
    assert {
        "aclrtMemcpy",
        "aclrtSynchronizeStream",
        "aclCreateTensor",
        "aclDestroyTensor",
    } <= failed_functions
    assert is_warm or {"aclrtCreateContext", "aclrtCreateStream", "aclrtMalloc"} <= failed_functions


def test_a_fault_at_each_call_of_initialization(simulator):
    x, no_device_functions, fault_functions = make_noise(1, 9, 11, 3), set(), set()
    for call_number in itertools.count(1):
        simulator.fail_call(call_number)
        try:
            plan = Plan(MIXED_GRAPH)
        except PluginError as error:
            assert error.code == DEVICE
            fault_functions.add(simulator.get_failed_call())
            continue
        if not simulator.get_failed_call():
            break
        assert re.search("injected fault|no name for device", plan.explain()["no_device"])
        no_device_functions.add(simulator.get_failed_call())
        assert_mixed_graph_outputs(plan.run(x), x)
    simulator.fail_call(0)
    assert no_device_functions == {"acldvppInit", "aclrtGetDeviceCount", "aclrtGetSocName"}
    assert "aclrtSetDevice" in fault_functions
    with pytest.raises(PluginError, match="there is no device 3; CANN finds 1"):
        Plan(MIXED_GRAPH, device=3)


def test_a_fault_at_each_call_of_teardown_leaks_nothing(simulator):
    for call_number in itertools.count(1):
        plan = Plan(MIXED_GRAPH)
        plan.run(make_noise(1, 9, 11, 3))
        simulator.fail_call(call_number)
        del plan
        failed_function = simulator.get_failed_call()
        simulator.assert_clean()
        if not failed_function:
            break
    assert call_number > 5


def test_each_thread_gets_a_context_and_a_stream(simulator):
    plan, images = Plan(MIXED_GRAPH), [make_noise(1, 40 + i, 50, 3, seed=i) for i in range(64)]
    with ThreadPoolExecutor(4) as pool:
        for outputs, x in zip(pool.map(plan.run, images), images, strict=True):
            assert_mixed_graph_outputs(outputs, x)
    assert get_run_counts(plan)["a"] == {"dvpp": 64}
    assert 1 <= simulator["live_streams"] == simulator["live_contexts"] <= 4


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_runs_on_the_host(simulator):
    plan, x = Plan(MIXED_GRAPH), make_noise(1, 9, 11, 3)
    expected = plan.run(x)
    if (child_pid := os.fork()) == 0:
        is_equal = np.array_equal(plan.run(x), expected) and "forked" in plan.explain()["no_device"]
        del plan
        os._exit(0 if is_equal else 1)
    assert os.waitpid(child_pid, 0)[1] == 0
