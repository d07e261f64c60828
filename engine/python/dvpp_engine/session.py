"""A compiled model."""

import json
import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, overload

from numpy.typing import NDArray

from . import _native
from ._files import is_file_object
from ._inputs import InputSpec, may_reuse_buffers
from ._model import Model, serialize_model
from .errors import Error, InvalidError
from .recipe import Recipe

type Array = NDArray[Any]
type Join = Literal["stack", "concat", "pad"]
type EncodedOptions = list[tuple[bytes, bytes]]

_NATIVE_JOINS = {
    None: _native.Join.APART,
    "stack": _native.Join.STACK,
    "concat": _native.Join.CONCAT,
    "pad": _native.Join.PAD,
}


class Session:
    """Runs a model. It is thread-safe and picklable, and works in a forked child process.

    `model` is a path, a model file's content, a Recipe or a dvpp.proto.Graph. The keywords are the
    flags of the dvpp command, such as threads=1, backends="fused" and shape={"x": [1080, 1920, 3]}.
    """

    input_names: tuple[str, ...]
    output_names: tuple[str, ...]

    def __init__(self, model: Model | Recipe, **options: object) -> None:
        self._compile_graph(import_model(model), encode_options(options))

    def __getstate__(self) -> tuple[bytes, EncodedOptions]:
        return self._graph, self._options

    def __setstate__(self, state: tuple[bytes, EncodedOptions]) -> None:
        self._compile_graph(*state)

    def __repr__(self) -> str:
        return f"<Session ({', '.join(self.input_names)}) -> ({', '.join(self.output_names)})>"

    def run(self, inputs: Any, *, out: Any = None) -> list[Array]:
        """Returns the outputs, in the graph's order.

        `inputs` is a dict by name, a list in input order, or the only input. Each is an array
        (NumPy's, or any with DLPack), a Pillow image, or an image file as a path, bytes or a binary
        file object. `out` has arrays to write into, as a dict, a list or the only output.
        """
        return self._plan.run(self._order_inputs(inputs), self._input_specs, self._order_out(out))

    @overload
    def run_batch(
        self, items: Iterable[Any], *, join: Join = "stack", out: Any = None
    ) -> list[Array]: ...
    @overload
    def run_batch(
        self, items: Iterable[Any], *, join: None, return_errors: Literal[False] = False
    ) -> list[list[Array]]: ...
    @overload
    def run_batch(
        self, items: Iterable[Any], *, join: None, return_errors: bool
    ) -> list[list[Array] | Error]: ...
    def run_batch(
        self,
        items: Iterable[Any],
        *,
        join: Join | None = "stack",
        out: Any = None,
        return_errors: bool = False,
    ) -> list[Any]:
        """Runs the items in parallel. Each is an `inputs` argument of `run`.

        Each output joins the items' results. "stack" stacks them along a new first axis, or along
        their existing first axis if its size is 1. "concat" concatenates them along their first
        axis, and "pad" also zero-pads the other axes to the largest size. None returns a list of
        outputs for each item or, with `return_errors`, the exception of an item that failed.
        """
        if isinstance(items, (str, bytes, bytearray, Mapping)) or is_file_object(items):
            raise InvalidError(f"items is a {type(items).__name__}, needs a list")
        return self._run_items(
            items,
            self._order_inputs,
            copy_arrays=may_reuse_buffers(items),
            join=join,
            out=out,
            return_errors=return_errors,
        )

    def explain(self) -> dict[str, Any]:
        """Returns each node's backend on this machine, the reason for it, and its run counts."""
        report: dict[str, Any] = json.loads(self._plan.explain())
        return report

    def _compile_graph(self, graph: bytes, options: EncodedOptions) -> None:
        self._graph, self._options = graph, options
        signature = json.loads(_native.describe_graph(graph))
        self._input_specs = tuple(
            InputSpec(info["name"], info["dtype"], info["sequence"], info["image_mode"])
            for info in signature["inputs"]
        )
        self.input_names = tuple(spec.name for spec in self._input_specs)
        self.output_names = tuple(signature["outputs"])
        self._plan = _native.Plan(graph, options, len(self.output_names))

    def _run_items(
        self,
        items: Iterable[Any],
        get_values: Callable[[Any], Sequence[Any]],
        *,
        copy_arrays: bool,
        join: Join | None,
        out: Any,
        return_errors: bool,
    ) -> list[Any]:
        """Implements run_batch. `get_values` maps an item to its values in input order."""
        if not isinstance(join, str | None) or join not in _NATIVE_JOINS:
            raise InvalidError(f"join is {join!r}, needs one of {tuple(_NATIVE_JOINS)}")
        if join is None and out is not None:
            raise InvalidError("out cannot be used with join=None")
        if join is not None and return_errors:
            raise InvalidError(f"join is {join!r}, but return_errors requires join=None")

        # Each item is converted before the iterator produces the next, which may overwrite it.
        native_inputs: dict[int, _native.Inputs] = {}
        results: dict[int, list[Array] | Error] = {}
        for index, item in enumerate(items):
            try:
                native_inputs[index] = _native.Inputs(
                    get_values(item), self._input_specs, copy_arrays
                )
            except Error as error:
                results[index] = _set_item_index(error, index)
                if not return_errors:
                    raise

        outputs, errors = self._plan.run_batch(
            list(native_inputs.values()),
            _NATIVE_JOINS[join],
            self._order_out(out),
            return_errors=return_errors,
            # Python runs signal handlers only on the main thread.
            poll_signals=threading.get_ident() == threading.main_thread().ident,
        )
        if join is not None:
            return outputs
        output_count = len(self.output_names)
        errors_by_native_index = {error.item_index: error for error in errors}
        for native_index, index in enumerate(native_inputs):
            if native_error := errors_by_native_index.get(native_index):
                results[index] = _set_item_index(native_error, index)
            else:
                offset = native_index * output_count
                results[index] = outputs[offset : offset + output_count]
        return [results[index] for index in range(len(results))]

    def _order_inputs(self, inputs: Any) -> Sequence[Any]:
        names = self.input_names
        if isinstance(inputs, (list, tuple)):
            values = inputs
        elif isinstance(inputs, (dict, Mapping)):
            values = [inputs[name] for name in names if name in inputs]
            if not len(values) == len(inputs) == len(names):
                raise InvalidError(f"the inputs are {list(inputs)}, needs {list(names)}")
        else:
            values = [inputs]
        if len(values) != len(names):
            raise InvalidError(f"inputs has {len(values)} values, needs {list(names)}")
        return values

    def _order_out(self, out: Any) -> Sequence[Any] | None:
        if out is None or isinstance(out, (list, tuple)):
            return out
        if not isinstance(out, Mapping):
            return [out]
        if not out.keys() <= set(self.output_names):
            raise InvalidError(f"out has {list(out)}, needs a subset of {list(self.output_names)}")
        return [out.get(name) for name in self.output_names]


