"""Seeded graphs of image ops that are valid for every input within their ranges."""

import random
from dataclasses import dataclass, replace

import numpy as np

from tests.support.graphs import make_graph, make_value_info

SLICE_END = 1 << 40


@dataclass(frozen=True)
class Value:
    name: str
    min_size: int  # A lower bound on the height and the width.
    channels: int = 3
    is_planar: bool = False
    max_magnitude: float | None = None  # An upper bound for float values, or None for uint8.
    tolerance: float = 0  # The maximum difference between two correct results.

    @property
    def spatial_axes(self):
        return [2, 3] if self.is_planar else [1, 2]

    @property
    def channel_axis(self):
        return 1 if self.is_planar else 3

    def add_rounding_error(self, gain=1):
        """Amplifies `tolerance` by `gain`, and adds the error bound of docs/accuracy.md."""
        step = 1 if self.max_magnitude is None else 2e-4 * self.max_magnitude
        return replace(self, tolerance=self.tolerance * gain + step)


class RandomGraph:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.nodes = []
        self.min_size = self.random.choice([1, 8, 20])
        self.max_size = self.min_size + self.random.choice([5, 70])
        values = [Value("x", self.min_size)]
        for _ in range(self.random.randint(2, 9)):
            source = values[-1] if self.random.random() < 0.85 else self.random.choice(values)
            values.append(self.random.choice(self.NODE_BUILDERS)(self, source))
        self.outputs = [values[-1], *self.random.sample(values[1:-1], self.random.randint(0, 1))]
        size_range = (self.min_size, self.max_size)
        x = make_value_info("x", np.uint8, [(1, 2), size_range, size_range, 3], "NHWC")
        self.message = make_graph([x], self.nodes, [value.name for value in self.outputs])

    def list_test_shapes(self):
        """Returns the minimum and maximum input shapes, and a random one between them."""
        inner_sizes = [self.random.randint(self.min_size, self.max_size) for _ in range(2)]
        return [
            (1, self.min_size, self.min_size, 3),
            (2, self.max_size, self.max_size, 3),
            (1, *inner_sizes, 3),
        ]

    def add_node(self, op, *inputs, **attributes):
        self.nodes.append((f"n{len(self.nodes)}_", op, inputs, attributes))
        return self.nodes[-1][0]

    def apply_op(self, x, op, *inputs, **attributes):
        return replace(x, name=self.add_node(op, x.name, *inputs, **attributes))

    def sample_size(self):
        return [self.random.randint(6, 50) for _ in range(2)]

    def add_crop(self, x):
        margin = self.random.randint(0, (x.min_size - 1) // 2)
        step = self.random.choice([1, 1, 2])
        bounds = [[margin] * 2, [-margin or SLICE_END] * 2, x.spatial_axes, [step] * 2]
        y = self.apply_op(x, "Slice", *map(np.int64, bounds))
        return replace(y, min_size=-(-(x.min_size - 2 * margin) // step))

    def add_crop_or_pad(self, x):
        size = self.sample_size()
        return replace(
            self.apply_op(x, "CenterCropPad", np.int64(size), axes=x.spatial_axes),
            min_size=min(size),
        )

    def add_flip(self, x):
        return self.apply_op(x, "ReverseV2", np.int32([self.random.choice(x.spatial_axes)]))

    def add_pad(self, x):
        pads = np.int64([self.random.randint(0, 4) for _ in range(4)])
        fill_value = np.array(0, np.uint8 if x.max_magnitude is None else np.float32)
        mode = self.random.choice(["constant", "edge"])
        return self.apply_op(x, "Pad", pads, fill_value, np.int64(x.spatial_axes), mode=mode)

    def add_resize(self, x):
        size, mode = self.sample_size(), self.random.choice(["bilinear", "nearest"])
        y = self.apply_op(x, "ResizeV2", np.int32(size), interpolation=mode)
        return replace(y.add_rounding_error(), min_size=min(size))

    def add_computed_size_resize(self, x):
        divisor, offset = self.random.randint(1, 3), self.random.randint(1, 9)
        shape = self.add_node("Shape", x.name, dtype=np.dtype(np.int64))
        spatial_axes = self.add_node("Gather", shape, np.int64(x.spatial_axes))
        size = self.add_node(
            "Add", self.add_node("Div", spatial_axes, np.int64([divisor])), np.int64([offset])
        )
        mode = self.random.choice(["linear", "cubic"])
        antialias = self.random.randint(0, 1)
        y = self.apply_op(
            x, "Resize", "", "", size, axes=x.spatial_axes, mode=mode, antialias=antialias
        )
        gain = 2 if mode == "cubic" else 1
        y = replace(
            y,
            min_size=x.min_size // divisor + offset,
            max_magnitude=x.max_magnitude and x.max_magnitude * gain,
        )
        return y.add_rounding_error(gain)

    def gather_channels(self, x):
        indices = self.random.choices(range(x.channels), k=self.random.choice([1, 3, 3]))
        y = self.apply_op(x, "Gather", np.int64(indices), axis=x.channel_axis)
        return replace(y, channels=len(indices))

    def transpose_layout(self, x):
        y = self.apply_op(x, "Transpose", perm=[0, 2, 3, 1] if x.is_planar else [0, 3, 1, 2])
        return replace(y, is_planar=not x.is_planar)

    def cast_to_float(self, x):
        if x.max_magnitude is not None:
            return x
        return replace(self.apply_op(x, "Cast", to=np.dtype(np.float32)), max_magnitude=255)

    def add_normalization(self, x):
        x = self.cast_to_float(x)
        mean = np.float32([self.random.uniform(0, x.max_magnitude) for _ in range(x.channels)])
        y = self.apply_op(x, "NormalizeV2", mean, np.full(x.channels, 50, np.float32))
        return replace(y, max_magnitude=x.max_magnitude / 25).add_rounding_error(1 / 50)

    def add_inversion(self, x):
        y = self.apply_op(x, "Invert")
        return (
            y
            if x.max_magnitude is None
            else replace(y, max_magnitude=x.max_magnitude + 1).add_rounding_error()
        )

    def add_brightness_adjustment(self, x):
        if x.max_magnitude is not None:
            return self.add_inversion(x)
        return self.apply_op(x, "AdjustBrightnessV2", np.float32([1.5])).add_rounding_error(2)

    def add_blur(self, x):
        attributes = {"kernel_size": [3, 5], "sigma": [0.8, 1.3], "padding_mode": "edge"}
        return self.apply_op(x, "GaussianBlur", **attributes).add_rounding_error()

    def add_concatenation(self, x):
        other_value = self.random.choice([self.add_flip, self.add_inversion, self.add_blur])(x)
        y = self.apply_op(
            x, "ConcatD", other_value.name, concat_dim=self.random.choice([0, *x.spatial_axes])
        )
        return replace(other_value, name=y.name)

    def apply_min_or_max(self, x):
        return self.apply_op(x, self.random.choice(["Min", "Max"]), self.add_flip(x).name)

    NODE_BUILDERS = (
        *(
            add_crop,
            add_crop_or_pad,
            add_flip,
            add_pad,
            add_resize,
            add_computed_size_resize,
            gather_channels,
            transpose_layout,
        ),
        *(
            add_normalization,
            add_inversion,
            add_brightness_adjustment,
            add_blur,
            add_concatenation,
            apply_min_or_max,
        ),
    )
