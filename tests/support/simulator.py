"""The test controls of the simulated Ascend device."""

import ctypes
import gc

from tests.support.plugin import BUILD_DIRECTORY

SIMULATOR_HOME = BUILD_DIRECTORY / "simulator"
OBJECT_KINDS = ["buffers", "host_buffers", "tensors", "arrays", "executors", "streams", "contexts"]


class Simulator:
    def __init__(self):
        self.control = ctypes.CDLL(str(SIMULATOR_HOME / "lib64" / "libdvpp_simulator.so"))
        self.control.DvppSimCount.restype = ctypes.c_int64
        self.control.DvppSimFailedCall.restype = ctypes.c_char_p
        self.acl = ctypes.CDLL(str(SIMULATOR_HOME / "lib64" / "libascendcl.so"))
        self.failing_functions = set()
        self.violations = 0
        self.control.DvppSimResetCounts()

    def __getitem__(self, name):
        count = self.control.DvppSimCount(name.encode())
        assert count >= 0, f"DvppSimCount({name!r}) returned {count}, expected a count of 0 or more"
        return count

    def reset(self):
        self.violations += self["violations"]
        self.control.DvppSimResetCounts()

    def fail_call(self, call_index):
        self.control.DvppSimFailCall(ctypes.c_int64(call_index), 0)

    def get_failed_call(self):
        return (self.control.DvppSimFailedCall() or b"").decode()

    def fail_function(self, function, code):
        self.failing_functions.add(function)
        self.control.DvppSimFailNamed(function.encode(), code)

    def count_live_objects(self):
        return {kind: count for kind in OBJECT_KINDS if (count := self[f"live_{kind}"])}

    def assert_clean(self):
        self.fail_call(0)
        for function in list(self.failing_functions):
            self.fail_function(function, 0)
        if self.count_live_objects():
            gc.collect()  # A caught exception can hold a plan in a cycle.
        self.reset()
        leaks_and_violations = self.count_live_objects(), self.violations
        assert leaks_and_violations == ({}, 0), (
            f"the live objects and violation count are {leaks_and_violations}, expected none"
        )
