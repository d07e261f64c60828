"""Image preprocessing on Ascend's DVPP hardware, or fused on the host."""

import os

from . import _native
from .errors import DeviceError, Error, FileError, InvalidError, LimitError, UnsupportedError
from .preloaded import Preloaded, preload
from .pretrained import from_pretrained
from .processor import Processor
from .recipe import Recipe
from .session import Session, explain

__all__ = [
    "DeviceError",
    "Error",
    "FileError",
    "InvalidError",
    "LimitError",
    "Preloaded",
    "Processor",
    "Recipe",
    "Session",
    "UnsupportedError",
    "explain",
    "from_pretrained",
    "get_ep_name",
    "get_library_path",
    "preload",
]


def get_library_path() -> str:
    """Returns the plugin's path, for onnxruntime.register_execution_provider_library."""
    return os.path.realpath(os.path.join(os.path.dirname(__file__), "lib", "libdvpp_plugin.so"))


def get_ep_name() -> str:
    """Returns the name of the plugin's execution provider in ONNX Runtime."""
    return "DvppExecutionProvider"


_native.load_plugin(os.fsencode(get_library_path()))
