#include "engine/preload/preloaded.h"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <set>

#include "engine/cann/names.h"
#include "engine/import/message.h"
#include "kernels/base/text.h"

namespace dvpp::preload {
namespace {

using Json = nlohmann::ordered_json;

// Maps equivalent spellings to one: "1, 2" and "[1,2.0]", "True" and "1", "float" and "float32".
std::string CanonicalizeSetting(std::string_view name, std::string_view value) {
  if (name == "output_type") return cann::ParseDataType(value).name;
  std::string text = ToLowerCase(value);
  std::erase_if(text, [](char character) { return character == '[' || character == ']'; });
  std::ranges::replace(text, '/', ',');
  return Join(Split(text, ','), [](std::string_view token) -> std::string {
    if (token == "true" || token == "false") return token == "true" ? "1" : "0";
    const std::string_view digits = StripCLiteral(token);
    double number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    const bool is_number = error == std::errc() && end == digits.data() + digits.size();
    return is_number ? StrFormat("{}", number) : std::string(token);
  });
}

// Passes `values` as the inputs after `inputs`. Each is cast in place to its scalar's dtype.
void RunWithScalars(const Plan& plan, std::vector<Input> inputs,
                    std::span<const ScalarInput> scalars, std::span<double> values,
                    const AllocateOutput& allocate) {
  for (size_t i = 0; i < scalars.size(); ++i) {
    DispatchType(scalars[i].dtype, [&]<typename T>(T) {
      const T value = CastValue<T>(kIsFloat<T> ? values[i] : std::rint(values[i]));
      inputs.push_back({TensorView::Dense(scalars[i].dtype, {}, new (&values[i]) T(value))});
    });
  }
  plan.Run(inputs, allocate);
}

// Fills the inputs with ones, since integer division by zero is an error.
std::vector<Tensor> MakeSampleInputs(const Entry& entry, const Limits& limits) {
  int64_t bytes = 0;
  for (const TensorView& input : entry.inputs) {
    bytes += input.bytes();
    if (bytes > limits.max_memory)
      ThrowError("the inputs need {} bytes, which is more than max_memory ({})", bytes,
                 limits.max_memory);
  }
  std::vector<Tensor> samples;
  for (const TensorView& input : entry.inputs) {
    const TensorView& view = samples.emplace_back(input.dtype, input.shape).view();
    DispatchType(view.dtype, [&]<typename T>(T) { std::fill_n(view.as<T>(), view.size(), T{1}); });
  }
  return samples;
}

// Runs the plan once, which compiles it, allocates its workspace and validates its outputs.
void WarmUpPlan(const Plan& plan, const Entry& entry, std::span<const Tensor> samples,
                std::span<const ScalarInput> scalars) {
  if (const size_t count = plan.graph().outputs.size(); count != entry.outputs.size())
    ThrowError("has {} outputs, needs {}", entry.outputs.size(), count);
  std::vector<Input> inputs;
  for (const Tensor& sample : samples) inputs.push_back({sample.view()});
  std::vector<double> values(scalars.size(), 1);
  std::vector<Tensor> results;
  RunWithScalars(plan, inputs, scalars, values, [&](size_t i, const TensorView& result) {
    const TensorView& expected = entry.outputs[i];
    if (result.dtype != expected.dtype || result.shape != expected.shape) {
      ThrowError("output {} is {}, needs {}", i, dvpp::ToString(expected.desc()),
                 dvpp::ToString(result.desc()));
    }
    return results.emplace_back(result.dtype, result.shape).view().data;
  });
}

Json DescribeTensors(std::span<const TensorView> tensors) {
  Json list = Json::array();
  for (const TensorView& tensor : tensors) {
    list.push_back({{"dtype", GetName(tensor.dtype)},
                    {"shape", std::vector(tensor.shape.begin(), tensor.shape.end())}});
  }
  return list;
}

Json CountRuns(const Plan& plan) {
  Json runs = Json::object();
  const BackendList& backends = plan.engine().backends;
  for (BackendIndex i = 0; i < std::ssize(backends); ++i) {
    int64_t count = 0;
    for (int32_t node = 0; node < std::ssize(plan.graph().nodes); ++node)
      count += plan.counters().run_count(node, i);
    if (count > 0) runs[backends[i].backend->name()] = count;
  }
  return runs;
}

// Throws if the remaining candidates differ in the setting `name`.
template <typename Candidates, typename FormatValue>
void ExpectSingleValue(const Candidates& candidates, std::string_view name,
                       const FormatValue& format_value) {
  std::set<std::string> values;
  for (const auto* candidate : candidates) values.insert(format_value(*candidate));
  if (values.size() == 1) return;
  ThrowError("needs the setting {}; it is preloaded with {}", name,
             Join(values, [](const std::string& value) { return StrFormat("'{}'", value); }));
}

std::string GetValue(const Choices& choices, const std::string& name) {
  const auto match = choices.find(name);
  return match != choices.end() ? match->second : "";
}

}  // namespace

Preloaded::CompiledEntry Preloaded::CompileEntry(const std::shared_ptr<const Engine>& engine,
                                                 Entry entry) {
  std::vector<CompiledVariant> candidates;
  try {
    if (!entry.error.empty()) return {.entry = std::move(entry)};
    const std::vector<Variant> variants = BuildVariants(entry);
    const std::vector<Tensor> samples = MakeSampleInputs(entry, engine->options.limits);
    for (const Variant& variant : variants) {
      CompiledVariant& candidate =
          candidates.emplace_back(variant.choices, Choices(), variant.scalars,
                                  std::make_unique<Plan>(engine, ReadGraph(variant.graph)));
      for (const auto& [name, value] : candidate.choices)
        candidate.canonical_choices[name] = CanonicalizeSetting(name, value);
      WarmUpPlan(*candidate.plan, entry, samples, candidate.scalars);
    }
  } catch (const std::exception& error) {
    entry.error = error.what();
    candidates.clear();
  }
  return {.entry = std::move(entry), .candidates = std::move(candidates)};
}

Preloaded::Preloaded(const std::shared_ptr<const Engine>& engine, std::string_view text) {
  for (Entry& entry : ReadEntries(text)) entries_.push_back(CompileEntry(engine, std::move(entry)));
  for (const auto& [entry, candidates] : entries_) {
    for (const CompiledVariant& candidate : candidates)
      candidates_by_signature_[ToLowerCase(entry.op)][ToString(entry.inputs)].push_back(&candidate);
  }
}

std::string Preloaded::Report() const {
  Json entries = Json::array();
  int64_t failure_count = 0;
  int64_t compilation_count = 0;
  for (const auto& [entry, candidates] : entries_) {
    Json variants = Json::array();
    for (const CompiledVariant& candidate : candidates) {
      Json settings = candidate.choices;
      for (const ScalarInput& scalar : candidate.scalars)
        settings[scalar.name] = scalar.value ? Json(*scalar.value) : Json();
      variants.push_back({{"settings", settings}, {"runs", CountRuns(*candidate.plan)}});
      compilation_count += candidate.plan->specialization_count();
    }
    failure_count += entry.error.empty() ? 0 : 1;
    entries.push_back({{"op", entry.op},
                       {"index", entry.index ? Json(*entry.index) : Json()},
                       {"error", entry.error.empty() ? Json() : Json(entry.error)},
                       {"inputs", DescribeTensors(entry.inputs)},
                       {"outputs", DescribeTensors(entry.outputs)},
                       {"forms", variants}});
  }
  const Json root = {
      {"entries", entries}, {"failed", failure_count}, {"compilations", compilation_count}};
  return root.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

const Preloaded::Candidates& Preloaded::FindCandidates(std::string_view op,
                                                       std::span<const TensorView> inputs) const {
  const std::string name = ToLowerCase(op);
  const std::string signature = ToString(inputs);
  const auto op_entry = candidates_by_signature_.find(name);
  if (op_entry != candidates_by_signature_.end()) {
    if (const auto match = op_entry->second.find(signature); match != op_entry->second.end())
      return match->second;
  }
  std::set<std::string_view> names;
  for (const auto& [entry, candidates] : entries_) {
    if (!candidates.empty()) names.insert(entry.op);
    if (candidates.empty() && entry.index && ToLowerCase(entry.op) == name &&
        ToString(entry.inputs) == signature)
      ThrowError("entry {} was rejected: {}", *entry.index, entry.error);
  }
  if (op_entry == candidates_by_signature_.end())
    ThrowError("is not preloaded; the preloaded ops are [{}]", Join(names));
  ThrowError(
      "is not preloaded for ({}), only for {}", signature,
      Join(op_entry->second, [](const auto& item) { return StrFormat("({})", item.first); }));
}

void Preloaded::FilterCandidates(std::string_view name, std::string_view value,
                                 Candidates& candidates) {
  const std::string key(name);
  const std::string expected = CanonicalizeSetting(name, value);
  const auto matches_setting = [&](const CompiledVariant* candidate) {
    return candidate->canonical_choices.contains(key) &&
           candidate->canonical_choices.at(key) == expected;
  };
  if (std::ranges::any_of(candidates, matches_setting)) {
    std::erase_if(candidates, std::not_fn(matches_setting));
    return;
  }
  std::set<std::string> names;
  std::set<std::string> values;
  for (const CompiledVariant* candidate : candidates) {
    for (const ScalarInput& scalar : candidate->scalars) names.insert(scalar.name);
    for (const auto& [item, choice_value] : candidate->choices) {
      names.insert(item);
      if (item == name) values.insert(StrFormat("'{}'", choice_value));
    }
  }
  if (values.empty()) ThrowError("has no setting '{}'; it has {}", name, Join(names));
  ThrowError("{} is '{}', but these inputs are preloaded only with {}", name, value, Join(values));
}

// All candidates of an op have the same scalar inputs, but their default values may differ.
const Preloaded::CompiledVariant* Preloaded::SelectVariant(Candidates candidates,
                                                           const Settings& settings,
                                                           std::vector<double>& scalar_values) {
  const std::vector<ScalarInput>& scalar_inputs = candidates[0]->scalars;
  std::vector<std::optional<double>> overrides(scalar_inputs.size());
  for (const auto& [name, value] : settings) {
    const auto scalar = std::ranges::find(scalar_inputs, name, &ScalarInput::name);
    if (scalar == scalar_inputs.end()) {
      FilterCandidates(name, value, candidates);
    } else {
      overrides[scalar - scalar_inputs.begin()] = WithErrorContext(
          [&] { return name; }, [&] { return ToReal(StripCLiteral(Trim(value))); });
    }
  }
  // Prefer an entry whose scalars equal the overrides, and take the remaining scalars from it.
  const auto has_different_scalars = [&](const CompiledVariant* candidate) {
    return !std::ranges::equal(overrides, candidate->scalars,
                               [](const auto& value, const ScalarInput& scalar) {
                                 return !value || value == scalar.value;
                               });
  };
  if (!std::ranges::all_of(candidates, has_different_scalars))
    std::erase_if(candidates, has_different_scalars);

  std::set<std::string> names;
  for (const CompiledVariant* candidate : candidates.size() > 1 ? candidates : Candidates()) {
    for (const auto& [name, value] : candidate->choices) names.insert(name);
  }
  for (const std::string& name : names)
    ExpectSingleValue(candidates, name, [&](const CompiledVariant& candidate) {
      return GetValue(candidate.canonical_choices, name);
    });
  for (size_t i = 0; i < scalar_inputs.size(); ++i) {
    if (!overrides[i]) {
      ExpectSingleValue(candidates, scalar_inputs[i].name, [&](const CompiledVariant& candidate) {
        const std::optional<double>& value = candidate.scalars[i].value;
        return value ? StrFormat("{}", *value) : "";
      });
    }
    const std::optional<double> value =
        overrides[i] ? overrides[i] : candidates[0]->scalars[i].value;
    if (!value)
      ThrowError("needs the setting {}, since the file has no value for it", scalar_inputs[i].name);
    scalar_values.push_back(*value);
  }
  return candidates[0];
}

void Preloaded::Run(std::string_view op, std::vector<Input> inputs, const Settings& settings,
                    const AllocateOutput& allocate) const {
  WithErrorContext([&] { return op; },
                   [&] {
                     std::vector<TensorView> tensors;
                     for (Input& input : inputs) {
                       if (input.kind != InputKind::kTensor || input.items)
                         ThrowError("input {} needs a tensor", tensors.size());
                       // An axis of length 1 can have any stride, and each would cause a
                       // recompilation.
                       if (input.tensor.dense())
                         input.tensor.strides = ComputeDenseStrides(input.tensor.shape);
                       tensors.push_back(input.tensor);
                     }
                     std::vector<double> scalar_values;
                     const CompiledVariant* candidate =
                         SelectVariant(FindCandidates(op, tensors), settings, scalar_values);
                     RunWithScalars(*candidate->plan, std::move(inputs), candidate->scalars,
                                    scalar_values, allocate);
                   });
}

}  // namespace dvpp::preload
