#include "engine/cann/names.h"

#include <algorithm>
#include <array>

#include "kernels/base/text.h"

namespace dvpp::cann {
namespace {

constexpr std::string_view kDataTypeNames =
    "FLOAT FLOAT16 INT8 INT32 UINT8 INT16 UINT16 UINT32 INT64 UINT64 DOUBLE BOOL STRING "
    "DUAL_SUB_INT8 DUAL_SUB_UINT8 COMPLEX64 COMPLEX128 QINT8 QINT16 QINT32 QUINT8 QUINT16 RESOURCE "
    "STRING_REF DUAL VARIANT BF16 UNDEFINED INT4 UINT1 INT2 UINT2 COMPLEX32 HIFLOAT8";

// The engine's dtypes for the leading names in kDataTypeNames.
constexpr std::array kSupportedTypes = {
    DType::kFloat32, DType::kFloat16, DType::kInt8,  DType::kInt32,  DType::kUint8,   DType::kInt16,
    DType::kUint16,  DType::kUint32,  DType::kInt64, DType::kUint64, DType::kFloat64, DType::kBool};

constexpr std::string_view kFormatNames =
    "NCHW NHWC ND NC1HWC0 FRACTAL_Z NC1C0HWPAD NHWC1C0 FSR_NCHW FRACTAL_DECONV C1HWNC0 "
    "FRACTAL_DECONV_TRANSPOSE FRACTAL_DECONV_SP_STRIDE_TRANS NC1HWC0_C04 FRACTAL_Z_C04 CHWN "
    "FRACTAL_DECONV_SP_STRIDE8_TRANS HWCN NC1KHKWHWC0 BN_WEIGHT FILTER_HWCK "
    "HASHTABLE_LOOKUP_LOOKUPS HASHTABLE_LOOKUP_KEYS HASHTABLE_LOOKUP_VALUE HASHTABLE_LOOKUP_OUTPUT "
    "HASHTABLE_LOOKUP_HITS C1HWNCoC0 MD NDHWC FRACTAL_ZZ FRACTAL_NZ NCDHW DHWCN NDC1HWC0 "
    "FRACTAL_Z_3D CN NC DHWNC FRACTAL_Z_3D_TRANSPOSE FRACTAL_ZN_LSTM FRACTAL_Z_G RESERVED ALL NULL "
    "ND_RNN_BIAS FRACTAL_ZN_RNN NYUV NYUV_A NCL FRACTAL_Z_WINO C1HWC0";

constexpr std::array kSupportedFormats = {Layout::kNchw, Layout::kNhwc, Layout::kNd};

std::string NormalizeToken(std::string_view token, std::string_view prefix) {
  std::string normalized_name = ToLowerCase(Trim(token));
  return normalized_name.starts_with(ToLowerCase(prefix)) ? normalized_name.substr(prefix.size())
                                                          : normalized_name;
}

// Returns the index of a name in the space-separated `names`, and its spelling there.
std::optional<Named<size_t>> FindName(std::string_view normalized_name, std::string_view names) {
  const std::vector<std::string_view> candidates = Split(names, ' ');
  const auto match = std::ranges::find(candidates, normalized_name, ToLowerCase);
  if (match == candidates.end()) return std::nullopt;
  return Named<size_t>{.value = static_cast<size_t>(match - candidates.begin()),
                       .name = std::string(*match)};
}

Named<size_t> RequireName(std::string_view token, std::string_view normalized_name,
                          std::string_view prefix, std::string_view names) {
  if (std::optional<Named<size_t>> match = FindName(normalized_name, names))
    return std::move(*match);
  ThrowError("'{}' is unknown; the nearest is {}{}", token, prefix,
             FindClosestName(normalized_name, Split(names, ' ')));
}

}  // namespace

Named<DType> ParseDataType(std::string_view token) {
  std::string normalized_name = NormalizeToken(token, "DT_");
  if (normalized_name == "float32" || normalized_name == "fp32") normalized_name = "float";
  if (normalized_name == "half" || normalized_name == "fp16") normalized_name = "float16";
  if (normalized_name == "float64") normalized_name = "double";
  if (normalized_name == "bfloat16") normalized_name = "bf16";
  const auto [index, name] = RequireName(token, normalized_name, "DT_", kDataTypeNames);
  if (index >= kSupportedTypes.size()) return {.value = DType::kUnknown, .name = ToLowerCase(name)};
  return {.value = kSupportedTypes[index], .name = std::string(GetName(kSupportedTypes[index]))};
}

Named<std::optional<Layout>> ParseFormat(std::string_view token) {
  const auto [index, name] =
      RequireName(token, NormalizeToken(token, "FORMAT_"), "FORMAT_", kFormatNames);
  if (name == "HWCN") return {.value = Layout::kHwcn, .name = name};
  if (index >= kSupportedFormats.size()) return {.value = std::nullopt, .name = name};
  return {.value = kSupportedFormats[index], .name = name};
}

bool IsDataType(std::string_view token) {
  return FindName(NormalizeToken(token, "DT_"), kDataTypeNames).has_value();
}
bool IsFormat(std::string_view token) {
  return FindName(NormalizeToken(token, "FORMAT_"), kFormatNames).has_value();
}

std::string ParseAttributeType(std::string_view token) {
  std::string normalized_name = NormalizeToken(token, "");
  std::erase(normalized_name, '_');
  return RequireName(
             token, normalized_name, "",
             "String Int Bool Float DataType ListString ListInt ListBool ListFloat ListDataType "
             "ListListInt")
      .name;
}

}  // namespace dvpp::cann
