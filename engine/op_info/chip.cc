#include "engine/op_info/chip.h"

#include <algorithm>
#include <array>

#include "kernels/base/text.h"

namespace dvpp {

namespace {

constexpr auto kDvppChipNames = std::to_array<std::string_view>(
    {"ascend910b", "Ascend910B1", "Ascend910B2", "Ascend910B2C", "Ascend910B3", "Ascend910B4",
     "Ascend910B4-1", "Ascend910_9391", "Ascend910_9392", "Ascend910_9381", "Ascend910_9382",
     "Ascend910_9372", "Ascend910_9362"});

}  // namespace

bool HasDvpp(std::string_view soc) { return std::ranges::contains(kDvppChipNames, soc); }

Chip FindChip(std::string_view soc) {
  static const std::vector<std::string_view> kFirstGenerationNames = {
      "ascend910", "ascend910a", "ascend910proa", "ascend910prob", "ascend910premiuma"};
  constexpr std::string_view kGePrefix = "ge:";
  const bool uses_ge_kernels = ToLowerCase(Trim(soc)).starts_with(kGePrefix);
  const std::string name(Trim(Trim(soc).substr(uses_ge_kernels ? kGePrefix.size() : 0)));
  const std::string lower_case_name = ToLowerCase(name);
  // CANN's names for the Atlas A2 family and for one first-generation chip differ only in case.
  if (name == "Ascend910B") return {.name = "Ascend910B (first generation, unlike Ascend910B1)"};
  if (const auto* chip_name = std::ranges::find(kDvppChipNames, lower_case_name, ToLowerCase);
      chip_name != kDvppChipNames.end()) {
    static const OpInfoTable kBuiltInTable = ParseOpInfo(kAscend910bOpInfo);
    return {
        .name = std::string(*chip_name), .ops = kBuiltInTable, .uses_ge_kernels = uses_ge_kernels};
  }
  if (lower_case_name.starts_with("ascend310") ||
      std::ranges::contains(kFirstGenerationNames, lower_case_name)) {
    return {.name = name};
  }
  ThrowError("'{}' is not a known chip; those with DVPP image kernels are {}", soc,
             Join(kDvppChipNames));
}

}  // namespace dvpp
