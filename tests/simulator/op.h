// The code that all ops share. Phase 1 (GetWorkspaceSize) validates, and phase 2 queues the work.

#ifndef TESTS_SIMULATOR_OP_H_
#define TESTS_SIMULATOR_OP_H_

#include <opencv2/core.hpp>

#include "tests/simulator/state.h"

namespace dvpp_sim {

struct Limits {
  int min_width, min_height, max_width, max_height;
  bool allows_alpha = false;     // Whether the channel count may be 4.
  bool allows_in_place = false;  // Whether `self` and `out` may be the same memory.
  bool needs_workspace = true;
};
inline constexpr Limits kDefaultLimits{6, 4, 4096, 8192};
inline constexpr Limits kExtendedLimits{6, 4, 32768, 32768};

struct Image {
  int depth;  // The element type, CV_8U or CV_32F.
  aclFormat format;
  int channels;
  cv::Size size;

  bool operator==(const Image&) const = default;
};

// The arguments that every phase 1 has.
struct Request {
  const char* function;
  const aclTensor* self;
  const aclTensor* out;
  uint64_t* workspace_size;
  aclOpExecutor** executor;
};

inline float GetMaxValue(int depth) { return depth == CV_8U ? 255 : 1; }

inline void CheckArgument(bool ok, std::string_view message) { Require(ok, kDvppInvalid, message); }
template <typename... Values>
  requires(sizeof...(Values) > 0)
void CheckArgument(bool ok, fmt::format_string<const Values&...> format, const Values&... values) {
  Require(ok, kDvppInvalid, format, values...);
}

inline const char* GetDtypeName(int depth) { return depth == CV_8U ? "UINT8" : "FLOAT"; }
inline const char* GetImageFormatName(aclFormat format) {
  return format == ACL_FORMAT_NCHW ? "NCHW" : "NHWC";
}

// Reads descriptors and records their handles, since they must stay alive until phase 2.
class Arguments {
 public:
  static constexpr size_t kAnySize = -1;

  Image ReadImage(const aclTensor* handle, const Limits& limits);
  // Returns the length of a 1-D UINT8 tensor.
  size_t ReadByteCount(const aclTensor* handle);
  std::vector<int64_t> ReadInts(const aclIntArray* array, size_t size);
  std::vector<float> ReadFloats(const aclFloatArray* array, size_t size);

  const std::vector<Handle>& descriptors() const { return descriptors_; }

 private:
  template <typename Object>
  const Object& FindDescriptor(const std::map<Handle, Object>& objects, Handle handle);

  std::vector<Handle> descriptors_;
};

// Returns the device memory of a tensor that Arguments has validated.
MemoryRange GetTensorRange(const aclTensor* handle);

// These convert between a tensor's bytes and an interleaved matrix.
cv::Mat LoadImage(const Image& image, const uint8_t* bytes);
void StoreImage(const cv::Mat& pixels, const Image& image, uint8_t* bytes);

// Runs phase 1 of any op. `plan` checks both tensors and returns the deferred work.
using Work = std::function<void(const uint8_t* self, uint8_t* out)>;
int32_t PlanOp(const Request& request, const Limits& limits,
               const std::function<Work(Arguments&)>& plan);

struct ImageOp {
  Arguments& arguments;
  const Image self;
  const Image out;
  Image result;  // The required description of `out`. It defaults to that of `self`.
};

// Runs phase 1 of an op from one image to another. The kernel may overwrite its argument.
using Kernel = std::function<cv::Mat(cv::Mat)>;
int32_t PlanImageOp(const Request& request, const Limits& limits,
                    const std::function<Kernel(ImageOp&)>& plan);

int32_t LaunchOp(const char* function, void* workspace, uint64_t workspace_size,
                 aclOpExecutor* executor, aclrtStream stream);

}  // namespace dvpp_sim

// Phase 2 is the same for every op.
#define DVPP_SIM_PHASE_2(name)                                                                \
  int32_t name(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream) { \
    return LaunchOp(#name, workspace, size, executor, stream);                                \
  }                                                                                           \
  static_assert(true)

#endif  // TESTS_SIMULATOR_OP_H_
