#pragma once

// The primitives that every op is lowered to, and the only input of a backend. A Step has one
// result. Its sizes are ranges while a graph is compiled, and static once it is specialized.

#include <cstdint>
#include <span>
#include <variant>

#include "kernels/base/tensor.h"
#include "kernels/ir/arithmetic.h"
#include "kernels/ir/image_steps.h"
#include "kernels/ir/resample.h"

namespace dvpp {

// Devices and the fused backend implement the following image Steps. Others are declared in
// resample.h and image_steps.h.

// Crops, decimates and flips.
struct Slice {
  struct Axis {
    size_t axis = 0;
    Dim start;
    Dim count;
    int64_t step = 1;
  };
  AxisVector<Axis> axes;  // The entries are sorted by axis.
};

// Operand 1 is the scalar fill value for kConstant.
struct Pad {
  struct Axis {
    size_t axis = 0;
    Dim before;
    Dim after;
  };
  AxisVector<Axis> axes;  // The entries are sorted by axis.
  PadMode mode = PadMode::kConstant;
};

// Changes the element type, as CastValue does.
struct Convert {
  DType to = DType::kUnknown;
};

// Axis i of the result is axis order[i] of the operand.
struct Permute {
  AxisVector<size_t> order;
};

// Returns the Permute from layout `from` to layout `to`, which are NHWC or NCHW.
Permute MakeLayoutPermute(Layout from, Layout to, size_t rank);

// The following tensor Steps accept any rank and dtype. They implement size arithmetic and
// non-image operations.

struct Reshape {
  Dims dims;
};

// Repeats the operand as NumPy's broadcasting does.
struct Broadcast {
  Dims dims;
};

// Operand 1 holds the indices to take along `axis`; negative indices are relative to the end.
struct Gather {
  size_t axis = 0;
};

// Maps a Gather index to [0, length). Throws if it is out of range.
int64_t ResolveGatherIndex(int64_t index, int64_t length);

struct Concat {
  size_t axis = 0;
};

// Applies `op` to one operand, or to two of one type that broadcast.
struct Elementwise {
  Arithmetic op = Arithmetic::kAdd;
};

// Reduces `axis` to length 1 with `op`.
struct Reduce {
  size_t axis = 0;
  Arithmetic op = Arithmetic::kMin;  // It must be kMin, kMax or kAdd.
  bool wide = false;                 // If true, kAdd accumulates in float64.
};

// OpenCV's arithmetic, in which uint8 rounds to nearest and saturates. The operands are a and b, of
// one shape and both uint8 or float32, and then the scalars alpha, beta and gamma.
struct SaturatingArithmetic {
  enum class Kind : uint8_t {
    kAdd,
    kSubtract,
    kAbsDiff,
    kMultiply,     // Computes a * b * alpha.
    kDivide,       // In uint8, a / 0 is 0.
    kAddWeighted,  // Computes a * alpha + b * beta + gamma.
    // These three require uint8.
    kAnd,
    kOr,
    kXor,
    // The comparisons produce uint8: 255 where the condition is true, and 0 elsewhere.
    kEqual,
    kGreater,
    kGreaterOrEqual,
    kLess,
    kLessOrEqual,
    kNotEqual,
    kPow,  // Requires float32.
    // The remaining kinds ignore b.
    kAbs,
    kRescale,    // Computes a * alpha + beta.
    kThreshold,  // Gives beta where a > alpha, and 0 elsewhere.
    // These three require float32.
    kExp,
    kLog,
    kSqrt,
  };

  bool compares() const {
    using enum Kind;
    return kind == kEqual || kind == kNotEqual || kind == kGreater || kind == kGreaterOrEqual ||
           kind == kLess || kind == kLessOrEqual;
  }

  Kind kind = Kind::kAdd;
};

// Sorts each line of uint8 or float32 along `axis`. It is stable, and NaN sorts last.
struct Sort {
  size_t axis = 0;
  bool descending = false;
  bool positions = false;  // The result is the int32 source indices (argsort).
};

// Computes the int64 index of the first or last extremum along `axis`, which is reduced to
// length 1.
struct ArgReduce {
  size_t axis = 0;
  bool is_max = true;
  bool last = false;
};

// Selects operand 0 where the bool operand 2 is true, and operand 1 elsewhere. All three broadcast.
struct Select {};

// Multiplies the channels along `axis`, of uint8 or float32, by operand 1, a float32 matrix of
// [channels in, channels out]. The result is float32.
struct ChannelMatMul {
  size_t axis = 0;
};

// Cross-correlates each image with operand 1, a per-image or shared filter. Both are NCHW, float32
// or int8.
struct Correlate {
  bool sums_channels = true;
};

using Step = std::variant<Slice, Pad, Resample, Convert, Permute, Warp, Remap, Blur, AdjustColor,
                          ConvertColor, Erase, YuvToRgb, CompositeAlpha, Decode, Encode, Reshape,
                          Broadcast, Gather, Concat, Elementwise, Reduce, SaturatingArithmetic,
                          Sort, ArgReduce, Select, ChannelMatMul, Correlate>;

// Get and set the length in bytes of the encoded file. The last 8 bytes of the Encode step's
// `result` store that length.
int64_t GetEncodedLength(const TensorView& result);
void SetEncodedLength(const TensorView& result, int64_t length);

// Returns whether none of the sizes and positions in `step` is still a range.
bool IsStatic(const Step& step);

// Infers the result's type and shape. Throws if no input within the operands' ranges is valid.
TensorDesc InferResult(const Step& step, std::span<const TensorDesc* const> operands);

}  // namespace dvpp
