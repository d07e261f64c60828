#include "kernels/base/dtype.h"

#include <array>

#include "kernels/base/text.h"

namespace dvpp {
namespace {

struct NamedDType {
  DType dtype;
  std::string_view name;
};

constexpr auto kDTypeNames = std::to_array<NamedDType>({{DType::kFloat32, "float32"},
                                                        {DType::kUint8, "uint8"},
                                                        {DType::kInt8, "int8"},
                                                        {DType::kUint16, "uint16"},
                                                        {DType::kInt16, "int16"},
                                                        {DType::kInt32, "int32"},
                                                        {DType::kInt64, "int64"},
                                                        {DType::kBool, "bool"},
                                                        {DType::kFloat16, "float16"},
                                                        {DType::kFloat64, "float64"},
                                                        {DType::kUint32, "uint32"},
                                                        {DType::kUint64, "uint64"}});

}  // namespace

DType DTypeFromNumber(int64_t number) {
  for (const NamedDType& entry : kDTypeNames) {
    if (static_cast<int64_t>(entry.dtype) == number) return entry.dtype;
  }
  return DType::kUnknown;
}

std::string_view GetName(DType dtype) {
  for (const NamedDType& entry : kDTypeNames) {
    if (entry.dtype == dtype) return entry.name;
  }
  return "unknown";
}

DType DTypeFromName(std::string_view name) {
  const std::string normalized_name = ToLowerCase(Trim(name));
  if (normalized_name == "float" || normalized_name == "fp32") return DType::kFloat32;
  if (normalized_name == "half" || normalized_name == "fp16") return DType::kFloat16;
  if (normalized_name == "double") return DType::kFloat64;
  std::vector<std::string_view> names;
  for (const NamedDType& entry : kDTypeNames) {
    if (entry.name == normalized_name) return entry.dtype;
    names.push_back(entry.name);
  }
  ThrowError("the type '{}' is unknown; the nearest is {}", name,
             FindClosestName(normalized_name, names));
}

}  // namespace dvpp
