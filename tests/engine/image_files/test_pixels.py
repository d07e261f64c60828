"""The pixels of opaque image files."""

import struct
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from tests.support import image_writers as writers
from tests.support.graphs import make_onnx_model
from tests.support.image_files import (
    PHOTO,
    TIFF_COMPRESSIONS,
    decode_as_input,
    decode_with_op,
    decode_with_pillow,
    encode_image,
)
from tests.support.plugin import Plan, PluginError

ANIMATION_OPTIONS = {"save_all": True, "append_images": [PHOTO.rotate(180)]}


@pytest.mark.parametrize(
    ("mode", "image_format", "parameters"),
    [
        ("RGB", "JPEG", {"subsampling": 2}),
        ("RGB", "JPEG", {"subsampling": 0, "progressive": True}),
        ("L", "JPEG", {}),
        ("CMYK", "JPEG", {}),
        *((mode, "PNG", {}) for mode in ("RGB", "L", "P", "1")),
        *((mode, "TIFF", {}) for mode in ("RGB", "L", "P", "1", "CMYK")),
        *(("RGB", "TIFF", {"compression": name}) for name in TIFF_COMPRESSIONS),
        ("RGB", "TIFF", {"big_tiff": True}),
        ("RGB", "TIFF", {"compression": "tiff_lzw", "strip_size": 1000}),
        ("YCbCr", "TIFF", {"compression": "jpeg"}),
        ("1", "TIFF", {"compression": "group4"}),
        *((mode, "BMP", {}) for mode in ("RGB", "L", "P", "1")),
        *((mode, "PPM", {}) for mode in ("RGB", "L", "1")),
        *(("RGB", "WEBP", {"lossless": is_lossless}) for is_lossless in (False, True)),
        *((mode, "JPEG2000", {}) for mode in ("RGB", "L", "CMYK")),
        ("RGB", "JPEG2000", {"no_jp2": True, "irreversible": True, "tile_size": (32, 32)}),
        ("RGB", "JPEG2000", {"signed": True}),
        ("RGB", "JPEG2000", {"offset": (3, 5), "tile_offset": (0, 0), "tile_size": (64, 64)}),
        *(("P", "GIF", {"interlace": interlace}) for interlace in (False, True)),
        *(("RGB", name, ANIMATION_OPTIONS) for name in ("GIF", "PNG", "WEBP", "TIFF")),
    ],
)
def test_pixels_equal_pillow(mode, image_format, parameters, capfd):
    file = encode_image(PHOTO.convert(mode), image_format, **parameters)
    assert_array_equal(decode_as_input(file), decode_with_pillow(file))
    assert_array_equal(decode_with_op(file), decode_with_pillow(file))
    assert capfd.readouterr().err == ""  # libpng warns about the RGB profile in the gray files.


@pytest.mark.parametrize(
    ("mode", "parameters"),
    [("RGB", {}), ("RGB", {"subsampling": "4:4:4"}), ("L", {}), ("RGB", ANIMATION_OPTIONS)],
)
def test_avif_is_close_to_pillow(mode, parameters):
    """Pillow's libavif converts YCbCr in fixed point, with libyuv."""
    file = encode_image(PHOTO.convert(mode), "AVIF", **parameters)
    assert abs(decode_as_input(file).astype(int) - decode_with_pillow(file)).max() <= 2


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_lossless_jpeg(mode):
    source = encode_image(PHOTO.convert(mode), "PPM")
    file = subprocess.check_output(["cjpeg", "-lossless", "1"], input=source)
    assert_array_equal(decode_as_input(file), decode_with_pillow(source))


def test_cielab_tiff():
    """The oracle is the source, because Pillow's inverse conversion uses a coarse lookup table."""
    file = encode_image(PHOTO.convert("LAB"), "TIFF")
    assert abs(decode_as_input(file).astype(int) - np.asarray(PHOTO)).max() <= 2


def test_ycbcr_jpeg_2000():
    file = encode_image(PHOTO.convert("YCbCr"), "JPEG2000")
    assert abs(decode_as_input(file).astype(int) - decode_with_pillow(file)).max() <= 1


