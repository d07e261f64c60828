#include "tests/simulator/op.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

namespace dvpp_sim {
namespace {

constexpr std::string_view kChipsWithDvpp[] = {
    "Ascend910B1",    "Ascend910B2",    "Ascend910B2C",   "Ascend910B3",
    "Ascend910B4",    "Ascend910B4-1",  "Ascend910_9391", "Ascend910_9392",
    "Ascend910_9381", "Ascend910_9382", "Ascend910_9372", "Ascend910_9362"};

void RequireDvpp() {
  Require(GetState().is_dvpp_initialized, kDvppUninitialized, "DVPP is not initialized");
  Require(std::ranges::contains(kChipsWithDvpp, GetState().soc), kDvppUnsupported,
          GetState().soc + " has no acldvpp image ops");
  GetCurrentContext();
}

std::string DescribeTensor(const aclTensor* handle) {
  constexpr const char* kFormats[] = {"NCHW", "NHWC", "ND"};
  const Tensor& tensor = GetState().tensors.at(handle);
  return fmt::format("{} {} {}", tensor.type == ACL_UINT8 ? "u8" : "f32", kFormats[tensor.format],
                     fmt::join(tensor.dims, "x"));
}

bool IsLive(Handle descriptor) {
  return GetState().tensors.contains(descriptor) || GetState().int_arrays.contains(descriptor) ||
         GetState().float_arrays.contains(descriptor);
}

// Returns views of a tensor's bytes: one per channel for NCHW, a single one for NHWC.
std::vector<cv::Mat> GetPlaneViews(const Image& image, uint8_t* bytes) {
  const int count = image.format == ACL_FORMAT_NCHW ? image.channels : 1;
  std::vector<cv::Mat> planes;
  for (int i = 0; i < count; ++i) {
    planes.emplace_back(image.size, CV_MAKETYPE(image.depth, image.channels / count), bytes);
    bytes += planes.back().total() * planes.back().elemSize();
  }
  return planes;
}

}  // namespace

template <typename Object>
const Object& Arguments::FindDescriptor(const std::map<Handle, Object>& objects, Handle handle) {
  Require(handle, kDvppNull, "a tensor or array argument is null, expected a descriptor");
  RequireSafe(objects.contains(handle), kDvppInvalid, "not a live descriptor of the right type: {}",
              handle);
  descriptors_.push_back(handle);
  return objects.at(handle);
}

Image Arguments::ReadImage(const aclTensor* handle, const Limits& limits) {
  const Tensor& tensor = FindDescriptor(GetState().tensors, handle);
  const bool is_planar = tensor.format == ACL_FORMAT_NCHW;
  CheckArgument(tensor.type == ACL_UINT8 || tensor.type == ACL_FLOAT,
                "an image must be UINT8 or FLOAT, got aclDataType {}", int{tensor.type});
  CheckArgument(is_planar || tensor.format == ACL_FORMAT_NHWC,
                "an image must be NCHW or NHWC, got aclFormat {}", int{tensor.format});
  CheckArgument(tensor.dims.size() == 3 || tensor.dims.size() == 4,
                "an image must have rank 3 or 4, got dims {}", tensor.dims);
  CheckArgument(tensor.dims.size() == 3 || tensor.dims[0] == 1, "N must be 1, got dims {}",
                tensor.dims);
  CheckArgument(tensor.is_contiguous,
                "a tensor must be contiguous and inside its storage, got dims {} at offset {}",
                tensor.dims, tensor.offset);
  const auto dims = tensor.dims.end() - 3;
  const int64_t c = dims[is_planar ? 0 : 2], h = dims[is_planar ? 1 : 0],
                w = dims[is_planar ? 2 : 1];
  CheckArgument(
      c == 1 || c == 3 || (c == 4 && limits.allows_alpha),
      fmt::format("C is {}, expected {}", c, limits.allows_alpha ? "1, 3 or 4" : "1 or 3"));
  CheckArgument(w >= limits.min_width && w <= limits.max_width && h >= limits.min_height &&
                    h <= limits.max_height,
                fmt::format("W {}, H {} is outside W {}..{}, H {}..{}", w, h, limits.min_width,
                            limits.max_width, limits.min_height, limits.max_height));
  return {tensor.type == ACL_UINT8 ? CV_8U : CV_32F, tensor.format, static_cast<int>(c),
          cv::Size(w, h)};
}

size_t Arguments::ReadByteCount(const aclTensor* handle) {
  const Tensor& tensor = FindDescriptor(GetState().tensors, handle);
  CheckArgument(tensor.type == ACL_UINT8 && tensor.format == ACL_FORMAT_ND &&
                    tensor.dims.size() == 1 && tensor.dims[0] > 0 && tensor.is_contiguous,
                "a file must be a non-empty, contiguous 1-D UINT8 tensor of format ND, got dims "
                "{}, aclDataType {}, aclFormat {}, contiguous {}",
                tensor.dims, int{tensor.type}, int{tensor.format}, tensor.is_contiguous);
  return tensor.dims[0];
}

std::vector<int64_t> Arguments::ReadInts(const aclIntArray* array, size_t size) {
  const std::vector<int64_t>& values = FindDescriptor(GetState().int_arrays, array);
  CheckArgument(size == kAnySize || values.size() == size,
                "the array has length {}, expected {} integers", values.size(), size);
  return values;
}

std::vector<float> Arguments::ReadFloats(const aclFloatArray* array, size_t size) {
  const std::vector<float>& values = FindDescriptor(GetState().float_arrays, array);
  CheckArgument(size == kAnySize || values.size() == size,
                "the array has length {}, expected {} floats", values.size(), size);
  return values;
}

MemoryRange GetTensorRange(const aclTensor* handle) {
  const Tensor& tensor = GetState().tensors.at(handle);
  const size_t element_size = tensor.type == ACL_UINT8 ? 1 : sizeof(float);
  MemoryRange range{tensor.data + tensor.offset * element_size, element_size};
  for (int64_t dim : tensor.dims) range.size *= dim;
  return range;
}

cv::Mat LoadImage(const Image& image, const uint8_t* bytes) {
  cv::Mat pixels;
  cv::merge(GetPlaneViews(image, const_cast<uint8_t*>(bytes)), pixels);
  return pixels;
}

void StoreImage(const cv::Mat& pixels, const Image& image, uint8_t* bytes) {
  CV_Assert(pixels.size() == image.size &&
            pixels.type() == CV_MAKETYPE(image.depth, image.channels));
  std::vector<cv::Mat> planes = GetPlaneViews(image, bytes);
  if (planes.size() == 1) {
    pixels.copyTo(planes[0]);
  } else {
    cv::split(pixels, planes.data());
  }
}

int32_t PlanOp(const Request& request, const Limits& limits,
               const std::function<Work(Arguments&)>& plan) {
  return RunApiCall(request.function, [&] {
    RequireDvpp();
    Require(request.workspace_size && request.executor, kDvppNull,
            "workspace_size or executor is null, expected output pointers");
    Arguments arguments;
    const Work work = plan(arguments);
    const size_t self_rank = GetState().tensors.at(request.self).dims.size();
    CheckArgument(
        GetState().tensors.at(request.out).dims.size() != 3 || self_rank == 3,
        "out must have rank 4, unless self has rank 3, but out has rank 3 and self rank {}",
        self_rank);

    const MemoryRange self = GetTensorRange(request.self);
    MemoryRange out = GetTensorRange(request.out);
    out.is_written = true;
    ResolveDeviceRange(self, kDvppInvalid);
    ResolveDeviceRange(out, kDvppInvalid);
    RequireSafe(!self.Overlaps(out) || (limits.allows_in_place && self.address == out.address),
                kDvppInvalid, "self and out overlap: {} bytes at {:#x} and {} bytes at {:#x}",
                self.size, self.address, out.size, out.address);

    std::string op = request.function;
    op.erase(op.rfind("GetWorkspaceSize"));
    const std::string line =
        fmt::format("{} {} -> {}", op, DescribeTensor(request.self), DescribeTensor(request.out));
    const auto run_op = [=] {
      WriteTrace(line);
      work(ResolveDeviceRange(self), ResolveDeviceRange(out));
    };
    // The size varies with the shapes, so a workspace that was sized for another call is caught.
    *request.workspace_size = limits.needs_workspace ? 1024 + (self.size + out.size) / 16 : 0;
    *request.executor = static_cast<aclOpExecutor*>(CreateHandle());
    GetState().executors[*request.executor] = {
        op, arguments.descriptors(), *request.workspace_size, {{self, out}, run_op}};
  });
}

int32_t PlanImageOp(const Request& request, const Limits& limits,
                    const std::function<Kernel(ImageOp&)>& plan) {
  return PlanOp(request, limits, [&](Arguments& arguments) {
    const Image self = arguments.ReadImage(request.self, limits);
    const Image out = arguments.ReadImage(request.out, limits);
    ImageOp op{arguments, self, out, self};
    const Kernel kernel = plan(op);
    CheckArgument(out.depth == op.result.depth, "out has dtype {}, expected {}",
                  GetDtypeName(out.depth), GetDtypeName(op.result.depth));
    CheckArgument(out.format == op.result.format, "out has format {}, expected {}",
                  GetImageFormatName(out.format), GetImageFormatName(op.result.format));
    CheckArgument(out == op.result, "out must have C {}, H {}, W {}, got C {}, H {}, W {}",
                  op.result.channels, op.result.size.height, op.result.size.width, out.channels,
                  out.size.height, out.size.width);
    return [=](const uint8_t* source, uint8_t* destination) {
      StoreImage(kernel(LoadImage(self, source)), out, destination);
    };
  });
}

int32_t LaunchOp(const char* function, void* workspace, uint64_t workspace_size,
                 aclOpExecutor* executor, aclrtStream stream) {
  const auto consume_executor = [&] { return GetState().executors.extract(executor); };
  const auto enqueue_task = [&] {
    const auto node = consume_executor();
    RequireDvpp();
    Require(executor, kDvppNull, "executor is null, expected the result of phase 1");
    RequireSafe(!node.empty(), kDvppInvalid,
                "the executor was already consumed, or is not a valid handle: {}",
                Handle{executor});
    const Executor& plan = node.mapped();
    RequireSafe(plan.op == function, kDvppInvalid, "the executor was planned for {}, expected {}",
                plan.op, function);
    RequireSafe(std::ranges::all_of(plan.descriptors, IsLive), kDvppInvalid,
                "a descriptor was destroyed before phase 2");
    Task task = plan.task;
    task.stream = ResolveStream(stream);
    for (const MemoryRange& range : task.ranges) ResolveDeviceRange(range, kDvppInvalid);

    if (plan.workspace_size > 0) {
      const MemoryRange scratch{reinterpret_cast<uintptr_t>(workspace), workspace_size, true};
      RequireSafe(workspace, kDvppNull, "workspace is null, expected {} bytes",
                  plan.workspace_size);
      RequireSafe(workspace_size >= plan.workspace_size, kDvppInvalid,
                  fmt::format("workspace size {} is below the required {}", workspace_size,
                              plan.workspace_size));
      uint8_t* bytes = ResolveDeviceRange(scratch, kDvppInvalid);
      for (const MemoryRange& range : task.ranges) {
        RequireSafe(!scratch.Overlaps(range), kDvppInvalid,
                    "the workspace overlaps a tensor: {} bytes at {:#x} and {} bytes at {:#x}",
                    scratch.size, scratch.address, range.size, range.address);
      }
      task.ranges.push_back(scratch);
      task.run = [bytes, size = plan.workspace_size, run = task.run] {
        std::memset(bytes, kUninitializedByte, size);
        run();
      };
    }
    RecordDataRaces(task);
    GetState().queue.push_back(std::move(task));
  };
  return RunApiCall(function, enqueue_task, consume_executor);
}

extern "C" {

int32_t acldvppInit(const char* config_path) {
  return RunApiCall(__func__, [&] {
    Require(!GetState().is_finalized, kDvppUninitialized, "called after aclFinalize");
    CheckArgument(!config_path, "config_path must be null, got '{}'",
                  config_path ? config_path : "");
    GetState().is_started = GetState().is_dvpp_initialized = true;
  });
}

int32_t acldvppFinalize() {
  return RunApiCall(__func__, [] {
    Require(!GetState().is_finalized, kDvppUninitialized, "called after aclFinalize");
    GetState().is_dvpp_initialized = false;
  });
}

}  // extern "C"
}  // namespace dvpp_sim
