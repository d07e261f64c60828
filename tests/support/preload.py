"""Builds the contents of preload files."""

SDK_TYPE_NAMES = {"float32": "float", "float64": "double"}
ATTRIBUTE_TYPES = {
    **dict.fromkeys(("alpha", "beta", "gamma", "scale", "bias", "thresh", "maxVal"), "float"),
    **{"operation": "string", "axis": "int", "descending": "bool"},
}


def make_entry(text):
    """`text` has the space-separated values of an entry, in the order of its keys."""
    keys = ["input_shape", "input_type", "output_shape", "output_type"]
    return dict(zip([*keys, "attr_name", "attr_type", "attr_val"], text.split(), strict=False))


def make_preload_file(lists):
    return {"Operations": [{"name": op, "preload_list": item} for op, item in lists.items()]}


def format_case_entry(case):
    """Returns the text for make_entry, and the settings that the caller must pass."""
    tokens = []
    for arrays in (case.inputs, case.expected):
        tokens.append(";".join(",".join(map(str, x.shape)) for x in arrays))
        tokens.append(";".join(SDK_TYPE_NAMES.get(x.dtype.name, x.dtype.name) for x in arrays))
    file_settings = {name: value for name, value in case.attrs.items() if name in ATTRIBUTE_TYPES}
    types = ["double" if case.op == "Multiply" else ATTRIBUTE_TYPES[name] for name in file_settings]
    tokens += [
        ";".join(file_settings),
        ";".join(types),
        ";".join(map(str, file_settings.values())).lower(),
    ]
    return " ".join(tokens), {
        name: value for name, value in case.attrs.items() if name not in file_settings
    }
