"""Writes the seed corpus of each fuzz target: python -m tests.fuzz.seeds OUTPUT_DIRECTORY"""

import itertools
import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from tests.goldens.case import PRELOAD_CASES_PATH, load_cases, read_cases
from tests.python.configs import CONFIG_CASES
from tests.python.test_recipes import STEP_CASES
from tests.support import ge, plugin
from tests.support.graphs import make_single_op_graph, make_value_info
from tests.support.image_files import PHOTO, encode_image, make_exif
from tests.support.image_writers import make_small_files
from tests.support.nested_models import make_nested_functions, make_nested_loops
from tests.support.preload import format_case_entry, make_entry, make_preload_file
from tests.support.random_graph import RandomGraph

MODEL_DIRECTORY = plugin.ROOT / "tests" / "models"
EXAMPLE_DIRECTORY = plugin.ROOT / "examples"
CASES_PER_OP = 6


def sample_golden_cases():
    for _, group in itertools.groupby(load_cases(), lambda case: case.op):
        cases = list(group)
        yield from cases[:: len(cases) // CASES_PER_OP + 1]


def generate_op_info_seeds():
    op_info_table = json.loads((plugin.ROOT / "op_info" / "ascend910b.json").read_text())
    return [json.dumps({name: entry}) for name, entry in op_info_table.items()]


def generate_preload_seeds():
    yield (EXAMPLE_DIRECTORY / "preload.json").read_bytes()
    for op, text in {
        case.op: format_case_entry(case)[0] for case in read_cases(PRELOAD_CASES_PATH)
    }.items():
        yield json.dumps(make_preload_file({op: [make_entry(text)]}))


def generate_single_op_seeds():
    def describe_array(array, layout="ND"):
        return ge.make_desc(array.dtype.name, array.shape, layout)

    def describe_constant(array):
        return describe_array(array) | {"is_const": True, "const_value": array.ravel().tolist()}

    yield (EXAMPLE_DIRECTORY / "single_op.json").read_bytes()
    for case in sample_golden_cases():
        has_scalar_attributes = all(
            isinstance(value, int | float | str | list) for value in case.attrs.values()
        )
        if has_scalar_attributes and all(
            array is not None and array.size < 20 for array in case.inputs[1:]
        ):
            inputs = [
                describe_array(case.inputs[0], case.layout),
                *map(describe_constant, case.inputs[1:]),
            ]
            yield ge.make_single_ops(
                ge.make_entry(case.op, inputs, describe_array(case.expected[0]), **case.attrs)
            )


def generate_preprocessor_seeds():
    yield from (json.dumps(config) for config, _ in CONFIG_CASES.values())
    yield from (recipe.to_json().encode() for recipe, _, _ in STEP_CASES.values())


def generate_onnx_seeds():
    yield from (path.read_bytes() for path in MODEL_DIRECTORY.glob("*.onnx"))
    yield from (
        model.SerializeToString() for model in (make_nested_loops(2), make_nested_functions(2))
    )


def generate_ge_seeds():
    yield from (
        (MODEL_DIRECTORY / name).read_bytes() for name in ("resize.air", "ge_proto_resize.txt")
    )
    image_desc = ge.make_text_desc("UINT8", [1, 8, 9, 3], "NHWC")
    yield ge.make_text_graph(
        ge.make_text_op("x", "Data", output=image_desc),
        ge.make_text_constant("order", "INT32", np.int32([0, 3, 1, 2])),
        ge.make_text_op("cast", "Cast", ["x:0"], image_desc, dst_type="i: 0"),
        ge.make_text_op("transpose", "Transpose", ["cast:0", "order:0"], image_desc),
    )


def generate_graph_seeds():
    for case in sample_golden_cases():
        first_input = case.inputs[0]
        if first_input.ndim > 1:
            first_input = make_value_info("x", first_input.dtype, first_input.shape, case.layout)
        graph = make_single_op_graph(
            case.op, [first_input, *case.inputs[1:]], case.attrs, len(case.expected)
        )
        yield graph.SerializeToString()
    yield from (RandomGraph(seed).message.SerializeToString() for seed in range(40))
    yield from map(plugin.to_graph, generate_onnx_seeds())


def generate_image_seeds():
    small_image = Image.fromarray(np.asarray(PHOTO)[:20, :24])
    yield from make_small_files().values()
    for name in "JPEG", "PNG", "WEBP", "TIFF", "AVIF":
        yield encode_image(small_image, name, exif=make_exif(6))
    for name in "JPEG", "WEBP", "JPEG2000":
        yield encode_image(small_image, name, xmp=b'<x tiff:Orientation="6"/>')
    text_chunks = PngImagePlugin.PngInfo()
    text_chunks.add_text("Raw profile type exif", f"\n\n\n{make_exif(6).tobytes().hex()}")
    text_chunks.add_itxt("XML:com.adobe.xmp", '<x tiff:Orientation="6"/>', zip=True)
    yield encode_image(small_image, "PNG", pnginfo=text_chunks)
    yield from (encode_image(small_image.convert(mode), "JPEG") for mode in ("L", "CMYK"))
    for encoder_options in {"progressive": True}, {"subsampling": 1}, {"restart_marker_blocks": 1}:
        yield encode_image(small_image, "JPEG", **encoder_options)


def generate_jpeg_seeds():
    # The 72x56 size covers speculative decoding, which requires 256 bytes of scan data.
    for size, mode in itertools.product([(17, 10), (72, 56)], ["RGB", "L", "CMYK"]):
        image = PHOTO.resize(size).convert(mode)
        for encoder_options in (
            {"subsampling": 0, "quality": 95},
            {"subsampling": 1, "restart_marker_blocks": 2},
            {"subsampling": 2, "optimize": True},
            {"progressive": True},
            {"progressive": True, "subsampling": 0, "restart_marker_rows": 1},
        ):
            yield encode_image(image, "JPEG", **encoder_options)


def generate_png_seeds():
    for mode in "L", "RGB", "RGBA":
        image = Image.fromarray(np.asarray(PHOTO)[:12, :24]).convert(mode)
        for compress_level in 0, 1, 9:
            yield encode_image(image, "PNG", compress_level=compress_level)
        yield encode_image(image, "PNG", exif=make_exif(6), dpi=(72, 72))


SEED_GENERATORS = {
    "op_info": generate_op_info_seeds,
    "preload": generate_preload_seeds,
    "single_op": generate_single_op_seeds,
    "preprocessor": generate_preprocessor_seeds,
    "onnx": generate_onnx_seeds,
    "ge": generate_ge_seeds,
    "graph": generate_graph_seeds,
    "image": generate_image_seeds,
    "png": generate_png_seeds,
    "jpeg": generate_jpeg_seeds,
}

if __name__ == "__main__":
    for target, generate_seeds in SEED_GENERATORS.items():
        directory = Path(sys.argv[1], target)
        directory.mkdir(parents=True, exist_ok=True)
        for i, seed in enumerate(generate_seeds()):
            (directory / f"seed-{i}").write_bytes(seed.encode() if isinstance(seed, str) else seed)
