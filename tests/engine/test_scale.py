"""Large jobs take time and memory in proportion to their size."""

import struct
import zlib

import cv2
import dvpp_engine
import numpy as np
import pytest

from tests.support.graphs import make_noise, make_onnx_model
from tests.support.image_files import PHOTO, decode_as_input, decode_with_pillow, encode_image
from tests.support.plugin import ROOT, TEXT, Plan, explain
from tests.support.resource_limits import IS_SANITIZED, run_with_limits

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer exceeds the resource limits")

NODE_COUNT = 100_000
HALF_NODE_COUNT = NODE_COUNT // 2
INPUT_TENSOR = make_noise(1, 8, 8, 3, dtype=np.float32)
IMAGENET_PATH = ROOT / "examples" / "imagenet.onnx"
IMAGE_SIGNATURE = "(uint8[H,W,3] x) => (uint8 y)"


def make_chain(node, count=NODE_COUNT):
    return " ".join(f"v{i + 1} = {node.replace('_', f'v{i}')}" for i in range(count - 1))


def make_fragmenting_graph():
    """Every other value is freed early, which leaves gaps too small for the later values."""
    small_nodes = " ".join(f"a{i} = Neg(v0)" for i in range(HALF_NODE_COUNT))
    even_names, odd_names = (
        ", ".join(f"a{i}" for i in range(first, HALF_NODE_COUNT, 2)) for first in (0, 1)
    )
    large_nodes = " ".join(f"b{i} = Concat<axis=0>(low, low)" for i in range(HALF_NODE_COUNT))
    large_names = ", ".join(f"b{i}" for i in range(HALF_NODE_COUNT))
    return f"""{small_nodes} all = Concat<axis=0>({even_names})
               low = ReduceMin(all, zero) {large_nodes}
               rest = Concat<axis=0>({odd_names}, {large_names})
               v{NODE_COUNT - 1} = ReduceMin(rest, zero)"""


GRAPHS = {
    "arithmetic": (lambda: make_chain("Neg(_)"), -INPUT_TENSOR),
    "transposes": (
        lambda: make_chain("Transpose<perm=[0,2,1,3]>(_)"),
        INPUT_TENSOR.transpose(0, 2, 1, 3),
    ),
    "unfused": (lambda: make_chain("Max(_, _)"), INPUT_TENSOR),
    "wide": (make_fragmenting_graph, -INPUT_TENSOR),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_of_100000_nodes(name):
    body, expected = GRAPHS[name]
    signature = f"(float[1,H,W,3] v0) => (float v{NODE_COUNT - 1})"
    model = make_onnx_model(signature, body(), zero=[0]).SerializeToString()

    def run_workload():
        assert explain(model, TEXT, soc="Ascend910B4").count(b"\n") >= NODE_COUNT - 1
        np.testing.assert_array_equal(Plan(model, threads=1).run(INPUT_TENSOR)[0], expected)

    run_with_limits(run_workload, megabytes=1000)


def test_a_batch_of_10000_files_runs_within_resource_limits(tmp_path):
    files = [encode_image(PHOTO.crop((i, 0, i + 40, 40)), "JPEG") for i in range(10)]
    paths = [tmp_path / f"{i}.jpg" for i in range(10_000)]
    for i, path in enumerate(paths):
        path.write_bytes(files[i % 10])
    expected = np.stack([decode_with_pillow(file) for file in files] * 1000)
    model = make_onnx_model(IMAGE_SIGNATURE, "y = Identity(x)").SerializeToString()

    def run_workload():
        (batch,) = dvpp_engine.Session(model, threads=1).run_batch(paths)
        assert np.array_equal(batch, expected)

    run_with_limits(run_workload, megabytes=2 * expected.nbytes // 2**20 + 30)


def test_an_image_of_100_megapixels_is_never_copied():
    image = np.full((10_000, 10_000, 3), 124, np.uint8)
    file = cv2.imencode(".jpg", image)[1].tobytes()
    expected = (124 / 255 - np.array([0.485, 0.456, 0.406])) / [0.229, 0.224, 0.225]

    def run_workload():
        for source in image, file:
            (y,) = Plan(IMAGENET_PATH, threads=1).run(source)
            assert abs(y - expected[:, None, None]).max() < 1e-4

    run_with_limits(run_workload, megabytes=50)


def test_memory_is_bounded_over_100000_sizes():
    model = make_onnx_model(IMAGE_SIGNATURE, 'y = Resize<mode="linear">(x,,,s)', s=[8, 8, 3])
    original_pixels = np.full((250, 400, 3), 9, np.uint8)

    def run_workload():
        session = dvpp_engine.Session(model.SerializeToString(), threads=1)
        for height, width in np.ndindex(original_pixels.shape[:2]):
            assert session.run([original_pixels[height:, width:]])[0][7, 7, 2] == 9

    run_with_limits(run_workload, megabytes=2)


def test_many_exif_chunks_are_parsed_within_resource_limits():
    exif = b"eXIfMM\0*\0\0\0\x08\xff\xff"  # The IFD declares 65,535 entries.
    chunk = struct.pack(">I", len(exif) - 4) + exif + struct.pack(">I", zlib.crc32(exif))
    png = encode_image(PHOTO, "PNG")
    file = png[:-12] + chunk * 500_000 + png[-12:]
    run_with_limits(
        lambda: np.testing.assert_array_equal(decode_as_input(file), decode_with_pillow(png)),
        megabytes=50,
    )


def test_one_long_name_does_not_widen_every_line():
    body = f"[{'n' * 100_000}] {make_chain('Neg(_)', 1000)}"
    assert len(explain(make_onnx_model("(float[1] v0) => (float v999)", body), TEXT)) < 1_000_000