@pytest.mark.parametrize("extension", [".jxl", ".ras", ".pam"])
@pytest.mark.parametrize("channel_count", [1, 3])
def test_lossless_formats_that_pillow_cannot_write(extension, channel_count):
    samples = np.asarray(PHOTO)[..., :channel_count]
    if extension == ".pam":
        file = writers.write_pam(samples)
    else:
        file = writers.encode_with_opencv(samples, extension)
    assert_array_equal(decode_as_input(file), np.broadcast_to(samples, (43, 61, 3)))


@pytest.mark.parametrize("extension", [".png", ".tiff", ".pnm", ".jxl"])
@pytest.mark.parametrize("channel_count", [1, 3])
def test_16_bit_samples_keep_their_high_byte(extension, channel_count):
    samples = writers.make_samples((9, 11, channel_count), 16)
    file = writers.encode_with_opencv(samples, extension)
    assert_array_equal(decode_as_input(file), np.broadcast_to(samples >> 8, (9, 11, 3)))


def test_16_bit_jpeg_2000_keeps_its_high_byte():
    samples = writers.make_samples((9, 11), 16)
    file = encode_image(Image.fromarray(samples), "JPEG2000")
    assert_array_equal(decode_as_input(file), np.dstack([samples >> 8] * 3))


@pytest.mark.parametrize("bit_depth", [2, 4, 8, 10, 12, 14, 16])
@pytest.mark.parametrize(
    ("photometric", "layout"),
    [
        (writers.TIFF_MIN_IS_BLACK, {}),
        (writers.TIFF_MIN_IS_WHITE, {"tile_size": 16}),
        (writers.TIFF_RGB, {}),
        (writers.TIFF_RGB, {"is_planar": True}),
        (writers.TIFF_RGB, {"is_planar": True, "tile_size": 16}),
    ],
)
def test_tiff_bit_depths_and_layouts(bit_depth, photometric, layout):
    samples = writers.make_samples((19, 21, 3 if photometric == writers.TIFF_RGB else 1), bit_depth)
    file = writers.write_tiff(samples, bit_depth, photometric, **layout)
    expected = samples >> bit_depth - 8 if bit_depth >= 8 else samples * 255 // samples.max()
    if photometric == writers.TIFF_MIN_IS_WHITE:
        expected = 255 - expected
    assert_array_equal(decode_as_input(file), np.broadcast_to(expected, (19, 21, 3)))


@pytest.mark.parametrize("max_value", [1, 15, 100, 255, 1000, 1023, 65535])
def test_pnm_samples_are_scaled_by_maxval(max_value):
    samples = np.arange(12).reshape(2, 2, 3) * max_value // 11
    header = b"\r\n# a comment\r\n2  2\r\n%d\n" % max_value
    ascii_file = b"P3" + header + " ".join(map(str, samples.flat)).encode() + b"\n"
    binary_file = b"P6" + header + samples.astype(">u2" if max_value > 255 else "u1").tobytes()
    for file in (ascii_file, binary_file):
        assert abs(decode_as_input(file) - samples * 255 / max_value).max() < 1
        if max_value <= 255:
            assert_array_equal(decode_as_input(file), decode_with_pillow(file))


@pytest.mark.parametrize(
    "name", ["ASCII PBM", "RLE4 BMP", "RLE8 BMP", "bit-field BMP", "RLE Sun raster"]
)
def test_synthetic_files_equal_pillow(name):
    file = writers.make_small_files()[name]
    assert_array_equal(decode_as_input(file), decode_with_pillow(file))


@pytest.mark.parametrize("masks", [None, (0x7C00, 0x3E0, 0x1F), (0xF800, 0x7E0, 0x1F)])
def test_every_16_bit_bmp_pixel_equals_pillow(masks):
    pixels = np.arange(1 << 16, dtype=np.uint16).reshape(256, 256)
    if masks:
        file = writers.write_bitfield_bmp(pixels, masks)
    else:
        file = writers.write_bmp((256, 256), 16, pixels[::-1].tobytes())
    decoded_pixels = decode_as_input(file)
    assert decoded_pixels[-1, -1].tolist() == [255, 255, 255]
    assert_array_equal(decoded_pixels, decode_with_pillow(file))


