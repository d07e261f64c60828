"""ONNX models with local functions and nested loops."""

import onnx
from onnx import helper, parser

from tests.support.graphs import make_onnx_model


def make_function_model(call, functions):
    function_header = '<domain: "local", opset_import: ["" : 20, "local" : 1]>'
    return parser.parse_model(
        f"""<ir_version: 9, opset_import: ["" : 20, "local" : 1]>
            g (float[2,3] x) => (float[?,?] y) {{ {call} }}
            {"".join(function_header + function for function in functions)}"""
    )


def make_nested_loops(depth):
    """Each loop runs one iteration, and the innermost body negates its input."""
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [2, 3])
    model = make_onnx_model("(float[2,3] x) => (float y)", "", once=1)
    graph, input_name, output_name = model.graph, "x", "y"
    for depth_index in range(depth):
        node = graph.node.add(op_type="Loop", input=["once", "", input_name], output=[output_name])
        graph = node.attribute.add(name="body", type=onnx.AttributeProto.GRAPH).g
        iteration, condition, input_name, output_name = (
            f"{name}{depth_index}" for name in ("iteration", "go", "a", "b")
        )
        graph.input.extend(onnx.ValueInfoProto(name=name) for name in (iteration, condition))
        graph.input.add(name=input_name, type=x.type)
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in (condition, output_name))
    graph.node.add(op_type="Neg", input=[input_name], output=[output_name])
    return model


def make_nested_functions(depth):
    calls = [f"f{i} (x) => (y) {{ y = local.f{i + 1}(x) }}" for i in range(1, depth)]
    return make_function_model("y = local.f1(x)", [*calls, f"f{depth} (x) => (y) {{ y = Neg(x) }}"])
