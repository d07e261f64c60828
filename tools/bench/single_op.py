"""A single op as a Session, and the image formats that it is measured on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from cases import FULL_HD_SIZE, Array, Call, Case, Size, make_engine_call, make_photograph
from peers import LazyModule, onnx

proto_messages = LazyModule("dvpp_pb2")
_ATTRIBUTE_FIELDS = {
    bool: "bool_value",
    int: "int_value",
    float: "float_value",
    str: "string_value",
}


class ImageFormat(NamedTuple):
    size: Size = FULL_HD_SIZE
    channels: int = 3
    dtype: str = "uint8"
    is_planar: bool = False

    def __str__(self) -> str:
        return f"{self.size}x{self.channels} {self.dtype}{' planar' * self.is_planar}"

    @property
    def quantization_step(self) -> float:
        """The size of one 8-bit level, in this format's value range."""
        return 1 if self.dtype == "uint8" else 1 / 255

    def make_image(self) -> Array:
        """Returns the photograph in this format, with a batch axis of size 1."""
        pixels = make_photograph(self.size)
        if self.channels != 3:
            pixels = pixels[..., [0, 1, 2, 1][: self.channels]]
        pixels = pixels.transpose(2, 0, 1) if self.is_planar else pixels
        pixels = pixels if self.dtype == "uint8" else pixels / np.float32(255)
        return np.ascontiguousarray(pixels[None])

    def adapt_call(self, call: Call) -> Call:
        """Adapts a peer that takes one interleaved image, or one plane at a time."""

        def run_per_plane(x: Array, out: Array) -> None:
            for plane, output_plane in zip(x[0], out[0], strict=True):
                call(plane, output_plane)

        return run_per_plane if self.is_planar else lambda x, out: call(x[0], out[0])


def _make_constant(name: str, value: Any) -> Any:
    array = np.asarray(value)
    array = array.astype({"f": np.float32, "i": np.int32, "u": np.uint8}[array.dtype.kind])
    dtype = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
    return proto_messages.Tensor(name=name, dtype=dtype, shape=array.shape, data=array.tobytes())


def _make_attribute(name: str, value: Any) -> Any:
    fields: dict[str, Any]
    if isinstance(value, np.dtype):
        fields = {"dtype_value": onnx.helper.np_dtype_to_tensor_dtype(value)}
    elif np.ndim(value) == 2:
        fields = {"int_lists": {"values": [{"values": row} for row in value]}}
    elif np.ndim(value) == 1:
        fields = {"floats" if isinstance(value[0], float) else "ints": {"values": value}}
    else:
        fields = {_ATTRIBUTE_FIELDS[type(value)]: value}
    return proto_messages.Attribute(name=name, **fields)


def make_op_call(
    op: str, x: Array, constants: Sequence[Any] = (), layout: str = "NHWC", /, **attributes: Any
) -> Call:
    """`x` is the first input, unless an Ellipsis in `constants` marks its index.

    A None in `constants` omits an optional input.
    """
    graph = proto_messages.Graph(outputs=["y"])
    graph.inputs.add(
        name="x",
        dtype=onnx.helper.np_dtype_to_tensor_dtype(x.dtype),
        shape={"dims": [{"min": extent, "max": extent} for extent in x.shape]},
        layout=layout if x.ndim == 4 else None,
    )
    node = graph.nodes.add(name="node", op=op, outputs=["y"])
    node.attributes.extend(_make_attribute(*item) for item in attributes.items())
    inputs = constants if any(constant is ... for constant in constants) else [..., *constants]
    for index, value in enumerate(inputs):
        if value is ... or value is None:
            node.inputs.append("" if value is None else "x")
        else:
            node.inputs.append(f"constant{index}")
            graph.constants.append(_make_constant(node.inputs[-1], value))
    return make_engine_call(graph)


def make_op_case(image_format: ImageFormat, op: str, *constants: Any, **attributes: Any) -> Case:
    """Returns a case with no peers, which the caller must add."""
    image = image_format.make_image()
    layout = "NCHW" if image_format.is_planar else "NHWC"
    engine_call = make_op_call(op, image, constants, layout, **attributes)
    return Case(image, engine_call, {}, tolerance=image_format.quantization_step)
