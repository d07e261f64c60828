// The parts of the benchmark that have no Python interface. native.py loads them with ctypes.

#include <array>
#include <cstdint>
#include <opencv2/core.hpp>
#include <string>

#include "engine/plugin/dvpp_plugin.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tools/bench/native.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dvpp::bench::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// `coefficients` holds a gain and an offset for each of the 3 output planes. A single channel is
// replicated, and a fourth is ignored.
void NormalizeRow(const uint8_t* source, int64_t width, int64_t channel_count, float* output,
                  int64_t plane_stride, const float* coefficients) {
  const hn::ScalableTag<uint8_t> bytes;
  const hn::ScalableTag<float> floats;
  const hn::Rebind<uint8_t, decltype(floats)> narrow_bytes;
  const hn::RebindToSigned<decltype(floats)> integers;
  constexpr int64_t kPixelCount = hn::MaxLanes(bytes);
  int64_t x = 0;
  for (; x + kPixelCount <= width; x += kPixelCount) {
    const uint8_t* pixels = source + x * channel_count;
    hn::Vec<decltype(bytes)> red, green, blue, alpha;
    switch (channel_count) {
      case 3: hn::LoadInterleaved3(bytes, pixels, red, green, blue); break;
      case 4: hn::LoadInterleaved4(bytes, pixels, red, green, blue, alpha); break;
      default: red = green = blue = hn::LoadU(bytes, pixels);
    }
    HWY_ALIGN uint8_t planes[3][kPixelCount];
    hn::Store(red, bytes, planes[0]);
    hn::Store(green, bytes, planes[1]);
    hn::Store(blue, bytes, planes[2]);
    for (int64_t plane = 0; plane < 3; ++plane) {
      const auto gain = hn::Set(floats, coefficients[2 * plane]);
      const auto offset = hn::Set(floats, coefficients[2 * plane + 1]);
      for (int64_t i = 0; i < kPixelCount; i += kPixelCount / 4) {
        const auto values = hn::PromoteTo(integers, hn::LoadU(narrow_bytes, planes[plane] + i));
        hn::StoreU(hn::MulAdd(hn::ConvertTo(floats, values), gain, offset), floats,
                   output + plane * plane_stride + x + i);
      }
    }
  }
  for (; x < width; ++x) {
    for (int64_t plane = 0; plane < 3; ++plane) {
      const float value = source[x * channel_count + plane % channel_count];
      output[plane * plane_stride + x] =
          value * coefficients[2 * plane] + coefficients[2 * plane + 1];
    }
  }
}

}  // namespace dvpp::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dvpp::bench {
namespace {

HWY_EXPORT(NormalizeRow);

// Returns the message of `error`, which stays valid until the next call, or null if there is none.
const char* ConsumeError(const DvppApi* api, DvppError* error) {
  static std::string message;
  if (error == nullptr) return nullptr;
  message = error->message;
  api->ReleaseError(error);
  return message.c_str();
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// Strides are in elements.
void NormalizeToPlanes(const uint8_t* source, int64_t height, int64_t width, int64_t channel_count,
                       int64_t source_stride, float* output, int64_t plane_stride,
                       int64_t output_stride, const float* coefficients) {
  const auto normalize_row = HWY_DYNAMIC_POINTER(NormalizeRow);
  for (int64_t y = 0; y < height; ++y) {
    normalize_row(source + y * source_stride, width, channel_count, output + y * output_stride,
                  plane_stride, coefficients);
  }
}

// From dense RGB to dense planes of 0 to 1. Mat::convertTo is OpenCV's fastest conversion to float
// by far, and its Python binding does not expose it.
void ConvertToTensorWithOpenCv(uint8_t* source, int64_t height, int64_t width, float* output) {
  static std::array<cv::Mat, 3> planes;
  const cv::Size size(static_cast<int>(width), static_cast<int>(height));
  cv::split(cv::Mat(size, CV_8UC3, source), planes.data());
  for (size_t i = 0; i < planes.size(); ++i)
    planes[i].convertTo(cv::Mat(size, CV_32F, output + i * height * width), CV_32F, 1.0 / 255);
}

// Highway gives newer targets lower bits.
void DisableTargetsAboveAvx2() { hwy::DisableTargets(HWY_AVX2 - 1); }

// Compiles the model at `path` for one thread. Returns an error message or null, as RunPlan does.
const char* CreatePlan(const DvppApi* api, const char* path, DvppPlan** plan) {
  const DvppOption option = {"threads", "1"};
  DvppEngine* engine = nullptr;
  DvppBuffer* graph = nullptr;
  DvppError* error = api->Initialize(&option, 1, &engine);
  if (error == nullptr) error = api->ImportFile(path, &graph);
  if (error == nullptr) error = api->Compile(engine, graph->data, graph->size, plan);
  api->ReleaseBuffer(graph);
  api->Finalize(engine);
  return ConsumeError(api, error);
}

// An input of rank 1 is an image file, and any other is uint8 pixels. `output` must be large enough
// for the plan's only output.
const char* RunPlan(const DvppApi* api, const DvppPlan* plan, const void* data, int64_t rank,
                    const int64_t* shape, void* output) {
  const DvppTensor input = {.dtype = rank == 1 ? DVPP_IMAGE_FILE : DVPP_UINT8,
                            .rank = static_cast<int32_t>(rank),
                            .shape = shape,
                            .data = data};
  const auto allocate = [](void* context, size_t, const DvppTensor*, size_t) { return context; };
  return ConsumeError(api, api->Run(plan, &input, 1, allocate, output));
}

void ReleasePlan(const DvppApi* api, DvppPlan* plan) { api->ReleasePlan(plan); }

}  // extern "C"
#pragma GCC visibility pop

}  // namespace dvpp::bench
#endif
