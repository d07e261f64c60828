// dvpp_engine._native: Python bindings of the plugin's client. _native.pyi declares their types.

#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "engine/client/client.h"
#include "engine/python/gil.h"
#include "engine/python/outputs.h"

namespace dvpp::python {
namespace {

using EncodedOptions = std::vector<std::pair<nb::bytes, nb::bytes>>;

std::optional<client::Plugin> plugin;

std::string_view AsStringView(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
std::string ToString(const nb::bytes& bytes) { return std::string(AsStringView(bytes)); }
nb::bytes ToBytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

client::Options DecodeOptions(const EncodedOptions& encoded_options) {
  client::Options options;
  for (const auto& [name, value] : encoded_options)
    options.emplace_back(ToString(name), ToString(value));
  return options;
}

client::Engine CreateEngine(const EncodedOptions& options) {
  return {*plugin, DecodeOptions(options)};
}

const char* GetExceptionName(int32_t code) {
  switch (code) {
    case DVPP_INVALID: return "InvalidError";
    case DVPP_UNSUPPORTED: return "UnsupportedError";
    case DVPP_LIMIT: return "LimitError";
    case DVPP_IO: return "FileError";
    case DVPP_DEVICE: return "DeviceError";
    default: return "Error";
  }
}

nb::object ToPythonException(const client::Error& error) {
  // A path or a node name need not be valid UTF-8.
  const nb::object message = ToBytes(error.what()).attr("decode")("utf-8", "backslashreplace");
  nb::object exception =
      nb::module_::import_("dvpp_engine.errors").attr(GetExceptionName(error.code()))(message);
  if (error.item_index() >= 0) exception.attr("item_index") = error.item_index();
  return exception;
}

void TranslateException(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const client::Error& error) {
    const nb::object value = ToPythonException(error);
    PyErr_SetObject(value.type().ptr(), value.ptr());
  }
}

// Calls `run(scope)` without the GIL, and returns the arrays of `outputs`.
template <typename Run>
nb::list RunWithoutGil(Outputs& outputs, const Run& run) {
  try {
    ScopedRun scope;
    run(scope);
  } catch (const client::Error& error) {
    if (error.code() == DVPP_CANCELED) throw nb::python_error();  // The exception is already set.
    outputs.ThrowIfAllocationFailed();
    throw;
  }
  return outputs.ReleaseArrays();
}

class Plan {
 public:
  Plan(const nb::bytes& graph, const EncodedOptions& options, size_t output_count)
      : plan_(CreateEngine(options).CompileGraph(AsStringView(graph))),
        output_count_(output_count) {}

  nb::bytes Explain() const { return ToBytes(plan_.Explain(DVPP_FORMAT_JSON)); }

  nb::list Run(nb::handle values, const nb::tuple& specs, nb::handle out) const {
    const Inputs inputs(values, specs, /*copy_arrays=*/false);
    Outputs outputs(output_count_, out, std::array{&inputs});
    return RunWithoutGil(outputs,
                         [&](ScopedRun&) { plan_.Run(inputs.tensors(), outputs.allocator()); });
  }

  // Returns the outputs, and with `return_errors` the exceptions of the items that failed.
  nb::tuple RunBatch(const std::vector<const Inputs*>& items, DvppJoin join, nb::handle out,
                     bool return_errors, bool poll_signals) const {
    std::vector<DvppTensor> tensors;
    for (const Inputs* inputs : items) tensors.append_range(inputs->tensors());
    Outputs outputs(output_count_ * (join == DVPP_JOIN_APART ? items.size() : 1), out, items);
    std::vector<client::Error> errors;
    const nb::list arrays = RunWithoutGil(outputs, [&](ScopedRun& scope) {
      errors = plan_.RunBatch(tensors, items.size(),
                              {.join = join,
                               .return_errors = return_errors,
                               .is_canceled = poll_signals ? ScopedRun::PollSignals : nullptr,
                               .cancellation_context = &scope},
                              outputs.allocator());
    });
    nb::list exceptions;
    for (const client::Error& error : errors) exceptions.append(ToPythonException(error));
    return nb::make_tuple(arrays, exceptions);
  }

