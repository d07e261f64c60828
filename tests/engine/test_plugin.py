"""The shared library's exports, options and argument validation."""

import json
import subprocess
from ctypes import byref, c_void_p

import dvpp_pb2
import pytest

from tests.support import plugin
from tests.support.graphs import make_noise, make_onnx_model
from tests.support.plugin import Engine, Plan, PluginError, api, call_api, explain

IDENTITY_MODEL = make_onnx_model("(uint8[H,W] x) => (uint8 y)", "y = Identity(x)")


def test_only_the_entry_points_are_exported():
    nm_output = subprocess.check_output(
        ["nm", "-D", "--defined-only", plugin.LIBRARY_PATH], text=True
    )
    symbol_names = {line.split()[-1] for line in nm_output.splitlines()}
    assert symbol_names == {"DvppGetApi", "CreateEpFactories", "ReleaseEpFactory"}


def test_protobuf_is_linked_statically():
    assert "libprotobuf" not in subprocess.check_output(
        ["readelf", "-d", plugin.LIBRARY_PATH], text=True
    )


def test_a_newer_api_version_is_rejected():
    assert plugin.library.DvppGetApi(1)
    assert plugin.library.DvppGetApi(2)
    assert plugin.library.DvppGetApi(3)
    assert not plugin.library.DvppGetApi(4)


def test_ops_are_listed_with_the_chips_limits():
    ops = {op.name: op for op in dvpp_pb2.OpList.FromString(Engine().list_ops()).ops}
    assert [port.name for port in ops["Resize"].inputs] == ["x", "roi", "scales", "sizes"]
    assert "width 6..32768, height 4..32768" in ops["Resize"].chip_limits
    assert not ops["Reshape"].chip_limits


def test_check_returns_a_plan_message():
    plan = dvpp_pb2.Plan.FromString(explain(IDENTITY_MODEL, plugin.MESSAGE))
    assert [(node.op, node.backend, node.segment) for node in plan.nodes] == [
        ("Identity", "fused", 0)
    ]
    assert (plan.inputs[0].name, plan.inputs[0].dtype) == ("x", dvpp_pb2.UINT8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thread": 1}, "there is no option 'thread'; there are soc, "),
        ({"threads": "two"}, "option threads: 'two' is not a whole number from 0 to 1024"),
        ({"backends": "cuda"}, "option backends: 'cuda' is not one of dvpp, fused, opencv"),
        ({"soc": "Ascend999"}, "option soc: 'Ascend999' is not a known chip"),
        ({"shape": "x=9~3,4"}, "option shape: '3' is not a whole number from 9 up"),
        ({"shape": "z=3,4"}, r"the graph has no input 'z'; it has \[x\]"),
        ({"shape": "x=3,4,5"}, r"\[3, 4, 5\] does not fit input 'x'"),
        ({"op_info": "absent.json"}, "cannot read absent.json"),
    ],
)
def test_the_error_names_an_invalid_option(options, message):
    with pytest.raises(PluginError, match=message):
        Plan(IDENTITY_MODEL, **options)


def test_misuse_is_an_error_and_not_a_crash():
    engine, plan, handle = Engine(), Plan(IDENTITY_MODEL), c_void_p()
    image = make_noise(2, 2)
    inputs = byref(plugin.to_api_tensor(image))
    failing_allocator = plugin.Allocate(lambda *_: None)
    for message, *arguments in [
        ("engine is NULL", api.Compile, None, b"", 0, byref(handle)),
        ("plan is NULL", api.Compile, engine.handle, b"", 0, None),
        ("not a dvpp.proto.Graph", api.Compile, engine.handle, b"\xff", 1, byref(handle)),
        ("format is 9", api.Explain, plan.handle, 9, byref(handle)),
        ("inputs is NULL", api.Run, plan.handle, None, 1, failing_allocator, None),
        ("allocate is NULL", api.Run, plan.handle, inputs, 1, plugin.Allocate(), None),
        (
            "no aligned memory for output 0",
            api.Run,
            plan.handle,
            inputs,
            1,
            failing_allocator,
            None,
        ),
    ]:
        with pytest.raises(PluginError, match=message):
            call_api(*arguments)


def test_node_names_are_escaped_in_reports():
    name = 'a"]; evil [label="\\N\x1b[2J&lt;\n'
    model = make_onnx_model("(uint8[H,W] x) => (uint8 y)", "y = Identity(x)")
    model.graph.node[0].name = name
    assert explain(model)["nodes"][0]["name"] == name
    assert b"\x1b" not in explain(model, plugin.TEXT)
    assert rb'label="a\"]; evil [label=\"\\N?[2J&amp;lt;?\nIdentity' in explain(model, plugin.DOT)
    invalid_utf8_model = model.SerializeToString().replace(b"evil", b"\xffvil")
    assert "\ufffdvil" in json.dumps(explain(invalid_utf8_model), ensure_ascii=False)
