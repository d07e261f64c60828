// Evaluates Resample in double precision. cv::resize supports only a few of its modes.

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/base/strided.h"
#include "kernels/reference/steps.h"

namespace dvpp::reference {
namespace {

template <typename T>
T RoundToType(double value) {
  return CastValue<T>(kIsFloat<T> ? value : std::floor(value + 0.5));
}

template <typename From, typename To>
void InterpolateAxis(const TensorView& source, size_t axis,
                     const std::vector<std::vector<Tap>>& taps, To* output_data) {
  const AxisSplit split(source.shape, axis);
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    const From* input_data = source.as<From>() + outer * split.length * split.inner;
    for (const std::vector<Tap>& output_taps : taps) {
      for (int64_t inner = 0; inner < split.inner; ++inner) {
        double sum = 0;
        for (const Tap& tap : output_taps) {
          sum += tap.weight * static_cast<double>(input_data[tap.position * split.inner + inner]);
        }
        *output_data++ = RoundToType<To>(sum);
      }
    }
  }
}

// One of `source` and `destination` has the operand's dtype, and the other may be float64.
void ResampleAxis(const Resample& step, const ResampledAxis& axis, const TensorView& source,
                  const TensorView& destination) {
  const AxisSampler sampler(step, axis, source.shape[axis.axis]);
  const int64_t size = axis.size.min;
  if (step.filter == Filter::kNearest) {
    std::vector<int64_t> indices(size);
    for (int64_t o = 0; o < size; ++o) indices[o] = sampler.GetNearestIndex(o);
    GatherAlongAxis(source, axis.axis, indices, destination.data);
    return;
  }
  std::vector<std::vector<Tap>> taps(size);
  for (int64_t o = 0; o < size; ++o) {
    sampler.ListTaps(o, taps[o]);
    // A zero weight times an infinite input would produce NaN.
    std::erase_if(taps[o], [](const Tap& tap) { return tap.weight == 0; });
  }
  DispatchType(source.dtype == DType::kFloat64 ? destination.dtype : source.dtype,
               [&]<typename T>(T) {
                 if (source.dtype == destination.dtype)
                   return InterpolateAxis<T>(source, axis.axis, taps, destination.as<T>());
                 if (destination.dtype == DType::kFloat64)
                   return InterpolateAxis<T>(source, axis.axis, taps, destination.as<double>());
                 InterpolateAxis<double>(source, axis.axis, taps, destination.as<T>());
               });
}

DType GetIntermediateType(const Resample& step, DType dtype) {
  const bool keeps_type =
      step.filter == Filter::kNearest || (step.antialias && GetElementSize(dtype) == 1);
  return keeps_type ? dtype : DType::kFloat64;
}

void FillOutOfBounds(const Resample& step, const TensorView& input, const TensorView& result) {
  DispatchType(result.dtype, [&]<typename T>(T) {
    const T value = RoundToType<T>(step.outside_value);
    for (const ResampledAxis& axis : step.axes) {
      const AxisSampler sampler(step, axis, input.shape[axis.axis]);
      for (int64_t o = 0; o < axis.size.min; ++o) {
        if (!sampler.IsOutside(o)) continue;
        const TensorView slice = result.Slice(axis.axis, o, 1);
        Copy(BroadcastTo(TensorView::Dense(result.dtype, {}, &value), slice.shape), slice);
      }
    }
  });
}

}  // namespace

int64_t GetResampleScratchSize(const Resample& step, const TensorView& input) {
  int64_t bytes = 0;
  Shape shape = input.shape;
  for (size_t i = step.axes.size(); i-- > 1;) {
    shape[step.axes[i].axis] = step.axes[i].size.min;
    bytes += RoundUp(ComputeByteSize(GetIntermediateType(step, input.dtype), shape), kCacheLine);
  }
  return bytes;
}

void EvaluateStep(const Resample& step, const StepArguments& args) {
  const TensorView& input = args.operands[0];
  if (step.axes.empty()) return Copy(input, args.result);
  TensorView source = input;
  std::byte* scratch = args.scratch;
  for (size_t i = step.axes.size(); i-- > 1;) {
    Shape shape = source.shape;
    shape[step.axes[i].axis] = step.axes[i].size.min;
    const TensorView destination =
        TensorView::Dense(GetIntermediateType(step, input.dtype), shape, scratch);
    ResampleAxis(step, step.axes[i], source, destination);
    source = destination;
    scratch += RoundUp(destination.bytes(), kCacheLine);
  }
  ResampleAxis(step, step.axes[0], source, args.result);
  if (step.coordinate_transform == CoordinateTransform::kBox)
    FillOutOfBounds(step, input, args.result);
}

}  // namespace dvpp::reference
