"""Sessions of ONNX Runtime that have the plugin as a provider."""

import onnx
import onnxruntime

from tests.support.plugin import LIBRARY_PATH

NAME = "DvppExecutionProvider"
onnxruntime.register_execution_provider_library("dvpp", str(LIBRARY_PATH.resolve()))


def create_session(model, disable_cpu_fallback=True, settings=None, **options):
    """With `disable_cpu_fallback`, this raises unless the provider claims every node."""
    settings = settings or onnxruntime.SessionOptions()
    settings.add_session_config_entry(
        "session.disable_cpu_ep_fallback", str(int(disable_cpu_fallback))
    )
    settings.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == NAME]
    settings.add_provider_for_devices(devices, {key: str(value) for key, value in options.items()})
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return onnxruntime.InferenceSession(source, settings, enable_fallback=0)


def get_claimed_groups(session):
    """Returns the op types of each group that the provider claimed."""
    assignments = session.get_provider_graph_assignment_info()
    return [
        [node.op_type for node in assignment.get_nodes()]
        for assignment in assignments
        if assignment.ep_name == NAME
    ]


def run_session(session, *inputs):
    names = [graph_input.name for graph_input in session.get_inputs()]
    return session.run(None, dict(zip(names, inputs, strict=True)))
