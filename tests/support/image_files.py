"""Encodes image files for tests, and decodes them with the engine and with Pillow."""

import io

import dvpp_pb2
import numpy as np
from PIL import Image, ImageOps

from tests.support.graphs import make_onnx_model
from tests.support.plugin import ROOT, Plan, to_graph

PHOTO = Image.open(ROOT / "examples" / "rocket.jpg").crop((290, 180, 351, 223))
FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP", "TIFF", "PPM", "JPEG2000"]
TIFF_COMPRESSIONS = ["tiff_lzw", "tiff_adobe_deflate", "jpeg", "packbits"]


def encode_image(image, image_format, **parameters):
    file = io.BytesIO()
    image.save(file, image_format, **parameters)
    return file.getvalue()


def make_exif(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def composite_image(image, background=(255, 255, 255)):
    rgba = image.convert("RGBA")
    canvas = Image.new("RGB", image.size, background)
    canvas.paste(rgba, mask=rgba)
    return np.asarray(canvas)


def open_with_pillow(file):
    return ImageOps.exif_transpose(Image.open(io.BytesIO(file)))


def decode_with_pillow(file, mode="RGB"):
    """Applies the orientation and drops alpha."""
    return np.asarray(open_with_pillow(file).convert(mode))


def make_identity_plan(input_type="uint8[H,W,3]", **options):
    return Plan(make_onnx_model(f"({input_type} x) => (float y)", "y = Identity(x)"), **options)


def decode_as_input(file, input_type="uint8[H,W,3]", **options):
    return make_identity_plan(input_type, **options).run(file)[0]


def decode_as_labels(file):
    model = make_onnx_model("(int32[H,W] x) => (int32 y)", "y = Identity(x)")
    graph = dvpp_pb2.Graph.FromString(to_graph(model))
    graph.inputs[0].image_mode = dvpp_pb2.IMAGE_MODE_LABELS
    return Plan(graph).run(file)[0]


def decode_with_op(file):
    plan = Plan(make_onnx_model("(uint8[N] x) => (uint8 y)", "y = ImageDecoder(x)"))
    return plan.run(np.frombuffer(file, np.uint8))[0]
