"""End-to-end tests of the dvpp command."""

import json
import os
import pty
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from PIL import Image

from tests.support.graphs import make_noise, make_onnx_model
from tests.support.plugin import BUILD_DIRECTORY, ROOT
from tests.support.simulator import SIMULATOR_HOME

IMAGENET_MODEL_PATH = ROOT / "examples" / "imagenet.onnx"
ROCKET_PATH = ROOT / "examples" / "rocket.jpg"


@pytest.fixture
def dvpp(tmp_path):
    def run_command(*arguments, status=0, **variables):
        command = [BUILD_DIRECTORY / "bin" / "dvpp", *arguments]
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == status, result.stdout + result.stderr
        assert "[simulator]" not in result.stderr  # The simulator reports leaks and API violations.
        return result.stderr if status else result.stdout

    return run_command


def list_file_names(directory):
    return sorted(path.name for path in directory.iterdir())


def test_run_writes_the_tensor_and_a_preview(dvpp, tmp_path):
    dvpp("run", IMAGENET_MODEL_PATH, ROCKET_PATH, "--out", "out", "--preview")
    assert list_file_names(tmp_path / "out") == ["rocket.pixels.npy", "rocket.pixels.png"]
    tensor = np.load(tmp_path / "out" / "rocket.pixels.npy")[0].transpose(1, 2, 0)
    expected = np.asarray(Image.open(ROCKET_PATH).resize((383, 256), Image.BILINEAR))[
        16:240, 79:303
    ]
    pixels = (tensor * (0.229, 0.224, 0.225) + (0.485, 0.456, 0.406)) * 255
    assert abs(pixels - expected).max() < 1.01
    normalized_pixels = (tensor - tensor.min()) / np.ptp(tensor) * 255
    assert abs(Image.open(tmp_path / "out" / "rocket.pixels.png") - normalized_pixels).max() < 0.51


def test_a_corrupt_file_does_not_stop_the_other_files(dvpp, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ["a.jpg", "a.JPEG", "a.pixels-2.jpg", "notes.txt"]:
        shutil.copy(ROCKET_PATH, tmp_path / "in" / name)
    (tmp_path / "in" / "a cut.jpg").write_bytes(ROCKET_PATH.read_bytes()[:50_000])
    error_output = dvpp("run", IMAGENET_MODEL_PATH, "in", "--out", "out", status=1)
    assert "in/a cut.jpg: input 'image': cannot decode the JPEG" in error_output
    assert "1 of 4 inputs failed" in error_output
    assert list_file_names(tmp_path / "out") == [
        "a.pixels-2.npy",
        "a.pixels-2.pixels.npy",
        "a.pixels.npy",
    ]


@pytest.fixture
def create_images(tmp_path):
    """Writes `count` constant images with distinct values to in/, and an identity graph."""

    def create_inputs(count):
        model = make_onnx_model("(uint8[H,W] x) => (uint8 y)", "y = Identity(x)")
        onnx.save(model, tmp_path / "m.onnx")
        (tmp_path / "in").mkdir()
        for i in range(count):
            size = 1 + i % 37
            pixels = bytes([i % 256]) * size**2
            (tmp_path / "in" / f"{i:05}.pgm").write_bytes(b"P5 %d %d 255\n" % (size, size) + pixels)

    return create_inputs


@pytest.mark.parametrize("threads", ["1", "7"])
def test_each_file_gets_an_output_and_a_log_line_in_order(dvpp, tmp_path, create_images, threads):
    create_images(1000)
    lines = dvpp("run", "m.onnx", "in", "--out", "out", "--threads", threads).splitlines()
    assert [line.split()[0] for line in lines] == [f"out/{i:05}.y.npy" for i in range(1000)]
    assert len(list_file_names(tmp_path / "out")) == 1000
    for i in range(1000):
        expected = np.full((1 + i % 37,) * 2, i % 256, np.uint8)
        np.testing.assert_array_equal(np.load(tmp_path / f"out/{i:05}.y.npy"), expected)


def test_the_progress_bar_is_drawn_only_on_a_terminal(dvpp, tmp_path, create_images):
    create_images(3)
    (tmp_path / "in" / "00000a.png").symlink_to("00000a.png")
    (tmp_path / "in" / "photo.heic").touch()
    arguments = ["run", "m.onnx", "in", "--out", "out", "--threads", "1"]
    assert dvpp(*arguments, status=1).splitlines() == [
        "dvpp: note: files skipped because of their extension: 1, such as in/photo.heic",
        "dvpp: cannot read in/00000a.png: Too many levels of symbolic links",
        "dvpp: 1 of 4 inputs failed",
    ]
    controller_fd, terminal_fd = pty.openpty()
    command = [BUILD_DIRECTORY / "bin" / "dvpp", *arguments]
    result = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=terminal_fd)
    terminal_output = b""
    while b"inputs failed" not in terminal_output:
        terminal_output += os.read(controller_fd, 4096)
    os.close(controller_fd)
    os.close(terminal_fd)
    assert b"[##########----------] 2/4, 1 failed, " in terminal_output
    assert b"left\r\x1b[Kdvpp: 1 of 4 inputs failed" in terminal_output
    assert len(result.stdout.splitlines()) == 3


