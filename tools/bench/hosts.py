"""The cost of each interface to the plugin, on the classifier's graph."""

import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import dvpp_engine
import numpy as np
from cases import CLASSIFIER_MODEL, LARGE_SIZE, Array, Call, Size, make_engine_call, make_photograph
from file_suites import compute_reference_tensor
from graphs import make_ort_call
from image_files import ImageFile
from native import CPlan
from peers import NORMALIZED_QUANTIZATION_STEP, cv2, onnx
from timing import Implementation, WrongResultError, is_close

PLUGIN_PATH = Path(dvpp_engine.get_library_path())
PROGRAM_DIRECTORY = PLUGIN_PATH.parents[1] / "bin"
TINY_SIZE = Size(32, 32)
PYTHON_PROGRAM = """import sys, dvpp_engine
dvpp_engine.Session(sys.argv[1], threads=1).run(sys.argv[2])"""
ORT_PROGRAM = """import sys, numpy, onnxruntime as ort
ort.register_execution_provider_library("dvpp", sys.argv[3])
options = ort.SessionOptions()
options.add_provider_for_devices([d for d in ort.get_ep_devices() if "Dvpp" in d.ep_name], {})
ort.InferenceSession(sys.argv[1], options).run(None, {"image": numpy.load(sys.argv[2])})"""


def measure_microseconds(call: Callable[[], object], repeat_count: int = 21) -> float:
    return statistics.median(timeit.repeat(call, number=1, repeat=repeat_count)) * 1e6


def measure_process(*command: str | Path) -> float:
    return measure_microseconds(
        partial(subprocess.run, command, check=True, capture_output=True), 5
    )


def make_decoding_classifier() -> bytes:
    """Returns the classifier's ONNX model, with an ImageDecoder node in front."""
    model = onnx.load(CLASSIFIER_MODEL)
    model.opset_import[0].version = 20  # ImageDecoder requires opset 20.
    model.graph.node.insert(0, onnx.helper.make_node("ImageDecoder", ["file"], ["image"]))
    file_input = onnx.helper.make_tensor_value_info("file", onnx.TensorProto.UINT8, ["length"])
    model.graph.input[0].CopyFrom(file_input)
    return bytes(model.SerializeToString())


def check_tensor(interface: str, actual: Array, file: ImageFile) -> None:
    expected = np.empty_like(actual)
    compute_reference_tensor(file.data, expected)
    if not is_close(actual, expected, NORMALIZED_QUANTIZATION_STEP):
        raise WrongResultError(
            f"{interface}: the error on {file.name} exceeds one 8-bit level "
            f"({NORMALIZED_QUANTIZATION_STEP:.3g})"
        )


def measure_hosts(jpeg: ImageFile) -> list[list[str]]:
    """`jpeg` must have no EXIF orientation, which ImageDecoder does not apply."""
    images = [make_photograph(TINY_SIZE), make_photograph(LARGE_SIZE)]
    out = np.empty((1, 3, 224, 224), np.float32)

    def measure_calls(interface: str, array_call: Call, file_call: Call) -> list[float]:
        tensor = Implementation(interface, file_call, out).compute_result(jpeg.data)
        check_tensor(interface, tensor, jpeg)
        calls = [*((array_call, image) for image in images), (file_call, jpeg.data)]
        return [measure_microseconds(partial(call, source, out)) for call, source in calls]

    with tempfile.TemporaryDirectory() as directory:
        file_names = "tiny.png", "tiny.npy", "large.npy", "file.jpg"
        tiny_png, tiny_npy, large_npy, jpeg_path = (Path(directory, name) for name in file_names)
        cv2.imwrite(str(tiny_png), images[0])
        np.save(tiny_npy, images[0])
        np.save(large_npy, images[1])
        jpeg.data.tofile(jpeg_path)
        command = PROGRAM_DIRECTORY / "dvpp", "run", "--threads=1", f"--out={directory}/out"
        measure_command = partial(measure_process, *command, CLASSIFIER_MODEL)
        times_by_interface: dict[str, list[float | None]] = {
            "The command": [
                measure_command(tiny_png),
                None,
                *(
                    (measure_command(*[path] * (extra_file_count + 1)) - measure_command(path))
                    / extra_file_count
                    for path, extra_file_count in [(tiny_npy, 200), (large_npy, 8), (jpeg_path, 8)]
                ),
            ],
            "The C ABI": [
                measure_process(
                    PROGRAM_DIRECTORY / "example_host", PLUGIN_PATH, CLASSIFIER_MODEL, tiny_png
                ),
                measure_microseconds(partial(CPlan, CLASSIFIER_MODEL)),
                *measure_calls("The C ABI", CPlan(CLASSIFIER_MODEL), CPlan(CLASSIFIER_MODEL)),
            ],
            "Python": [
                measure_process(sys.executable, "-c", PYTHON_PROGRAM, CLASSIFIER_MODEL, tiny_png),
                measure_microseconds(partial(make_engine_call, CLASSIFIER_MODEL)),
                *measure_calls(
                    "Python",
                    make_engine_call(CLASSIFIER_MODEL),
                    make_engine_call(CLASSIFIER_MODEL, memoryview),
                ),
            ],
            "ONNX Runtime": [
                measure_process(
                    sys.executable, "-c", ORT_PROGRAM, CLASSIFIER_MODEL, tiny_npy, PLUGIN_PATH
                ),
                measure_microseconds(partial(make_ort_call, CLASSIFIER_MODEL, True)),
                *measure_calls(
                    "ONNX Runtime",
                    make_ort_call(CLASSIFIER_MODEL, True),
                    make_ort_call(make_decoding_classifier(), True),
                ),
            ],
        }
        check_tensor("The command", np.load(min(Path(directory, "out").glob("file*.npy"))), jpeg)
    rows = [
        [name, *("" if microseconds is None else f"{microseconds:.0f}" for microseconds in row)]
        for name, row in times_by_interface.items()
    ]
    return [
        ["Through", "Start-up", "Plan", str(TINY_SIZE), str(LARGE_SIZE), f"{jpeg.size} JPEG"],
        *rows,
    ]
