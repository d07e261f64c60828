#include "engine/runtime/memory_estimate.h"

#include <algorithm>

namespace dvpp {
namespace {

// Returns how many filter taps read each input pixel of an antialiased downscale.
int64_t CountTapsPerInput(Filter filter) {
  if (filter == Filter::kLanczos) return 6;
  return filter == Filter::kCubic ? 4 : 2;
}

// Estimates the part of EstimateTableSize that a Kernel keeps once it is prepared.
int64_t EstimateRetainedTableSize(const Program& program, const Instruction& instruction) {
  const auto* step = std::get_if<Resample>(&instruction.step);
  if (step == nullptr) return 0;
  // An input pixel has a row offset, and each of its taps has a float and a fixed-point weight.
  const int64_t bytes_per_input = step->antialias ? 8 + 8 * CountTapsPerInput(step->filter) : 0;
  constexpr int64_t kBytesPerOutput = 96;
  const Dims& dims = program[instruction.operands[0]].desc.dims;
  int64_t bytes = 0;
  for (const ResampledAxis& axis : step->axes)
    bytes += kBytesPerOutput * axis.size.min + bytes_per_input * dims[axis.axis].min;
  return bytes;
}

}  // namespace

int64_t EstimateTableSize(const Program& program, const Instruction& instruction) {
  const auto* step = std::get_if<Resample>(&instruction.step);
  int64_t bytes = 0;
  for (size_t i = 0; step != nullptr && i < step->axes.size(); ++i) {
    const ResampledAxis& axis = step->axes[i];
    const int64_t length = program[instruction.operands[0]].desc.dims[axis.axis].min;
    bytes += 128 * (axis.size.min + (step->antialias ? length : 0));
    // Only an explicit sampling_ratio, which is at most 1024, puts many samples on one pixel.
    if (axis.samples > 1 && axis.samples <= 1024) bytes += 32 * axis.size.min * axis.samples;
  }
  return bytes;
}

int64_t EstimateTotalTableSize(const Program& program) {
  constexpr int64_t kMaxSize = Dim::kUnbounded / 4;  // Callers' sums cannot overflow.
  int64_t retained_size = 0;
  int64_t max_temporary_size = 0;
  for (const Instruction& instruction : program.instructions) {
    const int64_t size = EstimateRetainedTableSize(program, instruction);
    retained_size = std::min(retained_size + size, kMaxSize);
    max_temporary_size =
        std::max(max_temporary_size, EstimateTableSize(program, instruction) - size);
  }
  return std::min(retained_size + max_temporary_size, kMaxSize);
}

}  // namespace dvpp
