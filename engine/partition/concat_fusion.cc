#include "engine/partition/concat_fusion.h"

#include <algorithm>
#include <unordered_map>

namespace dvpp {
namespace {

class ConcatFuser {
 public:
  ConcatFuser(const Program& program, std::span<const ValueUses> uses, const BackendList& backends,
              std::vector<Segment>& segments)
      : program_(program), uses_(uses), backends_(backends) {
    for (Segment& segment : segments) {
      segments_by_result_[segment.result()] = &segment;
      segments_by_first_instruction_[segment.instructions.front()] = &segment;
    }
  }

  // On success, `concat` becomes the fused segment and the merged ones are left empty.
  bool TryFuse(Segment& concat, BackendIndex backend_index) {
    std::vector<Segment*> parts;
    for (const ValueId id : concat.instructions.front()->operands) {
      const auto producer = segments_by_result_.find(id);
      if (producer != segments_by_result_.end() && uses_[id].count == 1 &&
          CanMerge(*producer->second, backend_index) && !ShrinksIntermediate(*producer->second)) {
        parts.push_back(producer->second);
      }
    }
    parts.push_back(&concat);
    const ValueUses& result_uses = uses_[concat.result()];
    if (const auto consumer = segments_by_first_instruction_.find(result_uses.consumer);
        result_uses.count == 1 && consumer != segments_by_first_instruction_.end() &&
        CanMerge(*consumer->second, backend_index)) {
      parts.push_back(consumer->second);
      if (TryMerge(parts, concat, backend_index)) return true;
      parts.pop_back();
    }
    return TryMerge(parts, concat, backend_index);
  }

 private:
  static bool CanMerge(const Segment& segment, BackendIndex backend_index) {
    return segment.backend_index == backend_index && !segment.instructions.empty() &&
           std::ranges::none_of(segment.instructions, IsConcat);
  }

  // Merging such segments would keep all their large operands live at the same time.
  bool ShrinksIntermediate(const Segment& segment) const {
    const ValueId source = segment.instructions.front()->operands.front();
    return segments_by_result_.contains(source) && uses_[source].count == 1 &&
           CountElements(program_[source].desc.dims).min / 4 >
               CountElements(program_[segment.result()].desc.dims).min;
  }

  bool TryMerge(const std::vector<Segment*>& parts, Segment& destination,
                BackendIndex backend_index) const {
    Segment merged_segment{.backend_index = backend_index};
    for (const Segment* part : parts) merged_segment.instructions.append_range(part->instructions);
    if (!backends_[backend_index].backend->CanFuseConcat(program_, merged_segment.instructions))
      return false;
    for (Segment* part : parts) part->instructions.clear();
    destination = std::move(merged_segment);
    return true;
  }

  const Program& program_;
  std::span<const ValueUses> uses_;
  const BackendList& backends_;
  std::unordered_map<ValueId, Segment*> segments_by_result_;
  std::unordered_map<const Instruction*, Segment*> segments_by_first_instruction_;
};

}  // namespace

void FuseConcats(const Program& program, std::span<const ValueUses> uses,
                 const BackendList& backends, std::vector<Segment>& segments) {
  const auto is_single_host_concat = [&](const Segment& segment) {
    return segment.instructions.size() == 1 && IsConcat(segment.instructions[0]) &&
           (segment.backend_index == kNoBackend || !backends[segment.backend_index].is_device());
  };
  if (std::ranges::none_of(segments, is_single_host_concat)) return;
  ConcatFuser fuser(program, uses, backends, segments);
  for (Segment& segment : segments) {
    if (!is_single_host_concat(segment)) continue;
    for (BackendIndex i = 0; i < std::ssize(backends); ++i) {
      if (!backends[i].is_device() && backends[i].is_enabled && fuser.TryFuse(segment, i)) break;
    }
  }
  std::erase_if(segments, [](const Segment& segment) { return segment.instructions.empty(); });
}

}  // namespace dvpp
