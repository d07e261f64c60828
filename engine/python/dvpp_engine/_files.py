"""File objects, which are accepted wherever a path or bytes is."""

import io
from typing import Any, Protocol, runtime_checkable

from .errors import FileError, InvalidError


@runtime_checkable
class BinaryFile(Protocol):
    def read(self) -> bytes: ...


def is_file_object(value: object) -> bool:
    return callable(getattr(value, "read", None))


def read_file_object(file: Any) -> bytes:
    """Returns the whole content of a seekable file, which is what Pillow reads, and preserves its
    position. Any other stream is read from its position to its end."""
    text_mode_error = InvalidError("the file object is in text mode, needs binary mode ('rb')")
    if isinstance(file, io.TextIOBase) or getattr(file, "encoding", None) is not None:
        raise text_mode_error
    try:
        position = _rewind(file)
        content = file.read()
        if position is not None:
            file.seek(position)
    except (OSError, ValueError) as error:  # A closed file raises ValueError.
        raise FileError(f"cannot read the file object: {error}") from error
    if isinstance(content, str):
        raise text_mode_error
    if not isinstance(content, (bytes, bytearray, memoryview)):
        raise InvalidError(f"read() returned a {type(content).__name__}, needs to return bytes")
    return bytes(content)


def _rewind(file: Any) -> int | None:
    """Returns the previous position, or None if the file is not seekable."""
    try:
        position: int = file.tell()
        file.seek(0)
    except (AttributeError, OSError):
        return None
    return position