def explain(model: Model | Recipe, **options: object) -> dict[str, Any]:
    """Returns the report of `dvpp explain`. `model` may be a whole network, and `soc` any chip."""
    text = _native.check_graph(import_model(model), encode_options(options))
    report: dict[str, Any] = json.loads(text)
    return report


def import_model(model: Model | Recipe) -> bytes:
    """Returns a serialized dvpp.proto.Graph."""
    if isinstance(model, (str, os.PathLike)):
        return _native.import_file(os.fsencode(model))
    if isinstance(model, Recipe):
        return _native.import_bytes(model.to_json().encode())
    content = serialize_model(model)
    message_type = getattr(getattr(model, "DESCRIPTOR", None), "full_name", None)
    return content if message_type == "dvpp.proto.Graph" else _native.import_bytes(content)


def encode_options(options: Mapping[str, object]) -> EncodedOptions:
    return [
        (name.encode(), os.fsencode(_format_option(value)))
        for name, value in options.items()
        if value is not None
    ]


def _format_option(value: object, separator: str = ",") -> str:
    """Returns the command's flag syntax: {"x": [(8, 64), None, 3]} becomes x=8~64,-1,3."""
    if isinstance(value, Mapping):
        return ";".join(f"{name}={_format_option(sizes)}" for name, sizes in value.items())
    if isinstance(value, (list, tuple)):
        return separator.join(_format_option(element, "~") for element in value)
    return "-1" if value is None else str(value)


def _set_item_index(error: Error, index: int) -> Error:
    error.item_index = index
    error.args = (f"item {index}: {error}",)
    return error