def test_outputs_are_written_if_stdout_is_full(tmp_path, create_images):
    create_images(5)
    with open("/dev/full", "w") as full_device:
        command = [BUILD_DIRECTORY / "bin" / "dvpp", "run", "m.onnx", "in", "--out", "out"]
        result = subprocess.run(command, cwd=tmp_path, stdout=full_device, stderr=subprocess.PIPE)
    assert result.returncode == 1
    assert result.stderr.startswith(b"dvpp: cannot write to standard output: the write of ")
    assert len(list_file_names(tmp_path / "out")) == 5


def test_a_directory_runs_on_the_device_from_several_threads(dvpp, tmp_path):
    (tmp_path / "in").mkdir()
    for i in range(6):
        shutil.copy(ROCKET_PATH, tmp_path / "in" / f"{i}.jpg")
    report = dvpp(
        "run",
        IMAGENET_MODEL_PATH,
        "in",
        "--out",
        "out",
        "--threads",
        "3",
        ASCEND_HOME_PATH=SIMULATOR_HOME,
    )
    assert "Nodes run: 24 dvpp, 18 fused" in report
    assert len({path.read_bytes() for path in (tmp_path / "out").iterdir()}) == 1


def test_outputs_stay_in_the_output_directory_and_do_not_overwrite_inputs(dvpp, tmp_path):
    model = make_onnx_model("(uint8[H,W] x) => (uint8 y)", "y = Identity(x)")
    model.graph.node[0].output[0] = model.graph.output[0].name = "/../y"
    onnx.save(model, tmp_path / "m.onnx")
    np.save(tmp_path / "a.npy", make_noise(2, 2))
    np.save(tmp_path / "a.____y.npy", make_noise(3, 3))
    dvpp("run", "m.onnx", "a.npy", "a.____y.npy", "--out", ".")
    assert np.load(tmp_path / "a.____y.npy").shape == (3, 3)
    assert np.load(tmp_path / "a.____y-2.npy").shape == (2, 2)


@pytest.mark.parametrize("save_array", [np.asarray, np.asfortranarray, lambda a: a.astype(">f4")])
def test_npy_inputs_by_name_and_in_order(dvpp, tmp_path, save_array):
    onnx.save(
        make_onnx_model("(float[H,W] a, float[W] b) => (float y)", "y = Sub(a, b)"),
        tmp_path / "m.onnx",
    )
    a, b = make_noise(3, 5, dtype=np.float32), np.float32([1, 2, 3, 4, 5])
    np.save(tmp_path / "a.npy", save_array(a))
    np.save(tmp_path / "b.npy", save_array(b))
    for i, inputs in enumerate([["a.npy", "b.npy"], ["b=b.npy", "a=a.npy"], ["b=b.npy", "a.npy"]]):
        dvpp("run", "m.onnx", *inputs, "--out", f"out{i}")
        np.testing.assert_array_equal(np.load(tmp_path / f"out{i}" / "a.y.npy"), a - b, strict=True)