@pytest.mark.parametrize(
    ("masks", "pixels", "expected"),
    [
        ((0xF00, 0xF0, 0xF), np.uint16([[0xFFF, 0x18F]]), [17, 136, 255]),
        ((0x3FF << 20, 0x3FF << 10, 0x3FF), np.uint32([[2**30 - 1, 0x1FF00007]]), [127, 0, 1]),
    ],
)
def test_bmp_bit_fields_of_other_widths(masks, pixels, expected):
    file = writers.write_bitfield_bmp(pixels, masks)
    assert decode_as_input(file).tolist() == [[[255, 255, 255], expected]]


def test_top_down_bmp():
    file = bytearray(encode_image(PHOTO, "BMP"))
    struct.pack_into("<i", file, 22, -PHOTO.height)
    assert_array_equal(decode_as_input(bytes(file)), np.asarray(PHOTO)[::-1])


@pytest.mark.parametrize("screen_size", [(70, 50), (5, 5)])
def test_gif_frame_that_differs_from_the_logical_screen(screen_size):
    file = bytearray(encode_image(PHOTO.quantize(4), "GIF"))
    struct.pack_into("<2H", file, 6, *screen_size)
    struct.pack_into("<2H", file, file.index(b",\0\0\0\0") + 1, 3, 2)
    assert_array_equal(decode_as_input(bytes(file)), decode_with_pillow(file))


def test_adobe_cmyk_jpeg_is_not_inverted():
    file = encode_image(Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG", quality=100)
    assert (decode_as_input(file) == [255, 0, 0]).all()


def test_cropped_jpeg_interpolates_chroma():
    pixels = np.uint8([[[255, 0, 0]] * 8 + [[0, 0, 255]] * 8] * 16)
    file = encode_image(Image.fromarray(pixels), "JPEG", quality=100, subsampling=2)
    expected = [[202, 12, 74], [51, 0, 180]]
    assert (decode_as_input(file)[:, 7:9] == expected).all()
    for x, pixel in zip((7, 8), expected, strict=True):
        body = "rgb = ImageDecoder(x)\ny = Slice(rgb, start, end)"
        model = make_onnx_model("(uint8[N] x) => (uint8 y)", body, start=[5, x], end=[6, x + 1])
        assert Plan(model).run(np.frombuffer(file, np.uint8))[0].tolist() == [[pixel]]


def test_pixels_are_converted_to_the_input_type():
    file = encode_image(PHOTO, "PNG")
    rgb, gray_pixels = decode_with_pillow(file), decode_with_pillow(file, "L").astype(int)
    planes = rgb.transpose(2, 0, 1)
    assert_array_equal(decode_as_input(file, "uint8[N,3,H,W]"), planes[None])
    assert_array_equal(
        decode_as_input(file, "uint8[1,H,W,3]", channel_order="BGR"), rgb[None, ..., ::-1]
    )
    # The fused pass multiplies by the reciprocal.
    unit_floats = decode_as_input(file, "float[3,H,W]")
    np.testing.assert_array_max_ulp(unit_floats, planes / np.float32(255), maxulp=1)
    assert_array_equal(decode_as_input(file, "float[3,H,W]", float_range=255), planes)
    assert abs(decode_as_input(file, "uint8[1,1,H,W]") - gray_pixels[None, None]).max() <= 1
    assert abs(decode_as_input(file, "uint8[H,W]") - gray_pixels).max() <= 1
    with pytest.raises(PluginError, match="does not show where an image's 1, 3 or 4 channels go"):
        decode_as_input(file, "uint8[A,B,C]")
    with pytest.raises(PluginError, match=r"is uint8 \[1, 3, 43, 61\], needs uint8 \[1, 3, 8, 8\]"):
        decode_as_input(file, "uint8[1,3,8,8]")
