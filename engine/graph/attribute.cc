#include "engine/graph/attribute.h"

#include "kernels/base/text.h"

namespace dvpp {
namespace {

std::string FormatValue(const auto& value) { return StrFormat("{}", value); }
std::string FormatValue(const DType& dtype) { return std::string(GetName(dtype)); }
std::string FormatValue(const Tensor& tensor) { return ToString(tensor.view().desc()); }

template <typename T>
std::string FormatValue(const std::vector<T>& items) {
  return StrFormat("[{}]", Join(items, [](const T& item) { return FormatValue(item); }));
}

struct TypeNameVisitor {
  std::string_view operator()(int64_t /*value*/) const { return "Int"; }
  std::string_view operator()(double /*value*/) const { return "Float"; }
  std::string_view operator()(bool /*value*/) const { return "Bool"; }
  std::string_view operator()(const std::string& /*value*/) const { return "String"; }
  std::string_view operator()(DType /*value*/) const { return "DataType"; }
  std::string_view operator()(const Ints& /*value*/) const { return "ListInt"; }
  std::string_view operator()(const Reals& /*value*/) const { return "ListFloat"; }
  std::string_view operator()(const IntLists& /*value*/) const { return "ListListInt"; }
  std::string_view operator()(const Tensor& /*value*/) const { return "Tensor"; }
};

}  // namespace

std::string_view GetTypeName(const Attribute& value) {
  return std::visit(TypeNameVisitor(), value);
}

std::string ToString(const Attribute& value) {
  return std::visit([](const auto& alternative) { return FormatValue(alternative); }, value);
}

std::optional<Attribute> CoerceAttribute(const Attribute& value, const Attribute& prototype) {
  if (value.index() == prototype.index()) return value;
  if (const auto* number = std::get_if<int64_t>(&value)) {
    if (std::holds_alternative<double>(prototype)) return static_cast<double>(*number);
    if (std::holds_alternative<bool>(prototype) && (*number == 0 || *number == 1))
      return *number == 1;
  }
  if (const auto* flag = std::get_if<bool>(&value);
      flag && std::holds_alternative<int64_t>(prototype)) {
    return int64_t{*flag ? 1 : 0};
  }
  if (const auto* list = std::get_if<Ints>(&value);
      list && std::holds_alternative<Reals>(prototype)) {
    return Reals(list->begin(), list->end());
  }
  return std::nullopt;
}

}  // namespace dvpp
