"""Invalid calls of the C ABI that the Python package cannot make."""

import ctypes
import re
from ctypes import byref, c_int32, c_size_t, c_void_p

import pytest

from tests.python.test_session import HALF_SIZE_MODEL
from tests.support import plugin
from tests.support.graphs import make_noise

IMAGE_PATH_DTYPE, IMAGE_PIXELS_DTYPE = 258, 259


class Api2(plugin.Api):
    _fields_ = (
        ("Describe", plugin.make_function_type(c_void_p, c_size_t, c_void_p)),
        (
            "RunBatch",
            plugin.make_function_type(
                c_void_p, c_void_p, c_size_t, c_size_t, c_int32, plugin.Allocate, c_void_p
            ),
        ),
        *((name, c_void_p) for name in ("ReadRecipeFile", "ReadRecipeBytes", "ExportOnnx")),
        ("PreloadFile", plugin.make_function_type(c_void_p, c_void_p, c_void_p)),
        ("PreloadBytes", c_void_p),
        ("ExplainPreloaded", c_void_p),
        (
            "RunPreloaded",
            plugin.make_function_type(
                *[c_void_p] * 3, c_size_t, c_void_p, c_size_t, plugin.Allocate, c_void_p
            ),
        ),
        ("ReleasePreloaded", ctypes.CFUNCTYPE(None, c_void_p)),
    )


api = ctypes.cast(plugin.library.DvppGetApi(2), ctypes.POINTER(Api2)).contents
FAILING_ALLOCATOR = plugin.Allocate(lambda *_: None)


@pytest.mark.parametrize(
    ("path", "join", "message"),
    [
        (None, 1, "inputs is NULL"),
        (b"a.png", 4, "join is 4, needs a DvppJoin"),
        (b"a\0b.png", 1, r"item 0: input 0: the path 'a\?b\.png' contains a null byte"),
        (bytes(plugin.ROOT / "examples/rocket.jpg"), 1, "returned no aligned memory for output 0"),
    ],
)
def test_invalid_batch_arguments_are_an_error(path, join, message):
    plan, tensor = plugin.Plan(HALF_SIZE_MODEL), plugin.to_api_tensor(path or b"")
    tensor.dtype = IMAGE_PATH_DTYPE
    with pytest.raises(plugin.PluginError, match=message):
        plugin.call_api(
            api.RunBatch, plan.handle, path and byref(tensor), 1, 1, join, FAILING_ALLOCATOR, None
        )


@pytest.mark.parametrize(
    ("op", "inputs", "settings", "message"),
    [
        (None, 0, 0, "op is NULL"),
        (b"Add", 2, 0, "inputs is NULL"),
        (b"Add", 0, 1, "settings is NULL"),
        (b"Add", 0, 0, r"Add: is not preloaded for \(\)"),
    ],
)
def test_invalid_preloaded_arguments_are_an_error(op, inputs, settings, message):
    engine, preloaded_ops = plugin.Engine(), c_void_p()
    path = bytes(plugin.ROOT / "examples/preload.json")
    plugin.call_api(api.PreloadFile, engine.handle, path, byref(preloaded_ops))
    with pytest.raises(plugin.PluginError, match=message):
        plugin.call_api(
            api.RunPreloaded,
            preloaded_ops,
            op,
            None,
            inputs,
            None,
            settings,
            FAILING_ALLOCATOR,
            None,
        )
    api.ReleasePreloaded(preloaded_ops)


@pytest.mark.parametrize("shape", [(4, 5), (4, 5, 2), (1, 4, 5, 3)])
def test_image_pixels_need_a_channel_axis(shape):
    plan, tensor = plugin.Plan(HALF_SIZE_MODEL), plugin.to_api_tensor(pixels := make_noise(*shape))
    tensor.dtype = IMAGE_PIXELS_DTYPE
    with pytest.raises(plugin.PluginError, match=re.escape(f"has shape {list(pixels.shape)}")):
        plugin.call_api(api.Run, plan.handle, byref(tensor), 1, FAILING_ALLOCATOR, None)
