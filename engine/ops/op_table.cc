#include "engine/ops/op_table.h"

#include <algorithm>
#include <iterator>

#include "kernels/base/text.h"

namespace dvpp {

const std::vector<OpDef>& GetAllOps() {
  static const std::vector<OpDef> ops = [] {
    std::vector<OpDef> definitions;
    for (const auto list_ops :
         {ListResizeOps, ListCropOps, ListPadOps, ListWarpOps, ListSampleOps, ListFilterOps,
          ListColorOps, ListCodecOps, ListShapeOps, ListMathOps, ListSaturatingOps, ListLoopOps}) {
      std::ranges::move(list_ops(), std::back_inserter(definitions));
    }
    std::ranges::sort(definitions, {}, &OpDef::name);
    return definitions;
  }();
  return ops;
}

const OpDef* FindOp(std::string_view name) {
  const auto op_def = std::ranges::lower_bound(GetAllOps(), name, {}, &OpDef::name);
  return op_def != GetAllOps().end() && op_def->name == name ? &*op_def : nullptr;
}

std::string_view FindClosestOpName(std::string_view name) {
  std::vector<std::string_view> names;
  std::ranges::transform(GetAllOps(), std::back_inserter(names), &OpDef::name);
  return FindClosestName(name, names);
}

}  // namespace dvpp
