import os

import pytest

from tests.support.simulator import SIMULATOR_HOME, Simulator

# Even on a machine with a CANN toolkit, a test gets a device only through the simulator fixture.
os.environ.pop("ASCEND_HOME_PATH", None)


def pytest_addoption(parser):
    parser.addoption("--images", help="a directory tree of image files to compare with Pillow")


def pytest_collection_modifyitems(items):
    """The package tests take minutes on one worker, so they start first."""
    items.sort(key=lambda item: item.path.name != "test_packages.py")


@pytest.fixture
def simulator(monkeypatch):
    """Engines created in the test use the simulated device. A leak or violation fails it."""
    monkeypatch.setenv("ASCEND_HOME_PATH", str(SIMULATOR_HOME))
    device = Simulator()
    yield device
    device.assert_clean()
