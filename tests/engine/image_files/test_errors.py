"""Truncated, corrupt, unsupported and oversized image files."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from tests.support import image_writers as writers
from tests.support.image_files import (
    FORMATS,
    PHOTO,
    TIFF_COMPRESSIONS,
    decode_as_input,
    encode_image,
    make_exif,
    make_identity_plan,
)
from tests.support.plugin import LIMIT, PluginError

SMALL_FILES = writers.make_small_files()
FLOAT_PIXELS = np.ones((4, 4, 3), np.float32)


@pytest.mark.parametrize("name", SMALL_FILES)
def test_truncation_at_any_byte_is_an_error_or_loses_no_pixel(name, capfd):
    file, plan = SMALL_FILES[name], make_identity_plan()
    expected = plan.run(file)[0]
    error_count = 0
    for length in range(len(file)):
        try:
            assert_array_equal(plan.run(file[:length])[0], expected)
        except PluginError:
            error_count += 1
    assert error_count >= len(file) - 16  # Only a trailer may be missing.
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("mode", ["RGB", "P"])
@pytest.mark.parametrize("missing_size", [1, 4, 11, 12])
def test_png_without_iend(mode, missing_size):
    file = encode_image(PHOTO.convert(mode), "PNG")
    assert_array_equal(decode_as_input(file[:-missing_size]), PHOTO.convert(mode).convert("RGB"))


def test_png_truncated_in_its_orientation_is_an_error():
    chunk = writers.write_png_chunk(b"eXIf", make_exif(6).tobytes())
    with pytest.raises(PluginError, match="the file is truncated"):
        decode_as_input(encode_image(PHOTO, "PNG")[:-12] + chunk[:20])


@pytest.mark.parametrize(
    ("image_format", "parameters"),
    [
        *((name, {}) for name in ("JPEG", "PNG", "GIF")),
        *(("TIFF", {"compression": name}) for name in TIFF_COMPRESSIONS),
    ],
)
def test_corrupt_pixel_data_is_an_error(image_format, parameters, capfd):
    image = Image.fromarray(np.asarray(PHOTO))  # The copy has no ICC profile.
    file = bytearray(encode_image(image, image_format, **parameters))
    offset = len(file) * 3 // 5
    file[offset : offset + 100] = b"\xff" * 100
    with pytest.raises(PluginError, match=f"cannot decode the {image_format}: .+"):
        decode_as_input(bytes(file))
    assert capfd.readouterr().err == ""


INVALID_FILES = {
    "the image file is empty": b"",
    "the image format is unknown, expected one of JPEG, PNG, WebP": b"<html>Not found</html>",
    "the image format is HEIC": b"\0\0\0\x18ftypheic\0\0\0\0mif1heic",
    "the image format is OpenEXR": b"v/1\x01\x02\0\0\0",
    "the image format is Radiance HDR": writers.encode_with_opencv(FLOAT_PIXELS, ".hdr"),
    "the image format is PFM": writers.encode_with_opencv(FLOAT_PIXELS, ".pfm"),
    "JPEG XL: the samples are floating-point": writers.encode_with_opencv(FLOAT_PIXELS, ".jxl"),
    "TIFF: the samples are signed or floating-point": encode_image(PHOTO.convert("F"), "TIFF"),
    "cannot decode the PNM: the image is 0x7": b"P5 0 7 255\n",
    "maxval is 0, expected 1 to 65535": b"P5 1 1 0\n\0",
    "a sample is 16, expected at most maxval": b"P2 1 1 15\n16\n",
    "the bit count is 7": writers.write_bmp((1, 1), 7, bytes(4)),
    "compression 5 is not supported": writers.write_bmp((1, 1), 8, bytes(4), compression=5),
    "has no end-of-bitmap code": writers.write_rle_bmp(8)[:-12] + bytes(12),
}


@pytest.mark.parametrize("message", INVALID_FILES)
def test_error_names_the_cause(message):
    with pytest.raises(PluginError, match=message):
        decode_as_input(INVALID_FILES[message])


@pytest.mark.parametrize(
    ("name", "offset", "size_field"),
    [
        ("lossless WebP", 21, struct.pack("<I", 16383 | 16383 << 14)),
        ("GIF", 6, struct.pack("<2H", 16384, 16384)),
        ("GIF", SMALL_FILES["GIF"].index(b",\0\0\0\0") + 5, struct.pack("<2H", 16384, 16384)),
        ("RLE8 BMP", 18, struct.pack("<2I", 16384, 16384)),
        ("RLE Sun raster", 4, struct.pack(">2I", 16384, 16384)),
    ],
    ids=["WebP", "GIF screen", "GIF frame", "BMP", "Sun raster"],
)
def test_max_pixels_is_checked_from_the_header_alone(name, offset, size_field):
    file = SMALL_FILES[name]
    file = file[:offset] + size_field + file[offset + len(size_field) :]
    with pytest.raises(PluginError, match="16384x16384, which is more than max_pixels"):
        decode_as_input(file, max_pixels=1 << 20)


@pytest.mark.parametrize("image_format", FORMATS)
def test_max_pixels(image_format):
    file = encode_image(PHOTO, image_format)
    assert decode_as_input(file, max_pixels=61 * 43).shape == (43, 61, 3)
    with pytest.raises(PluginError, match="61x43, which is more than max_pixels") as error:
        decode_as_input(file, max_pixels=61 * 43 - 1)
    assert error.value.code == LIMIT


def test_max_jpeg_scans():
    file = encode_image(PHOTO, "JPEG", progressive=True)
    scan_count = file.count(b"\xff\xda")
    assert decode_as_input(file, max_jpeg_scans=scan_count).shape == (43, 61, 3)
    with pytest.raises(PluginError, match="more scans than max_jpeg_scans"):
        decode_as_input(file, max_jpeg_scans=scan_count - 1)
