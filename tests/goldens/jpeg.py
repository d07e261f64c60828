"""Golden cases for DecodeJpeg, DecodeAndCropJpeg, ImageDecoder and EncodeJpeg."""

import io
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from .accuracy import make_case
from .images import U8, Image, format_label, i32, make_noise, make_photo

CHW_ATTRS, ACCURATE_DCT_ATTRS = {"dst_img_format": "CHW"}, {"dct_method": "INTEGER_ACCURATE"}


def encode_jpeg(image, **options):
    x, stream = image.pixels[0], io.BytesIO()
    PIL.Image.fromarray(x[..., 0] if image.channels == 1 else x).save(stream, "JPEG", **options)
    return stream.getvalue()


def make_sample_files():
    # Sharp chroma noise distinguishes upsampling filters. Odd sizes give partial blocks.
    color_image, noise_image = (
        Image("HWC", U8, (35, 43), content=make_photo),
        Image("HWC", U8, (33, 37)),
    )
    rotation_exif = PIL.Image.Exif()
    rotation_exif[0x0112] = 6  # The ops must not apply this EXIF orientation.
    return {
        "420": encode_jpeg(noise_image, subsampling="4:2:0"),
        "422": encode_jpeg(color_image, subsampling="4:2:2"),
        "444": encode_jpeg(color_image, subsampling="4:4:4", quality=90),
        "gray": encode_jpeg(replace(color_image, channels=1)),
        "progressive": encode_jpeg(replace(color_image, size=(32, 48)), progressive=True),
        "exif": encode_jpeg(color_image, exif=rotation_exif),
    }


def decode_jpeg(contents, channels, ratio):
    color = "GRAYSCALE" if channels == 1 else "COLOR"
    read_flag = getattr(cv2, f"IMREAD_{color}" if ratio == 1 else f"IMREAD_REDUCED_{color}_{ratio}")
    return np.atleast_3d(cv2.imdecode(contents, read_flag | cv2.IMREAD_IGNORE_ORIENTATION))[
        ..., ::-1
    ]


def decode_without_fancy_upsampling(contents):
    """Neither OpenCV nor Pillow can disable fancy upsampling; libjpeg's djpeg can."""
    command = [Path(sys.prefix) / "bin" / "djpeg", "-nosmooth"]
    ppm = subprocess.run(command, input=contents.tobytes(), capture_output=True, check=True).stdout
    return np.asarray(PIL.Image.open(io.BytesIO(ppm)))


def generate_decode_jpeg_cases():
    files = make_sample_files()
    recovery_attrs = {"try_recover_truncated": True, "acceptable_fraction": 0.5}
    for name, window, attrs in [
        ("420", None, {}),
        ("420", None, {"channels": 3, **CHW_ATTRS, **ACCURATE_DCT_ATTRS}),
        ("420", None, {"channels": 1, "dct_method": ""}),
        ("422", None, {"fancy_upscaling": True, "dst_img_format": "HWC"}),
        ("444", None, {"channels": 0, "ratio": 1, **recovery_attrs}),
        ("gray", None, CHW_ATTRS),
        ("gray", None, {"channels": 3}),
        ("progressive", None, {}),
        ("exif", None, {}),
        ("420", None, {"fancy_upscaling": False}),
        ("420", None, {"ratio": 2}),
        ("444", None, {"ratio": 4, **CHW_ATTRS}),
        ("progressive", None, {"ratio": 8}),
        ("gray", None, {"ratio": 2, "channels": 1}),
        ("420", [5, 7, 13, 19], {}),
        (
            "420",
            [16, 16, 16, 16],
            {"channels": 3, **ACCURATE_DCT_ATTRS},
        ),  # The crop is block-aligned.
        ("420", [20, 18, 13, 19], CHW_ATTRS),
        ("420", [5, 7, 13, 19], {"fancy_upscaling": False}),
        ("420", [32, 36, 1, 1], {}),
        ("422", [3, 17, 9, 14], {"channels": 1, "dct_method": ""}),
        ("444", [9, 0, 12, 43], {"channels": 0}),
        ("gray", [0, 0, 35, 43], {}),
        ("gray", [11, 9, 7, 11], {"channels": 3, **CHW_ATTRS}),
        ("progressive", [15, 17, 12, 16], {}),
        ("420", [3, 5, 11, 13], {"ratio": 2}),
        ("444", [2, 1, 7, 10], {"ratio": 4}),
        ("progressive", [1, 2, 3, 4], {"ratio": 8}),
    ]:
        contents = np.frombuffer(files[name], U8)
        channels = attrs.get("channels") or (1 if name == "gray" else 3)
        if attrs.get("fancy_upscaling", True):
            pixels, oracle = decode_jpeg(contents, channels, attrs.get("ratio", 1)), "cv2.imdecode"
        else:
            pixels, oracle = decode_without_fancy_upsampling(contents), "djpeg"
        op, inputs, label = "DecodeJpeg", [contents], f"{name}_{format_label(attrs)}".rstrip("_")
        if window:
            top, left, height, width = window
            pixels = pixels[top : top + height, left : left + width]
            assert pixels.shape[:2] == (height, width), (
                f"the crop has shape {pixels.shape}, expected {height}x{width}"
            )
            op, inputs = "DecodeAndCropJpeg", [contents, i32(window)]
            label += "_" + format_label({"window": window})
        if attrs.get("dst_img_format") == "CHW":
            pixels = pixels.transpose(2, 0, 1)
        yield make_case(op, label, inputs, attrs, [pixels], oracle)


def generate_image_decoder_cases():
    image = Image("HWC", U8, (35, 43), content=make_photo)
    for file_format, pixel_format in [
        ("JPEG", "RGB"),
        ("JPEG", "BGR"),
        ("JPEG", "Grayscale"),
        ("PNG", "BGR"),
        ("BMP", "RGB"),
    ]:
        stream = io.BytesIO()
        PIL.Image.fromarray(image.pixels[0]).save(stream, file_format)
        mode = "L" if pixel_format == "Grayscale" else "RGB"
        pixels = np.atleast_3d(PIL.Image.open(stream).convert(mode))
        pixels = pixels[..., ::-1] if pixel_format == "BGR" else pixels
        inputs, attrs = [np.frombuffer(stream.getvalue(), U8)], {"pixel_format": pixel_format}
        yield make_case(
            "ImageDecoder", f"{file_format}_{pixel_format}", inputs, attrs, [pixels], "Pillow"
        )


def generate_encode_jpeg_cases():
    for image, attrs in [
        (Image("HWC", U8, (32, 34), content=make_photo), {}),
        (Image("NHWC", U8, (32, 34), content=make_photo), {"quality": 95}),
        (Image("NCHW", U8, (32, 32), content=make_noise), {"quality": 50}),
        (Image("CHW", U8, (33, 35), content=make_photo, has_nd_layout=True), {"quality": 1}),
        (Image("NHWC", U8, (32, 34), channels=1, content=make_photo), {"quality": 100}),
        (Image("CHW", U8, (33, 35), channels=1, content=make_photo), {}),
    ]:
        with PIL.Image.open(io.BytesIO(encode_jpeg(image, **attrs))) as file:
            pixels = np.atleast_3d(np.asarray(file))
        case = image.make_tensor_case(
            "EncodeJpeg", format_label(attrs), pixels, "Pillow", [], attrs
        )
        yield replace(case, decode_result=True)


def generate_cases():
    yield from generate_decode_jpeg_cases()
    yield from generate_image_decoder_cases()
    yield from generate_encode_jpeg_cases()
