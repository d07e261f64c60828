#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/graph/attribute.h"

namespace dvpp {

class LoweringContext;
struct Node;

struct Port {
  enum class Kind : uint8_t {
    kData,       // The input is read when the op runs.
    kImage,      // The input is data to which a chip's layout and size limits apply.
    kParameter,  // Lowering reads the input, so a new value makes the Plan specialize again.
    kShape,      // Only the input's shape is read.
    kFile,       // The bytes of an image file, whose header is read when the op is lowered.
  };

  Port Optional() const { return {.name = name, .kind = kind, .optional = true}; }
  Port Repeated() const { return {.name = name, .kind = kind, .repeated = true}; }

  std::string_view name;
  Kind kind = Kind::kData;
  bool optional = false;
  bool repeated = false;  // The port is variadic. An op has at most one such input and output.
  // A parameter with one value, or one for each channel. Lowering does not need its elements.
  bool per_channel = false;
};

inline Port Data(std::string_view name) { return {.name = name}; }
inline Port Image(std::string_view name) { return {.name = name, .kind = Port::Kind::kImage}; }
inline Port Parameter(std::string_view name) {
  return {.name = name, .kind = Port::Kind::kParameter};
}
inline Port PerChannelParameter(std::string_view name) {
  return {.name = name, .kind = Port::Kind::kParameter, .per_channel = true};
}
inline Port ShapeOnly(std::string_view name) { return {.name = name, .kind = Port::Kind::kShape}; }
inline Port File(std::string_view name) { return {.name = name, .kind = Port::Kind::kFile}; }

struct AttrDef {
  std::string_view name;
  Attribute value;  // The default. For a required attribute, only its type is used.
  bool required = false;
  std::vector<std::string_view> choices;  // Allowed string values; empty allows any.
};

template <typename T>
AttrDef Required(std::string_view name) {
  return {.name = name, .value = T{}, .required = true};
}

// The first choice is the default.
inline AttrDef Choice(std::string_view name, std::vector<std::string_view> choices) {
  return {.name = name, .value = std::string(choices.front()), .choices = std::move(choices)};
}

inline AttrDef DataFormat(std::string_view default_format = "HWC") {
  return Choice("data_format", {default_format, default_format == "HWC" ? "CHW" : "HWC"});
}

// The schema and the lowering of one op. Chip limits are in the op-info file.
struct OpDef {
  std::string_view name;
  std::string_view doc;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<AttrDef> attributes;
  void (*lower)(LoweringContext& op) = nullptr;
  // Assumed behavior that Huawei's documents do not specify and that no device has confirmed.
  std::string_view unconfirmed;
  bool accepts_sequences = false;
  bool has_body = false;
  bool has_dynamic_size = false;  // The size of its output is known only once it has run.
};

// Returns the index in `ports` of the i-th of a node's `count` inputs or outputs.
inline size_t GetPortIndex(const std::vector<Port>& ports, size_t i, size_t count) {
  for (size_t port = 0; port < i; ++port) {
    if (ports[port].repeated) return std::max(port + count, i + ports.size()) - count;
  }
  return i;
}

}  // namespace dvpp
