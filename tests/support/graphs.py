"""Builders of the graphs and inputs that tests need."""

import dvpp_pb2
import numpy as np
from onnx import helper, numpy_helper, parser


def make_onnx_model(signature, body, opset=20, **constants):
    """Parses ONNX's text syntax. Lists become int64 or float32 constants."""
    model = parser.parse_model(
        f'<ir_version: 9, opset_import: ["" : {opset}, "custom" : 1]> g {signature} {{ {body} }}'
    )
    for name, value in constants.items():
        array = np.asarray(value)
        if not isinstance(value, np.ndarray | np.generic) and array.dtype == np.float64:
            array = array.astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model


def make_noise(*shape, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape).astype(dtype)


def make_tensor(name, array):
    dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
    return dvpp_pb2.Tensor(name=name, dtype=dtype, shape=array.shape, data=array.tobytes())


def make_value_info(name, dtype, shape, layout=None):
    """A dimension is a number, a (min, max) pair or None. A `shape` of None has unknown rank."""
    info = dvpp_pb2.ValueInfo(
        name=name, dtype=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), layout=layout
    )
    if shape is not None:
        info.shape.SetInParent()
    for size in shape or ():
        min_size, max_size = size if isinstance(size, tuple) else (size, size)
        info.shape.dims.add(min=min_size, max=max_size)
    return info


def make_attribute(name, value):
    if isinstance(value, list | tuple):
        if value and isinstance(value[0], list | tuple):
            fields = {"int_lists": {"values": [{"values": element} for element in value]}}
        else:
            field_name = (
                "floats" if any(isinstance(element, float) for element in value) else "ints"
            )
            fields = {field_name: {"values": value}}
    elif isinstance(value, np.dtype):
        fields = {"dtype_value": helper.np_dtype_to_tensor_dtype(value)}
    elif isinstance(value, np.ndarray):
        fields = {"tensor": make_tensor("", value)}
    else:
        field_names = {
            bool: "bool_value",
            int: "int_value",
            float: "float_value",
            str: "string_value",
        }
        fields = {field_names[type(value)]: value}
    return dvpp_pb2.Attribute(name=name, **fields)


def make_single_op_graph(op, inputs, attrs=None, outputs=1):
    """Returns a one-node Graph. An input is a ValueInfo, an array for a constant, or None."""
    graph = dvpp_pb2.Graph(outputs=[f"y{i}" for i in range(outputs)])
    node = graph.nodes.add(name="node", op=op, outputs=graph.outputs)
    node.attributes.extend(make_attribute(*pair) for pair in (attrs or {}).items())
    for i, source in enumerate(inputs):
        if source is None:
            node.inputs.append("")
        elif isinstance(source, dvpp_pb2.ValueInfo):
            graph.inputs.append(source)
            node.inputs.append(source.name)
        else:
            graph.constants.append(make_tensor(f"constant{i}", np.asarray(source)))
            node.inputs.append(f"constant{i}")
    return graph


def make_graph(inputs, nodes, outputs):
    """A node is a tuple of its output name, op, inputs (names or arrays) and attributes."""
    graph = dvpp_pb2.Graph(inputs=inputs, outputs=outputs)
    for name, op, sources, attrs in nodes:
        node = graph.nodes.add(name=name, op=op, outputs=[name])
        node.attributes.extend(make_attribute(*pair) for pair in attrs.items())
        for i, source in enumerate(sources):
            node.inputs.append(source if isinstance(source, str) else f"{name}{i}")
            if not isinstance(source, str):
                graph.constants.append(make_tensor(f"{name}{i}", source))
    return graph


def list_segment_backends(report):
    """Returns the backend of each segment of an explain report, in order."""
    segments = {node["segment"]: node["backend"] for node in report["nodes"]}
    return [segments[index] for index in sorted(set(segments) - {None})]
