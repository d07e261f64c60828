#include "engine/plugin/inputs.h"

#include <filesystem>
#include <forward_list>
#include <utility>

#include "engine/plugin/pointers.h"
#include "kernels/base/file.h"
#include "kernels/base/text.h"

namespace dvpp {
namespace {

// The C ABI, dvpp.proto and DType all use ONNX's type numbers, so a cast converts between them.
constexpr bool HasNumber(DType dtype, DvppDataType number) {
  return static_cast<int>(dtype) == number;
}
static_assert(HasNumber(DType::kFloat32, DVPP_FLOAT32) && HasNumber(DType::kUint8, DVPP_UINT8) &&
              HasNumber(DType::kInt8, DVPP_INT8) && HasNumber(DType::kUint16, DVPP_UINT16) &&
              HasNumber(DType::kInt16, DVPP_INT16) && HasNumber(DType::kInt32, DVPP_INT32) &&
              HasNumber(DType::kInt64, DVPP_INT64) && HasNumber(DType::kBool, DVPP_BOOL) &&
              HasNumber(DType::kFloat16, DVPP_FLOAT16) &&
              HasNumber(DType::kFloat64, DVPP_FLOAT64) && HasNumber(DType::kUint32, DVPP_UINT32) &&
              HasNumber(DType::kUint64, DVPP_UINT64));

InputKind GetInputKind(int32_t dtype) {
  switch (dtype) {
    case DVPP_IMAGE_FILE:
    case DVPP_IMAGE_PATH: return InputKind::kImageFile;
    case DVPP_IMAGE_PIXELS: return InputKind::kImagePixels;
    default: return InputKind::kTensor;
  }
}

class InputReader {
 public:
  // If `limits` is null, a DVPP_IMAGE_PATH is an error.
  explicit InputReader(const Limits* limits) : limits_(limits) {}

  // The inputs point into this reader.
  std::vector<Input> ReadInputs(std::span<const DvppTensor> inputs) {
    std::vector<Input> plan_inputs;
    plan_inputs.reserve(inputs.size());
    for (const DvppTensor& input : inputs) {
      plan_inputs.push_back(WithErrorContext(
          [&] { return StrFormat("input {}", plan_inputs.size()); },
          [&] {
            return input.dtype == DVPP_SEQUENCE ? ConvertSequence(input) : ConvertTensor(input);
          }));
    }
    return plan_inputs;
  }

 private:
  Input ConvertSequence(const DvppTensor& input) {
    if (input.rank != 1 || DerefNonNull(input.shape, "shape") < 0)
      ThrowError("DVPP_SEQUENCE has rank {}, needs rank 1 and a non-negative length", input.rank);
    std::vector<Input> items;
    for (const DvppTensor& item :
         MakeSpan(static_cast<const DvppTensor*>(input.data), *input.shape, "data")) {
      items.push_back(WithErrorContext([&] { return StrFormat("item {}", items.size()); },
                                       [&] { return ConvertTensor(item); }));
    }
    return {.items = std::move(items)};
  }

  Input ConvertTensor(const DvppTensor& tensor) {
    if (tensor.rank < 0) ThrowError("rank is {}, needs at least 0", tensor.rank);
    const std::span sizes = MakeSpan(tensor.shape, tensor.rank, "shape");
    const Shape shape(sizes.begin(), sizes.end());
    const InputKind kind = GetInputKind(tensor.dtype);
    const bool is_file = kind == InputKind::kImageFile;
    const DType dtype = kind == InputKind::kTensor ? DTypeFromNumber(tensor.dtype) : DType::kUint8;
    const std::string_view bytes =
        MakeStringView(tensor.data, ComputeByteSize(dtype, shape), "data");
    if (is_file && tensor.rank != 1) ThrowError("an image file has rank {}, needs 1", tensor.rank);
    if (kind == InputKind::kImagePixels &&
        (tensor.rank != 3 || (shape[2] != 1 && shape[2] != 3 && shape[2] != 4))) {
      ThrowError("DVPP_IMAGE_PIXELS has shape {}, needs [H, W, C] with C of 1, 3 or 4",
                 ToString(shape));
    }
    if (tensor.dtype == DVPP_IMAGE_PATH) return ReadImageFile(std::string(bytes));
    if (reinterpret_cast<uintptr_t>(tensor.data) % GetElementSize(dtype) != 0) {
      ThrowError("the data is not aligned for {}, needs a multiple of {} as its address",
                 GetName(dtype), GetElementSize(dtype));
    }
    TensorView view = TensorView::Dense(dtype, shape, tensor.data);
    if (tensor.strides != nullptr && !is_file)
      view.strides = {tensor.strides, tensor.strides + tensor.rank};
    return {.tensor = view, .kind = kind};
  }

  Input ReadImageFile(const std::string& path) {
    if (limits_ == nullptr) ThrowError("is a path, needs a tensor");
    if (path.contains('\0')) ThrowError("the path '{}' contains a null byte", ToPrintable(path));
    std::error_code size_error;  // ReadFile reports an unreadable path.
    const uint64_t size = std::filesystem::file_size(path, size_error);
    if (!size_error && std::cmp_greater(size, limits_->max_memory)) {
      ThrowError(ErrorCode::kLimit, "{} has {} bytes, which exceeds max_memory ({})", path, size,
                 limits_->max_memory);
    }
    const std::string& file = file_contents_.emplace_front(ReadFile(path));
    return {.tensor = TensorView::Dense(DType::kUint8, {std::ssize(file)}, file.data()),
            .kind = InputKind::kImageFile};
  }

  const Limits* limits_;
  std::forward_list<std::string> file_contents_;
};

}  // namespace

void RunOnHost(const Plan& plan, std::span<const DvppTensor> inputs,
               const AllocateOutput& allocate) {
  InputReader reader(&plan.engine().options.limits);
  const std::vector<Input> plan_inputs = reader.ReadInputs(inputs);
  std::vector<std::string_view> paths;
  for (const DvppTensor& input : inputs) {
    if (input.dtype == DVPP_IMAGE_PATH)
      paths.push_back(MakeStringView(input.data, *input.shape, "data"));
  }
  if (paths.empty()) return plan.Run(plan_inputs, allocate);
  WithErrorContext([&] { return Join(paths); }, [&] { plan.Run(plan_inputs, allocate); });
}

std::vector<Input> ReadInputsInMemory(std::span<const DvppTensor> inputs) {
  return InputReader(nullptr).ReadInputs(inputs);
}

}  // namespace dvpp
