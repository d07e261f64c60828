"""Every image under the directory of the option --images, against Pillow."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from tests.support.image_files import composite_image, make_identity_plan, open_with_pillow
from tests.support.plugin import PluginError


@pytest.fixture
def image_paths(request):
    if not (directory := request.config.getoption("--images")):
        pytest.skip("requires --images DIRECTORY")
    extensions = Image.registered_extensions()
    return sorted(path for path in Path(directory).rglob("*") if path.suffix in extensions)


def convert_to_rgba(image):
    if image.mode != "I;16":
        return image.convert("RGBA")
    samples = np.asarray(image)  # Pillow's conversion would clip these samples.
    alpha = (samples != image.info.get("transparency")) * 255
    return Image.fromarray(np.uint8(np.dstack([samples >> 8] * 3 + [alpha])))


def test_conformance_images(image_paths, capfd):
    compositing_plan, opaque_plan = make_identity_plan(), make_identity_plan(background="none")
    assert image_paths
    for path in image_paths:
        file = path.read_bytes()
        try:
            rgba = convert_to_rgba(open_with_pillow(file))
        except (OSError, SyntaxError):
            assert cv2.imread(str(path)) is None
            with pytest.raises(PluginError, match=r"cannot decode the \w+: .+"):
                compositing_plan.run(file)
            continue
        capfd.readouterr()
        assert_array_equal(compositing_plan.run(file)[0], composite_image(rgba), err_msg=str(path))
        assert_array_equal(opaque_plan.run(file)[0], np.asarray(rgba)[..., :3], err_msg=str(path))
        assert capfd.readouterr().err == ""
