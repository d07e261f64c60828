"""The ONNX reference evaluator, one node at a time."""

import numpy as np
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator


def evaluate_node(op, inputs, attrs, outputs=1):
    def convert_attribute(value):
        if isinstance(value, np.dtype):
            return helper.np_dtype_to_tensor_dtype(value)
        return numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value

    input_names = ["" if x is None else f"x{index}" for index, x in enumerate(inputs)]
    output_names = [f"y{index}" for index in range(outputs)]
    feeds = {name: x for name, x in zip(input_names, inputs, strict=True) if name}
    node = helper.make_node(
        op, input_names, output_names, **{k: convert_attribute(v) for k, v in attrs.items()}
    )
    graph = helper.make_graph(
        [node],
        op,
        [helper.make_empty_tensor_value_info(name) for name in feeds],
        [helper.make_empty_tensor_value_info(name) for name in output_names],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)])
    return [np.asarray(y) for y in ReferenceEvaluator(model).run(None, feeds)]


def resize_image(x, size, attrs, box=(0, 0, 1, 1), transform_intermediate=lambda x: x):
    """Resizes NHWC float64 data as ONNX does. `transform_intermediate` runs between the passes.

    The result is that of one two-axis Resize, which the evaluator is many times slower at.
    """

    def resize_axis(x, axis):
        roi = np.array(box, np.float64)[axis - 1 :: 2]
        sizes = np.array([size[axis - 1]], np.int64)
        return evaluate_node("Resize", [x, roi, None, sizes], {**attrs, "axes": [axis]})[0]

    return resize_axis(transform_intermediate(resize_axis(x, 2)), 1)
