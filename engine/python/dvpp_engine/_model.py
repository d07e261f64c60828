"""The forms in which a model is passed."""

import os
from typing import Protocol

from ._files import BinaryFile, read_file_object
from .errors import InvalidError


class Message(Protocol):
    """A protobuf message, such as an onnx.ModelProto."""

    def SerializeToString(self) -> bytes: ...


type Model = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryFile | Message


def serialize_model(model: bytes | bytearray | memoryview | BinaryFile | Message) -> bytes:
    if isinstance(model, (bytes, bytearray, memoryview)):
        return bytes(model)
    if isinstance(model, BinaryFile):
        return read_file_object(model)
    if not hasattr(model, "SerializeToString"):
        raise InvalidError(f"the model is a {type(model).__name__}, needs a path or bytes")
    return model.SerializeToString()
