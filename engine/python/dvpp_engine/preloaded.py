"""The ops of a Vision SDK preload file, compiled and ready to run."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _native
from ._files import BinaryFile, is_file_object, read_file_object
from ._inputs import InputSpec
from .errors import InvalidError
from .session import Array, encode_options


class Preloaded:
    """Runs the preloaded ops by name. It is thread-safe. `preload` creates one."""

    def __init__(self, native: _native.Preloaded) -> None:
        self._native = native

    def run(self, op: str, /, *inputs: Any, out: Any = None, **settings: object) -> list[Array]:
        """Returns the outputs of the entry of `op` that has the inputs' types and shapes.

        The inputs may also be passed as one list, as for a Session.
        `settings` are parameters that the file omits, such as angle=90, or that select an entry.
        `out` is an array to write into, or a list with one for each output.
        """
        if len(inputs) == 1 and isinstance(inputs[0], (list, tuple)):
            inputs = tuple(inputs[0])
        builtin_settings = {name: _to_builtin(value) for name, value in settings.items()}
        outputs = out if out is None or isinstance(out, (list, tuple)) else [out]
        specs = tuple(InputSpec(str(index), "float32") for index in range(len(inputs)))
        native_inputs = _native.Inputs(inputs, specs, False)
        return self._native.run(
            op.encode(), native_inputs, encode_options(builtin_settings), outputs
        )

    def explain(self) -> dict[str, Any]:
        """Returns the report of `dvpp preload --format json`, with the current run counts."""
        report: dict[str, Any] = json.loads(self._native.explain())
        return report


def preload(
    file: str | os.PathLike[str] | bytes | BinaryFile | Mapping[str, Any],
    *,
    strict: bool = False,
    **options: object,
) -> Preloaded:
    """Compiles a preload file, passed as a path, bytes, a binary file object or parsed JSON.

    An invalid entry is skipped and listed by `explain`; with `strict` it raises InvalidError. The
    other keywords are the options of a Session.
    """
    if isinstance(file, Mapping):
        source = json.dumps(file).encode()
    elif isinstance(file, (str, bytes, os.PathLike)):
        source = os.fsencode(file)
    elif is_file_object(file):
        source = read_file_object(file)
    else:
        raise InvalidError(f"file is a {type(file).__name__}, needs a path, bytes or a dict")
    is_path = isinstance(file, (str, os.PathLike))
    preloaded = Preloaded(_native.preload(source, is_path, encode_options(options)))
    entries = preloaded.explain()["entries"] if strict else []
    messages = [
        f"{entry['op']}[{entry['index']}]: {entry['error']}" for entry in entries if entry["error"]
    ]
    if messages:
        raise InvalidError("\n".join(messages))
    return preloaded


def _to_builtin(value: object) -> object:
    """Converts a NumPy type to its name, and an array to a list."""
    if isinstance(value, type):
        return np.dtype(value).name
    return value.tolist() if isinstance(value, np.ndarray) else value
