#pragma once

// The C++ client of libdvpp_plugin.so, with owning handles and exceptions. It is header-only and
// depends on the C header alone, because the Graph Engine adapter compiles it with another
// std::string ABI. Graphs, reports and op lists are serialized, as dvpp_plugin.h describes.

#include <dlfcn.h>

#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/plugin/dvpp_plugin.h"

namespace dvpp::client {

// A list of name-value pairs.
using Options = std::vector<std::pair<std::string, std::string>>;

class Error : public std::runtime_error {
 public:
  Error(int32_t code, const std::string& message, int64_t item_index = -1)
      : std::runtime_error(message), code_(code), item_index_(item_index) {}

  // Returns a DvppErrorCode.
  int32_t code() const { return code_; }
  // Returns the index of the batch item that failed, or -1.
  int64_t item_index() const { return item_index_; }

 private:
  int32_t code_;
  int64_t item_index_;
};

struct OutputAllocator {
  DvppAllocate allocate;
  void* context;
};

namespace internal {

template <typename Object>
using Handle = std::unique_ptr<Object, void (*)(Object*)>;

// A C string would be silently truncated at a null byte.
inline const char* ToCString(const std::string& text) {
  if (const size_t index = text.find('\0'); index != std::string::npos)
    throw Error(DVPP_INVALID,
                "the string that starts with '" + text.substr(0, index) + "' contains a null byte");
  return text.c_str();
}

// The result points into `options`.
inline std::vector<DvppOption> ToApiOptions(const Options& options) {
  std::vector<DvppOption> api_options;
  for (const auto& [name, value] : options)
    api_options.push_back({.name = ToCString(name), .value = ToCString(value)});
  return api_options;
}

// Releases `error`.
inline Error ConsumeError(const DvppApi& api, DvppError* error) {
  const Handle<DvppError> owner(error, api.ReleaseError);
  return {error->code, error->message, error->item_index};
}

inline void ThrowIfError(const DvppApi& api, DvppError* error) {
  if (error != nullptr) throw ConsumeError(api, error);
}

// Calls an API function whose last parameter receives a new object.
template <typename Object, typename Function, typename... Args>
Handle<Object> CreateHandle(const DvppApi& api, void (*release)(Object*), Function function,
                            Args... args) {
  Object* object = nullptr;
  ThrowIfError(api, function(args..., &object));
  return {object, release};
}

// Calls an API function whose last parameter receives a buffer.
template <typename Function, typename... Args>
std::string FetchBuffer(const DvppApi& api, Function function, Args... args) {
  const Handle<DvppBuffer> buffer = CreateHandle(api, api.ReleaseBuffer, function, args...);
  return {buffer->data, buffer->size};
}

}  // namespace internal

// The loaded library, and the functions that need no engine. It is never unloaded.
class Plugin {
 public:
  // RTLD_LOCAL keeps the plugin's OpenCV and libjpeg from interposing on the host program's.
  explicit Plugin(const std::string& path) {
    void* library = dlopen(internal::ToCString(path), RTLD_NOW | RTLD_LOCAL);
    void* symbol = library != nullptr ? dlsym(library, "DvppGetApi") : nullptr;
    if (symbol == nullptr) {
      // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc's dlerror is thread-local.
      throw Error(DVPP_IO, std::string("cannot load the plugin: ") + dlerror());
    }
    api_ = reinterpret_cast<decltype(&DvppGetApi)>(symbol)(DVPP_API_VERSION);
    if (api_ == nullptr) {
      throw Error(DVPP_UNSUPPORTED,
                  path + " is older than API version " + std::to_string(DVPP_API_VERSION));
    }
  }

  const DvppApi& api() const { return *api_; }

  std::string ImportFile(const std::string& path) const {
    return internal::FetchBuffer(*api_, api_->ImportFile, internal::ToCString(path));
  }
  std::string ImportBytes(std::string_view model) const {
    return internal::FetchBuffer(*api_, api_->ImportBytes, model.data(), model.size());
  }
  std::string DescribeGraph(std::string_view graph) const {
    return internal::FetchBuffer(*api_, api_->Describe, graph.data(), graph.size());
  }
  std::string ReadRecipeFile(const std::string& path, const std::string& overrides) const {
    return internal::FetchBuffer(*api_, api_->ReadRecipeFileWithOverrides,
                                 internal::ToCString(path), internal::ToCString(overrides));
  }
  std::string ReadRecipeBytes(std::string_view config, const std::string& overrides) const {
    return internal::FetchBuffer(*api_, api_->ReadRecipeBytesWithOverrides, config.data(),
                                 config.size(), internal::ToCString(overrides));
  }
  std::string ExportOnnx(std::string_view recipe, std::string_view model) const {
    return internal::FetchBuffer(*api_, api_->ExportOnnx, recipe.data(), recipe.size(),
                                 model.data(), model.size());
  }