def test_a_directory_binds_to_a_named_input(dvpp, tmp_path):
    onnx.save(
        make_onnx_model("(float[1] a, float[1] b) => (float y)", "y = Sub(a, b)"),
        tmp_path / "m.onnx",
    )
    for name, value in [("A", 10), ("B", 1)]:
        (tmp_path / name).mkdir()
        np.save(tmp_path / name / f"{name}.npy", np.float32([value]))
    dvpp("run", "m.onnx", "b=B", "a=A/A.npy", "--out", "out")
    assert np.load(tmp_path / "out" / "B.y.npy") == 9
    for inputs in (["b=B", "a=A"], ["b=B", "A/A.npy"], ["A", "B"]):
        assert "each other input needs NAME=FILE" in dvpp(
            "run", "m.onnx", *inputs, "--out", "out", status=1
        )


def test_help_and_version(dvpp):
    assert "dvpp run MODEL INPUT... --out DIR" in dvpp("--help")
    assert f"## {dvpp('--version').split()[1]}" in (ROOT / "CHANGELOG.md").read_text()


def test_explain_command(dvpp):
    model = ROOT / "tests" / "models" / "tv_slice_f32_noaa_static_ts.onnx"
    nodes = json.loads(dvpp("explain", model, "--format", "json", "--soc", "Ascend910B4"))["nodes"]
    resize_node = next(node for node in nodes if node["op"] == "Resize")
    assert (resize_node["verdict"], resize_node["backend"], resize_node["segment"]) == (
        "supported",
        "dvpp",
        0,
    )
    assert "in 1 segment\n" in dvpp("explain", model)
    assert dvpp("explain", model, "--format", "dot").startswith("digraph")


def test_bench_compares_the_backends(dvpp):
    (measurement,) = json.loads(
        dvpp("bench", IMAGENET_MODEL_PATH, "--shape", "300,400,3", "--format", "json")
    )
    fused_result, opencv_result = measurement["results"]
    assert (fused_result["nodes"], opencv_result["nodes"]) == ("7 fused", "7 opencv")
    assert 0 < fused_result["max_error"] < 1.01 / 57
    assert 0 < fused_result["min_us"] <= fused_result["median_us"]


def test_bench_times_one_op(dvpp):
    bench_flags = [
        "--with",
        "mode=linear; sizes=1,9,9,3",
        "--shape",
        "1,20,30,3",
        "--dtype",
        "float",
    ]
    assert "noise, float32 [1, 20, 30, 3]" in dvpp("bench", "--op", "resize", *bench_flags)


def test_ops_command(dvpp):
    assert "width 6..32768" in dvpp("ops", "Resize")
    assert "Reshape" in [op["name"] for op in json.loads(dvpp("ops", "--format", "json"))["ops"]]


def test_the_op_reference_is_up_to_date(dvpp):
    assert dvpp("ops", "--format", "markdown") == (ROOT / "docs" / "ops.md").read_text()


def test_ops_checks_an_op_info_file(dvpp, tmp_path):
    text = (ROOT / "op_info" / "ascend910b.json").read_text()
    (tmp_path / "bad.json").write_text(text.replace("DT_FLOAT16", "DT_FLOT16"))
    assert "bad.json: AdjustBrightness: input0: type: " in dvpp(
        "ops", "--op_info", "bad.json", status=1
    )


def test_selftest_covers_every_op_that_the_device_supports(dvpp):
    report = dvpp("selftest", ASCEND_HOME_PATH=SIMULATOR_HOME)
    ops = json.loads(dvpp("ops", "--format", "json"))["ops"]
    passed_ops = {line.split()[0] for line in report.splitlines() if line.endswith(" ok")}
    assert {op["name"] for op in ops if "chip_limits" in op} - passed_ops == {
        "AdjustSaturation",
        "ResizeBicubic",
    }
    assert "no device to test: no CANN toolkit" in dvpp("selftest", status=1)


