#include "engine/runtime/options.h"

#include <algorithm>

#include "kernels/base/text.h"

namespace dvpp {
namespace {

int64_t ParseIntInRange(std::string_view text, int64_t min, int64_t max = Dim::kUnbounded) {
  const std::optional<int64_t> value = ParseInt(text);
  if (value && *value >= min && *value <= max) return *value;
  ThrowError("'{}' is not a whole number from {}{}", text, min,
             max == Dim::kUnbounded ? " up" : StrFormat(" to {}", max));
}

std::string ParseChoice(std::string_view text, std::string_view first_choice,
                        std::string_view second_choice) {
  std::string choice = ToLowerCase(text);
  if (choice != first_choice && choice != second_choice)
    ThrowError("'{}' is neither {} nor {}", text, first_choice, second_choice);
  return choice;
}

// The Engine validates the names, and keeps its own order of preference.
void SetBackends(Options& options, std::string_view list) {
  options.backends.clear();
  for (const std::string_view name : Split(list, ','))
    options.backends.push_back(ToLowerCase(name));
  if (options.backends.empty()) ThrowError("the list is empty, expected one or more backend names");
}

void SetBackground(Options& options, std::string_view text) {
  const std::string name = ToLowerCase(text);
  if (name == "none") return options.image.background.reset();
  const std::vector<std::string_view> fields = Split(name == "white" ? "255,255,255" : text, ',');
  if (fields.size() != 3) ThrowError("'{}' is not white, none or R,G,B", text);
  std::array<uint8_t, 3>& color = options.image.background.emplace();
  for (size_t i = 0; i < color.size(); ++i) color[i] = ParseIntInRange(fields[i], 0, UINT8_MAX);
}

Dim ParseDim(std::string_view text) {
  if (text == "-1" || text == "?") return Dim::Any();
  const size_t tilde_index = text.find('~');
  if (tilde_index == std::string_view::npos) return ParseIntInRange(text, 0);
  const int64_t min = ParseIntInRange(text.substr(0, tilde_index), 0);
  const std::string_view max = Trim(text.substr(tilde_index + 1));
  return {min, max.empty() || max == "-1" ? Dim::kUnbounded : ParseIntInRange(max, min)};
}

// Parses a list such as "image=1,3,32~4096,32~4096;mask=1,?,?".
void SetShapes(Options& options, std::string_view list) {
  for (const std::string_view entry : Split(list, ';')) {
    if (entry.empty()) continue;
    const size_t equals_index = entry.rfind('=');
    const bool has_name = equals_index != std::string_view::npos;
    if (!has_name && entry.find_first_of("0123456789?") == std::string_view::npos)
      ThrowError("'{}' is not NAME=SIZES", entry);
    Dims dims;
    for (const std::string_view dim : Split(has_name ? entry.substr(equals_index + 1) : entry, ','))
      dims.push_back(ParseDim(dim));
    options.shapes[std::string(has_name ? Trim(entry.substr(0, equals_index)) : "")] = dims;
  }
}

template <int64_t Limits::* kLimit>
void SetLimit(Options& options, std::string_view text) {
  options.limits.*kLimit = ParseIntInRange(text, 1);
}

struct OptionSetter {
  std::string_view name;
  void (*set)(Options& options, std::string_view text);
};

constexpr int64_t kMaxThreadCount = 1024;

constexpr auto kOptionSetters = std::to_array<OptionSetter>({
    {"soc", [](Options& options, std::string_view text) { options.soc = text; }},
    {"op_info", [](Options& options, std::string_view text) { options.op_info = text; }},
    {"backends", SetBackends},
    {"device", [](Options& options,
                  std::string_view text) { options.device = ParseIntInRange(text, 0, INT32_MAX); }},
    {"threads",
     [](Options& options, std::string_view text) {
       options.threads = static_cast<int>(ParseIntInRange(text, 0, kMaxThreadCount));
     }},
    {"shape", SetShapes},
    {"channel_order",
     [](Options& options, std::string_view text) {
       options.image.is_bgr = ParseChoice(text, "rgb", "bgr") == "bgr";
     }},
    {"float_range",
     [](Options& options, std::string_view text) {
       options.image.float_range = ParseChoice(text, "1", "255") == "255" ? 255 : 1;
     }},
    {"background", SetBackground},
    {"max_pixels", SetLimit<&Limits::max_pixels>},
    {"max_jpeg_scans", SetLimit<&Limits::max_jpeg_scans>},
    {"max_memory", SetLimit<&Limits::max_memory>},
    {"max_nesting",
     [](Options& options, std::string_view text) {
       options.max_nesting = ParseIntInRange(text, 0, kMaxNestingDepth);
     }},
});

}  // namespace

void Options::Set(std::string_view name, std::string_view value) {
  const auto* setter = std::ranges::find(kOptionSetters, name, &OptionSetter::name);
  if (setter == kOptionSetters.end()) {
    ThrowError("there is no option '{}'; there are {}", name,
               Join(kOptionSetters, std::mem_fn(&OptionSetter::name)));
  }
  WithErrorContext([&] { return StrFormat("option {}", name); },
                   [&] { setter->set(*this, Trim(value)); });
}

bool Options::IsBackendEnabled(std::string_view name) const {
  return backends.empty() || std::ranges::contains(backends, name);
}

void ApplyShapes(const Options& options, Graph& graph) {
  const auto get_name = [&](EdgeId edge) { return std::string_view(graph.edges[edge].name); };
  for (const auto& [name, dims] : options.shapes) {
    const auto input =
        name.empty() ? graph.inputs.begin() : std::ranges::find(graph.inputs, name, get_name);
    if (input == graph.inputs.end()) {
      ThrowError("option shape: the graph has no input '{}'; it has [{}]", name,
                 Join(graph.inputs, get_name));
    }
    TensorDesc& desc = graph.edges[*input].declared;
    // Static sizes also appear in the graph's constants, so they cannot be overridden.
    if (desc.has_rank && !std::ranges::equal(desc.dims, dims, HasOverlap)) {
      ThrowError("option shape: {} does not fit input '{}', which is {}", ToString(dims),
                 get_name(*input), ToString(desc.dims));
    }
    Dims narrowed_dims = dims;
    for (size_t i = 0; i < desc.rank(); ++i)
      narrowed_dims[i] = IntersectRanges(dims[i], desc.dims[i]);
    desc.dims = narrowed_dims;
    desc.has_rank = true;
  }
}

}  // namespace dvpp