 private:
  const DvppApi* api_;
};

// A compiled graph. It remains valid after its Engine is destroyed.
class Plan {
 public:
  std::string Explain(DvppFormat format) const {
    return internal::FetchBuffer(*api_, api_->Explain, handle_.get(), format);
  }

  void Run(std::span<const DvppTensor> inputs, OutputAllocator outputs) const {
    internal::ThrowIfError(*api_, api_->Run(handle_.get(), inputs.data(), inputs.size(),
                                            outputs.allocate, outputs.context));
  }

  void RunOnDevice(std::span<const DvppTensor> inputs, OutputAllocator outputs,
                   void* stream) const {
    internal::ThrowIfError(*api_, api_->RunOnDevice(handle_.get(), inputs.data(), inputs.size(),
                                                    outputs.allocate, outputs.context, stream));
  }

  struct BatchOptions {
    DvppJoin join;
    bool return_errors;  // Returns the errors of failing items instead of throwing the first.
    DvppIsCanceled is_canceled;
    void* cancellation_context;
  };

  // `inputs` has the inputs of each item, consecutively.
  std::vector<Error> RunBatch(std::span<const DvppTensor> inputs, size_t item_count,
                              const BatchOptions& options, OutputAllocator outputs) const {
    std::vector<DvppError*> item_errors(options.return_errors ? item_count : 0);
    const DvppBatchOptions api_options{
        .join = options.join,
        .is_canceled = options.is_canceled,
        .cancellation_context = options.cancellation_context,
        .item_errors = item_errors.empty() ? nullptr : item_errors.data()};
    const size_t input_count = item_count == 0 ? 0 : inputs.size() / item_count;
    internal::ThrowIfError(
        *api_, api_->RunBatchWithOptions(handle_.get(), inputs.data(), input_count, item_count,
                                         &api_options, outputs.allocate, outputs.context));
    std::vector<Error> errors;
    for (DvppError* error : item_errors) {
      if (error != nullptr) errors.push_back(internal::ConsumeError(*api_, error));
    }
    return errors;
  }

 private:
  friend class Engine;
  Plan(const DvppApi& api, internal::Handle<DvppPlan> handle)
      : api_(&api), handle_(std::move(handle)) {}

  const DvppApi* api_;
  internal::Handle<DvppPlan> handle_;
};

// The compiled entries of a preload file. It remains valid after its Engine is destroyed.
class Preloaded {
 public:
  std::string Explain() const {
    return internal::FetchBuffer(*api_, api_->ExplainPreloaded, handle_.get());
  }

  void Run(const std::string& op, std::span<const DvppTensor> inputs, const Options& settings,
           OutputAllocator outputs) const {
    const std::vector<DvppOption> api_settings = internal::ToApiOptions(settings);
    internal::ThrowIfError(
        *api_, api_->RunPreloaded(handle_.get(), internal::ToCString(op), inputs.data(),
                                  inputs.size(), api_settings.data(), api_settings.size(),
                                  outputs.allocate, outputs.context));
  }

 private:
  friend class Engine;
  Preloaded(const DvppApi& api, internal::Handle<DvppPreloaded> handle)
      : api_(&api), handle_(std::move(handle)) {}

  const DvppApi* api_;
  internal::Handle<DvppPreloaded> handle_;
};

class Engine {
 public:
  Engine(const Plugin& plugin, const Options& options)
      : api_(&plugin.api()),
        handle_(internal::CreateHandle(*api_, api_->Finalize, api_->Initialize,
                                       internal::ToApiOptions(options).data(), options.size())) {}

  std::string ListOps() const { return internal::FetchBuffer(*api_, api_->ListOps, handle_.get()); }

  std::string CheckGraph(std::string_view graph, DvppFormat format) const {
    return internal::FetchBuffer(*api_, api_->Check, handle_.get(), graph.data(), graph.size(),
                                 format);
  }

  Plan CompileGraph(std::string_view graph) const {
    return {*api_, internal::CreateHandle(*api_, api_->ReleasePlan, api_->Compile, handle_.get(),
                                          graph.data(), graph.size())};
  }

  Preloaded PreloadFile(const std::string& path) const {
    return {*api_, internal::CreateHandle(*api_, api_->ReleasePreloaded, api_->PreloadFile,
                                          handle_.get(), internal::ToCString(path))};
  }

  Preloaded PreloadBytes(std::string_view text) const {
    return {*api_, internal::CreateHandle(*api_, api_->ReleasePreloaded, api_->PreloadBytes,
                                          handle_.get(), text.data(), text.size())};
  }

 private:
  const DvppApi* api_;
  internal::Handle<DvppEngine> handle_;
};

}  // namespace dvpp::client
