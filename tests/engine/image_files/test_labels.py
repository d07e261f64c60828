"""An input of labels receives a file's palette indices or unscaled gray samples."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from tests.support import image_writers as writers
from tests.support.image_files import (
    PHOTO,
    decode_as_labels,
    encode_image,
    make_exif,
    open_with_pillow,
)
from tests.support.plugin import PluginError


@pytest.mark.parametrize("image_format", ["PNG", "GIF", "BMP", "TIFF"])
@pytest.mark.parametrize("color_count", [2, 4, 200])
def test_palette_indices(image_format, color_count):
    file = encode_image(PHOTO.quantize(color_count), image_format)
    assert open_with_pillow(file).mode == "P"
    assert_array_equal(decode_as_labels(file), open_with_pillow(file))


def test_jpeg_2000_palette_indices():
    indices, palette = np.uint8([[0, 1], [3, 2]]), np.uint8(writers.make_samples((4, 3), 8))
    assert_array_equal(decode_as_labels(writers.write_palette_jp2(indices, palette)), indices)


@pytest.mark.parametrize("image_format", ["PNG", "BMP", "TIFF", "PPM", "JPEG2000", "JPEG"])
def test_8_bit_gray_samples(image_format):
    file = encode_image(PHOTO.convert("L"), image_format)
    assert_array_equal(decode_as_labels(file), open_with_pillow(file))


@pytest.mark.parametrize("image_format", ["PNG", "TIFF", "PPM", "JPEG2000"])
def test_16_bit_gray_samples(image_format):
    samples = writers.make_samples((9, 11), 16)
    assert_array_equal(
        decode_as_labels(encode_image(Image.fromarray(samples), image_format)), samples
    )


@pytest.mark.parametrize("image_format", ["PNG", "BMP", "TIFF", "PPM"])
def test_white_is_1_in_a_bilevel_image(image_format):
    image = PHOTO.convert("1")
    assert_array_equal(decode_as_labels(encode_image(image, image_format)), np.asarray(image) != 0)


@pytest.mark.parametrize("bit_depth", [1, 2, 4, 12])
def test_samples_of_other_depths_are_not_scaled(bit_depth):
    samples = writers.make_samples((9, 11, 1), bit_depth)
    files = [
        writers.write_tiff(samples, bit_depth, writers.TIFF_MIN_IS_BLACK),
        writers.write_pam(samples, (1 << bit_depth) - 1),
    ]
    if bit_depth < 8:
        files.append(writers.write_png(samples, bit_depth, writers.PNG_GRAY))
    for file in files:
        assert_array_equal(decode_as_labels(file), samples[..., 0])


def test_transparency_is_ignored_and_orientation_is_applied():
    image = PHOTO.quantize(4)
    file = encode_image(image, "PNG", transparency=0, exif=make_exif(8))
    assert_array_equal(decode_as_labels(file), np.rot90(image))
    for bit_depth in (8, 16):
        samples = writers.make_samples((9, 11, 2), bit_depth)
        file = writers.write_png(samples, bit_depth, writers.PNG_GRAY_ALPHA)
        assert_array_equal(decode_as_labels(file), samples[..., 0])


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM", "JPEG2000"])
def test_color_image_is_an_error(image_format):
    with pytest.raises(PluginError, match="in color, expected a palette or grayscale image"):
        decode_as_labels(encode_image(PHOTO, image_format))
