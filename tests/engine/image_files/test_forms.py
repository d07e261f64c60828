"""One image gives one result or one error, whatever its form, the region read or the backend."""

import io
import random
import re

import numpy as np
import pytest
from dvpp_engine import InvalidError, Processor, Recipe, Session
from PIL import Image

from tests.support.graphs import make_onnx_model
from tests.support.image_files import composite_image, encode_image, make_exif, open_with_pillow

# Each entry is a format, a mode and save options.
ENCODINGS = [
    *[("JPEG", "RGB", {"subsampling": subsampling}) for subsampling in range(3)],
    ("JPEG", "RGB", {"progressive": True}),
    ("JPEG", "RGB", {"restart_marker_blocks": 2}),
    ("JPEG", "L", {}),
    ("JPEG", "CMYK", {}),
    *[("PNG", mode, {}) for mode in ("1", "L", "LA", "I;16", "P", "RGB", "RGBA")],
    ("PNG", "P", {"transparency": bytes(range(0, 256, 16))}),
    ("PNG", "L", {"transparency": 0}),
    ("PNG", "RGB", {"transparency": (0, 0, 0)}),
    *[("WEBP", mode, {"lossless": True, "exact": True}) for mode in ("RGB", "RGBA")],
    ("WEBP", "RGBA", {}),
    *[("TIFF", mode, {}) for mode in ("1", "L", "LA", "I;16", "P", "RGB", "RGBA", "CMYK")],
    ("GIF", "P", {}),
    ("GIF", "P", {"transparency": 3}),
    *[("BMP", mode, {}) for mode in ("L", "P", "RGB")],
]
BACKGROUNDS = {None: (255, 255, 255), "10,200,90": (10, 200, 90), "none": None}
for_each_device_mode = pytest.mark.parametrize(
    "uses_simulator", [False, True], ids=["host", "simulator"]
)


def encode_random_image(seed, encoding, orientation):
    file_format, mode, options = encoding
    generator = np.random.default_rng(seed)
    width, height = map(int, generator.integers(33, 80, 2))
    size = len(Image.new(mode, (width, height)).tobytes())
    values = generator.integers(0, 16 if mode == "P" else 256, size, np.uint8)
    values[: size // 8] = 0  # These pixels match the transparent color.
    image = Image.frombytes(mode, (width, height), values.tobytes())
    if mode == "P":
        image.putpalette(generator.bytes(48))
    return encode_image(image, file_format, exif=make_exif(orientation), **options)


def convert_with_pillow(image, background):
    if image.mode == "I;16":
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if background is None:
        return np.asarray(image.convert("RGBA"))[..., :3]
    return composite_image(image, background)


def create_file_forms(file, path):
    path.write_bytes(file)
    return {"bytes": file, "str": str(path), "Path": path, "BytesIO": io.BytesIO(file)}


def choose_regions(generator):
    """Returns recipes, each with the NumPy index that selects the same pixels."""
    top, left = generator.randrange(16), generator.randrange(16)
    height, width = generator.randint(6, 17), generator.randint(6, 17)
    base_recipe = Recipe(layout="nhwc")
    return [
        (base_recipe, np.s_[:, :]),
        (
            base_recipe.crop(top, left, height, width),
            np.s_[top : top + height, left : left + width],
        ),
        (base_recipe.flip(), np.s_[:, ::-1]),
    ]


def count_runs(session, backend):
    return sum(node.get("runs", {}).get(backend, 0) for node in session.explain()["nodes"])


@for_each_device_mode
@pytest.mark.parametrize("index", range(len(ENCODINGS)))
def test_every_form_gives_pillows_pixels(index, uses_simulator, request, tmp_path):
    if uses_simulator:
        request.getfixturevalue("simulator")
    generator = random.Random(index)
    device_run_count = 0
    for orientation in range(1, 9):
        file = encode_random_image(8 * index + orientation, ENCODINGS[index], orientation)
        background = generator.choice(list(BACKGROUNDS))
        channel_order = generator.choice(["rgb", "bgr"])
        backends = generator.choice(["fused,opencv", "opencv"])
        expected = convert_with_pillow(open_with_pillow(file), BACKGROUNDS[background])
        expected = expected[..., ::-1] if channel_order == "bgr" else expected
        for recipe, region in choose_regions(generator):
            processor = Processor(
                recipe,
                background=background,
                channel_order=channel_order,
                backends=f"dvpp,{backends}",
            )
            for uses_session in (False, True):
                file_forms = create_file_forms(file, tmp_path / "image")
                for name, image in (file_forms | {"Pillow": open_with_pillow(file)}).items():
                    (actual,) = (
                        processor.session.run([image])
                        if uses_session
                        else processor(image).values()
                    )
                    label = f"{ENCODINGS[index]}, orientation {orientation}, {name}, {recipe}"
                    np.testing.assert_array_equal(actual[0], expected[region], label)
            device_run_count += count_runs(processor.session, "dvpp")
    assert (device_run_count > 0) == uses_simulator


def capture_result(session, image):
    """Returns the pixels, or the decoder's message without the prefix that names the input."""
    try:
        return session.run([image])[0]
    except InvalidError as error:
        return re.sub(r"^.*?(input '\w+'|node '.*?' \(\w+\)): ", "", str(error))


@for_each_device_mode
@pytest.mark.parametrize("index", range(len(ENCODINGS)))
def test_a_corrupt_file_gives_a_consistent_verdict(index, uses_simulator, request, tmp_path):
    if uses_simulator:
        request.getfixturevalue("simulator")
    generator = random.Random(index)
    sessions = [
        (Session(recipe, backends=backends), region)
        for recipe, region in choose_regions(generator)
        for backends in ("dvpp,fused,opencv", "opencv")
    ]
    decoder_session = Session(make_onnx_model("(uint8[N] x) => (uint8 y)", "y = ImageDecoder(x)"))
    error_count = 0
    for orientation in range(1, 9):
        file = encode_random_image(8 * index + orientation, ENCODINGS[index], orientation)
        start = generator.randrange(len(file) // 2, len(file) * 9 // 10)
        spliced_file, zero_filled_file = (
            file[:start] + file[start + 40 :],
            file[:start].ljust(len(file), b"\0"),
        )
        for corrupt_file in (file[:start], spliced_file, zero_filled_file):
            expected = capture_result(sessions[1][0], corrupt_file)
            is_error = isinstance(expected, str)
            error_count += is_error
            assert isinstance(capture_result(decoder_session, corrupt_file), str) == is_error
            for session, region in sessions:
                for image in create_file_forms(corrupt_file, tmp_path / "image").values():
                    actual = capture_result(session, image)
                    assert type(actual) is type(expected), (orientation, start, region, actual)
                    if is_error:
                        assert actual == expected
                    else:
                        np.testing.assert_array_equal(actual[0], expected[0][region])
    assert error_count >= 8
