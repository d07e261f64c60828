"""A ctypes binding of version 1 of the C ABI, which also tests its backward compatibility."""

import ctypes
import json
import os
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np
from onnx import helper

ROOT = Path(__file__).resolve().parents[2]
BUILD_DIRECTORY = Path(os.environ.get("DVPP_BUILD_DIR", ROOT / "build" / "release"))
LIBRARY_PATH = BUILD_DIRECTORY / "lib" / "libdvpp_plugin.so"
INVALID, UNSUPPORTED, LIMIT, IO, DEVICE = 1, 2, 3, 4, 5
MESSAGE, TEXT, JSON, DOT = range(4)
IMAGE_FILE = 256


class PluginError(Exception):
    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


class Error(ctypes.Structure):
    _fields_ = (("code", c_int32), ("message", c_char_p))


class Buffer(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t))


class Tensor(ctypes.Structure):
    _fields_ = (
        ("dtype", c_int32),
        ("rank", c_int32),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("data", c_void_p),
    )


Allocate = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_size_t, POINTER(Tensor), c_size_t)


def make_function_type(*arguments):
    return ctypes.CFUNCTYPE(POINTER(Error), *arguments)


class Api(ctypes.Structure):
    _fields_ = (
        ("Initialize", make_function_type(c_void_p, c_size_t, c_void_p)),
        ("Finalize", ctypes.CFUNCTYPE(None, c_void_p)),
        ("ListOps", make_function_type(c_void_p, c_void_p)),
        ("ImportFile", make_function_type(c_char_p, c_void_p)),
        ("ImportBytes", make_function_type(c_char_p, c_size_t, c_void_p)),
        ("Check", make_function_type(c_void_p, c_char_p, c_size_t, c_int32, c_void_p)),
        ("Compile", make_function_type(c_void_p, c_char_p, c_size_t, c_void_p)),
        ("Explain", make_function_type(c_void_p, c_int32, c_void_p)),
        ("Run", make_function_type(c_void_p, c_void_p, c_size_t, Allocate, c_void_p)),
        (
            "RunOnDevice",
            make_function_type(c_void_p, c_void_p, c_size_t, Allocate, c_void_p, c_void_p),
        ),
        ("ReleasePlan", ctypes.CFUNCTYPE(None, c_void_p)),
        ("ReleaseBuffer", ctypes.CFUNCTYPE(None, c_void_p)),
        ("ReleaseError", ctypes.CFUNCTYPE(None, c_void_p)),
    )


library = ctypes.CDLL(str(LIBRARY_PATH))
library.DvppGetApi.restype = POINTER(Api)
api = library.DvppGetApi(1).contents


def call_api(function, *arguments):
    if error := function(*arguments):
        exception = PluginError(
            error.contents.code, error.contents.message.decode(errors="replace")
        )
        api.ReleaseError(error)
        raise exception


def fetch_buffer(function, *arguments):
    buffer = POINTER(Buffer)()
    call_api(function, *arguments, byref(buffer))
    content = ctypes.string_at(buffer.contents.data, buffer.contents.size)
    api.ReleaseBuffer(buffer)
    return content


def to_graph(model):
    """Serializes a Graph message, or imports a path, a model file's bytes or a ModelProto."""
    if isinstance(model, str | Path):
        return fetch_buffer(api.ImportFile, os.fsencode(model))
    if not isinstance(model, bytes):
        if model.DESCRIPTOR.full_name == "dvpp.proto.Graph":
            return model.SerializeToString()
        model = model.SerializeToString()
    return fetch_buffer(api.ImportBytes, model, len(model))


def to_api_tensor(value):
    """Describes an array, or the bytes of an image file, as a DvppTensor."""
    array = np.frombuffer(value, np.uint8) if isinstance(value, bytes) else value
    dtype = IMAGE_FILE if isinstance(value, bytes) else helper.np_dtype_to_tensor_dtype(array.dtype)
    dims_array_type = c_int64 * array.ndim
    strides = dims_array_type(*(stride // array.itemsize for stride in array.strides))
    return Tensor(dtype, array.ndim, dims_array_type(*array.shape), strides, array.ctypes.data)


class Engine:
    def __init__(self, **options):
        self.handle = c_void_p()
        option_strings = [str(part).encode() for pair in options.items() for part in pair]
        call_api(
            api.Initialize,
            (c_char_p * len(option_strings))(*option_strings),
            len(options),
            byref(self.handle),
        )

    def __del__(self, finalize=api.Finalize):
        finalize(self.handle)

    def list_ops(self):
        return fetch_buffer(api.ListOps, self.handle)


def explain(model, report=JSON, **options):
    engine, graph = Engine(**options), to_graph(model)
    content = fetch_buffer(api.Check, engine.handle, graph, len(graph), report)
    return json.loads(content) if report == JSON else content


class Plan:
    def __init__(self, model, **options):
        self.handle = c_void_p()
        engine, graph = Engine(**options), to_graph(model)
        call_api(api.Compile, engine.handle, graph, len(graph), byref(self.handle))

    def __del__(self, release=api.ReleasePlan):
        release(self.handle)

    def explain(self):
        return json.loads(fetch_buffer(api.Explain, self.handle, JSON))

    def run(self, *inputs, relocate_output=np.asarray):
        """`relocate_output` may move each output to other memory before it is written."""
        outputs = {}

        def allocate_output(_context, index, tensor, _size):
            dtype = helper.tensor_dtype_to_np_dtype(tensor[0].dtype)
            # A nonzero fill value exposes an element that is never written.
            outputs[index] = relocate_output(np.full(tensor[0].shape[: tensor[0].rank], 77, dtype))
            return outputs[index].ctypes.data

        tensors = (Tensor * len(inputs))(*map(to_api_tensor, inputs))
        call_api(api.Run, self.handle, tensors, len(inputs), Allocate(allocate_output), None)
        return [outputs[index] for index in range(len(outputs))]
