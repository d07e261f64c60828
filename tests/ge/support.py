"""Graphs for ge_host, the program that drives the adapter with GE's own libraries."""

import json
import os
import subprocess

import numpy as np
import pytest

from tests.support.plugin import BUILD_DIRECTORY
from tests.support.simulator import SIMULATOR_HOME

HOST_PROGRAM = BUILD_DIRECTORY / "bin" / "ge_host"
ADAPTER_DIRECTORY = BUILD_DIRECTORY / "lib" / "dvpp"
ADAPTER_ENGINE = ADAPTER_DIRECTORY / "opskernel" / "libdvpp_engine.so"
TOOLKIT_DIRECTORY = BUILD_DIRECTORY / "ge_toolkit"
HUAWEI_ENGINE = TOOLKIT_DIRECTORY / "lib64" / "plugin" / "opskernel" / "libdvpp_engine.so"

needs_ge = pytest.mark.skipif(not HOST_PROGRAM.exists(), reason="built without GE's headers")

GE_TYPE_NAMES = {"float32": "DT_FLOAT", "float64": "DT_DOUBLE"}


def make_desc(dtype, shape, layout="ND", **extra_fields):
    name = GE_TYPE_NAMES.get(dtype, f"DT_{dtype.upper()}")
    return {"type": name, "shape": list(shape), "format": layout, **extra_fields}


def make_tensor(array, layout="ND"):
    return make_desc(array.dtype.name, array.shape, layout, bytes=list(array.tobytes()))


def to_array(result):
    dtype = {"DT_FLOAT": np.float32, "DT_UINT8": np.uint8}[result["type"]]
    return np.frombuffer(bytes(result["bytes"]), dtype).reshape(result["shape"])


def make_node(name, op, inputs=(), output=None, after=(), **attrs):
    """Each of `inputs` is a producer's name or None. A None in `attrs` removes the attribute."""
    fields = {"name": name, "op": op, "inputs": inputs, "after": after, "attrs": attrs}
    return fields | ({"output": output} if output else {})


def make_source(name, value):
    """Returns a Data node for a tensor description, and a Const node for an array."""
    if isinstance(value, dict):
        return make_node(name, "Data", output=value)
    return make_node(
        name, "Const", output=make_desc(value.dtype.name, value.shape), value=make_tensor(value)
    )


def make_single_op_graph(op, inputs, output, **attrs):
    names = [None if value is None else f"in{i}" for i, value in enumerate(inputs)]
    sources = [make_source(name, value) for name, value in zip(names, inputs, strict=True) if name]
    return [*sources, make_node("op", op, names, output, **attrs)]


def run_host(
    command,
    soc="Ascend910B4",
    opp_directory=TOOLKIT_DIRECTORY / "opp",
    custom=ADAPTER_DIRECTORY,
    **request,
):
    op_proto_directories = [f"{TOOLKIT_DIRECTORY}/opp/built-in/op_proto/"]
    op_proto_directories += [f"{custom}/op_graph/lib/linux/{os.uname().machine}/"] if custom else []
    request |= {"command": command, "soc": soc, "ops": ":".join(op_proto_directories)}
    environment = os.environ | {
        "ASCEND_OPP_PATH": str(opp_directory),
        "ASCEND_HOME_PATH": str(SIMULATOR_HOME),
    }
    request_json = json.dumps(request, default=str)
    return subprocess.run(
        [HOST_PROGRAM], input=request_json, env=environment, capture_output=True, text=True
    )


def query_host(command, **request):
    """Returns ge_host's response, with its standard error under the key `log`."""
    process = run_host(command, **request)
    assert process.returncode == 0, process.stderr
    assert "[simulator]" not in process.stderr, process.stderr
    return json.loads(process.stdout) | {"log": process.stderr}
