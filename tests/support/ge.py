"""Builders for GE's single-op JSON and ge_proto text."""

import json


def make_desc(dtype, shape, layout="ND", **extra_fields):
    return {"format": layout, "shape": shape, "type": dtype, **extra_fields}


def make_constant(dtype, values):
    return make_desc(dtype, [len(values)], is_const=True, const_value=values)


def make_attribute(name, value):
    type_names = {bool: "bool", int: "int", float: "float", str: "string"}
    type_name, item = "", value
    while isinstance(item, list):
        type_name, item = type_name + "list_", item[0] if item else 0
    type_name = "data_type" if name == "dtype" else type_name + type_names[type(item)]
    return {"name": name, "type": type_name, "value": value}


def make_entry(op, inputs, output, **attrs):
    attrs = [make_attribute(*pair) for pair in attrs.items()]
    return {"op": op, "input_desc": inputs, "output_desc": [output], "attr": attrs}


def make_single_ops(*entries):
    return json.dumps(entries, indent=1).encode()


def make_text_desc(dtype, shape, layout="ND", extra_fields=""):
    dims = " ".join(f"dim: {size}" for size in shape)
    return f'{{ dtype: DT_{dtype} shape {{ {dims} }} layout: "{layout}" {extra_fields} }}'


def make_text_op(name, op, inputs=(), output=None, **attrs):
    """Each attribute is the text of its value message, such as `i: 3`."""
    fields = [f'name: "{name}" type: "{op}"', *(f'input: "{input_name}"' for input_name in inputs)]
    fields += [f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attrs.items()]
    return f"op {{ {' '.join(fields)} {f'output_desc {output}' if output else ''} }}"


def make_text_constant(name, dtype, array):
    data = "".join(f"\\{byte:03o}" for byte in array.tobytes())
    tensor_desc = make_text_desc(dtype, array.shape)
    return make_text_op(
        name, "Const", output=tensor_desc, value=f't {{ desc {tensor_desc} data: "{data}" }}'
    )


def make_text_graph(*ops):
    return ("graph {\n" + "\n".join(ops) + "\n}\n").encode()
