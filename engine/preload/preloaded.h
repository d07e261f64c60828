#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/preload/variant.h"
#include "engine/runtime/plan.h"

namespace dvpp::preload {

// The named settings that a caller passes besides the input tensors.
using Settings = std::vector<std::pair<std::string_view, std::string_view>>;

// The entries of a preload file, each compiled and run once. The class is thread-safe.
class Preloaded {
 public:
  // Does not throw for an invalid entry. Report() has the status of each entry.
  Preloaded(const std::shared_ptr<const Engine>& engine, std::string_view text);

  // Returns the status of each entry as JSON.
  std::string Report() const;

  void Run(std::string_view op, std::vector<Input> inputs, const Settings& settings,
           const AllocateOutput& allocate) const;

 private:
  // A Variant with its compiled plan.
  struct CompiledVariant {
    Choices choices;
    Choices canonical_choices;  // `choices` in the canonical form used for comparison.
    std::vector<ScalarInput> scalars;
    std::unique_ptr<Plan> plan;
  };
  struct CompiledEntry {
    Entry entry;
    std::vector<CompiledVariant> candidates;
  };
  using Candidates = std::vector<const CompiledVariant*>;

  static CompiledEntry CompileEntry(const std::shared_ptr<const Engine>& engine, Entry entry);
  const Candidates& FindCandidates(std::string_view op, std::span<const TensorView> inputs) const;
  static void FilterCandidates(std::string_view name, std::string_view value,
                               Candidates& candidates);
  static const CompiledVariant* SelectVariant(Candidates candidates, const Settings& settings,
                                              std::vector<double>& scalar_values);

  std::vector<CompiledEntry> entries_;
  // The keys are the lowercase op name, and then the formatted input dtypes and shapes.
  std::map<std::string, std::map<std::string, Candidates>> candidates_by_signature_;
};

}  // namespace dvpp::preload