 private:
  client::Plan plan_;
  size_t output_count_;
};

client::Preloaded CreatePreloaded(const nb::bytes& source, bool is_path,
                                  const EncodedOptions& options) {
  const client::Engine engine = CreateEngine(options);
  const std::string text = ToString(source);
  const ScopedRun scope;
  return is_path ? engine.PreloadFile(text) : engine.PreloadBytes(text);
}

nb::list RunPreloaded(const client::Preloaded& preloaded, const nb::bytes& op, const Inputs& inputs,
                      const EncodedOptions& encoded_settings, nb::handle out) {
  const std::string op_name = ToString(op);
  const client::Options settings = DecodeOptions(encoded_settings);
  Outputs outputs(std::nullopt, out, std::array{&inputs});
  return RunWithoutGil(outputs, [&](ScopedRun&) {
    preloaded.Run(op_name, inputs.tensors(), settings, outputs.allocator());
  });
}

void DefineFunctions(nb::module_& module) {
  module.def("load_plugin", [](const nb::bytes& path) {
    try {
      plugin.emplace(ToString(path));
    } catch (const client::Error& error) {
      throw nb::import_error(error.what());
    }
  });
  module.def("import_file",
             [](const nb::bytes& path) { return ToBytes(plugin->ImportFile(ToString(path))); });
  module.def("import_bytes", [](const nb::bytes& model) {
    return ToBytes(plugin->ImportBytes(AsStringView(model)));
  });
  module.def("read_recipe_file", [](const nb::bytes& path, const nb::bytes& overrides) {
    return ToBytes(plugin->ReadRecipeFile(ToString(path), ToString(overrides)));
  });
  module.def("read_recipe_bytes", [](const nb::bytes& config, const nb::bytes& overrides) {
    return ToBytes(plugin->ReadRecipeBytes(AsStringView(config), ToString(overrides)));
  });
  module.def("export_onnx", [](const nb::bytes& recipe, const nb::bytes& model) {
    return ToBytes(plugin->ExportOnnx(AsStringView(recipe), AsStringView(model)));
  });
  module.def("describe_graph", [](const nb::bytes& graph) {
    return ToBytes(plugin->DescribeGraph(AsStringView(graph)));
  });
  module.def("check_graph", [](const nb::bytes& graph, const EncodedOptions& options) {
    return ToBytes(CreateEngine(options).CheckGraph(AsStringView(graph), DVPP_FORMAT_JSON));
  });
  module.def("preload", CreatePreloaded);
}

void DefineTypes(nb::module_& module) {
  nb::enum_<DvppJoin>(module, "Join")
      .value("APART", DVPP_JOIN_APART)
      .value("STACK", DVPP_JOIN_STACK)
      .value("CONCAT", DVPP_JOIN_CONCAT)
      .value("PAD", DVPP_JOIN_PAD);
  nb::enum_<DvppDataType>(module, "ImageKind")
      .value("FILE", DVPP_IMAGE_FILE)
      .value("PATH", DVPP_IMAGE_PATH)
      .value("PIXELS", DVPP_IMAGE_PIXELS);
  nb::class_<Inputs>(module, "Inputs").def(nb::init<nb::handle, const nb::tuple&, bool>());
  nb::class_<Plan>(module, "Plan")
      .def(nb::init<const nb::bytes&, const EncodedOptions&, size_t>())
      .def("explain", &Plan::Explain)
      .def("run", &Plan::Run, nb::arg(), nb::arg(), nb::arg().none())
      .def("run_batch", &Plan::RunBatch, nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg("return_errors"), nb::arg("poll_signals"));
  nb::class_<client::Preloaded>(module, "Preloaded")
      .def("explain",
           [](const client::Preloaded& preloaded) { return ToBytes(preloaded.Explain()); })
      .def("run", RunPreloaded, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

void DefineModule(nb::module_& module) {
  nb::set_leak_warnings(false);  // A Session in a global variable may outlive the module.
  nb::register_exception_translator(TranslateException);
  InstallForkAndExitHandlers();
  DefineTypes(module);
  DefineFunctions(module);
}

}  // namespace
}  // namespace dvpp::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares the parameter.
NB_MODULE(_native, module) { dvpp::python::DefineModule(module); }
