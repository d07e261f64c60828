#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <opencv2/core.hpp>
#include <vector>

#include "kernels/base/strided.h"
#include "kernels/reference/steps.h"

namespace dvpp::reference {
namespace {

// Requires three tensors of equal shape.
template <Arithmetic kOp, typename T>
void ApplyElementwise(const TensorView& left, const TensorView& right, const TensorView& result) {
  for (StridedIterator iterator({&left, &right, &result}); !iterator.done(); iterator.Advance()) {
    const T* a = left.as<T>() + iterator.offsets()[0];
    const T* b = right.as<T>() + iterator.offsets()[1];
    T* output_data = result.as<T>() + iterator.offsets()[2];
    const auto [a_stride, b_stride, out_stride] = iterator.run_strides();
    const int64_t length = iterator.run_length();
    // Contiguous runs of the common pixel types use loops that the compiler can vectorize.
    constexpr bool kIsPixelType = std::is_same_v<T, uint8_t> || std::is_same_v<T, float>;
    const bool is_contiguous = kIsPixelType && a_stride == 1 && out_stride == 1;
    if (is_contiguous && b_stride == 1) {
      for (int64_t i = 0; i < length; ++i) output_data[i] = Apply<kOp>(a[i], b[i]);
    } else if (is_contiguous && b_stride == 0) {
      const T scalar = *b;
      for (int64_t i = 0; i < length; ++i) output_data[i] = Apply<kOp>(a[i], scalar);
    } else {
      for (int64_t i = 0; i < length; ++i)
        output_data[i * out_stride] = Apply<kOp>(a[i * a_stride], b[i * b_stride]);
    }
  }
}

template <Arithmetic kOp, typename T, typename Total>
void ReduceLines(const T* input_data, const AxisSplit& split, Total* __restrict output_data) {
  const int64_t inner = split.inner;
  for (int64_t outer = 0; outer < split.outer; ++outer, output_data += inner) {
    for (int64_t i = 0; i < inner; ++i) output_data[i] = static_cast<Total>(*input_data++);
    for (int64_t k = 1; k < split.length; ++k, input_data += inner) {
      for (int64_t i = 0; i < inner; ++i)
        output_data[i] = Apply<kOp>(output_data[i], static_cast<Total>(input_data[i]));
    }
  }
}

// Maps values to integers of the same order, with NaN last, so that sorting compares integers.
uint32_t ToSortKey(uint8_t value) { return value; }
uint32_t ToSortKey(float value) {
  if (std::isnan(value)) return UINT32_MAX;
  const auto bits = std::bit_cast<uint32_t>(value == 0 ? 0.0F : value);
  return value < 0 ? ~bits : bits | 1U << 31;
}

template <typename T>
void SortLines(const Sort& step, const TensorView& input, const TensorView& result) {
  const AxisSplit split(input.shape, step.axis);
  const uint32_t key_mask = step.descending ? UINT32_MAX : 0;
  // Each element holds the key in its high 32 bits and the index in its low 32 bits.
  std::vector<uint64_t> order(split.length);
  for (int64_t line = 0; line < split.outer * split.inner; ++line) {
    const int64_t start = line / split.inner * split.length * split.inner + line % split.inner;
    const auto get_offset = [&](int64_t k) { return start + k * split.inner; };
    for (int64_t k = 0; k < split.length; ++k)
      order[k] = uint64_t{ToSortKey(input.as<T>()[get_offset(k)]) ^ key_mask} << 32 | k;
    std::ranges::sort(order);
    for (int64_t k = 0; k < split.length; ++k) {
      const auto position = static_cast<int32_t>(order[k]);
      if (step.positions) {
        result.as<int32_t>()[get_offset(k)] = position;
      } else {
        result.as<T>()[get_offset(k)] = input.as<T>()[get_offset(position)];
      }
    }
  }
}

// Processes blocks of the inner axis, so that the innermost loop reads contiguous memory.
template <typename T, typename Compare>
void FindExtremeIndices(const T* input_data, const AxisSplit& split, int64_t* output_data,
                        const Compare& compare) {
  constexpr int64_t kBlockSize = 1024;
  std::array<T, kBlockSize> extrema;
  std::array<int32_t, kBlockSize> extremum_indices;
  for (int64_t outer = 0; outer < split.outer; ++outer, input_data += split.length * split.inner) {
    for (int64_t start = 0; start < split.inner; start += kBlockSize) {
      const int64_t count = std::min(kBlockSize, split.inner - start);
      std::copy_n(input_data + start, count, extrema.begin());
      std::fill_n(extremum_indices.begin(), count, 0);
      for (int32_t k = 1; k < split.length; ++k) {
        const T* line = input_data + k * split.inner + start;
        for (int64_t i = 0; i < count; ++i) {
          const bool is_new_extremum = compare(line[i], extrema[i]);
          extremum_indices[i] = is_new_extremum ? k : extremum_indices[i];
          extrema[i] = is_new_extremum ? line[i] : extrema[i];
        }
      }
      output_data = std::copy_n(extremum_indices.begin(), count, output_data);
    }
  }
}

template <typename T>
void MultiplyChannels(const T* input_data, const AxisSplit& split, const TensorView& matrix,
                      float* output_data) {
  const int64_t channels = matrix.shape[1];
  for (int64_t outer = 0; outer < split.outer; ++outer, input_data += split.length * split.inner) {
    for (int64_t i = 0; i < channels * split.inner; ++i) {
      float sum = 0;
      for (int64_t k = 0; k < split.length; ++k) {
        sum += static_cast<float>(input_data[k * split.inner + i % split.inner]) *
               matrix.as<float>()[k * channels + i / split.inner];
      }
      *output_data++ = sum;
    }
  }
}

}  // namespace

void EvaluateStep(const Convert& step, const StepArguments& args) {
  const int64_t size = args.result.size();
  // OpenCV dispatches to float16 instructions at run time, which the compiler cannot assume.
  const DType from = args.operands[0].dtype;
  const bool widens_float16 = from == DType::kFloat16 && step.to == DType::kFloat32;
  if ((widens_float16 || (from == DType::kFloat32 && step.to == DType::kFloat16)) &&
      size <= INT_MAX) {
    const cv::Mat input_data(1, static_cast<int>(size), widens_float16 ? CV_16F : CV_32F,
                             args.operands[0].data);
    const cv::Mat output_data(input_data.size(), widens_float16 ? CV_32F : CV_16F,
                              args.result.data);
    return input_data.convertTo(output_data, output_data.type());
  }
  DispatchType(from, [&]<typename From>(From) {
    DispatchType(step.to, [&]<typename To>(To) {
      const From* input_data = args.operands[0].as<From>();
      To* output_data = args.result.as<To>();
      for (int64_t i = 0; i < size; ++i) output_data[i] = CastValue<To>(input_data[i]);
    });
  });
}

void EvaluateStep(const Elementwise& step, const StepArguments& args) {
  const TensorView left = BroadcastTo(args.operands.front(), args.result.shape);
  const TensorView right = BroadcastTo(args.operands.back(), args.result.shape);
  DispatchType(args.result.dtype, [&]<typename T>(T) {
    if constexpr (!std::is_same_v<T, bool>) {
      DispatchArithmetic(step.op,
                         [&](auto op) { ApplyElementwise<op(), T>(left, right, args.result); });
    }
  });
}

void EvaluateStep(const Reduce& step, const StepArguments& args) {
  using enum Arithmetic;
  const AxisSplit split(args.operands[0].shape, step.axis);
  DispatchType(args.operands[0].dtype, [&]<typename T>(T) {
    if constexpr (!std::is_same_v<T, bool>) {
      const T* input_data = args.operands[0].as<T>();
      if (step.wide) return ReduceLines<kAdd>(input_data, split, args.result.as<double>());
      if (step.op == kAdd) return ReduceLines<kAdd>(input_data, split, args.result.as<T>());
      if (step.op == kMin) return ReduceLines<kMin>(input_data, split, args.result.as<T>());
      ReduceLines<kMax>(input_data, split, args.result.as<T>());
    }
  });
}

void EvaluateStep(const Sort& step, const StepArguments& args) {
  const TensorView& x = args.operands[0];
  (x.dtype == DType::kUint8 ? SortLines<uint8_t> : SortLines<float>)(step, x, args.result);
}

void EvaluateStep(const ArgReduce& step, const StepArguments& args) {
  const AxisSplit split(args.operands[0].shape, step.axis);
  if (split.length > INT32_MAX)
    ThrowError(ErrorCode::kLimit, "axis length {} exceeds the maximum of {} on axis {}",
               split.length, INT32_MAX, step.axis);
  DispatchType(args.operands[0].dtype, [&]<typename T>(T) {
    const auto find_indices = [&](const auto& compare) {
      FindExtremeIndices(args.operands[0].as<T>(), split, args.result.as<int64_t>(), compare);
    };
    if (step.is_max)
      return step.last ? find_indices(std::greater_equal<T>()) : find_indices(std::greater<T>());
    step.last ? find_indices(std::less_equal<T>()) : find_indices(std::less<T>());
  });
}

void EvaluateStep(const Select& /*step*/, const StepArguments& args) {
  const TensorView& result = args.result;
  Copy(BroadcastTo(args.operands[1], result.shape), result);
  const TensorView true_values = BroadcastTo(args.operands[0], result.shape);
  const TensorView condition = BroadcastTo(args.operands[2], result.shape);
  DispatchType(result.dtype, [&]<typename T>(T) {
    for (StridedIterator iterator({&true_values, &condition, &result}); !iterator.done();
         iterator.Advance()) {
      for (int64_t i = 0; i < iterator.run_length(); ++i) {
        const auto get_offset = [&](size_t tensor) {
          return iterator.offsets()[tensor] + i * iterator.run_strides()[tensor];
        };
        if (condition.as<uint8_t>()[get_offset(1)] != 0)
          result.as<T>()[get_offset(2)] = true_values.as<T>()[get_offset(0)];
      }
    }
  });
}

void EvaluateStep(const ChannelMatMul& step, const StepArguments& args) {
  const TensorView& x = args.operands[0];
  const AxisSplit split(x.shape, step.axis);
  if (x.dtype == DType::kUint8)
    return MultiplyChannels(x.as<uint8_t>(), split, args.operands[1], args.result.as<float>());
  MultiplyChannels(x.as<float>(), split, args.operands[1], args.result.as<float>());
}

}  // namespace dvpp::reference