def test_run_and_bench_report_what_ran_on_the_device(dvpp):
    report = dvpp(
        "run", IMAGENET_MODEL_PATH, ROCKET_PATH, "--out", "out", ASCEND_HOME_PATH=SIMULATOR_HOME
    )
    assert "Nodes run: 4 dvpp, 3 fused" in report
    assert "antialias is 1, needs 0" in report
    arguments = ["bench", "--op", "Invert", "--shape", "9,9,3", "--format", "json"]
    (measurement,) = json.loads(dvpp(*arguments, ASCEND_HOME_PATH=SIMULATOR_HOME))
    assert [result["nodes"] for result in measurement["results"]] == [
        "1 dvpp",
        "1 fused",
        "1 opencv",
    ]


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        ({}, "no CANN toolkit: ASCEND_HOME_PATH is not set"),
        ({"ASCEND_HOME_PATH": "absent"}, "cannot load CANN: absent/lib64/libascendcl.so"),
        ({"ASCEND_HOME_PATH": SIMULATOR_HOME, "DVPP_SIMULATOR_DEVICES": 0}, "CANN error 207004"),
        (
            {"ASCEND_HOME_PATH": SIMULATOR_HOME, "DVPP_SIMULATOR_SOC": "Ascend910B"},
            "has no DVPP image kernels",
        ),
        (
            {"ASCEND_HOME_PATH": SIMULATOR_HOME, "DVPP_SIMULATOR_SOC": "Ascend310P3"},
            "is an Ascend310P3",
        ),
    ],
)
def test_without_a_device_every_node_runs_on_the_host(dvpp, variables, reason):
    model = ROOT / "tests" / "models" / "resize.air"
    arguments = ["--shape", "1,427,640,3", "--format", "json"]
    report = json.loads(
        dvpp(
            "explain", IMAGENET_MODEL_PATH, "--shape", "427,640,3", "--format", "json", **variables
        )
    )
    normalize_node = report["nodes"][-1]
    assert (normalize_node["verdict"], normalize_node["backend"]) == ("supported", "fused")
    assert reason in normalize_node["reason"]
    assert reason in json.loads(dvpp("explain", model, *arguments, **variables))["no_device"]
    assert "float32 [1, 224, 224, 3]" in dvpp(
        "run", model, ROCKET_PATH, "--out", "out", **variables
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rn"], "there is no command 'rn'"),
        (["run", IMAGENET_MODEL_PATH, ROCKET_PATH], "usage: dvpp run MODEL INPUT... --out DIR"),
        (
            ["run", IMAGENET_MODEL_PATH, "--out", "o"],
            "got 0 unnamed INPUTs for the 1 inputs [image]",
        ),
        (
            ["run", IMAGENET_MODEL_PATH, "absent.jpg", "--out", "o"],
            "cannot read absent.jpg: No such file",
        ),
        (
            ["run", IMAGENET_MODEL_PATH, "img=a.jpg", "--out", "o"],
            "NAME=FILE for one of the inputs image",
        ),
        (
            ["run", ROCKET_PATH, IMAGENET_MODEL_PATH, "--out", "o"],
            "rocket.jpg: not a complete ONNX model",
        ),
        (
            ["run", IMAGENET_MODEL_PATH, ROCKET_PATH, "--out", ROCKET_PATH],
            "cannot create the directory",
        ),
        (["explain", IMAGENET_MODEL_PATH, "--out", "o"], "explain does not take --out"),
        (["explain", IMAGENET_MODEL_PATH, "--format", "xml"], "needs one of text, json, dot"),
        (["explain", IMAGENET_MODEL_PATH, "--sock", "x"], "unknown command line flag 'sock'"),
        (["bench", "--op", "Reszie"], "the closest name is Resize"),
    ],
)
def test_usage_errors_have_a_message(dvpp, arguments, message):
    assert message in dvpp(*arguments, status=1)
